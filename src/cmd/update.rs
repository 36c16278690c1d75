//! `ctx update`

use std::cmp::Ordering;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{cli, ui};
use crate::env::Env;
use crate::error::{hint_of, hinted};
use crate::setup::binary;
use crate::update::release::{self, Source};
use crate::update::swap::Swap;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(arguments: &cli::Update) -> Result<()> {
    let env = Env::capture()?;
    // Asked now: once the file is replaced, the system no longer gives this name.
    let program = std::env::current_exe().context("could not find the running binary")?;
    let manager = binary::manager_of(&program, &env);
    let leave_alone = |manager| {
        hinted(
            format!("{} belongs to a package manager, so ctx leaves it alone", env.show(&program)),
            format!("update it with {manager}, then run `ctx install --refresh`"),
        )
    };
    let done = match manager {
        Some(manager) if !arguments.check => return Err(leave_alone(manager)),
        _ if arguments.rollback => {
            let version = Swap::begin(&program, &env)?.roll_back()?;
            format!("Rolled ctx back from {VERSION} to {version}.")
        }
        _ => {
            let source = Source::find(&env).map_err(|error| manager.map_or(error, leave_alone))?;
            match update(&source, arguments, &program, &env).map_err(reassure)? {
                Some(done) => done,
                None => return Ok(()),
            }
        }
    };
    ui::say(done);
    refresh(&program)
}

/// Returns what to say if the binary was replaced.
fn update(source: &Source, arguments: &cli::Update, program: &Path, env: &Env) -> Result<Option<String>> {
    let release = source.newest()?;
    let (version, order) = (&release.version, release::compare(&release.version, VERSION));
    if arguments.check || !(arguments.force || order.is_gt()) {
        ui::say(match order {
            Ordering::Greater => {
                let command = binary::manager_of(program, env).unwrap_or("`ctx update`");
                format!("ctx {version} is available (this is {VERSION}). Get it with {command}.")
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
    Swap::begin(program, env)?.update(&archive, version)?;
    let verified = if release::checks_signatures() { "checksum and signature" } else { "checksum" };
    Ok(Some(match order {
        Ordering::Equal => format!("Reinstalled ctx {version} ({verified} verified)."),
        _ => format!("Replaced ctx {VERSION} with {version} ({verified} verified). To undo: ctx update --rollback"),
    }))
}

fn reassure(error: anyhow::Error) -> anyhow::Error {
    match hint_of(&error) {
        Some(_) => error,
        None => hinted(format!("{error:#}"), format!("ctx {VERSION} is still in place; `ctx update` tries again")),
    }
}

/// Only the new binary knows what its entries and plugin folder should be.
fn refresh(program: &Path) -> Result<()> {
    if Command::new(program).args(["install", "--refresh"]).status().is_ok_and(|status| status.success()) {
        return Ok(());
    }
    Err(hinted(
        "the binary was replaced, but its entries could not all be brought up to date",
        "mend the problem above, then run `ctx install --refresh`",
    ))
}
