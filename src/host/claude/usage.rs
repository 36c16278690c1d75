//! The subscription limits in the output of `claude -p /usage`.

use serde::Deserialize;
use serde_json::Value;

use crate::budget::providers::{Period, Quota};

/// An argument list, never a shell line: Git Bash would turn `/usage` into a path, and a model would answer it.
pub const ARGUMENTS: [&str; 8] = [
    "-p",
    "/usage",
    "--output-format",
    "stream-json",
    "--verbose",
    "--no-session-persistence",
    "--settings",
    r#"{"disableAllHooks":true}"#,
];

/// A moment, which the host writes as Unix seconds in some places and in ISO 8601 in others.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub enum Instant {
    Seconds(f64),
    Text(String),
}

impl Instant {
    pub fn seconds(&self) -> Option<u64> {
        match self {
            Self::Seconds(seconds) => Some(*seconds as u64),
            Self::Text(text) => text.parse::<jiff::Timestamp>().ok()?.as_second().try_into().ok(),
        }
    }
}

/// The weekly limits of single models. `None` if the output has no structured limits; its text is never read.
pub fn model_quotas(output: &str) -> Option<Vec<Quota>> {
    let messages = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let limits = messages
        .filter_map(|message| message.pointer("/usage_report/rate_limits/limits")?.as_array().cloned())
        .next_back()?;
    let quota = |row: &Value| {
        let model = row.pointer("/scope/model/display_name").filter(|_| row["kind"] == "weekly_scoped")?.as_str()?;
        Some(Quota {
            period: Period::Model(crate::text::clip(model, 40).to_owned()),
            percent: row["percent"].as_f64()?,
            resets_at: Instant::deserialize(&row["resets_at"]).ok().and_then(|at| at.seconds()),
        })
    };
    Some(limits.iter().filter_map(quota).take(8).collect())
}

/// Whether a limit labelled `label` ("Opus", "Opus 5.6") is that of the model `id`.
pub fn is_for_model(label: &str, id: &str) -> bool {
    let id = id.to_lowercase();
    label.to_lowercase().split([' ', '.']).filter(|word| *word != "only").all(|word| id.contains(word))
}
