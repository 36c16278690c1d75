//! Plans a trim: a few more of the host's own settings at one site, or fewer.

use anyhow::Result;

use super::plan::Plan;
use super::planner::Planner;
use crate::fs::settings;
use crate::host::Site;
use crate::host::json_hooks::{Entries, Trim};

impl Planner<'_> {
    /// What `ctx trim` has switched off at `site`, and is still off.
    pub fn trims(&self, site: &Site) -> Vec<Trim> {
        self.own_settings(site).into_iter().filter(|trim| trim.target().is_none()).collect()
    }

    /// The same, with what `ctx limit` has set.
    pub fn own_settings(&self, site: &Site) -> Vec<Trim> {
        let Some(receipt) = self.receipts.of(&site.path).filter(|it| !it.trims.is_empty()) else { return Vec::new() };
        receipt.trims_in(&settings::peek(&site.path).unwrap_or_default()).cloned().collect()
    }

    pub fn trim(&self, site: &Site, trims: &[Trim]) -> Result<Plan> {
        let mut plan = Plan::default();
        self.change_trims(site, trims.iter().map(|trim| (trim.clone(), true)).collect(), &mut plan)?;
        plan.escapes.extend(self.escape(site).map(|target| (site.path.clone(), target)));
        plan.remarks.extend(self.warn_of_a_commit(site));
        plan.whole()
    }

    /// Puts back the `items` that are trimmed at `sites`, or with none named all of them.
    pub fn untrim(&self, sites: &[Site], items: &[String]) -> Result<Plan> {
        self.put_back(sites, |trim| trim.target().is_none() && (items.is_empty() || items.contains(&trim.item)))
    }

    pub fn put_back(&self, sites: &[Site], is_chosen: impl Fn(&Trim) -> bool) -> Result<Plan> {
        let mut plan = Plan::default();
        for site in sites {
            let recorded = self.receipts.of(&site.path).into_iter().flat_map(|receipt| receipt.trims.iter().rev());
            let chosen = recorded.filter(|trim| is_chosen(trim));
            self.change_trims(site, chosen.map(|trim| (trim.clone(), false)).collect(), &mut plan)?;
        }
        plan.whole()
    }

    pub(super) fn change_trims(&self, site: &Site, trims: Vec<(Trim, bool)>, plan: &mut Plan) -> Result<()> {
        if !trims.is_empty() {
            let entries = Entries { trims, ..Entries::unchanged(site.host, self.env) };
            plan.add(self.patch(site, settings::read(&site.path)?, Some(entries))?, self.env);
        }
        Ok(())
    }

    /// The host has git ignore its local settings only if it created them itself.
    pub(super) fn warn_of_a_commit(&self, site: &Site) -> Option<String> {
        Some(format!("This file is for you alone. To have git ignore it:\n  {}", self.command_to_ignore(site)?))
    }
}
