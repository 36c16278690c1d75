//! Where Claude Code keeps its conversations, and what it calls them.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::line::{Line, Tool};
use super::passages;

use crate::fs::{has_extension, list, modified};
use crate::host::history::{About, Expense, Subagent, title_from, title_of};
use crate::host::input::lenient;
use crate::host::transcript::Transcript;
use crate::platform::read_bounded;
use crate::shell::Shell;

const SUBAGENT_PREFIX: &str = "agent-";
const LARGEST_META: u64 = 64 << 10;
/// The host limits a command's output in characters.
const CHARACTERS_PER_TOKEN: u64 = 3;

/// The list of an agent's tools follows its first request. It is not looked for past here.
const TOOLS_WITHIN: u64 = 4 << 20;

/// The file beside a subagent's transcript. Older hosts write none.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    description: Option<String>,
    finished: bool,
}

/// Subagents' transcripts lie deeper, except in old versions, which name them `agent-`.
pub fn transcripts(folder: &Path) -> Vec<PathBuf> {
    let files = list(&folder.join("projects")).flat_map(|project| list(&project));
    files.filter(|path| has_extension(path, "jsonl")).collect()
}

pub fn is_subagent(transcript: &Path) -> bool {
    transcript.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(SUBAGENT_PREFIX.as_bytes()))
}

/// The tools of an agent's first request. `None` for an older host, which does not record them.
pub fn first_tools(transcript: &Path) -> Option<Vec<Tool>> {
    let mut tools = Vec::new();
    let until_found = |text: &[u8], end| {
        // A request for a title or the like has none.
        if text.starts_with(br#"{"type":"api-request-shape""#) {
            tools = Line::parse(text).map(|line| line.tools()).unwrap_or_default();
        }
        tools.is_empty() && end < TOOLS_WITHIN
    };
    Transcript::open(transcript).ok()?.read_lines(0, until_found).ok()?;
    Some(tools).filter(|tools| !tools.is_empty())
}

pub fn about(path: &Path) -> io::Result<Option<About>> {
    let mut transcript = Transcript::open(path)?;
    let mut project: Option<PathBuf> = None;
    let mut started_at = None;
    let mut prompt = None;
    transcript.read_head(|text| {
        let Some(line) = Line::parse(text) else { return true };
        started_at = started_at.or_else(|| line.seconds());
        project = project.take().or_else(|| lenient(line.cwd));
        prompt = title_of(passages::of(&line));
        prompt.is_none()
    })?;
    let finder = Finder::new(b"-title\"");
    let mut custom: Option<String> = None;
    let mut generated: Option<String> = None;
    transcript.read_tail(|text| {
        if let Some(line) = finder.find(text).and_then(|_| Line::parse(text)) {
            custom = lenient(line.custom_title).or(custom.take());
            generated = lenient(line.ai_title).or(generated.take());
        }
    })?;
    let title = [custom, generated].into_iter().flatten().find_map(|title| title_from(&title)).or(prompt);
    Ok(project.map(|project| About { project, title, started_at, is_subagent: is_subagent(path) }))
}

/// Each run of a workflow has a folder for its agents.
pub fn subagents(transcript: &Path, since: SystemTime) -> Vec<Subagent> {
    let folder = transcript.with_extension("").join("subagents");
    let files = list(&folder).chain(list(&folder.join("workflows")).flat_map(|run| list(&run)));
    let describe = |transcript: PathBuf| {
        let id = transcript.file_stem()?.to_str()?.strip_prefix(SUBAGENT_PREFIX)?.to_owned();
        let meta = read_bounded(&transcript.with_extension("meta.json"), LARGEST_META).ok().flatten();
        let meta: Meta = meta.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let (name, task) = (meta.agent_type.unwrap_or_else(|| id.clone()), meta.description);
        Some(Subagent { id, name, task, transcript, is_finished: meta.finished })
    };
    files.filter(|file| has_extension(file, "jsonl") && modified(file) >= Some(since)).filter_map(describe).collect()
}

pub fn remedy(expense: Expense<'_>) -> Option<String> {
    let start_with = |name: &str, size: u64| Shell::USUAL.with_variable(name, &size.to_string(), "claude");
    Some(match expense {
        Expense::Memory => "/memory".to_owned(),
        Expense::Hooks => "/hooks".to_owned(),
        Expense::LongResults { tool: "Bash", longest } => {
            start_with("BASH_MAX_OUTPUT_LENGTH", longest * CHARACTERS_PER_TOKEN)
        }
        Expense::LongResults { tool: "Read", longest } => {
            start_with("CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS", longest)
        }
        Expense::LongResults { tool, longest } if tool.starts_with("mcp__") => {
            start_with("MAX_MCP_OUTPUT_TOKENS", longest)
        }
        Expense::LongResults { .. } => return None,
        Expense::ExpiredCache | Expense::ChangedModel => "/compact".to_owned(),
    })
}
