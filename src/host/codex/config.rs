//! The layers of Codex's `config.toml` that are in force in one folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml_edit::{DocumentMut, Item, Value};

use super::launch::Launch;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::allowance::Allowance;
use crate::fs::{is_same_file, resolve};
use crate::{git, text};

/// A file, and the text to take it to hold.
type Draft<'a> = (&'a Path, &'a str);

struct Layer {
    /// What a relative path in it starts from.
    folder: PathBuf,
    /// Absent for the command line.
    file: Option<PathBuf>,
    settings: DocumentMut,
}

impl Layer {
    fn read(file: &Path, draft: Option<Draft<'_>>, allowance: &mut Allowance, env: &Env) -> Result<Self> {
        let bytes = match draft {
            Some((path, text)) if is_same_file(path, file) => text.as_bytes().to_vec(),
            _ => allowance.read(file)?.unwrap_or_default(),
        };
        // The parser's own message quotes the file.
        let invalid = |_| hinted(format!("{} is not valid TOML", env.show(file)), "correct that file");
        let settings = text::decode(&bytes).text.parse().map_err(invalid)?;
        Ok(Self { folder: file.with_file_name(""), file: Some(file.to_owned()), settings })
    }

    /// A value that is not TOML is a string.
    fn of_flag(key: &str, value: &str, project: &Path) -> Self {
        let value = value.parse().unwrap_or_else(|_| Value::from(value));
        Self {
            folder: project.to_owned(),
            file: None,
            settings: format!("{key} = {value}").parse().unwrap_or_default(),
        }
    }

    fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.settings.as_item(), |item, key| item.get(key))
    }
}

pub struct Config {
    /// The strongest first.
    layers: Vec<Layer>,
    /// The project's `.codex` folders, the nearest first, and whether Codex trusts each.
    pub folders: Vec<(PathBuf, bool)>,
}

impl Config {
    pub fn load(home: &Path, project: &Path, launch: &Launch, env: &Env) -> Result<Self> {
        Self::load_with(home, project, launch, None, env)
    }

    pub fn load_with(
        home: &Path,
        project: &Path,
        launch: &Launch,
        draft: Option<Draft<'_>>,
        env: &Env,
    ) -> Result<Self> {
        let (mut own, mut repository) = (Allowance::for_the_user(), Allowance::for_a_repository());
        let system = if cfg!(windows) {
            env.path_var("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into()).join("OpenAI").join("Codex")
        } else {
            PathBuf::from("/etc/codex")
        };
        let profile = launch.profile.iter().map(|name| home.join(format!("{name}.config.toml")));
        let users = profile.chain([home.join("config.toml")]).filter(|_| !launch.ignores_user_config);
        let outer = users.chain([system.join("config.toml")]).map(|file| Layer::read(&file, draft, &mut own, env));
        let outer = Self { layers: outer.collect::<Result<_>>()?, folders: Vec::new() };

        let mut folders = outer.project_folders(project);
        let exists = |folder: &Path| folder.is_dir() || draft.is_some_and(|(file, _)| file.parent() == Some(folder));
        folders.retain(|(folder, _)| exists(folder) && !is_same_file(folder, home));
        let managed = if cfg!(windows) { home } else { &system }.join("managed_config.toml");
        let mut layers = vec![Layer::read(&managed, draft, &mut own, env)?];
        layers.extend(launch.overrides.iter().map(|(key, value)| Layer::of_flag(key, value, project)));
        for (folder, _) in folders.iter().filter(|(_, is_trusted)| *is_trusted) {
            layers.push(Layer::read(&folder.join("config.toml"), draft, &mut repository, env)?);
        }
        layers.extend(outer.layers);
        Ok(Self { layers, folders })
    }

    /// From `project` up to its root. A folder has its own trust, else the root's, else the main checkout's.
    fn project_folders(&self, project: &Path) -> Vec<(PathBuf, bool)> {
        let markers: Vec<_> = match self.get("project_root_markers").and_then(Item::as_array) {
            Some(markers) => markers.iter().filter_map(Value::as_str).collect(),
            None => vec![".git"],
        };
        let is_root = |folder: &&Path| markers.iter().any(|marker| folder.join(marker).exists());
        let root = project.ancestors().find(is_root).unwrap_or(project);
        let checkout = git::root(project).map(|top| git::main_checkout(top).unwrap_or_else(|| top.to_owned()));
        let inherited = self.trust_in(root).or_else(|| self.trust_in(&checkout?));
        let folders = project.ancestors().take_while(|folder| folder.starts_with(root));
        folders.map(|folder| (folder.join(".codex"), self.trust_in(folder).or(inherited) == Some(true))).collect()
    }

    fn trust_in(&self, folder: &Path) -> Option<bool> {
        let real = resolve(folder);
        let spellings = [&real, folder].map(Path::to_string_lossy);
        let is_it = |key: &str| {
            spellings.iter().any(|path| if cfg!(windows) { path.eq_ignore_ascii_case(key) } else { path == key })
        };
        let tables = self.layers.iter().filter_map(|layer| layer.get(&["projects"])?.as_table_like());
        let mut entries = tables.flat_map(|table| table.iter()).filter(|(key, _)| is_it(key));
        entries.find_map(|(_, entry)| entry.get("trust_level")?.as_str()).map(|level| level == "trusted")
    }

    pub fn at(&self, path: &[&str]) -> Option<&Item> {
        self.layers.iter().find_map(|layer| layer.get(path))
    }

    /// `key` may be dotted.
    pub fn get(&self, key: &str) -> Option<&Item> {
        self.at(&key.split('.').collect::<Vec<_>>())
    }

    /// The file that decides `key`.
    pub fn file_of(&self, key: &str) -> Option<&Path> {
        self.layers.iter().find(|layer| layer.get(&[key]).is_some())?.file.as_deref()
    }

    /// Takes `key` to have this number, or none, whatever the files say.
    pub fn overrule(&mut self, key: &str, number: Option<u64>) {
        self.layers.iter_mut().for_each(|layer| drop(layer.settings.remove(key)));
        if let Some(number) = number {
            self.layers.insert(0, Layer::of_flag(key, &number.to_string(), Path::new("")));
        }
    }

    pub fn switch(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    pub fn number(&self, key: &str) -> Result<Option<u64>> {
        let whole = |item: &Item| u64::try_from(item.as_integer()?).ok();
        self.get(key).map(|item| whole(item).ok_or_else(|| not_understood(key))).transpose()
    }

    pub fn path(&self, key: &str, env: &Env) -> Option<PathBuf> {
        let (layer, item) = self.layers.iter().find_map(|layer| Some((layer, layer.get(&[key])?)))?;
        let path = Path::new(item.as_str()?);
        Some(path.strip_prefix("~").map_or_else(|_| layer.folder.join(path), |rest| env.home.join(rest)))
    }
}

pub fn not_understood(key: &str) -> anyhow::Error {
    hinted(
        format!("ctx does not understand the value of Codex's `{key}`"),
        "correct or remove it, or run `ctx config set providers.context.limit <tokens>`",
    )
}

/// Where Codex reads the hooks of a project's `.codex` folder: for a linked worktree, in the main checkout.
pub fn hooks_folder(folder: &Path) -> PathBuf {
    let in_main = || {
        let top = git::root(folder)?;
        Some(git::main_checkout(top)?.join(folder.strip_prefix(top).ok()?))
    };
    in_main().unwrap_or_else(|| folder.to_owned())
}
