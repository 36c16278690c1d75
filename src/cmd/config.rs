//! `ctx config`

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{cli, ui};
use crate::config::keys::{self, KEYS, Key, Kind};
use crate::config::{Config, Layer, TEMPLATE, edit};
use crate::env::Env;
use crate::fs::atomic::{self, Access};
use crate::host::limit_setting::Target;
use crate::setup::SetupLock;
use crate::setup::receipt::Receipts;
use crate::shell::Shell;
use crate::text::printable;

/// Keys that take effect through the host's settings.
const APPLIED_BY_INSTALL: [&str; 4] = ["concise", "bar.replace", "presets", "checkpoint"];

struct Settings {
    env: Env,
    folder: std::path::PathBuf,
    layer: Layer,
}

pub fn run(verb: Option<cli::Config>, project: bool) -> Result<()> {
    let env = Env::capture()?;
    let folder = super::current_folder()?;
    let settings = Settings { layer: if project { Layer::project(&folder) } else { Layer::user(&env) }, env, folder };
    match verb {
        None if ui::is_interactive() => settings.browse(),
        None | Some(cli::Config::List) => settings.list(),
        Some(cli::Config::Get { key }) => {
            let key = keys::find(&key)?;
            let config = settings.in_force()?;
            warn_of_skipped_keys(&config);
            ui::say_verbatim(plain(key.value_in(&serde_json::to_value(config)?)));
            Ok(())
        }
        Some(cli::Config::Set { key, value }) => settings.set(keys::find(&key)?, &value),
        Some(cli::Config::Unset { key }) => settings.unset(&key),
        Some(cli::Config::Edit) => settings.edit(),
        Some(cli::Config::Path) => {
            ui::say_data(&settings.layer.path.to_string_lossy());
            Ok(())
        }
    }
}

fn warn_of_skipped_keys(config: &Config) {
    for error in config.skipped.iter().map(|skipped| skipped.error()) {
        let hint = crate::error::hint_of(&error).unwrap_or_default();
        ui::say_aside(printable(&format!("warning: {error}; it is skipped ({hint})")));
    }
}

/// A value as it would be typed after `set`.
fn plain(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => printable(text),
        Some(Value::Array(items)) => items.iter().map(|item| plain(Some(item))).collect::<Vec<_>>().join(","),
        Some(other) => other.to_string(),
    }
}

impl Settings {
    fn in_force(&self) -> Result<Config> {
        let (config, errors) = Config::load(&self.env, Some(&self.folder));
        errors.into_iter().next().map_or(Ok(config), Err)
    }

    fn rows(config: &Config) -> Result<Vec<String>> {
        let values = serde_json::to_value(config)?;
        let row = |key: &Key| {
            let value = match key.value_in(&values) {
                None | Some(Value::Null) => "(unset)".to_owned(),
                Some(Value::Array(items)) => {
                    format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
                }
                Some(value) => value.to_string(),
            };
            printable(&format!("{:<39} # {}", format!("{} = {value}", key.name), key.about))
        };
        Ok(KEYS.iter().map(row).collect())
    }

    fn list(&self) -> Result<()> {
        let config = self.in_force()?;
        warn_of_skipped_keys(&config);
        Self::rows(&config)?.iter().for_each(ui::say);
        config
            .thresholds
            .iter()
            .for_each(|threshold| ui::say(printable(&format!("threshold at {}: {}", threshold.at, threshold.message))));
        Ok(())
    }

    fn set(&self, key: &Key, typed: &str) -> Result<()> {
        let mut value = key.parse(typed)?;
        // In the file a relative path starts at the file's folder; on the command line it starts here.
        if key.name == "guidelines"
            && !keys::NO_FILE.iter().any(|word| value == *word)
            && self.folder.join(typed).is_file()
        {
            let file = self.folder.join(typed);
            let within = self.layer.path.parent().and_then(|root| file.strip_prefix(root).ok());
            value = within.unwrap_or(&file).to_string_lossy().into();
        }
        self.save(key.name, Some(value))
    }

    fn unset(&self, name: &str) -> Result<()> {
        let before = self.layer.read()?;
        // A misspelt key in the file has to be removable too.
        let is_known = keys::find(name).map(drop);
        if is_known.is_err() && !before.is_some_and(|text| edit::has_key(&text, name)) {
            return is_known;
        }
        self.save(name, None)
    }

