//! Kills, full disks, locks and other writers.

use std::fs;
use std::process::Stdio;

use crate::support::{BINARY, CTX, Home, SETTINGS, fixture, set_modified, wait_until};

fn original() -> String {
    fixture("settings/10-powershell-layout.json")
}

fn installed() -> String {
    let home = Home::with_settings(&original());
    home.install("");
    home.settings()
}

/// Fails each step of `command` in turn, then runs it again. Returns how many steps there were.
#[cfg(debug_assertions)]
fn fail_every_step(fault: &str, command: &str, prepare: impl Fn(&Home), finished: &str) -> usize {
    let (original, installed) = (original(), installed());
    let is_interrupted = |step: &usize| {
        let home = Home::with_settings(&original);
        prepare(&home);
        let mut faulty = home.command(CTX);
        let output =
            crate::support::run(faulty.args(command.split(' ')).env("CTX_TEST_FAULT", format!("{fault}:{step}")), "");
        assert!([&original, &installed].contains(&&home.settings()), "torn at step {step}");
        // Spares the test the wait for a dead run's lock to go stale.
        set_modified(&home.path(".claude/settings.json.lock"), std::time::UNIX_EPOCH).ok();
        home.ctx(command).ok();
        assert_eq!(home.settings(), finished, "after step {step}");
        home.uninstall();
        assert_eq!(home.read(SETTINGS), original, "after step {step}");
        assert_eq!(
            fs::read_dir(home.path(".claude")).unwrap().count(),
            1,
            "litter after step {step}: {:?}",
            home.files(".claude")
        );
        output.code != Some(0)
    };
    (1..).take_while(is_interrupted).count()
}

#[test]
#[cfg(debug_assertions)]
fn an_install_that_fails_at_any_step_is_finished_by_the_next() {
    for fault in ["kill", "full"] {
        assert!(fail_every_step(fault, "install --yes --host claude", |_| (), &installed()) > 40);
    }
}

#[test]
#[cfg(debug_assertions)]
fn an_uninstall_that_fails_at_any_step_is_finished_by_the_next() {
    for fault in ["kill", "full"] {
        assert!(fail_every_step(fault, "uninstall --yes", |home| drop(home.install("")), &original()) > 20);
    }
}

#[test]
#[cfg(unix)] // A limit on the size of files.
fn a_real_write_failure_changes_nothing() {
    let home = Home::with_settings(&original());
    home.shell("sh", &format!("ulimit -f 0; exec '{CTX}' install --yes --host claude"), "")
        .fails()
        .says("could not write");
    assert_eq!(home.read(SETTINGS), original());
}

#[test]
fn twenty_installs_and_uninstalls_at_once_lose_nothing() {
    let (home, states) = (Home::with_settings(&original()), [original(), installed()]);
    let start = |number: usize| {
        let mut command = home.command(CTX);
        command
            .args([["install", "uninstall"][number % 2], "--yes", "--host", "claude"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut children: Vec<_> = (0..20).map(start).collect();
    wait_until("all runs end", || {
        assert!(states.contains(&home.settings()));
        children.iter_mut().all(|child| child.try_wait().unwrap().is_some())
    });
    assert!(children.iter_mut().all(|child| child.wait().unwrap().success()));
    home.uninstall();
    assert_eq!(home.read(SETTINGS), original());
}

#[test]
fn the_hosts_lock_is_waited_for_and_its_change_is_kept() {
    let home = Home::with_settings("{}");
    let lock = home.path(".claude/settings.json.lock");
    fs::create_dir(&lock).unwrap();
    let mut install =
        home.command(CTX).args(["install", "--yes", "--host", "claude"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the step before the settings", || {
        set_modified(&lock, std::time::SystemTime::now()).unwrap();
        home.path(BINARY).exists()
    });
    assert_eq!(home.read(SETTINGS), "{}");
    home.write(SETTINGS, r#"{"model": "opus"}"#);
    fs::remove_dir(&lock).unwrap();
    assert!(install.wait().unwrap().success());
    assert!(home.has_hooks(SETTINGS));
    home.uninstall();
    assert_eq!(home.read(SETTINGS), r#"{"model": "opus"}"#);
}

#[test]
fn a_stale_lock_is_taken_over() {
    let home = Home::with_settings("{}");
    fs::create_dir(home.path(".claude/settings.json.lock")).unwrap();
    home.install("");
    assert!(!home.path(".claude/settings.json.lock").exists());
}
