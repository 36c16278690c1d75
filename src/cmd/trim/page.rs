//! What `ctx trim` shows a person.

use console::{measure_text_width, pad_str, style};

use super::{Findings, Outcome};
use crate::cmd::ui::{self, fit, fit_path};
use crate::host::load::{Item, ItemKind};
use crate::host::{Host, Scope};
use crate::report::trim::{FEWEST_OFFERS, Judged, Reason};
use crate::report::usage::DAYS;
use crate::text::{self, count, printable};

/// The two figures and the verdict, with their gaps.
const OTHER_COLUMNS: usize = 42;

pub fn findings(findings: &Findings<'_>, host: &dyn Host, scope: Scope, width: usize) -> Vec<String> {
    let place = if scope == Scope::User { "in all your projects" } else { "in this project" };
    let (title, start) = (host.profile().title, text::tokens(findings.start_tokens));
    let conversations = count(findings.conversations as u64, "conversation");
    let mut lines = vec![
        style(format!("{title} loads about {start} tokens before your first word.")).bold().to_string(),
        format!("Uses are from {conversations} {place} in the last {DAYS} days.\n"),
    ];
    lines.extend(table(findings.items, width));

    let mut notes = findings.remarks.to_vec();
    notes.extend((findings.skipped > 0).then(|| format!("Skipped {}.", count(findings.skipped, "damaged transcript"))));
    let trimmed = printable(&text::list(&findings.trimmed, "and"));
    notes.extend((!trimmed.is_empty()).then(|| format!("Switched off already: {trimmed}.")));
    lines.extend(notes.first().map(|_| String::new()).into_iter().chain(notes.iter().map(|note| ui::note(note))));
    lines
}

fn table(items: &[Judged], width: usize) -> Vec<String> {
    let shown: Vec<_> = items.iter().filter(|it| it.reason != Reason::GoesWithPlugin).collect();
    let longest = shown.iter().map(|it| measure_text_width(&printable(&it.item.id))).max().unwrap_or(0);
    let room = longest.min(width.saturating_sub(OTHER_COLUMNS).max(20));
    let row = |it: &&Judged| {
        let Judged { item, uses, .. } = it;
        let (id, uses) = match item.kind {
            ItemKind::Memory => (item.kind.id(&fit_path(&item.name, room.saturating_sub(7))), String::new()),
            _ => (fit(&printable(&item.id), room), item.switch.as_ref().map(|_| uses.to_string()).unwrap_or_default()),
        };
        let id = pad_str(&id, room, console::Alignment::Left, None).into_owned();
        format!("{id}  {:>6}  {uses:>5}  {}", item.tokens, verdict(it)).trim_end().to_owned()
    };
    let heading = style(format!("{:room$}  TOKENS   USES", "ITEM")).bold().to_string();
    [heading].into_iter().chain(shown.iter().map(row)).collect()
}

fn verdict(judged: &Judged) -> String {
    let (kind, dim) = (judged.item.kind, |text: String| style(text).dim().to_string());
    match judged.reason {
        Reason::Unused if kind == ItemKind::Skill => style("list it by name only").green().to_string(),
        Reason::Unused => style("switch it off").green().to_string(),
        Reason::Used | Reason::GoesWithPlugin => String::new(),
        Reason::TooFewOffers => dim("too new to judge".into()),
        Reason::WorksUnseen => dim("its use leaves no trace".into()),
        Reason::NoSwitch if kind == ItemKind::Memory => dim("yours to edit".into()),
        Reason::BuiltIn | Reason::NoSwitch => dim("built in".into()),
    }
}

/// Tokens, and what they are worth.
fn saving(tokens: u64, findings: &Findings<'_>) -> String {
    let share =
        |limit: u64| format!("{:.1}% of the {} limit, ", 100.0 * tokens as f64 / limit as f64, text::tokens(limit));
    let calls = count((tokens as f64 / findings.tokens_per_call).round() as u64, "tool call");
    format!("{tokens} tokens ({}about {calls})", findings.limit.map(share).unwrap_or_default())
}

pub fn promise(chosen: &[&Item], findings: &Findings<'_>) -> String {
    let (items, tokens) = (count(chosen.len() as u64, "item"), chosen.iter().map(|item| item.tokens).sum());
    format!("\n{items} should save {}.\n", saving(tokens, findings))
}

pub fn outcome(findings: &Findings<'_>, host: &dyn Host, scope: Scope) -> Vec<String> {
    let Some(Outcome { applied, dropped, start_tokens, saved_tokens }) = &findings.result else { return Vec::new() };
    let mut lines = vec![String::new()];
    if !dropped.is_empty() {
        let dropped = printable(&text::list(dropped, "and"));
        lines.push(format!("Put back, because {} loaded no less: {dropped}.", host.profile().title));
    }
    if applied.is_empty() {
        lines.push("Nothing is changed. `ctx doctor --live` says if the agent ignores that file.".to_owned());
        return lines;
    }
    let flag = if scope == Scope::User { " --scope user" } else { "" };
    lines.extend([
        style(format!("Saved {}.", saving(*saved_tokens, findings))).bold().to_string(),
        format!("A new conversation starts at {start_tokens} tokens instead of {}.", findings.start_tokens),
        format!("To undo: ctx trim --undo{flag}"),
    ]);
    lines
}

pub fn nothing_chosen(findings: &Findings<'_>) -> String {
    let why = if (findings.conversations as u64) < FEWEST_OFFERS {
        format!("There is too little history to recommend anything: that takes {FEWEST_OFFERS} conversations.")
    } else {
        "There is nothing to recommend.".to_owned()
    };
    format!("\n{why}\nTo switch an item off anyway: ctx trim --item ITEM")
}
