//! `ctx hook`

use std::ffi::OsString;

use anyhow::{Context, Result, bail};

use super::hosted;
use crate::env::{self, Dirs};
use crate::host::claude::{self, Claude, plugin};
use crate::host::{self, Kind};
use crate::{engine, setup};

pub fn run(arguments: &[OsString]) -> Result<()> {
    let input = hosted::read_input(false)?;
    let (name, is_plugin) = match arguments {
        [] => (None, false),
        [name] => (Some(name), false),
        [name, flag] if flag == "--plugin" => (Some(name), true),
        _ => bail!("unknown arguments; run `ctx install` to mend the entry"),
    };
    let host = name
        .map_or(Some(&Claude as _), |name| host::named(name.to_str()?))
        .context("unknown host or flag; run `ctx install` to mend the entry")?;
    let dirs = Dirs::find()?;
    let is_off = env::is_disabled() || (is_plugin && plugin::silencer(&dirs).exists());
    let Some(input) = input.filter(|_| !is_off) else { return Ok(()) };
    let Some(event) = host.event(&input)? else { return Ok(()) };

    let for_model = engine::handle(host, &event, &dirs)?;
    let is_start = is_plugin && matches!(event.kind, Kind::Start { .. }) && event.agent.is_none();
    let for_user =
        if is_start { setup::auto::run_once(&dirs, &event.project, !claude::is_headless()) } else { Ok(None) };
    if let Some(reply) =
        host::reply(&event.name, for_model.as_deref(), for_user.as_ref().ok().and_then(Option::as_deref))
    {
        hosted::emit(reply.as_bytes());
    }
    for_user.map(drop)
}
