//! Where Codex CLI and Gemini CLI compact and cut, and what stops their hooks, on what they really wrote.

use serde_json::{Value, json};

use crate::support::{Home, fixture, merged, payload, percent};

const LIMIT: &str = "model_auto_compact_token_limit";

/// Puts back, as filler, the long strings that were cut out of a capture.
fn uncut(capture: &str) -> String {
    let mut pieces = capture.split("[cut: ");
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| {
        let (length, rest) = piece.split_once(" characters]").unwrap();
        text + &"A".repeat(length.parse().unwrap()) + rest
    })
}

/// A captured rollout, up to and with the line that has that `ordinal`.
fn rollout(name: &str, ordinal: u64) -> String {
    let is_early = |line: &&str| serde_json::from_str::<Value>(line).unwrap()["ordinal"].as_u64() <= Some(ordinal);
    uncut(&fixture(&format!("codex/{name}.jsonl")).split_inclusive('\n').take_while(is_early).collect::<String>())
}

fn input(home: &Home, event: &str, transcript: &str, extra: Value) -> String {
    home.write("t.jsonl", transcript);
    let place = json!({"session_id": "one", "transcript_path": home.path("t.jsonl"), "cwd": home.path("project")});
    uncut(&merged(merged(payload(event), place), extra).to_string())
}

fn send(home: &Home, event: &str, transcript: &str, extra: Value) -> String {
    home.feed(&format!("hook {}", event.split_once('/').unwrap().0), input(home, event, transcript, extra)).told()
}

/// A whole conversation: its start, and a tool call at the end of `transcript`.
fn codex(home: &Home, session: &str, transcript: &str) -> String {
    let start: String = transcript.split_inclusive('\n').take(2).collect();
    send(home, "codex/SessionStart", &start, json!({"session_id": session}));
    send(home, "codex/PostToolUse", transcript, json!({"session_id": session}))
}

fn gemini(home: &Home, extra: Value) -> String {
    let chat: String = fixture("gemini/transcript.jsonl").split_inclusive('\n').take(10).collect();
    send(home, "gemini/AfterTool", &chat, extra)
}

fn status(home: &Home) -> Value {
    home.ctx("status --json").json()
}

fn with_worktree() -> Home {
    let home = Home::new().with_file("project/a", "");
    home.commit("a");
    home.git("worktree add -q ../linked");
    home.write(
        ".codex/config.toml",
        format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(home.path("project"))),
    );
    home
}

#[test]
fn codex_adds_the_reasoning_of_earlier_turns_unless_its_server_has() {
    let at_180k = rollout("transcript.reasoning", 36);
    assert_eq!(percent(&codex(&Home::new(), "one", &at_180k)), 98);
    let included = at_180k.replace("includes_reasoning\":false", "includes_reasoning\":true");
    assert_eq!(percent(&codex(&Home::new(), "one", &included)), 74);
    assert_eq!(percent(&codex(&Home::new(), "one", &rollout("transcript.reasoning", 12))), 8, "still the first turn");
}

#[test]
fn where_codex_does_not_say_whether_it_adds_reasoning_a_compaction_shows_it() {
    let older = |ordinal| rollout("transcript.reasoning", ordinal).replace("last_usage_includes_reasoning", "unknown");
    let home = Home::new();
    assert!(codex(&home, "one", &older(36)).starts_with("[context: 180k tokens used"));
    assert!(status(&home)["doubt"].as_str().unwrap().contains("reasoning"));
    // After the compaction, the same two turns again.
    let again = older(36).split_once('\n').unwrap().1.replace("\"input_tokens\":180000", "\"input_tokens\":180001");
    assert_eq!(percent(&codex(&Home::new(), "one", &(older(53) + &again))), 98);
}

