//! From the real 0.1.0 to this version and back.

use crate::builds::folder;
use crate::home::{VERSION, text, write};
use crate::server::Server;
use crate::user::{User, files_in};

const FIRST: &str = "0.1.0";

#[test]
#[ignore = "needs an earlier release"]
fn a_rollback_gives_back_the_setup_from_before_the_update() {
    User::of(FIRST).updates_and_rolls_back_with_nothing_lost();
}

#[test]
#[ignore = "needs an earlier release"]
fn the_first_release_uninstalls_exactly_after_new_features_were_used() {
    for is_rollback in [true, false] {
        let mut user = User::of(FIRST);
        user.updates();
        user.uses_the_second_release();
        let backups = user.backups();
        if is_rollback {
            user.ctx("update --rollback").succeeds("Set aside");
        } else {
            user.home.update(&Server::of_folder(&folder(FIRST)).url, &["--force"]).succeeds("Set aside");
        }
        user.ctx("--version").succeeds(FIRST);
        user.has_everything(&backups);
        user.edits_the_settings("meanwhile");
        user.ctx("uninstall --yes --purge").succeeds("Uninstalled");
        user.is_left_with_their_own();
        assert_eq!(files_in(&user.file("ctx")), [].into());
    }
}

#[test]
#[ignore = "needs an earlier release"]
fn what_a_rollback_set_aside_comes_back_with_the_next_update() {
    let mut user = User::of(FIRST);
    user.updates();
    user.uses_the_second_release();
    let (setup, backups) = (user.setup(), user.backups());
    let choices = text(&user.file("ctx/ctx-choices.json"));
    user.ctx("update --rollback").succeeds("Rolled");
    user.ctx("update --rollback").succeeds("Bring back");
    assert_eq!((user.setup(), text(&user.file("ctx/ctx-choices.json"))), (setup, choices));

    user.ctx("update --rollback").succeeds("Rolled");
    user.edits_the_settings("meanwhile");
    user.ctx("config set bar.ascii true").succeeds("");
    user.updates();
    user.has_everything(&backups);
    user.ctx("config get earlier_messages").succeeds("false");
    assert!(text(&user.file("ctx/config.toml")).contains("\nnotify = true"));
    user.ctx("config get bar.ascii").succeeds("true");
    user.ctx("trim --undo --yes --item agent:one").succeeds("");
    user.ctx("uninstall --yes --purge").succeeds("Uninstalled");
    user.is_left_with_their_own();
    assert!(!user.file("ctx").exists());
}

#[test]
#[ignore = "needs an earlier release"]
fn nothing_comes_back_after_an_uninstall() {
    let user = User::of(FIRST);
    user.updates();
    user.uses_the_second_release();
    user.ctx("update --rollback").succeeds("Rolled");
    user.ctx("uninstall --yes").succeeds("Uninstalled");
    user.updates();
    user.is_left_with_their_own();
}

#[test]
#[ignore = "needs an earlier release"]
fn a_config_that_the_first_release_still_refuses_is_named() {
    let user = User::of(FIRST);
    user.updates();
    write(&user.file("ctx/config.toml"), "checkpoint = true\nnotices.cadence = \"EVERY\"\n");
    let rolled = user.ctx("update --rollback");
    rolled.succeeds("hooks use the defaults");
    assert!(rolled.stderr.contains("notices.cadence"), "{rolled:#?}");
    user.ctx("config set notices.cadence every").succeeds("");
    user.ctx("config get presets").succeeds("checkpoint");
}

#[test]
#[ignore = "needs an earlier release"]
fn a_rollback_stops_at_settings_that_it_cannot_prepare_and_can_be_repeated() {
    let user = User::of(FIRST);
    user.updates();
    user.uses_the_second_release();
    let (setup, copilot) = (user.setup(), user.file(".copilot/settings.json"));
    write(&copilot, "{ broken");
    user.ctx("update --rollback").fails(&format!("ctx {VERSION} is still in place"));
    write(&copilot, &setup[&copilot]);
    user.ctx("update --rollback").succeeds(&format!("to {FIRST}"));
    user.updates();
    assert_eq!(user.setup(), setup);
}
