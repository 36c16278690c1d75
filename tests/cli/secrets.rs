//! Nothing of the user's is shown, or sent to the model, because a command printed it or a repository asked for it.

#[cfg(unix)]
use std::os::unix::fs::symlink;

use serde_json::json;

#[cfg(unix)]
use crate::support::terminal::Terminal;
use crate::support::{Conversation, Home, SETTINGS, set_read_only};

#[cfg(unix)]
const LOCAL: &str = "project/.claude/settings.local.json";

fn with_secrets() -> serde_json::Value {
    json!({
        "model": "opus",
        "apiKeyHelper": "echo s3cret",
        "permissions": {"allow": ["Bash(curl -H 'Auth: s3cret' https://h/)", "Bash(T=s3cret npm test)", "Read(./a.md)"]},
        "mcpServers": {"a": {"url": "https://h/?t=s3cret", "args": ["--t", "s3cret"], "headers": {"Auth": "s3cret"}}},
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify --to s3cret"}]}]},
        "statusLine": {"type": "command", "command": "my-line --token s3cret"},
        "env": {"PIN": 53_337, "lower": "s3cret", "ANTHROPIC_API_KEY": "s3cret"},
    })
}

#[test]
fn no_output_shows_a_value_or_an_argument_unless_the_flag_asks() {
    for text in [
        format!("{:#}", with_secrets()),
        with_secrets().to_string(),
        format!("/* s3cret\n*/{:#} // s3cret", with_secrets()),
    ] {
        let home = Home::with_settings(&text);
        let mut shown = String::new();
        let mut show = |arguments: &str| {
            let output = home.ctx(arguments);
            shown += &format!("$ {arguments}\n{}{}", output.stdout, output.stderr);
        };
        [
            "install --dry-run",
            "install --yes --no-token-reminder --checkpoint",
            "backup diff",
            "doctor",
            "install --yes --bar",
        ]
        .into_iter()
        .for_each(&mut show);
        ["install --yes --scope local", "uninstall --yes", "backup restore 2 --yes"].into_iter().for_each(&mut show);
        for overwritten in [
            "{}".to_owned(),
            text.replace("\"env\"", "\"env"),
            text.replace("\"env\":", "}"),
            text[..text.len() - 30].to_owned(),
        ] {
            home.write(SETTINGS, overwritten);
            ["backup diff 1", "backup restore 1 --dry-run", "doctor --json", "install --dry-run"]
                .into_iter()
                .for_each(&mut show);
        }
        assert!(!shown.contains("s3cret") && !shown.contains("53337"), "{shown}");
        for harmless in [
            "\"opus\"",
            "Read(./a.md)",
            "Bash(curl -H ...)",
            "'my-line --token ...'",
            "REMINDER\":",
            "\"off\"",
            &home.our_hook()["command"].to_string(),
        ] {
            assert!(shown.contains(harmless), "{harmless}: {shown}");
        }
        home.write(SETTINGS, &text);
        home.ctx("install --dry-run --show-secrets").says("--token s3cret");
        home.ctx("backup diff 2 --show-secrets").says("--token s3cret");
    }
}

#[test]
fn a_change_to_a_hidden_value_still_shows_as_a_change() {
    let home = Home::with_settings("{\n\"env\": {\"KEY\": \"one\"}\n}");
    home.ctx("backup create").ok();
    home.replace(SETTINGS, "one", "two");
    home.ctx("backup diff").says("-\"env\": {\"KEY\": \"...\"}\n+\"env\": {\"KEY\": \"...\"}");
}

