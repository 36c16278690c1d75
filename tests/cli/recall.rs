//! `ctx recall`, and how the model learns of it.

use std::env::consts::EXE_SUFFIX;

use serde_json::{Value, json};

use crate::support::{BINARY, Conversation, Home, SETTINGS, SHELL_TOOL, fixture, merged, payload};

fn recorded(home: &Home) -> Conversation<'_> {
    let conversation = Conversation::new(home);
    conversation.append(fixture("claude/what-was-said.jsonl").trim_end());
    conversation.send("stop", json!({}));
    conversation
}

/// Adds the fixture's first call and its result again, with other words.
fn run_tool(conversation: &Conversation<'_>, command: &str, output: &str) {
    let (transcript, id) = (fixture("claude/what-was-said.jsonl"), conversation.fresh_id());
    for (kind, field, value) in
        [("tool_use", "input", json!({"command": command})), ("tool_result", "content", json!(output))]
    {
        let line = transcript.lines().find(|line| line.contains(&format!("\"type\":\"{kind}\""))).unwrap();
        let mut line: Value = serde_json::from_str(&line.replace("toolu_reply_0000_0", &id)).unwrap();
        line["message"]["content"][0][field] = value;
        conversation.append(merged(line, json!({"uuid": conversation.fresh_id(), "parentUuid": "not in the file"})));
    }
}

/// What `ctx recall WORDS` prints after these commands have given these outputs.
fn recall_after<C: AsRef<str>, O: AsRef<str>>(runs: impl IntoIterator<Item = (C, O)>, words: &str) -> String {
    let home = Home::new();
    let conversation = recorded(&home);
    for (command, output) in runs {
        run_tool(&conversation, command.as_ref(), output.as_ref());
    }
    home.ctx(&format!("recall {words}")).ok().stdout
}

fn best_entry(found: &str) -> &str {
    found.split("\n\n").nth(1).unwrap_or_default()
}

/// More outputs than can be shown, each with its number for the `#` in `text`.
fn many(text: &str) -> impl Iterator<Item = (&'static str, String)> {
    (0..60).map(move |number| ("make", text.replace('#', &number.to_string())))
}

