//! Messages that go out once each time the context grows past a mark.

use std::str::FromStr;

use serde::Deserialize;

use super::Budget;
use super::id::{Id, Recent};

pub const MAX_THRESHOLDS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Percent(f64),
    Tokens(u64),
}

/// `150000`, `150,000`, `150k` or `1.5m`.
pub fn parse_tokens(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let (number, unit) = match text.strip_suffix(['k', 'm']) {
        Some(number) => (number, if text.ends_with('k') { 1e3 } else { 1e6 }),
        None => (text.as_str(), 1.0),
    };
    // A separator groups thousands; anywhere else it could be a decimal comma.
    let mut groups = number.trim().split([',', '_']);
    let digits: String = groups
        .next()
        .into_iter()
        .map(Some)
        .chain(groups.map(|group| (group.len() == 3).then_some(group)))
        .collect::<Option<_>>()?;
    let tokens = digits.parse::<f64>().ok()? * unit;
    (1000.0..1e12).contains(&tokens).then_some(tokens.round() as u64)
}

impl FromStr for Mark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mark = match text.trim().strip_suffix('%') {
            Some(percent) => {
                percent.trim().parse().ok().filter(|percent| *percent > 0.0 && *percent <= 100.0).map(Self::Percent)
            }
            None => parse_tokens(text).map(Self::Tokens),
        };
        mark.ok_or_else(|| format!("`{text}` is neither a percentage such as \"80%\" nor a size such as \"150k\""))
    }
}

impl std::fmt::Display for Mark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Tokens(tokens) => write!(f, "{tokens}"),
        }
    }
}

impl<'de> Deserialize<'de> for Mark {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(serde::de::Error::custom)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Threshold {
    pub at: Mark,
    pub message: String,
    /// The person is shown the message too.
    #[serde(default)]
    pub notify: bool,
}

impl Threshold {
    pub fn asks_for_notes(&self) -> bool {
        self.message.contains("{notes_file}")
    }

    /// The figure as a share of the mark: 1 or more once it is reached.
    fn progress(&self, budget: &Budget) -> Option<f64> {
        match self.at {
            Mark::Percent(percent) => budget.whole_percent().map(|now| now as f64 / percent),
            Mark::Tokens(tokens) => Some(budget.tokens as f64 / tokens as f64),
        }
    }
}

/// Room for the user's thresholds and the presets'.
pub type Fired = Recent<{ MAX_THRESHOLDS + 8 }>;

/// The thresholds that `budget` has newly reached.
pub fn cross<'t>(
    thresholds: impl IntoIterator<Item = &'t Threshold>,
    budget: &Budget,
    fired: &mut Fired,
) -> Vec<&'t Threshold> {
    // An estimate that is corrected downwards is not a fall.
    const REARM_BELOW: f64 = 0.9;
    let mut crossed = Vec::new();
    for threshold in thresholds {
        let id = Id::of(format!("{} {}", threshold.at, threshold.message));
        match threshold.progress(budget) {
            Some(1.0..) if fired.insert(id) => crossed.push(threshold),
            Some(..REARM_BELOW) => fired.remove(id),
            _ => {}
        }
    }
    crossed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::sample;

    #[test]
    fn a_threshold_fires_once_per_crossing() {
        let thresholds = [Threshold { at: "50%".parse().unwrap(), message: String::new(), notify: false }];
        let mut fired = Fired::default();
        let counts = [80_000, 84_000, 82_000, 90_000, 30_000, 85_000]
            .map(|tokens| cross(&thresholds, &sample(tokens), &mut fired).len());
        assert_eq!(counts, [0, 1, 0, 0, 0, 1]);
    }

    #[test]
    fn an_ambiguous_mark_is_refused() {
        for size in ["150k", "150 K", "150,000", "150_000", "0.15m"] {
            assert_eq!(size.parse(), Ok(Mark::Tokens(150_000)));
        }
        for bad in ["80", "0.8", "1,5k", "120%", "0%", "nan%", "-5k", ""] {
            assert!(bad.parse::<Mark>().is_err(), "{bad}");
        }
    }
}
