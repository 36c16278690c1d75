//! The one question of `ctx install`, and the options behind it.

use anyhow::{Result, ensure};
use console::{measure_text_width, style};

use super::{cli, limit, overview, ui};
use crate::host::guide::{Draft, Offer};
use crate::host::limit_setting::Target;
use crate::host::options::{self, ADD_TO_PATH, Answers, CHECKPOINT};
use crate::host::wants::Choices;
use crate::host::{self, Host};
use crate::setup::plan::Plan;
use crate::setup::planner::Planner;

const ANSWERS: [&str; 4] = ["Apply", "Customise", "Show the diff", "Cancel"];
/// Of 24 rows, the question takes one, its answers one each, and the cursor and a blank line two more.
const ROWS_TO_SHOW: usize = 24 - 1 - ANSWERS.len() - 2;

/// Returns whether to go ahead with `choices`, as they then are.
pub fn run(planner: &Planner<'_>, flags: &cli::Install, choices: &mut Choices) -> Result<bool> {
    let found = overview::found(planner, choices);
    let is_offered = |host: &&'static dyn Host| choices.hosts.contains(host) || choices.declined.contains(host);
    let offered_hosts: Vec<_> = host::ALL.into_iter().filter(is_offered).collect();
    recommend(planner, flags, choices);
    let mut is_shown = false;
    loop {
        let plan = planner.install(choices)?;
        if !std::mem::replace(&mut is_shown, true) {
            show(&found, &plan, planner);
        }
        let question = if plan.actions.is_empty() { "Anything else?" } else { "Apply these changes?" };
        // With nothing to apply there is no diff either.
        let answers = if plan.actions.is_empty() { &["Done", "Customise"][..] } else { &ANSWERS };
        match answers[ui::select(question, answers, if plan.is_downgrade() { ANSWERS.len() - 1 } else { 0 })?] {
            "Apply" => return Ok(true),
            "Done" => return Ok(false),
            "Show the diff" => {
                ui::show_plan(&plan, planner.env);
                overview::cautions(&plan, planner).iter().for_each(ui::say);
            }
            "Customise" => {
                customise(planner, flags, &offered_hosts, choices)?;
                is_shown = false;
            }
            _ => return Err(ui::cancelled()),
        }
    }
}

/// The limit has a plan and a question of its own, because it depends on what each host says of its model.
pub fn ask_for_a_limit(planner: &Planner<'_>, choices: &Choices, consent: cli::Consent) -> Result<()> {
    if !choices.wants_a_limit {
        return Ok(());
    }
    ui::say("");
    let Some(tokens) = ui::input("Compact at (such as 250k; Enter skips)", cli::parse_size)? else { return Ok(()) };
    limit::set(Target::Limit(tokens), &choices.hosts, false, choices.scope, consent, planner)
}

/// What will change always shows whole. What was found, and then the warnings, give way if there is too little room.
fn show(found: &[String], plan: &Plan, planner: &Planner<'_>) {
    let rows = |line: &String| {
        let folded = ui::fold_lines(line, ui::width());
        folded.lines().map(|row| measure_text_width(row).div_ceil(ui::width())).sum::<usize>()
    };
    let mut changes = overview::changes(plan, planner.env);
    if changes.is_empty() {
        changes.push(style(overview::NOTHING_TO_DO).bold().to_string());
    }
    let warnings = &[ui::remarks(plan), overview::cautions(plan, planner)].concat();
    let mut room = ROWS_TO_SHOW.saturating_sub(changes.iter().map(rows).sum::<usize>() + 1);
    let is_whole = found.iter().chain(warnings).map(rows).sum::<usize>() <= room;
    room = room.saturating_sub(usize::from(!is_whole));
    let mut fit = |lines: &[String]| {
        let fits = |line: &&String| room.checked_sub(rows(line)).map(|left| room = left).is_some();
        lines.iter().take_while(fits).cloned().collect::<Vec<_>>()
    };
    let (warnings, found) = (fit(warnings), fit(found));
    found.iter().chain([&String::new()]).chain(&changes).chain(&warnings).for_each(ui::say);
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
    let draft = draft(planner, flags, &choices.answers);
    let guides = choices.hosts.iter().filter_map(|host| host.install_guide());
    let recommended: Vec<_> = guides.flat_map(|guide| guide.recommended(&draft)).collect();
    let path = planner.placement.namesake(planner.env).is_none().then_some(&ADD_TO_PATH);
    for option in recommended.into_iter().chain(path) {
        choices.answers.fill_in(option, true);
    }
}

fn draft<'a>(planner: &Planner<'a>, flags: &'a cli::Install, answers: &'a Answers) -> Draft<'a> {
    Draft { scope: flags.scope, flags: &flags.answers, answers, env: planner.env, project: planner.project }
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
    let shown: Vec<_> = items.iter().map(|item| (item.label.as_str(), item.is_on)).collect();
    let ticked = ui::tick("Customise", &shown)?;
    for (index, item) in items.iter().enumerate().filter(|(index, item)| ticked.contains(index) != item.is_on) {
        (item.set)(choices, ticked.contains(&index));
    }
    (choices.hosts, choices.declined) = hosts.iter().copied().partition(|host| choices.hosts.contains(host));
    ensure!(!choices.hosts.is_empty(), "no agent was chosen, so nothing was changed");
    Ok(())
}

/// Everything that applies here and that no flag has answered: the limit, the usual options, the agents, and the rest.
fn items(planner: &Planner<'_>, flags: &cli::Install, hosts: &[&'static dyn Host], choices: &Choices) -> Vec<Item> {
    let answers = planner.with_switches(choices);
    let draft = draft(planner, flags, &answers);
    let mut offers =
        vec![Offer::new(&CHECKPOINT, "Checkpoints: the model saves notes, so a compaction loses less", &answers)];
    offers.extend(hosts.iter().filter_map(|host| host.install_guide()).flat_map(|guide| guide.offers(&draft)));
    if planner.path_change().is_some_and(|change| change.is_needed()) {
        offers.push(Offer::new(&ADD_TO_PATH, "PATH: type `ctx` in any terminal", &answers));
    }
    offers.retain(|offer| flags.answers.get(offer.option).is_none());
    offers.sort_by_key(|offer| options::ALL.iter().position(|option| option.flag == offer.option.flag));
    let (extras, usual): (Vec<_>, Vec<_>) = offers.into_iter().partition(|offer| offer.option.is_extra);

    let mut items = vec![Item {
        label: "Limit: compact at a size that you choose (asked after the install)".to_owned(),
        is_on: choices.wants_a_limit,
        set: Box::new(|choices, is_on| choices.wants_a_limit = is_on),
    }];
    items.extend(usual.into_iter().map(option_item));
    if hosts.len() > 1 && flags.hosts.is_empty() {
        items.extend(hosts.iter().map(|host| host_item(*host, choices)));
    }
    items.extend(extras.into_iter().map(option_item));
    items
}

fn host_item(host: &'static dyn Host, choices: &Choices) -> Item {
    let set = move |choices: &mut Choices, is_on| {
        if is_on { choices.hosts.push(host) } else { choices.hosts.retain(|other| *other != host) }
    };
    let label = format!("{}: tell its model how much context is left", host.profile().title);
    Item { label, is_on: choices.hosts.contains(&host), set: Box::new(set) }
}

fn option_item(offer: Offer) -> Item {
    let set = move |choices: &mut Choices, is_on| match offer.set {
        Some(set) => set(&mut choices.answers, is_on),
        None => choices.answers.set(offer.option, is_on),
    };
    Item { label: offer.label.to_owned(), is_on: offer.is_ticked, set: Box::new(set) }
}
