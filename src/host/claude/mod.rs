//! Claude Code.

mod agents;
mod attachment;
mod branch;
pub mod bridge;
mod checks;
mod chosen;
mod compaction;
mod control;
mod expansion;
mod facts;
mod history;
mod launch;
mod live;
mod model;
mod passages;
mod payload;
mod peers;
mod permissions;
pub mod plugin;
mod plugin_checks;
pub mod settings;
pub mod tick;
mod tokens;
mod transcript;
mod trim;
mod wants;
pub mod weekly;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::Result;

use super::history::{About, Burden, Subagent};
use super::json_hooks::Shape;
use super::load::Loader;
use super::passage::{Parent, Utterance};
use super::wants::{Request, Wants};
use super::{Answer, Event, Facts, Feature, Finding, Frame, Host, LimitVerdict, News, Profile, Scope, Site, Situation};
use crate::budget::entry::Entry;
use crate::budget::id::fingerprint;
use crate::budget::providers::Quota;
use crate::config::Config;
use crate::env::Env;
use crate::jsonc::Document;
use crate::shell::Shell;
use crate::text::Encoding;
use chosen::Chosen;

pub struct Claude;

const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
const PID_VARIABLE: &str = "CLAUDE_PID";
/// A provider can refuse a request, and so cause a compaction, before the host's own limit.
const PROVIDER_VARIABLES: [&str; 4] =
    ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
const ENTRY_VARIABLE: &str = "CLAUDE_CODE_ENTRYPOINT";

pub const SHAPE: Shape = Shape {
    // Stop says nothing to the model. It is where a turn without tools reveals the window.
    events: &["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop", "PreCompact"],
    needs: &[&["SessionStart"], &["UserPromptSubmit"], &["PostToolBatch", "PostToolUse"]],
    names_shell: true,
    encodings: &[Encoding::Utf8, Encoding::Utf8WithMark, Encoding::Utf16Le],
    allows_invalid_bytes: true,
    scopes_interact: true,
    unwrap_line: Some(peers::unwrap),
    claims: &[settings::REMINDER_OFF, settings::CONCISE_STYLE, settings::NOTES_RULE, settings::RECALL_RULE],
    ..Shape::PLAIN
};

const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    folder_variable: "CLAUDE_CONFIG_DIR",
    marker_variable: "CLAUDECODE",
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    project_variable: Some(PROJECT_VARIABLE),
    settings: Some(&SHAPE),
    features: &[
        Feature::StatusLine,
        Feature::Transcripts,
        Feature::Plugin,
        Feature::Cost,
        Feature::SummaryInstructions,
        Feature::CommandRules,
    ],
    speaks_at_start: true,
    text_cap: 10_000,
    after_install: "Start Claude Code: ctx tells the model how much context is left as it works.",
};

/// Whether the host that started this process has no terminal interface.
pub fn is_headless(env: &Env) -> bool {
    env.var(ENTRY_VARIABLE).is_some_and(|entry| entry.starts_with("sdk-"))
}

/// The folder that the host was started in. A hook's `cwd` follows the agent's `cd`.
pub fn project_folder(cwd: PathBuf, env: &Env) -> PathBuf {
    env.path_var(PROJECT_VARIABLE).unwrap_or(cwd)
}

