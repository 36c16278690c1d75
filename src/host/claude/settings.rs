//! Claude Code's settings, as they are in force across scopes.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Claude;
use crate::env::Env;
use crate::host::json_hooks::Claim;
use crate::host::{Host, Scope};

const REMINDER_VARIABLE: &str = "CLAUDE_CODE_TOTAL_TOKENS_REMINDER";

pub const REMINDER_OFF: Claim = Claim {
    name: "token_reminder",
    stays: "the token reminder stays off",
    pointer: "/env/CLAUDE_CODE_TOTAL_TOKENS_REMINDER",
    value: "off",
    is_member: false,
    names_ctx: false,
};

pub const CONCISE_STYLE: Claim = Claim {
    name: "output_style",
    stays: "the concise style stays on",
    pointer: "/outputStyle",
    value: "ctx:concise",
    is_member: false,
    names_ctx: true,
};

/// Lets the model write its checkpoint notes, and nothing else, without asking.
/// A relative rule would stop matching once the agent has run `cd`.
pub const NOTES_RULE: Claim = Claim {
    name: "notes_permission",
    stays: "the permission for notes stays",
    pointer: "/permissions/allow",
    value: "Edit(//**/.ctx/notes/**)",
    is_member: true,
    names_ctx: true,
};

pub struct Layers<'e> {
    pub env: &'e Env,
    /// The files that the host accepts, strongest first.
    files: Vec<(PathBuf, Value)>,
}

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

impl<'e> Layers<'e> {
    pub fn read(env: &'e Env, project: &Path) -> Self {
        let scoped = Scope::ALL.into_iter().rev().filter_map(|scope| Claude.main_file(scope, env, project));
        let parse = |path: PathBuf| {
            let bytes = crate::fs::settings::read_bytes(&path).ok()??;
            // Strictly, as the host does: it ignores a whole file for one comment.
            let value: Value = serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).ok()?;
            wrong_types(&value).is_empty().then_some((path, value))
        };
        Self { env, files: [managed_file()].into_iter().chain(scoped).filter_map(parse).collect() }
    }

    /// The settings as they apply at `scope`.
    pub fn at(scope: Scope, env: &'e Env, project: &Path) -> Self {
        // The host's own folder holds no project settings, so there only the user's apply.
        Self::read(env, &if scope == Scope::User { Claude.folder(env) } else { project.to_owned() })
    }

    /// Puts `value` in place of what is on disk at `path`.
    pub fn with(mut self, path: &Path, value: &Value) -> Self {
        match self.files.iter_mut().find(|(file, _)| file == path) {
            Some((_, old)) => old.clone_from(value),
            None => self.files.push((path.to_owned(), value.clone())),
        }
        self
    }

    /// The value in force, and the file that sets it.
    pub fn find(&self, pointer: &str) -> Option<(&Path, &Value)> {
        self.files.iter().find_map(|(path, settings)| Some((path.as_path(), settings.pointer(pointer)?)))
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.find(pointer).map(|(_, value)| value)
    }

    /// The value in every file that has one.
    pub fn all<'s>(&'s self, pointer: &'s str) -> impl Iterator<Item = &'s Value> {
        self.files.iter().filter_map(move |(_, settings)| settings.pointer(pointer))
    }

    /// A variable as the host sees it. Hooks inherit the settings' `env`; other commands do not.
    pub fn variable(&self, name: &str) -> Option<String> {
        let in_settings = || self.files.iter().find_map(|(_, settings)| settings.get("env")?.get(name));
        self.env
            .var(name)
            .map(str::to_owned)
            .or_else(|| in_settings().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    }
}

/// Whether the host tells models its padded "tokens left".
pub fn has_token_reminder(settings: &Layers<'_>) -> bool {
    let mode = settings.variable(REMINDER_VARIABLE);
    mode.as_deref().or_else(|| settings.get("/totalTokensReminder")?.as_str()) != Some("off")
}

/// The output style that the user has chosen, unless it is the default or ctx's.
pub fn own_style<'s>(settings: &'s Layers<'_>) -> Option<&'s str> {
    settings.get(CONCISE_STYLE.pointer)?.as_str().filter(|style| !["default", CONCISE_STYLE.value].contains(style))
}

/// Known keys of the wrong type, for which the host ignores the whole file.
pub fn wrong_types(settings: &Value) -> Vec<String> {
    type Test = fn(&Value) -> bool;
    const TYPES: [(&str, Test, &[&str]); 5] = [
        ("an object", Value::is_object, &["/statusLine", "/env", "/permissions", "/enabledPlugins"]),
        ("an array", Value::is_array, &["/permissions/allow", "/permissions/deny", "/permissions/ask"]),
        ("a string", Value::is_string, &["/model", "/outputStyle", "/statusLine/command"]),
        ("a number", Value::is_number, &["/cleanupPeriodDays", "/statusLine/padding"]),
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
