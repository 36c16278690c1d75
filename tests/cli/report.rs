use serde_json::{Value, json};

use crate::support::{Conversation, Home, fixture, merged, response, system};

fn column(report: &Value, field: &str) -> Value {
    report["steps"].as_array().unwrap().iter().map(|step| step[field].clone()).collect()
}

fn sum(parts: &Value) -> u64 {
    parts.as_object().unwrap().values().map(|tokens| tokens.as_u64().unwrap()).sum()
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
        let sizes: Vec<_> =
            report["steps"].as_array().unwrap().iter().map(|it| it["tokens"].as_u64().unwrap()).collect();
        let growth: u64 = sizes.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).sum();
        assert_eq!((sum(&report["breakdown"]), sum(&report["start_breakdown"])), (sizes[0] + growth, sizes[0]));
        let page = home.ctx("report t.jsonl").ok().says("▲ compaction").stdout;
        assert!(
            page.lines().all(|line| console::measure_text_width(line) <= 80) && !page.contains("forecast"),
            "{page}"
        );
        home.ctx("report t.jsonl --forecast").ok().says("too few tool calls to judge");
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
    conversation.append(response("next", 41_000, &[]));
    let output = home.ctx("report ../one.jsonl").ok();
    output.says("10k  response 1: Read big?[2J.log").says("Read (1 call)").says("ctx's notices (1)");
    let report = home.ctx("report --json ../one.jsonl").ok().json();
    let expected = json!({"start": 30_000, "output": 50, "tool:Bash": 100, "tool:Read": 10_000, "hooks": 6, "notices": 10, "other": 834});
    assert_eq!((&report["breakdown"], &report["notices"]["tokens"]), (&expected, &json!(10)));
    // To cut the result would cost a request, which pays only if many more carry it.
    assert_eq!(report["advice"], json!([]));
    (0..60).for_each(|step| conversation.append(response(&format!("later-{step}"), 41_000, &[])));
    let advice = &home.ctx("report --json ../one.jsonl").ok().json()["advice"][0];
    assert_eq!(advice["command"], system::with_variable("CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS=5000", "claude"));
    assert_eq!(advice["tokens"], 61 * 2500 - 41_150);
}

#[test]
fn a_rewritten_cache_is_named_with_its_cause() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let captured = fixture("claude/compaction.jsonl");
    let captured: Value = serde_json::from_str(captured.lines().find(|it| it.contains("\"usage\"")).unwrap()).unwrap();
    // The time, how much was read from the cache, whether writes are kept for an hour, the model and the effort.
    for (time, cached, is_long, model, effort) in [
        ("10:00", 0, false, "claude-opus-5-6", "high"),
        ("10:01", 49_000, false, "claude-opus-5-6", "high"),
        ("10:21", 0, true, "claude-opus-5-6", "high"),
        ("10:41", 9000, true, "claude-opus-5-6", "low"),
        ("10:42", 0, true, "claude-sonnet-5-6", "low"),
        ("10:43", 0, true, "claude-sonnet-5-6", "low"),
    ] {
        let mut line =
            merged(captured.clone(), json!({"timestamp": format!("2026-01-05T{time}:00Z"), "effort": effort}));
        let (message, written) = (&mut line["message"], 50_000 - cached);
        (message["id"], message["model"]) = (time.into(), model.into());
        let usage = &mut message["usage"];
        (usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]) = (cached.into(), written.into());
        usage["cache_creation"][if is_long { "ephemeral_1h_input_tokens" } else { "ephemeral_5m_input_tokens" }] =
            written.into();
        conversation.append(line);
    }
    let report = home.ctx("report --json ../one.jsonl").ok().json();
    let rewrites =
        report["cache_rewrites"].as_array().unwrap().iter().map(|it| json!([it["step"], it["tokens"], it["cause"]]));
    let expected =
        json!([[3, 50_010, "pause"], [4, 41_010, "other_effort"], [5, 50_010, "other_model"], [6, 50_010, "unknown"]]);
    assert_eq!(rewrites.collect::<Value>(), expected);
    home.ctx("report ../one.jsonl").ok().says("rewritten 4 times, 191k tokens").says("it expired in a pause of 20m");
}

#[test]
fn a_path_keeps_its_end_and_a_lean_conversation_gets_no_advice() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let mut line = response("r", 15_000, &["read"]);
    line["message"]["content"][0]["input"] = json!({"file_path": format!("/{}the end.rs", "很深/".repeat(40))});
    conversation.append(line);
    conversation.append(json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "read", "content": "text".repeat(200)}]}}));
    let page = home.ctx("report ../one.jsonl").ok().says("Bash …").says("/the end.rs\n").says("nothing to gain").stdout;
    assert!(page.lines().all(|line| console::measure_text_width(line) <= 80), "{page}");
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
