//! `ctx hook generic`, and what needs no real host of those that speak its protocol. `scripts/e2e` runs the hosts.

use serde_json::{Value, json};

use crate::support::{Home, fixture, merged, place};

const PI_SETTINGS: &str = ".pi/agent/settings.json";
const PI_MODELS: &str = ".pi/agent/models.json";
const CLINE_PROVIDERS: &str = ".cline/data/settings/providers.json";

fn tell(home: &Home, host: &str, event: Value) -> String {
    let event = merged(json!({"version": 1, "conversation": "mine"}), event);
    let answer = home.feed(&format!("hook {host}"), event.to_string()).ok().stdout;
    let answer: Value = serde_json::from_str(&answer).unwrap_or_default();
    answer["for_model"].as_str().or(answer["error"].as_str()).unwrap_or_default().to_owned()
}

#[test]
fn the_limit_is_the_stated_one_else_the_window_else_absent() {
    for (stated, expected) in [
        (json!({"limit": 100_000, "window": 200_000}), "[context: 40% used"),
        (json!({"limit": 0.8 * 100_000.0}), "[context: 50% used"),
        (json!({"limit": 200_000, "window": 50_000}), "[context: 80% used"),
        (json!({"limit": null, "window": 200_000}), "[context: 20% used"),
        (json!({"limit": 0, "later": {"field": 1}}), "[context: 40k tokens used"),
    ] {
        let told = tell(&Home::new(), "generic", merged(json!({"event": "tools", "tokens": 40_000}), stated));
        assert!(told.contains(expected), "{told}");
    }
}

#[test]
fn an_answer_may_state_the_limit() {
    let home = Home::new();
    tell(&home, "generic", json!({"event": "answer", "tokens": 40_000, "limit": 50_000}));
    home.ctx("status --session mine").ok().says("80% used");
}

#[test]
fn ids_make_a_repeat_silent_and_a_rewind_true() {
    let home = Home::new();
    let prompt = |response: &str, tokens: u64, id: &str| {
        let event = json!({"event": "prompt", "limit": 100_000, "response": response, "tokens": tokens, "id": id});
        tell(&home, "generic", event)
    };
    assert!(prompt("a", 30_000, "1").contains("[context: 30% used"));
    assert!(prompt("b", 34_000, "2").starts_with("[context: 34% used"));
    assert_eq!(prompt("b", 34_000, "2"), "");
    assert!(prompt("a", 30_000, "3").starts_with("[context: 30% used"));
}

#[test]
fn a_subagent_has_its_own_figure_and_what_cannot_be_sized_has_none() {
    let home = Home::new().with_variable("CTX_CONVERSATION", "mine");
    let tools = |more| tell(&home, "generic", merged(json!({"event": "tools", "limit": 100_000}), more));
    assert!(tools(json!({"tokens": 70_000})).contains("[context: 70% used"));
    assert!(tools(json!({"tokens": 9000, "result_bytes": 2800, "agent": "a"})).starts_with("[context: 10% used"));
    assert_eq!(tools(json!({"tokens": 30_000, "media": ["application/pdf"], "agent": "a"})), "");
    assert_eq!(home.in_folder("", "status --json").ok().json()["tokens"], 70_000);
    home.ctx("sessions").ok().says("generic");
}

#[test]
fn a_bad_event_is_answered_with_its_fault() {
    let home = Home::new();
    for (event, fault) in [
        (json!({"event": "tools", "version": null}), "no `version`"),
        (json!({"event": "tools", "version": 2}), "only version 1"),
        (json!({"event": "request"}), "`event` must be prompt, tools, compaction or answer"),
        (json!({"event": "tools", "conversation": null}), "no `conversation`"),
        (json!({"event": "tools", "tokens": -1}), "at column"),
    ] {
        let told = tell(&home, "generic", event);
        assert!(told.contains(fault), "{told}");
    }
}

#[test]
fn nothing_but_the_rules_own_fields_is_stored_or_logged() {
    let home = Home::new();
    for host in ["generic", "opencode", "kilo", "pi", "cline"] {
        let settings = json!({"apiKey": "sk-secret", "compaction": {"apiKey": "sk-secret"}});
        assert_ne!(tell(&home, host, json!({"event": "prompt", "settings": settings})), "");
        tell(&home, host, json!({"event": "tools", "tokens": "sk-secret"}));
    }
    for file in home.files("ctx").keys() {
        assert!(!std::fs::read_to_string(file).unwrap().contains("sk-secret"), "{file:?}");
    }
}

#[test]
fn inside_kilo_status_is_not_of_a_newer_conversation_in_opencode() {
    let home = Home::new().with_variable("OPENCODE", "1").with_variable("CTX_KILO_SESSION", "mine");
    tell(&home, "kilo", json!({"event": "prompt"}));
    tell(&home, "opencode", json!({"event": "prompt", "conversation": "other"}));
    assert_eq!(home.ctx("status --json").ok().json()["host"], "kilo");
}

#[test]
fn pis_transcript_is_read_without_a_hook() {
    let home = Home::new();
    place(&home, ".pi/agent/sessions/--project--/2026_abc.jsonl", &fixture("pi/transcript.jsonl"), "project", 5);
    home.ctx("sessions").ok().says("Never touch the green wire.");
    let report = home.ctx("report --json --session abc").ok().json();
    assert_eq!([&report["host"], &report["compactions"]], [&json!("pi"), &json!(1)]);
    home.ctx("recall port").ok().says("The port is 8443");
}

