//! Every config key, with the values that it takes.

use anyhow::Result;
use serde_json::Value;

use crate::budget::threshold::parse_tokens;
use crate::error::{hinted, nearest, suggest};

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Switch,
    Choice(&'static [&'static str]),
    List(&'static [&'static str]),
    Tokens,
    Dollars,
    /// A path, or one of [`NO_FILE`].
    File,
}

#[derive(Debug, Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    /// At most 35 columns, so that a row of the menu fits 80.
    pub about: &'static str,
    /// A project's file may not set it: it starts a program or edits the user's settings.
    pub is_personal: bool,
}

const fn key(name: &'static str, kind: Kind, about: &'static str) -> Key {
    Key { name, kind, about, is_personal: false }
}

const fn personal(name: &'static str, about: &'static str) -> Key {
    Key { name, kind: Kind::Switch, about, is_personal: true }
}

pub const NO_FILE: [&str; 2] = ["default", "off"];
const SEGMENTS: &[&str] =
    &["model", "project", "git", "context", "cache", "five_hour", "weekly", "model_weekly", "cost"];

pub const KEYS: &[Key] = &[
    key("guidelines", Kind::File, "advice for the model: a file or off"),
    key("presets", Kind::List(&[super::CHECKPOINT]), "ready-made sets of thresholds"),
    key(super::CHECKPOINT, Kind::Switch, "save notes before a compaction"),
    key("earlier_messages", Kind::Switch, "keep your instructions in summaries"),
    key("effort", Kind::Choice(&["off", "adaptive", "planMode"]), "how reasoning effort is adjusted"),
    key("new_context", Kind::Switch, "let the model ask for a new context"),
    personal("concise", "have the model answer briefly"),
    key("clear_transcript", Kind::Switch, "name the files in folded tool calls"),
    key("providers.context.enabled", Kind::Switch, "tell the model how full it is"),
    key("providers.context.basis", Kind::Choice(&["compaction", "window"]), "what counts as 100%"),
    key(LIMIT, Kind::Tokens, "ctx's own 100%; it moves no agent"),
    key("providers.cost.enabled", Kind::Switch, "tell the model what it has cost"),
    key("providers.cost.session_budget", Kind::Dollars, "US dollars for one conversation"),
    key("providers.rate_limits.enabled", Kind::Switch, "tell the model its usage limits"),
    key("notices.cadence", Kind::Choice(&["change", "every", "thresholds", "off"]), "how often the model is told"),
    key("notices.countdown", Kind::Choice(&["auto", "always", "never"]), "when it is told the calls left"),
    key("bar.segments", Kind::List(SEGMENTS), "the status bar's parts, in order"),
    key("bar.ascii", Kind::Switch, "draw the status bar in plain ASCII"),
    personal("bar.replace", "show the bar in place of your line"),
    personal("bar.model_weekly", "ask for the model's weekly limit"),
];

pub const LIMIT: &str = "providers.context.limit";

/// A key of each [[thresholds]] table.
pub const NOTIFY: Key = key("notify", Kind::Switch, "show the message to you too");

pub fn named(name: &str) -> Option<&'static Key> {
    KEYS.iter().find(|key| key.name == name)
}

pub fn find(name: &str) -> Result<&'static Key> {
    named(name)
        .ok_or_else(|| hinted(format!("there is no setting `{}`", crate::text::clip(name, 80)), suggestion(name)))
}

/// The hint for a `name` that is no key.
pub(super) fn suggestion(name: &str) -> String {
    match nearest(name, KEYS.iter().map(|key| key.name).chain(["thresholds"])) {
        Some("thresholds") => "`thresholds` are [[thresholds]] tables: write them with `ctx config edit`".to_owned(),
        None => "`ctx config list` shows every setting".to_owned(),
        Some(nearest) => format!("did you mean `{nearest}`?"),
    }
}

impl Key {
    pub fn value_in<'v>(&self, values: &'v Value) -> Option<&'v Value> {
        self.name.split('.').try_fold(values, |table, part| table.get(part))
    }

    /// A value as typed on the command line.
    pub fn parse(&self, typed: &str) -> Result<Value> {
        let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
        let value = match self.kind {
            Kind::Dollars => typed.trim_start_matches('$').parse::<f64>().map_or_else(|_| typed.into(), Value::from),
            Kind::List(_) => {
                typed.trim().trim_matches(['[', ']']).split(',').map(unquoted).filter(|item| !item.is_empty()).collect()
            }
            _ => typed.into(),
        };
        self.check(value)
    }

    /// `value` in its stored form, if this key takes it. Words may be in any case.
    pub fn check(&self, value: Value) -> Result<Value> {
        let refuse = |bad: &Value, hint: String| {
            hinted(format!("`{}` cannot be {}", self.name, crate::text::clip(&bad.to_string(), 80)), hint)
        };
        let choice = |options: &[&str], value: &Value| {
            spelled(options, value).map(Value::from).ok_or_else(|| {
                let nearest = nearest(value.as_str().unwrap_or_default(), options.iter().copied());
                let choices = format!("The choices are: {}", options.join(", "));
                refuse(value, suggest(nearest.map(|word| format!("\"{word}\"")), &choices))
            })
        };
        match (self.kind, &value) {
            (Kind::Switch, Value::Bool(_)) => Ok(value),
            (Kind::Switch, _) => match spelled(&["true", "on", "yes", "false", "off", "no"], &value) {
                Some(word) => Ok(crate::env::is_truthy(word).into()),
                None => Err(refuse(&value, "use true or false".into())),
            },
            (Kind::Choice(options), _) => choice(options, &value),
            (Kind::List(options), Value::Array(items)) => items.iter().map(|item| choice(options, item)).collect(),
            (Kind::List(options), _) => Err(refuse(&value, format!("use a list, such as [\"{}\"]", options[0]))),
            (Kind::Tokens, _) => {
                let tokens = value.as_str().map_or_else(|| parse_tokens(&value.to_string()), parse_tokens);
                tokens
                    .map(Value::from)
                    .ok_or_else(|| refuse(&value, "use a number of tokens, such as 150000 or \"150k\"".into()))
            }
            (Kind::Dollars, _) if value.as_f64().is_some_and(|usd| usd > 0.0) => Ok(value),
            (Kind::Dollars, _) => Err(refuse(&value, "use an amount above zero, such as 10.0".into())),
            (Kind::File, Value::String(text)) if !text.is_empty() => {
                Ok(spelled(&NO_FILE, &value).map_or(value, Value::from))
            }
            (Kind::File, _) => Err(refuse(&value, format!("use {}", self.about))),
        }
    }
}

/// The one of `options` that `value` spells, whatever its case, spaces, dashes and underscores.
fn spelled<'o>(options: &[&'o str], value: &Value) -> Option<&'o str> {
    let letters = |word: &str| word.replace([' ', '-', '_'], "").to_lowercase();
    let typed = letters(value.as_str()?);
    options.iter().copied().find(|option| letters(option) == typed)
}
