//! Hides what could be a secret in a settings file, so that it can be shown. The file need not be valid.
//!
//! A secret can be anywhere, so this lists what is safe: keys, ctx's own values, and plain words that are not the
//! values of variables. Other strings are shown as commands are, without their arguments.

use serde_json::Value;
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::handlers::HOOK;
use crate::shell::{self, EitherShell, Shell, StatusLine};

const HIDDEN: &str = "...";
/// These are no secret, even under a key such as `keybindings-help`.
const SWITCH_POSITIONS: [&str; 4] = ["true", "false", "off", "name-only"];

/// `text` with its line breaks, but without its secrets.
pub fn mask(text: &str) -> String {
    let (mut shown, mut rest) = (String::with_capacity(text.len()), text);
    // The keys that lead to the value in hand. The last is the value's own.
    let mut keys = vec![String::new()];
    // After a mistake nothing says where a value belongs, or even which side of a quote it is on.
    let mut is_broken = false;
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest));
        let (next, is_comment) =
            (after.trim_start().chars().next(), token.starts_with("//") || token.starts_with("/*"));
        let ends_a_value = !is_comment && !first.is_whitespace() && !"{[,:".contains(first);
        is_broken |= ends_a_value && next.is_some_and(|next| !",:}]/".contains(next));
        match first {
            '{' | '[' => keys.push(String::new()),
            '}' | ']' if keys.len() > 1 => drop(keys.pop()),
            _ => {}
        }
        let value = || serde_json::from_str::<String>(token).unwrap_or_else(|_| token.trim_matches('"').to_owned());
        let safe = match first {
            _ if first.is_whitespace() || "{}[],:".contains(first) => None,
            _ if is_comment => Some(format!("// {HIDDEN}{}", "\n".repeat(token.matches('\n').count()))),
            '"' if next == Some(':') && keys.len() > 1 => {
                *keys.last_mut().expect("the first key is never taken off") = value();
                (!is_plain(&value())).then(|| format!("\"{HIDDEN}\""))
            }
            _ if is_broken || keys.len() == 1 || next == Some(':') => Some(HIDDEN.to_owned()),
            '"' => safe_form(&value(), &keys).map(|safe| Value::from(safe).to_string()),
            _ => safe_form(token, &keys),
        };
        shown += safe.as_deref().unwrap_or(token);
        rest = after;
    }
    shown
}

/// The same for TOML, of which only keys, tables' names, switches and sizes are shown.
pub fn mask_toml(text: &str) -> String {
    let (mut shown, mut key, mut is_value) = (String::with_capacity(text.len()), "", false);
    let tokens: Vec<_> = Source::new(text).lex().collect();
    for (index, token) in tokens.iter().enumerate() {
        let spelled = &text[token.span().start()..token.span().end()];
        let next = tokens[index + 1..].iter().map(|next| next.kind()).find(|kind| *kind != TokenKind::Whitespace);
        let is_name = matches!(next, Some(TokenKind::Equals | TokenKind::Dot | TokenKind::RightSquareBracket));
        let line_ends = "\n".repeat(spelled.matches('\n').count());
        match token.kind() {
            TokenKind::Comment => shown += &format!("# {HIDDEN}"),
            TokenKind::Atom if is_value && (is_size(key, spelled) || SWITCH_POSITIONS.contains(&spelled)) => {
                shown += spelled
            }
            TokenKind::Atom if !is_value && is_name && is_plain(spelled) => {
                key = spelled;
                shown += spelled;
            }
            TokenKind::Atom => shown += HIDDEN,
            kind if kind.encoding().is_some() => shown += &format!("\"{HIDDEN}\"{line_ends}"),
            kind => {
                is_value = kind == TokenKind::Equals || (is_value && kind != TokenKind::Newline);
                shown += spelled;
            }
        }
    }
    shown
}

/// A number of tokens, under a key that says so.
fn is_size(key: &str, value: &str) -> bool {
    let key = key.to_lowercase();
    ["tokens", "token_limit", "context_window"].iter().any(|ending| key.ends_with(ending))
        && value.replace('_', "").parse::<u32>().is_ok_and(|tokens| tokens < 100_000_000)
}

