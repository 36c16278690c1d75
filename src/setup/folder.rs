//! The plugin folder: files that ctx writes, and removes again unless the user has changed them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::digest;
use crate::settings::atomic::{self, Access};
use crate::settings::file::read_bytes;

/// Lies in the folder itself, so that it travels with synced dotfiles.
const MANIFEST: &str = ".ctx-files.json";
/// What the host generates inside a plugin that it loads.
const GENERATED_FOLDER: &str = ".claude-plugin/types";
const GENERATED_FILE: &str = "tsconfig.json";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Manifest {
    /// Each file's digests: the present one, and during a change the one before.
    files: BTreeMap<String, Vec<String>>,
    created_parent: bool,
}

#[derive(Debug, Clone)]
pub struct Folder {
    pub root: PathBuf,
    /// With no files the folder is removed.
    files: Vec<(&'static str, String)>,
    manifest: Option<Manifest>,
}

impl Folder {
    pub fn new(root: PathBuf, files: Vec<(&'static str, String)>) -> Self {
        let mut manifest: Option<Manifest> = super::load(&root.join(MANIFEST)).ok().flatten();
        if let Some(manifest) = &mut manifest {
            manifest
                .files
                .retain(|name, _| Path::new(name).components().all(|part| matches!(part, Component::Normal(_))));
        }
        Self { root, files, manifest }
    }

    pub fn is_installed(&self) -> bool {
        self.manifest.is_some()
    }

    pub fn is_removal(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether the user has a skill of their own under this name.
    pub fn is_foreign(&self) -> bool {
        !self.is_installed() && ["SKILL.md", ".claude-plugin"].iter().any(|name| self.root.join(name).exists())
    }

    fn digest_of(&self, name: &str) -> Option<String> {
        read_bytes(&self.root.join(name)).ok()?.map(digest)
    }

    fn is_untouched(&self, name: &str) -> bool {
        let known = self.manifest.as_ref().and_then(|manifest| manifest.files.get(name));
        self.digest_of(name).is_none_or(|found| known.is_some_and(|known| known.contains(&found)))
    }

    /// Files of ctx's that the user has edited. They are neither replaced nor removed.
    pub fn changed_by_user(&self) -> Vec<PathBuf> {
        let names = self.manifest.iter().flat_map(|manifest| manifest.files.keys());
        names.filter(|name| !self.is_untouched(name)).map(|name| self.root.join(name)).collect()
    }

    fn to_write(&self) -> impl Iterator<Item = &(&'static str, String)> {
        self.files.iter().filter(|(name, text)| self.digest_of(name) != Some(digest(text)) && self.is_untouched(name))
    }

    fn to_remove(&self) -> impl Iterator<Item = &String> {
        let names = self.manifest.iter().flat_map(|manifest| manifest.files.keys());
        names.filter(|name| self.files.iter().all(|(wanted, _)| wanted != name) && self.is_untouched(name))
    }

    pub fn is_needed(&self) -> bool {
        if self.is_removal() { self.is_installed() } else { self.to_write().next().is_some() }
    }

    pub fn apply(&self) -> Result<()> {
        // Another run may have been here since the plan was made.
        let now = Self::new(self.root.clone(), self.files.clone());
        if !now.is_needed() {
            return Ok(());
        }
        let parent = self.root.with_file_name("");
        // A killed run may have made both folders and no manifest.
        let created_parent = fs::read_dir(&parent).map_or(true, |entries| entries.count() == 1 && self.root.exists());
        let mut manifest = now.manifest.clone().unwrap_or_else(|| Manifest { created_parent, ..Manifest::default() });
        if !now.is_removal() {
            for (name, text) in &now.files {
                let present = now.digest_of(name).filter(|_| now.is_untouched(name));
                manifest.files.insert((*name).to_owned(), present.into_iter().chain([digest(text)]).collect());
            }
            super::store(&self.root.join(MANIFEST), &manifest)?;
        }
        now.to_write()
            .try_for_each(|(name, text)| atomic::write(&self.root.join(name), text.as_bytes(), Access::Keep))?;
        now.to_remove().try_for_each(|name| atomic::remove(&self.root.join(name)))?;
        if now.is_removal() {
            if fs::remove_dir_all(self.root.join(GENERATED_FOLDER)).is_ok() {
                atomic::remove(&self.root.join(GENERATED_FILE))?;
            }
            // Removing a folder fails, as it should, while anything of the user's is in it.
            let folders = manifest.files.keys().flat_map(|name| Path::new(name).ancestors().skip(1));
            folders.for_each(|folder| drop(fs::remove_dir(self.root.join(folder))));
            atomic::remove(&self.root.join(MANIFEST))?;
            if fs::remove_dir(&self.root).is_ok() && manifest.created_parent {
                let _ = fs::remove_dir(parent);
            }
        }
        Ok(())
    }
}
