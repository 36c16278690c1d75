//! What Claude Code should have at one site: hooks, the status line, a few of its own settings, and the plugin.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::shells;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::resolve;
use crate::git;
use crate::host::Scope;
use crate::host::claude::Claude;
use crate::host::claude::plugin::{self, MARKETPLACE_ID};
use crate::host::claude::settings::{
    CONCISE_STYLE, Layers, NOTES_RULE, POWERSHELL_RECALL_RULE, RECALL_RULE, REMINDER_OFF, own_style,
};
use crate::host::json_hooks::{Claim, Entries, Line, STATUS_COMMAND};
use crate::host::options::{BAR, CHECKPOINT, MIGRATE, NO_PLUGIN, NO_STATUSLINE, REPLACE_STYLE};
use crate::host::wants::{Artifact, Choices, Files, Goal, Marker, Request, Wants, first_run_marker};
use crate::shell::{Shell, StatusLine};

pub fn wants(request: &Request<'_>) -> Result<Wants> {
    let env = request.env;
    let hooks = shells::hooks(request);
    let mut wants = Wants::from(Artifact::Patch(hooks.clone()));
    match (request.goal, request.site.scope) {
        (Goal::Install(choices), Scope::Project) if choices.answers.is_on(&CHECKPOINT) => wants.remarks.push(
            "A shared file gets no permission for the notes: add it with `ctx install --checkpoint --scope local`."
                .to_owned(),
        ),
        (Goal::Install(choices), Scope::User | Scope::Local) => return personal(request, choices, hooks),
        (Goal::FirstRun, _) => {
            return Ok(Artifact::Patch(Entries { hooks: None, line: Some(Line::default()), ..hooks }).into());
        }
        (Goal::Refresh | Goal::Uninstall, Scope::User) => {
            if matches!(request.goal, Goal::Uninstall)
                && plugin::marketplace(&Layers::read(env, request.project)).is_some()
            {
                wants.artifacts.push(silencer(request, true));
                wants.remarks.push(format!(
                    "The marketplace plugin stays installed but silent. To remove it: claude plugin uninstall {MARKETPLACE_ID}"
                ));
            }
            wants.artifacts.push(Artifact::Files(plugin_files(request)));
        }
        _ => {}
    }
    Ok(wants)
}

fn plugin_files(request: &Request<'_>) -> Files {
    // Without `.exe`, the commands also work on another system that shares the folder.
    let program = cfg!(windows).then(|| shells::plain_program(&request.binary.with_extension(""), request.env));
    plugin::files(request.binary, program.as_deref(), request.env)
}

fn silencer(request: &Request<'_>, is_set: bool) -> Artifact {
    let effect = if is_set { "Silence the marketplace plugin" } else { "Let the marketplace plugin run again" };
    Artifact::Marker(Marker {
        path: plugin::silencer(request.env),
        text: "`ctx install` removes this file.\n",
        is_set,
        effect,
    })
}

