//! Files on disk: the one atomic writer, and settings files that other programs write too.

pub mod allowance;
pub mod atomic;
pub mod settings;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::platform::real_path;

/// The one name of `path`, by which paths are compared: as far as it exists, its links are followed, and on macOS
/// and Windows its letters get the case that they have on the disk.
pub fn resolve(path: &Path) -> PathBuf {
    let through = |known: &Path| Some(real_path(known).ok()?.iter().chain(path.strip_prefix(known).ok()?).collect());
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}

/// `path` in the case that it has on the disk. One that goes through a link stays as it is, since the link may move.
pub fn in_real_case(path: &Path) -> PathBuf {
    let lower = |path: &Path| path.to_string_lossy().to_lowercase();
    Some(resolve(path)).filter(|real| lower(real) == lower(path)).unwrap_or_else(|| path.to_owned())
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a == b || resolve(a) == resolve(b)
}

/// What is in `folder`; nothing if it cannot be read.
pub fn list(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn modified(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().ok()?.modified().ok()
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// A file name that stands for `path`.
pub fn key_of(path: &Path) -> String {
    digest(path.as_os_str().as_encoded_bytes())[..16].to_owned()
}
