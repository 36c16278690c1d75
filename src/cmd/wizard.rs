//! The questions of `ctx install`. Each is asked only where it matters and no flag has answered it.

use anyhow::Result;

use super::{cli, ui};
use crate::config::CHECKPOINT;
use crate::host::claude::settings::{Layers, has_token_reminder, own_style};
use crate::host::claude::{Claude, SHAPE, plugin};
use crate::host::json_hooks::STATUS_COMMAND;
use crate::host::wants::Choices;
use crate::host::{Host, Scope};
use crate::setup::planner::Planner;
use crate::shell::StatusLine;

fn in_effect<'e>(planner: &Planner<'e>, choices: &Choices) -> Layers<'e> {
    Layers::at(choices.scope, planner.env, planner.project)
}

/// The line that the user had before ctx, if the install deals with status lines at all.
fn earlier_line(planner: &Planner<'_>, choices: &Choices) -> Option<String> {
    let settings = in_effect(planner, choices);
    let command = settings.get(STATUS_COMMAND)?.as_str().filter(|_| is_personal_claude(choices))?;
    match StatusLine::of(command) {
        StatusLine::Ours { earlier, .. } => earlier,
        _ => Some(command.to_owned()),
    }
}

fn is_personal_claude(choices: &Choices) -> bool {
    choices.scope != Scope::Project && choices.hosts.contains(&(&Claude as &dyn Host))
}

pub fn say_what_was_found(planner: &Planner<'_>, choices: &Choices) -> Result<()> {
    for &host in &choices.hosts {
        let site = planner.site(host, choices.scope)?;
        let (title, file) = (host.profile().title, planner.env.show(&site.path));
        ui::say(if host.is_present(planner.env) {
            format!("Found {title} ({file})")
        } else {
            format!("{title} is not here yet; its settings will be ready ({file})")
        });
        let settings = crate::fs::settings::peek(&site.path).unwrap_or_default();
        let findings = crate::doctor::inspect(&site, &settings, planner.env, planner.project);
        findings.iter().filter(|finding| finding.id == "other-monitor").for_each(ui::show_finding);
    }
    if let Some(line) = earlier_line(planner, choices) {
        ui::say(format!("Found a status line: {}", SHAPE.name_of(&line)));
    }
    Ok(())
}

pub fn ask(planner: &Planner<'_>, flags: &cli::Install, choices: &mut Choices) -> Result<()> {
    if flags.hosts.is_empty() && choices.hosts.len() > 1 {
        let items: Vec<_> = choices.hosts.iter().map(|host| (host.profile().title, true)).collect();
        choices.hosts = ui::tick("Install for", &items)?.into_iter().map(|index| choices.hosts[index]).collect();
        anyhow::ensure!(!choices.hosts.is_empty(), "no host was chosen, so nothing was changed");
    }
    let settings = in_effect(planner, choices);
    if is_personal_claude(choices) {
        ask_about_the_line(planner, flags, choices)?;
        if flags.no_token_reminder.is_none() && has_token_reminder(&settings) {
            ui::say("Claude Code tells most models \"15000000 tokens left\", which contradicts a true figure.");
            choices.reminder_off = ui::confirm("Turn that reminder off? (recommended)", true)?.then_some(true);
        }
    }
    ask_about_options(planner, choices)?;
    if let Some(style) = own_style(&settings).filter(|_| choices.concise == Some(true) && !choices.replace_style) {
        choices.replace_style =
            ui::confirm(&format!("Replace your output style \"{}\"?", crate::text::printable(style)), false)?;
    }
    if let Some(change) = planner.path_change().filter(|change| flags.add_to_path.is_none() && change.is_needed()) {
        ui::say(format!("`ctx` is not on your PATH. The fix: {}", change.describe(planner.env)));
        choices.add_to_path = ui::confirm("Do that?", true)?;
    }
    Ok(())
}

fn ask_about_the_line(planner: &Planner<'_>, flags: &cli::Install, choices: &mut Choices) -> Result<()> {
    let earlier = earlier_line(planner, choices);
    if choices.status_line && flags.bar.is_none() && earlier.is_some() {
        let items = [
            "Keep it, exactly as it looks now; ctx reads along",
            "Show ctx's bar instead; uninstall brings yours back",
            "Do not touch it",
        ];
        let answer = ui::select("Your status line", &items, usize::from(planner.config.bar.replace))?;
        (choices.bar, choices.status_line) = ((answer < 2).then_some(answer == 1), answer < 2);
    } else if choices.status_line && flags.bar.is_none() && in_effect(planner, choices).get(STATUS_COMMAND).is_none() {
        ui::say("You have no status line. Any status line hides most of Claude Code's footer hints.");
        choices.status_line = ui::confirm("Show ctx's bar, with the context gauge?", true)?;
    }
    let wrapper = earlier.and_then(|line| SHAPE.unwrap(&line).wrappers.first().map(|(name, _)| *name));
    if let Some(wrapper) = wrapper.filter(|_| choices.status_line && flags.migrate.is_none()) {
        choices.migrate = ui::confirm(&format!("Take the wrapper of {wrapper} off, and keep your own line?"), true)?;
    }
    Ok(())
}

fn ask_about_options(planner: &Planner<'_>, choices: &mut Choices) -> Result<()> {
    let config = planner.config;
    let has_line = is_personal_claude(choices) && choices.status_line;
    let has_plugin = is_personal_claude(choices)
        && choices.plugin
        && choices.scope == Scope::User
        && !plugin::is_folder_foreign(planner.env);
    let options = [
        (
            true,
            "Checkpoints: the model keeps notes in .ctx/notes/, without asking",
            config.has_preset(CHECKPOINT),
            &mut choices.checkpoint,
        ),
        (has_plugin, "Concise answers: an output style", config.concise, &mut choices.concise),
        (
            has_plugin,
            "Clearer transcript: tool calls by name (experimental)",
            config.clear_transcript,
            &mut choices.clear_transcript,
        ),
        (
            has_line,
            "The model's own weekly limit: runs `claude -p /usage`",
            config.bar.model_weekly,
            &mut choices.model_weekly,
        ),
    ];
    let open: Vec<_> = options.into_iter().filter(|(applies, _, _, answer)| *applies && answer.is_none()).collect();
    if open.is_empty() {
        return Ok(());
    }
    let ticked = ui::tick("Options", &open.iter().map(|(_, label, now, _)| (*label, *now)).collect::<Vec<_>>())?;
    for (index, (_, _, now, answer)) in open.into_iter().enumerate() {
        *answer = Some(ticked.contains(&index)).filter(|chosen| *chosen != now);
    }
    Ok(())
}
