//! Claude Code's settings, as they are in force across scopes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Claude, SHAPE};
use crate::env::Env;
use crate::fs::allowance::Allowance;
use crate::fs::{has_extension, is_same_file, list, settings};
use crate::host::json_hooks::Claim;
use crate::host::{Host, Scope, Site, options};
use crate::{git, text};

const REMINDER_VARIABLE: &str = "CLAUDE_CODE_TOTAL_TOKENS_REMINDER";

pub const REMINDER_OFF: Claim = Claim {
    name: "token_reminder",
    making: "Turn off the misleading \"15000000 tokens left\" reminder",
    undoing: "Turn the token reminder back on",
    stays: "the token reminder stays off",
    pointer: "/env/CLAUDE_CODE_TOTAL_TOKENS_REMINDER",
    value: "off",
    is_member: false,
    names_ctx: false,
    option: &options::NO_TOKEN_REMINDER,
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
    option: &options::CONCISE,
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
    option: &options::CHECKPOINT,
};

/// Lets the model search its conversation, and run nothing else, without asking.
pub const RECALL_RULE: Claim = Claim {
    name: "recall_permission",
    making: "Let the model run `ctx recall` without asking",
    undoing: "Take back the permission for `ctx recall`",
    stays: "the permission for `ctx recall` stays",
    pointer: "/permissions/allow",
    value: "Bash({program} recall *)",
    is_member: true,
    names_ctx: true,
    option: &options::RECALL,
};

/// The same for the tool that the model has on Windows, beside Bash or in its place.
pub const POWERSHELL_RECALL_RULE: Claim = Claim {
    name: "powershell_recall_permission",
    making: "Let the model run `ctx recall` in PowerShell without asking",
    undoing: "Take back the permission for `ctx recall` in PowerShell",
    stays: "the permission for `ctx recall` in PowerShell stays",
    value: "PowerShell({program} recall *)",
    ..RECALL_RULE
};

pub struct Layers<'e> {
    pub env: &'e Env,
    /// Every file, strongest first. One that is missing, or that the host ignores, is null.
    files: Vec<(PathBuf, Value)>,
}

pub fn managed_folder() -> &'static Path {
    Path::new(if cfg!(windows) {
        "C:/Program Files/ClaudeCode"
    } else if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    })
}

/// The top of the main checkout, if that is another folder. On Unix the host reads its local settings too.
pub fn outer_folder(env: &Env, project: &Path) -> Option<PathBuf> {
    let root = git::root(project).filter(|_| cfg!(unix))?;
    let top = git::main_checkout(root).unwrap_or_else(|| root.to_owned());
    (!is_same_file(&top, project) && !is_same_file(&top, &env.home)).then_some(top)
}

/// Strongest first, each with its scope. An administrator's have none.
fn files(env: &Env, project: &Path) -> impl Iterator<Item = (PathBuf, Option<Scope>)> {
    let is_read = |path: &PathBuf| {
        has_extension(path, "json") && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    };
    let mut managed: Vec<_> = list(&managed_folder().join("managed-settings.d")).filter(is_read).collect();
    managed.sort_by(|a, b| b.cmp(a));
    managed.push(managed_folder().join("managed-settings.json"));
    let own = Scope::ALL.into_iter().rev().filter_map(|scope| Site::new(&Claude, scope, env, project));
    let sites = Site::outside(&Claude, env, project).into_iter().chain(own).map(|site| (site.path, Some(site.scope)));
    managed.into_iter().map(|path| (path, None)).chain(sites)
}

/// What the host takes from a file. That is nothing if it has so much as one comment, or one key of the wrong type.
pub fn accepted(file: &[u8]) -> Value {
    let decoded = text::decode(file);
    let value = serde_json::from_str(&decoded.text).ok().filter(|_| SHAPE.encodings.contains(&decoded.encoding));
    value.filter(|value| wrong_types(value).is_empty()).unwrap_or_default()
}