/// An install into settings that are the user's alone.
fn personal(request: &Request<'_>, choices: &Choices, mut entries: Entries) -> Result<Wants> {
    let env = request.env;
    let answers = &choices.answers;
    let is_user = request.site.scope == Scope::User;
    let settings = Layers::at(request.site.scope, env, request.project);
    let marketplace = plugin::marketplace(&settings);
    let mut remarks = Vec::new();
    if marketplace.as_ref().is_some_and(|plugin| plugin.is_enabled) {
        entries.hooks = Some(false);
        remarks.push("The marketplace plugin supplies the hooks, so none go into the settings.".to_owned());
        if entries.shell == Shell::PowerShell {
            remarks.push(format!("But {}: {}.", plugin::NEEDS_BASH, plugin::WITHOUT_BASH));
        }
    }

    // The marketplace's copy shadows the folder, even while it is disabled.
    let mut folder = (is_user && (!answers.is_on(&NO_PLUGIN) || marketplace.is_some()))
        .then(|| Files { is_unwanted: marketplace.is_some(), ..plugin_files(request) });
    if let Some(foreign) = folder.take_if(|folder| !folder.is_unwanted && plugin::is_folder_foreign(env)) {
        remarks.push(format!("{} is not ctx's, so the plugin is not installed there.", env.show(&foreign.root)));
    }
    if let Some(new) = folder.as_ref().filter(|folder| !folder.is_unwanted && !plugin::is_in_folder(env)) {
        remarks.extend(repository_remark(&new.root, env));
    }
    if is_user && marketplace.is_none() && answers.is_on(&NO_PLUGIN) && plugin::is_in_folder(env) {
        remarks.push(
            "The plugin is there already, and stays. To be without it, run `ctx uninstall --host claude` first."
                .to_owned(),
        );
    }
    let has_plugin =
        marketplace.as_ref().map_or_else(|| folder.is_some() || plugin::is_in_folder(env), |plugin| plugin.is_enabled);
    if !has_plugin && answers.needs_the_plugin() {
        return Err(hinted(
            "the concise style and the clearer transcript are part of the plugin",
            "install at user scope, without --no-plugin",
        ));
    }

    let concise = request.answer(CONCISE_STYLE.option);
    let is_concise = concise == Some(true) && has_plugin;
    let keeps_own_style = is_concise && own_style(&settings).is_some() && !answers.is_on(&REPLACE_STYLE);
    if keeps_own_style {
        remarks.push("Your own output style stays. Add --replace-style to use the concise one instead.".to_owned());
    }
    let as_answered = |claim: &'static Claim| request.answer(claim.option).map(|is_wanted| (claim, is_wanted));
    entries.claims.extend(as_answered(&REMINDER_OFF));
    entries.claims.extend(concise.map(|_| (&CONCISE_STYLE, is_concise && !keeps_own_style)));
    entries.claims.extend(as_answered(&NOTES_RULE));
    entries.claims.extend(as_answered(&RECALL_RULE));
    entries.claims.extend(as_answered(&POWERSHELL_RECALL_RULE).filter(|(_, is_wanted)| cfg!(windows) || !is_wanted));
    if !answers.is_on(&NO_STATUSLINE) {
        entries.line = line(request, choices, settings);
    }

    let mut artifacts = vec![Artifact::Patch(entries)];
    artifacts.extend(folder.map(Artifact::Files));
    artifacts.push(silencer(request, false));
    if marketplace.is_some() && answers.is_on(&NO_STATUSLINE) {
        let effect = "Keep the marketplace plugin from adding a status line";
        artifacts.push(Artifact::Marker(Marker {
            path: first_run_marker(&Claude, env),
            text: "",
            is_set: true,
            effect,
        }));
    }
    Ok(Wants { artifacts, remarks })
}

fn repository_remark(folder: &Path, env: &Env) -> Option<String> {
    let repository = env.show(git::root(&resolve(folder))?);
    Some(format!(
        "{} is inside the git repository {repository}. Git will ignore it, so run `ctx install` on each machine.",
        env.show(folder)
    ))
}

fn line(request: &Request<'_>, choices: &Choices, settings: Layers<'_>) -> Option<Line> {
    let site = request.site;
    let has_own = settings.find(STATUS_COMMAND).is_some_and(|(source, _)| source == site.path);
    let others = settings.with(&site.path, &Value::Null);
    let weaker = others.get(STATUS_COMMAND).and_then(Value::as_str).filter(|_| site.scope == Scope::Local);
    let inherited = match weaker.map(StatusLine::of) {
        Some(StatusLine::Foreign) | None => weaker.map(str::to_owned),
        // A weaker scope's line that already feeds ctx needs no copy here.
        Some(_) if !has_own => return None,
        Some(StatusLine::Ours { earlier, .. }) => earlier,
        Some(StatusLine::Wrapped) => None,
    };
    Some(Line {
        replace: request.answer(&BAR),
        migrate: choices.answers.is_on(&MIGRATE),
        inherited: inherited.or_else(|| choices.lost_line.clone()),
    })
}
