//! The checks behind `ctx doctor`. They read, and never write or run anything.
//!
//! Findings are meant to be pasted into bug reports: commands appear only through `shell::redact`.

mod entries;
mod file;
mod plugin;
mod runtime;

use std::path::Path;

use crate::config::Config;
use crate::env::Dirs;
use crate::host::{Finding, Scope};
use crate::settings::{self, Document};
use crate::setup::Target;
use crate::setup::receipt::Receipt;
pub use file::inspect;
pub use runtime::check_config;

pub fn examine(dirs: &Dirs, project: &Path) -> Vec<Finding> {
    let (config, config_errors) = Config::load(dirs, Some(project));
    let mut findings = Vec::new();
    let (mut installed, mut is_any_unreadable) = (Vec::new(), false);
    let plugins = plugin::Plugins::find(dirs, project);
    for target in Target::all(dirs, project) {
        let receipt = Receipt::find(dirs, &target.path);
        let has_plugin_hooks = plugins.supplies_hooks() && target.host.profile().has_extras;
        let document = match read(&target, dirs) {
            Ok(document) => document,
            Err(finding) => {
                findings.push(finding);
                is_any_unreadable = true;
                continue;
            }
        };
        let is_installed =
            entries::mentions_ctx(&document) || receipt.is_some() || (has_plugin_hooks && target.scope == Scope::User);
        if is_installed {
            findings.extend(entries::check(&target, &document, receipt.as_ref(), &plugins, dirs));
            installed.push(target.host);
        }
        // Claude Code's scopes affect each other; other hosts' files matter only with ctx in them.
        if is_installed || target.host.profile().has_extras {
            findings.extend(inspect(&target, &document, dirs, project));
        }
    }
    installed.dedup_by_key(|host| host.profile().name);
    if installed.is_empty() {
        // With no entries there is nothing to be inactive, and a file that cannot be read may hold them.
        findings.retain(|finding| finding.id != "hooks-disabled");
    }
    if installed.is_empty() && !is_any_unreadable {
        findings.push(Finding::problem("not-installed", "ctx is not installed for any host", "run `ctx install`"));
    }
    findings.extend(plugins.check(dirs));
    if installed.iter().any(|host| host.profile().has_extras) {
        findings.extend(plugins.check_layers(&config, dirs));
    }
    findings.extend(runtime::check_config(&config, &config_errors, dirs));
    findings.extend(installed.iter().flat_map(|host| runtime::check_activity(*host, &config, dirs)));
    findings.extend(runtime::check_state(dirs).or_else(|| runtime::check_log(dirs)));

    // A cause that lies in one scope is seen from every other.
    let mut unique: Vec<Finding> = Vec::new();
    for finding in findings {
        if !unique.contains(&finding) {
            unique.push(finding);
        }
    }
    unique
}

fn read(target: &Target, dirs: &Dirs) -> Result<Document, Finding> {
    let ignored = |cause: String, fix: &str| {
        Finding::problem(
            "settings-ignored",
            format!("{} cannot use {}: {cause}", target.host.profile().title, dirs.show(&target.path)),
            fix,
        )
    };
    let bytes = crate::platform::read_bounded(&target.path, settings::file::MAX_BYTES)
        .map_err(|error| ignored(error.to_string(), "make it a readable file"))?;
    match bytes {
        Some(bytes) => {
            settings::decode(&bytes).and_then(Document::parse).map_err(|error| ignored(error.to_string(), error.fix))
        }
        None if target.path.is_symlink() => {
            Err(ignored("it is a symlink that leads nowhere".into(), "mend or remove the link"))
        }
        None => Ok(Document::default()),
    }
}
