//! ctx's plugin, as Claude Code keeps it: from a marketplace, or as a folder under `skills/`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::env::Env;
use crate::fs::settings::peek;
use crate::host::Host;
use crate::host::claude::Claude;
use crate::host::claude::settings::Layers;
use crate::host::wants::Files;
use crate::shell::Shell;

macro_rules! plugin_files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../../plugin/", $path)))),*]
    };
}

const HOOKS_FILE: &str = "hooks/hooks.json";
const INSTALLER_FILE: &str = "scripts/install.sh";
/// Tells the launcher and the module where the binary is, with `~` for the home folder.
const BINARY_FILE: &str = "binary";
/// `skills` is often a link into a repository of dotfiles, where these files would be clutter that every update changes.
const IGNORE_ALL: (&str, &str) = (".gitignore", "# Written by `ctx install`.\n*\n");
const RECEIPT_FILE: &str = ".ctx-files.json";

/// The slash commands are not written as skills: other agents offer every `SKILL.md` below this folder to their models.
const FILES: &[(&str, &str)] = plugin_files![
    ".claude-plugin/plugin.json",
    "hooks/binary.ts",
    "hooks/command-hooks.ts",
    "hooks/commands.ts",
    "hooks/compaction.ts",
    "hooks/conversation.ts",
    "hooks/effort.ts",
    "hooks/figures.ts",
    "hooks/format.ts",
    "hooks/hooks.json",
    "hooks/protocol.ts",
    "hooks/register.ts",
    "hooks/rotation.ts",
    "hooks/settings.ts",
    "hooks/transcript.tsx",
    "output-styles/concise.md",
    "scripts/ctx",
    "scripts/install.sh",
    "commands/config.md",
    "commands/doctor.md",
    "commands/handoff.md",
    "commands/report.md",
    "commands/setup.md",
    "commands/status.md",
];

/// The text of one of ctx's own commands, such as `ctx:status`.
pub fn command(name: &str) -> Option<&'static str> {
    let file = format!("commands/{}.md", name.strip_prefix("ctx:")?);
    FILES.iter().find(|(path, _)| *path == file).map(|(_, text)| *text)
}

pub fn folder(env: &Env) -> PathBuf {
    Claude.folder(env).join("skills").join("ctx")
}

pub fn is_in_folder(env: &Env) -> bool {
    folder(env).join(RECEIPT_FILE).exists()
}

/// Whether the user has a skill of their own under ctx's name.
pub fn is_folder_foreign(env: &Env) -> bool {
    !is_in_folder(env) && ["SKILL.md", ".claude-plugin"].iter().any(|name| folder(env).join(name).exists())
}

/// The skills-folder copy. It has no command hooks: those are in the settings.
pub fn files(binary: &Path, env: &Env) -> Files {
    let without_hooks = |text: &str| {
        let manifest: Value = serde_json::from_str(text).unwrap_or_default();
        format!("{:#}\n", serde_json::json!({"modules": manifest["modules"]}))
    };
    let files = FILES.iter().map(|&(path, text)| match path {
        HOOKS_FILE => (path, without_hooks(text)),
        INSTALLER_FILE => (path, with_the_builds_address(text)),
        _ => (path, text.to_owned()),
    });
    let binary = match binary.strip_prefix(&env.home) {
        Ok(below) => format!("~/{}\n", below.display()),
        Err(_) => format!("{}\n", binary.display()),
    };
    let texts = [(IGNORE_ALL.0, IGNORE_ALL.1.to_owned()), (BINARY_FILE, binary)].into_iter().chain(files);
    Files {
        title: "plugin",
        purpose: "commands and exact figures",
        root: folder(env),
        texts: texts.map(|(path, text)| (path.to_owned(), text)).collect(),
        is_unwanted: false,
        is_essential: false,
        receipt_name: Some(RECEIPT_FILE),
        generated: Some((".claude-plugin/types", "tsconfig.json")),
    }
}

/// Rewrites the installer's line that `scripts/package` also does. A build without an address keeps the source's.
fn with_the_builds_address(installer: &str) -> String {
    let line = installer.lines().map(str::trim).find(|line| line.starts_with("release_url="));
    match line.zip(crate::env::built_in_address()) {
        Some((line, address)) => installer.replacen(line, &format!("release_url={}", Shell::Posix.quote(address)), 1),
        None => installer.to_owned(),
    }
}

/// The marketplace plugin, if it is installed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marketplace {
    pub is_enabled: bool,
}

pub const MARKETPLACE_ID: &str = "ctx@ctx";

pub fn marketplace(settings: &Layers<'_>) -> Option<Marketplace> {
    let switch = settings.get(&format!("/enabledPlugins/{MARKETPLACE_ID}")).map(|switch| *switch != false);
    let list = || peek(&Claude.folder(settings.env).join("plugins").join("installed_plugins.json"));
    let is_listed = || list().is_some_and(|list| list.get(&format!("/plugins/{MARKETPLACE_ID}")).is_some());
    (switch.is_some() || is_listed()).then(|| Marketplace { is_enabled: switch == Some(true) })
}

/// While this file exists the marketplace plugin does nothing. The host deletes it with the plugin.
pub fn silencer(env: &Env) -> PathBuf {
    Claude.folder(env).join("plugins").join("data").join("ctx-ctx").join("uninstalled")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_module_source_is_compiled_in() {
        for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin/hooks")).unwrap() {
            let path = format!("hooks/{}", entry.unwrap().file_name().to_string_lossy());
            assert!(FILES.iter().any(|(known, _)| *known == path), "{path}");
        }
    }

    #[test]
    fn the_plugin_has_the_crates_version() {
        let manifest: Value = serde_json::from_str(FILES[0].1).unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    }
}
