//! Where the binary lives, so that installed entries keep working when a checkout or a version is gone.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::env::{self, BINARY_NAME, Dirs};
use crate::platform;
use crate::settings::atomic::{self, Access};

/// Every build contains its own folder name.
const SIGNATURE: &[u8] = b"ctx-aware";

/// Parts of a path that show who put a program there, with the command that updates it.
const MANAGERS: [(&str, &str); 7] = [
    ("/cellar/", "`brew upgrade ctx-aware`"),
    ("/nix/store/", "`nix profile upgrade ctx-aware`"),
    ("/scoop/", "`scoop update ctx-aware`"),
    ("/winget/", "`winget upgrade ctx-aware`"),
    ("/chocolatey/", "`choco upgrade ctx-aware`"),
    ("/mise/installs/", "`mise upgrade`"),
    ("/snap/", "`snap refresh`"),
];

/// How to update `program`, if a package manager owns it.
pub fn manager_of(program: &Path) -> Option<&'static str> {
    let program = program.canonicalize().ok()?;
    let spelled = program.to_string_lossy().replace('\\', "/").to_lowercase();
    let cargo_list = program.parent()?.with_file_name(".crates.toml");
    if fs::read_to_string(cargo_list).is_ok_and(|list| list.contains("\"ctx-aware ")) {
        return Some("`cargo install --force`, from the same source as before");
    }
    let system = spelled.starts_with("/usr/bin/").then_some("your system's package manager");
    MANAGERS.iter().find(|(part, _)| spelled.contains(part)).map(|(_, command)| *command).or(system)
}

/// What `ctx update` says in a packager's build.
#[cfg(not(feature = "update"))]
pub fn no_updater() -> anyhow::Error {
    let manager = std::env::current_exe().ok().and_then(|program| manager_of(&program));
    crate::error::hinted(
        "this build of ctx has no updater",
        format!("update it with {}, then run `ctx install --refresh`", manager.unwrap_or("whatever installed it")),
    )
}

pub fn is_ctx(program: &Path) -> bool {
    platform::read_bounded(program, 1 << 30)
        .ok()
        .flatten()
        .is_some_and(|bytes| !bytes.starts_with(b"#!") && memchr::memmem::find(&bytes, SIGNATURE).is_some())
}

/// Where ctx puts itself: the usual place, and the one for when another program has its name.
fn own_places(dirs: &Dirs) -> [PathBuf; 2] {
    [dirs.home.join(".local").join("bin").join(BINARY_NAME), dirs.data.join("bin").join(BINARY_NAME)]
}

/// The copies that ctx has placed.
pub fn placed(dirs: &Dirs) -> Vec<PathBuf> {
    own_places(dirs)
        .into_iter()
        .filter(|path| !path.is_symlink() && manager_of(path).is_none() && is_ctx(path))
        .collect()
}

#[derive(Debug, Clone)]
pub struct Placement {
    /// The path that entries name.
    pub path: PathBuf,
    /// The running binary, if it has to be copied there.
    pub source: Option<PathBuf>,
}

impl Placement {
    pub fn choose(dirs: &Dirs) -> Result<Self> {
        let running = std::env::current_exe().context("could not find the running binary")?;
        if manager_of(&running).is_some() {
            // A manager's stable name is the link on PATH; what it points to changes with each version.
            let links = env::search_path().into_iter().map(|folder| folder.join(BINARY_NAME));
            let is_cargos = running.parent().is_some_and(|bin| bin.with_file_name(".crates.toml").exists());
            let mut stable = is_cargos.then(|| running.clone()).into_iter().chain(links);
            if let Some(path) = stable.find(|link| {
                link.is_absolute() && !link.starts_with("/nix/store") && super::is_same_file(link, &running)
            }) {
                return Ok(Self { path, source: None });
            }
        }
        let [usual, fallback] = own_places(dirs);
        let is_taken = usual.symlink_metadata().is_ok() && !is_ctx(&usual);
        let path = if is_taken || fallback.exists() { fallback } else { usual };
        // A link there is the user's own arrangement.
        let is_current = path.is_symlink() || (platform::is_executable(&path) && has_same_bytes(&path, &running));
        Ok(Self { path, source: (!is_current).then_some(running) })
    }

    pub fn apply(&self) -> Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        let bytes = fs::read(source).with_context(|| format!("could not read {}", source.display()))?;
        atomic::write(&self.path, &bytes, Access::Executable)
    }

    /// What to type to run it.
    pub fn typed(&self, dirs: &Dirs) -> String {
        if env::which("ctx").is_some_and(|found| is_ctx(&found)) { "ctx".to_owned() } else { dirs.show(&self.path) }
    }

    /// Whether its folder is on PATH.
    pub fn is_on_path(&self) -> bool {
        let is_own_folder = |folder: &PathBuf| super::is_same_file(&folder.join(BINARY_NAME), &self.path);
        env::search_path().iter().any(is_own_folder)
    }
}

fn has_same_bytes(a: &Path, b: &Path) -> bool {
    let length = |path| fs::metadata(path).map(|file| file.len()).ok();
    super::is_same_file(a, b) || (length(a) == length(b) && fs::read(a).ok() == fs::read(b).ok())
}

/// The folder that keeps the binary which an update replaced.
pub fn previous(dirs: &Dirs) -> PathBuf {
    dirs.data.join("previous")
}
