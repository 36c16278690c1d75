//! The wizard, in a real pseudo-terminal.

use crate::support::terminal::Terminal;
use crate::support::{CONFIG, Home, SETTINGS};

const ENTER: &str = "\r";
const LINE: &str = r#"{"statusLine": {"type": "command", "command": "npx -y ccstatusline@latest"}}"#;
const QUESTION: &str = "> Apply";

/// Goes to "Customise", ticks or unticks the item at `place`, and leaves again.
fn toggle(terminal: &mut Terminal, place: usize) -> &mut Terminal {
    terminal.answer(QUESTION, "j").answer("> Customise", ENTER);
    (0..place).fold(terminal, |terminal, _| terminal.answer("> [", "j")).answer("> [", " ").answer("> [", ENTER)
}

#[test]
fn one_enter_gives_a_good_setup() {
    let home = Home::with_settings(LINE);
    let (code, screen) = Terminal::start(&home, "install --host claude").answer(QUESTION, ENTER).finish();
    assert_eq!(code, Some(0));
    let summary = console::strip_ansi_codes(screen.split("Apply these").next().unwrap()).replace('\r', "");
    insta::assert_snapshot!(summary);
    assert!(screen.contains("Installed and checked"));
    assert!(home.status_line().ends_with("-c} 'npx -y ccstatusline@latest'"));
    assert_eq!(home.json(SETTINGS)["env"]["CLAUDE_CODE_TOTAL_TOKENS_REMINDER"], "off");
    assert!(home.read(".profile").contains(".local/bin") && !home.path(CONFIG).exists());

    let (code, screen) = Terminal::start(&home, "install --host claude").answer("> Done", ENTER).finish();
    assert!(code == Some(0) && screen.contains("already installed"));
    assert_eq!(Terminal::start(&home, "uninstall").answer("Apply these changes?", ENTER).finish().0, Some(0));
    assert_eq!(home.read(SETTINGS), LINE);
}

#[test]
fn the_question_and_all_that_will_change_fit_on_24_rows() {
    let crowded = r#"{"statusLine": {"type": "command", "command": "~/.claude/cc-context-awareness/bridge.sh | ~/gone.sh"},
        "enabledPlugins": {"context-awareness@really-claude-code": true}, "a": 1, "a": 2}"#;
    for settings in ["{}", LINE, crowded] {
        let home =
            Home::with_settings(settings).with_file(".codex/config.toml", "").with_file(".gemini/settings.json", "{}");
        let mut terminal = Terminal::start(&home, "install");
        assert!(terminal.rows_at("Cancel") <= 24);
        let (_, screen) = terminal.answer(QUESTION, "\x1b").finish();
        for change in ["ctx will:", "status", "~/.codex/hooks.json", "~/.gemini/settings.json", "PATH"] {
            assert!(screen.contains(change), "{change}: {screen}");
        }
    }
}

#[test]
fn cancel_escape_or_ctrl_c_anywhere_changes_nothing_and_restores_the_cursor() {
    let customise = [(QUESTION, "j"), ("> Customise", ENTER)];
    for (way, last) in [
        (&[][..], (QUESTION, "\x1b")),
        (&[], (QUESTION, "\x03")),
        (&[(QUESTION, "k")], ("> Cancel", ENTER)),
        (&customise, ("> [", "\x1b")),
        (&customise, ("> [", "\x03")),
    ] {
        let home = Home::with_settings(LINE);
        let files = home.files("");
        let mut terminal = Terminal::start(&home, "install --host claude");
        let (code, screen) = way
            .iter()
            .chain([&last])
            .fold(&mut terminal, |terminal, (shown, key)| terminal.answer(shown, key))
            .finish();
        assert_eq!((code, home.files("")), (Some(1), files));
        assert!(screen.contains("nothing was changed") && screen.rfind("\x1b[?25h") > screen.rfind("\x1b[?25l"));
    }
}

#[test]
fn the_diff_is_shown_on_request_and_the_question_comes_again() {
    let home = Home::with_settings(LINE);
    let mut terminal = Terminal::start(&home, "install --host claude");
    let (code, screen) = terminal
        .answer(QUESTION, "j")
        .answer("> Customise", "j")
        .answer("> Show the diff", ENTER)
        .answer(QUESTION, ENTER)
        .finish();
    assert!(code == Some(0) && screen.contains("\x1b[32m+"));
}

#[test]
fn a_flag_answers_its_option_and_no_color_is_respected() {
    let home = Home::with_settings(LINE).with_variable("NO_COLOR", "1");
    let flags = "--bar=false --no-token-reminder=false --checkpoint=false --recall=false --concise=false --clear-transcript=false --model-weekly=false --add-to-path=false";
    let mut terminal = Terminal::start(&home, &format!("install --host claude {flags}"));
    terminal.answer(QUESTION, "j").answer("> Customise", ENTER).answer("> [ ] Limit", ENTER);
    let (code, screen) = terminal.answer(QUESTION, ENTER).finish();
    // The limit has no flag, so it is the one line that is left.
    let is_only_the_limit = screen.matches("[ ] ").count() == screen.matches("[ ] Limit").count();
    assert!(code == Some(0) && is_only_the_limit && !screen.contains("[x]"), "{screen}");
    let is_colour =
        |sequence: &str| sequence.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m');
    assert!(!screen.split("\x1b[").skip(1).any(is_colour), "{screen:?}");
    assert!(!home.read(SETTINGS).contains("REMINDER") && !home.path(".profile").exists());
}

