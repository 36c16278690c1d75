//! What keeps Gemini CLI from running ctx's hooks.

use std::path::Path;

use serde_json::Value;

use crate::env::Env;
use crate::fs::settings::peek;
use crate::host::Finding;
use crate::jsonc::Document;

pub fn inspect(file: &Path, settings: &Document, folder: &Path, env: &Env, project: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    let is_off = |pointer| settings.get(pointer) == Some(&Value::Bool(false));
    let disabled = settings.get("/hooksConfig/disabled").and_then(Value::as_array);
    if is_off("/hooksConfig/enabled") || disabled.is_some_and(|names| names.contains(&"ctx".into())) {
        let message = format!("ctx is installed but inactive: `hooksConfig` in {} turns its hooks off", env.show(file));
        findings.push(Finding::problem("hooks-disabled", message, "remove that from `hooksConfig`"));
    }
    let list = env.path_var("GEMINI_CLI_TRUSTED_FOLDERS_PATH").unwrap_or_else(|| folder.join("trustedFolders.json"));
    if !is_off("/security/folderTrust/enabled") && !peek(&list).is_some_and(|list| is_trusted(&list, project)) {
        let message =
            format!("Gemini CLI runs no hooks in an untrusted folder, and {} is not trusted", env.show(project));
        findings.push(Finding::warning(
            "folder-untrusted",
            message,
            "start Gemini CLI there and trust the folder when it asks",
        ));
    }
    findings
}

/// The most specific rule that covers `project` decides.
fn is_trusted(list: &Document, project: &Path) -> bool {
    let rules = list.get("").and_then(Value::as_object).into_iter().flatten();
    let covering = rules.filter(|(folder, level)| {
        let folder = Path::new(folder);
        project.starts_with(if *level == "TRUST_PARENT" { folder.parent().unwrap_or(folder) } else { folder })
    });
    covering.max_by_key(|(folder, _)| folder.len()).is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}
