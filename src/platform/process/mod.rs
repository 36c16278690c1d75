//! What the system shows of another process. Each answer is absent where it cannot be had.

// What the kernels return is parsed without a system call, so that the tests of it run everywhere.
#[cfg(any(target_os = "macos", test))]
mod darwin;
#[cfg(any(all(unix, not(target_os = "macos")), test))]
mod procfs;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{arguments_of, is_running, parent_of, start_of, terminal_leader_of};

/// A Unix kernel's entry for one process.
#[cfg(any(unix, test))]
#[derive(Debug, PartialEq)]
struct Status {
    parent: u32,
    began: u64,
    has_terminal: bool,
    /// It has ended, and its parent has not yet waited for it.
    is_zombie: bool,
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Command, Stdio};
    use std::time::{Duration, Instant};

    use super::*;

    const STAND_IN: &str = "platform::process::tests::waits_for_the_end_of_its_input";
    const WORDS: [&str; 6] = ["two words", "", "key=\"zoë 李\"", r"C:\a folder\", "line\nline", "--profile"];

    /// The child that the other tests look at.
    #[test]
    fn waits_for_the_end_of_its_input() {
        if std::env::args().any(|word| word == WORDS[0]) {
            eprintln!("ready");
            assert_eq!(std::io::stdin().lines().count(), 0);
        }
    }

    fn start_a_child() -> Child {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", STAND_IN, "--"]).args(WORDS);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(child.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap() == "ready"));
        child
    }

    #[test]
    fn a_childs_arguments_parent_and_start_are_read() {
        let (own, mut child) = (std::process::id(), start_a_child());
        assert_eq!(arguments_of(child.id()).unwrap()[5..], WORDS);
        assert_eq!(parent_of(child.id()), Some(own));
        assert!(start_of(own).unwrap() <= start_of(child.id()).unwrap());
        assert_eq!(terminal_leader_of(child.id()), terminal_leader_of(own));
        assert!(child.wait().unwrap().success());
    }

    #[test]
    fn a_child_that_has_ended_is_not_running_even_before_it_is_waited_for() {
        let mut child = start_a_child();
        assert!(is_running(child.id()));
        drop(child.stdin.take());
        let started = Instant::now();
        while is_running(child.id()) {
            assert!(started.elapsed() < Duration::from_secs(30));
            std::thread::sleep(Duration::from_millis(5));
        }
        child.wait().unwrap();
    }

    #[test]
    fn nothing_is_known_of_a_process_that_does_not_exist() {
        for pid in [0x7fff_fff0, u32::MAX - 15] {
            assert_eq!((arguments_of(pid), parent_of(pid), start_of(pid)), (None, None, None));
            assert!(!is_running(pid) && terminal_leader_of(pid).is_none());
        }
    }

    #[test]
    #[cfg(any(windows, target_os = "macos"))]
    fn the_start_is_in_the_unit_that_is_documented() {
        let began = start_of(std::process::id()).unwrap();
        let seconds = if cfg!(windows) { began / 10_000_000 - 11_644_473_600 } else { began / 1_000_000 };
        assert!(seconds.abs_diff(std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()) < 3600);
    }
}
