//! The lines of a Codex rollout file.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::budget::entry::Entry;
use crate::budget::id::Id;
use crate::budget::providers::{Period, Quota};
use crate::host::Facts;
use crate::host::input::lenient;
use crate::host::size::{size_of, target_of, text_entry};

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    payload: Payload<'a>,
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    usage: Option<Usage>,
    info: Option<Info>,
    model_context_window: Option<u32>,
    rate_limits: Option<&'a RawValue>,
    role: Option<&'a str>,
    content: Option<&'a RawValue>,
    call_id: Option<&'a str>,
    name: Option<Cow<'a, str>>,
    arguments: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    internal_chat_message_metadata_passthrough: Option<Metadata<'a>>,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(borrow)]
    content_item_kinds: Option<Vec<&'a str>>,
}

#[derive(Deserialize)]
struct Info {
    last_token_usage: Option<Usage>,
    model_context_window: Option<u32>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Usage {
    input_tokens: u32,
    total_tokens: u32,
}

#[derive(Deserialize)]
struct RateLimits {
    primary: Option<RateLimit>,
    secondary: Option<RateLimit>,
}

#[derive(Deserialize)]
struct RateLimit {
    used_percent: f64,
    window_minutes: Option<u32>,
    resets_at: Option<u64>,
}

pub fn read_line(text: &[u8], facts: &mut Facts, entries: &mut Vec<Entry>) {
    let Ok(Line { kind, payload }) = serde_json::from_slice(text) else { return };
    let window = payload.model_context_window.or(payload.info.as_ref().and_then(|info| info.model_context_window));
    facts.window = window.filter(|size| *size > 0).map(u64::from).or(facts.window);
    if let Some(limits) = lenient::<RateLimits>(payload.rate_limits) {
        facts.quotas = [limits.primary, limits.secondary].into_iter().flatten().filter_map(quota).collect();
    }
    let call = Id::of(payload.call_id.unwrap_or_default());
    entries.extend(match (kind, payload.kind.unwrap_or_default()) {
        ("token_usage_record", _) => payload.usage.and_then(response),
        ("event_msg", "token_count") => payload.info.and_then(|info| info.last_token_usage).and_then(response),
        ("event_msg", "thread_rolled_back") => Some(Entry::Rewind),
        ("compacted", _) => Some(Entry::Compaction { id: Id::of(text), automatic_at: None }),
        ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
            let target =
                lenient::<String>(payload.arguments).map(|arguments| target_of(&arguments)).unwrap_or_default();
            Some(Entry::Call { id: call, tool: payload.name.unwrap_or_default().into_owned(), target, early: true })
        }
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            Some(Entry::Result { call, bytes: payload.output.map_or(0, size_of) })
        }
        ("response_item", "message") if payload.role != Some("assistant") => {
            let kinds =
                payload.internal_chat_message_metadata_passthrough.and_then(|metadata| metadata.content_item_kinds);
            if kinds.iter().flatten().any(|kind| kind.starts_with("token_budget.")) {
                facts.set_private(super::CodexFacts { has_own_reminder: true });
            }
            payload.content.map(|content| text_entry(content, None))
        }
        _ => None,
    });
}

/// Two kinds of line report each response and only one has an id, so the counts are the id.
/// Codex's estimate after a compaction has no input, and is no reading.
fn response(usage: Usage) -> Option<Entry> {
    let (input, total) = (u64::from(usage.input_tokens), u64::from(usage.total_tokens));
    let id = Id::of((input << 32 | total).to_le_bytes());
    (input > 0).then(|| Entry::Response { id, input, output: total.saturating_sub(input), output_bytes: 0 })
}

fn quota(limit: RateLimit) -> Option<Quota> {
    let period = match limit.window_minutes? {
        299..=300 => Period::FiveHours,
        10_079..=10_080 => Period::SevenDays,
        _ => return None,
    };
    Some(Quota { period, percent: limit.used_percent, resets_at: limit.resets_at })
}
