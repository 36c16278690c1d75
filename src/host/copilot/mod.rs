//! GitHub Copilot CLI. Its hooks are in a file of ctx's own, and only a status line goes into its settings.

mod checks;
mod limit_setting;
mod line;
mod log;
mod passages;
mod payload;
mod sessions;
mod settings;
mod tick;

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::{About, Expense, Subagent};
use super::json_hooks::{Entries, HOOK, Line, STATUS_COMMAND, Shape, Unwrapped};
use super::limit_setting::LimitSetting;
use super::options::{BAR, NO_STATUSLINE};
use super::passage::Utterance;
use super::status_line::StatusLine;
use super::wants::{Artifact, Files, Goal, Request, Wants};
use super::{
    Checks, EarlierMessages, Event, Facts, Frame, History, Host, LimitVerdict, News, Permissions, Profile, Scope,
    Situation,
};
use crate::budget::entry::Entry;
use crate::budget::limit::{Doubt, Ending, Limit, Source};

use crate::env::Env;
use crate::fs::settings::peek;

use crate::shell::{Form, Shell};
use payload::Lag;

pub struct Copilot;

const PROFILE: Profile = Profile {
    name: "copilot",
    title: "Copilot CLI",
    tested_majors: &[1],
    folder_variable: "COPILOT_HOME",
    marker_variable: "COPILOT_CLI",
    session_variable: Some("COPILOT_AGENT_SESSION_ID"),
    project_variable: Some(PROJECT_VARIABLE),
    pid_variable: None,
    headless_words: &["-p", "--prompt"],
    settings: Some(&Shape { allows_comments: true, unwrap_line: Some(Unwrapped::of_ctx_alone), ..Shape::PLAIN }),
    earlier_messages: EarlierMessages::KeptByHost,
    reports_cost: false,
    // Text from a start event is replaced at each resume, which would rewrite the top of the conversation.
    speaks_at_start: false,
    text_cap: 10_000,
    after_install: "Start Copilot CLI: ctx tells the model how much context is left as it works.",
};

const PROJECT_VARIABLE: &str = "COPILOT_PROJECT_DIR";
const HOOK_FILE: &str = "ctx.json";
/// The host merges the answers of hooks after a tool, but keeps only one for each of a prompt's two events. The user's
/// hooks are mostly on `userPromptSubmitted`, so ctx takes the later event, whose input has their text already.
const EVENTS: [&str; 3] = ["userPromptTransformed", "postToolUse", "postToolUseFailure"];
/// When Copilot CLI gained a hook's `exec` is not on record.
const FIRST_SEEN_WITH_EXEC: [u32; 3] = [1, 0, 102];
/// The shares of the longest prompt at which the host compacts in the background, and at which it waits for that.
const THRESHOLDS: [(&str, f64); 2] =
    [("COPILOT_BACKGROUND_COMPACTION_THRESHOLD", 0.8), ("COPILOT_BUFFER_EXHAUSTION_THRESHOLD", 0.95)];
