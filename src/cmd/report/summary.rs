//! The report on many conversations as a person reads it, in one screen.

use std::cmp::Reverse;

use console::{Alignment, pad_str, style};

use super::costs::{percent, tokens, wrap};
use super::many::{Amount, Band, Change, Dear, Findings};
use super::page::part_name;
use crate::cmd::ui::fit;
use crate::report::breakdown::Part;
use crate::text::{self, count, printable};

/// The columns of the right-hand tables, and of the gap before them.
const RIGHT: usize = 32;
const GAP: usize = 3;
/// In a narrower terminal the tables are one below the other.
const SIDE_BY_SIDE: usize = 80;
const BAR_CELLS: f64 = 24.0;
const MOST_PARTS: usize = 5;
const MOST_DEAREST: usize = 4;

pub fn lines(findings: &Findings, width: usize) -> Vec<String> {
    let place = if findings.is_of_all_folders { "any folder" } else { "this folder" };
    if findings.requests == 0 {
        let whose = findings.host.map(|host| format!(" of {}", host.profile().title)).unwrap_or_default();
        let wider = if findings.is_of_all_folders { "" } else { ", or --all" };
        let nothing = format!("There is no conversation{whose} in {place} from {}.", findings.period);
        let hint = format!("Try a longer period, such as `--since 52w`{wider}.");
        return [wrap(&nothing), wrap(&hint), notes(findings)].concat();
    }
    let heading = format!(
        "{} of {} in {}, from {}",
        count(findings.conversations as u64, "conversation"),
        findings.host.map_or("", |host| host.profile().title),
        if findings.is_of_all_folders { "all folders" } else { place },
        findings.period,
    );
    let verdict = &findings.verdict;
    let mut lines = vec![style(fit(&heading, width)).bold().to_string()];
    lines.extend(verdict.division());
    lines.extend(beside(chart(findings), parts(findings), width));
    lines.extend(beside(dearest(findings), verdict.limits(), width));
    lines.push(String::new());
    lines.extend(findings.change.iter().flat_map(|change| wrap(&observation(change, verdict.spend.is_some()))));
    lines.extend(verdict.advice(width));
    lines.extend(verdict.caveats());
    lines.extend(notes(findings));
    lines
}

/// Two tables, after an empty line.
fn beside(left: Vec<String>, right: Vec<String>, width: usize) -> Vec<String> {
    if width < SIDE_BY_SIDE || right.is_empty() {
        let tables = [left, right].into_iter().filter(|table| !table.is_empty());
        return tables.flat_map(|table| [String::new()].into_iter().chain(table)).map(|it| fit(&it, width)).collect();
    }
    let room = width - RIGHT - GAP;
    let row = |row: usize| {
        let left = fit(left.get(row).map_or("", String::as_str), room);
        let right = fit(right.get(row).map_or("", String::as_str), RIGHT);
        format!("{}{right}", pad_str(&left, room + GAP, Alignment::Left, None)).trim_end().to_owned()
    };
    [String::new()].into_iter().chain((0..left.len().max(right.len())).map(row)).collect()
}

fn table(heading: String, rows: impl Iterator<Item = String>) -> Vec<String> {
    [style(heading).bold().to_string()].into_iter().chain(rows).collect()
}

fn amount(amount: Amount) -> String {
    amount.share.map_or_else(|| tokens(amount.tokens), percent)
}

fn chart(findings: &Findings) -> Vec<String> {
    let largest = findings.by_size.iter().map(|band| band.amount.weight()).fold(0.0, f64::max);
    let row = |band: &Band| {
        let sizes = match (band.from, band.to) {
            (0, Some(to)) => format!("under {}", text::tokens(to)),
            (from, Some(to)) => format!("{}-{}", from / 1000, text::tokens(to)),
            (from, None) => format!("over {}", text::tokens(from)),
        };
        let bar = "█".repeat((band.amount.weight() / largest * BAR_CELLS).round() as usize);
        format!("{:>5}  {sizes:<10} {bar}", amount(band.amount)).trim_end().to_owned()
    };
    let unit = if findings.verdict.spend.is_some() { "Spend" } else { "Tokens" };
    table(format!("{unit} by the size of the context"), findings.by_size.iter().map(row))
}

fn parts(findings: &Findings) -> Vec<String> {
    let whole: u64 = findings.breakdown.values().sum();
    let mut parts: Vec<_> = findings.breakdown.iter().collect();
    parts.sort_by_key(|(_, tokens)| Reverse(**tokens));
    let row = |(part, own): (&Part, &u64)| {
        let share = Some(*own as f64 / whole as f64).filter(|_| findings.verdict.spend.is_some());
        format!("{:>5}  {}", amount(Amount { share, tokens: *own }), printable(&part_name(part)))
    };
    table("What filled the context".to_owned(), parts.into_iter().take(MOST_PARTS).map(row))
}

fn dearest(findings: &Findings) -> Vec<String> {
    let shown = &findings.dearest[..findings.dearest.len().min(MOST_DEAREST)];
    let together = Amount {
        share: shown.iter().map(|dear| dear.amount.share).sum(),
        tokens: shown.iter().map(|dear| dear.amount.tokens).sum(),
    };
    let longest = shown.iter().map(|dear| dear.short_id.len()).max().unwrap_or(0);
    let row = |dear: &Dear| {
        let id = &dear.short_id;
        let title = dear.title.as_deref().unwrap_or_default();
        let line = format!("{:>5}  {id:<longest$} {:>4} {title}", amount(dear.amount), tokens(dear.peak));
        printable(line.trim_end())
    };
    let heading = match shown.len() {
        0 => return Vec::new(),
        all if all == findings.conversations => "Each conversation, with its peak".to_owned(),
        some => format!("The {some} dearest ({} in all), with peaks", amount(together)),
    };
    table(heading, shown.iter().map(row))
}

fn observation(change: &Change, is_spend: bool) -> String {
    let Change { command, at, before, since } = change;
    let date = i64::try_from(*at).ok().and_then(|at| jiff::Timestamp::from_second(at).ok()).unwrap_or_default();
    let opening = format!("Since `{command}` on {}", date.strftime("%F"));
    let unit = if is_spend { "the price of " } else { "" };
    match (before.per_request, since.per_request) {
        (_, None) => format!("{opening}, there has been no request."),
        (None, _) => format!("{opening}: the period has no earlier request to compare with."),
        (Some(then), Some(now)) => format!(
            "{opening}, a request took {unit}{} tokens, against {} before ({} and {}). An observation, not proof.",
            tokens(now),
            tokens(then),
            since.requests,
            count(before.requests, "request"),
        ),
    }
}

fn notes(findings: &Findings) -> Vec<String> {
    let damage = [(findings.skipped, "damaged transcript"), (findings.damaged_lines, "damaged line")];
    let damage: Vec<_> = damage.into_iter().filter(|it| it.0 > 0).map(|(number, noun)| count(number, noun)).collect();
    let others: Vec<_> = findings.other_hosts.iter().map(|host| format!("`--host {}`", host.profile().name)).collect();
    let damage = (!damage.is_empty()).then(|| format!("Skipped {}.", text::list(&damage, "and")));
    let others = (!others.is_empty()).then(|| format!("For another agent, add {}.", text::list(&others, "or")));
    wrap(&damage.into_iter().chain(others).collect::<Vec<_>>().join(" "))
}
