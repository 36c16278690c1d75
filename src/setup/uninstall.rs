//! Plans an uninstall.

use std::path::Path;

use super::edit::Edit;
use super::folder::Folder;
use super::plan::{Plan, Step};
use super::receipt::{self, Claim, Receipt};
use super::search_path::{self, PathChange};
use super::{Target, auto, backup, binary, entries, is_same_file};
use crate::config::Layer;
use crate::env::Dirs;
use crate::host::claude::plugin::{self, MARKETPLACE_ID};
use crate::host::claude::settings::Layers;
use crate::host::wiring::{self, STATUS_COMMAND};
use crate::host::{Host, Scope};
use crate::settings::{Document, file};
use crate::shell::{self, Shell, StatusLine};
use crate::{state, text};

/// Which installs to revert. No host, or no scope, means all.
pub struct Selection {
    pub hosts: Vec<&'static dyn Host>,
    pub scope: Option<Scope>,
    pub purge: bool,
}

impl Selection {
    fn includes(&self, target: &Target) -> bool {
        let is_host = |host: &&dyn Host| host.profile().name == target.host.profile().name;
        (self.hosts.is_empty() || self.hosts.iter().any(is_host))
            && self.scope.is_none_or(|scope| scope == target.scope)
    }
}

pub fn plan(selection: &Selection, dirs: &Dirs, project: &Path) -> Plan {
    let mut plan = Plan::default();
    let mut targets = Target::all(dirs, project);
    let mut still_used_by = Vec::new();
    for recorded in Receipt::all(dirs).iter().filter_map(Receipt::target) {
        let known = targets.iter_mut().find(|target| is_same_file(&target.path, &recorded.path));
        // User settings under another CLAUDE_CONFIG_DIR, or the like, belong to that other setup.
        if !selection.includes(&recorded) || (known.is_none() && recorded.scope == Scope::User) {
            still_used_by.push(recorded.path);
        } else if let Some(known) = known {
            *known = recorded;
        } else {
            targets.push(recorded);
        }
    }
    let mut unrelated = Vec::new();
    for target in &targets {
        let names_ctx = || {
            file::read_bytes(&target.path)
                .map_or(true, |bytes| memchr::memmem::find(&bytes.unwrap_or_default(), b"ctx").is_some())
        };
        let edit = match (Edit::prepare(target, None, dirs), selection.includes(target)) {
            (Ok(edit), true) => edit,
            (Ok(edit), false) if !edit.is_needed() => continue,
            (Err(error), is_selected) if !names_ctx() && Receipt::find(dirs, &target.path).is_none() => {
                unrelated.extend(is_selected.then_some(error));
                continue;
            }
            (edit, is_selected) => {
                plan.refusals.extend(edit.err().filter(|_| is_selected));
                still_used_by.push(target.path.clone());
                continue;
            }
        };
        if target.host.profile().has_extras && target.scope == Scope::User {
            plan_plugins(&mut plan, dirs, project);
        }
        if remark_on_leftovers(&edit, dirs, &mut plan.remarks) {
            still_used_by.push(target.path.clone());
        }
        plan.add(Step::Settings(Box::new(edit)), dirs);
    }
    // A broken file that ctx was never in matters only if it is all there is.
    if plan.steps.is_empty() && !unrelated.is_empty() {
        plan.refusals.append(&mut unrelated);
        return plan;
    }
    match still_used_by.first() {
        _ if !selection.purge => {}
        Some(file) => plan.remarks.push(format!("Nothing is purged, because {} may still need ctx.", dirs.show(file))),
        None => plan_purge(&mut plan, dirs),
    }
    plan
}

fn plan_plugins(plan: &mut Plan, dirs: &Dirs, project: &Path) {
    let folder = Folder::new(plugin::folder(dirs), Vec::new());
    plan.remarks.extend(
        folder.changed_by_user().iter().map(|file| format!("{} stays, because you changed it.", dirs.show(file))),
    );
    plan.add(Step::Plugin(folder), dirs);
    if plugin::marketplace(dirs, &Layers::read(dirs, project)).is_some() {
        plan.add(Step::Silence(true), dirs);
        plan.remarks.push(format!(
            "The marketplace plugin stays installed but silent. To remove it: claude plugin uninstall {MARKETPLACE_ID}"
        ));
    }
}

/// Says what stays behind. Returns whether any of it still runs ctx.
fn remark_on_leftovers(edit: &Edit, dirs: &Dirs, remarks: &mut Vec<String>) -> bool {
    let parse = |text: &Option<String>| Document::parse(text.as_deref().unwrap_or_default()).unwrap_or_default();
    let (before, after, shown) = (parse(&edit.before), parse(&edit.after), dirs.show(&edit.target.path));
    let (old, new) = (wiring::handlers(&before), wiring::handlers(&after));
    let places = |handlers: &[wiring::Handler<'_>]| {
        handlers
            .iter()
            .filter(|handler| handler.ctx_program().is_none())
            .map(wiring::Handler::pointer)
            .collect::<Vec<_>>()
    };
    remarks
        .extend(edit.target.host.profile().after_reorder.filter(|_| places(&old) != places(&new)).map(str::to_owned));

    if edit.old_receipt.is_none()
        && edit.before != edit.after
        && entries::place_of(&after, Claim::TokenReminder).is_some()
    {
        remarks.push(format!("With no receipt to say who did it, the token reminder stays off in {shown}."));
    }
    let has_own_hook = new.iter().any(wiring::Handler::calls_ctx);
    if has_own_hook {
        remarks.push(format!("A hook of your own in {shown} still calls ctx; it is left as it is."));
    }
    let is_wrapped = entries::status_line(&after) == Some(StatusLine::Wrapped);
    if is_wrapped {
        let command = after.get_str(STATUS_COMMAND).unwrap_or_default();
        let inside = |word: &shell::Word| {
            if let StatusLine::Ours { earlier, .. } = StatusLine::of(&word.text) { earlier } else { None }
        };
        let recorded = || edit.old_receipt.as_ref()?.chained.clone();
        let original = super::peers::unwrap(command).own.filter(|own| own != command);
        let original =
            original.or_else(|| shell::words(command, Shell::Posix).iter().find_map(inside)).or_else(recorded);
        remarks.push(format!(
            "The status line in {shown} was changed around ctx's and still calls ctx, so it stays and keeps working: {}\nYour original line was: {}",
            text::printable(command),
            original.as_deref().map_or_else(|| "none".to_owned(), text::printable)
        ));
    }
    has_own_hook || is_wrapped
}

/// Only what ctx made is named: CTX_HOME may be a folder that holds other things.
fn plan_purge(plan: &mut Plan, dirs: &Dirs) {
    if let Some(change) = PathChange::recorded(dirs) {
        plan.add(Step::RemoveFromPath(change), dirs);
    }
    let data = [
        receipt::folder(dirs),
        backup::folder(dirs),
        auto::folder(dirs),
        dirs.data.join(search_path::RECEIPT),
        binary::previous(dirs),
    ];
    // The uninstall itself is about to take a backup.
    let is_there = |path: &std::path::PathBuf| {
        path.symlink_metadata().is_ok() || (*path == backup::folder(dirs) && plan.edits().next().is_some())
    };
    let paths =
        [Layer::user(dirs).path].into_iter().chain(data).chain(state::own_paths(dirs)).filter(is_there).collect();
    plan.add(Step::Purge(paths), dirs);
    for program in binary::placed(dirs) {
        plan.add(Step::RemoveBinary(program), dirs);
    }
}
