//! A small JSON file that is changed under an OS lock.
//!
//! It is rewritten in place, with one write that covers the old content. A kill cannot split a write of
//! one page, and renaming over a file would make the file system flush it, which costs milliseconds.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::platform;

const VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_millis(100);
const MAX_BYTES: u64 = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    data: T,
}

/// An open file, locked until it is dropped.
pub struct Slot {
    file: File,
    content: Vec<u8>,
}

impl Slot {
    /// Opens or creates the file.
    pub fn lock(path: &Path) -> io::Result<Self> {
        let open = || platform::private_file().read(true).write(true).create(true).truncate(false).open(path);
        let file = open().or_else(|error| match path.parent() {
            Some(folder) if error.kind() == ErrorKind::NotFound => {
                platform::create_private_folder(folder).and_then(|()| open())
            }
            _ => Err(error),
        })?;
        Self::hold(file)
    }

    fn hold(file: File) -> io::Result<Self> {
        platform::lock_within(&file, PATIENCE)?;
        let mut content = Vec::with_capacity(4096);
        (&file).take(MAX_BYTES).read_to_end(&mut content)?;
        Ok(Self { file, content })
    }

    /// `None` if the file is new, damaged, or from a later release.
    pub fn value<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice::<Stored<T>>(&self.content)
            .ok()
            .filter(|stored| stored.version == VERSION)
            .map(|stored| stored.data)
    }

    pub fn save<T: Serialize>(mut self, data: &T) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(4096);
        serde_json::to_writer(&mut bytes, &Stored { version: VERSION, data })?;
        bytes.resize(bytes.len().max(self.content.len()), b' ');
        self.file.rewind()?;
        self.file.write_all(&bytes)
    }
}

/// Reads without creating or changing anything.
pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    Slot::hold(platform::open_regular(path).ok()?.0).ok()?.value()
}
