//! `ctx trim --undo`. It needs no host.

use anyhow::Result;

use crate::cmd::{cli, ui};
use crate::error::hinted;
use crate::fs::{is_same_file, settings};
use crate::host::load::Loader;
use crate::host::{Host, Scope, Site};
use crate::setup::planner::Planner;
use crate::text::{self, printable};

pub fn run(arguments: &cli::Trim, host: &'static dyn Host, loader: &dyn Loader, planner: &Planner<'_>) -> Result<()> {
    let outer = Site::outside(host, planner.env, planner.project);
    let is_chosen = |site: &&Site| site.host == host && arguments.scope.is_none_or(|scope| scope == site.scope);
    let sites: Vec<_> = planner.here.iter().chain(&outer).filter(is_chosen).cloned().collect();
    let trimmed: Vec<_> = sites.iter().flat_map(|site| trimmed_at(site, planner)).collect();
    let mut out_of_reach = recorded_elsewhere(host, &sites, planner);
    out_of_reach.extend(sites.iter().filter_map(|site| unrecorded(site, loader, planner)));

    if let Some(unknown) = arguments.items.iter().find(|id| !trimmed.contains(id)) {
        let here = match &trimmed[..] {
            [] => "ctx has no record of switching anything off here".to_owned(),
            ids => format!("these are:\n{}", one_a_line(ids)),
        };
        let hint = [vec![here], out_of_reach].concat().join("\n\n");
        return Err(hinted(format!("{} is not switched off by ctx here", printable(unknown)), hint));
    }
    let plan = planner.untrim(&sites, &arguments.items)?;
    if plan.actions.is_empty() && out_of_reach.is_empty() {
        ui::say("Nothing is switched off here: nothing to change.");
    } else if plan.actions.is_empty() {
        ui::say("ctx has no record of switching anything off here: nothing to change.");
    } else {
        ui::show_plan(&plan, planner.env);
        if ui::agree_to(&plan, arguments.consent)? {
            apply(&sites, &arguments.items, planner)?;
            ui::say("Put back. New conversations have them again.");
        }
    }
    if arguments.items.is_empty() {
        out_of_reach.iter().for_each(|paragraph| ui::say(format!("\n{paragraph}")));
    }
    Ok(())
}

/// Puts back `items`, or with none named all.
pub fn apply(sites: &[Site], items: &[String], planner: &Planner<'_>) -> Result<()> {
    let (planner, lock) = planner.locked()?;
    planner.untrim(sites, items)?.apply(planner.env, &lock)
}

fn trimmed_at(site: &Site, planner: &Planner<'_>) -> Vec<String> {
    planner.trims(site).into_iter().map(|trim| trim.item).collect()
}

fn one_a_line(ids: &[String]) -> String {
    ids.iter().map(|id| format!("  {}", printable(id))).collect::<Vec<_>>().join("\n")
}

fn describe(ids: &[String], site: &Site, planner: &Planner<'_>, remedy: &str) -> Option<String> {
    let heading = format!("{} switches off {}:", planner.env.show(&site.path), text::count(ids.len() as u64, "item"));
    (!ids.is_empty()).then(|| format!("{heading}\n{}\n{remedy}", one_a_line(ids)))
}

/// A paragraph for each file with trims that is not among `sites`: another folder's, scope's or account's.
fn recorded_elsewhere(host: &'static dyn Host, sites: &[Site], planner: &Planner<'_>) -> Vec<String> {
    let is_elsewhere = |site: &Site| site.host == host && !sites.iter().any(|it| is_same_file(&it.path, &site.path));
    let paragraph = |site: Site| {
        let remedy = match site.scope {
            Scope::User if planner.here.contains(&site) => "run `ctx trim --undo --scope user`".to_owned(),
            Scope::User => format!("run `ctx trim --undo` with {} set to that folder", host.profile().folder_variable),
            _ => format!("run `ctx trim --undo` in {}", planner.env.show(site.project()?)),
        };
        describe(&trimmed_at(&site, planner), &site, planner, &format!("To undo, {remedy}"))
    };
    planner.sites().into_iter().filter(is_elsewhere).filter_map(paragraph).collect()
}

/// A paragraph on switches with no receipt. They may be the user's own, so ctx does not take them out.
fn unrecorded(site: &Site, loader: &dyn Loader, planner: &Planner<'_>) -> Option<String> {
    let recorded = trimmed_at(site, planner);
    let mut ids = loader.switched_off(&settings::peek(&site.path)?);
    ids.retain(|id| !recorded.contains(id));
    let remedy = "ctx did not do that on this machine. To undo it, edit the file, or run\n\
        `ctx trim --undo` on the machine that the file came from.";
    describe(&ids, site, planner, remedy)
}
