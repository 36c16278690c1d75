//! What ctx remembers between runs: one small record per agent, and one tick per conversation.

pub mod cache;
pub mod log;
pub mod missed;
mod record;
mod slot;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::budget::id::fingerprint;
use crate::env::Dirs;
pub use record::{MOST_HANDLED, Record, Said, Spending};
pub use slot::{Slot, read};

const KEEP_FOR: Duration = Duration::from_secs(30 * 86_400);
const SWEEP_EVERY: Duration = Duration::from_secs(86_400);
const RECORD: &str = "json";
const TICK: &str = "tick";

/// Everything that ctx keeps in its state folder.
pub fn own_paths(dirs: &Dirs) -> [PathBuf; 3] {
    [Store::new(dirs).folder, caches(dirs), log::path(dirs)]
}

/// The folder of the bar's caches.
pub fn caches(dirs: &Dirs) -> PathBuf {
    dirs.state.join("caches")
}

/// A record for looking at, with every tool call counted.
pub fn read_record(path: &Path) -> Option<Record> {
    let mut record = read(path)?;
    missed::collect(path, &mut record);
    Some(record)
}

pub struct Store {
    folder: PathBuf,
    caches: PathBuf,
}

/// One conversation's files. They are named by a hash, because an id from outside is never a path.
pub struct Conversation {
    stem: PathBuf,
}

impl Conversation {
    pub fn record(&self, agent: Option<&str>) -> PathBuf {
        match agent {
            Some(agent) => self.stem.with_extension(format!("{:016x}.agent", fingerprint(agent.as_bytes()))),
            None => self.stem.with_extension(RECORD),
        }
    }

    pub fn tick(&self) -> PathBuf {
        self.stem.with_extension(TICK)
    }
}

impl Store {
    pub fn new(dirs: &Dirs) -> Self {
        Self { folder: dirs.state.join("conversations"), caches: caches(dirs) }
    }

    pub fn conversation(&self, host: &str, session: &str) -> Conversation {
        Conversation { stem: self.folder.join(format!("{host}-{:016x}", fingerprint(session.as_bytes()))) }
    }

    /// Main agents' records, newest first.
    pub fn records(&self) -> Vec<(SystemTime, PathBuf)> {
        self.newest_first(|path| path.extension().is_some_and(|extension| extension == RECORD))
    }

    pub fn ticks(&self) -> Vec<(SystemTime, PathBuf)> {
        self.newest_first(|path| path.extension().is_some_and(|extension| extension == TICK))
    }

    pub fn subagents(&self, conversation: &Conversation) -> Vec<Record> {
        let files = self.newest_first(|path| path.with_extension("").with_extension("") == conversation.stem);
        files.iter().filter_map(|(_, path)| read_record(path)).filter(|record| record.agent.is_some()).collect()
    }

    fn newest_first(&self, wanted: impl Fn(&Path) -> bool) -> Vec<(SystemTime, PathBuf)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(|entry| wanted(&entry.path()));
        let mut files: Vec<_> =
            entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
        files.sort_unstable_by(|a, b| b.cmp(a));
        files
    }

    /// Deletes what has been idle for a month. It looks at most once a day.
    pub fn sweep(&self) {
        let stamp = self.folder.join("swept");
        // A time in the future means that the clock jumped; the distance counts either way.
        let age = |time: SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration());
        let is_recent =
            fs::metadata(&stamp).and_then(|stamp| stamp.modified()).is_ok_and(|time| age(time) < SWEEP_EVERY);
        if is_recent || fs::write(&stamp, "\n").is_err() {
            return;
        }
        for entry in [&self.folder, &self.caches].into_iter().flat_map(|folder| crate::env::own_files(folder)) {
            if entry.metadata().and_then(|file| file.modified()).is_ok_and(|time| age(time) > KEEP_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
