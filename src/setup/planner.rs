//! The one planner: what a host wants at a site, against what is recorded and what is on disk.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::SetupLock;
use super::binary::Placement;
use super::owned_files::OwnedFiles;
use super::patch::Patch;
use super::plan::{Action, Plan};
use super::receipt::{Receipts, left_to_a_later_ctx};
use super::remembered::Remembered;
use super::search_path::PathChange;
use crate::config::Config;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::{is_same_file, resolve, settings};
use crate::host::json_hooks::Entries;
use crate::host::options::ADD_TO_PATH;
use crate::host::wants::{Artifact, BARE_PROGRAM, Choices, Goal, Request};
use crate::host::{Host, Scope, Site, json_hooks};
use crate::jsonc::Document;
use crate::shell::StatusLine;
use crate::{git, shell, text};

pub struct Planner<'a> {
    pub env: &'a Env,
    pub project: &'a Path,
    pub config: &'a Config,
    pub placement: Placement,
    /// The sites that apply in the project's folder.
    pub here: Vec<Site>,
    pub receipts: Receipts,
}

/// One site, wanted against recorded. An action is listed even if it is not needed.
#[derive(Default)]
pub struct Comparison {
    pub actions: Vec<Action>,
    pub remarks: Vec<String>,
    pub refusals: Vec<anyhow::Error>,
    /// A later ctx has set the site up, so it is refused whole.
    pub is_for_a_later_ctx: bool,
}

impl Comparison {
    fn for_a_later_ctx(site: &Site) -> Self {
        Self { refusals: vec![left_to_a_later_ctx(&site.path)], is_for_a_later_ctx: true, ..Self::default() }
    }

    pub fn add_to(self, plan: &mut Plan, env: &Env) {
        plan.refusals.extend(self.refusals);
        plan.remarks.extend(self.remarks);
        self.actions.into_iter().for_each(|action| plan.add(action, env));
    }
}

impl<'a> Planner<'a> {
    pub fn new(env: &'a Env, project: &'a Path, config: &'a Config) -> Result<Self> {
        let here = Site::all_in(project, env);
        let side_files = Site::for_limits_in(project, env).into_iter().filter(Site::is_side_file);
        let receipts = Receipts::load(env, &here.iter().cloned().chain(side_files).collect::<Vec<_>>());
        Ok(Self { env, project, config, placement: Placement::choose(env)?, receipts, here })
    }

    /// The planner for a plan that is to be applied. It looks again, in case another ctx ran while this one was asking.
    pub fn locked(&self) -> Result<(Self, SetupLock)> {
        let lock = SetupLock::take(self.env)?;
        Ok((self.under(&lock)?, lock))
    }

    /// A planner that has looked again, for a caller that holds the lock.
    pub fn under(&self, _lock: &SetupLock) -> Result<Self> {
        let mut planner = Self::new(self.env, self.project, self.config)?;
        planner.receipts.record_moves(self.env)?;
        Ok(planner)
    }

    /// `installed_as` is the program that the site's entries name, if it is to stay.
    pub fn compare(&self, site: &Site, goal: Goal<'_>, installed_as: Option<&str>) -> Comparison {
        if self.receipts.is_for_a_later_ctx(&site.path) {
            return Comparison::for_a_later_ctx(site);
        }
        if site.is_side_file() {
            return self.compare_side_file(site, goal);
        }
        let env = &site.account_env(self.env);
        let (binary, program) = self.program(site, installed_as);
        // First, so that a file past the limits is refused before the host tries to read it.
        let mut document = site.host.profile().settings.map(|_| settings::read(&site.path));
        let mut comparison = Comparison::default();
        if let Some(Err(error)) = document.take_if(|read| read.is_err()) {
            comparison.refusals.push(error);
            if !matches!(goal, Goal::Uninstall | Goal::Refresh) {
                return comparison;
            }
        }
        let Self { project, config, .. } = *self;
        let is_recorded = self.receipts.of_install(&site.path).is_some();
        let wants =
            site.host.wants(&Request { site, goal, env, project, config, binary: &binary, program, is_recorded });
        let mut wants = wants.unwrap_or_else(|error| {
            comparison.refusals.push(error);
            Default::default()
        });
        if matches!(goal, Goal::Uninstall) {
            wants.artifacts.reverse();
        }
        for artifact in wants.artifacts {
            match artifact {
                Artifact::Patch(entries) => {
                    let Some(Ok(document)) = document.take() else { continue };
                    let entries = match goal {
                        Goal::Install(_) | Goal::FirstRun => Some(entries),
                        Goal::Refresh => Some(entries.narrowed_to(&document.clone().unwrap_or_default())),
                        Goal::Uninstall => None,
                    };
                    match self.patch(site, document, entries) {
                        Ok(action) => comparison.actions.push(action),
                        Err(error) => comparison.refusals.push(error),
                    }
                }
                Artifact::Files(mut files) => {
                    files.is_unwanted |= matches!(goal, Goal::Uninstall);
                    let files = OwnedFiles::new(site, files, env);
                    if files.is_for_a_later_ctx() {
                        return Comparison::for_a_later_ctx(site);
                    }
                    if files.is_installed() || matches!(goal, Goal::Install(_) | Goal::FirstRun) {
                        comparison.actions.push(Action::Files(Box::new(files)));
                    }
                }
                Artifact::Marker(marker) => comparison.actions.push(Action::Marker(marker)),
            }
        }
        comparison.remarks = wants.remarks;
        comparison
    }

