//! The strings that ctx writes into settings, run in the shells that hosts run them in.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use ctx::{EitherShell, Form, Shell};

use crate::home::{Home, SESSION_START, feed, run, tool};

const TICK: &str = concat!(
    r#"{"session_id":"ticked","cwd":"C:\\Zoë\\new 李","model":{"display_name":"Modèle 李 🙂"},"#,
    r#""context_window":{"context_window_size":200000,"current_usage":{"input_tokens":43210}}}"#
);
const HOOK: Form<'_> = Form::Hook { host: "claude" };

/// An earlier status line that prints `it's é "` and then its input, byte for byte.
fn earlier_line(shell: Shell) -> &'static str {
    match shell {
        Shell::Posix => r#"printf '%s' "it's é \""; cat # a comment #> <#"#,
        Shell::PowerShell => concat!(
            "$out = [Console]::OpenStandardOutput(); $own = [Text.Encoding]::UTF8.GetBytes('it''s é \"'); ",
            "$out.Write($own, 0, $own.Length); [Console]::OpenStandardInput().CopyTo($out) # a comment #> <#"
        ),
    }
}

#[cfg(unix)]
fn put_a_crashing_binary(home: &Home) {
    crate::home::write_script(&home.program(), "echo crashed >&2; exit 134");
}

/// ctx, with the instructions by which Rust aborts at its entry point.
#[cfg(windows)]
fn put_a_crashing_binary(home: &Home) {
    const ABORT: [u8; 7] = [0xb9, 7, 0, 0, 0, 0xcd, 0x29];
    let mut program = fs::read(crate::home::BUILT).unwrap();
    let number = |at: usize| u32::from_le_bytes(program[at..at + 4].try_into().unwrap()) as usize;
    let header = number(0x3c);
    let code_section = header + 24 + (number(header + 20) & 0xffff);
    let entry = number(header + 40) - number(code_section + 12) + number(code_section + 20);
    program[entry..entry + ABORT.len()].copy_from_slice(&ABORT);
    fs::write(home.program(), program).unwrap();
}

/// Both as they are written for `shell` alone, and for a host that may choose either.
fn every_form_works(shell: Shell, program: &Path) {
    forms_work(shell, program, &|form, binary| form.write(shell, binary));
    forms_work(shell, program, &|form, binary| {
        // A file that several systems share leaves the ending out.
        let binary = binary.replace(".exe", "");
        form.write_for_either(&EitherShell { posix: binary.clone(), powershell: binary })
    });
}

fn forms_work(shell: Shell, program: &Path, write: &dyn Fn(Form<'_>, &str) -> String) {
    let home = Home::linked().with_ctx();
    let flags: &[&str] = if shell == Shell::Posix { &["-c"] } else { &["-NoProfile", "-Command"] };
    let relative = format!("\"$HOME/.local/bin/{}\"", crate::home::BINARY_NAME);
    let output_with = |binary: &str, form: Form<'_>, input: &str| {
        let ran = feed(home.command(program).args(flags).arg(write(form, binary)), input);
        assert!(ran.code == Some(0) && ran.stderr.is_empty(), "{form:?}: {ran:#?}");
        ran.stdout.trim_end().to_owned()
    };
    let output = |form: Form<'_>, input: &str| output_with(&relative, form, input);
    let (earlier, own_line) = (earlier_line(shell), format!("it's é \"{TICK}"));

    assert_eq!(output(Form::Chained(earlier), TICK), own_line);
    // The line does not wait for ctx.
    let started = Instant::now();
    while !run(&mut home.ctx(&["status", "--json", "--session", "ticked"])).stdout.contains("43210") {
        assert!(started.elapsed() < Duration::from_secs(20), "ctx never got the tick");
    }
    let reply: serde_json::Value = serde_json::from_str(&output(HOOK, SESSION_START)).unwrap();
    assert!(reply["hookSpecificOutput"]["additionalContext"].is_string());
    let absolute = format!("\"{}\"", home.program().display()).replace('\\', "/");
    for bar in
        [output(Form::Bar, TICK), output(Form::BarInsteadOf(earlier), TICK), output_with(&absolute, Form::Bar, TICK)]
    {
        assert!(bar.contains("Modèle 李 🙂") && !bar.contains("it's"), "{bar}");
    }

    let nothing_shows_of_ctx = |state: &str| {
        assert_eq!(output(HOOK, SESSION_START) + &output(Form::Bar, TICK), "", "{state}");
        assert_eq!(output(Form::Chained(earlier), TICK), own_line, "{state}");
        assert_eq!(output(Form::BarInsteadOf(earlier), TICK), own_line, "{state}");
    };
    fs::rename(home.program(), home.path.join("gone")).unwrap();
    nothing_shows_of_ctx("missing");
    if shell == Shell::PowerShell {
        let usual = "($input | Out-String | ConvertFrom-Json).session_id";
        assert_eq!(output(Form::Chained(usual), TICK) + &output(Form::BarInsteadOf(usual), TICK), "tickedticked");
    }
    put_a_crashing_binary(&home);
    nothing_shows_of_ctx("crashing");
}

#[test]
#[ignore = "needs bash"]
fn in_bash() {
    let bash = crate::home::bash();
    every_form_works(Shell::Posix, &bash);
}

#[test]
#[cfg(unix)]
#[ignore = "needs dash"]
fn in_dash() {
    every_form_works(Shell::Posix, &tool("dash"));
}

/// A Mac's `/bin/sh` may be zsh, and Codex runs hooks in the user's own shell.
#[test]
#[cfg(unix)]
#[ignore = "needs zsh"]
fn in_zsh() {
    let tools = crate::home::toolbox("sh=zsh zsh");
    for name in ["sh", "zsh"] {
        every_form_works(Shell::Posix, &tools.path().join(name));
    }
}

#[test]
#[ignore = "needs pwsh"]
fn in_pwsh() {
    every_form_works(Shell::PowerShell, &tool("pwsh"));
}

/// The script starts with `using`, which may stand only at the top of a file, so it cannot be added to a profile.
#[test]
#[ignore = "needs pwsh"]
fn the_line_in_the_help_loads_completions_in_pwsh() {
    let home = Home::installed();
    let help = run(&mut home.ctx(&["completions", "--help"])).stdout;
    let line = help.lines().find(|line| line.contains("ctx completions powershell")).unwrap();
    let profile = format!(
        "$env:PATH = Join-Path $HOME .local/bin\n{line}\n(TabExpansion2 'ctx doc' 7).CompletionMatches.CompletionText"
    );
    let ran = feed(home.command(tool("pwsh")).args(["-NoProfile", "-Command", &profile]), "");
    assert_eq!(ran.stdout.trim(), "doctor", "{ran:#?}");
}

#[test]
#[cfg(windows)]
#[ignore = "needs Windows PowerShell"]
fn in_windows_powershell() {
    every_form_works(Shell::PowerShell, &tool("powershell"));
}
