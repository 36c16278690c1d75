//! One change to one settings file: worked out as a value, then applied under the host's lock.

mod leftovers;
mod outcome;

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::backup::Backups;
use super::receipt::Receipt;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::settings::{self, HostLock};
use crate::host::Site;
use crate::host::json_hooks::{self, Entries, Shape, Trim};
use crate::host::limit_setting::Target;
use crate::jsonc::Document;
use crate::text;
use outcome::{Baseline, Outcome, failure, without_dead_wrapper};

#[derive(Clone)]
pub struct Patch {
    pub site: Site,
    shape: &'static Shape,
    /// `None` takes ctx out.
    pub wanted: Option<Entries>,
    /// The file, where it exists.
    pub before: Option<Document>,
    pub after: Option<Document>,
    /// The receipt as it is on disk, and as it will be.
    old_receipt: Option<Receipt>,
    pub receipt: Option<Receipt>,
}

impl Patch {
    /// The change that takes the file, which holds `before`, to what is `wanted`. Nothing is written.
    pub fn between(
        site: &Site,
        before: Option<Document>,
        wanted: Option<Entries>,
        old_receipt: Option<&Receipt>,
        env: &Env,
    ) -> Result<Self> {
        let shape = Shape::of(site).with_context(|| failure(site))?;
        let old_receipt = old_receipt.map(|receipt| without_dead_wrapper(receipt.clone(), shape, env));
        let baseline = Baseline::new(site, shape, before.as_ref(), old_receipt.as_ref())?;
        let Outcome { file: after, mut receipt } = match &wanted {
            None => baseline.uninstall(),
            Some(entries) if entries.trims.is_empty() => baseline.install(entries),
            Some(entries) => baseline.trim(entries),
        }?;
        if let Some((receipt, after)) = receipt.as_mut().zip(after.as_ref()) {
            let is_new = |trim: &&Trim| before.as_ref().is_none_or(|before| trim.setting.place_in(before).is_none());
            let new: Vec<_> = receipt.trims_in(after).filter(is_new).map(|trim| trim.item.clone()).collect();
            receipt.trimmed_at.extend(new.into_iter().map(|item| (item, env.now_ms / 1000)));
        }
        Ok(Self { site: site.clone(), shape, wanted, before, after, old_receipt, receipt })
    }

    /// Whether the file holds anything that `ctx trim` or `ctx limit` wrote.
    pub fn has_trims(&self) -> bool {
        self.old_receipt
            .as_ref()
            .zip(self.before.as_ref())
            .is_some_and(|(old, file)| old.trims_in(file).next().is_some())
    }

    fn dropped_trims(&self) -> Vec<Trim> {
        let is_dropped = |trim: &&Trim| self.receipt.as_ref().is_some_and(|new| !new.trims.contains(trim));
        self.old_receipt.iter().flat_map(|old| &old.trims).filter(is_dropped).cloned().collect()
    }

