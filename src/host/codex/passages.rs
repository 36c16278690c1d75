//! Who says what in a Codex rollout.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::host::input::lenient;
use crate::host::passage::{Follows, Key, Mark, Passage, Speaker, Utterance, opens_with_a_hosts_tag, text_of};

/// How a rollout that does not name its texts' kinds opens those that are Codex's own and have no tag.
const HOSTS_OPENINGS: [&str; 3] = ["# AGENTS.md instructions", "Another language model started", "<skill>"];

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Option<&'a str>,
    payload: Item<'a>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    role: Option<&'a str>,
    content: Option<&'a RawValue>,
    call_id: Option<&'a str>,
    #[serde(borrow)]
    name: Option<Cow<'a, str>>,
    arguments: Option<&'a RawValue>,
    #[serde(alias = "action")]
    input: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    num_turns: Option<usize>,
    replacement_history: Option<Vec<Item<'a>>>,
    internal_chat_message_metadata_passthrough: Option<Metadata<'a>>,
}

#[derive(Deserialize)]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub content_item_kinds: Option<Vec<&'a str>>,
}

/// Judges a text on the user's side by its opening, for a rollout that does not name its kind.
pub fn looks_typed(text: &str) -> bool {
    !opens_with_a_hosts_tag(text) && !HOSTS_OPENINGS.iter().any(|opening| text.starts_with(opening))
}

pub fn read(text: &[u8]) -> Option<Utterance<'_>> {
    let Line { kind, timestamp, payload } = serde_json::from_slice(text).ok()?;
    let line = Utterance { at: timestamp, ..Utterance::default() };
    match (kind, payload.kind) {
        ("response_item", _) => Some(Utterance { passages: passages(payload)?, ..line }),
        ("compacted", _) => {
            let kept = payload.replacement_history.into_iter().flatten().filter_map(passages).flatten().collect();
            Some(Utterance { mark: Some(Mark::Compaction), passages: kept, ..line })
        }
        // How older releases record a rewind.
        ("event_msg", Some("thread_rolled_back")) => {
            Some(Utterance { follows: Follows::TurnsBack(payload.num_turns.unwrap_or(1)), ..line })
        }
        _ => None,
    }
}

fn passages(item: Item<'_>) -> Option<Vec<Passage<'_>>> {
    let id = Key::of(item.call_id.unwrap_or_default());
    let passage = match (item.kind?, item.role) {
        ("message", Some("user")) => return users_side(&item),
        ("message", Some("assistant")) => Passage::in_json(Speaker::Model, item.content?),
        ("function_call", _) => {
            // The arguments are JSON inside a string.
            let json = text_of(item.arguments?);
            Passage::new(
                Speaker::Call { id, tool: item.name? },
                serde_json::from_str(&json).map_or(json.clone(), text_of),
            )
        }
        ("custom_tool_call" | "local_shell_call", _) => {
            Passage::in_json(Speaker::Call { id, tool: item.name.unwrap_or("shell".into()) }, item.input?)
        }
        ("function_call_output" | "custom_tool_call_output", _) => {
            Passage::in_json(Speaker::Result { call: id }, item.output?)
        }
        _ => return None,
    };
    Some(vec![passage])
}

fn users_side<'a>(message: &Item<'a>) -> Option<Vec<Passage<'a>>> {
    let metadata = message.internal_chat_message_metadata_passthrough.as_ref();
    let kinds = metadata.and_then(|metadata| metadata.content_item_kinds.as_deref()).unwrap_or_default();
    let parts = lenient::<Vec<&RawValue>>(message.content)?.into_iter().map(text_of).enumerate();
    let passage = |(index, text): (usize, String)| {
        let is_typed = kinds.get(index).map_or_else(|| looks_typed(&text), |kind| *kind == "user.text");
        Passage::new(if is_typed { Speaker::Person } else { Speaker::Host }, text)
    };
    Some(parts.map(passage).collect())
}
