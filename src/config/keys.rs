//! Every config key, with the values that it takes.

use anyhow::Result;
use serde_json::Value;

use crate::budget::threshold::parse_tokens;
use crate::error::{hinted, nearest};

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Switch,
    Choice(&'static [&'static str]),
    List(&'static [&'static str]),
    Tokens,
    Dollars,
    Text,
}

#[derive(Debug, Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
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

const SEGMENTS: &[&str] = &["model", "project", "git", "context", "five_hour", "weekly", "model_weekly", "cost"];

pub const KEYS: &[Key] = &[
    key("guidelines", Kind::Text, "\"default\", \"off\", or a file that replaces the default"),
    key("presets", Kind::List(&[super::CHECKPOINT]), "ready sets of thresholds"),
    key("effort", Kind::Choice(&["off", "adaptive", "planMode"]), "the effort mode that conversations start in"),
    key("new_context", Kind::Switch, "let the model ask for a fresh context"),
    personal("concise", "the concise output style"),
    key("clear_transcript", Kind::Switch, "name the files and commands in a group of tool calls"),
    key("providers.context.enabled", Kind::Switch, "context notices"),
    key("providers.context.basis", Kind::Choice(&["compaction", "window"]), "what 100% is"),
    key("providers.context.limit", Kind::Tokens, "where compaction comes, if ctx cannot know"),
    key("providers.cost.enabled", Kind::Switch, "cost notices"),
    key("providers.cost.session_budget", Kind::Dollars, "USD for one conversation"),
    key("providers.rate_limits.enabled", Kind::Switch, "5-hour and 7-day notices"),
    key("notices.cadence", Kind::Choice(&["change", "every", "thresholds", "off"]), "when the model is told"),
    key("bar.segments", Kind::List(SEGMENTS), "what the bar shows, in order"),
    key("bar.ascii", Kind::Switch, "draw the bar in plain ASCII"),
    personal("bar.replace", "show ctx's bar instead of your own status line"),
    personal("bar.model_weekly", "fetch the model's own weekly limit"),
];

pub fn find(name: &str) -> Result<&'static Key> {
    KEYS.iter().find(|key| key.name == name).ok_or_else(|| {
        let hint = match nearest(name, KEYS.iter().map(|key| key.name).chain(["thresholds"])) {
            Some("thresholds") | None => {
                "`thresholds` are [[thresholds]] tables: write them with `ctx config edit`".to_owned()
            }
            Some(nearest) => format!("did you mean `{nearest}`?"),
        };
        hinted(format!("there is no setting `{name}`"), hint)
    })
}

impl Key {
    pub fn value_in<'v>(&self, values: &'v Value) -> Option<&'v Value> {
        self.name.split('.').try_fold(values, |table, part| table.get(part))
    }

    /// A value as typed on the command line.
    pub fn parse(&self, typed: &str) -> Result<Value> {
        let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
        let value = match (self.kind, typed) {
            (Kind::Switch, "true" | "on") => true.into(),
            (Kind::Switch, "false" | "off") => false.into(),
            (Kind::Dollars, _) => {
                typed.trim_start_matches('$').parse::<f64>().map_or_else(|_| typed.into(), Value::from)
            }
            (Kind::List(_), _) => {
                typed.trim().trim_matches(['[', ']']).split(',').map(unquoted).filter(|item| !item.is_empty()).collect()
            }
            _ => typed.into(),
        };
        self.check(value)
    }

    /// `value` in its stored form, if this key takes it.
    pub fn check(&self, value: Value) -> Result<Value> {
        let refuse = |bad: &Value, hint: String| hinted(format!("`{}` cannot be {bad}", self.name), hint);
        let choice = |options: &[&str], value: &Value| match value.as_str() {
            Some(text) if options.contains(&text) => Ok(()),
            text => {
                let nearest = nearest(text.unwrap_or_default(), options.iter().copied()).unwrap_or_default();
                Err(refuse(value, format!("did you mean \"{nearest}\"? The choices are: {}", options.join(", "))))
            }
        };
        match (self.kind, &value) {
            (Kind::Switch, Value::Bool(_)) => {}
            (Kind::Switch, _) => return Err(refuse(&value, "use true or false, without quotes".into())),
            (Kind::Choice(options), _) => choice(options, &value)?,
            (Kind::List(options), Value::Array(items)) => items.iter().try_for_each(|item| choice(options, item))?,
            (Kind::List(options), _) => {
                return Err(refuse(&value, format!("use a list, such as [\"{}\"]", options[0])));
            }
            (Kind::Tokens, _) => {
                let tokens = value.as_str().map_or_else(|| parse_tokens(&value.to_string()), parse_tokens);
                return tokens
                    .map(Value::from)
                    .ok_or_else(|| refuse(&value, "use a number of tokens, such as 150000 or \"150k\"".into()));
            }
            (Kind::Dollars, _) if value.as_f64().is_some_and(|usd| usd > 0.0) => {}
            (Kind::Dollars, _) => return Err(refuse(&value, "use an amount above zero, such as 10.0".into())),
            (Kind::Text, Value::String(text)) if !text.is_empty() => {}
            (Kind::Text, _) => return Err(refuse(&value, format!("use {}", self.about))),
        }
        Ok(value)
    }
}
