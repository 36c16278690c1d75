//! How a host says what should be on disk. `setup` compares that with its receipts, and applies the difference.

use std::path::{Path, PathBuf};

use super::json_hooks::Entries;
use super::options::{Answers, InstallOption};
use super::{Host, Scope, Site, version};
use crate::config::Config;
use crate::env::Env;
use crate::{fs, shell};

/// The word for a ctx that the shell is to find on PATH.
pub const BARE_PROGRAM: &str = "ctx";

/// What the user wants installed.
#[derive(Clone, Default)]
pub struct Choices {
    pub hosts: Vec<&'static dyn Host>,
    /// The hosts that the user has unticked, which later installs leave out too.
    pub declined: Vec<&'static dyn Host>,
    pub scope: Scope,
    pub answers: Answers,
    /// The line to chain if the file has none: the one that was chained before the file was overwritten.
    pub lost_line: Option<String>,
    /// The user wants to be asked for a size to compact at, once ctx is installed.
    pub wants_a_limit: bool,
}

/// For `Refresh` and `Uninstall` a host lists every patch and file that it may have at the site.
/// The planner keeps those that are there up to date, or removes them.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Install(&'a Choices),
    /// ctx came as a plugin of the host's, and adds what a plugin cannot declare.
    FirstRun,
    Refresh,
    Uninstall,
}

pub struct Request<'a> {
    pub site: &'a Site,
    pub goal: Goal<'a>,
    /// That of the site's account.
    pub env: &'a Env,
    pub project: &'a Path,
    pub config: &'a Config,
    /// The binary: its path, and the word that runs it in the host's shell.
    pub binary: &'a Path,
    pub program: String,
    /// Whether ctx has a receipt for the site's main file.
    pub is_recorded: bool,
}

impl Request<'_> {
    /// ctx's hooks, and nothing else.
    pub fn hooks(&self) -> Entries {
        let unchanged = Entries::unchanged(self.site.host, self.env);
        let plain_program = unchanged.shell.plain_program(self.binary, self.env);
        Entries { program: self.program.clone(), plain_program, hooks: Some(true), ..unchanged }
    }

    /// The binary's path, if the hooks in `file` are to start it with no shell, which the host can do `since` a version.
    /// That is for Windows alone: a shell takes long to start there, but elsewhere it cheaply hides a missing ctx.
    pub fn direct_program(&self, file: &Path, since: [u32; 3]) -> Option<String> {
        // Asking for the version starts the host.
        let is_needed = match self.goal {
            Goal::Install(_) => true,
            // A file with no receipt is known by its text, so an uninstall needs that too.
            Goal::Refresh | Goal::Uninstall => file.exists(),
            Goal::FirstRun => false,
        };
        (cfg!(windows) && is_needed && !version::is_before(self.site.host, since, self.env))
            .then(|| shell::with_slashes(&fs::in_real_case(self.binary)))
    }

    /// The answer to `option` in this install, or else in the config. `None` keeps things as they are.
    pub fn answer(&self, option: &InstallOption) -> Option<bool> {
        let Goal::Install(choices) = self.goal else { return None };
        choices.answers.get(option).or_else(|| self.config.chosen(option.config_key?, self.is_recorded))
    }
}

#[derive(Default)]
pub struct Wants {
    /// In the order in which they are made. They are removed in the opposite order.
    pub artifacts: Vec<Artifact>,
    /// What the user should know, including what is left alone and why.
    pub remarks: Vec<String>,
}

impl From<Artifact> for Wants {
    fn from(artifact: Artifact) -> Self {
        Self { artifacts: vec![artifact], remarks: Vec::new() }
    }
}

pub enum Artifact {
    /// Entries in the site's main file, which is the user's.
    Patch(Entries),
    Files(Files),
    Marker(Marker),
}

/// Files that ctx writes whole. One that the user has changed is neither replaced nor removed.
#[derive(Clone, Default)]
pub struct Files {
    /// What to call them, after "ctx's" or "the", and what they are good for.
    pub title: &'static str,
    pub purpose: &'static str,
    pub root: PathBuf,
    /// Each path below `root`, with its text.
    pub texts: Vec<(String, String)>,
    pub is_unwanted: bool,
    /// Without them the host does not run ctx at all.
    pub is_essential: bool,
    /// For a folder that is all ctx's: the name of a receipt inside it, which then travels with synced dotfiles.
    pub receipt_name: Option<&'static str>,
    /// A folder that the host generates below `root`, and a file that comes with it. They go when the files do.
    pub generated: Option<(&'static str, &'static str)>,
}

/// A flag file. It is set or cleared as the host says, whatever the goal.
pub struct Marker {
    pub path: PathBuf,
    pub text: &'static str,
    pub is_set: bool,
    /// What setting or clearing it does.
    pub effect: &'static str,
}

/// Exists once the first run's setup has been tried, or declined, for the current account.
pub fn first_run_marker(host: &dyn Host, env: &Env) -> PathBuf {
    let marker = |folder: &Path| first_run_markers(env).join(crate::fs::key_of(folder));
    let folder = host.folder(env);
    // Up to 0.2.0 it was named after the folder as spelled.
    Some(marker(&folder)).filter(|earlier| earlier.exists()).unwrap_or_else(|| marker(&crate::fs::resolve(&folder)))
}

pub fn first_run_markers(env: &Env) -> PathBuf {
    env.data.join("auto-setup")
}
