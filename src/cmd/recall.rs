//! `ctx recall`

use anyhow::{Context, Result};

use super::{cli, status, ui};
use crate::conversation::recall::{Query, recall};
use crate::env::Env;
use crate::error::hinted;
use crate::host;

pub fn run(arguments: cli::Recall) -> Result<()> {
    let env = Env::capture()?;
    let query = Query::new(&arguments.words.join(" "))
        .ok_or_else(|| hinted("there are no words to search for", "name a few, such as: ctx recall staging port"))?;
    let (record, _) = status::find_conversation(arguments.session, &env)?;
    let agent = record.agent();
    let kept = agent.transcript.as_deref().filter(|transcript| transcript.exists());
    let (transcript, host) = kept.zip(host::named(&agent.host)).ok_or_else(|| {
        hinted(
            format!("the conversation {} has no transcript", agent.session),
            "it has had no prompt yet, or its host did not keep one; name another with --session ID",
        )
    })?;
    ui::say(recall(transcript, host, &query).with_context(|| format!("could not read {}", env.show(transcript)))?);
    Ok(())
}
