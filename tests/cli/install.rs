//! Install and uninstall, around the user's own edits.

use std::fs;

use serde_json::json;

use crate::support::{ADD_TO_PATH, BINARY, CONFIG, CTX, Home, SETTINGS, fixture, run, system};

const OWN_LINE: &str =
    "{\n  \"statusLine\": {\n    \"type\": \"command\",\n    \"command\": \"echo \\u006dine\"\n  }\n}\n";

#[test]
fn the_demo_goes_from_the_report_to_the_limit_on_one_screen_and_changes_nothing() {
    let home = Home::with_settings("{}");
    let files = home.files("");
    let demo = home.ctx("demo").ok().says("%  ctx limit 250k  Compact sooner").says("$ ctx limit 250k");
    let demo = demo.says("will compact at 250k").says("% used (very small) | +").says("just compacted");
    // The first prompt reaches the second summary.
    let demo = demo.says("  - \"Speed up the import. Never write").says("byte for byte");
    let widths: Vec<_> = demo.stdout.lines().map(|line| line.chars().count()).collect();
    assert!(widths.len() < 24 && widths.iter().all(|width| *width <= 80), "{}", demo.stdout);
    assert_eq!(home.files(""), files);
}

#[test]
fn a_change_is_told_in_words_and_only_a_dry_run_shows_the_diff() {
    let home = Home::with_settings(OWN_LINE);
    let install = home.ctx("install --yes").ok().says("Add the hooks").says("Keep your status line");
    home.ctx("limit 250k --yes").ok();
    let asked = home.ctx("uninstall").fails().says("add --dry-run");
    let uninstall = home.ctx("uninstall --yes").ok().says("Remove ctx's hooks").says("Put your own status line back");
    let uninstall = uninstall.says("Take back a limit of 250k");
    assert!([install, asked, uninstall].iter().all(|output| !output.stdout.contains("@@")));
}

#[test]
fn without_consent_nothing_is_changed() {
    let home = Home::with_settings(OWN_LINE);
    let files = home.files("");
    home.ctx("install").fails().says("--yes");
    home.ctx("install --dry-run").ok().says("+  \"hooks\": {");
    assert_eq!(home.files(""), files);
    home.install("");
    let files = home.files("");
    home.ctx("uninstall").fails().says("--yes");
    home.ctx("uninstall --dry-run --purge").ok().says("-  \"hooks\": {");
    assert_eq!(home.files(""), files);
    assert_eq!(home.ctx("").code, Some(2));
}

#[test]
fn the_install_outlives_the_checkout() {
    let home = Home::new();
    let built = home.path(&format!("built{}", std::env::consts::EXE_SUFFIX));
    system::write_executable(&built, &fs::read(CTX).unwrap());
    let advice = if cfg!(windows) { "to your account's Path variable" } else { "export PATH=" };
    run(home.command(&built).args(["install", "--yes"]), "").ok().says("not on your PATH").says(advice);
    fs::remove_file(built).unwrap();
    assert!(home.run_hook(&home.hook_in(SETTINGS)).told().starts_with("# Your context budget"));
}

#[test]
fn another_program_named_ctx_is_left_alone() {
    let home = Home::new();
    home.write_program(BINARY, "echo theirs");
    home.install("");
    assert!(home.status_line().contains("/ctx/bin/ctx") && home.earlier_line().is_none());
    home.run_hook(&home.hook_in(SETTINGS)).says("context budget");
    home.ctx("uninstall --yes --purge").ok();
    assert_eq!(home.files("").into_keys().collect::<Vec<_>>(), [home.path(BINARY)]);
}

#[test]
fn the_users_edits_survive_with_or_without_a_second_install() {
    for installs_again in [false, true] {
        let home = Home::with_settings(OWN_LINE);
        home.install("--no-token-reminder");
        home.replace(SETTINGS, "{\n", "{\n  \"model\": \"opus\",\n");
        if installs_again {
            home.install("--checkpoint");
        }
        home.uninstall();
        assert_eq!(home.read(SETTINGS), OWN_LINE.replacen("{\n", "{\n  \"model\": \"opus\",\n", 1));
    }
}

