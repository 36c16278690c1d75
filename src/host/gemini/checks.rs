//! What keeps Gemini CLI from running ctx's hooks.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Gemini;
use super::settings::Settings;
use crate::env::Env;
use crate::fs::resolve;
use crate::fs::settings::peek;
use crate::host::{Checks, Finding, FindingId, Host, Site};
use crate::jsonc::Document;

impl Checks for Gemini {
    fn inspect(&self, site: &Site, document: &Document, env: &Env, project: &Path) -> Vec<Finding> {
        let file = &site.path;
        let folder = &self.folder(env);
        let load = |project| Settings::load(folder, project, env).map(|settings| settings.with(file, document));
        // A project has no say in its own trust.
        let distrust = load(None).ok().and_then(|outer| distrust(&outer, folder, env, project));
        let disabled = load(distrust.is_none().then_some(project)).ok().and_then(|settings| disabled(&settings, env));
        disabled.into_iter().chain(distrust).collect()
    }
}

fn disabled(settings: &Settings<'_>, env: &Env) -> Option<Finding> {
    let switch = settings.get("/hooksConfig/enabled").filter(|setting| setting.switch() == Some(false));
    // The lists of all layers add up.
    let mut lists = settings.all("/hooksConfig/disabled");
    let cause =
        switch.or_else(|| lists.find(|list| list.value.as_array().is_some_and(|it| it.contains(&"ctx".into()))))?;
    let message =
        format!("ctx is installed but inactive: `hooksConfig` in {} turns its hooks off", env.show(cause.file));
    Some(Finding::problem(FindingId::HooksDisabled, message, "remove that from `hooksConfig`"))
}

pub fn distrust(settings: &Settings<'_>, folder: &Path, env: &Env, project: &Path) -> Option<Finding> {
    const VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";
    let message = format!("Gemini CLI runs no hooks in an untrusted folder, and {} is not trusted", env.show(project));
    let refusals = [("GEMINI_RESTRICTED_MODE", "true"), (VARIABLE, "false")];
    if let Some((name, _)) = refusals.iter().find(|(name, value)| env.var(name) == Some(value)) {
        return Some(Finding::problem(FindingId::FolderUntrusted, message, format!("unset {name}")));
    }
    if env.var(VARIABLE) == Some("true") || settings.switch("/security/folderTrust/enabled") == Some(false) {
        return None;
    }
    let list = env.path_var("GEMINI_CLI_TRUSTED_FOLDERS_PATH").unwrap_or_else(|| folder.join("trustedFolders.json"));
    let ignores_case = cfg!(any(windows, target_os = "macos"));
    match peek(&list).and_then(|list| trust_in(&list, project, ignores_case)) {
        Some(true) => None,
        Some(false) => {
            Some(Finding::problem(FindingId::FolderUntrusted, message, "trust it with /permissions in Gemini CLI"))
        }
        // The host has yet to ask.
        None => {
            let fix = "start Gemini CLI there and trust the folder when it asks";
            Some(Finding::warning(FindingId::FolderUntrusted, message, fix))
        }
    }
}

/// The most specific rule that covers `project` decides. Where case is ignored, the host saves paths in lower case.
fn trust_in(list: &Document, project: &Path, ignores_case: bool) -> Option<bool> {
    let normal = |path: &Path| -> PathBuf {
        let real = resolve(path);
        if ignores_case { real.to_string_lossy().to_lowercase().into() } else { real }
    };
    let project = normal(project);
    let rules = list.get("").and_then(Value::as_object).into_iter().flatten();
    let covering = rules.filter(|(folder, level)| {
        let folder = Path::new(folder);
        project.starts_with(normal(if *level == "TRUST_PARENT" { folder.parent().unwrap_or(folder) } else { folder }))
    });
    covering.max_by_key(|(folder, _)| folder.len()).map(|(_, level)| level != "DO_NOT_TRUST")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_saved_in_lower_case_is_trusted_where_case_is_ignored() {
        let list = Document::parse(r#"{"/users/ann/code": "TRUST_FOLDER"}"#).unwrap();
        assert_eq!(trust_in(&list, Path::new("/Users/Ann/Code/App"), true), Some(true));
    }
}
