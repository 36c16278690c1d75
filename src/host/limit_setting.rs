//! How a host is told where to compact, and how much its model holds. The host changes nothing itself.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::json_hooks::Setting;
pub use super::limit_target::Target;
use super::{Facts, Scope, Site};
use crate::budget::limit::{Doubt, Limit};
use crate::env::Env;
use crate::error::hint_of;
use crate::fs::{is_same_file, settings};
use crate::jsonc::Document;
use crate::text::printable;

/// The model that a new conversation would have.
#[derive(Debug, Clone, Default)]
pub struct Model {
    pub name: Option<String>,
    /// What the host takes it to hold where no setting says.
    pub window: Option<u64>,
    /// The size of a conversation's first request.
    pub start_tokens: Option<u64>,
    /// What else the host has said of it, which only the host's own code reads.
    pub private: serde_json::Value,
}

impl Model {
    /// Stands in for a window that is not known, so that a host's rule can show what the settings alone say.
    pub const LARGE_WINDOW: u64 = 1_000_000;

    /// As a conversation has described it.
    pub fn of(facts: &Facts) -> Self {
        Self { name: facts.model.clone(), window: facts.window, start_tokens: None, private: facts.private() }
    }
}

/// A host's settings in one folder.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub env: &'a Env,
    pub project: &'a Path,
    pub model: &'a Model,
    /// A file, and what to take it to hold in place of what is on disk.
    pub draft: Option<(&'a Path, &'a Document)>,
}

impl View<'_> {
    /// The draft, if it is of `file` under whichever name.
    pub fn draft_of(&self, file: &Path) -> Option<Document> {
        self.draft.filter(|(drafted, _)| is_same_file(drafted, file)).map(|(_, draft)| draft.clone())
    }

    /// The draft of `file`, else what is on disk.
    pub fn read(&self, file: &Path) -> Result<Option<Document>> {
        self.draft_of(file).map_or_else(|| settings::read(file), |draft| Ok(Some(draft)))
    }
}

/// A key in a file, as a JSON pointer, or a variable in the environment.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub key: String,
    pub file: Option<PathBuf>,
}

impl Origin {
    pub fn key(pointer: impl Into<String>, file: &Path) -> Self {
        Self { key: pointer.into(), file: Some(file.to_owned()) }
    }

    pub fn variable(name: &str) -> Self {
        Self { key: name.to_owned(), file: None }
    }

    /// As people write it, with dots.
    pub fn name(&self) -> String {
        printable(&self.key.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~"))
    }

    pub fn describe(&self, env: &Env) -> String {
        match &self.file {
            Some(file) => format!("`{}` in {}", self.name(), env.show(file)),
            None => format!("the variable {}", self.name()),
        }
    }
}

/// Where a new conversation would be compacted, and why. An origin is absent where the host's default decides.
#[derive(Debug, Clone)]
pub struct InForce {
    pub limit: Result<Limit, Doubt>,
    pub limit_origin: Option<Origin>,
    pub window: Option<u64>,
    pub window_origin: Option<Origin>,
    /// The host does not know the model, and has not been told its window.
    pub is_window_guessed: bool,
}

impl From<anyhow::Error> for InForce {
    fn from(error: anyhow::Error) -> Self {
        Doubt::new(format!("{error:#}"), hint_of(&error).unwrap_or("run `ctx doctor`")).into()
    }
}

impl From<Doubt> for InForce {
    fn from(doubt: Doubt) -> Self {
        Self { limit: Err(doubt), limit_origin: None, window: None, window_origin: None, is_window_guessed: false }
    }
}

/// What it takes for a host to meet a target.
pub enum Proposal {
    Settings {
        /// Empty if the host stays below the limit by itself.
        settings: Vec<Setting>,
        /// What else they do, and where they do not apply.
        remarks: Vec<String>,
        /// The model that they are for, if it is not the one in the view.
        model: Option<Model>,
    },
    /// The host has no file for it. With these variables it compacts at `limit`.
    Variables { variables: Vec<(&'static str, String)>, limit: u64 },
    /// Why the host cannot, or need not, be told.
    Nothing(String),
    /// The host ignores a value this small.
    TooSmall,
}

impl Proposal {
    pub fn for_one_model(settings: Vec<Setting>, name: &str) -> Self {
        let remark = format!("This is for {name} alone. Its other models stay as they are.");
        Self::Settings { remarks: settings.first().map(|_| remark).into_iter().collect(), settings, model: None }
    }
}

/// What a host says of settings that have just been written.
pub enum Confirmation {
    Agrees,
    /// What it says instead.
    Differs(String),
    CannotSay,
}

/// The longest answer to leave room for in a small window.
pub fn output_for(window: u64) -> u64 {
    window / 8
}

pub trait LimitSetting: Sync {
    /// The file that takes the setting at `scope`, if the host has that scope.
    fn file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf>;

    /// The file beside that one which takes a model's window.
    fn window_file(&self, file: PathBuf) -> PathBuf {
        file
    }

    /// The names that these files can have, if they are not the host's main file.
    fn side_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// The size of a first request where nothing has been added to the host.
    fn usual_start_tokens(&self) -> u64;

    /// Starts the host's `program`, if there is one and it can say. `view.model` is the last conversation's here.
    fn model(&self, program: Option<&Path>, view: &View<'_>) -> Model;

    /// By the same rule as the hook's figure. It starts nothing.
    fn in_force(&self, view: &View<'_>) -> Result<InForce>;

    /// `view` has `site` without what ctx wrote for an earlier target of this kind. It starts nothing.
    fn propose(&self, target: Target, site: &Site, view: &View<'_>) -> Result<Proposal>;

    /// Asks the host whether it takes what is now at `site` as ctx `expected`.
    fn confirm(&self, _program: &Path, _site: &Site, _view: &View<'_>, _expected: &InForce) -> Result<Confirmation> {
        Ok(Confirmation::CannotSay)
    }
}
