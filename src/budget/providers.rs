//! Figures other than context: spend and rate limits. What is absent or expired is left out.

use serde::{Deserialize, Serialize};

use crate::text;

/// What the conversation has cost so far.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spend {
    pub usd: f64,
    pub usd_per_call: Option<f64>,
    pub usd_per_hour: Option<f64>,
}

/// One rate-limit window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub period: Period,
    pub percent: f64,
    /// Unix seconds.
    pub resets_at: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    FiveHours,
    SevenDays,
    /// The weekly limit of one model.
    Model(String),
}

impl Quota {
    pub fn is_current(&self, now: u64) -> bool {
        self.resets_at.is_none_or(|reset| reset > now)
    }

    pub fn time_to_reset(&self, now: u64) -> Option<String> {
        self.resets_at.map(|reset| text::span(reset.saturating_sub(now)))
    }
}

/// A provider's notice, and its level: after tools it is repeated only when the level changes.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub text: String,
    pub level: u64,
}

fn level(percent: f64) -> u64 {
    (percent / 10.0) as u64
}

pub fn cost(spend: &Spend, budget_usd: f64) -> Line {
    let percent = 100.0 * spend.usd / budget_usd;
    let mut parts = vec![format!("${:.2} of ${budget_usd:.2} ({percent:.0}%)", spend.usd)];
    parts.extend(spend.usd_per_call.map(|rate| format!("~${rate:.3}/tool")));
    parts.extend(spend.usd_per_hour.map(|rate| format!("~${rate:.2}/hour")));
    Line { text: format!("[cost: {}]", parts.join(" | ")), level: level(percent) }
}

/// `quotas` are the current ones.
pub fn rate_limits(quotas: &[Quota], now: u64) -> Option<Line> {
    let fullest = quotas.iter().map(|quota| quota.percent).reduce(f64::max)?;
    let describe = |quota: &Quota| {
        let name = match &quota.period {
            Period::FiveHours => "5-hour".to_owned(),
            Period::SevenDays => "7-day".to_owned(),
            Period::Model(model) => format!("7-day {}", text::printable(model)),
        };
        let reset = quota.time_to_reset(now).map(|span| format!(", resets in {span}")).unwrap_or_default();
        format!("{name} {:.0}% used{reset}", quota.percent)
    };
    let parts: Vec<_> = quotas.iter().map(describe).collect();
    Some(Line { text: format!("[rate limits: {}]", parts.join(" | ")), level: level(fullest) })
}
