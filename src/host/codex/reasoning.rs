//! The encrypted reasoning in a conversation's history.
//!
//! Unless the server says that its sizes include the reasoning of earlier turns, Codex adds an estimate of its own
//! before it compares a size with the limit.

use serde::{Deserialize, Serialize};

use super::HOSTS_BYTES_PER_TOKEN;

/// What Codex takes off each item for its envelope.
const ENVELOPE_BYTES: u64 = 650;
/// A rollback further than this loses count.
const MOST_TURNS: usize = 24;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reasoning {
    /// Tokens in all turns but the one in hand.
    earlier: u64,
    current: u64,
    /// What `earlier` was in each of the turns before.
    history: Vec<u64>,
    /// The count began where the history does.
    is_whole: bool,
    /// Whether the server's sizes include it. Older versions of Codex do not write this down.
    is_included: Option<bool>,
    /// The size, without reasoning, at an automatic compaction where that was not known and mattered.
    compacted_at: Option<u64>,
}

impl Reasoning {
    /// The history begins, or has been replaced by a summary.
    pub fn restart(&mut self) {
        let Self { is_included, compacted_at, .. } = *self;
        *self = Self { is_whole: true, is_included, compacted_at, ..Self::default() };
    }

    pub fn add(&mut self, base64_bytes: u64) {
        self.current += (base64_bytes * 3 / 4).saturating_sub(ENVELOPE_BYTES).div_ceil(HOSTS_BYTES_PER_TOKEN);
    }

    pub fn begin_turn(&mut self) {
        self.history.push(self.earlier);
        self.history.drain(..self.history.len().saturating_sub(MOST_TURNS));
        self.earlier += std::mem::take(&mut self.current);
    }

    /// A prompt that is sent while the model works begins a turn too.
    pub fn note_prompt(&mut self) {
        if self.current > 0 {
            self.begin_turn();
        }
    }

    pub fn roll_back(&mut self, turns: usize) {
        for _ in 0..turns.min(MOST_TURNS + 1) {
            let Some(before) = self.history.pop() else {
                self.is_whole &= self.earlier == 0;
                self.current = 0;
                return;
            };
            (self.earlier, self.current) = (before, self.earlier.saturating_sub(before));
        }
    }

    pub fn note_included(&mut self, is_included: bool) {
        self.is_included = Some(is_included);
    }

    /// Codex compacted by itself at `size`. Returns the size as Codex saw it, if that is known.
    pub fn note_compaction(&mut self, size: u64) -> Option<u64> {
        let seen = self.known_surcharge(self.is_included, size).map(|surcharge| size + surcharge);
        if seen.is_none() && self.is_whole {
            self.compacted_at = Some(size);
        }
        seen
    }

    /// What Codex adds to a size, or `None` if ctx cannot tell to within a point of `limit`.
    pub fn surcharge(&self, limit: u64) -> Option<u64> {
        // A compaction well short of the limit shows that something was added.
        let shown = self.compacted_at.map(|size| size >= limit - limit / 50);
        self.known_surcharge(self.is_included.or(shown), limit)
    }

    fn known_surcharge(&self, is_included: Option<bool>, scale: u64) -> Option<u64> {
        match is_included {
            Some(true) => Some(0),
            // A model that reasons in the part that was read has done so in the part that was not.
            _ if !self.is_whole && self.earlier + self.current > 0 => None,
            Some(false) => Some(self.earlier),
            None => (self.earlier <= scale / 100).then_some(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rollback_takes_its_turns_reasoning_with_it() {
        let mut reasoning = Reasoning::default();
        reasoning.restart();
        reasoning.note_included(false);
        for _ in 0..3 {
            reasoning.begin_turn();
            reasoning.add(6200);
        }
        assert_eq!(reasoning.surcharge(100_000), Some(2000));
        reasoning.roll_back(2);
        reasoning.begin_turn();
        assert_eq!(reasoning.surcharge(100_000), Some(1000));
    }
}
