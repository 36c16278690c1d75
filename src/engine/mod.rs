//! Joins a host's events, the stored state and the pure budget: what every hook run does.

mod assess;
pub mod module;
pub mod notes;
mod observe;
pub mod report;
pub mod snapshot;
mod speak;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::env::{self, Dirs};
use crate::host::claude::tick::Tick;
use crate::host::{Event, Host, Kind};
use crate::state::{self, Conversation, Record, Slot, Store, missed};
use observe::Observer;
use speak::Speaker;

/// Records `event`, and returns what the model is to be told.
pub fn handle(host: &dyn Host, event: &Event, dirs: &Dirs) -> Result<Option<String>> {
    let config = load_config(dirs, &event.project);
    let store = Store::new(dirs);
    let conversation = store.conversation(host.profile().name, &event.session);
    let path = conversation.record(event.agent.as_deref());
    let slot = Slot::lock(&path).inspect_err(|_| {
        if let Kind::Tools { calls, .. } = &event.kind {
            missed::leave(&path, calls.iter().filter_map(|call| call.id));
        }
    });
    let slot = slot.context("could not open the conversation's state")?;
    let mut record = slot.value().unwrap_or_else(|| new_record(event, &conversation));
    // The status line only ever describes the main agent.
    let has_tick = host.profile().has_extras && event.agent.is_none();
    let tick = has_tick.then(|| state::read::<Tick>(&conversation.tick())).flatten();

    let now_ms = env::now_ms();
    let observer = Observer { host, dirs, now_ms };
    let is_news = observer.observe(&mut record, event, tick.as_ref());
    missed::collect(&path, &mut record);
    let text = is_news.then(|| Speaker { host, dirs, config: &config, event, now_ms }.speak(&mut record)).flatten();
    // Text that could not be recorded would be repeated after every tool.
    slot.save(&record).context("could not save the conversation's state")?;
    if matches!(event.kind, Kind::Start { .. } | Kind::Prompt { .. }) {
        store.sweep();
    }
    Ok(text)
}

fn new_record(event: &Event, conversation: &Conversation) -> Record {
    let mut record = Record::default();
    // A subagent runs under its parent's command line.
    if let Some(parent) = event.agent.as_ref().and_then(|_| state::read::<Record>(&conversation.record(None))) {
        record.facts.window_flag = parent.facts.window_flag;
        record.facts.compaction_flag = parent.facts.compaction_flag;
    }
    record
}

/// Stores a status-line tick, and returns it with what earlier ticks add.
pub fn record_tick(dirs: &Dirs, host: &dyn Host, tick: Tick) -> Result<Tick> {
    let path = Store::new(dirs).conversation(host.profile().name, &tick.session).tick();
    let slot = Slot::lock(&path).context("could not open the status line's state")?;
    let tick = tick.after(&slot.value().unwrap_or_default());
    slot.save(&tick).context("could not save the status line's state")?;
    Ok(tick)
}

/// The config for code that may not fail: a file that cannot be used is left out. Doctor reads the files itself.
pub fn load_config(dirs: &Dirs, project: &std::path::Path) -> Config {
    Config::load(dirs, Some(project)).0
}
