//! ctx's plugin inside a host: it adds effort modes, a fresh context on demand, an output style and a clearer transcript.
//!
//! Its module, the bridge, puts questions to `ctx module`. `docs/internals/plugin-protocol.md` describes them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::env::Env;

pub trait Plugin: Sync {
    /// What to call the copy of the plugin that runs ctx's hooks without an entry in the settings, if there is one.
    fn supplier_of_hooks(&self, env: &Env, project: &Path) -> Option<&'static str>;

    /// Whether `ctx uninstall` has silenced a copy that only the host can remove.
    fn is_silenced(&self, env: &Env) -> bool;

    fn read_request(&self, input: &str, env: &Env) -> Result<Request>;
}

pub struct Request {
    pub session: String,
    pub project: PathBuf,
    /// Where the agent is working now.
    pub cwd: PathBuf,
    pub question: Question,
}

pub enum Question {
    Start {
        is_interactive: bool,
    },
    /// Which effort the next request should have. `own` is the user's level, and `tokens` the host's figure.
    Effort {
        own: String,
        is_planning: bool,
        tokens: Option<u64>,
    },
    /// The model asks for a fresh context.
    Rotate {
        notes: String,
    },
    /// The host accepted that, and then did not compact.
    NotRotated,
    /// What to add to the instructions of a compaction that the person asked for.
    Compact,
    /// What to call a branch that the host would give this title.
    Branch {
        title: String,
        transcript: PathBuf,
    },
    Unknown,
}
