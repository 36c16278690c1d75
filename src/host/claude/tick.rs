//! The status line's input, and what is kept of it for the hook.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::budget::providers::{Period, Quota};
use crate::host::event;
use crate::text::clip;

/// The first version seen to send the window to hooks.
const FIRST_MODERN: [u32; 3] = [2, 1, 358];

#[derive(Deserialize, Default)]
#[serde(default)]
struct Input {
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    workspace: Option<Workspace>,
    model: Option<Model>,
    effort: Option<Effort>,
    version: Option<String>,
    cost: Option<Cost>,
    context_window: Option<Window>,
    rate_limits: Option<RateLimits>,
}

#[derive(Deserialize)]
struct Workspace {
    project_dir: Option<PathBuf>,
}

#[derive(Deserialize, Default)]
struct Model {
    id: Option<String>,
    display_name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Effort {
    pub level: Option<String>,
}

#[derive(Deserialize, Default)]
struct Cost {
    total_cost_usd: Option<f64>,
    total_duration_ms: Option<f64>,
}

#[derive(Deserialize, Default)]
struct Window {
    context_window_size: Option<u64>,
    used_percentage: Option<f64>,
    /// The totals beside it were running sums in older hosts.
    current_usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    output_tokens: Option<u32>,
}

#[derive(Deserialize, Default)]
struct RateLimits {
    five_hour: Option<RateLimit>,
    seven_day: Option<RateLimit>,
}

#[derive(Deserialize)]
struct RateLimit {
    used_percentage: Option<f64>,
    resets_at: Option<super::usage::Instant>,
}

/// One run of the status line.
#[derive(Debug, Clone)]
pub struct Frame {
    pub session: String,
    pub cwd: PathBuf,
    pub model_name: Option<String>,
    pub effort: Option<String>,
    pub tick: Tick,
}

/// The figures of the latest frames.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tick {
    /// Counts frames, so that a hook can tell a new one without trusting the clock.
    pub serial: u64,
    pub at_ms: u64,
    pub session: String,
    pub project: PathBuf,
    pub transcript: Option<PathBuf>,
    pub model: Option<String>,
    pub window: Option<u64>,
    pub is_modern: bool,
    /// Absent before the first response; zero between a compaction and the next one.
    pub input: Option<u64>,
    pub output: u64,
    /// The latest frame had no size although money has been spent: a rewind to before the first prompt.
    pub is_emptied: bool,
    /// The size that the latest fall came down from.
    pub fell_from: Option<u64>,
    /// The least and the most that the host's percentage can be a share of.
    pub divisor: Option<(u64, u64)>,
    pub cost_usd: Option<f64>,
    pub duration_ms: Option<f64>,
    pub quotas: Vec<Quota>,
}

impl Frame {
    pub fn parse(input: &str, now_ms: u64) -> Result<Self> {
        let input: Input = event::parse(input)?;
        let session = event::checked_id(input.session_id)?;
        let (model, cost, window) =
            (input.model.unwrap_or_default(), input.cost.unwrap_or_default(), input.context_window.unwrap_or_default());
        let usage = window.current_usage.as_ref();
        let counts =
            usage.map(|usage| [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens]);
        let tokens = counts.map(|counts| counts.into_iter().flatten().map(u64::from).sum());
        let limits = input.rate_limits.unwrap_or_default();
        let quota = |(period, limit): (Period, Option<RateLimit>)| {
            let limit = limit?;
            Some(Quota {
                period,
                percent: limit.used_percentage?,
                resets_at: limit.resets_at.and_then(|at| at.seconds()),
            })
        };
        let version = input.version.unwrap_or_default();
        let cwd = input.cwd.unwrap_or_default();
        let tick = Tick {
            serial: 1,
            at_ms: now_ms,
            session: session.clone(),
            project: input.workspace.and_then(|workspace| workspace.project_dir).unwrap_or_else(|| cwd.clone()),
            transcript: input.transcript_path,
            model: model.id.map(|id| clip(&id, 256).to_owned()),
            window: window.context_window_size.filter(|size| *size > 0),
            is_modern: version.split('.').map_while(|part| part.parse::<u32>().ok()).ge(FIRST_MODERN),
            input: tokens,
            output: usage.and_then(|usage| usage.output_tokens).unwrap_or(0).into(),
            is_emptied: tokens.is_none() && cost.total_cost_usd.is_some_and(|usd| usd > 0.0),
            fell_from: None,
            divisor: tokens.zip(window.used_percentage).and_then(|(tokens, percent)| divisor(tokens, percent)),
            cost_usd: cost.total_cost_usd.filter(|usd| *usd > 0.0),
            duration_ms: cost.total_duration_ms,
            quotas: [(Period::FiveHours, limits.five_hour), (Period::SevenDays, limits.seven_day)]
                .into_iter()
                .filter_map(quota)
                .collect(),
        };
        Ok(Self {
            session,
            cwd,
            model_name: model.display_name,
            effort: input.effort.and_then(|effort| effort.level),
            tick,
        })
    }
}

/// The host rounds its percentage to a whole number, and stops it at 100.
fn divisor(tokens: u64, percent: f64) -> Option<(u64, u64)> {
    let at = |percent: f64| 100.0 * tokens as f64 / percent;
    (tokens > 0 && (1.0..100.0).contains(&percent))
        .then(|| (at(percent + 0.5).floor() as u64, at(percent - 0.5).ceil() as u64))
}

impl Tick {
    /// This frame, with what the `earlier` ones add to it.
    pub fn after(mut self, earlier: &Self) -> Self {
        self.serial = earlier.serial.wrapping_add(1);
        match (self.input, earlier.input) {
            // An empty frame says nothing about the size.
            (None, _) => (self.input, self.output, self.fell_from) = (earlier.input, earlier.output, earlier.fell_from),
            (Some(now), Some(then)) if now < then => self.fell_from = earlier.fell_from.or(Some(then)),
            (Some(now), Some(then)) if now == then => self.fell_from = earlier.fell_from,
            _ => {}
        }
        if (&self.model, self.window) == (&earlier.model, earlier.window) {
            self.divisor = match (self.divisor, earlier.divisor) {
                (Some(now), Some(then)) if now.0 <= then.1 && then.0 <= now.1 => {
                    Some((now.0.max(then.0), now.1.min(then.1)))
                }
                (now, then) => now.or(then),
            };
        }
        self
    }
}
