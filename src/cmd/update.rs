//! `ctx update`

use std::cmp::Ordering;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::{cli, ui};
use crate::compat::{self, SetAside};
use crate::config::Config;
use crate::env::Env;
use crate::error::{hint_of, hinted};
use crate::setup::package::Package;
use crate::setup::planner::Planner;
use crate::setup::{SetupLock, binary};
use crate::update::release::{self, Source};
use crate::update::swap::Swap;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(arguments: &cli::Update) -> Result<()> {
    let env = Env::capture()?;
    // Asked now: once the file is replaced, the system no longer gives this name.
    let program = std::env::current_exe().context("could not find the running binary")?;
    let other_way = binary::how_to_update(&program, &env);
    let leave_alone = |way| {
        hinted(
            format!("{} belongs to a package manager, so ctx leaves it alone", env.show(&program)),
            format!("update it with {way}"),
        )
    };
    let done = match other_way {
        Some(way) if !arguments.check => return Err(leave_alone(way)),
        _ if arguments.rollback => {
            let version = Swap::begin(&program, &env)?.roll_back(&|version, lock| make_way(version, lock, &env))?;
            format!("Rolled ctx back from {VERSION} to {version}.")
        }
        _ => {
            let source = Source::find(&env)
                .map_err(|error| other_way.map_or_else(|| with_the_origin(error, &env), leave_alone))?;
            match update(&source, arguments, &program, &env).map_err(|error| reassure(error, &env))? {
                Some(done) => done,
                None => return Ok(()),
            }
        }
    };
    ui::say(done);
    refresh(&program)?;
    warn_of_a_refused_config(&program);
    Ok(())
}

/// Returns what to say if the binary was replaced.
fn update(source: &Source, arguments: &cli::Update, program: &Path, env: &Env) -> Result<Option<String>> {
    let release = source.newest()?;
    let (version, order) = (&release.version, release::compare(&release.version, VERSION));
    if arguments.check || !(arguments.force || order.is_gt()) {
        ui::say(match order {
            Ordering::Greater => {
                let way = binary::how_to_update(program, env).unwrap_or_else(|| "`ctx update`".to_owned());
                format!("ctx {version} is available (this is {VERSION}). Get it with {way}.")
            }
            Ordering::Equal => format!("ctx {VERSION} is up to date."),
            Ordering::Less => {
                format!("ctx {VERSION} is newer than the release, {version}. `ctx update --force` installs that.")
            }
        });
        return Ok(None);
    }
    ui::say(format!("Downloading ctx {version}"));
    let archive = ui::with_progress(|progress| source.download(&release, progress))?;
    Swap::begin(program, env)?.update(&archive, version, &|version, lock| make_way(version, lock, env))?;
    let verified = if release::checks_signatures() { "checksum and signature" } else { "checksum" };
    Ok(Some(match order {
        Ordering::Equal => format!("Reinstalled ctx {version} ({verified} verified)."),
        _ => format!("Replaced ctx {VERSION} with {version} ({verified} verified). To undo: ctx update --rollback"),
    }))
}

/// Names what the `version` that is about to run could not undo, and takes out what it could not even keep.
fn make_way(version: &str, lock: &SetupLock, env: &Env) -> Result<()> {
    if release::compare(version, VERSION).is_ge() {
        return Ok(());
    }
    let project = super::current_folder()?;
    let config = Config::load(env, None).0;
    let planner = Planner::new(env, &project, &config)?;
    let report = |change| ui::say(format!("  {change}"));

    let staying = compat::cannot_undo(version, &planner);
    if !staying.is_empty() {
        ui::say(format!("ctx {version} cannot undo these, so they stay as they are:"));
        staying.into_iter().for_each(report);
        ui::say(format!("To undo them, first return to {VERSION} with `ctx update --rollback`."));
    }
    if !compat::needs_a_set_aside(version) {
        return Ok(());
    }
    ui::say(format!("Set aside what ctx {version} does not know, until the next update"));
    SetAside::take_out(&planner, lock, &report).map_err(|error| {
        let fix = hint_of(&error).unwrap_or("fix that, then run the command again");
        let stay = format!("ctx {VERSION} is still in place; to stay with it, run `ctx install --refresh`");
        hinted(format!("{error:#}"), format!("{fix}\n{stay}"))
    })
}

/// A machine that cannot reach the releases may still reach the registry that ctx came from.
fn with_the_origin(error: anyhow::Error, env: &Env) -> anyhow::Error {
    let Some(package) = Package::origin(env) else { return error };
    let way = format!("this ctx came in a package: update it with {}", package.update_command());
    hinted(format!("{error:#}"), hint_of(&error).map_or_else(|| way.clone(), |hint| format!("{way}\nor: {hint}")))
}

fn reassure(error: anyhow::Error, env: &Env) -> anyhow::Error {
    if hint_of(&error).is_some() {
        return error;
    }
    let other_way = Package::origin(env).map(|package| format!(", or use {}", package.update_command()));
    let hint = format!("ctx {VERSION} is still in place; `ctx update` tries again{}", other_way.unwrap_or_default());
    hinted(format!("{error:#}"), hint)
}

/// Hooks say nothing of a config that they cannot use, and only that binary knows which ones it can.
fn warn_of_a_refused_config(program: &Path) {
    let asked = Command::new(program).args(["config", "list"]).stdout(Stdio::null()).status();
    if asked.is_ok_and(|status| !status.success()) {
        ui::say("Until that config is corrected, hooks use the defaults.");
    }
}

/// Only the new binary knows what its entries and plugin folder should be.
fn refresh(program: &Path) -> Result<()> {
    if Command::new(program).args(["install", "--refresh"]).status().is_ok_and(|status| status.success()) {
        return Ok(());
    }
    Err(hinted(
        "the binary was replaced, but its entries could not all be brought up to date",
        "fix the problem above, then run `ctx install --refresh`",
    ))
}
