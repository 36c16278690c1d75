//! The command line. Doc comments are the help.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::budget::effort::Mode;
use crate::env::Env;
use crate::host::options::{self, Ability, Answers, InstallOption};
use crate::host::{self, Host, Scope};
use crate::report::period::Period;

const TERMS: &str = "\
The context is what a model can see of its conversation. When it is full, the agent replaces it with \
a summary, which is called compaction. A host is a coding agent, such as Claude Code.

Start with `ctx report --all`, `ctx install` or `ctx demo`.";

/// Tells a coding agent how much context it has left, shows what that context costs, and sets its limit
#[derive(Parser)]
#[command(name = "ctx", bin_name = "ctx", version, after_help = TERMS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add ctx to a coding agent's settings
    #[command(after_help = "An option that takes [=<BOOL>] is turned off again with =false, as in --bar=false.")]
    Install(Install),
    /// Take ctx out again, and leave the settings as they were
    Uninstall(Uninstall),
    /// Check the setup and say how to fix what is wrong, without changing anything
    Doctor {
        /// Print the findings as JSON
        #[arg(long)]
        json: bool,
        /// Also start each agent and ask it which settings and hooks it uses (no model is called)
        #[arg(long)]
        live: bool,
    },
    /// Take, list, compare and restore the backups of settings files
    #[command(subcommand)]
    Backup(Backup),
    /// Show how much context a conversation has used
    Status(Status),
    /// Show what the context of one conversation or many cost, and what to change
    Report(Report),
    /// List or search conversations, and show which are open and how full each is
    Sessions(Sessions),
    /// Show where each agent compacts, or make it compact at the size that you choose
    Limit(Limit),
    /// Show what Claude Code loads into every conversation, and switch off what you never use
    Trim(Trim),
    /// Search a whole conversation, including the parts that a summary has replaced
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
        /// Use this project's .ctx.toml instead of your own config file
        #[arg(long, global = true)]
        project: bool,
    },
    /// Show or set the rule by which ctx adjusts the model's reasoning effort in one conversation
    Effort(Effort),
    /// Replace ctx with the newest release
    Update(Update),
    /// See ctx at work in a temporary home; this needs no agent and changes nothing of yours
    Demo,
    /// Print shell completions
    #[command(
        after_help = "In PowerShell, add this line to your $PROFILE:\n  ctx completions powershell | Out-String | Invoke-Expression"
    )]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// (Run by the agent) Read an event on stdin, and print what the model should be told
    Hook {
        /// The agent that runs it [default: claude]. `generic` is for an agent of your own
        #[arg(value_parser = PossibleValuesParser::new(host::ALL.map(|host| host.profile().name)))]
        host: Option<String>,
        /// Also set up the status line, once (the marketplace plugin passes this)
        #[arg(long)]
        plugin: bool,
    },
    /// (Run by the agent) Record the figures on stdin, and draw ctx's status bar
    Statusline {
        /// Copy stdin to stdout, for a status line of your own, instead of drawing the bar
        #[arg(long)]
        tee: bool,
        /// Draw the bar with sample figures
        #[arg(long)]
        preview: bool,
    },
}

/// `--flag` turns something on, `--flag=false` turns it off, and with neither it is asked about or left alone.
fn argument(option: &InstallOption) -> Arg {
    // A refresh takes no options, so it would silently ignore any.
    let mut argument = Arg::new(option.flag).long(option.flag).help(option.help()).conflicts_with("refresh");
    if option.needs == Some(Ability::StatusLine) {
        argument = argument.conflicts_with(options::NO_STATUSLINE.flag);
    }
    if !option.takes_value {
        return argument.action(ArgAction::SetTrue);
    }
    argument
        .value_parser(clap::value_parser!(bool))
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
        .value_name("BOOL")
        .hide_possible_values(true)
}

impl Args for Answers {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(options::ALL.map(argument))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Answers {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut answers = Self::default();
        answers.update_from_arg_matches(matches).map(|()| answers)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for option in options::ALL {
            // A plain flag that is absent reads as false, and is no answer.
            if let Some(&is_on) = matches.get_one::<bool>(option.flag)
                && (is_on || option.takes_value)
            {
                self.set(option, is_on);
            }
        }
        Ok(())
    }
}

