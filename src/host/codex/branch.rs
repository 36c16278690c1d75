//! Finds the conversation that a fork was made from. The fork's rollout refers to that history, and has no copy of it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::fs::list;
use crate::host::passage::Parent;
use crate::host::transcript::Transcript;

#[derive(Deserialize)]
struct FirstLine {
    payload: Fork,
}

#[derive(Deserialize)]
struct Fork {
    forked_from_id: String,
    history_base: Option<Base>,
}

#[derive(Deserialize)]
struct Base {
    thread_id: String,
    end_byte_offset: u64,
}

pub fn branched_from(rollout: &Path) -> Option<Parent> {
    let mut first = None;
    let keep = |line: &[u8], _| {
        first = serde_json::from_slice::<FirstLine>(line).ok();
        false
    };
    Transcript::open(rollout).ok()?.read_lines(0, keep).ok()?;
    let Fork { forked_from_id: session, history_base: base } = first?.payload;
    let transcript = base.as_ref().and_then(|base| sibling(rollout, &base.thread_id));
    Some(Parent { session, transcript, shared_bytes: base.map(|base| base.end_byte_offset) })
}

/// Rollouts are filed by year, month and day, and their names end with the id.
fn sibling(rollout: &Path, id: &str) -> Option<PathBuf> {
    let (below, ending) = (|folder: PathBuf| list(&folder), format!("-{id}.jsonl"));
    let mut files = list(rollout.ancestors().nth(4)?).flat_map(below).flat_map(below).flat_map(below);
    files.find(|file| file.to_string_lossy().ends_with(&ending))
}
