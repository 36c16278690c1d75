//! One folder under two names is one home and one project: through a link, as `/tmp` and `/var` are on macOS, or in
//! another case where the disk ignores it.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{CTX, Conversation, Home, Output, SETTINGS, run};

const OWN: &str = "{\n\t\"model\": \"opus\" }";

/// Runs `test` in a new home for each other name that a home can have here, once in each order.
fn under_two_names(test: impl Fn(&Home, &Path, &Path)) {
    let in_capitals = |home: &Path| Some(home.with_file_name(home.file_name()?.to_ascii_uppercase()));
    for rename in [link_to, in_capitals] {
        for is_real_first in [true, false] {
            let home = Home::with_settings(OWN);
            let real: PathBuf = home.path("").components().collect();
            match rename(&real).filter(|other| other.exists()) {
                Some(other) if is_real_first => test(&home, &real, &other),
                Some(other) => test(&home, &other, &real),
                None => {}
            }
        }
    }
}

#[cfg(unix)]
fn link_to(home: &Path) -> Option<PathBuf> {
    let link = home.with_file_name("link");
    std::os::unix::fs::symlink(home, &link).unwrap();
    Some(link)
}

/// A link needs a privilege here.
#[cfg(windows)]
fn link_to(_home: &Path) -> Option<PathBuf> {
    None
}

/// Runs ctx in `folder` of the home, which goes by `name`.
#[track_caller]
fn ctx(home: &Home, name: &Path, folder: &str, arguments: &str) -> Output {
    let mut command = home.command(CTX);
    command.env("HOME", name).env("USERPROFILE", name).env("CTX_HOME", name.join("ctx"));
    run(command.current_dir(name.join(folder)).args(arguments.split(' ')), "").ok()
}

#[test]
fn what_was_set_up_under_one_name_is_known_and_undone_under_the_other() {
    under_two_names(|home, first, second| {
        let installs = ["--host claude", "--host claude --scope local", "--host pi", "--host copilot"];
        let install = |name| {
            installs.iter().for_each(|flags| drop(ctx(home, name, "project", &format!("install --yes {flags}"))));
            ctx(home, name, "project", "backup create");
            ["ctx/receipts", "ctx/backups", "ctx/auto-setup"].map(|it| home.files(it).into_keys().collect::<Vec<_>>())
        };
        assert_eq!(install(first), install(second));
        ctx(home, second, "project", "uninstall --yes");
        assert_eq!(home.read(SETTINGS), OWN);
        for folder in ["ctx/receipts", ".pi", ".copilot", "project"] {
            assert_eq!(home.files(folder), Default::default(), "{folder}");
        }
    });
}

#[test]
fn a_limit_that_was_set_under_one_name_is_undone_under_the_other() {
    under_two_names(|home, first, second| {
        ctx(home, first, "project", "limit 150k --yes --host claude --scope local");
        assert_eq!(home.files("project").len(), 1);
        ctx(home, second, "project", "limit --undo --yes --host claude --scope local");
        assert_eq!(home.files("project"), Default::default());
    });
}

fn converse_in(home: &Home, id: &str, project: &Path) {
    let mut conversation = Conversation::named(home, id);
    conversation.extra = json!({"cwd": project});
    conversation.prompt();
    conversation.step(50_000);
}

#[test]
fn a_conversation_that_began_under_one_name_is_the_folders_under_the_other() {
    under_two_names(|home, first, second| {
        converse_in(home, "one", &first.join("project"));
        assert_eq!(ctx(home, second, "project", "status --json").json()["session_id"], "one");
    });
}

#[test]
fn names_that_differ_in_case_are_two_projects_only_where_the_disk_tells_them_apart() {
    let home = Home::new();
    let are_two = std::fs::create_dir(home.path("PROJECT")).is_ok();
    converse_in(&home, "one", &home.path("project"));
    assert_eq!(home.in_folder("PROJECT", "status --json").stdout.contains("\"one\""), !are_two);
}

/// Gemini CLI reads no project settings there, so a value that ctx has proposed for the user's file is not overruled.
#[test]
fn the_home_is_no_project_under_its_other_name() {
    under_two_names(|home, first, _| {
        home.write(".gemini/settings.json", r#"{"model": {"compressionThreshold": 0.4}}"#);
        home.write(SETTINGS, r#"{"autoCompactWindow": 500000}"#);
        for host in ["gemini", "claude"] {
            let said = ctx(home, first, "", &format!("limit 150k --yes --host {host}"));
            assert!(!said.stdout.contains("overrule"), "{said:?}");
        }
        assert_ne!(home.json(".gemini/settings.json")["model"]["compressionThreshold"], 0.4);
        assert_ne!(home.json(SETTINGS)["autoCompactWindow"], 500_000);
    });
}
