//! Gemini CLI's layers of settings, read as it reads them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::env::Env;
use crate::error::hinted;
use crate::fs::allowance::Allowance;
use crate::fs::is_same_file;
use crate::jsonc::Document;
use crate::platform;

const SYSTEM_FILE: &str = if cfg!(windows) {
    r"C:\ProgramData\gemini-cli\settings.json"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub struct Settings<'e> {
    /// The strongest first.
    layers: Vec<(PathBuf, Document)>,
    env: &'e Env,
}

/// One value, with its variables expanded, and the file that it is in.
pub struct Setting<'s> {
    pub file: &'s Path,
    pub value: Value,
}

impl<'e> Settings<'e> {
    /// `project` is absent where it is not trusted.
    pub fn load(folder: &Path, project: Option<&Path>, env: &'e Env) -> Result<Self> {
        Self::load_with(folder, project, None, env)
    }

    /// `draft` is a file, which need not exist, and what to take it to hold.
    pub fn load_with(
        folder: &Path,
        project: Option<&Path>,
        draft: Option<(&Path, &Document)>,
        env: &'e Env,
    ) -> Result<Self> {
        let system = env.path_var("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| SYSTEM_FILE.into());
        let defaults = env.path_var("GEMINI_CLI_SYSTEM_DEFAULTS_PATH");
        let defaults = defaults.unwrap_or_else(|| system.with_file_name("system-defaults.json"));
        // The host skips a system file that a user could have written.
        let [system, defaults] = [system, defaults].map(|file| platform::is_protected(&file).then_some(file));
        let user = folder.join("settings.json");
        let project = project.map(|it| it.join(".gemini")).filter(|own| !is_same_file(own, folder));
        let project = project.map(|own| own.join("settings.json"));

        let (mut own, mut repository) = (Allowance::for_the_user(), Allowance::for_a_repository());
        let mut layers = Vec::new();
        for (file, is_own) in [(system, true), (project, false), (Some(user), true), (defaults, true)] {
            let Some(file) = file else { continue };
            if let Some((_, document)) = draft.filter(|(path, _)| *path == file) {
                layers.push((file, document.clone()));
                continue;
            }
            let allowance = if is_own { &mut own } else { &mut repository };
            let Some(bytes) = allowance.read(&file)? else { continue };
            let invalid = |_| hinted(format!("{} is not valid JSON", env.show(&file)), "correct that file");
            let document = Document::parse(bytes).map_err(invalid)?;
            layers.push((file, document));
        }
        Ok(Self { layers, env })
    }

    /// Puts `document` in the place of what `file` holds now.
    pub fn with(mut self, file: &Path, document: &Document) -> Self {
        for (_, layer) in self.layers.iter_mut().filter(|(path, _)| path == file) {
            layer.clone_from(document);
        }
        self
    }

    /// The value in each layer that has one.
    pub fn all<'s>(&'s self, pointer: &'s str) -> impl Iterator<Item = Setting<'s>> {
        self.layers.iter().filter_map(move |(file, document)| {
            let value = match document.get(pointer)? {
                Value::String(text) => expand(text, self.env).into(),
                other => other.clone(),
            };
            Some(Setting { file, value })
        })
    }

    pub fn get<'s>(&'s self, pointer: &'s str) -> Option<Setting<'s>> {
        self.all(pointer).next()
    }

    pub fn switch(&self, pointer: &str) -> Option<bool> {
        self.get(pointer)?.switch()
    }
}

/// The host takes a string that spells a number or a boolean for one.
impl Setting<'_> {
    pub fn number(&self) -> Option<f64> {
        self.value.as_f64().or_else(|| self.value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
    }

    pub fn switch(&self) -> Option<bool> {
        self.value.as_bool().or_else(|| self.value.as_str()?.to_lowercase().parse().ok())
    }
}

/// Replaces `$NAME`, `${NAME}` and `${NAME:-default}`. One that has no value stays as it is.
fn expand(text: &str, env: &Env) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (value, rest) = match piece.strip_prefix('{').and_then(|piece| piece.split_once('}')) {
            Some((inside, rest)) => match inside.split_once(":-") {
                Some((name, default)) => (env.var(name).or(Some(default)), rest),
                None => (env.var(inside), rest),
            },
            None => {
                let rest = piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
                (env.var(&piece[..piece.len() - rest.len()]), rest)
            }
        };
        expanded.extend(value.map_or(["$", piece], |value| [value, rest]));
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_expanded_as_the_host_does() {
        let env = Env::default().with_variable("T", "3").with_variable("EMPTY", "");
        assert_eq!(expand("0.$T ${T}1 ${T:-4} ${EMPTY:-5} $U ${U} $", &env), "0.3 31 3 5 $U ${U} $");
    }
}
