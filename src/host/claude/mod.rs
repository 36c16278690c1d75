//! Claude Code.

mod checks;
mod compaction;
pub mod module;
pub mod plugin;
pub mod settings;
pub mod tick;
mod transcript;
pub mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::event::{self, CallPayload, Payload, lenient};
use super::{Event, Facts, Finding, Host, Kind, Profile, Rule, Scope, Situation};
use crate::budget::ledger::Entry;
use crate::budget::threshold::parse_tokens;
use crate::env::{self, Dirs};
use crate::settings::Document;
use crate::shell::{self, Shell};

pub struct Claude;

const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    marker_variable: "CLAUDECODE",
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    // Stop says nothing to the model. It is where a turn without tools reveals the window.
    events: &["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop"],
    needs: &[&["SessionStart"], &["UserPromptSubmit"], &["PostToolBatch", "PostToolUse"]],
    timeout: 5,
    names_hooks: false,
    allows_comments: false,
    has_extras: true,
    speaks_at_start: true,
    text_cap: 10_000,
    after_install: "Start Claude Code: the model is told its budget from the first tool calls on.",
    after_reorder: None,
};

/// Whether the host that started this process has no terminal interface.
pub fn is_headless() -> bool {
    env::var("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk-"))
}

/// The folder that the host was started in. A hook's `cwd` follows the agent's `cd`.
pub fn project_folder(cwd: PathBuf) -> PathBuf {
    env::path_var("CLAUDE_PROJECT_DIR").unwrap_or(cwd)
}

impl Host for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn folder(&self, dirs: &Dirs) -> PathBuf {
        env::path_var("CLAUDE_CONFIG_DIR").unwrap_or_else(|| dirs.home.join(".claude"))
    }

    fn settings_file(&self, scope: Scope, dirs: &Dirs, project: &Path) -> Option<PathBuf> {
        Some(match scope {
            Scope::User => self.folder(dirs).join("settings.json"),
            Scope::Project => project.join(".claude").join("settings.json"),
            Scope::Local => project.join(".claude").join("settings.local.json"),
        })
    }

    fn shell(&self) -> Shell {
        if cfg!(windows) && shell::git_bash().is_none() { Shell::PowerShell } else { Shell::Posix }
    }

    fn event(&self, input: &str) -> Result<Option<Event>> {
        #[derive(Deserialize)]
        struct Window {
            context_window_size: u64,
        }
        let payload: Payload<'_> = event::parse(input)?;
        let kind = match payload.hook_event_name.as_str() {
            "SessionStart" => payload.start(|| crate::platform::arguments_of(env::var("CLAUDE_PID")?.parse().ok()?)),
            "UserPromptSubmit" => payload.prompt(!payload.prompt.is_some_and(|text| is_task_notification(text.get()))),
            "PostToolBatch" => {
                let calls = payload.tool_calls.iter().flatten().map(CallPayload::measure).collect();
                Kind::Tools { calls, is_batch: true, is_heard: true }
            }
            "PostToolUse" | "PostToolUseFailure" => {
                // This event has the raw response; the model gets at most about this much of it.
                const LONGEST_RESULT: u64 = 30_000;
                let mut call = payload.call();
                call.result_bytes = call.result_bytes.min(LONGEST_RESULT);
                Kind::Tools { calls: vec![call], is_batch: false, is_heard: true }
            }
            "Stop" => Kind::TurnEnd,
            _ => return Ok(None),
        };
        let window = lenient::<Window>(payload.context_window).map(|window| window.context_window_size);
        let figures: Option<module::Figures> = lenient(payload.ctx);
        let own_effort = lenient::<tick::Effort>(payload.effort).and_then(|effort| effort.level);
        let is_planning = payload.permission_mode.as_deref() == Some(module::PLANNING);
        let mut event = payload.into_event(kind)?;
        event.project = project_folder(event.project);
        event.window = window.filter(|size| *size > 0);
        if let Some(figures) = figures {
            figures.add_to(&mut event, own_effort, is_planning);
        }
        if let Some(agent) = &event.agent {
            event.transcript = event.transcript.take().and_then(|parent| subagent_transcript(&parent, agent));
        }
        Ok(Some(event))
    }

    fn note_launch(&self, arguments: Option<&[String]>, facts: &mut Facts) {
        let flag = |name: &str| {
            let mut words = arguments?.iter();
            let word = words.find(|word| word.split('=').next() == Some(name))?;
            word.split_once('=').map(|(_, value)| value).or_else(|| words.next().map(String::as_str))
        };
        let settings = flag("--settings")
            .and_then(|given| {
                Document::parse(given).ok().or_else(|| super::peek(&project_folder(PathBuf::new()).join(given)))
            })
            .unwrap_or_default();
        facts.window_flag =
            flag("--autocompact").and_then(parse_tokens).or_else(|| settings.get("/autoCompactWindow")?.as_u64());
        facts.compaction_flag = settings.get("/autoCompactEnabled").and_then(serde_json::Value::as_bool);
        // A resumed conversation keeps its model, unless the command line names another.
        if arguments.is_none() || flag("--model").is_some_and(|model| facts.model.as_deref() != Some(model)) {
            facts.forget_model();
        }
    }

    fn read_line(&self, line: &[u8], is_subagent: bool, _facts: &mut Facts, entries: &mut Vec<Entry>) {
        transcript::read_line(line, is_subagent, entries);
    }

    fn rule(&self, situation: &Situation<'_>) -> Rule {
        let settings = settings::Layers::read(situation.dirs, situation.project);
        let overrides = compaction::Overrides::from(&settings, situation.facts);
        Rule {
            limit: compaction::limit(
                situation.facts,
                &overrides,
                situation.facts.reopened_at.or(situation.ledger.first_input),
            ),
            is_quiet: false,
        }
    }

    fn inspect(&self, file: &Path, settings: &Document, dirs: &Dirs, project: &Path) -> Vec<Finding> {
        checks::inspect(file, settings, dirs, project)
    }
}

fn is_task_notification(quoted_prompt: &str) -> bool {
    quoted_prompt.starts_with("\"<task-notification>")
}

fn subagent_transcript(parent: &Path, agent: &str) -> Option<PathBuf> {
    let is_plain = agent.chars().all(|c| c.is_ascii_alphanumeric() || "-_@".contains(c));
    is_plain.then(|| parent.with_extension("").join("subagents").join(format!("agent-{agent}.jsonl")))
}
