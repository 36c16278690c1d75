//! The host's process that a hook or a command runs under.

use serde::{Deserialize, Serialize};

use super::Host;
use crate::env::Env;
use crate::platform;

/// A host runs a command through a shell, and the user's own script may add others.
const GENERATIONS: usize = 5;
/// Programs whose first plain argument is the script that they run.
const INTERPRETERS: [&str; 2] = ["node", "bun"];
/// What may stand between a host and its hook.
const SHELLS: [&str; 12] =
    ["sh", "ash", "bash", "dash", "zsh", "ksh", "fish", "tcsh", "nu", "cmd", "powershell", "pwsh"];

/// Numbers are used again, in containers all the time, so a process is also known by when it began.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    number: u32,
    began: Option<u64>,
}

impl ProcessId {
    fn of(number: u32) -> Self {
        Self { number, began: platform::start_of(number) }
    }

    /// `None` where the system does not say when a process began.
    pub fn unique_name(self) -> Option<String> {
        self.began.map(|began| format!("{}-{began}", self.number))
    }

    pub fn is_running(self) -> bool {
        platform::is_running(self.number) && Self::of(self.number) == self
    }
}

pub struct Process {
    pub id: ProcessId,
    /// Absent where the system does not show them.
    pub arguments: Option<Vec<String>>,
    /// The place where one conversation follows another: the terminal's first process, or an editor's one tab.
    /// Absent for a server, which may hold the conversations of many terminals at once, and on Windows for a host that
    /// does not name its process.
    pub seat: Option<ProcessId>,
}

impl dyn Host + '_ {
    /// The process of this host that the running one was started from, if it can be found.
    pub fn process(&self, env: &Env) -> Option<Process> {
        match self.profile().pid_variable {
            Some(variable) => env.var(variable)?.parse().ok().map(|number| self.open(number)),
            None => self.ancestor(),
        }
    }

    /// The nearest process above the running one whose command line is this host's.
    pub fn ancestor(&self) -> Option<Process> {
        let is_host =
            |number: &u32| platform::arguments_of(*number).is_some_and(|words| runs(&words, self.profile().name));
        ancestors().find(is_host).map(|number| self.open(number))
    }

    /// The command line of the host that runs this hook. `None` means that it may have any flags.
    ///
    /// A host under another name is taken to be the nearest process above that is not a shell.
    pub fn command_line(&self, env: &Env) -> Option<Vec<String>> {
        match self.process(env).or_else(|| self.ancestor()) {
            Some(process) => process.arguments,
            None => first_but_shells(ancestors().map(platform::arguments_of)),
        }
    }

    fn open(&self, number: u32) -> Process {
        let id = ProcessId::of(number);
        let terminal = platform::terminal_leader_of(number).map(ProcessId::of);
        // A host that names its process has one conversation in each.
        let seat = terminal.or(self.profile().pid_variable.map(|_| id));
        Process { id, arguments: platform::arguments_of(number), seat }
    }
}

/// The nearest first.
fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(std::process::id()), |child| platform::parent_of(*child)).skip(1).take(GENERATIONS)
}

/// One that cannot be read ends the search, since it may be the host's.
fn first_but_shells(command_lines: impl Iterator<Item = Option<Vec<String>>>) -> Option<Vec<String>> {
    // A login shell's name starts with a dash.
    let is_shell = |program: &String| SHELLS.contains(&name_of(program).trim_start_matches('-'));
    command_lines.map_while(|words| words).find(|words| !words.first().is_some_and(is_shell))
}

/// A program's name without its folder or ending. It is in lower case, since macOS and Windows run `Codex` too.
fn name_of(program: &str) -> String {
    let file = program.rsplit(['/', '\\']).next().unwrap_or(program);
    file.rsplit_once('.').map_or(file, |(stem, _)| stem).to_ascii_lowercase()
}

/// Whether a command line runs the program called `name`, by itself or as a script.
fn runs(words: &[String], name: &str) -> bool {
    let names = words.iter().filter(|word| !word.starts_with('-')).map(|word| name_of(word));
    let program = names.take(2).find(|program| !INTERPRETERS.contains(&program.as_str())).unwrap_or_default();
    // `codex-x86_64` is Codex, and `pip` is not pi.
    program.strip_prefix(name).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_host_is_its_own_program_or_a_script_and_never_an_argument() {
        let is_gemini = |line: &str| runs(&words(line), "gemini");
        assert!(is_gemini("/usr/bin/gemini -p hello") && is_gemini("node --max-old-space-size=9 /lib/gemini.js"));
        assert!(!is_gemini("bash -c gemini") && !is_gemini("node server.js gemini"));
        assert!(is_gemini(r"C:\nodejs\NODE.EXE C:\npm\bundle\gemini.js") && is_gemini("Gemini"));
    }

    #[test]
    fn a_host_of_any_name_is_found_above_its_shells_but_not_above_a_process_that_is_hidden() {
        let found = |lines: &[Option<&str>]| first_but_shells(lines.iter().map(|line| line.map(words)));
        let shells = [Some("/bin/sh -c hook"), Some("-zsh"), Some(r"C:\Windows\PowerShell.exe -Command hook")];
        assert_eq!(found(&[&shells[..], &[Some("agent -p work"), None]].concat()), Some(words("agent -p work")));
        assert_eq!(found(&[&shells[..], &[None, Some("tmux")]].concat()), None);
        assert_eq!(found(&shells), None);
    }
}
