//! Checks on ctx's own entries in one settings file.

use std::collections::BTreeMap;

use super::file::is_gone;
use crate::env::Env;
use crate::host::json_hooks::{self, STATUS_COMMAND, Shape};
use crate::host::{Finding, FindingId, Scope, Site};
use crate::jsonc::Document;
use crate::setup::receipt::Receipt;
use crate::shell::{self, StatusLine};
use crate::text::printable;

/// The programs that ctx's entries name.
pub fn programs(document: &Document) -> Vec<String> {
    let mut programs: Vec<_> =
        json_hooks::handlers(document).iter().filter_map(|handler| handler.ctx_program()).collect();
    if let Some(StatusLine::Ours { program, .. }) = json_hooks::status_line(document) {
        programs.push(program);
    }
    programs.dedup();
    programs
}

pub struct Installed<'a> {
    pub site: &'a Site,
    pub shape: &'a Shape,
    pub document: &'a Document,
    pub receipt: Option<&'a Receipt>,
    /// What else runs ctx's hooks.
    pub other_hooks: Option<&'a str>,
    /// A refresh would change the file.
    pub is_outdated: bool,
}

impl Installed<'_> {
    pub fn check(&self, env: &Env) -> Vec<Finding> {
        let shown = env.show(&self.site.path);
        let fix = format!("run `{}`", self.site.install_command());
        // A host with no events here has its hooks in a file of ctx's own.
        let mut findings: Vec<_> =
            self.shape.events.first().map(|_| self.check_hooks(&shown, &fix)).into_iter().collect();
        if let Some(program) = programs(self.document).iter().find(|program| is_gone(program, true, env)) {
            let message = format!("{shown} points at {}, where there is no binary", printable(program));
            findings.push(Finding::problem(FindingId::BinaryMissing, message, &fix));
        }
        if self.is_outdated {
            findings.push(Finding::warning(
                FindingId::EntriesOutdated,
                format!("ctx's entries in {shown} are not in their current form"),
                &fix,
            ));
        }
        findings.extend(self.check_shell(&shown, &fix, env));
        findings.extend(self.check_line(&shown, &fix));
        findings
    }

    /// The host chooses its shell anew at each start, and a file may have come from another system.
    fn check_shell(&self, shown: &str, fix: &str, env: &Env) -> Option<Finding> {
        let in_force = self.site.host.shell(env);
        let handlers = json_hooks::handlers(self.document);
        let is_pinned = |handler: &&json_hooks::Handler<'_>| cfg!(windows) && handler.value["shell"] == "powershell";
        let hooks = handlers.iter().filter(|handler| !is_pinned(handler)).filter_map(json_hooks::Handler::command);
        let mut commands = hooks.chain(self.document.get_str(STATUS_COMMAND).map(str::to_owned));
        let other = commands.find_map(|command| shell::written_for(&command).filter(|shell| *shell != in_force))?;
        let title = self.site.host.profile().title;
        let message = format!(
            "ctx's entries in {shown} are written for {}, but {title} runs them in {}",
            other.name(),
            in_force.name()
        );
        Some(Finding::problem(FindingId::EntriesWrongShell, message, fix))
    }

    fn check_hooks(&self, shown: &str, fix: &str) -> Finding {
        let mut counts = BTreeMap::<&str, usize>::new();
        for handler in json_hooks::handlers(self.document)
            .iter()
            .filter(|handler| handler.calls_ctx() && !handler.is_from_a_later_ctx(self.shape))
        {
            *counts.entry(handler.event).or_default() += 1;
        }
        let uncovered = self.shape.needs.iter().filter(|events| !events.iter().any(|event| counts.contains_key(event)));
        let missing: Vec<_> = uncovered.map(|events| events[0]).collect();
        let doubled = counts.iter().find(|(_, count)| **count > 1).map(|(event, _)| printable(event));
        match (self.other_hooks, json_hooks::status_line(self.document), doubled) {
            (Some(other), ..) if counts.is_empty() => {
                Finding::ok(FindingId::Hooks, format!("{other} supplies the hooks"))
            }
            (Some(other), ..) if self.site.scope != Scope::Project => Finding::warning(
                FindingId::HooksDoubled,
                format!("both {shown} and {other} run ctx's hooks; notices still arrive once"),
                fix,
            ),
            (_, Some(StatusLine::Ours { earlier, .. }), _) if counts.is_empty() => {
                let inside =
                    earlier.map(|own| format!(" around your own `{}`", shell::redact(&own))).unwrap_or_default();
                let cause = "the plugin is disabled or removed, or they were deleted";
                let message = format!("{shown} has a leftover ctx wrapper{inside}, but no hooks: {cause}");
                let install = self.site.install_command();
                Finding::problem(
                    FindingId::LeftoverWrapper,
                    message,
                    format!("run `ctx uninstall` to remove it, or `{install}` to get notices again"),
                )
            }
            _ if !missing.is_empty() => Finding::problem(
                FindingId::HooksMissing,
                format!("{shown} lacks ctx's hook on {}", missing.join(", ")),
                fix,
            ),
            (.., Some(event)) => Finding::warning(
                FindingId::HooksDoubled,
                format!("{shown} runs ctx's hook more than once on {event}"),
                fix,
            ),
            _ => Finding::ok(
                FindingId::Hooks,
                format!("{} runs ctx's hooks from {shown}", self.site.host.profile().title),
            ),
        }
    }

    fn check_line(&self, shown: &str, fix: &str) -> Option<Finding> {
        let command = self.document.get_str(STATUS_COMMAND).unwrap_or_default();
        let had_line = self.receipt.is_some_and(|receipt| receipt.has_line);
        Some(match json_hooks::status_line(self.document) {
            Some(StatusLine::Ours { earlier: Some(earlier), draws_bar: false, .. }) => Finding::ok(
                FindingId::Statusline,
                format!("ctx gets a copy of the input of your status line `{}` in {shown}", shell::redact(&earlier)),
            ),
            Some(StatusLine::Ours { .. }) => {
                Finding::ok(FindingId::Statusline, format!("ctx draws the status line from {shown}"))
            }
            Some(StatusLine::Wrapped) if shell::EitherShell::split(command).is_some() => Finding::warning(
                FindingId::StatuslineWrapped,
                format!("the status line in {shown} has a half for each shell, and they were not edited alike"),
                format!("replace the whole command with your own, and {fix}"),
            ),
            Some(StatusLine::Wrapped) => {
                let message =
                    format!("another tool's status line in {shown} has ctx inside it: `{}`", shell::redact(command));
                Finding::warning(
                    FindingId::StatuslineWrapped,
                    message,
                    "nothing, while it works; remove that tool before ctx",
                )
            }
            Some(StatusLine::Foreign) if had_line => {
                let message = format!(
                    "the status line in {shown} was taken over by {}; notices work without it",
                    self.shape.name_of(command)
                );
                Finding::warning(FindingId::StatuslineTaken, message, format!("{fix} to chain it"))
            }
            None if had_line => Finding::warning(
                FindingId::StatuslineMissing,
                format!("ctx's status line was removed from {shown}; notices work without it"),
                fix,
            ),
            _ => return None,
        })
    }
}
