//! The checks behind `ctx doctor` that hold for any host. They read, and never write or run anything.
//!
//! Findings are meant to be pasted into bug reports: commands appear only through `shell::redact`.

mod entries;
mod file;
mod runtime;

use std::path::Path;

use anyhow::Result;

use crate::config::Config;
use crate::env::Env;
use crate::fs::settings;
use crate::host::wants::Goal;
use crate::host::{self, Finding, Scope, Site, json_hooks};
use crate::jsonc::{self, Document};
use crate::setup::owned_files::OwnedFiles;
use crate::setup::plan::Action;
use crate::setup::planner::Planner;
pub use file::inspect;
pub use runtime::check_config;

pub fn examine(env: &Env, project: &Path) -> Result<Vec<Finding>> {
    let (config, config_errors) = Config::load(env, Some(project));
    let planner = Planner::new(env, project, &config)?;
    let (mut findings, mut of_files) = (Vec::new(), Vec::new());
    let (mut installed, mut is_any_unreadable) = (Vec::new(), false);
    for site in &planner.here {
        let shape = site.host.profile().settings;
        let document = shape.map(|_| read(site, env)).transpose().unwrap_or_else(|finding| {
            findings.push(finding);
            is_any_unreadable = true;
            None
        });
        // What a refresh would do, if it kept the program that the entries name.
        let program = document.as_ref().and_then(|document| entries::programs(document).into_iter().next());
        let actions = planner.compare(site, Goal::Refresh, program.as_deref()).actions;
        let mut is_installed = false;
        for action in &actions {
            if let Action::Files(files) = action {
                is_installed |= shape.is_none();
                of_files.extend(check_files(files, env));
            }
        }
        if let Some((shape, document)) = shape.zip(document) {
            let (receipt, other_hooks) = (planner.receipts.of(&site.path), site.host.other_hooks(env, project));
            is_installed = json_hooks::mentions_ctx(&document)
                || receipt.is_some()
                || (other_hooks.is_some() && site.scope == Scope::User);
            if is_installed {
                let is_outdated =
                    actions.iter().any(|action| matches!(action, Action::Patch(patch) if patch.changes_the_file()));
                findings.extend(
                    entries::Installed { site, shape, document: &document, receipt, other_hooks, is_outdated }
                        .check(env),
                );
            }
            if is_installed || shape.scopes_interact {
                findings.extend(inspect(site, &document, env, project));
            }
        }
        installed.extend(is_installed.then_some(site.host));
    }
    installed.dedup();
    if installed.is_empty() {
        // With no entries there is nothing to be inactive, and a file that cannot be read may hold them.
        findings.retain(|finding| finding.id != "hooks-disabled");
    }
    if installed.is_empty() && !is_any_unreadable {
        findings.push(Finding::problem("not-installed", "ctx is not installed for any host", "run `ctx install`"));
    }
    let of_hosts: Vec<_> =
        host::ALL.iter().flat_map(|host| host.examine(installed.contains(host), &config, env, project)).collect();
    // Files that the host does not load are not well for being there.
    of_files
        .retain(|finding| finding.id == "plugin-changed" || of_hosts.iter().all(|other| other.id != "plugin-shadowed"));
    findings.extend(of_files.into_iter().chain(of_hosts));
    findings.extend(runtime::check_config(&config, &config_errors, env));
    findings.extend(installed.iter().flat_map(|host| runtime::check_activity(*host, &config, env)));
    findings.extend(runtime::check_state(env).or_else(|| runtime::check_log(env)));

    // A cause that lies in one scope is seen from every other.
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| seen.insert(finding.clone()));
    Ok(findings)
}

fn check_files(files: &OwnedFiles, env: &Env) -> Vec<Finding> {
    let place = env.show(&files.place());
    let state = if files.is_needed() {
        Finding::warning(
            "plugin-outdated",
            format!("{place} is incomplete or from another release"),
            "run `ctx install`",
        )
    } else {
        Finding::ok("plugin", format!("the {} is in {place}", files.files.title))
    };
    let changed = files.changed_by_user().into_iter().map(|file| {
        let message = format!("{} was changed, so ctx no longer updates it", env.show(&file));
        Finding::warning("plugin-changed", message, "delete it and run `ctx install`")
    });
    [state].into_iter().chain(changed).collect()
}

fn read(site: &Site, env: &Env) -> Result<Document, Finding> {
    let ignored = |cause: String, fix: &str| {
        Finding::problem(
            "settings-ignored",
            format!("{} cannot use {}: {cause}", site.host.profile().title, env.show(&site.path)),
            fix,
        )
    };
    let bytes = crate::platform::read_bounded(&site.path, settings::MAX_BYTES)
        .map_err(|error| ignored(error.to_string(), "make it a readable file"))?;
    match bytes {
        Some(bytes) => {
            jsonc::decode(&bytes).and_then(Document::parse).map_err(|error| ignored(error.to_string(), error.fix))
        }
        None if site.path.is_symlink() => {
            Err(ignored("it is a symlink that leads nowhere".into(), "mend or remove the link"))
        }
        None => Ok(Document::default()),
    }
}
