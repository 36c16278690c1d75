//! Gemini CLI.

mod chat;
mod checks;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::event::{self, Payload, lenient};
use super::size::size_of;
use super::{Event, Facts, Finding, Host, Kind, Profile, Rule, Scope, Situation, ToolCall, peek};
use crate::budget::ledger::Entry;
use crate::budget::limit::{Ending, Limit, Source};
use crate::env::{self, Dirs};
use crate::settings::Document;

pub struct Gemini;

const PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    marker_variable: "GEMINI_CLI",
    session_variable: None,
    events: &["BeforeAgent", "AfterTool"],
    needs: &[&["BeforeAgent"], &["AfterTool"]],
    timeout: 5000,
    names_hooks: true,
    allows_comments: true,
    has_extras: false,
    // Text from SessionStart makes a resumed conversation lose the user's prompt.
    speaks_at_start: false,
    text_cap: 10_000,
    after_install: "Start Gemini CLI in a folder that you trust: it runs no hooks in any other.",
    after_reorder: None,
};

const DEFAULT_THRESHOLD: f64 = 0.5;
/// The host cuts a longer result down to about this.
const LONGEST_RESULT: u64 = 40_000;

/// The host's own table. The window is in no payload.
fn window_of(model: &str) -> u64 {
    if model.starts_with("gemma-4") { 256_000 } else { 1_048_576 }
}

impl Host for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn folder(&self, dirs: &Dirs) -> PathBuf {
        env::path_var("GEMINI_CLI_HOME").unwrap_or_else(|| dirs.home.clone()).join(".gemini")
    }

    fn settings_file(&self, scope: Scope, dirs: &Dirs, project: &Path) -> Option<PathBuf> {
        match scope {
            Scope::User => Some(self.folder(dirs).join("settings.json")),
            Scope::Project => Some(project.join(".gemini").join("settings.json")),
            Scope::Local => None,
        }
    }

    fn event(&self, input: &str) -> Result<Option<Event>> {
        #[derive(Deserialize)]
        struct Response<'a> {
            #[serde(borrow, rename = "llmContent")]
            content: Option<&'a RawValue>,
            error: Option<&'a RawValue>,
        }
        let payload: Payload<'_> = event::parse(input)?;
        let kind = match payload.hook_event_name.as_str() {
            "BeforeAgent" => payload.prompt(true),
            "AfterTool" => {
                let (Some(transcript), Some(tool)) = (&payload.transcript_path, &payload.tool_name) else {
                    return Ok(None);
                };
                // A subagent's event looks exactly like its parent's, and nothing names its own transcript.
                let Some(caller) = chat::find_call(transcript, tool, lenient(payload.tool_input).unwrap_or_default())
                else {
                    return Ok(None);
                };
                let response: Option<Response<'_>> = lenient(payload.tool_response);
                let result_bytes =
                    response.as_ref().and_then(|response| response.content).map_or(0, size_of).min(LONGEST_RESULT);
                let call = ToolCall {
                    id: Some(caller.unwrap_or_else(|| payload.occasion(tool))),
                    input_bytes: 0,
                    result_bytes,
                };
                Kind::Tools {
                    calls: vec![call],
                    is_batch: false,
                    is_heard: response.is_none_or(|response| response.error.is_none()),
                }
            }
            _ => return Ok(None),
        };
        payload.into_event(kind).map(Some)
    }

    fn read_line(&self, line: &[u8], _is_subagent: bool, facts: &mut Facts, entries: &mut Vec<Entry>) {
        if let Some(model) = chat::read_line(line, entries) {
            facts.set_model(&model, Some(window_of(&model)));
        }
    }

    fn rule(&self, situation: &Situation<'_>) -> Rule {
        let Some(window) = situation.facts.window else { return Rule::default() };
        let files = [Scope::Project, Scope::User]
            .into_iter()
            .filter_map(|scope| self.settings_file(scope, situation.dirs, situation.project));
        let chosen = files
            .filter_map(|file| peek(&file))
            .find_map(|settings| settings.get("/model/compressionThreshold")?.as_f64());
        let chosen = chosen.filter(|share| *share > 0.0);
        let threshold = (window as f64 * chosen.unwrap_or(DEFAULT_THRESHOLD).min(1.0)).ceil() as u64;
        let source = if chosen.is_some() { Source::Rule } else { Source::Default };

        // The host can only cut the history at a prompt, so it cannot compress while there is just one.
        let is_past = situation.ledger.tokens().is_some_and(|tokens| tokens >= threshold);
        let limit = match (situation.facts.prompts <= 1, is_past) {
            (true, false) => Limit::new(threshold, source, Ending::CompactionAtNextPrompt),
            (true, true) => Limit::new(window, Source::Rule, Ending::Stop),
            (false, _) => Limit::new(threshold, source, Ending::Compaction),
        };
        Rule { limit: Some(limit), is_quiet: is_past && situation.is_prompt && situation.facts.prompts > 1 }
    }

    fn inspect(&self, file: &Path, settings: &Document, dirs: &Dirs, project: &Path) -> Vec<Finding> {
        checks::inspect(file, settings, &self.folder(dirs), dirs, project)
    }
}
