//! Checks the values of one config file. What is wrong is taken out and listed, and the rest still applies.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::keys::{self, KEYS, Key};
use crate::budget::template::{self, MESSAGE_PLACEHOLDERS};
use crate::budget::threshold::{MAX_THRESHOLDS, Threshold};
use crate::error::{hint_of, hinted, nearest, suggest};
use crate::text::clip;

const THRESHOLDS: &str = "thresholds";
const THRESHOLD_SHAPE: &str = "each [[thresholds]] table needs `at` (\"80%\" or \"150k\") and `message`";
/// A repository's file may have thousands, and every hook reads it.
const MOST_UNKNOWN_KEYS: usize = 20;
const LONGEST_NAME: usize = 80;

/// A key, or one [[thresholds]] table, that was left out of the settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Skipped {
    pub file: PathBuf,
    pub key: String,
    reason: Reason,
}

#[derive(Debug, Clone, PartialEq)]
enum Reason {
    UnknownKey,
    BadValue { message: String, hint: String },
}

impl Skipped {
    pub(super) fn bad_value(file: PathBuf, key: &str, error: &anyhow::Error) -> Self {
        let hint = hint_of(error).unwrap_or("correct it").to_owned();
        Self { file, key: key.to_owned(), reason: Reason::BadValue { message: error.to_string(), hint } }
    }

    pub fn is_unknown(&self) -> bool {
        self.reason == Reason::UnknownKey
    }

    /// The cause and its fix.
    pub fn error(&self) -> anyhow::Error {
        let (message, hint) = match &self.reason {
            Reason::BadValue { message, hint } => (message.clone(), hint.clone()),
            Reason::UnknownKey => {
                let hint = match self.key.strip_prefix("thresholds.") {
                    Some(_) => "a [[thresholds]] table takes `at`, `message` and `notify`".to_owned(),
                    None => keys::suggestion(&self.key),
                };
                (format!("there is no setting `{}`", self.key), hint)
            }
        };
        hinted(format!("{}: {message}", self.file.display()), hint)
    }
}

pub(super) struct Checker<'a> {
    pub file: PathBuf,
    /// Returns a known key's value in its stored form, if this file may give it that value.
    pub accept: &'a dyn Fn(&Key, Value) -> Result<Value>,
    pub skipped: Vec<Skipped>,
}

impl Checker<'_> {
    /// The usable part of the `value` at the dotted `name`, which is empty for the whole file.
    pub fn check(&mut self, name: &str, value: Value) -> Option<Value> {
        let mut tables = KEYS.iter().filter_map(|key| key.name.strip_prefix(name));
        let is_table = name.is_empty() || tables.any(|rest| rest.starts_with('.'));
        match (keys::named(name), value) {
            (Some(key), value) => self.keep(name, (self.accept)(key, value)),
            (None, value) if name == THRESHOLDS => self.thresholds(value),
            // An unknown table is entered too, because the whole name of a key says best what was meant.
            (None, Value::Object(table)) if is_table || !table.is_empty() => {
                let members = table.into_iter().filter_map(|(key, value)| {
                    let value = self.check(&child(name, &key), value)?;
                    Some((key, value))
                });
                let members: Map<_, _> = members.collect();
                is_table.then_some(members.into())
            }
            (None, _) if is_table => {
                let hint = format!("put its keys below a line `[{name}]`");
                self.keep(name, Err(hinted(format!("`{name}` is a table of settings"), hint)))
            }
            (None, _) => {
                self.skip_unknown(name.to_owned());
                None
            }
        }
    }

    fn keep(&mut self, name: &str, checked: Result<Value>) -> Option<Value> {
        checked.inspect_err(|error| self.skipped.push(Skipped::bad_value(self.file.clone(), name, error))).ok()
    }

    fn skip_unknown(&mut self, key: String) {
        let skipped = Skipped { file: self.file.clone(), key, reason: Reason::UnknownKey };
        if self.skipped.iter().filter(|it| it.is_unknown()).count() < MOST_UNKNOWN_KEYS
            && !self.skipped.contains(&skipped)
        {
            self.skipped.push(skipped);
        }
    }

    fn thresholds(&mut self, value: Value) -> Option<Value> {
        let Value::Array(mut tables) = value else {
            return self
                .keep(THRESHOLDS, Err(hinted("thresholds: they must be [[thresholds]] tables", THRESHOLD_SHAPE)));
        };
        if tables.len() > MAX_THRESHOLDS {
            let message = format!("thresholds: what comes after the limit of {MAX_THRESHOLDS} tables");
            self.keep(THRESHOLDS, Err(hinted(message, "remove some")));
            tables.truncate(MAX_THRESHOLDS);
        }
        let is_empty_on_purpose = tables.is_empty();
        let usable: Vec<_> =
            tables.into_iter().enumerate().filter_map(|(index, it)| self.threshold(index, it)).collect();
        // An empty list in a project replaces the user's, which a list of mistakes must not do.
        (is_empty_on_purpose || !usable.is_empty()).then_some(usable.into())
    }

    fn threshold(&mut self, index: usize, mut value: Value) -> Option<Value> {
        if let Value::Object(table) = &mut value {
            for (key, member) in std::mem::take(table) {
                let name = child(THRESHOLDS, &key);
                let member = match key.as_str() {
                    "at" | "message" => Some(member),
                    "notify" => self.keep(&name, keys::NOTIFY.check(member)),
                    _ => {
                        self.skip_unknown(name);
                        None
                    }
                };
                table.extend(member.map(|member| (key, member)));
            }
        }
        self.keep(THRESHOLDS, check_threshold(index + 1, &value).map(|()| value))
    }
}

fn child(table: &str, key: &str) -> String {
    // A quoted key with a dot in it is not the dotted key that it looks like.
    let key = if key.is_empty() || key.contains('.') { format!("\"{key}\"") } else { key.to_owned() };
    let name = if table.is_empty() { key } else { format!("{table}.{key}") };
    clip(&name, LONGEST_NAME).to_owned()
}

fn check_threshold(number: usize, value: &Value) -> Result<()> {
    let refuse = |cause: &str, hint: &str| hinted(format!("[[thresholds]] table {number}: {}", clip(cause, 200)), hint);
    let threshold = Threshold::deserialize(value).map_err(|error| refuse(&error.to_string(), THRESHOLD_SHAPE))?;
    if threshold.message.trim().is_empty() {
        return Err(refuse("its message is empty", THRESHOLD_SHAPE));
    }
    let Some(name) = template::unknown(&threshold.message, &MESSAGE_PLACEHOLDERS) else { return Ok(()) };
    let guess = nearest(&name, MESSAGE_PLACEHOLDERS).map(|name| format!("{{{name}}}"));
    let hint = suggest(guess, &format!("The placeholders are: {}", MESSAGE_PLACEHOLDERS.join(", ")));
    Err(refuse(&format!("there is no placeholder {{{name}}}"), &hint))
}