/// The longest prompt that the host assumes for a provider's model that it does not know.
const FALLBACK_WINDOW: u64 = 128_000;
const WINDOW_VARIABLE: &str = "COPILOT_PROVIDER_MAX_PROMPT_TOKENS";
const READ_ONLY_AGENTS: [&str; 2] = ["explore", "code-review"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CopilotFacts {
    /// A compaction is running in the background. Whatever is measured now is about to be out of date.
    is_compacting: bool,
    /// The size at which it began, if the size was its cause.
    automatic_at: Option<u64>,
    /// What the host's variables make of the thresholds, kept for `ctx status`.
    share: Option<Result<f64, Doubt>>,
    /// The model is from a provider of the user's own.
    is_byok: bool,
    /// The host was started with `WINDOW_VARIABLE`.
    has_window_variable: bool,
}

fn share(env: &Env) -> Result<f64, Doubt> {
    let [background, waiting] = THRESHOLDS.map(|(name, usual)| {
        let doubt =
            || Doubt::new(format!("ctx cannot read the value of {name}"), "set it between 0 and 1, or unset it");
        let chosen = |text: &str| text.parse().ok().filter(|share| *share > 0.0 && *share <= 1.0).ok_or_else(doubt);
        env.var(name).map_or(Ok(usual), chosen)
    });
    Ok(background?.min(waiting?))
}

fn limit_at(longest_prompt: u64, share: f64) -> Limit {
    Limit::new((longest_prompt as f64 * share).round() as u64, Source::Rule, Ending::Compaction)
}

fn hooks_folder(env: &Env) -> PathBuf {
    Copilot.folder(env).join("hooks")
}

fn hook_file(request: &Request<'_>, entries: &Entries) -> Files {
    let handlers = match &entries.direct_program {
        Some(program) => {
            json!([{"type": "command", "exec": program, "args": [HOOK.name, PROFILE.name], "timeoutSec": 5}])
        }
        None => {
            let key = if entries.shell == Shell::PowerShell { "powershell" } else { "bash" };
            json!([{"type": "command", key: entries.command(Form::Hook { host: PROFILE.name }), "timeoutSec": 5}])
        }
    };
    let hooks: Value = EVENTS.into_iter().map(|event| (event, handlers.clone())).collect();
    Files {
        title: "hook file",
        purpose: "notices",
        root: hooks_folder(request.env),
        texts: vec![(HOOK_FILE.into(), format!("{:#}\n", json!({"version": 1, "hooks": hooks})))],
        is_essential: true,
        ..Files::default()
    }
}

impl Host for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn folder(&self, env: &Env) -> PathBuf {
        env.path_var(PROFILE.folder_variable).unwrap_or_else(|| env.home.join(".copilot"))
    }

    fn main_file(&self, scope: Scope, env: &Env, _project: &Path) -> Option<PathBuf> {
        (scope == Scope::User).then(|| self.folder(env).join("settings.json"))
    }

    /// The settings are touched only for a status line that is there, or a bar that the user has asked for.
    fn wants(&self, request: &Request<'_>) -> Result<Wants> {
        let own_file = hooks_folder(request.env).join(HOOK_FILE);
        let direct_program = request.direct_program(&own_file, FIRST_SEEN_WITH_EXEC);
        let mut entries = Entries { hooks: None, direct_program, ..request.hooks() };
        let mut wants = Wants::default();
        if let Goal::Install(choices) = request.goal {
            let replace = request.answer(&BAR);
            let has_line = peek(&request.site.path).is_some_and(|settings| settings.get_str(STATUS_COMMAND).is_some());
            let is_wanted = !choices.answers.is_on(&NO_STATUSLINE) && (has_line || replace == Some(true));
            entries.line = (is_wanted && cfg!(unix)).then(|| Line { replace, ..Line::default() });
            let remark = "Copilot CLI runs a status line with cmd.exe, so ctx leaves that alone.";
            wants.remarks.extend((is_wanted && !cfg!(unix)).then(|| remark.to_owned()));
        }
        wants.artifacts = vec![Artifact::Files(hook_file(request, &entries)), Artifact::Patch(entries)];
        Ok(wants)
    }

    fn event(&self, input: &str, env: &Env) -> Result<Option<Event>> {
        payload::event(input, Lag::Accept, env)
    }

    fn event_after_waiting(&self, input: &str, env: &Env) -> Result<Option<Event>> {
        payload::event(input, Lag::WaitOut, env)
    }

    /// Not a prompt, to which ctx may have to leave the answer to another hook.
    fn sample_event(&self, folder: &Path) -> Value {
        json!({"sessionId": "self-test", "cwd": folder, "toolName": "view"})
    }

    /// No reply reaches the person.
    fn reply(&self, event: &Event, for_model: Option<&str>, _for_user: Option<&str>) -> Option<String> {
        for_model.map(|text| payload::reply(event, text))
    }

    fn limit(&self, situation: &Situation<'_>) -> Result<LimitVerdict> {
        let Situation { facts, ledger, env, is_prompt, .. } = *situation;
        let own: CopilotFacts = facts.private();
        let Some(window) = facts.window else { return Ok(LimitVerdict::default()) };
        let limit = |share| limit_at(window, share);
        let verdict = LimitVerdict::from(own.share.unwrap_or_else(|| share(env)).map(limit));
        // However far past the limit one response goes, the compaction starts only after this event.
        let is_due =
            ledger.evidence().correct(verdict.limit, None).is_some_and(|it| ledger.tokens() >= Some(it.tokens));
        // Parallel calls each start a hook, and only the last knows all of the results.
        let is_early = !is_prompt && ledger.awaits_results();
        let is_told = || {
            own.has_window_variable || limit_setting::lists_window(facts.known_model().unwrap_or_default(), window, env)
        };
        let is_window_guessed = own.is_byok && window == FALLBACK_WINDOW && facts.may_be_local() && !is_told();
        Ok(LimitVerdict { is_quiet: own.is_compacting || is_due || is_early, is_window_guessed, ..verdict })
    }

    fn learn(&self, facts: &mut Facts, news: News<'_>, env: &Env) {
        if let News::Event(_) = news {
            let has_window_variable = env.var(WINDOW_VARIABLE).is_some();
            facts.set_private(CopilotFacts { share: Some(share(env)), has_window_variable, ..facts.private() });
        }
    }

    fn history(&self) -> Option<&'static dyn History> {
        Some(&Self)
    }

    fn status_line(&self) -> Option<&'static dyn StatusLine> {
        Some(&Self)
    }

    fn permissions(&self) -> Option<&'static dyn Permissions> {
        Some(&Self)
    }

    fn limit_setting(&self) -> Option<&'static dyn LimitSetting> {
        Some(&Self)
    }

    fn checks(&self) -> Option<&'static dyn Checks> {
        Some(&Self)
    }
}

impl StatusLine for Copilot {
    fn frame(&self, input: &str, now_ms: u64) -> Option<Result<Frame>> {
        tick::is_own(input).then(|| tick::frame(input, now_ms))
    }
}

impl Permissions for Copilot {
    fn may_write(&self, event: &Event, _file: &Path, _env: &Env) -> Result<bool> {
        Ok(event.agent_type.as_deref().is_none_or(|kind| !READ_ONLY_AGENTS.contains(&kind)))
    }

    /// ctx cannot see which commands Copilot runs unasked.
    fn recall_program(&self, _event: &Event, _env: &Env) -> Option<String> {
        None
    }
}

impl History for Copilot {
    fn read_line(&self, line: &[u8], agent: Option<&str>, facts: &mut Facts, entries: &mut Vec<Entry>) {
        log::read_line(line, agent, facts, entries);
    }

    fn utterance<'l>(&self, line: &'l [u8]) -> Option<Utterance<'l>> {
        passages::read(line)
    }

    fn transcripts(&self, env: &Env) -> Vec<PathBuf> {
        sessions::logs(&self.folder(env))
    }

    fn session_of(&self, transcript: &Path) -> Option<String> {
        Some(transcript.parent()?.file_name()?.to_str()?.to_owned())
    }

    fn about(&self, transcript: &Path) -> io::Result<Option<About>> {
        sessions::about(transcript)
    }

    fn subagents(&self, transcript: &Path, since: SystemTime) -> Vec<Subagent> {
        sessions::subagents(transcript, since)
    }

    fn remedy(&self, expense: Expense<'_>) -> Option<String> {
        matches!(expense, Expense::ExpiredCache | Expense::ChangedModel).then(|| "/compact".to_owned())
    }
}
