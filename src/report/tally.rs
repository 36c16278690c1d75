//! Adds up a whole conversation for `ctx report`.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use crate::budget::entry::{Density, Entry};
use crate::budget::id::Id;
use crate::budget::ledger::Ledger;

const LARGEST_RESULTS: usize = 5;
/// Results follow their calls closely, so only the latest calls are remembered.
const OPEN_CALLS: usize = 256;

/// One model response.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Row {
    pub tokens: u64,
    pub tool_calls: u32,
    pub tokens_per_call: f64,
    /// The first response after a compaction.
    pub compacted: bool,
    /// The first in its context: after a compaction, a rewind or a large fall.
    #[serde(skip)]
    pub fresh: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Cost {
    pub count: u64,
    pub bytes: u64,
    pub tokens: u64,
}

impl Cost {
    /// Returns the tokens added. What cannot be sized adds none.
    fn add(&mut self, bytes: u64, density: Density) -> u64 {
        let Some(tokens) = density.tokens(bytes) else { return 0 };
        self.bytes += bytes;
        self.tokens += tokens;
        tokens
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LargeResult {
    pub tool: String,
    pub target: String,
    pub tokens: u64,
    /// The number of the response that asked for it.
    #[serde(rename = "step")]
    pub row: usize,
}

/// How the forecast of calls until each context's last response compared with the real count.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Accuracy {
    pub points: usize,
    pub median_error: f64,
    pub within_2x: f64,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    #[serde(rename = "steps")]
    pub rows: Vec<Row>,
    pub compactions: u64,
    pub tools: BTreeMap<String, Cost>,
    pub largest_results: Vec<LargeResult>,
    pub notices: Cost,
    #[serde(skip)]
    ledger: Ledger,
    #[serde(skip)]
    open_calls: VecDeque<(Id, String, String)>,
    /// The latest response, and the counts of fresh starts and compactions before it.
    #[serde(skip)]
    latest: Option<(Id, u32, u64)>,
}

impl Report {
    pub fn apply(&mut self, entry: Entry, density: Density) {
        self.ledger.set_density(density);
        if !self.ledger.apply(&entry) {
            return;
        }
        match entry {
            Entry::Call { id, tool, target, .. } => {
                self.tools.entry(tool.clone()).or_default().count += 1;
                self.open_calls.truncate(OPEN_CALLS);
                self.open_calls.push_front((id, tool, target));
            }
            Entry::Result { call, bytes } => self.charge(call, bytes),
            Entry::Notice { bytes } => {
                self.notices.count += 1;
                self.notices.add(bytes, density);
            }
            Entry::Compaction { .. } | Entry::Summary { .. } => self.compactions += 1,
            Entry::Response { .. } | Entry::Text { .. } | Entry::Rewind | Entry::Removal { .. } => {}
        }
        self.follow_ledger();
    }

    fn follow_ledger(&mut self) {
        let Some(response) = self.ledger.latest() else { return };
        if self.latest.is_none_or(|(id, ..)| id != response.id) {
            let fresh = self.latest.is_none_or(|(_, starts, _)| starts != self.ledger.fresh_starts());
            let compacted = self.latest.map_or(0, |(.., compactions)| compactions) != self.compactions;
            self.rows.push(Row {
                tokens: 0,
                tool_calls: 0,
                tokens_per_call: self.ledger.tokens_per_call(),
                compacted,
                fresh,
            });
            self.latest = Some((response.id, self.ledger.fresh_starts(), self.compactions));
        }
        if let Some(last) = self.rows.last_mut() {
            (last.tokens, last.tool_calls) = (response.input, response.tool_calls());
        }
    }

    fn charge(&mut self, call: Id, bytes: u64) {
        // A call stays open, since a skill's body comes as a second result.
        let Some((_, tool, target)) = self.open_calls.iter().find(|(id, ..)| *id == call).cloned() else { return };
        let tokens = self.tools.entry(tool.clone()).or_default().add(bytes, self.ledger.density());
        let rank = self.largest_results.partition_point(|larger| larger.tokens >= tokens);
        self.largest_results.insert(rank, LargeResult { tool, target, tokens, row: self.rows.len() });
        self.largest_results.truncate(LARGEST_RESULTS);
    }

    /// `None` if no context was long enough to judge.
    pub fn accuracy(&self) -> Option<Accuracy> {
        const MIN_CALLS_LEFT: u64 = 5;
        let mut errors = Vec::new();
        for context in self.rows.chunk_by(|_, next| !next.fresh) {
            let Some((last, earlier)) = context.split_last() else { continue };
            let mut truth = 0;
            for row in earlier.iter().rev() {
                truth += u64::from(row.tool_calls);
                if truth >= MIN_CALLS_LEFT && row.tokens < last.tokens {
                    let ratio = ((last.tokens - row.tokens) as f64 / row.tokens_per_call).max(1.0) / truth as f64;
                    errors.push(ratio.max(ratio.recip()));
                }
            }
        }
        let points = errors.len();
        let within_2x = errors.iter().filter(|error| **error <= 2.0).count() as f64 / points as f64;
        let (_, median, _) = errors.select_nth_unstable_by(points.checked_sub(1)? / 2, f64::total_cmp);
        Some(Accuracy { points, median_error: *median, within_2x })
    }
}
