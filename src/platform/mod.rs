//! What differs between operating systems, behind one set of names.

mod process;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use process::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Takes the OS lock on `file`, or gives up after `timeout`. The lock dies with its process.
pub fn lock_within(file: &File, timeout: Duration) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if started.elapsed() >= timeout => {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "another ctx holds the lock"));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(timeout / 400),
        }
    }
}

/// `path` with its links followed. On Windows the standard library's answer starts with `\\?\`, which people do not
/// write and hosts do not store.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

fn birth(file: &std::fs::Metadata) -> Option<u128> {
    Some(file.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos())
}

/// Whether `id` is that folder's. On Windows, 0.2.0 recorded the time of its creation.
pub fn has_folder_id(path: &Path, id: &str) -> bool {
    let created = || Some(birth(&path.metadata().ok()?)?.to_string());
    folder_id(path).as_deref() == Some(id) || created().as_deref() == Some(id)
}

/// Opens a regular file for reading. A pipe or a device in its place is an error, never a hang.
pub fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let file = open_without_waiting(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
    }
    Ok((file, metadata.len()))
}

/// A whole file of at most `limit` bytes, or `None` if there is no such file.
pub fn read_bounded(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let (file, length) = match open_regular(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        opened => opened?,
    };
    if length > limit {
        let message = format!("it is larger than the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}
