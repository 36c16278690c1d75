//! The wizard, in a real pseudo-terminal.

use crate::support::terminal::Terminal;
use crate::support::{CONFIG, Home, SETTINGS};

const ENTER: &str = "\r";
const LINE: &str = r#"{"statusLine": {"type": "command", "command": "npx -y ccstatusline@latest"}}"#;
const QUESTIONS: [&str; 5] =
    ["Your status line", "Turn that reminder off?", "Options", "Do that?", "Apply these changes?"];

#[test]
fn enter_all_the_way_gives_a_good_setup() {
    let home = Home::with_settings(LINE);
    let mut terminal = Terminal::start(&home, "install --host claude");
    let (code, screen) =
        QUESTIONS.iter().fold(&mut terminal, |terminal, question| terminal.answer(question, ENTER)).finish();
    assert_eq!(code, Some(0));
    assert!(
        screen.contains("Found a status line: ccstatusline")
            && screen.contains("\x1b[32m+")
            && screen.contains("Installed and checked")
    );
    assert!(home.status_line().ends_with("eval 'npx -y ccstatusline@latest'"));
    assert_eq!(home.json(SETTINGS)["env"]["CLAUDE_CODE_TOTAL_TOKENS_REMINDER"], "off");
    assert!(home.read(".profile").contains(".local/bin") && !home.path(CONFIG).exists());

    assert_eq!(Terminal::start(&home, "uninstall").answer("Apply these changes?", ENTER).finish().0, Some(0));
    assert_eq!(home.read(SETTINGS), LINE);
}

#[test]
fn escape_or_ctrl_c_at_any_question_changes_nothing_and_restores_the_cursor() {
    for key in ["\x1b", "\x03"] {
        for (number, question) in QUESTIONS.iter().enumerate() {
            let home = Home::with_settings(LINE);
            let files = home.files("");
            let mut terminal = Terminal::start(&home, "install --host claude");
            let (code, screen) = QUESTIONS[..number]
                .iter()
                .fold(&mut terminal, |terminal, question| terminal.answer(question, ENTER))
                .answer(question, key)
                .finish();
            assert_eq!((code, home.files("")), (Some(1), files));
            assert!(screen.contains("nothing was changed") && screen.rfind("\x1b[?25h") > screen.rfind("\x1b[?25l"));
        }
    }
}

#[test]
fn a_flag_answers_its_question_and_no_color_is_respected() {
    let home = Home::with_settings(LINE).with_variable("NO_COLOR", "1");
    let flags = "--bar=false --no-token-reminder=false --checkpoint=false --concise=false --clear-transcript=false --model-weekly=false --add-to-path=false";
    let (code, screen) =
        Terminal::start(&home, &format!("install --host claude {flags}")).answer("Apply these changes?", "y").finish();
    assert_eq!(code, Some(0));
    let is_colour =
        |sequence: &str| sequence.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m');
    assert!(!screen.split("\x1b[").skip(1).any(is_colour), "{screen:?}");
    assert!(!home.read(SETTINGS).contains("REMINDER"));
}

#[test]
fn hosts_migration_and_options_are_offered() {
    let wrapped =
        r#"{"statusLine": {"type": "command", "command": "~/.claude/cc-context-awareness/bridge.sh | echo mine"}}"#;
    let home = Home::with_settings(wrapped).with_file(".codex/config.toml", "");
    let mut terminal = Terminal::start(&home, "install --no-token-reminder --add-to-path=false");
    terminal
        .answer("Codex CLI\r\n", ENTER)
        .answer("Your status line", ENTER)
        .answer("wrapper of cc-context-awareness", ENTER);
    terminal.answer("Options", "j").answer("> [ ] Concise", " ").answer("[x] Concise", ENTER);
    assert_eq!(terminal.answer("Apply these changes?", ENTER).finish().0, Some(0));
    assert!(home.status_line().ends_with("eval 'echo mine'") && home.path(".codex/hooks.json").exists());
    assert_eq!(home.read(CONFIG), "concise = true\n");
}

#[test]
fn config_with_no_verb_is_a_menu() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home, "config");
    terminal
        .answer("> guidelines", "j")
        .answer("> presets", "j")
        .answer("> effort", ENTER)
        .answer("> off", "j")
        .answer("> adaptive", ENTER);
    assert_eq!(terminal.answer("> effort = \"adaptive\"", "\x1b").finish().0, Some(0));
    assert_eq!(home.read(CONFIG), "effort = \"adaptive\"\n");
}