#[test]
fn an_automatic_codex_compaction_is_remembered_and_no_other_is() {
    let limit_after = |transcript: String, opening: String| {
        let home = Home::new();
        codex(&home, "one", &transcript);
        codex(&home, "two", &opening);
        home.ctx("status --json --session two").json()["limit"].as_u64().unwrap()
    };
    let lowered = |name, ordinal, from: &str, to: &str| rollout(name, ordinal).replace(from, to);
    let opening = || rollout("transcript.reasoning", 12);
    assert_eq!(limit_after(rollout("transcript.reasoning", 56), opening()), 244_800, "it came where the rule says");
    let unexplained = lowered("transcript.reasoning", 56, "includes_reasoning\":false", "includes_reasoning\":true");
    assert_eq!(limit_after(unexplained, opening()) / 1000, 186);
    assert_eq!(
        limit_after(lowered("transcript.between-turns", 29, "_tokens\":250", "_tokens\":150"), opening()) / 1000,
        150
    );

    let other_model = lowered("transcript.reasoning", 12, "gpt-5.5", "gpt-6.3-astra");
    assert_eq!(limit_after(rollout("transcript.manual", 99), other_model.clone()), 244_800);
    assert_eq!(limit_after(rollout("transcript.between-turns", 99), other_model), 244_800, "the model was changed");
}

#[test]
#[cfg_attr(windows, ignore = "needs git, which Wine lacks")]
fn a_linked_worktree_has_the_trust_of_its_main_checkout_and_its_own_config() {
    let home = with_worktree().with_file("linked/.codex/config.toml", &format!("{LIMIT} = 25000"));
    let told = send(&home, "codex/PostToolUse", &rollout("transcript", 12), json!({"cwd": home.path("linked")}));
    assert_eq!(percent(&told), 80);
}

#[test]
fn a_codex_model_catalogue_sets_the_limit_unless_the_config_does() {
    let catalog = json!({"models": [{"slug": "gpt"}, {"slug": "gpt-5.5", "auto_compact_token_limit": 120_000}]});
    let limit = |more: &str| {
        let home = Home::new().with_file(".codex/models.json", &catalog.to_string());
        home.write(".codex/config.toml", format!("model_catalog_json = \"models.json\"\n{more}"));
        codex(&home, "one", &rollout("transcript", 12));
        status(&home)["limit"].clone()
    };
    assert_eq!([limit(""), limit(&format!("{LIMIT} = 150000"))], [120_000, 150_000]);
}

#[test]
#[cfg(target_os = "linux")]
fn codex_flags_are_read_from_its_command_line_and_others_are_not_stored() {
    let limit = |flags: &str| {
        let home = Home::new().with_file(".codex/work.config.toml", &format!("{LIMIT} = 50000"));
        home.write("stand-in", "\"$CTX\" hook codex; exit");
        std::os::unix::fs::symlink("/bin/sh", home.path("codex")).unwrap();
        let mut host = home.command(home.path("codex"));
        host.arg(home.path("stand-in")).args(flags.split(' ')).env("CTX", crate::support::CTX);
        crate::support::run(&mut host, input(&home, "codex/PostToolUse", &rollout("transcript", 12), json!({}))).ok();
        assert!(home.files("ctx").keys().all(|file| !std::fs::read_to_string(file).unwrap().contains("secret")));
        status(&home)["limit"].clone()
    };
    assert_eq!([limit("-p work -c key=secret"), limit(&format!("-c {LIMIT}=40_000 -p work"))], [50_000, 40_000]);
}

