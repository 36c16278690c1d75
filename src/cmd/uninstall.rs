//! `ctx uninstall`

use anyhow::Result;

use super::{cli, ui};
use crate::env::Dirs;
use crate::setup::SetupLock;
use crate::setup::uninstall::{Selection, plan};

pub fn run(arguments: &cli::Uninstall) -> Result<()> {
    let (dirs, project) = (Dirs::find()?, super::current_folder()?);
    let selection = Selection { hosts: arguments.hosts.clone(), scope: arguments.scope, purge: arguments.purge };
    let shown = plan(&selection, &dirs, &project);
    ui::show_plan(&shown, &dirs);
    if shown.steps.is_empty() {
        ui::report_refusals(&shown)?;
        ui::say("ctx is not installed: nothing to change.");
        return Ok(());
    }
    if !ui::agree(arguments.consent, "Apply these changes?")? {
        return ui::report_refusals(&shown);
    }
    // Planned again under the lock, in case another ctx ran while this one was asking.
    let lock = SetupLock::take(&dirs)?;
    let plan = plan(&selection, &dirs, &project);
    plan.apply(&dirs, &lock)?;
    ui::report_refusals(&plan)?;
    ui::say(if arguments.purge {
        "Uninstalled."
    } else {
        "Uninstalled. The binary, config and backups stay; --purge removes them too."
    });
    Ok(())
}
