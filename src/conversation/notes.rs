//! The notes that an agent keeps for itself across a compaction, under the project's `.ctx/notes/`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Agent;
use crate::budget::id::fingerprint;
use crate::{platform, text};

fn folder(agent: &Agent) -> PathBuf {
    agent.project.join(".ctx").join("notes")
}

/// `None` if a link is on the way: a repository could aim one at any file.
fn file(agent: &Agent) -> Option<PathBuf> {
    let owner = format!("{} {}", agent.session, agent.id.as_deref().unwrap_or_default());
    let path = folder(agent).join(format!("{:012x}.md", fingerprint(owner.as_bytes()) >> 16));
    (agent.project.is_absolute() && !path.ancestors().take(3).any(|step| step.is_symlink())).then_some(path)
}

/// Makes the folder, hidden from git, and returns this agent's file.
pub fn prepare(agent: &Agent) -> Result<PathBuf> {
    let path = file(agent).context("could not use .ctx/notes: it is a symlink")?;
    fs::create_dir_all(folder(agent)).context("could not create .ctx/notes")?;
    let ignore = folder(agent).join(".gitignore");
    if ignore.symlink_metadata().is_err() {
        fs::write(ignore, "*\n").context("could not write .ctx/notes/.gitignore")?;
    }
    Ok(path)
}

pub fn save(agent: &Agent, notes: &str) -> Result<()> {
    ensure!(!notes.trim().is_empty(), "the notes are empty");
    fs::write(prepare(agent)?, notes).context("could not save the notes")
}

/// The agent's notes, in at most `room` bytes.
pub fn hand_back(agent: &Agent, room: usize) -> Option<String> {
    use std::io::Read;
    let path = file(agent)?;
    let mut bytes = Vec::new();
    // In UTF-16 the same text takes twice the bytes.
    platform::open_regular(&path).ok()?.0.take(2 * room as u64).read_to_end(&mut bytes).ok()?;
    let notes = text::decode(&bytes).text.replace('\0', "");
    let heading = format!("Your notes from before the compaction, from {}:\n", path.display());
    const CUT: &str = "\n[Cut here for length. Read the file for the rest.]";
    let kept = text::clip(&notes, room.saturating_sub(heading.len() + CUT.len()));
    (!bytes.is_empty())
        .then(|| format!("{heading}{}{}\n", kept.trim_end(), if kept.len() < notes.len() { CUT } else { "" }))
}
