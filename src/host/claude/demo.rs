//! Plays the part of Claude Code in the demo: writes a transcript in its format, and runs the hooks in its settings file.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::Claude;
use crate::host::{Host, json_hooks};
use crate::jsonc::Document;

const MODEL: &str = "claude-opus-5-6";
const WINDOW: u64 = 1_000_000;
/// With no setting, Claude Code compacts within this much of that window.
const COMPACTION_WINDOW: u64 = 400_000;
const RESERVE: u64 = 33_000;
const BYTES_PER_TOKEN: f64 = 2.4;
const START_TOKENS: u64 = 22_000;
const SUMMARY_TOKENS: u64 = 6000;
const OUTPUT_TOKENS_PER_CALL: u64 = 120;

pub const HOST: &dyn Host = &Claude;
/// What the host needs of the real environment to find its shell.
pub const KEPT_VARIABLES: [&str; 3] = ["ProgramFiles", "ProgramFiles(x86)", "CLAUDE_CODE_GIT_BASH_PATH"];

/// The temporary home that the demo runs in.
pub trait Home {
    fn path(&self) -> &Path;
    fn project(&self) -> PathBuf;
    fn now_seconds(&self) -> u64;

    /// Runs a hook from the settings file as the host would, and returns what it printed.
    fn run_hook(&self, hook: &json_hooks::Handler<'_>, input: &Value) -> Result<String>;

    fn settings(&self) -> PathBuf {
        self.path().join(".claude").join("settings.json")
    }

    fn transcripts(&self) -> PathBuf {
        self.path().join(".claude").join("projects").join("shop")
    }
}

pub struct Call {
    pub tool: &'static str,
    pub input: Value,
    pub result: String,
}

pub struct Actor<'a> {
    home: &'a dyn Home,
    settings: Document,
    session: &'static str,
    path: PathBuf,
    transcript: File,
    lines: u64,
    /// When the conversation takes place, in Unix seconds.
    at: u64,
    /// The size of the next request.
    tokens: u64,
    /// How much of it the API has cached.
    cached: u64,
}

impl<'a> Actor<'a> {
    /// Like Claude Code, it reads the settings once, as the conversation starts.
    pub fn start(home: &'a dyn Home, session: &'static str, seconds_ago: u64) -> Result<Self> {
        let settings = Document::parse(fs::read(home.settings())?)?;
        let path = home.transcripts().join(format!("{session}.jsonl"));
        let (transcript, at) = (File::create(&path)?, home.now_seconds() - seconds_ago);
        let mut actor =
            Self { home, settings, session, path, transcript, lines: 0, at, tokens: START_TOKENS, cached: 0 };
        actor.tell("SessionStart", json!({"source": "startup", "model": MODEL}))?;
        Ok(actor)
    }

    /// Returns what the model is told with the prompt.
    pub fn prompt(&mut self, prompt: &str) -> Result<String> {
        let told = self.hear("UserPromptSubmit", json!({"prompt": prompt}))?;
        self.write(json!({"type": "user", "message": {"role": "user", "content": prompt}}))?;
        self.tokens += tokens_in(prompt);
        self.attach(told)
    }

    /// One response that makes `calls` at once. Returns what the model is told with their results.
    pub fn call(&mut self, calls: &[Call]) -> Result<String> {
        let (mut uses, mut results, mut reported) = (Vec::new(), Vec::new(), Vec::new());
        for (index, Call { tool, input, result }) in calls.iter().enumerate() {
            let id = format!("toolu_{}_{index}", self.lines);
            uses.push(json!({"type": "tool_use", "id": id, "name": tool, "input": input}));
            results.push(json!({"type": "tool_result", "tool_use_id": id, "content": result}));
            reported.push(json!({"tool_name": tool, "tool_use_id": id, "tool_input": input, "tool_response": result}));
        }
        let output = OUTPUT_TOKENS_PER_CALL * calls.len() as u64;
        let usage = json!({
            "cache_read_input_tokens": self.cached,
            "cache_creation_input_tokens": self.tokens - self.cached,
            "output_tokens": output,
        });
        let message =
            json!({"id": format!("msg_{}", self.line_id(self.lines)), "model": MODEL, "content": uses, "usage": usage});
        self.write(json!({"type": "assistant", "message": message}))?;
        self.write(json!({"type": "user", "message": {"role": "user", "content": results}}))?;
        self.cached = self.tokens;
        self.tokens += output + calls.iter().map(|call| tokens_in(&call.result)).sum::<u64>();
        let window = json!({"context_window_size": WINDOW});
        self.tell("PostToolBatch", json!({"model": MODEL, "context_window": window, "tool_calls": reported}))
    }