    /// A side file holds only a limit, which stays until an uninstall.
    fn compare_side_file(&self, site: &Site, goal: Goal<'_>) -> Comparison {
        let mut comparison = Comparison::default();
        if matches!(goal, Goal::Uninstall) {
            match settings::read(&site.path).and_then(|document| self.patch(site, document, None)) {
                Ok(action) => comparison.actions.push(action),
                Err(error) => comparison.refusals.push(error),
            }
        }
        comparison
    }

    pub fn patch(&self, site: &Site, document: Option<Document>, entries: Option<Entries>) -> Result<Action> {
        if self.receipts.is_for_a_later_ctx(&site.path) {
            return Err(left_to_a_later_ctx(&site.path));
        }
        let receipt = self.receipts.of(&site.path);
        let mut patch = Patch::between(site, document, entries, receipt, &site.account_env(self.env))?;
        patch.receipt.iter_mut().for_each(|new| new.created_folder |= self.created_folder_of(site));
        Ok(Action::Patch(Box::new(patch)))
    }

    /// Two scopes, or two files of one, share a folder. If ctx made it for one, it goes with whichever is uninstalled last.
    fn created_folder_of(&self, site: &Site) -> bool {
        self.receipts.all().any(|other| other.site.path.parent() == site.path.parent() && other.created_folder)
    }

    /// The binary that `site` is to run, and the word for it in the host's shell.
    pub(super) fn program(&self, site: &Site, installed_as: Option<&str>) -> (PathBuf, String) {
        let env = self.env;
        let placed = &self.placement.path;
        // A committed file cannot name a path that only this machine has.
        let is_shared =
            site.scope == Scope::Project && !placed.starts_with(&env.home) && self.placement.is_on_path(env);
        let binary = match installed_as.or(is_shared.then_some(BARE_PROGRAM)) {
            Some(BARE_PROGRAM) => return (placed.clone(), BARE_PROGRAM.to_owned()),
            Some(program) => shell::path_of(program, env),
            None => placed.clone(),
        };
        let program = site.host.shell(env).program(&binary, env);
        (binary, program)
    }

    /// Where an install at `scope` goes.
    pub fn site(&self, host: &'static dyn Host, scope: Scope) -> Result<Site> {
        let title = host.profile().title;
        let site = Site::new(host, scope, self.env, self.project).ok_or_else(|| {
            let others =
                Scope::ALL.into_iter().filter(|other| host.main_file(*other, self.env, self.project).is_some());
            let others: Vec<_> = others.map(|other| format!("--scope {}", other.name())).collect();
            hinted(
                format!("ctx has no {} scope for {title}", scope.name()),
                format!("use {}", text::list(&others, "or")),
            )
        })?;
        let recorded =
            self.receipts.sites().filter(|recorded| recorded.scope == Scope::User && recorded.host == host).cloned();
        let is_beside = |account: Site| is_same_file(&account.path.with_file_name(""), &site.path.with_file_name(""));
        if scope != Scope::User && site.accounts(self.env).chain(recorded).any(is_beside) {
            let message = format!("this is no project: its settings for {title} are your user settings");
            return Err(hinted(message, "go to a project's folder, or use --scope user"));
        }
        Ok(site)
    }

    fn with_the_binary(&self) -> Plan {
        let mut plan = Plan::default();
        self.placement.copy().into_iter().for_each(|copy| plan.add(Action::PlaceBinary(copy), self.env));
        plan
    }

    pub fn install(&self, choices: &Choices) -> Result<Plan> {
        let mut plan = self.with_the_binary();
        plan.add(Action::SetConfig(self.config_changes(choices)), self.env);
        plan.actions.extend(Remembered::with(choices, self.env).map(Action::Remember));
        for &host in &choices.hosts {
            let site = self.site(host, choices.scope)?;
            plan.escapes.extend(self.escape(&site).map(|target| (site.path.clone(), target)));
            self.compare(&site, Goal::Install(choices), None).add_to(&mut plan, self.env);
        }
        let warnings: Vec<_> = plan.patches().filter_map(|patch| self.warn_of_a_copy(patch)).collect();
        plan.remarks.extend(warnings);
        if choices.answers.is_on(&ADD_TO_PATH)
            && let Some(change) = self.path_change()
        {
            plan.add(Action::AddToPath(change), self.env);
        }
        plan.whole()
    }