fn host_parser() -> impl TypedValueParser<Value = &'static dyn Host> {
    PossibleValuesParser::new(host::ALL.into_iter().filter(|host| host.can_be_installed()).map(|it| it.profile().name))
        .try_map(|name| host::named(&name).ok_or("no such host"))
}

/// One person's history says nothing about what teammates use, so a shared file is never trimmed.
fn personal_scope_parser() -> impl TypedValueParser<Value = Scope> {
    scope_parser(&["local", "user"])
}

fn scope_parser(names: &'static [&'static str]) -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(names).try_map(|name| Scope::from_str(&name, false))
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    PossibleValuesParser::new(Mode::ALL.map(Mode::name))
        .try_map(|name| Mode::ALL.into_iter().find(|mode| mode.name() == name).ok_or("no such mode"))
}

#[derive(Args, Clone, Copy)]
pub struct Consent {
    /// Go ahead without asking
    #[arg(short, long)]
    pub yes: bool,
    /// Show the diff, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub secrets: Secrets,
}

#[derive(Args, Clone, Copy)]
pub struct Secrets {
    /// Do not hide values that may be secret, such as variables and the arguments of commands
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
    /// An agent to install for; repeat for more [default: those found, else claude]
    #[arg(long = "host", value_name = "HOST", value_parser = host_parser())]
    pub hosts: Vec<&'static dyn Host>,
    /// Whose settings to change
    #[arg(long, value_enum, default_value = "user")]
    pub scope: Scope,
    #[command(flatten)]
    pub answers: Answers,
    /// Only bring what is already installed up to date, without asking
    #[arg(long, conflicts_with_all = ["hosts", "scope"])]
    pub refresh: bool,
}

#[derive(Args)]
pub struct Uninstall {
    #[command(flatten)]
    pub consent: Consent,
    /// An agent to remove ctx from; repeat for more [default: all]
    #[arg(long = "host", value_name = "HOST", value_parser = host_parser())]
    pub hosts: Vec<&'static dyn Host>,
    /// Whose settings to remove ctx from [default: all]
    #[arg(long, value_enum)]
    pub scope: Option<Scope>,
    /// Also remove ctx's config, state, backups and binary
    #[arg(long)]
    pub purge: bool,
}

