//! The limits that depend on a host's flags. This program stands in for the host, so that it can on every system.

use std::env::consts::EXE_SUFFIX;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{CTX, Conversation, Home, fixture, merged, payload, run};

const STAND_IN: &str = "command_lines::passes_its_input_on";
/// The commands that the stand-ins run, each inside the one before, as JSON.
const CHAIN: &str = "STAND_IN_CHAIN";
/// More than ctx looks through.
const MANY_SHELLS: [&str; 5] = ["sh"; 5];

/// Does nothing, except as a stand-in.
#[test]
fn passes_its_input_on() {
    let Ok(chain) = std::env::var(CHAIN) else { return };
    let chain: Vec<Vec<String>> = serde_json::from_str(&chain).unwrap();
    let mut next = Command::new(&chain[0][0]);
    assert!(next.args(&chain[0][1..]).env(CHAIN, json!(chain[1..]).to_string()).status().unwrap().success());
}

/// Runs `host`'s hook below `programs`, the outermost first. Each is a name, and may be followed by a flag.
fn hook_below(home: &Home, programs: &[&str], host: &str, input: &str) {
    let own = std::env::current_exe().unwrap();
    let links = tempfile::tempdir_in(own.parent().unwrap()).unwrap();
    let stand_in = |program: &&str| {
        let (name, flag) = program.split_once(' ').unwrap_or((program, "nothing"));
        let link = links.path().join(format!("{name}{EXE_SUFFIX}"));
        if !link.exists() {
            std::fs::hard_link(&own, &link).unwrap();
        }
        // The test runner takes any word after `--skip`.
        json!([link, "--exact", STAND_IN, "--skip", flag])
    };
    let chain: Value = programs.iter().map(stand_in).chain([json!([CTX, "hook", host])]).collect();
    run(home.command(&own).args(["--exact", STAND_IN]).env(CHAIN, chain.to_string()), input).ok();
}

fn limit(home: &Home) -> Value {
    home.ctx("status --json --session one").ok().json()["limit"].clone()
}

fn codex_below(programs: &[&str]) -> Home {
    let home = Home::new().with_file(".codex/work.config.toml", "model_auto_compact_token_limit = 100000");
    let is_early = |line: &&str| serde_json::from_str::<Value>(line).unwrap()["ordinal"].as_u64() <= Some(12);
    home.write(
        "t.jsonl",
        fixture("codex/transcript.jsonl").split_inclusive('\n').take_while(is_early).collect::<String>(),
    );
    let place = json!({"session_id": "one", "transcript_path": home.path("t.jsonl"), "cwd": home.path("project")});
    hook_below(&home, programs, "codex", &merged(payload("codex/PostToolUse"), place).to_string());
    home
}

#[test]
fn codexs_profile_is_read_under_any_name_and_through_a_users_script() {
    for programs in [&["codex --profile=work", "python", "sh"][..], &["renamed -pwork", "pwsh"]] {
        assert_eq!(limit(&codex_below(programs)), 100_000, "{programs:?}");
    }
    assert!(limit(&codex_below(&["codex", "sh"])).as_u64() > Some(100_000));
}

#[test]
fn codex_has_no_limit_if_its_flags_cannot_be_read_until_the_user_gives_one() {
    let home = codex_below(&[&["codex --profile=work"][..], &MANY_SHELLS].concat());
    assert_eq!(limit(&home), Value::Null);
    home.ctx("status --session one").says("cannot read the flags");
    home.ctx("config set providers.context.limit 90000").ok();
    assert_eq!(limit(&home), 90_000);
}

fn claude_below(home: Home, programs: &[&str]) -> Home {
    let conversation = Conversation::new(&home);
    hook_below(&home, programs, "claude", &conversation.event("session-start-startup", json!({})));
    conversation.step(50_000);
    home
}

#[test]
fn claude_codes_window_is_read_even_if_it_does_not_name_its_process() {
    assert_eq!(limit(&claude_below(Home::new(), &["2.1.358 --autocompact=100k", "bash"])), 67_000);
    assert_eq!(limit(&claude_below(Home::new(), &["claude", "bash"])), 167_000);
}

#[test]
fn claude_code_has_no_limit_if_its_flags_cannot_be_read() {
    let hidden = claude_below(Home::new().with_variable("CLAUDE_PID", "2147483632"), &["claude"]);
    for home in [hidden, claude_below(Home::new(), &MANY_SHELLS)] {
        assert_eq!(limit(&home), Value::Null);
        home.ctx("status --session one").says("cannot read the flags");
    }
}
