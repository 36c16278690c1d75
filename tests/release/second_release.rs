//! From the real 0.2.0 to this version and back.

use crate::home::{VERSION, text, write};
use crate::user::{NOTES, User};

const SECOND: &str = "0.2.0";
const CODEX: &str = ".codex/config.toml";
const OWN_CODEX: &str = "# mine\nmodel = \"gpt-5.5\"\n";

fn user_of_the_second_release() -> User {
    let user = User::of(SECOND);
    user.uses_the_second_release();
    user
}

/// Has updated, set a limit in a file that 0.2.0 knows and in one that it does not, and set up a later host.
fn user_of_what_is_new() -> User {
    let user = user_of_the_second_release();
    user.updates();
    write(&user.file(CODEX), OWN_CODEX);
    user.ctx("limit 250k --yes --host claude --host codex").succeeds("");
    user.ctx("install --yes --host pi").succeeds("Installed");
    user
}

#[track_caller]
fn uninstalls_exactly(user: &User) {
    user.ctx("uninstall --yes --purge").succeeds("Uninstalled");
    assert_eq!(text(&user.file(CODEX)), OWN_CODEX);
    std::fs::remove_file(user.file(CODEX)).unwrap();
    user.is_left_with_their_own();
    assert!(!user.file("ctx").exists());
}

#[test]
#[ignore = "needs an earlier release"]
fn settings_trims_notes_and_backups_survive_the_update() {
    let mut user = user_of_the_second_release();
    let backups = user.backups();
    user.updates();
    user.has_everything(&backups);
    user.ctx("notes show").succeeds(NOTES);
    user.ctx("config get earlier_messages").succeeds("false");

    user.edits_the_settings("after");
    assert!(text(&user.home.settings()).contains("Agent(one)"));
    user.ctx("trim --undo --yes --item agent:one").succeeds("");
    assert!(!text(&user.home.settings()).contains("Agent(one)"));
    user.ctx("uninstall --yes").succeeds("Uninstalled");
    user.is_left_with_their_own();
}

#[test]
#[ignore = "needs an earlier release"]
fn a_rollback_gives_back_the_setup_from_before_the_update() {
    user_of_the_second_release().updates_and_rolls_back_with_nothing_lost();
}

#[test]
#[ignore = "needs an earlier release"]
fn a_rollback_names_what_stays_and_the_way_back_finds_all_of_it() {
    let mut user = user_of_what_is_new();
    let (setup, backups) = (user.setup(), user.backups());
    let rolled = user.ctx("update --rollback");
    rolled.succeeds(
        "ctx 0.2.0 cannot undo these, so they stay as they are:
  a limit of 250k in ~/.claude/settings.json (but an uninstall puts it back)
  the plugin for pi, which goes silent: ~/.pi/agent/extensions/ctx.ts
  a limit of 250k in ~/.codex/config.toml
",
    );
    user.ctx("--version").succeeds(SECOND);
    user.has_everything(&backups);

    user.ctx("update --rollback").succeeds(&format!("to {VERSION}"));
    assert_eq!(user.setup(), setup);
    user.edits_the_settings("meanwhile");
    user.ctx("limit --undo --yes").succeeds("");
    assert!(!text(&user.home.settings()).contains("autoCompactWindow"));
    uninstalls_exactly(&user);
}

#[test]
#[ignore = "needs an earlier release"]
fn what_a_purge_by_the_second_release_leaves_can_still_be_undone() {
    let mut user = user_of_what_is_new();
    user.ctx("update --rollback").succeeds("cannot undo");
    user.edits_the_settings("meanwhile");
    user.ctx("uninstall --yes --purge").succeeds("Uninstalled");
    assert!(!text(&user.home.settings()).contains("autoCompactWindow"));
    assert_ne!(text(&user.file(CODEX)), OWN_CODEX);

    crate::home::run(user.home.command(crate::home::BUILT).args(["install", "--yes"])).succeeds("Installed");
    uninstalls_exactly(&user);
}

#[test]
#[ignore = "needs an earlier release"]
fn a_config_key_that_the_second_release_refuses_is_named_and_kept() {
    let user = user_of_the_second_release();
    user.updates();
    user.ctx("config set notices.countdown never").succeeds("");
    let rolled = user.ctx("update --rollback");
    rolled.succeeds("hooks use the defaults");
    assert!(rolled.stderr.contains("notices.countdown"), "{rolled:#?}");
    user.ctx("update --rollback").succeeds(&format!("to {VERSION}"));
    user.ctx("config get notices.countdown").succeeds("never");
}
