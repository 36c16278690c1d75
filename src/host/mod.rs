//! What ctx knows about each coding agent. A new host is one folder, and one entry in `ALL`.

mod at_launch;
mod attendance;
mod checks;
pub mod claude;
mod codex;
mod copilot;
mod document;
mod event;
mod facts;
mod finding;
mod gemini;
mod generic;
pub mod guide;
pub mod history;
mod input;
pub mod json_hooks;
pub mod limit_setting;
mod limit_target;
pub mod load;
pub mod options;
pub mod passage;
mod permissions;
pub mod plugin;
pub mod presence;
pub mod prices;
pub mod process;
mod profile;
pub mod prompt;
mod site;
mod size;
pub mod status_line;
pub mod transcript;
pub mod version;
pub mod wants;
pub mod window;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};

use crate::budget::entry::USUAL_BYTES_PER_TOKEN;
use crate::env::Env;
use crate::shell::Shell;

pub use checks::{Answer, Checks, LiveChecks};
pub use event::{Edits, Event, HostFigures, Kind, Start, SummaryCause, ToolCall};
pub use facts::{Facts, LimitVerdict, News, Situation};
pub use finding::{Finding, FindingId, Severity};
use guide::InstallGuide;
pub use history::History;
use limit_setting::LimitSetting;
use load::Loader;
pub use permissions::Permissions;
use plugin::Plugin;
pub use profile::{EarlierMessages, Profile};
pub use site::{Scope, Site};
pub use status_line::{Frame, Tick};
use status_line::{ModelQuotas, StatusLine};
use wants::{Request, Wants};

pub const ALL: [&dyn Host; 9] = [
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &copilot::Copilot,
    &generic::OPENCODE,
    &generic::KILO,
    &generic::PI,
    &generic::CLINE,
    &generic::OWN_AGENT,
];

/// The host that is meant when none is named or found.
pub const DEFAULT: &dyn Host = ALL[0];

pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.profile().name == name)
}

/// The titles of the hosts that `fit`, as a list in a sentence: "A, B or C".
pub fn titles(fit: impl Fn(&dyn Host) -> bool, conjunction: &str) -> String {
    let titles: Vec<_> = ALL.into_iter().filter(|host| fit(*host)).map(|host| host.profile().title).collect();
    crate::text::list(&titles, conjunction)
}

/// What every host must do. What only some can do is a trait of its own, which a host returns or does not.
pub trait Host: Sync {
    fn profile(&self) -> &'static Profile;

    /// The host's own folder for the current account.
    fn folder(&self, env: &Env) -> PathBuf;

    /// The file through which the host runs ctx at `scope`, if it has that scope.
    fn main_file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf>;

    /// Main files outside `project` that the host reads too when it is started there.
    fn outer_files(&self, _env: &Env, _project: &Path) -> Vec<(Scope, PathBuf)> {
        Vec::new()
    }

    /// What should be on disk at one site. The host changes nothing itself.
    fn wants(&self, request: &Request<'_>) -> Result<Wants>;

    /// Whether an install that names no host should include it.
    fn is_present(&self, env: &Env) -> bool {
        is_on_this_machine(self, env)
    }

    /// The conversation of this host's that the running process was started from, if the host names it.
    fn enclosing_session<'e>(&self, env: &'e Env) -> Option<&'e str> {
        env.var(self.profile().session_variable?)
    }

    /// When the host last ran, for one that loads a plugin of ctx's and says nothing if that fails.
    fn last_used(&self, _env: &Env) -> Option<SystemTime> {
        None
    }

    /// Reads a hook's input. `None` is an event that ctx has nothing to do with.
    fn event(&self, input: &str, env: &Env) -> Result<Option<Event>>;

    /// The same after a wait for the transcript, for an event that was ahead of it.
    fn event_after_waiting(&self, input: &str, env: &Env) -> Result<Option<Event>> {
        self.event(input, env)
    }

    /// An event in `folder` to which ctx's hook must answer. An install tests itself with it.
    fn sample_event(&self, folder: &Path) -> Value {
        let first = self.profile().settings.and_then(|shape| shape.events.first());
        let transcript = folder.join("self-test.jsonl");
        json!({"session_id": "self-test", "cwd": folder, "transcript_path": transcript, "hook_event_name": first})
    }

    /// What the hook prints, if anything.
    fn reply(&self, event: &Event, for_model: Option<&str>, for_user: Option<&str>) -> Option<String>;

    /// Keeps up to date the private facts that `limit` reads.
    fn learn(&self, facts: &mut Facts, news: News<'_>, env: &Env);

    /// Where this conversation will be compacted. An error is logged, and leaves the limit unknown.
    fn limit(&self, situation: &Situation<'_>) -> Result<LimitVerdict>;

    /// How many bytes of tool results and prompts make a token for this conversation's model.
    fn bytes_per_token(&self, _facts: &Facts) -> f64 {
        USUAL_BYTES_PER_TOKEN
    }

    fn shell(&self, _env: &Env) -> Shell {
        Shell::USUAL
    }

    /// A process that runs `script` as the host would.
    fn shell_command(&self, script: &str, env: &Env) -> Command {
        self.shell(env).command(script, env)
    }

    fn history(&self) -> Option<&'static dyn History> {
        None
    }

    fn status_line(&self) -> Option<&'static dyn StatusLine> {
        None
    }

    fn model_quotas(&self) -> Option<&'static dyn ModelQuotas> {
        None
    }

    fn permissions(&self) -> Option<&'static dyn Permissions> {
        None
    }

    fn install_guide(&self) -> Option<&'static dyn InstallGuide> {
        None
    }

    fn checks(&self) -> Option<&'static dyn Checks> {
        None
    }

    fn live_checks(&self) -> Option<&'static dyn LiveChecks> {
        None
    }

    fn loader(&self) -> Option<&'static dyn Loader> {
        None
    }

    fn limit_setting(&self) -> Option<&'static dyn LimitSetting> {
        None
    }

    fn plugin(&self) -> Option<&'static dyn Plugin> {
        None
    }
}

fn is_on_this_machine(host: &(impl Host + ?Sized), env: &Env) -> bool {
    host.folder(env).is_dir() || env.which(host.profile().name).is_some()
}

impl dyn Host + '_ {
    /// False for an agent that calls the hook by itself.
    pub fn can_be_installed(&self) -> bool {
        self.main_file(Scope::User, &Env::default(), Path::new("")).is_some()
    }

    /// What runs ctx's hooks without an entry in the settings, if anything does.
    pub fn other_hooks(&self, env: &Env, project: &Path) -> Option<&'static str> {
        self.plugin()?.supplier_of_hooks(env, project)
    }
}
