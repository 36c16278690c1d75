//! Errors that carry their own fix.

use std::fmt;

/// A failure with the command or edit that fixes it, printed on a `hint:` line.
#[derive(Debug)]
pub struct Hinted {
    pub message: String,
    pub hint: String,
}

impl fmt::Display for Hinted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Hinted {}

pub fn hinted(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted { message: message.into(), hint: hint.into() }.into()
}

pub fn hint_of(error: &anyhow::Error) -> Option<&str> {
    error.downcast_ref::<Hinted>().map(|hinted| hinted.hint.as_str())
}

/// The candidate that `typed` most likely meant, if any is like it.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The comparison takes time in proportion to the length, and no candidate is long.
    let typed = crate::text::clip(typed, 80).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        // People often type only the last part of a dotted key.
        let last = candidate.rsplit('.').next().unwrap_or_default();
        let score = |text: &str| strsim::normalized_damerau_levenshtein(&typed, text);
        score(&candidate).max(score(last))
    };
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|best| likeness(best) > 0.4)
}

/// "did you mean ...? " if there is a `guess`, and then `advice`.
pub fn suggest(guess: Option<impl fmt::Display>, advice: &str) -> String {
    guess.map_or_else(|| advice.to_owned(), |guess| format!("did you mean {guess}? {advice}"))
}