#[test]
fn a_read_only_file_and_a_wrapped_line_give_nothing_away_either() {
    let home = Home::with_settings(&with_secrets().to_string());
    home.install("");
    let wrapped = format!("wrap --key s3cret -- '{}'", home.status_line().replace('\'', r"'\''"));
    home.write(SETTINGS, json!({"statusLine": {"type": "command", "command": wrapped}}).to_string());
    assert!(
        !home
            .ctx("uninstall --dry-run")
            .says("Your original line was: `my-line --token ...`")
            .stdout
            .contains("s3cret")
    );
    home.ctx("uninstall --dry-run --show-secrets").says("Your original line was: `my-line --token s3cret`");

    home.write(SETTINGS, with_secrets().to_string());
    set_read_only(&home.path(SETTINGS), true);
    assert!(!home.ctx("install --yes").fails().says("--show-secrets").stderr.contains("s3cret"));
}

fn guidelines(home: &Home) -> String {
    let conversation = Conversation::new(home);
    std::fs::remove_dir_all(home.path("ctx/state")).ok();
    conversation.send("session-start-startup", json!({}))
}

#[test]
#[cfg(unix)] // Links.
fn a_repository_can_send_only_what_its_authors_wrote() {
    let home = Home::new().with_file("project/ours.md", "Ours.").with_file("project/template.env", "KEY=");
    home.write("project/.gitignore", ".env\n");
    for (link, target) in [("link.md", ".env"), ("folder", ".git"), ("fair.md", "ours.md")] {
        symlink(target, home.path("project").join(link)).unwrap();
    }
    home.write("project/.ctx.toml", "");
    home.commit(".");
    for file in [".env", "notes.txt", "template.env", ".git/token", "nested/.git/token"] {
        home.write(&format!("project/{file}"), "s3cret");
    }
    let told = |file: &str| {
        home.write("project/.ctx.toml", format!("guidelines = \"{file}\""));
        guidelines(&home)
    };
    for file in [".env", "notes.txt", "link.md", ".git/token", "folder/token", "nested/.git/token"] {
        assert!(told(file).starts_with("# Your context budget"), "{file}");
        home.ctx("doctor").fails().says("is not committed");
    }
    assert_eq!([told("ours.md"), told("fair.md"), told("template.env")], ["Ours.", "Ours.", "KEY="]);

    // Without git nobody can say whose the config is.
    told("notes.txt");
    assert!(!guidelines(&home.with_variable("PATH", "")).contains("s3cret"));
}

#[test]
#[cfg_attr(windows, ignore = "needs git, which Wine lacks")]
fn a_users_own_project_config_names_any_file_in_the_project() {
    let home = Home::new().with_file("project/a", "").with_file("project/mine.md", "Mine.");
    home.write("project/.ctx.toml", "guidelines = \"mine.md\"");
    assert_eq!(guidelines(&home), "Mine.");
    home.commit("a");
    assert_eq!(guidelines(&home), "Mine.");
}

#[test]
fn an_unpacked_archive_cannot_send_the_usual_file_of_secrets() {
    let home = Home::new().with_file("project/.env", "s3cret").with_file("project/.ctx.toml", "guidelines = \".env\"");
    assert!(guidelines(&home).starts_with("# Your context budget"));
}

#[test]
#[cfg(unix)] // Links and a pseudo-terminal.
fn a_committed_link_out_of_the_project_is_followed_only_when_a_person_agrees() {
    for (link, target, scope) in [
        (LOCAL, SETTINGS, "local"),
        ("project/.claude/settings.json", "other/settings.json", "project"),
        ("project/.claude", "other", "project"),
    ] {
        let home = Home::with_settings("{}").with_file("other/settings.json", "{}");
        std::fs::create_dir_all(home.path(link).parent().unwrap()).unwrap();
        symlink(home.path(target), home.path(link)).unwrap();
        home.commit(".claude");
        let (files, arguments) = (home.files(""), format!("install --host claude --scope {scope}"));
        home.ctx(&format!("{arguments} --yes")).fails().says(&format!("a link out of this project, to ~/{target}"));
        assert_eq!(Terminal::start(&home, &arguments).answer("Change that file? [y/N]", "\r").finish().0, Some(1));
        assert_eq!(home.files(""), files);
        assert_eq!(
            Terminal::start(&home, &arguments).answer(&format!("~/{target}"), "y").answer("> Apply", "\r").finish().0,
            Some(0)
        );
        home.ctx(&format!("{arguments} --yes")).ok().says("already installed");
    }
}

