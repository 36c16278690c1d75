//! The input of Copilot's status line. It looks like another host's, but its `current_usage` is a running total.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::sessions::LOG;
use crate::host::input::{MAX_ID_BYTES, checked_id, parse};
use crate::host::{Frame, Tick};
use crate::text::clip;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Input {
    session_id: String,
    cwd: PathBuf,
    /// The conversation's folder.
    transcript_path: Option<PathBuf>,
    model: Model,
    context_window: Window,
}

#[derive(Deserialize, Default)]
struct Model {
    id: Option<String>,
    display_name: Option<String>,
}

#[derive(Deserialize, Default)]
struct Window {
    context_window_size: Option<u32>,
    last_call_input_tokens: Option<u32>,
    last_call_output_tokens: Option<u32>,
}

pub fn is_own(input: &str) -> bool {
    ["\"last_call_input_tokens\"", "\"total_premium_requests\""].iter().any(|key| input.contains(key))
}

pub fn frame(input: &str, now_ms: u64) -> Result<Frame> {
    let Input { session_id, cwd, transcript_path, model, context_window } = parse(input)?;
    let log = transcript_path.map(|folder| folder.join(LOG));
    // The last call's size is stale after a compaction, and does not say whose call it was. The log is right on both.
    let (id, window) =
        if log.as_ref().is_some_and(|log| log.exists()) { Default::default() } else { (model.id, context_window) };
    let count = |tokens: Option<u32>| tokens.filter(|tokens| *tokens > 0).map(u64::from);
    let tick = Tick {
        serial: 1,
        at_ms: now_ms,
        session: checked_id(session_id)?,
        project: cwd.clone(),
        transcript: log,
        model: id.map(|id| clip(&id, MAX_ID_BYTES).to_owned()),
        window: count(window.context_window_size),
        input: count(window.last_call_input_tokens),
        output: count(window.last_call_output_tokens).unwrap_or(0),
        ..Tick::default()
    };
    Ok(Frame { cwd, model_name: model.display_name, effort: None, tick })
}
