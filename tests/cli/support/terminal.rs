//! Runs ctx in a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Mutex};

use super::{CTX, Home, wait_until};

pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    reader: Option<std::thread::JoinHandle<()>>,
    seen: usize,
}

fn open_pair() -> (File, File) {
    let (mut master, mut slave) = (0, 0);
    let mut size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid for the call, and each new descriptor gets one owner.
    unsafe {
        assert_eq!(
            libc::openpty(&mut master, &mut slave, std::ptr::null_mut(), std::ptr::null_mut(), &raw mut size),
            0
        );
        libc::fcntl(master, libc::F_SETFD, libc::FD_CLOEXEC);
        libc::fcntl(slave, libc::F_SETFD, libc::FD_CLOEXEC);
        (File::from_raw_fd(master), File::from_raw_fd(slave))
    }
}

impl Terminal {
    pub fn start(home: &Home, arguments: &str) -> Self {
        let (keyboard, slave) = open_pair();
        let mut command = home.command(CTX);
        command.args(arguments.split_whitespace()).env("TERM", "xterm-256color");
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        // SAFETY: both calls are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            })
        };
        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut source, sink) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(read @ 1..) = source.read(&mut chunk) {
                sink.lock().unwrap().extend(&chunk[..read]);
            }
        });
        Self { child: command.spawn().unwrap(), keyboard, screen, reader: Some(reader), seen: 0 }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    fn is_reading_keys(&self) -> bool {
        // SAFETY: a zeroed termios is valid, and tcgetattr only fills it in.
        unsafe {
            let mut modes: libc::termios = std::mem::zeroed();
            libc::tcgetattr(self.keyboard.as_raw_fd(), &mut modes) == 0 && modes.c_lflag & libc::ICANON == 0
        }
    }

    /// Waits for `question` to appear, then presses one key.
    pub fn answer(&mut self, question: &str, key: &str) -> &mut Self {
        wait_until(question, || self.text()[self.seen..].contains(question) && self.is_reading_keys());
        self.seen = self.text().len();
        self.keyboard.write_all(key.as_bytes()).unwrap();
        self
    }

    /// How many rows the output so far has taken, once `question` is waiting for a key.
    pub fn rows_at(&self, question: &str) -> usize {
        wait_until(question, || self.text().contains(question) && self.is_reading_keys());
        self.text().split('\n').map(|line| console::measure_text_width(line.trim_end()).div_ceil(80).max(1)).sum()
    }

    /// The exit code, and everything that was shown.
    pub fn finish(&mut self) -> (Option<i32>, String) {
        wait_until("the exit", || self.child.try_wait().unwrap().is_some());
        self.reader.take().unwrap().join().unwrap();
        (self.child.wait().unwrap().code(), self.text())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the terminal showed:\n{}", self.text());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
