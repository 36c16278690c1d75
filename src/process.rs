//! Child processes. None is waited for without a time limit.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::platform;

pub const MAX_OUTPUT: usize = 1 << 20;

pub struct Finished {
    pub is_success: bool,
    /// At most [`MAX_OUTPUT`] bytes.
    pub stdout: Vec<u8>,
}

impl Finished {
    pub fn text(&self) -> String {
        crate::text::decode(&self.stdout).text.into_owned()
    }
}

/// Runs `command` with `input`, which must fit in a pipe. It is killed if it outlasts `patience`.
pub fn run_within(command: &mut Command, input: &str, patience: Duration) -> io::Result<Finished> {
    let deadline = Instant::now() + patience;
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    // A command may exit without reading.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let (stdout, (sender, receiver)) = (child.stdout.take(), mpsc::channel());
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = stdout.map(|stdout| stdout.take(MAX_OUTPUT as u64).read_to_end(&mut bytes));
        sender.send(bytes)
    });
    let bytes = receiver.recv_timeout(patience);
    // A program that has closed its output may still be tidying up.
    while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
    let _ = child.kill();
    let is_success = child.wait()?.success();
    let bytes = bytes.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "it did not finish in time"))?;
    Ok(Finished { is_success, stdout: bytes })
}

/// Starts `ctx worker <job>` for work that is too slow to wait for.
/// It inherits no pipe, because a host waits until its pipes are closed.
pub fn start_worker(job: &[&OsStr]) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("worker").args(job).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    platform::detach(&mut command);
    command.spawn().map(drop)
}
