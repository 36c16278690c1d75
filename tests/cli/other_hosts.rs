//! Codex CLI and Gemini CLI, on captured payloads and transcripts.

use serde_json::{Value, json};

use crate::support::{Home, fixture, merged, payload, percent};

/// Sends a captured event, with the first `lines` of a captured transcript on disk.
fn send(home: &Home, event: &str, transcript: &str, lines: usize, extra: Value) -> String {
    let (host, _) = event.split_once('/').unwrap();
    home.write(
        "t.jsonl",
        fixture(&format!("{host}/{transcript}.jsonl")).split_inclusive('\n').take(lines).collect::<String>(),
    );
    let place = json!({"session_id": "one", "transcript_path": home.path("t.jsonl"), "cwd": home.path("project")});
    home.feed(&format!("hook {host}"), merged(merged(payload(event), place), extra).to_string()).told()
}

fn codex(home: &Home, lines: usize, call: &str) -> String {
    send(home, "codex/PostToolUse", "transcript", lines, json!({"tool_use_id": call}))
}

#[test]
fn both_are_found_installed_and_reverted_exactly() {
    let hooks = "{\"hooks\": {\"PostToolUse\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]}]}}";
    let settings = "// mine\n{\n    \"theme\": \"dark\" /* why */\n}\n";
    let home = Home::new().with_file(".codex/hooks.json", hooks).with_file(".gemini/settings.json", settings);
    // With no PATH, no host that this machine has can be found.
    let home = home.with_variable("PATH", "");
    home.ctx("install --yes").ok().says("approve").says("trust");
    assert_eq!(home.json(".codex/hooks.json")["hooks"]["PostToolUse"][0]["hooks"][0]["command"], "mine");
    let gemini = home.json(".gemini/settings.json");
    assert_eq!(gemini["hooks"].as_object().unwrap().keys().collect::<Vec<_>>(), ["BeforeAgent", "AfterTool"]);
    assert_eq!(gemini["hooks"]["AfterTool"][0]["hooks"][0]["timeout"], 5000);
    assert_eq!(home.complaints(), ["folder-untrusted", "hooks-unapproved"]);
    assert!(!home.path(".codex/config.toml").exists());
    home.uninstall();
    assert_eq!([home.read(".codex/hooks.json"), home.read(".gemini/settings.json")], [hooks, settings]);
}

#[test]
fn codex_users_are_warned_when_uninstall_moves_their_hooks() {
    let home = Home::new();
    home.ctx("install --yes --host codex").ok();
    let mut hooks = home.json(".codex/hooks.json");
    hooks["hooks"]["PostToolUse"]
        .as_array_mut()
        .unwrap()
        .push(json!({"hooks": [{"type": "command", "command": "later"}]}));
    home.write(".codex/hooks.json", hooks.to_string());
    home.ctx("install --yes --host codex").ok().says("already installed");
    home.uninstall().says("approving again");
}

#[test]
fn what_a_host_cannot_give_is_refused() {
    let home = Home::new();
    home.ctx("install --yes --host gemini --bar").fails().says("Gemini CLI has no status line");
    home.ctx("install --yes --host codex --scope local").fails().says("no local scope");
    codex(&home, 13, "call_1_0");
    home.ctx("effort adaptive --session one").fails().says("Codex CLI does not let ctx change effort");
}

#[test]
fn codex_counts_to_its_compaction_point_and_starts_again_after_it() {
    let home = Home::new();
    assert!(send(&home, "codex/SessionStart", "transcript", 2, json!({})).starts_with("# Your context budget"));
    assert_eq!(percent(&codex(&home, 13, "call_1_0")), 8);
    assert_eq!(codex(&home, 19, "call_2_0"), "");
    assert!(
        send(&home, "codex/SessionStart", "transcript", 33, json!({"source": "compact"})).contains("just compacted")
    );
    assert_eq!(percent(&codex(&home, 36, "call_4_0")), 4);
    assert_eq!(home.ctx("status --format {host}:{limit}:{window}").stdout, "codex:244800:258400\n");
    home.feed("hook codex", fixture("codex/UserPromptSubmit.ephemeral.json")).is_silent();
}

#[test]
fn codex_config_lowers_the_limit_and_its_own_reminder_is_not_repeated() {
    let with = |config: &str| codex(&Home::new().with_file(".codex/config.toml", config), 13, "call_1_0");
    assert_eq!(percent(&with("model_auto_compact_token_limit = 25000")), 80);
    assert_eq!(percent(&with("model_auto_compact_token_limit = 900000")), 8);
    assert_eq!(with("model_auto_compact_token_limit = 25000\n[features]\ntoken_budget = true"), "");
}

#[test]
fn a_codex_subagent_has_its_own_record() {
    let home = Home::new();
    codex(&home, 13, "call_1_0");
    assert_eq!(percent(&send(&home, "codex/PostToolUse.subagent", "transcript", 13, json!({}))), 8);
    assert_eq!(home.ctx("status --json").json()["subagents"].as_array().unwrap().len(), 1);
}

#[test]
fn gemini_gets_guidelines_with_the_first_prompt_and_silence_after_compression() {
    let home = Home::new();
    let event = |name: &str, lines, at: u32| {
        send(&home, &format!("gemini/{name}"), "transcript", lines, json!({"timestamp": at.to_string()}))
    };
    assert_eq!(event("SessionStart", 3, 0), "");
    assert!(event("BeforeAgent", 3, 1).starts_with("# Your context budget"));
    assert_eq!(event("AfterTool.error", 10, 2), "", "the host would drop it");
    assert_eq!(percent(&event("AfterTool", 10, 3)), 4);
    assert_eq!(event("BeforeAgent", 22, 4), "");
    let told = event("BeforeAgent", 26, 5);
    assert!(
        told.starts_with("[context: just compacted")
            && told.contains("# Your context budget")
            && told.contains("[context: 2% used"),
        "{told}"
    );
}

#[test]
fn a_gemini_subagent_is_told_nothing() {
    assert_eq!(send(&Home::new(), "gemini/AfterTool.subagent", "transcript.during-subagent", 99, json!({})), "");
}

#[test]
fn a_one_prompt_gemini_run_is_promised_no_compaction() {
    let with = |threshold: f64| {
        let home = Home::new().with_file(
            ".gemini/settings.json",
            &format!("// mine\n{{\"model\": {{\"compressionThreshold\": {threshold}}}}}"),
        );
        send(&home, "gemini/BeforeAgent", "transcript", 3, json!({}));
        send(&home, "gemini/AfterTool", "transcript", 10, json!({}))
    };
    assert!(
        with(0.02)
            .starts_with("[context: 96% used (critical) | keep output short and carry on: work continues past 100%")
    );
    assert_eq!(percent(&with(0.01)), 2);
}

#[test]
fn a_trusted_repositorys_codex_config_applies_in_its_subfolders() {
    let home = Home::new()
        .with_file("project/.git/HEAD", "")
        .with_file("project/.codex/config.toml", "model_auto_compact_token_limit = 25000");
    home.write(".codex/config.toml", format!("[projects.{}]\ntrust_level = \"trusted\"", json!(home.path("project"))));
    let event = json!({"tool_use_id": "call_1_0", "cwd": home.path("project/src")});
    assert_eq!(percent(&send(&home, "codex/PostToolUse", "transcript", 13, event)), 80);
}
