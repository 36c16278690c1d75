//! What a host's folder holds about past conversations, in no host's terms.

use std::path::PathBuf;

use super::passage::{Speaker, Utterance};
use crate::text::clip;

const LONGEST_TITLE: usize = 200;

/// What the two ends of a transcript say about it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct About {
    /// The folder that the conversation was started in.
    pub project: PathBuf,
    /// The name that the host or the person gave it, else the first prompt.
    pub title: Option<String>,
    /// In seconds since the Unix epoch.
    pub started_at: Option<u64>,
    pub is_subagent: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Subagent {
    /// As its hook events give it.
    pub id: String,
    /// Its type or nickname, and what it was asked to do.
    pub name: String,
    pub task: Option<String>,
    pub transcript: PathBuf,
    /// The host has recorded its end. Not every host does.
    pub is_finished: bool,
}

/// Something that cost a conversation many tokens, and for which a host may have a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Burden<'a> {
    Memory,
    /// A tool's results, where they were longer than so many tokens.
    LongResults {
        tool: &'a str,
        longest: u64,
    },
    /// The prompt cache expired during a pause, and the whole context was sent again.
    ExpiredCache,
    /// The same, because of another model or effort.
    ChangedModel,
}

/// `text` as one short line. `None` if it has no words.
pub fn title_from(text: &str) -> Option<String> {
    let words: Vec<_> = clip(text.trim_start(), LONGEST_TITLE).split_whitespace().collect();
    Some(words.join(" ")).filter(|title| !title.is_empty())
}

/// The title that a line gives its conversation, if a person typed something in it.
pub fn title_of(line: Option<Utterance<'_>>) -> Option<String> {
    let mut typed = line?.passages.into_iter().filter(|passage| matches!(passage.speaker, Speaker::Person));
    typed.find_map(|passage| title_from(&passage.text()))
}
