//! `ctx update`

use std::cmp::Ordering;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use console::Term;

use super::{cli, ui};
use crate::env::Dirs;
use crate::error::{hint_of, hinted};
use crate::setup::binary;
use crate::update::release::{self, Source};
use crate::update::swap::Swap;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(arguments: &cli::Update) -> Result<()> {
    let dirs = Dirs::find()?;
    // Asked now: once the file is replaced, the system no longer gives this name.
    let program = std::env::current_exe().context("could not find the running binary")?;
    let manager = binary::manager_of(&program);
    let leave_alone = |manager| {
        hinted(
            format!("{} belongs to a package manager, so ctx leaves it alone", dirs.show(&program)),
            format!("update it with {manager}, then run `ctx install --refresh`"),
        )
    };
    let done = match manager {
        Some(manager) if !arguments.check => return Err(leave_alone(manager)),
        _ if arguments.rollback => {
            let version = Swap::begin(&program, &dirs)?.roll_back()?;
            format!("Rolled ctx back from {VERSION} to {version}.")
        }
        _ => {
            let source = Source::find().map_err(|error| manager.map_or(error, leave_alone))?;
            match update(&source, arguments, &program, &dirs).map_err(reassure)? {
                Some(done) => done,
                None => return Ok(()),
            }
        }
    };
    ui::say(done);
    refresh(&program)
}

/// Returns what to say if the binary was replaced.
fn update(source: &Source, arguments: &cli::Update, program: &Path, dirs: &Dirs) -> Result<Option<String>> {
    let release = source.newest()?;
    let (version, order) = (&release.version, release::compare(&release.version, VERSION));
    if arguments.check || !(arguments.force || order.is_gt()) {
        ui::say(match order {
            Ordering::Greater => {
                let command = binary::manager_of(program).unwrap_or("`ctx update`");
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
    let archive = with_progress_bar(|progress| source.download(&release, progress))?;
    Swap::begin(program, dirs)?.update(&archive, version)?;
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

fn with_progress_bar<T>(work: impl FnOnce(&mut dyn FnMut(u64, Option<u64>)) -> T) -> T {
    let terminal = Term::stderr();
    if !terminal.is_term() {
        return work(&mut |_, _| {});
    }
    let result = work(&mut |arrived, total| drop(terminal.write_str(&format!("\r{}", progress_bar(arrived, total)))));
    let _ = terminal.clear_line();
    result
}

fn progress_bar(arrived: u64, total: Option<u64>) -> String {
    const WIDTH: usize = 30;
    let megabytes = |bytes: u64| bytes as f64 / 1e6;
    match total.filter(|total| *total >= arrived.max(1)) {
        Some(total) => {
            let filled = "#".repeat((arrived * WIDTH as u64 / total) as usize);
            format!("[{filled:-<WIDTH$}] {:.1} of {:.1} MB", megabytes(arrived), megabytes(total))
        }
        None => format!("{:.1} MB", megabytes(arrived)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_needs_a_credible_total() {
        assert_eq!(progress_bar(1_000_000, Some(3_000_000)), "[##########--------------------] 1.0 of 3.0 MB");
        assert_eq!(progress_bar(1_500_000, None), "1.5 MB");
        assert_eq!(progress_bar(0, Some(0)), "0.0 MB");
    }
}
