//! Files as people really save and type them, and as large as a repository can make them.

use serde_json::json;

use crate::support::{CONFIG, Conversation, Home, SETTINGS, percent};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn bytes(home: &Home, name: &str) -> Vec<u8> {
    std::fs::read(home.path(name)).unwrap()
}

/// The percentage at 60,000 tokens of a 200k model: 36 as it comes, 51 with a window of 150,000.
fn told(home: &Home) -> u64 {
    percent(&Conversation::new(home).step(60_000))
}

#[test]
fn utf16_settings_are_read_edited_and_given_back_in_their_own_encoding() {
    const TEXT: &str = "{\r\n  \"autoCompactWindow\": 150000,\r\n  \"zoë\": \"🌱\"\r\n}\r\n";
    for is_edited in [false, true] {
        let home = Home::new();
        home.write(SETTINGS, utf16(TEXT));
        home.ctx("install --dry-run").ok().says("+    \"PostToolBatch\": [");
        home.install("--no-token-reminder");
        assert_eq!((told(&home), home.complaints()), (51, vec!["settings-bom".to_owned()]));
        let installed = bytes(&home, SETTINGS);
        assert!(installed.starts_with(&utf16("{\r\n")) && installed.ends_with(&utf16("}\r\n")[2..]));
        let addition = if is_edited { &utf16("\r\n")[2..] } else { &[] };
        home.write(SETTINGS, [&installed, addition].concat());
        home.uninstall();
        assert_eq!(bytes(&home, SETTINGS), [&utf16(TEXT), addition].concat());
        assert_eq!(bytes(&home, "ctx/backups/000001.json"), utf16(TEXT));
    }
}

#[test]
fn a_stray_byte_is_read_past_and_never_rewritten() {
    let (home, file) = (Home::new(), b"{\"a\": \"\xe9\", \"autoCompactWindow\": 150000}");
    home.write(SETTINGS, file);
    assert_eq!(told(&home), 51);
    home.ctx("install --yes").fails().says("line 1, column 8: a byte that is not UTF-8").says("iconv");
    assert_eq!(
        (home.complaints(), bytes(&home, SETTINGS)),
        (vec!["settings-encoding".into(), "not-installed".into()], file.to_vec())
    );
}

/// As seen in each real host; `tests/e2e/test_encodings.py` checks it there.
#[test]
fn doctor_knows_which_encodings_each_host_ignores() {
    let big_endian: fn(&str) -> Vec<u8> = |text| utf16(text).chunks(2).flat_map(|unit| [unit[1], unit[0]]).collect();
    let marked: fn(&str) -> Vec<u8> = |text| format!("\u{feff}{text}").into();
    for (host, file, encode) in [
        ("claude", SETTINGS, big_endian),
        ("codex", ".codex/hooks.json", marked),
        ("codex", ".codex/hooks.json", utf16),
        ("gemini", ".gemini/settings.json", marked),
    ] {
        let home = Home::new();
        home.ctx(&format!("install --yes --host {host}")).ok();
        home.write(file, encode(&home.read(file)));
        home.ctx("doctor").fails().says(&format!("ignores all of ~/{file}"));
        assert!(!home.complaints().contains(&"hooks-unapproved".into()));
    }
}

#[test]
fn a_size_may_be_written_as_any_number() {
    for size in ["150000.0", "1.5e5"] {
        assert_eq!(told(&Home::with_settings(&format!("{{\"autoCompactWindow\": {size}}}"))), 51);
    }
}

#[test]
fn config_guidelines_and_notes_may_be_utf16() {
    let home = Home::with_settings(crate::support::WITH_NOTES_RULE);
    home.write(CONFIG, utf16("guidelines = \"mine.md\"\r\ncheckpoint = true\r\n"));
    home.write("ctx/mine.md", utf16("Zoë's rules.\r\n"));
    let conversation = Conversation::new(&home);
    assert_eq!(conversation.send("session-start-startup", json!({})), "Zoë's rules.");
    let told = conversation.step(120_000);
    let notes = told.split_once("steps to ").unwrap().1.split_once(" (under").unwrap().0;
    std::fs::write(notes, utf16("Next: 日本.")).unwrap();
    assert!(conversation.compact(167_000).contains("\nNext: 日本.\n"));
    home.ctx("config set effort adaptive").ok();
    assert_eq!(
        bytes(&home, CONFIG),
        utf16("guidelines = \"mine.md\"\r\ncheckpoint = true\r\neffort = \"adaptive\"\r\n")
    );

    home.write("ctx/mine.md", &utf16("No mark.")[2..]);
    home.ctx("doctor").says("is not UTF-8");
}

#[test]
fn a_word_in_the_config_may_be_in_any_case() {
    let clean = Home::new().with_file(CONFIG, "effort = \"planMode\"\nconcise = true\nnew_context = true\nguidelines = \"off\"\npresets = [\"checkpoint\"]\nnotices.cadence = \"off\"");
    let typed = Home::new();
    typed.write(CONFIG, b"# caf\xe9\neffort = \"planmode\"\nconcise = True\nnew_context = \"TRUE\"\nguidelines = \"Off\"\npresets = [\"Checkpoint\"]\nnotices.cadence = \"Off\"");
    let set = Home::new();
    for change in [
        "effort plan-mode",
        "concise True",
        "new_context Yes",
        "guidelines OFF",
        "checkpoint On",
        "notices.cadence Off",
    ] {
        set.ctx(&format!("config set {change}")).ok();
    }
    let list = |home: &Home| home.ctx("config list").ok().stdout;
    assert_eq!([list(&typed), list(&set)], [list(&clean), list(&clean)]);
    typed.ctx("config set concise false").fails().says("not UTF-8");
}