/// A string or a line comment ends with its line at the latest, so one mistake hides nothing from the rest.
fn token_length(rest: &str) -> usize {
    let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
    let mut is_escaped = false;
    let is_closing = |c: char| {
        let is_closing = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_closing || c == '\n'
    };
    match rest.as_bytes() {
        [b'"', ..] => {
            rest[1..].find(is_closing).map_or(rest.len(), |end| end + 1 + usize::from(rest[end + 1..].starts_with('"')))
        }
        [b'/', b'/', ..] => line(),
        [b'/', b'*', ..] => rest.find("*/").map_or(rest.len(), |end| end + 2),
        _ => match rest.find(|c: char| c.is_whitespace() || "{}[],:\"".contains(c)) {
            Some(0) => rest.chars().next().map_or(0, char::len_utf8),
            end => end.unwrap_or(rest.len()),
        },
    }
}

/// One word, with nothing in it that looks like an assignment, an address or a random string.
fn is_plain(text: &str) -> bool {
    let is_random = |run: &str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit());
    !text.contains(|c: char| c.is_whitespace() || c == '=')
        && !text.split_once(':').is_some_and(|(_, rest)| rest.contains("//") || rest.contains('@'))
        && !text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

/// What to show in place of `value`, unless that is the value itself.
fn safe_form(value: &str, keys: &[String]) -> Option<String> {
    let own_key = keys.iter().rfind(|key| !key.is_empty()).map_or("", String::as_str);
    let claims = crate::host::ALL.into_iter().filter_map(|host| host.profile().settings).flat_map(|shape| shape.claims);
    // Masked, ctx's own permission rule would read as allowing every command of ctx's.
    let is_ctxs = claims
        .filter(|claim| claim.pointer.ends_with(&format!("/{own_key}")))
        .any(|claim| claim.value == value || claim.program_in(value).is_some());
    let is_variable = own_key.len() > 1 && !own_key.contains(|c: char| c.is_lowercase());
    let path = keys.join("/").to_lowercase();
    let names_a_secret =
        ["key", "token", "secret", "passw", "credential", "auth"].iter().any(|word| path.contains(word));
    let is_in_a_word_list = matches!(keys, [.., list, item] if list == "command" && item.is_empty());
    let is_private = is_variable
        || is_in_a_word_list
        || keys.iter().any(|key| ["env", "environment", "headers", "args"].contains(&key.as_str()));
    let safe = match value.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
        _ if is_ctxs || is_size(own_key, value) || is_part_of_a_direct_hook(own_key, value) => return None,
        _ if is_private || (names_a_secret && !SWITCH_POSITIONS.contains(&value)) => HIDDEN.to_owned(),
        _ if is_plain(value) => return None,
        // A permission rule, such as `Bash(curl -H ...)`.
        Some((tool, inside)) if is_plain(tool) => format!("{tool}({})", shell::redact(inside)),
        _ => command(value),
    };
    Some(safe).filter(|safe| safe != value)
}

fn is_part_of_a_direct_hook(key: &str, value: &str) -> bool {
    match key {
        "args" => value == HOOK.name || (HOOK.takes)(value),
        // A home folder's name may have spaces.
        "command" => value.ends_with("/ctx.exe") && !value.contains(" -") && value.split(' ').all(is_plain),
        _ => false,
    }
}

/// ctx's own entries stay whole, but for the user's command inside them.
fn command(command: &str) -> String {
    match EitherShell::split(command) {
        Some(EitherShell { posix, powershell }) => {
            EitherShell { posix: for_one_shell(&posix), powershell: for_one_shell(&powershell) }.join()
        }
        None => for_one_shell(command),
    }
}

fn for_one_shell(command: &str) -> String {
    let redacted = || {
        Some(shell::redact(command)).filter(|shown| shown.split(' ').all(is_plain)).unwrap_or_else(|| HIDDEN.to_owned())
    };
    match StatusLine::of(command) {
        StatusLine::Ours { earlier: Some(earlier), .. } => {
            let shell = shell::written_for(command).unwrap_or(Shell::Posix);
            match command.rsplit_once(&shell.quote(&earlier)).filter(|(_, after)| !after.contains('#')) {
                Some((before, after)) => format!("{before}{}{after}", shell.quote(&shell::redact(&earlier))),
                None => redacted(),
            }
        }
        StatusLine::Ours { earlier: None, .. } if shell::written_for(command).is_some() && !command.contains('#') => {
            command.to_owned()
        }
        _ if shell::is_ctx_hook(command, HOOK).is_some() && !command.contains('#') => command.to_owned(),
        _ => redacted(),
    }
}