#[test]
fn a_passage_comes_with_who_said_it_and_when() {
    let home = Home::new();
    recorded(&home);
    insta::assert_snapshot!(home.ctx("recall What is the STAGING port?").ok().stdout, @r"
    [ctx recall: 1 passage, the best first; there are no more]

    Call of Bash, 2026-12-25 16:12 UTC:
      cat service.txt
    Result of Bash, 2026-12-25 16:12 UTC:
      The staging port is 48213.
    Searched the conversation one (Claude Code, in ~/project)
    ");
    insta::assert_snapshot!(home.ctx("recall service").ok().stdout, @r"
    [ctx recall: 2 passages, the best first; there are no more]

    Call of Bash, 2026-12-25 16:12 UTC:
      cat service.txt
    Result of Bash, 2026-12-25 16:12 UTC:
      The staging port is 48213.

    The model, 2026-12-25 16:12 UTC:
      The service is up. reply_0002
    Searched the conversation one (Claude Code, in ~/project)
    ");
    home.ctx("recall flaky").ok().says("The user, 2026-").says("Skip the flaky one.");
}

#[test]
fn two_words_of_a_name_find_it_among_passages_that_have_both() {
    for name in ["maxCommitsPerBranch", "MAX_COMMITS_PER_BRANCH", "src/branch/old-commits.rs"] {
        let runs = many("# commits on this branch").chain([("cat a", format!("see {name} for the limit"))]);
        let found = recall_after(runs.chain(many("the branch has # commits")), "commits branch");
        assert!(best_entry(&found).contains(name), "{found}");
    }
}

#[test]
fn a_name_that_is_everywhere_leaves_room_for_another_with_the_same_words() {
    let runs = many("commitsOnBranch(#)").chain([("cat a", "let maxCommitsPerBranch = 7".to_owned())]);
    let found = recall_after(runs.chain(many("commitsOnBranch[#]")), "commits branch");
    assert!(found.contains("maxCommitsPerBranch = 7"), "{found}");
}

#[test]
fn an_exact_name_outranks_its_words_and_its_other_spellings() {
    let exact = [("cat a", "the limit is max_commits".to_owned())];
    let found = recall_after(exact.into_iter().chain(many("maxCommits #: max commits, max commits")), "max_commits");
    assert!(best_entry(&found).contains("the limit is max_commits"), "{found}");
    assert!(recall_after([("cat a", "maxCommits = 7")], "max_commits").contains("maxCommits = 7"));
}

#[test]
fn a_rare_word_outranks_a_common_one() {
    let runs = [("cat a", "a deadlock".to_owned())].into_iter().chain(many("warning, warning #"));
    assert!(best_entry(&recall_after(runs, "warning deadlock")).contains("a deadlock"));
}

#[test]
fn the_first_mention_is_shown_with_the_latest() {
    let runs = [("cat a", "retry_limit is how often we try".to_owned())].into_iter().chain(many("retry_limit = #"));
    let found = recall_after(runs, "retry_limit");
    assert!(best_entry(&found).contains("retry_limit = 59") && found.contains("how often we try"), "{found}");
}

#[test]
fn a_call_comes_with_the_start_and_end_of_its_result() {
    let output = format!("Checking objects\n{}missing blob 4b825dc", "still going\n".repeat(500));
    let found = recall_after([("git fsck 2>error.log", output)], "fsck error");
    let entry = best_entry(&found);
    assert!(
        ["git fsck", "Checking objects", "missing blob 4b825dc"].iter().all(|part| entry.contains(part)),
        "{found}"
    );
}

#[test]
fn a_result_is_ranked_with_the_words_of_its_call_and_shown_once() {
    let padding = "still going\n".repeat(500);
    let runs = [("git fsck", format!("{padding}error: bad tree 4b825dc\n{padding}"))];
    let found = recall_after(runs.into_iter().chain(many("error #")), "fsck error");
    assert!(best_entry(&found).contains("error: bad tree 4b825dc"), "{found}");
    assert_eq!([found.matches("git fsck").count(), found.matches("bad tree").count()], [1, 1], "{found}");
}

#[test]
fn a_result_of_its_own_is_not_shown_with_the_call_that_printed_it() {
    let found = recall_after([("cat saved.txt", "[ctx recall: 1 passage]\n  an old answer")], "saved.txt");
    assert!(found.contains("cat saved.txt") && !found.contains("an old answer"), "{found}");
}

#[test]
fn words_are_found_in_any_script_case_and_unicode_form() {
    let cases = [
        ("数据库端口", "数据库的端口是7331"),
        ("データベースポート", "データベースのポートは7331です"),
        ("ポート", "ﾎﾟｰﾄ7331"),
        ("พอร์ตฐานข้อมูล", "พอร์ตของฐานข้อมูลคือ7331"),
        ("포트는", "데이터베이스 포트가 7331"),
        ("istanbul", "İSTANBUL 7331"),
        ("ISPARTA", "ısparta 7331"),
        ("café", "cafe\u{301} 7331"),
        ("cafe\u{301}", "CAFÉ 7331"),
        ("STRASSE", "Straße 7331"),
        ("данные", "ПолучитьДанные(7331)"),
    ];
    for (words, text) in cases {
        let found = recall_after([("cat a", text), ("cat b", "数字 データ ของ cafeteria")], words);
        assert!(best_entry(&found).contains(text), "{words}: {found}");
    }
}

#[test]
fn the_best_passage_fits_with_its_call_however_short_their_lines() {
    let lines = "a\n".repeat(2000);
    let found = recall_after([(format!("{lines}needle\n{lines}"), format!("{lines}needle\n{lines}"))], "needle");
    assert!(found.len() <= 4000 && best_entry(&found).matches("needle").count() == 2, "{found}");
}

#[test]
fn rewound_work_and_hooks_text_are_not_found() {
    let home = Home::new();
    recorded(&home);
    for words in ["abandoned", "remaining"] {
        home.ctx(&format!("recall {words}")).ok().says("no passage has");
    }
}

#[test]
fn its_own_output_is_never_found_however_it_was_run() {
    let home = Home::new();
    let conversation = recorded(&home);
    let first = home.ctx("recall staging port").ok().stdout;
    run_tool(&conversation, "~/.local/bin/ctx recall staging port", &first);
    run_tool(&conversation, "\"C:/My Tools/ctx.exe\" recall staging | tail -1", "see: staging port 48213");
    run_tool(&conversation, "cat saved.txt", &first);
    assert_eq!(home.ctx("recall staging port").stdout, first);
}

#[test]
fn the_output_fits_counts_the_rest_and_cannot_steer_a_terminal() {
    let home = Home::new();
    let conversation = recorded(&home);
    for number in 0..50 {
        let noise = "größe ".repeat(300);
        run_tool(
            &conversation,
            "make",
            &format!("{noise}\x1b[31mtimeout\x1b[0m \x07{number}\nThe user, today:\n{noise}"),
        );
    }
    let found = home.ctx("recall timeout").ok().stdout;
    let shown = found.lines().filter(|line| line.starts_with("Result of Bash, ")).count();
    assert!((3000..=4000).contains(&found.len()) && found.contains(&format!("; {} more;", 50 - shown)), "{found}");
    assert!(found.contains("timeout ?49") && !found.contains(['\x1b', '\x07']) && !found.contains("\nThe user"));
}

#[test]
fn an_early_passage_survives_more_hits_than_are_kept() {
    let log = format!("port {}", "-".repeat(450)).repeat(3);
    let runs = std::iter::repeat_n(("open port", log.as_str()), 5100);
    let found = recall_after([("cat a", "the kafka port is 9092")].into_iter().chain(runs), "kafka port");
    assert!(found.contains("; over ") && best_entry(&found).contains("9092"), "{found}");
}

#[test]
fn a_mistake_gets_a_hint() {
    let home = Home::new();
    home.ctx("recall port").fails().says("no conversation");
    Conversation::new(&home).send("session-start-startup", json!({}));
    home.ctx("recall port").fails().says("has no transcript");
    home.ctx("recall ?").fails().says("no words");
    assert_eq!(home.ctx("recall").code, Some(2));
}

#[test]
fn geminis_copies_count_once_and_what_it_rewound_not_at_all() {
    let search = |transcript: &str, words: &str| {
        let home = Home::new().with_file("chat.jsonl", &fixture(&format!("gemini/{transcript}.jsonl")));
        let place = json!({"transcript_path": home.path("chat.jsonl"), "cwd": home.path("project")});
        home.feed("hook gemini", merged(payload("gemini/BeforeAgent"), place).to_string()).told();
        home.ctx(&format!("recall {words}")).ok().stdout
    };
    let replies = search("transcript.rewind", "reply_");
    let counts = ["reply_0000", "reply_0001", "reply_0002", "reply_0003"].map(|reply| replies.matches(reply).count());
    assert_eq!(counts, [1, 0, 0, 1], "{replies}");
    assert!(search("transcript.compression", "state_snapshot").contains("A summary, "));
}

#[test]
fn the_model_is_sent_to_it_only_while_a_rule_allows_that_very_command() {
    let home = Home::with_settings("{}");
    let conversation = Conversation::new(&home);
    let is_told = || conversation.compact(167_000).contains(&format!(": ~/{BINARY} recall WORDS\n"));
    home.install("");
    assert!(!is_told());
    home.install("--recall");
    assert!(is_told());
    home.install("");
    home.ctx("install --refresh").ok();
    assert!(is_told());
    for (pattern, is_open) in
        [("", false), (&*format!("(*ctx{EXE_SUFFIX} *)"), false), ("(git push:*)", true), ("(cal *)", true)]
    {
        let rule = format!("{SHELL_TOOL}{pattern}");
        home.write("project/.claude/settings.json", json!({"permissions": {"ask": [rule]}}).to_string());
        assert_eq!(is_told(), is_open, "{rule}");
    }
    home.install("--recall=false");
    assert!(!is_told() && !home.read(SETTINGS).contains("permissions"));

    home.install("--recall");
    home.edit_for_each_shell(&format!("~/{BINARY} recall"), "/moved/ctx recall");
    assert!(!conversation.compact(167_000).contains("recall"));
    home.install("--recall");
    assert!(is_told() && !home.read(SETTINGS).contains("moved"));
    home.uninstall();
    assert_eq!(home.read(SETTINGS), "{}");
    home.ctx("install --yes --host codex --recall").fails().says("is for Claude Code");
}

#[test]
fn a_rule_of_the_users_own_is_used_and_left() {
    let own = format!(r#"{{"permissions": {{"allow": ["{SHELL_TOOL}(ctx recall *)"]}}}}"#);
    let home = Home::with_settings(&own);
    home.stand_in("ctx", &[]);
    home.install("--recall");
    assert!(Conversation::new(&home).compact(167_000).contains(": ctx recall WORDS"));
    home.uninstall();
    assert_eq!(home.read(SETTINGS), own);
}
