//! Whether the user has approved ctx's hooks in Codex. ctx only ever reads this.

use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};
use toml_edit::Item;

use super::config::Config;
use crate::env::Env;
use crate::host::json_hooks::{self, Handler};
use crate::host::{Finding, FindingId};
use crate::jsonc::Document;

const DEFAULT_TIMEOUT: u64 = 600;

pub fn unapproved(file: &Path, settings: &Document, config: &Config, env: &Env) -> Option<Finding> {
    let spellings = [Some(file.to_owned()), crate::platform::real_path(file).ok()];
    let is_approved = |handler: &Handler<'_>| {
        spellings.iter().flatten().any(|file| {
            let key = format!("{}:{}:{}:{}", file.display(), snake_case(handler.event), handler.group, handler.index);
            let state = |field| config.at(&["hooks", "state", &key, field]);
            state("trusted_hash").and_then(Item::as_str) == Some(&hash(handler))
                && state("enabled").and_then(Item::as_bool) != Some(false)
        })
    };
    let handlers = json_hooks::handlers(settings);
    let events: Vec<_> = handlers
        .iter()
        .filter(|handler| handler.calls_ctx() && !is_approved(handler))
        .map(|handler| handler.event)
        .collect();
    (!events.is_empty()).then(|| waiting(file, &events, env))
}

pub fn waiting(file: &Path, events: &[&str], env: &Env) -> Finding {
    let message =
        format!("Codex skips ctx's hooks in {}, which are not approved yet: {}", env.show(file), events.join(", "));
    Finding::problem(FindingId::HooksUnapproved, message, "start Codex and approve them when it asks, or with /hooks")
}

/// Codex hashes the declaration, with its defaults filled in and its keys sorted.
fn hash(handler: &Handler<'_>) -> String {
    let timeout = handler.value["timeout"].as_u64().unwrap_or(DEFAULT_TIMEOUT);
    let mut hook = json!({"async": handler.value["async"] == true, "command": handler.value["command"], "timeout": timeout, "type": "command"});
    for key in ["additionalContextLimit", "statusMessage"].into_iter().filter(|key| !handler.value[key].is_null()) {
        hook[key] = handler.value[key].clone();
    }
    hook.sort_all_objects();
    let mut declaration = json!({"event_name": snake_case(handler.event), "hooks": [hook]});
    if let Some(matcher) = handler.matcher {
        declaration["matcher"] = matcher.into();
    }
    format!("sha256:{:x}", Sha256::digest(declaration.to_string()))
}

fn snake_case(event: &str) -> String {
    let marked: String =
        event.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase())).collect();
    marked.trim_start_matches('_').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_codex_reports() {
        let value = json!({"type": "command", "command": "true", "timeout": 3});
        let handler = Handler { event: "PostToolUse", group: 0, index: 0, matcher: None, value: &value };
        assert_eq!(hash(&handler), "sha256:f91f7671b7870cc4d09dc9cdb149e8d5f48c3338f382b8cbd031ca8c65683efd");
        let value = json!({"command": "probe-hook", "statusMessage": "hi", "additionalContextLimit": 100});
        let handler = Handler { value: &value, ..handler };
        assert_eq!(hash(&handler), "sha256:d2aa8e8a3ecf9f58e091d68d0f10e3e472fd8ec9a04620f28e41ddabc065c7e2");
    }
}
