//! Follows a conversation entry by entry, and knows how large its next request will be.
//!
//! The hook and `ctx report` feed the same ledger, so they give the same figures.

use serde::{Deserialize, Serialize};

use super::entry::{Entry, tokens_in};
use super::forecast::Forecast;
use super::id::{Id, Recent};
use super::limit::Evidence;

/// A fall larger than this is a fresh context, though no compaction was recorded.
const RESET_DROP: u64 = 10_000;
/// Further batches are merged into the last, to bound the record.
const MAX_UNRECORDED: usize = 16;

/// Tool calls and the size of their results.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Calls {
    ids: Recent<48>,
    count: u32,
    result_bytes: u64,
}

/// The latest response, and what was added after it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    pub id: Id,
    pub input: u64,
    output: u64,
    output_bytes: u64,
    calls: Calls,
    text_bytes: u64,
    /// The size came from somewhere other than the transcript.
    pub adopted: bool,
}

impl Response {
    pub fn tool_calls(&self) -> u32 {
        self.calls.count
    }

    /// Older hosts record a placeholder of a few tokens, far too few for the text.
    fn output_tokens(&self) -> u64 {
        if self.output.saturating_mul(8) < self.output_bytes { tokens_in(self.output_bytes) } else { self.output }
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

/// Tells news from repeats: a host writes old lines again when it resumes, or each time a message changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Replays {
    seen: Recent<160>,
    /// The messages that a prompt has followed.
    followed: Recent<24>,
    #[serde(rename = "replaying")]
    is_under_way: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    #[serde(rename = "step")]
    latest: Option<Response>,
    upcoming: Calls,
    unrecorded: Vec<Batch>,
    forecast: Forecast,
    #[serde(flatten)]
    replays: Replays,
    #[serde(flatten)]
    evidence: Evidence,
    /// The size before the last fresh start, until a new response has been seen.
    stale_size: Option<u64>,
    /// A hook reported a compaction that the transcript does not show yet.
    awaits_compaction: bool,
    first_input: Option<u64>,
    fresh_starts: u32,
    compactions: u32,
}

impl Ledger {
    pub fn latest(&self) -> Option<&Response> {
        self.latest.as_ref()
    }

    /// The first request's size; zero if reading began after it.
    pub fn first_input(&self) -> Option<u64> {
        self.first_input
    }

    /// Counts compactions, rewinds and large falls.
    pub fn fresh_starts(&self) -> u32 {
        self.fresh_starts
    }

    pub fn compactions(&self) -> u32 {
        self.compactions
    }

    pub fn evidence(&self) -> Evidence {
        self.evidence
    }

    pub fn tokens_per_call(&self) -> f64 {
        self.forecast.tokens_per_call()
    }

    /// Takes in one entry. Returns whether it was news, and not an old line written again.
    pub fn apply(&mut self, entry: &Entry) -> bool {
        match *entry {
            Entry::Response { id, input, output, output_bytes } => {
                self.respond(Response { id, input, output, output_bytes, ..Response::default() });
            }
            Entry::Compaction { id, automatic_at } => {
                self.replays.is_under_way = !self.replays.seen.insert(id);
                if !self.replays.is_under_way {
                    let latest = self.latest.as_ref().map(|latest| latest.input).or(self.stale_size);
                    self.evidence.note_compaction(automatic_at, latest);
                    self.compactions += 1;
                    if !std::mem::take(&mut self.awaits_compaction) || self.latest.is_some() {
                        self.start_afresh();
                    }
                }
            }
            Entry::Text { bytes, prompt: Some(prompt) } => {
                self.replays.is_under_way = !self.replays.seen.insert(prompt.id);
                if !self.replays.is_under_way
                    && prompt.follows.is_some_and(|message| !self.replays.followed.insert(message))
                {
                    self.start_afresh();
                }
                self.add_text(bytes);
            }
            _ if self.replays.is_under_way => {}
            Entry::Rewind => self.start_afresh(),
            Entry::Text { bytes, .. } | Entry::Notice { bytes } => self.add_text(bytes),
            Entry::Call { id, early, .. } => {
                let calls =
                    if early { Some(&mut self.upcoming) } else { self.latest.as_mut().map(|latest| &mut latest.calls) };
                let Some(calls) = calls else { return false };
                if !calls.ids.insert(id) {
                    return false;
                }
                calls.count += 1;
            }
            Entry::Result { call, bytes } => {
                let calls = match &mut self.latest {
                    Some(latest) if !self.upcoming.ids.contains(call) => &mut latest.calls,
                    _ => &mut self.upcoming,
                };
                calls.result_bytes += bytes;
            }
        }
        !self.replays.is_under_way
    }

