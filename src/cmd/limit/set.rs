//! `ctx limit SIZE` and `ctx limit --window SIZE`. An agent that cannot follow is left as it is, and the others go ahead.

use anyhow::Result;
use console::style;

use super::{GUESSED_WINDOW, OPEN_CONVERSATIONS, model_of, with};
use crate::budget::limit::Ending;
use crate::cmd::{cli, ui};
use crate::error::{hint_of, hinted};
use crate::host::limit_setting::{Confirmation, InForce, Target, View};
use crate::host::{Host, Scope};
use crate::setup::limit::{Assessment, Change};
use crate::setup::planner::Planner;
use crate::shell::Shell;
use crate::text;

/// If the hosts `are_named`, it is a failure that one of them has no file to change.
pub fn run(
    target: Target,
    hosts: &[&'static dyn Host],
    are_named: bool,
    scope: Scope,
    consent: cli::Consent,
    planner: &Planner<'_>,
) -> Result<()> {
    let mut changes = Vec::new();
    let mut has_failed = false;
    for &host in hosts {
        let title = host.profile().title;
        match planner.assess(host, scope, target, &model_of(host, planner)) {
            Ok(Assessment::Change(change)) => {
                show(target, &change, planner);
                changes.push(change);
            }
            Ok(Assessment::Variables(variables)) => {
                show_variables(host, &variables);
                has_failed |= are_named;
            }
            Ok(Assessment::Nothing(why)) => {
                ui::say_wrapped("", &format!("{} is left as it is: {why}.", style(title).bold()));
                has_failed |= are_named;
            }
            Err(error) => {
                report(&format!("{title} is left as it is"), &error, planner);
                has_failed = true;
            }
        }
        ui::say("");
    }
    has_failed |= changes.is_empty();
    changes.retain(|change| !change.plan.actions.is_empty());
    changes.iter().try_for_each(|change| ui::agree_to_escapes(&change.plan, consent, planner.env))?;
    if changes.is_empty() {
        ui::say(if has_failed { "Nothing was changed." } else { "Nothing to change." });
    } else if ui::agree(consent, "Apply these changes?", true)? {
        let failures = changes.iter().filter(|change| !apply_and_report(target, change, planner)).count();
        if failures < changes.len() {
            let is_limit = matches!(target, Target::Limit(_));
            ui::say(if is_limit {
                OPEN_CONVERSATIONS
            } else {
                "Conversations that are open may not get it until you restart the agent."
            });
            ui::say("To undo: ctx limit --undo");
        }
        has_failed |= failures > 0;
    }
    if has_failed { Err(ui::Reported.into()) } else { Ok(()) }
}

fn report(subject: &str, error: &anyhow::Error, planner: &Planner<'_>) {
    let message = format!("{subject}: {error:#}").replace(&*planner.env.home.to_string_lossy(), "~");
    ui::report_error(&message);
    hint_of(error).into_iter().for_each(ui::report_hint);
}

/// "at 250k", or what happens in place of that.
fn place(in_force: &InForce) -> String {
    match &in_force.limit {
        Ok(limit) if limit.ending != Ending::Stop => format!("at {}", text::tokens(limit.tokens)),
        Ok(_) => "never, since that is switched off".to_owned(),
        Err(doubt) => format!("where ctx cannot tell, since {}", text::printable(&doubt.why)),
    }
}

/// What the agent does once `change` is made, as the rest of a sentence about it.
fn outcome(target: Target, change: &Change) -> String {
    let (after, model) = (&change.after, with(&change.model));
    match target {
        Target::Window(_) => format!("{}{model}, and compacts {}", target.describe(), place(after)),
        Target::Limit(tokens) if after.window.is_none() => {
            format!("at {}, or sooner if its model holds less", text::tokens(tokens))
        }
        Target::Limit(tokens) if after.limit.as_ref().is_ok_and(|limit| limit.tokens < tokens) => {
            let larger =
                if change.trims.is_empty() { "" } else { ", which holds no more. Larger models get the limit" };
            format!("{}{model}{larger}", place(after))
        }
        Target::Limit(_) => format!("{}{model}", place(after)),
    }
}

fn show(target: Target, change: &Change, planner: &Planner<'_>) {
    let title = style(change.site.host.profile().title).bold();
    let verb = match (target, change.plan.actions.is_empty()) {
        (Target::Limit(_), true) => "already compacts",
        (Target::Limit(_), false) => "will compact",
        (Target::Window(_), true) => "already has",
        (Target::Window(_), false) => "will have",
    };
    let is_known = change.before.window.is_some() && change.before.limit.is_ok();
    let is_moved = is_known && place(&change.before) != place(&change.after);
    let now = if is_moved { format!(" Without this it compacts {}.", place(&change.before)) } else { String::new() };
    ui::say_wrapped("", &format!("{title} {verb} {}.{now}", outcome(target, change)));
    ui::show_actions(&change.plan, planner.env);
    change.plan.remarks.iter().for_each(|remark| ui::say_wrapped(&ui::note(""), remark));
    if change.after.is_window_guessed {
        ui::say_wrapped(&ui::note(""), GUESSED_WINDOW);
    }
}

fn show_variables(host: &dyn Host, variables: &[(&str, String)]) {
    let title = style(host.profile().title).bold();
    let what =
        if variables.len() == 1 { "a variable for it. Add this line" } else { "variables for it. Add these lines" };
    ui::say_wrapped("", &format!("{title} has only {what} to your shell's profile, or where you start it:"));
    for (name, value) in variables {
        ui::say_verbatim(match Shell::USUAL {
            Shell::PowerShell => format!("  $env:{name} = '{value}'"),
            _ => format!("  export {name}={value}"),
        });
    }
}

/// Returns whether the change stands.
fn apply_and_report(target: Target, change: &Change, planner: &Planner<'_>) -> bool {
    let title = change.site.host.profile().title;
    let verb = if matches!(target, Target::Limit(_)) { "now compacts" } else { "now has" };
    apply(target, change, planner)
        .map(|check| {
            ui::say_wrapped("", &format!("{} {verb} {}. {check}", style(title).bold(), outcome(target, change)))
        })
        .map_err(|error| report(title, &error, planner))
        .is_ok()
}

/// Makes the change, asks the host, and puts back what was there if it disagrees. Returns how far it was checked.
fn apply(target: Target, change: &Change, planner: &Planner<'_>) -> Result<String> {
    let Planner { env, project, .. } = *planner;
    let site = &change.site;
    let write = |trims: &[_]| -> Result<Vec<_>> {
        let (planner, lock) = planner.locked()?;
        let earlier = planner.limits(site).into_iter().filter(|trim| trim.is_of_kind(target)).collect();
        planner.limit(site, target, trims)?.apply(env, &lock).map(|()| earlier)
    };
    let earlier = write(&change.trims)?;
    let view = View { env, project, model: &change.model, draft: None };
    let program = env.which(site.host.profile().name).filter(|_| !change.trims.is_empty());
    let asked =
        site.host.limit_setting().zip(program).map(|(it, program)| it.confirm(&program, site, &view, &change.after));
    match asked {
        Some(Ok(Confirmation::Agrees)) => Ok("ctx has checked that with it.".to_owned()),
        Some(Ok(Confirmation::Differs(said))) => {
            write(&earlier)?;
            let hint = "something that ctx cannot see wins, such as a managed policy: `ctx doctor --live` may name it";
            Err(hinted(format!("it says that {said}, so ctx has put {} back", env.show(&site.path)), hint))
        }
        Some(Err(error)) => {
            Ok(format!("That is what its settings say: asking it failed ({}).", text::printable(&format!("{error:#}"))))
        }
        Some(Ok(Confirmation::CannotSay)) | None => Ok("That is what its settings say.".to_owned()),
    }
}
