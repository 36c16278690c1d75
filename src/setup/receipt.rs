//! The record of what ctx owns: one receipt for each settings file that it patched and each set of files that it wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::stored::{self, Unknown};
use crate::budget::is_default;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::{atomic, digest, has_extension, is_same_file, key_of, list, resolve, settings};
use crate::host::json_hooks::Trim;
use crate::host::{self, Scope, Site};
use crate::jsonc::Document;
use crate::platform;

const PATCH: &str = "json";
const FILES: &str = "files";
/// The only names that the stored field `claims` may hold. Every other is stored in `later_claims`.
pub const BASIC_CLAIMS: [&str; 3] = ["token_reminder", "output_style", "notes_permission"];

pub(super) fn folder(env: &Env) -> PathBuf {
    env.data.join("receipts")
}

fn file(site: &Site, extension: &str, env: &Env) -> PathBuf {
    folder(env).join(key_of(&site.path)).with_extension(extension)
}

/// What ctx did to one settings file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(flatten)]
    pub site: Site,
    /// The file without ctx, with the user's edits up to the last install. `None` if ctx created it.
    pub original: Option<String>,
    /// Digests of the texts that differ from `original` by ctx's changes alone. The last is the newest.
    pub written: Vec<String>,
    pub has_line: bool,
    /// The command that ctx's status line was given to keep.
    pub chained: Option<String>,
    #[serde(flatten, with = "claim_names")]
    pub claims: BTreeSet<String>,
    /// What `ctx trim` has switched off and `ctx limit` has set, in that order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trims: Vec<Trim>,
    /// When each of those was made, by its item, in Unix seconds. Earlier releases did not record it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub trimmed_at: BTreeMap<String, u64>,
    /// ctx was never installed here: the receipt goes with the last trim.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_for_trims: bool,
    /// Where ctx is installed too: the file before the first trim, and the digest of what the trims have made of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub untrimmed: Option<(String, String)>,
    pub created_folder: bool,
    /// The entries were there first, so what ctx's settings replaced is not known.
    #[serde(default)]
    pub is_adopted: bool,
    /// Identifies the file's folder after it has been renamed.
    #[serde(default)]
    pub folder_id: Option<String>,
    /// Where it was loaded from. After a rename that is under the old path's name.
    #[serde(skip)]
    pub stored_at: Option<PathBuf>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// How a side file's receipt is stored. A release that cannot edit such a file neither uses nor purges this.
#[derive(Serialize, Deserialize)]
struct OfSideFile {
    side_file: Receipt,
}

fn load_patch(path: &Path) -> Option<Receipt> {
    let of_side_file = || Some(stored::load::<OfSideFile>(path).ok()??.side_file);
    stored::load::<Receipt>(path).ok().flatten().or_else(of_side_file)
}

/// Stores the one set of claims as its two fields.
mod claim_names {
    use super::{BASIC_CLAIMS, BTreeSet, Deserialize, Serialize};

    #[derive(Serialize, Deserialize)]
    struct Stored {
        claims: BTreeSet<String>,
        #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
        later_claims: BTreeSet<String>,
    }

    pub fn serialize<S: serde::Serializer>(names: &BTreeSet<String>, serializer: S) -> Result<S::Ok, S::Error> {
        let (claims, later_claims) = names.iter().cloned().partition(|name| BASIC_CLAIMS.contains(&&**name));
        Stored { claims, later_claims }.serialize(serializer)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<String>, D::Error> {
        Stored::deserialize(deserializer).map(|stored| &stored.claims | &stored.later_claims)
    }
}

impl Receipt {
    pub fn save(&mut self, env: &Env) -> Result<()> {
        let path = file(&self.site, PATCH, env);
        self.folder_id = platform::folder_id(&self.site.path.with_file_name(""));
        if self.site.is_side_file() {
            stored::store(&path, &OfSideFile { side_file: self.clone() })?;
        } else {
            stored::store(&path, self)?;
        }
        self.stored_at.replace(path.clone()).filter(|old| *old != path).map_or(Ok(()), |old| atomic::remove(&old))
    }

    /// Whether the folder in which ctx changed the file may now be elsewhere. A new project may have taken its
    /// name, but an exact copy under that name keeps the receipt.
    fn is_lost(&self) -> bool {
        let path = &self.site.path;
        let is_intact = || settings::peek(path).is_some_and(|file| self.written.last() == Some(&digest(file.text())));
        let is_replaced = || self.folder_id.is_some() && !self.has_folder_of(path) && !is_intact();
        !path.exists() || (self.site.scope != Scope::User && is_replaced())
    }

