//! The checks behind `ctx doctor` that hold for any host. They never write, and only `live` asks a host for more
//! than its version.
//!
//! Findings are meant to be pasted into bug reports: commands appear only through `shell::redact`.

mod entries;
mod file;
mod limit;
mod live;
mod missing;
mod runtime;
mod unhooked;
mod version;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Config;
use crate::env::Env;
use crate::fs::{modified, settings};
use crate::host::wants::Goal;
use crate::host::{self, Finding, FindingId, Host, Scope, Site, json_hooks};
use crate::jsonc::Document;
use crate::setup::backup::Backups;
use crate::setup::owned_files::OwnedFiles;
use crate::setup::plan::Action;
use crate::setup::planner::{Comparison, Planner};
use crate::setup::receipt::FilesReceipt;
use crate::shell::Shell;
use crate::text;
pub use file::inspect;
pub use live::Asked;
pub use missing::since_the_backup;
pub use runtime::check_config;
use unhooked::Install;

/// With `is_live`, each host that ctx is installed for is started and asked.
pub fn examine(env: &Env, project: &Path, is_live: bool) -> Result<Vec<Finding>> {
    let (config, config_errors) = Config::load(env, Some(project));
    let planner = Planner::new(env, project, &config)?;
    let backups = Backups::load(env);
    let mut here = Checked::default();
    let outer: Vec<_> = host::ALL.into_iter().flat_map(|host| Site::outside(host, env, project)).collect();
    planner.here.iter().chain(&outer).for_each(|site| here.add(site, &planner, &backups));
    let of_hosts = |host| [here.ask(host, is_live, env, project), here.unhooked(host, &planner).into_iter().collect()];
    let of_hosts = host::ALL.map(of_hosts).concat().concat();
    let mut installed = here.installed.clone();
    let is_any_unreadable = !here.unreadable.is_empty();
    let mut findings = [here.finish(&host::ALL, &planner, env), of_hosts].concat();
    // A file that cannot be read may hold the entries.
    if installed.is_empty() && !is_any_unreadable {
        findings.push(Finding::problem(
            FindingId::NotInstalled,
            "ctx is not installed for any agent",
            "run `ctx install`",
        ));
    }

    // An account whose folder is gone has nothing to look at.
    let is_another_account = |site: &Site| {
        site.scope == Scope::User && !planner.here.contains(site) && site.path.with_file_name("").exists()
    };
    for site in planner
        .sites()
        .iter()
        .filter(|site| is_another_account(site) && planner.receipts.sites().any(|recorded| recorded == *site))
    {
        let its_env = site.account_env(env);
        let mut account = Checked::default();
        account.add(site, &planner, &backups);
        installed.extend(account.installed.iter().cloned());
        findings.extend(
            account.finish(&[site.host], &planner, &its_env).into_iter().map(|finding| in_account(finding, site, env)),
        );
    }
    findings.extend(limit::check(&planner));
    findings.extend(runtime::check_config(&config, &config_errors, env));
    let hosts = host::ALL.into_iter().filter(|host| installed.iter().any(|site| site.host == *host));
    findings.extend(hosts.clone().filter_map(|host| version::check(host, env)));
    findings.extend(hosts.flat_map(|host| runtime::check_activity(host, &config, env)));
    findings.extend(runtime::check_state(env).or_else(|| runtime::check_log(env)));

    // A cause that lies in one scope is seen from every other.
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| seen.insert(finding.clone()));
    Ok(findings)
}

