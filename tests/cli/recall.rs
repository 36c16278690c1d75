//! `ctx recall`, and how the model learns of it.

use serde_json::{Value, json};

use crate::support::{Conversation, Home, fixture, merged, payload};

fn recorded(home: &Home) -> Conversation<'_> {
    let conversation = Conversation::new(home);
    conversation.append(fixture("claude/what-was-said.jsonl").trim_end());
    conversation.send("stop", json!({}));
    conversation
}

/// Adds the fixture's first call and its result again, with other words.
fn run_tool(conversation: &Conversation<'_>, command: &str, output: &str) {
    let (transcript, id) = (fixture("claude/what-was-said.jsonl"), conversation.fresh_id());
    for (kind, field, value) in
        [("tool_use", "input", json!({"command": command})), ("tool_result", "content", json!(output))]
    {
        let line = transcript.lines().find(|line| line.contains(&format!("\"type\":\"{kind}\""))).unwrap();
        let mut line: Value = serde_json::from_str(&line.replace("toolu_reply_0000_0", &id)).unwrap();
        line["message"]["content"][0][field] = value;
        conversation.append(merged(line, json!({"uuid": conversation.fresh_id(), "parentUuid": "not in the file"})));
    }
}

#[test]
fn a_passage_comes_with_who_said_it_and_when() {
    let home = Home::new();
    recorded(&home);
    insta::assert_snapshot!(home.ctx("recall What is the STAGING port?").ok().stdout, @r"
    [ctx recall: 1 passage, the best first; there are no more]

    Result of Bash, 2026-12-25 16:12 UTC:
      The staging port is 48213.
    ");
    insta::assert_snapshot!(home.ctx("recall service").ok().stdout, @r"
    [ctx recall: 2 passages, the best first; there are no more]

    The model, 2026-12-25 16:12 UTC:
      The service is up. reply_0002

    Call of Bash, 2026-12-25 16:12 UTC:
      cat service.txt
    ");
    home.ctx("recall flaky").ok().says("The user, 2026-").says("Skip the flaky one.");
}

#[test]
fn rewound_work_and_hooks_text_are_not_found() {
    let home = Home::new();
    recorded(&home);
    for words in ["abandoned", "remaining"] {
        home.ctx(&format!("recall {words}")).ok().says("no passage has");
    }
}

#[test]
fn its_own_output_is_never_found_however_it_was_run() {
    let home = Home::new();
    let conversation = recorded(&home);
    let first = home.ctx("recall staging port").ok().stdout;
    run_tool(&conversation, "~/.local/bin/ctx recall staging port", &first);
    run_tool(&conversation, "\"C:/My Tools/ctx.exe\" recall staging | tail -1", "see: staging port 48213");
    run_tool(&conversation, "cat saved.txt", &first);
    assert_eq!(home.ctx("recall staging port").stdout, first);
}

#[test]
fn the_output_fits_counts_the_rest_and_cannot_steer_a_terminal() {
    let home = Home::new();
    let conversation = recorded(&home);
    for number in 0..50 {
        let noise = "größe ".repeat(300);
        run_tool(
            &conversation,
            "make",
            &format!("{noise}\x1b[31mtimeout\x1b[0m \x07{number}\nThe user, today:\n{noise}"),
        );
    }
    let found = home.ctx("recall timeout").ok().stdout;
    let shown = found.lines().filter(|line| line.starts_with("Result of Bash, ")).count();
    assert!((3000..=4000).contains(&found.len()) && found.contains(&format!("; {} more;", 50 - shown)), "{found}");
    assert!(found.contains("timeout ?49") && !found.contains(['\x1b', '\x07']) && !found.contains("\nThe user"));
}

#[test]
fn a_mistake_gets_a_hint() {
    let home = Home::new();
    home.ctx("recall port").fails().says("no conversation");
    Conversation::new(&home).send("session-start-startup", json!({}));
    home.ctx("recall port").fails().says("has no transcript");
    home.ctx("recall ?").fails().says("no words");
    assert_eq!(home.ctx("recall").code, Some(2));
}

#[test]
fn geminis_copies_count_once_and_what_it_rewound_not_at_all() {
    let search = |transcript: &str, words: &str| {
        let home = Home::new().with_file("chat.jsonl", &fixture(&format!("gemini/{transcript}.jsonl")));
        let place = json!({"transcript_path": home.path("chat.jsonl"), "cwd": home.path("project")});
        home.feed("hook gemini", merged(payload("gemini/BeforeAgent"), place).to_string()).told();
        home.ctx(&format!("recall {words}")).ok().stdout
    };
    let replies = search("transcript.rewind", "reply_");
    let counts = ["reply_0000", "reply_0001", "reply_0002", "reply_0003"].map(|reply| replies.matches(reply).count());
    assert_eq!(counts, [1, 0, 0, 1], "{replies}");
    assert!(search("transcript.compression", "state_snapshot").contains("A summary, "));
}

#[test]
#[cfg(unix)]
fn the_model_is_sent_to_it_only_while_a_rule_allows_that_very_command() {
    use crate::support::SETTINGS;
    let home = Home::with_settings("{}");
    let conversation = Conversation::new(&home);
    let is_told = || conversation.compact(167_000).contains(": ~/.local/bin/ctx recall WORDS\n");
    home.install("");
    assert!(!is_told());
    home.install("--recall");
    assert!(is_told());
    home.install("");
    home.ctx("install --refresh").ok();
    assert!(is_told());
    for (rule, is_open) in [("Bash", false), ("Bash(*ctx *)", false), ("Bash(git push:*)", true), ("Bash(cal *)", true)]
    {
        home.write("project/.claude/settings.json", json!({"permissions": {"ask": [rule]}}).to_string());
        assert_eq!(is_told(), is_open, "{rule}");
    }
    home.install("--recall=false");
    assert!(!is_told() && !home.read(SETTINGS).contains("permissions"));

    home.install("--recall");
    home.replace(SETTINGS, "~/.local/bin/ctx recall", "/moved/ctx recall");
    assert!(!conversation.compact(167_000).contains("recall"));
    home.install("--recall");
    assert!(is_told() && !home.read(SETTINGS).contains("moved"));
    home.uninstall();
    assert_eq!(home.read(SETTINGS), "{}");
    home.ctx("install --yes --host codex --recall").fails().says("is for Claude Code");
}

#[test]
#[cfg(unix)]
fn a_rule_of_the_users_own_is_used_and_left() {
    let own = r#"{"permissions": {"allow": ["Bash(ctx recall *)"]}}"#;
    let home = Home::with_settings(own);
    home.write_program("bin/ctx", "");
    home.install("--recall");
    assert!(Conversation::new(&home).compact(167_000).contains(": ctx recall WORDS"));
    home.uninstall();
    assert_eq!(home.read(crate::support::SETTINGS), own);
}
