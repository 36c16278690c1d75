//! Tool calls whose hook could not get the lock. Appending needs none, and the next hook counts them.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::Record;
use crate::budget::id::Id;
use crate::platform;

fn file(record: &Path) -> PathBuf {
    record.with_extension("missed")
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

pub fn collect(path: &Path, record: &mut Record) {
    let Ok((mut file, length)) = platform::open_regular(&file(path)) else { return };
    // A shorter file is a new one: the old one was swept.
    let start = if length < record.missed_bytes { 0 } else { record.missed_bytes };
    let mut bytes = Vec::new();
    if file.seek(SeekFrom::Start(start)).and_then(|_| file.take(1 << 16).read_to_end(&mut bytes)).is_ok() {
        let (calls, _) = bytes.as_chunks::<4>();
        record.missed_bytes = start + 4 * calls.len() as u64;
        record.tool_calls +=
            calls.iter().filter(|call| record.handled.insert(Id(u32::from_le_bytes(**call)))).count() as u64;
    }
}
