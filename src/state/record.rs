//! One agent's record. It holds numbers, names and paths: never prompts, tool output or environment.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::budget::cadence::Told;
use crate::budget::effort::Mode;
use crate::budget::id::{Id, Recent};
use crate::budget::ledger::Ledger;
use crate::budget::threshold::Fired;
use crate::host::transcript::Cursor;
use crate::host::{Facts, Rule};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub host: String,
    pub session: String,
    pub agent: Option<String>,
    pub project: PathBuf,
    pub transcript: Option<PathBuf>,
    /// When a hook last ran; zero if none has.
    pub hooked_at_ms: u64,
    /// Events and tool calls already handled, so that a doubled hook adds nothing.
    pub handled: Recent<64>,
    pub tool_calls: u64,
    /// How much of the file of missed calls has been counted.
    pub missed_bytes: u64,
    pub cursor: Cursor,
    pub tick_serial: u64,
    pub ledger: Ledger,
    /// The module's figure, until the transcript moves on.
    pub exact_tokens: Option<u64>,
    pub facts: Facts,
    pub rule: Rule,
    pub spending: Option<Spending>,
    pub said: Said,
    pub module: ModuleState,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    pub usd: f64,
    pub duration_ms: Option<f64>,
    /// The first figure seen, and the count of tool calls then.
    pub first_usd: f64,
    pub first_calls: u64,
}

/// What the model has been told.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    /// The count of compactions when guidelines last went out.
    pub guided_at: Option<u32>,
    pub cost_level: Option<u64>,
    pub quota_level: Option<u64>,
    /// The rest holds for the context with this count of fresh starts.
    pub context: u32,
    pub told: Option<Told>,
    /// The response after which the last notice went out.
    pub step: Option<Id>,
    pub tokens_at_prompt: Option<u64>,
    pub fired: Fired,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModuleState {
    pub is_running: bool,
    pub is_interactive: bool,
    /// Absent until the user chooses one for this conversation.
    pub effort: Option<Mode>,
    /// The count of tool calls at the last fresh context that the model asked for.
    pub rotated_at: Option<u64>,
}
