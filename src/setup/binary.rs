//! Where the binary lives, so that installed entries keep working when a checkout or a version is gone.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use semver::Version;

use super::package::Package;
use crate::env::{BINARY_NAME, Env};
use crate::fs::atomic::{self, Access};
use crate::fs::{is_same_file, resolve, settings};
use crate::shell::Shell;
use crate::{platform, process, text};

/// Every build contains its package's name and the first line of its help.
const SIGNATURES: [&str; 2] = ["ctx-aware", "Tells a coding agent how much context it has left"];
/// Generous, because a virus scanner may hold up a new program's first start.
pub const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Parts of a path that show who put a program there, with the command that updates it. `^` is the root.
const MANAGERS: [(&str, &str); 7] = [
    ("^/nix/store/", "`nix profile upgrade ctx-aware`"),
    ("/scoop/apps/", "`scoop update ctx-aware`"),
    ("/winget/packages/", "`winget upgrade ctx-aware`"),
    ("/chocolatey/lib/", "`choco upgrade ctx-aware`"),
    ("/mise/installs/", "`mise upgrade`"),
    ("^/snap/", "`snap refresh`"),
    ("^/usr/bin/", "your system's package manager"),
];

/// How to update `program` and the installed entries, if it is not ctx's to replace.
pub fn how_to_update(program: &Path, env: &Env) -> Option<String> {
    let by_manager = || Some(format!("{}, then run `ctx install --refresh`", manager_of(program, env)?));
    Package::holding(program).map(|package| package.update_command().to_owned()).or_else(by_manager)
}

/// What updates `program`, if it belongs to a package manager that keeps it under a stable name.
fn manager_of(program: &Path, env: &Env) -> Option<String> {
    // Node or Python may itself come from one of those managers.
    if Package::holding(program).is_some() {
        return None;
    }
    let program = platform::real_path(program).ok()?;
    let cargo_list = program.parent()?.with_file_name(".crates.toml");
    if fs::read_to_string(cargo_list).is_ok_and(|list| list.contains("\"ctx-aware ")) {
        return Some("`cargo install --force`, from the same source as before".to_owned());
    }
    // What the folders above the user's own are called says nothing.
    let below = [&env.data, &env.home].into_iter().find_map(|own| program.strip_prefix(resolve(own)).ok());
    let spelled = below.map_or_else(|| format!("^{}", program.display()), |below| format!("/{}", below.display()));
    let spelled = spelled.replace('\\', "/").to_lowercase();
    if spelled.contains("/cellar/") {
        let tap = homebrew_tap(&program).map(|tap| format!("{tap}/")).unwrap_or_default();
        return Some(format!("`brew upgrade {tap}ctx-aware`"));
    }
    MANAGERS.iter().find(|(part, _)| spelled.contains(part)).map(|(_, command)| (*command).to_owned())
}

/// The tap that `program` came from. Homebrew 6 trusts a tap's formula only once it has been given the full name.
fn homebrew_tap(program: &Path) -> Option<String> {
    let receipt = settings::peek(&program.parent()?.with_file_name("INSTALL_RECEIPT.json"))?;
    Some(receipt.get("/source/tap")?.as_str()?.to_owned())
}

/// What `ctx update` says in a packager's build.
#[cfg(not(feature = "update"))]
pub fn no_updater(env: &Env) -> anyhow::Error {
    let way = std::env::current_exe().ok().and_then(|program| how_to_update(&program, env));
    let way = way.as_deref().or_else(|| Package::origin(env).map(Package::update_command));
    crate::error::hinted(
        "this build of ctx has no updater",
        format!("update it with {}", way.unwrap_or("whatever installed it, then run `ctx install --refresh`")),
    )
}

pub fn is_ctx(program: &Path) -> bool {
    has_signatures(program).unwrap_or(false)
}

