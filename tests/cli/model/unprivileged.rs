//! Permissions do not bind root, so some cases run as another user.

use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{CTX, Home, system};

const NOBODY: u32 = 65534;

/// If the tests run as root, gives the home to another user and returns a command that runs ctx as them.
pub fn ctx(home: &Home) -> Option<Command> {
    if ![0, NOBODY].contains(&home.path("").metadata().unwrap().uid()) {
        return None;
    }
    // The build folder may be closed to that user.
    let copy = home.path("../ctx");
    if !copy.exists() {
        system::write_executable(&copy, &std::fs::read(CTX).unwrap());
    }
    super::tree(&home.path("..")).iter().for_each(|path| lchown(path, Some(NOBODY), Some(NOBODY)).unwrap());
    let mut command = home.command(copy);
    command.uid(NOBODY).gid(NOBODY);
    Some(command)
}
