//! Deletes ctx itself. CTX_HOME may be a folder that holds other things, so a name proves nothing:
//! a file goes only if a record lists it or its content is that of one of ctx's formats.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::package::Package;
use super::remembered::Remembered;
use super::search_path::{self, PathChange};
use super::{SetupLock, backup, binary, receipt};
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

/// Whether a file in the folder of first-run markers is one: under a hashed name, nothing or a message that is waiting.
fn is_marker(path: &Path) -> bool {
    path.file_name().is_some_and(receipt::is_key)
        && fs::read(path).is_ok_and(|text| text.is_empty() || text.starts_with(b"ctx "))
}

fn places(env: &Env, is_rollback_record: fn(&Path) -> bool) -> Vec<Place> {
    let config = Layer::user(env);
    let places: [(PathBuf, Proof<'_>); 11] = [
        (config.path.clone(), &|path| path == config.path && config.is_own()),
        (receipt::folder(env), &receipt::is_own),
        (backup::folder(env), &backup::is_own),
        (first_run_markers(env), &is_marker),
        (search_path::receipt(env), &|_| PathChange::recorded(env).is_some()),
        (Remembered::path(env), &|_| Remembered::load(env).is_some()),
        (Package::origin_file(env), &|_| Package::origin(env).is_some()),
        (binary::previous(env), &|path| binary::is_ctx(path) || is_rollback_record(path)),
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

pub struct Purge {
    places: Vec<Place>,
    is_rollback_record: fn(&Path) -> bool,
}

impl Purge {
    /// `is_rollback_record` says whether a file beside the previous binary is ctx's.
    pub fn new(env: &Env, is_rollback_record: fn(&Path) -> bool) -> Self {
        Self { places: places(env, is_rollback_record), is_rollback_record }
    }

    /// Names the files in ctx's folders that will stay.
    pub fn remark(&self, env: &Env) -> Option<String> {
        let others: Vec<_> = self.places.iter().flat_map(|place| place.others.iter().rev()).collect();
        let mut named: Vec<_> = others.iter().take(MOST_NAMED).map(|path| env.show(path)).collect();
        named.extend((others.len() > MOST_NAMED).then(|| format!("{} more", others.len() - MOST_NAMED)));
        (!named.is_empty())
            .then(|| format!("Left, because nothing shows that ctx wrote it: {}.", text::list(&named, "and")))
    }

    /// Adds what the uninstall itself is about to create.
    pub fn expect(&mut self, takes_a_backup: bool, takes_the_lock: bool, env: &Env) {
        let empty = |path| Place { path, own: Vec::new(), others: Vec::new() };
        let backups = backup::folder(env);
        if takes_a_backup && self.places.iter().all(|place| place.path != backups) {
            self.places.push(empty(backups));
        }
        // The uninstall creates setup.lock, so purge it even if nothing else is left.
        if takes_the_lock && !self.is_needed() {
            self.places.push(empty(env.data.join(SetupLock::FILE)));
        }
    }

    /// The places where it has something to delete.
    fn targets(&self) -> impl Iterator<Item = &Place> {
        self.places.iter().filter(|place| !place.own.is_empty() || place.others.is_empty())
    }

    pub fn is_needed(&self) -> bool {
        self.targets().next().is_some()
    }

    pub fn describe(&self, env: &Env) -> String {
        let name = |place: &Place| {
            format!("{}{}", if place.others.is_empty() { "" } else { "ctx's files in " }, env.show(&place.path))
        };
        format!("Delete {}", self.targets().map(name).collect::<Vec<_>>().join(", "))
    }

    /// Looks again, because the actions before it have taken backups and hooks may have run.
    pub fn apply(&self, env: &Env) -> Result<()> {
        let places = places(env, self.is_rollback_record);
        let (folders, files): (Vec<_>, Vec<_>) =
            places.iter().flat_map(|place| place.own.clone()).partition(|path| path.is_dir());
        // Only an update that was killed leaves a folder.
        folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        atomic::remove_all(files)?;
        places.iter().for_each(|place| drop(fs::remove_dir(&place.path)));
        let lock = env.data.join(SetupLock::FILE);
        if lock.metadata().is_ok_and(|lock| lock.len() == 0) {
            let _ = fs::remove_file(lock);
        }
        Ok(())
    }

    /// The last step, for when the binary is gone and the lock is closed.
    pub fn remove_empty_folders(env: &Env) {
        for folder in [&env.data.join("bin"), &env.state, &env.config, &env.data] {
            let _ = fs::remove_dir(folder);
        }
    }
}
