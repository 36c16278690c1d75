//! Checks on a settings file as a whole: its syntax, other tools in it, and the user's own status line.

use std::path::Path;

use serde_json::Value;

use crate::env::Dirs;
use crate::host::wiring::{self, STATUS_COMMAND};
use crate::host::{Finding, Scope};
use crate::settings::{Document, Quirk, child};
use crate::setup::{Target, peers};
use crate::shell::{self, Shell, StatusLine};
use crate::text::printable;

/// Also run on the text that an install is about to write.
pub fn inspect(target: &Target, document: &Document, dirs: &Dirs, project: &Path) -> Vec<Finding> {
    let shown = dirs.show(&target.path);
    let mut findings: Vec<_> =
        document.quirks().iter().filter_map(|quirk| check_quirk(quirk, target, &shown)).collect();
    let wrong = wiring::wrong_shapes(document, target.host.profile());
    if !wrong.is_empty() {
        findings.push(Finding::problem(
            "settings-shape",
            printable(&format!("{shown}: {}", wrong.join("; "))),
            "correct or remove those keys",
        ));
    }
    let handlers = wiring::handlers(document);
    let is_malformed = |handler: &&wiring::Handler<'_>| {
        handler.value.get("type").is_none_or(|kind| kind == "command" && handler.command().is_none())
    };
    if let Some(handler) = handlers.iter().find(is_malformed) {
        let message = format!("{shown} has a malformed hook under {}, which the host skips", printable(handler.event));
        findings.push(Finding::warning("settings-shape", message, "give it a `type` and a `command`, or remove it"));
    }
    findings.extend(target.host.inspect(&target.path, document, dirs, project));

    let hooked =
        handlers.iter().filter_map(|handler| peers::identify(&handler.command()?)).filter(|peer| peer.sends_notices);
    let mut monitors: Vec<_> = hooked.map(|peer| (peer.name, format!("remove its hooks from {shown}"))).collect();
    let enabled = peers::NOTICE_PLUGINS
        .into_iter()
        .filter(|id| document.get(&child("/enabledPlugins", id)) == Some(&Value::Bool(true)));
    monitors.extend(enabled.map(|id| (id, format!("run `claude plugin disable {id}`"))));
    monitors.dedup();
    findings.extend(monitors.into_iter().map(|(name, fix)| {
        Finding::warning(
            "other-monitor",
            format!("{name} also tells the model about its context, with different figures"),
            fix,
        )
    }));

    if let Some(command) = document.get_str(STATUS_COMMAND) {
        findings.extend(check_line(command, target, dirs));
    }
    findings
}

fn check_quirk(quirk: &Quirk, target: &Target, shown: &str) -> Option<Finding> {
    let profile = target.host.profile();
    let ignored = |what: &str, at| {
        Finding::problem(
            "settings-ignored",
            format!("{} ignores all of {shown}: it has a {what} at {at}", profile.title),
            format!("remove every {what}"),
        )
    };
    match quirk {
        Quirk::Comment(at) => (!profile.allows_comments).then(|| ignored("comment", at)),
        Quirk::TrailingComma(at) => Some(ignored("trailing comma", at)),
        Quirk::ByteOrderMark => Some(Finding::warning(
            "settings-bom",
            format!("{shown} starts with a byte order mark (BOM), which some tools cannot read"),
            "save it as UTF-8 without BOM",
        )),
        Quirk::DuplicateKey(key, at) => {
            let message = format!("{shown} has a duplicate key `{}` at {at}; only the last one counts", printable(key));
            Some(Finding::warning("settings-duplicate-key", message, "remove the earlier one"))
        }
    }
}

fn check_line(command: &str, target: &Target, dirs: &Dirs) -> Vec<Finding> {
    let shown = dirs.show(&target.path);
    let unwrapped = peers::unwrap(command);
    let own = unwrapped.own.as_deref();
    let mut findings = Vec::new();
    if !unwrapped.wrappers.is_empty() {
        let names: Vec<_> = unwrapped.wrappers.iter().map(|peer| peer.name).collect();
        let inside = own.map_or_else(
            || "there is no command of yours inside".to_owned(),
            |own| format!("your own command inside is `{}`", shell::redact(own)),
        );
        let message = format!("the status line in {shown} is wrapped by {}; {inside}", names.join(", and by "));
        let fix = match target.scope {
            Scope::Project => {
                "replace it with your own command: ctx does not change a shared file's status line".to_owned()
            }
            _ => format!("run `{} --migrate` to unwrap it", super::entries::install_command(target)),
        };
        findings.push(Finding::warning("leftover-wrapper", message, fix));
    }
    let Some(own) = own else { return findings };
    let words = shell::words(own, Shell::Posix);
    if words.iter().map(|word| &own[word.span.clone()]).any(|word| word.contains(":\\") && !word.contains(['"', '\'']))
    {
        let message = format!("your status line in {shown} has a path with unquoted backslashes, which Git Bash drops");
        findings.push(Finding::warning("statusline-backslashes", message, "write the path with forward slashes"));
    }
    let is_chained = matches!(StatusLine::of(command), StatusLine::Ours { draws_bar: false, .. });
    if is_chained && shell::files_run(own).iter().any(|(file, is_run)| is_gone(file, *is_run, dirs)) {
        let message =
            format!("the program of your own status line in {shown} is gone or cannot run: `{}`", shell::redact(own));
        findings.push(Finding::warning(
            "chained-program-missing",
            message,
            "install it again, or run `ctx install --bar` to show ctx's bar",
        ));
    }
    findings
}

pub fn is_gone(file: &str, is_run: bool, dirs: &Dirs) -> bool {
    shell::locate(file, &dirs.home)
        .is_some_and(|found| found.is_none_or(|path| is_run && !crate::platform::is_executable(&path)))
}
