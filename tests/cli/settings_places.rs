//! Where and how a settings file is kept: links, modes, scopes and other folders.

#[cfg(unix)]
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::support::{BINARY, Home, SETTINGS, earlier_line_in, fixture, set_read_only};

fn script_case() -> String {
    fixture("settings/04-script-with-options.json")
}

#[test]
fn a_file_that_ctx_created_goes_unless_something_was_added() {
    let home = Home::new();
    home.install("");
    home.uninstall();
    assert!(!home.path(".claude").exists());

    home.install("");
    home.replace(SETTINGS, "{\n", "{\n  \"model\": \"opus\",\n");
    home.uninstall();
    assert_eq!(home.read(SETTINGS), "{\n  \"model\": \"opus\"\n}\n");
}

#[test]
#[cfg(unix)] // Links.
fn links_stay_and_their_final_target_is_edited() {
    let home = Home::new().with_file("dotfiles/real.json", &script_case());
    fs::create_dir(home.path("dotfiles/claude")).unwrap();
    symlink("dotfiles/claude", home.path(".claude")).unwrap();
    symlink("real.json", home.path("dotfiles/hop.json")).unwrap();
    symlink("../hop.json", home.path(SETTINGS)).unwrap();
    home.install("");
    assert!(home.read("dotfiles/real.json").contains("hook claude"));
    home.uninstall();
    assert_eq!(home.read("dotfiles/real.json"), script_case());
    assert!([".claude", SETTINGS, "dotfiles/hop.json"].iter().all(|link| home.path(link).is_symlink()));
    assert_eq!(home.files("dotfiles").len(), 3);
}

#[test]
#[cfg(unix)] // Links.
fn a_dangling_link_is_refused() {
    let home = Home::new().with_file(".claude/other", "");
    symlink("gone.json", home.path(SETTINGS)).unwrap();
    let files = home.files("");
    home.ctx("install --yes").fails().says("symlink");
    home.uninstall();
    assert_eq!(home.files(""), files);
}

#[test]
fn a_read_only_file_gets_a_snippet_instead() {
    let home = Home::with_settings(&script_case());
    set_read_only(&home.path(SETTINGS), true);
    home.ctx("install --yes").fails().says("read-only").says("+    \"PostToolBatch\": [");
    assert_eq!(home.read(SETTINGS), script_case());
    set_read_only(&home.path(SETTINGS), false);
    home.install("");
    set_read_only(&home.path(SETTINGS), true);
    home.install("").says("already installed");
    home.ctx("uninstall --yes --purge").fails().says("-    \"PostToolBatch\": [");
    assert!(home.path(BINARY).exists());
}

#[test]
#[cfg(unix)] // Modes and owners.
fn mode_and_owner_are_kept() {
    for wanted in [0o600, 0o664] {
        let home = Home::with_settings(&script_case());
        fs::set_permissions(home.path(SETTINGS), fs::Permissions::from_mode(wanted)).unwrap();
        // Only root can give a file away; for anyone else the owner is checked as it is.
        let _ = std::os::unix::fs::chown(home.path(SETTINGS), Some(4321), Some(4321));
        let access = || fs::metadata(home.path(SETTINGS)).map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
        let before = access();
        home.install("");
        assert_eq!(access(), before);
        home.uninstall();
        assert_eq!(access(), before);
    }
}

#[test]
fn claude_config_dir_is_the_only_folder_touched() {
    let home = Home::with_settings("{}").with_file("work/settings.json", &script_case());
    home.install("");
    let (usual, work) = (home.files(".claude"), home.path("work"));
    let home = home.with_variable("CLAUDE_CONFIG_DIR", work.to_str().unwrap());
    home.install("");
    assert!(home.has_hooks("work/settings.json") && home.path("work/skills/ctx").exists());
    home.ctx("uninstall --yes --purge").ok().says("Nothing is purged");
    assert_eq!((home.read("work/settings.json"), home.files(".claude")), (script_case(), usual));
}

#[test]
fn unreadable_and_oversized_files_are_refused_by_name() {
    let unmarked: Vec<u8> = "{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(128), "]".repeat(128));
    for (bytes, cause) in [
        (unmarked, "UTF-16 with no byte order mark"),
        (vec![b' '; (16 << 20) + 1], "16 MiB"),
        (deep.into(), "128 levels"),
        (format!("{{\"a\":[{}1]}}", "1,".repeat(400_000)).into(), "400000"),
    ] {
        let home = Home::new();
        home.write(SETTINGS, &bytes);
        let files = home.files("");
        home.ctx("install --yes").fails().says(cause).says("hint:");
        home.ctx("uninstall --yes").fails();
        assert_eq!(home.files(""), files);
    }
}

