//! Questions and menus.

use std::io::{self, IsTerminal};

use anyhow::Result;
use console::Term;

use super::layout::fit_words;
use super::{Reported, say};
use crate::cmd::cli::Consent;
use crate::env::Env;
use crate::error::hinted;
use crate::platform;
use crate::setup::plan::Plan;

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Whether to go ahead with what was just shown.
pub fn agree(consent: Consent, question: &str, default: bool) -> Result<bool> {
    if consent.dry_run {
        say("Dry run: nothing was changed.");
    } else if !consent.yes && !is_interactive() {
        return Err(hinted("nothing was changed: there is no terminal to ask on", "add --yes to go ahead"));
    } else if !consent.yes && !confirm(question, default)? {
        return Err(cancelled());
    }
    Ok(!consent.dry_run)
}

pub fn agree_to(plan: &Plan, consent: Consent) -> Result<bool> {
    let question =
        if plan.is_downgrade() { "Apply these changes, and go back to the older ctx?" } else { "Apply these changes?" };
    agree(consent, question, !plan.is_downgrade())
}

/// Only a person may agree to change a project's file that is a link out of the project.
pub fn agree_to_escapes(plan: &Plan, consent: Consent, env: &Env) -> Result<()> {
    for (link, target) in &plan.escapes {
        let fact = format!("{} is a link out of this project, to {}", env.show(link), env.show(target));
        if !is_interactive() || consent.yes || consent.dry_run {
            let hint = "a repository can aim such a link anywhere: remove it, or run this in a terminal to be asked";
            return Err(hinted(fact, hint));
        } else if !confirm(&format!("{fact}. Change that file?"), false)? {
            return Err(cancelled());
        }
    }
    Ok(())
}

pub fn cancelled() -> anyhow::Error {
    say("Cancelled: nothing was changed.");
    Reported.into()
}

/// dialoguer's simple theme, which needs no colour to be read, less the colon that it puts after a question.
pub struct Plain;

impl dialoguer::theme::Theme for Plain {
    fn format_prompt(&self, f: &mut dyn std::fmt::Write, prompt: &str) -> std::fmt::Result {
        f.write_str(prompt)
    }
}

/// `text` cut to one row of a menu, whose own marks take `margin` columns.
pub fn menu_row(text: &str, margin: usize) -> String {
    // A row that fills the last column would wrap, and the menu could not erase it.
    fit_words(text, usize::from(Term::stderr().size().1).saturating_sub(margin + 1))
}

/// Runs one prompt. Esc and Ctrl-C give `None`, with the cursor back on.
pub fn try_ask<T>(prompt: impl FnOnce() -> dialoguer::Result<Option<T>>) -> Result<Option<T>> {
    // A prompt on Windows does not see Ctrl-C as a key, so ignoring it there would leave it without effect.
    platform::ignore_interrupts(cfg!(unix));
    let answer = prompt();
    let _ = Term::stderr().show_cursor();
    platform::ignore_interrupts(false);
    match answer {
        Err(dialoguer::Error::IO(error)) if error.kind() == io::ErrorKind::Interrupted => {
            say("");
            Ok(None)
        }
        other => Ok(other?),
    }
}

fn confirm(question: &str, default: bool) -> Result<bool> {
    try_ask(|| dialoguer::Confirm::new().with_prompt(question).default(default).interact_opt())?.ok_or_else(cancelled)
}

pub fn select(question: &str, items: &[&str], default: usize) -> Result<usize> {
    try_ask(|| {
        dialoguer::Select::with_theme(&Plain)
            .with_prompt(question)
            .items(items)
            .default(default)
            .report(false)
            .interact_opt()
    })?
    .ok_or_else(cancelled)
}

/// Asks until `parse` takes the answer. An empty one gives `None`.
pub fn input<T>(question: &str, parse: fn(&str) -> Result<T, &'static str>) -> Result<Option<T>> {
    let check = |typed: &String| if typed.trim().is_empty() { Ok(()) } else { parse(typed).map(drop) };
    let prompt = dialoguer::Input::new().with_prompt(question).allow_empty(true).validate_with(check);
    let typed = try_ask(|| prompt.interact_text().map(Some))?;
    Ok(typed.and_then(|typed| parse(&typed).ok()))
}

/// The indices of the items that end up ticked.
pub fn tick(question: &str, items: &[(&str, bool)]) -> Result<Vec<usize>> {
    let question = format!("{question} (Space ticks, Enter goes on)");
    let prompt = || {
        dialoguer::MultiSelect::with_theme(&Plain)
            .with_prompt(question)
            .items_checked(items.iter().map(|(label, is_ticked)| (menu_row(label, "> [x] ".len()), *is_ticked)))
            .report(false)
            .interact_opt()
    };
    try_ask(prompt)?.ok_or_else(cancelled)
}
