//! Notes that one conversation leaves for the next in its folder.
//!
//! The offer is in ctx's own state, so nothing that a repository holds can make one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Written, stamp_of};
use crate::budget::id::fingerprint;
use crate::conversation::{self, Agent};
use crate::env::Env;
use crate::fs::resolve;
use crate::state::{LockedFile, cache};

#[derive(Serialize, Deserialize)]
struct Offer {
    session: String,
    path: PathBuf,
    /// The file when the model was asked. Until that changes, it holds no hand-over.
    stamp: u64,
}

fn place(project: &Path, env: &Env) -> PathBuf {
    let project = fingerprint(resolve(project).as_os_str().as_encoded_bytes());
    cache::folder(env).join(format!("handover-{project:016x}.json"))
}

/// Returns the file whose next content is handed over.
pub fn offer(agent: &Agent, cwd: &Path, env: &Env) -> Result<PathBuf> {
    let path = conversation::change(agent.clone(), env, |record| record.agent_and_notes().1.ask(agent, cwd))??;
    let offer = Offer { session: agent.session.clone(), stamp: stamp_of(&path), path: path.clone() };
    LockedFile::lock(&place(&agent.project, env))
        .and_then(|file| file.save(&Some(offer)))
        .context("could not record the hand-over")?;
    Ok(path)
}

/// The notes that wait for `agent`, which has just begun. Only one conversation gets them.
pub fn take(agent: &Agent, env: &Env) -> Option<Written> {
    let file = LockedFile::lock(&Some(place(&agent.project, env)).filter(|place| place.exists())?).ok()?;
    let offer = file.value::<Option<Offer>>()?.filter(|offer| offer.session != agent.session)?;
    let notes = Written::at(&offer.path).filter(|notes| notes.stamp != offer.stamp)?;
    file.save(&None::<Offer>).ok()?;
    (notes.is_tracked(env) != Some(true)).then_some(notes)
}

/// For the model, in at most `room` bytes.
pub fn text(notes: &Written, room: usize, env: &Env) -> Option<String> {
    let heading = format!(
        "Hand-over: at the user's request, an earlier conversation in this folder left you these notes {} ago, in {}. \
         They are background; what the user asks now comes first.",
        notes.age(env),
        notes.path.display()
    );
    notes.quote(&heading, room)
}
