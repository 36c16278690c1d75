//! The npm package or the wheel that brought a binary.
//!
//! A package keeps a label beside its binary. Entries never name that binary, because npx and uvx run it from a
//! cache: they name a copy, whose origin is recorded in ctx's own folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::stored;
use crate::env::Env;
use crate::fs::atomic;

const LABEL: &str = "ctx-package.json";

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "registry", rename_all = "lowercase")]
pub enum Package {
    Npm,
    Pypi,
}

impl Package {
    pub fn holding(program: &Path) -> Option<Self> {
        stored::load(&crate::platform::real_path(program).ok()?.with_file_name(LABEL)).ok()?
    }

    pub(super) fn origin_file(env: &Env) -> PathBuf {
        env.data.join("ctx-origin.json")
    }

    /// The package from which `ctx install` last copied the binary.
    pub fn origin(env: &Env) -> Option<Self> {
        stored::load(&Self::origin_file(env)).ok()?
    }

    pub fn record_origin(origin: Option<Self>, env: &Env) -> Result<()> {
        match origin {
            _ if stored::is_later(&Self::origin_file(env)) => Ok(()),
            Some(package) => stored::store(&Self::origin_file(env), &package),
            None if Self::origin(env).is_some() => atomic::remove(&Self::origin_file(env)),
            None => Ok(()),
        }
    }

    /// What replaces the installed copy with the registry's newest.
    pub fn update_command(self) -> &'static str {
        match self {
            Self::Npm => "`npx ctx-aware@latest install --refresh`",
            Self::Pypi => {
                "`uvx ctx-aware@latest install --refresh` (or upgrade it with pip, and run `ctx-aware install --refresh`)"
            }
        }
    }
}
