//! Fits text into a number of columns.

use console::measure_text_width;

/// The pieces of `text` between its spaces. What is in backticks is one piece, so that it can be copied.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut backticks_left = text.matches('`').count();
    let mut is_quoted = false;
    text.split(move |c| {
        if c == '`' {
            backticks_left -= 1;
            is_quoted = !is_quoted && backticks_left > 0;
        }
        c == ' ' && !is_quoted
    })
}

/// `start` and then `words`, in lines of `width` columns. Lines after the first begin with `indent` spaces.
pub fn fold<'w>(start: &str, words: impl Iterator<Item = &'w str>, indent: usize, width: usize) -> String {
    let (mut folded, mut column) = (start.to_owned(), measure_text_width(start));
    for (index, word) in words.enumerate() {
        let length = measure_text_width(word);
        if index > 0 && column + 1 + length > width {
            folded.truncate(folded.trim_end_matches(' ').len());
            folded += &format!("\n{:indent$}", "");
            column = indent;
        } else if index > 0 {
            folded.push(' ');
            column += 1;
        }
        folded += word;
        column += length;
    }
    folded
}

/// Breaks each line that is too long. Its rest is indented a little further than its start.
pub fn fold_lines(text: &str, width: usize) -> String {
    let fold_line = |line: &str| {
        let (margin, rest) = line.split_at(line.len() - line.trim_start_matches(' ').len());
        fold(margin, words(rest), margin.len() + 2, width)
    };
    text.split('\n').map(fold_line).collect::<Vec<_>>().join("\n")
}

/// `text`, without the words at its end that do not fit `width`.
pub fn fit_words(text: &str, width: usize) -> String {
    if measure_text_width(text) <= width {
        return text.to_owned();
    }
    let mut starts = text.rmatch_indices(' ').map(|(end, _)| text[..end].trim_end());
    starts.find(|start| measure_text_width(start) < width).map_or_else(|| fit(text, width), |start| format!("{start}…"))
}

/// `text`, cut at its end if it is wider than `width`.
pub fn fit(text: &str, width: usize) -> String {
    if measure_text_width(text) <= width { text.to_owned() } else { console::truncate_str(text, width, "…").into() }
}

/// `path`, cut at its start, since its end says more.
pub fn fit_path(path: &str, width: usize) -> String {
    let mut starts = path.char_indices().map(|(start, _)| start);
    match starts.find(|&start| measure_text_width(&path[start..]) + usize::from(start > 0) <= width) {
        Some(0) => path.to_owned(),
        start => format!("…{}", &path[start.unwrap_or(path.len())..]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_at_spaces_and_a_command_stays_whole() {
        assert_eq!(fold_lines("  one two three\n\nfour", 10), "  one two\n    three\n\nfour");
        assert_eq!(fold_lines("so run `ctx limit --undo` now", 12), "so run\n  `ctx limit --undo`\n  now");
        assert_eq!(fold_lines("a stray ` is no quote", 10), "a stray `\n  is no\n  quote");
        assert_eq!(fold_lines("a   table  row", 14), "a   table  row");
    }

    #[test]
    fn a_menu_row_loses_whole_words() {
        assert_eq!([13, 12, 3].map(|width| fit_words("keep my notes", width)), ["keep my notes", "keep my…", "ke…"]);
    }
}
