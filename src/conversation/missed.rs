//! Tool calls whose hook could not get the lock. Appending needs none, and the next hook counts them.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::budget::id::Id;
use crate::platform;

const EXTENSION: &str = "missed";

fn file(record: &Path) -> PathBuf {
    record.with_extension(EXTENSION)
}

/// The records that `path` could hold the missed calls of: a main agent's, or a subagent's.
pub fn record_of(path: &Path) -> impl Iterator<Item = PathBuf> {
    let extensions: &[&str] = if crate::fs::has_extension(path, EXTENSION) { &["json", "agent"] } else { &[] };
    extensions.iter().map(|extension| path.with_extension(extension))
}

pub fn leave(record: &Path, calls: impl Iterator<Item = Id>) {
    let bytes: Vec<u8> = calls.flat_map(|call| call.0.to_le_bytes()).collect();
    // If this fails too, the caller's error is the one worth logging.
    let _ = platform::private_file()
        .append(true)
        .create(true)
        .open(file(record))
        .and_then(|mut file| file.write_all(&bytes));
}

/// The calls after the first `counted` bytes, and how many bytes that makes.
pub fn read(record: &Path, counted: u64) -> Option<(Vec<Id>, u64)> {
    let (mut file, length) = platform::open_regular(&file(record)).ok()?;
    // A shorter file is a new one: the old one was swept.
    let start = if length < counted { 0 } else { counted };
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start)).and_then(|_| file.take(1 << 16).read_to_end(&mut bytes)).ok()?;
    let (calls, _) = bytes.as_chunks::<4>();
    Some((calls.iter().map(|call| Id(u32::from_le_bytes(*call))).collect(), start + 4 * calls.len() as u64))
}
