//! Whether Claude Code would stop to ask. ctx sends the model only where it can see that the way is open.

use std::path::Path;

use anyhow::Result;

use serde_json::Value;

use crate::env::Env;
use crate::error::hinted;
use crate::host::claude::Claude;
use crate::host::claude::limit::launch::Launch;
use crate::host::claude::process::{Arguments, json_or_file};
use crate::host::claude::settings::{Layers, NOTES_RULE, POWERSHELL_RECALL_RULE, RECALL_RULE};
use crate::host::claude::transcript::first_tools;
use crate::host::{Edits, Event, Host, Permissions};
use crate::shell::{self, Shell};

/// Rules that cover the notes wherever the agent works. A bare `Edit` covers no new file.
const COVER_THE_NOTES: [&str; 3] = [NOTES_RULE.value, "Write", "Edit(//**)"];
/// Below these the host asks whatever the rules say, except in its own worktrees.
const SENSITIVE: [&str; 5] = [".claude", ".git", ".husky", ".idea", ".vscode"];

struct Rules {
    allowed: Vec<String>,
    /// The rules that deny or ask. They beat the others.
    stopped: Vec<String>,
}

impl Rules {
    fn in_force(project: &Path, env: &Env) -> Result<Self> {
        let arguments = Arguments::of_the_host(env);
        let layers = Layers::read_in_a_hook(env, project, &Launch::read(arguments.as_ref(), env).unread)?;
        let flag = arguments.as_ref().and_then(|arguments| json_or_file(arguments.value("--settings")?, env));
        let is_locked = layers.managed().any(|policy| policy["allowManagedPermissionRulesOnly"] == true);
        let files: Vec<_> = if is_locked { layers.managed().collect() } else { layers.all("").chain(&flag).collect() };
        let listed = |lists: &[&str], flags: &[&str]| {
            let lists =
                files.iter().flat_map(|file| lists.iter().filter_map(|list| file["permissions"][list].as_array()));
            let given = arguments.iter().filter(|_| !is_locked).flat_map(|arguments| arguments.values(flags));
            lists.flatten().filter_map(Value::as_str).chain(given.flat_map(split)).map(str::to_owned).collect()
        };
        Ok(Self {
            allowed: listed(&["allow"], &["--allowedTools", "--allowed-tools"]),
            stopped: listed(&["deny", "ask"], &["--disallowedTools", "--disallowed-tools"]),
        })
    }

    /// A rule for one of `tools` that may stop it. `subject` gives the text that a pattern is to be held against.
    fn stop<'s>(&self, tools: &[&str], subject: impl Fn(&str) -> &'s str) -> Option<&String> {
        self.stopped.iter().find(|rule| {
            let (tool, pattern) = rule.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((rule, ""));
            tools.contains(&tool) && may_match(pattern, subject(pattern))
        })
    }
}

/// Whether each word of `pattern` fits some word of `subject`. That errs towards yes, which costs a checkpoint and no stall.
fn may_match(pattern: &str, subject: &str) -> bool {
    const GAPS: [char; 4] = ['/', '\\', ' ', ':'];
    const WILD: [char; 6] = ['*', '?', '[', ']', '{', '}'];
    pattern.split(GAPS).filter(|word| !["", ".", "~"].contains(word)).all(|word| {
        let (start, end) = (word.split(WILD).next().unwrap_or(word), word.rsplit(WILD).next().unwrap_or(word));
        let middle = word.split('*').filter(|part| !part.contains(WILD));
        let fits =
            |own: &str| own.starts_with(start) && own.ends_with(end) && middle.clone().all(|it| own.contains(it));
        subject.split(GAPS).any(|own| if word.contains(WILD) { fits(own) } else { own == word })
    })
}

/// On the command line, rules are parted by commas or spaces outside their brackets.
fn split(rules: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    rules.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && [',', ' '].contains(&c)
    })
}

impl Permissions for Claude {
    fn may_write(&self, event: &Event, file: &Path, env: &Env) -> Result<bool> {
        let is_unrestricted = event.agent.is_none() || event.agent_type.as_deref() == Some("general-purpose");
        let tools = event.transcript.as_deref().and_then(first_tools);
        if !tools.map_or(is_unrestricted, |tools| tools.iter().any(|tool| tool.name == "Write")) {
            return Ok(false);
        }
        let steps: Vec<_> = file.iter().filter_map(|step| step.to_str()).collect();
        if let Some(pair) =
            steps.windows(2).find(|pair| SENSITIVE.contains(&pair[0]) && *pair != [".claude", "worktrees"])
        {
            return Err(hinted(
                format!("Claude Code asks before any edit below {}", pair[0]),
                "start it outside that folder",
            ));
        }
        let rules = Rules::in_force(&event.project, env)?;
        let [whole, within] = [file, file.strip_prefix(&event.project).unwrap_or(file)].map(Path::to_string_lossy);
        let subject =
            |pattern: &str| if pattern.starts_with("//") || pattern.starts_with('~') { &*whole } else { &*within };
        if let Some(rule) = rules.stop(&["Edit", "Write"], subject) {
            return Err(hinted(format!("the permission rule {rule} may stop it"), "narrow that rule"));
        }
        if event.edits != Edits::Accepted && !rules.allowed.iter().any(|rule| COVER_THE_NOTES.contains(&&**rule)) {
            return Err(hinted("the model would have had to stop and ask", "run `ctx install --checkpoint`"));
        }
        Ok(true)
    }

    /// The program is spelled as the rule spells it, since the host compares the two as text.
    fn recall_program(&self, event: &Event, env: &Env) -> Option<String> {
        let rules = Rules::in_force(&event.project, env).ok()?;
        // A hook has the host's own PATH, so it finds the shell that the host found.
        let (tool, claim) = match self.shell(env) {
            Shell::Posix => ("Bash", &RECALL_RULE),
            Shell::PowerShell => ("PowerShell", &POWERSHELL_RECALL_RULE),
        };
        let is_open = |program: &&str| {
            let path = &shell::words(program, Shell::Posix)[0].text;
            let command = format!("{program} recall");
            matches!(shell::locate(path, env), Some(Some(_))) && rules.stop(&[tool], |_| &command).is_none()
        };
        rules.allowed.iter().filter_map(|rule| claim.program_in(rule)).find(is_open).map(str::to_owned)
    }
}
