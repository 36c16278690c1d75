//! Checks on ctx's own entries in one settings file.

use super::file::is_gone;
use super::plugin::Plugins;
use crate::env::Dirs;
use crate::host::wiring::{self, Handler, STATUS_COMMAND};
use crate::host::{Finding, Scope};
use crate::settings::Document;
use crate::setup::entries::{self, Patched, Wanted};
use crate::setup::receipt::Receipt;
use crate::setup::{Target, peers};
use crate::shell::{self, StatusLine};
use crate::text::printable;

pub fn mentions_ctx(document: &Document) -> bool {
    wiring::handlers(document).iter().any(Handler::calls_ctx)
        || entries::status_line(document).is_some_and(|line| line != StatusLine::Foreign)
}

pub fn install_command(target: &Target) -> String {
    let scope = match target.scope {
        Scope::User => "",
        Scope::Project => " --scope project",
        Scope::Local => " --scope local",
    };
    format!("ctx install --host {}{scope}", target.host.profile().name)
}

pub fn check(
    target: &Target,
    document: &Document,
    receipt: Option<&Receipt>,
    plugins: &Plugins,
    dirs: &Dirs,
) -> Vec<Finding> {
    let (shown, fix) = (dirs.show(&target.path), format!("run `{}`", install_command(target)));
    let profile = target.host.profile();
    let handlers = wiring::handlers(document);
    let ours: Vec<_> = handlers.iter().filter(|handler| handler.calls_ctx()).collect();
    let count = |event: &str| ours.iter().filter(|handler| handler.event == event).count();
    let line = entries::status_line(document);
    let has_plugin_hooks = profile.has_extras && plugins.supplies_hooks();
    let mut findings = Vec::new();

    let uncovered = profile.needs.iter().filter(|events| events.iter().all(|event| count(event) == 0));
    let missing: Vec<_> = uncovered.map(|events| events[0]).collect();
    let doubled: Vec<_> =
        ours.iter().map(|handler| printable(handler.event)).filter(|event| count(event) > 1).collect();
    findings.push(match &line {
        _ if has_plugin_hooks && ours.is_empty() => Finding::ok("hooks", "the marketplace plugin supplies the hooks"),
        _ if has_plugin_hooks && target.scope != Scope::Project => {
            Finding::warning("hooks-doubled", format!("both {shown} and the marketplace plugin run ctx's hooks; notices still arrive once"), &fix)
        }
        Some(StatusLine::Ours { earlier, .. }) if ours.is_empty() => {
            let inside = earlier.as_deref().map(|own| format!(" around your own `{}`", shell::redact(own))).unwrap_or_default();
            let message = format!("{shown} has a leftover ctx wrapper{inside}, but no hooks: the plugin is disabled or removed, or they were deleted");
            Finding::problem("leftover-wrapper", message, format!("run `ctx uninstall` to remove it, or `{}` to get notices again", install_command(target)))
        }
        _ if !missing.is_empty() => Finding::problem("hooks-missing", format!("{shown} lacks ctx's hook on {}", missing.join(", ")), &fix),
        _ if !doubled.is_empty() => Finding::warning("hooks-doubled", format!("{shown} runs ctx's hook more than once on {}", doubled[0]), &fix),
        _ => Finding::ok("hooks", format!("{} runs ctx's hooks from {shown}", profile.title)),
    });

    let mut programs: Vec<_> = ours.iter().filter_map(|handler| handler.ctx_program()).collect();
    if let Some(StatusLine::Ours { program, .. }) = &line {
        programs.push(program.clone());
    }
    if let Some(program) = programs.iter().find(|program| is_gone(program, true, dirs)) {
        let message = format!("{shown} points at {}, where there is no binary", printable(program));
        findings.push(Finding::problem("binary-missing", message, &fix));
    }
    if programs.first().is_some_and(|program| is_outdated(target, document, program, dirs)) {
        findings.push(Finding::warning(
            "entries-outdated",
            format!("ctx's entries in {shown} are not in their current form"),
            &fix,
        ));
    }
    findings.extend(check_line(target, document, receipt, dirs));
    findings
}

/// Whether an install that kept the same program would rewrite anything.
fn is_outdated(target: &Target, document: &Document, program: &str, dirs: &Dirs) -> bool {
    let shell = target.host.shell();
    let path = program.strip_prefix("$HOME/").map_or_else(|| program.into(), |rest| dirs.home.join(rest));
    let program = if program == "ctx" { program.to_owned() } else { shell.program(&path, &dirs.home) };
    let wanted = Wanted::as_installed(document, shell, program);
    let mut patched = Patched::unrecorded(document.clone());
    patched.install(target.host.profile(), &wanted).is_ok() && patched.document.get("") != document.get("")
}

fn check_line(target: &Target, document: &Document, receipt: Option<&Receipt>, dirs: &Dirs) -> Option<Finding> {
    let (shown, fix) = (dirs.show(&target.path), format!("run `{}`", install_command(target)));
    let command = document.get_str(STATUS_COMMAND).unwrap_or_default();
    let had_line = receipt.is_some_and(|receipt| receipt.has_line);
    Some(match entries::status_line(document) {
        Some(StatusLine::Ours { earlier: Some(earlier), draws_bar: false, .. }) => Finding::ok(
            "statusline",
            format!("ctx reads along with your status line `{}` in {shown}", shell::redact(&earlier)),
        ),
        Some(StatusLine::Ours { .. }) => Finding::ok("statusline", format!("ctx draws the status line from {shown}")),
        Some(StatusLine::Wrapped) => {
            let message =
                format!("another tool's status line in {shown} has ctx inside it: `{}`", shell::redact(command));
            Finding::warning("statusline-wrapped", message, "nothing, while it works; remove that tool before ctx")
        }
        Some(StatusLine::Foreign) if had_line => {
            let taker = peers::identify(command)
                .map_or_else(|| format!("`{}`", shell::redact(command)), |peer| peer.name.to_owned());
            Finding::warning(
                "statusline-taken",
                format!("the status line in {shown} was taken over by {taker}; notices work without it"),
                fix + " to chain it",
            )
        }
        None if had_line => Finding::warning(
            "statusline-missing",
            format!("ctx's status line was removed from {shown}; notices work without it"),
            fix,
        ),
        _ => return None,
    })
}
