//! Mutation fuzzing of the parsers that ctx wrote. `CTX_FUZZ_ROUNDS` lengthens the run.

use proptest::test_runner::TestRunner;

use super::{fixture, generators, seeded};
use crate::budget::entry::Density;
use crate::budget::template;
use crate::env::Env;
use crate::host::claude::SHAPE;
use crate::host::json_hooks::{self, Entries, Handler, Line, Patched};
use crate::host::{self, Facts};
use crate::jsonc::Document;
use crate::report::Report;
use crate::shell::{self, Form, Shell, StatusLine};

/// Calls `check` with mutations of `samples`, and shrinks one that fails.
fn fuzz(samples: &[String], check: impl Fn(&[u8])) {
    let outcome = TestRunner::new(seeded(1500)).run(&generators::damaged(samples.to_vec()), |bytes| {
        check(&bytes);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn any_settings_that_parse_can_be_edited_and_reverted() {
    let names = [
        "01-empty-object",
        "09-windows-crlf-bom",
        "11-tabs-hand-formatted",
        "12-minified",
        "14-duplicate-keys",
        "15-comments",
        "16-trailing-comma",
    ];
    let samples: Vec<_> = names
        .iter()
        .map(|name| fixture(&format!("settings/{name}.json")))
        .chain([String::new(), "// c".into()])
        .collect();
    fuzz(&samples, |bytes| {
        let Ok(original) = Document::parse(bytes) else { return };
        assert_eq!(original.bytes() == bytes, original.invalid_at().is_none());
        if !json_hooks::wrong_shapes(&original, &SHAPE).is_empty() || json_hooks::has_line(&original) {
            return;
        }
        let wanted = Entries {
            trims: Vec::new(),
            write_command: Entries::CURRENT_FORMS,
            host: "claude",
            shell: Shell::Posix,
            program: "ctx".into(),
            plain_program: "ctx".into(),
            either_shell: None,
            direct_program: None,
            hooks: Some(true),
            line: Some(Line::default()),
            claims: Vec::new(),
        };
        let mut patched = Patched { original: original.clone(), ..Patched::unrecorded(&SHAPE, original.clone()) };
        patched.install(&wanted).unwrap();
        assert!(json_hooks::handlers(&patched.document).iter().any(|handler| handler.ctx_program().is_some()));
        patched.uninstall().unwrap();
        assert_eq!(patched.document.get(""), original.get(""));
    });
}

#[test]
fn any_command_can_be_examined_chained_and_recovered() {
    let samples = [
        Form::Chained("my-line 'x' | cat").write(Shell::Posix, "\"$HOME/ctx\""),
        Form::BarInsteadOf("my-line").write(Shell::PowerShell, "ctx.exe"),
        r#"INPUT=$(cat); printf '%s' "$INPUT" | (test -x "context-awareness/statusline-wrapper.sh" && "context-awareness/statusline-wrapper.sh" >/dev/null 2>&1 || true); printf '%s' "$INPUT" | brgr __context -- a"#.into(),
        "& C:\\x\\ctx.exe hook claude 2>$null".into(),
    ];
    fuzz(&samples, |bytes| {
        let command = String::from_utf8_lossy(bytes);
        Handler { event: "Stop", group: 0, index: 0, matcher: None, value: &serde_json::json!({"command": command}) }
            .ctx_program();
        assert!(SHAPE.unwrap(&command).own.is_none_or(|own| own.len() <= command.len()));
        assert!(!shell::redact(&command).contains(char::is_control));
        let expected = if let StatusLine::Ours { earlier, .. } = StatusLine::of(&command) {
            earlier
        } else {
            Some(command.to_string())
        };
        for shell in [Shell::Posix, Shell::PowerShell] {
            assert!(
                matches!(StatusLine::of(&Form::Chained(&command).write(shell, "ctx")), StatusLine::Ours { earlier, .. } if earlier == expected)
            );
        }
    });
}

#[test]
fn any_transcript_or_event_gives_a_finite_forecast() {
    let transcripts = [
        "claude/compaction.jsonl",
        "codex/transcript.jsonl",
        "gemini/transcript.jsonl",
        "copilot/events.jsonl",
        "pi/transcript.jsonl",
    ]
    .map(fixture)
    .concat();
    let lines: Vec<_> = transcripts
        .lines()
        .filter(|line| ["sage\":{\"i", "tokens\":{", "result", "call", "ompact"].iter().any(|mark| line.contains(mark)))
        .collect();
    let events = [
        "claude/post-tool-batch.json",
        "claude/statusline-200k.json",
        "codex/PostToolUse.json",
        "copilot/statusline.json",
    ]
    .map(fixture);
    fuzz(&lines.windows(3).map(|lines| lines.join("\n")).chain(events).collect::<Vec<_>>(), |bytes| {
        let text = String::from_utf8_lossy(bytes);
        for host in host::ALL {
            let _ = host.status_line().map(|line| line.frame(&text, 0));
            let _ = host.event(&text, &Env::default());
            let Some(history) = host.history() else { continue };
            let utterances = bytes.split(|byte| *byte == b'\n').filter_map(|line| history.utterance(line));
            for passage in utterances.flat_map(|utterance| utterance.passages) {
                assert!(crate::budget::earlier::condense(&passage.text()).len() < crate::budget::earlier::ROOM);
            }
            let (mut report, mut entries) = (Report::default(), Vec::new());
            bytes
                .split(|byte| *byte == b'\n')
                .for_each(|line| history.read_line(line, None, &mut Facts::default(), &mut entries));
            entries.into_iter().for_each(|entry| report.apply(entry, &Facts::default(), Density::default()));
            let growth = report.rows.windows(2).map(|pair| pair[1].tokens.saturating_sub(pair[0].tokens));
            assert_eq!(
                report.breakdown.total(),
                report.rows.iter().take(1).map(|row| row.tokens).chain(growth).sum::<u64>()
            );
            let _ = host.loader().map(|loader| loader.read_mentions(bytes));
            assert!(report.rows.iter().all(|step| step.tokens > 0 && step.tokens_per_call.is_normal()));
        }
    });
}

#[test]
fn a_template_changes_only_at_its_placeholders() {
    fuzz(&["At {percent}%: {\"a\": {tier}} {".into(), "{}{{}}".into()], |bytes| {
        let text = String::from_utf8_lossy(bytes);
        assert_eq!(template::fill(&text, |name| Some(format!("{{{name}}}"))), text);
        assert_eq!(
            template::fill(&text, |name| (name == "percent").then(|| "50".into())),
            text.replace("{percent}", "50")
        );
    });
}
