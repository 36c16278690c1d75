//! Codex CLI.

mod approval;
mod branch;
mod catalog;
mod checks;
mod config;
mod keys;
mod launch;
mod limit;
mod limit_setting;
mod line;
mod live;
mod open;
mod passages;
mod reasoning;
mod rollout;
mod sessions;
mod trust;
mod turn;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::history::{About, Expense, StartedBy, Subagent};
use super::json_hooks::payload::{self, Call, Origin};
use super::json_hooks::{self, Shape};
use super::limit_setting::LimitSetting;
use super::passage::{Parent, Utterance};
use super::presence::Sighting;
use super::size::capped;
use super::wants::{Request, Wants};
use super::{
    Answer, Checks, EarlierMessages, Event, Facts, History, Host, Kind, LimitVerdict, LiveChecks, News, Permissions,
    Profile, Scope, Situation, Start, input,
};
use crate::budget::entry::Entry;
use crate::env::Env;

use catalog::Model;
use config::Config;
use launch::Launch;
use reasoning::Reasoning;
use turn::Turn;

pub struct Codex;

const EVENTS: &[&str] = &["SessionStart", "UserPromptSubmit", "PostToolUse"];
/// What tool results and prompts come to, in 51 public rollouts.
const BYTES_PER_TOKEN: f64 = 3.6;
/// What Codex assumes in its own estimates.
const HOSTS_BYTES_PER_TOKEN: u64 = 4;
/// A result this small is not worth reading the config for.
const SMALL_RESULT: u64 = 2000;

const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex CLI",
    tested_majors: &[0],
    folder_variable: "CODEX_HOME",
    marker_variable: "CODEX_THREAD_ID",
    session_variable: Some("CODEX_THREAD_ID"),
    project_variable: None,
    pid_variable: None,
    headless_words: &["exec"],
    settings: Some(&Shape {
        events: EVENTS,
        needs: &[&["SessionStart"], &["UserPromptSubmit"], &["PostToolUse"]],
        after_reorder: Some(
            "Codex knows hooks by their position, so those that came after ctx's need approving again.",
        ),
        ..Shape::PLAIN
    }),
    earlier_messages: EarlierMessages::ToTheModel,
    reports_cost: false,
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
    model: Option<String>,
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
    launch: Launch,
    reasoning: Reasoning,
    turn: Turn,
    #[serde(skip_serializing_if = "Option::is_none")]
    at_start: Option<AtStart>,
}

/// The config as it was when the conversation was started or resumed. Codex ignores a later edit.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct AtStart {
    limit: Option<u64>,
}

impl Payload<'_> {
    /// The hook is given all of a result, and the model may get far less.
    fn longest_result(&self, env: &Env) -> Option<u64> {
        let launch = Launch::of_the_host(env);
        let config = Config::load(&Codex.folder(env), self.cwd.as_ref()?, &launch, env).ok()?;
        let bytes = limit::result_bytes(&Model::named(self.model.as_deref(), &config, env).ok()?, &config);
        let is_in_script = self.tool_use_id.as_ref().is_some_and(|id| id.starts_with("exec-"));
        Some(if is_in_script { bytes.min(limit::SCRIPT_BYTES) } else { bytes })
    }

    fn tool_call(&self, env: &Env) -> Kind {
        let Self { tool_input, tool_response, .. } = *self;
        let mut call = Call { tool_use_id: self.tool_use_id.clone(), tool_input, tool_response }.measure();
        if call.result_bytes > SMALL_RESULT {
            call.result_bytes = capped(call.result_bytes, self.longest_result(env).unwrap_or(u64::MAX));
        }
        Kind::Tools { calls: vec![call], is_batch: false, is_heard: true }
    }
}

