//! What ctx knows about each coding agent. A new host is one folder, and one entry in `ALL`.

pub mod claude;
mod codex;
mod copilot;
mod event;
mod facts;
mod finding;
mod gemini;
pub mod history;
mod input;
pub mod json_hooks;
mod live;
pub mod load;
mod opencode;
pub mod passage;
mod profile;
mod site;
mod size;
mod tick;
pub mod transcript;
pub mod wants;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};

use crate::budget::entry::{Entry, USUAL_BYTES_PER_TOKEN};
use crate::budget::providers::Quota;
use crate::config::Config;
use crate::env::Env;
use crate::jsonc::Document;
use crate::shell::Shell;
pub use event::{Edits, Event, HostFigures, Kind, Start, ToolCall};
pub use facts::{Facts, LimitVerdict, News, Situation};
pub use finding::{Finding, Severity};
use history::{About, Burden, Subagent};
pub use live::Answer;
pub use profile::{Feature, Profile};
pub use site::{Scope, Site};
pub use tick::{Frame, Tick};
use wants::{Request, Wants};

pub const ALL: [&dyn Host; 5] =
    [&claude::Claude, &codex::Codex, &gemini::Gemini, &copilot::Copilot, &opencode::OpenCode];
/// The host that is meant when none is named or found.
pub const DEFAULT: &dyn Host = ALL[0];

pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.profile().name == name)
}

/// The titles of the hosts that `fit`, as a list in a sentence: "A, B or C".
pub fn titles(fit: impl Fn(&Profile) -> bool, conjunction: &str) -> String {
    let titles: Vec<_> =
        ALL.iter().map(|host| host.profile()).filter(|profile| fit(profile)).map(|profile| profile.title).collect();
    crate::text::list(&titles, conjunction)
}

/// The conversation of `host`'s that this process was started from, if it names one.
pub fn enclosing_session<'e>(host: &dyn Host, env: &'e Env) -> Option<&'e str> {
    env.var(host.profile().session_variable?)
}

pub trait Host: Sync {
    fn profile(&self) -> &'static Profile;

    /// The host's own folder for the current account.
    fn folder(&self, env: &Env) -> PathBuf;

    /// The file through which the host runs ctx at `scope`, if it has that scope.
    fn main_file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf>;

    /// Sites outside `project` that the host reads too when it is started there.
    fn outer_sites(&self, _env: &Env, _project: &Path) -> Vec<Site> {
        Vec::new()
    }

