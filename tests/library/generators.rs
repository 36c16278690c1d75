//! Shell commands, settings files and damaged samples, for the property tests.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Value, json};

pub fn command() -> impl Strategy<Value = String> {
    const PARTS: &[&str] = &[
        "cat",
        "echo \"$HOME\" '$HOME' ~",
        r#"printf '%s\\n' "it's" 'a"b' \\"#,
        "x=$(cat); echo \"${#x}\"",
        "A=1 sh -c 'echo $A'",
        "read -r line; echo \"$line\"",
        "wc -c",
        "echo `echo 日本`",
        "(cd /; pwd)",
        "echo hidden >&2",
        "false",
        "printf '\\033[1m%s' \"$#\"",
        "f() { echo ${UNSET:-'}'}; }; f",
        "if true; then echo *.none; fi",
    ];
    let further = vec((select(&["; ", " | ", " && ", " || ", "\n"][..]), select(PARTS)), 0..4);
    (select(PARTS), further, select(&["", "", " # it's a comment", "; exit 3", "\n"][..])).prop_map(
        |(first, further, ending)| {
            let further: String = further.into_iter().flat_map(|(joint, part)| [joint, part]).collect();
            format!("{first}{further}{ending}")
        },
    )
}

fn settings() -> impl Strategy<Value = Value> {
    const EVENTS: [&str; 4] = ["SessionStart", "PostToolUse", "Stop", "UserPromptSubmit"];
    let group = command().prop_map(|line| json!({"matcher": "Bash", "hooks": [{"type": "command", "command": line}]}));
    let hooks = vec(option::of(vec(group, 0..3)), EVENTS.len()).prop_map(|groups| {
        EVENTS.into_iter().zip(groups).filter_map(|(event, groups)| Some((event, groups?))).collect::<Value>()
    });
    let variables = select(vec![json!({}), json!({"URL": "https://x//y/*z*/", "é": "🌱"})]);
    let permissions = select(vec![json!({"allow": []}), json!({"deny": ["a", "b"]})]);
    let chosen = subsequence(vec![0, 1, 2, 3, 4], 0..=5).prop_shuffle();
    (hooks, command(), variables, permissions, chosen).prop_map(|(hooks, line, variables, permissions, chosen)| {
        let members = [
            ("hooks", hooks),
            ("statusLine", json!({"command": line, "padding": 0, "type": "command"})),
            ("env", variables),
            ("permissions", permissions),
            ("a/b~c", json!([1.5, null, [], {}])),
        ];
        chosen.into_iter().map(|index: usize| members[index].clone()).collect()
    })
}

/// A person's or a tool's way of laying out JSON. Each choice takes the next of `whims`; zeros give a tidy file.
struct Layout {
    indent: &'static str,
    is_wild: bool,
    whims: std::vec::IntoIter<u8>,
}

impl Layout {
    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.whims.next().unwrap_or(0)) % choices.len()]
    }

    fn noise(&mut self) -> &'static str {
        if self.is_wild { self.choose(&["", "", "", " ", "\n", " /* , } */", " // ] \"\n"]) } else { "" }
    }

    fn write(&mut self, value: &Value, margin: &str) -> String {
        const SELDOM: [bool; 4] = [false, false, false, true];
        let (open, close, members): (_, _, Vec<_>) = match value {
            Value::Object(members) => {
                ("{", "}", members.iter().map(|(key, value)| (format!("{}: ", json!(key)), value)).collect())
            }
            Value::Array(items) => ("[", "]", items.iter().map(|value| (String::new(), value)).collect()),
            other => return other.to_string(),
        };
        let is_inline = members.is_empty() || self.choose(&SELDOM);
        let inner = format!("{margin}{}", self.indent);
        let mut text = format!("{open}{}", self.noise());
        for (index, (key, value)) in members.iter().enumerate() {
            let comma = if index + 1 < members.len() || (self.is_wild && self.choose(&SELDOM)) { "," } else { "" };
            text += &if is_inline { if index > 0 { " " } else { "" }.to_owned() } else { format!("\n{inner}") };
            text += &format!("{key}{}{}{comma}{}", self.write(value, &inner), self.noise(), self.noise());
        }
        text + &if is_inline { close.to_owned() } else { format!("\n{margin}{close}") }
    }
}

/// A settings file, and whether it has comments, trailing commas and stray white space.
pub fn settings_file() -> impl Strategy<Value = (String, bool)> {
    let layout = (select(&["  ", "    ", "\t"][..]), any::<bool>(), vec(any::<u8>(), 300));
    let ends = (select(&["", "", "\u{feff}"][..]), select(&["", "\n", "\n\n"][..]), select(&["\n", "\r\n"][..]));
    (settings(), layout, ends).prop_map(|(value, (indent, is_wild, whims), (mark, ending, newline))| {
        let body = Layout { indent, is_wild, whims: whims.into_iter() }.write(&value, "");
        (format!("{mark}{body}{ending}").replace('\n', newline), is_wild)
    })
}

/// One of `samples`, with a few stretches deleted, doubled, overwritten or interrupted.
pub fn damaged(samples: Vec<String>) -> impl Strategy<Value = Vec<u8>> {
    #[rustfmt::skip]
    const SPLINTERS: &[&str] = &[
        "\"", "'", "\\", "{", "}", "[", "]", ",", ":", "//", "/*", "*/", "\n", "\r", "\t", " ", "é", "\u{feff}",
        "\u{2018}", "\u{2028}", "\\ud83d", "null", "4294967295", "|", "#", "$(", "ctx statusline --tee", "{percent}",
    ];
    let harm = (0..8, any::<Index>(), 0..12_usize, any::<u8>(), select(SPLINTERS));
    (select(samples), vec(harm, 1..=4)).prop_map(|(sample, harms)| {
        let mut bytes = sample.into_bytes();
        for (kind, place, length, byte, splinter) in harms {
            let start = place.index(bytes.len() + 1);
            let range = start..bytes.len().min(start + length);
            match kind {
                0 => drop(bytes.drain(range)),
                1 => drop(bytes.splice(start..start, bytes[range].to_vec())),
                2 => drop(bytes.splice(range, [byte])),
                _ => drop(bytes.splice(start..start, splinter.bytes())),
            }
        }
        bytes
    })
}
