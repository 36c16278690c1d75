//! Many hooks at once, kills, clocks and shifting files.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{CONFIG, CTX, Conversation, Home, merged, percent, response};

fn spawn(home: &Home, event: &str) -> Child {
    let mut child =
        home.command(CTX).args(["hook", "claude"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(event.as_bytes()).unwrap();
    child
}

/// Hooks that gave up on the lock, as they must on a machine that is busy enough.
fn given_up(home: &Home) -> usize {
    std::fs::read_to_string(home.path("ctx/state/errors.log")).unwrap_or_default().matches("holds the lock").count()
}

#[test]
fn fifty_conversations_with_subagents_doubled_hooks_and_kills_lose_no_count() {
    const CALLS: [&str; 4] = ["a", "b", "c", "d"];
    let home = Home::new().with_file(CONFIG, "notices.cadence = \"every\"");
    let converse = |number: u64| {
        let conversation = Conversation::named(&home, &number.to_string());
        conversation.append(response("r", 83_450, &CALLS));
        home.write(&format!("{number}/subagents/agent-s.jsonl"), response("s", 16_700, &CALLS).to_string());
        let events = |agent: Value| {
            CALLS.map(|call| conversation.event("post-tool-use", json!({"tool_use_id": call, "agent_id": agent})))
        };
        let events = [events(json!(null)), events(json!("s"))].concat();
        // A third copy of one event is killed at some point of its run.
        let mut victim = spawn(&home, &events[0]);
        std::thread::sleep(std::time::Duration::from_micros(number * 80));
        victim.kill().unwrap();
        let children: Vec<_> = events.iter().chain(&events).map(|event| spawn(&home, event)).chain([victim]).collect();
        let replies: Vec<_> = children
            .into_iter()
            .map(|child| String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap())
            .collect();
        let notices = |figure: &str| replies.iter().filter(|reply| reply.contains(figure)).count();
        // The victim may have recorded the main agent's notice and died before printing it.
        assert!(notices("50% used") <= 1 && notices("10% used") == 1 && notices("context") <= 2, "{replies:?}");
        let status = conversation.status();
        assert_eq!(percent(&conversation.step(90_000)), 54, "the lock is stuck");
        status["tool_calls"].as_u64().unwrap() + status["subagents"][0]["tool_calls"].as_u64().unwrap()
    };
    let counted: u64 = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..50).map(|number| scope.spawn(move || converse(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(counted, 50 * 8, "{} hooks gave up on the lock", given_up(&home));
}

#[test]
fn a_record_stays_within_one_page_so_that_a_kill_cannot_tear_it() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    for step in 0..200 {
        let calls: Vec<_> = (0..if step == 199 { 44 } else { 1 }).map(|_| conversation.fresh_id()).collect();
        conversation.append(json!({"type": "user", "uuid": conversation.fresh_id(), "parentUuid": conversation.fresh_id(), "message": {"content": ""}}));
        conversation.append(response(
            &conversation.fresh_id(),
            20_000 + step * 500,
            &calls.iter().map(String::as_str).collect::<Vec<_>>(),
        ));
        if step > 130 || step == 0 {
            conversation.batch(&calls[0], "");
        }
    }
    assert_eq!(conversation.status()["tool_calls"], 70);
    let sizes: Vec<_> = home.files("ctx/state").into_values().map(|(size, _)| size).collect();
    assert!(matches!(sizes[..], [3000..=4096]), "one record, filled to its bounds: {sizes:?}");
}

#[test]
fn damaged_state_starts_again() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    conversation.step(30_000);
    let record = home.files("ctx/state").into_keys().next().unwrap();
    for damage in ["", "{\"version\":1,\"data\":{\"ledg", "{\"version\":99,\"data\":{}}", &"x".repeat(100_000)] {
        std::fs::write(&record, damage).unwrap();
        assert_eq!(percent(&conversation.step(83_450)), 50);
        assert_eq!(conversation.step(83_460), "");
        assert_eq!(conversation.status()["tool_calls"], 2, "the new record was saved");
    }
}

#[test]
fn a_transcript_that_is_cut_or_replaced_under_the_hook_gives_a_figure_of_its_own_or_none() {
    let home = Home::new().with_file(CONFIG, "notices.cadence = \"every\"");
    let conversation = Conversation::new(&home);
    let version = |tokens| {
        (0..200).map(|line| format!("{}\n", response(&format!("{tokens}-{line}"), tokens, &[]))).collect::<String>()
    };
    let (path, versions, is_done) =
        (conversation.transcript(), [version(16_700), version(83_450)], std::sync::atomic::AtomicBool::new(false));
    let told: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            versions
                .iter()
                .cycle()
                .take_while(|_| !is_done.load(std::sync::atomic::Ordering::Relaxed))
                .for_each(|text| drop(std::fs::write(&path, text)))
        });
        let told = (0..100)
            .map(|_| home.feed("hook claude", conversation.event("post-tool-batch", json!({"tool_calls": [{}]}))))
            .collect();
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        told
    });
    assert!(
        told.into_iter()
            .map(|output| output.told())
            .all(|notice| notice.is_empty() || [10, 50].contains(&percent(&notice)))
    );
    std::fs::write(&path, version(33_400)).unwrap();
    assert_eq!(percent(&conversation.batch("a", "")), 20);
    std::fs::write(&path, "").unwrap();
    assert_eq!(conversation.batch("b", ""), "");
    assert_eq!(conversation.status()["tool_calls"], 102);
}

