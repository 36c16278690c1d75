//! Which items to switch off: those that were named, or those of the recommended that the person leaves ticked.

use anyhow::Result;

use super::{Findings, page};
use crate::cmd::{cli, ui};
use crate::error::{hinted, nearest, suggest};
use crate::host::load::Item;
use crate::text::printable;

/// The `named` items that are still loaded, or with none named those recommended.
pub fn proposed<'f>(findings: &Findings<'f>, named: &[String]) -> Result<Vec<&'f Item>> {
    let items = || findings.items.iter().map(|judged| &judged.item);
    if named.is_empty() {
        return Ok(findings.items.iter().filter(|it| it.recommended).map(|it| &it.item).collect());
    }
    for id in named.iter().filter(|id| !findings.trimmed.contains(id)) {
        let Some(item) = items().find(|item| item.id == *id) else {
            let by_another_name = items().find(|item| item.marks.contains(id)).map(|item| item.id.as_str());
            let guess = by_another_name.or_else(|| nearest(id, items().map(|item| item.id.as_str())));
            return Err(hinted(
                format!("there is no item {}", printable(id)),
                suggest(guess.map(printable), "`ctx trim --json` lists them all"),
            ));
        };
        if item.switch.is_none() {
            let hint = "ctx never edits a memory file, and offers built-in tools one by one after a first conversation";
            return Err(hinted(format!("{} cannot be switched off", printable(id)), hint));
        }
    }
    let goes_with_its_plugin = |item: &Item| item.part_of.as_ref().is_some_and(|plugin| named.contains(plugin));
    Ok(items().filter(|item| named.contains(&item.id) && !goes_with_its_plugin(item)).collect())
}

/// In a terminal, shows recommendations as a checklist. Otherwise all of `proposed` stands.
pub fn review<'i>(proposed: Vec<&'i Item>, arguments: &cli::Trim) -> Result<Vec<&'i Item>> {
    let is_decided =
        arguments.json || arguments.consent.yes || arguments.consent.dry_run || !arguments.items.is_empty();
    if is_decided || proposed.is_empty() || !ui::is_interactive() {
        return Ok(proposed);
    }
    ui::say("");
    let labels = page::checklist(&proposed, ui::width());
    let boxes: Vec<_> = labels.iter().map(|label| (label.as_str(), true)).collect();
    let ticked = ui::tick("Switch off which?", &boxes)?;
    if ticked.is_empty() {
        ui::say("Nothing is ticked, so nothing was changed.");
    }
    Ok(ticked.into_iter().map(|index| proposed[index]).collect())
}
