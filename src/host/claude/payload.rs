//! What Claude Code sends to a hook.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{bridge, tick};
use crate::env::Env;
use crate::host::input::{self, lenient};
use crate::host::json_hooks::payload::{self, Call, Origin};
use crate::host::{Event, Kind};

/// An event for one tool has the raw response; the model gets at most about this much of it.
const LONGEST_RESULT: u64 = 30_000;

#[derive(Deserialize)]
struct Payload<'a> {
    hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    agent_type: Option<String>,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    prompt_id: Option<String>,
    source: Option<String>,
    context_tokens: Option<u32>,
    permission_mode: Option<String>,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    context_window: Option<&'a RawValue>,
    effort: Option<&'a RawValue>,
    tool_calls: Option<Vec<Call<'a>>>,
    tool_use_id: Option<String>,
    tool_input: Option<&'a RawValue>,
    tool_response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    /// Added by the bridge.
    ctx: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Window {
    context_window_size: u64,
}

impl Payload<'_> {
    fn kind(&self) -> Option<Kind> {
        let turn = self.prompt_id.as_deref();
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => payload::start(
                turn,
                self.source.as_deref(),
                self.context_tokens.filter(|tokens| *tokens > 0).map(u64::from),
            ),
            "UserPromptSubmit" => {
                let is_from_a_task = self.prompt.is_some_and(|text| text.get().starts_with("\"<task-notification>"));
                payload::prompt(turn, self.prompt, !is_from_a_task)
            }
            "PostToolBatch" => {
                let calls = self.tool_calls.iter().flatten().map(Call::measure).collect();
                Kind::Tools { calls, is_batch: true, is_heard: true }
            }
            "PostToolUse" | "PostToolUseFailure" => {
                let (tool_use_id, tool_response) = (self.tool_use_id.clone(), self.tool_response.or(self.error));
                let mut call = Call { tool_use_id, tool_input: self.tool_input, tool_response }.measure();
                call.result_bytes = call.result_bytes.min(LONGEST_RESULT);
                Kind::Tools { calls: vec![call], is_batch: false, is_heard: true }
            }
            "Stop" => Kind::TurnEnd,
            _ => return None,
        })
    }
}

pub fn event(input: &str, env: &Env) -> Result<Option<Event>> {
    let sent: Payload<'_> = input::parse(input)?;
    let Some(kind) = sent.kind() else { return Ok(None) };
    let Payload {
        hook_event_name: name, session_id: session, agent_id: agent, transcript_path: transcript, cwd, ..
    } = sent;
    let mut event = Origin { name, session, agent, transcript, cwd }.event(kind)?;
    event.project = super::project_folder(event.project, env);
    event.agent_type = sent.agent_type;
    event.model = lenient(sent.model);
    event.window =
        lenient::<Window>(sent.context_window).map(|window| window.context_window_size).filter(|size| *size > 0);
    if let Some(figures) = lenient::<bridge::Figures>(sent.ctx) {
        let own_effort = lenient::<tick::Effort>(sent.effort).and_then(|effort| effort.level);
        figures.add_to(&mut event, own_effort, sent.permission_mode.as_deref() == Some(bridge::PLANNING));
    }
    if let Some(agent) = &event.agent {
        event.transcript = event.transcript.take().and_then(|parent| subagent_transcript(&parent, agent));
    }
    Ok(Some(event))
}

fn subagent_transcript(parent: &Path, agent: &str) -> Option<PathBuf> {
    let is_plain = agent.chars().all(|c| c.is_ascii_alphanumeric() || "-_@".contains(c));
    is_plain.then(|| parent.with_extension("").join("subagents").join(format!("agent-{agent}.jsonl")))
}
