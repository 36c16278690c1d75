//! Answers the bridge, the module of ctx's plugin. `docs/internals/plugin-protocol.md` describes the requests and replies.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::store::{self, Store};
use super::{Agent, Record, earlier, reading, rotation, summary};
use crate::budget::Budget;

use crate::budget::effort::Mode;
use crate::config::Config;
use crate::env::Env;
use crate::host::history::title_from;
use crate::host::plugin::{Question, Request};
use crate::host::{Host, SummaryCause};
use crate::text::clip;

const CARRY_ON: &str = "This is the fresh context that you asked for. Carry on from your notes.";
const NOT_RENEWED: &str = "The context could not be renewed. Carry on in this one.";
const TOOL_DESCRIPTION: &str = "Continue your work in a fresh context. Use it between two steps of a long task, when much of \
    the context is used and you no longer need its details. In `notes` give the goal, decisions, progress and next steps \
    (under 1,000 words): you get them back, and carry on without the user.";

pub fn answer(host: &dyn Host, request: Request, env: &Env) -> Result<Value> {
    let Request { session, project, cwd, question } = request;
    let agent = Agent { host: host.profile().name.to_owned(), session, project, ..Agent::default() };
    Ok(match question {
        // These read the whole transcript, which takes too long to hold the record's lock for.
        Question::Compact => {
            let record = store::read_record(&Store::new(env).conversation(&agent.host, &agent.session).record(None));
            let agent = record.map_or(agent, |record| record.agent().clone());
            json!({"instructions": summary::instructions(host, &agent, SummaryCause::PlainRequest, env)})
        }
        Question::Branch { title, transcript } => json!({"title": persons_title(&title, &transcript, host, env)}),
        question => super::change(agent, env, |record| answer_from(record, question, &cwd, env))?,
    })
}

/// The host names a branch after the first prompt that it still holds, which after a fresh context is ctx's.
fn persons_title(title: &str, transcript: &Path, host: &dyn Host, env: &Env) -> Option<String> {
    let is_ctxs = [CARRY_ON, NOT_RENEWED].iter().any(|prompt| title.contains(clip(prompt, 30)));
    let number = title.rfind(" (").filter(|_| is_ctxs).map(|start| &title[start..])?;
    Some(title_from(&earlier::first_message(transcript, host.history()?, env)?)? + number)
}

fn answer_from(record: &mut Record, question: Question, cwd: &Path, env: &Env) -> Value {
    let config = Config::in_force(env, &record.agent().project);
    match question {
        Question::Start { is_interactive } => {
            record.note_bridge_started(is_interactive);
            let mut reply = json!({"clear_transcript": config.clear_transcript});
            if rotation::is_offered(record, &config) {
                reply["new_context"] = json!({"description": TOOL_DESCRIPTION});
            }
            reply
        }
        Question::Effort { own, is_planning, tokens } => {
            // The bridge's figure is never stale; the hook's has the latest tool results too.
            let budget = reading::budget(record, &config).zip(tokens);
            let percent = budget
                .and_then(|(budget, tokens)| Budget { tokens: tokens.max(budget.tokens), ..budget }.whole_percent());
            let mode = record.bridge().effort.unwrap_or(config.effort);
            json!({"effort": mode.level(&own, percent, is_planning), "hold": mode == Mode::Off})
        }
        Question::Rotate { notes } => match rotation::begin(record, &config, cwd, &notes) {
            Ok(()) => json!({
                "accepted": true,
                "result": "Your notes are saved. Work continues in a fresh context.",
                "instructions": "The agent has saved its own notes. Keep the user's requests and constraints; be brief about the rest.",
                "prompt": CARRY_ON,
            }),
            Err(why) => json!({"accepted": false, "result": format!("Not now: {why}. Carry on in this context.")}),
        },
        Question::NotRotated => json!({"prompt": NOT_RENEWED}),
        Question::Compact | Question::Branch { .. } | Question::Unknown => json!({}),
    }
}
