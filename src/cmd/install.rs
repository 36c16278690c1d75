//! `ctx install`

use std::path::Path;

use anyhow::Result;
use console::style;

use super::{cli, overview, ui, wizard};
use crate::compat::{self, SetAside};
use crate::config::Config;
use crate::doctor::Asked;
use crate::env::Env;
use crate::error::{hint_of, hinted};
use crate::host::wants::Choices;
use crate::host::{self, Finding, Host, Scope, Severity, Site, options};
use crate::setup::plan::{Plan, Unfinished};
use crate::setup::planner::Planner;
use crate::setup::remembered::Remembered;
use crate::setup::{SetupLock, self_test};

pub fn run(arguments: &cli::Install) -> Result<()> {
    let env = arguments.consent.secrets.env()?;
    let project = super::current_folder()?;
    let config = Config::load(&env, None).0;
    let planner = Planner::new(&env, &project, &config)?;
    if arguments.refresh {
        refresh(&planner, arguments.consent)?;
        return bring_back(&planner, arguments.consent);
    }
    if SetAside::is_waiting(&env) {
        ui::say(compat::IS_WAITING);
    }
    let flagged = choices(arguments, &planner)?;
    refuse_what_no_host_has(&flagged)?;
    let mut choices = planner.with_earlier(flagged);
    // A file that cannot be changed is reported before any question is asked.
    let plan = planner.install(&choices).map_err(|error| match hint_of(&error) {
        Some(hint) if choices.hosts.len() > 1 => {
            hinted(error.to_string(), format!("{hint}\nor leave that host out, with --host"))
        }
        _ => error,
    })?;
    let may_ask = ui::is_interactive() && !arguments.consent.yes && !arguments.consent.dry_run;
    ui::agree_to_escapes(&plan, arguments.consent, &env)?;
    let goes_ahead = if may_ask {
        wizard::run(&planner, arguments, &mut choices)?
    } else {
        show_and_agree(&planner, &choices, &plan, arguments.consent)?
    };
    if !goes_ahead {
        return wizard::ask_for_a_limit(&planner, &choices, arguments.consent);
    }
    let (planner, lock) = planner.locked()?;
    let plan = planner.install(&choices)?;
    plan.apply(&env, &lock)?;
    choices.hosts.iter().try_for_each(|host| check(&planner.site(*host, choices.scope)?, &plan, &planner))?;

    let asked = if may_ask { ask_the_hosts(&choices, &env, &project) } else { Vec::new() };
    let is_problem = |finding: &Finding| finding.severity == Severity::Problem;
    let is_inactive = overview::warnings(&plan, &planner).iter().chain(&asked).any(is_problem);
    ui::say(
        style(if is_inactive {
            "\nInstalled, but inactive until the problem above is fixed."
        } else {
            "\nInstalled and checked that ctx's commands run."
        })
        .bold(),
    );
    choices.hosts.iter().for_each(|host| ui::say(host.profile().after_install));
    say_how_to_run_it(&planner);
    ui::say(format!("To undo: {} uninstall", planner.placement.typed(&env)));
    drop(lock);
    wizard::ask_for_a_limit(&Planner::new(&env, &project, &config)?, &choices, arguments.consent)
}

fn say_how_to_run_it(planner: &Planner<'_>) {
    let (env, placement) = (planner.env, &planner.placement);
    match (planner.path_change(), placement.namesake(env)) {
        (Some(change), _) if change.is_made() => ui::say("Open a new terminal to have `ctx` on PATH."),
        (_, Some(other)) if placement.typed(env) != "ctx" => ui::say(format!(
            "Another program is called ctx too ({}). Run this one as `{}`, or give it an alias.",
            env.show(&other),
            placement.typed(env)
        )),
        (Some(change), _) => ui::say(format!("`ctx` is not on your PATH. To put it there, {}", change.describe(env))),
        (None, _) => {}
    }
}

/// Shows each host's answer as it comes.
fn ask_the_hosts(choices: &Choices, env: &Env, project: &Path) -> Vec<Finding> {
    let findings =
        choices.hosts.iter().flat_map(|host| Asked::new(*host, env, project).findings(&[choices.scope], true));
    findings.filter(overview::is_for_now).inspect(ui::show_finding).collect()
}