/// Makes a fix's commands run in the account of `site`.
fn in_account(finding: Finding, site: &Site, env: &Env) -> Finding {
    let (variable, program) = (site.host.profile().folder_variable, site.host.profile().name);
    let is_default = Site::of_default_account(site.host, env).as_ref() == Some(site);
    let word = |folder: Option<PathBuf>| match (folder, Shell::USUAL) {
        (Some(folder), shell) => text::printable(&shell.program(&folder, env)),
        (None, Shell::Posix) => String::new(),
        (None, Shell::PowerShell) => "$null".to_owned(),
    };
    let there = word(site.account_env(env).path_var(variable).filter(|_| !is_default));
    // Or that terminal would stay in the other account.
    let back = format!("; $env:{variable}={}", word(env.path_var(variable)));
    let back = if Shell::USUAL == Shell::PowerShell { &back } else { "" };
    let run_there = |(index, piece): (usize, &str)| {
        let is_command =
            index % 2 == 1 && piece.split_once(' ').is_some_and(|(name, _)| ["ctx", program].contains(&name));
        if is_command { Shell::USUAL.with_variable(variable, &there, piece) + back } else { piece.to_owned() }
    };
    let prefixed = |fix: String| fix.split('`').enumerate().map(run_there).collect::<Vec<_>>().join("`");
    Finding { fix: finding.fix.map(prefixed), ..finding }
}

/// The findings for the sites of one account.
#[derive(Default)]
struct Checked {
    findings: Vec<(Site, Finding)>,
    of_files: Vec<Finding>,
    installed: Vec<Site>,
    unreadable: Vec<Site>,
}

impl Checked {
    fn add(&mut self, site: &Site, planner: &Planner<'_>, backups: &Backups<'_>) {
        let env = &site.account_env(planner.env);
        let project = planner.project;
        let shape = site.host.profile().settings;
        let mut findings = Vec::new();
        let document = shape.map(|_| read(site, env)).transpose().unwrap_or_else(|finding| {
            findings.push(finding);
            self.unreadable.push(site.clone());
            None
        });
        // What a refresh would do, if it kept the program that the entries name.
        let program = document.as_ref().and_then(|document| entries::programs(document).into_iter().next());
        let Comparison { actions, is_for_a_later_ctx, .. } = planner.compare(site, Goal::Refresh, program.as_deref());
        if is_for_a_later_ctx {
            let message =
                format!("{} was set up by a later ctx, so this one does not check or change it", env.show(&site.path));
            findings.push(Finding::warning(FindingId::LaterVersion, message, "run `ctx update`"));
            self.installed.push(site.clone());
            self.findings.extend(findings.into_iter().map(|finding| (site.clone(), finding)));
            return;
        }
        let mut is_installed = false;
        for action in &actions {
            if let Action::Files(files) = action {
                is_installed |= files.files.is_essential;
                self.of_files.extend(check_files(files, env));
                self.of_files.extend(files.files.is_essential.then(|| check_binary(site, planner)).flatten());
            }
        }
        if let Some((shape, document)) = shape.zip(document.as_ref()) {
            let (receipt, other_hooks) = (planner.receipts.of_install(&site.path), site.host.other_hooks(env, project));
            is_installed |= json_hooks::mentions_ctx(document)
                || receipt.is_some()
                || (other_hooks.is_some() && site.scope == Scope::User);
            if is_installed {
                let is_outdated =
                    actions.iter().any(|action| matches!(action, Action::Patch(patch) if patch.changes_the_file()));
                findings
                    .extend(entries::Installed { site, shape, document, receipt, other_hooks, is_outdated }.check(env));
                findings.extend(missing::on_this_machine(site, document, planner));
            }
            if is_installed || shape.scopes_interact {
                findings.extend(inspect(site, document, env, project));
            }
            findings.extend(missing::trimmed(site, planner));
            findings.extend(missing::since_the_backup(site, document, planner, backups));
        }
        self.installed.extend(is_installed.then(|| site.clone()));
        self.findings.extend(findings.into_iter().map(|finding| (site.clone(), finding)));
    }

