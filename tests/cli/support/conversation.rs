//! Plays Claude Code's side of a conversation: writes the transcript, and sends captured payloads to the hook.

use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Home, Output, merged, payload};

pub struct Conversation<'h> {
    pub home: &'h Home,
    pub id: String,
    /// Laid over every event.
    pub extra: Value,
    counter: Cell<u32>,
}

/// A transcript line for a response of `tokens` that makes the given calls.
pub fn response(id: &str, tokens: u64, calls: &[&str]) -> Value {
    let content: Vec<_> = calls
        .iter()
        .map(|id| json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "ls"}}))
        .collect();
    let usage = json!({"input_tokens": 10, "cache_creation_input_tokens": 90, "cache_read_input_tokens": tokens - 100, "output_tokens": 50});
    json!({"type": "assistant", "message": {"id": id, "model": "claude-sonnet-4-6", "content": content, "usage": usage}})
}

#[track_caller]
pub fn percent(notice: &str) -> u64 {
    let figure = notice.split_once("[context: ").and_then(|(_, rest)| rest.split_once("% used"));
    figure.unwrap_or_else(|| panic!("no percentage in {notice:?}")).0.parse().unwrap()
}

impl<'h> Conversation<'h> {
    pub fn new(home: &'h Home) -> Self {
        Self::named(home, "one")
    }

    pub fn named(home: &'h Home, id: &str) -> Self {
        Self { home, id: id.into(), extra: json!({}), counter: Cell::new(0) }
    }

    pub fn fresh_id(&self) -> String {
        format!("id-{}", self.counter.replace(self.counter.get() + 1))
    }

    pub fn transcript(&self) -> PathBuf {
        self.home.path(&format!("{}.jsonl", self.id))
    }

    pub fn append(&self, line: impl ToString) {
        let mut file = std::fs::OpenOptions::new().create(true).append(true).open(self.transcript()).unwrap();
        file.write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    pub fn event(&self, name: &str, extra: Value) -> String {
        let place =
            json!({"session_id": self.id, "transcript_path": self.transcript(), "cwd": self.home.path("project")});
        [place, self.extra.clone(), extra].into_iter().fold(payload(&format!("claude/{name}")), merged).to_string()
    }

    pub fn send(&self, name: &str, extra: Value) -> String {
        self.home.feed("hook claude", self.event(name, extra)).told()
    }

    pub fn prompt(&self) -> String {
        self.send("user-prompt-submit", json!({"prompt_id": self.fresh_id()}))
    }

    /// The hook for a batch of one call, whose result is `result`.
    pub fn batch(&self, call: &str, result: &str) -> String {
        self.send(
            "post-tool-batch",
            json!({"tool_calls": [{"tool_name": "Bash", "tool_use_id": call, "tool_response": result}]}),
        )
    }

    /// A response of `tokens` that calls one tool, and the hook after it.
    pub fn step(&self, tokens: u64) -> String {
        let call = self.fresh_id();
        self.append(response(&self.fresh_id(), tokens, &[&call]));
        self.batch(&call, "")
    }

    /// As in the real host, the hook comes before the transcript's boundary.
    pub fn compact(&self, at: u64) -> String {
        let told = self.send("session-start-compact", json!({"model": null, "prompt_id": self.fresh_id()}));
        self.append(json!({"type": "system", "subtype": "compact_boundary", "uuid": self.fresh_id(), "compactMetadata": {"trigger": "auto", "preTokens": at}}));
        told
    }

    /// A status-line tick of a 200k model at `tokens`.
    pub fn tick(&self, arguments: &str, tokens: u64, extra: Value) -> Output {
        let window = json!({"context_window_size": 200_000, "used_percentage": (tokens + 1000) / 2000, "current_usage": {"input_tokens": tokens, "output_tokens": 50}});
        let known = json!({"context_window": window, "workspace": {"project_dir": self.home.path("project")}});
        self.home.feed(arguments, self.event("statusline-200k", merged(known, extra))).ok()
    }

    pub fn status(&self) -> Value {
        self.home.ctx(&format!("status --json --session {}", self.id)).ok().json()
    }
}