impl Host for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn folder(&self, env: &Env) -> PathBuf {
        // Unlike the other hosts, Codex does not follow USERPROFILE.
        let home = env.system_home.as_ref().unwrap_or(&env.home);
        env.path_var(PROFILE.folder_variable).unwrap_or_else(|| home.join(".codex"))
    }

    fn main_file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf> {
        match scope {
            Scope::User => Some(self.folder(env).join("hooks.json")),
            Scope::Project => Some(project.join(".codex").join("hooks.json")),
            Scope::Local => None,
        }
    }

    fn outer_files(&self, env: &Env, project: &Path) -> Vec<(Scope, PathBuf)> {
        let Ok(config) = Config::load(&self.folder(env), project, &Launch::default(), env) else { return Vec::new() };
        let mut folders: Vec<_> =
            config.folders.into_iter().flat_map(|(folder, _)| [config::hooks_folder(&folder), folder]).collect();
        folders.dedup();
        let outer = folders.iter().filter_map(|folder| folder.parent()).filter(|above| *above != project);
        outer.filter_map(|above| Some((Scope::Project, self.main_file(Scope::Project, env, above)?))).collect()
    }

    fn wants(&self, request: &Request<'_>) -> Result<Wants> {
        json_hooks::hooks_only(request)
    }

    /// The rollout gives the model and its window with each turn, so the event needs neither.
    fn event(&self, input: &str, env: &Env) -> Result<Option<Event>> {
        let sent: Payload<'_> = input::parse(input)?;
        let kind = match sent.hook_event_name.as_str() {
            "SessionStart" => payload::start(sent.turn_id.as_deref(), sent.source.as_deref(), None),
            "UserPromptSubmit" => payload::prompt(sent.turn_id.as_deref(), sent.prompt, true),
            "PostToolUse" => sent.tool_call(env),
            _ => return Ok(None),
        };
        let Payload { hook_event_name: name, cwd, .. } = sent;
        Origin { name, session: sent.session_id, agent: sent.agent_id, transcript: sent.transcript_path, cwd }
            .event(kind)
            .map(Some)
    }

    fn reply(&self, event: &Event, for_model: Option<&str>, for_user: Option<&str>) -> Option<String> {
        payload::reply(event, for_model, for_user)
    }

    fn limit(&self, situation: &Situation<'_>) -> Result<LimitVerdict> {
        let Some(window) = situation.facts.window else { return Ok(LimitVerdict::default()) };
        let (own, env) = (situation.facts.private::<CodexFacts>(), situation.env);
        let mut config = Config::load(&self.folder(env), situation.project, &own.launch, env)?;
        if let Some(at_start) = own.at_start {
            config.overrule(keys::LIMIT, at_start.limit);
        }
        limit::verdict(window, &own, &config, situation)
    }

    fn learn(&self, facts: &mut Facts, news: News<'_>, env: &Env) {
        if let News::Parent(parent) = news {
            facts.set_private(CodexFacts { at_start: parent.private::<CodexFacts>().at_start, ..facts.private() });
        }
        let News::Event(event) = news else { return };
        let mut own: CodexFacts = facts.private();
        // Kept for `ctx status`, which is no child of Codex's.
        own.launch = Launch::of_the_host(env);
        if event.agent.is_none() && matches!(event.kind, Kind::Start { how, .. } if how != Start::Compacted) {
            let config = Config::load(&self.folder(env), &event.project, &own.launch, env);
            own.at_start = config.and_then(|config| config.number(keys::LIMIT)).ok().map(|limit| AtStart { limit });
        }
        if let (Kind::Tools { calls, .. }, Some(bytes)) = (&event.kind, &mut own.turn.script_bytes) {
            *bytes += calls.iter().map(|call| call.result_bytes).sum::<u64>();
        }
        facts.set_private(own);
    }

    fn bytes_per_token(&self, _facts: &Facts) -> f64 {
        BYTES_PER_TOKEN
    }

    fn history(&self) -> Option<&'static dyn History> {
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

    fn live_checks(&self) -> Option<&'static dyn LiveChecks> {
        Some(&Self)
    }
}

impl History for Codex {
    fn read_line(&self, line: &[u8], _agent: Option<&str>, facts: &mut Facts, entries: &mut Vec<Entry>) {
        rollout::read_line(line, facts, entries);
    }

    fn utterance<'l>(&self, line: &'l [u8]) -> Option<Utterance<'l>> {
        passages::read(line)
    }

    fn branched_from(&self, transcript: &Path) -> Option<Parent> {
        branch::branched_from(transcript)
    }

    fn listed_subagents(&self) -> Option<StartedBy> {
        Some(|transcript| sessions::header(transcript)?.parent().map(str::to_owned))
    }

    fn transcripts(&self, env: &Env) -> Vec<PathBuf> {
        sessions::rollouts(&self.folder(env))
    }

    fn archived(&self, env: &Env) -> Vec<PathBuf> {
        sessions::archived(&self.folder(env))
    }

    fn session_of(&self, transcript: &Path) -> Option<String> {
        sessions::session_of(transcript)
    }

    fn about(&self, transcript: &Path) -> io::Result<Option<About>> {
        sessions::about(transcript)
    }

    fn titles(&self, env: &Env) -> HashMap<String, String> {
        sessions::titles(&self.folder(env))
    }

    fn open_conversations(&self, env: &Env) -> Option<Vec<Sighting>> {
        open::conversations(&self.folder(env))
    }

    fn is_in_a_turn(&self, transcript: &Path) -> Option<bool> {
        Some(!sessions::has_ended(transcript))
    }

    fn subagents(&self, transcript: &Path, since: SystemTime) -> Vec<Subagent> {
        sessions::subagents(transcript, since)
    }

    fn remedy(&self, expense: Expense<'_>) -> Option<String> {
        sessions::remedy(expense)
    }
}

impl LiveChecks for Codex {
    fn ask(&self, program: &Path, env: &Env, project: &Path) -> Result<Answer> {
        live::ask(program, &self.folder(env), env, project)
    }
}
