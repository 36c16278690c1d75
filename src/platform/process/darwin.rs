//! What macOS answers to two `sysctl` questions about a process. Intel and Arm have the same layouts.

use super::Status;

// `struct kinfo_proc` in <sys/sysctl.h>, which the libc crate lacks. `proc_pidinfo` would not do in its place:
// it refuses to say when another user's process began, and a terminal's leader is `login`, which is root's.
const KINFO_PROC_BYTES: usize = 648;
const START_SECONDS: usize = 0;
const START_MICROSECONDS: usize = 8;
const STATE: usize = 36;
const PARENT: usize = 560;
const TERMINAL: usize = 572;

const ZOMBIE: u8 = 5;
const NO_TERMINAL: i32 = -1;

/// `KERN_PROCARGS2`: the number of arguments, the program's path, NULs for alignment, and then the arguments and
/// the variables, each of which ends in NUL. The variables may hold secrets, and are not read.
pub fn arguments(answer: &[u8]) -> Option<Vec<String>> {
    let (count, strings) = answer.split_first_chunk()?;
    let count = usize::try_from(i32::from_le_bytes(*count)).ok()?;
    let after_the_path = strings.split_inclusive(|&byte| byte == 0).skip(1);
    let words = after_the_path.map_while(|word| word.strip_suffix(&[0])).skip_while(|word| word.is_empty());
    let words: Vec<_> = words.take(count).map(|word| String::from_utf8_lossy(word).into_owned()).collect();
    (count > 0 && words.len() == count).then_some(words)
}

/// `KERN_PROC_PID`, which is empty if there is no such process.
pub fn status(answer: &[u8]) -> Option<Status> {
    if answer.len() != KINFO_PROC_BYTES {
        return None;
    }
    let word = |at: usize| answer[at..].first_chunk::<4>().copied();
    let seconds = u64::from_le_bytes(*answer[START_SECONDS..].first_chunk()?);
    let microseconds = u32::from_le_bytes(word(START_MICROSECONDS)?);
    Some(Status {
        parent: u32::from_le_bytes(word(PARENT)?),
        began: seconds.checked_mul(1_000_000)?.checked_add(microseconds.into())?,
        has_terminal: i32::from_le_bytes(word(TERMINAL)?) != NO_TERMINAL,
        is_zombie: answer[STATE] == ZOMBIE,
    })
}

/// The bytes here are not captured. They follow `sysctl_procargsx` in Apple's kernel, and its headers.
#[cfg(test)]
mod tests {
    use super::*;

    const CODEX: &[u8] = b"\x05\0\0\0/opt/homebrew/bin/codex\0codex\0--profile\0work\0\0zo\xc3\xab\0KEY=secret\0\0\0";

    #[test]
    fn the_arguments_are_between_the_path_and_the_variables() {
        assert_eq!(arguments(CODEX).unwrap(), ["codex", "--profile", "work", "", "zoë"]);
        // A system program, whose variables the kernel leaves out.
        assert_eq!(arguments(b"\x02\0\0\0/bin/zsh\0\0\0\0\0\0\0\0-zsh\0-i\0").unwrap(), ["-zsh", "-i"]);
    }

    #[test]
    fn a_title_that_node_has_written_over_the_arguments_takes_in_no_variable() {
        let answer = b"\x02\0\0\0/usr/local/bin/node\0\0\0\0\0pi\0\0\0\0\0\0\0\0\0\0KEY=secret\0";
        assert_eq!(arguments(answer).unwrap(), ["pi", ""]);
    }

    #[test]
    fn a_part_of_a_command_line_is_never_taken_for_the_whole() {
        let end = memchr::memmem::find(CODEX, b"KEY").unwrap();
        assert!((0..end).all(|length| arguments(&CODEX[..length]).is_none()));
        assert_eq!(arguments(b"\xff\xff\xff\xff/bin/sh\0sh\0"), None);
    }

    #[test]
    fn a_process_entry_gives_the_parent_the_start_the_terminal_and_the_state() {
        let entry = |state: u8, terminal: &[u8; 4]| {
            let mut entry = [0xaa; 648];
            entry[..12].copy_from_slice(b"\xe3\x29\x9d\x6a\0\0\0\0\x40\xe2\x01\0");
            entry[36] = state;
            entry[560..564].copy_from_slice(b"\x54\x0d\0\0");
            entry[572..576].copy_from_slice(terminal);
            status(&entry).unwrap()
        };
        let running = Status { parent: 3412, began: 1_788_684_771_123_456, has_terminal: true, is_zombie: false };
        assert_eq!(entry(2, b"\x03\0\0\x10"), running);
        assert_eq!(entry(5, &[0xff; 4]), Status { has_terminal: false, is_zombie: true, ..running });
        assert_eq!(status(&[]), None);
    }
}
