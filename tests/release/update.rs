//! `ctx update`, with this build as its own release. `builds.rs` has two different ones.

use std::fs;
use std::sync::LazyLock;

use crate::home::{BUILT, Home, SESSION_START, SETTINGS, VERSION, feed, run, start, text, write};
use crate::server::{Reply, Server, archive_name, pack};

static OLD: LazyLock<Vec<u8>> = LazyLock::new(|| fs::read(BUILT).unwrap());
/// Bytes after its end do not change what a program does.
static NEW: LazyLock<Vec<u8>> = LazyLock::new(|| [&OLD[..], b"released"].concat());
static ARCHIVE: LazyLock<Vec<u8>> = LazyLock::new(|| pack(&NEW));

fn releasing(version: &str, archive: &[u8]) -> Server {
    let server = Server::new();
    server.publish(version, archive);
    server
}

fn has(home: &Home, binary: &[u8]) -> bool {
    fs::read(home.program()).unwrap() == binary
}

#[test]
fn install_hook_update_rollback_and_purge_while_a_copy_runs() {
    let (home, server) = (Home::installed(), releasing(VERSION, &ARCHIVE));
    let skill = home.path.join(".claude/skills/ctx/commands/setup.md");
    fs::remove_file(&skill).unwrap();
    home.update(&server.url, &["--rollback"]).fails("no previous version");

    // It waits for its release for as long as the test lasts.
    let stalling = Server::new();
    stalling.set("manifest.json", Reply::Stalled(vec![0; 9].into()));
    let mut running = start(home.ctx(&["update"]).env("CTX_RELEASE_URL", &stalling.url));
    home.update(&server.url, &["--force"]).succeeds("Reinstalled");
    assert!(has(&home, &NEW) && skill.exists());
    feed(&mut home.ctx(&["hook", "claude"]), SESSION_START).succeeds("additionalContext");
    running.kill().and_then(|()| running.wait()).unwrap();

    // The second reinstall does not take the place of the way back.
    home.update(&server.url, &["--force"]).succeeds("Reinstalled");
    home.update("", &["--rollback"]).succeeds("Rolled ctx back");
    assert!(has(&home, &OLD));

    run(&mut home.ctx(&["uninstall", "--yes", "--purge"])).succeeds("Uninstalled");
    assert_eq!(text(&home.settings()), SETTINGS);
    assert_eq!(fs::read_dir(home.path.join(".local/bin")).unwrap().count(), 0);
    assert!(!home.path.join("ctx/previous").exists());
}

#[test]
fn nothing_is_downloaded_for_a_check_or_for_a_release_that_is_not_newer() {
    let (home, server) = (Home::installed(), Server::new());
    for (version, flags, saying) in [
        ("99.0.0", &["--check"][..], "ctx 99.0.0 is available"),
        (VERSION, &["--check"], "up to date"),
        (VERSION, &[], "up to date"),
        ("0.0.1", &[], "newer than the release"),
    ] {
        server.publish(version, b"");
        home.update(&format!("{}/", server.url), flags).succeeds(saying);
    }
    assert_eq!(server.asked_for(), ["manifest.json"; 4]);
}

