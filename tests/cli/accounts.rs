//! Two accounts, two machines, and other programs that write the same file.

use serde_json::json;

use crate::support::{CONFIG, CTX, Conversation, Home, SETTINGS};

const MINE: &str = r#"{
  "model": "opus",
  "env": {"MY_KEY": "s3cret"},
  "permissions": {"deny": ["Read(.env)", "Bash(rm:*)"]},
  "statusLine": {"type": "command", "command": "echo mine"}
}"#;

/// Runs the command between the backticks of a finding's fix.
fn apply_fix(home: &Home, id: &str) {
    let report = home.ctx("doctor --json").json();
    let finding = report["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == id).expect(id);
    let command = finding["fix"].as_str().unwrap().split('`').nth(1).unwrap();
    let call = if cfg!(windows) { "& " } else { "" };
    home.run_line(&command.replace("ctx install", &format!("{call}'{CTX}' install --yes")), "").ok();
}

#[test]
fn doctor_looks_at_every_account_and_each_fix_works_from_this_one() {
    for (broken, current) in [("my work", ".claude"), (".claude", "my work")] {
        let home = Home::new();
        for account in [".claude", "my work"] {
            home.in_account(account, "project", "install --yes --host claude --no-token-reminder").ok();
        }
        let current = home.path(current);
        let home = home.with_variable("CLAUDE_CONFIG_DIR", current.to_str().unwrap());
        home.ctx("doctor").ok().says("hooks from ~/my work/settings.json").says("hooks from ~/.claude/settings.json");
        home.write(&format!("{broken}/settings.json"), "{}");
        home.ctx("doctor").fails().says(&format!("~/{broken}/settings.json lacks"));
        apply_fix(&home, "hooks-missing");
        assert_eq!(home.complaints(), [""; 0]);
    }
}

#[test]
fn a_choice_made_once_holds_for_the_next_account() {
    for is_first_release in [false, true] {
        let home = Home::new();
        home.install("--no-token-reminder --checkpoint --concise");
        if is_first_release {
            std::fs::remove_file(home.path("ctx/ctx-choices.json")).unwrap();
        }
        home.in_account("work", "project", "install --yes --host claude").ok();
        assert_eq!(home.read("work/settings.json"), home.read(SETTINGS));
        home.in_account("work", "project", "install --yes --host claude --no-token-reminder=false").ok();
        home.in_account("third", "project", "install --yes --host claude").ok();
        assert!(!home.read("third/settings.json").contains("REMINDER") && home.read(SETTINGS).contains("REMINDER"));
    }
}

#[test]
fn on_a_second_machine_doctor_names_what_is_missing_and_one_command_restores_it() {
    let first = Home::with_settings(MINE);
    first.install("--no-token-reminder --checkpoint --concise --bar");
    for config in [None, Some("effort = \"off\"\n")] {
        let second = Home::new();
        second.sync_from(&first);
        config.iter().for_each(|config| second.write(CONFIG, config));
        assert_eq!(second.complaints(), ["plugin-missing", "config-missing", "style-missing", "binary-missing"]);
        second.ctx("doctor").says("`concise`, `checkpoint` and `bar.replace`");
        apply_fix(&second, "config-missing");
        assert_eq!((second.complaints(), second.settings()), (vec![], first.settings()));
        assert!(Conversation::new(&second).step(120_000).contains("Checkpoint at"));
        second.install("").says("already installed");
        second.uninstall().says("the token reminder stays off");
        assert_eq!(second.read(SETTINGS).matches("ctx").count(), 0);
    }
}

#[test]
fn a_choice_that_arrives_later_by_sync_is_noticed_too() {
    let (first, second) = (Home::with_settings(MINE), Home::with_settings(MINE));
    second.install("--no-token-reminder");
    first.install("--no-token-reminder --checkpoint");
    second.sync_from(&first);
    assert_eq!(second.complaints(), ["config-missing"]);
    second.install("");
    assert_eq!((second.complaints(), second.settings()), (vec![], first.settings()));
    second.uninstall();
    assert_eq!(second.read(SETTINGS), MINE);
}

#[test]
#[cfg(windows)] // Only there does a hook name the home.
fn two_pcs_with_other_homes_settle_on_one_text() {
    let (first, second) = (Home::with_settings(MINE), Home::new());
    first.install("--no-token-reminder");
    second.write(SETTINGS, first.read(SETTINGS));
    second.complains_of("entries-outdated");
    second.install("--no-token-reminder");
    first.write(SETTINGS, second.read(SETTINGS));
    first.install("");
    assert_eq!(first.read(SETTINGS), second.read(SETTINGS));
    for home in [first, second] {
        assert_eq!(home.complaints(), [""; 0]);
        assert_ne!(home.run_hook(&home.hook_in(SETTINGS)).told(), "");
    }
}

#[test]
fn after_an_overwrite_doctor_names_what_was_lost_and_install_mends_ctxs_part() {
    let home = Home::with_settings(MINE);
    home.install("--no-token-reminder --checkpoint");
    home.replace(SETTINGS, "{\n", "{\n  \"theme\": \"dark\",\n");
    home.ctx("backup create").ok().says("~/.claude/settings.json is saved as backup 2");
    home.ctx("backup create").ok().says("is the same as backup 2");
    home.ctx("backup list").says("on request");
    let installed = home.json(SETTINGS);

    home.write(SETTINGS, r#"{"permissions": {"deny": ["Read(.env)"]}, "theirs": true}"#);
    let doctor = home.ctx("doctor").fails().says("ctx backup restore 2").says(
        "has lost ctx's hooks (SessionStart, UserPromptSubmit, PostToolBatch, Stop, PreCompact), `statusLine`, \
         `env.CLAUDE_CODE_TOTAL_TOKENS_REMINDER` and `permissions.allow`, and since backup 2 your own `theme`, `model`, \
         `env.MY_KEY`, 1 of `permissions.deny`, `statusLine.type` and `statusLine.command`",
    );
    assert!(!doctor.stdout.contains("s3cret"));
    home.install("").says("your own `theme`");
    let fixed = home.json(SETTINGS);
    assert_eq!((&fixed["hooks"], &fixed["statusLine"]), (&installed["hooks"], &installed["statusLine"]));
    assert_eq!(fixed["env"], json!({"CLAUDE_CODE_TOTAL_TOKENS_REMINDER": "off"}));
    assert_eq!((&fixed["permissions"]["allow"], home.complaints()), (&installed["permissions"]["allow"], vec![]));
}

#[test]
fn mending_keeps_what_was_declined_and_what_was_replaced() {
    let original = r#"{"outputStyle": "Explanatory", "statusLine": {"type": "command", "command": "~/cc-context-awareness/bridge.sh | echo mine"}}"#;
    for flags in ["--no-statusline --no-plugin", "--migrate --concise --replace-style"] {
        let home = Home::with_settings(original);
        home.write_program("cc-context-awareness/bridge.sh", "cat");
        home.install(flags);
        let (installed, files) = (home.read(SETTINGS), home.files(".claude").len());
        home.write(SETTINGS, original);
        home.install("");
        assert_eq!((home.read(SETTINGS), home.files(".claude").len()), (installed, files), "{flags}");
    }
}

#[test]
fn a_key_that_went_while_ctxs_entries_stayed_is_named_without_a_complaint() {
    let home = Home::with_settings(MINE);
    home.install("--no-token-reminder");
    assert!(!home.ctx("doctor").stdout.contains("has lost"));
    home.replace(SETTINGS, "\"model\": \"opus\",", "");
    home.ctx("doctor").ok().says("since backup 1, ~/.claude/settings.json has lost `model`;");
    assert_eq!(home.complaints(), [""; 0]);
    home.uninstall();
    assert!(!home.ctx("doctor").stdout.contains("has lost"));
}

#[test]
fn with_no_settings_there_is_nothing_to_back_up() {
    let home = Home::new();
    home.ctx("backup create").fails().says("no settings");
    assert!(home.files("").is_empty());
}
