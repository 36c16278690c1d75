//! The options of `ctx install`. Each is declared here once, and its flag, help, checks and config key follow from that.

use std::collections::BTreeMap;

use super::Host;
use crate::config::CHECKPOINT as CHECKPOINT_KEY;

#[derive(Debug)]
pub struct InstallOption {
    /// Without its dashes.
    pub flag: &'static str,
    /// `{plugin_hosts}` stands for the hosts that have ctx's plugin.
    help: &'static str,
    /// `--flag=false` turns it off again. Any other option is a plain flag, which holds for one install.
    pub takes_value: bool,
    /// The switch in the user's config that remembers the answer, if one does.
    pub config_key: Option<&'static str>,
    /// What a host must have for it. Such an option never goes into a project's shared settings.
    pub needs: Option<Ability>,
    /// It does nothing unless ctx's plugin is installed.
    pub is_part_of_the_plugin: bool,
    /// Few people want it, or it is experimental, so the wizard lists it last.
    pub is_extra: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ability {
    StatusLine,
    Plugin,
    PermissionRules,
}

impl Ability {
    pub fn is_in(self, host: &dyn Host) -> bool {
        match self {
            Self::StatusLine => host.status_line().is_some(),
            Self::Plugin => host.plugin().is_some(),
            Self::PermissionRules => host.profile().settings.is_some_and(|shape| !shape.claims.is_empty()),
        }
    }

    /// What to say of a host without it, after the host's title.
    pub fn lack(self) -> &'static str {
        match self {
            Self::StatusLine => "has no status line that ctx can draw",
            Self::Plugin => "has no output styles or plugin module",
            Self::PermissionRules => "gets no permission rule from ctx",
        }
    }
}

impl InstallOption {
    const fn plain(flag: &'static str, help: &'static str) -> Self {
        Self {
            flag,
            help,
            takes_value: false,
            config_key: None,
            needs: None,
            is_part_of_the_plugin: false,
            is_extra: false,
        }
    }

    const fn switch(flag: &'static str, help: &'static str) -> Self {
        Self { takes_value: true, ..Self::plain(flag, help) }
    }

    const fn needing(self, ability: Ability) -> Self {
        Self { needs: Some(ability), ..self }
    }

    const fn in_the_plugin(self) -> Self {
        Self { is_part_of_the_plugin: true, ..self.needing(Ability::Plugin) }
    }

    const fn extra(self) -> Self {
        Self { is_extra: true, ..self }
    }

    const fn kept_as(self, config_key: &'static str) -> Self {
        Self { config_key: Some(config_key), ..self }
    }

    pub fn help(&self) -> String {
        self.help.replace("{plugin_hosts}", &super::titles(|host| Ability::Plugin.is_in(host), "and"))
    }
}

pub const NO_STATUSLINE: InstallOption = InstallOption::plain("no-statusline", "Leave the status line alone");
pub const NO_PLUGIN: InstallOption =
    InstallOption::plain("no-plugin", "Do not install ctx's plugin for {plugin_hosts}");
pub const BAR: InstallOption = InstallOption::switch("bar", "Show ctx's status bar instead of your own status line")
    .needing(Ability::StatusLine)
    .kept_as("bar.replace");
pub const MIGRATE: InstallOption = InstallOption::switch(
    "migrate",
    "Remove the commands that other context tools have wrapped around your status line",
)
.needing(Ability::StatusLine);
pub const NO_TOKEN_REMINDER: InstallOption = InstallOption::switch(
    "no-token-reminder",
    "Stop {plugin_hosts} from telling the model \"15000000 tokens left\", which is not its context",
)
.needing(Ability::Plugin);
pub const CHECKPOINT: InstallOption = InstallOption::switch(
    "checkpoint",
    "Ask the model to save notes before its context fills up, and allow it to write them",
)
.kept_as(CHECKPOINT_KEY);
pub const RECALL: InstallOption =
    InstallOption::switch("recall", "Allow the model to search its own conversation with `ctx recall`")
        .needing(Ability::PermissionRules);
pub const CONCISE: InstallOption =
    InstallOption::switch("concise", "Select an output style that has the model answer briefly, with the result first")
        .in_the_plugin()
        .kept_as("concise")
        .extra();
pub const REPLACE_STYLE: InstallOption =
    InstallOption::plain("replace-style", "Let --concise replace an output style that you chose");
pub const CLEAR_TRANSCRIPT: InstallOption = InstallOption::switch(
    "clear-transcript",
    "Name the files and commands where {plugin_hosts} folds tool calls into one line (experimental)",
)
.in_the_plugin()
.kept_as("clear_transcript")
.extra();
pub const MODEL_WEEKLY: InstallOption = InstallOption::switch(
    "model-weekly",
    "Ask {plugin_hosts} every ten minutes how much of the model's own weekly limit is used",
)
.needing(Ability::Plugin)
.kept_as("bar.model_weekly")
.extra();
pub const ADD_TO_PATH: InstallOption =
    InstallOption::switch("add-to-path", "Add ctx's folder to PATH if it is not there");

/// In the order of `--help` and of the wizard: what most people want comes first, and what is experimental last.
pub const ALL: [&InstallOption; 12] = [
    &CHECKPOINT,
    &RECALL,
    &NO_TOKEN_REMINDER,
    &NO_STATUSLINE,
    &BAR,
    &MIGRATE,
    &ADD_TO_PATH,
    &NO_PLUGIN,
    &CONCISE,
    &REPLACE_STYLE,
    &MODEL_WEEKLY,
    &CLEAR_TRANSCRIPT,
];

/// The user's answers. An option with no answer keeps things as they are.
#[derive(Debug, Clone, Default)]
pub struct Answers(BTreeMap<&'static str, bool>);

impl Answers {
    pub fn get(&self, option: &InstallOption) -> Option<bool> {
        self.0.get(option.flag).copied()
    }

    pub fn is_on(&self, option: &InstallOption) -> bool {
        self.get(option) == Some(true)
    }

    pub fn set(&mut self, option: &InstallOption, is_on: bool) {
        self.0.insert(option.flag, is_on);
    }

    /// Answers `option`, unless it has an answer.
    pub fn fill_in(&mut self, option: &InstallOption, is_on: bool) {
        self.0.entry(option.flag).or_insert(is_on);
    }

    pub fn needs_the_plugin(&self) -> bool {
        ALL.iter().any(|option| option.is_part_of_the_plugin && self.is_on(option))
    }
}