#[test]
fn a_bad_release_changes_nothing() {
    let home = Home::installed();
    let (name, archive, settings) = (archive_name("99.0.0"), pack(b"\x7fELF, broken"), text(&home.settings()));
    let refuses = |server: &Server, saying: &str| {
        let ran = home.update(&server.url, &[]);
        ran.fails(saying);
        ran.fails("is still in place");
        assert!(has(&home, &OLD) && text(&home.settings()) == settings, "{saying}");
        assert!(!home.path.join("ctx/previous").exists(), "{saying}");
    };
    let manifest = |asset: &str| {
        Reply::file(format!(r#"{{"schema": 1, "releases": [{{"version": "99.0.0", "assets": [{asset}]}}]}}"#))
    };
    for (file, reply, saying) in [
        ("manifest.json", Reply::Missing, "404"),
        ("manifest.json", Reply::file("<html>"), "could not read"),
        ("manifest.json", Reply::file(vec![b' '; 5 << 20]), "limit of 4 MiB"),
        ("manifest.json", Reply::Redirect("manifest.json".into()), "redirected more than"),
        ("manifest.json", manifest(""), "has no build for"),
        ("manifest.json", manifest(&format!(r#"{{"name":"{name}","url":"{name}","digest":"sha256:0"}}"#)), "not match"),
        ("SHA256SUMS", Reply::Missing, "404"),
        ("SHA256SUMS", Reply::file(""), "could not find the checksum"),
        ("SHA256SUMS", Reply::file(format!("{}  {name}", "0".repeat(64))), "does not match"),
        (&name, Reply::Missing, "404"),
        (&name, Reply::file(pack(b"other")), "does not match"),
        (&name, Reply::CutOff(archive.clone().into()), "could not download"),
    ] {
        let server = releasing("99.0.0", &archive);
        server.set(file, reply);
        refuses(&server, saying);
    }
    refuses(&releasing("99.0.0", b"no archive"), "could not unpack");
    refuses(&releasing("99.0.0", &archive), "does not work here");
    refuses(&releasing("99.0.0", &ARCHIVE), &format!("its binary is {VERSION}"));
}

#[test]
#[cfg(unix)]
fn a_binary_whose_hook_fails_is_refused() {
    let (home, server) = (Home::installed(), releasing("99.0.0", &pack(b"#!/bin/sh\necho ctx 99.0.0; [ $1 != hook ]")));
    home.update(&server.url, &[]).fails("`ctx hook claude` failed");
    assert!(has(&home, &OLD));
}

#[test]
fn the_address_must_be_there_and_be_https() {
    let (home, server) = (Home::installed(), releasing(VERSION, b""));
    if option_env!("CTX_BUILD_RELEASE_URL").is_none_or(str::is_empty) {
        home.update("", &[]).fails("no release address\nhint: get the newer source");
    }
    // The test's own server, by a name that does not count as loopback.
    let unprotected = server.url.replace("127.0.0.1", "0.0.0.0");
    home.update(&unprotected, &[]).fails("is not HTTPS");
    server.set("away/manifest.json", Reply::Redirect(format!("{unprotected}/manifest.json")));
    home.update(&format!("{}/away", server.url), &[]).fails("is not HTTPS");
    assert_eq!(server.asked_for(), ["away/manifest.json"]);

    server.set("near/manifest.json", Reply::Redirect("/manifest.json".into()));
    let proxy = Server::new();
    run(home.ctx(&["update"]).env("CTX_RELEASE_URL", format!("{}/near", server.url)).env("ALL_PROXY", &proxy.url))
        .succeeds("up to date");
    assert!(proxy.asked_for().is_empty());
}

#[test]
#[cfg(debug_assertions)]
fn a_server_that_falls_silent_is_given_up_on() {
    let (home, server) = (Home::new(), releasing("99.0.0", b"archive"));
    server.set(&archive_name("99.0.0"), Reply::Stalled(vec![0; 9].into()));
    run(home.command(BUILT).arg("update").env("CTX_RELEASE_URL", &server.url).env("CTX_TEST_SILENCE_MS", "300"))
        .fails("timeout");
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_or_a_full_disk_at_any_step_leaves_a_whole_binary() {
    let (home, server) = (Home::installed(), releasing(VERSION, &ARCHIVE));
    for fault in ["full:1", "full:3", "kill:1", "kill:2", "kill:3", "kill:4"] {
        let mut update = home.ctx(&["update", "--force"]);
        let ran = run(update.env("CTX_RELEASE_URL", &server.url).env("CTX_TEST_FAULT", fault));
        assert_eq!(ran.code, Some(if fault.starts_with("kill") { 137 } else { 1 }), "{fault}: {ran:?}");
        assert!(has(&home, if fault == "kill:4" { &NEW } else { &OLD }), "{fault}");
    }
    home.update("", &["--rollback"]).succeeds("Rolled ctx back");
    assert!(has(&home, &OLD) && !home.path.join("ctx/previous/incoming").exists());
}

#[test]
fn a_package_managers_binary_is_left_alone() {
    let (home, server) = (Home::installed(), releasing("99.0.0", b""));
    write(&home.path.join(".local/.crates.toml"), "[v1]\n\"ctx-aware 0.1.0 (path+file:///src)\" = [\"ctx\"]\n");
    for flags in [&[][..], &["--force"], &["--rollback"]] {
        home.update(&server.url, flags).fails("hint: update it with `cargo install --force`");
    }
    assert!(server.asked_for().is_empty());
    home.update(&server.url, &["--check"]).succeeds("Get it with `cargo install --force`");
}

#[test]
#[cfg(unix)]
fn homebrews_binary_is_upgraded_by_its_full_name() {
    let home = Home::new();
    let keg = home.temporary().join("Cellar/ctx-aware/1.0.0");
    fs::create_dir_all(keg.join("bin")).unwrap();
    run(home.command("install").arg(BUILT).arg(keg.join("bin"))).succeeds("");
    let update = || run(home.command(keg.join("bin/ctx")).arg("update"));
    update().fails("`brew upgrade ctx-aware`");
    write(&keg.join("INSTALL_RECEIPT.json"), r#"{"source": {"tap": "someone/tools", "spec": "stable"}}"#);
    update().fails("`brew upgrade someone/tools/ctx-aware`");
}

#[test]
fn hooks_and_the_status_line_never_ask_for_a_release() {
    let (home, server) = (Home::new(), releasing("99.0.0", b""));
    for (arguments, saying) in [(&["hook", "claude"][..], "additionalContext"), (&["statusline", "--tee"], "session")] {
        feed(home.command(BUILT).args(arguments).env("CTX_RELEASE_URL", &server.url), SESSION_START).succeeds(saying);
    }
    assert!(server.asked_for().is_empty());
}

#[test]
#[cfg(unix)]
fn a_terminal_gets_a_progress_bar() {
    let (home, server) = (Home::installed(), releasing("99.0.0", &pack(b"#!/bin/sh\necho ctx 99.0.0")));
    let mut update = home.ctx(&["update"]);
    update.env("CTX_RELEASE_URL", &server.url);
    crate::home::on_a_terminal(update).succeeds("####] 0.0 of 0.0 MB");
}

#[test]
fn an_upgrade_by_install_can_be_rolled_back() {
    let home = Home::installed();
    fs::write(home.temporary().join("new"), &*NEW).unwrap();
    // Copied by another process, for the reason that `write_script` gives.
    let new = home.temporary().join(crate::home::BINARY_NAME);
    #[cfg(unix)]
    run(home.command("install").arg(home.temporary().join("new")).arg(&new)).succeeds("");
    #[cfg(not(unix))]
    fs::rename(home.temporary().join("new"), &new).unwrap();
    // The second install replaces nothing, so it does not cost the way back.
    for _ in 0..2 {
        run(home.command(&new).args(["install", "--yes"])).succeeds("");
        assert!(has(&home, &NEW));
    }
    home.update("", &["--rollback"]).succeeds("Rolled ctx back");
    assert!(has(&home, &OLD));
}
