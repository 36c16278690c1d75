//! What `ctx trim` shows a person.

use console::{measure_text_width, pad_str, style};

use super::change::Outcome;
use super::{Findings, table};
use crate::cmd::ui::{self, fit, fold_lines};
use crate::error::hinted;
use crate::host::load::{Item, ItemKind};
use crate::host::{Scope, Site};
use crate::report::trim::FEWEST_OFFERS;
use crate::text::{self, count, printable};

/// A checklist's box and figure, with their gaps.
const BESIDE_A_CHECKLIST_ITEM: usize = 38;
const MOST_LOSSES_NAMED: usize = 10;

pub fn findings(findings: &Findings<'_>, site: &Site, width: usize) -> Vec<String> {
    let place = if site.scope == Scope::User { "in all your projects" } else { "in this project" };
    let start = text::tokens(findings.start_tokens);
    let heading = format!("{} loads about {start} tokens before your first word.", site.host.profile().title);
    let period = if findings.days == 1 { "day".to_owned() } else { count(findings.days, "day") };
    let evidence = match findings.conversations {
        0 if site.scope == Scope::User => "You have held no recent conversation.\n".to_owned(),
        0 => format!("You have held no recent conversation {place}.\n"),
        held => format!("Uses are from {} {place} in the last {period}.\n", count(held, "conversation")),
    };
    let mut lines = vec![style(heading).bold().to_string(), evidence];
    lines.extend(table::judged(findings.items, width));
    let notes = notes(findings);
    if !notes.is_empty() {
        lines.push(String::new());
    }
    lines.extend(notes.iter().map(|note| fold_lines(&ui::note(&printable(note)), width)));
    lines
}

fn notes(findings: &Findings<'_>) -> Vec<String> {
    let mut notes = findings.remarks.to_vec();
    for it in findings.items.iter().filter(|it| it.is_kept_for_others()) {
        notes.push(format!("{} stays, for {}.", it.item.id, text::list(&it.needed_by, "and")));
    }
    if findings.uses_only > 0 {
        let others = count(findings.uses_only, "other conversation");
        notes.push(format!(
            "The uses in {others} count too. Runs that nobody attended, or that may be from elsewhere, never show that an item is unused."
        ));
    }
    if findings.skipped > 0 {
        notes.push(format!("Skipped {}.", count(findings.skipped, "damaged transcript")));
    }
    if !findings.trimmed.is_empty() {
        notes.push(format!("Switched off already: {}.", text::list(&findings.trimmed, "and")));
    }
    notes
}

pub fn checklist(items: &[&Item], width: usize) -> Vec<String> {
    let longest = items.iter().map(|item| measure_text_width(&printable(&item.id))).max().unwrap_or(0);
    let room = longest.min(width.saturating_sub(BESIDE_A_CHECKLIST_ITEM).max(20));
    let label = |item: &&Item| {
        let id = fit(&printable(&item.id), room);
        let how = if item.kind == ItemKind::Skill { ", keeps its name" } else { "" };
        format!("{}  {:>5} tokens{how}", pad_str(&id, room, console::Alignment::Left, None), item.tokens)
    };
    items.iter().map(label).collect()
}

/// Tokens, and what they are worth.
fn saving(tokens: u64, findings: &Findings<'_>) -> String {
    let share =
        |limit: u64| format!("{:.1}% of the {} limit, ", 100.0 * tokens as f64 / limit as f64, text::tokens(limit));
    let calls = count((tokens as f64 / findings.tokens_per_call).round() as u64, "tool call");
    format!("{tokens} tokens ({}about {calls})", findings.limit.map(share).unwrap_or_default())
}

pub fn promise(chosen: &[&Item], findings: &Findings<'_>, width: usize) -> String {
    let saving = saving(chosen.iter().map(|item| item.tokens).sum(), findings);
    format!("\n{}\n", fold_lines(&format!("{} should save {saving}.", count(chosen.len() as u64, "item")), width))
}

/// Says what a change that was refused, or put back, would have broken.
pub fn refusal(outcome: &Outcome, width: usize) -> anyhow::Error {
    let mut lines = vec!["nothing is changed, because that would have broken:".to_owned()];
    let named = outcome.would_break.iter().take(MOST_LOSSES_NAMED);
    lines.extend(named.map(|name| fold_lines(&format!("- {}", printable(name)), width)));
    if outcome.would_break.len() > MOST_LOSSES_NAMED {
        lines.push(format!("- and {} more", outcome.would_break.len() - MOST_LOSSES_NAMED));
    }
    hinted(lines.join("\n"), "choose other items with --item, or first remove what needs them")
}

pub fn outcome(outcome: &Outcome, findings: &Findings<'_>, site: &Site, width: usize) -> Vec<String> {
    let Outcome { applied, dropped, start_tokens, saved_tokens, .. } = outcome;
    let mut lines = vec![String::new()];
    if !dropped.is_empty() {
        let dropped = printable(&text::list(dropped, "and"));
        lines.push(fold_lines(
            &format!("Put back, because {} loaded no less: {dropped}.", site.host.profile().title),
            width,
        ));
    }
    if applied.is_empty() {
        lines.push("Nothing is changed. `ctx doctor --live` says if the agent ignores that file.".to_owned());
        return lines;
    }
    let flag = if site.scope == Scope::User { " --scope user" } else { "" };
    lines.extend([
        style(format!("Saved {}.", saving(*saved_tokens, findings))).bold().to_string(),
        format!("A new conversation starts at {start_tokens} tokens instead of {}.", findings.start_tokens),
        format!("To undo: ctx trim --undo{flag}"),
    ]);
    lines
}

pub fn nothing_chosen(findings: &Findings<'_>) -> String {
    let why = if findings.conversations < FEWEST_OFFERS {
        format!("There is too little history to recommend anything: that takes {FEWEST_OFFERS} conversations.")
    } else {
        "There is nothing to recommend.".to_owned()
    };
    format!("\n{why}\nTo switch an item off anyway: ctx trim --item ITEM")
}