    /// What should be on disk at one site. The host changes nothing itself.
    fn wants(&self, request: &Request<'_>) -> Result<Wants>;

    /// Reads a hook's input. `None` is an event that ctx has nothing to do with.
    fn event(&self, input: &str, env: &Env) -> Result<Option<Event>>;

    /// An event in `folder` to which ctx's hook must answer. An install tests itself with it.
    fn sample_event(&self, folder: &Path) -> Value {
        let first = self.profile().settings.and_then(|shape| shape.events.first());
        json!({"session_id": "self-test", "cwd": folder, "hook_event_name": first})
    }

    /// Reads a status line's input. `None` if it is another host's: one command serves them all.
    fn frame(&self, _input: &str, _now_ms: u64) -> Option<Result<Frame>> {
        None
    }

    /// What the hook prints, if anything.
    fn reply(&self, event: &Event, for_model: Option<&str>, for_user: Option<&str>) -> Option<String>;

    /// Reads one transcript line into `entries` and `facts`, for the subagent with the id `agent` or else the main
    /// agent. A line that makes no sense, or is another agent's, is skipped.
    fn read_line(&self, line: &[u8], agent: Option<&str>, facts: &mut Facts, entries: &mut Vec<Entry>);

    /// The words in one line of a main agent's transcript, and the line's place in the conversation.
    fn utterance<'l>(&self, _line: &'l [u8]) -> Option<passage::Utterance<'l>> {
        None
    }

    fn branched_from(&self, _transcript: &Path) -> Option<passage::Parent> {
        None
    }

    /// Whether the agent has a tool that writes `file`. It is an error, with the remedy, if the host would stop to ask.
    fn may_write(&self, _event: &Event, _file: &Path, _env: &Env) -> Result<bool> {
        Ok(true)
    }

    /// The word that runs ctx in the agent's shell, if the host lets the agent run `ctx recall` without asking.
    fn recall_program(&self, _event: &Event, _env: &Env) -> Option<String> {
        None
    }

    /// Where this conversation will be compacted. An error is logged, and leaves the limit unknown.
    fn limit(&self, situation: &Situation<'_>) -> Result<LimitVerdict>;

    /// Keeps the host's private facts up to date.
    fn learn(&self, _facts: &mut Facts, _news: News<'_>, _env: &Env) {}

    /// Rate limits of `model` alone, as last fetched.
    fn model_quotas(&self, _model: &str, _env: &Env) -> Vec<Quota> {
        Vec::new()
    }

    fn is_subagent_transcript(&self, _path: &Path) -> bool {
        false
    }

    /// How many bytes of tool results and prompts make a token for this conversation's model.
    fn bytes_per_token(&self, _facts: &Facts) -> f64 {
        USUAL_BYTES_PER_TOKEN
    }

    /// This account's transcripts, in any order. A subagent's is among them if only `about` can tell.
    fn transcripts(&self, _env: &Env) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The id of the conversation in `transcript`, as its hook events give it.
    fn session_of(&self, transcript: &Path) -> Option<String> {
        Some(transcript.file_stem()?.to_str()?.to_owned())
    }

    /// Fails if the file is damaged. `None` is a sound file that holds no conversation.
    fn about(&self, _transcript: &Path) -> io::Result<Option<About>> {
        Ok(None)
    }

    /// Titles by conversation, for a host that keeps them outside its transcripts.
    fn titles(&self, _env: &Env) -> HashMap<String, String> {
        HashMap::new()
    }

    /// The subagents of the conversation in `transcript` that have written anything `since`.
    fn subagents(&self, _transcript: &Path, _since: SystemTime) -> Vec<Subagent> {
        Vec::new()
    }

    /// What to type, in the host or in a shell, to have less of `burden`.
    fn remedy(&self, _burden: Burden<'_>) -> Option<String> {
        None
    }

    /// Present if the host can say what it loads at the start, and has settings that switch parts of that off.
    fn loader(&self) -> Option<&'static dyn load::Loader> {
        None
    }

    /// Starts `program`, which is the host, and asks what is in effect in `project`. `None` if it has no way to say.
    ///
    /// It calls no model and runs no hook. Unless the user has trusted `project`, it runs nothing of the project's.
    fn ask(&self, _program: &Path, _env: &Env, _project: &Path) -> Option<Result<Answer>> {
        None
    }

    /// What in `settings` keeps ctx from working, beyond the checks that all hosts share.
    fn inspect(&self, _site: &Site, _settings: &Document, _env: &Env, _project: &Path) -> Vec<Finding> {
        Vec::new()
    }

    /// Findings that are about no one file.
    fn examine(&self, _is_installed: bool, _config: &Config, _env: &Env, _project: &Path) -> Vec<Finding> {
        Vec::new()
    }

    /// What runs ctx's hooks without an entry in the settings, if anything does.
    fn other_hooks(&self, _env: &Env, _project: &Path) -> Option<&'static str> {
        None
    }

    fn shell(&self, _env: &Env) -> Shell {
        if cfg!(windows) { Shell::PowerShell } else { Shell::Posix }
    }

    /// A process that runs `script` as the host would.
    fn shell_command(&self, script: &str, env: &Env) -> Command {
        self.shell(env).command(script, env)
    }

    fn is_present(&self, env: &Env) -> bool {
        self.folder(env).is_dir() || env.which(self.profile().name).is_some()
    }
}
