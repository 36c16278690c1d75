//! Finds a stored conversation.

use std::path::Path;

use super::store::{self, Store};
use super::{Agent, Record};
use crate::host::{self, Host, Tick};
use crate::{git, state};

/// A conversation's main record, or a blank one if so far only its status line has run.
pub fn main_record(store: &Store, host: &dyn Host, session: &str, tick: Option<&Tick>) -> Option<Record> {
    let name = host.profile().name;
    let record = store::read_record(&store.conversation(name, session).record(None));
    let Some(tick) = tick.filter(|_| record.as_ref().and_then(Record::hooked_at_ms).is_none()) else { return record };
    let (project, transcript) = (tick.project.clone(), tick.transcript.clone());
    let agent = Agent { host: name.to_owned(), session: session.to_owned(), id: None, project, transcript };
    Some(record.unwrap_or_default().with_agent(agent))
}

/// The conversation with this id, on whichever host.
pub fn by_id(store: &Store, session: &str) -> Option<(Record, Option<Tick>)> {
    host::ALL.into_iter().find_map(|host| on_host(store, host, session))
}

pub fn on_host(store: &Store, host: &dyn Host, session: &str) -> Option<(Record, Option<Tick>)> {
    let tick: Option<Tick> = state::read(&store.conversation(host.profile().name, session).tick());
    Some((main_record(store, host, session, tick.as_ref())?, tick))
}

/// Whether a conversation that began in `project` counts as one of `folder`'s. Both have their links followed.
///
/// It does if it began above, unless that is the home folder. In a repository it also does if it began below, or in a worktree.
pub fn belongs_to(project: &Path, folder: &Path, home: &Path) -> bool {
    let main_checkout = || git::main_checkout(git::root(project)?);
    project.is_absolute()
        && (project == folder
            || (folder.starts_with(project) && !home.starts_with(project))
            || (project.starts_with(folder) && git::root(folder).is_some_and(|root| root != home))
            || main_checkout().is_some_and(|top| crate::fs::is_same_file(&top, folder)))
}

/// The id of the conversation that was last active in `folder`, on `host` if one is given.
pub fn newest_in(store: &Store, folder: &Path, host: Option<&dyn Host>) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let is_here = |project: &Path| project.canonicalize().is_ok_and(|project| folder.starts_with(project));
    let hooked = store.records(host).into_iter().find_map(|(at, path)| {
        let record = state::read::<Record>(&path).filter(|record| is_here(&record.agent().project))?;
        Some((at, record.agent().session.clone()))
    });
    let ticked = store.ticks(host).into_iter().find_map(|(at, path)| {
        state::read::<Tick>(&path).filter(|tick| is_here(&tick.project)).map(|tick| (at, tick.session))
    });
    hooked.max(ticked).map(|(_, session)| session)
}