    fn save(&self, name: &str, value: Option<Value>) -> Result<()> {
        let _lock = SetupLock::take(&self.env)?;
        let shown = value.as_ref().map_or_else(|| format!("{name} is unset"), |value| format!("{name} = {value}"));
        let needs_install = APPLIED_BY_INSTALL.contains(&name) && Receipts::load(&self.env, &[]).has_an_install();
        let limit = value.as_ref().and_then(Value::as_u64).filter(|_| name == keys::LIMIT);
        edit::save(&self.env, &self.layer, &[(name, value)])?;
        ui::say(format!("{} in {}", printable(&shown), self.env.show(&self.layer.path)));
        let project = Layer::project(&self.folder);
        if project.path != self.layer.path && project.read().ok().flatten().is_some_and(|it| edit::has_key(&it, name)) {
            ui::say(format!("In this project, {} overrides it.", self.env.show(&project.path)));
        }
        if needs_install {
            ui::say("Run `ctx install` to bring Claude Code's settings in line with it.");
        }
        if let Some(tokens) = limit {
            ui::say("This only says where ctx counts 100%. It moves no agent's compaction.");
            ui::say(format!("To have the agents compact there, run `{}` instead.", Target::Limit(tokens).command()));
        }
        Ok(())
    }

    fn edit(&self) -> Result<()> {
        let path = &self.layer.path;
        if path.symlink_metadata().is_err() {
            atomic::write(path, TEMPLATE.as_bytes(), Access::Keep)?;
        }
        let (shell, usual) = (Shell::USUAL, if cfg!(windows) { "notepad" } else { "vi" });
        let editor = self.env.var("VISUAL").or(self.env.var("EDITOR")).unwrap_or(usual);
        // PowerShell runs a quoted path only after its call operator.
        let call = if shell == Shell::PowerShell { "& " } else { "" };
        let status = shell
            .command(&format!("{call}{editor} {}", shell.quote(&path.to_string_lossy())), &self.env)
            .status()
            .context("could not start the editor")?;
        ensure!(status.success(), "the editor failed; set EDITOR, or open {} yourself", path.display());
        self.in_force()?
            .skipped
            .iter()
            .find(|skipped| skipped.file == *path)
            .map_or(Ok(()), |skipped| Err(skipped.error()))
    }

    fn browse(&self) -> Result<()> {
        let mut position = 0;
        loop {
            let config = self.in_force()?;
            let rows: Vec<_> = Self::rows(&config)?.iter().map(|row| ui::menu_row(row, "> ".len())).collect();
            let menu = || {
                dialoguer::Select::with_theme(&ui::Plain)
                    .with_prompt("Change which setting? (Esc ends)")
                    .items(&rows)
                    .default(position)
                    .report(false)
                    .interact_opt()
            };
            let Some(chosen) = ui::try_ask(menu)? else { return Ok(()) };
            position = chosen;
            let key = &KEYS[chosen];
            let changed = match ask_value(key, &plain(key.value_in(&serde_json::to_value(&config)?)))?.as_deref() {
                None => Ok(()),
                Some("") => self.save(key.name, None),
                Some(typed) => self.set(key, typed),
            };
            if let Err(error) = changed {
                ui::report_failure(&error);
            }
        }
    }
}

fn ask_value(key: &Key, current: &str) -> Result<Option<String>> {
    let options = match key.kind {
        Kind::Switch => &["true", "false"],
        Kind::Choice(options) => options,
        _ => {
            let prompt = format!("{} (empty for the default)", key.name);
            return ui::try_ask(|| {
                dialoguer::Input::new()
                    .with_prompt(prompt)
                    .with_initial_text(current)
                    .allow_empty(true)
                    .interact_text()
                    .map(Some)
            });
        }
    };
    let position = options.iter().position(|option| *option == current).unwrap_or(0);
    let chosen = ui::try_ask(|| {
        dialoguer::Select::new().with_prompt(key.name).items(options).default(position).report(false).interact_opt()
    })?;
    Ok(chosen.map(|index| options[index].to_owned()))
}
