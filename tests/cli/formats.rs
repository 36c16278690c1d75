//! What each release stored still opens. `tests/formats/<version>` is a home folder as that format left it.

use std::path::Path;

use serde_json::json;

use crate::support::{Conversation, Home, SETTINGS};

/// The fixture, moved to a scratch home. Names and contents that depend on a path are adjusted.
fn stored(version: &str) -> Home {
    let home = Home::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(version);
    crate::support::run(home.command("cp").arg("-R").arg(source.join(".")).arg(home.path("")), "").ok();
    std::fs::rename(home.path("claude"), home.path(".claude")).unwrap();
    for file in home.files("ctx").into_keys() {
        let text = std::fs::read_to_string(&file).unwrap();
        std::fs::write(file, text.replace("/home/user/", home.path("").to_str().unwrap())).unwrap();
    }
    let key = format!("{:x}", <sha2::Sha256 as sha2::Digest>::digest(home.path(SETTINGS).to_str().unwrap()));
    std::fs::rename(home.path("ctx/receipts/settings.json"), home.path(&format!("ctx/receipts/{}.json", &key[..16])))
        .unwrap();
    home
}

#[test]
fn version_1_opens_whole() {
    let home = stored("1");
    assert_eq!(home.ctx("config get providers.cost.session_budget").stdout, "10.0\n");
    home.ctx("backup list").ok().says("before install");

    let conversation = Conversation::new(&home);
    let status = conversation.status();
    assert_eq!([&status["tokens"], &status["limit"], &status["tool_calls"]], [83_501, 167_000, 1]);
    assert_eq!(conversation.batch("call", ""), "", "the call is known");
    assert_eq!(conversation.send("session-start-resume", json!({})), "", "the guidelines are known");
    home.ctx("doctor").says("the status line last ran");

    let original = home.read("ctx/backups/000001.json");
    home.uninstall();
    assert_eq!((home.read(SETTINGS), home.files(".claude").len()), (original, 1));
    home.ctx("uninstall --yes --purge").ok();
    assert_eq!(home.read(".profile"), "# mine\n");
    assert!(!home.path("ctx").exists(), "{:#?}", home.files("ctx").keys());
}

#[test]
fn version_1_is_refreshed_and_then_uninstalled_exactly() {
    let home = stored("1");
    let original = home.read("ctx/backups/000001.json");
    home.ctx("install --refresh").ok();
    assert!(home.path(".claude/skills/ctx/hooks/register.ts").exists());
    assert_eq!(home.json(SETTINGS)["hooks"]["PreCompact"], home.json(SETTINGS)["hooks"]["Stop"]);
    assert_eq!(home.complaints(), [""; 0]);
    home.ctx("uninstall --yes --purge").ok();
    assert_eq!((home.read(SETTINGS), home.files(".claude").len(), home.path("ctx").exists()), (original, 1, false));
}

#[test]
fn a_receipt_keeps_later_claims_where_the_first_release_does_not_look() {
    let home = Home::new();
    home.install("--checkpoint --recall");
    let receipt = home.files("ctx/receipts").into_keys().find(|path| path.extension().unwrap() == "json").unwrap();
    let receipt = home.json(receipt.to_str().unwrap());
    assert_eq!(
        [&receipt["claims"], &receipt["later_claims"]],
        [&json!(["notes_permission"]), &json!(["recall_permission"])]
    );
}