fn show_and_agree(planner: &Planner<'_>, choices: &Choices, plan: &Plan, consent: cli::Consent) -> Result<bool> {
    overview::found(planner, choices).iter().for_each(ui::say);
    ui::say("");
    overview::show(plan, consent, planner.env);
    overview::cautions(plan, planner).iter().for_each(ui::say);
    if plan.actions.is_empty() {
        ui::say(overview::NOTHING_TO_DO);
        return Ok(false);
    }
    ui::agree_to(plan, consent)
}

fn refresh(planner: &Planner<'_>, consent: cli::Consent) -> Result<()> {
    let env = planner.env;
    let shown = planner.refresh();
    overview::show(&shown, consent, env);
    if shown.actions.is_empty()
        || !ui::agree_to(&shown, cli::Consent { yes: consent.yes || !shown.is_downgrade(), ..consent })?
    {
        return ui::report_unfinished(&shown, &Unfinished::default(), env);
    }
    let (planner, lock) = planner.locked()?;
    let plan = planner.refresh();
    plan.apply(env, &lock)?;
    ui::report_unfinished(&plan, &Unfinished::default(), env)
}

fn bring_back(planner: &Planner<'_>, consent: cli::Consent) -> Result<()> {
    if !SetAside::is_waiting(planner.env) {
        return Ok(());
    }
    ui::say(compat::BRINGING_BACK);
    if consent.dry_run {
        return Ok(());
    }
    SetAside::bring_back(planner, &SetupLock::take(planner.env)?, &|change| ui::say(format!("  {change}")))
}

fn choices(arguments: &cli::Install, planner: &Planner<'_>) -> Result<Choices> {
    let has_scope = |host: &&dyn Host| host.main_file(arguments.scope, planner.env, planner.project).is_some();
    let is_found = |host: &&dyn Host| arguments.hosts.is_empty() && host.is_present(planner.env) && has_scope(host);
    let remembered = Remembered::load(planner.env).unwrap_or_default();
    let named_or_found = host::ALL.into_iter().filter(|host| arguments.hosts.contains(host) || is_found(host));
    let (declined, mut hosts): (Vec<_>, Vec<_>) =
        named_or_found.partition(|host| arguments.hosts.is_empty() && remembered.is_declined(*host));
    if hosts.is_empty() {
        if let Some(host) = declined.first() {
            let hint = format!("name one, as in `ctx install --host {}`", host.profile().name);
            return Err(hinted("every agent here is one that you chose to leave out", hint));
        }
        hosts.push(host::DEFAULT);
    }
    Ok(Choices { hosts, declined, scope: arguments.scope, answers: arguments.answers.clone(), ..Choices::default() })
}

fn refuse_what_no_host_has(choices: &Choices) -> Result<()> {
    let mut chosen = options::ALL.into_iter().filter(|option| choices.answers.is_on(option));
    let Some((flag, ability)) = chosen.find_map(|option| Some((option.flag, option.needs?))) else { return Ok(()) };
    if !choices.hosts.iter().any(|host| ability.is_in(*host)) {
        let title = choices.hosts[0].profile().title;
        let able = host::titles(|host| ability.is_in(host), "and");
        return Err(hinted(format!("--{flag} is for {able}: {title} {}", ability.lack()), "leave the flag out"));
    }
    if choices.scope == Scope::Project {
        return Err(hinted(
            format!("--{flag} cannot go into a project's shared settings, which get hooks only"),
            "use --scope user or --scope local",
        ));
    }
    Ok(())
}

fn check(site: &Site, plan: &Plan, planner: &Planner<'_>) -> Result<()> {
    if cfg!(debug_assertions) && planner.env.var("CTX_TEST_UNCHECKED").is_some() {
        return Ok(());
    }
    self_test::check(site, plan, planner).map_err(|error| {
        hinted(
            format!("ctx is installed, but its check failed: {error:#}"),
            "run `ctx doctor`, or `ctx uninstall` to undo the install",
        )
    })
}
