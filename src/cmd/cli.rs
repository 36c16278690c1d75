//! The command line. Doc comments are the help.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::budget::effort::Mode;
use crate::env::Env;
use crate::host::{self, Host, Scope};

/// Tells a coding agent how much context it has left
#[derive(Parser)]
#[command(name = "ctx", bin_name = "ctx", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add ctx to a coding agent's settings
    Install(Install),
    /// Take ctx out again, and leave the settings as they were
    Uninstall(Uninstall),
    /// Check the setup, without changing anything
    Doctor {
        /// Print the findings as JSON
        #[arg(long)]
        json: bool,
        /// Also start each host and ask it which settings and hooks are in effect (no model is called)
        #[arg(long)]
        live: bool,
    },
    /// Take, list, compare and restore the backups of settings files
    #[command(subcommand)]
    Backup(Backup),
    /// Show how much context a conversation has used
    Status(Status),
    /// Show where a conversation's context went
    Report(Report),
    /// List conversations, newest first, and how full each is
    Sessions(Sessions),
    /// Show what is loaded before the first word, and switch off what goes unused
    Trim(Trim),
    /// Search a whole conversation, including what compaction dropped
    Recall(Recall),
    /// List and read the notes that models have saved in this project
    Notes {
        #[command(subcommand)]
        verb: Option<Notes>,
    },
    /// Show or change ctx's settings
    Config {
        #[command(subcommand)]
        verb: Option<Config>,
        /// Use this project's .ctx.toml
        #[arg(long, global = true)]
        project: bool,
    },
    /// Show or set one conversation's effort mode
    Effort(Effort),
    /// Replace ctx with the newest release
    Update(Update),
    /// Watch the whole job in a temporary home; changes nothing
    Demo,
    /// Print shell completions
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Run by the host: an event on stdin, a notice or nothing on stdout
    Hook {
        /// The host that runs it [default: claude]
        #[arg(value_parser = host_parser())]
        host: Option<&'static dyn Host>,
        /// Run by the marketplace plugin: also set up the status line, once
        #[arg(long)]
        plugin: bool,
    },
    /// Run by the host: record the tick on stdin, and draw the bar
    Statusline {
        /// Copy stdin to stdout instead of drawing
        #[arg(long)]
        tee: bool,
        /// Draw the bar with sample figures
        #[arg(long)]
        preview: bool,
    },
}

/// `--flag` turns something on, `--flag=false` turns it off, and with neither it is asked about or left alone.
trait Switch {
    fn switch(self, on_when_bare: bool) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self, on_when_bare: bool) -> Self {
        let bare = if on_when_bare { "true" } else { "false" };
        self.num_args(0..=1)
            .require_equals(true)
            .default_missing_value(bare)
            .value_name("BOOL")
            .hide_possible_values(true)
    }
}

fn host_parser() -> impl TypedValueParser<Value = &'static dyn Host> {
    PossibleValuesParser::new(host::ALL.map(|host| host.profile().name))
        .try_map(|name| host::named(&name).ok_or("no such host"))
}

/// One person's history says nothing about what teammates use, so a shared file is never trimmed.
fn personal_scope_parser() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(["local", "user"]).try_map(|name| Scope::from_str(&name, false))
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    PossibleValuesParser::new(Mode::ALL.map(Mode::name))
        .try_map(|name| Mode::ALL.into_iter().find(|mode| mode.name() == name).ok_or("no such mode"))
}

#[derive(Args, Clone, Copy)]
pub struct Consent {
    /// Ask nothing: take the flags and the defaults
    #[arg(short, long)]
    pub yes: bool,
    /// Show the plan and stop
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub secrets: Secrets,
}

#[derive(Args, Clone, Copy)]
pub struct Secrets {
    /// Show variables' values and commands' arguments, which are hidden otherwise
    #[arg(long)]
    pub show_secrets: bool,
}

impl Secrets {
    pub fn env(self) -> anyhow::Result<Env> {
        let mut env = Env::capture()?;
        env.shows_secrets = self.show_secrets;
        Ok(env)
    }
}

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    pub consent: Consent,
    /// A host to install for; repeat for more [default: those found, else claude]
    #[arg(long = "host", value_name = "HOST", value_parser = host_parser())]
    pub hosts: Vec<&'static dyn Host>,
    /// Whose settings to change
    #[arg(long, value_enum, default_value = "user")]
    pub scope: Scope,
    /// Leave the status line alone
    #[arg(long)]
    pub no_statusline: bool,
    /// Do not write the plugin folder
    #[arg(long)]
    pub no_plugin: bool,
    /// Show ctx's bar instead of your own status line
    #[arg(long, switch = true, conflicts_with = "no_statusline")]
    pub bar: Option<bool>,
    /// Take other tools' wrappers off your status line
    #[arg(long, switch = true, conflicts_with = "no_statusline")]
    pub migrate: Option<bool>,
    /// Turn off Claude Code's padded "15000000 tokens left" reminder
    #[arg(long, switch = true)]
    pub no_token_reminder: Option<bool>,
    /// Have the model keep notes across compaction, and allow it to write them
    #[arg(long, switch = true)]
    pub checkpoint: Option<bool>,
    /// Allow the model to run `ctx recall`, and tell it so after each compaction
    #[arg(long, switch = true)]
    pub recall: Option<bool>,
    /// Use the concise output style
    #[arg(long, switch = true)]
    pub concise: Option<bool>,
    /// Let the concise style replace one that you chose
    #[arg(long)]
    pub replace_style: bool,
    /// Name the files and commands in groups of tool calls (experimental)
    #[arg(long, switch = true)]
    pub clear_transcript: Option<bool>,
    /// Fetch the model's own weekly limit every ten minutes
    #[arg(long, switch = true)]
    pub model_weekly: Option<bool>,
    /// Put ctx on PATH if it is not
    #[arg(long, switch = true)]
    pub add_to_path: Option<bool>,
    /// Only bring what is already installed up to date, without asking
    #[arg(long, conflicts_with_all = ["hosts", "scope"])]
    pub refresh: bool,
}

