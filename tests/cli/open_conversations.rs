//! Which conversations are open, which nobody attended, and what `sessions` and the other commands make of that.

use serde_json::{Value, json};

#[cfg(unix)]
use crate::support::terminal::Terminal;
use crate::support::{Conversation, Home, fixture, merged, payload, place, system};

const CODEX: &str = "01a2ab7f-8e80-7343-b78e-4fe1e392f98c";

fn place_claudes(home: &Home, id: &str, front_end: &str, minutes: u64) {
    let captured = fixture("claude/compaction.jsonl");
    let captured = captured.replace(r#""entrypoint":"cli""#, &format!(r#""entrypoint":"{front_end}""#));
    place(home, &format!(".claude/projects/p/{id}.jsonl"), &captured, "project", minutes);
}

fn place_codexs(home: &Home, rollout: &str, minutes: u64) {
    let path = format!(".codex/sessions/2026/12/25/rollout-2026-12-25T04-39-53-{CODEX}.jsonl");
    place(home, &path, rollout, "project", minutes);
}

/// What a running Claude Code writes about itself. The test's own process stands in for it.
fn register(home: &Home, id: &str, changes: Value) {
    let own = json!({"pid": std::process::id(), "sessionId": id, "procStart": null, "pidDomain": null});
    let registration = merged(merged(payload("claude/running-process"), own), changes);
    home.write(&format!(".claude/sessions/{id}.json"), registration.to_string());
}

fn field_of(home: &Home, id: &str, field: &str) -> Value {
    let listed = home.ctx("sessions --json").ok().json();
    listed["sessions"].as_array().unwrap().iter().find(|it| it["session_id"] == id).unwrap()[field].clone()
}

#[test]
fn claude_codes_own_word_counts_while_its_process_lives() {
    let home = Home::new();
    let no_process = 0x7fff_fff0;
    let elsewhere = &payload("claude/running-process")["pidDomain"];
    let cases = [
        ("asks", json!({}), json!("waiting")),
        ("works", json!({"status": "busy"}), json!("busy")),
        ("rests", json!({"status": "idle"}), json!("idle")),
        ("older", json!({"status": null}), Value::Null),
        ("killed", json!({"pid": no_process}), json!("ended")),
        ("in-a-box", json!({"pid": no_process, "pidDomain": elsewhere}), Value::Null),
        ("cleared", json!({"sessionId": "its-successor"}), json!("ended")),
    ];
    home.write(".claude/sessions/half-written.json", "{\"pid\":");
    for (minutes, (id, changes, state)) in (1..).zip(cases) {
        place_claudes(&home, id, "cli", minutes);
        register(&home, id, changes);
        assert_eq!((field_of(&home, id, "state"), field_of(&home, id, "attended")), (state, json!(true)), "{id}");
    }
    insta::assert_snapshot!(home.ctx("sessions").ok().stdout, @r"
    ID        AGE  STATE       CONTEXT  MODEL     PROJECT  TITLE
    asks       1m  waiting         27k  opus-5-6  project  go
    works      2m  busy            27k  opus-5-6  project  go
    rests      3m  idle            27k  opus-5-6  project  go
    older      4m  open            27k  opus-5-6  project  go
    killed     5m                  27k  opus-5-6  project  go
    in-a-box   6m                  27k  opus-5-6  project  go
    cleared    7m                  27k  opus-5-6  project  go
    ");
    if cfg!(target_os = "linux") {
        register(&home, "asks", json!({"procStart": "1"}));
        assert_eq!(field_of(&home, "asks", "state"), "ended", "another process has its number now");
    }
}

#[test]
fn a_codex_conversation_is_open_while_its_lock_is_held() {
    let home = Home::new();
    let whole = fixture("codex/transcript.jsonl");
    place_codexs(&home, &whole, 1);
    assert_eq!(field_of(&home, CODEX, "state"), Value::Null, "an older Codex takes no locks");
    let lock = format!(".codex/thread-writer-locks/{CODEX}.lock");
    home.write(".codex/thread-writer-locks/.coordination.lock", "");
    home.write(&lock, "");
    assert_eq!(field_of(&home, CODEX, "state"), "ended");
    let held = std::fs::File::open(home.path(&lock)).unwrap();
    held.lock().unwrap();
    assert_eq!(field_of(&home, CODEX, "state"), "idle");
    place_codexs(&home, &whole[..whole.rfind("task_complete").unwrap()], 1);
    assert_eq!(field_of(&home, CODEX, "state"), "busy");
}

#[test]
fn without_the_hosts_word_the_process_of_the_latest_hook_tells() {
    let mut host = system::idle_process();
    let home = Home::new().with_variable("CLAUDE_PID", &host.id().to_string());
    for id in ["before", "latest"] {
        Conversation::named(&home, id).prompt();
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let listed = home.ctx("sessions").ok().stdout;
    host.kill().unwrap();
    host.wait().unwrap();
    let open: Vec<_> = listed.lines().filter(|line| line.contains(" open ")).map(|line| &line[..6]).collect();
    assert_eq!(open, ["latest"], "{listed}");
    assert_eq!(field_of(&home, "latest", "state"), "ended");
}

#[test]
fn unattended_runs_fold_once_they_end_and_are_the_default_only_if_alone() {
    let home = Home::new();
    let default = |command: &str| home.ctx(command).ok().json()["session_id"].clone();
    place_claudes(&home, "run-0", "sdk-ts", 2);
    home.ctx("sessions").ok().says("run-0   2m");
    (1..10).for_each(|number| place_claudes(&home, &format!("run-{number}"), "sdk-ts", 2 + number));
    assert_eq!(default("status --json"), "run-0");

    place_claudes(&home, "mine", "cli", 30);
    place_claudes(&home, "running", "sdk-cli", 1);
    register(&home, "running", json!({"status": "busy"}));
    insta::assert_snapshot!(home.ctx("sessions").ok().stdout, @r"
    ID       AGE  STATE     CONTEXT  MODEL     PROJECT  TITLE
    running   1m  busy          27k  opus-5-6  project  go
    mine     30m                27k  opus-5-6  project  go
    10 unattended runs, the latest 2m ago (run-0). --json lists them.
    ");
    assert_eq!(
        (field_of(&home, "run-9", "attended"), field_of(&home, "run-9", "state")),
        (json!(false), json!("ended"))
    );
    assert_eq!([default("status --json"), default("report --json")], ["mine", "mine"]);
    home.ctx("recall go").ok().says("the conversation mine");
    assert_eq!(default("status --json --session run-3"), "run-3");
}

#[test]
fn a_long_codex_run_is_known_as_unattended_by_its_first_line() {
    let home = Home::new();
    let captured = fixture("codex/transcript.jsonl");
    place_codexs(&home, &(captured.clone() + &captured.split_once('\n').unwrap().1.repeat(9)), 1);
    place_claudes(&home, "mine", "cli", 30);
    assert_eq!(field_of(&home, CODEX, "attended"), false);
    assert_eq!(home.ctx("status --json").ok().json()["session_id"], "mine");
}

#[test]
#[cfg(unix)] // A pseudo-terminal.
fn the_live_view_leads_with_the_fullest_open_conversation() {
    let home = Home::new().with_variable("NO_COLOR", "1").with_file("project/.git/HEAD", "ref: refs/heads/topic\n");
    home.write("tree/.git/HEAD", "ref: refs/heads/tree\n");
    for (id, tokens, status, folder) in [("fuller", 125_000, "waiting", "tree"), ("emptier", 83_000, "busy", "project")]
    {
        Conversation::named(&home, id).step(tokens);
        register(&home, id, json!({"status": status, "cwd": home.path(folder)}));
    }
    place_claudes(&home, "over", "cli", 0);
    (1..4).for_each(|number| place_claudes(&home, &format!("run-{number}"), "sdk-ts", number));
    let mut terminal = Terminal::start(&home, "sessions --watch");
    terminal.answer("Press q to quit", "x");
    register(&home, "emptier", json!({"status": "idle"}));
    let (_, shown) = terminal.answer("idle", "q").finish();
    let first = console::strip_ansi_codes(&shown[..shown.find("Press q").unwrap()]).into_owned();
    // The age of what has just been written depends on the machine's speed.
    let is_age = |word: &&str| word.strip_suffix('s').is_some_and(|number| number.parse::<u32>().is_ok());
    let words = |line: &str| line.split_whitespace().filter(|word| !is_age(word)).collect::<Vec<_>>().join(" ");
    assert_eq!(
        first.trim().lines().map(words).collect::<Vec<_>>(),
        [
            "ID AGE STATE CONTEXT LEFT MODEL PROJECT BRANCH TITLE",
            "fuller waiting ████░ 75% ~39 calls sonnet-4-6 project tree",
            "emptier busy ███░░ 50% ~78 calls sonnet-4-6 project topic",
            "over 27k opus-5-6 project go",
            "3 unattended runs, the latest 1m ago (run-1). --json lists them.",
        ]
    );
}

#[test]
#[cfg(unix)] // A pseudo-terminal.
fn the_live_view_finds_the_folders_one_conversation_behind_many_newer_ones() {
    let home = Home::new();
    let captured = fixture("claude/piped.jsonl");
    for number in 0..210 {
        place(&home, &format!(".claude/projects/q/{number}.jsonl"), &captured, "elsewhere", 1);
    }
    place_claudes(&home, "old-one", "cli", 600);
    let (_, shown) = Terminal::start(&home, "sessions --watch").answer("old-one", "q").finish();
    assert!(!shown.contains("no conversation") && !shown.contains("unattended"), "{shown}");
}
