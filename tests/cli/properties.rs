//! Seeded properties over generated settings files and shell commands.

use ctx::host::claude::Claude;
use ctx::host::{Host, Scope};
use ctx::settings::Document;
use ctx::setup::Target;
use ctx::setup::edit::Edit;
use ctx::setup::entries::{Line, Patched, Wanted};
use ctx::setup::receipt::{Claim, Receipt};
use ctx::shell::{Form, Shell, StatusLine};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Home;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn command(rng: &mut Rng) -> String {
    const PARTS: [&str; 14] = [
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
    let mut command = pick(rng, &PARTS).to_owned();
    for _ in 0..rng.usize(..4) {
        command += pick(rng, &["; ", " | ", " && ", " || ", "\n"]);
        command += pick(rng, &PARTS);
    }
    command + pick(rng, &["", "", " # it's a comment", "; exit 3", "\n"])
}

fn settings(rng: &mut Rng) -> Value {
    let group = |rng: &mut Rng| json!({"matcher": "Bash", "hooks": [{"type": "command", "command": command(rng)}]});
    let events = ["SessionStart", "PostToolUse", "Stop", "UserPromptSubmit"];
    let hooks: Value = events
        .into_iter()
        .filter_map(|event| rng.bool().then(|| (event, (0..rng.usize(..3)).map(|_| group(rng)).collect::<Value>())))
        .collect();
    let mut members = vec![
        ("hooks", hooks),
        ("statusLine", json!({"command": command(rng), "padding": 0, "type": "command"})),
        ("env", if rng.bool() { json!({}) } else { json!({"URL": "https://x//y/*z*/", "é": "🌱"}) }),
        ("permissions", if rng.bool() { json!({"allow": []}) } else { json!({"deny": ["a", "b"]}) }),
        ("a/b~c", json!([1.5, null, [], {}])),
    ];
    rng.shuffle(&mut members);
    members.into_iter().filter(|_| rng.bool()).collect()
}

/// `value` as a person or a tool might lay it out.
fn lay_out(rng: &mut Rng, value: &Value, indent: &str, margin: &str, is_wild: bool) -> String {
    let (open, close, members): (_, _, Vec<_>) = match value {
        Value::Object(members) => {
            ("{", "}", members.iter().map(|(key, value)| (format!("{}: ", json!(key)), value)).collect())
        }
        Value::Array(items) => ("[", "]", items.iter().map(|value| (String::new(), value)).collect()),
        other => return other.to_string(),
    };
    let is_inline = members.is_empty() || rng.u8(..4) == 0;
    let inner = format!("{margin}{indent}");
    let noise =
        |rng: &mut Rng| if is_wild { pick(rng, &["", "", "", " ", "\n", " /* , } */", " // ] \"\n"]) } else { "" };
    let mut text = format!("{open}{}", noise(rng));
    for (index, (key, value)) in members.iter().enumerate() {
        let has_comma = index + 1 < members.len() || (is_wild && rng.u8(..4) == 0);
        text += &if is_inline { if index > 0 { " " } else { "" }.to_owned() } else { format!("\n{inner}") };
        text += &format!(
            "{key}{}{}{}{}",
            lay_out(rng, value, indent, &inner, is_wild),
            noise(rng),
            if has_comma { "," } else { "" },
            noise(rng)
        );
    }
    text + &if is_inline { close.to_owned() } else { format!("\n{margin}{close}") }
}

fn file(rng: &mut Rng, is_wild: bool) -> String {
    let (value, indent) = (settings(rng), pick(rng, &["  ", "    ", "\t"]));
    let text = format!(
        "{}{}{}",
        pick(rng, &["", "", "\u{feff}"]),
        lay_out(rng, &value, indent, "", is_wild),
        pick(rng, &["", "\n", "\n\n"])
    );
    text.replace('\n', pick(rng, &["\n", "\r\n"]))
}

fn wanted(rng: &mut Rng) -> Wanted {
    let claims =
        [Claim::TokenReminder, Claim::OutputStyle, Claim::NotesPermission].map(|claim| (claim, rng.bool())).to_vec();
    let line = Line { replace: Some(rng.bool()), ..Line::default() };
    Wanted {
        shell: [Shell::Posix, Shell::PowerShell][rng.usize(..2)],
        program: "\"$HOME/ctx\"".into(),
        hooks: Some(true),
        line: Some(line),
        claims,
    }
}

fn edit(wanted: Option<&Wanted>, text: &str, receipt: Option<Receipt>) -> (String, Option<Receipt>) {
    let target = Target { host: &Claude, scope: Scope::User, path: "settings.json".into() };
    let edit = Edit::between(&target, wanted.cloned(), Some(Document::parse(text).unwrap()), receipt)
        .unwrap_or_else(|error| panic!("{error:#}\n{text}"));
    (edit.after.unwrap(), edit.receipt)
}

#[test]
fn install_then_uninstall_is_the_identity_and_twice_is_once() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (original, wanted) = (file(&mut rng, seed % 2 == 0), wanted(&mut rng));
        let (once, receipt) = edit(Some(&wanted), &original, None);
        let (twice, receipt) = edit(Some(&wanted), &once, receipt);
        assert_eq!(twice, once, "seed {seed}");
        assert_eq!(edit(None, &twice, receipt).0, original, "seed {seed}");
    }
}

#[test]
fn removal_without_the_saved_bytes_loses_nothing_and_is_exact_for_tidy_files() {
    for seed in 0..300 {
        let (mut rng, is_wild) = (Rng::with_seed(seed), seed % 2 == 0);
        let text = file(&mut rng, is_wild);
        let original = Document::parse(&text).unwrap();
        let mut patched = Patched { original: original.clone(), ..Patched::unrecorded(original.clone()) };
        patched.install(Claude.profile(), &wanted(&mut rng)).unwrap();
        patched.uninstall().unwrap();
        let ink = |text: &str| text.replace(|c: char| c.is_whitespace() || c == ',', "");
        assert_eq!(
            (patched.document.get(""), ink(&patched.document.text())),
            (original.get(""), ink(&text)),
            "seed {seed}"
        );
        if !is_wild {
            assert_eq!(patched.document.text(), text, "seed {seed}");
        }
    }
}

#[test]
fn a_chained_command_prints_what_it_printed_before() {
    let home = Home::new();
    home.write_program("broken/ctx", "echo noise; echo noise >&2; exit 9");
    for seed in 0..100 {
        let earlier = command(&mut Rng::with_seed(seed));
        let chained = Form::Chained(&earlier)
            .write(Shell::Posix, ["\"$HOME/broken/ctx\"", "\"$HOME/gone/ctx\""][seed as usize % 2]);
        assert!(
            matches!(StatusLine::of(&chained), StatusLine::Ours { earlier: Some(inside), .. } if inside == earlier)
        );
        for shell in ["sh", "bash"] {
            let [before, after] = [&earlier, &chained].map(|script| home.shell(shell, script, "{\"a\":\"\\n%s é\"}\n"));
            assert_eq!((after.code, after.stdout), (before.code, before.stdout), "{shell}: {earlier}");
        }
    }
}
