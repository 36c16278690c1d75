//! Decides what the model is told after an event, and remembers that it was.

use super::snapshot::quotas;
use super::{assess, notes};
use crate::budget::cadence::{self, Cadence, Told};
use crate::budget::ledger::tokens_in;
use crate::budget::limit::{Ending, Source};
use crate::budget::providers::{self, Line, Spend};
use crate::budget::threshold::{Fired, cross};
use crate::budget::{Budget, notice, template};
use crate::config::{Config, DEFAULT_GUIDELINES};
use crate::env::Dirs;
use crate::host::{Event, Host, Kind, Start};
use crate::state::{Record, Said, log};
use crate::text::clip;

pub struct Speaker<'a> {
    pub host: &'a dyn Host,
    pub dirs: &'a Dirs,
    pub config: &'a Config,
    pub event: &'a Event,
    pub now_ms: u64,
}

/// Room kept for the notice that may follow an opening.
const NOTICE_ROOM: usize = 500;

impl Speaker<'_> {
    pub fn speak(&self, record: &mut Record) -> Option<String> {
        if record.said.context != record.ledger.fresh_starts {
            let Said { guided_at, fired, .. } = std::mem::take(&mut record.said);
            record.said = Said { context: record.ledger.fresh_starts, guided_at, fired, ..Said::default() };
        }
        let is_off = self.config.notices.cadence == Cadence::Off;
        let lines = match &self.event.kind {
            // Notes that the model handed over come back whatever the cadence.
            Kind::Start { how: Start::Compacted, .. } if is_off => {
                notes::hand_back(record, self.room()).into_iter().collect()
            }
            _ if is_off => Vec::new(),
            Kind::Start { how: Start::Resumed { .. }, .. } if record.said.guided_at.is_some() => Vec::new(),
            Kind::Start { how, .. } => self.opening(record, *how == Start::Compacted),
            Kind::TurnEnd | Kind::Tools { is_heard: false, .. } => Vec::new(),
            Kind::Prompt { .. } | Kind::Tools { .. } => [self.late_opening(record), self.figures(record)].concat(),
        };
        (!lines.is_empty()).then(|| clip(&lines.join("\n"), self.host.profile().text_cap).to_owned())
    }

    fn room(&self) -> usize {
        self.host.profile().text_cap - NOTICE_ROOM
    }

    /// What starts a context: after a compaction, word of it and the model's notes; then the guidelines.
    fn opening(&self, record: &mut Record, is_compacted: bool) -> Vec<String> {
        record.said.guided_at = Some(record.ledger.compactions);
        let guidelines = self.config.guidelines().unwrap_or_else(|error| {
            log::write(&format!("{error:#}"));
            Some(DEFAULT_GUIDELINES.to_owned())
        });
        let guidelines =
            guidelines.map(|text| clip(text.trim_end(), self.room()).to_owned()).filter(|text| !text.is_empty());
        let mut lines = Vec::new();
        if is_compacted {
            record.said.fired = Fired::default();
            lines.extend(self.config.providers.context.enabled.then(|| notice::AFTER_COMPACTION.to_owned()));
            lines.extend(notes::hand_back(record, self.room() - guidelines.as_ref().map_or(0, String::len)));
        }
        lines.extend(guidelines);
        lines
    }

    /// The opening, for a host whose start event cannot deliver it.
    fn late_opening(&self, record: &mut Record) -> Vec<String> {
        match record.said.guided_at {
            _ if self.host.profile().speaks_at_start => Vec::new(),
            None => self.opening(record, false),
            Some(compactions) if compactions != record.ledger.compactions && record.ledger.step().is_some() => {
                self.opening(record, true)
            }
            Some(_) => Vec::new(),
        }
    }

    fn figures(&self, record: &mut Record) -> Vec<String> {
        let step = record.ledger.step().map(|step| step.id);
        let (is_prompt, added_bytes, is_repeat) = match self.event.kind {
            Kind::Prompt { bytes, by_person, .. } => (by_person, bytes, false),
            // Parallel calls each start a hook, and share one notice.
            Kind::Tools { is_batch: false, .. } => (false, 0, step.is_some() && record.said.step == step),
            _ => (false, 0, false),
        };
        let cadence = self.config.notices.cadence;
        let may_speak = cadence != Cadence::Thresholds && !is_repeat;
        let is_due = is_prompt || cadence == Cadence::Every;

        let mut lines = Vec::new();
        let mut messages = Vec::new();
        if let Some(before) = assess::budget(record, self.config).filter(|_| !record.rule.is_quiet) {
            let budget = Budget { tokens: before.tokens + tokens_in(added_bytes), ..before };
            let last_turn = is_prompt.then(|| last_turn(record, before.tokens)).flatten();
            if !is_about_to_compact(&budget) {
                if self.config.providers.context.enabled
                    && may_speak
                    && (is_due || cadence::has_moved(&budget, record.said.told))
                {
                    record.said.told = Some(Told::from(&budget));
                    let effort = self.effort(record, &budget);
                    lines.push(if is_prompt {
                        notice::full(&budget, last_turn, effort.as_deref())
                    } else {
                        notice::brief(&budget, effort.as_deref())
                    });
                }
                messages = self.messages(record, &budget);
            }
        }
        if may_speak {
            let [cost, quota] = [self.cost(record), self.rate_limits(record)];
            for (line, told) in [(cost, &mut record.said.cost_level), (quota, &mut record.said.quota_level)] {
                let Some(Line { text, level }) = line else { continue };
                if told.replace(level) != Some(level) || is_due {
                    lines.push(text);
                }
            }
        }
        if !lines.is_empty() && matches!(self.event.kind, Kind::Tools { .. }) {
            record.said.step = step;
        }
        [lines, messages].concat()
    }

    fn messages(&self, record: &mut Record, budget: &Budget) -> Vec<String> {
        let presets = self.config.preset_thresholds();
        let mut crossed = cross(&self.config.thresholds, budget, &mut record.said.fired);
        // A preset's later message supersedes its earlier ones.
        crossed.extend(presets.iter().filter_map(|preset| cross(preset, budget, &mut record.said.fired).pop()));
        let fill = |message: &str| {
            let notes_file =
                if message.contains("{notes_file}") { notes::prepare(record) } else { Ok(Default::default()) };
            let notes_file = notes_file.inspect_err(|error| log::write(&format!("{error:#}"))).ok()?;
            Some(template::message(message, budget, &notes_file.to_string_lossy()))
        };
        crossed.iter().filter_map(|threshold| fill(&threshold.message)).collect()
    }

    fn effort(&self, record: &Record, budget: &Budget) -> Option<String> {
        let exact = self.event.exact.as_ref().filter(|_| record.agent.is_none())?;
        let mode = record.module.effort.unwrap_or(self.config.effort);
        // The notice travels in the next request, so the last one's level is named only if that keeps it.
        let next = exact
            .own_effort
            .as_deref()
            .map(|own| mode.level(own, budget.whole_percent(), exact.is_planning).unwrap_or(own));
        mode.label(next.filter(|next| exact.effort.as_deref() == Some(next)))
    }

    fn cost(&self, record: &Record) -> Option<Line> {
        let provider = &self.config.providers.cost;
        let spending = record.spending.filter(|_| provider.enabled)?;
        let (calls, since) =
            (record.tool_calls.saturating_sub(spending.first_calls), spending.usd - spending.first_usd);
        let spend = Spend {
            usd: spending.usd,
            usd_per_call: (calls > 0 && since > 0.0).then(|| since / calls as f64),
            usd_per_hour: spending.duration_ms.filter(|ms| *ms >= 60_000.0).map(|ms| spending.usd * 3_600_000.0 / ms),
        };
        Some(providers::cost(&spend, provider.session_budget?))
    }

    fn rate_limits(&self, record: &Record) -> Option<Line> {
        let is_wanted = self.config.providers.rate_limits.enabled && record.agent.is_none();
        let quotas = is_wanted.then(|| quotas(record, self.config, self.dirs, self.now_ms))?;
        providers::rate_limits(&quotas, self.now_ms / 1000)
    }
}

/// The growth since the prompt before, if both were in this context.
fn last_turn(record: &mut Record, tokens: u64) -> Option<u64> {
    // The first prompt has no reading, but its request is the first response's input.
    let is_second = record.facts.prompts == 2 && record.ledger.fresh_starts == 0;
    let first = record.ledger.first_input.filter(|size| is_second && *size > 0);
    tokens.checked_sub(record.said.tokens_at_prompt.replace(tokens).or(first)?)
}

/// A notice now would outlive the compaction, and be read as the figure after it.
fn is_about_to_compact(budget: &Budget) -> bool {
    let is_hosts = |source| ![Source::Config, Source::Window].contains(&source);
    budget.limit.is_some_and(|limit| {
        budget.tokens >= limit.tokens && limit.ending == Ending::Compaction && is_hosts(limit.source)
    })
}
