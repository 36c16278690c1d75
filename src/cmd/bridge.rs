//! `ctx module`: answers Claude Code's bridge, the plugin's module. `docs/plugin-protocol.md` describes the requests.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::hosted;
use crate::budget::Budget;
use crate::budget::earlier::{ROOM, Reader};
use crate::budget::effort::Mode;
use crate::config::Config;
use crate::conversation::store::{self, Store};
use crate::conversation::{self, Agent, Record, earlier, reading, rotation};
use crate::env::Env;
use crate::host::Host;
use crate::host::claude::bridge::{Ask, PLANNING, Request};
use crate::host::claude::{self, Claude, plugin};
use crate::host::history::title_from;
use crate::text::clip;

const CARRY_ON: &str = "This is the fresh context that you asked for. Carry on from your notes.";
const NOT_RENEWED: &str = "The context could not be renewed. Carry on in this one.";
const TOOL_DESCRIPTION: &str = "Continue your work in a fresh context. Use it between two steps of a long task, when much of \
    the context is used and you no longer need its details. In `notes` give the goal, decisions, progress and next steps \
    (under 1,000 words): you get them back, and carry on without the user.";

pub fn run(_arguments: &[OsString]) -> Result<()> {
    let input = hosted::read_input(false)?;
    let Some(input) = hosted::text_of(&input)? else { return Ok(()) };
    let env = Env::capture()?;
    let reply = if env.is_disabled() || plugin::silencer(&env).exists() {
        json!({"hold": true})
    } else {
        let Request { session_id: session, cwd, ask } = Request::parse(&input)?;
        let (host, project) = (Claude.profile().name.to_owned(), claude::project_folder(cwd.clone(), &env));
        let agent = Agent { host, session, project, ..Agent::default() };
        match ask {
            // These read the whole transcript, which takes too long to hold the record's lock for.
            Ask::Compact => json!({"instructions": earlier_messages(&agent, &env)?}),
            Ask::Branch { title, transcript_path } => json!({"title": persons_title(&title, &transcript_path)}),
            ask => conversation::change(agent, &env, |record| answer(ask, record, &cwd, &env))?,
        }
    };
    hosted::emit(format!("{reply}\n").as_bytes());
    Ok(())
}

fn earlier_messages(agent: &Agent, env: &Env) -> Result<Option<String>> {
    let record = store::read_record(&Store::new(env).conversation(&agent.host, &agent.session).record(None));
    match record.as_ref().map(Record::agent) {
        Some(Agent { project, transcript: Some(transcript), .. })
            if Config::in_force(env, project).keeps_earlier_messages() =>
        {
            earlier::brief(transcript, &Claude, Reader::Summariser, ROOM)
        }
        _ => Ok(None),
    }
}

/// The host names a branch after the first prompt that it still holds, which after a fresh context is ctx's.
fn persons_title(title: &str, transcript: &Path) -> Option<String> {
    let is_ctxs = [CARRY_ON, NOT_RENEWED].iter().any(|prompt| title.contains(clip(prompt, 30)));
    let number = title.rfind(" (").filter(|_| is_ctxs).map(|start| &title[start..])?;
    Some(title_from(&earlier::first_message(transcript, &Claude)?)? + number)
}

fn answer(ask: Ask, record: &mut Record, cwd: &Path, env: &Env) -> Value {
    let config = Config::in_force(env, &record.agent().project);
    match ask {
        Ask::Start { interactive } => {
            record.note_bridge_started(interactive);
            let mut reply = json!({"clear_transcript": config.clear_transcript});
            if rotation::is_offered(record, &config) {
                reply["new_context"] = json!({"description": TOOL_DESCRIPTION});
            }
            reply
        }
        Ask::Effort { own, permission_mode, ctx } => {
            // The bridge's figure is never stale; the hook's has the latest tool results too.
            let budget = reading::budget(record, &config).zip(ctx.and_then(|figures| figures.tokens()));
            let percent = budget
                .and_then(|(budget, tokens)| Budget { tokens: tokens.max(budget.tokens), ..budget }.whole_percent());
            let mode = record.bridge().effort.unwrap_or(config.effort);
            let level =
                mode.level(own.as_str().unwrap_or_default(), percent, permission_mode.as_deref() == Some(PLANNING));
            json!({"effort": level, "hold": mode == Mode::Off})
        }
        Ask::Rotate { notes } => match rotation::begin(record, &config, cwd, &notes) {
            Ok(()) => json!({
                "accepted": true,
                "result": "Your notes are saved. Work continues in a fresh context.",
                "instructions": "The agent has saved its own notes. Keep the user's requests and constraints; be brief about the rest.",
                "prompt": CARRY_ON,
            }),
            Err(why) => json!({"accepted": false, "result": format!("Not now: {why}. Carry on in this context.")}),
        },
        Ask::RotateFailed { reason } if reason == "not_compacted" => {
            json!({"prompt": NOT_RENEWED})
        }
        Ask::RotateFailed { .. } | Ask::Compact | Ask::Branch { .. } | Ask::Unknown => json!({}),
    }
}
