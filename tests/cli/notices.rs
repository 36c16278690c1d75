//! What the model is told, and when.

use serde_json::json;

use crate::support::{CONFIG, Conversation, Home, SETTINGS, WITH_NOTES_RULE, percent, response};

fn configured(config: &str) -> Home {
    Home::new().with_file(CONFIG, config)
}

#[test]
fn guidelines_open_each_context_once() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let is_guided = |name| conversation.send(name, json!({})).ends_with("the user's instructions come first.");
    let events = [
        "session-start-startup",
        "session-start-startup",
        "session-start-resume",
        "session-start-clear",
        "session-start-compact",
        "session-start-compact",
    ];
    assert_eq!(events.map(is_guided), [true, false, false, true, true, false]);
}

#[test]
fn a_person_gets_the_full_notice_once_there_is_a_reading() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    assert_eq!(conversation.prompt(), "");
    conversation.step(48_000);
    conversation.append(response("last", 53_250, &[]));
    assert_eq!(conversation.send("stop", json!({})), "");
    assert_eq!(conversation.send("user-prompt-submit-task-notification", json!({})), "");
    let notice = conversation.send("user-prompt-submit", json!({}));
    assert!(
        notice.starts_with("[context: 32% used (small) | +3.2% last turn | ~0.")
            && notice.ends_with("remaining | 114k tokens left]"),
        "{notice}"
    );
    assert_eq!(conversation.send("user-prompt-submit", json!({})), "", "a doubled hook");
}

#[test]
fn a_countdown_follows_tools_only_where_nobody_can_type_unless_the_user_chooses() {
    for (choice, entrypoint, expected) in [
        ("auto", "cli", [false, true]),
        ("auto", "sdk-cli", [true, true]),
        ("always", "cli", [true, true]),
        ("never", "sdk-cli", [false, false]),
    ] {
        let home = configured(&format!("notices.countdown = \"{choice}\""));
        let conversation = Conversation::new(&home);
        conversation.append(json!({"type": "system", "entrypoint": entrypoint}));
        let notices = [conversation.step(83_000), conversation.prompt()];
        assert!(notices.iter().all(|notice| percent(notice) == 50));
        assert_eq!(notices.map(|notice| notice.contains("calls remaining")), expected, "{choice} {entrypoint}");
    }
}

#[test]
fn per_tool_events_work_and_share_one_notice() {
    let home = configured("[notices]\ncadence = \"every\"");
    let conversation = Conversation::new(&home);
    conversation.append(response("r", 83_000, &["a", "b"]));
    let reply =
        home.feed("hook claude", conversation.event("post-tool-use-failure", json!({"tool_use_id": "a"}))).json();
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PostToolUseFailure");
    assert_eq!(conversation.send("post-tool-use", json!({"tool_use_id": "b"})), "");
    assert_eq!(conversation.batch("a", ""), "");
    assert_eq!(conversation.status()["tool_calls"], 2);
    assert_eq!(percent(&conversation.step(83_100)), 50);
}

#[test]
fn a_whole_window_costs_at_most_six_thousand_bytes() {
    // The most that the host puts around each text.
    const WRAPPING: usize = 42 + 37;
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let mut texts = vec![conversation.send("session-start-startup", json!({})), conversation.prompt()];
    texts.extend((0..160).map(|call| conversation.step(12_000 + call * 970)));
    texts.retain(|text| !text.is_empty());
    assert!(texts.len() > 15 && texts.iter().map(|text| text.len() + WRAPPING).sum::<usize>() <= 6000);
    assert_eq!(conversation.step(167_500), "", "a notice at the limit would be read after the compaction");
}

#[test]
fn thresholds_fire_once_and_again_after_a_compaction() {
    let thresholds = "[[thresholds]]\nat = \"50%\"\nmessage = \"At {percent}% \\\"$(x)\\\"\"\n[[thresholds]]\nat = \"100k\"\nmessage = \"{tokens_left} left\"";
    let home = configured(&format!("[notices]\ncadence = \"thresholds\"\n{thresholds}"));
    let conversation = Conversation::new(&home);
    assert_eq!(
        [80_000, 85_000, 90_000, 100_000].map(|tokens| conversation.step(tokens)),
        ["", "At 51% \"$(x)\"", "", "66950 left"]
    );
    assert_eq!(conversation.step(89_000), "", "a fall that stays above the mark is no crossing");
    conversation.compact(167_000);
    assert_eq!(conversation.step(85_000), "At 51% \"$(x)\"");
}

