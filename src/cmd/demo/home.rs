//! The demo's temporary home, and the only way in which the demo starts a program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::env::Env;
use crate::host::claude::demo::{self, HOST, Home as _, KEPT_VARIABLES};
use crate::host::json_hooks::Handler;
use crate::process;
use crate::setup::binary::START_TIMEOUT;

pub struct Home {
    env: Env,
    folder: TempDir,
}

impl Home {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir().context("could not make a temporary home")?;
        let home = Self { env: Env::capture()?, folder };
        [home.project(), home.transcripts()].iter().try_for_each(fs::create_dir_all)?;
        Ok(home)
    }

    /// Runs this binary, and returns what it printed.
    pub fn ctx(&self, arguments: &str) -> Result<String> {
        output_of(&mut self.confine(Command::new(std::env::current_exe()?)), arguments)
    }

    /// The same for a command that would start the agents that it finds on PATH.
    pub fn ctx_without_agents(&self, arguments: &str) -> Result<String> {
        output_of(self.confine(Command::new(std::env::current_exe()?)).env_remove("PATH"), arguments)
    }

    /// Keeps `command` away from the real home and the real settings.
    fn confine(&self, mut command: Command) -> Command {
        let kept = ["PATH", "SystemRoot", "PATHEXT"].into_iter().chain(KEPT_VARIABLES);
        command.env_clear().envs(kept.filter_map(|name| Some((name, self.env.var(name)?))));
        command.envs(["HOME", "USERPROFILE", "TMPDIR", "TEMP"].map(|name| (name, self.folder.path())));
        command.env("CTX_HOME", self.folder.path().join("ctx")).current_dir(self.project());
        command
    }
}

fn output_of(ctx: &mut Command, arguments: &str) -> Result<String> {
    let output =
        ctx.args(arguments.split(' ')).envs(console::colors_enabled().then_some(("CLICOLOR_FORCE", "1"))).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`ctx {arguments}` failed: {}", complaint.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl demo::Home for Home {
    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn project(&self) -> PathBuf {
        self.folder.path().join("shop")
    }

    fn now_seconds(&self) -> u64 {
        self.env.now_ms / 1000
    }

    fn run_hook(&self, hook: &Handler<'_>, input: &Value) -> Result<String> {
        let mut command = self.confine(hook.process(HOST, &self.env).context("a hook has no command")?);
        Ok(process::run_within(&mut command, &input.to_string(), START_TIMEOUT)?.text())
    }
}
