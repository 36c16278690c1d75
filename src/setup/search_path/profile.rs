//! Unix keeps PATH in the shell's start-up file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::fs::atomic::{self, Access};
use crate::fs::settings::{obstacle, read_bytes};
use crate::process;
use crate::shell::Shell;

const ZSH_TIMEOUT: Duration = Duration::from_secs(2);

/// One line at the end of a shell's start-up file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PathChange {
    pub profile: PathBuf,
    pub line: String,
    created_profile: bool,
    /// The profile had no final newline.
    ended_open: bool,
}

/// Where zsh looks for `.zshrc`. People set ZDOTDIR in `.zshenv` without exporting it, so only zsh can say.
fn zsh_folder(zsh: &str, env: &Env) -> PathBuf {
    let usual = env.path_var("ZDOTDIR").unwrap_or_else(|| env.home.clone());
    let ask = || {
        // The first line break ends whatever `.zshenv` prints.
        let said = process::run_within(Command::new(zsh).args(["-c", r#"printf '\n%s' "$ZDOTDIR""#]), "", ZSH_TIMEOUT);
        Some(PathBuf::from(said.ok()?.text().rsplit('\n').next()?)).filter(|folder| folder.is_absolute())
    };
    usual.join(".zshenv").exists().then(ask).flatten().unwrap_or(usual)
}

impl PathChange {
    pub fn new(folder: &Path, env: &Env) -> Self {
        let folder = Shell::Posix.program(folder, env);
        let shell = env.var("SHELL").unwrap_or_default();
        let export = format!("export PATH={folder}:\"$PATH\"");
        let (profile, line) = match shell.rsplit('/').next() {
            Some("fish") => {
                let config = env.path_var("XDG_CONFIG_HOME").unwrap_or_else(|| env.home.join(".config"));
                (config.join("fish/conf.d/ctx.fish"), format!("set -gx PATH {folder} $PATH"))
            }
            Some("zsh") => (zsh_folder(shell, env).join(".zshrc"), export),
            Some("bash") if !cfg!(target_os = "macos") => (env.home.join(".bashrc"), export),
            Some("bash") if env.home.join(".bash_profile").exists() => (env.home.join(".bash_profile"), export),
            _ => (env.home.join(".profile"), export),
        };
        let text = read_bytes(&profile).ok().flatten();
        let ended_open = text.as_ref().and_then(|text| text.last()).is_some_and(|last| *last != b'\n');
        Self { profile, line, created_profile: text.is_none(), ended_open }
    }

    /// What to do, in words that also serve someone who does it by hand.
    pub fn describe(&self, env: &Env) -> String {
        format!("add `{}` to {}", crate::text::printable(&self.line), self.place(env))
    }

    pub fn place(&self, env: &Env) -> String {
        env.show(&self.profile)
    }

    fn addition(&self) -> String {
        format!("{} # added by ctx\n", self.line)
    }

    fn position_in(&self, text: &[u8]) -> Option<usize> {
        memchr::memmem::rfind(text, self.addition().as_bytes())
    }

    /// `None` if the file cannot be read.
    fn is_there(&self) -> Option<bool> {
        Some(self.position_in(&read_bytes(&self.profile).ok()?.unwrap_or_default()).is_some())
    }

    pub fn is_made(&self) -> bool {
        self.is_there() == Some(true)
    }

    /// Whether it is missing, and ctx can make it.
    pub fn is_needed(&self) -> bool {
        obstacle(&self.profile).is_none() && self.is_there() == Some(false)
    }

    pub fn apply(&self, env: &Env) -> Result<()> {
        if !self.is_needed() {
            return Ok(());
        }
        self.record(env)?;
        let text = read_bytes(&self.profile)?.unwrap_or_default();
        let gap: &[u8] = if self.ended_open { b"\n" } else { b"" };
        atomic::write(&self.profile, &[&text, gap, self.addition().as_bytes()].concat(), Access::Keep)
    }

    pub fn revert(&self) -> Result<()> {
        let mut text = read_bytes(&self.profile)?.unwrap_or_default();
        let Some(start) = self.position_in(&text) else { return Ok(()) };
        text.drain(start..start + self.addition().len());
        if self.ended_open && start == text.len() {
            text.pop();
        }
        if text.is_empty() && self.created_profile {
            atomic::remove(&self.profile)
        } else {
            atomic::write(&self.profile, &text, Access::Keep)
        }
    }
}