fn has_signatures(program: &Path) -> io::Result<bool> {
    let (file, length) = platform::open_regular(program)?;
    if length > 1 << 30 {
        return Ok(false);
    }
    // A script or a note may quote both signatures, so there must be a NUL too.
    let mut missing: Vec<_> = SIGNATURES.into_iter().chain(["\0"]).collect();
    let overlap = SIGNATURES.into_iter().map(str::len).max().unwrap_or(0);
    let mut window = Vec::new();
    while !missing.is_empty() && read_piece(&file, &mut window)? > 0 {
        missing.retain(|text| memchr::memmem::find(&window, text.as_bytes()).is_none());
        // A signature may lie across two pieces.
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(missing.is_empty())
}

/// Appends the next piece of a program. Reading one whole would spend most of its time on fresh memory.
fn read_piece(file: &File, bytes: &mut Vec<u8>) -> io::Result<usize> {
    file.take(1 << 16).read_to_end(bytes)
}

/// Asks a ctx for its version.
pub fn version_of(program: &Path) -> Result<String> {
    let said = process::run_within(Command::new(program).arg("--version"), "", START_TIMEOUT)?.text();
    Ok(said.trim().strip_prefix("ctx ").context("it does not call itself ctx")?.to_owned())
}

/// Where ctx puts itself: the usual place, and the one for when another program has its name.
fn own_places(env: &Env) -> [PathBuf; 2] {
    [env.home.join(".local").join("bin").join(BINARY_NAME), env.data.join("bin").join(BINARY_NAME)]
}

/// The copies that ctx has placed.
pub fn placed(env: &Env) -> Vec<PathBuf> {
    own_places(env)
        .into_iter()
        .filter(|path| !path.is_symlink() && manager_of(path, env).is_none() && is_ctx(path))
        .collect()
}

pub struct Placement {
    /// The path that entries name.
    pub path: PathBuf,
    running: PathBuf,
}

impl Placement {
    pub fn choose(env: &Env) -> Result<Self> {
        let running = std::env::current_exe().context("could not find the running binary")?;
        if manager_of(&running, env).is_some() {
            // A manager's stable name is the link on PATH; what it points to changes with each version.
            let links = env.search_path().map(|folder| folder.join(BINARY_NAME));
            let is_cargos = running.parent().is_some_and(|bin| bin.with_file_name(".crates.toml").exists());
            let mut stable = is_cargos.then(|| running.clone()).into_iter().chain(links);
            if let Some(path) = stable.find(|link| !link.starts_with("/nix/store") && is_same_file(link, &running)) {
                return Ok(Self { path, running });
            }
        }
        let [usual, fallback] = own_places(env);
        let is_taken = |path: &Path| path.symlink_metadata().is_ok() && !is_same_file(path, &running) && !is_ctx(path);
        let path = if is_taken(&usual) || (fallback.exists() && !is_taken(&fallback)) { fallback } else { usual };
        Ok(Self { path, running })
    }

    /// What it takes to have the running binary there, if anything.
    pub fn copy(&self) -> Option<Copy> {
        let Self { path, running } = self;
        // A link there is the user's own arrangement.
        if path.is_symlink() || (platform::is_executable(path) && has_same_bytes(path, running)) {
            return None;
        }
        let is_foreign = path.exists() && !is_ctx(path);
        let present = (!is_foreign).then(|| Version::parse(&version_of(path).ok()?).ok()).flatten();
        let replaces_a_working_ctx = present.is_some();
        let newer = present.filter(|present| Version::parse(env!("CARGO_PKG_VERSION")).is_ok_and(|own| *present > own));
        Some(Copy { from: running.clone(), to: path.clone(), is_foreign, replaces_a_working_ctx, newer })
    }

    /// Another program that is also called `ctx`, which putting this one on PATH would hide.
    pub fn namesake(&self, env: &Env) -> Option<PathBuf> {
        let [usual, _] = own_places(env);
        let is_another = |path: &PathBuf| path.exists() && !is_same_file(path, &self.path) && !is_ctx(path);
        env.which("ctx").into_iter().chain([usual]).find(is_another)
    }

    /// What to type to run it.
    pub fn typed(&self, env: &Env) -> String {
        if env.which("ctx").is_some_and(|found| is_ctx(&found)) {
            return "ctx".to_owned();
        }
        // PowerShell would take a quoted path for text, but it does take `~/`.
        if cfg!(windows) { env.show(&self.path) } else { text::printable(&Shell::Posix.plain_program(&self.path, env)) }
    }

    /// Whether its folder is on PATH.
    pub fn is_on_path(&self, env: &Env) -> bool {
        env.search_path().any(|folder| is_same_file(&folder.join(BINARY_NAME), &self.path))
    }
}

pub struct Copy {
    from: PathBuf,
    to: PathBuf,
    /// Another program has that name.
    is_foreign: bool,
    replaces_a_working_ctx: bool,
    /// The version of the ctx that is there, if it is newer than this one.
    pub newer: Option<Version>,
}

impl Copy {
    pub fn obstacle(&self) -> Option<anyhow::Error> {
        let message = format!("could not copy ctx to {}: another program is there", self.to.display());
        self.is_foreign.then(|| crate::error::hinted(message, "move it away, or set CTX_HOME to another folder"))
    }

    pub fn describe(&self, env: &Env) -> String {
        let place = env.show(&self.to);
        match &self.newer {
            Some(newer) => {
                format!("Downgrade {place} from ctx {newer} to this older one, {}", env!("CARGO_PKG_VERSION"))
            }
            None => format!("Copy ctx to {place}"),
        }
    }

    pub fn apply(&self, env: &Env) -> Result<()> {
        let bytes = fs::read(&self.from).with_context(|| format!("could not read {}", self.from.display()))?;
        if self.replaces_a_working_ctx {
            // An install from a new binary is an update, so `ctx update --rollback` must be able to undo it.
            let old = fs::read(&self.to).with_context(|| format!("could not read {}", self.to.display()))?;
            atomic::write(&previous(env).join(BINARY_NAME), &old, Access::Executable)?;
        }
        Package::record_origin(Package::holding(&self.from), env)?;
        atomic::write(&self.to, &bytes, Access::Executable)
    }
}

fn has_same_bytes(a: &Path, b: &Path) -> bool {
    let length = |path| fs::metadata(path).map(|file| file.len()).ok();
    is_same_file(a, b) || (length(a) == length(b) && compare(a, b).unwrap_or(false))
}

fn compare(a: &Path, b: &Path) -> io::Result<bool> {
    let (a, b) = (File::open(a)?, File::open(b)?);
    let (mut of_a, mut of_b) = (Vec::new(), Vec::new());
    while read_piece(&a, &mut of_a)? + read_piece(&b, &mut of_b)? > 0 {
        if of_a != of_b {
            return Ok(false);
        }
        of_a.clear();
        of_b.clear();
    }
    Ok(true)
}

/// The folder that keeps the binary which an update or an install replaced.
pub fn previous(env: &Env) -> PathBuf {
    env.data.join("previous")
}
