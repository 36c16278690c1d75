//! A plan: everything that a command will change, as a value.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use super::SetupLock;
use super::backup::Backups;
use super::binary::Copy;
use super::owned_files::OwnedFiles;
use super::patch::Patch;
use super::purge::Purge;
use super::remembered::Remembered;
use super::search_path::PathChange;
use crate::config::{self, Layer};
use crate::env::Env;
use crate::fs::atomic::{self, Access};
use crate::host::wants::Marker;
use crate::platform;

pub enum Action {
    PlaceBinary(Copy),
    SetConfig(Vec<(&'static str, Option<Value>)>),
    Remember(Remembered),
    Patch(Box<Patch>),
    Files(Box<OwnedFiles>),
    Marker(Marker),
    AddToPath(PathChange),
    RemoveFromPath(PathChange),
    Purge(Purge),
    RemoveBinary(PathBuf),
}

impl Action {
    pub fn is_needed(&self) -> bool {
        match self {
            Self::SetConfig(changes) => !changes.is_empty(),
            Self::Patch(patch) => patch.is_needed(),
            Self::Files(files) => files.is_needed(),
            Self::Marker(marker) => marker.path.exists() != marker.is_set,
            Self::AddToPath(change) => change.is_needed(),
            Self::Purge(purge) => purge.is_needed(),
            Self::PlaceBinary(_) | Self::Remember(_) | Self::RemoveFromPath(_) | Self::RemoveBinary(_) => true,
        }
    }

    pub fn describe(&self, env: &Env) -> String {
        match self {
            Self::PlaceBinary(copy) => copy.describe(env),
            Self::SetConfig(changes) => {
                let set = changes.iter().filter_map(|(key, value)| Some(format!("{key} = {}", value.as_ref()?)));
                format!("Set {} in {}", set.collect::<Vec<_>>().join(", "), env.show(&Layer::user(env).path))
            }
            Self::Remember(_) => "Remember your choices for other accounts".to_owned(),
            Self::Patch(patch) => patch.describe(env),
            Self::Files(files) => files.describe(env),
            Self::Marker(marker) => marker.effect.to_owned(),
            Self::AddToPath(change) => format!("Put ctx on PATH: {}", change.describe(env)),
            Self::RemoveFromPath(change) => format!("Take ctx off PATH, in {}", change.place(env)),
            Self::Purge(purge) => purge.describe(env),
            Self::RemoveBinary(path) => format!("Delete {}", env.show(path)),
        }
    }

    fn apply(&self, backups: &mut Backups<'_>, env: &Env) -> Result<()> {
        match self {
            Self::PlaceBinary(copy) => copy.apply(env),
            Self::SetConfig(changes) => config::edit::save(env, &Layer::user(env), changes),
            Self::Remember(remembered) => remembered.save(env),
            Self::Patch(patch) => patch.apply(backups, env),
            Self::Files(files) => files.apply(),
            Self::Marker(Marker { path, text, is_set: true, .. }) => atomic::write(path, text.as_bytes(), Access::Keep),
            Self::Marker(Marker { path, .. }) => atomic::remove(path),
            Self::AddToPath(change) => change.apply(env),
            Self::RemoveFromPath(change) => change.revert(),
            Self::Purge(purge) => purge.apply(env),
            Self::RemoveBinary(path) => {
                platform::remove_program(path).with_context(|| format!("could not remove {}", path.display()))
            }
        }
    }

    /// Deleting ctx itself would strand whatever an earlier action failed to remove.
    fn needs_all_before(&self) -> bool {
        matches!(self, Self::RemoveFromPath(_) | Self::Purge(_) | Self::RemoveBinary(_))
    }
}

#[derive(Default)]
pub struct Plan {
    pub actions: Vec<Action>,
    /// Settings files that are as wanted already.
    unchanged: Vec<Patch>,
    /// What the user should know, including what is left alone and why.
    pub remarks: Vec<String>,
    /// Files of the project that are links out of it, each with its real target. Only a person may agree to those.
    pub escapes: Vec<(PathBuf, PathBuf)>,
    /// Files that could not be planned for.
    pub refusals: Vec<anyhow::Error>,
}

/// What a run could not do.
#[derive(Default)]
pub struct Unfinished<'p> {
    pub errors: Vec<anyhow::Error>,
    pub actions: Vec<&'p Action>,
}

impl Plan {
    pub fn add(&mut self, action: Action, env: &Env) {
        let obstacle = match &action {
            Action::PlaceBinary(copy) => copy.obstacle(),
            Action::Patch(patch) => patch.obstacle(env),
            Action::Files(files) => files.obstacle(),
            _ => None,
        };
        match (obstacle, action) {
            (Some(obstacle), _) => self.refusals.push(obstacle),
            (None, action) if action.is_needed() => self.actions.push(action),
            (None, Action::Patch(patch)) => self.unchanged.push(*patch),
            (None, _) => {}
        }
    }

    /// The plan, unless part of it was refused.
    pub fn whole(mut self) -> Result<Self> {
        if self.refusals.is_empty() { Ok(self) } else { Err(self.refusals.remove(0)) }
    }

    /// Every settings file that the plan is about, also those that need no change.
    pub fn patches(&self) -> impl Iterator<Item = &Patch> {
        let changed = self
            .actions
            .iter()
            .filter_map(|action| if let Action::Patch(patch) = action { Some(&**patch) } else { None });
        changed.chain(&self.unchanged)
    }

    /// Whether it puts an older ctx in the place of a newer one.
    pub fn is_downgrade(&self) -> bool {
        self.actions.iter().any(|action| matches!(action, Action::PlaceBinary(copy) if copy.newer.is_some()))
    }

    /// Stops at the first failure: each action of an install builds on those before it.
    pub fn apply(&self, env: &Env, _lock: &SetupLock) -> Result<()> {
        let mut backups = Backups::load(env);
        self.actions.iter().try_for_each(|action| action.apply(&mut backups, env))
    }

    /// Goes on after a failure, with everything that does not depend on it.
    pub fn apply_what_it_can(&self, env: &Env, _lock: &SetupLock) -> Unfinished<'_> {
        let mut backups = Backups::load(env);
        let mut unfinished = Unfinished::default();
        for action in &self.actions {
            if action.needs_all_before() && !unfinished.errors.is_empty() {
                unfinished.actions.push(action);
            } else if let Err(error) = action.apply(&mut backups, env) {
                unfinished.errors.push(error);
                unfinished.actions.push(action);
            }
        }
        unfinished
    }
}
