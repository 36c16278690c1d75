//! Doctor with a host that cannot be asked, or whose hooks do not run. `scripts/e2e` has the real answers.

use serde_json::{Value, json};

use crate::support::{Act, Conversation, Home, response};

fn live_findings(home: &Home) -> Vec<Value> {
    let findings = home.ctx("doctor --live --json").json()["findings"].as_array().unwrap().clone();
    findings.into_iter().filter(|finding| finding["id"].as_str().unwrap().starts_with("live")).collect()
}

#[test]
fn a_host_that_is_absent_or_fails_is_not_called_checked() {
    let home = Home::new();
    home.install("");
    home.write("project/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    let says = |cause: &str| {
        let [finding] = &live_findings(&home)[..] else { panic!("expected one finding") };
        assert!(
            finding["id"] == "live-unavailable" && finding["message"].as_str().unwrap().contains(cause),
            "{finding}"
        );
        home.ctx("doctor --live").fails().says("hooks-disabled");
    };
    says("`claude` is not on PATH");
    home.stand_in("claude", &[Act::Fail]);
    says("it ended without an answer");
}

#[test]
fn a_conversation_without_hooks_is_noticed_until_one_has_them() {
    let home = Home::new();
    let write = |name: &str, lines: &[Value]| {
        let lines: Vec<_> = lines.iter().map(|line| format!("{line}\n")).collect();
        home.write(&format!(".claude/projects/p/{name}.jsonl"), lines.concat());
        // File times are coarser than the clock.
        std::thread::sleep(std::time::Duration::from_millis(20));
    };
    let lines = [json!({"type": "user", "cwd": home.path("project")}), response("r", 30_000, &[])];
    let is_noticed = || home.complaints().contains(&"hooks-not-running".to_owned());
    write("before", &lines);
    home.install("");
    write("unanswered", &lines[..1]);
    assert!(!is_noticed());
    write("unhooked", &lines);
    home.ctx("doctor").ok().says("no hook ran in 1 conversation of Claude Code").says("in ~/project");

    write("hooked", &lines);
    let mut conversation = Conversation::new(&home);
    conversation.extra = json!({"transcript_path": home.path(".claude/projects/p/hooked.jsonl")});
    conversation.prompt();
    assert!(!is_noticed());
}
