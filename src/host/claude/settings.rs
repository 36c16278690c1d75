//! Claude Code's settings, as they are in force across scopes.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Claude;
use crate::env::{self, Dirs};
use crate::host::{Host, Scope};

pub const REMINDER_VARIABLE: &str = "CLAUDE_CODE_TOTAL_TOKENS_REMINDER";
pub const REMINDER: &str = "/env/CLAUDE_CODE_TOTAL_TOKENS_REMINDER";
pub const OUTPUT_STYLE: &str = "/outputStyle";
pub const CONCISE_STYLE: &str = "ctx:concise";
pub const ALLOWED: &str = "/permissions/allow";
/// Lets the model write its checkpoint notes, and nothing else, without asking.
/// A relative rule would stop matching once the agent has run `cd`.
pub const NOTES_RULE: &str = "Edit(//**/.ctx/notes/**)";

/// The files that the host accepts, strongest first.
pub struct Layers(Vec<(PathBuf, Value)>);

pub fn managed_file() -> PathBuf {
    let folder = if cfg!(windows) {
        "C:/Program Files/ClaudeCode"
    } else if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    };
    Path::new(folder).join("managed-settings.json")
}

impl Layers {
    pub fn read(dirs: &Dirs, project: &Path) -> Self {
        let scoped = Scope::ALL.into_iter().rev().filter_map(|scope| Claude.settings_file(scope, dirs, project));
        let parse = |path: PathBuf| {
            let bytes = crate::settings::file::read_bytes(&path).ok()??;
            // Strictly, as the host does: it ignores a whole file for one comment.
            let value: Value = serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).ok()?;
            wrong_types(&value).is_empty().then_some((path, value))
        };
        Self([managed_file()].into_iter().chain(scoped).filter_map(parse).collect())
    }

    /// Puts `value` in place of what is on disk at `path`.
    pub fn with(mut self, path: &Path, value: &Value) -> Self {
        match self.0.iter_mut().find(|(file, _)| file == path) {
            Some((_, old)) => old.clone_from(value),
            None => self.0.push((path.to_owned(), value.clone())),
        }
        self
    }

    /// The value in force, and the file that sets it.
    pub fn find(&self, pointer: &str) -> Option<(&Path, &Value)> {
        self.0.iter().find_map(|(path, settings)| Some((path.as_path(), settings.pointer(pointer)?)))
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.find(pointer).map(|(_, value)| value)
    }

    /// The value in every file that has one.
    pub fn all<'s>(&'s self, pointer: &'s str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |(_, settings)| settings.pointer(pointer))
    }

    /// A variable as the host sees it. Hooks inherit the settings' `env`; other commands do not.
    pub fn variable(&self, name: &str) -> Option<String> {
        let in_settings = || self.0.iter().find_map(|(_, settings)| settings.get("env")?.get(name));
        env::var(name)
            .or_else(|| in_settings().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    }
}

/// The output style that the user has chosen, unless it is the default or ctx's.
pub fn own_style(settings: &Layers) -> Option<&str> {
    settings.get(OUTPUT_STYLE)?.as_str().filter(|style| !["default", CONCISE_STYLE].contains(style))
}

/// Known keys of the wrong type, for which the host ignores the whole file.
pub fn wrong_types(settings: &Value) -> Vec<String> {
    type Test = fn(&Value) -> bool;
    const TYPES: [(&str, Test, &[&str]); 4] = [
        ("an object", Value::is_object, &["/statusLine", "/env", "/permissions", "/enabledPlugins"]),
        ("an array", Value::is_array, &["/permissions/allow", "/permissions/deny", "/permissions/ask"]),
        ("a string", Value::is_string, &["/model", "/outputStyle", "/statusLine/command"]),
        ("true or false", Value::is_boolean, &["/disableAllHooks", "/autoCompactEnabled"]),
    ];
    let mut wrong = Vec::new();
    for (kind, fits, pointers) in TYPES {
        let find = |pointer: &str| pointer.split('/').skip(1).try_fold(settings, |value, key| value.get(key));
        let misfits = pointers.iter().filter(|pointer| find(pointer).is_some_and(|value| !fits(value)));
        wrong.extend(misfits.map(|pointer| format!("`{}` should be {kind}", pointer[1..].replace('/', "."))));
    }
    wrong
}
