//! Hands the setup to the first release, and takes it back after the next update.
//!
//! That release drops from a receipt whatever it does not know, and its uninstall would leave such things behind for
//! good. So they are taken out before it runs, and a record says how to put them back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{HOSTS_OF_THE_FIRST_RELEASE, later_keys};
use crate::config::Layer;
use crate::env::Env;
use crate::fs::atomic;
use crate::host::Site;
use crate::host::json_hooks::{Entries, Trim};
use crate::host::options::{NO_PLUGIN, NO_STATUSLINE};
use crate::host::wants::{Choices, Goal};
use crate::setup::package::Package;
use crate::setup::plan::{Action, Plan};
use crate::setup::planner::Planner;
use crate::setup::receipt::BASIC_CLAIMS;
use crate::setup::remembered::Remembered;
use crate::setup::stored::{self, Unknown};
use crate::setup::{SetupLock, binary};

#[derive(Default, Serialize, Deserialize)]
pub struct SetAside {
    sites: Vec<AtSite>,
    choices: Option<Remembered>,
    /// The first release was left with an install. If that is gone, the user has uninstalled ctx since.
    leaves_an_install: bool,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Serialize, Deserialize)]
struct AtSite {
    #[serde(flatten)]
    site: Site,
    /// The first release does not know the host, so ctx is taken out of it altogether.
    is_whole: bool,
    has_line: bool,
    claims: BTreeSet<String>,
    trims: Vec<Trim>,
}

/// Is told of each change once it is made.
pub type Report<'a> = &'a dyn Fn(String);

impl SetAside {
    /// Beside the binary that it waits for, and named so that the first release's purge deletes it.
    fn path(env: &Env) -> PathBuf {
        binary::previous(env).join("ctx.set-aside.json")
    }

    pub fn is_own(path: &Path) -> bool {
        matches!(stored::load::<Self>(path), Ok(Some(_)))
    }

    pub fn is_waiting(env: &Env) -> bool {
        Self::is_own(&Self::path(env))
    }

    /// Leaves only what the first release can refresh and uninstall.
    #[cfg_attr(not(feature = "update"), expect(dead_code, reason = "only the updater goes back"))]
    pub fn take_out(planner: &Planner<'_>, lock: &SetupLock, report: Report<'_>) -> Result<()> {
        let env = planner.env;
        let planner = planner.under(lock)?;
        let is_known = |site: &Site| HOSTS_OF_THE_FIRST_RELEASE.contains(&site.host.profile().name);
        let mut sites = planner.sites();
        sites.retain(|site| planner.receipts.sites().any(|recorded| recorded == site));

        // A run that was killed has left a record of things that are out already.
        let mut record: Self = stored::load(&Self::path(env))?.unwrap_or_default();
        record.sites.extend(sites.iter().filter_map(|site| AtSite::of(site, !is_known(site), &planner)));
        let side_files: Vec<_> = planner.receipts.side_files().cloned().collect();
        record.sites.extend(side_files.iter().filter_map(|site| AtSite::of(site, false, &planner)));
        record.choices = Remembered::load(env).or(record.choices);
        record.leaves_an_install =
            sites.iter().any(|site| is_known(site) && planner.receipts.of_install(&site.path).is_some());
        stored::store(&Self::path(env), &record)?;

        apply(planner.put_back(&[&sites[..], &side_files].concat(), |_| true)?, env, lock, report)?;
        let planner = planner.under(lock)?;
        let mut plan = Plan::default();
        for site in &sites {
            if is_known(site) {
                let claims = later_claims(site, &planner);
                planner.add_patch(site, &mut plan, |entries| Entries {
                    // The first release recognises only commands in its own words.
                    write_command: |form, shell, program| form.write_former(shell, program),
                    either_shell: None,
                    direct_program: None,
                    ..with_claims(entries, site, &claims, false)
                })?;
            } else {
                planner.compare(site, Goal::Uninstall, None).add_to(&mut plan, env);
            }
        }
        apply(plan.whole()?, env, lock, report)?;
        if later_keys::hide(env)? {
            report(format!("Edit {}", env.show(&Layer::user(env).path)));
        }
        Package::record_origin(None, env)?;
        Remembered::load(env).map_or(Ok(()), |_| atomic::remove(&Remembered::path(env)))
    }

