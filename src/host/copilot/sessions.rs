//! Each of Copilot's conversations has a folder, with its log and a few lines about it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use memchr::memmem::Finder;
use serde::Deserialize;

use crate::fs::{list, modified};
use crate::host::history::{About, Subagent, title_from, title_of};
use crate::host::input::seconds;
use crate::host::transcript::Transcript;
use crate::platform::read_bounded;

pub const LOG: &str = "events.jsonl";
const FOLDERS: &str = "session-state";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<T> {
    #[serde(rename = "type")]
    kind: String,
    agent_id: Option<String>,
    data: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    start_time: String,
    context: Context,
}

#[derive(Deserialize)]
struct Context {
    cwd: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Delegation {
    agent_name: String,
    agent_description: Option<String>,
}

/// `None` for an id that could not be a folder's name.
pub fn log_of(home: &Path, session: &str) -> Option<PathBuf> {
    let is_plain = session.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_plain.then(|| home.join(FOLDERS).join(session).join(LOG))
}

pub fn logs(home: &Path) -> Vec<PathBuf> {
    list(&home.join(FOLDERS)).map(|folder| folder.join(LOG)).filter(|log| log.exists()).collect()
}

/// The name in `workspace.yaml`, if it takes one line. A longer one is a first prompt, which the log has too.
fn name(log: &Path) -> Option<String> {
    let bytes = read_bounded(&log.with_file_name("workspace.yaml"), 64 << 10).ok()??;
    match String::from_utf8_lossy(&bytes).lines().find_map(|line| line.strip_prefix("name: "))? {
        block if block.starts_with(['|', '>']) => None,
        quoted if quoted.starts_with('"') => title_from(&serde_json::from_str::<String>(quoted).ok()?),
        quoted if quoted.starts_with('\'') => title_from(&quoted[1..].strip_suffix('\'')?.replace("''", "'")),
        plain => title_from(plain),
    }
}

pub fn about(log: &Path) -> io::Result<Option<About>> {
    let (mut start, mut title) = (None, name(log));
    Transcript::open(log)?.read_head(|text| {
        if start.is_none() {
            start = serde_json::from_slice::<Event<Start>>(text).ok().map(|event| event.data);
        } else {
            title = title_of(super::passages::read(text));
        }
        start.is_some() && title.is_none()
    })?;
    let about = |Start { start_time, context }| About {
        project: context.cwd,
        title,
        started_at: seconds(&start_time),
        is_subagent: false,
    };
    Ok(start.map(about))
}

/// Their lines are in the parent's log, and so are their starts and ends.
pub fn subagents(log: &Path, since: SystemTime) -> Vec<Subagent> {
    let (finder, mut all) = (Finder::new(b"\"subagent."), Vec::<Subagent>::new());
    let shutdown = Finder::new(b"\"session.shutdown\"");
    let follow = |text: &[u8], _| {
        let event = finder.find(text).and_then(|_| serde_json::from_slice::<Event<Delegation>>(text).ok());
        match event.and_then(|event| Some((event.agent_id?, event.kind, event.data))) {
            Some((id, kind, Delegation { agent_name: name, agent_description: task }))
                if kind == "subagent.started" =>
            {
                all.push(Subagent { id, name, task, transcript: log.to_owned(), is_finished: false });
            }
            Some((id, kind, _)) if ["subagent.completed", "subagent.failed"].contains(&kind.as_str()) => {
                all.iter_mut().filter(|it| it.id == id).for_each(|it| it.is_finished = true);
            }
            None if shutdown.find(text).is_some() => all.iter_mut().for_each(|it| it.is_finished = true),
            _ => {}
        }
        true
    };
    if modified(log).unwrap_or(UNIX_EPOCH) >= since {
        // What was read before an error still counts.
        let _ = Transcript::open(log).and_then(|mut log| log.read_lines(0, follow));
    }
    all
}
