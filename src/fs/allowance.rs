//! How much a hook may read. A repository can hold files of any size, and the hook runs after every tool.

use std::path::Path;

use anyhow::Result;

use crate::error::hinted;
use crate::platform;

/// A file's format, with what it costs to parse.
#[derive(Clone, Copy)]
pub enum Format {
    Json,
    JsonWithComments,
    Toml,
}

impl Format {
    /// The bytes that each may start a value, and the cost of a value or a byte beside plain JSON's.
    fn cost(self) -> (&'static [u8], usize) {
        match self {
            Self::Json => (b",[{", 1),
            Self::JsonWithComments => (b",[{/", 4),
            Self::Toml => (b",[{=.\n", 4),
        }
    }
}

/// What is left to read. One allowance serves all the files of one kind, so many small files cost no more.
pub struct Allowance {
    bytes: usize,
    /// Time and memory go by values: a megabyte of `1,` would take a hundred.
    values: usize,
}

impl Allowance {
    pub fn for_a_repository() -> Self {
        Self { bytes: 768 << 10, values: 8000 }
    }

    pub fn for_the_user() -> Self {
        Self { bytes: 16 << 20, values: 200_000 }
    }

    /// The file's bytes, or `None` if it is not there to be read. It is an error if it is forbidden, or past what is left.
    pub fn read(&mut self, path: &Path, format: Format) -> Result<Option<Vec<u8>>> {
        let exceeded =
            || hinted(format!("{} is past the limit of what a hook reads", path.display()), "make it smaller");
        match platform::read_bounded(path, (self.bytes / format.cost().1) as u64) {
            Ok(Some(bytes)) if self.admits(&bytes, format) => Ok(Some(bytes)),
            Ok(Some(_)) => Err(exceeded()),
            Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => Err(exceeded()),
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                Err(hinted(format!("ctx may not read {}", path.display()), "make it readable"))
            }
            Ok(None) | Err(_) => Ok(None),
        }
    }

    /// Whether there is room for `file`, which then uses that room up.
    pub fn admits(&mut self, file: &[u8], format: Format) -> bool {
        let (marks, weight) = format.cost();
        let values: usize = marks.iter().map(|mark| memchr::memchr_iter(*mark, file).count()).sum();
        let left = self.bytes.checked_sub(file.len() * weight).zip(self.values.checked_sub(values * weight));
        (self.bytes, self.values) = left.unwrap_or_default();
        left.is_some()
    }
}
