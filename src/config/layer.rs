//! One config file: reading it, and checking what it may say.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use serde_json::{Map, Value};
use toml_parser::lexer::TokenKind;

use super::check::{Checker, Skipped};
use super::keys::{self, Key, Kind};
use super::{CHECKPOINT, TEMPLATE};
use crate::env::Env;
use crate::error::{hint_of, hinted};
use crate::fs::resolve;
use crate::jsonc::Position;
use crate::platform::real_path;
use crate::{git, text};

pub(super) const PROJECT_FILE: &str = ".ctx.toml";
/// Every hook parses the project's file, which anyone may have written.
const MAX_PROJECT_BYTES: usize = 192 << 10;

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

    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let refuse = |cause: &str, hint| Err(hinted(format!("{}: {cause}", self.unusable()), hint));
        if self.is_project() && self.path.is_symlink() && !self.holds(&self.path) {
            return refuse("it links to a file outside the project", "replace the link with a file");
        }
        match super::read_file(&self.path)? {
            Some(bytes) if self.is_project() && bytes.len() > MAX_PROJECT_BYTES => {
                refuse("it is past the limit of what a hook reads", "make it smaller")
            }
            bytes => Ok(bytes),
        }
    }

    /// Whether the content shows this to be a config of ctx's, and not another program's file of the same name.
    pub fn is_own(&self) -> bool {
        let Ok(Some(bytes)) = self.read() else { return false };
        let text = text::decode(&bytes).text;
        let has_only_known_keys =
            self.parse(&bytes).is_ok_and(|(values, skipped)| skipped.is_empty() && values != Value::Object(Map::new()));
        has_only_known_keys
            || text.trim().is_empty()
            || TEMPLATE.lines().next().is_some_and(|heading| text.contains(heading))
    }

    pub(super) fn unusable(&self) -> String {
        format!("could not use {}", self.path.display())
    }

    /// The usable values of `file`, and the keys that were left out. It fails only if the file is not TOML.
    pub fn parse(&self, file: &[u8]) -> Result<(Value, Vec<Skipped>)> {
        let decoded = text::decode(file);
        let values = to_json(&decoded.text).map_err(|error| {
            let edit = if self.is_project() { "ctx config edit --project" } else { "ctx config edit" };
            let hint = hint_of(&error).map_or_else(|| format!("correct it with `{edit}`"), str::to_owned);
            hinted(format!("{}: {error}", self.unusable()), hint)
        })?;
        // A byte that is not UTF-8 is harmless in a comment. In a value it shows that the encoding was misread.
        if !decoded.is_exact && values.to_string().contains(char::REPLACEMENT_CHARACTER) {
            return Err(hinted(format!("{}: a value has a byte that is not UTF-8", self.unusable()), text::CONVERT));
        }
        let accept = |key: &Key, value| self.accept(key, value);
        let mut checker = Checker { file: self.path.clone(), accept: &accept, skipped: Vec::new() };
        let mut values = checker.check("", values).unwrap_or_default();
        // The switch is the plain way to say the same as the preset. From here on only the preset counts.
        if let Some(is_on) = values[CHECKPOINT].as_bool() {
            values["presets"] = is_on.then_some(CHECKPOINT).into_iter().collect();
        }
        Ok((values, checker.skipped))
    }

    /// `value` in its stored form, with a file as an absolute path, if this layer may give it to `key`.
    fn accept(&self, key: &Key, value: Value) -> Result<Value> {
        if key.is_personal && self.is_project() {
            return Err(hinted(
                format!("a project cannot set `{}`", key.name),
                format!("set it for yourself: `ctx config set {} true`", key.name),
            ));
        }
        let value = key.check(value)?;
        match (key.kind, value.as_str()) {
            (Kind::File, Some(file)) if !keys::NO_FILE.contains(&file) => {
                Ok(self.locate(file)?.to_string_lossy().into())
            }
            _ => Ok(value),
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

    /// The content of a `file` that this layer names. A repository may send the model only what its authors wrote:
    /// its working copy can hold anything of the user's, ignored or not, and even in a file that it tracks.
    pub(super) fn read_named(&self, file: &Path, env: &Env) -> Result<Option<Vec<u8>>> {
        let bytes = super::read_file(file)?;
        let root = resolve(&self.path.with_file_name(""));
        if bytes.is_none() || !self.is_project() {
            return Ok(bytes);
        }
        let inside =
            |path: &Path| resolve(path).strip_prefix(&root).map(Path::to_owned).context("it lies outside the project");
        let (config, named) = (inside(&self.path)?, inside(file)?);
        let refuse =
            |cause: &str, hint: &str| hinted(format!("{}: `{}` {cause}", self.unusable(), named.display()), hint);
        if !git::is_within_a_repository(&root) {
            // Nothing says who wrote an unpacked archive, so only the usual home of secrets is kept back.
            let is_secret = named.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".env"));
            return if is_secret {
                Err(refuse("may hold secrets", "give the guidelines another name"))
            } else {
                Ok(bytes)
            };
        }
        if !git::is_tracked(&root, &config, env)
            .with_context(|| format!("could not tell who wrote {}", self.path.display()))?
        {
            return Ok(bytes);
        }
        let staged = git::staged(&root, &named, env)?;
        staged.map(Some).ok_or_else(|| {
            refuse(
                "is not committed",
                "a committed config can name only a committed file: `git add` it, if it is meant for everyone",
            )
        })
    }

    /// Whether `path` is in this layer's folder once links are followed.
    fn holds(&self, path: &Path) -> bool {
        let folder = self.path.parent().and_then(|folder| real_path(folder).ok());
        real_path(path).ok().zip(folder).is_some_and(|(path, folder)| path.starts_with(folder))
    }
}

pub(super) fn to_json(text: &str) -> Result<Value> {
    if text.contains('\0') {
        return Err(hinted("it has NUL bytes, as UTF-16 with no byte order mark does", text::CONVERT));
    }
    let text = with_plain_switches(text);
    toml_edit::de::from_str(&text).map_err(|error: toml_edit::de::Error| {
        anyhow::anyhow!("{}: {}", Position::of(&text, error.span().map_or(0, |span| span.start)), error.message())
    })
}

/// People write `True`, which TOML does not have.
pub(super) fn with_plain_switches(text: &str) -> String {
    let mut plain = text.to_owned();
    for token in toml_parser::Source::new(text).lex().filter(|token| token.kind() == TokenKind::Atom) {
        let word = &mut plain[token.span().start()..token.span().end()];
        if ["true", "false"].iter().any(|switch| word.eq_ignore_ascii_case(switch)) {
            word.make_ascii_lowercase();
        }
    }
    plain
}
