//! `ctx recall`

use anyhow::{Context, Result};

use super::{cli, ui};
use crate::conversation::Agent;
use crate::conversation::recall::{Query, recall};
use crate::env::Env;
use crate::error::hinted;
use crate::text::{clip, printable};

/// The room that the passages leave for the line that names the conversation.
const NAME_BYTES: usize = 119;

pub fn run(arguments: cli::Recall) -> Result<()> {
    let env = Env::capture()?;
    let query = Query::new(&arguments.words.join(" "))
        .ok_or_else(|| hinted("there are no words to search for", "name a few, such as: ctx recall staging port"))?;
    let selected = super::conversation(arguments.session.as_deref(), &env)?;
    let (transcript, history) = selected.transcript()?;
    ui::say_verbatim(
        recall(transcript, history, &query, &env)
            .with_context(|| format!("could not read {}", env.show(transcript)))?,
    );
    let Agent { session, project, .. } = selected.record.agent();
    let place = format!("{}, in {}", selected.host.profile().title, env.show(project));
    ui::say(clip(&printable(&format!("Searched the conversation {session} ({place})")), NAME_BYTES));
    Ok(())
}
