//! What both reports say about the spend: how it divides, what smaller limits would have saved, and what to do.

use console::{measure_text_width, style};
use serde::Serialize;

use crate::cmd::ui;
use crate::host::prices;
use crate::report::advice::{self, Advice, SMALLEST_SHARE, Subject, WhatIf};
use crate::report::sum::Sum;
use crate::text::{self, count, printable};

const MOST_LIMITS: usize = 4;
const MOST_MODELS: usize = 2;
/// A longer command has a line to itself.
const COMMAND_COLUMN: usize = 28;

#[derive(Serialize)]
pub struct Verdict {
    /// Sent and received, over all requests.
    tokens_sent: u64,
    /// Absent where the transcripts have no figures for the cache.
    pub spend: Option<Spend>,
    what_if: Vec<WhatIf>,
    advice: Vec<Advice>,
    #[serde(skip)]
    limit_in_force: Option<u64>,
    #[serde(skip)]
    has_a_promising_limit: bool,
}

/// In shares of the whole.
#[derive(Serialize)]
pub struct Spend {
    cache_reads: f64,
    cache_writes: f64,
    output: f64,
    /// Their part of all three.
    subagents: f64,
    prices_of: &'static str,
    /// These were given the usual prices.
    unpriced_models: Vec<String>,
    /// These have no figures for the cache.
    requests_left_out: u64,
}

impl Verdict {
    pub fn of(sum: &Sum, subject: Subject) -> Self {
        let spend = sum.spend().map(|spend| {
            let [cache_reads, cache_writes, output] = spend.by_kind.map(|cost| cost / spend.all.cost);
            Spend {
                cache_reads,
                cache_writes,
                output,
                subagents: spend.subagents.cost / spend.all.cost,
                prices_of: prices::DATE,
                unpriced_models: sum.unpriced_models.iter().cloned().collect(),
                requests_left_out: sum.tokens.all.requests - spend.all.requests,
            }
        });
        Self {
            tokens_sent: sum.tokens.all.cost as u64,
            spend,
            what_if: advice::what_if(sum),
            advice: advice::advise(sum, subject),
            limit_in_force: sum.settings.limit,
            has_a_promising_limit: advice::has_a_promising_limit(sum),
        }
    }

    pub fn division(&self) -> Vec<String> {
        let Some(spend) = &self.spend else {
            let tokens = tokens(self.tokens_sent);
            return wrap(&format!("{tokens} tokens in all. Too few have figures for the cache to give the spend."));
        };
        let [reads, writes, output] = [spend.cache_reads, spend.cache_writes, spend.output].map(percent);
        let subagents = Some(spend.subagents).filter(|share| *share >= SMALLEST_SHARE);
        let subagents = subagents.map(|share| format!("; subagents {}", percent(share))).unwrap_or_default();
        wrap(&format!("Spend: {reads} reading the cache, {writes} writing it, {output} output{subagents}"))
    }

    /// The most promising limits, by size, under a heading.
    pub fn limits(&self) -> Vec<String> {
        let mut shown = self.what_if.clone();
        // A limit that barely holds a new context compacts at almost every request, and its figures say nothing more.
        shown.retain(|replay| replay.worst_saving > -1.0);
        if !shown.iter().any(|replay| replay.saving >= SMALLEST_SHARE) {
            return Vec::new();
        }
        shown.sort_by(|a, b| (b.saving + b.worst_saving).total_cmp(&(a.saving + a.worst_saving)));
        shown.truncate(MOST_LIMITS);
        shown.sort_by_key(|replay| replay.limit);
        let row = |replay: &WhatIf| {
            let [saving, worst] = [replay.saving, replay.worst_saving].map(percent);
            format!(
                "{:>5}  {saving:>5}  {worst:>5}  {:>11}",
                text::tokens(replay.limit),
                format!("+{}", replay.compactions)
            )
        };
        let heading = style("Limit  Saves  Worst  Compactions").bold().to_string();
        [heading].into_iter().chain(shown.iter().map(row)).collect()
    }

    /// With its heading. No command is ever cut.
    pub fn advice(&self, width: usize) -> Vec<String> {
        if self.advice.is_empty() {
            return wrap(&self.no_advice());
        }
        let unit = if self.spend.is_some() { "the share of the spend" } else { "the tokens" };
        let mut lines = vec![style(format!("What to do, and {unit} that it would have saved")).bold().to_string()];
        let widths = self.advice.iter().map(|advice| measure_text_width(&advice.command));
        let column = widths.filter(|width| *width <= COMMAND_COLUMN).max().unwrap_or(0);
        for advice in &self.advice {
            let saving = advice.saving.map_or_else(|| tokens(advice.tokens), percent);
            let command = style(&advice.command).cyan();
            let action = printable(&advice.action);
            let line = format!("{saving:>5}  {command:<column$}  {action}");
            if measure_text_width(&line) <= width {
                lines.push(line);
            } else {
                lines.extend([format!("{saving:>5}  {command}"), ui::fit(&format!("{:7}{action}", ""), width)]);
            }
        }
        lines
    }

    fn no_advice(&self) -> String {
        match (self.has_a_promising_limit, self.limit_in_force) {
            (false, _) => "There is nothing to gain here.".to_owned(),
            (true, None) => "No step would have saved anything in the worst case too.".to_owned(),
            (true, Some(limit)) => format!("No step is sure to save more than your limit of {}.", text::tokens(limit)),
        }
    }

    /// How far the figures can be trusted.
    pub fn caveats(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.has_a_promising_limit || !self.advice.is_empty() {
            let prices = self.spend.as_ref().map(|spend| format!(" at the prices of {}", spend.prices_of));
            let overlap = if self.advice.len() > 1 { ", and overlap" } else { "" };
            sentences.push(format!("Savings are simulated{}{overlap}.", prices.unwrap_or_default()));
            let compacts = self.has_a_promising_limit || self.advice.iter().any(|advice| advice.compactions > 0);
            let last = if compacts { "Each compaction takes minutes, and the" } else { "The" };
            sentences.push(format!("{last} effect on the work is not known."));
        }
        sentences.extend(self.spend.iter().flat_map(Spend::gaps));
        wrap(&sentences.join(" ")).iter().map(|line| style(line).dim().to_string()).collect()
    }
}

impl Spend {
    /// Sentences on what had to be assumed or left out.
    fn gaps(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.unpriced_models.is_empty() {
            let (named, others) = self.unpriced_models.split_at(self.unpriced_models.len().min(MOST_MODELS));
            let mut names: Vec<_> = named.iter().map(|model| ui::fit(&printable(model), 40)).collect();
            names.extend(others.first().map(|_| count(others.len() as u64, "other")));
            sentences.push(format!("The usual prices stand in for those of {}.", text::list(&names, "and")));
        }
        if self.requests_left_out > 0 {
            let requests = count(self.requests_left_out, "request");
            sentences.push(format!("The spend leaves out {requests} with no figures for the cache."));
        }
        sentences
    }
}

pub fn wrap(text: &str) -> Vec<String> {
    ui::wrap("", text).lines().map(str::to_owned).collect()
}

pub fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0).round() as i64)
}

/// As [`text::tokens`], for sums that reach millions.
pub fn tokens(count: u64) -> String {
    match count {
        ..999_500 => text::tokens(count),
        999_500..9_950_000 => format!("{:.1}M", count as f64 / 1e6),
        _ => format!("{:.0}M", count as f64 / 1e6),
    }
}
