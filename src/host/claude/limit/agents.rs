//! Finds a subagent's definition, whose front matter can give it a smaller window. No event says so.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::chosen::SMALLEST_WINDOW;
use super::launch::Launch;
use crate::budget::limit::Doubt;
use crate::env::Env;
use crate::fs::allowance::Allowance;
use crate::fs::{has_extension, is_same_file, list};
use crate::host::claude::{Claude, settings};
use crate::host::{Host, Scope};
use crate::text::{self, printable};

/// Files and folders. The search runs once for each subagent, and a repository can hold any number.
const MOST_ENTRIES: usize = 1000;
const FRONT_MATTER_BYTES: u64 = 16 << 10;

/// The window that the definition named `kind` sets, if it sets one.
pub fn window_of(kind: &str, launch: &Launch, project: &Path, env: &Env) -> Result<Option<u64>, Doubt> {
    if let Some(window) = launch.agents.get(kind) {
        return Ok(*window);
    }
    let doubt = |fact: &str, remedy| Doubt::new(format!("the agent `{}` {fact}", printable(kind)), remedy);
    let plugin = kind.split_once(':').map(|(plugin, _)| plugin);
    let name = kind.rsplit(':').next().unwrap_or(kind);
    let mut waiting = plugin.map_or_else(|| own_folders(launch, project, env), |plugin| plugin_folders(plugin, env));
    waiting.reverse();
    for _ in 0..MOST_ENTRIES {
        let Some(path) = waiting.pop() else {
            // Any other name is one of the host's own.
            return plugin.map_or(Ok(None), |_| Err(doubt("has no definition that ctx can find", Doubt::SET_LIMIT)));
        };
        waiting.extend(list(&path).take(MOST_ENTRIES));
        let head = head_of(&path).unwrap_or_default();
        if field(&head, "name").or_else(|| plugin.and(path.file_stem()?.to_str())) == Some(name) && !head.is_empty() {
            let window = field(&head, "autoCompactWindow").map(str::parse::<u64>).transpose();
            let window = window.map_err(|_| doubt("has an odd `autoCompactWindow`", "write it as plain digits"))?;
            return Ok(window.filter(|tokens| *tokens >= SMALLEST_WINDOW));
        }
    }
    Err(doubt("is among more definitions than a hook reads", Doubt::SET_LIMIT))
}

/// Strongest first.
fn own_folders(launch: &Launch, project: &Path, env: &Env) -> Vec<PathBuf> {
    let root = crate::git::root(project);
    let above = project
        .ancestors()
        .take_while(|folder| !is_same_file(folder, &env.home) && root.is_none_or(|root| folder.starts_with(root)));
    let in_project = above.map(Path::to_owned).chain(root.and_then(crate::git::main_checkout));
    let in_project = in_project.map(|folder| (Scope::Project, folder.join(".claude")));
    let scoped =
        in_project.chain([(Scope::User, Claude.folder(env))]).filter(|(scope, _)| !launch.unread.contains(scope));
    let managed = settings::managed_folder().join(".claude");
    [managed].into_iter().chain(scoped.map(|(_, folder)| folder)).map(|folder| folder.join("agents")).collect()
}

fn plugin_folders(plugin: &str, env: &Env) -> Vec<PathBuf> {
    let own = Claude.folder(env);
    let index = Allowance::for_the_user().read(&own.join("plugins/installed_plugins.json"));
    let index: Value = index.ok().flatten().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let plugins = index["plugins"].as_object().into_iter().flatten();
    let installs = plugins.filter(|(id, _)| id.split('@').next() == Some(plugin)).filter_map(|(_, all)| all.as_array());
    let folders = installs.flatten().filter_map(|install| install["installPath"].as_str()).map(PathBuf::from);
    folders.chain([own.join("skills").join(plugin)]).map(|folder| folder.join("agents")).collect()
}

fn head_of(path: &Path) -> Option<String> {
    let (file, _) = has_extension(path, "md").then(|| crate::platform::open_regular(path))?.ok()?;
    let mut bytes = Vec::new();
    file.take(FRONT_MATTER_BYTES).read_to_end(&mut bytes).ok()?;
    Some(text::decode(&bytes).text.into_owned())
}

/// A top-level value of one line. The host accepts front matter that is not valid YAML, so no parser would do.
fn field<'t>(file: &'t str, key: &str) -> Option<&'t str> {
    let mut lines = file.lines().map(str::trim_end);
    lines.next().filter(|first| *first == "---")?;
    let mut front_matter = lines.take_while(|line| *line != "---");
    let value = front_matter.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(':'))?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']))
}
