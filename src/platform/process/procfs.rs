//! Linux's files in `/proc/PID`, as proc(5) describes them.

use super::Status;

/// `cmdline`, in which each word ends in NUL. It is empty once the process has ended.
pub fn arguments(cmdline: &[u8]) -> Option<Vec<String>> {
    let words = cmdline.strip_suffix(&[0]).unwrap_or(cmdline).split(|&byte| byte == 0);
    (!cmdline.is_empty()).then(|| words.map(|word| String::from_utf8_lossy(word).into_owned()).collect())
}

pub fn status(stat: &[u8]) -> Option<Status> {
    let stat = String::from_utf8_lossy(stat);
    // The second field is the program's name, in parentheses, and may hold anything.
    let after_the_name = stat.rsplit_once(')')?.1;
    let field = |number: usize| after_the_name.split_whitespace().nth(number - 3);
    Some(Status {
        parent: field(4)?.parse().ok()?,
        began: field(22)?.parse().ok()?,
        has_terminal: field(7)? != "0",
        is_zombie: field(3)? == "Z",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_words_are_kept_and_an_empty_file_is_no_command_line() {
        assert_eq!(arguments(b"codex\0\0-p\0work\0").unwrap(), ["codex", "", "-p", "work"]);
        assert_eq!(arguments(b""), None);
    }

    #[test]
    fn a_programs_name_cannot_shift_the_fields() {
        let stat = b"812 (a) Z 1 (b) S 790 812 790 34816 812 4194304 91 0 0 0 0 0 0 0 20 0 1 0 34953 2990080 224\n";
        assert_eq!(status(stat), Some(Status { parent: 790, began: 34_953, has_terminal: true, is_zombie: false }));
        assert_eq!(status(&stat[..60]), None);
    }
}
