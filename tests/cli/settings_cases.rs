//! Settings files as people have them, each with its right outcome.

use serde_json::{Value, json};

use crate::support::{Act, BINARY, Home, SETTINGS, fixture, run};

const EVENTS: [&str; 5] = ["SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop", "PreCompact"];

fn case(name: &str) -> (Home, String) {
    let text = fixture(&format!("settings/{name}.json"));
    (Home::with_settings(&text), text)
}

fn our_group(home: &Home) -> Value {
    json!({"hooks": [home.our_hook()]})
}

/// The status line's command as the file spells it. Of duplicate keys the last one counts.
fn spelling_of_the_line(settings: &str) -> Option<&str> {
    use jsonc_parser::ast::Value;
    use jsonc_parser::common::Ranged;
    fn last<'v, 't>(parent: &'v Value<'t>, key: &str) -> Option<&'v Value<'t>> {
        Some(&parent.as_object()?.properties.iter().rfind(|property| property.name.as_str() == key)?.value)
    }
    let text = settings.trim_start_matches('\u{feff}');
    let root = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).unwrap().value?;
    Some(last(last(&root, "statusLine")?, "command")?.text(text))
}

fn is_subsequence(part: &str, whole: &str) -> bool {
    let mut rest = whole.chars();
    part.chars().all(|c| rest.any(|other| other == c))
}

/// Installs twice, checks that only ctx's entries were added, and uninstalls twice. Returns the installed text.
#[track_caller]
fn round_trip(name: &str, warnings: &[&str]) -> String {
    let (home, original) = case(name);
    let mut expected = home.json(SETTINGS);
    let earlier = expected["statusLine"]["command"].as_str().map(str::to_owned);
    warnings.iter().fold(home.install(""), |output, warning| output.says(warning));

    assert_eq!(home.earlier_line(), earlier);
    expected["statusLine"]["type"] = "command".into();
    expected["statusLine"]["command"] = home.status_line().into();
    for event in EVENTS {
        let groups = expected["hooks"][event].as_array().cloned().unwrap_or_default();
        expected["hooks"][event] = groups.into_iter().chain([our_group(&home)]).collect();
    }
    assert_eq!(home.json(SETTINGS), expected);
    let installed = home.read(SETTINGS);
    let spelling = spelling_of_the_line(&original);
    assert!(
        is_subsequence(&original.replace(spelling.unwrap_or_default(), ""), &installed),
        "bytes were lost:\n{installed}"
    );

    let files = home.files("");
    home.install("").says("already installed");
    assert_eq!(home.files(""), files);
    home.uninstall();
    assert_eq!(home.read(SETTINGS), original);
    let files = home.files("");
    home.uninstall().says("nothing to change");
    assert_eq!(home.files(""), files);
    installed
}

#[test]
fn ordinary_files_come_back_exactly() {
    for name in ["02-zero-bytes", "03-plain-preferences", "06-npx-latest", "08-nested-quotes"] {
        round_trip(name, &[]);
    }
    round_trip("01-empty-object", &["footer hints"]);
    round_trip("26-compaction-overrides", &["GSD's context monitor"]);
}