#[derive(Args)]
pub struct Uninstall {
    #[command(flatten)]
    pub consent: Consent,
    /// A host to revert; repeat for more [default: all]
    #[arg(long = "host", value_name = "HOST", value_parser = host_parser())]
    pub hosts: Vec<&'static dyn Host>,
    /// A scope to revert [default: all]
    #[arg(long, value_enum)]
    pub scope: Option<Scope>,
    /// Also remove ctx's config, state, backups and binary
    #[arg(long)]
    pub purge: bool,
}

#[derive(Subcommand)]
pub enum Backup {
    /// Back up the hosts' settings now
    Create,
    /// List the backups, oldest first
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what has changed since a backup
    Diff {
        /// The backup's number [default: the newest]
        id: Option<u64>,
        #[command(flatten)]
        secrets: Secrets,
    },
    /// Put a backup in place of its file, after backing that up
    Restore {
        /// The backup's number [default: the newest]
        id: Option<u64>,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
pub struct Status {
    /// Print the reading as JSON
    #[arg(long)]
    pub json: bool,
    /// The conversation's id, or the start of it [default: the enclosing one, else the newest in this folder]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Print this text, with each {field} of the JSON filled in
    #[arg(long, value_name = "TEMPLATE", conflicts_with = "json")]
    pub format: Option<String>,
}

#[derive(Args)]
pub struct Report {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// The conversation's id, or the start of it [default: the enclosing one, else the newest in this folder]
    #[arg(long, value_name = "ID", conflicts_with = "transcript")]
    pub session: Option<String>,
    /// Also show how well ctx forecast the tool calls that remained
    #[arg(long)]
    pub forecast: bool,
    /// A transcript file to read instead
    pub transcript: Option<PathBuf>,
}

#[derive(Args)]
pub struct Sessions {
    /// List those of every folder, not only this one's
    #[arg(long)]
    pub all: bool,
    /// Keep the list on the screen and up to date
    #[arg(long, conflicts_with = "json")]
    pub watch: bool,
    /// Print the list as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Trim {
    #[command(flatten)]
    pub consent: Consent,
    /// Print JSON; without --yes, change nothing
    #[arg(long)]
    pub json: bool,
    /// An item to switch off or put back; repeat for more [default: those recommended, or with --undo all]
    #[arg(long = "item", value_name = "ID")]
    pub items: Vec<String>,
    /// Whose settings to change: `local` is yours for this project, `user` yours for all [default: local, or with --undo both]
    #[arg(long, value_parser = personal_scope_parser())]
    pub scope: Option<Scope>,
    /// Put back what was switched off
    #[arg(long, conflicts_with = "json")]
    pub undo: bool,
    /// The host to ask [default: claude]
    #[arg(long, value_parser = host_parser())]
    pub host: Option<&'static dyn Host>,
}

#[derive(Args)]
pub struct Recall {
    /// What to look for, in any case; put `--` before a word that starts with a dash
    #[arg(required = true)]
    pub words: Vec<String>,
    /// The conversation's id, or the start of it [default: the enclosing one, else the newest in this folder]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

#[derive(Subcommand)]
pub enum Notes {
    /// List the notes with their age and title, newest first
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print one file of notes
    Show {
        /// Its name, or the start of it [default: the newest]
        name: Option<String>,
    },
    /// Run by the model: name the file that the next conversation in this folder will get
    Handoff {
        /// The conversation's id, or the start of it [default: the enclosing one, else the newest in this folder]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Config {
    /// Show every setting and its value
    List,
    /// Print one setting's value
    Get {
        /// A dotted name, as `list` shows it
        key: String,
    },
    /// Change one setting
    Set {
        /// A dotted name, as `list` shows it
        key: String,
        /// The new value; separate a list's items with commas
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Return one setting to its default
    Unset {
        /// A dotted name, as `list` shows it
        key: String,
    },
    /// Open the file in your editor
    Edit,
    /// Print the file's path
    Path,
}

#[derive(Args)]
pub struct Effort {
    /// The mode to set
    #[arg(value_parser = mode_parser())]
    pub mode: Option<Mode>,
    /// Move on to the next mode
    #[arg(long, conflicts_with = "mode")]
    pub next: bool,
    /// The conversation's id, or the start of it [default: the enclosing one]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Update {
    /// Only say whether there is a newer release
    #[arg(long)]
    pub check: bool,
    /// Install the release even if it is the same version, or an older one
    #[arg(long)]
    pub force: bool,
    /// Return to the binary that the last update replaced
    #[arg(long)]
    pub rollback: bool,
}
