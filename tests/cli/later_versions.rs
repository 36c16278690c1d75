//! What a later ctx has stored or installed survives this one.

use serde_json::{Value, json};

use crate::support::{BINARY, CONFIG, HOOK, Home, SETTINGS};

const CHOICES: &str = "ctx/ctx-choices.json";
const PLUGIN_RECEIPT: &str = ".claude/skills/ctx/.ctx-files.json";

fn receipt(home: &Home, extension: &str) -> String {
    let mut receipts = home.files("ctx/receipts").into_keys();
    receipts.find(|path| path.extension().unwrap() == extension).unwrap().to_str().unwrap().to_owned()
}

fn edit(home: &Home, file: &str, change: impl FnOnce(&mut Value)) {
    let mut value = home.json(file);
    change(&mut value);
    home.write(file, format!("{value:#}"));
}

#[test]
fn unknown_fields_and_claims_are_kept_when_a_record_is_saved_again() {
    let home = Home::with_settings("{}");
    home.install("--recall --host opencode");
    let records = [&receipt(&home, "json"), &receipt(&home, "files"), CHOICES, PLUGIN_RECEIPT].map(str::to_owned);
    let trim = json!({"item": "agent:a", "pointer": "/a", "value": 1, "is_member": false, "later": 2});
    edit(&home, &records[0], |receipt| {
        receipt["later_claims"] = json!(["later", "recall_permission"]);
        receipt["trims"] = json!([trim]);
    });
    records.iter().for_each(|file| edit(&home, file, |record| record["later"] = json!({"a": [1]})));
    let before = records.each_ref().map(|file| home.read(file));
    for file in [".claude/skills/ctx/commands/status.md", ".config/opencode/plugins/ctx.ts"] {
        std::fs::remove_file(home.path(file)).unwrap();
    }

    home.install("--recall=false --host opencode");
    for (file, before) in records.iter().zip(before) {
        assert_ne!(home.read(file), before, "{file} was saved again");
        assert_eq!(home.json(file)["later"], json!({"a": [1]}), "{file}");
        assert_eq!(home.read(file).matches("\"version\"").count(), 1);
    }
    let receipt = home.json(&records[0]);
    assert_eq!([&receipt["later_claims"], &receipt["trims"]], [&json!(["later"]), &json!([trim])]);
}

#[test]
fn a_site_whose_receipt_has_a_later_version_is_not_touched() {
    for (host, record) in [("claude", "json"), ("claude", PLUGIN_RECEIPT), ("opencode", "files")] {
        let home = Home::with_settings("{}");
        home.ctx(&format!("install --yes --host {host}")).ok();
        let file = if record == PLUGIN_RECEIPT { record.to_owned() } else { receipt(&home, record) };
        edit(&home, &file, |receipt| receipt["version"] = 2.into());
        let files = home.files("");

        home.ctx(&format!("install --yes --host {host} --checkpoint")).fails().says("later release").says("ctx update");
        home.ctx("install --refresh").ok();
        home.ctx("uninstall --yes --purge").fails().says("later release");
        if record == "json" {
            home.ctx("backup restore 1 --yes").fails().says("later release");
        }
        assert_eq!(home.complaints(), ["later-version"]);
        assert_eq!(home.files(""), files);
    }
}

#[test]
fn nothing_is_purged_while_an_unknown_host_is_installed() {
    let home = Home::with_settings("{}");
    home.install("--host opencode");
    edit(&home, &receipt(&home, "files"), |receipt| {
        receipt["site"] = json!({"host": "later", "scope": "user", "path": home.path(".later/ctx.ts")});
    });
    home.ctx("uninstall --yes --purge --host claude").ok().says("Nothing is purged");
    assert_eq!(home.read(SETTINGS), "{}");
    assert!(home.path(BINARY).exists());
}

#[test]
fn choices_in_a_later_format_are_not_replaced() {
    let home = Home::with_settings("{}").with_file(CHOICES, r#"{"version": 2}"#);
    home.install("--recall");
    assert_eq!(home.read(CHOICES), r#"{"version": 2}"#);
}

#[test]
fn the_hooks_of_a_later_ctx_stay_through_an_install() {
    let home = Home::with_settings("{}");
    home.install("--no-token-reminder");
    edit(&home, SETTINGS, |settings| {
        let hooks = &mut settings["hooks"];
        let entry = home.our_hook();
        hooks["SessionEnd"] = json!([{"hooks": [entry]}]);
        hooks["PreCompact"].as_array_mut().unwrap().push(json!({"matcher": "auto", "hooks": [entry]}));
        hooks["Stop"][0]["hooks"][0]["async"] = true.into();
        hooks["SessionStart"][0]["hooks"][0] =
            json!({"type": "command", "command": HOOK.replace("claude", "claude --later"), "timeout": 5});
    });
    let shared = home.read(SETTINGS);
    home.install("");
    home.ctx("install --refresh").ok();
    assert_eq!(home.read(SETTINGS), shared);
    assert_eq!(home.complaints(), [""; 0]);

    home.replace(SETTINGS, " --later", "");
    home.uninstall();
    assert_eq!(home.json(SETTINGS), json!({}));
}

#[test]
fn a_value_that_is_skipped_undoes_nothing() {
    let home = Home::with_settings("{}");
    home.install("--concise --checkpoint");
    let settings = home.read(SETTINGS);
    let config = "concise = \"later\"\ncheckpoint = \"later\"\n";
    home.write(CONFIG, config);
    home.install("");
    assert_eq!([home.read(SETTINGS), home.read(CONFIG)], [settings, config.to_owned()]);
}
