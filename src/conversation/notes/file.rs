//! One file of notes, in a checkout's `.ctx/notes/`.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};

use crate::budget::id::fingerprint;
use crate::conversation::Agent;
use crate::env::Env;
use crate::fs::resolve;
use crate::{git, platform, text};

const TITLE_BYTES: usize = 72;

pub fn folder(checkout: &Path) -> PathBuf {
    checkout.join(".ctx").join("notes")
}

/// Where `agent` keeps its notes while it works in `cwd`. An agent in a linked worktree may write only there.
pub fn path_for(agent: &Agent, cwd: &Path) -> PathBuf {
    let is_entered =
        |root: &&Path| git::main_checkout(root).is_some() && !resolve(&agent.project).starts_with(resolve(root));
    let owner = format!("{} {}", agent.session, agent.id.as_deref().unwrap_or_default());
    folder(git::root(cwd).filter(is_entered).unwrap_or(&agent.project))
        .join(format!("{:012x}.md", fingerprint(owner.as_bytes()) >> 16))
}

/// A repository could aim a link at any file.
fn is_plain(path: &Path) -> bool {
    path.is_absolute() && !path.ancestors().take(3).any(Path::is_symlink)
}

/// Makes the file's folder, hidden from git.
pub fn prepare(path: &Path) -> Result<()> {
    ensure!(is_plain(path), "could not use .ctx/notes: it is a symlink");
    fs::create_dir_all(path.with_file_name("")).context("could not create .ctx/notes")?;
    let ignore = path.with_file_name(".gitignore");
    if ignore.symlink_metadata().is_err() {
        fs::write(ignore, "*\n").context("could not write .ctx/notes/.gitignore")?;
    }
    Ok(())
}

/// A file that exists and is not empty.
pub struct Written {
    pub path: PathBuf,
    pub at_ms: u64,
    /// Changes whenever the file is written. It is never zero.
    pub stamp: u64,
    pub bytes: u64,
}

impl Written {
    pub fn at(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| is_plain(path) && file.is_file() && file.len() > 0)?;
        let time = file.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let stamp = fingerprint(format!("{time:?} {}", file.len()).as_bytes()) >> 16 | 1;
        Some(Self { path: path.to_owned(), at_ms: time.as_millis() as u64, stamp, bytes: file.len() })
    }

    /// What people call it: its file's name, without the extension.
    pub fn name(&self) -> String {
        text::printable(&self.path.file_stem().unwrap_or_default().to_string_lossy())
    }

    pub fn age(&self, env: &Env) -> String {
        text::span(env.now_ms.saturating_sub(self.at_ms) / 1000)
    }

    /// Whether git tracks it, so that it may have come with the repository. `None` if git cannot say.
    pub fn is_tracked(&self, env: &Env) -> Option<bool> {
        let checkout = self.path.ancestors().nth(3)?;
        if !git::is_within_a_repository(checkout) {
            return Some(false);
        }
        // A submodule's files are not in the index of the repository around it.
        let is_submodule = self.path.ancestors().skip(1).take(2).any(|folder| folder.join(".git").exists());
        git::is_tracked(checkout, self.path.strip_prefix(checkout).ok()?, env).ok().map(|is| is || is_submodule)
    }

    /// At least the first `bytes` of its text.
    pub fn read(&self, bytes: usize) -> Result<String> {
        let mut start = Vec::new();
        // In UTF-16 the same text takes twice the bytes.
        platform::open_regular(&self.path)
            .and_then(|(file, _)| file.take(2 * bytes as u64 + 4).read_to_end(&mut start))
            .with_context(|| format!("could not read {}", self.path.display()))?;
        Ok(text::decode(&start).text.replace('\0', "").replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// Its first line with any words, safe to print.
    pub fn title(&self) -> String {
        let start = self.read(1000).unwrap_or_default();
        let first = start.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or_default();
        text::printable(text::clip(first.trim_matches(|c: char| c.is_whitespace() || "#*".contains(c)), TITLE_BYTES))
    }

    /// Its text under `heading`, in at most `room` bytes.
    pub fn quote(&self, heading: &str, room: usize) -> Option<String> {
        const CUT: &str = "\n[Cut here for length. Read the file for the rest.]";
        let notes = self.read(room).ok()?;
        let kept = text::clip(&notes, room.saturating_sub(heading.len() + CUT.len() + 2));
        Some(format!("{heading}\n{}{}\n", kept.trim_end(), if kept.len() < notes.len() { CUT } else { "" }))
    }
}
