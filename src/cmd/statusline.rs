//! `ctx statusline`

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{hosted, ui};
use crate::bar::git::Repository;
use crate::bar::render::{Options, State, render};
use crate::bar::weekly;
use crate::budget::providers::Period;
use crate::config::{Config, Segment};
use crate::engine::snapshot::{self, Snapshot};
use crate::engine::{self, load_config};
use crate::env::{self, Dirs};
use crate::host::claude::Claude;
use crate::host::claude::tick::{Frame, Tick};
use crate::state::Store;

/// Claude Code indents the line by two columns on each side.
const HOST_MARGIN: usize = 4;

pub fn run(arguments: &[OsString]) -> Result<()> {
    let tee = arguments.iter().any(|flag| flag == "--tee");
    // Before anything can fail: the user's own line may be waiting for this input.
    let input = hosted::read_input(tee)?;
    ensure!(arguments.len() == usize::from(tee), "unknown arguments; run `ctx install` to mend the entry");
    let Some(input) = input else { return Ok(()) };
    let (dirs, now_ms) = (Dirs::find()?, env::now_ms());
    let frame = Frame::parse(&input, now_ms)?;
    let recorded = engine::record_tick(&dirs, &Claude, frame.tick.clone());
    // With --tee only the user's own file has a say.
    let config = if tee { Config::load(&dirs, None).0 } else { load_config(&dirs, &frame.tick.project) };
    if !tee {
        let state = gather(&frame, recorded.as_ref().unwrap_or(&frame.tick), &config, &dirs, now_ms);
        let columns =
            env::var("COLUMNS").and_then(|columns| columns.parse::<usize>().ok()).filter(|columns| *columns > 0);
        hosted::emit(
            (draw(&state, &config, columns.map(|columns| columns.saturating_sub(HOST_MARGIN))) + "\n").as_bytes(),
        );
    }
    recorded?;
    if config.bar.model_weekly { weekly::refresh_if_due(&dirs, now_ms) } else { Ok(()) }
}

fn gather(frame: &Frame, tick: &Tick, config: &Config, dirs: &Dirs, now_ms: u64) -> State {
    let record = snapshot::main_record(&Store::new(dirs), &Claude, &frame.session, Some(tick)).unwrap_or_default();
    let Snapshot { mut record, budget } = Snapshot::of(record, Some(tick), config, dirs, now_ms);
    record.facts.quotas.clone_from(&tick.quotas);
    // The tick has the user's own level, which a mode may have overridden.
    let mode = record.module.effort.unwrap_or(config.effort).label(None).filter(|_| record.module.is_running);
    let repository = config.bar.segments.contains(&Segment::Git).then(|| Repository::around(&frame.cwd)).flatten();
    State {
        model: frame.model_name.clone().or_else(|| tick.model.clone()),
        effort: mode.or_else(|| frame.effort.clone()),
        project: name_of(&tick.project),
        git: repository.map(|repository| repository.cached(dirs, now_ms)),
        budget,
        quotas: snapshot::quotas(&record, config, dirs, now_ms),
        cost_usd: tick.cost_usd.filter(|_| config.providers.cost.enabled),
        now: now_ms / 1000,
    }
}

fn name_of(folder: &Path) -> Option<String> {
    folder.file_name().map(|name| name.to_string_lossy().into_owned())
}

fn draw(state: &State, config: &Config, columns: Option<usize>) -> String {
    render(
        state,
        Options {
            segments: &config.bar.segments,
            columns,
            colour: env::var("NO_COLOR").is_none(),
            ascii: config.bar.ascii,
        },
    )
}

/// The bar for this folder, with sample figures.
pub fn preview() -> Result<()> {
    let folder = super::current_folder()?;
    let config = load_config(&Dirs::find()?, &folder);
    let mut state = State {
        project: name_of(&folder),
        git: Repository::around(&folder).map(Repository::current),
        ..State::sample()
    };
    state.cost_usd = state.cost_usd.filter(|_| config.providers.cost.enabled);
    state.quotas.retain(|quota| config.bar.model_weekly || !matches!(quota.period, Period::Model(_)));
    let terminal = || console::Term::stdout().size_checked().map(|(_, columns)| columns.into());
    ui::say(draw(&state, &config, env::var("COLUMNS").and_then(|columns| columns.parse().ok()).or_else(terminal)));
    Ok(())
}
