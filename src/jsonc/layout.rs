//! Adds and removes members of a JSON container as text, in the file's own style.
//! Each removal is the inverse of the matching addition.

use std::ops::Range;

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

/// Where an object or array, and each of its members, lies in the text.
pub struct Container {
    pub whole: Range<usize>,
    pub members: Vec<Range<usize>>,
}

pub struct Style {
    pub newline: &'static str,
    indent: String,
    /// The whole file is on one line.
    flat: bool,
    /// The file has no space after its colons.
    tight: bool,
}

const BLANKS: [char; 2] = [' ', '\t'];
const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub fn newline_of(text: &str) -> &'static str {
    match text.find(LINE_ENDS).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

impl Style {
    pub fn of(text: &str, root: &Container) -> Self {
        let indent = root.members.iter().find(|member| starts_line(text, member.start));
        let flat = !root.members.is_empty() && !text[root.whole.clone()].contains(LINE_ENDS);
        Self {
            newline: newline_of(text),
            indent: indent.map_or("  ", |member| line_indent(text, member.start)).to_owned(),
            flat,
            tight: flat && !text.contains("\": "),
        }
    }

    /// A member's text: on one line, or spread over lines that start at `margin`.
    fn render(&self, key: Option<&str>, value: &Value, margin: Option<&str>) -> String {
        let mut pretty = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.indent.as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut pretty, formatter)).expect("JSON values serialise");
        let pretty = String::from_utf8_lossy(&pretty);
        let value = match margin {
            Some(margin) => pretty.replace('\n', &format!("{}{margin}", self.newline)),
            None if self.tight => value.to_string(),
            None => pretty.lines().map(str::trim_start).collect::<Vec<_>>().join(" "),
        };
        match key {
            Some(key) => format!("{}:{}{value}", Value::from(key), self.space()),
            None => value,
        }
    }

    fn space(&self) -> &'static str {
        if self.tight { "" } else { " " }
    }
}

pub fn append(text: &mut String, container: &Container, style: &Style, key: Option<&str>, value: &Value) {
    let Some(last) = container.members.last() else {
        return fill(text, container, style, key, value);
    };
    let comma = comma_after(text, last.end);
    let after = comma.map_or(last.end, |comma| comma + 1);
    let trailing = if comma.is_some() { "," } else { "" };
    if starts_line(text, last.start) {
        let margin = line_indent(text, last.start);
        let member = format!("{}{margin}{}{trailing}", style.newline, style.render(key, value, Some(margin)));
        text.insert_str(end_of_remarks(text, after), &member);
    } else {
        text.insert_str(after, &format!("{}{}{trailing}", style.space(), style.render(key, value, None)));
    }
    if comma.is_none() {
        text.insert(last.end, ',');
    }
}

/// Gives an empty container its first member.
fn fill(text: &mut String, container: &Container, style: &Style, key: Option<&str>, value: &Value) {
    let inside = container.whole.start + 1..container.whole.end - 1;
    if style.flat {
        return text.insert_str(inside.start, &style.render(key, value, None));
    }
    let outer = line_indent(text, container.whole.start);
    let margin = format!("{outer}{}", style.indent);
    let mut member = format!("{}{margin}{}", style.newline, style.render(key, value, Some(&margin)));
    if !text[inside.clone()].contains(LINE_ENDS) {
        member += &format!("{}{outer}", style.newline);
    }
    text.insert_str(end_of_remarks(text, inside.start), &member);
}

pub fn remove(text: &mut String, container: &Container, index: usize) {
    let member = container.members[index].clone();
    let is_last = index + 1 == container.members.len();
    let own_comma = comma_after(text, member.end);
    let earlier_comma = index.checked_sub(1).and_then(|previous| comma_after(text, container.members[previous].end));
    if let Some(comma) = own_comma {
        text.remove(comma);
    }
    let before = text[..member.start].trim_end_matches(BLANKS);
    let after = text[member.end..].trim_start_matches(BLANKS);
    let starts_line = starts_line(text, member.start);
    // Joining two lines is safe unless the first could end in a comment.
    let joinable = after.starts_with(LINE_ENDS) || (is_last && !last_line(before.trim_end()).contains("//"));
    let cut = if starts_line && joinable {
        before.strip_suffix("\r\n").map_or(before.len() - 1, str::len)..member.end
    } else if is_last && !starts_line {
        before.len()..member.end
    } else {
        member.start..text.len() - after.len()
    };
    let close = container.whole.end - 1 - cut.len() - usize::from(own_comma.is_some());
    text.replace_range(cut, "");
    match earlier_comma {
        Some(comma) if own_comma.is_none() => drop(text.remove(comma)),
        None if text[container.whole.start + 1..close].trim().is_empty() => {
            text.replace_range(container.whole.start + 1..close, "")
        }
        _ => {}
    }
}

fn last_line(text: &str) -> &str {
    text.rsplit(LINE_ENDS).next().unwrap_or_default()
}

fn starts_line(text: &str, offset: usize) -> bool {
    text[..offset].trim_end_matches(BLANKS).ends_with(LINE_ENDS)
}

fn line_indent(text: &str, offset: usize) -> &str {
    let line = last_line(&text[..offset]);
    &line[..line.len() - line.trim_start_matches(BLANKS).len()]
}

/// The length of the comment that `text` starts with.
fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        Some(text.find('\n').map_or(text.len(), |end| text[..end].trim_end_matches('\r').len()))
    } else {
        text.strip_prefix("/*")?.find("*/").map(|end| end + 4)
    }
}

fn comma_after(text: &str, offset: usize) -> Option<usize> {
    let mut rest = text[offset..].trim_start();
    while let Some(length) = comment_length(rest) {
        rest = rest[length..].trim_start();
    }
    rest.starts_with(',').then_some(text.len() - rest.len())
}

/// Past the comments and spaces that belong to the line at `offset`.
fn end_of_remarks(text: &str, mut offset: usize) -> usize {
    loop {
        let rest = text[offset..].trim_start_matches(BLANKS);
        match comment_length(rest) {
            Some(length) => offset = text.len() - rest.len() + length,
            None if rest.starts_with(LINE_ENDS) => return text.len() - rest.len(),
            None => return offset,
        }
    }
}
