//! Who says what in a Gemini CLI chat file.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::host::input::lenient;
use crate::host::passage::{Follows, Key, Mark, Passage, Speaker, Utterance, opens_with_a_hosts_tag, text_of};

/// What the host has the model say after a summary. Nothing else in the file marks a compression.
const AFTER_SUMMARY: &str = r#"[{"text":"Got it. Thanks for the additional context!"}]"#;
const SUMMARY: &str = "<state_snapshot>";
/// Opens the host's own prompts, such as the one that breaks a loop.
const HOSTS_OPENING: &str = "System: ";
const HOOKS_TEXT: &str = "<hook_context>";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    id: Option<&'a str>,
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    timestamp: Option<&'a str>,
    content: Option<&'a RawValue>,
    /// What was typed, if the model got something else.
    display_content: Option<&'a RawValue>,
    tokens: Option<&'a RawValue>,
    tool_calls: Option<Vec<Call<'a>>>,
    #[serde(rename = "$patch")]
    patch: Option<&'a RawValue>,
    #[serde(rename = "$rewindTo")]
    rewound_to: Option<&'a str>,
}

#[derive(Deserialize)]
struct Call<'a> {
    id: Cow<'a, str>,
    name: Cow<'a, str>,
    #[serde(borrow)]
    args: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    function_response: Option<Response<'a>>,
}

#[derive(Deserialize)]
struct Response<'a> {
    id: Cow<'a, str>,
    #[serde(borrow)]
    response: &'a RawValue,
}

/// Whether a model's message with no usage marks a summary. The host then writes what it keeps again, under new ids.
pub fn follows_a_summary(content: &RawValue) -> bool {
    content.get() == AFTER_SUMMARY
}

/// Whether a text on the user's side is the host's own.
pub fn is_added(text: &str) -> bool {
    opens_with_a_hosts_tag(text) || text.starts_with(HOSTS_OPENING)
}

pub fn read(text: &[u8]) -> Option<Utterance<'_>> {
    let line: Line<'_> = serde_json::from_slice(text).ok()?;
    let mut utterance = Utterance {
        id: line.id.map(Key::of),
        follows: line.rewound_to.map_or(Follows::Latest, |first| Follows::Before(Key::of(first))),
        mark: line.patch.or(line.tokens).map(|_| Mark::CopiesEnd),
        at: line.timestamp,
        passages: Vec::new(),
    };
    match (line.kind, line.content) {
        (Some("user"), Some(content)) => utterance.passages = users_side(content, line.display_content),
        (Some("gemini"), Some(content)) if line.tokens.is_none() && follows_a_summary(content) => {
            utterance.mark = Some(Mark::CompactionThenCopies);
        }
        (Some("gemini"), Some(content)) => {
            let calls = line.tool_calls.into_iter().flatten();
            let calls = calls
                .map(|call| Passage::in_json(Speaker::Call { id: Key::of(&*call.id), tool: call.name }, call.args));
            utterance.passages = [Passage::in_json(Speaker::Model, content)].into_iter().chain(calls).collect();
        }
        _ => {}
    }
    Some(utterance)
}

fn users_side<'a>(content: &'a RawValue, typed: Option<&RawValue>) -> Vec<Passage<'a>> {
    let parts = lenient::<Vec<Part<'_>>>(Some(content));
    let results = parts.iter().flatten().filter_map(|part| part.function_response.as_ref()).map(|result| {
        let mut text = text_of(result.response);
        text.truncate(text.rfind(HOOKS_TEXT).unwrap_or(text.len()));
        Passage::new(Speaker::Result { call: Key::of(&*result.id) }, text)
    });
    let results: Vec<_> = results.collect();
    if !results.is_empty() {
        return results;
    }
    // The later parts are files that the prompt mentions, and hooks' text.
    let first = parts.map_or(Some(content), |parts| parts.first()?.text);
    let text = typed.or(first).map(text_of).unwrap_or_default();
    let speaker = match typed {
        None if text.contains(SUMMARY) => Speaker::Summary,
        None if is_added(&text) => Speaker::Host,
        _ => Speaker::Person,
    };
    vec![Passage::new(speaker, text)]
}
