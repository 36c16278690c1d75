//! Claude Code's settings, as they are in force across scopes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Claude, SHAPE};
use crate::env::Env;
use crate::fs::allowance::{Allowance, Format};
use crate::fs::settings;
use crate::host::json_hooks::Claim;
use crate::host::{Host, Scope};
use crate::text;

const REMINDER_VARIABLE: &str = "CLAUDE_CODE_TOTAL_TOKENS_REMINDER";

pub const REMINDER_OFF: Claim = Claim {
    name: "token_reminder",
    making: "Turn off the padded \"15000000 tokens left\" reminder",
    undoing: "Turn the token reminder back on",
    stays: "the token reminder stays off",
    pointer: "/env/CLAUDE_CODE_TOTAL_TOKENS_REMINDER",
    value: "off",
    is_member: false,
    names_ctx: false,
    choice: |choices| &mut choices.reminder_off,
    config_key: None,
};

pub const CONCISE_STYLE: Claim = Claim {
    name: "output_style",
    making: "Use the concise output style",
    undoing: "Go back to your own output style",
    stays: "the concise style stays on",
    pointer: "/outputStyle",
    value: "ctx:concise",
    is_member: false,
    names_ctx: true,
    choice: |choices| &mut choices.concise,
    config_key: Some("concise"),
};

/// Lets the model write its checkpoint notes, and nothing else, without asking.
/// A relative rule would stop matching once the agent has run `cd`.
pub const NOTES_RULE: Claim = Claim {
    name: "notes_permission",
    making: "Let the model write its notes in .ctx/notes/ without asking",
    undoing: "Take back the permission for notes",
    stays: "the permission for notes stays",
    pointer: "/permissions/allow",
    value: "Edit(//**/.ctx/notes/**)",
    is_member: true,
    names_ctx: true,
    choice: |choices| &mut choices.checkpoint,
    config_key: Some("presets"),
};

pub struct Layers<'e> {
    pub env: &'e Env,
    /// Every file, strongest first. One that is missing, or that the host ignores, is null.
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

/// Strongest first, each with whether it is the project's.
fn files(env: &Env, project: &Path) -> impl Iterator<Item = (PathBuf, bool)> {
    let user = Claude.main_file(Scope::User, env, project);
    let scoped = Scope::ALL.into_iter().rev().filter_map(|scope| Claude.main_file(scope, env, project));
    // In the home folder the project's file is the user's.
    [(managed_file(), false)].into_iter().chain(scoped.map(move |path| (path.clone(), Some(path) != user)))
}

/// What the host takes from a file. That is nothing if it has so much as one comment, or one key of the wrong type.
pub fn accepted(file: &[u8]) -> Value {
    let decoded = text::decode(file);
    let value = serde_json::from_str(&decoded.text).ok().filter(|_| SHAPE.encodings.contains(&decoded.encoding));
    value.filter(|value| wrong_types(value).is_empty()).unwrap_or_default()
}

/// A size, also if it is written as `150000.0`: JavaScript has one kind of number.
pub fn whole_number(value: &Value) -> Option<u64> {
    value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|number| number as u64)
}

impl<'e> Layers<'e> {
    pub fn read(env: &'e Env, project: &Path) -> Self {
        let read = |(path, _): (PathBuf, bool)| {
            // Parsed twice, because only a document holds a file to the limits.
            let document = settings::peek(&path);
            (path, document.map_or(Value::Null, |document| accepted(&document.bytes())))
        };
        Self { env, files: files(env, project).map(read).collect() }
    }

    /// Fails if a file is larger than a hook has time for.
    pub fn read_in_a_hook(env: &'e Env, project: &Path) -> Result<Self> {
        let mut allowances = [Allowance::for_the_user(), Allowance::for_a_repository()];
        let read = |(path, is_projects): (PathBuf, bool)| {
            let bytes = allowances[usize::from(is_projects)].read(&path, Format::Json)?;
            Ok((path, bytes.map_or(Value::Null, |bytes| accepted(&bytes))))
        };
        Ok(Self { env, files: files(env, project).map(read).collect::<Result<_>>()? })
    }

    /// The settings as they apply at `scope`.
    pub fn at(scope: Scope, env: &'e Env, project: &Path) -> Self {
        // The host's own folder holds no project settings, so there only the user's apply.
        Self::read(env, &if scope == Scope::User { Claude.folder(env) } else { project.to_owned() })
    }

    /// Puts `value` in place of what is on disk at `path`.
    pub fn with(mut self, path: &Path, value: &Value) -> Self {
        self.files.iter_mut().filter(|(file, _)| file == path).for_each(|(_, old)| old.clone_from(value));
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
