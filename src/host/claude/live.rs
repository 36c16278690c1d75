//! Asks Claude Code, through its control requests, which settings and hooks are in effect.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Claude, SHAPE, launch};
use crate::env::Env;
use crate::host::{Answer, Finding, Host, Scope, json_hooks};
use crate::process::Dialogue;
use crate::text::printable;
use crate::{git, shell};

const PATIENCE: Duration = Duration::from_secs(20);
/// With this overlay the host lists hooks and runs none.
const OVERLAY: &str = r#"{"disableAllHooks":true}"#;
const OVERLAY_SOURCE: &str = "flagSettings";
const FLAGS: &str =
    "-p --input-format stream-json --output-format stream-json --verbose --no-session-persistence --strict-mcp-config";

/// The files' values are left unread, all but one: they include `env`.
#[derive(Deserialize)]
struct Settings {
    /// Weakest first.
    sources: Vec<Source>,
    #[serde(default)]
    errors: Vec<Dropped>,
}

#[derive(Deserialize)]
struct Source {
    source: String,
    settings: Switch,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Switch {
    disable_all_hooks: Option<bool>,
}

#[derive(Deserialize)]
struct Dropped {
    #[serde(default)]
    file: PathBuf,
    path: String,
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    hooks: Vec<Hook>,
    policy: Policy,
    safe_mode: Option<Mode>,
    bare_mode: Option<Mode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hook {
    event: String,
    source: String,
    #[serde(default)]
    command_text: String,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Policy {
    disabled_by_policy: bool,
    managed_only: bool,
    plugin_only: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mode {
    exit_hint: String,
}

/// Only what the user has accepted by name counts. The host may trust more.
fn is_trusted(project: &Path, env: &Env) -> bool {
    #[derive(Deserialize)]
    struct State {
        projects: BTreeMap<String, Project>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Project {
        #[serde(default)]
        has_trust_dialog_accepted: bool,
    }
    let root = git::root(project);
    let names = [Some(project.to_owned()), root.map(Path::to_owned), root.and_then(git::main_checkout)];
    let projects = launch::global_state::<State>(env).map(|state| state.projects).unwrap_or_default();
    projects.into_iter().any(|(path, own)| own.has_trust_dialog_accepted && names.contains(&Some(path.into())))
}

pub fn ask(program: &Path, env: &Env, project: &Path) -> Result<Answer> {
    let mut command = Command::new(program);
    command.args(FLAGS.split(' ')).args(["--settings", OVERLAY]);
    // An administrator's hooks run whatever the overlay says, and ctx's may be among them.
    command.env("CTX_DISABLE", "1").env("DISABLE_AUTOUPDATER", "1").env_remove(super::PROFILE.marker_variable);
    // Without a terminal the host asks nobody for trust. It would run the project's `apiKeyHelper`, and git in its folder.
    let elsewhere = (!is_trusted(project, env)).then(tempfile::tempdir).transpose()?;
    match &elsewhere {
        Some(empty) => command.current_dir(empty).args(["--setting-sources", "user"]),
        None => command.current_dir(project),
    };
    let mut host = Dialogue::start(&mut command, PATIENCE)?;
    request::<Value>(&mut host, "initialize")?;
    let (settings, listing) = (request(&mut host, "get_settings")?, request(&mut host, "get_hooks_listing")?);
    drop(host);
    let answer = judge(&settings, &listing, env, project);
    Ok(match elsewhere {
        Some(_) => Answer {
            checked: "your own settings and hooks, but not this folder's, which you have not trusted in it".into(),
            scopes: &[Scope::User],
            ..answer
        },
        None => answer,
    })
}

fn request<T: DeserializeOwned>(host: &mut Dialogue, subtype: &str) -> Result<T> {
    let question = json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}});
    let answer = host.ask(&question, |line| line["response"]["request_id"] == subtype)?;
    ensure!(answer["response"]["subtype"] == "success", "it is too old to answer `{subtype}`");
    // The parser's own message could quote a value.
    T::deserialize(&answer["response"]["response"])
        .map_err(|_| anyhow::anyhow!("ctx cannot read its answer to `{subtype}`"))
}

fn judge(settings: &Settings, listing: &Listing, env: &Env, project: &Path) -> Answer {
    let is_listed = |events: &&[&str]| {
        let is_blocked = |hook: &Hook| listing.policy.plugin_only && !hook.source.starts_with("plugin");
        let is_ours = |hook: &Hook| shell::calls_ctx(&hook.command_text, json_hooks::HOOK);
        listing.hooks.iter().any(|hook| events.contains(&hook.event.as_str()) && is_ours(hook) && !is_blocked(hook))
    };
    let are_listed = SHAPE.needs.iter().all(is_listed);
    let off = switched_off(settings, listing, are_listed, env, project);
    let runs_hooks = are_listed && off.is_none();

    let mut reasons: BTreeMap<&Path, Vec<String>> = BTreeMap::new();
    for Dropped { file, path, message } in &settings.errors {
        let reason = if path.is_empty() { message.clone() } else { format!("`{path}`: {message}") };
        reasons.entry(file).or_default().push(printable(&reason));
    }
    let dropped = reasons.into_iter().map(|(file, reasons)| {
        let message = format!("Claude Code says that it ignores all of {}: {}", env.show(file), reasons.join("; "));
        // ctx works without a file that does not hold its hooks.
        let finding = if are_listed { Finding::warning } else { Finding::problem };
        finding("settings-ignored", message, "correct that file")
    });
    Answer {
        checked: "its settings and hooks".into(),
        findings: off.into_iter().chain(dropped).collect(),
        runs_hooks,
        settles: &["settings-ignored", "settings-shape", "hooks-disabled"],
        scopes: &Scope::ALL,
    }
}

fn switched_off(
    settings: &Settings,
    listing: &Listing,
    are_listed: bool,
    env: &Env,
    project: &Path,
) -> Option<Finding> {
    let inactive = |cause: &str, fix: &str| {
        let message = format!("ctx is installed but inactive: Claude Code says that {cause}");
        Some(Finding::problem("hooks-disabled", message, printable(fix)))
    };
    if let Some(mode) = listing.safe_mode.as_ref().or(listing.bare_mode.as_ref()) {
        return inactive("it runs in a mode without hooks", &mode.exit_hint);
    }
    let Policy { disabled_by_policy, managed_only, plugin_only, .. } = listing.policy;
    let policies = [
        (disabled_by_policy, "disableAllHooks"),
        (managed_only, "allowManagedHooksOnly"),
        (plugin_only && !are_listed, "strictPluginOnlyCustomization"),
    ];
    if let Some((_, key)) = policies.into_iter().find(|(is_set, _)| *is_set) {
        let fix = "ask an administrator to allow ctx's hooks in the managed settings";
        return inactive(&format!("your organisation's policy sets `{key}`"), fix);
    }
    let mut own = settings.sources.iter().rev().filter(|source| source.source != OVERLAY_SOURCE);
    let strongest = own.find(|source| source.settings.disable_all_hooks.is_some())?;
    strongest.settings.disable_all_hooks.filter(|is_set| *is_set)?;
    let place = match strongest.source.as_str() {
        "userSettings" => env.show(&Claude.main_file(Scope::User, env, project)?),
        "projectSettings" => env.show(&Claude.main_file(Scope::Project, env, project)?),
        _ => "settings.local.json, here or at the top of the repository,".to_owned(),
    };
    inactive(&format!("`disableAllHooks` in {place} stops hooks"), "remove `disableAllHooks`, or set it to false")
}