#[test]
fn custom_guidelines_replace_the_default_within_the_hosts_cap() {
    let home = configured("guidelines = \"mine.md\"").with_file("ctx/mine.md", "\u{feff}Mine.\r\n");
    assert_eq!(Conversation::named(&home, "a").send("session-start-startup", json!({})), "Mine.");
    home.write("ctx/mine.md", "é".repeat(20_000));
    assert!((9000..=10_000).contains(&Conversation::named(&home, "b").send("session-start-startup", json!({})).len()));
    home.write(CONFIG, "guidelines = \"off\"");
    assert_eq!(Conversation::named(&home, "c").send("session-start-startup", json!({})), "");
}

#[test]
fn a_project_can_switch_notices_off() {
    let home = Home::new().with_file("project/.ctx.toml", "notices.cadence = \"off\"");
    let conversation = Conversation::new(&home);
    assert_eq!(
        [conversation.send("session-start-startup", json!({})), conversation.step(90_000), conversation.prompt()],
        [""; 3]
    );
}

#[test]
fn cost_and_rate_limits_appear_only_with_live_data() {
    let home = configured(
        "[providers]\ncontext.enabled = false\nrate_limits.enabled = true\ncost = { enabled = true, session_budget = 10 }",
    );
    let conversation = Conversation::new(&home);
    conversation.step(30_000);
    assert_eq!(conversation.prompt(), "");
    let soon = crate::support::now_ms() / 1000 + 7830;
    let limits = json!({"five_hour": {"used_percentage": 41.2, "resets_at": soon}, "seven_day": {"used_percentage": 80, "resets_at": 1}});
    let tick = |usd: f64| {
        conversation.tick(
            "statusline --tee",
            30_000,
            json!({"cost": {"total_cost_usd": usd, "total_duration_ms": 1_800_000}, "rate_limits": limits}),
        )
    };
    tick(3.2);
    assert_eq!(
        conversation.prompt(),
        "[cost: $3.20 of $10.00 (32%) | ~$6.40/hour]\n[rate limits: 5-hour 41% used, resets in 2h 10m]"
    );
    assert_eq!(conversation.step(31_000), "");
    tick(4.0);
    assert_eq!(conversation.step(32_000), "[cost: $4.00 of $10.00 (40%) | ~$0.400/tool | ~$8.00/hour]");
}

#[test]
fn checkpoint_notes_are_asked_for_and_handed_back_within_the_cap() {
    let home = configured("presets = [\"checkpoint\"]").with_file(SETTINGS, WITH_NOTES_RULE);
    let conversation = Conversation::new(&home);
    let request = conversation.step(150_000);
    assert_eq!(request.matches("Checkpoint at 90%").count(), 1);
    let file = request.split_once("bring ").unwrap().1.split_once(" up to date").unwrap().0;
    assert_eq!(home.read("project/.ctx/notes/.gitignore"), "*\n");
    std::fs::write(file, "Goal: ship.").unwrap();
    assert!(conversation.compact(167_000).contains("Goal: ship.\n"));
    assert!(!Conversation::named(&home, "other").compact(167_000).contains("Goal"));

    std::fs::write(file, "é".repeat(20_000)).unwrap();
    let told = conversation.compact(167_000);
    assert!(told.len() <= 10_000 && told.contains("Read the file for the rest") && told.ends_with("come first."));
}

#[test]
#[cfg(unix)] // Links.
fn a_repositorys_link_does_not_lead_the_notes_elsewhere() {
    let home =
        configured("presets = [\"checkpoint\"]").with_file(SETTINGS, WITH_NOTES_RULE).with_file("private/key", "");
    std::os::unix::fs::symlink(home.path("private"), home.path("project/.ctx")).unwrap();
    let conversation = Conversation::new(&home);
    conversation.append(response("r", 150_000, &["a"]));
    let reply = home.feed("hook claude", conversation.event("post-tool-use", json!({"tool_use_id": "a"})));
    assert!(reply.json()["systemMessage"].as_str().unwrap().contains("it is a symlink"));
    assert!(!reply.told().contains("Checkpoint"));
    assert_eq!(home.files("private").len(), 1);
}

#[test]
fn a_doubled_batch_of_any_size_counts_once() {
    let home = Home::new();
    let conversation = Conversation::new(&home);
    let calls: Vec<_> = (0..100).map(|call| json!({"tool_use_id": call.to_string()})).collect();
    (0..2).for_each(|_| drop(conversation.send("post-tool-batch", json!({"tool_calls": calls}))));
    assert_eq!(conversation.status()["tool_calls"], 100);
}