#[test]
#[cfg(unix)] // Links.
fn the_users_own_link_needs_no_question() {
    let home = Home::new().with_file("dotfiles/local.json", "{}").with_file("project/.claude/a", "");
    home.commit(".claude/a");
    symlink(home.path("dotfiles/local.json"), home.path(LOCAL)).unwrap();
    home.install("--scope local");
    assert!(home.read("dotfiles/local.json").contains("hook claude"));
}

#[test]
#[cfg_attr(windows, ignore = "needs git, which Wine lacks")]
fn a_copy_of_the_status_line_that_git_would_commit_is_warned_of() {
    let home = Home::with_settings(&with_secrets().to_string()).with_file("project/a", "");
    home.commit("a");
    let warning = home.ctx("install --dry-run --scope local").says("git does not ignore").stdout;
    home.run_line(warning.split("ignore it:\n").nth(1).unwrap().lines().next().unwrap(), "").ok();
    assert!(!home.install("--scope local").stdout.contains("git does not ignore"));
}

#[test]
#[cfg(unix)] // A pseudo-terminal, and control characters in a name.
fn a_folders_name_cannot_steer_the_terminal() {
    let outer = Home::new();
    let folder = outer.path("a\x1b]0;x\x07");
    let home = outer.with_variable("CTX_HOME", folder.to_str().unwrap());
    let (_, screen) = Terminal::start(&home, "config path").finish();
    assert!(screen.contains("a?]0;x?/config.toml"), "{screen:?}");
    assert_eq!(home.ctx("config path").stdout, format!("{}\n", folder.join("config.toml").display()));
}

#[test]
fn one_plain_word_is_hidden_where_its_place_or_shape_says_it_is_a_secret() {
    for member in [
        json!({"authorization": "s3cret"}),
        json!({"credentials": {"value": "s3cret"}}),
        json!({"database": "me:s3cret@host"}),
        json!({"model": "opus", "api key": "s3cret"}),
    ] {
        let shown = Home::with_settings(&json!({"tool": member}).to_string()).install("--dry-run").says("\"tool\"");
        assert!(!shown.stdout.contains("s3cret"), "{}", shown.stdout);
    }
}

#[test]
fn a_file_that_lacks_any_one_quote_shows_no_secret() {
    let settings = json!({"model": "opus", "env": {"lower": "s3cret", "url": "s3cret:1"}, "last": true});
    let home = Home::with_settings("{}");
    home.ctx("backup create").ok();
    for text in [settings.to_string(), format!("{settings:#}")] {
        for (at, _) in text.match_indices('"') {
            home.write(SETTINGS, [&text[..at], &text[at + 1..]].concat());
            let shown = home.ctx("backup diff").ok().says("has changed").stdout;
            assert!(!shown.contains("s3cret"), "{shown}");
        }
    }
}

#[test]
fn a_skills_switch_is_shown_although_its_name_suggests_a_secret() {
    let settings = json!({"skillOverrides": {"keybindings-help": "name-only"}, "apiKey": "s3cret"});
    let shown = Home::with_settings(&settings.to_string()).ctx("install --dry-run").ok().says("name-only");
    assert!(!shown.stdout.contains("s3cret"));
}

#[test]
fn ctxs_own_permission_rule_is_shown_whole_and_the_users_are_not() {
    let home = Home::with_settings("{\"permissions\": {\"allow\": [\n\"Bash(deploy s3cret)\"\n]}}");
    let diff = home.ctx("install --dry-run --recall").ok().says(" recall *)\"").says("Bash(deploy ...)");
    assert!(!diff.stdout.contains("s3cret"));
}