#[test]
fn pi_takes_its_window_and_its_limit_in_two_files_and_both_come_back() {
    let settings = r#"{"defaultProvider": "own", "defaultModel": "org/big"}"#;
    let models = r#"{"providers": {"own": {"models": [{"id": "small"}, {"id": "org/big"}]}}}"#;
    let home = Home::new().with_file(PI_SETTINGS, settings).with_file(PI_MODELS, models);
    home.ctx("limit --window 32k --yes --host pi").fails();
    home.ctx("limit --window 64k --yes --host pi").ok();
    home.ctx("limit 30k --yes --host pi").ok();
    assert_eq!(home.json(PI_MODELS)["providers"]["own"]["models"][1]["contextWindow"], 64_000);
    let own = &home.json(PI_SETTINGS)["compaction"]["modelOverrides"]["own/org/big"];
    assert_eq!(*own, json!({"reserveTokens": 34_000, "keepRecentTokens": 7500}));

    home.write("project/.pi/settings.json", r#"{"compaction": {"enabled": false}}"#);
    home.ctx("limit 40k --yes --host pi").ok();
    home.write(".pi/agent/trust.json", json!({home.path("project").to_str().unwrap(): true}).to_string());
    home.ctx("limit 35k --yes --host pi").fails().says("compaction.enabled");

    home.ctx("limit --undo --yes").ok();
    assert_eq!([home.read(PI_SETTINGS), home.read(PI_MODELS)], [settings, models]);
}

#[test]
fn a_window_is_put_back_in_its_own_model_after_the_list_has_changed() {
    let pi = [
        (PI_SETTINGS, r#"{"defaultProvider": "own", "defaultModel": "a"}"#),
        (PI_MODELS, r#"{"providers": {"own": {"models": [MODELS]}}}"#),
    ];
    let copilot =
        [(".copilot/settings.json", r#"{"model": "own/a"}"#), (".copilot/providers.json", r#"{"models": [MODELS]}"#)];
    for (host, [settings, (file, frame)], key, written) in
        [("pi", pi, "contextWindow", 64_000), ("copilot", copilot, "maxPromptTokens", 56_000)]
    {
        let model = |id: &str, size: &str| format!(r#"{{"provider": "own", "id": "{id}", "{key}": {size}}}"#);
        let (own, new) = (model("a", "1e5"), model("b", &written.to_string()));
        let home = Home::new().with_file(settings.0, settings.1).with_file(file, &frame.replace("MODELS", &own));
        assert_eq!(home.ctx(&format!("limit --json --host {host}")).ok().json()["agents"][0]["window"], 100_000);
        home.ctx(&format!("limit --window 64k --yes --host {host}")).ok();
        home.replace(file, "[", &format!("[{new}, "));
        home.ctx("limit --undo --yes").ok();
        assert_eq!(home.read(file), frame.replace("MODELS", &format!("{new}, {own}")));
    }
}

#[test]
fn kilos_threshold_is_its_limit_and_its_servers_secrets_stay_out_of_the_diff() {
    let config = json!({
        "model": "own/a",
        "provider": {"own": {"models": {"a": {"limit": {"context": 200_000, "output": 8000}}}}},
        "compaction": {"threshold_percent": 50},
        "mcp": {"db": {"command": ["serve", "--with", "hunter2"], "environment": {"A": "hunter3"}}},
    });
    let home = Home::new().with_file(".config/kilo/kilo.json", &config.to_string());
    home.write(".config/opencode/opencode.json", config.to_string());
    let limit = |host: &str| home.ctx(&format!("limit --json --host {host}")).ok().json()["agents"][0]["limit"].take();
    assert_eq!([limit("kilo"), limit("opencode")], [84_400, 192_000]);
    home.ctx("limit 60k --yes --host kilo").fails().says("compaction.threshold_percent");
    let diff = home.ctx("limit --window 128k --dry-run --host kilo").ok().says("environment").stdout;
    assert!(!diff.contains("hunter"), "{diff}");
}

#[test]
fn opencode_2_has_a_percentage_only_if_its_buffer_can_be_read() {
    for (buffer, expected) in [("1e5", "[context: 95% used"), (r#""{env:BUFFER}""#, "[context: 95k tokens used")] {
        let config = format!(r#"{{"compaction": {{"buffer": {buffer}}}}}"#);
        let home = Home::new().with_file(".config/opencode/opencode.json", &config);
        let settings = json!({"is_version_2": true, "model_limits": {"context": 200_000, "output": 8000}});
        let told = tell(&home, "opencode", json!({"event": "tools", "tokens": 95_000, "settings": settings}));
        assert!(told.contains(expected), "{told}");
    }
}

#[test]
#[cfg(unix)] // Links.
fn a_link_to_nothing_in_the_plugins_place_is_the_users() {
    let home = Home::new().with_file(".config/kilo/plugins/other.ts", "");
    let link = home.path(".config/kilo/plugins/ctx.ts");
    std::os::unix::fs::symlink(home.path("dotfiles/ctx.ts"), &link).unwrap();
    home.ctx("install --yes --host kilo").fails().says("a file that ctx did not write");
    assert!(link.is_symlink());
}

#[test]
fn cline_takes_a_limit_only_below_a_window_that_is_known() {
    let providers = r#"{"lastUsedProvider": "own", "providers": {"own": {"settings": {"model": "big"}}}}"#;
    let home = Home::new().with_file(CLINE_PROVIDERS, providers);
    let window = || home.json(CLINE_PROVIDERS)["providers"]["own"]["settings"]["contextWindow"].clone();
    home.ctx("limit 90k --yes --host cline").fails().says("--window");
    home.ctx("limit --window 200k --yes --host cline").ok();
    home.ctx("limit 90k --yes --host cline").ok();
    assert_eq!(window(), 100_000);
    home.ctx("limit 500k --yes --host cline").ok();
    assert_eq!(window(), 200_000);
    home.uninstall();
    assert_eq!(home.read(CLINE_PROVIDERS), providers);
}
