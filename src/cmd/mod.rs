//! One file per command. The only code that prints or prompts.

mod backup;
mod bridge;
mod cli;
mod config;
mod demo;
mod doctor;
mod effort;
mod hook;
mod hosted;
mod install;
mod limit;
mod notes;
mod overview;
mod pipes;
mod recall;
mod report;
mod sessions;
mod short_ids;
mod status;
mod statusline;
mod trim;
mod ui;
mod uninstall;
#[cfg(feature = "update")]
mod update;
mod wizard;
mod worker;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches};

use crate::conversation::select::{Selected, Selector};
use crate::env::Env;
use cli::{Cli, Command};

/// Longer lines are hard to read.
const MOST_HELP_COLUMNS: usize = 100;

/// Runs the command line, and returns the exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    crate::platform::survive_file_size_limit();
    if hosted::run(arguments) {
        return 0;
    }
    ui::choose_colours();
    let matches = Cli::command().term_width(ui::width().min(MOST_HELP_COLUMNS)).try_get_matches_from(arguments);
    match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => dispatch(cli.command).map_or_else(|error| ui::report_failure(&error), |()| 0),
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { 2 } else { 0 }
        }
    }
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Install(arguments) => install::run(&arguments),
        Command::Uninstall(arguments) => uninstall::run(&arguments),
        Command::Doctor { json, live } => doctor::run(json, live),
        Command::Backup(verb) => backup::run(&verb),
        Command::Status(arguments) => status::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Sessions(arguments) => sessions::run(&arguments),
        Command::Trim(arguments) => trim::run(&arguments),
        Command::Limit(arguments) => limit::run(&arguments),
        Command::Recall(arguments) => recall::run(arguments),
        Command::Notes { verb } => notes::run(verb),
        Command::Config { verb, project } => config::run(verb, project),
        Command::Effort(arguments) => effort::run(arguments),
        #[cfg(feature = "update")]
        Command::Update(arguments) => update::run(&arguments),
        #[cfg(not(feature = "update"))]
        Command::Update(_) => Err(crate::setup::binary::no_updater(&Env::capture()?)),
        Command::Demo => demo::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ctx", &mut script);
            ui::say_verbatim(String::from_utf8_lossy(&script).trim_end());
            Ok(())
        }
        Command::Statusline { preview: true, .. } => statusline::preview(),
        // `hosted` has run these already.
        Command::Hook { .. } | Command::Statusline { .. } => Ok(()),
    }
}

fn selector(env: &Env) -> Selector<'_> {
    Selector::new(env, crate::setup::accounts::all)
}

/// The conversation that `--session` names, or that is meant without it.
fn conversation(session: Option<&str>, env: &Env) -> Result<Selected> {
    selector(env).select(session, &current_folder()?)
}

fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("could not find the current folder")
}
