//! Deletes ctx itself. CTX_HOME may be a folder that holds other things, so a name proves nothing:
//! a file goes only if a record lists it or its content is that of one of ctx's formats.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::choices::Remembered;
use super::package::Package;
use super::plan::{Action, Plan};
use super::search_path::{self, PathChange};
use super::set_aside::SetAside;
use super::{SetupLock, backup, binary, first_run, receipt};
use crate::config::Layer;
use crate::conversation::store;
use crate::env::Env;
use crate::fs::{atomic, has_extension, list};
use crate::host::wants::first_run_markers;
use crate::state::{cache, log};
use crate::text;

/// How many of the files that stay are named.
const MOST_NAMED: usize = 5;

/// Whether a file is ctx's.
type Proof<'a> = &'a dyn Fn(&Path) -> bool;

/// A file or folder in which ctx keeps things, and what is in it now.
struct Place {
    path: PathBuf,
    own: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

fn places(env: &Env) -> Vec<Place> {
    let config = Layer::user(env);
    let places: [(PathBuf, Proof<'_>); 11] = [
        (config.path.clone(), &|path| path == config.path && config.is_own()),
        (receipt::folder(env), &receipt::is_own),
        (backup::folder(env), &backup::is_own),
        (first_run_markers(env), &first_run::is_marker),
        (search_path::receipt(env), &|_| PathChange::recorded(env).is_some()),
        (Remembered::path(env), &|_| Remembered::load(env).is_some()),
        (Package::origin_file(env), &|_| Package::origin(env).is_some()),
        (binary::previous(env), &|path| binary::is_ctx(path) || SetAside::is_own(path)),
        (store::folder(env), &store::is_own),
        (cache::folder(env), &store::is_own),
        (log::path(env), &log::is_own),
    ];
    let look = |(path, is_own): (PathBuf, Proof<'_>)| {
        let mut files: Vec<_> = if path.is_dir() { list(&path).collect() } else { vec![path.clone()] };
        // A file that is known by its neighbour comes before that neighbour, in case the run is killed between them.
        files.sort_by(|a, b| b.cmp(a));
        let (own, others) = files.into_iter().partition(|file| is_own(file) || has_extension(file, atomic::TEMPORARY));
        Place { path, own, others }
    };
    places.into_iter().filter(|(path, _)| path.symlink_metadata().is_ok()).map(look).collect()
}

pub fn add_to(plan: &mut Plan, env: &Env) {
    let mut places = places(env);
    let others: Vec<_> = places.iter().flat_map(|place| place.others.iter().rev()).collect();
    let mut named: Vec<_> = others.iter().take(MOST_NAMED).map(|path| env.show(path)).collect();
    named.extend((others.len() > MOST_NAMED).then(|| format!("{} more", others.len() - MOST_NAMED)));
    if !named.is_empty() {
        plan.remarks.push(format!("Left, because nothing shows that ctx wrote it: {}.", text::list(&named, "and")));
    }
    // The uninstall itself is about to take a backup.
    let backups = backup::folder(env);
    if plan.patches().any(|patch| patch.changes_the_file()) && places.iter().all(|place| place.path != backups) {
        places.push(Place { path: backups, own: Vec::new(), others: Vec::new() });
    }
    places.retain(|place| !place.own.is_empty() || place.others.is_empty());
    // It takes the lock too, which something has to clear away.
    if places.is_empty() && !plan.actions.is_empty() {
        places.push(Place { path: env.data.join(SetupLock::FILE), own: Vec::new(), others: Vec::new() });
    }

    plan.actions.extend(PathChange::recorded(env).map(Action::RemoveFromPath));
    plan.add(Action::Purge(Purge(places)), env);
    plan.actions.extend(binary::placed(env).into_iter().map(Action::RemoveBinary));
}

pub struct Purge(Vec<Place>);

impl Purge {
    pub fn is_needed(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn describe(&self, env: &Env) -> String {
        let name = |place: &Place| {
            format!("{}{}", if place.others.is_empty() { "" } else { "ctx's files in " }, env.show(&place.path))
        };
        format!("Delete {}", self.0.iter().map(name).collect::<Vec<_>>().join(", "))
    }

    /// Looks again, because the actions before it have taken backups and hooks may have run.
    pub fn apply(env: &Env) -> Result<()> {
        let places = places(env);
        let (folders, files): (Vec<_>, Vec<_>) =
            places.iter().flat_map(|place| place.own.clone()).partition(|path| path.is_dir());
        // Only an update that was killed leaves a folder.
        folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        atomic::remove_all(files)?;
        places.iter().for_each(|place| drop(fs::remove_dir(&place.path)));
        Self::remove_empty_folders(env);
        Ok(())
    }

    pub fn remove_empty_folders(env: &Env) {
        let lock = env.data.join(SetupLock::FILE);
        if lock.metadata().is_ok_and(|lock| lock.len() == 0) {
            let _ = fs::remove_file(lock);
        }
        for folder in [&env.data.join("bin"), &env.state, &env.config, &env.data] {
            let _ = fs::remove_dir(folder);
        }
    }
}
