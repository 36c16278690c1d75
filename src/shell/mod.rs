//! The command strings that hosts run: writing ctx's own, and reading anyone's.

mod either;
mod forms;
mod redact;
mod words;

use std::env::consts::EXE_EXTENSION;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::env::Env;

pub use either::EitherShell;
pub use forms::{Form, StatusLine, Verb, calls_ctx, is_ctx_hook, is_generated, written_for};
pub use redact::redact;
pub use words::{Word, files_run, words};

/// The shell in which a host runs a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    /// The shell that most hosts use here, and for which advice to the user is written.
    pub const USUAL: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    /// `command`, run with the variable `name` set to `word`. In PowerShell the variable stays set.
    pub fn with_variable(self, name: &str, word: &str, command: &str) -> String {
        match self {
            Self::Posix => format!("{name}={word} {command}"),
            Self::PowerShell => format!("$env:{name}={word}; {command}"),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Posix if cfg!(windows) => "Git Bash",
            Self::Posix => "sh",
            Self::PowerShell => "PowerShell",
        }
    }

    /// `text` as one literal word.
    pub fn quote(self, text: &str) -> String {
        match self {
            Self::Posix => format!("'{}'", text.replace('\'', r"'\''")),
            Self::PowerShell => format!("'{}'", double(text, &words::POWERSHELL_QUOTES)),
        }
    }

    /// `program` in double quotes, relative to `$HOME` if it can be, so that the entry suits other machines.
    pub fn program(self, program: &Path, env: &Env) -> String {
        let relative = program.strip_prefix(&env.home).ok().filter(|_| self.has_home(env));
        let (prefix, path) = relative.map_or(("", program), |rest| ("$HOME/", rest));
        let path = with_slashes(path);
        let (escape, special): (char, &[char]) = match self {
            Self::Posix => ('\\', &['"', '$', '`', '\\']),
            Self::PowerShell => ('`', &['"', '$', '`', '\u{201c}', '\u{201d}', '\u{201e}']),
        };
        let escaped: String =
            path.chars().flat_map(|c| special.contains(&c).then_some(escape).into_iter().chain([c])).collect();
        format!("\"{prefix}{escaped}\"")
    }

    /// `program` with no variable in it, which a host's permission rule would not match.
    pub fn plain_program(self, program: &Path, env: &Env) -> String {
        let short = from_home(program, env).filter(|_| self == Self::Posix && self.has_home(env));
        let whole = with_slashes(program);
        short.unwrap_or_else(|| if needs_no_quotes(&whole) { whole } else { self.quote(&whole) })
    }

    /// Whether this shell's `$HOME` is the user's. Git Bash prefers HOME, then a company's home drive, to the profile.
    fn has_home(self, env: &Env) -> bool {
        if !cfg!(windows) || self == Self::PowerShell {
            return true;
        }
        let drive = || Some(Path::new(env.var("HOMEDRIVE")?).join(env.var("HOMEPATH")?));
        env.var("HOME").map(PathBuf::from).or_else(drive).is_none_or(|its_home| its_home == env.home)
    }

    /// A process that runs `script` as a host would.
    pub fn command(self, script: &str, env: &Env) -> Command {
        let (program, flags): (_, &[&str]) = match self {
            Self::Posix => ("/bin/sh".into(), &["-c"]),
            Self::PowerShell => (env.which("pwsh").unwrap_or_else(|| "powershell".into()), &["-NoProfile", "-Command"]),
        };
        let mut command = Command::new(program);
        command.args(flags).arg(script);
        command
    }
}

/// Windows takes forward slashes too, and no shell drops them.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// `program` as `~/...`, if that needs no quotes.
pub fn from_home(program: &Path, env: &Env) -> Option<String> {
    let rest = with_slashes(program.strip_prefix(&env.home).ok()?);
    needs_no_quotes(&rest).then(|| format!("~/{rest}"))
}

fn needs_no_quotes(path: &str) -> bool {
    path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c) || (cfg!(windows) && c == ':'))
}

fn double(text: &str, marks: &[char]) -> String {
    text.chars().flat_map(|c| marks.contains(&c).then_some(c).into_iter().chain([c])).collect()
}

/// The binary that one of ctx's entries names, spelled as this system spells it: texts are made from it and compared.
pub fn path_of(program: &str, env: &Env) -> PathBuf {
    let path = below_home(program).map_or_else(|| program.into(), |rest| env.home.join(rest));
    as_program(path.components().collect())
}

fn below_home(word: &str) -> Option<&str> {
    ["~/", "$HOME/", "${HOME}/"].into_iter().find_map(|prefix| word.strip_prefix(prefix))
}

/// Windows' shells add the `.exe` that a command leaves out.
fn as_program(path: PathBuf) -> PathBuf {
    if path.extension().is_none() && !path.is_file() { path.with_extension(EXE_EXTENSION) } else { path }
}

/// The file that `word` names, if it exists. The outer `None` means that only the shell can tell.
pub fn locate(word: &str, env: &Env) -> Option<Option<PathBuf>> {
    let in_home = below_home(word);
    if in_home.unwrap_or(word).contains(['$', '`', '*', '%']) {
        return None;
    }
    let path = in_home.map_or_else(|| PathBuf::from(word), |rest| env.home.join(rest));
    match (path.is_absolute(), word.contains(['/', '\\'])) {
        (true, _) => Some(Some(as_program(path)).filter(|path| path.is_file())),
        (false, false) => Some(env.which(word)),
        // Relative to whichever project is open, unless it names a drive of another system.
        (false, true) => word.contains(':').then_some(None),
    }
}
