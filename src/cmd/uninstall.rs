//! `ctx uninstall`

use anyhow::Result;

use super::{cli, ui};
use crate::config::Config;
use crate::setup::SetupLock;
use crate::setup::plan::Unfinished;
use crate::setup::planner::Planner;
use crate::setup::uninstall::Selection;

pub fn run(arguments: &cli::Uninstall) -> Result<()> {
    let (env, project, config) = (arguments.consent.secrets.env()?, super::current_folder()?, Config::default());
    let selection = Selection { hosts: arguments.hosts.clone(), scope: arguments.scope, purge: arguments.purge };
    let plan = || Planner::new(&env, &project, &config).map(|planner| planner.uninstall(&selection));
    let shown = plan()?;
    ui::show_plan(&shown, &env);
    if shown.actions.is_empty() || !ui::agree_to(&shown, arguments.consent)? {
        ui::report_unfinished(&shown, &Unfinished::default(), &env)?;
        if shown.actions.is_empty() {
            ui::say("ctx is not installed: nothing to change.");
        }
        return Ok(());
    }
    // Planned again under the lock, in case another ctx ran while this one was asking.
    let lock = SetupLock::take(&env)?;
    let plan = plan()?;
    ui::report_unfinished(&plan, &plan.apply_what_it_can(&env, &lock), &env)?;
    ui::say(if arguments.purge {
        "Uninstalled."
    } else {
        "Uninstalled. The binary, config and backups stay; --purge removes them too."
    });
    Ok(())
}
