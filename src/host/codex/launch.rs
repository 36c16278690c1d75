//! What Codex's command line says about its settings. No hook's input and no rollout repeats it.

use serde::{Deserialize, Serialize};

use super::Codex;
use super::keys::KEYS;
use crate::budget::is_default;
use crate::env::Env;
use crate::host::Host;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// Each is a key and a value as given to `-c`. Only the keys that ctx reads are kept: others may hold secrets.
    pub overrides: Vec<(String, String)>,
    pub profile: Option<String>,
    pub ignores_user_config: bool,
    /// The command line could not be read, so any of the above may have been given.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unknown: bool,
}

impl Launch {
    /// Of the Codex that started this process.
    pub fn of_the_host(env: &Env) -> Self {
        match (&Codex as &dyn Host).command_line(env) {
            Some(words) => Self::parse(&words),
            None => Self { is_unknown: true, ..Self::default() },
        }
    }

    fn parse(words: &[String]) -> Self {
        let mut launch = Self::default();
        let mut words = words.iter().skip(1).map(String::as_str).take_while(|word| *word != "--");
        while let Some(word) = words.next() {
            let (flag, attached) = match word.split_at_checked(2) {
                Some(("--", _)) => word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value))),
                Some((flag, rest)) if !rest.is_empty() => (flag, Some(rest.strip_prefix('=').unwrap_or(rest))),
                _ => (word, None),
            };
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match flag {
                "-c" | "--config" => {
                    let (key, value) = value().split_once('=').unwrap_or_default();
                    launch.set(key.trim(), value.trim());
                }
                "--enable" => launch.set(&format!("features.{}", value()), "true"),
                "--disable" => launch.set(&format!("features.{}", value()), "false"),
                "-p" | "--profile" => launch.profile = Some(value().to_owned()),
                "--ignore-user-config" => launch.ignores_user_config = true,
                _ => {}
            }
        }
        launch
    }

    fn set(&mut self, key: &str, value: &str) {
        if KEYS.contains(&key) {
            self.overrides.retain(|(earlier, _)| earlier != key);
            self.overrides.push((key.to_owned(), value.to_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Launch {
        Launch::parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn every_spelling_of_a_flag_is_read() {
        for flag in ["-c ", "-c", "-c=", "--config ", "--config="] {
            let launch = parse(&format!("codex exec {flag}tool_output_token_limit=5 -pwork"));
            assert_eq!(launch.overrides, [("tool_output_token_limit".into(), "5".into())]);
            assert_eq!(launch.profile.as_deref(), Some("work"));
        }
    }

    #[test]
    fn other_keys_and_the_prompt_are_not_kept() {
        assert_eq!(parse("codex -c mcp_servers.a.env.KEY=secret -- -p work"), Launch::default());
    }
}
