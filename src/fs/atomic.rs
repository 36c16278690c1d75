//! The one writer of files that matter: each is wholly old or wholly new, whatever happens.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::platform;

/// The extension of everything that ctx has not finished writing.
pub const TEMPORARY: &str = "ctx-tmp";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// As the file was; private if it is new.
    Keep,
    Executable,
}

/// New content that is on disk beside its target, and not yet in its place.
pub struct Staged {
    temporary: PathBuf,
    target: PathBuf,
}

/// Callers hold ctx's setup lock, so the temporary name can be fixed: a rerun clears what a kill left.
pub fn stage(path: &Path, bytes: &[u8], access: Access) -> io::Result<Staged> {
    let target = platform::real_path(path).unwrap_or_else(|_| path.to_owned());
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let staged = Staged { temporary: target.with_file_name(format!(".{name}.{TEMPORARY}")), target };
    if let Some(folder) = staged.target.parent() {
        fs::create_dir_all(folder)?;
    }
    let _ = fs::remove_file(&staged.temporary);
    let mut file = platform::private_file().write(true).create_new(true).open(&staged.temporary)?;
    fault_point()?;
    file.write_all(bytes)?;
    match (access, fs::metadata(&staged.target)) {
        (Access::Executable, _) => platform::make_executable(&file)?,
        (Access::Keep, Ok(old)) => platform::inherit_access(&file, &staged.target, &old)?,
        (Access::Keep, Err(_)) => {}
    }
    file.sync_all()?;
    Ok(staged)
}

impl Staged {
    pub fn commit(self) -> io::Result<()> {
        platform::replace(&self.temporary, &self.target)?;
        fault_point()
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

pub fn write(path: &Path, bytes: &[u8], access: Access) -> Result<()> {
    stage(path, bytes, access).and_then(Staged::commit).with_context(|| format!("could not write {}", path.display()))
}

/// Removes a file if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = fault_point().and_then(|()| fs::remove_file(path));
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("could not remove {}", path.display())),
    }
}

/// Removes every file that can be removed, and returns the first failure.
pub fn remove_all(paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    paths.into_iter().map(|path| remove(&path)).collect::<Vec<_>>().into_iter().collect()
}

/// In debug builds, `CTX_TEST_FAULT=kill:N` or `full:N` fails the Nth step of writing.
fn fault_point() -> io::Result<()> {
    #[cfg(debug_assertions)]
    {
        use std::sync::atomic::{AtomicU32, Ordering};
        static STEP: AtomicU32 = AtomicU32::new(1);
        let step = STEP.fetch_add(1, Ordering::Relaxed);
        match std::env::var("CTX_TEST_FAULT").ok() {
            Some(fault) if fault == format!("kill:{step}") => std::process::exit(137),
            Some(fault) if fault == format!("full:{step}") => return Err(io::ErrorKind::StorageFull.into()),
            _ => {}
        }
    }
    Ok(())
}
