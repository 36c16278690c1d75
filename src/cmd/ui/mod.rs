//! Printing and asking. Output reads the same without colour.

mod ask;
mod layout;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use console::{Term, measure_text_width, style};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::env::Env;
use crate::error::hint_of;
use crate::host::{Finding, Severity};
use crate::setup::plan::{Action, Plan, Unfinished};
use crate::text;
pub use ask::{
    Plain, agree, agree_to, agree_to_escapes, cancelled, input, is_interactive, menu_row, select, tick, try_ask,
};
pub use layout::{fit, fit_path, fold, fold_lines};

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

/// How many columns output may take: the terminal's, and 80 in a pipe.
pub fn width() -> usize {
    Term::stdout().size_checked().map_or(80, |(_, columns)| usize::from(columns).max(40))
}

/// Prints prose. A terminal would cut a long line inside a word, so there it is broken at a space.
pub fn say(text: impl Display) {
    say_verbatim(for_reader(&Term::stdout(), &text.to_string()));
}

/// Prints what may be copied. A reader that has gone away is no reason to stop half-way through a change.
pub fn say_verbatim(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// Prints what a script may read: as it is into a pipe, and made harmless on a terminal.
pub fn say_data(text: &str) {
    if io::stdout().is_terminal() {
        text.lines().map(text::printable).for_each(say_verbatim)
    } else {
        say_verbatim(text)
    }
}

/// Prints prose that must not mix with JSON on stdout.
pub fn say_aside(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", for_reader(&Term::stderr(), &text.to_string()));
}

/// In a pipe each line stays whole, so that it can be searched for.
fn for_reader(stream: &Term, text: &str) -> String {
    match stream.size_checked().filter(|_| stream.is_term()) {
        Some((_, columns)) => layout::fold_lines(text, usize::from(columns).max(40)),
        None => text.to_owned(),
    }
}

/// `label` and `text` within the width, also in a pipe. Later lines start below the text.
/// What follows a line break in `text` is a command to copy, and stays as it is.
pub fn wrap(label: &str, text: &str) -> String {
    let (prose, command) = text.split_at(text.find('\n').unwrap_or(text.len()));
    layout::fold(label, layout::words(prose), measure_text_width(label), width()) + command
}

pub fn say_wrapped(label: &str, text: &str) {
    say_verbatim(wrap(label, text));
}

/// Prints `error:` and `hint:` lines, and returns the exit code.
pub fn report_failure(error: &anyhow::Error) -> u8 {
    if !error.is::<Reported>() {
        report_error(&format!("{error:#}"));
    }
    hint_of(error).into_iter().for_each(report_hint);
    1
}

pub fn report_error(message: &str) {
    let message = message.lines().map(text::printable_line).collect::<Vec<_>>().join("\n");
    say_aside(format!("{} {message}", style("error:").for_stderr().red().bold()));
}

/// A hint's later lines may be a diff, so they stay as they are.
pub fn report_hint(hint: &str) {
    let mut lines = hint.lines().map(text::printable_line);
    say_aside(format!("{} {}", style("hint:").for_stderr().cyan().bold(), lines.next().unwrap_or_default()));
    for line in lines {
        let _ = writeln!(io::stderr(), "{line}");
    }
}

pub fn show_diff(lines: &[String]) {
    for line in lines {
        say_verbatim(match line.chars().next() {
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
    remarks(plan).iter().for_each(say);
}

pub fn remarks(plan: &Plan) -> Vec<String> {
    plan.remarks.iter().map(|remark| note(remark)).collect()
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
