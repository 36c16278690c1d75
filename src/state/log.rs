//! The small log of errors that hooks keep to themselves. `ctx doctor` reads it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::{platform, text};

const MAX_BYTES: u64 = 32 << 10;
const MAX_MESSAGE_BYTES: usize = 300;

pub struct Entry {
    pub at_ms: u64,
    pub message: String,
}

pub fn path(env: &Env) -> PathBuf {
    env.state.join("errors.log")
}

/// Never fails: there is nowhere left to say so.
pub fn write(env: &Env, message: &str) {
    let path = path(env);
    let _ = platform::create_private_folder(&env.state);
    if fs::metadata(&path).is_ok_and(|log| log.len() > MAX_BYTES) && is_own(&path) {
        let _ = fs::remove_file(&path);
    }
    let line = format!("{} {}\n", env.now_ms, text::printable(text::clip(message, MAX_MESSAGE_BYTES)));
    let _ = platform::private_file()
        .append(true)
        .create(true)
        .open(&path)
        .and_then(|mut log| log.write_all(line.as_bytes()));
}

fn entry(line: &str) -> Option<Entry> {
    let (at, message) = line.split_once(' ')?;
    Some(Entry { at_ms: at.parse().ok()?, message: message.to_owned() })
}

fn text_of(path: &Path) -> Option<String> {
    platform::read_bounded(path, 1 << 20).ok()?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Oldest first.
pub fn read(env: &Env) -> Vec<Entry> {
    text_of(&path(env)).unwrap_or_default().lines().filter_map(entry).collect()
}

/// Whether every line is one that ctx writes. In a shared CTX_HOME another program may use the name.
pub fn is_own(path: &Path) -> bool {
    const EARLIEST_MS: u64 = 1_000_000_000_000;
    text_of(path)
        .is_some_and(|text| text.lines().all(|line| entry(line).is_some_and(|entry| entry.at_ms > EARLIEST_MS)))
}
