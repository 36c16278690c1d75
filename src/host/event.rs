//! A hook event, in no host's terms.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::size::size_of;
use crate::budget::id::Id;
use crate::budget::providers::Quota;

const MAX_ID_BYTES: usize = 256;

#[derive(Debug, Clone)]
pub struct Event {
    /// The host's name for it, which the reply must repeat.
    pub name: String,
    pub kind: Kind,
    pub session: String,
    pub agent: Option<String>,
    /// The transcript of this agent, not of its parent.
    pub transcript: Option<PathBuf>,
    pub project: PathBuf,
    pub model: Option<String>,
    pub window: Option<u64>,
    pub exact: Option<Exact>,
}

#[derive(Debug, Clone)]
pub enum Kind {
    /// `id` is the same for two copies of one event.
    Start {
        how: Start,
        id: Id,
    },
    Prompt {
        id: Id,
        bytes: u64,
        by_person: bool,
    },
    /// `is_batch` if these are all the calls of one response. `is_heard` unless the host drops the reply.
    Tools {
        calls: Vec<ToolCall>,
        is_batch: bool,
        is_heard: bool,
    },
    TurnEnd,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Start {
    Fresh { launch: Launch },
    Resumed { launch: Launch },
    Compacted,
}

/// The host's command line, where it can be read.
pub type Launch = Option<Vec<String>>;

#[derive(Debug, Clone, Copy)]
pub struct ToolCall {
    pub id: Option<Id>,
    pub input_bytes: u64,
    pub result_bytes: u64,
}

/// Figures straight from the host, through the plugin's module.
#[derive(Debug, Clone, Default)]
pub struct Exact {
    pub tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub threshold: Option<u64>,
    pub cost_usd: Option<f64>,
    pub quotas: Vec<Quota>,
    /// The effort of the latest request, and the user's own level.
    pub effort: Option<String>,
    pub own_effort: Option<String>,
    pub is_planning: bool,
}

/// What is known about a conversation besides its size.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub model: Option<String>,
    pub window: Option<u64>,
    /// The host is new enough to tell hooks the window. Older ones follow other rules.
    pub is_modern: bool,
    /// The module's figure for where compaction comes.
    pub threshold: Option<u64>,
    /// The least and the most that the status line's percentage can be a share of.
    pub divisor: Option<(u64, u64)>,
    /// The size at the last resume or change of model. The host chooses its window anew at the next response.
    pub reopened_at: Option<u64>,
    /// A compaction window, and whether to compact at all, from the host's command line.
    pub window_flag: Option<u64>,
    pub compaction_flag: Option<bool>,
    /// The host gives its model a reminder of its own near the limit.
    pub has_own_reminder: bool,
    pub prompts: u32,
    pub quotas: Vec<Quota>,
}

impl Facts {
    /// What was learnt about one model does not hold for another. Returns whether it is another.
    pub fn set_model(&mut self, model: &str, window: Option<u64>) -> bool {
        let model = crate::text::clip(model, MAX_ID_BYTES);
        let window_differs = window.zip(self.window).is_some_and(|(new, old)| new != old);
        let is_another = self.model.as_deref().is_some_and(|old| old != model) || window_differs;
        if is_another {
            self.forget_model();
        }
        self.model = Some(model.to_owned());
        self.window = window.or(self.window);
        is_another
    }

    pub fn forget_model(&mut self) {
        (self.model, self.window, self.threshold, self.divisor) = (None, None, None, None);
    }
}

/// The fields that every host's hook input has, or may have.
#[derive(Deserialize)]
pub(super) struct Payload<'a> {
    pub hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    pub source: Option<String>,
    /// The same for every hook that one event starts.
    prompt_id: Option<String>,
    turn_id: Option<String>,
    timestamp: Option<String>,
    #[serde(borrow)]
    pub prompt: Option<&'a RawValue>,
    pub model: Option<&'a RawValue>,
    pub context_window: Option<&'a RawValue>,
    pub ctx: Option<&'a RawValue>,
    pub effort: Option<&'a RawValue>,
    pub permission_mode: Option<String>,
    pub tool_calls: Option<Vec<CallPayload<'a>>>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    pub tool_input: Option<&'a RawValue>,
    pub tool_response: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct CallPayload<'a> {
    pub tool_use_id: Option<String>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    pub tool_response: Option<&'a RawValue>,
}

impl CallPayload<'_> {
    pub fn measure(&self) -> ToolCall {
        ToolCall {
            id: self.tool_use_id.as_ref().map(Id::of),
            input_bytes: self.tool_input.map_or(0, |input| input.get().len() as u64),
            result_bytes: self.tool_response.map_or(0, size_of),
        }
    }
}

/// An optional part of the input. One of an unexpected shape counts as absent.
pub(super) fn lenient<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Parses a host's input. The error gives a place and never the text, which may be private.
pub(super) fn parse<'a, T: Deserialize<'a>>(input: &'a str) -> Result<T> {
    let parsed = serde_json::from_str(input.trim_start_matches('\u{feff}'));
    parsed.map_err(|error| anyhow::anyhow!("the input is not what the host should send (at column {})", error.column()))
}

pub(super) fn checked_id(id: String) -> Result<String> {
    Some(id).filter(|id| (1..=MAX_ID_BYTES).contains(&id.len())).context("the input has no usable session or agent id")
}

impl Payload<'_> {
    pub fn occasion(&self, detail: &str) -> Id {
        let turn = self.prompt_id.as_ref().or(self.turn_id.as_ref()).or(self.timestamp.as_ref());
        Id::of([Id::of(turn.map_or("", String::as_str)).0.to_le_bytes(), Id::of(detail).0.to_le_bytes()].concat())
    }

    pub fn start(&self, launch: impl FnOnce() -> Launch) -> Kind {
        let source = self.source.as_deref().unwrap_or_default();
        let how = match source {
            "compact" => Start::Compacted,
            "resume" | "fork" => Start::Resumed { launch: launch() },
            _ => Start::Fresh { launch: launch() },
        };
        Kind::Start { how, id: self.occasion(source) }
    }

    pub fn prompt(&self, by_person: bool) -> Kind {
        Kind::Prompt {
            id: self.occasion(self.prompt.map_or("", RawValue::get)),
            bytes: self.prompt.map_or(0, size_of),
            by_person,
        }
    }

    /// The one call that a per-tool event describes.
    pub fn call(&self) -> ToolCall {
        let tool_response = self.tool_response.or(self.error);
        CallPayload { tool_use_id: self.tool_use_id.clone(), tool_input: self.tool_input, tool_response }.measure()
    }

    pub fn into_event(self, kind: Kind) -> Result<Event> {
        Ok(Event {
            name: self.hook_event_name,
            kind,
            session: checked_id(self.session_id)?,
            agent: self.agent_id.filter(|id| !id.is_empty()).map(checked_id).transpose()?,
            transcript: self.transcript_path,
            project: self.cwd.or_else(|| std::env::current_dir().ok()).unwrap_or_default(),
            model: lenient(self.model),
            window: None,
            exact: None,
        })
    }
}
