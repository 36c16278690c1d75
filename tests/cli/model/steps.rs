//! What can happen to a home, and the user's side of it. Nothing here runs ctx.

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Value, json};

use crate::support::ADD_TO_PATH;

/// In every secret, and in nothing else.
pub const SECRET: &str = "s3cret";

/// A settings file. One that starts with `project/` moves with the project.
pub type Place = &'static str;

pub const ACCOUNTS: [&str; 2] = [".claude", "my work"];
pub const PLACES: [Place; 8] = [
    ".claude/settings.json",
    "my work/settings.json",
    "project/.claude/settings.local.json",
    "project/.claude/settings.json",
    ".codex/hooks.json",
    "project/.codex/hooks.json",
    ".gemini/settings.json",
    "project/.gemini/settings.json",
];

const FLAGS: [&str; 15] = [
    "--no-statusline",
    "--no-plugin",
    "--bar",
    "--bar=false",
    "--migrate",
    "--no-token-reminder",
    "--no-token-reminder=false",
    "--checkpoint",
    "--checkpoint=false",
    "--concise",
    "--concise --replace-style",
    "--concise=false",
    "--clear-transcript",
    "--model-weekly",
    ADD_TO_PATH,
];

#[derive(Debug, Clone, Copy)]
pub enum Edit {
    Key,
    Variable,
    Hook(&'static str),
    Rule(&'static str),
    Style,
    Line(&'static str),
    NoLine,
    Limit,
}

impl Edit {
    /// `serial` makes the value unlike any earlier one.
    pub fn apply(self, settings: &mut Value, serial: usize) {
        let secret = format!("{SECRET}{serial}");
        let push = |list: &mut Value, member| match list {
            Value::Array(members) => members.push(member),
            _ => *list = json!([member]),
        };
        match self {
            Self::Key => settings[format!("key{serial}")] = json!({"on": true, "list": [1, "zoë"]}),
            Self::Variable => settings["env"][format!("VARIABLE_{serial}")] = secret.into(),
            Self::Hook(event) => {
                let hook = json!({"type": "command", "command": format!("notify{serial} --token {secret}")});
                push(&mut settings["hooks"][event], json!({"hooks": [hook]}));
            }
            Self::Rule(list) => push(&mut settings["permissions"][list], format!("Bash(curl -u {secret}:*)").into()),
            Self::Style => settings["outputStyle"] = format!("style{serial}").into(),
            Self::Line(command) => {
                settings["statusLine"] =
                    json!({"type": "command", "command": command.replace("%", &secret), "padding": serial})
            }
            Self::Limit => settings["autoCompactWindow"] = (900_000 + serial).into(),
            Self::NoLine => drop(settings.as_object_mut().unwrap().shift_remove("statusLine")),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Layout {
    OneLine,
    /// As a host saves it: two spaces, and the keys in order.
    Sorted,
    TabsAndCrlf,
}

impl Layout {
    pub fn write(self, settings: &Value) -> String {
        let mut settings = settings.clone();
        match self {
            Self::OneLine => settings.to_string(),
            Self::Sorted => {
                settings.sort_all_objects();
                format!("{settings:#}\n")
            }
            Self::TabsAndCrlf => format!("{settings:#}").replace("  ", "\t").replace('\n', "\r\n"),
        }
    }
}

#[derive(Debug, Clone)]
pub enum Step {
    Install(Place, Vec<&'static str>),
    /// The arguments of `ctx limit`.
    Limit(Place, &'static str),
    UndoLimit,
    Refresh,
    Doctor,
    Edit(Place, Edit, Layout),
    Reformat(Place),
    /// Another tool writes a file of its own making.
    Overwrite(Place, Vec<Edit>, Layout),
    Delete(Place),
    RenameProject,
    SwitchAccount,
    BackUp,
    Restore(Index),
    /// The flags, and whether it is run from outside the project.
    Uninstall(&'static str, bool),
}

#[derive(Debug, Clone)]
pub struct Case {
    pub is_unprivileged: bool,
    pub has_ctx_home: bool,
    pub steps: Vec<Step>,
}

/// Mostly the same few, so that steps meet in one file.
fn place() -> impl Strategy<Value = Place> {
    prop_oneof![3 => Just(PLACES[0]), 4 => select(&PLACES[..3]), 3 => select(&PLACES[3..])]
}

fn edit() -> impl Strategy<Value = Edit> {
    let lines = ["my-line --key %", "KEY=% ~/line.sh | cut -c1-80", "curl -H 'Auth: %' \"$URL\" # mine"];
    prop_oneof![
        2 => select(&[Edit::Key, Edit::Variable, Edit::Style, Edit::NoLine, Edit::Limit][..]),
        1 => select(&["SessionStart", "Stop", "PreToolUse"][..]).prop_map(Edit::Hook),
        1 => select(&["allow", "deny"][..]).prop_map(Edit::Rule),
        1 => select(lines.to_vec()).prop_map(Edit::Line),
    ]
}

fn layout() -> impl Strategy<Value = Layout> {
    select(&[Layout::OneLine, Layout::Sorted, Layout::TabsAndCrlf][..])
}

fn overwrite() -> impl Strategy<Value = Step> {
    (place(), prop::collection::vec(edit(), 0..6), layout())
        .prop_map(|(place, edits, layout)| Step::Overwrite(place, edits, layout))
}

fn install() -> impl Strategy<Value = Step> {
    (place(), subsequence(&FLAGS[..], 0..4)).prop_map(|(place, mut flags)| {
        // The command line refuses a flag given twice, and these beside `--no-statusline`.
        flags.dedup_by_key(|flag| flag.split(['=', ' ']).next());
        if flags.contains(&"--no-statusline") {
            flags.retain(|flag| !flag.starts_with("--bar") && *flag != "--migrate");
        }
        if !PLACES[..3].contains(&place) {
            flags.retain(|flag| flag.starts_with("--checkpoint") || *flag == ADD_TO_PATH);
        }
        Step::Install(place, flags)
    })
}

fn step() -> impl Strategy<Value = Step> {
    let selections = ["", "--purge", "--scope user", "--scope local --purge", "--host claude", "--host codex --purge"];
    prop_oneof![
        7 => install(),
        4 => (place(), select(&["100k", "250k", "--window 64k"][..])).prop_map(|(place, size)| Step::Limit(place, size)),
        2 => Just(Step::UndoLimit),
        5 => (place(), edit(), layout()).prop_map(|(place, edit, layout)| Step::Edit(place, edit, layout)),
        1 => place().prop_map(Step::Reformat),
        2 => prop_oneof![2 => overwrite(), 1 => place().prop_map(Step::Delete)],
        5 => select(vec![Step::Refresh, Step::Doctor, Step::RenameProject, Step::SwitchAccount, Step::BackUp]),
        2 => any::<Index>().prop_map(Step::Restore),
        2 => (select(selections.to_vec()), any::<bool>()).prop_map(|(flags, is_outside)| Step::Uninstall(flags, is_outside)),
    ]
}

pub fn case() -> impl Strategy<Value = Case> {
    let (before, after) = (prop::collection::vec(overwrite(), 0..4), prop::collection::vec(step(), 1..20));
    (any::<bool>(), any::<bool>(), before, after).prop_map(|(is_unprivileged, has_ctx_home, before, after)| Case {
        is_unprivileged,
        has_ctx_home,
        steps: [before, after].concat(),
    })
}
