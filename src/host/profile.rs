//! The fixed facts about a host.

use super::json_hooks::Shape;

/// Something that only some hosts offer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    StatusLine,
    /// It records conversations in files that ctx can read.
    Transcripts,
    /// It runs ctx's plugin: effort modes, a fresh context on demand, the output style and the clearer transcript.
    Plugin,
    /// It says what a conversation has cost.
    Cost,
    /// A hook can add to the instructions for a summary.
    SummaryInstructions,
    /// It repeats the person's messages in every summary by itself.
    KeptPrompts,
    /// Its settings can allow one command.
    CommandRules,
}

pub struct Profile {
    /// On the command line, in entries, and as the name of its program.
    pub name: &'static str,
    pub title: &'static str,
    /// The variable that moves the host's folder, and so chooses an account.
    pub folder_variable: &'static str,
    /// Variables that the host sets for the commands that it runs: any at all, the conversation's id, the project.
    pub marker_variable: &'static str,
    pub session_variable: Option<&'static str>,
    pub project_variable: Option<&'static str>,
    /// Absent if the host's main file is ctx's own, and not settings that ctx patches.
    pub settings: Option<&'static Shape>,
    pub features: &'static [Feature],
    /// Whether a start event can deliver text. If not, guidelines wait for the next event that can.
    pub speaks_at_start: bool,
    /// The most text, in bytes, that reaches the model whole.
    pub text_cap: usize,
    /// What the user must do, or know, after an install.
    pub after_install: &'static str,
}

impl Profile {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The variables that tie a process to the conversation that started it.
    pub fn conversation_variables(&self) -> impl Iterator<Item = &'static str> {
        [Some(self.marker_variable), self.session_variable, self.project_variable].into_iter().flatten()
    }
}
