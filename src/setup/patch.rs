//! One change to one settings file: worked out as a value, then applied under the host's lock.

use anyhow::{Context, Result};

use super::backup::Backups;
use super::receipt::Receipt;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::digest;
use crate::fs::settings::{self, HostLock};
use crate::host::Site;
use crate::host::json_hooks::{self, Entries, Handler, Patched, STATUS_COMMAND, STATUS_LINE, Shape, Trim};
use crate::jsonc::Document;
use crate::shell::{self, Shell, StatusLine};
use crate::text;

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
        let failed = || format!("could not change {}", site.path.display());
        let shape = site.host.profile().settings.with_context(failed)?;
        let old_receipt = old_receipt.map(|receipt| without_dead_wrapper(receipt.clone(), shape, env));
        let mut patched = Patched::unrecorded(shape, before.clone().unwrap_or_default());
        if let Some(receipt) = &old_receipt {
            patched.original =
                receipt.original.as_deref().and_then(|text| Document::parse(text).ok()).unwrap_or_default();
            // A setting that names ctx and was not there before came with a file that another machine synced.
            patched
                .claims
                .retain(|name| shape.claim(name).is_some_and(|claim| claim.place_in(&patched.original).is_none()));
            patched.claims.extend(receipt.claims.iter().cloned());
            patched.chained.clone_from(&receipt.chained);
            patched.trims.clone_from(&receipt.trims);
        }
        let original = before
            .as_ref()
            .map(|_| without_ctx(&patched, old_receipt.as_ref()))
            .transpose()
            .with_context(failed)?
            .flatten();
        let mut patch =
            Self { site: site.clone(), shape, wanted, before, after: original.clone(), old_receipt, receipt: None };
        let Some(entries) = &patch.wanted else { return patch.leaving_nothing() };

        let wrong = json_hooks::wrong_shapes(&patched.document, shape);
        if !wrong.is_empty() {
            return Err(hinted(
                format!("{}: {}", failed(), wrong.join("; ")),
                "correct or remove those keys, then run the command again",
            ));
        }
        patched.original = original.clone().unwrap_or_default();
        patched
            .install(entries)
            .map_err(|error| hinted(format!("{}: {error:#}", failed()), "correct that, then run the command again"))?;
        let is_for_trims = !entries.trims.is_empty() && patch.old_receipt.as_ref().is_none_or(|old| old.is_for_trims);
        if is_for_trims && patched.trims.is_empty() {
            // Entries that came from another machine are not for this change to remove.
            if json_hooks::mentions_ctx(&patched.document) {
                patch.after = Some(patched.document);
            }
            return patch.leaving_nothing();
        }
        let untrimmed = patch.untrimmed().filter(|_| !is_for_trims);
        if let Some(text) = untrimmed.as_ref().filter(|_| patched.trims.is_empty()) {
            patched.document = Document::parse(text)?.encoded_like(&patched.document);
        }
        let untrimmed = untrimmed.filter(|_| !patched.trims.is_empty()).map(|it| (it, digest(patched.document.text())));
        let has_line = json_hooks::has_line(&patched.document);
        patch.after = Some(patched.document).filter(|after| patch.before.is_some() || !after.text().is_empty());
        if patch.after.as_ref().is_some_and(|after| after.bytes().len() as u64 > settings::MAX_BYTES) {
            return Err(hinted(
                format!("{}: it would grow past the limit of 16 MiB", failed()),
                "make the file smaller",
            ));
        }
        let old = patch.old_receipt.as_ref();
        patch.receipt = Some(Receipt {
            // Two accounts may share the file through a link. It stays on record as the first one's.
            site: old.map_or(site, |old| &old.site).clone(),
            original: original.map(|original| original.text()),
            // Both, because a kill may come between saving the receipt and writing the file.
            written: [&patch.before, &patch.after]
                .into_iter()
                .flatten()
                .map(|document| digest(document.text()))
                .collect(),
            has_line,
            chained: patched.chained,
            claims: patched.claims,
            trims: patched.trims,
            is_for_trims,
            untrimmed,
            created_folder: old.map_or_else(|| !site.path.with_file_name("").exists(), |old| old.created_folder),
            is_adopted: old
                .map_or_else(|| patch.before.as_ref().is_some_and(json_hooks::mentions_ctx), |old| old.is_adopted),
            folder_id: None,
            stored_at: old.and_then(|old| old.stored_at.clone()),
        });
        Ok(patch)
    }

    /// For a change after which there is no receipt.
    fn leaving_nothing(mut self) -> Result<Self> {
        // A link is the user's, even to a file that ctx created.
        if self.before.is_some() && self.after.is_none() && self.site.path.is_symlink() {
            self.after = Some(Document::parse("{}\n")?);
        }
        Ok(self)
    }

    /// Whether the file holds anything that `ctx trim` switched off.
    pub fn has_trims(&self) -> bool {
        self.old_receipt
            .as_ref()
            .zip(self.before.as_ref())
            .is_some_and(|(old, file)| old.trims_in(file).next().is_some())
    }

    /// For a change of trims alone: the file's text without any, if nothing else has changed since the first.
    fn untrimmed(&self) -> Option<String> {
        self.wanted.as_ref().filter(|entries| !entries.trims.is_empty())?;
        let (old, text) = (self.old_receipt.as_ref()?, self.before.as_ref()?.text());
        match &old.untrimmed {
            _ if old.trims.is_empty() => Some(text),
            Some((untrimmed, trimmed)) if *trimmed == digest(text) => Some(untrimmed.clone()),
            _ => None,
        }
    }

    fn dropped_trims(&self) -> Vec<Trim> {
        let is_dropped = |trim: &&Trim| self.receipt.as_ref().is_some_and(|new| !new.trims.contains(trim));
        self.old_receipt.iter().flat_map(|old| &old.trims).filter(is_dropped).cloned().collect()
    }

    fn occasion(&self) -> &'static str {
        match &self.wanted {
            Some(entries) if entries.trims.is_empty() => "install",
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
        let failed = format!("could not change {}", self.site.path.display());
        if let Some(at) = self.before.as_ref().and_then(Document::invalid_at).filter(|_| self.changes_the_file()) {
            return Some(hinted(
                format!("{failed}: {at}: a byte that is not UTF-8, which writing the file would lose"),
                text::CONVERT,
            ));
        }
        let reason = settings::obstacle(&self.site.path).filter(|_| self.changes_the_file())?;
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
        json_hooks::diff(before, after, env)
    }

    /// The change in plain words, a line for each part of it.
    pub fn summary(&self, env: &Env) -> Vec<String> {
        let [before, after] = [&self.before, &self.after].map(|side| side.clone().unwrap_or_default());
        let parts = json_hooks::changes(self.shape, &before, &after).into_iter().map(|part| format!("  {part}"));
        [self.describe(env)].into_iter().chain(parts).collect()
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
        if let Some(mut receipt) = saved.or_else(|| self.receipt.clone()).filter(|_| is_unsaved) {
            receipt.save(env)?;
        }
        if let Some(receipt) = self.old_receipt.as_ref().filter(|_| self.receipt.is_none()) {
            if created_folder {
                // Fails, as it should, if anything else is in there.
                let _ = std::fs::remove_dir(path.with_file_name(""));
            }
            receipt.discard()?;
        }
        Ok(())
    }

    /// What taking ctx out leaves behind, and why.
    pub fn leftovers(&self, env: &Env) -> Vec<String> {
        let [before, after] = [&self.before, &self.after].map(|side| side.clone().unwrap_or_default());
        let shown = env.show(&self.site.path);
        let places = |document: &Document| {
            let handlers = json_hooks::handlers(document);
            handlers.iter().filter(|handler| handler.ctx_program().is_none()).map(Handler::pointer).collect::<Vec<_>>()
        };
        let mut remarks: Vec<_> = self
            .shape
            .after_reorder
            .filter(|_| places(&before) != places(&after))
            .map(str::to_owned)
            .into_iter()
            .collect();
        if self.old_receipt.as_ref().is_none_or(|receipt| receipt.is_adopted) && self.changes_the_file() {
            let standing = self.shape.claims.iter().filter(|claim| claim.place_in(&after).is_some());
            remarks.extend(
                standing.map(|claim| format!("With no receipt to say who did it, {} in {shown}.", claim.stays)),
            );
        }
        if json_hooks::handlers(&after).iter().any(Handler::calls_ctx) {
            remarks.push(format!("A hook of your own in {shown} still calls ctx; it is left as it is."));
        }
        if json_hooks::status_line(&after) == Some(StatusLine::Wrapped) {
            let command = after.get_str(STATUS_COMMAND).unwrap_or_default();
            let inside = |word: &shell::Word| {
                if let StatusLine::Ours { earlier, .. } = StatusLine::of(&word.text) { earlier } else { None }
            };
            let original = self.shape.unwrap(command).own.filter(|own| own != command);
            let original = original.or_else(|| shell::words(command, Shell::Posix).iter().find_map(inside));
            let original = original.or_else(|| self.old_receipt.as_ref()?.chained.clone());
            let show = if env.shows_secrets { text::printable } else { shell::redact };
            let (command, original) = (show(command), original.as_deref().map_or_else(|| "none".to_owned(), show));
            let more = if env.shows_secrets { "" } else { " (--show-secrets shows both whole)" };
            remarks.push(format!(
                "The status line in {shown} was changed around ctx's and still calls ctx, so it stays and keeps working: {command}\nYour original line was: {original}{more}"
            ));
        }
        remarks
    }
}

