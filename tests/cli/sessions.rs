//! `ctx sessions`, and finding a conversation by the start of its id. The transcripts are captured ones, moved here.

use serde_json::{Value, json};

use crate::support::{Conversation, Home, fixture, place};

const CLAUDE: &str = "aaaa1111-0000-4000-8000-000000000001";
const CODEX: &str = "01a2ab7f-8e80-7343-b78e-4fe1e392f98c";
const GEMINI: &str = "5a175e7b-3262-462c-b063-a3a8d2a1ea24";

fn place_claudes(home: &Home, account: &str, id: &str, project: &str, minutes: u64) {
    place(home, &format!("{account}/projects/p/{id}.jsonl"), &fixture("claude/compaction.jsonl"), project, minutes);
}

/// One conversation of each host, none of which ctx has seen.
fn from_before_ctx() -> Home {
    let home = Home::new();
    place_claudes(&home, ".claude", CLAUDE, "project", 3);
    let rollout = format!(".codex/sessions/2026/12/25/rollout-2026-12-25T04-39-53-{CODEX}.jsonl");
    place(&home, &rollout, &fixture("codex/transcript.jsonl"), "project", 70);
    let chat = ".gemini/tmp/project/chats/session-2026-12-25T04-44-5a175e7b.jsonl";
    place(&home, chat, &fixture("gemini/transcript.jsonl"), "project", 3000);
    home.write(".gemini/tmp/project/.project_root", home.path("project").to_str().unwrap());
    home
}

fn column(home: &Home, flags: &str, field: &str) -> Value {
    let listed = home.ctx(&format!("sessions --json {flags}")).ok().json();
    listed["sessions"].as_array().unwrap().iter().map(|session| session[field].clone()).collect()
}

