//! Going back to an earlier release: how to hand a setup to 0.1.0 and take it back, and what 0.2.0 cannot undo.
//!
//! This module is frozen, because those releases never change. Later ones skip what they do not know, and say so.

mod later_keys;
#[cfg(feature = "update")]
mod second_release;
mod set_aside;

#[cfg(feature = "update")]
pub use second_release::cannot_undo;
pub use set_aside::SetAside;

const FIRST_RELEASE: &str = "0.1.0";
const HOSTS_OF_THE_FIRST_RELEASE: [&str; 3] = ["claude", "codex", "gemini"];

pub const IS_WAITING: &str = "`ctx install --refresh` brings back what was set aside for ctx 0.1.";
pub const BRINGING_BACK: &str = "Bring back what was set aside for ctx 0.1";

/// Whether `version` can take over only once [`SetAside::take_out`] has run.
#[cfg_attr(not(feature = "update"), expect(dead_code, reason = "only the updater goes back"))]
pub fn needs_a_set_aside(version: &str) -> bool {
    version == FIRST_RELEASE
}
