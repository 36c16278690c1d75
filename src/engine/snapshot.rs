//! The current reading of a conversation, for those who only look: `ctx status` and the bar.

use std::path::Path;

use super::assess;
use super::observe::Observer;
use crate::budget::Budget;
use crate::budget::providers::{Period, Quota};
use crate::config::Config;
use crate::env::Dirs;
use crate::host::claude::tick::Tick;
use crate::host::claude::{Claude, usage};
use crate::host::{self, Host};
use crate::state::{self, Record, Store, cache};

pub struct Snapshot {
    pub record: Record,
    pub budget: Option<Budget>,
}

impl Snapshot {
    /// `record` with whatever the transcript and `tick` have added since its last hook. Nothing is stored.
    pub fn of(mut record: Record, tick: Option<&Tick>, config: &Config, dirs: &Dirs, now_ms: u64) -> Self {
        if let Some(host) = host::named(&record.host) {
            let observer = Observer { host, dirs, now_ms };
            let facts = record.facts.clone();
            observer.read_transcript(&mut record);
            if let Some(tick) = tick {
                observer.read_tick(&mut record, tick, true);
            }
            // The hook's rule saw the host's environment, which a terminal does not have.
            let is_contradicted =
                record.facts.divisor.is_some() && record.facts.divisor != facts.divisor && is_inside(&record);
            if record.rule.limit.is_none()
                || is_contradicted
                || (&facts.model, facts.window) != (&record.facts.model, record.facts.window)
            {
                observer.apply_rule(&mut record, false);
            }
        }
        Self { budget: assess::budget(&record, config), record }
    }

    pub fn source(&self) -> Option<&'static str> {
        let step = self.record.ledger.step();
        match self.budget.map(|_| (self.record.exact_tokens.is_some(), step.is_some_and(|step| step.adopted)))? {
            (true, _) => Some("module"),
            (false, true) => Some("status_line"),
            (false, false) => Some("transcript"),
        }
    }
}

fn is_inside(record: &Record) -> bool {
    host::enclosing_session().as_ref() == Some(&record.session)
}

/// A conversation's main record, or a blank one if so far only its status line has run.
pub fn main_record(store: &Store, host: &dyn Host, session: &str, tick: Option<&Tick>) -> Option<Record> {
    let name = host.profile().name;
    let mut record = state::read_record(&store.conversation(name, session).record(None));
    if let Some(tick) = tick.filter(|_| record.as_ref().is_none_or(|record| record.hooked_at_ms == 0)) {
        let (project, transcript) = (tick.project.clone(), tick.transcript.clone());
        record = Some(Record {
            host: name.to_owned(),
            session: session.to_owned(),
            project,
            transcript,
            ..record.unwrap_or_default()
        });
    }
    record
}

/// The conversation with this id, on whichever host.
pub fn find(store: &Store, session: &str) -> Option<(Record, Option<Tick>)> {
    host::ALL.into_iter().find_map(|host| {
        let tick: Option<Tick> = state::read(&store.conversation(host.profile().name, session).tick());
        Some((main_record(store, host, session, tick.as_ref())?, tick))
    })
}

/// The id of the conversation that was last active in `folder`, on `host` if one is given.
pub fn newest_in(store: &Store, folder: &Path, host: Option<&dyn Host>) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let fits = |name: &str, project: &Path| {
        host.is_none_or(|host| host.profile().name == name)
            && project.canonicalize().is_ok_and(|project| folder.starts_with(project))
    };
    let hooked = store.records().into_iter().find_map(|(at, path)| {
        state::read::<Record>(&path)
            .filter(|record| fits(&record.host, &record.project))
            .map(|record| (at, record.session))
    });
    let ticked = store.ticks().into_iter().find_map(|(at, path)| {
        state::read::<Tick>(&path)
            .filter(|tick| fits(Claude.profile().name, &tick.project))
            .map(|tick| (at, tick.session))
    });
    hooked.max(ticked).map(|(_, session)| session)
}

/// The rate limits that apply now, with the model's own weekly one if the user has asked for it.
pub fn quotas(record: &Record, config: &Config, dirs: &Dirs, now_ms: u64) -> Vec<Quota> {
    let mut quotas = record.facts.quotas.clone();
    if config.bar.model_weekly && record.host == Claude.profile().name {
        let model = record.facts.model.as_deref().unwrap_or_default();
        let is_own = |quota: &Quota| matches!(&quota.period, Period::Model(label) if usage::is_for_model(label, model));
        quotas.extend(cache::weekly_limits(dirs).get(now_ms).0.into_iter().flatten().filter(is_own));
    }
    quotas.retain(|quota| quota.is_current(now_ms / 1000));
    quotas
}
