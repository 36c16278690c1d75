//! Plans an uninstall: the chosen sites want nothing, and the others keep what they use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::binary;
use super::plan::{Action, Plan};
use super::planner::{Comparison, Planner};
use super::purge::Purge;
use super::search_path::PathChange;
use crate::fs::{resolve, settings};
use crate::host::json_hooks::mentions_ctx;
use crate::host::wants::Goal;
use crate::host::{self, Host, Scope, Site};

/// Which installs to revert. No host, or no scope, means all.
pub struct Selection {
    pub hosts: Vec<&'static dyn Host>,
    pub scope: Option<Scope>,
    pub purge: bool,
    /// Whether a file beside the previous binary is one that a rollback wrote, which a purge deletes too.
    pub is_rollback_record: fn(&Path) -> bool,
}

impl Planner<'_> {
    pub fn uninstall(&self, selection: &Selection) -> Plan {
        let limited = self.sites_with_limits(&host::ALL);
        let is_selected = |site: &Site| {
            // Another account's settings are reverted only from that account.
            (site.scope != Scope::User || self.here.contains(site) || (site.is_side_file() && limited.contains(site)))
                && (selection.hosts.is_empty() || selection.hosts.contains(&site.host))
                && selection.scope.is_none_or(|scope| scope == site.scope)
        };
        let compared =
            self.sites_and_side_files().into_iter().map(|site| (self.compare(&site, Goal::Uninstall, None), site));
        let (going, staying): (Vec<_>, Vec<_>) = compared.partition(|(_, site)| is_selected(site));
        let leaving: Vec<_> = going.iter().flat_map(|(comparison, _)| places(comparison)).collect();
        let mut needs_ctx: BTreeSet<_> = self.receipts.left_to_a_later_ctx().cloned().collect();
        let mut kept = BTreeMap::new();
        for (comparison, site) in &staying {
            let is_used = self.runs_ctx(site, comparison);
            kept.extend(places(comparison).filter(|_| is_used).map(|place| (place, site)));
            if is_used || places(comparison).any(|place| !leaving.contains(&place)) {
                needs_ctx.insert(site.path.clone());
            }
        }

        let mut plan = Plan::default();
        let mut unrelated = Vec::new();
        for (mut comparison, site) in going {
            let is_gone = site.project().is_some_and(|project| !project.exists());
            if is_gone && !selection.purge {
                let shown = self.env.show(&site.path);
                plan.remarks.push(format!("{shown} is gone. If you moved that project, run `ctx uninstall` there."));
                continue;
            }
            if !comparison.is_for_a_later_ctx && !self.may_hold_ctx(&site) {
                unrelated.append(&mut comparison.refusals);
            }
            let refused = plan.refusals.len();
            let entries_stay = self.leave_what_stays(&mut comparison, &kept);
            comparison.add_to(&mut plan, self.env);
            if entries_stay || plan.refusals.len() > refused {
                needs_ctx.insert(site.path);
            }
        }
        // A broken file that ctx was never in matters only if it is all there is.
        if plan.actions.is_empty() && !unrelated.is_empty() {
            plan.refusals.append(&mut unrelated);
            return plan;
        }
        match needs_ctx.first() {
            _ if !selection.purge => {}
            Some(file) => {
                let file = self.env.show(file);
                plan.remarks.push(format!(
                    "Nothing is purged, because {file} may still need ctx. Uninstall it there too, in that file's \
                     account, and then purge."
                ));
            }
            None => self.add_purge(&mut plan, selection),
        }
        plan
    }

    fn add_purge(&self, plan: &mut Plan, selection: &Selection) {
        let env = self.env;
        let mut purge = Purge::new(env, selection.is_rollback_record);
        plan.remarks.extend(purge.remark(env));
        purge.expect(plan.patches().any(|patch| patch.changes_the_file()), !plan.actions.is_empty(), env);
        plan.actions.extend(PathChange::recorded(env).map(Action::RemoveFromPath));
        plan.add(Action::Purge(purge), env);
        plan.actions.extend(binary::placed(env).into_iter().map(Action::RemoveBinary));
    }

    /// Leaves out the files that are `kept` for another site, and says what stays. Returns whether it still runs ctx.
    fn leave_what_stays(&self, comparison: &mut Comparison, kept: &BTreeMap<PathBuf, &Site>) -> bool {
        let Comparison { actions, remarks, .. } = comparison;
        let mut entries_stay = false;
        let stays = |path: &Path, reason: &str| format!("{} stays, because {reason}.", self.env.show(path));
        actions.retain(|action| {
            match action {
                Action::Files(files) => {
                    if let Some(user) = kept.get(&resolve(&files.place())) {
                        remarks.push(stays(&files.place(), &format!("{} uses it too", self.env.show(&user.path))));
                        return false;
                    }
                    remarks.extend(files.changed_by_user().iter().map(|file| stays(file, "you changed it")));
                }
                Action::Patch(patch) => {
                    entries_stay = patch.after.as_ref().is_some_and(mentions_ctx);
                    remarks.extend(patch.leftovers(self.env));
                }
                _ => {}
            }
            true
        });
        entries_stay
    }

    /// For a file that cannot be parsed.
    fn may_hold_ctx(&self, site: &Site) -> bool {
        let names_ctx = |bytes: Option<Vec<u8>>| memchr::memmem::find(&bytes.unwrap_or_default(), b"ctx").is_some();
        self.receipts.of(&site.path).is_some() || settings::read_bytes(&site.path).map_or(true, names_ctx)
    }

    /// Whether the host would run ctx from `site` today, or ctx has trims to put back there. A receipt alone does not say so: its folder may be gone.
    fn runs_ctx(&self, site: &Site, comparison: &Comparison) -> bool {
        let is_entry = |action: &Action| match action {
            Action::Patch(patch) => patch.before.as_ref().is_some_and(mentions_ctx) || patch.has_trims(),
            Action::Files(files) => files.files.is_essential && files.place().exists(),
            _ => false,
        };
        comparison.is_for_a_later_ctx
            || comparison.actions.iter().any(is_entry)
            || (!comparison.refusals.is_empty() && self.may_hold_ctx(site))
            || (site.scope == Scope::User && site.host.other_hooks(&site.account_env(self.env), self.project).is_some())
    }
}

/// Where a site's own files really are.
fn places(comparison: &Comparison) -> impl Iterator<Item = PathBuf> {
    comparison.actions.iter().filter_map(|action| match action {
        Action::Files(files) if files.place().exists() => Some(resolve(&files.place())),
        _ => None,
    })
}
