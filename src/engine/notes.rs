//! The notes that an agent keeps for itself across a compaction, under the project's `.ctx/notes/`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::budget::id::fingerprint;
use crate::state::Record;
use crate::{platform, text};

fn folder(record: &Record) -> PathBuf {
    record.project.join(".ctx").join("notes")
}

/// `None` if a link is on the way: a repository could aim one at any file.
fn file(record: &Record) -> Option<PathBuf> {
    let agent = format!("{} {}", record.session, record.agent.as_deref().unwrap_or_default());
    let path = folder(record).join(format!("{:012x}.md", fingerprint(agent.as_bytes()) >> 16));
    (record.project.is_absolute() && !path.ancestors().take(3).any(|step| step.is_symlink())).then_some(path)
}

/// Makes the folder, hidden from git, and returns this agent's file.
pub fn prepare(record: &Record) -> Result<PathBuf> {
    let path = file(record).context("could not use .ctx/notes: it is a symlink")?;
    fs::create_dir_all(folder(record)).context("could not create .ctx/notes")?;
    let ignore = folder(record).join(".gitignore");
    if ignore.symlink_metadata().is_err() {
        fs::write(ignore, "*\n").context("could not write .ctx/notes/.gitignore")?;
    }
    Ok(path)
}

pub fn save(record: &Record, notes: &str) -> Result<()> {
    ensure!(!notes.trim().is_empty(), "the notes are empty");
    fs::write(prepare(record)?, notes).context("could not save the notes")
}

/// The agent's notes, in at most `room` bytes.
pub fn hand_back(record: &Record, room: usize) -> Option<String> {
    use std::io::Read;
    let path = file(record)?;
    let mut bytes = Vec::new();
    platform::open_regular(&path).ok()?.0.take(room as u64 + 1).read_to_end(&mut bytes).ok()?;
    let notes = String::from_utf8_lossy(&bytes);
    let heading = format!("Your notes from before the compaction, from {}:\n", path.display());
    const CUT: &str = "\n[Cut here for length. Read the file for the rest.]";
    let kept = text::clip(&notes, room.saturating_sub(heading.len() + CUT.len()));
    (!bytes.is_empty())
        .then(|| format!("{heading}{}{}\n", kept.trim_end(), if kept.len() < notes.len() { CUT } else { "" }))
}