/// A wrapper that was migrated away must not come back once its program is gone: it would blank the line.
fn without_dead_wrapper(mut receipt: Receipt, shape: &Shape, env: &Env) -> Receipt {
    let unwrap = |original: &str| {
        let mut original = Document::parse(original).ok()?;
        let found = shape.unwrap(original.get_str(STATUS_COMMAND)?);
        let is_dead = found.wrappers.iter().any(|(_, program)| shell::locate(program, env) == Some(None));
        let edited = match found.own {
            _ if !is_dead || !receipt.has_line || found.own != receipt.chained => return None,
            Some(own) => original.set(STATUS_COMMAND, own.into()),
            None => original.remove(STATUS_LINE),
        };
        edited.ok().map(|()| original.text())
    };
    if let Some(unwrapped) = receipt.original.as_deref().and_then(unwrap) {
        receipt.original = Some(unwrapped);
    }
    receipt
}

/// The file with ctx taken out; `None` if nothing but ctx was ever in it.
fn without_ctx(patched: &Patched, receipt: Option<&Receipt>) -> Result<Option<Document>> {
    // The saved bytes are right only while nobody else has changed the file.
    if let Some(receipt) = receipt.filter(|receipt| receipt.written.contains(&digest(patched.document.text()))) {
        return Ok(receipt
            .original
            .as_ref()
            .map(Document::parse)
            .transpose()?
            .map(|original| original.encoded_like(&patched.document)));
    }
    let mut stripped = patched.clone();
    stripped.uninstall()?;
    let was_created = receipt.is_some_and(|receipt| receipt.original.is_none());
    let is_emptied = stripped.document != patched.document && stripped.document.body().trim() == "{}";
    Ok((!(was_created && is_emptied)).then_some(stripped.document))
}