/// Git for Windows' bash, found as the host finds it.
fn git_bash(env: &Env) -> Option<PathBuf> {
    let beside_git = || Some(env.which("git")?.parent()?.parent()?.join("bin/bash.exe"));
    let for_everyone = || Some(env.path_var("ProgramFiles")?.join("Git/bin/bash.exe"));
    let for_this_user = || Some(env.path_var("LOCALAPPDATA")?.join("Programs/Git/bin/bash.exe"));
    let named =
        settings::Layers::at(Scope::User, env, &env.home).variable("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    [named, beside_git(), for_everyone(), for_this_user()].into_iter().flatten().find(|bash| bash.is_file())
}

impl Host for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn folder(&self, env: &Env) -> PathBuf {
        env.path_var(PROFILE.folder_variable).unwrap_or_else(|| env.home.join(".claude"))
    }

    fn main_file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf> {
        Some(match scope {
            Scope::User => self.folder(env).join("settings.json"),
            Scope::Project => project.join(".claude").join("settings.json"),
            Scope::Local => project.join(".claude").join("settings.local.json"),
        })
    }

    fn outer_sites(&self, env: &Env, project: &Path) -> Vec<Site> {
        settings::outer_folder(env, project)
            .and_then(|top| Site::new(&Self, Scope::Local, env, &top))
            .into_iter()
            .collect()
    }

    fn wants(&self, request: &Request<'_>) -> Result<Wants> {
        wants::wants(request)
    }

    fn event(&self, input: &str, env: &Env) -> Result<Option<Event>> {
        payload::event(input, env)
    }

    /// Other hosts copy its input, so whatever none of them claims is taken for its own.
    fn frame(&self, input: &str, now_ms: u64) -> Option<Result<Frame>> {
        Some(tick::frame(input, now_ms))
    }

    fn reply(&self, event: &Event, for_model: Option<&str>, for_user: Option<&str>) -> Option<String> {
        payload::reply(event, for_model, for_user)
    }

    fn read_line(&self, line: &[u8], agent: Option<&str>, facts: &mut Facts, entries: &mut Vec<Entry>) {
        transcript::read_line(line, agent.is_some(), facts, entries);
    }

    fn utterance<'l>(&self, line: &'l [u8]) -> Option<Utterance<'l>> {
        passages::read(line)
    }

    fn branched_from(&self, transcript: &Path) -> Option<Parent> {
        branch::branched_from(transcript)
    }

    fn may_write(&self, event: &Event, file: &Path, env: &Env) -> Result<bool> {
        permissions::may_write(event, file, env)
    }

    fn recall_program(&self, event: &Event, env: &Env) -> Option<String> {
        permissions::recall_program(event, env)
    }

    fn limit(&self, situation: &Situation<'_>) -> Result<LimitVerdict> {
        let Situation { env, facts, .. } = *situation;
        let Some(whole) = facts.window else { return Ok(LimitVerdict::default()) };
        let own = facts.private::<facts::ClaudeFacts>();
        let files = match own.told_settings {
            Some(_) if env.var(PID_VARIABLE).is_some() => settings::Layers::none(env),
            _ => settings::Layers::read_in_a_hook(env, situation.project, &own.launch.unread)?,
        };
        let from_files =
            || Chosen::among(&files.for_compaction(&own.launch.settings), facts.model.as_deref().unwrap_or_default());
        let chosen = own.told_settings.clone().unwrap_or_else(from_files);
        // What the host starts has the `env` of the files that it really uses.
        let variable = |name: &str| match env.var(PID_VARIABLE) {
            Some(_) => env.var(name).map(str::to_owned),
            None => files.variable(name),
        };
        let opening = own.reopened_at.filter(|_| own.is_switched).or(situation.ledger.first_input());
        let limit = compaction::Setup { whole, own: &own, chosen: &chosen, variable: &variable, opening }.limit();
        let provider = PROVIDER_VARIABLES.map(variable);
        Ok(LimitVerdict {
            shown_window: limit.as_ref().ok().map(|(_, window)| *window).filter(|window| *window != whole),
            settings: fingerprint(format!("{provider:?} {:?} {:?}", chosen.window, limit.as_ref().err()).as_bytes()),
            ..limit.map(|(limit, _)| limit).into()
        })
    }

    fn learn(&self, facts: &mut Facts, news: News<'_>, env: &Env) {
        facts::learn(facts, news, env);
    }

    fn model_quotas(&self, model: &str, env: &Env) -> Vec<Quota> {
        weekly::of_model(model, env)
    }

    fn bytes_per_token(&self, facts: &Facts) -> f64 {
        tokens::bytes_per_token(facts)
    }

    fn is_subagent_transcript(&self, path: &Path) -> bool {
        history::is_subagent(path)
    }

    fn transcripts(&self, env: &Env) -> Vec<PathBuf> {
        history::transcripts(&self.folder(env))
    }

    fn about(&self, transcript: &Path) -> io::Result<Option<About>> {
        history::about(transcript)
    }

    fn subagents(&self, transcript: &Path, since: SystemTime) -> Vec<Subagent> {
        history::subagents(transcript, since)
    }

    fn remedy(&self, burden: Burden<'_>) -> Option<String> {
        history::remedy(burden)
    }

    fn loader(&self) -> Option<&'static dyn Loader> {
        Some(&Self)
    }

    fn ask(&self, program: &Path, env: &Env, project: &Path) -> Option<Result<Answer>> {
        Some(live::ask(program, env, project))
    }

    fn inspect(&self, site: &Site, settings: &Document, env: &Env, project: &Path) -> Vec<Finding> {
        checks::inspect(&site.path, settings, env, project)
    }

    fn examine(&self, is_installed: bool, config: &Config, env: &Env, project: &Path) -> Vec<Finding> {
        plugin_checks::examine(is_installed, config, env, project)
    }

    fn other_hooks(&self, env: &Env, project: &Path) -> Option<&'static str> {
        let is_enabled =
            plugin::marketplace(&settings::Layers::read(env, project)).is_some_and(|plugin| plugin.is_enabled);
        (is_enabled && !plugin::silencer(env).exists()).then_some("the marketplace plugin")
    }

    fn shell(&self, env: &Env) -> Shell {
        if cfg!(windows) && git_bash(env).is_none() { Shell::PowerShell } else { Shell::Posix }
    }

    fn shell_command(&self, script: &str, env: &Env) -> Command {
        let Some(bash) = cfg!(windows).then(|| git_bash(env)).flatten() else {
            return self.shell(env).command(script, env);
        };
        let mut command = Command::new(bash);
        command.args(["-c", script]);
        command
    }
}
