//! The plugin's folder, its one-time setup, and the answers to its module.

use serde_json::{Value, json};

use crate::support::{BINARY, CONFIG, CTX, Conversation, Home, Output, SETTINGS, merged, percent};

const WITH_PLUGIN: &str =
    r#"{"enabledPlugins": {"ctx@ctx": true}, "statusLine": {"type": "command", "command": "echo mine"}}"#;

fn start(home: &Home, session: &str) -> Output {
    home.feed("hook claude --plugin", Conversation::named(home, session).event("session-start-startup", json!({}))).ok()
}

fn ask(home: &Home, request: Value) -> Value {
    home.feed("module", merged(json!({"session_id": "one", "cwd": home.path("project")}), request).to_string())
        .ok()
        .json()
}

#[test]
fn ten_conversations_set_up_once_and_say_so_once() {
    // On Windows the plugin needs Git Bash, for which any file can stand in.
    let home = Home::with_settings(WITH_PLUGIN).with_variable("CLAUDE_CODE_GIT_BASH_PATH", CTX);
    let undo = format!("~/{BINARY} uninstall");
    let replies: Vec<_> = std::thread::scope(|scope| {
        let home = &home;
        let threads: Vec<_> = (0..10).map(|id| scope.spawn(move || start(home, &id.to_string()).json())).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(
        replies
            .iter()
            .filter(|reply| reply["systemMessage"].as_str().is_some_and(|text| text.ends_with(&undo)))
            .count(),
        1
    );
    assert!(home.earlier_line().as_deref() == Some("echo mine") && home.json(SETTINGS)["hooks"].is_null());
    home.ctx("backup list").says("before install");
    home.ctx("doctor").ok();

    home.write(SETTINGS, WITH_PLUGIN);
    assert!(start(&home, "later").json()["systemMessage"].is_null());
    assert_eq!(home.read(SETTINGS), WITH_PLUGIN);
}

#[test]
fn a_refusal_is_told_once_and_the_conversation_goes_on() {
    let home = Home::with_settings("{ broken");
    start(&home, "a").says("did not set up its status line").says("line 1").says("context budget");
    assert!(start(&home, "b").json()["systemMessage"].is_null());
    assert_eq!(home.read(SETTINGS), "{ broken");
}

#[test]
fn after_uninstall_the_marketplace_plugin_does_nothing() {
    for purge in ["", "--purge"] {
        let home = Home::with_settings(WITH_PLUGIN);
        start(&home, "a");
        home.ctx(&format!("uninstall --yes {purge}")).ok().says("claude plugin uninstall ctx@ctx");
        start(&home, "b").is_silent();
        assert_eq!(home.read(SETTINGS), WITH_PLUGIN);
        home.install("");
        start(&home, "c").says("context budget");
    }
}

#[test]
fn with_the_plugin_gone_its_wrapper_is_named_and_removed() {
    let home = Home::with_settings(WITH_PLUGIN);
    start(&home, "a");
    home.replace(SETTINGS, "\"ctx@ctx\": true", "");
    home.ctx("doctor").fails().says("leftover ctx wrapper around your own `echo ...`");
    home.uninstall();
    assert_eq!(home.status_line(), "echo mine");
}

#[test]
fn only_one_way_in_is_written() {
    let home = Home::with_settings("{\"a\": 1}");
    home.install("");
    assert_eq!(home.json(".claude/skills/ctx/hooks/hooks.json"), json!({"modules": ["./register.ts"]}));
    home.replace(SETTINGS, "\"a\": 1", "\"enabledPlugins\": {\"ctx@ctx\": false}");
    home.ctx("doctor").says("even while disabled");
    home.replace(SETTINGS, "false", "true");
    home.complains_of("hooks-doubled");
    home.install("");
    assert!(!home.path(".claude/skills").exists() && home.json(SETTINGS)["hooks"].is_null());
}

#[test]
fn the_users_files_in_the_plugin_folder_stay() {
    let home = Home::with_settings("{}");
    home.install("");
    home.write(".claude/skills/ctx/mine.md", "added");
    home.write(".claude/skills/ctx/output-styles/concise.md", "changed");
    home.install("");
    home.uninstall().says("concise.md stays");
    assert_eq!(home.files(".claude/skills").len(), 2);

    let home = Home::new().with_file(".claude/skills/ctx/SKILL.md", "my own skill");
    home.install("").says("is not ctx's");
    home.uninstall();
    assert_eq!(home.files(".claude").len(), 1);
}

#[test]
fn the_modules_figures_come_first() {
    let home = Home::new()
        .with_variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "65")
        .with_file(CONFIG, "providers.rate_limits.enabled = true");
    let mut conversation = Conversation::new(&home);
    conversation.step(20_000);
    let limits = json!([{"kind": "seven_day", "percentUsed": 23.4, "resetsAt": "2999-01-01T00:00:00.000Z"}]);
    conversation.extra =
        json!({"ctx": {"tokens": 58_000, "output_tokens": 500, "threshold": 167_000, "rate_limits": limits}});
    let told = conversation.batch("late", "");
    assert!(percent(&told) == 50 && told.contains("7-day 23% used"), "{told}");
    assert_eq!([&conversation.status()["source"], &conversation.status()["limit_source"]], ["module"; 2]);
}

#[test]
fn effort_is_for_one_named_conversation_whose_module_runs() {
    let home = Home::new();
    let mut conversation = Conversation::new(&home);
    conversation.step(30_000);
    home.ctx("effort adaptive").fails().says("--session");
    home.ctx("effort adaptive --session one").fails().says("not running");
    ask(&home, json!({"ask": "start", "interactive": false}));
    let level = |session: &str, tokens: u64, mode: &str| {
        ask(&home, json!({"ask": "effort", "session_id": session, "own": "high", "permission_mode": mode, "ctx": {"tokens": tokens}}))["effort"].clone()
    };
    home.ctx("effort --next --session one").ok().says("adaptive").says("cache miss");
    assert_eq!(
        [30_000, 90_000, 120_000].map(|tokens| level("one", tokens, "default")),
        [json!(null), json!("medium"), json!("low")]
    );
    assert!(level("two", 120_000, "default").is_null());

    conversation.extra = json!({"ctx": {"tokens": 120_000, "effort": "medium"}});
    assert!(conversation.step(120_000).ends_with("| effort: adaptive]"), "the next request may be at either level");
    conversation.extra = json!({"ctx": {"tokens": 130_000, "effort": "low"}});
    assert!(conversation.step(130_000).ends_with("| effort: adaptive(low)]"));
    assert!(conversation.prompt().ends_with("| effort: adaptive]"));
    home.ctx("effort planMode --session one").ok();
    assert_eq!(["plan", "default"].map(|mode| level("one", 30_000, mode)), ["high", "low"]);
    assert!(!home.path(".claude").exists());
}

#[test]
fn a_fresh_context_is_offered_where_it_works_and_cannot_loop() {
    let home = Home::new();
    let is_offered =
        |interactive: bool| !ask(&home, json!({"ask": "start", "interactive": interactive}))["new_context"].is_null();
    assert!(!is_offered(true));
    home.write(CONFIG, "new_context = true");
    assert!(!is_offered(false) && is_offered(true));

    let conversation = Conversation::new(&home);
    let rotate = |notes: &str| ask(&home, json!({"ask": "rotate", "notes": notes}))["accepted"] == true;
    conversation.step(120_000);
    assert!(!rotate("") && !rotate(&"x".repeat(9000)) && rotate("Next: the parser."));
    assert!(conversation.compact(167_000).contains("Next: the parser."));
    conversation.step(50_000);
    assert!(!rotate("again"));
    (1..=5).for_each(|call| drop(conversation.step(50_000 + call)));
    assert!(rotate("later"));
}

#[test]
fn a_status_line_that_was_declined_is_not_set_up() {
    let home = Home::with_settings(WITH_PLUGIN);
    home.install("--no-statusline");
    start(&home, "a");
    assert_eq!(home.read(SETTINGS), WITH_PLUGIN);
}

#[test]
fn no_plugin_says_how_to_lose_one_that_is_there() {
    let home = Home::new();
    home.install("");
    home.install("--no-plugin").says("The plugin is there already, and stays");
}
