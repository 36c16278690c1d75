//! What a host's folder holds about past conversations, in no host's terms.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Facts;
use super::passage::{Parent, Utterance};
use super::presence::Sighting;
use crate::budget::entry::Entry;
use crate::env::Env;
use crate::text::clip;

const LONGEST_TITLE: usize = 200;

/// Reads the id of the conversation or subagent that started the one in a transcript.
pub type StartedBy = fn(&Path) -> Option<String>;

/// For a host that records its conversations in files that ctx can read.
pub trait History: Sync {
    /// This account's transcripts, in any order. A subagent's is among them if only `about` can tell.
    fn transcripts(&self, env: &Env) -> Vec<PathBuf>;

    /// Those that the person has put away. They are found by their id, and not listed.
    fn archived(&self, _env: &Env) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The id of the conversation in `transcript`, as its hook events give it.
    fn session_of(&self, transcript: &Path) -> Option<String>;

    /// Fails if the file is damaged. `None` is a sound file that holds no conversation.
    fn about(&self, transcript: &Path) -> io::Result<Option<About>>;

    /// The subagents of the conversation in `transcript` that have written anything `since`.
    fn subagents(&self, transcript: &Path, since: SystemTime) -> Vec<Subagent>;

    /// Reads one transcript line into `entries` and `facts`, for the subagent with the id `agent` or else the main
    /// agent. A line that makes no sense, or is another agent's, is skipped.
    fn read_line(&self, line: &[u8], agent: Option<&str>, facts: &mut Facts, entries: &mut Vec<Entry>);

    /// The words in one line of a main agent's transcript, and the line's place in the conversation.
    fn utterance<'l>(&self, line: &'l [u8]) -> Option<Utterance<'l>>;

    /// What to type, in the host or in a shell, to have less of `expense`.
    fn remedy(&self, expense: Expense<'_>) -> Option<String>;

    /// For a host whose branches do not hold all of the conversation that they came from.
    fn branched_from(&self, _transcript: &Path) -> Option<Parent> {
        None
    }

    /// For a host whose `transcripts` has every subagent's too, so that a reader of them all need not ask for
    /// `subagents`: how to tell whose each one is.
    fn listed_subagents(&self) -> Option<StartedBy> {
        None
    }

    /// For a host that marks a subagent's transcript by its name.
    fn is_subagent_transcript(&self, _path: &Path) -> bool {
        false
    }

    /// For a host that keeps track of the conversations that it has open. Any other has ended.
    fn open_conversations(&self, _env: &Env) -> Option<Vec<Sighting>> {
        None
    }

    /// For a host whose transcript marks the start and the end of each turn.
    fn is_in_a_turn(&self, _transcript: &Path) -> Option<bool> {
        None
    }

    /// Titles by conversation, for a host that keeps them outside its transcripts.
    fn titles(&self, _env: &Env) -> HashMap<String, String> {
        HashMap::new()
    }
}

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
pub enum Expense<'a> {
    Memory,
    /// The text that other programs' hooks add.
    Hooks,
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

/// The title that a line gives its conversation, if it holds a prompt.
pub fn title_of(line: Option<Utterance<'_>>) -> Option<String> {
    let mut typed = line?.passages.into_iter().filter(|passage| passage.speaker.is_prompt());
    typed.find_map(|passage| title_from(&passage.text()))
}
