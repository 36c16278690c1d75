//! Installing ctx in Claude Code, and checking that it runs there.

mod checks;
mod guide;
mod live;
pub mod peers;
pub mod shells;
pub mod wants;

use std::path::Path;

use anyhow::Result;

use super::{Claude, plugin};
use crate::config::Config;
use crate::env::Env;
use crate::host::{Answer, Checks, Finding, LiveChecks, Site};
use crate::jsonc::Document;

impl Checks for Claude {
    fn inspect(&self, site: &Site, settings: &Document, env: &Env, project: &Path) -> Vec<Finding> {
        let mut findings = checks::inspect(&site.path, settings, env, project);
        findings.extend(shells::inspect(&site.path, settings, env));
        findings
    }

    fn examine(&self, is_installed: bool, config: &Config, env: &Env, project: &Path) -> Vec<Finding> {
        plugin::examine(is_installed, config, env, project)
    }
}

impl LiveChecks for Claude {
    fn ask(&self, program: &Path, env: &Env, project: &Path) -> Result<Answer> {
        live::ask(program, env, project)
    }
}