#[test]
fn a_clock_that_jumped_either_way_leaves_no_stale_figure_and_stops_nothing() {
    for jump in [-86_400_000_i64, 86_400_000] {
        let home = Home::new();
        let conversation = Conversation::new(&home);
        conversation.tick("statusline --tee", 150_000, json!({}));
        let tick = home.files("ctx/state").into_keys().next().unwrap();
        let mut stored: Value = serde_json::from_slice(&std::fs::read(&tick).unwrap()).unwrap();
        stored["data"] =
            merged(stored["data"].take(), json!({"at_ms": crate::support::now_ms().saturating_add_signed(jump)}));
        std::fs::write(tick, stored.to_string()).unwrap();
        assert_eq!(conversation.prompt(), "");
        conversation.tick("statusline --tee", 83_450, json!({}));
        assert_eq!(percent(&conversation.prompt()), 50);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn input_at_the_limit_works_and_past_it_is_logged_under_a_memory_cap() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let padded = |size: usize| {
        let event =
            conversation.event("session-start-startup", json!({"padding": "", "prompt_id": conversation.fresh_id()}));
        event.replace("\"padding\":\"", &format!("\"padding\":\"{}", "x".repeat(size - event.len())))
    };
    let hook = |megabytes: u32, size| {
        home.shell("sh", &format!("ulimit -v {}; exec '{CTX}' hook claude", megabytes << 10), &padded(size))
    };
    hook(128, (64 << 20) + 1).is_silent();
    hook(48, 64 << 20).is_silent();
    assert!(hook(128, 64 << 20).told().contains("context budget"));
    let log = home.read("ctx/state/errors.log");
    assert!(log.contains("limit of 64 MiB") && log.contains("does not fit in memory"), "{log}");
}

#[test]
#[cfg(unix)] // A named pipe, and a limit on the size of files.
fn a_disk_that_takes_no_writes_and_a_pipe_for_a_transcript_get_silence() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    home.shell(
        "sh",
        &format!("ulimit -f 0; exec '{CTX}' hook claude"),
        &conversation.event("session-start-startup", json!({})),
    )
    .is_silent();
    home.shell("sh", "mkfifo ../one.jsonl", "").ok();
    assert_eq!(conversation.batch("a", ""), "");
    assert_eq!(conversation.status()["tool_calls"], 1);
}
