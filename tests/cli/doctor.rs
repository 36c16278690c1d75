use serde_json::json;

use crate::support::{Act, BINARY, CONFIG, Conversation, Home, SETTINGS};

fn with_line(command: &str) -> Home {
    Home::with_settings(&json!({"statusLine": {"type": "command", "command": command}}).to_string())
}

fn healthy() -> Home {
    let home = with_line("echo mine");
    home.install("--no-token-reminder");
    home
}

#[test]
fn a_good_setup_has_no_complaint_and_doctor_writes_nothing() {
    let bare = Home::new();
    bare.ctx("doctor").fails().says("not-installed");
    assert!(bare.files("").is_empty());

    let home = healthy();
    home.ctx("doctor").ok().says("the hook in Claude Code has not run yet");
    let conversation = Conversation::new(&home);
    conversation.step(30_000);
    conversation.tick("statusline --tee", 30_000, json!({}));
    let files = home.files("");
    home.ctx("doctor").ok().says("the hook in Claude Code last ran").says("the status line last ran");
    assert_eq!((home.complaints(), home.files("")), (vec![], files));
}

#[test]
fn each_fault_is_found_and_has_a_fix() {
    fn edit(home: &Home, change: impl Fn(&mut serde_json::Value)) {
        let mut settings = home.json(SETTINGS);
        change(&mut settings);
        home.write(SETTINGS, settings.to_string());
    }
    type Fault = fn(&Home);
    let faults: [(&str, Fault); 17] = [
        ("chained-program-missing", |home| home.edit_for_each_shell("echo mine", "i=$(cat); echo $i | ~/gone")),
        ("state-unusable", |home| home.write("ctx/state", "")),
        ("notices-off", |home| edit(home, |settings| settings["env"]["CTX_DISABLE"] = "1".into())),
        ("settings-ignored", |home| home.write(SETTINGS, "{")),
        ("settings-ignored", |home| edit(home, |settings| settings["permissions"] = json!({"allow": "Bash"}))),
        ("settings-shape", |home| edit(home, |settings| settings["hooks"]["PreToolUse"] = json!([{"hooks": [{}]}]))),
        ("hooks-missing", |home| edit(home, |settings| settings["hooks"]["PostToolBatch"] = json!([]))),
        ("hooks-doubled", |home| {
            edit(home, |settings| settings["hooks"]["Stop"][0]["hooks"] = vec![home.our_hook(); 2].into())
        }),
        ("entries-outdated", Home::outdate_a_hook),
        ("binary-missing", |home| std::fs::remove_file(home.path(BINARY)).unwrap()),
        ("statusline-taken", |home| edit(home, |settings| settings["statusLine"]["command"] = "ccline".into())),
        ("hooks-disabled", |home| home.write("project/.claude/settings.local.json", r#"{"disableAllHooks": true}"#)),
        ("chained-program-missing", |home| home.edit_for_each_shell("echo mine", "sh ~/gone.sh")),
        ("config", |home| home.write(CONFIG, "efort = 1")),
        ("runtime-errors", |home| home.feed("hook claude", "{").is_silent()),
        ("other-monitor", |home| {
            edit(home, |settings| settings["enabledPlugins"] = json!({"context-awareness@really-claude-code": true}))
        }),
        ("plugin-changed", |home| home.write(".claude/skills/ctx/output-styles/concise.md", "mine")),
    ];
    for (id, fault) in faults {
        let home = healthy();
        fault(&home);
        let output = home.ctx("doctor --json");
        let findings = output.json()["findings"].as_array().unwrap().clone();
        let finding = findings
            .iter()
            .find(|finding| finding["id"] == id && finding["severity"] != "ok")
            .unwrap_or_else(|| panic!("no {id}: {findings:#?}"));
        assert_eq!(output.code, Some(findings.iter().any(|finding| finding["severity"] == "problem").into()));
        // An age may grow between the two runs.
        let parts = finding["message"].as_str().unwrap().split("s ago").map(|it| it.trim_end_matches(char::is_numeric));
        parts.fold(home.ctx("doctor"), |shown, part| shown.says(part)).says(finding["fix"].as_str().unwrap());
        if finding["fix"].as_str().unwrap().starts_with("run `ctx install --host claude`") {
            home.install("");
            assert!(!home.complaints().contains(&id.to_owned()), "{id} is not fixed by its fix");
        }
    }
}

#[test]
fn another_tools_wrapper_is_shown_and_comes_off_only_when_asked() {
    let wrapper = r#"INPUT=$(cat); printf '%s' "$INPUT" | (test -x "$HOME/.claude/context-awareness/statusline-wrapper.sh" && "$HOME/.claude/context-awareness/statusline-wrapper.sh" >/dev/null 2>&1 || true); printf '%s' "$INPUT" | "#;
    let home = with_line(&format!("{wrapper}~/.claude/cc-context-awareness/bridge.sh | ~/bin/mine.sh --token s3cret"));
    let original = home.read(SETTINGS);
    home.write_program(".claude/context-awareness/statusline-wrapper.sh", "");
    home.write_program(".claude/cc-context-awareness/bridge.sh", "cat");
    home.ctx("doctor")
        .says("the context-awareness plugin, and by cc-context-awareness")
        .says("`~/bin/mine.sh --token ...`");
    home.install("").says("--migrate");
    assert!(home.status_line().contains("bridge.sh"));
    home.install("--migrate");
    assert_eq!(home.earlier_line().as_deref(), Some("~/bin/mine.sh --token s3cret"));
    home.uninstall();
    assert_eq!(home.read(SETTINGS), original);
}

#[test]
fn hand_made_wiring_counts_as_installed() {
    let home = healthy();
    home.write(SETTINGS, crate::support::fixture("settings/20-already-installed.json"));
    home.ctx("doctor").ok().says("entries-outdated");
}

#[test]
fn the_output_is_safe_to_paste() {
    let home = with_line("TOKEN=s3cret gone-program --key=s3cret 's3cret' \x1b[2J")
        .with_variable("ANTHROPIC_API_KEY", "s3cret");
    home.install("");
    home.feed("hook claude", r#"{"hook_event_name": "UserPromptSubmit", "session_id": ["s3cret"]}"#).is_silent();
    for arguments in ["doctor", "doctor --json"] {
        let output = home.ctx(arguments).says("gone-program").says("runtime-errors").stdout;
        assert!(!output.contains("s3cret") && !output.contains('\x1b') && !output.contains("zoë"), "{output}");
    }
}

#[test]
fn the_shells_own_words_are_not_missing_programs() {
    for line in
        ["command -v jq >/dev/null && cat", "env -u X cat", "unset X; cat", "f() { cat; }; f", "cat 2>/dev/null"]
    {
        let home = with_line(line);
        home.install("--no-token-reminder");
        assert_eq!(home.complaints(), [""; 0], "{line}");
    }
}

#[test]
fn a_line_for_both_shells_that_was_edited_in_one_is_named_and_can_be_mended() {
    let program = "\"$HOME/.local/bin/ctx\"".to_owned();
    let both = ctx::EitherShell { posix: program.clone(), powershell: program };
    let edited = ctx::Form::Chained("echo mine").write_for_either(&both).replacen("echo mine", "echo edited", 1);
    let home = healthy();
    let set_line = |command: &str| {
        let mut settings = home.json(SETTINGS);
        settings["statusLine"]["command"] = command.into();
        home.write(SETTINGS, settings.to_string());
    };
    set_line(&edited);
    home.ctx("doctor").says("not edited alike").says("replace the whole command with your own, and run `ctx install");
    home.install("");
    assert_eq!(home.status_line(), edited);

    set_line("echo edited");
    home.install("");
    assert_eq!((home.earlier_line().as_deref(), home.complaints()), (Some("echo edited"), vec![]));
}

#[test]
fn a_major_version_that_was_not_tested_is_named() {
    let home = healthy();
    home.stand_in("claude", &[Act::Print("2.9.0 (Claude Code)\n")]);
    home.ctx("doctor").ok().says("Claude Code is at version 2.9.0").says("0 warnings");
    home.stand_in("claude", &[Act::Print("1.0.128 (Claude Code)\n")]);
    // On Windows it is also too old for hooks with no shell, which is a problem.
    assert_eq!(
        home.ctx("doctor").says("tested only with 2.x").says("update Claude Code").code,
        Some(cfg!(windows).into())
    );
    home.stand_in("claude", &[Act::Print("needs Node 18.0\n"), Act::Fail]);
    assert_eq!(home.complaints(), [""; 0]);
}

#[test]
#[cfg(unix)] // Links.
fn a_host_from_npm_is_not_started_to_learn_its_version() {
    let home = healthy();
    let package = "lib/node_modules/@anthropic-ai/claude-code";
    home.write_program(&format!("{package}/dist/cli.js"), "touch started");
    home.write(&format!("{package}/dist/package.json"), r#"{"type": "module"}"#);
    home.write(&format!("{package}/package.json"), r#"{"version": "3.0.1-beta.2"}"#);
    std::fs::create_dir(home.path("bin")).unwrap();
    std::os::unix::fs::symlink(format!("../{package}/dist/cli.js"), home.path("bin/claude")).unwrap();
    home.ctx("doctor").ok().says("is at version 3.0.1, and").says("run `ctx update`");
    assert!(home.complaints() == ["host-untested"] && !home.path("started").exists());
}
