//! Copilot CLI's hook beside the user's own. `scripts/e2e` shows what the host makes of the answers.

use serde_json::{Value, json};

use crate::support::{Home, Output, merged, payload};

fn hook(home: &Home, event: &str, extra: Value) -> Output {
    let sent = merged(payload(&format!("copilot/{event}")), json!({"cwd": home.path("project")}));
    home.feed("hook copilot", merged(sent, extra).to_string()).ok()
}

fn hooks_on(event: &str) -> String {
    json!({"version": 1, "hooks": {event: [{"type": "command", "bash": "mine"}]}}).to_string()
}

#[test]
fn ctxs_text_is_added_to_the_prompt_with_the_other_hooks_text() {
    let home = Home::new().with_file(".copilot/hooks/memory.json", &hooks_on("userPromptSubmitted"));
    home.ctx("install --yes --host copilot").ok();
    let reply = hook(&home, "userPromptTransformed", json!({})).json();
    let prompt = payload("copilot/userPromptTransformed")["transformedPrompt"].as_str().unwrap().to_owned();
    let added = reply["modifiedTransformedPrompt"].as_str().unwrap().strip_prefix(&prompt).unwrap();
    assert!(added.starts_with("\n\n<system_reminder>\n# Your context budget"), "{added}");
}

#[test]
fn where_its_answer_would_replace_another_hooks_it_waits_for_a_tool() {
    // As the entry of 0.2.0 gets it.
    let submitted = json!({"transformedPrompt": null});
    let cases = [
        (".copilot/hooks/memory.json", "userPromptTransformed", json!({})),
        (".copilot/installed-plugins/market/memory/hooks/hooks.json", "userPromptTransformed", json!({})),
        ("project/.github/hooks/memory.json", "userPromptSubmitted", submitted.clone()),
        (".copilot/settings.json", "UserPromptSubmit", submitted.clone()),
    ];
    for (file, event, extra) in cases {
        let home = Home::new().with_file(file, &hooks_on(event));
        hook(&home, "userPromptTransformed", extra).is_silent();
        hook(&home, "postToolUse", json!({})).says(r##"{"additionalContext":"# Your context budget"##);
    }
    let alone = Home::new().with_file(".copilot/hooks/ctx.json", &hooks_on("userPromptSubmitted"));
    hook(&alone, "userPromptTransformed", submitted).says(r##"{"additionalContext":"# Your context budget"##);
}

#[test]
fn doctor_names_the_strongest_file_that_switches_hooks_off() {
    let home = Home::new();
    home.ctx("install --yes --host copilot").ok();
    let weakest_first = [
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    ];
    let is_named = |file: &str| home.ctx("doctor").stdout.contains(&format!("{file} stops Copilot"));
    for file in weakest_first {
        home.write(&format!("project/{file}"), r#"{"disableAllHooks": false}"#);
        assert!(!is_named(""), "{file}");
        home.write(&format!("project/{file}"), r#"{"disableAllHooks": true}"#);
        assert!(is_named(file), "{file}");
    }
}
