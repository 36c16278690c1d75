//! A plan: everything that an install or uninstall will do, as a value.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::binary::Placement;
use super::edit::Edit;
use super::folder::Folder;
use super::search_path::PathChange;
use super::{SetupLock, auto};
use crate::config::{self, Layer};
use crate::env::Dirs;
use crate::host::claude::plugin;
use crate::platform;
use crate::settings::atomic::{self, Access};

pub enum Step {
    PlaceBinary(Placement),
    SetConfig(Vec<(&'static str, Option<Value>)>),
    Settings(Box<Edit>),
    Plugin(Folder),
    /// Stops (`true`) or restarts the marketplace plugin.
    Silence(bool),
    /// Keeps the marketplace plugin from setting up a status line that the user has declined.
    SkipAutoSetup,
    AddToPath(PathChange),
    RemoveFromPath(PathChange),
    /// Deletes ctx's own files and folders.
    Purge(Vec<PathBuf>),
    RemoveBinary(PathBuf),
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// What the user should know, including what is left alone and why.
    pub remarks: Vec<String>,
    /// Files that could not be planned for. The rest of an uninstall goes ahead without them.
    pub refusals: Vec<anyhow::Error>,
}

impl Step {
    pub fn is_needed(&self, dirs: &Dirs) -> bool {
        match self {
            Self::PlaceBinary(placement) => placement.source.is_some(),
            Self::SetConfig(changes) => !changes.is_empty(),
            Self::Settings(edit) => edit.is_needed() || crate::settings::file::HostLock::is_present(&edit.target.path),
            Self::Plugin(folder) => folder.is_needed(),
            Self::Silence(silence) => plugin::silencer(dirs).exists() != *silence,
            Self::SkipAutoSetup => !auto::marker(dirs).exists(),
            Self::AddToPath(change) => change.is_needed(),
            Self::Purge(paths) => !paths.is_empty(),
            Self::RemoveFromPath(_) | Self::RemoveBinary(_) => true,
        }
    }

    pub fn describe(&self, dirs: &Dirs) -> String {
        match self {
            Self::PlaceBinary(placement) => format!("Copy ctx to {}", dirs.show(&placement.path)),
            Self::SetConfig(changes) => {
                let changes: Vec<_> = changes
                    .iter()
                    .map(|(key, value)| format!("{key} = {}", value.as_ref().unwrap_or(&Value::Null)))
                    .collect();
                format!("Set {} in {}", changes.join(", "), dirs.show(&Layer::user(dirs).path))
            }
            Self::Settings(edit) => {
                let verb = match (&edit.before, &edit.after) {
                    (before, after) if before == after => "Tidy up after an earlier run on",
                    (None, _) => "Create",
                    (_, None) => "Delete",
                    _ => "Back up and edit",
                };
                format!("{verb} {}", dirs.show(&edit.target.path))
            }
            Self::Plugin(folder) if folder.is_removal() => {
                format!("Remove ctx's plugin from {}", dirs.show(&folder.root))
            }
            Self::Plugin(folder) => {
                format!("Write ctx's plugin (skills and exact figures) to {}", dirs.show(&folder.root))
            }
            Self::SkipAutoSetup => "Keep the marketplace plugin from adding a status line".to_owned(),
            Self::Silence(true) => "Silence the marketplace plugin".to_owned(),
            Self::Silence(false) => "Let the marketplace plugin run again".to_owned(),
            Self::AddToPath(change) => format!("Put ctx on PATH: {}", change.describe(dirs)),
            Self::RemoveFromPath(change) => format!("Undo the change to PATH ({})", change.describe(dirs)),
            Self::Purge(paths) => {
                format!("Delete {}", paths.iter().map(|path| dirs.show(path)).collect::<Vec<_>>().join(", "))
            }
            Self::RemoveBinary(path) => format!("Delete {}", dirs.show(path)),
        }
    }

    fn apply(&self, dirs: &Dirs) -> Result<()> {
        match self {
            Self::PlaceBinary(placement) => placement.apply(),
            Self::SetConfig(changes) => config::edit::save(dirs, &Layer::user(dirs), changes),
            Self::Settings(edit) => edit.apply(dirs),
            Self::Plugin(folder) => folder.apply(),
            Self::Silence(true) => {
                atomic::write(&plugin::silencer(dirs), b"`ctx install` removes this file.\n", Access::Keep)
            }
            Self::Silence(false) => atomic::remove(&plugin::silencer(dirs)),
            Self::SkipAutoSetup => atomic::write(&auto::marker(dirs), b"", Access::Keep),
            Self::AddToPath(change) => change.apply(dirs),
            Self::RemoveFromPath(change) => change.revert(),
            Self::Purge(paths) => paths.iter().try_for_each(|path| purge(path)),
            Self::RemoveBinary(path) => platform::remove_program(path)
                .or_else(ignore_missing)
                .with_context(|| format!("could not remove {}", path.display())),
        }
    }
}

fn purge(path: &Path) -> Result<()> {
    if !path.is_dir() {
        return atomic::remove(path);
    }
    crate::env::own_files(path).try_for_each(|file| atomic::remove(&file.path()))?;
    // Fails, as it should, if anything else is in there.
    let _ = fs::remove_dir(path);
    Ok(())
}

fn ignore_missing(error: std::io::Error) -> std::io::Result<()> {
    if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

impl Plan {
    pub fn add(&mut self, step: Step, dirs: &Dirs) {
        if step.is_needed(dirs) {
            self.steps.push(step);
        }
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.steps.iter().filter_map(|step| if let Step::Settings(edit) = step { Some(&**edit) } else { None })
    }

    /// Stops at the first failure, so nothing is deleted that an earlier step still needs.
    pub fn apply(&self, dirs: &Dirs, _lock: &SetupLock) -> Result<()> {
        self.steps.iter().try_for_each(|step| step.apply(dirs))?;
        if self.steps.iter().any(|step| matches!(step, Step::Purge(_))) {
            let _ = fs::remove_file(dirs.data.join(SetupLock::FILE));
            // Only if empty: CTX_HOME may be a folder that holds other things.
            for folder in [&dirs.data.join("bin"), &dirs.state, &dirs.config, &dirs.data] {
                let _ = fs::remove_dir(folder);
            }
        }
        Ok(())
    }
}
