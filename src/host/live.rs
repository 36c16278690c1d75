//! What a host says, when it is started and asked, about the settings and hooks that it would use.

use super::{Finding, Scope};

pub struct Answer {
    /// What the host was asked about, to follow "checked": "its settings and hooks".
    pub checked: String,
    /// Why ctx's hooks would not run, in the host's own words where it gives them. None of them holds a secret.
    pub findings: Vec<Finding>,
    /// Whether the host would run ctx's hooks.
    pub runs_hooks: bool,
    /// The ids of ctx's own guesses that this answer replaces.
    pub settles: &'static [&'static str],
    /// The scopes whose files the host read.
    pub scopes: &'static [Scope],
}

impl Answer {
    /// How long a host has to start and give it.
    pub const PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);
}
