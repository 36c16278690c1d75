//! `ctx worker`: started by the status line for work that it must not wait for.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::bar::{git, weekly};
use crate::env::Dirs;

pub fn run(arguments: &[OsString]) -> Result<()> {
    match arguments {
        [job] if job == "weekly" => weekly::fetch(&Dirs::find()?),
        [job, repository] if job == "git" => git::refresh(&Dirs::find()?, repository.as_ref()),
        _ => bail!("unknown job"),
    }
}