#[test]
fn every_hosts_conversations_are_listed_newest_first_with_statuss_fields() {
    let home = from_before_ctx();
    insta::assert_snapshot!(home.ctx("sessions").ok().stdout, @r"
    ID        AGE     CONTEXT  MODEL           PROJECT  TITLE
    aaaa1111   3m         27k  opus-5-6        project  go
    01a2ab7f   1h  █░░░░   4%  gpt-5.5         project  Say hello.
    5a175e7b   2d  █░░░░   2%  gemini-2.5-pro  project  Say hello.
    ");
    for session in home.ctx("sessions --json").ok().json()["sessions"].as_array().unwrap() {
        let status = home.ctx(&format!("status --json --session {}", &session["session_id"].as_str().unwrap()[..4]));
        for (field, value) in status.ok().json().as_object().unwrap() {
            assert_eq!(&session[field], value, "{field}");
        }
        assert_eq!(session["project"], json!(home.path("project")));
        assert!(std::path::Path::new(session["transcript"].as_str().unwrap()).exists());
    }
    assert_eq!(column(&home, "", "session_id"), json!([CLAUDE, CODEX, GEMINI]));
    assert_eq!(column(&home, "", "limit")[0], Value::Null, "nothing in Claude Code's transcript gives the window");
}

#[test]
fn other_folders_need_all_and_recorded_accounts_are_found() {
    let home = Home::new();
    home.in_account("work", "project", "install --yes --host claude").ok();
    home.write("project/src/lib.rs", "");
    place_claudes(&home, "work", "in-work", "project", 1);
    place_claudes(&home, ".claude", "below", "project/src", 2);
    place_claudes(&home, ".claude", "beside", "project-two", 3);
    place_claudes(&home, ".claude", "at-home", "", 4);
    assert_eq!(column(&home, "", "session_id"), json!(["in-work"]));
    home.write("project/.git/HEAD", "");
    assert_eq!(column(&home, "", "session_id"), json!(["in-work", "below"]));
    assert_eq!(column(&home, "--all", "session_id"), json!(["in-work", "below", "beside", "at-home"]));
    assert_eq!(home.ctx("status --json").ok().json()["session_id"], "in-work");
    assert_eq!(home.ctx("report --json").ok().json()["session_id"], "in-work");
}

#[test]
fn a_conversation_that_a_hook_has_seen_has_its_gauge() {
    let home = Home::new();
    home.ctx("sessions").ok().says("There is no conversation in this folder");
    let conversation = Conversation::named(&home, "seen-by-a-hook");
    conversation.step(83_000);
    home.ctx("sessions").ok().says("███░░  50%");
    assert_eq!(home.ctx("report --json --session seen").ok().json()["limit"], 167_000);
    home.ctx("effort off --session se").ok();
}

#[test]
fn a_prefix_must_be_unique_unless_it_is_a_whole_id() {
    let home = Home::new();
    ["abc", "abcdefgh-1", "abcdefgh-2"].iter().for_each(|id| place_claudes(&home, ".claude", id, "project", 1));
    home.ctx("status --session abcd").fails().says("several conversations").says("abcdefgh-1").says("abcdefgh-2");
    home.ctx("status --session x").fails().says("ctx sessions --all");
    home.ctx("status --format {session_id} --session abc").ok().says("abc\n");
    home.ctx("sessions").ok().says("abcdefgh-1 ").says("abcdefgh-2 ");
}

#[test]
fn a_codex_conversation_that_was_rewound_is_listed_once_with_its_newest_rollout() {
    let home = from_before_ctx();
    let rollout = format!(".codex/sessions/2026/12/25/rollout-2026-12-25T05-00-00-{CODEX}_{GEMINI}.jsonl");
    place(&home, &rollout, &fixture("codex/transcript.jsonl"), "project", 1);
    assert_eq!(column(&home, "", "session_id"), json!([CODEX, CLAUDE, GEMINI]));
    assert!(column(&home, "", "transcript")[0].as_str().unwrap().ends_with(&format!("_{GEMINI}.jsonl")));
}

#[test]
fn a_damaged_transcript_is_skipped_and_counted() {
    let home = from_before_ctx();
    let captured = fixture("claude/compaction.jsonl");
    home.write(".claude/projects/p/garbage.jsonl", b"\0\xff\xfe not JSON\n");
    home.write(".claude/projects/p/cut.jsonl", &captured[..40]);
    home.write(".claude/projects/p/empty.jsonl", "");
    place(&home, ".claude/projects/p/being-written.jsonl", &format!("{captured}{}", &captured[..40]), "project", 0);
    assert_eq!(column(&home, "", "session_id"), json!(["being-written", CLAUDE, CODEX, GEMINI]));
    assert_eq!(home.ctx("sessions --json").json()["skipped"], 2);
    home.ctx("sessions").ok().says("Skipped 2 damaged transcripts.");
}

#[test]
fn no_text_from_a_transcript_steers_the_terminal_or_breaks_a_row() {
    let home = Home::new();
    let wild = "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}\n漢字".repeat(9);
    let title = json!({"type": "custom-title", "customTitle": wild});
    let captured = fixture("claude/compaction.jsonl").replace("\"claude-opus-5-6\"", &json!(wild).to_string());
    place(&home, ".claude/projects/p/wild.jsonl", &format!("{captured}{title}\n"), "a\u{1b}[2J", 1);
    let first_response: Vec<_> = captured.split_inclusive('\n').take_while(|it| !it.contains("tool_result")).collect();
    place(&home, ".claude/projects/p/wild/subagents/agent-a.jsonl", &first_response.concat(), "", 1);
    home.write(".claude/projects/p/wild/subagents/agent-a.meta.json", json!({"agentType": wild}).to_string());
    assert_eq!(home.ctx("sessions --all").ok().says("└ ?]0;x").stdout.lines().count(), 3);
    for command in ["sessions --all", "sessions --all --search go", "report --session wild"] {
        let shown = home.ctx(command).ok().stdout;
        assert!(!shown.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{shown}");
        assert!(shown.lines().all(|line| console::measure_text_width(line) <= 80), "{shown}");
    }
}

/// A conversation whose one prompt is `words`.
fn place_prompt(home: &Home, id: &str, words: &str, project: &str, minutes: u64) {
    let captured = fixture("claude/compaction.jsonl").replace(r#""content":"go""#, &format!(r#""content":"{words}""#));
    place(home, &format!(".claude/projects/p/{id}.jsonl"), &captured, project, minutes);
}

#[test]
fn a_search_lists_those_with_every_word_and_the_best_passage_first() {
    let home = from_before_ctx();
    let apart = format!("The webhook is slow. {}Is a retry needed?", "Other things come between. ".repeat(30));
    place_prompt(&home, "apart", &apart, "project", 1);
    place_prompt(&home, "together", "Give the Webhook retries a backoff, and retry the webhook", "project", 9000);
    place_prompt(&home, "one-word", "Add a webhook", "project", 2);
    place_prompt(&home, "beside", "Call retryWebhook 数据库的端口", "project-two", 3);
    assert_eq!(column(&home, "--search webhook retry", "session_id"), json!(["together", "apart"]));
    assert_eq!(column(&home, "--search webhook retry --all", "session_id").as_array().unwrap().len(), 3);
    assert_eq!(column(&home, "--all --search 数据库端口", "session_id"), json!(["beside"]));
    assert_eq!(column(&home, "--search hello", "session_id"), json!([GEMINI, CODEX]), "an unattended run comes last");
    assert_eq!(column(&home, "--search add webhook", "passage"), json!(["Add a webhook"]));
    insta::assert_snapshot!(home.ctx("sessions --search webhook retry").ok().stdout, @r"
    ID        AGE     CONTEXT  MODEL     PROJECT  TITLE
    together   6d         27k  opus-5-6  project  Give the Webhook retries a backof…
      The user: Give the Webhook retries a backoff, and retry the webhook
    apart      1m         27k  opus-5-6  project  The webhook is slow. Other things…
      The user: ...Other things come between. Other things come between. Other
      things come between. Other things come between. Is a retry needed?

    To read more of one: ctx recall --session ID WORDS
    ");
    home.ctx("sessions --search webhook xylophone").ok().says("No conversation in this folder has all").says("--all");
    home.ctx("sessions --search ?").fails().says("no words");
}

#[test]
fn a_search_does_not_find_the_command_that_runs_it() {
    let home = Home::new();
    let mut call = crate::support::response("msg", 20_000, &["call"]);
    call["uuid"] = "the-call".into();
    call["message"]["content"][0]["input"]["command"] = "ctx sessions --all --search xylophone".into();
    let transcript = format!("{}{call}\n", fixture("claude/compaction.jsonl"));
    place(&home, ".claude/projects/p/asks.jsonl", &transcript, "project", 0);
    assert_eq!(column(&home, "--search xylophone", "session_id"), json!([]));
    place(&home, ".claude/projects/p/asks.jsonl", &transcript.replace("ctx sessions", "grep"), "project", 0);
    assert_eq!(column(&home, "--search xylophone", "session_id"), json!(["asks"]));
}

#[test]
#[cfg(unix)] // A pseudo-terminal.
fn the_live_view_follows_new_conversations_until_it_is_left() {
    use crate::support::terminal::Terminal;
    let home = Home::new();
    home.ctx("sessions --watch").fails().says("needs a terminal");
    for (key, tokens, shown) in [("q", 83_000, "50%"), ("\u{3}", 125_000, "75%")] {
        let mut terminal = Terminal::start(&home, "sessions --watch");
        terminal.answer("Press q to quit", "x");
        Conversation::named(&home, shown).step(tokens);
        assert_eq!(terminal.answer(shown, key).finish().0, Some(0));
    }
}
