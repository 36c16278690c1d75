//! One change to one settings file: worked out as a value, then applied under the host's lock.

use std::fs;

use anyhow::{Context, Result};

use super::entries::{Patched, Wanted};
use super::receipt::Receipt;
use super::{Target, backup, digest};
use crate::env::Dirs;
use crate::error::hinted;
use crate::host::wiring;
use crate::settings::Document;
use crate::settings::file::{self, HostLock};

#[derive(Clone)]
pub struct Edit {
    pub target: Target,
    /// `None` uninstalls.
    pub wanted: Option<Wanted>,
    /// The file's text, where it exists.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The receipt as it is on disk, and as it will be.
    pub old_receipt: Option<Receipt>,
    pub receipt: Option<Receipt>,
}

impl Edit {
    /// Reads the file and works out the change. Nothing is written.
    pub fn prepare(target: &Target, wanted: Option<Wanted>, dirs: &Dirs) -> Result<Self> {
        let edit = Self::between(target, wanted, file::read(&target.path)?, Receipt::find(dirs, &target.path))?;
        match file::obstacle(&target.path).filter(|_| edit.before != edit.after) {
            Some(reason) => {
                Err(hinted(format!("could not change {}: {reason}", target.path.display()), edit.by_hand()))
            }
            None => Ok(edit),
        }
    }

    /// The change that takes `document` to what is `wanted`.
    pub fn between(
        target: &Target,
        wanted: Option<Wanted>,
        document: Option<Document>,
        old_receipt: Option<Receipt>,
    ) -> Result<Self> {
        let before = document.as_ref().map(Document::text);
        let failed = || format!("could not change {}", target.path.display());
        let mut patched = match &old_receipt {
            Some(receipt) => Patched {
                document: document.unwrap_or_default(),
                original: receipt.original.as_deref().and_then(|text| Document::parse(text).ok()).unwrap_or_default(),
                chained: receipt.chained.clone(),
                claims: receipt.claims.clone(),
            },
            None => Patched::unrecorded(document.unwrap_or_default()),
        };
        let original = before
            .as_deref()
            .map(|text| without_ctx(text, &patched, old_receipt.as_ref()))
            .transpose()
            .with_context(failed)?
            .flatten();
        let Some(entries) = &wanted else {
            return Ok(Self { target: target.clone(), wanted, before, after: original, old_receipt, receipt: None });
        };

        let wrong = wiring::wrong_shapes(&patched.document, target.host.profile());
        if !wrong.is_empty() {
            return Err(hinted(
                format!("{}: {}", failed(), wrong.join("; ")),
                "correct or remove those keys, then run the command again",
            ));
        }
        patched.original = Document::parse(original.as_deref().unwrap_or_default())?;
        patched
            .install(target.host.profile(), entries)
            .map_err(|error| hinted(format!("{}: {error:#}", failed()), "correct that, then run the command again"))?;
        let after = Some(patched.document.text()).filter(|text| before.is_some() || !text.is_empty());
        if after.as_ref().is_some_and(|text| text.len() as u64 > file::MAX_BYTES) {
            return Err(hinted(
                format!("{}: it would grow past the limit of 16 MiB", failed()),
                "make the file smaller",
            ));
        }
        let receipt = Receipt {
            host: target.host.profile().name.to_owned(),
            scope: target.scope,
            path: target.path.clone(),
            original,
            // Both, because a kill may come between saving the receipt and writing the file.
            written: [&before, &after].into_iter().flatten().map(digest).collect(),
            has_line: super::entries::has_line(&patched.document),
            chained: patched.chained,
            claims: patched.claims,
            created_folder: old_receipt
                .as_ref()
                .map_or_else(|| !target.path.with_file_name("").exists(), |receipt| receipt.created_folder),
        };
        Ok(Self { target: target.clone(), wanted, before, after, old_receipt, receipt: Some(receipt) })
    }

    /// Whether applying it would do anything, if only to tidy up after a killed run.
    pub fn is_needed(&self) -> bool {
        self.before != self.after || (self.wanted.is_none() && self.old_receipt.is_some())
    }

    /// The caller holds the setup lock.
    pub fn apply(&self, dirs: &Dirs) -> Result<()> {
        let path = &self.target.path;
        let created_folder =
            self.receipt.as_ref().or(self.old_receipt.as_ref()).is_some_and(|receipt| receipt.created_folder);
        if self.before != self.after || HostLock::is_present(path) {
            let _lock = HostLock::take(path)?;
            file::retry_while_changing(path, || {
                let mut edit = Self::prepare(&self.target, self.wanted.clone(), dirs)?;
                if edit.before == edit.after {
                    return Ok(true);
                }
                if let Some(before) = &edit.before {
                    backup::take(
                        dirs,
                        path,
                        before.as_bytes(),
                        if edit.wanted.is_some() { "install" } else { "uninstall" },
                    )?;
                }
                if let Some(receipt) = &mut edit.receipt {
                    receipt.created_folder = created_folder;
                    receipt.save(dirs)?;
                }
                file::swap(path, edit.before.as_deref().map(str::as_bytes), edit.after.as_deref().map(str::as_bytes))
            })?;
        }
        if self.wanted.is_none() {
            if let Some(folder) = path.parent().filter(|_| created_folder) {
                // Fails, as it should, if anything else is in there.
                let _ = fs::remove_dir(folder);
            }
            Receipt::discard(dirs, path)?;
        }
        Ok(())
    }

    /// The change as a diff, with control characters made harmless.
    pub fn diff(&self) -> Vec<String> {
        crate::text::diff(self.before.as_deref().unwrap_or_default(), self.after.as_deref().unwrap_or_default())
    }

    fn by_hand(&self) -> String {
        format!("make this change where the file is managed, then run the command again:\n{}", self.diff().join("\n"))
    }
}

/// The file with ctx taken out; `None` if nothing but ctx was ever in it.
fn without_ctx(text: &str, patched: &Patched, receipt: Option<&Receipt>) -> Result<Option<String>> {
    // The saved bytes are right only while nobody else has changed the file.
    if let Some(receipt) = receipt.filter(|receipt| receipt.written.contains(&digest(text))) {
        return Ok(receipt.original.clone());
    }
    let mut stripped = patched.clone();
    stripped.uninstall()?;
    let stripped = stripped.document.text();
    let was_created = receipt.is_some_and(|receipt| receipt.original.is_none());
    let is_emptied = stripped != text && stripped.trim() == "{}";
    Ok((!(was_created && is_emptied)).then_some(stripped))
}
