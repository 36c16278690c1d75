//! ctx removes what it made, and nothing else.

use std::fs;

use serde_json::json;

use crate::support::{ADD_TO_PATH, BINARY, CONFIG, Conversation, Home, SETTINGS, run, set_modified, system};

const LOCAL: &str = "project/.claude/settings.local.json";
const OWN_LINE: &str = r#"{"statusLine": {"type": "command", "command": "echo mine"}}"#;

#[test]
fn in_a_shared_folder_only_ctxs_own_files_are_purged_or_swept() {
    let theirs = [
        ("config.toml", "[editor]\ntheme = \"dark\"\n"),
        ("path.json", "{\"version\": 1, \"steps\": []}"),
        ("receipts/shop-202411.pdf", "%PDF"),
        ("receipts/0123456789abcdef.json", "{\"total\": 12}"),
        ("backups/photos-241225.tar.gz", "photos"),
        ("backups/000001.json", "{}"),
        ("auto-setup/0123456789abcdef", "notes"),
        ("previous/ctx", "my earlier draft about ctx-aware"),
        ("state/errors.log", "404 not found\n"),
        ("state/caches/photos-241225.json", "{}"),
        ("state/conversations/chat-0123456789abcdef.json", "{\"with\": \"Zoë\"}"),
        ("state/conversations/facade.missed", "mine"),
    ];
    let home = theirs
        .iter()
        .fold(Home::with_settings("{}"), |home, (name, text)| home.with_file(&format!("ctx/{name}"), text));
    let before = home.files("ctx");
    before.keys().for_each(|file| set_modified(file, std::time::UNIX_EPOCH).unwrap());
    home.install("");
    home.ctx("install --yes --host claude --add-to-path").fails().says("path.json");
    let conversation = Conversation::new(&home);
    conversation.prompt();
    conversation.tick("statusline --tee", 30_000, json!({}));
    home.ctx("uninstall --yes --purge")
        .ok()
        .says("ctx's files in ~/ctx/receipts")
        .says("Left, because")
        .says("~/ctx/config.toml,")
        .says("and 7 more");
    assert_eq!(home.files("ctx").keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>());
    theirs.iter().for_each(|(name, text)| assert_eq!(home.read(&format!("ctx/{name}")), *text));
}

