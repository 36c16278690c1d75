//! `ctx demo`: this binary and the entries that it installs, run in a temporary home. Only the host is pretended.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use console::style;
use serde_json::{Value, json};

use super::ui;
use crate::env::Env;
use crate::host::Host;
use crate::host::claude::Claude;
use crate::host::json_hooks::{self, STATUS_COMMAND};
use crate::jsonc::Document;
use crate::process;
use crate::setup::binary::PATIENCE;

const SETTINGS: &str = include_str!("../../templates/demo-settings.json");
const MODEL: &str = "claude-sonnet-4-6";

enum Scene {
    Prompt(&'static str),
    /// This many tool calls, each adding about this many tokens.
    Work(u64, u64),
    Compaction,
}

const SCENES: [Scene; 7] = [
    Scene::Prompt("Find out why the import is slow."),
    Scene::Work(24, 1300),
    Scene::Prompt("Good. Now rewrite it to stream."),
    Scene::Work(98, 1100),
    Scene::Compaction,
    Scene::Work(6, 900),
    Scene::Prompt("Thanks. Add a test, please."),
];

struct Stage {
    env: Env,
    home: PathBuf,
    settings: Document,
    tokens: u64,
    calls: u64,
}

pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir().context("could not make a temporary home")?;
    let mut stage = Stage {
        env: Env::capture()?,
        home: scratch.path().to_owned(),
        settings: Document::default(),
        tokens: 22_000,
        calls: 0,
    };
    let file = stage.home.join(".claude").join("settings.json");
    fs::create_dir(stage.home.join(".claude"))?;
    fs::write(&file, SETTINGS)?;

    heading("1. ctx install, over a sample settings.json in a temporary home");
    stage.ctx(&["install", "--yes", "--host", "claude", "--no-token-reminder"])?;
    stage.settings = Document::parse(fs::read(&file)?)?;
    ui::show_diff(&crate::text::diff(SETTINGS, &stage.settings.text(), str::to_owned));

    heading("2. A conversation, played through those entries");
    stage.hook("SessionStart", json!({"source": "startup"}))?;
    SCENES.iter().try_for_each(|scene| stage.play(scene))?;
    let line =
        stage.shell(stage.settings.get_str(STATUS_COMMAND).unwrap_or_default(), &json!({"session_id": "demo"}))?;
    ui::say(format!("\nThe status line still shows: {}", line.trim()));

    heading("3. ctx uninstall");
    stage.ctx(&["uninstall", "--yes", "--purge"])?;
    ensure!(fs::read(&file)? == SETTINGS.as_bytes(), "settings.json did not come back as it was");
    ui::say(format!("settings.json is byte for byte identical to the original ({} bytes).", SETTINGS.len()));
    ui::say("Nothing of yours was touched. To do it for real: ctx install");
    Ok(())
}

fn heading(text: &str) {
    ui::say(format!("\n{}", style(text).bold()));
}

impl Stage {
    /// Keeps `command` away from the real home and the real settings.
    fn confine(&self, mut command: Command) -> Command {
        let kept = ["PATH", "SystemRoot", "ProgramFiles", "CLAUDE_CODE_GIT_BASH_PATH", "PATHEXT"];
        command.env_clear().envs(kept.into_iter().filter_map(|name| Some((name, self.env.var(name)?))));
        command.envs(["HOME", "USERPROFILE", "TMPDIR", "TEMP"].map(|name| (name, &self.home)));
        command.env("CTX_HOME", self.home.join("ctx")).current_dir(&self.home);
        command
    }

    fn ctx(&self, arguments: &[&str]) -> Result<()> {
        let output = self.confine(Command::new(std::env::current_exe()?)).args(arguments).output()?;
        ensure!(
            output.status.success(),
            "`ctx {}` failed: {}",
            arguments[0],
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(())
    }

    fn shell(&self, script: &str, input: &Value) -> Result<String> {
        Ok(process::run_within(
            &mut self.confine(Claude.shell_command(script, &self.env)),
            &input.to_string(),
            PATIENCE,
        )?
        .text())
    }

    fn transcript(&self) -> PathBuf {
        self.home.join("transcript.jsonl")
    }

    fn record(&self, line: &Value) -> Result<()> {
        Ok(writeln!(fs::OpenOptions::new().create(true).append(true).open(self.transcript())?, "{line}")?)
    }

    /// Sends an event to its installed hook, and prints what the model would be told.
    fn hook(&self, name: &str, mut event: Value) -> Result<()> {
        let common = json!({"hook_event_name": name, "session_id": "demo", "cwd": self.home, "transcript_path": self.transcript()});
        event
            .as_object_mut()
            .into_iter()
            .for_each(|event| event.extend(common.as_object().cloned().unwrap_or_default()));
        let handlers = json_hooks::handlers(&self.settings);
        let command = handlers
            .iter()
            .find(|handler| handler.event == name)
            .and_then(json_hooks::Handler::command)
            .context("a hook was not installed")?;
        let reply: Value = serde_json::from_str(&self.shell(&command, &event)?).unwrap_or_default();
        let told = reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default();
        // The guidelines are shown once.
        let shown = if event["source"] == "compact" {
            told.split_once('\n').map_or(told.to_owned(), |(first, _)| format!("{first}\n(and the guidelines again)"))
        } else {
            told.to_owned()
        };
        shown.lines().for_each(|line| ui::say(format!("{} {}", style("  model sees |").dim(), style(line).cyan())));
        Ok(())
    }

    fn play(&mut self, scene: &Scene) -> Result<()> {
        match *scene {
            Scene::Prompt(prompt) => {
                ui::say(format!("\nYou: {prompt}"));
                self.hook("UserPromptSubmit", json!({"prompt": prompt}))
            }
            Scene::Work(calls, tokens) => {
                ui::say(format!("The model makes {calls} tool calls."));
                (0..calls / 2).try_for_each(|_| self.call_two_tools(tokens))
            }
            Scene::Compaction => {
                ui::say("\nClaude Code compacts the conversation.");
                self.record(&json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto", "preTokens": 167_400}}))?;
                self.tokens = 31_000;
                self.hook("SessionStart", json!({"source": "compact"}))
            }
        }
    }

    fn call_two_tools(&mut self, tokens_each: u64) -> Result<()> {
        let ids = [self.calls, self.calls + 1].map(|call| format!("call-{call}"));
        let result = "x".repeat(tokens_each as usize * 5 / 2);
        let uses = ids.clone().map(|id| json!({"type": "tool_use", "id": id, "name": "Read", "input": {}}));
        let usage = json!({"input_tokens": self.tokens, "output_tokens": 200});
        self.record(
            &json!({"type": "assistant", "message": {"id": ids[0], "model": MODEL, "content": uses, "usage": usage}}),
        )?;
        let calls = ids.map(|id| json!({"tool_name": "Read", "tool_use_id": id, "tool_response": result}));
        self.hook(
            "PostToolBatch",
            json!({"model": MODEL, "context_window": {"context_window_size": 200_000}, "tool_calls": calls}),
        )?;
        self.calls += 2;
        self.tokens += 2 * tokens_each;
        Ok(())
    }
}