#[test]
#[cfg(unix)] // The lines are written for sh and bash.
fn a_chained_line_shows_what_it_showed_before() {
    for (name, shell) in [
        ("04-script-with-options", "sh"),
        ("05-inline-jq-bashisms", "bash"),
        ("07-project-dir-env-prefix", "sh"),
        ("08-nested-quotes", "sh"),
    ] {
        round_trip(name, &[]);
        let home = case(name).0.with_variable("CLAUDE_PROJECT_DIR", "/a project");
        for program in ["footer.sh", "node", "jq", "bun"] {
            home.write_program(&format!("bin/{program}"), r#"echo "$0 $* $FOOTER_STYLE $PWD"; cat"#);
        }
        let before = home.shell(shell, &home.status_line(), "{\"cwd\":\"/x\"}\n").ok();
        assert!(before.stdout.contains("\"cwd\""));
        home.install("");
        assert_eq!(home.shell(shell, &home.status_line(), "{\"cwd\":\"/x\"}\n").ok().stdout, before.stdout, "{name}");
        std::fs::remove_file(home.path(".local/bin/ctx")).unwrap();
        assert_eq!(home.shell(shell, &home.status_line(), "{\"cwd\":\"/x\"}\n").ok().stdout, before.stdout, "{name}");
    }
}

#[test]
fn an_earlier_line_is_never_run_by_install() {
    let (home, _) = case("06-npx-latest");
    home.stand_in("npx", &[Act::Record]);
    home.install("");
    home.ctx("doctor");
    assert!(home.runs().is_empty());
}

#[test]
fn new_lines_follow_the_files_own_style() {
    let windows = round_trip("09-windows-crlf-bom", &["BOM"]);
    assert!(windows.starts_with('\u{feff}') && !windows.replace("\r\n", "").contains('\n'));
    assert!(round_trip("11-tabs-hand-formatted", &[]).contains("30.0,\n\t\"statusLine\": {\n\t\t\"type\""));
    assert!(!round_trip("12-minified", &[]).contains('\n'));
    assert!(round_trip("13-other-hooks-four-space", &[]).contains("\n        \"PostToolBatch\": [\n            {\n"));
    round_trip("10-powershell-layout", &["Git Bash drops"]);
}

#[test]
fn of_duplicate_keys_the_last_is_chained() {
    assert!(round_trip("14-duplicate-keys", &["duplicate key"]).contains(r#""command": "echo first" }"#));
}

#[test]
fn a_file_that_the_host_ignores_or_disables_is_edited_and_reported() {
    for (name, warning) in [
        ("15-comments", "comment at line 2"),
        ("16-trailing-comma", "trailing comma at line 3"),
        ("25-hooks-disabled", "installed but inactive"),
    ] {
        round_trip(name, &[warning]);
        let (home, _) = case(name);
        home.install("");
        home.ctx("doctor").fails().says(warning);
    }
}

#[test]
fn a_file_that_cannot_be_parsed_is_refused_with_its_place() {
    for (name, cause) in [
        ("17-merge-conflict", "line 2, column 1: an unresolved merge"),
        ("18-half-written", "line 4, column 15: unterminated string"),
    ] {
        let (home, _) = case(name);
        let files = home.files("");
        home.ctx("install --yes").fails().says("settings.json").says(cause).says("hint:");
        home.ctx("uninstall --yes --purge").fails().says(cause);
        assert_eq!(home.files(""), files);
    }
}

#[test]
fn wrong_shapes_are_named_and_not_converted() {
    let (home, _) = case("19-wrong-shapes");
    let files = home.files("");
    home.ctx("install --yes").fails().says("`statusLine`").says("`hooks.PostToolUse`");
    home.uninstall();
    assert_eq!(home.files(""), files);
}

#[test]
fn entries_that_are_already_there_are_brought_to_the_current_form() {
    let (home, _) = case("20-already-installed");
    home.install("");
    assert_eq!(home.json(SETTINGS)["hooks"], Value::from_iter(EVENTS.map(|event| (event, json!([our_group(&home)])))));
    assert_eq!((home.earlier_line(), &home.json(SETTINGS)["statusLine"]["padding"]), (None, &json!(0)));
    home.uninstall();
    assert_eq!(home.json(SETTINGS), json!({}));
}

#[test]
fn another_machines_entries_are_ours_and_their_neighbour_stays() {
    let tally = json!([{"hooks": [{"type": "command", "command": "~/bin/tally"}]}]);
    for installs_first in [false, true] {
        let (home, original) = case("21-installed-elsewhere-twice");
        home.feed("hook claude --plugin", fixture("claude/session-start-startup.json")).ok();
        assert_eq!(home.read(SETTINGS), original);
        if installs_first {
            home.install("");
            assert_eq!((home.earlier_line(), home.read(SETTINGS).contains("other")), (None, false));
            assert_eq!(home.json(SETTINGS)["hooks"]["PostToolUse"], tally);
        }
        home.uninstall();
        assert_eq!(home.json(SETTINGS), json!({"hooks": {"PostToolUse": tally}}));
    }
}

#[test]
fn lookalike_names_are_not_ours() {
    round_trip("22-lookalike-names", &[]);
    let (home, _) = case("22-lookalike-names");
    let files = home.files("");
    home.uninstall();
    assert_eq!(home.files(""), files);
}

#[test]
fn inside_another_tools_wrapper_ctx_is_neither_wrapped_again_nor_purged() {
    let (home, _) = case("23-wrapped-by-another-tool");
    let line = home.json(SETTINGS)["statusLine"].clone();
    home.install("");
    assert_eq!(home.json(SETTINGS)["statusLine"], line);
    home.ctx("uninstall --yes --purge").ok().says("still calls ctx").says("original line was: none");
    assert_eq!(home.json(SETTINGS), json!({"statusLine": line}));
    assert_eq!(run(home.command(home.path(BINARY)).args(["statusline", "--tee"]), "tick").stdout, "tick");
}

#[test]
fn a_line_that_the_user_set_later_stands() {
    for installs_again in [false, true] {
        let (home, _) = case("04-script-with-options");
        home.install("");
        let later = fixture("settings/24-user-changed-line-later.json");
        home.write(SETTINGS, &later);
        home.feed("hook claude --plugin", fixture("claude/session-start-startup.json")).ok();
        assert_eq!(home.read(SETTINGS), later);
        if installs_again {
            home.install("");
            assert_eq!(home.earlier_line().as_deref(), Some("~/bin/new-footer.sh"));
        }
        home.uninstall();
        assert_eq!(
            home.json(SETTINGS),
            json!({"model": "opus", "statusLine": {"type": "command", "command": "~/bin/new-footer.sh"}})
        );
    }
}
