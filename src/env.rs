//! The environment: variables, the clock and ctx's own folders. A command captures it once and passes it down.

use std::ffi::{OsStr, OsString};
use std::path::{MAIN_SEPARATOR, MAIN_SEPARATOR_STR, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::error::hinted;

pub const BINARY_NAME: &str = if cfg!(windows) { "ctx.exe" } else { "ctx" };

/// The release folder of the workflow that made this build.
pub fn built_in_address() -> Option<&'static str> {
    option_env!("CTX_BUILD_RELEASE_URL").filter(|address| !address.is_empty())
}

pub fn is_truthy(value: &str) -> bool {
    ["1", "true", "yes", "on"].iter().any(|yes| value.trim().eq_ignore_ascii_case(yes))
}

/// Milliseconds since the Unix epoch, for work that takes too long to go by [`Env::now_ms`].
pub fn clock_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// It has no `Debug`, because the variables include API keys.
#[derive(Clone, Default)]
pub struct Env {
    pub home: PathBuf,
    /// The home folder by Windows' own account, whatever USERPROFILE says. With CTX_HOME set ctx asks the system for
    /// no folder, so that a scratch home stays apart from the real one.
    pub system_home: Option<PathBuf>,
    pub config: PathBuf,
    /// Receipts and backups: what must survive.
    pub data: PathBuf,
    /// Readings, caches and the log: what can be rebuilt.
    pub state: PathBuf,
    /// The time of the capture, in milliseconds since the Unix epoch.
    pub now_ms: u64,
    /// The user has asked to see settings whole.
    pub shows_secrets: bool,
    variables: Vec<(OsString, OsString)>,
}

impl Env {
    pub fn capture() -> Result<Self> {
        let no_home = || hinted("could not find your home folder", "set HOME and try again");
        let home = std::env::home_dir().filter(|home| home.is_absolute()).ok_or_else(no_home)?;
        let env = Self { home, now_ms: clock_ms(), variables: std::env::vars_os().collect(), ..Self::default() };
        if let Some(root) = env.path_var("CTX_HOME") {
            return Ok(env.with_own_folder(&root));
        }
        let project = directories::ProjectDirs::from("", "", "ctx-aware").ok_or_else(no_home)?;
        let data = project.data_local_dir().to_owned();
        let state = project.state_dir().map_or_else(|| data.join("state"), Path::to_owned);
        let system_home = directories::BaseDirs::new().map(|folders| folders.home_dir().to_owned());
        Ok(Self { system_home, config: project.config_dir().to_owned(), data, state, ..env })
    }

    pub fn with_own_folder(self, root: &Path) -> Self {
        Self { config: root.to_owned(), data: root.to_owned(), state: root.join("state"), ..self }
    }

    pub fn with_variable(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut env = self.clone();
        env.variables.insert(0, (name.into(), value.as_ref().to_owned()));
        env
    }

    /// An empty variable counts as unset.
    fn raw_var(&self, name: &str) -> Option<&OsStr> {
        let is_named = |key: &OsString| if cfg!(windows) { key.eq_ignore_ascii_case(name) } else { key == name };
        self.variables
            .iter()
            .find(|(key, _)| is_named(key))
            .map(|(_, value)| &**value)
            .filter(|value| !value.is_empty())
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.raw_var(name)?.to_str()
    }

    pub fn path_var(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.raw_var(name)?).ok()
    }

    /// The off switch for one run of a host.
    pub fn is_disabled(&self) -> bool {
        self.var("CTX_DISABLE").is_some_and(is_truthy)
    }

    /// The folders on PATH. Relative entries are skipped: they would let a repository supply a program.
    pub fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(self.raw_var("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute())
    }

    pub fn which(&self, program: &str) -> Option<PathBuf> {
        let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
        self.search_path()
            .flat_map(|folder| endings.iter().map(move |ending| folder.join(format!("{program}{ending}"))))
            .find(|path| crate::platform::is_executable(path))
    }

    /// `path` as people write it, with `~` for the home folder. Both PowerShell and Git Bash take `~/`.
    pub fn show(&self, path: &Path) -> String {
        let shown = match path.strip_prefix(&self.home) {
            Ok(rest) => format!("~/{}", rest.to_string_lossy().replace(MAIN_SEPARATOR, "/")),
            Err(_) => path.to_string_lossy().replace('/', MAIN_SEPARATOR_STR),
        };
        crate::text::printable(&shown)
    }
}
