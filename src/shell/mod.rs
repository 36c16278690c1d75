//! The command strings that hosts run: writing ctx's own, and reading anyone's.

mod forms;
mod words;

use std::path::Path;
use std::process::Command;

use crate::env;

pub use forms::{Form, StatusLine, calls_ctx, is_ctx_hook};
pub use words::{Word, program_of, redact, words};

/// The shell in which a host runs a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    /// `text` as one literal word.
    pub fn quote(self, text: &str) -> String {
        match self {
            Self::Posix => format!("'{}'", text.replace('\'', r"'\''")),
            Self::PowerShell => format!("'{}'", double(text, &words::POWERSHELL_QUOTES)),
        }
    }

    /// `program` in double quotes, relative to `$HOME` if it can be, so that the entry suits other machines.
    pub fn program(self, program: &Path, home: &Path) -> String {
        let relative = program.strip_prefix(home).ok().filter(|_| self.has_home(home));
        let (prefix, path) = relative.map_or(("", program), |rest| ("$HOME/", rest));
        let path = path.to_string_lossy();
        let path = if cfg!(windows) { path.replace('\\', "/") } else { path.into_owned() };
        let (escape, special): (char, &[char]) = match self {
            Self::Posix => ('\\', &['"', '$', '`', '\\']),
            Self::PowerShell => ('`', &['"', '$', '`', '\u{201c}', '\u{201d}', '\u{201e}']),
        };
        let escaped: String =
            path.chars().flat_map(|c| special.contains(&c).then_some(escape).into_iter().chain([c])).collect();
        format!("\"{prefix}{escaped}\"")
    }

    /// Whether this shell's `$HOME` is `home`. Git Bash prefers HOME, then a company's home drive, to the profile.
    fn has_home(self, home: &Path) -> bool {
        if !cfg!(windows) || self == Self::PowerShell {
            return true;
        }
        let drive = || Some(env::var("HOMEDRIVE")? + &env::var("HOMEPATH")?);
        env::var("HOME").or_else(drive).is_none_or(|its_home| Path::new(&its_home) == home)
    }

    /// A process that runs `script` as a host would.
    pub fn command(self, script: &str) -> Command {
        let (program, flags): (_, &[&str]) = match self {
            Self::Posix if cfg!(windows) => (git_bash().unwrap_or_else(|| "bash".into()), &["-c"]),
            Self::Posix => ("/bin/sh".into(), &["-c"]),
            Self::PowerShell => {
                (env::which("pwsh").unwrap_or_else(|| "powershell".into()), &["-NoProfile", "-Command"])
            }
        };
        let mut command = Command::new(program);
        command.args(flags).arg(script);
        command
    }
}

fn double(text: &str, marks: &[char]) -> String {
    text.chars().flat_map(|c| marks.contains(&c).then_some(c).into_iter().chain([c])).collect()
}

/// Git for Windows' bash, found as Claude Code finds it.
pub fn git_bash() -> Option<std::path::PathBuf> {
    let beside_git = || Some(env::which("git")?.parent()?.parent()?.join("bin/bash.exe"));
    let standard = || Some(env::path_var("ProgramFiles")?.join("Git/bin/bash.exe"));
    [env::path_var("CLAUDE_CODE_GIT_BASH_PATH"), beside_git(), standard()]
        .into_iter()
        .flatten()
        .find(|bash| bash.is_file())
}
