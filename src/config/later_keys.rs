//! Keeps the user's config usable for the first release, which refuses a whole file for one key that it does not know.

use anyhow::Result;
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::{CHECKPOINT, Config, Layer, edit};
use crate::env::Env;
use crate::fs::atomic::{self, Access};
use crate::text;

/// Each is a switch, so its line holds all of it.
const LATER_KEYS: [&str; 2] = ["earlier_messages", "notify"];
const MARK: &str = "# Off until ctx is updated: ";

/// Turns the lines of later keys into comments. Returns whether the file changed.
pub fn hide(env: &Env) -> Result<bool> {
    let (layer, (config, errors)) = (Layer::user(env), Config::load(env, None));
    let has_switch = errors.is_empty() && layer.read()?.is_some_and(|file| edit::has_key(&file, CHECKPOINT));
    if has_switch {
        // The preset says the same as the switch, in every release.
        let presets = config.checkpoint.then_some(CHECKPOINT).into_iter().collect();
        edit::save(env, &layer, &[("presets", Some(presets))])?;
    }
    Ok(rewrite(&layer, hidden)? || has_switch)
}

/// Turns those comments back into settings. Returns whether the file changed.
pub fn reveal(env: &Env) -> Result<bool> {
    rewrite(&Layer::user(env), revealed)
}

/// A file that would not be usable afterwards stays as it is.
fn rewrite(layer: &Layer, change: fn(&str) -> String) -> Result<bool> {
    let Ok(Some(before)) = layer.read() else { return Ok(false) };
    let decoded = text::decode(&before);
    let after = decoded.encoding.encode(&change(&decoded.text));
    if !decoded.is_exact || after == before || layer.parse(&after).is_err() {
        return Ok(false);
    }
    atomic::write(&layer.path, &after, Access::Keep).map(|()| true)
}

fn hidden(text: &str) -> String {
    with_line_openings(text, |kind, word| {
        if kind == TokenKind::Atom && LATER_KEYS.contains(&word) { format!("{MARK}{word}") } else { word.to_owned() }
    })
}

fn revealed(text: &str) -> String {
    with_line_openings(text, |_, word| word.strip_prefix(MARK).unwrap_or(word).to_owned())
}

/// Replaces the first token of each line. A line inside a string has none.
fn with_line_openings(text: &str, replace: impl Fn(TokenKind, &str) -> String) -> String {
    let (mut changed, mut is_opening) = (String::new(), true);
    for token in Source::new(text).lex() {
        let word = &text[token.span().start()..token.span().end()];
        changed += &if is_opening { replace(token.kind(), word) } else { word.to_owned() };
        is_opening = token.kind() == TokenKind::Newline || (is_opening && token.kind() == TokenKind::Whitespace);
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lines_of_later_keys_are_hidden_and_they_come_back_exactly() {
        let text = "earlier_messages = false # why\r\n[[thresholds]]\n  notify = true\nmessage = '''\nnotify = me\n'''";
        let wanted = text.replace("earlier", &format!("{MARK}earlier")).replace("  notify", &format!("  {MARK}notify"));
        assert_eq!(hidden(text), wanted);
        assert_eq!(hidden(&wanted), wanted);
        assert_eq!(revealed(&wanted), text);
    }
}