#[test]
fn everything_that_ctx_makes_is_purged() {
    let home = Home::with_settings(r#"{"enabledPlugins": {"ctx@ctx": true}}"#)
        .with_file("project/.git/HEAD", "ref: refs/heads/a");
    home.stand_in("git", &[]);
    let conversation = Conversation::new(&home);
    home.feed("hook claude --plugin", conversation.event("session-start-startup", json!({}))).ok();
    home.install(&format!("{ADD_TO_PATH} --checkpoint"));
    let record = fs::File::open(home.files("ctx/state").keys().next().unwrap()).unwrap();
    record.lock().unwrap();
    assert_eq!(conversation.step(30_000), "");
    drop(record);
    conversation.send("post-tool-use", json!({"agent_id": "s"}));
    conversation.tick("statusline", 30_000, json!({}));
    crate::support::wait_until("the worker", || {
        home.files("ctx/state/caches").keys().any(|cache| fs::read_to_string(cache).unwrap().contains("false"))
    });
    home.write("ctx/backups/.000009.json.ctx-tmp", "half");
    home.write("ctx/previous/incoming.ctx-tmp/ctx", "half");
    assert!(home.files("ctx").len() > 14, "{:#?}", home.files("ctx").keys());
    assert!(!home.ctx("uninstall --yes --purge").ok().stdout.contains("Left"));
    assert!(!home.path("ctx").exists(), "{:#?}", home.files("ctx").keys());
}

#[test]
fn a_program_that_only_mentions_ctxs_name_is_not_ctx() {
    let home = Home::new().with_file(BINARY, "\x7fELF\0 a ctx-aware kubectl switcher");
    home.install("");
    home.ctx("uninstall --yes --purge").ok();
    assert!(home.read(BINARY).ends_with("switcher"));
}

#[test]
fn in_the_home_folder_one_accounts_settings_are_not_the_others_project() {
    for has_receipt in [true, false] {
        let home = Home::with_settings(OWN_LINE);
        home.install("");
        if !has_receipt {
            fs::remove_dir_all(home.path("ctx/receipts")).unwrap();
        }
        home.in_account(".claude-work", "", "install --yes --host claude").ok();
        let first = home.files(".claude");
        home.in_account(".claude-work", "", "install --yes --host claude --scope project")
            .fails()
            .says("user settings");
        home.in_account(".claude-work", "", "uninstall --yes --purge").ok().says("Nothing is purged");
        assert_eq!((home.files(".claude"), home.path(".claude-work").exists()), (first, false));
        home.run_hook(&home.hook_in(SETTINGS)).says("context budget");
    }
}

#[test]
#[cfg(unix)] // Links.
fn a_plugin_folder_that_two_accounts_share_stays_while_one_wants_it() {
    for [first, second] in [[".claude", "work"], ["work", ".claude"]] {
        let home = Home::with_settings("{}")
            .with_file("work/settings.json", "{}")
            .with_file(".claude/skills/mine/SKILL.md", "");
        std::os::unix::fs::symlink("../.claude/skills", home.path("work/skills")).unwrap();
        for account in [".claude", "work"] {
            home.in_account(account, "project", "install --yes --host claude").ok();
        }
        home.in_account(first, "project", "uninstall --yes").ok().says("uses it too");
        assert!(home.path("work/skills/ctx/hooks/register.ts").exists());
        home.in_account(second, "project", "uninstall --yes --purge").ok();
        assert_eq!((home.files(".claude/skills").len(), home.path("ctx").exists()), (1, false));
    }
}

#[test]
fn an_account_or_project_that_was_deleted_holds_up_no_purge() {
    let home = Home::new().with_file("other/a", "");
    home.in_account("work", "project", "install --yes --host claude").ok();
    home.in_folder("other", "install --yes --host claude --scope local").ok();
    ["work", "other"].iter().for_each(|folder| fs::remove_dir_all(home.path(folder)).unwrap());
    home.ctx("uninstall --yes --purge").ok();
    assert!(home.files("").is_empty() && !home.path("work").exists() && !home.path("other").exists());
}

#[test]
fn a_project_that_was_renamed_or_moved_gets_its_original_bytes() {
    const ORIGINAL: &str = "{ \"outputStyle\": \"Explanatory\" }";
    // The new place, where uninstall runs, and whether the file was edited meanwhile.
    for (place, from, is_edited) in [("new", "new", false), ("new", "", true), ("far/away", "far/away", true)] {
        let home = Home::with_settings(OWN_LINE).with_file(LOCAL, ORIGINAL).with_file("far/a", "");
        home.install("--no-statusline");
        home.install("--scope local --concise --replace-style");
        let edit = |text: &str| if is_edited { text.replacen("{ ", "{ \"a\": 1, ", 1) } else { text.to_owned() };
        home.write(LOCAL, edit(&home.read(LOCAL)));
        fs::rename(home.path("project"), home.path(place)).unwrap();
        if place.contains('/') {
            home.in_folder("", "uninstall --yes").ok().says("If you moved that project");
        }
        home.in_folder(from, "uninstall --yes").ok();
        assert_eq!(home.read(&format!("{place}/.claude/settings.local.json")), edit(ORIGINAL));
        assert!(home.files("ctx/receipts").is_empty());
    }
}

#[test]
fn another_clones_committed_entries_are_not_taken_for_a_renamed_projects() {
    let home = Home::new();
    home.install("--scope project");
    let committed = home.read("project/.claude/settings.json");
    fs::remove_dir_all(home.path("project")).unwrap();
    home.write("clone/.claude/settings.json", &committed);
    home.in_folder("", "uninstall --yes --purge").ok();
    assert_eq!(home.read("clone/.claude/settings.json"), committed);
}

#[test]
fn a_home_below_a_folder_named_like_a_package_manager_keeps_its_own_binary() {
    for name in ["snap/me", "scoop/apps/me", "Cellar"] {
        let outer = Home::new();
        let inner = outer.path(name);
        fs::create_dir_all(&inner).unwrap();
        let home =
            ["HOME", "USERPROFILE"].iter().fold(outer, |home, name| home.with_variable(name, inner.to_str().unwrap()));
        home.install("");
        let placed = inner.join(BINARY);
        let update = run(home.command(&placed).args(["update", "--rollback"]), "").fails();
        assert!(!update.stderr.contains("belongs to a package manager"), "{update:?}");
        home.ctx("uninstall --yes --purge").ok();
        assert!(!placed.exists());
    }
}

#[test]
fn what_is_unset_in_the_config_is_undone_by_the_next_install() {
    let home = Home::with_settings(OWN_LINE);
    home.install("");
    let plain = home.json(SETTINGS);
    for (flag, key) in [("--concise", "concise"), ("--checkpoint", "presets"), ("--bar", "bar.replace")] {
        home.install(flag);
        assert_ne!(home.json(SETTINGS), plain);
        home.ctx(&format!("config unset {key}")).ok().says("Run `ctx install`");
        home.install("");
        assert_eq!(home.json(SETTINGS), plain, "{key}");
    }
    home.ctx("uninstall --yes --purge").ok();
    assert!(!home.path(CONFIG).exists());
}

/// Puts this build, with a higher version in it, where ctx lives.
#[cfg(not(target_os = "macos"))]
fn place_a_newer_ctx(home: &Home) -> Vec<u8> {
    let (own, mut program) = (env!("CARGO_PKG_VERSION"), fs::read(crate::support::CTX).unwrap());
    for at in memchr::memmem::find_iter(&program.clone(), own) {
        program[at] = b'9';
    }
    system::write_executable(&home.path(BINARY), &program);
    program
}

#[test]
#[cfg(not(target_os = "macos"))] // It runs no program that was changed after signing.
fn an_older_binary_says_so_and_asks() {
    let home = Home::with_settings(OWN_LINE);
    home.install("");
    let newer = place_a_newer_ctx(&home);
    let is_still_there = || fs::read(home.path(BINARY)).unwrap() == newer;
    for command in ["install --host claude", "install --refresh"] {
        home.ctx(command).fails().says(&format!("Downgrade ~/{BINARY} from ctx 9.")).says("--yes");
    }
    #[cfg(unix)] // A pseudo-terminal.
    {
        let mut terminal = crate::support::terminal::Terminal::start(&home, "install --refresh");
        assert_eq!(terminal.answer("older ctx? [y/N]", "\r").finish().0, Some(1));
    }
    let event = Conversation::new(&home).event("session-start-startup", json!({}));
    run(
        home.command(crate::support::CTX)
            .args(["hook", "claude", "--plugin"])
            .env("CLAUDE_CONFIG_DIR", home.path("work")),
        event,
    )
    .says("added its status line");
    assert!(is_still_there());
    home.install("").says("Downgrade");
    assert!(!is_still_there());
}

#[test]
fn an_uninstall_that_cannot_read_one_file_goes_on_with_the_rest() {
    let home = Home::with_settings("{}").with_file(".codex/config.toml", "");
    home.ctx("install --yes --host claude --host codex").ok();
    home.write(SETTINGS, home.read(SETTINGS) + "}");
    home.ctx("uninstall --yes --purge").fails().says("could not parse").says("Nothing is purged");
    assert!(!home.path(".codex/hooks.json").exists() && !home.path(".claude/skills").exists());
    assert!(home.path(BINARY).exists());
}

#[test]
fn an_uninstall_that_cannot_write_one_file_goes_on_and_lists_what_is_left() {
    let home = Home::with_settings("{}").with_file(".codex/config.toml", "");
    home.ctx("install --yes --host claude --host codex").ok();
    // The writer cannot make its temporary file.
    home.write(".claude/.settings.json.ctx-tmp/in the way", "");
    let left = &format!(
        "what is left:\n  Back up and edit ~/.claude/settings.json\n  Delete ~/ctx/receipts, ~/ctx/backups\n  Delete ~/{BINARY}\n"
    );
    home.ctx("uninstall --yes --purge").fails().says("could not write").says(left);
    assert!(!home.path(".codex/hooks.json").exists() && !home.path(".claude/skills").exists());
    fs::remove_dir_all(home.path(".claude/.settings.json.ctx-tmp")).unwrap();
    home.ctx("uninstall --yes --purge").ok();
    assert!(home.read(SETTINGS) == "{}" && !home.path("ctx").exists());
}

#[test]
fn a_restore_does_not_make_a_project_under_its_old_name() {
    let home = Home::new().with_file(LOCAL, OWN_LINE);
    home.install("--scope local");
    fs::rename(home.path("project"), home.path("renamed")).unwrap();
    home.in_folder("renamed", "backup restore 1 --yes").fails().says("project is gone").says("000001.json");
    assert!(!home.path("project").exists());
}

#[test]
fn a_folder_made_for_two_scopes_goes_with_the_last_of_them() {
    for scopes in [["project", "local"], ["local", "project"]] {
        let home = Home::new();
        scopes.iter().for_each(|scope| drop(home.install(&format!("--scope {scope}"))));
        scopes.iter().for_each(|scope| drop(home.ctx(&format!("uninstall --yes --scope {scope}")).ok()));
        assert!(!home.path("project/.claude").exists());
    }
}

#[test]
fn a_new_project_under_a_renamed_ones_name_does_not_take_its_receipt() {
    let own = r#"{"outputStyle": "Mine"}"#;
    for new_file in ["project/README.md", "project/.claude/settings.json", LOCAL] {
        let home = Home::new().with_file(LOCAL, own);
        home.install("");
        home.install("--scope local --concise --replace-style");
        fs::rename(home.path("project"), home.path("renamed")).unwrap();
        home.write(new_file, "{}");
        home.install("--scope local");
        home.uninstall();
        assert_eq!(home.read("renamed/.claude/settings.local.json"), own, "{new_file}");
        assert_eq!((home.files("project").len(), home.read(new_file)), (1, "{}".to_owned()));
    }
}

#[test]
fn a_copy_that_takes_a_projects_place_keeps_its_receipt() {
    let own = r#"{"outputStyle": "Mine"}"#;
    let home = Home::new().with_file(LOCAL, own);
    home.install("");
    home.install("--scope local --concise --replace-style");
    fs::rename(home.path("project"), home.path("project.bak")).unwrap();
    system::copy(&home.path("project.bak"), &home.path("project"));
    home.uninstall();
    assert_eq!(home.read(LOCAL), own);
}

#[test]
fn a_purge_that_finds_only_the_plugin_leaves_no_lock() {
    let home = Home::new();
    home.install("");
    for folder in ["ctx", ".local"] {
        fs::remove_dir_all(home.path(folder)).unwrap();
    }
    home.write(SETTINGS, "{}");
    home.ctx("uninstall --yes --purge").ok();
    assert!(!home.path("ctx").exists() && !home.path(".claude/skills").exists());
}
