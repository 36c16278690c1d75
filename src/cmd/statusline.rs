//! `ctx statusline`

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{pipes, ui};
use crate::bar::git::Repository;
use crate::bar::render::{Options, State, render};
use crate::budget::providers::Period;
use crate::config::{Config, Segment};
use crate::conversation;
use crate::conversation::reading::{self, Reading};
use crate::conversation::store::Store;
use crate::env::Env;
use crate::host::{self, Frame, Host, Tick};
use crate::process;

/// Claude Code indents the line by two columns on each side.
const HOST_MARGIN: usize = 4;

pub fn run(arguments: &[OsString]) -> Result<()> {
    let tee = arguments.iter().any(|flag| flag == "--tee");
    // Before anything can fail: the user's own line may be waiting for this input.
    let input = pipes::read_input(tee)?;
    ensure!(arguments.len() == usize::from(tee), "unknown arguments; run `ctx install` to fix the entry");
    let Some(input) = pipes::text_of(&input)? else { return Ok(()) };
    let env = Env::capture()?;
    // The default host takes any input, so it is asked last.
    let read =
        host::ALL.into_iter().rev().find_map(|host| Some((host, host.status_line()?.frame(&input, env.now_ms)?)));
    let Some((host, frame)) = read else { return Ok(()) };
    let frame = frame?;
    let recorded = conversation::record_tick(host, frame.tick.clone(), &env);
    // With --tee only the user's own file has a say.
    let config = if tee { Config::load(&env, None).0 } else { Config::in_force(&env, &frame.tick.project) };
    if !tee {
        let state = gather(host, &frame, recorded.as_ref().unwrap_or(&frame.tick), &config, &env);
        let columns =
            env.var("COLUMNS").and_then(|columns| columns.parse::<usize>().ok()).filter(|columns| *columns > 0);
        pipes::emit(
            (draw(&state, &config, &env, columns.map(|columns| columns.saturating_sub(HOST_MARGIN))) + "\n").as_bytes(),
        );
    }
    recorded?;
    if config.bar.model_weekly
        && let Some(quotas) = host.model_quotas()
        && quotas.claim_refresh(&env)?
    {
        process::start_worker(&["weekly".as_ref()]).context("could not start the worker for weekly limits")?;
    }
    Ok(())
}

fn gather(host: &dyn Host, frame: &Frame, tick: &Tick, config: &Config, env: &Env) -> State {
    let record = Store::new(env).main_record(host, &tick.session, Some(tick)).unwrap_or_default();
    let reading = Reading::of(record, Some(tick), config, env);
    let record = &reading.record;
    // The tick has the user's own level, which a mode may have overridden.
    let mode = record.bridge().effort.unwrap_or(config.effort).label(None).filter(|_| record.bridge().is_running);
    let repository = config.bar.segments.contains(&Segment::Git).then(|| Repository::around(&frame.cwd)).flatten();
    State {
        model: frame.model_name.clone().or_else(|| tick.model.clone()),
        effort: mode.or_else(|| frame.effort.clone()),
        project: name_of(&tick.project),
        git: repository.map(|repository| repository.cached(env)),
        budget: reading.budget,
        cold_tokens: reading.cold_tokens(env.now_ms / 1000),
        quotas: reading::quotas(&tick.quotas, record.facts(), host, config, env),
        cost_usd: tick.cost_usd.filter(|_| config.providers.cost.enabled),
        now: env.now_ms / 1000,
    }
}

fn name_of(folder: &Path) -> Option<String> {
    folder.file_name().map(|name| name.to_string_lossy().into_owned())
}

fn draw(state: &State, config: &Config, env: &Env, columns: Option<usize>) -> String {
    render(
        state,
        Options {
            segments: &config.bar.segments,
            columns,
            colour: env.var("NO_COLOR").is_none(),
            ascii: config.bar.ascii,
        },
    )
}

/// The bar for this folder, with sample figures.
pub fn preview() -> Result<()> {
    let (env, folder) = (Env::capture()?, super::current_folder()?);
    let config = Config::in_force(&env, &folder);
    let mut state = State {
        project: name_of(&folder),
        git: Repository::around(&folder).map(|repository| repository.current(&env)),
        ..State::sample()
    };
    state.cost_usd = state.cost_usd.filter(|_| config.providers.cost.enabled);
    state.quotas.retain(|quota| config.bar.model_weekly || !matches!(quota.period, Period::Model(_)));
    let terminal = || console::Term::stdout().size_checked().map(|(_, columns)| columns.into());
    ui::say_verbatim(draw(
        &state,
        &config,
        &env,
        env.var("COLUMNS").and_then(|columns| columns.parse().ok()).or_else(terminal),
    ));
    Ok(())
}
