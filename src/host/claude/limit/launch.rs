//! What the flags and `.claude.json` of one process of Claude Code say about compaction.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chosen::{Layer, USE_THE_PLUGIN, Window};
use crate::budget::limit::Doubt;
use crate::env::Env;
use crate::host::claude::Claude;
use crate::host::claude::process::{Arguments, global_state, json_or_file};
use crate::host::claude::settings::Layers;
use crate::host::{Scope, at_launch};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    window_flag: Option<u64>,
    is_auto_flag: bool,
    #[serde(flatten)]
    pub settings: Layer,
    /// Each settings file's `autoCompactWindow` when the process started, strongest first. The host ignores an edit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_windows: Vec<Option<u64>>,
    /// The scopes that `--setting-sources` leaves out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Scope>,
    /// The agents that `--agents` defines, with their windows.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<String, Option<u64>>,
    /// By `.claude.json`, which any settings file beats.
    pub is_off_globally: bool,
    #[serde(rename = "launch_doubt", skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

impl Launch {
    /// Of a host that is running. Without its `arguments`, the limit is in doubt.
    pub fn of_a_process(arguments: Option<&Arguments>, env: &Env) -> Self {
        let mut launch = Self::read(arguments, env);
        if arguments.is_none() {
            let why = "ctx cannot read the flags that the agent was started with, which may set its limit";
            launch.doubt = Some(Doubt::new(why, USE_THE_PLUGIN));
        }
        launch
    }

    pub fn read(arguments: Option<&Arguments>, env: &Env) -> Self {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct State {
            auto_compact_enabled: bool,
        }
        let mut launch = Self {
            is_off_globally: global_state::<State>(env).is_some_and(|state| !state.auto_compact_enabled),
            ..Self::default()
        };
        launch.doubt = arguments.and_then(|arguments| launch.add_flags(arguments, env).err()).map(|flag| {
            Doubt::new(format!("ctx cannot read the value of {flag} that the agent was started with"), USE_THE_PLUGIN)
        });
        launch
    }

    /// Fails with the name of a flag that makes no sense.
    fn add_flags(&mut self, arguments: &Arguments, env: &Env) -> Result<(), &'static str> {
        fn read<T>(
            arguments: &Arguments,
            flag: &'static str,
            parse: impl Fn(&str) -> Option<T>,
        ) -> Result<Option<T>, &'static str> {
            arguments.value(flag).map(|text| parse(text).ok_or(flag)).transpose()
        }
        let json_or_file = |given: &str| json_or_file(given, env);
        let window = read(arguments, "--autocompact", Window::of_flag)?;
        (self.window_flag, self.is_auto_flag) = (window.and_then(Window::tokens), window == Some(Window::Auto));
        self.settings = Layer::of(&read(arguments, "--settings", json_or_file)?.unwrap_or_default());
        self.unread = read(arguments, "--setting-sources", unread_scopes)?.unwrap_or_default();
        let agents = read(arguments, "--agents", json_or_file)?;
        let window_of =
            |(name, agent): (&String, &Value)| (name.clone(), Window::of_setting(&agent["autoCompactWindow"]));
        self.agents = agents.iter().filter_map(Value::as_object).flatten().map(window_of).collect();
        Ok(())
    }

    pub fn note_files(&mut self, project: &Path, env: &Env) {
        let read = || {
            let files = Layers::read_in_a_hook(env, project, &self.unread).ok()?;
            Some(files.all("").map(|settings| Layer::of(settings).window).collect())
        };
        self.file_windows = at_launch::remember(&Claude, env, read).unwrap_or_default();
    }

    pub fn window(&self) -> Option<Window> {
        self.window_flag.map(Window::Tokens).or(self.is_auto_flag.then_some(Window::Auto))
    }
}

fn unread_scopes(list: &str) -> Option<Vec<Scope>> {
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    let read: Vec<Scope> = names.map(|name| serde_json::from_value(name.into()).ok()).collect::<Option<_>>()?;
    Some(Scope::ALL.into_iter().filter(|scope| !read.contains(scope)).collect())
}