    /// Whether `settings` is in the folder that this receipt was saved for, under whatever name.
    fn has_folder_of(&self, settings: &Path) -> bool {
        self.folder_id.as_ref().is_some_and(|id| platform::has_folder_id(&settings.with_file_name(""), id))
    }

    /// The trims that the user has not taken out of `document` since.
    pub fn trims_in<'r>(&'r self, document: &'r Document) -> impl Iterator<Item = &'r Trim> {
        self.trims.iter().filter(|trim| trim.setting.place_in(document).is_some())
    }

    pub fn discard(&self) -> Result<()> {
        self.stored_at.iter().try_for_each(|path| atomic::remove(path))
    }
}

/// Which files ctx wrote below one folder.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FilesReceipt {
    /// Each file's digests: the present one, and during a change the one before.
    pub files: BTreeMap<String, Vec<String>>,
    pub created_parent: bool,
    /// The folder was there before ctx.
    #[serde(default)]
    pub had_folder: bool,
    /// Absent in a receipt that lies in the folder itself, which may travel or be shared by two accounts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl FilesReceipt {
    /// A receipt is named after the site's path as it was spelled at the first install, which may not be as it is now.
    pub fn path(site: &Site, env: &Env) -> PathBuf {
        let as_spelled = file(site, FILES, env);
        let is_of_the_site = |path: &PathBuf| {
            let own = stored::load::<Self>(path).ok().flatten().and_then(|receipt| receipt.site);
            own.is_some_and(|own| own.host == site.host && is_same_file(&own.path, &site.path))
        };
        if as_spelled.exists() {
            return as_spelled;
        }
        list(&folder(env)).filter(|path| has_extension(path, FILES)).find(is_of_the_site).unwrap_or(as_spelled)
    }
}

/// Whether a file in the folder of receipts is one.
pub(super) fn is_own(path: &Path) -> bool {
    load_patch(path).is_some() || matches!(stored::load::<FilesReceipt>(path), Ok(Some(_)))
}

/// The settings file of the receipt at `path`, if a later ctx wrote it: in a later format, or for an unknown host.
/// It is the receipt's own path if the format does not say.
fn subject_of_a_later_receipt(path: &Path) -> Option<PathBuf> {
    let record = stored::read(path).ok()??;
    let site = record.get("site").and_then(|site| site.as_object()).unwrap_or(&record);
    let field = |name: &str| site.get(name)?.as_str();
    let is_later = stored::has_later_version(&record) || field("host").is_some_and(|name| host::named(name).is_none());
    (is_later && path.file_stem().is_some_and(is_key)).then(|| field("path").map_or(path, Path::new).to_owned())
}

/// Whether a file's name is the hash that stands for a path.
pub(super) fn is_key(name: &std::ffi::OsStr) -> bool {
    name.len() == 16 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
}

/// The refusal for a site that a later ctx has set up.
pub(super) fn left_to_a_later_ctx(settings: &Path) -> anyhow::Error {
    let message = format!("could not change {}: it was set up by a later release of ctx", settings.display());
    hinted(message, "run `ctx update`, then run the command again")
}

/// Every receipt in ctx's folder. One that cannot be read counts as none: entries say enough to be removed without.
#[derive(Default)]
pub struct Receipts {
    /// By the real path of the settings file, which two accounts may share through a link.
    patches: BTreeMap<PathBuf, Receipt>,
    sites_with_files: Vec<Site>,
    /// The keys of the receipts that followed a move, in that order: one may take the name that another has left.
    moved: Vec<PathBuf>,
    /// The receipts that only a later ctx can read, each with its settings file.
    later: BTreeMap<PathBuf, PathBuf>,
}

impl Receipts {
    /// `here` are files that a moved project's receipt may turn out to belong to.
    pub fn load(env: &Env, here: &[Site]) -> Self {
        let mut receipts = Self::default();
        for path in list(&folder(env)).collect::<BTreeSet<_>>() {
            if let (true, Ok(Some(receipt))) = (has_extension(&path, FILES), stored::load::<FilesReceipt>(&path)) {
                receipts.sites_with_files.extend(receipt.site);
            } else if let (true, Some(receipt)) = (has_extension(&path, PATCH), load_patch(&path)) {
                receipts.patches.insert(resolve(&receipt.site.path), Receipt { stored_at: Some(path), ..receipt });
            } else if let Some(settings) = subject_of_a_later_receipt(&path) {
                receipts.later.insert(path, settings);
            }
        }
        receipts.follow_moves(here);
        receipts
    }

