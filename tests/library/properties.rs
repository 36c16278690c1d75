//! Seeded properties over generated settings files and shell commands.

use proptest::prelude::*;
use proptest::sample::select;

use super::generators::{command, settings_file};
use super::seeded;
use crate::env::Env;
use crate::host::claude::{Claude, SHAPE};
use crate::host::json_hooks::{Entries, Line, Patched, Setting, Trim};
use crate::host::{Scope, Site};
use crate::jsonc::Document;
use crate::setup::patch::Patch;
use crate::setup::receipt::Receipt;
use crate::shell::{EitherShell, Form, Shell, StatusLine};

fn wanted() -> impl Strategy<Value = Entries> {
    (select(&[Shell::Posix, Shell::PowerShell][..]), any::<[bool; 3]>(), any::<[bool; 5]>()).prop_map(
        |(shell, [replace, is_either, is_direct], claimed)| Entries {
            host: "claude",
            shell,
            program: "\"$HOME/ctx\"".into(),
            plain_program: "~/ctx".into(),
            either_shell: is_either.then(|| EitherShell { posix: "ctx".into(), powershell: "ctx".into() }),
            direct_program: is_direct.then(|| "C:/Zoë O'Li/ctx.exe".into()),
            hooks: Some(true),
            line: Some(Line { replace: Some(replace), ..Line::default() }),
            claims: SHAPE.claims.iter().zip(claimed).collect(),
            trims: Vec::new(),
            write_command: Entries::CURRENT_FORMS,
        },
    )
}

/// Switches the items with these numbers off, or puts them back.
fn trims(numbers: &[usize], is_wanted: bool) -> Entries {
    let all = [("/permissions/deny", true), ("/skillOverrides/a~1b", false), ("/deniedMcpServers", true)];
    let trim = |&number: &usize| {
        let (pointer, is_member) = all[number];
        let setting = Setting { is_member, ..Setting::new(pointer, "\"it\"") };
        (Trim { item: number.to_string(), setting, unknown: Default::default() }, is_wanted)
    };
    Entries { trims: numbers.iter().map(trim).collect(), ..Entries::unchanged(&Claude, &Env::default()) }
}

fn edit(wanted: Option<&Entries>, text: &str, receipt: Option<Receipt>) -> (String, Option<Receipt>) {
    let site = Site { host: &Claude, scope: Scope::User, path: "settings.json".into() };
    let patch =
        Patch::between(&site, Some(Document::parse(text).unwrap()), wanted.cloned(), receipt.as_ref(), &Env::default())
            .unwrap_or_else(|error| panic!("{error:#}\n{text}"));
    (patch.after.unwrap().text(), patch.receipt)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn install_then_uninstall_is_the_identity_and_twice_is_once((original, _) in settings_file(), wanted in wanted()) {
        let (once, receipt) = edit(Some(&wanted), &original, None);
        let (twice, receipt) = edit(Some(&wanted), &once, receipt);
        prop_assert_eq!(&twice, &once);
        prop_assert_eq!(edit(None, &twice, receipt).0, original);
    }

    #[test]
    fn undoing_trims_gives_back_the_same_bytes((original, _) in settings_file(), install in proptest::option::of(wanted())) {
        let (start, receipt) = install.as_ref().map_or((original.clone(), None), |it| edit(Some(it), &original, None));
        let (text, receipt) = edit(Some(&trims(&[0, 1], true)), &start, receipt);
        let (text, receipt) = edit(Some(&trims(&[2, 0], true)), &text, receipt);
        prop_assert_eq!(&edit(None, &text, receipt.clone()).0, &original);
        let (text, receipt) = edit(Some(&trims(&[0], false)), &text, receipt);
        let (text, receipt) = edit(Some(&trims(&[1, 2], false)), &text, receipt);
        prop_assert_eq!((&text, receipt.is_some()), (&start, install.is_some()));
        if receipt.is_some() {
            prop_assert_eq!(edit(None, &text, receipt).0, original);
        }
    }

    #[test]
    fn removal_without_the_saved_bytes_loses_nothing_and_is_exact_for_tidy_files(
        (text, is_wild) in settings_file(),
        wanted in wanted(),
    ) {
        let original = Document::parse(&text).unwrap();
        let mut patched = Patched { original: original.clone(), ..Patched::unrecorded(&SHAPE, original.clone()) };
        patched.install(&wanted).unwrap();
        patched.uninstall().unwrap();
        let ink = |text: &str| text.replace(|c: char| c.is_whitespace() || c == ',', "");
        prop_assert_eq!((patched.document.get(""), ink(&patched.document.text())), (original.get(""), ink(&text)));
        if !is_wild {
            prop_assert_eq!(patched.document.text(), text);
        }
    }
}

/// The exit code and output of `script`, given a tick.
#[cfg(unix)]
fn run(shell: &str, script: &str, home: &std::path::Path) -> (Option<i32>, Vec<u8>) {
    use std::io::Write;
    let (input, mut writer) = std::io::pipe().unwrap();
    writer.write_all("{\"a\":\"\\n%s é\"}\n".as_bytes()).unwrap();
    drop(writer);
    let mut command = std::process::Command::new(shell);
    command.args(["-c", script]).env_clear().env("HOME", home).env("PATH", "/usr/bin:/bin").current_dir(home);
    let output = command.stdin(input).output().unwrap();
    (output.status.code(), output.stdout)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_chained_command_prints_what_it_printed_before(earlier in command(), is_gone: bool) {
        let chained = Form::Chained(&earlier).write(Shell::Posix, if is_gone { "\"$HOME/gone/ctx\"" } else { "\"$HOME/ctx\"" });
        let is_recovered = matches!(StatusLine::of(&chained), StatusLine::Ours { earlier: Some(inside), .. } if inside == earlier);
        prop_assert!(is_recovered);
        #[cfg(unix)]
        {
            let home = tempfile::tempdir().unwrap();
            run("sh", "printf '#!/bin/sh\\necho noise; echo noise >&2; exit 9' >ctx && chmod +x ctx", home.path());
            for shell in ["sh", "bash"] {
                prop_assert_eq!(run(shell, &chained, home.path()), run(shell, &earlier, home.path()), "{}", shell);
            }
        }
    }
}
