//! Codex CLI.

mod rollout;
mod trust;

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml_edit::{DocumentMut, Item};

use super::event::{self, Payload};
use super::{Event, Facts, Finding, Host, Kind, Profile, Rule, Scope, Situation};
use crate::budget::ledger::Entry;
use crate::budget::limit::{Ending, Limit, Source};
use crate::env::{self, Dirs};
use crate::settings::Document;

pub struct Codex;

const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex CLI",
    marker_variable: "CODEX_THREAD_ID",
    session_variable: Some("CODEX_THREAD_ID"),
    events: &["SessionStart", "UserPromptSubmit", "PostToolUse"],
    needs: &[&["SessionStart"], &["UserPromptSubmit"], &["PostToolUse"]],
    timeout: 5,
    names_hooks: false,
    allows_comments: false,
    has_extras: false,
    speaks_at_start: true,
    // About 2,500 tokens; more is spilled to a file.
    text_cap: 7000,
    after_install: "Start Codex and approve ctx's hooks when it asks (or with /hooks). They do not run until you do.",
    after_reorder: Some("Codex knows hooks by their position, so those that came after ctx's need approving again."),
};

/// With its token budget on, Codex reminds the model itself from this far before the limit.
const OWN_REMINDER: u64 = 6144;

impl Codex {
    fn config(&self, dirs: &Dirs) -> DocumentMut {
        read_config(&self.folder(dirs))
    }
}

fn read_config(folder: &Path) -> DocumentMut {
    let bytes = crate::settings::file::read_bytes(&folder.join("config.toml")).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).parse().unwrap_or_default()
}

fn lookup<'c>(config: &'c DocumentMut, path: &[&str]) -> Option<&'c Item> {
    path.iter().try_fold(config.as_item(), |item, key| item.get(key))
}

impl Host for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn folder(&self, dirs: &Dirs) -> PathBuf {
        env::path_var("CODEX_HOME").unwrap_or_else(|| dirs.home.join(".codex"))
    }

    fn settings_file(&self, scope: Scope, dirs: &Dirs, project: &Path) -> Option<PathBuf> {
        match scope {
            Scope::User => Some(self.folder(dirs).join("hooks.json")),
            Scope::Project => Some(project.join(".codex").join("hooks.json")),
            Scope::Local => None,
        }
    }

    fn event(&self, input: &str) -> Result<Option<Event>> {
        let payload: Payload<'_> = event::parse(input)?;
        let kind = match payload.hook_event_name.as_str() {
            "SessionStart" => payload.start(|| None),
            "UserPromptSubmit" => payload.prompt(true),
            "PostToolUse" => Kind::Tools { calls: vec![payload.call()], is_batch: false, is_heard: true },
            _ => return Ok(None),
        };
        // The rollout gives the window with each turn, so a change of model needs no tracking.
        Ok(Some(Event { model: None, ..payload.into_event(kind)? }))
    }

    fn read_line(&self, line: &[u8], _is_subagent: bool, facts: &mut Facts, entries: &mut Vec<Entry>) {
        rollout::read_line(line, facts, entries);
    }

    fn rule(&self, situation: &Situation<'_>) -> Rule {
        let Some(window) = situation.facts.window else { return Rule::default() };
        let user = self.config(situation.dirs);
        let trust =
            lookup(&user, &["projects", &situation.project.to_string_lossy(), "trust_level"]).and_then(Item::as_str);
        let project =
            if trust == Some("trusted") { read_config(&situation.project.join(".codex")) } else { DocumentMut::new() };
        let setting = |path: &[&str]| lookup(&project, path).or_else(|| lookup(&user, path));

        // The reported window is 95% of the model's, and compaction comes at 90% of that.
        let usual = window / 19 * 18 + window % 19 * 18 / 19;
        let chosen = setting(&["model_auto_compact_token_limit"])
            .and_then(Item::as_integer)
            .and_then(|tokens| u64::try_from(tokens).ok());
        let counts_growth =
            setting(&["model_auto_compact_token_limit_scope"]).and_then(Item::as_str) == Some("body_after_prefix");
        // A limit on growth alone starts from a size that Codex does not record.
        let tokens = if counts_growth {
            chosen.is_none().then_some(window)
        } else {
            Some(chosen.map_or(usual, |tokens| tokens.min(usual)))
        };

        let is_on = |path: &[&str]| setting(path).and_then(Item::as_bool) == Some(true);
        let reminds = situation.facts.has_own_reminder
            || is_on(&["features", "token_budget"])
            || is_on(&["features", "token_budget", "enabled"]);
        let is_near = situation.ledger.tokens().zip(tokens).is_some_and(|(used, limit)| used + OWN_REMINDER >= limit);
        Rule {
            limit: tokens.map(|tokens| Limit::new(tokens, Source::Rule, Ending::Compaction)),
            is_quiet: reminds && is_near,
        }
    }

    fn inspect(&self, file: &Path, settings: &Document, dirs: &Dirs, _project: &Path) -> Vec<Finding> {
        let config = self.config(dirs);
        let mut findings: Vec<_> = trust::unapproved(file, settings, &config, dirs).into_iter().collect();
        let mut keys = settings.get("").and_then(|root| root.as_object()).into_iter().flat_map(|root| root.keys());
        if let Some(key) = keys.find(|key| !["hooks", "description"].contains(&key.as_str())) {
            let message = format!("Codex ignores all of {}: it does not know the key `{key}`", dirs.show(file));
            findings.push(Finding::problem("settings-ignored", message, "remove that key"));
        }
        if lookup(&config, &["features", "hooks"]).and_then(Item::as_bool) == Some(false) {
            let message = "ctx is installed but inactive: Codex's config.toml turns hooks off";
            findings.push(Finding::problem("hooks-disabled", message, "remove `hooks = false` from its [features]"));
        }
        findings
    }
}