    /// Where a project's file really is, if a link that may have come with the repository leads out of the project.
    pub(super) fn escape(&self, site: &Site) -> Option<PathBuf> {
        let (target, file) = (resolve(&site.path), site.path.strip_prefix(self.project).ok()?);
        let is_agreed = self.receipts.of(&site.path).is_some_and(|receipt| receipt.site == *site);
        let mut links = file.ancestors().filter(|step| *step != Path::new("") && self.project.join(step).is_symlink());
        let is_the_users = |link| git::is_tracked(self.project, link, self.env).is_ok_and(|is_tracked| !is_tracked);
        let stays_inside = site.scope == Scope::User || target.starts_with(resolve(self.project));
        (!stays_inside && !is_agreed && !links.all(is_the_users)).then_some(target)
    }

    /// A status line that is copied into a project's folder may have a token in it.
    fn warn_of_a_copy(&self, patch: &Patch) -> Option<String> {
        let line = |side: &Option<Document>| json_hooks::status_line(side.as_ref()?);
        let Some(StatusLine::Ours { earlier: Some(copy), .. }) = line(&patch.after) else { return None };
        if line(&patch.before).is_some() || shell::redact(&copy) == copy {
            return None;
        }
        let (file, command) = (self.env.show(&patch.site.path), self.command_to_ignore(&patch.site)?);
        Some(format!(
            "Your status line is copied into {file}, with any token in it, and git does not ignore that file. \
             To ignore it:\n  {command}"
        ))
    }

    /// The command that has git ignore the file at `site`, if that is a personal one which git would commit.
    pub(super) fn command_to_ignore(&self, site: &Site) -> Option<String> {
        let file = site.path.strip_prefix(self.project).ok().filter(|_| site.scope == Scope::Local)?;
        if !git::is_within_a_repository(self.project) || git::is_ignored(self.project, file, self.env) {
            return None;
        }
        let file = shell::with_slashes(file);
        // Windows PowerShell's `>>` would write UTF-16.
        Some(if cfg!(windows) {
            format!("Add-Content .gitignore {file}")
        } else {
            format!("echo {file} >> .gitignore")
        })
    }

    /// Brings what is installed to this release's form, and adds nothing that the user has removed.
    pub fn refresh(&self) -> Plan {
        let mut plan = if self.receipts.has_an_install() { self.with_the_binary() } else { Plan::default() };
        for site in self.sites() {
            let mut comparison = self.compare(&site, Goal::Refresh, None);
            if comparison.is_for_a_later_ctx {
                plan.remarks.push(format!("{} stays as it is: a later ctx set it up.", self.env.show(&site.path)));
                continue;
            }
            // Entries with no receipt came from another machine, or were typed.
            if site.host.profile().settings.is_some() && self.receipts.of_install(&site.path).is_none() {
                comparison.actions.retain(|action| !matches!(action, Action::Patch(_)));
                comparison.refusals.clear();
            }
            comparison.add_to(&mut plan, self.env);
        }
        plan
    }

    /// Nobody is asked before this one, so it never replaces a newer ctx.
    pub fn unasked(&self, site: &Site, goal: Goal<'_>) -> Result<Plan> {
        let mut plan = Some(self.with_the_binary()).filter(|plan| !plan.is_downgrade()).unwrap_or_default();
        self.compare(site, goal, None).add_to(&mut plan, self.env);
        plan.whole()
    }

    /// Every site that is here or on record, and each host's default account. A file is listed once: a link or
    /// the home folder can make one account's file look like another's, or like a project's.
    pub fn sites(&self) -> Vec<Site> {
        let (accounts, projects): (Vec<_>, Vec<_>) =
            self.here.iter().cloned().partition(|site| site.scope == Scope::User);
        let defaults: Vec<_> =
            accounts.iter().filter_map(|site| Site::of_default_account(site.host, self.env)).collect();
        let mut seen = std::collections::HashSet::new();
        let all = accounts.into_iter().chain(self.receipts.sites().cloned()).chain(defaults).chain(projects);
        let mut sites: Vec<_> = all.filter(|site| seen.insert(resolve(&site.path))).collect();
        sites.sort_by_key(|site| (crate::host::ALL.iter().position(|host| *host == site.host), site.scope));
        sites
    }

    /// The same, and the side files on record.
    pub fn sites_and_side_files(&self) -> Vec<Site> {
        self.sites().into_iter().chain(self.receipts.side_files().cloned()).collect()
    }

    /// How to put the binary on PATH, if it is not.
    pub fn path_change(&self) -> Option<PathChange> {
        if self.placement.is_on_path(self.env) {
            return None;
        }
        Some(PathChange::new(self.placement.path.parent()?, self.env))
    }
}
