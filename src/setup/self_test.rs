//! Runs ctx's part of the installed commands as the host would. The user's own commands are never run.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::binary::START_TIMEOUT;
use super::plan::Plan;
use super::planner::Planner;
use crate::config::DEFAULT_GUIDELINES;
use crate::host::Site;
use crate::host::json_hooks::{Entries, HOOK};
use crate::process;
use crate::shell::Form;

pub fn check(site: &Site, plan: &Plan, planner: &Planner<'_>) -> Result<()> {
    let (host, profile, env) = (site.host, site.host.profile(), planner.env);
    let wanted = plan.patches().filter(|patch| patch.site == *site).find_map(|patch| patch.wanted.clone());
    let entries =
        wanted.unwrap_or_else(|| Entries { program: planner.program(site, None).1, ..Entries::unchanged(host, env) });
    let scratch = tempfile::tempdir().context("could not make a temporary folder")?;
    let output = |form: Form<'_>, input: serde_json::Value| {
        let mut command = match (form, &entries.direct_program) {
            (Form::Hook { host }, Some(program)) => {
                let mut command = Command::new(program);
                command.args([HOOK.name, host]);
                command
            }
            _ => host.shell_command(&entries.command(form), env),
        };
        for name in profile.conversation_variables().chain(["CTX_DISABLE"]) {
            command.env_remove(name);
        }
        let finished = process::run_within(command.env("CTX_HOME", scratch.path()), &input.to_string(), START_TIMEOUT);
        finished.map(|finished| finished.text()).context("could not run the command")
    };
    let event = host.sample_event(scratch.path());
    let heading = DEFAULT_GUIDELINES.lines().next().unwrap_or_default();
    ensure!(output(Form::Hook { host: profile.name }, event)?.contains(heading), "the hook command gave no answer");
    if entries.line.is_some() {
        let tick = json!({"session_id": "self-test", "cwd": scratch.path(), "model": {"display_name": "Self-test"}});
        ensure!(output(Form::Bar, tick)?.contains("Self-test"), "the status line command drew nothing");
    }
    Ok(())
}