#[test]
fn hosts_and_options_are_under_customise() {
    let wrapped =
        r#"{"statusLine": {"type": "command", "command": "~/.claude/cc-context-awareness/bridge.sh | echo mine"}}"#;
    let home = Home::with_settings(wrapped).with_file(".codex/config.toml", "");
    let mut terminal = Terminal::start(&home, "install");
    // Codex, the token reminder and the concise style.
    let (code, screen) = [9, 3, 10].into_iter().fold(&mut terminal, toggle).answer(QUESTION, ENTER).finish();
    assert!(code == Some(0) && !screen.contains('…'), "{screen}");
    assert!(home.status_line().ends_with("-c} 'echo mine'") && !home.path(".codex/hooks.json").exists());
    assert_eq!((home.read(CONFIG), home.read(SETTINGS).contains("REMINDER")), ("concise = true\n".into(), false));

    let work = home.path("work");
    let home = home.with_variable("CLAUDE_CONFIG_DIR", work.to_str().unwrap());
    assert_eq!(Terminal::start(&home, "install --host claude").answer(QUESTION, ENTER).finish().0, Some(0));
    assert!(!home.read("work/settings.json").contains("REMINDER"), "a no holds for the next account too");
}

#[test]
fn customise_leads_with_the_limit_and_ends_with_what_is_experimental() {
    let home = Home::with_settings(LINE).with_file(".codex/config.toml", "");
    let mut terminal = Terminal::start(&home, "install");
    terminal.answer(QUESTION, "j").answer("> Customise", ENTER).answer("> [", "\x1b");
    let screen = console::strip_ansi_codes(&terminal.finish().1).into_owned();
    let items: Vec<_> =
        screen.lines().filter_map(|line| line.split_once("] ")).map(|(_, label)| label.trim()).collect();
    let names: Vec<_> = items.iter().take(3).filter_map(|label| label.split(':').next()).collect();
    assert_eq!(names, ["Limit", "Checkpoints", "Recall"]);
    assert!(items.last().unwrap().ends_with("(experimental)"), "{screen}");
}

#[test]
fn on_80_columns_no_word_is_broken() {
    let home = Home::with_settings(LINE).with_file(".codex/config.toml", "").with_file(".cline/data/a", "");
    for command in ["install --yes", "doctor", "config list", "limit 1k", "uninstall --yes", "status"] {
        let screen = Terminal::start(&home, command).finish().1;
        assert!(screen.lines().all(|line| console::measure_text_width(line.trim_end()) <= 80), "{screen}");
    }
    let menu = Terminal::start(&home, "config").answer("> guidelines", "\x1b").finish().1;
    let cut: Vec<_> = menu.lines().filter(|line| line.contains('…')).collect();
    assert!(cut.len() == 1 && cut[0].trim_end().ends_with("\",…"), "only the list of segments is too long: {menu}");
}

#[test]
fn the_rule_for_recall_is_offered_and_not_assumed() {
    let home = Home::with_settings(LINE);
    let mut terminal = Terminal::start(&home, "install --host claude");
    let (code, screen) = toggle(&mut terminal, 2).answer(QUESTION, ENTER).finish();
    assert!(code == Some(0) && screen.contains("[ ] Recall") && screen.contains("run `ctx recall` without asking"));
    assert_eq!(home.json(SETTINGS)["permissions"]["allow"], serde_json::json!(["Bash(~/.local/bin/ctx recall *)"]));
}

#[test]
fn config_with_no_verb_is_a_menu() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, "config");
    terminal
        .answer("> guidelines", "j")
        .answer("> presets", "j")
        .answer("> checkpoint", "j")
        .answer("> earlier_messages", "j")
        .answer("> effort", ENTER)
        .answer("> off", "j")
        .answer("> adaptive", ENTER);
    assert_eq!(terminal.answer("> effort = \"adaptive\"", "\x1b").finish().0, Some(0));
    assert_eq!(home.read(CONFIG), "effort = \"adaptive\"\n");
}

#[test]
fn an_unticked_agent_is_left_out_until_it_is_named_or_ticked() {
    for is_named in [true, false] {
        let home = Home::with_settings(LINE).with_file(".gemini/settings.json", "{}");
        assert_eq!(toggle(&mut Terminal::start(&home, "install"), 8).answer(QUESTION, ENTER).finish().0, Some(0));
        home.ctx("install --yes --bar").ok().says("Gemini CLI is left out");
        assert_eq!(home.read(".gemini/settings.json"), "{}");

        if is_named {
            home.ctx("install --yes --host gemini").ok();
        } else {
            let mut terminal = Terminal::start(&home, "install");
            terminal.answer("> Done", "j").answer("> Customise", ENTER);
            // Upwards from the top, past the three options that come after the agents.
            (0..4).fold(&mut terminal, |terminal, _| terminal.answer("> [", "k"));
            terminal.answer("> [ ] Gemini", " ").answer("> [x] Gemini", ENTER);
            assert_eq!(terminal.answer(QUESTION, ENTER).finish().0, Some(0));
        }
        assert!(home.read(".gemini/settings.json").contains("hook gemini"));
        home.ctx("install --yes").ok().says("Found Gemini CLI");
    }
}

#[test]
fn another_program_called_ctx_is_named_and_not_hidden() {
    let home = Home::with_settings(LINE);
    home.write_program("bin/ctx", "echo another");
    let (code, screen) = Terminal::start(&home, "install").answer(QUESTION, ENTER).finish();
    assert!(code == Some(0) && screen.contains("Another program is called ctx too (~/bin/ctx)"), "{screen}");
    assert!(screen.contains("`~/.local/bin/ctx`") && !home.path(".profile").exists(), "{screen}");
}