    pub fn of(&self, settings: &Path) -> Option<&Receipt> {
        self.patches.get(&resolve(settings))
    }

    pub fn is_for_a_later_ctx(&self, settings: &Path) -> bool {
        let key = key_of(settings);
        self.later.iter().any(|(receipt, subject)| {
            receipt.file_stem().is_some_and(|stem| *stem == *key) || resolve(subject) == resolve(settings)
        })
    }

    /// The settings files that a later ctx has set up.
    pub fn left_to_a_later_ctx(&self) -> impl Iterator<Item = &PathBuf> {
        self.later.values()
    }

    /// The receipt of `settings`, unless it records trims alone.
    pub fn of_install(&self, settings: &Path) -> Option<&Receipt> {
        self.of(settings).filter(|receipt| !receipt.is_for_trims)
    }

    pub fn has_an_install(&self) -> bool {
        !self.sites_with_files.is_empty() || self.patches.values().any(|receipt| !receipt.is_for_trims)
    }

    pub fn all(&self) -> impl Iterator<Item = &Receipt> {
        self.patches.values()
    }

    /// The sites on record, but for side files.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.all().map(|receipt| &receipt.site).filter(|site| !site.is_side_file()).chain(&self.sites_with_files)
    }

    pub fn side_files(&self) -> impl Iterator<Item = &Site> {
        self.all().map(|receipt| &receipt.site).filter(|site| site.is_side_file())
    }

    /// Under the setup lock, before anything else is saved: a receipt for the old path would overwrite one that moved.
    pub fn record_moves(&mut self, env: &Env) -> Result<()> {
        self.moved.iter().try_for_each(|key| self.patches.get_mut(key).map_or(Ok(()), |receipt| receipt.save(env)))
    }

    /// Gives each receipt that is lost to the file that it has become, if that is here or a rename away.
    fn follow_moves(&mut self, here: &[Site]) {
        let mut lost: Vec<_> = self.patches.keys().filter(|path| self.patches[*path].is_lost()).cloned().collect();
        let gaps: BTreeSet<_> = lost.iter().filter_map(|path| split_where_renamed(&self.patches[path].site)).collect();
        let renamed =
            gaps.iter().flat_map(|(above, below)| list(above).map(move |sibling| (sibling.join(below), false)));
        let places: Vec<_> = here.iter().map(|site| (site.path.clone(), true)).chain(renamed).collect();
        for (place, is_here) in places {
            let is_free = !lost.is_empty() && self.of(&place).is_none();
            let Some(bytes) = is_free.then(|| settings::read_bytes(&place).ok()?).flatten() else { continue };
            let digest = digest(bytes);
            let is_same_folder = |receipt: &Receipt| receipt.has_folder_of(&place);
            // Another clone has the same committed text, so elsewhere the text proves little.
            let is_same_text = |receipt: &Receipt| {
                receipt.written.last() == Some(&digest)
                    && !receipt.site.path.exists()
                    && (is_here || (receipt.folder_id.is_none() && receipt.site.scope == Scope::Local))
            };
            let find = |fits: &dyn Fn(&Receipt) -> bool| {
                lost.iter().position(|old| old.file_name() == place.file_name() && fits(&self.patches[old]))
            };
            if let Some(index) = find(&is_same_folder).or_else(|| find(&is_same_text))
                && let Some(mut receipt) = self.patches.remove(&lost.swap_remove(index))
            {
                receipt.site.path.clone_from(&place);
                self.patches.insert(resolve(&place), receipt);
                self.moved.push(resolve(&place));
            }
        }
    }
}

/// What lies above the folder that may have been renamed, and what lay below it. That is the first missing
/// folder on the way to the site's file, or its project if that is there.
fn split_where_renamed(site: &Site) -> Option<(PathBuf, PathBuf)> {
    let folders = || site.path.ancestors().skip(1);
    let project = site.project().filter(|project| project.exists());
    let renamed = project.or_else(|| folders().take_while(|folder| !folder.exists()).last())?;
    Some((renamed.parent()?.to_owned(), site.path.strip_prefix(renamed).ok()?.to_owned()))
}
