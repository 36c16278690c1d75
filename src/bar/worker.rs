//! Slow work runs in a detached copy of ctx, so that a tick never waits for it.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::platform;

pub const MAX_OUTPUT: usize = 1 << 20;

/// Starts `ctx worker <job>`. It inherits no pipe, because a host waits until its pipes are closed.
pub fn start(job: &[&OsStr]) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("worker").args(job).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    platform::detach(&mut command);
    command.spawn().map(drop)
}

/// The start of what `command` prints, or `None` if it fails to start or outlasts `patience`.
pub fn output_within(command: &mut Command, patience: Duration) -> Option<String> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = stdout.take(MAX_OUTPUT as u64).read_to_end(&mut bytes);
        sender.send(bytes)
    });
    let bytes = receiver.recv_timeout(patience);
    // A program that has closed its output may still be tidying up.
    if bytes.is_ok() {
        (0..50)
            .take_while(|_| matches!(child.try_wait(), Ok(None)))
            .for_each(|_| std::thread::sleep(Duration::from_millis(10)));
    }
    let _ = child.kill();
    let _ = child.wait();
    bytes.ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
