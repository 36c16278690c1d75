//! Plans an install, and the refresh that follows an update.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::binary::Placement;
use super::edit::Edit;
use super::entries::{Line, Wanted};
use super::folder::Folder;
use super::plan::{Plan, Step};
use super::receipt::{Claim, Receipt};
use super::search_path::PathChange;
use super::{Target, is_same_file};
use crate::config::{CHECKPOINT, Config};
use crate::env::Dirs;
use crate::error::hinted;
use crate::host::claude::settings::{Layers, own_style};
use crate::host::claude::{Claude, plugin};
use crate::host::wiring::STATUS_COMMAND;
use crate::host::{Host, Scope};
use crate::settings::file;
use crate::shell::StatusLine;

/// The user's answers. `None` keeps things as they are.
#[derive(Clone)]
pub struct Choices {
    pub hosts: Vec<&'static dyn Host>,
    pub scope: Scope,
    pub status_line: bool,
    pub plugin: bool,
    pub migrate: bool,
    pub add_to_path: bool,
    pub replace_style: bool,
    pub reminder_off: Option<bool>,
    pub bar: Option<bool>,
    pub checkpoint: Option<bool>,
    pub concise: Option<bool>,
    pub clear_transcript: Option<bool>,
    pub model_weekly: Option<bool>,
}

pub struct Planner<'a> {
    pub dirs: &'a Dirs,
    pub project: &'a Path,
    pub config: &'a Config,
    pub placement: &'a Placement,
}