    fn add_text(&mut self, bytes: u64) {
        if let Some(latest) = self.latest.as_mut().filter(|_| !self.replays.is_under_way) {
            latest.text_bytes += bytes;
        }
    }

    fn respond(&mut self, next: Response) {
        if let Some(latest) = self.latest.as_mut().filter(|latest| latest.id == next.id) {
            // A replay that has reached the latest response would count its text and results twice.
            if !self.replays.is_under_way {
                latest.input = next.input;
                latest.output = latest.output.max(next.output);
                latest.output_bytes += next.output_bytes;
            }
            return;
        }
        let is_from_before = self.awaits_compaction && self.stale_size.is_some_and(|size| next.input >= size);
        self.replays.is_under_way = !(next.adopted || self.replays.seen.insert(next.id)) || is_from_before;
        if self.replays.is_under_way {
            return;
        }
        let calls = std::mem::take(&mut self.upcoming);
        self.evidence.note_response();
        // Sizes from two sources may be of one response, so nothing is learnt from their difference.
        match self.latest.take().filter(|last| last.adopted == next.adopted) {
            Some(last) if next.input.saturating_add(RESET_DROP) < last.input => self.start_afresh(),
            Some(last) => {
                self.forecast.observe(next.input.saturating_sub(last.input), last.calls.count);
                self.evidence.note_uncompacted(last.input);
            }
            None => {}
        }
        (self.stale_size, self.awaits_compaction) = (None, false);
        self.first_input.get_or_insert(next.input);
        self.latest = Some(Response { calls, ..next });
    }

    /// Nothing that was measured so far describes the context any more.
    fn start_afresh(&mut self) {
        self.stale_size = self.latest.take().map(|latest| latest.input).or(self.stale_size);
        self.upcoming = Calls::default();
        self.unrecorded.clear();
        self.forecast.reopen();
        self.fresh_starts += 1;
    }

    /// The entries to come do not follow on from those so far.
    pub fn skip(&mut self) {
        let Self { forecast, mut evidence, fresh_starts, compactions, .. } = *self;
        evidence.note_response();
        let first_input = self.first_input.or(Some(0));
        *self = Self { forecast, evidence, first_input, fresh_starts, compactions, ..Self::default() };
    }

    /// A hook says that the host compacted. Responses from before it may still reach the transcript.
    pub fn expect_compaction(&mut self) {
        if self.latest.is_some() {
            self.awaits_compaction = true;
            self.start_afresh();
        }
    }

    /// The user went back to an earlier message, where the context was `input` tokens.
    pub fn rewind(&mut self, input: Option<u64>) {
        self.start_afresh();
        if let Some(input) = input {
            self.stale_size = None;
            self.adopt(input, 0);
        }
    }

    /// What was observed says nothing about a new limit.
    pub fn forget_evidence(&mut self) {
        self.evidence = Evidence::default();
    }

    /// Takes a size from another source, unless the transcript has one or it dates from before a fresh start.
    pub fn adopt(&mut self, input: u64, output: u64) {
        let is_stale = self.stale_size.is_some_and(|size| input > size / 4 * 3);
        if is_stale || self.latest.as_ref().is_some_and(|latest| !latest.adopted) {
            return;
        }
        if let Some(latest) = &mut self.latest {
            latest.calls.count = self.unrecorded.iter().map(|batch| batch.count).sum();
        }
        self.respond(Response { id: Id::of(input.to_le_bytes()), input, output, adopted: true, ..Response::default() });
    }

