//! The layers of OpenCode's config that are in force in one folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::Flavour;
use crate::env::Env;
use crate::git;
use crate::host::limit_setting::{Origin, View};
use crate::jsonc::{Document, child};

/// Only version 1 reads it, and only in the user's own folder.
pub const OLDEST_FILE: &str = "config.json";

pub struct Config {
    /// The strongest first. The one with no file is a variable's.
    layers: Vec<(Option<PathBuf>, Document)>,
    inline_variable: &'static str,
    pub has_threshold: bool,
}

impl Flavour {
    fn files_in(&self, folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
        folders.flat_map(|folder| self.files.iter().map(move |name| folder.join(name))).collect()
    }

    fn hidden_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.hidden_folders.iter().map(|name| folder.join(name)).collect()
    }

    /// An administrator's settings.
    fn system_folder(&self, env: &Env) -> PathBuf {
        let all_programs = if cfg!(windows) {
            env.path_var("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into())
        } else if cfg!(target_os = "macos") {
            "/Library/Application Support".into()
        } else {
            "/etc".into()
        };
        all_programs.join(self.profile.name)
    }

    /// The strongest first.
    fn files_of_version_1(&self, env: &Env, project: &Path) -> Vec<PathBuf> {
        let root = git::root(project);
        let above: Vec<_> = project.ancestors().take_while(|it| root.is_none_or(|root| it.starts_with(root))).collect();
        // Unlike the plain files, of these the outermost wins.
        let hidden = [&*env.home].into_iter().chain(above.iter().rev().copied()).flat_map(|it| self.hidden_in(it));
        let chosen = env.path_var(self.profile.folder_variable).into_iter();
        let mut files = self.files_in(chosen.chain(hidden).chain(above.iter().map(|it| it.to_path_buf())));
        files.extend(env.path_var(self.file_variable));
        files.extend(self.files_in([self.usual_folder(env)].into_iter()));
        files.push(self.usual_folder(env).join(OLDEST_FILE));
        files
    }

    /// The strongest first.
    fn files_of_version_2(&self, env: &Env, project: &Path) -> Vec<PathBuf> {
        let system = [self.system_folder(env)].into_iter();
        let hidden = project.ancestors().flat_map(|folder| self.hidden_in(folder));
        let mut files = self.files_in(system.chain(hidden).chain(project.ancestors().map(Path::to_owned)));
        files.extend(env.path_var(self.file_variable));
        files.extend(self.files_in([self.folder(env)].into_iter()));
        files
    }
}

impl Config {
    pub fn load(flavour: &Flavour, is_version_2: bool, view: &View<'_>) -> Result<Self> {
        let View { env, project, .. } = *view;
        let inline = env.var(flavour.inline_variable).and_then(|text| Document::parse(text).ok());
        let mut layers: Vec<_> = inline.map(|document| (None, document)).into_iter().collect();
        let files = if is_version_2 { Flavour::files_of_version_2 } else { Flavour::files_of_version_1 };
        for file in files(flavour, env, project) {
            let document = if file.is_file() { view.read(&file)? } else { view.draft_of(&file) };
            layers.extend(document.map(|document| (Some(file), document)));
        }
        Ok(Self { layers, inline_variable: flavour.inline_variable, has_threshold: flavour.has_threshold })
    }

    /// The value in every layer that has one.
    pub fn all<'c>(&'c self, pointer: &str) -> impl Iterator<Item = &'c Value> {
        self.layers.iter().filter_map(move |(_, document)| document.get(pointer))
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.all(pointer).next()
    }

    pub fn origin(&self, pointer: &str) -> Option<Origin> {
        let (file, _) = self.layers.iter().find(|(_, document)| document.get(pointer).is_some())?;
        Some(file.as_ref().map_or_else(|| Origin::variable(self.inline_variable), |file| Origin::key(pointer, file)))
    }

    /// The pointer to a model's `limit`. Version 2 has a new name for the providers, and still reads the old one.
    pub fn limit_pointer(&self, provider: &str, model: &str) -> String {
        let is_new = self.get(&child("/providers", provider)).is_some();
        child(&(child(if is_new { "/providers" } else { "/provider" }, provider) + "/models"), model) + "/limit"
    }
}
