//! `ctx worker`: started by the status line for work that it must not wait for.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::bar::git;
use crate::env::Env;
use crate::host::claude::weekly;

pub fn run(arguments: &[OsString]) -> Result<()> {
    match arguments {
        [job] if job == "weekly" => weekly::fetch(&Env::capture()?),
        [job, repository] if job == "git" => git::refresh(&Env::capture()?, repository.as_ref()),
        _ => bail!("unknown job"),
    }
}