    /// After a new response, forgets the batches that its size already covers.
    pub fn settle(&mut self) {
        let own = self.unrecorded.iter().position(|batch| self.is_in_latest(batch.call));
        self.unrecorded.drain(..own.unwrap_or(self.unrecorded.len()));
    }

    /// Counts tool calls that a hook reported, until the transcript has them.
    pub fn note(&mut self, batch: Batch) {
        let is_recorded = self.is_in_latest(batch.call);
        let is_full = self.unrecorded.len() >= MAX_UNRECORDED;
        let last_is_recorded = self.unrecorded.last().is_some_and(|last| self.is_in_latest(last.call));
        match self.unrecorded.last_mut() {
            Some(last) if is_full || (is_recorded && last_is_recorded) => {
                last.count += batch.count;
                last.input_bytes += batch.input_bytes;
                last.result_bytes += batch.result_bytes;
            }
            _ => self.unrecorded.push(batch),
        }
    }

    fn is_in_latest(&self, call: Id) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.calls.ids.contains(call))
    }

    /// The last request, the model's output, and everything added since.
    pub fn tokens(&self) -> Option<u64> {
        let latest = self.latest.as_ref()?;
        let (mut own, mut later) = (0, 0);
        for batch in &self.unrecorded {
            if self.is_in_latest(batch.call) {
                own += batch.result_bytes;
            } else {
                later += batch.input_bytes + batch.result_bytes;
            }
        }
        // The hook and the transcript report the same results; the larger has more of them.
        let bytes = latest.text_bytes + latest.calls.result_bytes.max(own) + self.upcoming.result_bytes.max(later);
        Some(latest.input.saturating_add(latest.output_tokens()).saturating_add(tokens_in(bytes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(name: &str, input: u64) -> Entry {
        Entry::Response { id: Id::of(name), input, output: 100, output_bytes: 0 }
    }

    fn call(name: &str) -> Entry {
        Entry::Call { id: Id::of(name), tool: String::new(), target: String::new(), early: false }
    }

    fn result(name: &str, bytes: u64) -> Entry {
        Entry::Result { call: Id::of(name), bytes }
    }

    fn batch(name: &str, result_bytes: u64) -> Batch {
        Batch { call: Id::of(name), count: 1, input_bytes: 280, result_bytes }
    }

    fn feed(ledger: &mut Ledger, entries: &[Entry]) {
        for entry in entries {
            ledger.apply(entry);
        }
        ledger.settle();
    }

    #[test]
    fn a_batch_counts_once_whether_or_not_the_transcript_has_it() {
        let mut ledger = Ledger::default();
        feed(&mut ledger, &[response("1", 30_000), call("a"), result("a", 2800)]);
        ledger.note(batch("b", 5600));
        assert_eq!(ledger.tokens(), Some(30_000 + 100 + 1000 + 100 + 2000));
        feed(&mut ledger, &[response("2", 31_100), call("b")]);
        assert_eq!(ledger.tokens(), Some(31_100 + 100 + 2000));
        feed(&mut ledger, &[result("b", 5600)]);
        assert_eq!(ledger.tokens(), Some(31_100 + 100 + 2000));
    }

    #[test]
    fn a_late_response_from_before_a_compaction_is_no_reading() {
        let mut ledger = Ledger::default();
        feed(&mut ledger, &[response("1", 160_000)]);
        ledger.expect_compaction();
        feed(&mut ledger, &[response("2", 168_000)]);
        assert_eq!(ledger.tokens(), None);
        feed(&mut ledger, &[Entry::Compaction { id: Id::of("c"), automatic_at: None }, response("3", 20_000)]);
        assert_eq!(ledger.tokens(), Some(20_100));
        assert_eq!(ledger.fresh_starts, 1);
    }

    #[test]
    fn lines_written_again_change_nothing() {
        let lines =
            [response("1", 30_000), call("a"), result("a", 2800), response("2", 50_000), call("b"), result("b", 280)];
        let mut ledger = Ledger::default();
        feed(&mut ledger, &lines);
        let before = (ledger.tokens(), ledger.tokens_per_call());
        feed(&mut ledger, &lines);
        assert_eq!((ledger.tokens(), ledger.tokens_per_call()), before);
    }
}