    /// Takes out the guesses that the host's answer replaces, and returns that answer.
    fn ask(&mut self, host: &'static dyn Host, is_live: bool, env: &Env, project: &Path) -> Vec<Finding> {
        let sites = self.installed.iter().chain(&self.unreadable).filter(|site| site.host == host);
        let scopes: Vec<_> = sites.map(|site| site.scope).collect();
        if !is_live || scopes.is_empty() {
            return Vec::new();
        }
        let asked = Asked::new(host, env, project);
        self.findings.retain(|(site, guess)| !asked.overrules(site, guess));
        let stops_hooks = |(site, finding): &(Site, Finding)| {
            site.host == host && [FindingId::BinaryMissing, FindingId::EntriesWrongShell].contains(&finding.id)
        };
        asked.findings(&scopes, !self.findings.iter().any(stops_hooks))
    }

    fn unhooked(&self, host: &'static dyn Host, planner: &Planner<'_>) -> Option<Finding> {
        // Entries that came with a repository, or were typed, have no receipt.
        let install = |site: &Site| {
            let receipt = planner.receipts.of_install(&site.path).and_then(|receipt| receipt.stored_at.as_ref());
            let of_files = FilesReceipt::path(site, planner.env);
            let since = receipt.into_iter().chain([&of_files, &site.path]).find_map(|file| modified(file))?;
            Some(Install { project: (site.scope != Scope::User).then(|| planner.project.to_owned()), since })
        };
        let installs: Vec<_> = self.installed.iter().filter(|site| site.host == host).filter_map(install).collect();
        unhooked::check(host, &installs, planner.env)
    }

    fn finish(mut self, hosts: &[&'static dyn Host], planner: &Planner<'_>, env: &Env) -> Vec<Finding> {
        // With no entries there is nothing to be inactive.
        self.findings.retain(|(_, finding)| !self.installed.is_empty() || finding.id != FindingId::HooksDisabled);
        let examine = |host: &&'static dyn Host| {
            let is_installed = self.installed.iter().any(|site| site.host == *host);
            host.checks()
                .map(|checks| checks.examine(is_installed, planner.config, env, planner.project))
                .unwrap_or_default()
        };
        let of_hosts: Vec<_> = hosts.iter().flat_map(examine).collect();
        self.of_files.retain(|finding| !finding.is_superseded_by(&of_hosts));
        self.findings.into_iter().map(|(_, finding)| finding).chain(self.of_files).chain(of_hosts).collect()
    }
}

fn check_binary(site: &Site, planner: &Planner<'_>) -> Option<Finding> {
    let (title, binary) = (site.host.profile().title, &planner.placement.path);
    let message = format!("{title} is set to run {}, where there is no binary", planner.env.show(binary));
    (!binary.exists())
        .then(|| Finding::problem(FindingId::BinaryMissing, message, format!("run `{}`", site.install_command())))
}

fn check_files(files: &OwnedFiles, env: &Env) -> Vec<Finding> {
    let place = env.show(&files.place());
    let state = if files.is_needed() {
        Finding::warning(
            FindingId::PluginOutdated,
            format!("{place} is incomplete or from another release"),
            "run `ctx install`",
        )
    } else {
        Finding::ok(FindingId::Plugin, format!("the {} is in {place}", files.files.title))
    };
    let changed = files.changed_by_user().into_iter().map(|file| {
        let message = format!("{} was changed, so ctx no longer updates it", env.show(&file));
        Finding::warning(FindingId::PluginChanged, message, "delete it and run `ctx install`")
    });
    [state].into_iter().chain(changed).collect()
}

fn read(site: &Site, env: &Env) -> Result<Document, Finding> {
    let ignored = |cause: String, fix: &str| {
        Finding::problem(
            FindingId::SettingsIgnored,
            format!("{} cannot use {}: {cause}", site.host.profile().title, env.show(&site.path)),
            fix,
        )
    };
    let bytes = crate::platform::read_bounded(&site.path, settings::MAX_BYTES)
        .map_err(|error| ignored(error.to_string(), "make it a readable file"))?;
    match bytes {
        Some(bytes) => Document::parse(bytes).map_err(|error| ignored(error.to_string(), error.fix)),
        None if site.path.is_symlink() => {
            Err(ignored("it is a symlink that leads nowhere".into(), "fix or remove the link"))
        }
        None => Ok(Document::default()),
    }
}
