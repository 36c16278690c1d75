//! For hosts whose hooks are commands in a JSON settings file, with one JSON object in and one out.

mod changes;
mod entries;
mod handlers;
pub mod monitors;
pub mod payload;
mod secrets;
mod setting;

use std::path::Path;

use anyhow::Result;

use super::Site;
use super::wants::{Artifact, Request, Wants};
use crate::env::Env;
use crate::shell::StatusLine;
use crate::text::Encoding;
pub use changes::{changes, lost};
pub use entries::{Claim, Entries, Line, Patched, has_hooks, has_line, mentions_ctx, status_line};
pub use handlers::{HOOK, Handler, STATUS_COMMAND, STATUS_LINE, handlers, wrong_shapes};
pub use setting::{Setting, Trim};

/// What differs between these hosts' settings files.
pub struct Shape {
    /// The events that ctx's hook is installed on.
    pub events: &'static [&'static str],
    /// What notices cannot do without: a hook on one event of each set.
    pub needs: &'static [&'static [&'static str]],
    /// Five seconds, in the host's unit.
    pub timeout: u32,
    /// Whether its hook entries take a `name`.
    pub names_hooks: bool,
    /// Whether they take a `shell`, without which the host may choose another than the one they were written for.
    pub names_shell: bool,
    pub allows_comments: bool,
    /// The ways of saving the file that the host can read.
    pub encodings: &'static [Encoding],
    /// Whether it reads past a byte that is not valid there.
    pub allows_invalid_bytes: bool,
    /// A file without ctx's entries can still override those in another.
    pub scopes_interact: bool,
    /// A warning for when removing ctx's hooks moves other hooks up.
    pub after_reorder: Option<&'static str>,
    /// If the file has a `statusLine`: takes other tools' wrappers, and ctx's, off its command.
    pub unwrap_line: Option<fn(&str) -> Unwrapped>,
    /// The host's own settings that ctx may change.
    pub claims: &'static [Claim],
}

impl Shape {
    /// The usual values, for a host to fill in with its events.
    pub const PLAIN: Self = Self {
        events: &[],
        needs: &[],
        timeout: 5,
        names_hooks: false,
        names_shell: false,
        allows_comments: false,
        encodings: &[Encoding::Utf8],
        allows_invalid_bytes: false,
        scopes_interact: false,
        after_reorder: None,
        unwrap_line: None,
        claims: &[],
    };

    /// A file that has none of ctx's entries, only the host's limit.
    const SIDE_FILE: Self =
        Self { allows_comments: true, encodings: &[Encoding::Utf8, Encoding::Utf8WithMark], ..Self::PLAIN };

    /// Absent if the site's file is ctx's own.
    pub fn of(site: &Site) -> Option<&'static Self> {
        if site.is_side_file() { Some(&Self::SIDE_FILE) } else { site.host.profile().settings }
    }

    pub fn claim(&self, name: &str) -> Option<&'static Claim> {
        self.claims.iter().find(|claim| claim.name == name)
    }

    pub fn unwrap(&self, command: &str) -> Unwrapped {
        self.unwrap_line.map_or_else(|| Unwrapped::whole(command), |unwrap| unwrap(command))
    }

    /// What to call a status line: its product's name, else its command without the arguments.
    pub fn name_of(&self, command: &str) -> String {
        self.unwrap(command).product.map_or_else(|| format!("`{}`", crate::shell::redact(command)), str::to_owned)
    }
}

/// A status line with every known wrapper taken off.
pub struct Unwrapped {
    /// Other tools' wrappers, from the outside in: each one's name and program.
    pub wrappers: Vec<(&'static str, String)>,
    /// The user's own command, if there is one inside.
    pub own: Option<String>,
    /// A wrapper that is still in `own`, in a shape that cannot be taken apart safely.
    pub entangled: Option<&'static str>,
    /// The product that the whole command is known as.
    pub product: Option<&'static str>,
}

impl Unwrapped {
    /// For a host whose status line no other tool wraps.
    pub fn of_ctx_alone(command: &str) -> Self {
        match StatusLine::of(command) {
            StatusLine::Ours { earlier, .. } => Self { own: earlier, ..Self::whole(command) },
            _ => Self::whole(command),
        }
    }

    pub fn whole(command: &str) -> Self {
        Self { wrappers: Vec::new(), own: Some(command.to_owned()), entangled: None, product: None }
    }
}

/// The change between two versions of a settings file, for a person to read.
pub fn diff(file: &Path, before: &str, after: &str, env: &Env) -> Vec<String> {
    let mask = if crate::jsonc::is_toml(file) { secrets::mask_toml } else { secrets::mask };
    crate::text::diff(before, after, if env.shows_secrets { str::to_owned } else { mask })
}

/// All that a host with no more than hooks wants.
pub fn hooks_only(request: &Request<'_>) -> Result<Wants> {
    Ok(Artifact::Patch(request.hooks()).into())
}
