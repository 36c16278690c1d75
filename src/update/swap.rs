//! Tries a binary, and puts it in the place of the running one, which is kept for a rollback.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::release::Archive;
use crate::env::{BINARY_NAME, Dirs};
use crate::error::hinted;
use crate::settings::atomic::{self, Access};
use crate::setup::{SetupLock, binary};

/// Generous, because a virus scanner may hold up a new program's first start.
const TRIAL_PATIENCE: Duration = Duration::from_secs(30);

pub struct Swap {
    program: PathBuf,
    previous: PathBuf,
    /// Not in the temporary folder, where running a program may be forbidden.
    workshop: PathBuf,
    _lock: SetupLock,
}

impl Swap {
    pub fn begin(program: &Path, dirs: &Dirs) -> Result<Self> {
        let (lock, folder) = (SetupLock::take(dirs)?, binary::previous(dirs));
        // Under the lock the name can be fixed, so this clears what a kill left.
        let workshop = folder.join("incoming");
        let _ = fs::remove_dir_all(&workshop);
        fs::create_dir_all(&workshop).with_context(|| format!("could not create {}", workshop.display()))?;
        Ok(Self { program: program.to_owned(), previous: folder.join(BINARY_NAME), workshop, _lock: lock })
    }

    pub fn update(self, archive: &Archive, version: &str) -> Result<()> {
        let candidate = archive.unpack(&self.workshop)?;
        let found = self.try_out(&candidate).context("the new binary does not work here")?;
        ensure!(found == version, "the release is listed as {version}, but its binary is {found}");
        let (new, old) = (read(&candidate)?, read(&self.program)?);
        // A reinstall must not cost the way back.
        if new != old {
            atomic::write(&self.previous, &old, Access::Executable)?;
        }
        atomic::write(&self.program, &new, Access::Executable)
    }

    /// Exchanges the two binaries, and returns the version that is now in place.
    pub fn roll_back(self) -> Result<String> {
        if !self.previous.exists() {
            return Err(hinted("there is no previous version to return to", "ctx keeps one at each `ctx update`"));
        }
        let version = self.try_out(&self.previous).context("the previous binary does not work")?;
        let (wanted, unwanted) = (read(&self.previous)?, read(&self.program)?);
        // In this order a kill cannot lose the one that is wanted.
        atomic::write(&self.program, &wanted, Access::Executable)?;
        atomic::write(&self.previous, &unwanted, Access::Executable)?;
        Ok(version)
    }

    /// Runs `candidate` as a host and as a person would, and returns its version.
    fn try_out(&self, candidate: &Path) -> Result<String> {
        self.run(candidate, &["hook", "claude"])?;
        let said = self.run(candidate, &["--version"])?;
        Ok(said.trim().strip_prefix("ctx ").context("it does not call itself ctx")?.to_owned())
    }

    fn run(&self, candidate: &Path, arguments: &[&str]) -> Result<String> {
        // A file, unlike a pipe, cannot keep anyone waiting.
        let output = self.workshop.join("output");
        let mut child = Command::new(candidate)
            .args(arguments)
            .env("CTX_HOME", &self.workshop)
            .stdin(Stdio::null())
            .stdout(fs::File::create(&output)?)
            .stderr(Stdio::null())
            .spawn()?;
        let started = Instant::now();
        while started.elapsed() < TRIAL_PATIENCE {
            if let Some(status) = child.try_wait()? {
                ensure!(status.success(), "`ctx {}` failed ({status})", arguments.join(" "));
                return Ok(String::from_utf8_lossy(&read(&output)?).into_owned());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = child.kill().and_then(|()| child.wait());
        bail!("`ctx {}` did not finish", arguments.join(" "))
    }
}

impl Drop for Swap {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.workshop);
        // Only if it is empty.
        let _ = fs::remove_dir(self.previous.with_file_name(""));
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("could not read {}", path.display()))
}
