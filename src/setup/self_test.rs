//! Runs ctx's part of the installed commands through the host's shell. The user's own commands are never run.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::binary::PATIENCE;
use super::patch::Patch;
use crate::env::Env;
use crate::process;
use crate::shell::Form;

pub fn check(patch: &Patch, env: &Env) -> Result<()> {
    let (host, profile) = (patch.site.host, patch.site.host.profile());
    let Some((wanted, shape)) = patch.wanted.as_ref().zip(profile.settings) else { return Ok(()) };
    let scratch = tempfile::tempdir().context("could not make a temporary folder")?;
    let output = |form: Form<'_>, input: serde_json::Value| {
        let mut command = host.shell_command(&form.write(wanted.shell, &wanted.program), env);
        for name in profile.conversation_variables().chain(["CTX_DISABLE"]) {
            command.env_remove(name);
        }
        let finished = process::run_within(command.env("CTX_HOME", scratch.path()), &input.to_string(), PATIENCE);
        finished.map(|finished| finished.text()).context("could not run the shell")
    };
    let event = json!({"session_id": "self-test", "cwd": scratch.path(), "hook_event_name": shape.events[0]});
    ensure!(
        output(Form::Hook { host: profile.name }, event)?.contains("additionalContext"),
        "the hook command gave no answer"
    );
    if wanted.line.is_some() {
        let tick = json!({"session_id": "self-test", "cwd": scratch.path(), "model": {"display_name": "Self-test"}});
        ensure!(output(Form::Bar, tick)?.contains("Self-test"), "the status line command drew nothing");
    }
    Ok(())
}
