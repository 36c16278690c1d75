//! Shows a command without what could be a secret in it.

use super::Shell;
use super::words::{programs, words};

/// `command` with everything hidden that could be a secret: only programs, scripts and flag names stay.
pub fn redact(command: &str) -> String {
    const SCRIPTS: [&str; 9] = [".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".ps1"];
    // A here-document's lines would pass for programs.
    let words = words(command.split("<<").next().unwrap_or_default(), Shell::Posix);
    let programs: Vec<_> = programs(&words).collect();
    let mut shown: Vec<&str> = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let text = word.text.as_str();
        let is_plain = !text.contains(['=', '?', '@', ';', '|', '`', ' ', '\t', '\n']) && !text.contains("://");
        // A value may be written against its flag, so only plain words count as a flag's name.
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let is_flag = text.strip_prefix("--").is_some_and(is_name) || (text.starts_with('-') && text.len() == 2);
        let is_script = SCRIPTS.iter().any(|ending| text.ends_with(ending));
        // After `(`, a lone `&` or a backtick, what looks like a program may be part of a value.
        let before = command[..word.span.start].trim_end();
        let is_doubtful =
            before.contains('`') || before.contains("=(") || (before.ends_with('&') && !before.ends_with("&&"));
        let is_program = programs.contains(&index) && !is_doubtful;
        let is_safe = word.is_operator || (is_plain && (is_program || is_script || is_flag));
        if is_safe || shown.last() != Some(&"...") {
            shown.push(if is_safe { text } else { "..." });
        }
    }
    crate::text::printable(crate::text::clip(&shown.join(" ").replace("& &", "&&").replace("| |", "||"), 200))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redaction_keeps_the_shape_and_hides_the_values() {
        let command = "KEY=s3cret node ~/bar.js --token s3cret --pw=s3cret -ps3cret && curl -H 'Auth: s3cret' https://u:s3cret@h/a.js";
        assert_eq!(redact(command), "... node ~/bar.js --token ... && curl -H ...");
        for command in
            ["sh -c 'use s3cret ~/a.sh'", "KEYS=(s3cret); cat", "T=`echo s3cret` cat", "curl https://h/x?a=1&s3cret"]
        {
            assert!(!redact(command).contains("s3cret"), "{command}");
        }
        assert_eq!(redact("bar --no-color --tokens3cret"), "bar --no-color ...");
        assert_eq!(redact("cat <<E\ns3cret\nE"), "cat");
    }
}
