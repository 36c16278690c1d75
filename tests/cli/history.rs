//! After a rewind, a branch or a change of model, ctx goes by the history that remains.

use serde_json::{Value, json};

use crate::support::{Conversation, Home, fixture, merged, payload, percent, response};

const TEE: &str = "statusline --tee";

fn pace(status: &Value) -> f64 {
    status["tokens_per_call"].as_f64().unwrap()
}

/// A prompt that follows the message `parent`, a call for each of `sizes` but the last, and an answer.
fn turn(conversation: &Conversation<'_>, parent: &str, sizes: &[u64]) {
    conversation.prompt();
    let (uuid, (last, calls)) = (conversation.fresh_id(), sizes.split_last().unwrap());
    conversation.append(json!({"type": "user", "uuid": uuid, "parentUuid": parent, "message": {"content": "Go."}}));
    calls.iter().for_each(|size| drop(conversation.step(*size)));
    conversation.append(response(&conversation.fresh_id(), *last, &[]));
    conversation.send("stop", json!({}));
}

#[test]
fn a_rewind_takes_back_the_pace_of_what_it_discards() {
    for has_status_line in [true, false] {
        let home = Home::new();
        let conversation = Conversation::new(&home);
        turn(&conversation, "start", &[20_000, 20_200, 20_400, 20_600]);
        let before = pace(&conversation.status());
        turn(&conversation, "first", &[21_000, 40_000, 60_000, 80_000, 100_000, 120_000, 140_000]);
        assert!(pace(&conversation.status()) > 2.0 * before);
        if has_status_line {
            conversation.tick(TEE, 140_000, json!({}));
            conversation.tick(TEE, 20_600, json!({}));
            assert!((pace(&conversation.status()) - before).abs() < 2.0);
        }
        turn(&conversation, "first", &[20_700]);
        assert!((pace(&conversation.status()) - before).abs() < 2.0);
    }
}

#[test]
fn a_branch_keeps_the_pace_and_is_not_given_the_guidelines_again() {
    let home = Home::new();
    let (trunk, branch, other) =
        (Conversation::new(&home), Conversation::named(&home, "two"), Conversation::named(&home, "three"));
    let guidelines = trunk.send("session-start-startup", json!({}));
    // More than a hook reads at once.
    (0..50).for_each(|_| trunk.append(json!({"type": "progress", "data": "x".repeat(100_000)})));
    trunk.append(
        json!({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [guidelines]}}),
    );
    turn(&trunk, "start", &[20_000, 40_000, 60_000, 80_000]);
    trunk.append(json!({"type": "progress", "data": "x".repeat(100_000)}));
    std::fs::copy(trunk.transcript(), branch.transcript()).unwrap();
    assert_eq!(branch.send("session-start-fork", json!({"context_tokens": 80_050})), "");
    assert_eq!(pace(&branch.status()), pace(&trunk.status()));
    other.append(response("from before ctx", 80_000, &[]));
    assert_eq!(other.send("session-start-fork", json!({"context_tokens": 80_050})), guidelines);
}

/// The captured line for `/model`, and that for the automatic compaction at 190k which followed it.
fn switch_lines() -> [Value; 2] {
    let lines = fixture("claude/model-switch.jsonl");
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    lines.try_into().unwrap()
}

fn on_large_model(home: &Home) -> Conversation<'_> {
    let mut conversation = Conversation::new(home);
    conversation.extra = json!({"model": "claude-opus-5-6", "context_window": {"context_window_size": 1_000_000}});
    conversation.step(185_000);
    conversation.step(190_000);
    conversation.extra = json!({});
    conversation
}

#[test]
fn a_switch_to_a_model_that_is_too_small_warns_the_user_and_tells_the_model_nothing() {
    for has_status_line in [true, false] {
        let home = Home::new();
        let (conversation, [switch, compaction]) = (on_large_model(&home), switch_lines());
        conversation.append(switch);
        if has_status_line {
            conversation.tick("statusline", 190_000, json!({})).says("114%").says("~0 calls left");
        }
        assert_eq!(conversation.prompt(), "");
        conversation.send("session-start-compact", json!({"model": "claude-sonnet-4-6"}));
        conversation.append(compaction);
        assert_eq!(percent(&conversation.step(16_700)), 10);
    }
}

