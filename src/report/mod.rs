//! Where the context goes: one whole transcript added up, and what is used across many.

pub mod advice;
pub mod breakdown;
pub mod cache;
mod tally;
pub mod trim;
pub mod usage;

use std::path::Path;

use anyhow::{Context, Result};

use crate::budget::entry::Density;
use crate::error::hinted;
use crate::host::transcript::Transcript;
use crate::host::{self, Facts, Feature, Host};
pub use tally::{Accuracy, LargeResult, Report, Row};

/// A transcript, added up.
pub struct Totals {
    pub host: &'static dyn Host,
    pub report: Report,
    /// As they were at its end.
    pub facts: Facts,
}

/// Reads the subagent with the id `agent`, or else the one whose file it is. `progress` is given the bytes read and
/// the bytes in all.
pub fn read(path: &Path, agent: Option<&str>, mut progress: impl FnMut(u64, u64)) -> Result<Totals> {
    let failed = || format!("could not read {}", path.display());
    let mut transcript = Transcript::open(path).with_context(failed)?;
    let length = transcript.length();
    let (mut report, mut facts, mut entries) = (Report::default(), Facts::default(), Vec::new());
    let mut owner = None;
    let read_line = |line: &[u8], offset| {
        // The first host that makes sense of a line reads the rest.
        let candidates = if owner.is_some() { owner.as_slice() } else { &host::ALL };
        let reader = candidates.iter().copied().find(|host| {
            host.read_line(line, agent.or(host.is_subagent_transcript(path).then_some("")), &mut facts, &mut entries);
            !entries.is_empty()
        });
        owner = owner.or(reader);
        if let Some(host) = reader {
            let density = Density(host.bytes_per_token(&facts));
            entries.drain(..).for_each(|entry| report.apply(entry, &facts, density));
        }
        progress(offset, length);
        true
    };
    transcript.read_lines(0, read_line).with_context(failed)?;
    let hosts = host::titles(|profile| profile.has(Feature::Transcripts), "or");
    let hint = format!("give a .jsonl transcript of {hosts}, in UTF-8 with one JSON object on each line");
    let unreadable = || hinted(format!("{} holds no model response that ctx can read", path.display()), hint);
    Ok(Totals { host: owner.filter(|_| !report.rows.is_empty()).ok_or_else(unreadable)?, report, facts })
}
