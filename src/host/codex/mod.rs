//! Codex CLI.

mod rollout;
mod trust;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toml_edit::{DocumentMut, Item};

use super::json_hooks::payload::{self, Call, Origin};
use super::json_hooks::{self, Shape};
use super::wants::{Request, Wants};
use super::{Event, Facts, Finding, Host, Kind, LimitVerdict, Profile, Scope, Site, Situation, input};
use crate::budget::entry::Entry;
use crate::budget::limit::{Ending, Limit, Source};
use crate::env::Env;
use crate::fs::allowance::{Allowance, Format};
use crate::jsonc::Document;
use crate::text;

pub struct Codex;

const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex CLI",
    folder_variable: "CODEX_HOME",
    marker_variable: "CODEX_THREAD_ID",
    session_variable: Some("CODEX_THREAD_ID"),
    project_variable: None,
    settings: Some(&Shape {
        events: &["SessionStart", "UserPromptSubmit", "PostToolUse"],
        needs: &[&["SessionStart"], &["UserPromptSubmit"], &["PostToolUse"]],
        after_reorder: Some(
            "Codex knows hooks by their position, so those that came after ctx's need approving again.",
        ),
        ..Shape::PLAIN
    }),
    features: &[],
    speaks_at_start: true,
    // About 2,500 tokens; more is spilled to a file.
    text_cap: 7000,
    after_install: "Start Codex and approve ctx's hooks when it asks (or with /hooks). They do not run until you do.",
};

#[derive(Deserialize)]
struct Payload<'a> {
    hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    turn_id: Option<String>,
    source: Option<String>,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    tool_input: Option<&'a RawValue>,
    tool_response: Option<&'a RawValue>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CodexFacts {
    /// The rollout shows that Codex gives its model a reminder of its own near the limit.
    has_own_reminder: bool,
}

/// With its token budget on, Codex reminds the model itself from this far before the limit.
const OWN_REMINDER: u64 = 6144;

fn read_config(folder: &Path, allowance: &mut Allowance) -> Result<DocumentMut> {
    let bytes = allowance.read(&folder.join("config.toml"), Format::Toml)?.unwrap_or_default();
    Ok(text::decode(&bytes).text.parse().unwrap_or_default())
}

fn lookup<'c>(config: &'c DocumentMut, path: &[&str]) -> Option<&'c Item> {
    path.iter().try_fold(config.as_item(), |item, key| item.get(key))
}

impl Host for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn folder(&self, env: &Env) -> PathBuf {
        env.path_var(PROFILE.folder_variable).unwrap_or_else(|| env.home.join(".codex"))
    }

    fn main_file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf> {
        match scope {
            Scope::User => Some(self.folder(env).join("hooks.json")),
            Scope::Project => Some(project.join(".codex").join("hooks.json")),
            Scope::Local => None,
        }
    }

    fn wants(&self, request: &Request<'_>) -> Result<Wants> {
        json_hooks::hooks_only(request)
    }

    /// The rollout gives the window with each turn, so the event's model is of no use.
    fn event(&self, input: &str, _env: &Env) -> Result<Option<Event>> {
        let sent: Payload<'_> = input::parse(input)?;
        let Payload { hook_event_name: name, turn_id, tool_use_id, tool_input, tool_response, cwd, .. } = sent;
        let kind = match name.as_str() {
            "SessionStart" => payload::start(turn_id.as_deref(), sent.source.as_deref(), None),
            "UserPromptSubmit" => payload::prompt(turn_id.as_deref(), sent.prompt, true),
            "PostToolUse" => {
                let calls = vec![Call { tool_use_id, tool_input, tool_response }.measure()];
                Kind::Tools { calls, is_batch: false, is_heard: true }
            }
            _ => return Ok(None),
        };
        Origin { name, session: sent.session_id, agent: sent.agent_id, transcript: sent.transcript_path, cwd }
            .event(kind)
            .map(Some)
    }

    fn reply(&self, event: &Event, for_model: Option<&str>, for_user: Option<&str>) -> Option<String> {
        payload::reply(event, for_model, for_user)
    }

    fn read_line(&self, line: &[u8], _is_subagent: bool, facts: &mut Facts, entries: &mut Vec<Entry>) {
        rollout::read_line(line, facts, entries);
    }

    fn limit(&self, situation: &Situation<'_>) -> Result<LimitVerdict> {
        let Some(window) = situation.facts.window else { return Ok(LimitVerdict::default()) };
        let user = read_config(&self.folder(situation.env), &mut Allowance::for_the_user())?;
        let mut allowance = Allowance::for_a_repository();
        let folders = || situation.project.ancestors();
        let trust = folders()
            .find_map(|folder| lookup(&user, &["projects", &folder.to_string_lossy(), "trust_level"])?.as_str());
        // From the working folder up to the repository's root, the nearest file first.
        let depth = folders().position(|folder| folder.join(".git").exists()).unwrap_or(0) + 1;
        let project: Vec<_> = folders()
            .take(if trust == Some("trusted") { depth } else { 0 })
            .map(|folder| read_config(&folder.join(".codex"), &mut allowance))
            .collect::<Result<_>>()?;
        let setting = |path: &[&str]| project.iter().chain([&user]).find_map(|config| lookup(config, path));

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
        let reminds = situation.facts.private::<CodexFacts>().has_own_reminder
            || is_on(&["features", "token_budget"])
            || is_on(&["features", "token_budget", "enabled"]);
        let is_near = situation.ledger.tokens().zip(tokens).is_some_and(|(used, limit)| used + OWN_REMINDER >= limit);
        Ok(LimitVerdict {
            limit: tokens.map(|tokens| Limit::new(tokens, Source::Rule, Ending::Compaction)),
            is_quiet: reminds && is_near,
            ..LimitVerdict::default()
        })
    }

    fn inspect(&self, site: &Site, settings: &Document, env: &Env, _project: &Path) -> Vec<Finding> {
        let (file, config) =
            (&site.path, read_config(&self.folder(env), &mut Allowance::for_the_user()).unwrap_or_default());
        let mut findings: Vec<_> = trust::unapproved(file, settings, &config, env).into_iter().collect();
        let mut keys = settings.get("").and_then(|root| root.as_object()).into_iter().flat_map(|root| root.keys());
        if let Some(key) = keys.find(|key| !["hooks", "description"].contains(&key.as_str())) {
            let message = format!("Codex ignores all of {}: it does not know the key `{key}`", env.show(file));
            findings.push(Finding::problem("settings-ignored", message, "remove that key"));
        }
        if lookup(&config, &["features", "hooks"]).and_then(Item::as_bool) == Some(false) {
            let message = "ctx is installed but inactive: Codex's config.toml turns hooks off";
            findings.push(Finding::problem("hooks-disabled", message, "remove `hooks = false` from its [features]"));
        }
        findings
    }
}