#[test]
fn a_compaction_while_idle_or_on_resume_is_no_evidence_of_the_limit() {
    let limit_after = |answered_at: &str, event: Option<&str>| {
        let home = Home::new();
        let (mut conversation, [_, compaction]) = (on_large_model(&home), switch_lines());
        conversation.extra = json!({"model": "claude-opus-5-6", "context_window": {"context_window_size": 1_000_000}});
        conversation.append(merged(response("last", 190_100, &[]), json!({"timestamp": answered_at})));
        event.map(|event| conversation.send(event, json!({"context_tokens": 190_150})));
        conversation.send("session-start-compact", json!({}));
        conversation.append(compaction);
        conversation.step(20_000);
        conversation.status()["limit"].take()
    };
    let (just_now, long_ago) = ("2026-12-25T13:29:00Z", "2026-12-25T12:30:00Z");
    assert_eq!(limit_after(just_now, Some("user-prompt-submit")), 190_472);
    assert_eq!(limit_after(long_ago, Some("user-prompt-submit")), 367_000);
    assert_eq!(limit_after(just_now, Some("stop")), 367_000);
    assert_eq!(limit_after(just_now, Some("session-start-resume")), 367_000);
}

/// A captured Gemini chat, written up to chosen points.
struct Chat<'h>(&'h Home, String);

impl Chat<'_> {
    /// Sends `event` once the file has the last line that holds `text`.
    fn at(&self, text: &str, event: &str) -> String {
        let found = self.1.rfind(text).unwrap();
        let end = found + self.1[found..].find('\n').unwrap();
        self.0.write("t.jsonl", &self.1[..=end]);
        let (path, cwd) = (self.0.path("t.jsonl"), self.0.path("project"));
        let place = json!({"session_id": "one", "transcript_path": path, "cwd": cwd, "timestamp": end.to_string()});
        self.0.feed("hook gemini", merged(payload(&format!("gemini/{event}")), place).to_string()).told()
    }
}

#[test]
fn a_gemini_rewind_is_no_compaction_and_leaves_no_stale_figure() {
    let home = Home::new();
    let chat = Chat(&home, fixture("gemini/transcript.rewind.jsonl"));
    chat.at("<session_context>", "BeforeAgent");
    assert_eq!(percent(&chat.at(r#""input":400000"#, "BeforeAgent")), 76);
    assert_eq!(chat.at("removeIds", "BeforeAgent"), "");
    let told = chat.at(r#""input":21065"#, "AfterTool");
    assert!(told.starts_with("[context: 4% used"), "{told}");
}

#[test]
fn gemini_removing_old_messages_is_no_compaction() {
    let home = Home::new();
    let lines = fixture("gemini/transcript.rewind.jsonl");
    let chat = Chat(&home, lines.split_inclusive('\n').filter(|line| !line.contains("$rewindTo")).collect());
    chat.at("<session_context>", "BeforeAgent");
    chat.at(r#""input":400000"#, "BeforeAgent");
    let told = chat.at(r#""input":300000"#, "BeforeAgent");
    assert!(told.starts_with("[context: 57% used"), "{told}");
}

#[test]
fn a_gemini_compression_in_mid_turn_shows_the_limit_and_a_manual_one_does_not() {
    let limit_after = |last_event: &str| {
        let home = Home::new().with_file(".gemini/settings.json", r#"{"model": {"compressionThreshold": 0.9}}"#);
        let chat = Chat(&home, fixture("gemini/transcript.compression.jsonl"));
        chat.at(r#""input":520000"#, "BeforeAgent");
        chat.at(r#""input":530000"#, last_event);
        assert!(chat.at(r#""input":20000,"#, "BeforeAgent").starts_with("[context: just compacted"));
        let status = home.ctx("status --json").json();
        assert!(status["tokens"].as_u64() < Some(20_100), "{status}");
        status["limit"].clone()
    };
    assert_eq!(limit_after("AfterTool"), 530_000);
    assert_eq!(limit_after("BeforeAgent"), 943_719);
}