impl Planner<'_> {
    pub fn target(&self, host: &'static dyn Host, scope: Scope) -> Result<Target> {
        let title = host.profile().title;
        let target = Target::new(host, scope, self.dirs, self.project)
            .ok_or_else(|| hinted(format!("{title} has no local scope"), "use --scope user or --scope project"))?;
        let user = host.settings_file(Scope::User, self.dirs, self.project);
        if scope != Scope::User
            && user.is_some_and(|user| is_same_file(&user.with_file_name(""), &target.path.with_file_name("")))
        {
            return Err(hinted(
                format!("this folder's settings for {title} are your user settings"),
                "go to a project's folder, or use --scope user",
            ));
        }
        Ok(target)
    }

    pub fn install(&self, choices: &Choices) -> Result<Plan> {
        let mut plan = Plan::default();
        plan.add(Step::PlaceBinary(self.placement.clone()), self.dirs);
        plan.add(Step::SetConfig(self.config_changes(choices)), self.dirs);
        for &host in &choices.hosts {
            let target = self.target(host, choices.scope)?;
            // A file past the limits is refused before anything else tries to read it.
            file::read(&target.path)?;
            let mut wanted = self.hooks_only(&target);
            let has_extras = host.profile().has_extras && choices.scope != Scope::Project;
            if host.profile().has_extras && !has_extras && choices.checkpoint == Some(true) {
                plan.remarks.push("A shared file gets no permission for the notes: add it with `ctx install --checkpoint --scope local`.".to_owned());
            }
            let folder =
                if has_extras { self.plan_extras(&target, choices, &mut wanted, &mut plan.remarks)? } else { None };
            plan.add(Step::Settings(Box::new(Edit::prepare(&target, Some(wanted), self.dirs)?)), self.dirs);
            if let Some(folder) = folder {
                plan.add(Step::Plugin(folder), self.dirs);
            }
            if has_extras {
                plan.add(Step::Silence(false), self.dirs);
            }
            if has_extras
                && !choices.status_line
                && plugin::marketplace(self.dirs, &self.in_effect(choices.scope)).is_some()
            {
                plan.add(Step::SkipAutoSetup, self.dirs);
            }
        }
        if choices.add_to_path
            && let Some(change) = self.path_change()
        {
            plan.add(Step::AddToPath(change), self.dirs);
        }
        Ok(plan)
    }

    /// Brings what is installed to this release's form, and adds nothing that the user has removed.
    pub fn refresh(&self) -> Plan {
        let mut plan = Plan::default();
        let receipts = Receipt::all(self.dirs);
        if !receipts.is_empty() {
            plan.add(Step::PlaceBinary(self.placement.clone()), self.dirs);
        }
        for target in receipts.iter().filter_map(Receipt::target) {
            let edit = file::read(&target.path).and_then(|document| {
                let Wanted { shell, program, .. } = self.hooks_only(&target);
                let wanted = Wanted::as_installed(&document.unwrap_or_default(), shell, program);
                Edit::prepare(&target, Some(wanted), self.dirs)
            });
            match edit {
                Ok(edit) => plan.add(Step::Settings(Box::new(edit)), self.dirs),
                Err(error) => plan.refusals.push(error),
            }
        }
        let folder = self.plugin_folder();
        if folder.is_installed() {
            plan.add(Step::Plugin(folder), self.dirs);
        }
        plan
    }

    pub fn hooks_only(&self, target: &Target) -> Wanted {
        let shell = target.host.shell();
        // A committed file cannot name a path that only this machine has.
        let is_portable = target.scope != Scope::Project
            || self.placement.path.starts_with(&self.dirs.home)
            || !self.placement.is_on_path();
        let program = if is_portable { shell.program(&self.placement.path, &self.dirs.home) } else { "ctx".to_owned() };
        Wanted { shell, program, hooks: Some(true), line: None, claims: Vec::new() }
    }

    pub fn plugin_folder(&self) -> Folder {
        Folder::new(plugin::folder(self.dirs), plugin::folder_files(&self.placement.path))
    }

    /// How to put the binary on PATH, if it is not.
    pub fn path_change(&self) -> Option<PathChange> {
        self.placement
            .path
            .parent()
            .filter(|_| !self.placement.is_on_path())
            .map(|folder| PathChange::new(folder, self.dirs))
    }

    /// Claude Code's settings as they apply at `scope`.
    pub fn in_effect(&self, scope: Scope) -> Layers {
        // The host's own folder holds no project settings, so this leaves the user's alone.
        Layers::read(self.dirs, &if scope == Scope::User { Claude.folder(self.dirs) } else { self.project.to_owned() })
    }

    fn plan_extras(
        &self,
        target: &Target,
        choices: &Choices,
        wanted: &mut Wanted,
        remarks: &mut Vec<String>,
    ) -> Result<Option<Folder>> {
        let settings = self.in_effect(target.scope);
        if choices.status_line {
            wanted.line = self.line(target, choices);
        }
        let marketplace = plugin::marketplace(self.dirs, &settings);
        if marketplace.as_ref().is_some_and(|plugin| plugin.is_enabled) {
            wanted.hooks = Some(false);
            remarks.push("The marketplace plugin supplies the hooks, so none go into the settings.".to_owned());
        }

        let mut folder = Some(self.plugin_folder()).filter(|_| choices.plugin && target.scope == Scope::User);
        if marketplace.is_some() {
            folder = Some(Folder::new(plugin::folder(self.dirs), Vec::new())).filter(|_| target.scope == Scope::User);
        } else if let Some(foreign) = folder.take_if(|folder| folder.is_foreign()) {
            remarks
                .push(format!("{} is not ctx's, so the plugin is not installed there.", self.dirs.show(&foreign.root)));
        }
        let has_plugin = marketplace
            .map_or_else(|| folder.is_some() || self.plugin_folder().is_installed(), |plugin| plugin.is_enabled);
        if !has_plugin && (choices.concise == Some(true) || choices.clear_transcript == Some(true)) {
            return Err(hinted(
                "the concise style and the clearer transcript are part of the plugin",
                "install at user scope, without --no-plugin",
            ));
        }

        let concise = choices.concise.or(self.config.stated("concise", self.config.concise));
        let is_concise = concise == Some(true) && has_plugin;
        let keeps_own_style = is_concise && own_style(&settings).is_some() && !choices.replace_style;
        if keeps_own_style {
            remarks.push("Your own output style stays. Add --replace-style to use the concise one instead.".to_owned());
        }
        wanted.claims.extend(choices.reminder_off.map(|off| (Claim::TokenReminder, off)));
        wanted.claims.extend(concise.map(|_| (Claim::OutputStyle, is_concise && !keeps_own_style)));
        let checkpoint = choices.checkpoint.or(self.config.stated("presets", self.config.has_preset(CHECKPOINT)));
        wanted.claims.extend(checkpoint.map(|on| (Claim::NotesPermission, on)));
        Ok(folder)
    }

    fn line(&self, target: &Target, choices: &Choices) -> Option<Line> {
        let command = |settings: &Layers| settings.get(STATUS_COMMAND)?.as_str().map(str::to_owned);
        let settings = self.in_effect(target.scope);
        let has_own = settings.find(STATUS_COMMAND).is_some_and(|(source, _)| source == target.path);
        let weaker = command(&settings.with(&target.path, &Value::Null)).filter(|_| target.scope == Scope::Local);
        let inherited = match weaker.as_deref().map(StatusLine::of) {
            Some(StatusLine::Foreign) | None => weaker,
            // A weaker scope's line that already feeds ctx needs no copy here.
            Some(_) if !has_own => return None,
            Some(StatusLine::Ours { earlier, .. }) => earlier,
            Some(StatusLine::Wrapped) => None,
        };
        let replace = choices.bar.or(self.config.stated("bar.replace", self.config.bar.replace));
        Some(Line { replace, migrate: choices.migrate, inherited })
    }

    fn config_changes(&self, choices: &Choices) -> Vec<(&'static str, Option<Value>)> {
        let config = self.config;
        let switches = [
            ("bar.replace", choices.bar, config.bar.replace),
            ("bar.model_weekly", choices.model_weekly, config.bar.model_weekly),
            ("concise", choices.concise, config.concise),
            ("clear_transcript", choices.clear_transcript, config.clear_transcript),
        ];
        let mut changes: Vec<_> = switches
            .into_iter()
            .filter(|(_, chosen, now)| *chosen == Some(!now))
            .map(|(key, _, now)| (key, Some((!now).into())))
            .collect();
        if choices.checkpoint == Some(!config.has_preset(CHECKPOINT)) {
            let others = config.presets.iter().map(String::as_str).filter(|preset| *preset != CHECKPOINT);
            changes.push((
                "presets",
                Some(others.chain(choices.checkpoint.filter(|on| *on).map(|_| CHECKPOINT)).collect()),
            ));
        }
        changes
    }
}
