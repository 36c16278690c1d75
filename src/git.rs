//! Questions to git. A repository is not trusted, so nothing that its config names is run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::env::Env;
use crate::process::{self, Finished};

/// Within the time that a host gives a hook.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The top of the checkout that holds `folder`.
pub fn root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|root| root.join(".git").exists())
}

pub fn is_within_a_repository(folder: &Path) -> bool {
    root(folder).is_some()
}

/// The path that one of git's own files names.
fn path_in(file: PathBuf, prefix: &str) -> Option<PathBuf> {
    let bytes = crate::platform::read_bounded(&file, 4096).ok()??;
    let named = file.with_file_name("").join(str::from_utf8(&bytes).ok()?.strip_prefix(prefix)?.trim());
    crate::platform::real_path(&named).ok()
}

/// The main checkout of the repository at `root`, and its linked worktrees.
pub fn checkouts(root: &Path) -> Vec<PathBuf> {
    let main = main_checkout(root).unwrap_or_else(|| root.to_owned());
    let entries = std::fs::read_dir(main.join(".git/worktrees")).into_iter().flatten().flatten();
    let linked = entries.filter_map(|entry| Some(path_in(entry.path().join("gitdir"), "")?.parent()?.to_owned()));
    linked.filter(|root| main_checkout(root).is_some()).chain([main.clone()]).collect()
}

/// The main checkout, if `root` is the top of a linked worktree. A hook has no time to start git, so this reads files.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let own = path_in(root.join(".git"), "gitdir:")?;
    // An archive can hold a `.git` file that names a trusted repository. Only a real worktree is named in return.
    let is_mutual = path_in(own.join("gitdir"), "")? == crate::platform::real_path(&root.join(".git")).ok()?;
    let common = path_in(own.join("commondir"), "").filter(|common| is_mutual && own.starts_with(common))?;
    common.ends_with(".git").then(|| common.parent().map(Path::to_owned))?
}

pub fn command(folder: &Path, env: &Env) -> Result<Command> {
    let mut git = Command::new(env.which("git").context("git is not on PATH")?);
    git.arg("-C").arg(folder).args(["--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
    // A partial clone would fetch missing objects, through a command of its choosing.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
    for elsewhere in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"] {
        git.env_remove(elsewhere);
    }
    Ok(git)
}

/// Asks about `file`, a path below `folder` that follows `prefix` in the last argument.
fn ask(arguments: &[&str], prefix: &str, folder: &Path, file: &Path, env: &Env) -> Result<Finished> {
    let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy()).collect();
    let mut git = command(folder, env)?;
    process::run_within(git.args(arguments).arg(format!("{prefix}{}", parts.join("/"))), "", TIMEOUT)
        .context("could not run git")
}

/// Case is ignored, as it is by the file systems of macOS and Windows.
pub fn is_tracked(folder: &Path, file: &Path, env: &Env) -> Result<bool> {
    let answer = ask(&["ls-files", "--"], ":(icase,literal)", folder, file, env)?;
    ensure!(answer.is_success, "git could not read the repository");
    Ok(!answer.stdout.is_empty())
}

/// What was committed or staged as `file`, whatever the working copy holds by now.
pub fn staged(folder: &Path, file: &Path, env: &Env) -> Result<Option<Vec<u8>>> {
    let answer = ask(&["cat-file", "blob"], ":./", folder, file, env)?;
    Ok(answer.is_success.then_some(answer.stdout))
}

pub fn is_ignored(folder: &Path, file: &Path, env: &Env) -> bool {
    ask(&["check-ignore", "--quiet", "--"], "./", folder, file, env).is_ok_and(|answer| answer.is_success)
}
