//! `ctx uninstall`

use anyhow::Result;

use super::{cli, overview, ui};
use crate::compat::SetAside;
use crate::config::Config;
use crate::setup::plan::Unfinished;
use crate::setup::planner::Planner;
use crate::setup::purge::Purge;
use crate::setup::uninstall::Selection;

pub fn run(arguments: &cli::Uninstall) -> Result<()> {
    let env = arguments.consent.secrets.env()?;
    let project = super::current_folder()?;
    let config = Config::default();
    let selection = Selection {
        hosts: arguments.hosts.clone(),
        scope: arguments.scope,
        purge: arguments.purge,
        is_rollback_record: SetAside::is_own,
    };
    let planner = Planner::new(&env, &project, &config)?;
    let shown = planner.uninstall(&selection);
    overview::show(&shown, arguments.consent, &env);
    if !shown.actions.is_empty() && !arguments.consent.yes && !arguments.consent.dry_run {
        ui::say("To see the diff first, add --dry-run.");
    }
    if shown.actions.is_empty() || !ui::agree_to(&shown, arguments.consent)? {
        ui::report_unfinished(&shown, &Unfinished::default(), &env)?;
        if shown.actions.is_empty() {
            ui::say("ctx is not installed: nothing to change.");
        }
        return Ok(());
    }
    let (planner, lock) = planner.locked()?;
    let plan = planner.uninstall(&selection);
    ui::report_unfinished(&plan, &plan.apply_what_it_can(&env, &lock), &env)?;
    if arguments.purge {
        // Windows may keep a deleted file in its folder for as long as it is open.
        drop(lock);
        Purge::remove_empty_folders(&env);
        ui::say("Uninstalled.");
    } else {
        ui::say("Uninstalled. The binary, config and backups stay; --purge removes them too.");
    }
    Ok(())
}
