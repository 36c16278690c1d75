//! What each release stored still opens. Each folder in `tests/formats` is a home as the real binary left it, with no
//! dot before a folder's name and without most of the plugin: `1` is from 0.1.0, `2` from 0.2.0, `3` from 0.3.0,
//! and `2-set-aside` is `2` after a rollback.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{CONFIG, Conversation, Home, SETTINGS, now_ms, system};

const LOCAL: &str = "project/.claude/settings.local.json";
const COPILOT: &str = ".copilot/settings.json";
const CODEX: &str = ".codex/config.toml";
const PIS_MODELS: &str = ".pi/agent/models.json";
const OWN_FILES: [&str; 2] = [".copilot/hooks/ctx.json", ".config/opencode/plugins/ctx.ts"];

fn fixture(version: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(version)
}

/// The fixture, moved to a scratch home. Names and contents that depend on a path or on the day are adjusted.
fn stored(version: &str) -> Home {
    let home = Home::new();
    system::copy(&fixture(version), &home.path(""));
    if cfg!(windows) {
        // It is about a shell's start-up file.
        fs::remove_file(home.path("ctx/path.json")).ok();
        home.write(".profile", "# mine\n");
    }
    for folder in [".claude", ".codex", ".copilot", ".config", ".pi", "project/.claude", "project/.ctx"] {
        let plain = home.path(&folder.replace('.', ""));
        if plain.exists() {
            fs::rename(plain, home.path(folder)).unwrap();
        }
    }
    for file in home.files("ctx").into_keys() {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(file, moved(&text, &home)).unwrap();
    }
    for file in home.files("ctx/receipts").into_keys() {
        let receipt = home.json(file.to_str().unwrap());
        let path = receipt.get("site").or(receipt.get("side_file")).unwrap_or(&receipt)["path"].as_str().unwrap();
        let key = format!("{:x}", <sha2::Sha256 as sha2::Digest>::digest(path));
        fs::rename(&file, file.with_file_name(&key[..16]).with_extension(file.extension().unwrap())).unwrap();
    }
    home.files("ctx/state/caches").keys().for_each(|file| move_cache(file, &home));
    home
}

/// `text` with each JSON string that is a path in the fixture's home changed to that path in `home`.
fn moved(text: &str, home: &Home) -> String {
    let mut pieces = text.split("\"/home/user/");
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| {
        let (name, rest) = piece.split_once('"').unwrap();
        format!("{text}{}{rest}", json!(home.path(name)))
    })
}

fn make_recent(file: &Path, field: &str, home: &Home) {
    let mut stored = home.json(file.to_str().unwrap());
    if let Some(time) = stored["data"].get_mut(field) {
        *time = now_ms().into();
    }
    fs::write(file, stored.to_string()).unwrap();
}

fn move_cache(file: &Path, home: &Home) {
    make_recent(file, "fetched_at_ms", home);
    let (kind, _) = file.file_name().unwrap().to_str().unwrap().split_once('-').unwrap();
    let subject = match kind {
        "handover" => home.path("project"),
        "unheard" => home.path(".config/opencode"),
        _ => return,
    };
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = subject.to_str().unwrap().bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    fs::rename(file, file.with_file_name(format!("{kind}-{hash:016x}.json"))).unwrap();
}

#[test]
fn version_1_opens_whole() {
    let home = stored("1");
    assert_eq!(home.ctx("config get providers.cost.session_budget").stdout, "10.0\n");
    home.ctx("backup list").ok().says("before install");

    let conversation = Conversation::new(&home);
    let status = conversation.status();
    assert_eq!([&status["tokens"], &status["limit"], &status["tool_calls"]], [83_501, 167_000, 1]);
    assert_eq!(conversation.batch("call", ""), "", "the call is known");
    assert_eq!(conversation.send("session-start-resume", json!({})), "", "the guidelines are known");
    home.ctx("doctor").says("the status line last ran");

    let original = home.read("ctx/backups/000001.json");
    home.uninstall();
    assert_eq!((home.read(SETTINGS), home.files(".claude").len()), (original, 1));
    home.ctx("uninstall --yes --purge").ok();
    assert_eq!(home.read(".profile"), "# mine\n");
    assert!(!home.path("ctx").exists(), "{:#?}", home.files("ctx").keys());
}

#[test]
fn version_1_is_refreshed_and_then_uninstalled_exactly() {
    let home = stored("1");
    let original = home.read("ctx/backups/000001.json");
    home.ctx("install --refresh").ok();
    assert!(home.path(".claude/skills/ctx/hooks/register.ts").exists());
    assert_eq!(home.json(SETTINGS)["hooks"]["PreCompact"], home.json(SETTINGS)["hooks"]["Stop"]);
    assert_eq!(home.complaints(), [""; 0]);
    home.ctx("uninstall --yes --purge").ok();
    assert_eq!((home.read(SETTINGS), home.files(".claude").len(), home.path("ctx").exists()), (original, 1, false));
}