#[test]
fn a_projects_own_line_is_left_and_local_scope_chains_it() {
    let project = r#"{"statusLine": {"type": "command", "command": "echo team"}}"#;
    let home = Home::with_settings(&script_case()).with_file("project/.claude/settings.json", project);
    home.install("");
    home.complains_of("statusline-shadowed");
    home.install("--scope local");
    assert!(!home.complaints().contains(&"statusline-shadowed".to_owned()));
    assert_eq!(home.run_line(&home.status_line_in("project/.claude/settings.local.json"), "{}").stdout, "team\n");

    home.replace("project/.claude/settings.local.json", "{\n", "{\n  \"model\": \"opus\",\n");
    home.uninstall();
    assert_eq!(home.read("project/.claude/settings.local.json"), "{\n  \"model\": \"opus\"\n}\n");
    assert_eq!((home.read("project/.claude/settings.json"), home.read(SETTINGS)), (project.to_owned(), script_case()));
}

#[test]
fn a_committed_file_gets_hooks_only_and_they_are_harmless_without_ctx() {
    let home = Home::new();
    home.install("--scope project");
    let settings = home.json("project/.claude/settings.json");
    assert_eq!(settings.as_object().unwrap().keys().collect::<Vec<_>>(), ["hooks"]);
    assert!(!settings.to_string().contains("zoë"));
    let hook = &settings["hooks"]["Stop"][0]["hooks"][0];
    home.run_hook(hook).says("context budget");
    assert!(!home.path(".claude").exists());
    Home::new().run_hook(hook).is_silent();

    // Uninstall finds it from any folder.
    crate::support::run(home.command(crate::support::CTX).args(["uninstall", "--yes"]).current_dir(home.path("")), "")
        .ok();
    assert!(!home.path("project/.claude").exists());
}

#[test]
fn project_scope_in_the_home_folder_is_refused() {
    let home = Home::with_settings("{}");
    let mut install = home.command(crate::support::CTX);
    crate::support::run(install.args(["install", "--yes", "--scope", "project"]).current_dir(home.path("")), "")
        .fails()
        .says("user settings");
}

#[test]
fn a_synced_file_works_and_is_reverted_on_a_machine_without_ctx() {
    let original = script_case().replace("~/bin/footer.sh", "echo footer");
    let first = Home::with_settings(&original);
    first.install("--checkpoint --concise");
    let second = Home::with_settings(&first.read(SETTINGS));
    assert_eq!(second.run_line(&second.status_line(), "{}").ok().stdout, "footer\n");
    second.uninstall();
    assert_eq!(second.read(SETTINGS), original);
}

#[test]
#[cfg(unix)] // Links.
fn a_created_file_that_has_become_a_link_is_emptied_and_not_unlinked() {
    let home = Home::new();
    home.install("");
    fs::rename(home.path(SETTINGS), home.path("real.json")).unwrap();
    symlink("../real.json", home.path(SETTINGS)).unwrap();
    home.uninstall();
    assert_eq!((home.path(SETTINGS).is_symlink(), home.read("real.json")), (true, "{}\n".to_owned()));
}

#[test]
fn a_local_copy_of_the_users_line_follows_it_at_the_next_install() {
    let home = Home::with_settings(&script_case());
    home.install("--scope local");
    home.replace(SETTINGS, "footer.sh", "new.sh");
    home.install("--scope local");
    assert_eq!(earlier_line_in(&home.status_line_in("project/.claude/settings.local.json")).unwrap(), "~/bin/new.sh");
    home.uninstall();
    assert!(!home.path("project/.claude").exists());
}

#[test]
#[cfg(unix)] // Links.
fn the_plugin_leaves_no_trace_in_a_repository_of_dotfiles() {
    let home = Home::new().with_file("dotfiles/skills/mine/SKILL.md", "mine").with_file(SETTINGS, "{}");
    symlink("../dotfiles/skills", home.path(".claude/skills")).unwrap();
    let git = |arguments: &str| home.git(&format!("-C ../dotfiles {arguments}"));
    git("init -q");
    home.install("").says("~/.claude/skills/ctx is inside the git repository ~/dotfiles");
    assert_eq!(git("status --short --untracked-files=all"), "?? skills/mine/SKILL.md\n");
    for file in home.files("dotfiles/skills").keys() {
        assert!(!fs::read_to_string(file).unwrap().contains("zoë"), "{file:?}");
    }
    home.write_program("elsewhere/ctx", "");
    home.write(".claude/skills/ctx/binary", "~/elsewhere/ctx\n");
    home.shell("sh", "sh ../.claude/skills/ctx/scripts/ctx --locate", "").ok().says("home/elsewhere/ctx");
    fs::remove_file(home.path(".claude/skills/ctx/binary")).unwrap();
    home.uninstall();
    assert_eq!(home.files("dotfiles/skills").len(), 1);
}
