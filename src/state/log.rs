//! The small log of errors that hooks keep to themselves. `ctx doctor` reads it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::env::{self, Dirs};
use crate::{platform, text};

const MAX_BYTES: u64 = 32 << 10;
const MAX_MESSAGE_BYTES: usize = 300;

pub struct Entry {
    pub at_ms: u64,
    pub message: String,
}

pub fn path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("errors.log")
}

/// Never fails: there is nowhere left to say so.
pub fn write(message: &str) {
    let Ok(dirs) = Dirs::find() else { return };
    let path = path(&dirs);
    let _ = platform::create_private_folder(&dirs.state);
    if fs::metadata(&path).is_ok_and(|log| log.len() > MAX_BYTES) {
        let _ = fs::remove_file(&path);
    }
    let line = format!("{} {}\n", env::now_ms(), text::printable(text::clip(message, MAX_MESSAGE_BYTES)));
    let _ = platform::private_file()
        .append(true)
        .create(true)
        .open(&path)
        .and_then(|mut log| log.write_all(line.as_bytes()));
}

/// Oldest first.
pub fn read(dirs: &Dirs) -> Vec<Entry> {
    let bytes = platform::read_bounded(&path(dirs), 1 << 20).ok().flatten().unwrap_or_default();
    let entry = |line: &str| {
        line.split_once(' ')
            .and_then(|(at, message)| Some(Entry { at_ms: at.parse().ok()?, message: message.to_owned() }))
    };
    String::from_utf8_lossy(&bytes).lines().filter_map(entry).collect()
}
