//! ctx's plugin in Claude Code: its files, what its module sends, and the checks on it.

pub mod bridge;
mod checks;
mod files;
mod windows;

use std::path::Path;

use anyhow::Result;

use super::Claude;
use super::settings::Layers;
use crate::env::Env;
use crate::host::plugin::{Plugin, Request};
pub use checks::examine;
pub use files::{MARKETPLACE_ID, command, files, is_folder_foreign, is_in_folder, marketplace, silencer};
pub use windows::{NEEDS_BASH, WITHOUT_BASH};

impl Plugin for Claude {
    fn supplier_of_hooks(&self, env: &Env, project: &Path) -> Option<&'static str> {
        let is_enabled = marketplace(&Layers::read(env, project)).is_some_and(|plugin| plugin.is_enabled);
        (is_enabled && !self.is_silenced(env)).then_some("the marketplace plugin")
    }

    fn is_silenced(&self, env: &Env) -> bool {
        silencer(env).exists()
    }

    fn read_request(&self, input: &str, env: &Env) -> Result<Request> {
        bridge::read_request(input, env)
    }
}
