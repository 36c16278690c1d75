//! The one reader of the environment: variables, the clock and ctx's own folders.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::error::hinted;

pub const BINARY_NAME: &str = if cfg!(windows) { "ctx.exe" } else { "ctx" };

/// A variable's value. An empty one counts as unset.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn path_var(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).and_then(|value| std::path::absolute(value).ok())
}

pub fn is_truthy(value: &str) -> bool {
    ["1", "true", "yes", "on"].iter().any(|yes| value.trim().eq_ignore_ascii_case(yes))
}

/// The off switch for one run of a host.
pub fn is_disabled() -> bool {
    var("CTX_DISABLE").is_some_and(|value| is_truthy(&value))
}

/// Milliseconds since the Unix epoch.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

pub fn search_path() -> Vec<PathBuf> {
    std::env::var_os("PATH").map(|path| std::env::split_paths(&path).collect()).unwrap_or_default()
}

/// Where PATH finds `program`. Relative entries are skipped: they would let a repository supply it.
pub fn which(program: &str) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
    search_path()
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| endings.iter().map(move |ending| folder.join(format!("{program}{ending}"))))
        .find(|path| crate::platform::is_executable(path))
}

/// The files in one of ctx's folders that have a name of ctx's making. CTX_HOME may be a folder that others use.
pub fn own_files(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default();
        let key = stem.rsplit('-').next().unwrap_or_default();
        ([6, 16].contains(&key.len()) && key.bytes().all(|digit| digit.is_ascii_hexdigit()))
            || ["ctx", "swept"].contains(&stem)
    })
}

/// The user's home and ctx's own folders.
#[derive(Debug, Clone)]
pub struct Dirs {
    pub home: PathBuf,
    pub config: PathBuf,
    /// Receipts and backups: what must survive.
    pub data: PathBuf,
    /// Readings, caches and the log: what can be rebuilt.
    pub state: PathBuf,
}

impl Dirs {
    pub fn find() -> Result<Self> {
        let no_home = || hinted("could not find your home folder", "set HOME and try again");
        let home = std::env::home_dir().filter(|home| home.is_absolute()).ok_or_else(no_home)?;
        if let Some(root) = path_var("CTX_HOME") {
            return Ok(Self { home, state: root.join("state"), config: root.clone(), data: root });
        }
        let project = directories::ProjectDirs::from("", "", "ctx-aware").ok_or_else(no_home)?;
        let data = project.data_local_dir().to_owned();
        let state = project.state_dir().map_or_else(|| data.join("state"), Path::to_owned);
        Ok(Self { home, config: project.config_dir().to_owned(), data, state })
    }

    /// `path` as people write it, with `~` for the home folder.
    pub fn show(&self, path: &Path) -> String {
        let shown = match path.strip_prefix(&self.home) {
            Ok(rest) => Path::new("~").join(rest),
            Err(_) => path.to_owned(),
        };
        crate::text::printable(&shown.to_string_lossy())
    }
}
