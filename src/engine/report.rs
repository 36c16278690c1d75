//! Streams a whole transcript, of whichever host, into a tally.

use std::path::Path;

use anyhow::{Context, Result};

use crate::budget::tally::Tally;
use crate::error::hinted;
use crate::host::transcript::Transcript;
use crate::host::{self, Facts, Host};

/// `progress` is given the bytes read and the bytes in all.
pub fn tally(path: &Path, mut progress: impl FnMut(u64, u64)) -> Result<(&'static dyn Host, Tally)> {
    let failed = || format!("could not read {}", path.display());
    let mut transcript = Transcript::open(path).with_context(failed)?;
    let length = transcript.length();
    let is_subagent = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("agent-"));
    let (mut tally, mut facts, mut entries) = (Tally::default(), Facts::default(), Vec::new());
    let mut owner = None;
    let read_line = |line: &[u8], offset| {
        // The first host that makes sense of a line reads the rest.
        let candidates = if owner.is_some() { owner.as_slice() } else { &host::ALL };
        let reader = candidates.iter().copied().find(|host| {
            host.read_line(line, is_subagent, &mut facts, &mut entries);
            !entries.is_empty()
        });
        owner = owner.or(reader);
        entries.drain(..).for_each(|entry| tally.apply(entry));
        progress(offset, length);
        true
    };
    transcript.read_lines(0, read_line).with_context(failed)?;
    let hint =
        "give a .jsonl transcript of Claude Code, Codex CLI or Gemini CLI, in UTF-8 with one JSON object on each line";
    let unreadable = || hinted(format!("{} holds no model response that ctx can read", path.display()), hint);
    Ok((owner.filter(|_| !tally.steps.is_empty()).ok_or_else(unreadable)?, tally))
}
