//! The `hooks` object, which these hosts' settings share.

use std::process::Command;

use serde_json::{Value, json};

use super::Shape;
use crate::env::Env;
use crate::host::Host;
use crate::jsonc::{Document, child};
use crate::shell;

pub const HOOKS: &str = "/hooks";
pub const STATUS_LINE: &str = "/statusLine";
pub const STATUS_COMMAND: &str = "/statusLine/command";
const POWERSHELL: &str = "powershell";

pub const HOOK: shell::Verb =
    shell::Verb { name: "hook", takes: |argument| argument == "--plugin" || crate::host::named(argument).is_some() };

/// The hook with any flags, including those that only a later ctx has.
const HOOK_WITH_ANY_FLAGS: shell::Verb =
    shell::Verb { name: "hook", takes: |argument| argument.starts_with("--") || (HOOK.takes)(argument) };

/// One entry of `hooks.<event>[group].hooks[index]`.
#[derive(Debug, Clone)]
pub struct Handler<'d> {
    pub event: &'d str,
    pub group: usize,
    pub index: usize,
    pub matcher: Option<&'d str>,
    pub value: &'d Value,
}

impl Handler<'_> {
    pub fn group_pointer(&self) -> String {
        child(&child(HOOKS, self.event), self.group)
    }

    pub fn pointer(&self) -> String {
        child(&child(&self.group_pointer(), "hooks"), self.index)
    }

    /// The command as a shell would be given it, also for an entry with separate `args`.
    pub fn command(&self) -> Option<String> {
        let command = self.value.get("command")?.as_str()?;
        Some(match self.value.get("args").and_then(Value::as_array) {
            Some(arguments) => {
                let words = [command].into_iter().chain(arguments.iter().filter_map(Value::as_str));
                words.map(|word| shell::Shell::Posix.quote(word)).collect::<Vec<_>>().join(" ")
            }
            None => command.to_owned(),
        })
    }

    /// Whether the host starts its program with no shell.
    pub fn is_direct(&self) -> bool {
        self.value["args"].is_array()
    }

    /// A process that runs it as `host` would.
    pub fn process(&self, host: &dyn Host, env: &Env) -> Option<Command> {
        let command = self.value["command"].as_str()?;
        let Some(arguments) = self.value["args"].as_array() else { return Some(host.shell_command(command, env)) };
        let mut process = Command::new(command);
        process.args(arguments.iter().filter_map(Value::as_str));
        Some(process)
    }

    /// The program, if this entry is ctx's and nothing else.
    pub fn ctx_program(&self) -> Option<String> {
        shell::is_ctx_hook(&self.command()?, HOOK)
    }

    /// Whether it runs ctx's hook: alone, as part of the user's own command, or with a later ctx's flags.
    pub fn calls_ctx(&self) -> bool {
        let Some(command) = self.command() else { return false };
        // Other programs are named `ctx` too, so unknown flags count only beside the name of a host.
        let names_a_host =
            || shell::words(&command, shell::Shell::Posix).iter().any(|word| crate::host::named(&word.text).is_some());
        shell::calls_ctx(&command, HOOK) || (names_a_host() && shell::calls_ctx(&command, HOOK_WITH_ANY_FLAGS))
    }

    /// Whether ctx wrote the command, as opposed to a person who typed one that does the same.
    pub fn is_generated(&self) -> bool {
        if self.is_direct() {
            return self.value["shell"] == POWERSHELL && self.ctx_program().is_some();
        }
        self.command().is_some_and(|command| shell::is_generated(&command))
    }

    /// Whether a later ctx added it: a generated command, on an event or with a matcher that this one never uses.
    pub fn is_from_a_later_ctx(&self, shape: &Shape) -> bool {
        let is_known_event =
            shape.events.contains(&self.event) || shape.needs.iter().any(|set| set.contains(&self.event));
        (!is_known_event || self.matcher.is_some()) && self.is_generated()
    }
}

pub fn handlers(settings: &Document) -> Vec<Handler<'_>> {
    fn items(list: Option<&Value>) -> impl Iterator<Item = (usize, &Value)> {
        list.and_then(Value::as_array).into_iter().flatten().enumerate()
    }
    let mut found = Vec::new();
    for (event, groups) in settings.get(HOOKS).and_then(Value::as_object).into_iter().flatten() {
        for (group, members) in items(Some(groups)) {
            let matcher = members.get("matcher").and_then(Value::as_str).filter(|matcher| !["", "*"].contains(matcher));
            found.extend(items(members.get("hooks")).map(|(index, value)| Handler {
                event,
                group,
                index,
                matcher,
                value,
            }));
        }
    }
    found
}

/// The keys of an entry that decide how its command is run.
pub const LAUNCH_KEYS: [&str; 2] = ["shell", "args"];

/// ctx's entry, as it is installed. It names its `shell` where the host could otherwise choose a wrong one.
pub fn handler(shape: &Shape, command: &str, shell: Option<shell::Shell>) -> Value {
    let mut handler = json!({"type": "command", "command": command, "timeout": shape.timeout});
    if shape.names_hooks {
        handler["name"] = "ctx".into();
    }
    if shape.names_shell && shell == Some(shell::Shell::PowerShell) {
        handler["shell"] = POWERSHELL.into();
    }
    handler
}

/// The same for a host that starts `program` itself.
pub fn direct_handler(shape: &Shape, program: &str, host: &str) -> Value {
    // Only a version that does not know `args` reads the shell. In bash, a path with an apostrophe would be a syntax
    // error, whose exit code blocks the user's prompt.
    let mut handler = handler(shape, program, Some(shell::Shell::PowerShell));
    handler["args"] = json!([HOOK.name, host]);
    handler
}

/// Keys that ctx edits and that hold the wrong type, each as "`key` should be ...".
pub fn wrong_shapes(settings: &Document, shape: &Shape) -> Vec<String> {
    let mut wrong = Vec::new();
    if shape.unwrap_line.is_some() && settings.get(STATUS_LINE).is_some() && settings.get_str(STATUS_COMMAND).is_none()
    {
        wrong.push("`statusLine` should be an object with a `command`".to_owned());
    }
    match settings.get(HOOKS) {
        Some(Value::Object(events)) => {
            // Events are capitalised; a host may keep switches of its own beside them.
            let broken =
                events.iter().filter(|(event, groups)| event.starts_with(char::is_uppercase) && !groups.is_array());
            wrong.extend(broken.map(|(event, _)| format!("`hooks.{event}` should be an array")));
        }
        Some(_) => wrong.push("`hooks` should be an object".to_owned()),
        None => {}
    }
    wrong
}
