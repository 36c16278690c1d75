//! The one question of `ctx install`, and the options behind it.

use anyhow::{Result, ensure};
use console::{Term, measure_text_width, truncate_str};

use super::overview::{self, earlier_line, personal_settings};
use super::{cli, ui};
use crate::host::claude::settings::{has_recall_rule, has_token_reminder, own_style};
use crate::host::claude::{SHAPE, plugin};
use crate::host::wants::Choices;
use crate::host::{Host, Scope};
use crate::setup::planner::Planner;

const ANSWERS: [&str; 4] = ["Apply", "Customise", "Show the diff", "Cancel"];
/// Of 24 rows, the question takes one, its answers one each, and the cursor and a blank line two more.
const ROWS_TO_SHOW: usize = 24 - 1 - ANSWERS.len() - 2;

/// Returns whether to go ahead with `choices`, as they then are.
pub fn run(planner: &Planner<'_>, flags: &cli::Install, choices: &mut Choices) -> Result<bool> {
    let (found, offered_hosts) = (overview::found(planner, choices), choices.hosts.clone());
    recommend(planner, flags, choices);
    let mut is_shown = false;
    loop {
        let plan = planner.install(choices)?;
        if !std::mem::replace(&mut is_shown, true) {
            show(&found, &overview::summary(&plan, planner));
        }
        let question = if plan.actions.is_empty() { "Anything else?" } else { "Apply these changes?" };
        // With nothing to apply there is no diff either.
        let answers = if plan.actions.is_empty() { &["Done", "Customise"][..] } else { &ANSWERS };
        match answers[ui::select(question, answers, if plan.is_downgrade() { ANSWERS.len() - 1 } else { 0 })?] {
            "Apply" => return Ok(true),
            "Done" => return Ok(false),
            "Show the diff" => overview::show_whole(&plan, planner),
            "Customise" => {
                customise(planner, flags, &offered_hosts, choices)?;
                is_shown = false;
            }
            _ => return Err(ui::cancelled()),
        }
    }
}

fn columns() -> usize {
    Term::stderr().size().1.into()
}

/// What will change always shows whole. What was found, and then the warnings, give way if there is too little room.
fn show(found: &[String], summary: &[String]) {
    let rows = |line: &String| measure_text_width(line).div_ceil(columns()).max(1);
    let changes = 1 + summary[1..].iter().take_while(|line| line.starts_with("  ")).count();
    let (changes, warnings) = summary.split_at(changes);
    let mut room = ROWS_TO_SHOW.saturating_sub(changes.iter().map(rows).sum::<usize>() + 1);
    let is_whole = found.iter().chain(warnings).map(rows).sum::<usize>() <= room;
    room = room.saturating_sub(usize::from(!is_whole));
    let mut fit = |lines: &[String]| {
        let fits = |line: &&String| room.checked_sub(rows(line)).map(|left| room = left).is_some();
        lines.iter().take_while(fits).cloned().collect::<Vec<_>>()
    };
    let (warnings, found) = (fit(warnings), fit(found));
    found.iter().chain([&String::new()]).chain(changes).chain(&warnings).for_each(ui::say);
    if !is_whole {
        ui::say("(There is more to know: `ctx install --dry-run` shows it all.)");
    }
    ui::say("");
}

/// A person who is asked starts from more than `--yes` does, since they see it before it happens.
fn recommend(planner: &Planner<'_>, flags: &cli::Install, choices: &mut Choices) {
    let is_first = |host: &&'static dyn Host| {
        planner.site(*host, choices.scope).is_ok_and(|site| planner.receipts.of_install(&site.path).is_none())
    };
    if !choices.hosts.iter().any(is_first) {
        return;
    }
    choices.add_to_path = flags.add_to_path.unwrap_or(true);
    if let Some(settings) = personal_settings(planner, choices) {
        choices.migrate = flags.migrate.unwrap_or(choices.status_line);
        choices.reminder_off = choices.reminder_off.or(has_token_reminder(&settings).then_some(true));
    }
}

type Setter = dyn Fn(&mut Choices, bool);

/// One line under "Customise".
struct Item {
    label: String,
    is_on: bool,
    set: Box<Setter>,
}

