//! What is not here although it was: on the machine that a file came from, before a trim, or before another program wrote it.

use serde_json::Value;

use crate::host::json_hooks::{self, STATUS_LINE};
use crate::host::options::NO_STATUSLINE;
use crate::host::wants::{Choices, Goal};
use crate::host::{Finding, FindingId, Site};
use crate::jsonc::Document;
use crate::setup::backup::{BEFORE_A_RESTORE, Backups};
use crate::setup::patch::Patch;
use crate::setup::plan::Action;
use crate::setup::planner::Planner;
use crate::text;

const MOST_NAMED: usize = 30;

/// What an install would add beside entries that were not made here.
pub fn on_this_machine(site: &Site, document: &Document, planner: &Planner<'_>) -> Vec<Finding> {
    let shown = planner.env.show(&site.path);
    let fix = format!("run `{}`", site.install_command());
    let mut findings = Vec::new();
    if planner.receipts.of_install(&site.path).is_none() && json_hooks::has_hooks(document) {
        let mut choices = Choices::default();
        choices.answers.set(&NO_STATUSLINE, true);
        for action in planner.compare(site, Goal::Install(&choices), None).actions {
            if let Action::Files(files) = action
                && !files.files.is_unwanted
                && !files.is_installed()
            {
                let message =
                    format!("{shown} has ctx's entries, but ctx's {} is not on this machine", files.files.title);
                findings.push(Finding::warning(FindingId::PluginMissing, message, &fix));
            }
        }
    }
    let keys = planner.implied_by(site, document);
    let keys: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
    if !keys.is_empty() {
        let message =
            format!("{shown} is set up for {}, which this machine's config does not turn on", text::list(&keys, "and"));
        findings.push(Finding::warning(FindingId::ConfigMissing, message, &fix));
    }
    findings
}

/// So that a missing tool is never a mystery.
pub fn trimmed(site: &Site, planner: &Planner<'_>) -> Option<Finding> {
    let items: Vec<_> = planner.trims(site).iter().map(|trim| text::printable(&trim.item)).collect();
    let items = text::list(&items, "and");
    let shown = planner.env.show(&site.path);
    let message = format!("`ctx trim` has switched off {items} in {shown}");
    let fix = Some("nothing; `ctx trim --undo` puts them back".to_owned());
    (!items.is_empty()).then(|| Finding { fix, ..Finding::ok(FindingId::Trimmed, message) })
}

/// Names what the file has lost. If ctx's own entries are all there, the user may well have meant it.
pub fn since_the_backup(
    site: &Site,
    document: &Document,
    planner: &Planner<'_>,
    backups: &Backups<'_>,
) -> Option<Finding> {
    let env = planner.env;
    // What a restore took away was taken on purpose.
    let backup = backups.latest(&site.path).filter(|backup| backup.before != BEFORE_A_RESTORE);
    let saved = backup.and_then(|backup| {
        let saved = Document::parse(backup.bytes(env).ok()?).ok()?;
        Patch::between(site, Some(saved), None, backup.receipt.as_ref(), env).ok()?.after
    });
    let now = Patch::between(site, Some(document.clone()), None, planner.receipts.of(&site.path), env).ok()?.after;
    let [saved, now] = [saved, now].map(|side| side.unwrap_or_default().get("").cloned().unwrap_or(Value::Null));
    let theirs = json_hooks::lost(&saved, &now, "");
    let ours = lost_entries(site, document, planner);

    let mut names: Vec<_> = theirs.iter().take(MOST_NAMED).cloned().collect();
    names.extend((theirs.len() > MOST_NAMED).then(|| format!("{} more", theirs.len() - MOST_NAMED)));
    let own = backup.filter(|_| !names.is_empty()).map(|backup| (backup.id, text::list(&names, "and")));
    let shown = env.show(&site.path);
    if ours.is_empty() {
        let (id, names) = own?;
        return Some(Finding::ok(
            FindingId::SettingsLost,
            format!("since backup {id}, {shown} has lost {names}; `ctx backup diff {id}` compares them"),
        ));
    }
    let ours = format!("{shown} has lost ctx's {}", text::list(&ours, "and"));
    let install = site.install_command();
    Some(match own {
        Some((id, names)) => Finding::warning(
            FindingId::SettingsLost,
            format!("{ours}, and since backup {id} your own {names}"),
            format!("run `ctx backup restore {id}` to get yours back, then `{install}` for ctx's"),
        ),
        None => Finding::warning(FindingId::SettingsLost, ours, format!("run `{install}`")),
    })
}

/// Empty unless the hooks are gone: a user who removes one setting of ctx's has not lost it.
fn lost_entries(site: &Site, document: &Document, planner: &Planner<'_>) -> Vec<String> {
    let recorded = planner.receipts.of(&site.path).zip(site.host.profile().settings);
    let Some((receipt, shape)) = recorded.filter(|_| planner.is_overwritten(site, document)) else { return Vec::new() };
    let name = |pointer: &str| format!("`{}`", pointer[1..].replace('/', "."));
    let line = (receipt.has_line && !json_hooks::mentions_ctx(document)).then(|| name(STATUS_LINE));
    let claims =
        shape.claims.iter().filter(|claim| receipt.claims.contains(claim.name) && claim.place_in(document).is_none());
    let hooks = format!("hooks ({})", shape.events.join(", "));
    let mut names: Vec<_> = [hooks].into_iter().chain(line).chain(claims.map(|claim| name(claim.pointer))).collect();
    // Several rules are in one list.
    names.dedup();
    names
}
