//! Brings a record up to date from the transcript, the status line, the module and the event itself.

use std::io;

use crate::budget::id::Id;
use crate::budget::ledger::{Batch, Entry, tokens_in};
use crate::env::Dirs;
use crate::host::claude::tick::Tick;
use crate::host::transcript::{Cursor, Transcript};
use crate::host::{Event, Exact, Facts, Host, Kind, Situation, Start};
use crate::state::{MOST_HANDLED, Record, Spending};

/// A tick that no hook saw for this long may be from another run of the conversation.
const TICK_LIFE_MS: u64 = 30 * 60_000;

pub struct Observer<'a> {
    pub host: &'a dyn Host,
    pub dirs: &'a Dirs,
    pub now_ms: u64,
}

impl Observer<'_> {
    /// Brings `record` up to date. Returns false if another copy of the hook has handled this event.
    pub fn observe(&self, record: &mut Record, event: &Event, tick: Option<&Tick>) -> bool {
        self.identify(record, event);
        self.read_transcript(record);
        if let Some(tick) = tick {
            self.read_tick(record, tick, !matches!(event.kind, Kind::Tools { .. }));
        }
        if let Some(exact) = &event.exact {
            self.read_size(record, exact, matches!(event.kind, Kind::Prompt { .. }));
        }
        let is_news = self.count(record, event);
        if is_news {
            self.read_event(record, event);
            self.apply_rule(record, matches!(event.kind, Kind::Prompt { .. }));
        }
        is_news
    }

    fn identify(&self, record: &mut Record, event: &Event) {
        self.host.profile().name.clone_into(&mut record.host);
        record.session.clone_from(&event.session);
        record.agent.clone_from(&event.agent);
        record.project.clone_from(&event.project);
        record.transcript.clone_from(&event.transcript);
        record.hooked_at_ms = self.now_ms;
        // Some facts are only at the top of a transcript, which is still near when an agent starts.
        if record.cursor == Cursor::default() && (event.agent.is_some() || matches!(event.kind, Kind::Start { .. })) {
            record.cursor = Cursor::start();
        }
    }

    fn count(&self, record: &mut Record, event: &Event) -> bool {
        // Older hosts give these events no id, so what happened since tells a repeat from a new one.
        let at = |id: Id, progress: u64| Id::of(format!("{} {progress}", id.0));
        match &event.kind {
            Kind::Start { how, id } => {
                let is_news = record.handled.insert(at(*id, record.tool_calls + u64::from(record.facts.prompts)));
                match how {
                    Start::Compacted if is_news => record.ledger.expect_compaction(),
                    Start::Compacted => {}
                    Start::Fresh { launch } => self.begin_run(record, launch.as_deref()),
                    Start::Resumed { launch, tokens } => {
                        // The transcript's last response may be on a branch that was rewound.
                        if tokens.is_some() && *tokens < size_of(record) {
                            record.ledger.rewind(*tokens);
                        }
                        record.facts.reopened_at = size_of(record);
                        self.begin_run(record, launch.as_deref());
                    }
                }
                is_news
            }
            Kind::Prompt { id, by_person, .. } => {
                let is_news = record.handled.insert(at(*id, size_of(record).unwrap_or(0)));
                // Met in mid-conversation, it has had prompts that nobody counted.
                if record.facts.prompts == 0 && size_of(record).is_some() {
                    record.facts.prompts = 2;
                }
                record.facts.prompts += u32::from(is_news && *by_person);
                is_news
            }
            Kind::Tools { calls, .. } => {
                // A batch can have more calls than are remembered. Its last one is forgotten last.
                if calls.len() > MOST_HANDLED
                    && calls.last().and_then(|call| call.id).is_some_and(|id| record.handled.contains(id))
                {
                    return false;
                }
                let mut batch: Option<Batch> = None;
                for call in calls.iter().filter(|call| call.id.is_none_or(|id| record.handled.insert(id))) {
                    let batch = batch.get_or_insert(Batch { call: call.id.unwrap_or_default(), ..Batch::default() });
                    batch.count += 1;
                    batch.input_bytes += call.input_bytes;
                    batch.result_bytes += call.result_bytes;
                }
                let Some(batch) = batch else { return false };
                record.tool_calls += u64::from(batch.count);
                record.ledger.note(batch);
                true
            }
            Kind::TurnEnd => true,
        }
    }

    /// What the host's last process was set to, or had spent, says nothing about this one.
    fn begin_run(&self, record: &mut Record, launch: Option<&[String]>) {
        self.host.note_launch(launch, &mut record.facts);
        record.ledger.forget_observations();
        (record.facts.divisor, record.facts.quotas, record.spending) = (None, Vec::new(), None);
    }

    pub fn read_transcript(&self, record: &mut Record) {
        let before = record.ledger.step().map(|step| step.id);
        // A transcript may not exist at all; one that did and is now unreadable leaves no figure.
        if self.read_new_lines(record).is_err() && record.cursor.has_moved() {
            record.cursor = Cursor::default();
            record.ledger.skip();
        }
        if record.ledger.step().map(|step| step.id) != before {
            record.ledger.settle();
            record.exact_tokens = None;
        }
    }

    fn read_new_lines(&self, record: &mut Record) -> io::Result<()> {
        let mut transcript = Transcript::open(record.transcript.as_deref().ok_or(io::ErrorKind::NotFound)?)?;
        let is_subagent = record.agent.is_some();
        let mut entries = Vec::new();
        let from = transcript.resume(record.cursor, |line| {
            self.host.read_line(line, is_subagent, &mut Facts::default(), &mut entries);
            entries.drain(..).any(|entry| matches!(entry, Entry::Response { .. } | Entry::Compaction { .. }))
        })?;
        if from.has_gap {
            record.ledger.skip();
        }
        let end = transcript.read_lines(from.offset, |line, _| {
            self.host.read_line(line, is_subagent, &mut record.facts, &mut entries);
            for entry in entries.drain(..) {
                record.ledger.apply(&entry);
            }
            true
        })?;
        if end != from.offset || from.has_gap {
            record.cursor = transcript.cursor_at(end)?;
        }
        Ok(())
    }

    /// While tools run a tick can be a response behind. `is_settled` says that it is not.
    pub fn read_tick(&self, record: &mut Record, tick: &Tick, is_settled: bool) {
        if std::mem::replace(&mut record.tick_serial, tick.serial) == tick.serial {
            return;
        }
        // The transcript shows a rewind only after the next prompt's hook has run.
        if let Some(step) = record.ledger.step().filter(|_| is_settled) {
            let has_fallen = tick.fell_from == Some(step.input) && tick.input != Some(0);
            let is_emptied =
                tick.is_emptied && !step.adopted && [tick.input, tick.fell_from].contains(&Some(step.input));
            if has_fallen || is_emptied {
                record.ledger.rewind(tick.input.filter(|_| !is_emptied));
                record.exact_tokens = None;
            }
        }
        if let Some(model) = &tick.model {
            note_model(record, model, tick.window, tick.input);
            // Until its next response the host divides by the whole window, whatever it will use after.
            record.facts.divisor = tick.divisor.filter(|_| tick.input != record.facts.reopened_at);
            record.facts.is_modern |= tick.is_modern;
        }
        if tick.at_ms.abs_diff(self.now_ms) > TICK_LIFE_MS {
            return;
        }
        if let Some(input) = tick.input.filter(|input| *input > 0 && !tick.is_emptied) {
            adopt(record, input, tick.output);
        }
        spend(record, tick.cost_usd, tick.duration_ms);
        if !tick.quotas.is_empty() {
            record.facts.quotas.clone_from(&tick.quotas);
        }
    }

    fn read_size(&self, record: &mut Record, exact: &Exact, is_prompt: bool) {
        let size = size_of(record);
        // The host has no size, or a smaller one, only after a rewind.
        if is_prompt && exact.tokens < size {
            record.ledger.rewind(exact.tokens);
        } else if let Some(input) = exact.tokens {
            adopt(record, input, exact.output_tokens.unwrap_or(0));
        }
    }

    fn read_event(&self, record: &mut Record, event: &Event) {
        if let Some(model) = &event.model {
            note_model(record, model, event.window, size_of(record));
        }
        record.facts.window = event.window.or(record.facts.window);
        record.facts.is_modern |= event.window.is_some();
        record.facts.threshold = event.exact.as_ref().and_then(|exact| exact.threshold);
        record.exact_tokens = event.exact.as_ref().and_then(|exact| exact_tokens(record, exact, &event.kind));
        if !matches!(event.kind, Kind::Start { .. }) {
            record.module.is_running = event.exact.is_some();
        }
        if let Some(exact) = &event.exact {
            spend(record, exact.cost_usd, None);
            if !exact.quotas.is_empty() {
                record.facts.quotas.clone_from(&exact.quotas);
            }
        }
    }

    pub fn apply_rule(&self, record: &mut Record, is_prompt: bool) {
        let situation = Situation {
            dirs: self.dirs,
            project: &record.project,
            facts: &record.facts,
            ledger: &record.ledger,
            is_prompt,
        };
        let rule = self.host.rule(&situation);
        if record.rule.limit.zip(rule.limit).is_some_and(|(old, new)| old.tokens != new.tokens) {
            record.ledger.forget_observations();
        }
        record.rule = rule;
    }
}