fn customise(
    planner: &Planner<'_>,
    flags: &cli::Install,
    hosts: &[&'static dyn Host],
    choices: &mut Choices,
) -> Result<()> {
    let items = items(planner, flags, hosts, choices);
    if items.is_empty() {
        ui::say("The flags have answered everything.");
        return Ok(());
    }
    let labels: Vec<_> = items.iter().map(|item| truncate_str(&item.label, columns().saturating_sub(7), "…")).collect();
    let shown: Vec<_> = labels.iter().zip(&items).map(|(label, item)| (&**label, item.is_on)).collect();
    let ticked = ui::tick("Customise", &shown)?;
    for (index, item) in items.iter().enumerate().filter(|(index, item)| ticked.contains(index) != item.is_on) {
        (item.set)(choices, ticked.contains(&index));
    }
    choices.hosts = hosts.iter().copied().filter(|host| choices.hosts.contains(host)).collect();
    ensure!(!choices.hosts.is_empty(), "no agent was chosen, so nothing was changed");
    Ok(())
}

/// Everything that applies here and that no flag has answered.
fn items(planner: &Planner<'_>, flags: &cli::Install, hosts: &[&'static dyn Host], choices: &Choices) -> Vec<Item> {
    let mut items = Vec::new();
    for &host in hosts.iter().filter(|_| hosts.len() > 1 && flags.hosts.is_empty()) {
        let set = move |choices: &mut Choices, is_on| {
            if is_on { choices.hosts.push(host) } else { choices.hosts.retain(|other| *other != host) }
        };
        let label = format!("{}: tell its model how much context is left", host.profile().title);
        items.push(Item { label, is_on: choices.hosts.contains(&host), set: Box::new(set) });
    }
    let mut offer = |applies: bool, label: &str, is_on: bool, set: fn(&mut Choices, bool)| {
        items.extend(applies.then(|| Item { label: label.to_owned(), is_on, set: Box::new(set) }));
    };
    let [bar, weekly, concise, clear_transcript, checkpoint] = planner.switches(choices).map(|(.., then)| then);
    let label = "Checkpoints: the model saves notes, so a compaction loses less";
    offer(flags.checkpoint.is_none(), label, checkpoint, |choices, on| choices.checkpoint = Some(on));

    if let Some(settings) = personal_settings(planner, &Choices { hosts: hosts.to_vec(), ..choices.clone() }) {
        let (line, has_line) = (earlier_line(&settings), !flags.no_statusline);
        let has_plugin = choices.plugin && choices.scope == Scope::User && !plugin::is_folder_foreign(planner.env);
        let label = "Recall: let the model search what a compaction dropped, unasked";
        let is_allowed = choices.recall.unwrap_or(has_recall_rule(&settings));
        offer(flags.recall.is_none(), label, is_allowed, |choices, on| choices.recall = Some(on));
        let label = match line {
            Some(_) => "Status line: ctx gets a copy of its input, for fresher figures",
            None => "Status bar: see the gauge yourself; it hides the footer's hints",
        };
        offer(has_line && flags.bar.is_none(), label, choices.status_line, |choices, on| choices.status_line = on);
        let label = "ctx's bar instead of your line: see what the model is told";
        offer(has_line && flags.bar.is_none() && line.is_some(), label, bar, |choices, on| choices.bar = Some(on));
        let is_wrapped = line.is_some_and(|line| !SHAPE.unwrap(&line).wrappers.is_empty());
        let label = "Unwrap your line: take off what an earlier context tool left";
        offer(has_line && flags.migrate.is_none() && is_wrapped, label, choices.migrate, |choices, on| {
            choices.migrate = on
        });
        let is_off = choices.reminder_off.unwrap_or(!has_token_reminder(&settings));
        let label = "No token reminder: its \"15000000 tokens left\" misleads the model";
        offer(flags.no_token_reminder.is_none(), label, is_off, |choices, on| choices.reminder_off = Some(on));
        let label = match own_style(&settings) {
            Some(_) => "Concise answers: use less context, in place of your output style",
            None => "Concise answers: an output style that uses less context",
        };
        offer(has_plugin && flags.concise.is_none(), label, concise, |choices, on| {
            (choices.concise, choices.replace_style) = (Some(on), on)
        });
        let label = "Clearer transcript: see which files and commands (experimental)";
        offer(has_plugin && flags.clear_transcript.is_none(), label, clear_transcript, |choices, on| {
            choices.clear_transcript = Some(on)
        });
        let label = "Weekly limit: see the model's own one; runs `claude -p /usage`";
        offer(has_line && flags.model_weekly.is_none(), label, weekly, |choices, on| choices.model_weekly = Some(on));
    }
    let is_off_path = planner.path_change().is_some_and(|change| change.is_needed());
    let label = "PATH: type `ctx` in any terminal";
    offer(is_off_path && flags.add_to_path.is_none(), label, choices.add_to_path, |choices, on| {
        choices.add_to_path = on
    });
    items
}
