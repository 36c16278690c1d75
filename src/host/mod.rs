//! What ctx knows about each coding agent. A new host is one folder, and one line in `ALL`.

pub mod claude;
mod codex;
mod event;
mod finding;
mod gemini;
mod size;
pub mod transcript;
pub mod wiring;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::budget::ledger::{Entry, Ledger};
use crate::budget::limit::Limit;
use crate::env::Dirs;
use crate::settings::Document;
use crate::shell::Shell;
pub use event::{Event, Exact, Facts, Kind, Start, ToolCall};
pub use finding::{Finding, Severity};

pub const ALL: [&dyn Host; 3] = [&claude::Claude, &codex::Codex, &gemini::Gemini];

pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.profile().name == name)
}

/// The conversation that this process was started from, if any.
pub fn enclosing_session() -> Option<String> {
    ALL.into_iter().find_map(|host| crate::env::var(host.profile().session_variable?))
}

pub fn enclosing_host() -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| crate::env::var(host.profile().marker_variable).is_some())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Your own settings, for every project
    User,
    /// This project's committed settings: hooks only
    Project,
    /// Your own settings for this project
    Local,
}

impl Scope {
    /// From the weakest to the strongest.
    pub const ALL: [Self; 3] = [Self::User, Self::Project, Self::Local];
}

/// The fixed facts about a host.
pub struct Profile {
    /// On the command line, in entries, and as the name of its program.
    pub name: &'static str,
    pub title: &'static str,
    /// A variable that the host sets for its agent's commands, and one that holds the conversation's id there.
    pub marker_variable: &'static str,
    pub session_variable: Option<&'static str>,
    /// The events that ctx's hook is installed on.
    pub events: &'static [&'static str],
    /// What notices cannot do without: a hook on one event of each set.
    pub needs: &'static [&'static [&'static str]],
    /// Five seconds, in the host's unit.
    pub timeout: u32,
    /// Whether its hook entries take a `name`.
    pub names_hooks: bool,
    pub allows_comments: bool,
    /// The status line, and the plugin with all that it offers.
    pub has_extras: bool,
    /// Whether a start event can deliver text. If not, guidelines wait for the next event that can.
    pub speaks_at_start: bool,
    /// The most text, in bytes, that reaches the model whole.
    pub text_cap: usize,
    /// What the user must do, or know, after an install.
    pub after_install: &'static str,
    /// A warning for when removing ctx's hooks moves other hooks up.
    pub after_reorder: Option<&'static str>,
}

/// What a host's rule for the limit can look at.
pub struct Situation<'a> {
    pub dirs: &'a Dirs,
    pub project: &'a Path,
    pub facts: &'a Facts,
    pub ledger: &'a Ledger,
    pub is_prompt: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub limit: Option<Limit>,
    /// A notice now would be out of date before it is read, or would repeat the host's own.
    pub is_quiet: bool,
}

pub trait Host: Sync {
    fn profile(&self) -> &'static Profile;

    /// The host's own folder, such as `~/.claude`.
    fn folder(&self, dirs: &Dirs) -> PathBuf;

    /// The file that holds hooks at `scope`, if the host has that scope.
    fn settings_file(&self, scope: Scope, dirs: &Dirs, project: &Path) -> Option<PathBuf>;

    fn shell(&self) -> Shell {
        if cfg!(windows) { Shell::PowerShell } else { Shell::Posix }
    }

    /// Reads a hook's input. `None` is an event that ctx has nothing to do with.
    fn event(&self, input: &str) -> Result<Option<Event>>;

    /// Learns what it can from the command line with which a conversation starts or resumes.
    fn note_launch(&self, _arguments: Option<&[String]>, _facts: &mut Facts) {}

    /// Reads one transcript line into `entries` and `facts`. A line that makes no sense is skipped.
    fn read_line(&self, line: &[u8], is_subagent: bool, facts: &mut Facts, entries: &mut Vec<Entry>);

    /// Where this conversation will be compacted.
    fn rule(&self, situation: &Situation<'_>) -> Rule;

    /// What keeps the hooks in `settings` from running, beyond the checks that all hosts share.
    fn inspect(&self, file: &Path, settings: &Document, dirs: &Dirs, project: &Path) -> Vec<Finding>;

    fn is_present(&self, dirs: &Dirs) -> bool {
        self.folder(dirs).is_dir() || crate::env::which(self.profile().name).is_some()
    }
}

/// The one JSON object that a hook prints. All three hosts take this shape.
pub fn reply(event: &str, for_model: Option<&str>, for_user: Option<&str>) -> Option<String> {
    let quote = |text: &str| serde_json::Value::from(text).to_string();
    let context = for_model.map(|text| {
        format!(r#""hookSpecificOutput":{{"hookEventName":{},"additionalContext":{}}}"#, quote(event), quote(text))
    });
    let members: Vec<_> =
        context.into_iter().chain(for_user.map(|text| format!(r#""systemMessage":{}"#, quote(text)))).collect();
    (!members.is_empty()).then(|| format!("{{{}}}\n", members.join(",")))
}

/// A settings file as a hook sees it: one that cannot be used says nothing.
fn peek(path: &Path) -> Option<Document> {
    let bytes = crate::settings::file::read_bytes(path).ok()??;
    Document::parse(crate::settings::decode(&bytes).ok()?).ok()
}
