//! Claude Code.

mod control;
pub mod demo;
mod hook;
mod limit;
mod model;
pub mod plugin;
mod process;
pub mod settings;
mod setup;
mod status_line;
mod transcript;
mod trim;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::guide::InstallGuide;
use super::json_hooks::Shape;
use super::limit_setting::LimitSetting;
use super::load::Loader;
use super::plugin::Plugin;
use super::status_line::{ModelQuotas, StatusLine};
use super::version::is_at_least;
use super::wants::{Request, Wants};
use super::{
    Checks, EarlierMessages, Event, Facts, History, Host, LimitVerdict, LiveChecks, News, Permissions, Profile, Scope,
    Situation,
};
use crate::env::Env;
use crate::shell::Shell;
use crate::text::Encoding;
use setup::shells::git_bash;

pub struct Claude;

const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";
const PID_VARIABLE: &str = "CLAUDE_PID";

const ATTENDED_VARIABLE: &str = "CLAUDE_CODE_SESSION_ATTENDED";
const ENTRY_VARIABLE: &str = "CLAUDE_CODE_ENTRYPOINT";

pub const SHAPE: Shape = Shape {
    // Stop says nothing to the model. It is where a turn without tools reveals the window.
    events: &["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop", "PreCompact"],
    needs: &[&["SessionStart"], &["UserPromptSubmit"], &["PostToolBatch", "PostToolUse"]],
    names_shell: true,
    encodings: &[Encoding::Utf8, Encoding::Utf8WithMark, Encoding::Utf16Le],
    allows_invalid_bytes: true,
    scopes_interact: true,
    unwrap_line: Some(setup::peers::unwrap),
    claims: &[
        settings::REMINDER_OFF,
        settings::CONCISE_STYLE,
        settings::NOTES_RULE,
        settings::RECALL_RULE,
        settings::POWERSHELL_RECALL_RULE,
    ],
    ..Shape::PLAIN
};

const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    tested_majors: &[2],
    folder_variable: "CLAUDE_CONFIG_DIR",
    marker_variable: "CLAUDECODE",
    session_variable: Some(SESSION_VARIABLE),
    project_variable: Some(PROJECT_VARIABLE),
    pid_variable: Some(PID_VARIABLE),
    // Editors start it with `-p` too, so its own word decides.
    headless_words: &[],
    settings: Some(&SHAPE),
    earlier_messages: EarlierMessages::ToTheSummariser,
    reports_cost: true,
    speaks_at_start: true,
    text_cap: 10_000,
    after_install: "Start Claude Code: ctx tells the model how much context is left as it works.",
};

/// Whether a person uses the front end called `entry`. The others are `-p` and the SDKs.
fn is_for_a_person(entry: &str) -> bool {
    !entry.starts_with("sdk-")
}

/// Older versions name only the front end, and a `-p` run inherits the name of the editor that it was started in.
fn is_attended(env: &Env) -> Option<bool> {
    env.var(ATTENDED_VARIABLE).map(crate::env::is_truthy).or_else(|| env.var(ENTRY_VARIABLE).map(is_for_a_person))
}

/// The seconds in a prompt cache's time to live, as the host names it.
fn cache_seconds(name: &str) -> Option<u64> {
    match name {
        "5m" => Some(300),
        "1h" => Some(3600),
        _ => None,
    }
}

/// The folder that the host was started in. A hook's `cwd` follows the agent's `cd`.
fn project_folder(cwd: PathBuf, env: &Env) -> PathBuf {
    env.path_var(PROJECT_VARIABLE).unwrap_or(cwd)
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

    fn outer_files(&self, env: &Env, project: &Path) -> Vec<(Scope, PathBuf)> {
        let local = settings::outer_folder(env, project).and_then(|top| self.main_file(Scope::Local, env, &top));
        local.map(|file| (Scope::Local, file)).into_iter().collect()
    }

    fn wants(&self, request: &Request<'_>) -> Result<Wants> {
        setup::wants::wants(request)
    }

    fn event(&self, input: &str, env: &Env) -> Result<Option<Event>> {
        hook::payload::event(input, env)
    }

    fn reply(&self, event: &Event, for_model: Option<&str>, for_user: Option<&str>) -> Option<String> {
        hook::payload::reply(event, for_model, for_user)
    }

    fn learn(&self, facts: &mut Facts, news: News<'_>, env: &Env) {
        limit::learn(facts, news, env);
    }

    fn limit(&self, situation: &Situation<'_>) -> Result<LimitVerdict> {
        limit::verdict(situation)
    }

    fn bytes_per_token(&self, facts: &Facts) -> f64 {
        model::bytes_per_token(facts)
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

    fn history(&self) -> Option<&'static dyn History> {
        Some(&Self)
    }

    fn status_line(&self) -> Option<&'static dyn StatusLine> {
        Some(&Self)
    }

    fn model_quotas(&self) -> Option<&'static dyn ModelQuotas> {
        Some(&Self)
    }

    fn permissions(&self) -> Option<&'static dyn Permissions> {
        Some(&Self)
    }

    fn install_guide(&self) -> Option<&'static dyn InstallGuide> {
        Some(&Self)
    }

    fn limit_setting(&self) -> Option<&'static dyn LimitSetting> {
        Some(&Self)
    }

    fn checks(&self) -> Option<&'static dyn Checks> {
        Some(&Self)
    }

    fn live_checks(&self) -> Option<&'static dyn LiveChecks> {
        Some(&Self)
    }

    fn loader(&self) -> Option<&'static dyn Loader> {
        Some(&Self)
    }

    fn plugin(&self) -> Option<&'static dyn Plugin> {
        Some(&Self)
    }
}
