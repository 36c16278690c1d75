//! A release folder, as `scripts/package` makes it: a manifest, `SHA256SUMS` and one archive for each target.

use std::cmp::Ordering;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use self_update::backends::manifest::parse_manifest;
use self_update::version::cmp_versions;
use self_update::{Checksum, Extract, ReleaseAsset, VerifyingKey};
use sha2::{Digest, Sha256};

use super::http::{self, Client};
use crate::env::{self, BINARY_NAME, Env};
use crate::error::hinted;

const MAX_LIST_BYTES: u64 = 4 << 20;
const MAX_ARCHIVE_BYTES: u64 = 256 << 20;

pub struct Source {
    address: String,
    client: Client,
}

/// The archive of one version for this machine.
pub struct Release {
    pub version: String,
    asset: ReleaseAsset,
}

/// An archive whose checksum is right.
pub struct Archive {
    name: String,
    bytes: Vec<u8>,
}

impl Source {
    pub fn find(env: &Env) -> Result<Self> {
        let address = env.var("CTX_RELEASE_URL").or(env::built_in_address());
        let address = address.ok_or_else(|| {
            hinted(
                "this build of ctx has no release address",
                "get the newer source and run `cargo run --release -- install` in it, or set CTX_RELEASE_URL",
            )
        })?;
        if !http::is_protected(address) {
            return Err(hinted(
                format!("the release address {} is not HTTPS", http::shown(address)),
                "set CTX_RELEASE_URL to an https:// address; http:// is for loopback only",
            ));
        }
        Ok(Self { address: address.trim_end_matches('/').to_owned(), client: Client::new(env) })
    }

    fn list(&self, name: &str) -> Result<(String, String)> {
        let url = format!("{}/{name}", self.address);
        let bytes = self.client.get(&url, MAX_LIST_BYTES, |_, _| {})?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), url))
    }

    pub fn newest(&self) -> Result<Release> {
        let (manifest, url) = self.list("manifest.json")?;
        let releases =
            parse_manifest(&manifest, &url).with_context(|| format!("could not read {}", http::shown(&url)))?;
        let newest = releases
            .iter()
            .max_by(|a, b| compare(a.version(), b.version()))
            .with_context(|| format!("{} lists no release", http::shown(&url)))?;
        let (version, target) = (newest.version(), self_update::get_target());
        // A signature covers the archive's name, so an old archive cannot be passed off as this version.
        let asset = runnable_targets(target).into_iter().find_map(|target| {
            newest.assets().iter().find(|asset| asset.name() == format!("ctx-{version}-{target}.tar.gz"))
        });
        let asset = asset.with_context(|| format!("release {version} has no build for {target}"))?;
        Ok(Release { version: version.to_owned(), asset: asset.clone() })
    }

    pub fn download(&self, release: &Release, progress: impl FnMut(u64, Option<u64>)) -> Result<Archive> {
        let name = release.asset.name();
        let listed = Checksum::from_sums_file(&self.list("SHA256SUMS")?.0, name)
            .with_context(|| format!("could not find the checksum of {name}"))?;
        let in_manifest = release.asset.digest().map(Checksum::parse_digest).transpose()?;
        let bytes = self.client.get(release.asset.download_url(), MAX_ARCHIVE_BYTES, progress)?;
        let actual = format!("{:x}", Sha256::digest(&bytes));
        let agrees = |expected| matches!(expected, Checksum::Sha256(hex) if hex.eq_ignore_ascii_case(&actual));
        ensure!(agrees(listed) && in_manifest.is_none_or(agrees), "the checksum of {name} does not match");
        Ok(Archive { name: name.to_owned(), bytes })
    }
}

impl Archive {
    /// Checks the signature, if this build has a key, and unpacks the binary into `folder`.
    pub fn unpack(&self, folder: &Path) -> Result<PathBuf> {
        let (file, name) = (folder.join(&self.name), &self.name);
        fs::write(&file, &self.bytes).with_context(|| format!("could not write {}", file.display()))?;
        self_update::verify_signature(&file, &parse_keys(PUBLIC_KEYS)?)
            .with_context(|| format!("could not verify the signature of {name}"))?;
        Extract::from_source(&file)
            .extract_file(folder, BINARY_NAME)
            .with_context(|| format!("could not unpack {name}"))?;
        Ok(folder.join(BINARY_NAME))
    }
}

/// Both are valid: one is the crate's, and `parse_manifest` drops any other kind.
pub fn compare(a: &str, b: &str) -> Ordering {
    cmp_versions(a, b).unwrap_or(Ordering::Equal)
}

/// `target`, then the published target that runs wherever it does. Windows on Arm emulates x64.
fn runnable_targets(target: &str) -> [String; 2] {
    let published = match target.split_once('-') {
        Some(("x86_64" | "aarch64", system)) if system.contains("windows") => "x86_64-pc-windows-msvc".to_owned(),
        _ => target.replace("-linux-gnu", "-linux-musl"),
    };
    [target.to_owned(), published]
}

/// Ed25519 keys in hex. There may be several, so that one can be retired.
const PUBLIC_KEYS: &str = match option_env!("CTX_BUILD_PUBLIC_KEY") {
    Some(keys) => keys,
    None => "",
};

pub fn checks_signatures() -> bool {
    !PUBLIC_KEYS.trim().is_empty()
}

fn parse_keys(keys: &str) -> Result<Vec<VerifyingKey>> {
    let parse = |hex: &str| {
        let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        (0..hex.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    keys.split_whitespace().map(|hex| parse(hex).context("this build's public key is not 64 hex digits")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_from_source_updates_to_the_published_one_that_runs_there() {
        for (own, published) in [
            ("aarch64-pc-windows-msvc", "x86_64-pc-windows-msvc"),
            ("x86_64-pc-windows-gnu", "x86_64-pc-windows-msvc"),
            ("i686-pc-windows-msvc", "i686-pc-windows-msvc"),
            ("aarch64-unknown-linux-gnu", "aarch64-unknown-linux-musl"),
            ("aarch64-apple-darwin", "aarch64-apple-darwin"),
        ] {
            assert_eq!(runnable_targets(own), [own, published]);
        }
    }

    #[test]
    fn a_damaged_key_is_an_error_and_not_the_absence_of_one() {
        assert_eq!(parse_keys(&format!("{} {}\n", "0a".repeat(32), "FF".repeat(32))).unwrap(), [[10; 32], [255; 32]]);
        assert!(parse_keys("").unwrap().is_empty());
        for damaged in ["0a".repeat(31), "0a".repeat(32) + "0", "zz".repeat(32), "é".repeat(32)] {
            assert!(parse_keys(&damaged).is_err(), "{damaged}");
        }
    }
}
