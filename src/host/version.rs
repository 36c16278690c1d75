//! The version of a host's program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use super::Host;
use crate::env::Env;
use crate::fs::resolve;
use crate::fs::settings::peek;
use crate::process;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Version {
    pub number: String,
    pub major: u32,
}

pub fn of(program: &Path, env: &Env) -> Option<Version> {
    // One command may plan many times, and the answer may take a start of the host.
    static SAID: Mutex<BTreeMap<PathBuf, Option<String>>> = Mutex::new(BTreeMap::new());
    let mut said = SAID.lock().ok()?;
    let said = said.entry(program.to_owned()).or_insert_with(|| of_npm_package(program).or_else(|| ask(program, env)));
    version_in(said.as_ref()?).map(|(number, major)| Version { number: number.to_owned(), major })
}

/// A host that is not on PATH, or does not say, is taken to be up to date.
pub fn is_before(host: &dyn Host, wanted: [u32; 3], env: &Env) -> bool {
    let version = env.which(host.profile().name).and_then(|program| of(&program, env));
    version.is_some_and(|version| !is_at_least(&version.number, wanted))
}

pub fn is_at_least(version: &str, wanted: [u32; 3]) -> bool {
    version.split('.').map_while(|part| part.parse::<u32>().ok()).ge(wanted)
}

/// This saves starting the host. Those written for Node take seconds to answer, and some write files as they do.
/// On Windows npm's command is a script outside the package, so there the host is asked.
fn of_npm_package(program: &Path) -> Option<String> {
    let program = resolve(program);
    let packages = program.ancestors().find(|folder| folder.ends_with("node_modules"))?;
    // A package may have manifests of its own below its top.
    let folders = program.ancestors().take_while(|folder| *folder != packages);
    let manifest = folders.filter_map(|folder| peek(&folder.join("package.json"))).last()?;
    manifest.get_str("/version").map(str::to_owned)
}

fn ask(program: &Path, env: &Env) -> Option<String> {
    // Not in the project, whose files could tell the host's runtime what to load.
    let answer = process::run_within(Command::new(program).arg("--version").current_dir(&env.home), "", TIMEOUT);
    answer.ok().filter(|answer| answer.is_success).map(|answer| answer.text())
}

/// The first dotted number in `said`, and its major version.
fn version_in(said: &str) -> Option<(&str, u32)> {
    let mut numbers = said.split(|c: char| !c.is_ascii_digit() && c != '.').map(|word| word.trim_matches('.'));
    numbers.find_map(|number| Some((number, number.split_once('.')?.0.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_found_in_what_the_real_hosts_print() {
        assert_eq!(version_in("2.1.358 (Claude Code)\n"), Some(("2.1.358", 2)));
        assert_eq!(version_in("codex-cli 0.177.3\n"), Some(("0.177.3", 0)));
        assert_eq!(version_in("opencode v2.2.5\n"), Some(("2.2.5", 2)));
        let copilot = "Package extraction took 8553ms\nGitHub Copilot CLI 1.0.102.\nRun 'copilot update' to check";
        assert_eq!(version_in(copilot), Some(("1.0.102", 1)));
        assert_eq!(version_in("error 2."), None);
    }
}
