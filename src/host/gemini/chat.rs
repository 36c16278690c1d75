//! The lines of a Gemini CLI chat file. A message is written again each time it changes.

use std::borrow::Cow;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::passages::{follows_a_summary, is_added};
use crate::budget::entry::{Cached, Entry, Prompt, TextKind};
use crate::budget::id::Id;
use crate::host::Facts;
use crate::host::input::{lenient, seconds};
use crate::host::size::{size_of, target_of, text_entry};
use crate::host::transcript::{Cursor, Transcript};

const DELEGATING_TOOL: &str = "invoke_agent";

#[derive(Deserialize)]
struct Line<'a> {
    id: Option<&'a str>,
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    timestamp: Option<&'a str>,
    content: Option<&'a RawValue>,
    tokens: Option<Tokens>,
    model: Option<String>,
    #[serde(rename = "toolCalls")]
    calls: Option<Vec<Call<'a>>>,
    #[serde(rename = "$patch")]
    patch: Option<Patch<'a>>,
    #[serde(rename = "$rewindTo")]
    rewound_to: Option<&'a str>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Tokens {
    input: u32,
    output: u32,
    cached: u32,
}

#[derive(Deserialize)]
struct Call<'a> {
    id: Cow<'a, str>,
    name: Cow<'a, str>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    status: Option<&'a str>,
}

#[derive(Deserialize)]
struct Patch<'a> {
    #[serde(borrow, rename = "removeIds")]
    removed: Option<Vec<Cow<'a, str>>>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(rename = "functionResponse")]
    result: Option<FunctionResponse<'a>>,
}

#[derive(Deserialize)]
struct FunctionResponse<'a> {
    id: Cow<'a, str>,
    #[serde(borrow)]
    response: &'a RawValue,
}

/// Returns the model, if the line is a response.
pub fn read_line(text: &[u8], facts: &mut Facts, entries: &mut Vec<Entry>) -> Option<String> {
    let line: Line<'_> = serde_json::from_slice(text).ok()?;
    if let Some(removed) = line.patch.and_then(|patch| patch.removed) {
        entries.push(Entry::Removal { ids: removed.iter().map(|id| Id::of(&**id)).collect() });
    }
    if let Some(first_removed) = line.rewound_to {
        entries.extend([Entry::Rewind, Entry::Removal { ids: vec![Id::of(first_removed)] }]);
    }
    let id = Id::of(line.id?);
    if line.kind == Some("user") {
        read_user(id, line.content?, entries);
        return None;
    }
    if line.tokens.is_none() && line.content.is_some_and(follows_a_summary) {
        entries.push(Entry::Summary { id });
    }
    let tokens = line.tokens.filter(|tokens| tokens.input > 0)?;
    entries.push(Entry::Response { id, input: tokens.input.into(), output: tokens.output.into(), output_bytes: 0 });
    entries.push(Entry::Cached(Cached { tokens: tokens.cached.into(), ..Cached::default() }));
    facts.answered_at = line.timestamp.and_then(seconds);
    entries.extend(line.calls.into_iter().flatten().map(|call| Entry::Call {
        id: Id::of(&*call.id),
        target: call.args.map(|args| target_of(args.get())).unwrap_or_default(),
        tool: call.name.into_owned(),
        early: false,
    }));
    line.model
}

fn read_user(id: Id, content: &RawValue, entries: &mut Vec<Entry>) {
    // Gives the message an identity, so that writing it again adds nothing.
    entries.push(Entry::Text { bytes: 0, kind: TextKind::Prompt, prompt: Some(Prompt { id, follows: None }) });
    for part in lenient::<Vec<Part<'_>>>(Some(content)).into_iter().flatten() {
        entries.extend(part.text.map(|text| text_entry(text, kind_of(text))));
        if let Some(FunctionResponse { id, response }) = part.result {
            // A notice after a tool is appended to the tool's own output.
            let notice = response.get().rsplit_once("<hook_context>[context: ").map(|(_, rest)| rest.len() as u64);
            entries.push(Entry::Result {
                call: Id::of(&*id),
                bytes: size_of(response).saturating_sub(notice.unwrap_or(0)),
            });
            entries.extend(notice.map(|bytes| Entry::Notice { bytes }));
        }
    }
}

fn kind_of(text: &RawValue) -> TextKind {
    if is_added(text.get().trim_start_matches('"')) { TextKind::Attachment } else { TextKind::Prompt }
}

/// `None` if a subagent made this call. Otherwise the call's id, where the main agent's last response shows it.
pub fn find_call(path: &Path, tool: &str, input: Value) -> Option<Option<Id>> {
    let response = |text: &[u8]| {
        let line: Line<'_> = serde_json::from_slice(text).ok()?;
        let calls = line.tokens.map(|_| line.calls.unwrap_or_default())?;
        let own = calls.iter().find(|call| call.name == tool && lenient::<Value>(call.args).as_ref() == Some(&input));
        let is_delegating = calls.iter().any(|call| call.name == DELEGATING_TOOL && call.status != Some("success"));
        Some((own.map(|call| Id::of(&*call.id)), is_delegating))
    };
    let mut transcript = Transcript::open(path).ok()?;
    let start = transcript.resume(Cursor::default(), |line| response(line).is_some()).ok()?;
    let mut last = None;
    let keep_last = |line: &[u8], _| {
        last = response(line).or(last);
        true
    };
    transcript.read_lines(start.offset, keep_last).ok()?;
    let (own, is_delegating) = last?;
    (own.is_some() || !is_delegating).then_some(own)
}