    /// Whether Claude Code would compact now.
    pub fn is_full(&self) -> bool {
        let chosen = self.settings.get("/autoCompactWindow").and_then(Value::as_u64);
        self.tokens + RESERVE >= chosen.unwrap_or(COMPACTION_WINDOW)
    }

    /// Returns what the summary's writer is told before the compaction, and what the model is told after it.
    pub fn compact(&mut self) -> Result<(String, String)> {
        let trigger = if self.is_full() { "auto" } else { "manual" };
        let for_the_summary = self.fire("PreCompact", json!({"trigger": trigger}))?;
        let facts = json!({"trigger": trigger, "preTokens": self.tokens});
        self.write(json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": facts}))?;
        let summary = json!({"role": "user", "content": "The import is being rewritten to stream its rows."});
        self.write(json!({"type": "user", "isCompactSummary": true, "message": summary}))?;
        (self.tokens, self.cached) = (START_TOKENS + SUMMARY_TOKENS, START_TOKENS);
        Ok((for_the_summary, self.tell("SessionStart", json!({"source": "compact", "model": MODEL}))?))
    }

    /// Two conversations that shared an id would pass for a fork, whose requests count once.
    fn line_id(&self, line: u64) -> String {
        format!("{}-{line}", self.session)
    }

    fn write(&mut self, mut line: Value) -> Result<()> {
        line["parentUuid"] = self.lines.checked_sub(1).map(|parent| self.line_id(parent)).into();
        line["uuid"] = self.line_id(self.lines).into();
        line["timestamp"] = jiff::Timestamp::from_second(self.at.try_into()?)?.to_string().into();
        line["cwd"] = json!(self.home.project());
        self.lines += 1;
        Ok(self.transcript.write_all(format!("{line}\n").as_bytes())?)
    }

    /// Runs the event's hook, if the settings have one, and returns its output.
    fn fire(&self, name: &str, mut event: Value) -> Result<String> {
        event["hook_event_name"] = name.into();
        event["session_id"] = self.session.into();
        event["cwd"] = json!(self.home.project());
        event["transcript_path"] = json!(self.path);
        let handlers = json_hooks::handlers(&self.settings);
        let hook = handlers.iter().find(|handler| handler.event == name);
        hook.map_or_else(|| Ok(String::new()), |hook| self.home.run_hook(hook, &event))
    }

    /// The same for an event whose hook answers with text for the model.
    fn hear(&self, name: &str, event: Value) -> Result<String> {
        let reply: Value = serde_json::from_str(&self.fire(name, event)?).unwrap_or_default();
        Ok(reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned())
    }

    /// Adds a hook's text to the conversation, and returns it.
    fn attach(&mut self, told: String) -> Result<String> {
        if !told.is_empty() {
            let attachment = json!({"type": "hook_additional_context", "content": [told]});
            self.write(json!({"type": "attachment", "attachment": attachment}))?;
            self.tokens += tokens_in(&told);
        }
        Ok(told)
    }

    fn tell(&mut self, name: &str, event: Value) -> Result<String> {
        let told = self.hear(name, event)?;
        self.attach(told)
    }
}

fn tokens_in(text: &str) -> u64 {
    (text.len() as f64 / BYTES_PER_TOKEN) as u64
}