#[test]
fn a_receipt_keeps_later_claims_where_the_first_release_does_not_look() {
    let home = Home::new();
    home.install("--checkpoint --recall");
    let receipt = home.files("ctx/receipts").into_keys().find(|path| path.extension().unwrap() == "json").unwrap();
    let receipt = home.json(receipt.to_str().unwrap());
    let later = if cfg!(windows) {
        json!(["powershell_recall_permission", "recall_permission"])
    } else {
        json!(["recall_permission"])
    };
    assert_eq!([&receipt["claims"], &receipt["later_claims"]], [&json!(["notes_permission"]), &later]);
}

#[test]
fn every_record_that_ctx_writes_or_keeps_carries_a_version() {
    let is_plain = |path: &Path| {
        let is_a_backups_bytes = path.parent().unwrap().ends_with("backups") && path.extension().unwrap() == "json";
        is_a_backups_bytes || [CONFIG, "swept", "setup.lock"].iter().any(|name| path.ends_with(name))
    };
    for home in [Home::with_settings(r#"{"model": "opus"}"#), stored("2"), stored("2-set-aside"), stored("3")] {
        let before = home.files("ctx");
        // Settings that no backup holds yet, and an install that changes them.
        home.replace(SETTINGS, "{", r#"{"mine": 1,"#);
        home.install("--bar");
        Conversation::named(&home, "new").step(30_000);

        let after = home.files("ctx");
        for folder in ["ctx/receipts", "ctx/backups", "ctx/state/conversations"] {
            let is_written = home.files(folder).iter().any(|(path, stamp)| before.get(path) != Some(stamp));
            assert!(is_written, "ctx wrote nothing in {folder}");
        }
        for path in after.keys().filter(|path| !is_plain(path)) {
            assert_eq!(home.json(path.to_str().unwrap())["version"], 1, "{path:?}");
        }
    }
}

#[test]
fn the_conversations_and_caches_of_version_2_open() {
    let home = stored("2");
    let in_a_large_window = |id| {
        let mut conversation = Conversation::named(&home, id);
        conversation.extra = json!({"model": "claude-opus-5-6", "context_window": {"context_window_size": 1_000_000}});
        conversation
    };
    let (stored, next) = (in_a_large_window("one"), in_a_large_window("two"));
    let status = stored.status();
    assert_eq!([&status["tokens"], &status["limit"], &status["tool_calls"]], [30_050, 267_000, 3]);
    assert_eq!(stored.batch("call", ""), "", "the call is known");
    assert_eq!(status["subagents"][0]["tool_calls"], 1);
    // Only a subagent that has just run is listed, and by the type in its record.
    for file in home.files("ctx/state").into_keys().filter(|path| path.extension().is_some_and(|it| it == "agent")) {
        make_recent(&file, "hooked_at_ms", &home);
    }
    home.ctx("sessions").ok().says("explore");
    home.ctx("status --session open").ok().says("OpenCode");
    home.complains_of("plugin-unheard");

    let notes = "Goal: open in every later release.";
    home.ctx("notes show").ok().says(notes);
    let greeting = next.send("session-start-startup", json!({})) + &next.prompt();
    assert!(greeting.contains(notes), "the hand-over waits: {greeting}");
    next.step(30_000);
    assert_eq!(next.status()["limit"], 267_000, "the compaction is remembered");
    assert!(stored.compact(267_000).contains(notes), "the record knows that the notes are current");
}

#[test]
fn the_setup_of_version_2_opens() {
    let home = stored("2");
    assert_eq!(home.ctx("config get earlier_messages").stdout, "false\n");
    home.ctx("backup list").ok().says("before install").says("before trim");
    #[cfg(feature = "update")]
    crate::support::run(home.command(crate::support::CTX).arg("update").env("CTX_RELEASE_URL", "ftp://127.0.0.1"), "")
        .fails()
        .says("npx ctx-aware@latest");

    home.ctx("trim --undo --yes --item agent:one --item agent:two").ok();
    assert_eq!(home.read(SETTINGS), home.read("ctx/backups/000003.json"));
    assert_eq!(home.read(LOCAL), home.read("ctx/backups/000004.json"));

    // With the receipt gone, only the remembered choices can say this.
    home.uninstall();
    home.in_account("other", "project", "install --yes --host claude").ok();
    assert!([" recall *", "REMINDER"].iter().all(|chosen| home.read("other/settings.json").contains(chosen)));
}

fn with_a_key_of_the_users(settings: String) -> String {
    settings.replacen('{', "{\n\t\"mine\": 1,", 1)
}

/// Edited first, so that the receipt has to say what is ctx's, and cannot simply give the saved bytes back.
#[track_caller]
fn is_uninstalled_exactly(home: &Home) {
    let original = |name: &str| fs::read_to_string(fixture("2/ctx/backups").join(name)).unwrap();
    home.write(SETTINGS, with_a_key_of_the_users(home.read(SETTINGS)));
    home.ctx("uninstall --yes --purge").ok();
    assert_eq!(home.read(SETTINGS), with_a_key_of_the_users(original("000001.json")));
    assert_eq!([home.read(COPILOT), home.read(LOCAL)], [original("000002.json"), original("000004.json")]);
    assert_eq!([".claude", ".copilot", ".config"].map(|folder| home.files(folder).len()), [1, 1, 0]);
    assert!(!home.path("ctx").exists(), "{:#?}", home.files("ctx").keys());
}

#[test]
fn version_2_is_uninstalled_exactly_with_or_without_a_refresh() {
    for is_refreshed in [false, true] {
        let home = stored("2");
        if is_refreshed {
            home.ctx("install --refresh").ok();
            assert_eq!(home.complaints(), ["plugin-unheard"]);
        }
        is_uninstalled_exactly(&home);
        assert_eq!((&*home.read(".profile"), home.files("project/.ctx/notes").len()), ("# mine\n", 1));
    }
}

#[test]
fn what_version_2_set_aside_is_brought_back_by_a_refresh_alone() {
    let (home, before) = (stored("2-set-aside"), stored("2"));
    let files = home.files("");
    home.ctx("install --refresh --dry-run").ok().says("Bring back what was set aside");
    home.ctx("install --dry-run").ok().says("`ctx install --refresh` brings back");
    assert_eq!(home.files(""), files);

    home.ctx("install --refresh").ok();
    let permissions =
        |home: &Home| -> [Value; 2] { [SETTINGS, LOCAL].map(|file| home.json(file)["permissions"].take()) };
    assert_eq!(permissions(&home), permissions(&before));
    for file in [CONFIG, "ctx/ctx-choices.json"] {
        assert_eq!(home.read(file), before.read(file));
    }
    assert!(OWN_FILES.iter().all(|file| home.path(file).exists()));
    // On Windows ctx leaves Copilot's status line alone.
    assert_eq!(home.read(COPILOT).contains("statusline --tee"), cfg!(unix));
    is_uninstalled_exactly(&home);
}

#[test]
fn a_purge_takes_what_was_set_aside_too() {
    is_uninstalled_exactly(&stored("2-set-aside"));
}

#[test]
fn the_conversation_and_the_hand_over_of_version_3_open() {
    let home = stored("3");
    assert_eq!(home.ctx("config get notices.countdown").stdout, "never\n");
    let conversation = Conversation::new(&home);
    let status = conversation.status();
    assert_eq!([&status["tokens"], &status["limit"], &status["tool_calls"]], [30_050, 150_000, 1]);
    assert_eq!(conversation.batch("call", ""), "", "the call is known");

    let next = Conversation::named(&home, "two");
    next.send("session-start-startup", json!({}));
    let told = next.send("user-prompt-submit", json!({"prompt": "Carry on from 071597b46adb."}));
    assert!(told.contains("Goal: open in every later release."), "the hand-over waits: {told}");
}

#[test]
fn the_limits_and_trims_of_version_3_are_undone_after_the_users_edits() {
    let home = stored("3");
    home.ctx("backup list").ok().says("before install").says("before limit");
    home.replace(CODEX, "# mine", "# edited");
    home.replace(PIS_MODELS, r#"{"id": "large"}, "#, "");
    home.ctx("limit --undo --yes").ok();
    assert_eq!(home.read(CODEX), "# edited\nmodel = \"gpt-5.5\"\n");
    assert_eq!(home.json(PIS_MODELS)["providers"]["own"]["models"], json!([{"id": "small"}]));
    assert_eq!(home.json(SETTINGS)["autoCompactWindow"], 500_000);

    home.ctx("trim --undo --yes --scope user").ok();
    assert!(!home.read(SETTINGS).contains("Agent(one)"));
}

#[test]
fn version_3_is_uninstalled_exactly_with_or_without_a_refresh() {
    for is_refreshed in [false, true] {
        let home = stored("3");
        if is_refreshed {
            home.ctx("install --refresh").ok();
            assert_eq!(home.complaints(), [""; 0]);
        }
        let original = with_a_key_of_the_users(home.read("ctx/backups/000001.json"));
        home.write(SETTINGS, with_a_key_of_the_users(home.read(SETTINGS)));
        home.ctx("uninstall --yes --purge").ok();
        assert_eq!(home.read(SETTINGS), original);
        assert_eq!(home.read(CODEX), "# mine\nmodel = \"gpt-5.5\"\n");
        assert!(!home.read(PIS_MODELS).contains("contextWindow") && home.files(".pi").len() == 2);
        assert!(!home.path("ctx").exists(), "{:#?}", home.files("ctx").keys());
    }
}