#[derive(Subcommand)]
pub enum Backup {
    /// Back up every agent's settings now
    Create,
    /// List the backups, oldest first
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what has changed since a backup
    Diff {
        /// The backup's number [default: the newest of a file that has lost settings, else the newest of all]
        id: Option<u64>,
        #[command(flatten)]
        secrets: Secrets,
    },
    /// Restore a backup, after backing up the file that it replaces
    Restore {
        /// The backup's number [default: the newest of a file that has lost settings, else the newest of all]
        id: Option<u64>,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
pub struct Status {
    /// Print the figures as JSON
    #[arg(long)]
    pub json: bool,
    /// The conversation's id, or the start of it [default: the one that runs this command, else this folder's newest]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Print this text, with each {field} of the JSON filled in
    #[arg(long, value_name = "TEMPLATE", conflicts_with = "json")]
    pub format: Option<String>,
    /// Also show the share of the whole window, where each figure comes from, and the subagents
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("many").args(["all", "since"]).multiple(true))]
#[command(group = ArgGroup::new("one").args(["session", "forecast", "transcript"]).multiple(true).conflicts_with("many"))]
pub struct Report {
    /// Add up the conversations of every folder
    #[arg(long)]
    pub all: bool,
    /// Add up this folder's conversations of the last PERIOD, such as 12h, 7d or 8w [default with --all: 30d]
    #[arg(long, value_name = "PERIOD", value_parser = Period::parse)]
    pub since: Option<Period>,
    /// The agent whose conversations to add up [default: the one with the most tokens]
    #[arg(long, value_parser = host_parser(), requires = "many", conflicts_with = "one")]
    pub host: Option<&'static dyn Host>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// The conversation's id, or the start of it [default: the one that runs this command, else this folder's newest]
    #[arg(long, value_name = "ID", conflicts_with = "transcript")]
    pub session: Option<String>,
    /// Also show how well ctx forecast the tool calls that remained
    #[arg(long)]
    pub forecast: bool,
    /// Read this transcript (the file in which an agent records a conversation) instead
    pub transcript: Option<PathBuf>,
}

#[derive(Args)]
pub struct Sessions {
    /// List the conversations of every folder, not only this one
    #[arg(long)]
    pub all: bool,
    /// Keep the list on the screen and up to date, with the open conversations first
    #[arg(long, conflicts_with = "json")]
    pub watch: bool,
    /// List those that mention all of these words, each with its best passage
    #[arg(long, value_name = "WORDS", num_args = 1.., conflicts_with = "watch")]
    pub search: Vec<String>,
    /// Print the list as JSON
    #[arg(long)]
    pub json: bool,
}

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    crate::budget::threshold::parse_tokens(text).ok_or("use a number of tokens from 1000, such as 250k or 32768")
}

#[derive(Args)]
#[command(group = ArgGroup::new("change").args(["size", "window", "undo"]))]
pub struct Limit {
    /// The size to compact at, in tokens, such as 250k
    #[arg(value_parser = parse_size)]
    pub size: Option<u64>,
    /// Tell the agent how many tokens its model really holds
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub window: Option<u64>,
    /// Put the settings back as they were
    #[arg(long)]
    pub undo: bool,
    /// An agent to show or change; repeat for more [default: those found]
    #[arg(long = "host", value_name = "HOST", value_parser = host_parser())]
    pub hosts: Vec<&'static dyn Host>,
    /// Whose settings to change [default: user; with --undo, all that apply here]
    #[arg(long, value_parser = scope_parser(&["user", "project", "local"]), requires = "change")]
    pub scope: Option<Scope>,
    #[command(flatten)]
    pub consent: Consent,
    /// Print where each agent compacts as JSON
    #[arg(long, conflicts_with = "change")]
    pub json: bool,
}

#[derive(Args)]
pub struct Trim {
    #[command(flatten)]
    pub consent: Consent,
    /// Print JSON; without --yes, change nothing
    #[arg(long)]
    pub json: bool,
    /// An item from the list to switch off or put back; repeat for more [default: those recommended; with --undo, all]
    #[arg(long = "item", value_name = "ID")]
    pub items: Vec<String>,
    /// `local` changes this project, and `user` all your projects [default: local; with --undo, both]
    #[arg(long, value_parser = personal_scope_parser())]
    pub scope: Option<Scope>,
    /// Put back what was switched off
    #[arg(long, conflicts_with = "json")]
    pub undo: bool,
    /// Change nothing, and fail if more tokens than this are loaded, such as 30k
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with_all = ["items", "scope", "undo"])]
    pub budget: Option<u64>,
    /// With --budget, run the project's servers and helpers although you have not trusted it in the agent
    #[arg(long, requires = "budget")]
    pub trust: bool,
    /// The agent to ask [default: claude]
    #[arg(long, value_parser = host_parser())]
    pub host: Option<&'static dyn Host>,
}

#[derive(Args)]
pub struct Recall {
    /// The words to look for, in upper or lower case; put `--` before a word that starts with a dash
    #[arg(required = true)]
    pub words: Vec<String>,
    /// The conversation's id, or the start of it [default: the one that runs this command, else this folder's newest]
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
        /// The file's name, or the start of it [default: the newest]
        name: Option<String>,
    },
    /// (Run by the model) Say where to write notes for the next conversation in this folder
    Handoff {
        /// The conversation's id, or the start of it [default: the one that runs this command, else this folder's newest]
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
        /// The setting's name, as `ctx config list` shows it
        key: String,
    },
    /// Change one setting
    Set {
        /// The setting's name, as `ctx config list` shows it
        key: String,
        /// The new value; separate a list's items with commas
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Return one setting to its default
    Unset {
        /// The setting's name, as `ctx config list` shows it
        key: String,
    },
    /// Open the config file in your editor
    Edit,
    /// Print the config file's path
    Path,
}

#[derive(Args)]
pub struct Effort {
    /// `adaptive` lowers the effort as the context fills; `planMode` is high only while planning
    #[arg(value_parser = mode_parser())]
    pub mode: Option<Mode>,
    /// Change to the mode that follows the present one
    #[arg(long, conflicts_with = "mode")]
    pub next: bool,
    /// The conversation's id, or the start of it [default: the one that runs this command]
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
    /// Go back to the version that the last update replaced
    #[arg(long)]
    pub rollback: bool,
}
