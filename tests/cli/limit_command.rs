//! `ctx limit`, with no host to ask. `scripts/e2e` checks that the hosts obey.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Act, CTX, Conversation, Home, Output, SETTINGS, fixture, run, set_modified, set_read_only, system,
};

const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";
const OPENCODE: &str = ".config/opencode/opencode.json";
const LOCAL: &str = "project/.claude/settings.local.json";
const LIMIT: &str = "model_auto_compact_token_limit";
const OWN_CODEX: &str = "# Mine\r\nmodel = \"local\"\r\n\r\n[mcp_servers.a]\r\nenv = { KEY = \"s3cret\" }";
const OWN_OPENCODE: &str = r#"{
  // Mine
  "model": "own/org/big",
  "provider": {"own": {"npm": "x", "models": {"org/big": {"limit": {"context": 400000, "output": 8000}}, "small": {}}}},
}"#;

fn with_every_agent() -> (Home, [(&'static str, String); 4]) {
    let files = [
        (SETTINGS, fixture("settings/10-powershell-layout.json")),
        (CODEX, OWN_CODEX.to_owned()),
        (GEMINI, r#"{"model":{"compressionThreshold":7e-1}}"#.to_owned()),
        (OPENCODE, OWN_OPENCODE.to_owned()),
    ];
    (files.iter().fold(Home::new(), |home, (name, text)| home.with_file(name, text)), files)
}

/// What it printed, as one line, once it is known to fit 80 columns outside its diffs.
/// An error is folded only for a terminal, which `wizard.rs` tests.
#[track_caller]
fn words(output: &Output) -> String {
    let text = format!("{}{}", output.stdout, output.stderr);
    let mut prose = output.stdout.lines().filter(|line| !line.starts_with(['+', '-']) && !line.contains('"'));
    assert!(prose.all(|line| line.chars().count() <= 80), "{text}");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn says(output: Output, text: &str) {
    assert!(words(&output).contains(text), "no {text:?} in {output:#?}");
}

#[track_caller]
fn is_refused(home: &Home, arguments: &str, text: &str) {
    let files = home.files("");
    says(home.ctx(&format!("limit --yes {arguments}")).fails(), text);
    assert_eq!(home.files(""), files);
}

fn shown(home: &Home, host: &str) -> Value {
    home.ctx(&format!("limit --json --host {host}")).ok().json()["agents"][0].take()
}

#[test]
fn every_agent_gets_its_own_setting_and_its_bytes_back() {
    for undo in ["limit --undo --yes", "uninstall --yes"] {
        let (home, files) = with_every_agent();
        let output = home.ctx("limit 200k --yes").ok();
        assert!(!output.stdout.contains("s3cret"));
        says(output, "Conversations that are open keep their old limit");
        assert_eq!(home.json(SETTINGS)["autoCompactWindow"], 233_000);
        assert_eq!(home.read(CODEX), OWN_CODEX.replace("\r\n\r\n", &format!("\r\n{LIMIT} = 200000\r\n\r\n")));
        let models = &home.json(OPENCODE)["provider"]["own"]["models"];
        assert_eq!((&models["org/big"]["limit"]["input"], &models["small"]), (&json!(208_000), &json!({})));
        for host in ["claude", "codex", "gemini", "opencode"] {
            let row = shown(&home, host);
            assert_eq!((&row["limit"], &row["set_by_ctx"]), (&json!(200_000), &json!(true)), "{row}");
        }
        says(
            home.ctx("limit").ok(),
            "Codex CLI compacts at 200k with local limit: `model_auto_compact_token_limit` in",
        );
        assert_eq!(home.ctx("backup list --json").json()["backups"].as_array().unwrap().len(), 4);

        says(home.ctx("limit 200k --yes").ok(), "Nothing to change.");
        home.ctx("limit 120k --yes").ok();
        home.ctx(undo).ok();
        files.iter().for_each(|(name, text)| assert_eq!(&home.read(name), text));
        assert!(home.files("ctx/receipts").is_empty());
    }
}

#[test]
fn nothing_changes_without_consent_and_a_bad_size_is_a_usage_error() {
    let (home, _) = with_every_agent();
    let files = home.files("");
    says(home.ctx("limit 200k").fails(), "add --yes");
    says(home.ctx("limit 200k --dry-run").ok(), &format!("+{LIMIT} = 200000"));
    for arguments in ["250", "lots", "0,2m", "200k --undo", "200k --window 64k", "200k --json", "--scope user"] {
        assert_eq!(home.ctx(&format!("limit {arguments}")).code, Some(2), "{arguments}");
    }
    assert_eq!(home.files(""), files);
}

#[test]
fn it_outlives_installs_and_trims_and_they_outlive_it() {
    let (home, files) = with_every_agent();
    home.ctx("limit 200k --yes").ok();
    for command in ["install --yes", "install --refresh", "trim --undo --yes"] {
        home.ctx(command).ok();
        assert_eq!(
            (&shown(&home, "claude")["limit"], &shown(&home, "codex")["limit"]),
            (&json!(200_000), &json!(200_000))
        );
    }
    let doctor = home.ctx("doctor").says("Codex CLI has a limit of 200k in ~/.codex/config.toml");
    assert!(!doctor.stdout.contains("ctx trim"));
    home.ctx("limit --undo --yes --host claude").ok();
    assert!(home.has_hooks(SETTINGS) && !home.read(SETTINGS).contains("autoCompactWindow"));
    assert!(home.read(CODEX).contains(LIMIT));
    home.ctx("uninstall --yes --purge").ok();
    files.iter().for_each(|(name, text)| assert_eq!(&home.read(name), text));
    assert!(!home.path("ctx").exists());
}

#[test]
fn later_edits_stay() {
    let (home, _) = with_every_agent();
    home.ctx("limit 200k --yes").ok();
    home.replace(SETTINGS, "233000", "300000");
    home.replace(CODEX, "= 200000", "= 200000 # why\r\nadded = true");
    home.ctx("limit --undo --yes").ok();
    assert_eq!(home.json(SETTINGS)["autoCompactWindow"], 300_000);
    assert_eq!(home.read(CODEX), OWN_CODEX.replace("\r\n\r\n", "\r\n# why\r\nadded = true\r\n\r\n"));
}

#[test]
fn toml_is_edited_as_people_save_it() {
    for text in [
        String::new(),
        "\u{feff}model = 'x'".to_owned(),
        "# Only a comment".to_owned(),
        "[ projects . \"/a b\" ]\r\ntrust_level = \"trusted\"\r\n".to_owned(),
        "a.b = 1\nc = 2\na.d = 3\ntext = \"\"\"\r\n[x]\r\n\"\"\"\n\n\n[hooks.state]\n".to_owned(),
        format!("{LIMIT} = \"90k\"\n"),
        format!("[profiles.old]\n{LIMIT} = 5\n"),
        format!("\t\"{LIMIT}\"=0x1_0000  # mine\n"),
    ] {
        let home = Home::new().with_file(CODEX, &text);
        home.ctx("limit 100k --yes").ok();
        assert_eq!(shown(&home, "codex")["limit"], 100_000, "{text}");
        // The saved bytes are of no use once the file has changed.
        let (limited, addition) = (home.read(CODEX), "\n[added]\n");
        home.write(CODEX, limited + addition);
        home.ctx("limit --undo --yes").ok();
        assert_eq!(home.read(CODEX), text + addition);
    }
}

#[test]
fn toml_that_cannot_be_edited_is_refused_with_its_cause() {
    let home = Home::new().with_file(CODEX, "model = \"x\"\nkey = s3cret\n");
    is_refused(
        &home,
        "100k",
        &"could not parse ~/.codex/config.toml: line 2".replace('/', std::path::MAIN_SEPARATOR_STR),
    );
    assert!(!format!("{:?}", home.ctx("limit 100k --yes")).contains("s3cret"));
    home.write(CODEX, b"# caf\xe9\n");
    is_refused(&home, "100k", "not UTF-8");
    home.write(CODEX, b"\xff\xfe#\0\n\0");
    is_refused(&home, "100k", "which is in UTF-16");
    home.write(CODEX, "");
    set_read_only(&home.path(CODEX), true);
    is_refused(&home, "100k", "read-only");
}

#[test]
#[cfg(unix)] // Links.
fn a_link_stays_a_link() {
    let home = Home::new().with_file("dotfiles/codex.toml", OWN_CODEX);
    fs::create_dir(home.path(".codex")).unwrap();
    std::os::unix::fs::symlink(home.path("dotfiles/codex.toml"), home.path(CODEX)).unwrap();
    home.ctx("limit 100k --yes").ok();
    assert!(home.path(CODEX).is_symlink() && home.read("dotfiles/codex.toml").contains(LIMIT));
    home.ctx("backup restore 1 --yes").ok();
    assert_eq!(home.read("dotfiles/codex.toml"), OWN_CODEX);
}

#[test]
fn a_file_that_ctx_made_goes() {
    let home = Home::new();
    for command in ["limit 100k --yes --host codex", "install --yes --host codex", "uninstall --yes"] {
        home.ctx(command).ok();
    }
    assert!(!home.path(".codex").exists());
}

#[test]
fn a_projects_limit_follows_the_project() {
    let home = Home::new().with_file(OPENCODE, OWN_OPENCODE);
    home.ctx("limit 100k --yes --scope project").ok();
    let limit = &home.json("project/opencode.json")["provider"]["own"]["models"]["org/big"]["limit"];
    assert_eq!(*limit, json!({"context": 400_000, "output": 8000, "input": 108_000}));
    fs::rename(home.path("project"), home.path("renamed")).unwrap();
    home.in_folder("", "uninstall --yes").ok();
    assert!(home.files("renamed").is_empty() && home.path("renamed").is_dir());
}

#[test]
#[cfg(debug_assertions)]
fn a_run_that_fails_at_any_step_is_finished_by_the_next() {
    let own = format!("{LIMIT} = 150_000\r\n");
    let texts = |tokens: &str| own.replace("150_000", tokens);
    for (command, finished) in [("limit 200k --yes", texts("200000")), ("limit --undo --yes", own.clone())] {
        for fault in ["kill", "full"] {
            let is_interrupted = |step: &usize| {
                let home = Home::new().with_file(CODEX, &own);
                home.ctx("limit 100k --yes").ok();
                let mut faulty = home.command(CTX);
                let output = run(faulty.args(command.split(' ')).env("CTX_TEST_FAULT", format!("{fault}:{step}")), "");
                assert!([&texts("100000"), &finished].contains(&&home.read(CODEX)), "torn at step {step}");
                // Spares the test the wait for a dead run's lock to go stale.
                set_modified(&home.path(".codex/config.toml.lock"), std::time::UNIX_EPOCH).ok();
                home.ctx(command).ok();
                assert_eq!(home.read(CODEX), finished, "after step {step}");
                assert_eq!(fs::read_dir(home.path(".codex")).unwrap().count(), 1, "litter after step {step}");
                home.uninstall();
                assert_eq!(home.read(CODEX), own, "after step {step}");
                output.code != Some(0)
            };
            assert!((1..).take_while(is_interrupted).count() > 5);
        }
    }
}

#[test]
fn whatever_would_win_is_named() {
    let variable = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
    is_refused(
        &Home::with_settings("{}").with_variable(variable, "500000"),
        "200k",
        &format!("the variable {variable} wins"),
    );
    let own = json!({"model": "claude-opus-5-6", "modelSettings": {"claude-opus-5-6": {"autoCompactWindow": "auto"}}});
    for (settings, rival) in [
        (json!({"env": {variable: "500000"}}), "`env.CLAUDE_CODE_AUTO_COMPACT_WINDOW` in ~/.claude/settings.json wins"),
        (json!({"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}}), "`env.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE` in"),
        (json!({"autoCompactEnabled": false}), "`autoCompactEnabled` in"),
        (own, "`modelSettings.claude-opus-5-6.autoCompactWindow` in"),
        (json!({"cleanupPeriodDays": "30"}), "it ignores all of ~/.claude/settings.json"),
    ] {
        is_refused(&Home::with_settings(&settings.to_string()), "200k", rival);
    }
    let home = Home::with_settings("{}").with_file(LOCAL, r#"{"autoCompactWindow": 500000}"#);
    is_refused(&home, "200k", "`autoCompactWindow` in ~/project/.claude/settings.local.json wins");
    home.ctx("limit 200k --yes --scope local").ok();

    let home = Home::new().with_file(CODEX, "").with_file(".codex/work.config.toml", &format!("{LIMIT} = 90000"));
    is_refused(&home, "200k --scope project", "until you trust the project");
    is_refused(&home, "200k --scope local", "it has no local scope: use --scope user or --scope project");
    says(home.ctx("limit 200k --yes").ok(), "It does not apply with --profile work");
    let trust = format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(home.path("project")));
    home.write(CODEX, home.read(CODEX) + &trust);
    home.write("project/.codex/config.toml", format!("{LIMIT} = 90000"));
    is_refused(&home, "150k", "in ~/project/.codex/config.toml wins");
    home.complains_of("limit-overruled");
}

#[test]
fn one_agents_refusal_does_not_stop_the_others() {
    let (home, files) = with_every_agent();
    says(home.ctx("limit 50k --yes").fails(), "the smallest that works is 67k");
    assert_eq!((home.read(SETTINGS), shown(&home, "codex")["limit"].as_u64()), (files[0].1.clone(), Some(50_000)));
}

#[test]
fn a_size_that_is_too_small_is_refused_with_the_smallest_that_works() {
    for (host, flag) in [("claude", ""), ("codex", ""), ("gemini", ""), ("opencode", "")].into_iter().chain([
        ("claude", "--window"),
        ("codex", "--window"),
        ("opencode", "--window"),
    ]) {
        let (home, _) = with_every_agent();
        let run = |size: u64| home.ctx(&format!("limit --yes --host {host} {flag} {size}k"));
        let refusal = words(&run(5).fails());
        let smallest = refusal.split_once("the smallest that works is ").unwrap().1.split_once('k').unwrap().0;
        let smallest: u64 = smallest.parse().unwrap();
        run(smallest - 1).fails();
        run(smallest).ok();
    }
}

#[test]
fn the_start_up_load_is_the_last_conversations() {
    let home = Home::with_settings("{}");
    let conversation = Conversation::new(&home);
    conversation.send("session-start-startup", json!({}));
    conversation.prompt();
    conversation.step(80_000);
    is_refused(&home, "100k", "above the 80k that it starts with hint: the smallest that works is 120k");
}

#[test]
fn a_smaller_models_limit_is_never_raised() {
    let (home, _) = with_every_agent();
    home.write(GEMINI, r#"{"model": {"name": "gemma-4-31b-it"}}"#);
    says(home.ctx("limit 500k --yes --host codex").ok(), "at 245k with local, which holds no more");
    let files = home.files("");
    says(home.ctx("limit 500k --yes --host opencode").ok(), "already compacts at 392k");
    says(home.ctx("limit 200k --yes --host gemini").ok(), "already compacts at 128k");
    assert_eq!(home.files(""), files);
    home.write(GEMINI, "{}");
    says(home.ctx("limit 600k --yes --host gemini").ok(), "would raise the limit of Gemma");
    assert_eq!(home.read(GEMINI), "{}");

    let catalog = json!({"models": [{"slug": "tiny", "context_window": 64_000, "auto_compact_token_limit": 40_000}]});
    let home =
        Home::new().with_file(CODEX, "model_catalog_json = 'm.json'").with_file(".codex/m.json", &catalog.to_string());
    is_refused(&home, "200k", "would raise the limit that your catalogue gives tiny");
}

#[test]
fn a_window_comes_with_what_that_size_needs_and_spares_other_models() {
    let (home, files) = with_every_agent();
    says(home.ctx("limit 200k --yes").ok(), "It only guesses how much this model holds");
    assert_eq!(shown(&home, "codex")["window_guessed"], true);
    says(
        home.ctx("limit --window 64k --yes").ok(),
        "Gemini CLI is left as it is: it has no setting for a model's window",
    );
    assert!(!home.read(SETTINGS).contains("MAX_OUTPUT"), "Claude's own models are in use");
    assert_eq!([&shown(&home, "codex")["limit"], &shown(&home, "opencode")["limit"]], [57_600, 56_000]);
    assert_eq!(shown(&home, "codex")["window_guessed"], false);
    // The limit and the window share a key here.
    home.ctx("limit 40k --yes --host opencode").ok();
    home.ctx("limit 100k --yes --host opencode").ok();
    assert_eq!(shown(&home, "opencode")["limit"], 56_000);
    home.ctx("limit --undo --yes").ok();
    files.iter().for_each(|(name, text)| assert_eq!(&home.read(name), text));

    let home = Home::with_settings(r#"{"model": "qwen"}"#);
    says(home.ctx("limit --window 64k --yes").ok(), "Answers are capped at 8000 tokens, those of Claude's models too");
    assert_eq!(shown(&home, "claude")["limit"], 43_000);

    let home = Home::new().with_file(CODEX, "model = 'gpt-5.5'");
    is_refused(&home, "--window 64k", "start it with `-c model_context_window=64000`");
}

#[test]
fn where_there_is_only_a_variable_its_line_is_printed() {
    let home = Home::new()
        .with_variable("COPILOT_PROVIDER_BASE_URL", "http://localhost")
        .with_variable("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "400000");
    let line =
        |name, value| if cfg!(windows) { format!("$env:{name} = '{value}'") } else { format!("export {name}={value}") };
    is_refused(&home, "100k --host copilot", &line("COPILOT_BACKGROUND_COMPACTION_THRESHOLD", "0.2500"));
    is_refused(&home, "--window 64k --host copilot", &line("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "56000"));
}

#[test]
fn what_the_host_says_will_not_apply_is_put_back() {
    let home = Home::new().with_file(CODEX, OWN_CODEX);
    home.ctx("limit 100k --yes").ok();
    let before = home.read(CODEX);
    let answers = [json!({"id": "initialize"}), json!({"id": "config/read", "result": {"config": {LIMIT: 90_000}}})];
    home.stand_in("codex", &[Act::OnlyFor("app-server"), Act::Print(&format!("{}\n{}\n", answers[0], answers[1]))]);
    says(home.ctx("limit 200k --yes").fails(), "is 90000, so ctx has put ~/.codex/config.toml back");
    assert_eq!(home.read(CODEX), before);
    home.uninstall();
    assert_eq!(home.read(CODEX), OWN_CODEX);
}

#[test]
fn an_open_conversation_keeps_its_figure_until_its_process_ends() {
    let mut home = Home::with_settings("{}").with_variable("CLAUDE_PID", &std::process::id().to_string());
    let limit_of = |home: &Home, id: &str| {
        let conversation = Conversation::named(home, id);
        conversation.send("session-start-startup", json!({}));
        conversation.step(30_000);
        conversation.status()["limit"].clone()
    };
    assert_eq!(limit_of(&home, "first"), 167_000);
    home.ctx("limit 100k --yes").ok();
    assert_eq!(limit_of(&home, "cleared"), 167_000);
    let mut restarted = system::idle_process();
    home = home.with_variable("CLAUDE_PID", &restarted.id().to_string());
    assert_eq!(limit_of(&home, "restarted"), 100_000);
    restarted.kill().and_then(|()| restarted.wait()).unwrap();
}

#[test]
fn the_configs_limit_is_said_to_move_no_agent() {
    let home = Home::new();
    home.ctx("config set providers.context.limit 200k").ok().says("moves no agent").says("`ctx limit 200k`");
    home.ctx("doctor").says("moves no agent").says("`ctx limit 200k`");
}

#[test]
#[cfg(unix)] // A pseudo-terminal.
fn the_wizard_offers_it() {
    let home = Home::with_settings("{}");
    let mut terminal = crate::support::terminal::Terminal::start(&home, "install --host claude");
    terminal.answer("> Apply", "j").answer("> Customise", "\r").answer("> [ ] Limit", " ");
    terminal.answer("> [", "\r").answer("> Apply", "\r").answer("Compact at", "250k\r").answer("[Y/n]", "\r");
    assert_eq!((terminal.finish().0, home.json(SETTINGS)["autoCompactWindow"].as_u64()), (Some(0), Some(283_000)));
}

#[test]
fn the_hint_for_a_small_window_asks_for_a_larger_server_and_keeps_the_flags() {
    let home = Home::with_settings("{}");
    let arguments = "--window 32768 --host claude --scope local";
    is_refused(&home, arguments, "a window of 32768 leaves too little room");
    is_refused(
        &home,
        arguments,
        "once the server holds that, run `ctx limit --window 43k --host claude --scope local`",
    );
}
