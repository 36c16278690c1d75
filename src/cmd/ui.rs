//! Printing and asking. Output reads the same without colour.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use console::{Term, style};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::cli::Consent;
use crate::env::Env;
use crate::error::{hint_of, hinted};
use crate::host::{Finding, Severity};
use crate::setup::plan::{Action, Plan, Unfinished};
use crate::{platform, text};

/// A failure that has been explained already.
#[derive(Debug)]
pub struct Reported;

impl Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("see above")
    }
}

impl std::error::Error for Reported {}

pub fn choose_colours() {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        console::set_colors_enabled(false);
        console::set_colors_enabled_stderr(false);
    }
}

/// Prints a line. A reader that has gone away is no reason to stop half-way through a change.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// Prints what a script may read: as it is into a pipe, and made harmless on a terminal.
pub fn say_data(text: &str) {
    if io::stdout().is_terminal() { text.lines().map(text::printable).for_each(say) } else { say(text) }
}

/// Prints `error:` and `hint:` lines, and returns the exit code.
pub fn report_failure(error: &anyhow::Error) -> u8 {
    let safe = |text: &str| text.lines().map(text::printable_line).collect::<Vec<_>>().join("\n");
    if !error.is::<Reported>() {
        let _ = writeln!(io::stderr(), "{} {}", style("error:").for_stderr().red().bold(), safe(&format!("{error:#}")));
    }
    if let Some(hint) = hint_of(error) {
        let _ = writeln!(io::stderr(), "{} {}", style("hint:").for_stderr().cyan().bold(), safe(hint));
    }
    1
}

/// How many columns output may take: the terminal's, and 80 in a pipe.
pub fn width() -> usize {
    Term::stdout().size_checked().map_or(80, |(_, columns)| usize::from(columns).max(40))
}

/// `label` and `text`, broken at spaces to fit the width. What is in backticks stays whole, so that it can be copied.
pub fn wrap(label: &str, text: &str) -> String {
    let (indent, width) = (console::measure_text_width(label), width());
    let mut is_quoted = false;
    let words = text.split(|c| {
        is_quoted ^= c == '`';
        c == ' ' && !is_quoted
    });
    let (mut wrapped, mut column) = (label.to_owned(), indent);
    for word in words {
        let length = console::measure_text_width(word);
        if column > indent && column + 1 + length > width {
            wrapped += &format!("\n{:indent$}", "");
            column = indent;
        } else if column > indent {
            wrapped.push(' ');
            column += 1;
        }
        wrapped += word;
        column += length;
    }
    wrapped
}

/// Breaks `text` at any space, and indents the lines after the first.
pub fn wrap_plain(text: &str, width: usize) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if console::measure_text_width(line) + 1 + console::measure_text_width(word) <= width => {
                *line += &format!(" {word}")
            }
            Some(_) => lines.push(format!("  {word}")),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

pub fn say_wrapped(label: &str, text: &str) {
    say(wrap(label, text));
}

/// As [`report_failure`], within the width. A hint's later lines are a diff, and stay as they are.
pub fn report_wrapped(message: &str, hint: Option<&str>) {
    say_aside(wrap(&format!("{} ", style("error:").for_stderr().red().bold()), &text::printable(message)));
    let mut lines = hint.unwrap_or_default().lines().map(text::printable_line);
    if let Some(first) = lines.next() {
        say_aside(wrap(&format!("{} ", style("hint:").for_stderr().cyan().bold()), &first));
    }
    lines.for_each(say_aside);
}

/// `text`, cut at its end if it is wider than `width`.
pub fn fit(text: &str, width: usize) -> String {
    if console::measure_text_width(text) <= width {
        text.to_owned()
    } else {
        console::truncate_str(text, width, "…").into()
    }
}

/// The same for a path, whose end says more than its start.
pub fn fit_path(path: &str, width: usize) -> String {
    let mut starts = path.char_indices().map(|(start, _)| start);
    match starts.find(|&start| console::measure_text_width(&path[start..]) + usize::from(start > 0) <= width) {
        Some(0) => path.to_owned(),
        start => format!("…{}", &path[start.unwrap_or(path.len())..]),
    }
}

pub fn show_diff(lines: &[String]) {
    for line in lines {
        say(match line.chars().next() {
            Some('+') => style(line).green(),
            Some('-') => style(line).red(),
            Some('@') => style(line).cyan(),
            _ => style(line),
        });
    }
}

pub fn show_finding(finding: &Finding) {
    finding_lines(finding).iter().for_each(say);
}

pub fn finding_lines(finding: &Finding) -> Vec<String> {
    let label = match finding.severity {
        Severity::Ok => style("ok     ").green(),
        Severity::Warning => style("warning").yellow().bold(),
        Severity::Problem => style("problem").red().bold(),
    };
    let id = if finding.severity == Severity::Ok { String::new() } else { format!(" [{}]", finding.id) };
    let fix = finding.fix.as_ref().map(|fix| format!("   fix: {}", text::printable(fix)));
    [format!("{label} {}{}", text::printable(&finding.message), style(id).dim())].into_iter().chain(fix).collect()
}

pub fn note(text: &str) -> String {
    format!("{} {text}", style("note:").cyan())
}

pub fn show_actions(plan: &Plan, env: &Env) {
    for action in &plan.actions {
        say(style(action.describe(env)).bold());
        if let Action::Patch(patch) = action {
            show_diff(&patch.diff(env));
        }
    }
}

pub fn show_plan(plan: &Plan, env: &Env) {
    show_actions(plan, env);
    for remark in &plan.remarks {
        say(note(remark));
    }
}

/// Prints what the plan refused and what its run could not do, and fails if there is any.
pub fn report_unfinished(plan: &Plan, unfinished: &Unfinished<'_>, env: &Env) -> Result<()> {
    for error in plan.refusals.iter().chain(&unfinished.errors) {
        report_failure(error);
    }
    if !unfinished.actions.is_empty() {
        say("The rest is done. Once that is fixed, the same command does what is left:");
        unfinished.actions.iter().for_each(|action| say(format!("  {}", action.describe(env))));
    }
    if plan.refusals.is_empty() && unfinished.errors.is_empty() { Ok(()) } else { Err(Reported.into()) }
}

/// On a terminal, shows a bar while `work` says how many bytes it has done, and of how many.
pub fn with_progress<T>(work: impl FnOnce(&mut dyn FnMut(u64, Option<u64>)) -> T) -> T {
    let sizes = |state: &ProgressState, line: &mut dyn std::fmt::Write| {
        let total = state.len().map(|total| format!(" of {:.1}", total as f64 / 1e6)).unwrap_or_default();
        let _ = write!(line, "{:.1}{total} MB", state.pos() as f64 / 1e6);
    };
    let style = ProgressStyle::with_template("[{bar:30}] {sizes}").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style.with_key("sizes", sizes).progress_chars("#-"));
    let result = work(&mut |done, total| {
        if let Some(total) = total.filter(|total| bar.length() != Some(*total)) {
            bar.set_length(total);
        }
        bar.set_position(done);
    });
    bar.finish_and_clear();
    result
}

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

/// For what must not mix with JSON on stdout.
pub fn say_aside(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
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

pub fn confirm(question: &str, default: bool) -> Result<bool> {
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
            .items_checked(items.iter().copied())
            .report(false)
            .interact_opt()
    };
    try_ask(prompt)?.ok_or_else(cancelled)
}
