//! `ctx install`

use anyhow::Result;
use console::style;

use super::{cli, ui, wizard};
use crate::config::Config;
use crate::doctor;
use crate::env::Env;
use crate::error::{hint_of, hinted};
use crate::host::wants::Choices;
use crate::host::{self, Feature, Host, Scope, Severity, json_hooks};
use crate::setup::patch::Patch;
use crate::setup::plan::{Action, Unfinished};
use crate::setup::planner::Planner;
use crate::setup::{SetupLock, self_test};
use crate::shell::StatusLine;

pub fn run(arguments: &cli::Install) -> Result<()> {
    let (env, project) = (Env::capture()?, super::current_folder()?);
    let (config, config_errors) = Config::load(&env, None);
    let planner = Planner::new(&env, &project, &config)?;
    if arguments.refresh {
        return refresh(&planner, arguments.consent);
    }
    let mut choices = choices(arguments, &planner);
    refuse_what_no_host_has(&choices)?;
    // A file that cannot be changed is reported before any question is asked.
    let mut plan = planner.install(&choices).map_err(|error| match hint_of(&error) {
        Some(hint) if choices.hosts.len() > 1 => {
            hinted(error.to_string(), format!("{hint}\nor leave that host out, with --host"))
        }
        _ => error,
    })?;
    wizard::say_what_was_found(&planner, &choices)?;
    doctor::check_config(&config, &config_errors, &env)
        .iter()
        .filter(|finding| finding.severity != Severity::Ok)
        .for_each(ui::show_finding);
    if ui::is_interactive() && !arguments.consent.yes && !arguments.consent.dry_run {
        wizard::ask(&planner, arguments, &mut choices)?;
        plan = planner.install(&choices)?;
    }

    ui::say("");
    ui::show_plan(&plan, &env);
    let mut is_inactive = false;
    for patch in plan.patches() {
        is_inactive |= show_warnings(patch, &planner);
    }
    if plan.actions.is_empty() {
        ui::say("ctx is already installed: nothing to change.");
        return Ok(());
    }
    if !ui::agree_to(&plan, arguments.consent)? {
        return Ok(());
    }
    // Planned again under the lock, in case another ctx ran while this one was asking.
    let lock = SetupLock::take(&env)?;
    let plan = Planner::new(&env, &project, &config)?.install(&choices)?;
    plan.apply(&env, &lock)?;
    plan.patches().try_for_each(|patch| check(patch, &env))?;

    ui::say(
        style(if is_inactive {
            "\nInstalled, but inactive until the problem above is mended."
        } else {
            "\nInstalled and checked."
        })
        .bold(),
    );
    choices.hosts.iter().for_each(|host| ui::say(host.profile().after_install));
    let is_added = plan.actions.iter().any(|action| matches!(action, Action::AddToPath(_)));
    match planner.path_change() {
        Some(change) if is_added || !change.is_needed() => ui::say("Open a new terminal to have `ctx` on PATH."),
        Some(change) => ui::say(format!("`ctx` is not on your PATH. To put it there, {}", change.describe(&env))),
        None => {}
    }
    ui::say(format!("To undo: {} uninstall", planner.placement.typed(&env)));
    Ok(())
}

fn refresh(planner: &Planner<'_>, consent: cli::Consent) -> Result<()> {
    let Planner { env, project, config, .. } = *planner;
    let shown = planner.refresh();
    ui::show_plan(&shown, env);
    if shown.actions.is_empty()
        || !ui::agree_to(&shown, cli::Consent { yes: consent.yes || !shown.is_downgrade(), ..consent })?
    {
        return ui::report_unfinished(&shown, &Unfinished::default(), env);
    }
    let lock = SetupLock::take(env)?;
    let plan = Planner::new(env, project, config)?.refresh();
    plan.apply(env, &lock)?;
    ui::report_unfinished(&plan, &Unfinished::default(), env)
}

fn choices(arguments: &cli::Install, planner: &Planner<'_>) -> Choices {
    let has_scope = |host: &&dyn Host| host.main_file(arguments.scope, planner.env, planner.project).is_some();
    let is_found = |host: &&dyn Host| arguments.hosts.is_empty() && host.is_present(planner.env) && has_scope(host);
    let hosts: Vec<_> = host::ALL.into_iter().filter(|host| arguments.hosts.contains(host) || is_found(host)).collect();
    Choices {
        hosts: if hosts.is_empty() { vec![host::DEFAULT] } else { hosts },
        scope: arguments.scope,
        status_line: !arguments.no_statusline,
        plugin: !arguments.no_plugin,
        migrate: arguments.migrate == Some(true),
        add_to_path: arguments.add_to_path == Some(true),
        replace_style: arguments.replace_style,
        reminder_off: arguments.no_token_reminder,
        bar: arguments.bar,
        checkpoint: arguments.checkpoint,
        concise: arguments.concise,
        clear_transcript: arguments.clear_transcript,
        model_weekly: arguments.model_weekly,
    }
}

fn refuse_what_no_host_has(choices: &Choices) -> Result<()> {
    let flags = [
        ("--bar", choices.bar, Feature::StatusLine),
        ("--migrate", Some(choices.migrate), Feature::StatusLine),
        ("--no-token-reminder", choices.reminder_off, Feature::Plugin),
        ("--concise", choices.concise, Feature::Plugin),
        ("--clear-transcript", choices.clear_transcript, Feature::Plugin),
        ("--model-weekly", choices.model_weekly, Feature::Plugin),
    ];
    match flags.iter().find(|(_, chosen, _)| *chosen == Some(true)) {
        Some((flag, _, feature)) if choices.hosts.iter().all(|host| !host.profile().has(*feature)) => {
            let title = choices.hosts[0].profile().title;
            Err(hinted(
                format!("{flag} is for Claude Code: {title} has no status line, output styles or plugin module"),
                "leave the flag out",
            ))
        }
        Some((flag, ..)) if choices.scope == Scope::Project => Err(hinted(
            format!("{flag} cannot go into a project's shared settings, which get hooks only"),
            "use --scope user or --scope local",
        )),
        _ => Ok(()),
    }
}

/// Returns whether any of them keeps ctx from working.
fn show_warnings(patch: &Patch, planner: &Planner<'_>) -> bool {
    let document = &patch.after.clone().unwrap_or_default();
    if matches!(json_hooks::status_line(document), Some(StatusLine::Ours { earlier: None, .. })) {
        ui::say(format!(
            "{} with any status line, Claude Code hides most of its footer hints (--no-statusline keeps them).",
            style("note:").cyan()
        ));
    }
    let mut findings = doctor::inspect(&patch.site, document, planner.env, planner.project);
    // Approval and trust can only come afterwards, and the closing lines ask for them. Monitors were named first.
    findings.retain(|finding| !["hooks-unapproved", "folder-untrusted", "other-monitor"].contains(&finding.id));
    findings.iter().for_each(ui::show_finding);
    findings.iter().any(|finding| finding.severity == Severity::Problem)
}

fn check(patch: &Patch, env: &Env) -> Result<()> {
    self_test::check(patch, env).map_err(|error| {
        hinted(
            format!("ctx is installed, but its check failed: {error:#}"),
            "run `ctx doctor`, or `ctx uninstall` to undo the install",
        )
    })
}