impl<'e> Layers<'e> {
    pub fn read(env: &'e Env, project: &Path) -> Self {
        let read = |(path, _): (PathBuf, _)| {
            // Parsed twice, because only a document holds a file to the limits.
            let document = settings::peek(&path);
            (path, document.map_or(Value::Null, |document| accepted(&document.bytes())))
        };
        Self { env, files: files(env, project).map(read).collect() }
    }

    /// Leaves out the `unread` scopes. Fails if a file is larger than a hook has time for.
    pub fn read_in_a_hook(env: &'e Env, project: &Path, unread: &[Scope]) -> Result<Self> {
        let mut allowances = [Allowance::for_the_user(), Allowance::for_a_repository()];
        let users = Claude.main_file(Scope::User, env, project).unwrap_or_default();
        let is_the_users = |path: &Path| path.exists() && is_same_file(path, &users);
        let read = |(path, scope): (PathBuf, Option<Scope>)| {
            // In the home folder the project's file is the user's.
            let is_projects = scope.is_some() && !is_the_users(&path);
            let bytes = allowances[usize::from(is_projects)].read(&path)?;
            Ok((path, bytes.map_or(Value::Null, |bytes| accepted(&bytes))))
        };
        let files = files(env, project).filter(|(_, scope)| scope.is_none_or(|scope| !unread.contains(&scope)));
        Ok(Self { env, files: files.map(read).collect::<Result<_>>()? })
    }

    pub fn none(env: &'e Env) -> Self {
        Self { env, files: Vec::new() }
    }

    /// An administrator's files.
    pub fn managed(&self) -> impl Iterator<Item = &Value> {
        self.files.iter().take_while(|(path, _)| path.starts_with(managed_folder())).map(|(_, settings)| settings)
    }

    /// The settings as they apply at `scope`.
    pub fn at(scope: Scope, env: &'e Env, project: &Path) -> Self {
        // The host's own folder holds no project settings, so there only the user's apply.
        Self::read(env, &if scope == Scope::User { Claude.folder(env) } else { project.to_owned() })
    }

    /// Puts `value` in place of what is on disk at `path`.
    pub fn with(mut self, path: &Path, value: &Value) -> Self {
        self.files.iter_mut().filter(|(file, _)| is_same_file(file, path)).for_each(|(_, old)| old.clone_from(value));
        self
    }

    /// Every file with what the host takes from it, strongest first.
    pub fn each(&self) -> impl Iterator<Item = (&Path, &Value)> {
        self.files.iter().map(|(path, settings)| (path.as_path(), settings))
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

pub fn has_recall_rule(settings: &Layers<'_>) -> bool {
    let rules = settings.all(RECALL_RULE.pointer).filter_map(Value::as_array).flatten();
    rules.filter_map(Value::as_str).any(|rule| RECALL_RULE.program_in(rule).is_some())
}

/// The output style that the user has chosen, unless it is the default or ctx's.
pub fn own_style<'s>(settings: &'s Layers<'_>) -> Option<&'s str> {
    settings.get(CONCISE_STYLE.pointer)?.as_str().filter(|style| !["default", CONCISE_STYLE.value].contains(style))
}

/// Known keys of the wrong type, for which the host ignores the whole file.
pub fn wrong_types(settings: &Value) -> Vec<String> {
    let kind_of = |value: &Value| match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let rows = include_str!("setting_types.txt").lines().filter_map(|line| line.split_once(": "));
    let keys = rows.flat_map(|(kinds, keys)| keys.split(' ').map(move |key| (kinds, key)));
    let misfits = keys.filter(|(kinds, key)| {
        let value = key.split('.').try_fold(settings, |value, part| value.get(part));
        value.is_some_and(|value| !kinds.contains(kind_of(value)))
    });
    let in_words = |kinds: &str| match kinds {
        "array" | "object" => format!("an {kinds}"),
        "number" | "string" => format!("a {kinds}"),
        _ => "true or false".to_owned(),
    };
    misfits.map(|(kinds, key)| format!("`{key}` should be {}", in_words(kinds))).collect()
}
