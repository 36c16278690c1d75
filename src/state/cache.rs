//! Values that are too slow to fetch during a tick. Readers take what is there; one worker refreshes it.

use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{LockedFile, read};
use crate::budget::id::fingerprint;
use crate::env::Env;

pub struct Cache<T> {
    path: PathBuf,
    show_for_ms: u64,
    value: PhantomData<T>,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    tried_at_ms: u64,
    /// How long after `tried_at_ms` nobody may try again.
    pause_ms: u64,
    fetched_at_ms: u64,
    value: Option<T>,
}

pub fn folder(env: &Env) -> PathBuf {
    env.state.join("caches")
}

impl<T> Entry<T> {
    /// By distance, so that a clock that jumps back cannot stop refreshes.
    fn is_due(&self, now_ms: u64) -> bool {
        self.tried_at_ms.abs_diff(now_ms) >= self.pause_ms
    }
}

impl<T: Serialize + DeserializeOwned> Cache<T> {
    /// One cache for each `kind` and `subject`. A value older than `show_for_ms` is not given out.
    pub fn new(env: &Env, kind: &str, subject: &Path, show_for_ms: u64) -> Self {
        let name = format!("{kind}-{:016x}.json", fingerprint(subject.as_os_str().as_encoded_bytes()));
        Self { path: folder(env).join(name), show_for_ms, value: PhantomData }
    }

    /// The last good value while it is recent, and whether a refresh is due.
    pub fn get(&self, now_ms: u64) -> (Option<T>, bool) {
        let Some(entry) = read::<Entry<T>>(&self.path) else { return (None, true) };
        let is_due = entry.is_due(now_ms);
        (entry.value.filter(|_| entry.fetched_at_ms.abs_diff(now_ms) < self.show_for_ms), is_due)
    }

    /// Whether the caller is the one to refresh. The attempt is recorded first, so a failure waits out the pause too.
    pub fn claim(&self, now_ms: u64, pause_ms: u64) -> io::Result<bool> {
        let slot = LockedFile::lock(&self.path)?;
        let entry = slot.value().unwrap_or(Entry::<T> { tried_at_ms: 0, pause_ms: 0, fetched_at_ms: 0, value: None });
        if !entry.is_due(now_ms) {
            return Ok(false);
        }
        slot.save(&Entry { tried_at_ms: now_ms, pause_ms, ..entry }).map(|()| true)
    }

    pub fn save(&self, value: T, now_ms: u64, pause_ms: u64) -> io::Result<()> {
        LockedFile::lock(&self.path)?.save(&Entry {
            tried_at_ms: now_ms,
            pause_ms,
            fetched_at_ms: now_ms,
            value: Some(value),
        })
    }
}
