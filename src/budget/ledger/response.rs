//! The latest response, and the tool calls around it.

use serde::{Deserialize, Serialize};

use super::super::entry::{Density, is_unknown};
use super::super::id::{Id, Recent};
use super::super::is_default;

/// Tool calls and the size of their results, as the transcript has them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calls {
    pub ids: Recent<48>,
    pub count: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub results: u32,
    pub result_bytes: u64,
}

impl Calls {
    pub fn add_result(&mut self, bytes: u64) {
        self.results += 1;
        self.result_bytes = self.result_bytes.saturating_add(bytes);
    }

    /// Hooks have `reported` the same results. The larger sum has more of them, unless a hook could not size one.
    pub fn reconcile(&self, reported: u64) -> u64 {
        let is_complete = self.count > 0 && self.results >= self.count;
        if is_complete && is_unknown(reported) { self.result_bytes } else { self.result_bytes.max(reported) }
    }
}

/// The latest response, and what was added after it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    pub id: Id,
    pub input: u64,
    pub(super) output: u64,
    pub(super) output_bytes: u64,
    pub(super) calls: Calls,
    pub(super) text_bytes: u64,
    /// What `text_bytes` will be once the transcript has the prompt that a hook reported.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) prompted_bytes: Option<u64>,
    /// The size came from somewhere other than the transcript.
    #[serde(skip_serializing_if = "is_default")]
    pub adopted: bool,
}

impl Response {
    pub fn tool_calls(&self) -> u32 {
        self.calls.count
    }

    /// Older hosts record a placeholder of a few tokens, far too few for the text.
    pub fn output_tokens(&self, density: Density) -> u64 {
        let is_placeholder = self.output.saturating_mul(8) < self.output_bytes;
        density.tokens(self.output_bytes).filter(|_| is_placeholder).unwrap_or(self.output)
    }

    pub(super) fn added_text(&self) -> u64 {
        self.text_bytes.max(self.prompted_bytes.unwrap_or(0))
    }

    pub(super) fn ends_a_turn(&self) -> bool {
        self.calls.count == 0 || self.prompted_bytes.is_some()
    }
}

/// Tool calls that a hook reported, and that the transcript may not hold yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub call: Id,
    pub count: u32,
    pub input_bytes: u64,
    pub result_bytes: u64,
}

impl Batch {
    pub fn add(&mut self, count: u32, input_bytes: u64, result_bytes: u64) {
        self.count += count;
        self.input_bytes = self.input_bytes.saturating_add(input_bytes);
        self.result_bytes = self.result_bytes.saturating_add(result_bytes);
    }

    pub fn bytes(&self) -> u64 {
        self.input_bytes.saturating_add(self.result_bytes)
    }
}
