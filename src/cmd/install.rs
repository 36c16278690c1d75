//! `ctx install`

use anyhow::Result;
use console::style;

use super::{cli, ui, wizard};
use crate::config::Config;
use crate::doctor;
use crate::env::Dirs;
use crate::error::{hint_of, hinted};
use crate::host::{self, Host, Scope, Severity};
use crate::settings::Document;
use crate::setup::binary::Placement;
use crate::setup::edit::Edit;
use crate::setup::install::{Choices, Planner};
use crate::setup::plan::{Plan, Step};
use crate::setup::{SetupLock, entries, self_test};
use crate::shell::StatusLine;

pub fn run(arguments: &cli::Install) -> Result<()> {
    let (dirs, project) = (Dirs::find()?, super::current_folder()?);
    let (config, config_errors) = Config::load(&dirs, None);
    let placement = Placement::choose(&dirs)?;
    let planner = Planner { dirs: &dirs, project: &project, config: &config, placement: &placement };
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
    doctor::check_config(&config, &config_errors, &dirs)
        .iter()
        .filter(|finding| finding.severity != Severity::Ok)
        .for_each(ui::show_finding);
    if ui::is_interactive() && !arguments.consent.yes && !arguments.consent.dry_run {
        wizard::ask(&planner, arguments, &mut choices)?;
        plan = planner.install(&choices)?;
    }

    ui::say("");
    ui::show_plan(&plan, &dirs);
    let mut is_inactive = false;
    for &host in &choices.hosts {
        let (target, document) = planned_text(&plan, &planner, host, choices.scope)?;
        is_inactive |= show_warnings(&target, &document, &planner);
    }
    if plan.steps.is_empty() {
        ui::say("ctx is already installed: nothing to change.");
        return Ok(());
    }
    if !ui::agree(arguments.consent, "Apply these changes?")? {
        return Ok(());
    }
    // Planned again under the lock, in case another ctx ran while this one was asking.
    let lock = SetupLock::take(&dirs)?;
    let plan = planner.install(&choices)?;
    plan.apply(&dirs, &lock)?;
    plan.edits().try_for_each(check)?;

    ui::say(
        style(if is_inactive {
            "\nInstalled, but inactive until the problem above is mended."
        } else {
            "\nInstalled and checked."
        })
        .bold(),
    );
    choices.hosts.iter().for_each(|host| ui::say(host.profile().after_install));
    let is_added = plan.steps.iter().any(|step| matches!(step, Step::AddToPath(_)));
    match planner.path_change() {
        Some(change) if is_added || !change.is_needed() => ui::say("Open a new terminal to have `ctx` on PATH."),
        Some(change) => ui::say(format!("`ctx` is not on your PATH. To put it there, {}", change.describe(&dirs))),
        None => {}
    }
    ui::say(format!("To undo: {} uninstall", placement.typed(&dirs)));
    Ok(())
}

fn refresh(planner: &Planner<'_>, consent: cli::Consent) -> Result<()> {
    let plan = planner.refresh();
    ui::show_plan(&plan, planner.dirs);
    if !plan.steps.is_empty() && ui::agree(cli::Consent { yes: true, ..consent }, "")? {
        plan.apply(planner.dirs, &SetupLock::take(planner.dirs)?)?;
    }
    ui::report_refusals(&plan)
}

fn choices(arguments: &cli::Install, planner: &Planner<'_>) -> Choices {
    let has_scope = |host: &&dyn Host| host.settings_file(arguments.scope, planner.dirs, planner.project).is_some();
    let is_named = |host: &&dyn Host| arguments.hosts.iter().any(|named| named.profile().name == host.profile().name);
    let is_found = |host: &&dyn Host| arguments.hosts.is_empty() && host.is_present(planner.dirs) && has_scope(host);
    let hosts: Vec<_> = host::ALL.into_iter().filter(|host| is_named(host) || is_found(host)).collect();
    Choices {
        hosts: if hosts.is_empty() { vec![&host::claude::Claude] } else { hosts },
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
    let extras = [
        ("--bar", choices.bar),
        ("--migrate", Some(choices.migrate)),
        ("--no-token-reminder", choices.reminder_off),
        ("--concise", choices.concise),
        ("--clear-transcript", choices.clear_transcript),
        ("--model-weekly", choices.model_weekly),
    ];
    match extras.iter().find(|(_, chosen)| *chosen == Some(true)) {
        Some((flag, _)) if choices.hosts.iter().all(|host| !host.profile().has_extras) => {
            let title = choices.hosts[0].profile().title;
            Err(hinted(
                format!("{flag} is for Claude Code: {title} has no status line, output styles or plugin module"),
                "leave the flag out",
            ))
        }
        Some((flag, _)) if choices.scope == Scope::Project => Err(hinted(
            format!("{flag} cannot go into a project's shared settings, which get hooks only"),
            "use --scope user or --scope local",
        )),
        _ => Ok(()),
    }
}

/// A host's settings as they will be.
fn planned_text(
    plan: &Plan,
    planner: &Planner<'_>,
    host: &'static dyn Host,
    scope: Scope,
) -> Result<(crate::setup::Target, Document)> {
    let target = planner.target(host, scope)?;
    let document = match plan.edits().find(|edit| edit.target.path == target.path) {
        Some(edit) => Document::parse(edit.after.as_deref().unwrap_or_default())?,
        None => crate::settings::file::read(&target.path)?.unwrap_or_default(),
    };
    Ok((target, document))
}

/// Returns whether any of them keeps ctx from working.
fn show_warnings(target: &crate::setup::Target, document: &Document, planner: &Planner<'_>) -> bool {
    if matches!(entries::status_line(document), Some(StatusLine::Ours { earlier: None, .. })) {
        ui::say(format!(
            "{} with any status line, Claude Code hides most of its footer hints (--no-statusline keeps them).",
            style("note:").cyan()
        ));
    }
    let mut findings = doctor::inspect(target, document, planner.dirs, planner.project);
    // Approval and trust can only come afterwards, and the closing lines ask for them. Monitors were named first.
    findings.retain(|finding| !["hooks-unapproved", "folder-untrusted", "other-monitor"].contains(&finding.id));
    findings.iter().for_each(ui::show_finding);
    findings.iter().any(|finding| finding.severity == Severity::Problem)
}

fn check(edit: &Edit) -> Result<()> {
    let Some(wanted) = &edit.wanted else { return Ok(()) };
    self_test::check(edit.target.host.profile(), wanted).map_err(|error| {
        hinted(
            format!("ctx is installed, but its check failed: {error:#}"),
            "run `ctx doctor`, or `ctx uninstall` to undo the install",
        )
    })
}
