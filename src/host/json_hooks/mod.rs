//! For hosts whose hooks are commands in a JSON settings file, with one JSON object in and one out.

mod entries;
mod handlers;
pub mod monitors;
pub mod payload;

use anyhow::Result;

use super::wants::{Artifact, Request, Wants};
pub use entries::{Claim, Entries, Line, Patched, has_line, mentions_ctx, status_line};
pub use handlers::{Handler, STATUS_COMMAND, STATUS_LINE, handlers, wrong_shapes};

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
    pub allows_comments: bool,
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
        allows_comments: false,
        scopes_interact: false,
        after_reorder: None,
        unwrap_line: None,
        claims: &[],
    };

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
    /// The product that the whole command is known as.
    pub product: Option<&'static str>,
}

impl Unwrapped {
    pub fn whole(command: &str) -> Self {
        Self { wrappers: Vec::new(), own: Some(command.to_owned()), product: None }
    }
}

/// All that a host with no more than hooks wants.
pub fn hooks_only(request: &Request<'_>) -> Result<Wants> {
    Ok(Artifact::Patch(Entries::hooks(request)).into())
}
