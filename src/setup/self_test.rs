//! Runs ctx's part of the installed commands through the host's shell. The user's own commands are never run.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::entries::Wanted;
use crate::host::Profile;
use crate::shell::Form;

/// Runs `command` with `input` on stdin, and returns its stdout. The input is far smaller than a pipe.
pub fn run(mut command: Command, input: &str) -> Result<String> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("could not start the shell")?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command may exit without reading.
        let _ = stdin.write_all(input.as_bytes());
    }
    Ok(String::from_utf8_lossy(&child.wait_with_output()?.stdout).into_owned())
}

pub fn check(profile: &Profile, wanted: &Wanted) -> Result<()> {
    let scratch = tempfile::tempdir().context("could not make a temporary folder")?;
    let output = |form: Form<'_>, input: serde_json::Value| {
        let mut command = wanted.shell.command(&form.write(wanted.shell, &wanted.program));
        command.env("CTX_HOME", scratch.path()).env_remove("CTX_DISABLE").env_remove("CLAUDE_PROJECT_DIR");
        run(command, &input.to_string())
    };
    let event = json!({"session_id": "self-test", "cwd": scratch.path(), "hook_event_name": profile.events[0]});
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
