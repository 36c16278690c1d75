//! The user's own status line behind ctx's, and other tools' wrappers around it.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BINARY, CTX, Home, SETTINGS, fixture};

fn with_line(command: &str) -> Home {
    Home::with_settings(&json!({"statusLine": {"type": "command", "command": command}}).to_string())
}

/// What other tools put into the settings: `how` says whether the tool was run, or its source was read.
fn peers() -> Vec<Value> {
    fixture("peers.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_real_wrapper_is_named_and_gives_the_users_line_back() {
    let wraps = |peer: &Value| {
        ["context-awareness plugin", "cc-context-awareness", "brgr"].contains(&peer["tool"].as_str().unwrap())
    };
    let wrappers = peers()
        .into_iter()
        .filter(|peer| wraps(peer) && peer["statusLine"].is_string() && !peer["version"].to_string().contains("shell"));
    let mut unwrapped = 0;
    for peer in wrappers {
        let line = peer["statusLine"].as_str().unwrap();
        let (home, own) = (with_line(line), line.ends_with("my-line --flag"));
        let doctor = home.ctx("doctor").says("[leftover-wrapper]").says(peer["tool"].as_str().unwrap());
        // This tool does not quote its path, so with a space in it the line is not what the tool meant.
        if line.starts_with("/home/user/a b/") {
            doctor.says("cannot take apart");
            continue;
        }
        doctor.says(if own { "inside is `my-line --flag`" } else { "no command of yours inside" });
        home.install("--migrate --no-plugin");
        assert_eq!(home.earlier_line().as_deref(), own.then_some("my-line --flag"), "{line}");
        unwrapped += 1;
    }
    assert_eq!(unwrapped, 14);
}

#[test]
fn every_real_status_line_and_monitor_is_known_by_name() {
    for peer in peers() {
        let hooks: Vec<_> =
            peer["hooks"].as_array().unwrap().iter().map(|hook| json!({"type": "command", "command": hook})).collect();
        let plugins: Value =
            peer["enabledPlugins"].as_array().unwrap().iter().map(|id| (id.as_str().unwrap(), true)).collect();
        let mut settings = json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}, "enabledPlugins": plugins});
        let (tool, line) = (peer["tool"].as_str().unwrap(), peer["statusLine"].as_str());
        if let Some(line) = line {
            settings["statusLine"] = json!({"type": "command", "command": line});
        }
        let shown = Home::with_settings(&settings.to_string()).ctx("install --dry-run --host claude").ok().stdout;
        let found = shown.lines().find_map(|line| line.strip_prefix("Found a status line: "));
        assert!(line.is_none_or(|line| line == peer["earlier"] || found.unwrap().ends_with(tool)), "{peer}: {found:?}");
        let sends_notices =
            (tool == "GSD" || tool.contains("context-awareness")) && (!hooks.is_empty() || plugins != json!({}));
        assert_eq!(shown.contains("[other-monitor]"), sends_notices, "{peer}");
    }
}

#[test]
fn a_wrapper_inside_the_users_own_command_is_named_and_left_whole() {
    let bridge = "~/.claude/cc-context-awareness/bridge.sh";
    let plugin = peers()[0]["statusLine"].as_str().unwrap().to_owned();
    for mixed in [
        format!("date; {bridge} | my-line"),
        format!("{bridge} >/dev/null; my-line"),
        format!("{bridge} >/dev/null; git branch | tr a b"),
        format!("{bridge} || my-line"),
        format!(r#"{plugin}; echo "$INPUT" | jq .a; echo "$INPUT" | jq .b"#),
    ] {
        let home = with_line(&mixed);
        home.install("--migrate --no-plugin").says("cannot take apart");
        home.write(SETTINGS, home.read(SETTINGS) + "\n");
        home.uninstall();
        assert_eq!(home.status_line(), mixed);
    }
    for lookalike in ["my-tool __context -- x", "~/bin/claude-statusline.sh"] {
        with_line(lookalike).ctx("install --dry-run").says("Found a status line: `");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_earlier_line_keeps_its_output_exit_code_width_and_ancestors() {
    // How many processes lie between the line and this test, which stands for the host.
    let script = format!(
        r#"p=$PPID; while [ "$p" != {} ]; do printf '%s ' "$(cat /proc/$p/comm)"; p=$(sed 's/.*) . //; s/ .*//' /proc/$p/stat); done
        echo "$COLUMNS $# $(wc -c)"; exit 3"#,
        std::process::id()
    );
    for line in
        ["probe", "true; probe a", "probe | cat", "x=$(probe); echo \"$x\"; exit 4", "sh -c probe", "probe; wait"]
    {
        let home = with_line(line).with_variable("COLUMNS", "97");
        home.write_program("bin/probe", &script);
        let shown = || {
            ["dash", "bash"]
                .map(|shell| home.shell(shell, &home.status_line(), "{\"a\": \"$x \\\\ `y`\"}\n"))
                .map(|output| (output.code, output.stdout))
        };
        let before = shown();
        assert!(before.iter().all(|(_, line)| line.contains("97")));
        home.install("--no-plugin");
        assert_eq!(shown(), before, "{line}");
        for flags in ["--no-plugin", "--no-plugin --bar"] {
            home.install(flags);
            std::fs::remove_file(home.path(".local/bin/ctx")).unwrap();
            assert_eq!(shown(), before, "{line}, without ctx and with {flags}");
        }
    }
}

#[test]
#[cfg(unix)] // Windows has PowerShell.
fn entries_for_another_shell_are_a_problem_that_install_mends() {
    let hook = json!({"type": "command", "command": "try { & \"$HOME/.local/bin/ctx.exe\" hook claude 2>$null } catch {}; exit 0", "timeout": 5, "shell": "powershell"});
    let line = json!({"type": "command", "command": "try { & \"$HOME/.local/bin/ctx.exe\" statusline 2>$null } catch {}; exit 0"});
    for settings in [json!({"hooks": {"Stop": [{"hooks": [hook]}]}}), json!({"statusLine": line})] {
        let home = Home::with_settings(&settings.to_string());
        home.ctx("doctor").fails().says("written for PowerShell, but Claude Code runs them in sh");
        home.install("--no-token-reminder");
        assert!(home.complaints().is_empty() && !home.read(SETTINGS).contains("powershell"));
    }
}

#[test]
fn a_first_local_install_is_not_told_that_it_is_shadowed() {
    assert!(!with_line("echo mine").install("--scope local").stdout.contains("shadowed"));
}

#[test]
fn tee_waits_for_input_that_comes_late() {
    let home = Home::new();
    let mut child =
        home.command(CTX).args(["statusline", "--tee"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(1800));
    child.stdin.take().unwrap().write_all(b"late").unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"late");
}

#[test]
fn the_plugin_flag_may_come_first() {
    for arguments in ["hook --plugin claude", "hook --plugin"] {
        Home::new()
            .feed(arguments, fixture("claude/session-start-startup.json"))
            .ok()
            .says("context budget")
            .says("added its status line");
    }
}

#[test]
fn an_install_that_only_replaces_the_binary_is_checked_too() {
    let home = Home::new();
    home.install("");
    std::fs::remove_file(home.path(BINARY)).unwrap();
    // The check needs a temporary folder.
    let missing = home.path("missing");
    let home = ["TMPDIR", "TMP"].iter().fold(home, |home, name| home.with_variable(name, missing.to_str().unwrap()));
    let home = home.with_variable("CTX_TEST_UNCHECKED", "");
    home.ctx("install --yes --host claude").fails().says("its check failed");
}
