//! One config file: reading it, and checking what it may say.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::keys::{self, KEYS};
use crate::budget::template::{self, MESSAGE_PLACEHOLDERS};
use crate::budget::threshold::{MAX_THRESHOLDS, Threshold};
use crate::env::Env;
use crate::error::{hint_of, hinted, nearest};
use crate::jsonc::Position;

pub(super) const PROJECT_FILE: &str = ".ctx.toml";

#[derive(Debug, Clone)]
pub struct Layer {
    pub path: PathBuf,
    /// Absent for a project's file, which comes from whoever wrote the repository.
    home: Option<PathBuf>,
}

impl Layer {
    pub fn user(env: &Env) -> Self {
        Self { path: env.config.join("config.toml"), home: Some(env.home.clone()) }
    }

    pub fn project(start: &Path) -> Self {
        Self { path: super::project_root(start).join(PROJECT_FILE), home: None }
    }

    pub fn is_project(&self) -> bool {
        self.home.is_none()
    }

    pub fn read(&self) -> Result<Option<String>> {
        if self.is_project() && self.path.is_symlink() && !self.holds(&self.path) {
            return Err(hinted(
                format!("{}: it links to a file outside the project", self.unusable()),
                "replace the link with a file",
            ));
        }
        super::read_text(&self.path)
    }

    /// Whether the content shows this to be a config of ctx's, and not another program's file of the same name.
    pub fn is_own(&self) -> bool {
        let Ok(Some(text)) = self.read() else { return false };
        let has_keys = self.parse(&text).is_ok_and(|values| values != Value::Object(Map::new()));
        has_keys
            || text.trim().is_empty()
            || super::edit::TEMPLATE.lines().next().is_some_and(|heading| text.contains(heading))
    }

    pub(super) fn unusable(&self) -> String {
        format!("could not use {}", self.path.display())
    }

    /// The checked values of `text`, with the guidelines file as an absolute path.
    pub(super) fn parse(&self, text: &str) -> Result<Value> {
        let edit = if self.is_project() { "ctx config edit --project" } else { "ctx config edit" };
        let checked = to_json(text).and_then(|mut values| self.check("", &mut values).map(|()| values));
        checked.map_err(|error| {
            let hint = hint_of(&error).map_or_else(|| format!("correct it with `{edit}`"), str::to_owned);
            hinted(format!("{}: {error}", self.unusable()), hint)
        })
    }

    fn check(&self, name: &str, value: &mut Value) -> Result<()> {
        let is_table = |name: &str| {
            name.is_empty()
                || KEYS.iter().any(|key| key.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')))
        };
        match value {
            _ if name == "thresholds" => check_thresholds(value),
            Value::Object(table) if is_table(name) || !table.is_empty() && keys::find(name).is_err() => table
                .iter_mut()
                .try_for_each(|(key, value)| self.check(format!("{name}.{key}").trim_start_matches('.'), value)),
            _ => {
                let key = keys::find(name)?;
                if key.is_personal && self.is_project() {
                    return Err(hinted(
                        format!("a project cannot set `{name}`"),
                        format!("set it for yourself: `ctx config set {name} true`"),
                    ));
                }
                *value = key.check(value.take())?;
                if let Some(file) =
                    value.as_str().filter(|file| name == "guidelines" && !["default", "off"].contains(file))
                {
                    *value = self.locate(file)?.to_string_lossy().into();
                }
                Ok(())
            }
        }
    }

    /// A file named in this layer. Relative paths start at the layer's folder.
    fn locate(&self, file: &str) -> Result<PathBuf> {
        let path = match (&self.home, file.strip_prefix("~/")) {
            (Some(home), Some(rest)) => home.join(rest),
            _ => self.path.with_file_name("").join(file),
        };
        if self.is_project() && !self.holds(&path) {
            return Err(hinted(
                format!("`{file}` is not a file inside the project"),
                "a project's guidelines must be a file of that project",
            ));
        }
        Ok(path)
    }

    /// Whether `path` is in this layer's folder once links are followed.
    fn holds(&self, path: &Path) -> bool {
        let folder = self.path.parent().and_then(|folder| folder.canonicalize().ok());
        path.canonicalize().ok().zip(folder).is_some_and(|(path, folder)| path.starts_with(folder))
    }
}

fn check_thresholds(value: &Value) -> Result<()> {
    const SHAPE: &str = "each [[thresholds]] table needs `at` (\"80%\" or \"150k\") and `message`";
    let thresholds =
        Vec::<Threshold>::deserialize(value).map_err(|error| hinted(format!("thresholds: {error}"), SHAPE))?;
    if thresholds.iter().any(|threshold| threshold.message.trim().is_empty()) {
        return Err(hinted("thresholds: a message is empty", SHAPE));
    }
    if thresholds.len() > MAX_THRESHOLDS {
        return Err(hinted(format!("more thresholds than the limit of {MAX_THRESHOLDS}"), "remove some"));
    }
    match thresholds.iter().find_map(|threshold| template::unknown(&threshold.message, &MESSAGE_PLACEHOLDERS)) {
        Some(name) => {
            let hint = format!("did you mean {{{}}}?", nearest(&name, MESSAGE_PLACEHOLDERS).unwrap_or_default());
            Err(hinted(format!("thresholds: there is no placeholder {{{name}}}"), hint))
        }
        None => Ok(()),
    }
}

pub(super) fn to_json(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    toml_edit::de::from_str(text).map_err(|error| {
        anyhow::anyhow!("{}: {}", Position::of(text, error.span().map_or(0, |span| span.start)), error.message())
    })
}