    fn occasion(&self) -> &'static str {
        match &self.wanted {
            Some(entries) if entries.trims.is_empty() => "install",
            Some(entries) if entries.trims.iter().any(|(trim, _)| trim.target().is_some()) => "limit",
            Some(_) => "trim",
            None => "uninstall",
        }
    }

    pub fn changes_the_file(&self) -> bool {
        self.before != self.after
    }

    /// Whether applying it would do anything, if only to keep the receipts true or to tidy up after a killed run.
    pub fn is_needed(&self) -> bool {
        let is_stale = (self.receipt.is_none() && self.old_receipt.is_some()) || !self.dropped_trims().is_empty();
        self.changes_the_file() || self.adopts() || is_stale || HostLock::is_present(&self.site.path)
    }

    /// Whether it puts entries on record that came from another machine, or were typed.
    fn adopts(&self) -> bool {
        let claims = |receipt: &Option<Receipt>| receipt.as_ref().map(|receipt| receipt.claims.len());
        claims(&self.receipt) > claims(&self.old_receipt) && self.before.as_ref().is_some_and(json_hooks::mentions_ctx)
    }

    /// Why the file cannot be written.
    pub fn obstacle(&self, env: &Env) -> Option<anyhow::Error> {
        if !self.changes_the_file() {
            return None;
        }
        let failed = failure(&self.site);
        if let Some(at) = self.before.as_ref().and_then(Document::invalid_at) {
            return Some(hinted(
                format!("{failed}: {at}: a byte that is not UTF-8, which writing the file would lose"),
                text::CONVERT,
            ));
        }
        let reason = settings::obstacle(&self.site.path)?;
        let hint =
            "make this change where the file is managed, then run the command again (--show-secrets shows it whole)";
        Some(hinted(format!("{failed}: {reason}"), format!("{hint}:\n{}", self.diff(env).join("\n"))))
    }

    pub fn describe(&self, env: &Env) -> String {
        let verb = match (&self.before, &self.after) {
            _ if !self.changes_the_file() && self.adopts() => "Record ctx's entries in",
            _ if !self.changes_the_file() => "Tidy up after an earlier run on",
            (None, _) => "Create",
            (_, None) => "Delete",
            _ => "Back up and edit",
        };
        format!("{verb} {}", env.show(&self.site.path))
    }

    pub fn diff(&self, env: &Env) -> Vec<String> {
        let [before, after] = [&self.before, &self.after].map(|side| side.as_ref().map_or("", Document::body));
        json_hooks::diff(&self.site.path, before, after, env)
    }

    /// The change in plain words, a line for each part of it.
    pub fn summary(&self, env: &Env) -> Vec<String> {
        let [before, after] = [&self.before, &self.after].map(|side| side.clone().unwrap_or_default());
        let mut parts = json_hooks::changes(self.shape, &before, &after);
        let trims = self.old_receipt.iter().flat_map(|old| old.trims_in(&before));
        let undone: BTreeSet<_> =
            trims.filter(|trim| trim.setting.place_in(&after).is_none()).map(|trim| trim.item.as_str()).collect();
        parts.extend(undone.into_iter().map(|item| match Target::of_item(item) {
            Some(target) => format!("Take back {}", target.describe()),
            None => format!("Switch {} on again", text::printable(item)),
        }));
        [self.describe(env)].into_iter().chain(parts.iter().map(|part| format!("  {part}"))).collect()
    }

    /// The caller holds the setup lock.
    pub fn apply(&self, backups: &mut Backups<'_>, env: &Env) -> Result<()> {
        let path = &self.site.path;
        let created_folder =
            self.receipt.as_ref().or(self.old_receipt.as_ref()).is_some_and(|receipt| receipt.created_folder);
        let mut saved = None;
        if self.changes_the_file() || HostLock::is_present(path) {
            let _lock = HostLock::take(path)?;
            settings::retry_while_changing(path, || {
                let now = Self::between(
                    &self.site,
                    settings::read(path)?,
                    self.wanted.clone(),
                    self.old_receipt.as_ref(),
                    env,
                )?;
                if !now.changes_the_file() {
                    return Ok(true);
                }
                now.obstacle(env).map_or(Ok(()), Err)?;
                let [before, after] = [&now.before, &now.after].map(|side| side.as_ref().map(Document::bytes));
                if let Some(before) = &before {
                    backups.take(path, before, self.occasion(), self.old_receipt.as_ref())?;
                }
                saved = now.receipt.clone().map(|receipt| Receipt { created_folder, ..receipt });
                if let Some(receipt) = &saved {
                    // A trim stays on record until it has left the file.
                    Receipt { trims: [receipt.trims.clone(), now.dropped_trims()].concat(), ..receipt.clone() }
                        .save(env)?;
                }
                settings::swap(path, before.as_deref(), after.as_deref())
            })?;
        }
        let is_unsaved = (!self.changes_the_file() && self.adopts()) || !self.dropped_trims().is_empty();
        if is_unsaved && let Some(mut receipt) = saved.or_else(|| self.receipt.clone()) {
            receipt.save(env)?;
        }
        if self.receipt.is_none()
            && let Some(receipt) = &self.old_receipt
        {
            if created_folder {
                // Fails, as it should, if anything else is in there.
                let _ = std::fs::remove_dir(path.with_file_name(""));
            }
            receipt.discard()?;
        }
        Ok(())
    }
}
