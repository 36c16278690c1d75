//! The bridge is the plugin's module, which runs inside the host. This is what it sends.
//! `docs/internals/plugin-protocol.md` describes it.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::budget::effort::Levels;
use crate::budget::providers::{Period, Quota};
use crate::env::Env;
use crate::host::claude::project_folder;
use crate::host::claude::status_line::tick::Instant;
use crate::host::input::{checked_id, parse};
use crate::host::plugin::{Question, Request};
use crate::host::{Event, HostFigures};

/// The `permission_mode` of plan mode.
pub const PLANNING: &str = "plan";

#[derive(Debug, Default, Deserialize)]
pub struct Figures {
    tokens: Option<u64>,
    output_tokens: Option<u64>,
    window: Option<u64>,
    model: Option<String>,
    cost_usd: Option<f64>,
    rate_limits: Option<Vec<RateLimit>>,
    /// A level's name, or a number.
    effort: Option<Value>,
    /// The fields of [`Told`].
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// What the host knows about where it compacts.
#[derive(Debug, Default, Deserialize)]
pub struct Told {
    #[serde(flatten)]
    pub compaction: Compaction,
    /// Of each source of settings, strongest first, the keys that bear on compaction.
    pub settings: Option<Vec<Value>>,
    /// Sent for a subagent.
    pub main: Option<MainAgent>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Compaction {
    pub threshold: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold_source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_compact: Option<bool>,
    /// The size of the main agent's first request, if these are its figures and this is a subagent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub struct MainAgent {
    pub model: String,
    pub window: u64,
    #[serde(flatten)]
    pub compaction: Compaction,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimit {
    kind: String,
    percent_used: f64,
    resets_at: Option<Instant>,
}

impl Figures {
    /// The size of the latest request with its output.
    fn tokens(&self) -> Option<u64> {
        self.tokens.map(|tokens| tokens.saturating_add(self.output_tokens.unwrap_or(0)))
    }

    pub fn add_to(self, event: &mut Event, own_effort: Option<String>, is_planning: bool) {
        let quota = |limit: RateLimit| {
            let period = match limit.kind.as_str() {
                "five_hour" => Period::FiveHours,
                "seven_day" => Period::SevenDays,
                _ => return None,
            };
            Some(Quota { period, percent: limit.percent_used, resets_at: limit.resets_at.and_then(|at| at.seconds()) })
        };
        let is_plausible = |tokens: &u64| (1..=u32::MAX.into()).contains(tokens);
        event.model = event.model.take().or(self.model);
        event.window = event.window.or(self.window.filter(is_plausible));
        event.figures = Some(HostFigures {
            tokens: self.tokens.filter(is_plausible),
            output_tokens: self.output_tokens.filter(is_plausible),
            private: self.rest.into(),
            cost_usd: self.cost_usd.filter(|usd| *usd > 0.0),
            quotas: self.rate_limits.into_iter().flatten().filter_map(quota).collect(),
            effort: Levels {
                latest: self.effort.and_then(|level| level.as_str().map(str::to_owned)),
                own: own_effort,
                is_planning,
            },
        });
    }
}

#[derive(Debug, Deserialize)]
struct Sent {
    session_id: String,
    cwd: PathBuf,
    #[serde(flatten)]
    ask: Ask,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
enum Ask {
    Start {
        interactive: bool,
    },
    Effort {
        own: Value,
        permission_mode: Option<String>,
        ctx: Option<Box<Figures>>,
    },
    Rotate {
        notes: String,
    },
    RotateFailed {
        reason: String,
    },
    Compact,
    Branch {
        title: String,
        transcript_path: PathBuf,
    },
    #[serde(other)]
    Unknown,
}

pub fn read_request(input: &str, env: &Env) -> Result<Request> {
    let Sent { session_id, cwd, ask } = parse(input)?;
    let question = match ask {
        Ask::Start { interactive } => Question::Start { is_interactive: interactive },
        Ask::Effort { own, permission_mode, ctx } => Question::Effort {
            own: own.as_str().unwrap_or_default().to_owned(),
            is_planning: permission_mode.as_deref() == Some(PLANNING),
            tokens: ctx.and_then(|figures| figures.tokens()),
        },
        Ask::Rotate { notes } => Question::Rotate { notes },
        Ask::RotateFailed { reason } if reason == "not_compacted" => Question::NotRotated,
        Ask::Compact => Question::Compact,
        Ask::Branch { title, transcript_path } => Question::Branch { title, transcript: transcript_path },
        Ask::RotateFailed { .. } | Ask::Unknown => Question::Unknown,
    };
    Ok(Request { session: checked_id(session_id)?, project: project_folder(cwd.clone(), env), cwd, question })
}
