//! `ctx module`: run by the plugin's module, with one request on stdin.

use std::ffi::OsString;

use anyhow::Result;

use super::hosted;
use crate::engine;
use crate::env::{self, Dirs};
use crate::host::claude::module::Request;
use crate::host::claude::plugin;

pub fn run(_arguments: &[OsString]) -> Result<()> {
    let Some(input) = hosted::read_input(false)? else { return Ok(()) };
    let dirs = Dirs::find()?;
    let is_off = env::is_disabled() || plugin::silencer(&dirs).exists();
    let reply = if is_off {
        serde_json::json!({"hold": true})
    } else {
        engine::module::answer(Request::parse(&input)?, &dirs)?
    };
    hosted::emit(format!("{reply}\n").as_bytes());
    Ok(())
}
