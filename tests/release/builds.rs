//! Two really different builds, as `scripts/test-release` makes them. Both demand a signature.
//!
//! In the folder that `CTX_TEST_BUILDS` names, `old` is this version's release, `new` is 99.0.0 with another hook
//! entry and another skill, and `unsigned` and `forged` are `new` without the right signature.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::home::{Home, SESSION_START, SETTINGS, VERSION, feed, run, start, text, tool};
use crate::server::{Server, archive_name};

const NEW: &str = "99.0.0";

pub fn folder(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CTX_TEST_BUILDS").expect("run this test with scripts/test-release")).join(name)
}

/// The binary of a release, in the home's temporary folder.
pub fn unpacked(home: &Home, release: &str, version: &str) -> PathBuf {
    // Unpacked by another process, for the reason that `write_script` gives.
    let archive = fs::read(folder(release).join(archive_name(version))).unwrap();
    feed(home.command("tar").args(["-xzf", "-"]).current_dir(home.temporary()), archive).succeeds("");
    home.temporary().join(crate::home::BINARY_NAME)
}

fn with_the_old_build() -> Home {
    let home = Home::new();
    run(home.command(unpacked(&home, "old", VERSION)).args(["install", "--yes"])).succeeds("Installed");
    home
}

fn version(home: &Home) -> String {
    run(&mut home.ctx(&["--version"])).stdout.trim().replace("ctx ", "")
}

#[test]
#[ignore = "needs two builds"]
fn an_update_brings_entries_and_plugin_along_and_so_does_a_rollback() {
    let (home, new, old) = (with_the_old_build(), Server::of_folder(&folder("new")), Server::of_folder(&folder("old")));
    let skill = home.path.join(".claude/skills/ctx/commands/status.md");
    let edit = |text: String| text.replacen('{', "{\r\n\t\"model\": \"mine\",", 1);
    fs::write(home.settings(), edit(text(&home.settings()))).unwrap();
    let before = (text(&home.settings()), text(&skill));

    home.update(&new.url, &[]).succeeds("checksum and signature verified");
    assert_eq!(version(&home), NEW);
    assert!(text(&home.settings()) != before.0 && text(&skill).contains("New in 99"));
    home.update("", &["--rollback"]).succeeds(&format!("from {NEW} to {VERSION}"));
    assert_eq!((text(&home.settings()), text(&skill)), before);
    home.update("", &["--rollback"]).succeeds(&format!("from {VERSION} to {NEW}"));

    home.update(&old.url, &[]).succeeds("newer than the release");
    assert_eq!(version(&home), NEW);
    home.update(&old.url, &["--force"]).succeeds("Replaced");
    assert_eq!(version(&home), VERSION);

    run(&mut home.ctx(&["uninstall", "--yes", "--purge"])).succeeds("Uninstalled");
    assert_eq!(text(&home.settings()), edit(SETTINGS.to_owned()));
}

#[test]
#[ignore = "needs two builds"]
fn a_build_with_a_key_takes_only_what_was_signed_with_it_under_that_name() {
    let (home, renamed) = (with_the_old_build(), Server::new());
    renamed.publish(NEW, &fs::read(folder("old").join(archive_name(VERSION))).unwrap());
    for server in [Server::of_folder(&folder("unsigned")), Server::of_folder(&folder("forged")), renamed] {
        home.update(&server.url, &["--force"]).fails("could not verify the signature");
        assert_eq!(version(&home), VERSION);
    }
}

#[test]
#[ignore = "needs two builds"]
fn the_address_of_the_build_reaches_the_updater_and_the_installers() {
    // The script gives the builds an address that is refused, so that it shows without being asked for.
    let (home, address) = (with_the_old_build(), "ftp://127.0.0.1/releases");
    home.update("", &[]).fails(&format!("{address} is not HTTPS"));
    let skills = home.path.join(".claude/skills/ctx/scripts/install.sh");
    for installer in [folder("old").join("install.sh"), folder("old").join("install.ps1"), skills] {
        assert!(text(&installer).contains(&format!("'{address}'")), "{installer:?}");
    }
}

#[test]
#[ignore = "needs two builds"]
fn hooks_fire_undisturbed_through_updates_and_kills() {
    let (home, new) = (with_the_old_build(), Server::of_folder(&folder("new")));
    let settings: serde_json::Value = serde_json::from_str(&text(&home.settings())).unwrap();
    let entry = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    let (shell, flags): (_, &[_]) =
        if cfg!(windows) { (tool("pwsh"), &["-NoProfile", "-Command"]) } else { (tool("sh"), &["-c"]) };
    let is_done = AtomicBool::new(false);
    let fire = || {
        let mut count = 0;
        while !is_done.load(Ordering::Relaxed) {
            let event = SESSION_START.replace("\"s\"", &format!("\"s{count}\""));
            let ran = feed(home.command(&shell).args(flags).arg(entry), event);
            // Windows has no binary between two renames, and the entry is then silent.
            ran.succeeds(if cfg!(windows) { "" } else { "additionalContext" });
            assert_eq!(ran.stderr, "");
            count += 1;
        }
        count
    };
    let update_and_kill = || {
        let started = Instant::now();
        home.update(&new.url, &[]).succeeds("Replaced");
        let whole = started.elapsed();
        for twelfths in 1..=12 {
            if version(&home) == NEW {
                home.update("", &["--rollback"]).succeeds("Rolled");
            }
            assert_eq!(version(&home), VERSION);
            let mut update = start(home.ctx(&["update"]).env("CTX_RELEASE_URL", &new.url));
            std::thread::sleep(whole * twelfths / 12);
            // The output ends only when a refresh that it has started is over too.
            update.kill().and_then(|()| update.wait_with_output()).unwrap();
        }
        home.update(&new.url, &["--force"]).succeeds("verified");
        assert_eq!(version(&home), NEW);
    };
    std::thread::scope(|scope| {
        let (hooks, updates) = (scope.spawn(fire), scope.spawn(update_and_kill).join());
        is_done.store(true, Ordering::Relaxed);
        assert!(hooks.join().unwrap() > 12 && updates.is_ok());
    });
}