/// The size of the latest request.
fn size_of(record: &Record) -> Option<u64> {
    record.ledger.step().map(|step| step.input)
}

fn note_model(record: &mut Record, model: &str, window: Option<u64>, size: Option<u64>) {
    if record.facts.set_model(model, window) {
        record.facts.reopened_at = size;
    }
}

fn adopt(record: &mut Record, input: u64, output: u64) {
    let before = record.ledger.step().map(|step| step.id);
    record.ledger.adopt(input, output);
    if record.ledger.step().map(|step| step.id) != before {
        record.ledger.settle();
    }
}

fn spend(record: &mut Record, usd: Option<f64>, duration_ms: Option<f64>) {
    let Some(usd) = usd else { return };
    // The total starts again when a conversation is resumed.
    let earlier = record.spending.filter(|spending| spending.usd <= usd);
    let first = Spending { first_usd: usd, first_calls: record.tool_calls, ..Spending::default() };
    let earlier = earlier.unwrap_or(first);
    record.spending = Some(Spending { usd, duration_ms: duration_ms.or(earlier.duration_ms), ..earlier });
}

/// The module's size of the latest request, plus what the model has not been charged for yet.
fn exact_tokens(record: &Record, exact: &Exact, kind: &Kind) -> Option<u64> {
    let input = exact.tokens?;
    if record.ledger.step().is_some_and(|step| step.input == input && !step.adopted) {
        return record.ledger.tokens();
    }
    let calls = if let Kind::Tools { calls, .. } = kind { calls.as_slice() } else { &[] };
    let output = exact.output_tokens.unwrap_or_else(|| tokens_in(calls.iter().map(|call| call.input_bytes).sum()));
    Some(input + output + tokens_in(calls.iter().map(|call| call.result_bytes).sum()))
}
