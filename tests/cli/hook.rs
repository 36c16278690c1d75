//! The hook and the status line are never in the way.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{CTX, Conversation, Home, fixture, run, wait_until};

const START: &str = "claude/session-start-startup.json";

#[test]
fn bad_input_gets_silence() {
    let home = Home::new();
    let start = fixture(START);
    let inputs: [&[u8]; 8] =
        [b"", b"\n", &start.as_bytes()[..90], b"{\"session_id\":\"\xff\"}", b"[]", b"null", b"{}", &[b'['; 100_000]];
    for input in inputs {
        for arguments in ["hook claude", "hook codex", "hook gemini", "statusline", "module"] {
            home.feed(arguments, input).is_silent();
        }
    }
    home.feed("hook claude", fixture("claude/pre-tool-use.json")).is_silent();
    for arguments in ["hook cursor", "hook claude --new", "hook --new", "statusline --new"] {
        home.feed(arguments, &start).is_silent();
    }
}

#[test]
fn tee_passes_every_byte_on_whatever_else_happens() {
    let home = Home::new().with_file("ctx", "a file where the folder should be");
    let large = vec![b'x'; (64 << 20) + 5];
    for input in [fixture("claude/statusline-1m.json").as_bytes(), b"not \xff json", &large] {
        home.write("input", input);
        let mut command = home.command(CTX);
        let output = command
            .args(["statusline", "--tee"])
            .stdin(std::fs::File::open(home.path("input")).unwrap())
            .output()
            .unwrap();
        assert!(output.status.success() && output.stdout == input && output.stderr.is_empty());
    }
}

#[test]
fn with_no_usable_state_the_hook_is_silent_and_the_bar_still_draws() {
    let home = Home::new().with_file("ctx/state", "a file where the folder should be");
    home.feed("hook claude", fixture(START)).is_silent();
    home.feed("statusline", fixture("claude/statusline-200k.json")).ok().says("20%");
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_is_logged_and_exits_zero() {
    let home = Home::new().with_variable("CTX_TEST_FAULT", "panic");
    home.feed("hook claude", fixture(START)).is_silent();
    home.feed("statusline", "").is_silent();
    assert_eq!(home.read("ctx/state/errors.log").matches("panicked").count(), 2);
    assert_eq!(home.panics.take().len(), 1);
}

#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "a hook panicked")]
fn a_test_does_not_take_a_panic_for_silence_even_with_no_log() {
    let home =
        Home::new().with_variable("CTX_TEST_FAULT", "panic").with_file("ctx", "a file where the folder should be");
    home.feed("hook claude", fixture(START)).is_silent();
}

#[test]
fn stdin_that_stays_open_is_no_reason_to_hang() {
    let home = Home::new();
    for (arguments, input, answers) in [
        ("hook claude", fixture(START), true),
        ("statusline --tee", fixture(START), true),
        ("hook claude", "{".into(), false),
    ] {
        let mut child =
            home.command(CTX).args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        wait_until("the exit", || child.try_wait().unwrap().is_some());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), !output.stdout.is_empty()), (Some(0), answers));
    }
}

#[test]
fn ids_are_never_paths_and_state_holds_no_text() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    for id in ["../../../escape", "/etc/escape", "a\0b"] {
        assert!(!conversation.send("session-start-startup", json!({"session_id": id})).is_empty());
        conversation.send("post-tool-batch", json!({"session_id": id, "agent_id": id}));
    }
    conversation.send("user-prompt-submit", json!({"prompt": "s3cret"}));
    conversation.batch("call", "s3cret");
    for file in home.files("").keys() {
        assert_eq!(file.parent().unwrap(), home.path("ctx/state/conversations"));
        assert!(!std::fs::read_to_string(file).unwrap().contains("s3cret"));
    }
}

#[test]
fn a_hook_that_cannot_get_the_lock_stays_silent() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    conversation.step(30_000);
    let record = std::fs::File::open(home.files("ctx/state").keys().next().unwrap()).unwrap();
    record.lock().unwrap();
    assert_eq!(conversation.step(90_000), "");
    drop(record);
    assert!(conversation.step(91_000).contains("55% used"));
    assert_eq!(conversation.status()["tool_calls"], 3);
}

#[test]
fn the_log_is_bounded() {
    let home = Home::new().with_file("ctx/state/errors.log", &"1798181839167 old\n".repeat(10_000));
    home.feed("hook claude", "{").is_silent();
    assert_eq!(home.read("ctx/state/errors.log").lines().count(), 1);
}

#[test]
fn old_conversations_are_swept() {
    let home = Home::new();
    Conversation::named(&home, "old").prompt();
    for file in home.files("ctx/state").keys() {
        std::fs::File::options().write(true).open(file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    Conversation::named(&home, "new").send("session-start-startup", json!({}));
    home.ctx("status --session new").ok();
    home.ctx("status --session old").fails();
}

#[test]
fn the_off_switch_for_one_run_silences_everything() {
    let home = Home::new();
    run(home.command(CTX).args(["hook", "claude"]).env("CTX_DISABLE", "1"), fixture(START)).is_silent();
    assert!(home.files("").is_empty());
}
