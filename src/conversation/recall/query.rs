//! Finds the stretches of a text that hold the most of some words.

use std::ops::Range;

use memchr::memmem::Finder;

/// Words count as near each other within this many bytes.
const NEAR: usize = 300;
const MOST_WORDS: usize = 24;
/// Of one text. They bound the work on a log that has a word on every line.
const MOST_STRETCHES: usize = 3;
const MOST_MATCHES: usize = 2000;

/// A query may be a question. These say nothing of its subject, though some are rare enough to rank high.
const FILLERS: [&str; 24] = [
    "a", "about", "an", "and", "are", "did", "do", "does", "for", "how", "i", "in", "is", "it", "of", "the", "to",
    "was", "we", "what", "when", "where", "which", "why",
];

/// One bit for each term.
pub type Terms = u32;

pub struct Query {
    /// Each word that is no filler, and the phrase that they make.
    terms: Vec<Finder<'static>>,
}

pub struct Stretch {
    pub bytes: Range<usize>,
    pub terms: Terms,
}

impl Query {
    /// `None` if there are no words.
    pub fn new(typed: &str) -> Option<Self> {
        let folded = fold(typed);
        let bare = |word| {
            str::trim_end_matches(str::trim_matches(word, ['"', '\'', '`', '(', ')']), ['?', '!', ',', '.', ':'])
        };
        let words: Vec<_> =
            folded.split_whitespace().map(bare).filter(|word| !word.is_empty()).take(MOST_WORDS).collect();
        let telling: Vec<_> = words.iter().copied().filter(|word| !FILLERS.contains(word)).collect();
        let phrase = if telling.len() > 1 { telling.join(" ") } else { words.join(" ") };
        let mut terms: Vec<_> = telling.into_iter().map(str::to_owned).chain([phrase]).collect();
        terms.sort_unstable();
        terms.dedup();
        (!words.is_empty()).then(|| Self { terms: terms.iter().map(|term| Finder::new(term).into_owned()).collect() })
    }

    pub fn count(&self) -> usize {
        self.terms.len()
    }

    /// The best first. They do not overlap.
    pub fn stretches(&self, text: &str) -> Vec<Stretch> {
        let folded = fold(text);
        let mut matches = Vec::new();
        for (term, finder) in self.terms.iter().enumerate() {
            let starts = finder.find_iter(folded.as_bytes()).filter(|start| starts_a_word(text, *start));
            matches.extend(starts.take(MOST_MATCHES).map(|start| (start, term)));
        }
        // They are in runs that are sorted already, which the stable sort only merges.
        matches.sort();
        let mut stretches = Vec::new();
        while stretches.len() < MOST_STRETCHES
            && let Some(best) = self.best(&matches)
        {
            matches.retain(|(start, _)| start + NEAR < best.bytes.start || *start > best.bytes.end + NEAR);
            stretches.push(best);
        }
        stretches
    }

    /// Of equally good stretches, the one with the longer words, which are the rarer; then the first.
    fn best(&self, matches: &[(usize, usize)]) -> Option<Stretch> {
        let from = |index: usize| {
            let start = matches[index].0;
            let (mut stretch, mut weight) = (Stretch { bytes: start..start, terms: 0 }, 0);
            for &(at, term) in matches[index..].iter().take_while(|(at, _)| *at <= start + NEAR) {
                if stretch.terms & 1 << term == 0 {
                    let length = self.terms[term].needle().len();
                    stretch =
                        Stretch { bytes: start..stretch.bytes.end.max(at + length), terms: stretch.terms | 1 << term };
                    weight += length;
                }
            }
            (weight, stretch)
        };
        let all = matches.iter().fold(0, |terms, (_, term)| terms | 1 << term);
        let mut best: Option<(usize, Stretch)> = None;
        for (weight, stretch) in (0..matches.len()).map(from) {
            if stretch.terms == all {
                return Some(stretch);
            }
            best = best.filter(|(most, _)| *most >= weight).or(Some((weight, stretch)));
        }
        best.map(|(_, stretch)| stretch)
    }
}

/// Lower case, with every character where it was: the few whose length would change stay as they are.
fn fold(text: &str) -> String {
    let mut folded = text.to_ascii_lowercase();
    if !text.is_ascii() {
        let wide = text.bytes().enumerate().filter(|(_, byte)| *byte >= 0xc0).map(|(at, _)| at);
        for (at, upper) in wide.filter_map(|at| Some((at, text[at..].chars().next().filter(|c| c.is_uppercase())?))) {
            if let Some(lower) = upper.to_lowercase().next().filter(|lower| lower.len_utf8() == upper.len_utf8()) {
                folded.replace_range(at..at + upper.len_utf8(), lower.encode_utf8(&mut [0; 4]));
            }
        }
    }
    folded
}

/// `port` is in `ports`, `DB_PORT` and `dbPort`, but not in `export`. Other scripts may have no gaps between words.
fn starts_a_word(text: &str, start: usize) -> bool {
    let (first, Some(before)) = (text.as_bytes()[start], text.as_bytes()[..start].last()) else { return true };
    let runs_on = before.is_ascii_alphabetic()
        && first.is_ascii_alphabetic()
        && !(before.is_ascii_lowercase() && first.is_ascii_uppercase());
    let is_in_a_number = before.is_ascii_digit() && first.is_ascii_digit();
    !runs_on && !is_in_a_number
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'t>(words: &str, text: &'t str) -> Vec<&'t str> {
        Query::new(words).unwrap().stretches(text).into_iter().map(|stretch| &text[stretch.bytes]).collect()
    }

    #[test]
    fn a_word_matches_in_any_case_from_its_start() {
        for text in ["ports", "DB_PORT=1", "dbPort", "İİ PORT"] {
            assert!(found("Port?", text)[0].eq_ignore_ascii_case("port"), "{text}");
        }
        assert!(found("port", "export").is_empty() && found("443", "8443").is_empty());
        assert_eq!([found("größe", "Die GRÖßE"), found("設定", "その設定を")], [["GRÖßE"], ["設定"]]);
        assert_eq!(found("What is the port?", "what the log says of port 80"), ["port"]);
        assert!(Query::new(" \"\" ? ").is_none());
    }

    #[test]
    fn the_stretch_with_the_most_words_comes_first() {
        let gap = " x".repeat(400);
        let text = format!("staging{gap} port of staging{gap} port");
        assert_eq!(found("staging port", &text), ["port of staging", "staging", "port"]);
    }
}
