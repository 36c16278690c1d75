//! Fetches models' own weekly limits, which the status line's input lacks.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::worker;
use crate::env::{self, Dirs};
use crate::host::claude::usage;
use crate::state::{self, cache};

const PAUSE_MS: u64 = 10 * 60_000;
const PATIENCE: Duration = Duration::from_secs(60);

pub fn refresh_if_due(dirs: &Dirs, now_ms: u64) -> Result<()> {
    let cache = cache::weekly_limits(dirs);
    if cache.claim(now_ms, PAUSE_MS)? {
        worker::start(&["weekly".as_ref()]).context("could not start the worker for weekly limits")?;
    }
    Ok(())
}

/// The worker's job. With no subscription there are no limits, and the cache is left to expire.
pub fn fetch(dirs: &Dirs) -> Result<()> {
    let mut command =
        Command::new(env::which("claude").context("could not fetch the weekly limit: `claude` is not on PATH")?);
    // Outside any project and any conversation, with ctx's own hooks and module off.
    command.args(usage::ARGUMENTS).current_dir(state::caches(dirs)).env("CTX_DISABLE", "1");
    for inherited in ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PROJECT_DIR"] {
        command.env_remove(inherited);
    }
    let output = worker::output_within(&mut command, PATIENCE)
        .context("could not fetch the weekly limit: `claude` gave no answer")?;
    if let Some(quotas) = usage::model_quotas(&output) {
        cache::weekly_limits(dirs).save(quotas, env::now_ms(), PAUSE_MS)?;
    }
    Ok(())
}
