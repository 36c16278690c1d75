//! What holds for one process of Claude Code: its command line, and its own `.claude.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chosen::{Layer, USE_THE_PLUGIN, Window};
use super::settings::accepted;
use crate::budget::limit::Doubt;
use crate::env::Env;
use crate::fs::allowance::{Allowance, Format};
use crate::host::Scope;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    window_flag: Option<u64>,
    is_auto_flag: bool,
    #[serde(flatten)]
    pub settings: Layer,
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

pub struct Arguments(Vec<String>);

impl Arguments {
    /// Those of the host that runs this hook, where the system shows them.
    pub fn of_the_host(env: &Env) -> Option<Self> {
        crate::platform::arguments_of(env.var(super::PID_VARIABLE)?.parse().ok()?).map(Self)
    }

    /// Of a flag that is given twice, the last counts.
    pub fn value(&self, flag: &str) -> Option<&str> {
        let words = self.0.split(|word| word == "--").next()?;
        words.iter().enumerate().rev().find_map(|(index, word)| match word.strip_prefix(flag)? {
            "" => words.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    /// Every value of a flag that takes any number, under any of its `spellings`.
    pub fn values<'s>(&'s self, spellings: &[&str]) -> Vec<&'s str> {
        let (mut values, mut is_taking) = (Vec::new(), false);
        for word in self.0.iter().take_while(|word| *word != "--") {
            if word.starts_with('-') {
                let (flag, value) = word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
                is_taking = spellings.contains(&flag);
                values.extend(value.filter(|_| is_taking));
            } else if is_taking {
                values.push(word);
            }
        }
        values
    }
}

/// The part of the host's own state that `T` names.
pub fn global_state<T: DeserializeOwned>(env: &Env) -> Option<T> {
    let folder = env.path_var(super::PROFILE.folder_variable).unwrap_or_else(|| env.home.clone());
    let bytes = crate::platform::read_bounded(&folder.join(".claude.json"), 16 << 20).ok()??;
    serde_json::from_str(&crate::text::decode(&bytes).text).ok()
}

impl Launch {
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

    pub fn window(&self) -> Option<Window> {
        self.window_flag.map(Window::Tokens).or(self.is_auto_flag.then_some(Window::Auto))
    }
}

/// The value of a flag such as `--settings`.
pub fn json_or_file(given: &str, env: &Env) -> Option<Value> {
    let path = super::project_folder(PathBuf::new(), env).join(given);
    let bytes = if given.trim_start().starts_with('{') {
        given.as_bytes().to_vec()
    } else {
        Allowance::for_a_repository().read(&path, Format::Json).ok()??
    };
    Some(accepted(&bytes))
}

fn unread_scopes(list: &str) -> Option<Vec<Scope>> {
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    let read: Vec<Scope> = names.map(|name| serde_json::from_value(name.into()).ok()).collect::<Option<_>>()?;
    Some(Scope::ALL.into_iter().filter(|scope| !read.contains(scope)).collect())
}
