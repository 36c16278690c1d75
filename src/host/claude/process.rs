//! What one process of Claude Code was started with: its command line, and its own `.claude.json`.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Claude;
use super::settings::accepted;
use crate::env::Env;
use crate::fs::allowance::Allowance;
use crate::host::Host;

pub struct Arguments(Vec<String>);

impl Arguments {
    /// Those of the host that runs this hook, where the system shows them.
    pub fn of_the_host(env: &Env) -> Option<Self> {
        (&Claude as &dyn Host).command_line(env).map(Self)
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

/// The value of a flag such as `--settings`.
pub fn json_or_file(given: &str, env: &Env) -> Option<Value> {
    let path = super::project_folder(PathBuf::new(), env).join(given);
    let bytes = if given.trim_start().starts_with('{') {
        given.as_bytes().to_vec()
    } else {
        Allowance::for_a_repository().read(&path).ok()??
    };
    Some(accepted(&bytes))
}
