//! Other tools' status lines, and how to get the user's own line out of their wrappers.

use crate::host::json_hooks::Unwrapped;
use crate::shell::{Shell, StatusLine, Word, words};

struct Peer {
    name: &'static str,
    /// A path, package or program that one of its command's words is, or ends in.
    marks: &'static [&'static str],
    wraps: Option<Wrapping>,
}

/// Where a wrapper keeps the command that it wraps.
#[derive(Clone, Copy)]
enum Wrapping {
    /// After the first pipe that is outside the wrapper's own parentheses.
    AfterPipe,
    /// After `--`.
    AfterDashes,
}

const fn line(name: &'static str, marks: &'static [&'static str]) -> Peer {
    Peer { name, marks, wraps: None }
}

const PEERS: &[Peer] = &[
    Peer {
        name: "the context-awareness plugin",
        marks: &["context-awareness/statusline-wrapper.sh"],
        wraps: Some(Wrapping::AfterPipe),
    },
    Peer { name: "cc-context-awareness", marks: &["cc-context-awareness/bridge.sh"], wraps: Some(Wrapping::AfterPipe) },
    Peer { name: "brgr", marks: &["__context"], wraps: Some(Wrapping::AfterDashes) },
    line("GSD", &["gsd-statusline.js"]),
    line("ccstatusline", &["ccstatusline"]),
    line("claude-hud", &["claude-hud"]),
    line("ccline", &["ccline"]),
    line("ccusage", &["ccusage"]),
    line("claude-powerline", &["claude-powerline"]),
    line("claude-status", &["claude-status"]),
    line("Clear UI", &["clear-ui-clear-claude"]),
];

/// Plugins that send notices of their own. The first also wraps the status line again at every start.
pub const NOTICE_PLUGINS: [&str; 2] =
    ["context-awareness@really-claude-code", "context-awareness@context-awareness-for-agents"];

/// The first known tool in `command`, with the words that follow its mark.
fn first_in(command: &str) -> Option<(&'static Peer, Vec<Word>)> {
    let mut words = words(command, Shell::Posix);
    let (index, peer) = words.iter().enumerate().find_map(|(index, word)| {
        Some((index, PEERS.iter().find(|peer| peer.marks.iter().any(|mark| word.has_mark(mark)))?))
    })?;
    Some((peer, words.split_off(index)))
}

/// Takes every known wrapper off a status line, ctx's own included.
pub fn unwrap(command: &str) -> Unwrapped {
    let mut found = Unwrapped { product: first_in(command).map(|(peer, _)| peer.name), ..Unwrapped::whole(command) };
    // Bounded, because each layer costs a pass over the whole command.
    for _ in 0..32 {
        let Some(command) = found.own.as_deref() else { break };
        if let StatusLine::Ours { earlier, .. } = StatusLine::of(command) {
            found.own = earlier;
        } else if let Some((peer, program, inner)) = peel(command) {
            found.wrappers.push((peer.name, program));
            found.own = inner;
        } else {
            break;
        }
    }
    found
}

/// One wrapper, its program, and the command inside. Any shape but the wrapper's own is the user's, and stays whole.
fn peel(command: &str) -> Option<(&'static Peer, String, Option<String>)> {
    let (peer, words) = first_in(command)?;
    let lead = crate::shell::words(&command[..words[0].span.start], Shell::Posix);
    let is = |word: &Word, operator: &str| word.is_operator && word.text == operator;
    let is_scaffold = |word: &Word| {
        let is_known = ["INPUT=$", "$INPUT", "cat", "echo", "printf", "bash", "sh"].contains(&word.text.as_str());
        word.is_operator || is_known || word.text.starts_with("%s")
    };
    let (program, divider) = match peer.wraps? {
        Wrapping::AfterDashes => {
            let divider = words.iter().position(|word| word.is_operator || word.text == "--");
            let is_plain =
                !lead.iter().any(|word| word.is_operator) && divider.is_none_or(|index| !words[index].is_operator);
            (lead.first().filter(|_| is_plain)?, divider)
        }
        Wrapping::AfterPipe => {
            let is_grouped = lead.iter().any(|word| is(word, "("));
            let end = if is_grouped { words.iter().position(|word| is(word, ")"))? } else { 0 };
            let divider = (end + 1..words.len()).find(|&index| is(&words[index], "|"));
            let between = &words[end + 1..divider.unwrap_or(words.len())];
            let is_plain = if is_grouped { between.iter().all(is_scaffold) } else { between.is_empty() };
            (words.first().filter(|_| is_plain && lead.iter().all(is_scaffold))?, divider)
        }
    };
    let inner = divider.map(|index| command[words[index].span.end..].trim_start()).filter(|inner| !inner.is_empty());
    let needs_wrapper = |inner: &str| inner.starts_with('|') || (inner.contains("$INPUT") && !inner.contains("INPUT="));
    (!inner.is_some_and(needs_wrapper)).then(|| (peer, program.text.clone(), inner.map(str::to_owned)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Form;

    const PLUGIN: &str =
        r#"INPUT=$(cat); (echo "$INPUT" | ~/.claude/context-awareness/statusline-wrapper.sh >/dev/null 2>&1 || true)"#;

    fn layers(command: &str) -> (Vec<&'static str>, Option<String>) {
        let found = unwrap(command);
        (found.wrappers.iter().map(|(name, _)| *name).collect(), found.own)
    }

    #[test]
    fn nested_wrappers_give_up_the_users_own_line() {
        let own = "j=$(cat); echo \"$j\" | jq .model || true";
        let brgr = format!("'/opt/brgr' --home '/h/.brgr' __context -- {own}");
        let chained =
            Form::Chained(&format!("/h/.claude/cc-context-awareness/bridge.sh | {brgr}")).write(Shell::Posix, "ctx");
        let names = vec!["the context-awareness plugin", "cc-context-awareness", "brgr"];
        assert_eq!(layers(&format!(r#"{PLUGIN}; echo "$INPUT" | {chained}"#)), (names, Some(own.to_owned())));
        assert_eq!(layers(PLUGIN), (vec!["the context-awareness plugin"], None));
    }

    #[test]
    fn a_wrapper_inside_the_users_own_command_is_left_whole() {
        let bridge = "~/.claude/cc-context-awareness/bridge.sh";
        for mixed in [
            format!("date; {bridge} | my-line"),
            format!("{bridge} >/dev/null; my-line"),
            format!("{bridge} >/dev/null; git branch | tr a b"),
            format!("{bridge} || my-line"),
            format!(r#"{PLUGIN}; echo "$INPUT" | jq .a; echo "$INPUT" | jq .b"#),
        ] {
            assert_eq!(layers(&mixed), (vec![], Some(mixed.clone())));
        }
    }

    #[test]
    fn products_are_known_by_whole_names() {
        assert_eq!(unwrap("npx -y ccstatusline@latest").product, Some("ccstatusline"));
        assert_eq!(unwrap("npx -y @owloops/claude-powerline").product, Some("claude-powerline"));
        assert!(unwrap("~/bin/claude-statusline.sh").product.is_none());
    }
}
