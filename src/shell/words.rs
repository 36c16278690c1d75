//! Splits a command into words and operators. It expands nothing and runs nothing.

use std::ops::Range;

use super::Shell;

/// PowerShell takes typographic quotes for plain ones.
pub(super) const POWERSHELL_QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];
const OPERATORS: [char; 8] = [';', '|', '&', '(', ')', '<', '>', '\n'];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// Without its quotes.
    pub text: String,
    pub span: Range<usize>,
    pub is_operator: bool,
}

impl Word {
    /// The last part of a path, without `.exe`.
    pub fn file_name(&self) -> &str {
        let name = self.text.rsplit(['/', '\\']).next().unwrap_or_default();
        name.strip_suffix(".exe").unwrap_or(name)
    }

    /// Whether `mark` is in it as whole parts of a path or name: one tool's folder name may contain another's.
    pub fn has_mark(&self, mark: &str) -> bool {
        let text = self.text.replace('\\', "/");
        let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"-_".contains(c));
        text.match_indices(mark)
            .any(|(at, _)| is_edge(text[..at].chars().next_back()) && is_edge(text[at + mark.len()..].chars().next()))
    }

    fn is_assignment(&self) -> bool {
        self.text
            .split_once('=')
            .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    }
}

pub fn words(command: &str, shell: Shell) -> Vec<Word> {
    let mut words = Vec::new();
    let mut start = 0;
    while let Some(first) = command[start..].chars().next() {
        let rest = &command[start..];
        let is_operator = OPERATORS.contains(&first);
        let (text, length) = match first {
            _ if is_operator => (Some(first.to_string()), 1),
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            _ if first.is_ascii_whitespace() => (None, 1),
            _ => {
                let (text, length) = word(rest, shell);
                (Some(text), length)
            }
        };
        words.extend(text.map(|text| Word { text, span: start..start + length, is_operator }));
        start += length;
    }
    words
}

/// The word that `rest` starts with, and how many bytes it takes.
fn word(rest: &str, shell: Shell) -> (String, usize) {
    let (escape, singles): (char, &[char]) = match shell {
        Shell::Posix => ('\\', &['\'']),
        Shell::PowerShell => ('`', &POWERSHELL_QUOTES),
    };
    let mut text = String::new();
    let (mut in_single, mut in_double) = (false, false);
    let mut chars = rest.char_indices().peekable();
    while let Some((offset, c)) = chars.next() {
        if singles.contains(&c) && !in_double {
            match chars.next_if(|(_, next)| in_single && shell == Shell::PowerShell && singles.contains(next)) {
                Some((_, doubled)) => text.push(doubled),
                None => in_single = !in_single,
            }
        } else if in_single {
            text.push(c);
        } else if c == escape {
            // Before a letter it is kept, so that a Windows path still has its last part.
            text.push(chars.next_if(|(_, next)| !next.is_alphanumeric() && *next != '.').map_or(c, |(_, next)| next));
        } else if c == '"' {
            in_double = !in_double;
        } else if !in_double && (c.is_ascii_whitespace() || OPERATORS.contains(&c)) {
            return (text, offset);
        } else {
            text.push(c);
        }
    }
    (text, rest.len())
}

/// The indices of the words that name a program to run.
pub(super) fn programs(words: &[Word]) -> impl Iterator<Item = usize> {
    let mut expected = true;
    words.iter().enumerate().filter_map(move |(index, word)| {
        if word.is_operator {
            expected = !["<", ">"].contains(&word.text.as_str());
            return None;
        }
        let is_prefix = word.is_assignment()
            || ["exec", "env", "command", "try", "{", "then", "else"].contains(&word.text.as_str());
        (!is_prefix && std::mem::take(&mut expected)).then_some(index)
    })
}

/// The files that `command` needs, each with whether it is run itself or by an interpreter.
/// A bare name counts only as the first word of a plain pipeline: anywhere else it may be the shell's own.
pub fn files_run(command: &str) -> Vec<(String, bool)> {
    const BUILT_IN: [&str; 11] = ["echo", "printf", "read", "eval", "source", ".", "[", "[[", "test", "true", ":"];
    let words = words(command, Shell::Posix);
    let is_pipeline = words.iter().all(|word| !word.is_operator || word.text == "|");
    let mut files = Vec::new();
    for index in programs(&words) {
        let program = &words[index];
        let is_first =
            is_pipeline && words[..index].iter().all(Word::is_assignment) && !BUILT_IN.contains(&program.text.as_str());
        files.extend((is_first || program.text.contains('/')).then(|| (program.text.clone(), true)));
        let is_interpreter = ["bash", "sh", "node", "bun", "python", "python3"].contains(&program.file_name());
        files.extend(
            words
                .get(index + 1)
                .filter(|word| is_interpreter && word.text.contains('/'))
                .map(|word| (word.text.clone(), false)),
        );
    }
    files
}
