//! Answers the plugin's module: what to offer, which effort to use, and whether to start a fresh context.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{assess, load_config, notes};
use crate::budget::effort::Mode;
use crate::budget::{Budget, Tier};
use crate::config::Config;
use crate::env::Dirs;
use crate::host::Host;
use crate::host::claude::module::{Ask, PLANNING, Request};
use crate::host::claude::{self, Claude};
use crate::state::{Record, Slot, Store};

/// Leaves room for the guidelines within the host's cap, so that notes come back whole.
const MAX_NOTES_BYTES: usize = 7500;
const MIN_CALLS_BETWEEN_ROTATIONS: u64 = 5;

const TOOL_DESCRIPTION: &str = "Continue your work in a fresh context. Use it between two steps of a long task, when much of \
    the context is used and you no longer need its details. In `notes` give the goal, decisions, progress and next steps \
    (under 1,000 words): you get them back, and carry on without the user.";

pub fn answer(request: Request, dirs: &Dirs) -> Result<Value> {
    let path = Store::new(dirs).conversation(Claude.profile().name, &request.session_id).record(None);
    let slot = Slot::lock(&path).context("could not open the conversation's state")?;
    let mut record = slot.value().unwrap_or_else(|| Record {
        host: Claude.profile().name.to_owned(),
        session: request.session_id,
        project: claude::project_folder(request.cwd),
        ..Record::default()
    });
    let config = load_config(dirs, &record.project);
    let reply = match request.ask {
        Ask::Start { interactive } => {
            (record.module.is_running, record.module.is_interactive) = (true, interactive);
            let mut reply = json!({"clear_transcript": config.clear_transcript});
            if can_rotate(&record, &config) {
                reply["new_context"] = json!({"description": TOOL_DESCRIPTION});
            }
            reply
        }
        Ask::Effort { own, permission_mode, ctx } => {
            // The module's figure is never stale; the hook's has the latest tool results too.
            let measured = ctx.and_then(|figures| figures.tokens());
            let budget = assess::budget(&record, &config)
                .zip(measured)
                .map(|(budget, tokens)| Budget { tokens: tokens.max(budget.tokens), ..budget });
            let mode = record.module.effort.unwrap_or(config.effort);
            let is_planning = permission_mode.as_deref() == Some(PLANNING);
            let level = mode.level(
                own.as_str().unwrap_or_default(),
                budget.and_then(|budget| budget.whole_percent()),
                is_planning,
            );
            return Ok(json!({"effort": level, "hold": mode == Mode::Off}));
        }
        Ask::Rotate { notes } => rotate(&mut record, &config, &notes),
        Ask::RotateFailed { reason } if reason == "not_compacted" => {
            json!({"prompt": "The context could not be renewed. Carry on in this one."})
        }
        Ask::RotateFailed { .. } | Ask::Unknown => json!({}),
    };
    slot.save(&record).context("could not save the conversation's state")?;
    Ok(reply)
}

/// A headless run ends with its turn, before a compaction could happen.
fn can_rotate(record: &Record, config: &Config) -> bool {
    config.new_context && record.module.is_interactive
}

fn rotate(record: &mut Record, config: &Config, notes: &str) -> Value {
    let refuse = |why: &str| json!({"accepted": false, "result": format!("Not now: {why}. Carry on in this context.")});
    let is_nearly_empty = assess::budget(record, config).and_then(|budget| budget.tier()) == Some(Tier::VerySmall);
    let is_loop = record
        .module
        .rotated_at
        .is_some_and(|calls| is_nearly_empty || record.tool_calls < calls + MIN_CALLS_BETWEEN_ROTATIONS);
    if !can_rotate(record, config) {
        return refuse("the tool is switched off");
    } else if is_loop {
        return refuse("this context is still fresh");
    } else if notes.len() > MAX_NOTES_BYTES {
        return refuse(&format!("the notes are over {MAX_NOTES_BYTES} bytes, so shorten them"));
    } else if let Err(error) = notes::save(record, notes) {
        return refuse(&error.to_string());
    }
    record.module.rotated_at = Some(record.tool_calls);
    json!({
        "accepted": true,
        "result": "Your notes are saved. Work continues in a fresh context.",
        "instructions": "The agent has saved its own notes. Keep the user's requests and constraints; be brief about the rest.",
        "prompt": "This is the fresh context that you asked for. Carry on from your notes.",
    })
}
