use serde_json::{Value, json};

use crate::support::{Conversation, Home, fixture, response};

fn column(report: &Value, field: &str) -> Value {
    report["steps"].as_array().unwrap().iter().map(|step| step[field].clone()).collect()
}

#[test]
fn each_hosts_captured_transcript_is_read() {
    for (name, host, tokens, calls) in [
        ("claude/compaction.jsonl", "claude", json!([25_000, 368_000, 26_000, 27_000]), json!([1, 1, 1, 0])),
        ("codex/transcript.jsonl", "codex", json!([19_900, 249_900, 8900, 9900]), json!([1, 1, 1, 0])),
        ("gemini/transcript.jsonl", "gemini", json!([20_000, 130_000, 9000]), json!([1, 0, 0])),
    ] {
        let home = Home::new().with_file("project/t.jsonl", &fixture(name));
        let report = home.ctx("report --json t.jsonl").ok().json();
        assert_eq!((&report["host"], &report["compactions"]), (&json!(host), &json!(1)));
        assert_eq!((column(&report, "tokens"), column(&report, "tool_calls")), (tokens, calls));
        home.ctx("report t.jsonl").ok().says("▲ compaction");
    }
}

#[test]
fn the_reports_rate_is_the_one_that_the_hook_used() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let rate_after = |step: u64| {
        conversation.step(20_000 + step * step * 40);
        conversation.status()["tokens_per_call"].as_f64().unwrap().round()
    };
    let rates: Vec<_> = (0..30).map(rate_after).collect();
    let report = home.ctx("report --json").ok().json();
    assert_eq!(
        column(&report, "tokens_per_call")
            .as_array()
            .unwrap()
            .iter()
            .map(|rate| rate.as_f64().unwrap().round())
            .collect::<Vec<_>>(),
        rates
    );
    assert_eq!(report["forecast"]["points"], 25);
}

#[test]
fn the_dearest_results_and_ctxs_own_cost_are_named() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let mut line = response("r", 30_000, &["small", "large"]);
    line["message"]["content"][1] =
        json!({"type": "tool_use", "id": "large", "name": "Read", "input": {"file_path": "big\u{1b}[2J.log"}});
    conversation.append(line);
    for (call, bytes) in [("small", 300), ("large", 30_000)] {
        conversation.append(json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": call, "content": "x".repeat(bytes)}]}}));
    }
    let content = ["[context: 18% used (small)]   ", "another hook's text"];
    conversation
        .append(json!({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": content}}));
    let output = home.ctx("report ../one.jsonl").ok().says("    10k  Read (1 call)\n    100  Bash (1 call)");
    output.says("10k  response 1: Read big?[2J.log").says("1 notice, about 10 tokens");
}

#[test]
fn a_file_that_is_no_transcript_is_refused() {
    let home = Home::new().with_file("project/notes.txt", "hello\n");
    home.ctx("report notes.txt").fails().says("holds no model response");
    home.write(
        "project/t.jsonl",
        fixture("claude/compaction.jsonl").replace("\"input_tokens\":10", "\"input_tokens\":\"10\""),
    );
    home.ctx("report t.jsonl").fails().says("holds no model response");
    home.ctx("report missing.jsonl").fails().says("could not read missing.jsonl");
}
