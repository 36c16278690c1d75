//! `ctx effort`

use anyhow::{Context, Result};

use super::{cli, status, ui};
use crate::budget::effort::Mode;
use crate::engine::load_config;
use crate::env::Dirs;
use crate::error::hinted;
use crate::host;
use crate::state::{Record, Slot, Store};

pub fn run(arguments: cli::Effort) -> Result<()> {
    let dirs = Dirs::find()?;
    let store = Store::new(&dirs);
    let unnamed = || {
        hinted(
            "which conversation is meant?",
            "run it inside one (/ctx:config), or add --session ID; `ctx status` shows the id",
        )
    };
    let session = arguments.session.or_else(host::enclosing_session).ok_or_else(unnamed)?;
    let (record, _) = status::find_conversation(&store, Some(session))?;
    let current = record.module.effort.unwrap_or(load_config(&dirs, &record.project).effort);
    let chosen = arguments.mode.or(arguments.next.then(|| current.next()));

    if !record.module.is_running && chosen != Some(Mode::Off) {
        return Err(match host::named(&record.host).map(|host| host.profile()).filter(|profile| !profile.has_extras) {
            Some(profile) => {
                hinted(format!("{} does not let ctx change effort", profile.title), "effort modes are for Claude Code")
            }
            None => hinted(
                "effort modes are not available in this conversation: the plugin's module is not running",
                "run `ctx install` without --no-plugin, update Claude Code, and start it again",
            ),
        });
    }
    if chosen.is_some() {
        let slot = Slot::lock(&store.conversation(&record.host, &record.session).record(None))
            .context("could not open the conversation's state")?;
        let mut record: Record = slot.value().unwrap_or(record);
        record.module.effort = chosen;
        slot.save(&record).context("could not save the conversation's state")?;
    }
    let mode = chosen.unwrap_or(current);
    let meaning = match mode {
        Mode::Off => "your own level",
        Mode::Adaptive => "medium from 50%, low from 70%, never above your own level",
        Mode::PlanMode => "high while planning, low while executing",
    };
    ui::say(format!("Effort mode: {} ({meaning})", mode.name()));
    if mode != current {
        ui::say("It applies from your next prompt. Each change of effort can cost one prompt-cache miss.");
    }
    Ok(())
}