    pub fn bring_back(planner: &Planner<'_>, lock: &SetupLock, report: Report<'_>) -> Result<()> {
        let env = planner.env;
        let Some(record) = stored::load::<Self>(&Self::path(env))? else { return Ok(()) };
        let is_uninstalled = record.leaves_an_install && !planner.under(lock)?.receipts.has_an_install();
        if !is_uninstalled {
            record.sites.iter().try_for_each(|at_site| at_site.bring_back(planner, lock, report))?;
        }
        if later_keys::reveal(env)? {
            report(format!("Edit {}", env.show(&Layer::user(env).path)));
        }
        if let Some(choices) = &record.choices
            && Remembered::load(env).is_none()
            && !stored::is_later(&Remembered::path(env))
        {
            choices.save(env)?;
        }
        atomic::remove(&Self::path(env))
    }
}

impl AtSite {
    fn of(site: &Site, is_whole: bool, planner: &Planner<'_>) -> Option<Self> {
        let has_line = planner.receipts.of_install(&site.path).is_some_and(|receipt| receipt.has_line);
        let (claims, trims) = (later_claims(site, planner), planner.own_settings(site));
        (is_whole || !claims.is_empty() || !trims.is_empty()).then(|| Self {
            site: site.clone(),
            is_whole,
            has_line,
            claims,
            trims,
        })
    }

    fn bring_back(&self, planner: &Planner<'_>, lock: &SetupLock, report: Report<'_>) -> Result<()> {
        let site = &self.site;
        let env = planner.env;
        let planner = planner.under(lock)?;
        if site.project().is_some_and(|project| !project.exists()) {
            return Ok(());
        }
        let mut plan = Plan::default();
        if self.is_whole {
            let mut choices = Choices { hosts: vec![site.host], scope: site.scope, ..Choices::default() };
            choices.answers.set(&NO_STATUSLINE, !self.has_line);
            choices.answers.set(&NO_PLUGIN, true);
            plan = planner.unasked(site, Goal::Install(&choices))?;
        } else {
            planner.add_patch(site, &mut plan, |entries| with_claims(entries, site, &self.claims, true))?;
        }
        apply(plan.whole()?, env, lock, report)?;

        // Trims are a change of their own, so that `ctx trim --undo` can give the file's bytes back.
        let trims = planner.under(lock)?.trim(site, &self.trims)?;
        if trims.escapes.is_empty() {
            return apply(trims, env, lock, report);
        }
        report(format!("{} now links out of its project, so run `ctx trim` there yourself", env.show(&site.path)));
        Ok(())
    }
}

impl Planner<'_> {
    /// Adds the refresh of the settings at `site`, with a `change` to what it wants, if ctx is installed there.
    fn add_patch(&self, site: &Site, plan: &mut Plan, change: impl Fn(Entries) -> Entries) -> Result<()> {
        if self.receipts.of_install(&site.path).is_none() {
            return Ok(());
        }
        let comparison = self.compare(site, Goal::Refresh, None);
        plan.refusals.extend(comparison.refusals);
        for action in comparison.actions {
            if let Action::Patch(patch) = action
                && patch.before.is_some()
            {
                plan.add(self.patch(site, patch.before, patch.wanted.map(&change))?, self.env);
            }
        }
        Ok(())
    }
}

fn later_claims(site: &Site, planner: &Planner<'_>) -> BTreeSet<String> {
    let claims = planner.receipts.of_install(&site.path).into_iter().flat_map(|receipt| &receipt.claims);
    claims.filter(|name| !BASIC_CLAIMS.contains(&name.as_str())).cloned().collect()
}

fn with_claims(entries: Entries, site: &Site, names: &BTreeSet<String>, is_wanted: bool) -> Entries {
    let claims = names.iter().filter_map(|name| Some((site.host.profile().settings?.claim(name)?, is_wanted)));
    Entries { claims: claims.collect(), ..entries }
}

fn apply(plan: Plan, env: &Env, lock: &SetupLock, report: Report<'_>) -> Result<()> {
    plan.apply(env, lock)?;
    plan.actions.iter().for_each(|action| report(action.describe(env)));
    Ok(())
}