#[test]
fn what_ctx_does_not_understand_gives_tokens_and_a_reason() {
    let cases = [
        (".codex/config.toml", "key = secret", "not valid TOML"),
        (".codex/config.toml", "model_auto_compact_token_limit_scope = \"secret\"", "limit_scope"),
        (".codex/config.toml", "model_catalog_json = \"gone.json\"", "gone.json"),
        (".gemini/settings.json", r#"{"model": {"compressionThreshold": "$T"}}"#, "compressionThreshold"),
        (".gemini/settings.json", r#"{"experimental": {"contextManagement": true}}"#, "contextManagement"),
        ("project/.gemini/settings.json", "{secret", "not valid JSON"),
    ];
    for (file, text, reason) in cases {
        let home = Home::new().with_file(file, text).with_variable("T", "secret");
        let told = if file.contains("codex") {
            codex(&home, "one", &rollout("transcript", 12))
        } else {
            gemini(&home, json!({}))
        };
        assert!(told.contains("k tokens used"), "{text}: {told}");
        assert!(!home.ctx("status").says(reason).stdout.contains("secret"));
    }
}

#[test]
fn a_large_mcp_result_counts_as_much_as_codex_passes_on() {
    let with = |config: &str| {
        let home = Home::new().with_file(".codex/config.toml", config);
        percent(&send(&home, "codex/PostToolUse.mcp", &rollout("transcript.reasoning", 17), json!({})))
    };
    assert!((26..=27).contains(&with("")));
    assert_eq!(with("tool_output_token_limit = 2000"), 22);
}

#[test]
fn only_the_main_bucket_of_codex_rate_limits_counts() {
    let bucket = |id: &str, percent: u32| {
        let limits = format!(r#""limit_id":"{id}","primary":{{"used_percent":{percent},"window_minutes":300}}"#);
        let line = rollout("transcript", 16).lines().last().unwrap().to_owned() + "\n";
        line.replace(r#""limit_id":"codex","limit_name":null,"primary":null"#, &limits)
    };
    let home = Home::new().with_file("ctx/config.toml", "[providers.rate_limits]\nenabled = true");
    let transcript = rollout("transcript", 15) + &bucket("codex", 91) + &bucket("codex_other", 1);
    let told = send(&home, "codex/PostToolUse", &transcript, json!({}));
    assert!(told.contains("91%"), "{told}");
}

#[test]
#[cfg_attr(windows, ignore = "needs git, which Wine lacks")]
fn codex_project_hooks_in_a_worktree_are_those_of_the_main_checkout() {
    let home = with_worktree();
    home.in_folder("linked", "install --yes --host codex --scope project").ok();
    let doctor = || home.in_folder("linked", "doctor").stdout;
    assert!(doctor().contains("gets those of the main checkout") && !doctor().contains("not approved"), "{}", doctor());
    home.ctx("install --yes --host codex --scope project").ok();
    assert!(doctor().contains("hooks in ~/project/.codex/hooks.json, which are not approved"), "{}", doctor());
}

#[test]
fn gemini_expands_variables_in_its_threshold() {
    let limit = |home: Home| {
        home.write(".gemini/settings.json", r#"{"model": {"compressionThreshold": "${T:-0.1}"}}"#);
        gemini(&home, json!({}));
        status(&home)["limit"].clone()
    };
    assert_eq!([limit(Home::new()), limit(Home::new().with_variable("T", "0.25"))], [104_858, 262_144]);
}

#[test]
#[cfg(unix)] // Modes.
fn gemini_skips_system_settings_that_a_user_could_have_written() {
    let home = Home::new().with_file("open/settings.json", r#"{"model": {"compressionThreshold": 0.1}}"#);
    home.shell("sh", "chmod 777 ../open", "").ok();
    let file = home.path("open/settings.json");
    let home = home.with_variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH", file.to_str().unwrap());
    gemini(&home, json!({}));
    assert_eq!(status(&home)["limit"], 524_288);
}

#[test]
fn a_notice_that_gemini_would_cut_off_waits_for_the_next_event() {
    let result = |tool: &str| json!({"tool_name": tool, "tool_response": {"llmContent": "[cut: 200000 characters]"}});
    let home = Home::new();
    assert_eq!(gemini(&home, result("read_file")), "");
    assert!(gemini(&home, json!({})).contains("[context: 8% used"));
    assert!(gemini(&Home::new(), result("run_shell_command")).contains("[context: 7% used"), "its end is kept");
}

#[test]
fn doctor_follows_geminis_trust_and_switches_through_every_layer() {
    let home = Home::new().with_variable("GEMINI_CLI_TRUST_WORKSPACE", "true");
    home.ctx("install --yes --host gemini").ok();
    assert_eq!(home.complaints(), [""; 0]);
    home.write("project/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
    assert_eq!(home.complaints(), ["hooks-disabled"]);
    assert_eq!(home.with_variable("GEMINI_RESTRICTED_MODE", "true").complaints(), ["folder-untrusted"]);
}
