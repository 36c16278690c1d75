//! ctx's entries in Claude Code's settings: reading them, and running them as the host does.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{HOOK, Home, Output, SETTINGS, fixture, run, system};

const ANY_HOME: &str = "<home>";

impl Home {
    /// The hook that ctx writes here. On Windows it is what a first install writes, and `tests/release` runs that.
    pub fn our_hook(&self) -> Value {
        static FIRST: LazyLock<String> = LazyLock::new(|| {
            let home = Home::new();
            home.install("--no-plugin");
            home.without_its_path(home.hook_in(SETTINGS).to_string())
        });
        if cfg!(windows) {
            serde_json::from_str(&FIRST.replace(ANY_HOME, &self.in_entries())).unwrap()
        } else {
            json!({"type": "command", "command": HOOK, "timeout": 5})
        }
    }

    /// The first hook of SessionStart.
    pub fn hook_in(&self, file: &str) -> Value {
        self.json(file)["hooks"]["SessionStart"][0]["hooks"][0].take()
    }

    fn in_entries(&self) -> String {
        self.root.to_str().unwrap().replace('\\', "/")
    }

    fn without_its_path(&self, text: String) -> String {
        if cfg!(windows) { text.replace(&self.in_entries(), ANY_HOME) } else { text }
    }

    /// The settings' text, to compare with another home's. Only on Windows may an entry name the home.
    pub fn settings(&self) -> String {
        self.without_its_path(self.read(SETTINGS))
    }

    /// Takes the settings of another machine, on which the home has the same path.
    pub fn sync_from(&self, other: &Home) {
        self.write(SETTINGS, other.settings().replace(ANY_HOME, &self.in_entries()));
    }

    /// Edits every copy of `from` in the settings. On Windows, a status line or a rule is there once for each shell.
    #[track_caller]
    pub fn edit_for_each_shell(&self, from: &str, to: &str) {
        assert!(self.read(SETTINGS).contains(from));
        self.write(SETTINGS, self.read(SETTINGS).replace(from, to));
    }

    /// Whether `file` has ctx's hooks for Claude Code.
    pub fn has_hooks(&self, file: &str) -> bool {
        let groups = self.json(file)["hooks"]["Stop"].take();
        groups.as_array().is_some_and(|groups| groups.iter().any(|group| group["hooks"][0] == self.our_hook()))
    }

    /// Replaces one of ctx's hooks with one that a person might have typed.
    pub fn outdate_a_hook(&self) {
        let typed = format!("\"$HOME/{}\" hook claude", system::BINARY);
        let (text, hook) = (self.read(SETTINGS), json!({"type": "command", "command": typed, "timeout": 5}));
        let spell = |hook: Value| {
            if text.contains("\n ") { format!("{hook:#}").replace('\n', "\n          ") } else { hook.to_string() }
        };
        assert!(text.contains(&spell(self.our_hook())), "{text}");
        self.write(SETTINGS, text.replacen(&spell(self.our_hook()), &spell(hook), 1));
    }

    pub fn status_line(&self) -> String {
        self.status_line_in(SETTINGS)
    }

    pub fn status_line_in(&self, file: &str) -> String {
        self.json(file)["statusLine"]["command"].as_str().unwrap().to_owned()
    }

    /// The user's own command in ctx's status line.
    #[track_caller]
    pub fn earlier_line(&self) -> Option<String> {
        earlier_line_in(&self.status_line())
    }

    /// Runs a command in the shell that users and hosts have here. Lines end in LF.
    pub fn run_line(&self, line: &str, input: &str) -> Output {
        let (shell, flags) = system::shell();
        let output = run(self.command(shell).args(flags).arg(line), input);
        Output { stdout: output.stdout.replace("\r\n", "\n"), ..output }
    }

    /// Runs a hook at the start of a conversation. One with `args` gets no shell.
    pub fn run_hook(&self, hook: &Value) -> Output {
        let (command, event) = (hook["command"].as_str().unwrap(), fixture("claude/session-start-startup.json"));
        match hook["args"].as_array() {
            Some(arguments) => run(self.command(command).args(arguments.iter().filter_map(Value::as_str)), event),
            None => self.run_line(command, &event),
        }
    }
}

/// The shell itself takes the quotes off.
#[cfg(unix)]
#[track_caller]
pub fn earlier_line_in(line: &str) -> Option<String> {
    assert!(line.contains(r#"/bin/ctx" statusline"#), "not ctx's line: {line}");
    let (_, quoted) = line.split_once("${BASH:+-c} ")?;
    Some(run(std::process::Command::new("/bin/sh").args(["-c", &format!("printf %s {quoted}")]), "").ok().stdout)
}

/// `tests/release` runs these forms in PowerShell and Git Bash.
#[cfg(windows)]
#[track_caller]
pub fn earlier_line_in(line: &str) -> Option<String> {
    match ctx::StatusLine::of(line) {
        ctx::StatusLine::Ours { earlier, .. } => earlier,
        _ => panic!("not ctx's line: {line}"),
    }
}
