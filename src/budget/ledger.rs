//! Follows a conversation entry by entry, and knows how large its next request will be.
//!
//! The hook and `ctx report` feed the same ledger, so they give the same figures.

use serde::{Deserialize, Serialize};

use super::forecast::Forecast;
use super::id::{Id, Recent};

pub const BYTES_PER_TOKEN: f64 = 2.8;
/// What an image costs, in bytes of text: about 830 tokens, whatever the length of its base64.
pub const IMAGE_BYTES: u64 = 2324;
/// A fall larger than this is a fresh context, though no compaction was recorded.
const RESET_DROP: u64 = 10_000;
/// Further batches are merged into the last, to bound the record.
const MAX_UNRECORDED: usize = 16;

pub fn tokens_in(bytes: u64) -> u64 {
    (bytes as f64 / BYTES_PER_TOKEN).round() as u64
}

/// One thing that a transcript says, in no host's terms.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// Usage of a model response. A response may be reported several times, under one id.
    Response {
        id: Id,
        input: u64,
        output: u64,
        output_bytes: u64,
    },
    /// A tool call of the latest response, or of the coming one if it is written `early`.
    Call {
        id: Id,
        tool: String,
        target: String,
        early: bool,
    },
    Result {
        call: Id,
        bytes: u64,
    },
    /// Text from the user's side.
    Text {
        bytes: u64,
        prompt: Option<Prompt>,
    },
    /// Text that ctx injected.
    Notice {
        bytes: u64,
    },
    /// `automatic_at` is the size that made the host compact by itself.
    Compaction {
        id: Id,
        automatic_at: Option<u64>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prompt {
    pub id: Id,
    /// The message that it follows. Two prompts that follow one message mark a rewind.
    pub follows: Option<Id>,
}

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
pub struct Step {
    pub id: Id,
    pub input: u64,
    output: u64,
    output_bytes: u64,
    calls: Calls,
    text_bytes: u64,
    /// The size came from somewhere other than the transcript.
    pub adopted: bool,
}

impl Step {
    pub fn tool_calls(&self) -> u32 {
        self.calls.count
    }

    /// Older hosts record a placeholder of a few tokens, far too few for the text.
    pub fn output_tokens(&self) -> u64 {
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

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    step: Option<Step>,
    upcoming: Calls,
    unrecorded: Vec<Batch>,
    forecast: Forecast,
    seen: Recent<160>,
    followed: Recent<24>,
    /// Old lines are being written again.
    replaying: bool,
    /// The size before the last fresh start, until a new response has been seen.
    stale_size: Option<u64>,
    /// A hook reported a compaction that the transcript does not show yet.
    awaits_compaction: bool,
    /// The first request's size; zero if it was skipped.
    pub first_input: Option<u64>,
    /// The largest request that was followed by another, with no compaction between.
    pub survived: u64,
    /// `survived` before the latest response, which may turn out to be the request for a summary.
    survived_earlier: u64,
    /// The size at the latest automatic compaction.
    pub compacted_at: Option<u64>,
    /// Counts compactions, rewinds and large falls.
    pub fresh_starts: u32,
    pub compactions: u32,
}

impl Ledger {
    pub fn step(&self) -> Option<&Step> {
        self.step.as_ref()
    }

    pub fn tokens_per_call(&self) -> f64 {
        self.forecast.tokens_per_call()
    }

    /// Takes in one entry. Returns whether it was news, and not an old line written again.
    pub fn apply(&mut self, entry: &Entry) -> bool {
        match *entry {
            Entry::Response { id, input, output, output_bytes } => {
                self.respond(Step { id, input, output, output_bytes, ..Step::default() });
            }
            Entry::Compaction { id, automatic_at } => {
                self.replaying = !self.seen.insert(id);
                if !self.replaying {
                    self.compacted_at = automatic_at.or(self.compacted_at);
                    if automatic_at.is_none() {
                        self.survived = self.survived_earlier;
                    }
                    self.compactions += 1;
                    if !std::mem::take(&mut self.awaits_compaction) || self.step.is_some() {
                        self.start_afresh();
                    }
                }
            }
            Entry::Text { bytes, prompt: Some(prompt) } => {
                self.replaying = !self.seen.insert(prompt.id);
                if !self.replaying && prompt.follows.is_some_and(|message| !self.followed.insert(message)) {
                    self.start_afresh();
                }
                self.add_text(bytes);
            }
            _ if self.replaying => {}
            Entry::Text { bytes, .. } | Entry::Notice { bytes } => self.add_text(bytes),
            Entry::Call { id, early, .. } => {
                let calls =
                    if early { Some(&mut self.upcoming) } else { self.step.as_mut().map(|step| &mut step.calls) };
                let Some(calls) = calls else { return false };
                if !calls.ids.insert(id) {
                    return false;
                }
                calls.count += 1;
            }
            Entry::Result { call, bytes } => {
                let calls = match &mut self.step {
                    Some(step) if !self.upcoming.ids.contains(call) => &mut step.calls,
                    _ => &mut self.upcoming,
                };
                calls.result_bytes += bytes;
            }
        }
        !self.replaying
    }

    fn add_text(&mut self, bytes: u64) {
        if let Some(step) = self.step.as_mut().filter(|_| !self.replaying) {
            step.text_bytes += bytes;
        }
    }

    fn respond(&mut self, next: Step) {
        if let Some(step) = self.step.as_mut().filter(|step| step.id == next.id) {
            // A replay that has reached the latest response would count its text and results twice.
            if !self.replaying {
                step.input = next.input;
                step.output = step.output.max(next.output);
                step.output_bytes += next.output_bytes;
            }
            return;
        }
        let is_from_before = self.awaits_compaction && self.stale_size.is_some_and(|size| next.input >= size);
        self.replaying = !(next.adopted || self.seen.insert(next.id)) || is_from_before;
        if self.replaying {
            return;
        }
        let calls = std::mem::take(&mut self.upcoming);
        self.survived_earlier = self.survived;
        // Sizes from two sources may be of one response, so nothing is learnt from their difference.
        match self.step.take().filter(|last| last.adopted == next.adopted) {
            Some(last) if next.input.saturating_add(RESET_DROP) < last.input => self.start_afresh(),
            Some(last) => {
                self.forecast.observe(next.input.saturating_sub(last.input), last.calls.count);
                self.survived = self.survived.max(last.input);
            }
            None => {}
        }
        (self.stale_size, self.awaits_compaction) = (None, false);
        self.first_input.get_or_insert(next.input);
        self.step = Some(Step { calls, ..next });
    }

    /// Nothing that was measured so far describes the context any more.
    pub fn start_afresh(&mut self) {
        self.stale_size = self.step.take().map(|step| step.input).or(self.stale_size);
        self.upcoming = Calls::default();
        self.unrecorded.clear();
        self.forecast.reopen();
        self.fresh_starts += 1;
    }

    /// The entries to come do not follow on from those so far.
    pub fn skip(&mut self) {
        let (forecast, first_input) = (self.forecast, self.first_input.or(Some(0)));
        let (fresh_starts, compactions, survived, compacted_at) =
            (self.fresh_starts, self.compactions, self.survived, self.compacted_at);
        *self = Self {
            forecast,
            first_input,
            fresh_starts,
            compactions,
            survived,
            survived_earlier: survived,
            compacted_at,
            ..Self::default()
        };
    }

    /// A hook says that the host compacted. Responses from before it may still reach the transcript.
    pub fn expect_compaction(&mut self) {
        if self.step.is_some() {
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
    pub fn forget_observations(&mut self) {
        (self.survived, self.survived_earlier, self.compacted_at) = (0, 0, None);
    }

    /// Takes a size from another source, unless the transcript has one or it dates from before a fresh start.
    pub fn adopt(&mut self, input: u64, output: u64) {
        let is_stale = self.stale_size.is_some_and(|size| input > size / 4 * 3);
        if is_stale || self.step.as_ref().is_some_and(|step| !step.adopted) {
            return;
        }
        if let Some(step) = &mut self.step {
            step.calls.count = self.unrecorded.iter().map(|batch| batch.count).sum();
        }
        self.respond(Step { id: Id::of(input.to_le_bytes()), input, output, adopted: true, ..Step::default() });
    }

    /// After a new response, forgets the batches that its size already covers.
    pub fn settle(&mut self) {
        let own = self.unrecorded.iter().position(|batch| self.is_in_step(batch.call));
        self.unrecorded.drain(..own.unwrap_or(self.unrecorded.len()));
    }

    pub fn note(&mut self, batch: Batch) {
        let is_recorded = self.is_in_step(batch.call);
        let is_full = self.unrecorded.len() >= MAX_UNRECORDED;
        let last_is_recorded = self.unrecorded.last().is_some_and(|last| self.is_in_step(last.call));
        match self.unrecorded.last_mut() {
            Some(last) if is_full || (is_recorded && last_is_recorded) => {
                last.count += batch.count;
                last.input_bytes += batch.input_bytes;
                last.result_bytes += batch.result_bytes;
            }
            _ => self.unrecorded.push(batch),
        }
    }

    pub fn is_in_step(&self, call: Id) -> bool {
        self.step.as_ref().is_some_and(|step| step.calls.ids.contains(call))
    }

    /// The last request, the model's output, and everything added since.
    pub fn tokens(&self) -> Option<u64> {
        let step = self.step.as_ref()?;
        let (mut own, mut later) = (0, 0);
        for batch in &self.unrecorded {
            if self.is_in_step(batch.call) {
                own += batch.result_bytes;
            } else {
                later += batch.input_bytes + batch.result_bytes;
            }
        }
        // The hook and the transcript report the same results; the larger has more of them.
        let bytes = step.text_bytes + step.calls.result_bytes.max(own) + self.upcoming.result_bytes.max(later);
        Some(step.input.saturating_add(step.output_tokens()).saturating_add(tokens_in(bytes)))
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