#[test]
fn uninstall_is_right_after_the_host_reformatted_the_file() {
    let home = Home::with_settings(&fixture("settings/13-other-hooks-four-space.json"));
    let mut expected = home.json(SETTINGS);
    home.install("");
    let mut rewritten = home.json(SETTINGS);
    let mine = json!({"type": "command", "command": "mine"});
    rewritten["hooks"]["PostToolBatch"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    rewritten.sort_all_objects();
    home.write(SETTINGS, format!("{rewritten:#}"));
    home.uninstall();
    expected["hooks"]["PostToolBatch"] = json!([{"hooks": [mine]}]);
    expected.sort_all_objects();
    assert_eq!(home.read(SETTINGS), format!("{expected:#}"));
}

#[test]
fn an_edit_inside_the_chained_command_is_kept() {
    let home = Home::with_settings(OWN_LINE);
    home.install("");
    home.edit_for_each_shell("echo mine", "echo edited");
    home.uninstall();
    assert_eq!(home.status_line(), "echo edited");
}

#[test]
fn the_reminder_goes_only_by_its_own_flag_and_comes_back() {
    let original = r#"{"env": {"CLAUDE_CODE_TOTAL_TOKENS_REMINDER": "infinite"}}"#;
    let home = Home::with_settings(original);
    home.install("");
    assert!(home.read(SETTINGS).contains("infinite"));
    home.install("--no-token-reminder");
    assert_eq!(home.json(SETTINGS)["env"]["CLAUDE_CODE_TOTAL_TOKENS_REMINDER"], "off");
    home.write(SETTINGS, home.read(SETTINGS) + "\n");
    home.uninstall();
    assert_eq!(home.read(SETTINGS), format!("{original}\n"));
}

#[test]
fn the_bar_can_stand_in_for_the_users_line_which_is_never_lost() {
    let home = Home::with_settings(OWN_LINE);
    home.install("--bar");
    let tick = fixture("claude/statusline-200k.json");
    home.run_line(&home.status_line(), &tick).ok().says("Sonnet 4.6");
    fs::remove_file(home.path(BINARY)).unwrap();
    assert_eq!(home.run_line(&home.status_line(), &tick).stdout, "mine\n");
    home.install("--bar=false");
    assert_eq!(home.run_line(&home.status_line(), &tick).stdout, "mine\n");
    home.uninstall();
    assert_eq!(home.read(SETTINGS), OWN_LINE);
}

#[test]
fn the_concise_style_does_not_replace_the_users_unasked() {
    let original = r#"{"outputStyle": "Explanatory"}"#;
    let home = Home::with_settings(original);
    home.install("--concise").says("--replace-style");
    assert_eq!(home.json(SETTINGS)["outputStyle"], "Explanatory");
    home.complains_of("style-shadowed");
    home.install("--replace-style");
    assert_eq!(home.json(SETTINGS)["outputStyle"], "ctx:concise");
    home.ctx("config set concise false").ok();
    home.install("");
    assert_eq!(home.json(SETTINGS)["outputStyle"], "Explanatory");
    home.uninstall();
    assert_eq!(home.read(SETTINGS), original);
}

#[test]
fn refresh_updates_what_is_there_and_adds_nothing() {
    let home = Home::with_settings(OWN_LINE);
    home.ctx("install --refresh").is_silent();
    home.install("--no-statusline");
    let installed = home.read(SETTINGS);
    home.outdate_a_hook();
    fs::remove_file(home.path(".claude/skills/ctx/hooks/effort.ts")).unwrap();
    home.ctx("install --refresh").ok();
    assert_eq!(home.read(SETTINGS), installed);
    assert!(home.path(".claude/skills/ctx/hooks/effort.ts").exists());
}

#[test]
fn purge_leaves_only_what_was_the_users() {
    let home = Home::with_settings(OWN_LINE)
        .with_file(".bashrc", "alias l=ls")
        .with_file("ctx/backups/thesis.txt", "")
        .with_variable("SHELL", "/bin/bash");
    let home = home.with_file(".bash_profile", "alias l=ls");
    let names = || home.files("").into_keys().collect::<Vec<_>>();
    let before = names();
    let _installed = home.install(&format!("{ADD_TO_PATH} --checkpoint"));
    assert!(home.read(CONFIG).contains("checkpoint"));
    #[cfg(unix)] // A shell's start-up files.
    {
        _installed.says("new terminal");
        let event = fixture("claude/session-start-startup.json");
        home.run_line(". ~/.bashrc; . ~/.bash_profile; ctx hook claude", &event).says("context budget");
    }
    home.ctx("uninstall --yes --purge").ok();
    assert_eq!(
        (names(), home.read(".bashrc"), home.read(".bash_profile")),
        (before, "alias l=ls".to_owned(), "alias l=ls".to_owned())
    );
}

#[test]
fn another_ctxs_entries_and_a_script_that_calls_ours_are_left_alone() {
    let hook = json!({"hooks": [{"type": "command", "command": "~/.local/bin/ctx hook guard"}]});
    let theirs =
        json!({"statusLine": {"type": "command", "command": "ctx statusline --theme dark"}, "hooks": {"Stop": [hook]}})
            .to_string();
    let home = Home::with_settings(&theirs);
    home.write_program(BINARY, "exec /opt/ctx-aware/ctx");
    home.install("");
    assert_eq!(home.earlier_line().as_deref(), Some("ctx statusline --theme dark"));
    assert_eq!(home.json(SETTINGS)["hooks"]["Stop"].as_array().unwrap().len(), 2);
    home.ctx("uninstall --yes --purge").ok();
    assert!(home.read(SETTINGS) == theirs && home.read(BINARY).contains("exec"));
}

#[test]
fn a_missing_or_broken_config_undoes_no_layer() {
    let home = Home::with_settings(OWN_LINE);
    home.install("--bar --concise --checkpoint");
    home.write(CONFIG, "typo = 1");
    home.install("").says("no setting `typo`").says("already installed");
    fs::remove_file(home.path(CONFIG)).unwrap();
    home.install("").says("already installed");
}

#[test]
fn a_migrated_wrapper_comes_back_only_while_its_program_exists() {
    let wrapped = OWN_LINE.replace("echo", "~/.claude/cc-context-awareness/bridge.sh | echo");
    let home = Home::with_settings(&wrapped);
    home.install("--migrate");
    home.uninstall();
    assert_eq!(home.status_line(), "echo mine");
}

#[test]
fn purge_waits_for_entries_that_have_no_receipt_and_ignores_an_unrelated_broken_file() {
    let home = Home::with_settings(OWN_LINE);
    home.install("");
    fs::remove_dir_all(home.path("ctx/receipts")).unwrap();
    home.ctx("uninstall --yes --host codex --purge").ok().says("Nothing is purged");
    home.write(".gemini/settings.json", "{ broken");
    home.ctx("uninstall --yes --purge").ok();
    assert!(!home.path(BINARY).exists());
}

#[test]
fn a_refresh_refuses_the_options_that_it_would_ignore() {
    let home = Home::with_settings("{}");
    for option in ["--checkpoint", "--bar=false", "--no-plugin", "--replace-style", "--add-to-path", "--host=codex"] {
        assert_eq!(home.ctx(&format!("install --refresh {option}")).says("cannot be used with").code, Some(2));
    }
    home.ctx("install --refresh --yes --dry-run").ok();
}

#[test]
#[cfg(unix)] // A shell's start-up file.
fn a_start_up_file_that_cannot_be_changed_leaves_the_line_to_the_user() {
    let home = Home::with_settings("{}").with_file(".profile", "# managed\n");
    crate::support::set_read_only(&home.path(".profile"), true);
    home.install("--add-to-path").says("`ctx` is not on your PATH. To put it there, add `export PATH=");
}