#[test]
fn checkpoint_is_a_plain_switch_beside_the_preset() {
    let home = Home::with_settings("{}");
    let is_asked = |id: &str| Conversation::named(&home, id).step(120_000).contains("Checkpoint at");
    home.install("");
    home.ctx("config set checkpoint true").ok().says("ctx install");
    home.install("");
    assert!(is_asked("a") && home.read(SETTINGS).contains(".ctx/notes"));
    home.write("project/.ctx.toml", "checkpoint = false");
    assert!(!is_asked("b"));
    home.write("project/.ctx.toml", "");
    for change in ["set checkpoint false", "unset checkpoint"] {
        home.install("--checkpoint");
        home.ctx(&format!("config {change}")).ok();
        home.install("");
        assert!(!is_asked(&change.replace(' ', "")) && !home.read(SETTINGS).contains(".ctx/notes"));
    }
}

#[test]
#[cfg(unix)] // Extended attributes.
fn extended_attributes_are_kept() {
    let home = Home::with_settings("{}");
    if xattr::set(home.path(SETTINGS), "user.origin", b"dotfiles").is_err() {
        return eprintln!("skipped: this file system has no extended attributes");
    }
    home.install("");
    assert_eq!(xattr::get(home.path(SETTINGS), "user.origin").unwrap().unwrap(), b"dotfiles");
}

#[test]
#[cfg(target_os = "linux")]
fn a_huge_file_in_a_repository_costs_a_hook_no_memory_and_gives_no_percentage() {
    use crate::support::{CTX, fixture, merged, payload, response};

    let dense = |count: usize| format!("{{\"a\":[{}1]}}", "1,".repeat(count));
    let claude = |home: &Home| {
        let conversation = Conversation::new(home);
        conversation.append(response("r", 60_000, &[]));
        conversation.event("post-tool-batch", json!({}))
    };
    let other = |home: &Home, host: &str, event: &str, lines: usize| {
        home.write(
            "t.jsonl",
            fixture(&format!("{host}/transcript.jsonl")).split_inclusive('\n').take(lines).collect::<String>(),
        );
        home.write(
            ".codex/config.toml",
            format!("[projects.{}]\ntrust_level = \"trusted\"", json!(home.path("project"))),
        );
        merged(
            payload(&format!("{host}/{event}")),
            json!({"transcript_path": home.path("t.jsonl"), "cwd": home.path("project")}),
        )
        .to_string()
    };
    for (host, file, text) in [
        ("claude", ".claude/settings.json", dense(7_500_000)),
        ("claude", ".claude/settings.local.json", dense(400_000)),
        ("gemini", ".gemini/settings.json", dense(400_000)),
        ("codex", ".codex/config.toml", format!("a = [{}]", "1,".repeat(400_000))),
    ] {
        let home = Home::new().with_file(&format!("project/{file}"), &text);
        let event = match host {
            "claude" => claude(&home),
            "codex" => other(&home, host, "PostToolUse", 13),
            _ => other(&home, host, "AfterTool", 10),
        };
        let told = home.shell("sh", &format!("ulimit -d 16384; exec '{CTX}' hook {host}"), &event).told();
        assert!(told.ends_with("k tokens used]"), "{file}: {told}");
        assert!(home.read("ctx/state/errors.log").contains(&format!("{file} is past the limit")));
        home.shell("sh", &format!("ulimit -d 262144; exec '{CTX}' doctor"), "").fails().says("runtime-errors");
    }
}

#[test]
fn a_long_list_of_permissions_is_within_the_limit_and_a_huge_key_is_only_a_mistake() {
    let rules: Vec<_> = (0..4000).map(|number| format!("Bash(make target-{number}:*)")).collect();
    let home = Home::new()
        .with_file("project/.claude/settings.local.json", &format!("{:#}", json!({"permissions": {"allow": rules}})));
    for length in [200_000, 1_000_000] {
        home.write("project/.ctx.toml", format!("{} = 1", "k".repeat(length)));
        assert_eq!(percent(&Conversation::named(&home, &length.to_string()).step(60_000)), 36);
        assert!(home.ctx("doctor").says(".ctx.toml").stdout.len() < 2000);
    }
}

#[test]
fn three_hundred_doubled_hooks_are_examined_and_removed() {
    let home = Home::with_settings("{}\n");
    home.install("--no-plugin");
    let mut settings = home.json(SETTINGS);
    settings["hooks"]["Stop"] = vec![settings["hooks"]["Stop"][0].clone(); 300].into();
    home.write(SETTINGS, format!("{settings:#}\n"));
    home.complains_of("hooks-doubled");
    home.uninstall();
    assert_eq!(home.read(SETTINGS), "{}\n");
}
