//! What corrects Claude Code's limit, and what puts it in doubt. `scripts/e2e` has the rule itself.

use serde_json::json;

use crate::support::{Conversation, Home, percent};

fn on_model<'h>(home: &'h Home, id: &str, model: &str) -> Conversation<'h> {
    let mut conversation = Conversation::named(home, id);
    conversation.extra = json!({"model": model, "context_window": {"context_window_size": 1_000_000}});
    conversation
}

fn limit_of(conversation: &Conversation<'_>) -> Option<u64> {
    conversation.step(30_000);
    conversation.status()["limit"].as_u64()
}

fn compact_early(conversation: &Conversation<'_>) {
    conversation.step(30_000);
    conversation.step(266_000);
    conversation.compact(267_000);
    conversation.step(30_000);
}

#[test]
fn a_compaction_is_remembered_for_the_same_setup_alone() {
    let home = Home::new();
    compact_early(&on_model(&home, "first", "claude-opus-5-6"));
    let same = on_model(&home, "same", "claude-opus-5-6");
    assert_eq!(limit_of(&same), Some(267_000));
    assert_eq!(limit_of(&on_model(&home, "model", "claude-sonnet-5")), Some(367_000));

    let updated = on_model(&home, "version", "claude-opus-5-6");
    updated.append(json!({"type": "system", "version": "2.2.0"}));
    assert_eq!(limit_of(&updated), Some(367_000));

    // What happens now outranks what happened then.
    same.step(280_000);
    assert_eq!(percent(&same.step(293_600)), 80);

    home.write("project/.claude/settings.json", r#"{"autoCompactWindow": 500000}"#);
    assert_eq!(limit_of(&on_model(&home, "settings", "claude-opus-5-6")), Some(467_000));
}

#[test]
fn a_compaction_says_nothing_of_a_model_whose_window_is_not_known_yet() {
    let home = Home::new();
    let mut conversation = on_model(&home, "one", "claude-opus-5-6");
    compact_early(&conversation);
    conversation.append(json!({"type": "user", "message": {"content": "<command-name>/model</command-name>"}}));
    conversation.extra = json!({});
    assert!(!conversation.prompt().contains("% used"));
    assert!(conversation.status()["limit"].is_null());
}

#[test]
fn a_manual_compaction_teaches_nothing() {
    let home = Home::new();
    let first = on_model(&home, "first", "claude-opus-5-6");
    first.step(30_000);
    first.step(266_000);
    let metadata = json!({"trigger": "manual", "preTokens": 267_000});
    first.append(json!({"type": "system", "subtype": "compact_boundary", "uuid": "c", "compactMetadata": metadata}));
    assert_eq!(limit_of(&first), Some(367_000));
    assert_eq!(limit_of(&on_model(&home, "second", "claude-opus-5-6")), Some(367_000));
}

#[test]
fn a_model_that_cannot_be_placed_gets_tokens_and_a_reason_until_it_compacts() {
    let home = Home::new();
    let conversation = on_model(&home, "one", "claude-opus-5-9");
    assert_eq!(conversation.step(30_000), "[context: 30k tokens used]");
    home.ctx("status").ok().says("where the agent compacts `claude-opus-5-9`").says("set `autoCompactWindow`");
    compact_early(&conversation);
    assert_eq!(limit_of(&on_model(&home, "two", "claude-opus-5-9")), Some(267_000));
}

#[test]
fn an_odd_variable_is_named_and_its_value_is_not() {
    let home = Home::new().with_variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "roomy");
    let conversation = on_model(&home, "one", "claude-opus-5-6");
    assert_eq!(limit_of(&conversation), None);
    let status = conversation.status().to_string();
    assert!(status.contains("CLAUDE_CODE_AUTO_COMPACT_WINDOW") && !status.contains("roomy"), "{status}");
}

#[test]
fn status_gives_the_figure_that_other_status_lines_show() {
    let home = Home::new();
    on_model(&home, "one", "claude-opus-5-6").step(74_000);
    home.ctx("status -v")
        .ok()
        .says("7% of the whole 1000k; other status lines may show 19%, of the")
        .says("agent's 400k setting");
}

#[test]
fn thousands_of_permission_rules_with_commas_in_them_leave_the_percentage() {
    let rules: Vec<_> = (0..2100).map(|number| format!("Bash(cut -d, -f1,2,3,4 {{a,b}}{number}:*)")).collect();
    let settings = json!({"permissions": {"allow": rules}}).to_string();
    let home = Home::new().with_file("project/.claude/settings.local.json", &settings);
    assert_eq!(limit_of(&on_model(&home, "one", "claude-opus-5-6")), Some(367_000));
}
