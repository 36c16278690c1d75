//! The hosts that run ctx from one file that ctx owns. `scripts/e2e` runs the hosts themselves.

use serde_json::{Value, json};

use crate::support::{BINARY, CTX, Conversation, Home, fixture, merged, payload, run};

const FILES: [(&str, &str); 5] = [
    ("copilot", ".copilot/hooks/ctx.json"),
    ("opencode", ".config/opencode/plugins/ctx.ts"),
    ("kilo", ".config/kilo/plugins/ctx.ts"),
    ("pi", ".pi/agent/extensions/ctx.ts"),
    ("cline", ".cline/plugins/ctx.ts"),
];
const SESSION: &str = "8faadedd-bcdb-43fb-8d7e-b61eb90f85ea";

#[test]
fn each_is_found_and_gets_one_file_that_goes_again() {
    for (name, file) in FILES {
        let (home, folder) = (Home::new(), file.rsplitn(3, '/').last().unwrap());
        std::fs::create_dir_all(home.path(folder)).unwrap();
        home.ctx("install --yes").ok();
        assert_eq!(home.files(folder).into_keys().collect::<Vec<_>>(), [home.path(file)]);
        assert_eq!(home.complaints(), [""; 0]);
        home.ctx(&format!("install --yes --host {name}")).ok().says("nothing to change");
        home.ctx(&format!("install --yes --host {name} --scope project")).fails().says("use --scope user");

        std::fs::remove_file(home.path(file)).unwrap();
        home.complains_of("plugin-outdated");
        home.ctx("install --refresh").ok();
        std::fs::remove_file(home.path(BINARY)).unwrap();
        home.complains_of("binary-missing");
        home.ctx("uninstall --yes --purge").ok();
        assert!(home.files("").is_empty() && home.path(folder).read_dir().unwrap().next().is_none());
    }
}

#[test]
fn a_file_of_that_name_that_is_not_ctxs_stays() {
    for (name, file) in FILES {
        let home = Home::new().with_file(file, "mine");
        home.ctx(&format!("install --yes --host {name}")).fails().says("a file that ctx did not write");
        home.ctx("uninstall --yes --purge").ok();
        assert_eq!(home.read(file), "mine");

        std::fs::remove_file(home.path(file)).unwrap();
        home.ctx(&format!("install --yes --host {name}")).ok();
        home.write(file, "changed");
        home.ctx("uninstall --yes --purge").ok().says("stays, because you changed it");
        assert_eq!(home.read(file), "changed");
    }
}

#[test]
fn a_folder_that_was_there_stays_and_another_account_holds_up_a_purge() {
    let home = Home::new();
    let at_work = |arguments: &str| {
        run(home.command(CTX).args(arguments.split(' ')).env("OPENCODE_CONFIG_DIR", home.path("work")), "").ok()
    };
    std::fs::create_dir_all(home.path(".config/opencode/plugins")).unwrap();
    home.ctx("install --yes --host opencode").ok();
    at_work("install --yes --host opencode");
    home.ctx("uninstall --yes --purge").ok().says("Nothing is purged");
    assert!(home.path("work/plugins/ctx.ts").exists() && home.files(".config").is_empty());
    at_work("uninstall --yes --purge");
    assert!(
        home.path(".config/opencode/plugins").exists() && !home.path("work").exists() && !home.path("ctx").exists()
    );
}

#[test]
fn copilots_own_lock_file_does_not_keep_its_settings_from_being_changed() {
    let original = r#"{"statusLine": {"command": "echo mine"}}"#;
    let home = Home::new().with_file(".copilot/settings.json", original).with_file(".copilot/settings.json.lock", "");
    home.ctx("install --yes --host copilot").ok();
    assert_eq!(home.read(".copilot/settings.json").contains("statusline --tee"), cfg!(unix));
    assert_eq!(home.complaints(), [""; 0]);
    home.uninstall();
    assert_eq!((home.read(".copilot/settings.json"), home.files(".copilot").len()), (original.to_owned(), 2));
}

#[test]
fn the_bar_in_copilot_is_never_the_running_total_or_a_subagents_size() {
    let home = Home::new();
    let folder = format!(".copilot/session-state/{SESSION}");
    let tick =
        merged(payload("copilot/statusline"), json!({"session_id": SESSION, "transcript_path": home.path(&folder)}));
    home.feed("statusline", tick.to_string()).ok().says("69%");

    let log = fixture("copilot/events.jsonl");
    home.write(&format!("{folder}/events.jsonl"), &log[..log.find(r#"{"type":"subagent.completed""#).unwrap()]);
    home.feed("statusline", tick.to_string()).ok().says("19%");
    assert_eq!(home.ctx("status --json --session 8faa").ok().json()["host"], "copilot");
}

#[test]
fn copilots_log_gives_the_parent_and_the_subagent_each_their_own_sizes() {
    let home = Home::new()
        .with_file(&format!(".copilot/session-state/{SESSION}/events.jsonl"), &fixture("copilot/events.jsonl"));
    let report = home.ctx("report --json --session 8faa").ok().json();
    let sizes: Value = report["steps"].as_array().unwrap().iter().map(|step| step["tokens"].clone()).collect();
    assert_eq!(sizes, json!([30_000, 30_463, 30_598, 161_000, 20_111, 20_222, 20_333, 20_443, 20_554]));
    assert_eq!([&report["limit"], &report["compactions"], &report["subagents"][0]["tokens"]], [160_000, 1, 7113]);
}

#[test]
fn going_back_takes_the_size_back_with_the_opencode_plugin_of_the_last_release() {
    let home = Home::new();
    let request = |response: Option<(&str, u64)>, prompt: &str| {
        let response = response.map(|(id, input)| json!({"id": id, "input": input, "output": 0, "calls": []}));
        let model =
            json!({"event": "request", "session": "s", "model": "m", "limits": {"context": 116_000, "output": 16_000}});
        let sent = merged(model, json!({"response": response, "prompt": {"id": prompt, "bytes": 0}}));
        home.feed("hook opencode", sent.to_string()).ok().json()["additionalContext"].as_str().unwrap().to_owned()
    };
    assert!(request(None, "1").starts_with("# Your context budget"));
    assert!(request(Some(("a", 30_000)), "2").starts_with("[context: 30% used"));
    assert!(request(Some(("b", 34_000)), "3").starts_with("[context: 34% used"));
    assert!(request(Some(("a", 30_000)), "4").starts_with("[context: 30% used"));
    assert!(request(None, "5").starts_with("# Your context budget"));
}

#[test]
fn inside_two_agents_status_is_of_the_one_that_spoke_last() {
    let home = Home::new().with_variable("CLAUDE_CODE_SESSION_ID", "outer").with_variable("CTX_OPENCODE_SESSION", "s");
    Conversation::named(&home, "outer").step(30_000);
    assert_eq!(home.ctx("status --json").ok().json()["host"], "claude");

    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(60);
    for file in home.files("ctx").keys() {
        std::fs::File::options().write(true).open(file).unwrap().set_modified(earlier).unwrap();
    }
    home.feed("hook opencode", json!({"event": "request", "session": "s", "model": "m"}).to_string()).ok();
    assert_eq!(home.ctx("status --json").ok().json()["host"], "opencode");
}
