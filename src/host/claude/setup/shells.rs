//! How ctx's commands are written on Windows, where Claude Code chooses between Git Bash and PowerShell at each start.
//!
//! The choice depends on the terminal's PATH, so no entry relies on it. Hooks use no shell where they can, and every
//! other command suits both.

use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::fs::is_same_file;
use crate::fs::settings::peek;
use crate::host::claude::settings::Layers;
use crate::host::claude::{Claude, plugin};
use crate::host::json_hooks::{self, Entries, Handler, STATUS_COMMAND};
use crate::host::wants::{BARE_PROGRAM, Request};
use crate::host::{Finding, FindingId, Host, Scope, version};
use crate::jsonc::Document;
use crate::shell::{self, EitherShell, Shell, StatusLine};

/// Earlier versions drop a hook's `args`, and hand its `command` to a shell.
const FIRST_WITH_ARGS: [u32; 3] = [2, 1, 139];

/// Git for Windows' bash, found as the host finds it.
pub fn git_bash(env: &Env) -> Option<PathBuf> {
    let named = Layers::at(Scope::User, env, &env.home).variable("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    let below = |variable| Some(env.path_var(variable)?.join("Git/bin/bash.exe"));
    let beside_git = || Some(env.which("git")?.parent()?.parent()?.join("bin/bash.exe"));
    [named, below("ProgramFiles"), below("ProgramFiles(x86)"), beside_git()]
        .into_iter()
        .flatten()
        .find(|bash| bash.is_file())
}

/// ctx's hooks, in the form that suits this system and every other that uses the file.
pub fn hooks(request: &Request<'_>) -> Entries {
    let Request { site, env, binary, .. } = *request;
    let is_shared = match site.scope {
        Scope::Local => false,
        Scope::Project if cfg!(windows) => true,
        _ => peek(&site.path).is_some_and(|settings| is_from_elsewhere(&settings, cfg!(windows), &env.home)),
    };
    if !cfg!(windows) && !is_shared {
        return request.hooks();
    }
    // Without `.exe` the same text runs ctx on every system.
    let binary = if is_shared { &binary.with_extension("") } else { binary };
    let word = |shell: Shell| match &*request.program {
        BARE_PROGRAM => BARE_PROGRAM.to_owned(),
        _ => shell.program(binary, env),
    };
    Entries {
        plain_program: plain_program(binary, env),
        either_shell: Some(EitherShell { posix: word(Shell::Posix), powershell: word(Shell::PowerShell) }),
        direct_program: if is_shared { None } else { request.direct_program(&site.path, FIRST_WITH_ARGS) },
        ..request.hooks()
    }
}

/// Whether another machine wrote ctx's entries, or uses them too. Two machines would otherwise break each other's.
fn is_from_elsewhere(settings: &Document, is_windows: bool, home: &Path) -> bool {
    let handlers = json_hooks::handlers(settings);
    let hooks = handlers.iter().filter(|handler| handler.is_generated());
    let hooks = hooks.filter_map(|handler: &Handler<'_>| handler.ctx_program().zip(handler.command()));
    let line = settings.get_str(STATUS_COMMAND).filter(|command| shell::is_generated(command));
    let line = line.and_then(|command| match StatusLine::of(command) {
        StatusLine::Ours { program, .. } => Some((program, command.to_owned())),
        _ => None,
    });
    let is_in_another_home = |program: &str| {
        program
            .strip_suffix("/.local/bin/ctx.exe")
            .is_some_and(|its| its != "$HOME" && !is_same_file(Path::new(its), home))
    };
    hooks.chain(line).any(|(program, command)| {
        if is_windows {
            !program.ends_with(".exe") || is_in_another_home(&program)
        } else {
            program.ends_with(".exe") || EitherShell::split(&command).is_some()
        }
    })
}

/// The word for ctx in a permission rule, and in the commands that the rule is to allow.
/// One without quotes suits both shells. The PowerShell tool matches no other against a rule.
pub fn plain_program(binary: &Path, env: &Env) -> String {
    let word = Shell::Posix.plain_program(binary, env);
    if word.starts_with('\'') && Claude.shell(env) == Shell::PowerShell {
        return shell::from_home(binary, env).unwrap_or_else(|| BARE_PROGRAM.to_owned());
    }
    word
}

/// What keeps this Claude Code from starting hooks that it has loaded.
pub fn inspect(file: &Path, settings: &Document, env: &Env) -> Vec<Finding> {
    let mut findings = Vec::new();
    let has_args = |handler: &Handler<'_>| handler.is_direct() && handler.is_generated();
    if json_hooks::handlers(settings).iter().any(has_args) && version::is_before(&Claude, FIRST_WITH_ARGS, env) {
        let message = format!("this Claude Code is too old for the form of ctx's hooks in {}", env.show(file));
        findings.push(Finding::problem(FindingId::EntriesWrongShell, message, "update it, or run `ctx install`"));
    }
    let is_enabled = settings.get(&format!("/enabledPlugins/{}", plugin::MARKETPLACE_ID)).is_some_and(|it| *it == true);
    if is_enabled && Claude.shell(env) == Shell::PowerShell {
        findings.push(Finding::problem(FindingId::EntriesWrongShell, plugin::NEEDS_BASH, plugin::WITHOUT_BASH));
    }
    findings
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::shell::Form;

    /// Whether a PC and a Mac, in that order, take a file with this hook to be shared.
    fn is_shared(hook: Value) -> [bool; 2] {
        let settings = Document::parse(json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string()).unwrap();
        [true, false].map(|is_windows| is_from_elsewhere(&settings, is_windows, Path::new("C:/Users/Zoë Li")))
    }

    #[test]
    fn a_file_counts_as_shared_once_another_machine_has_written_it() {
        let hook = Form::Hook { host: "claude" };
        let direct = |program| json!({"command": program, "args": ["hook", "claude"], "shell": "powershell"});
        let either = |word: &str| hook.write_for_either(&EitherShell { posix: word.into(), powershell: word.into() });
        let (on_unix, on_windows) = ("\"$HOME/.local/bin/ctx\"", "\"$HOME/.local/bin/ctx.exe\"");

        assert_eq!(is_shared(json!({"command": hook.write(Shell::Posix, on_unix)})), [true, false]);
        assert_eq!(is_shared(json!({"command": hook.write(Shell::Posix, on_windows)})), [false, true]);
        assert_eq!(is_shared(direct("C:/Users/Zoë Li/.local/bin/ctx.exe")), [false, true]);
        assert_eq!(is_shared(direct("C:/Users/zli/.local/bin/ctx.exe")), [true, true]);
        assert_eq!(is_shared(json!({"command": either(on_windows)})), [false, true]);
        assert_eq!(is_shared(json!({"command": either(on_unix)})), [true, true]);
        assert_eq!(is_shared(json!({"command": "ctx hook claude"})), [false, false]);
    }
}
