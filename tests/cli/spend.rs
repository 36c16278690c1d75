//! What `ctx report` says about the spend, for one conversation and for many. The lines are captured ones, with other figures.

use serde_json::{Value, json};

use crate::support::{Home, SETTINGS, fixture, merged, now_ms, place};

const DAY: u64 = 86_400;

fn captured(mark: &str) -> Value {
    serde_json::from_str(fixture("claude/own-hooks.jsonl").lines().find(|line| line.contains(mark)).unwrap()).unwrap()
}

/// A transcript in which each request finds the one before it in the cache, unless that has expired.
#[derive(Clone)]
struct Talk {
    name: String,
    lines: Vec<Value>,
    response: Value,
    size: u64,
    cached: u64,
    at: u64,
}

impl Talk {
    fn new(name: &str, days_ago: u64) -> Self {
        let at = now_ms() / 1000 - days_ago * DAY;
        let mut talk =
            Self { name: name.into(), lines: Vec::new(), response: captured("\"usage\""), size: 0, cached: 0, at };
        talk.add(merged(
            captured("\"Go on.\""),
            json!({"message": {"role": "user", "content": format!("About {name}")}}),
        ));
        talk
    }

    fn add(&mut self, line: Value) {
        let time = jiff::Timestamp::from_second(self.at as i64).unwrap().to_string();
        let id = format!("{}-{}", self.name, self.lines.len());
        self.lines.push(merged(line, json!({"timestamp": time, "uuid": id, "parentUuid": null, "entrypoint": "cli"})));
    }

    fn with(mut self, line: Value) -> Self {
        self.add(line);
        self
    }

    fn grow(mut self, requests: u64, by: u64) -> Self {
        for _ in 0..requests {
            self.size += by;
            self.at += 10;
            let mut line = self.response.clone();
            let id = format!("{}-{}", self.name, self.lines.len());
            line["message"]["content"][0]["id"] = id.clone().into();
            line["message"]["id"] = id.into();
            let usage = json!({"input_tokens": 0, "cache_read_input_tokens": self.cached, "cache_creation_input_tokens": self.size - self.cached, "output_tokens": 400});
            line["message"]["usage"] = merged(line["message"]["usage"].take(), usage);
            self.add(line);
            self.cached = self.size;
        }
        self
    }

    fn pause(self, seconds: u64) -> Self {
        Self { at: self.at + seconds, cached: 0, ..self }
    }

    fn without_cache(mut self) -> Self {
        for usage in self.lines.iter_mut().filter_map(|line| line["message"].get_mut("usage")) {
            let size =
                ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage[key].as_u64().unwrap());
            *usage = json!({"input_tokens": size[0] + size[1], "output_tokens": 400});
        }
        self
    }

    fn fork(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    fn save(&self, home: &Home, project: &str) {
        place(home, &format!(".claude/projects/p/{}.jsonl", self.name), &self.text(), project, 0);
    }

    fn report(&self) -> Value {
        Home::new().with_file("project/t.jsonl", &self.text()).ctx("report --json t.jsonl").ok().json()
    }
}

/// It peaks at 620k, as the dearest of the public conversations does.
fn long(name: &str, days_ago: u64) -> Talk {
    Talk::new(name, days_ago).grow(1, 40_000).grow(290, 2000)
}

fn commands(report: &Value) -> Vec<&str> {
    report["advice"].as_array().unwrap().iter().map(|advice| advice["command"].as_str().unwrap()).collect()
}

/// In tenths of a percent.
fn per_mille(share: &Value) -> i64 {
    (share.as_f64().unwrap() * 1000.0).round() as i64
}

#[track_caller]
fn assert_one_screen(page: &str) {
    assert!(page.lines().count() <= 24 && page.lines().all(|line| console::measure_text_width(line) <= 80), "{page}");
}

#[test]
fn a_long_conversation_is_advised_a_limit_that_saves_in_the_worst_case_too() {
    let report = long("long", 1).report();
    let replays = report["what_if"].as_array().unwrap().iter();
    let replays: Vec<_> = replays
        .map(|it| json!([it["limit"], per_mille(&it["saving"]), per_mille(&it["worst_saving"]), it["compactions"]]))
        .collect();
    // An independent implementation of the replay gives these figures.
    assert_eq!(
        json!(replays),
        json!([
            [150_000, 528, -50, 6],
            [200_000, 491, 242, 4],
            [100_000, 460, -10649, 17],
            [250_000, 436, 278, 3],
            [300_000, 411, 273, 2],
            [400_000, 323, 224, 1],
            [500_000, 226, 139, 1]
        ])
    );
    assert_eq!(commands(&report), ["ctx limit 200k"]);

    // Its last requests pass 300k, too late to earn back a compaction at its worst.
    let brief = Talk::new("brief", 1).grow(1, 40_000).grow(54, 5000);
    let report = brief.report();
    assert!(report["what_if"][0]["saving"].as_f64() > Some(0.01) && commands(&report).is_empty(), "{report}");
    Home::new().with_file("project/t.jsonl", &brief.text()).ctx("report t.jsonl").ok().says("in the worst case too");
}

#[test]
fn where_reading_the_cache_is_cheap_a_limit_saves_less() {
    let saving = |model: &str| {
        let mut talk = Talk::new("long", 1);
        talk.response["message"]["model"] = model.into();
        let report = talk.grow(1, 40_000).grow(290, 2000).report();
        (per_mille(&report["what_if"][0]["saving"]), report["spend"]["unpriced_models"].clone())
    };
    let (usual, _) = saving("claude-opus-4-8");
    assert!(saving("claude-fable-5-2").0 < usual - 150);
    assert_eq!(saving("unheard-of"), (usual, json!(["unheard-of"])));
}

#[test]
fn compacting_at_a_pause_is_advised_only_where_it_pays() {
    let after_a_pause = |size| Talk::new("slow", 1).grow(1, 30_000).grow(1, size).pause(7200).grow(150, 100).report();
    let small = after_a_pause(90_000);
    assert_eq!(
        (&small["cache_rewrites"][0]["cause"], commands(&small).contains(&"/compact")),
        (&json!("pause"), false)
    );
    let large = after_a_pause(370_000);
    let advice = large["advice"].as_array().unwrap();
    assert!(commands(&large).contains(&"/compact"), "{advice:?}");
    assert!(advice.iter().all(|it| (0.01..1.0).contains(&it["saving"].as_f64().unwrap()) && it["tokens"].is_u64()));
}

#[test]
fn a_trim_is_advised_only_for_what_was_listed_and_not_used() {
    assert!(commands(&Talk::new("heavy", 1).grow(1, 60_000).grow(20, 100).report()).is_empty());

    let mut listing = captured("\"skill_listing\"");
    listing["attachment"]["names"] = json!(["deploy"]);
    listing["rendered"] = "deploy ".repeat(5000).into();
    let talk = |name: &str| Talk::new(name, 1).with(listing.clone()).grow(1, 40_000).grow(20, 100);
    assert_eq!(commands(&talk("idle").report()), ["ctx trim"]);
    let mut user = talk("user");
    let call = json!({"input": {"command": "sh .claude/skills/deploy/run.sh"}});
    user.response["message"]["content"][0] = merged(user.response["message"]["content"][0].take(), call);
    let user = user.grow(1, 100);
    assert!(commands(&user.report()).is_empty());

    // Over many conversations the rule is trim's own: ten offers, and no use.
    let home = Home::new();
    let is_advised = || commands(&home.ctx("report --all --json").ok().json()) == ["ctx trim"];
    (0..9).for_each(|number| talk(&format!("idle{number}")).save(&home, "project"));
    assert!(!is_advised());
    talk("tenth").save(&home, "project");
    assert!(is_advised());
    user.save(&home, "project");
    assert!(!is_advised());
}

#[test]
fn a_first_message_that_is_not_the_persons_is_named_and_is_nothing_to_trim() {
    let plan = "Step. ".repeat(14_000);
    let mut talk = Talk::new("plan", 1);
    talk.lines[0] = merged(talk.lines[0].take(), json!({"planContent": plan, "message": {"content": plan}}));
    let report = talk.grow(1, 50_000).grow(20, 100).report();
    assert_eq!(report["start_breakdown"], json!({"attachments": 30_000, "other": 20_000}));
    assert!(commands(&report).is_empty());
}

#[test]
fn the_text_of_a_hook_is_named() {
    let home = Home::new().with_file("project/t.jsonl", &fixture("claude/own-hooks.jsonl"));
    let report = home.ctx("report --json t.jsonl").ok().json();
    // One hook prints 5.2 kB as plain text, and another 4.8 kB in JSON.
    assert!((3300..3400).contains(&report["breakdown"]["hook:UserPromptSubmit"].as_u64().unwrap()), "{report}");
    assert!(report["start_breakdown"]["hooks"].as_u64() > Some(3000), "{report}");
    assert_eq!((commands(&report)[0], &report["breakdown"]["attachments"]), ("/hooks", &Value::Null));
    home.ctx("report t.jsonl").ok().says("UserPromptSubmit hook");
}

#[test]
fn the_models_output_is_split() {
    let mut talk = Talk::new("writer", 1);
    let edit = json!({"type": "tool_use", "name": "Write", "input": {"content": "x".repeat(586)}});
    let thought = json!({"type": "thinking", "thinking": "", "signature": "A".repeat(999)});
    talk.response["message"]["content"] = json!([edit, thought, {"type": "text", "text": "y".repeat(150)}]);
    let report = talk.grow(11, 20_000).report();
    assert_eq!(report["output_breakdown"], json!({"thinking": 1500, "edits": 2000, "prose": 500}));

    let home = Home::new().with_file("project/t.jsonl", &fixture("codex/transcript.reasoning.jsonl"));
    let report = home.ctx("report --json t.jsonl").ok().json();
    let kinds = report["output_breakdown"].as_object().unwrap();
    assert!(kinds["thinking"].as_u64() > Some(0));
    assert_eq!(report["breakdown"]["output"], kinds.values().filter_map(Value::as_u64).sum::<u64>());
}

#[test]
fn a_history_is_added_up_in_one_screen() {
    let home = Home::new();
    long("a1111111", 3).pause(7200).grow(30, 500).save(&home, "project");
    Talk::new("b2222222 \u{5f88}\u{6df1}", 2).grow(1, 30_000).grow(60, 1500).save(&home, "project");
    Talk::new("c3333333", 1).grow(1, 30_000).grow(100, 2000).save(&home, "elsewhere");
    let subagent = Talk::new("helper", 1).grow(40, 4000).text();
    home.write(
        ".claude/projects/p/c3333333/subagents/agent-1.jsonl",
        subagent.replace("\"isSidechain\":false", "\"isSidechain\":true"),
    );
    let page = home.ctx("report --all").ok().stdout;
    assert_one_screen(&page);
    insta::assert_snapshot!(page);

    let all = home.ctx("report --all --json").ok().json();
    let total = |list: &str| all[list].as_array().unwrap().iter().map(|it| it["share"].as_f64().unwrap()).sum::<f64>();
    assert_eq!([total("by_size"), total("dearest")].map(|share| per_mille(&share.into())), [1000, 1000]);
    assert_eq!((&all["conversations"], &all["requests"]), (&json!(3), &json!(321 + 61 + 101 + 40)));
    assert_eq!(all["breakdown"]["start"], 104_000);
    assert_eq!(home.ctx("report --since 30d --json").ok().json()["conversations"], 2);
}

#[test]
fn only_the_requests_of_the_period_count() {
    let home = Home::new();
    Talk::new("old", 40).grow(5, 20_000).save(&home, "project");
    home.ctx("report --all").ok().says("There is no conversation in any folder from the last 30 days");
    assert_eq!(home.ctx("report --all --json").ok().json()["advice"], json!([]));
    Talk::new("resumed", 40).grow(5, 20_000).pause(38 * DAY).grow(3, 1000).save(&home, "project");
    let counts = |flags: &str| {
        let report = home.ctx(&format!("report --json {flags}")).ok().json();
        json!([report["conversations"], report["requests"], report["breakdown"]["start"]])
    };
    assert_eq!([counts("--all"), counts("--since 8w")], [json!([1, 3, null]), json!([2, 13, 40_000])]);
    for wrong in ["--since 30", "--since 1m", "--all t.jsonl", "--all --session a", "--all --forecast", "--host codex"]
    {
        assert_eq!(home.ctx(&format!("report {wrong}")).code, Some(2), "{wrong}");
    }
}

#[test]
fn a_copied_history_counts_once_and_damage_is_counted() {
    let home = Home::new();
    let parent = Talk::new("parent", 2).grow(10, 10_000);
    parent.save(&home, "project");
    parent.fork("z-fork").grow(3, 1000).save(&home, "project");
    let mut redated = parent.fork("z-unused-fork");
    let later = Talk::new("later", 1).lines[0]["timestamp"].clone();
    redated.lines.iter_mut().for_each(|line| line["timestamp"] = later.clone());
    redated.save(&home, "project");
    let mut replayed = Talk::new("replayed", 1).grow(4, 10_000);
    replayed.lines.extend(replayed.lines.clone());
    // A line that a crash cut short runs into the next.
    let text = replayed.text() + "{\"type\":\"assist{\"type\":\"user\"}\n";
    place(&home, ".claude/projects/p/replayed.jsonl", &text, "project", 0);
    home.write(".claude/projects/p/zeros.jsonl", [0; 4096]);
    home.write(".claude/projects/p/torn.jsonl", Talk::new("torn", 1).text() + "{\"type\":\"assist\n");
    home.write(".claude/projects/p/empty.jsonl", "");

    let report = home.ctx("report --all --json").ok().json();
    let counts = ["conversations", "requests", "skipped", "damaged_lines"].map(|field| report[field].clone());
    assert_eq!(counts, [3, 17, 2, 1]);
    assert_eq!(
        (&report["breakdown"]["start"], &report["dearest"][0]["session_id"]),
        (&json!(20_000), &json!("parent"))
    );
    home.ctx("report --all").ok().says("Skipped 2 damaged transcripts and 1 damaged line.");
    home.ctx("report --session replayed").ok().says("Skipped 1 damaged line.");
}

#[test]
fn without_figures_for_the_cache_there_are_only_tokens() {
    let home = Home::new();
    long("local", 1).without_cache().save(&home, "project");
    let report = home.ctx("report --all --json").ok().json();
    assert_eq!((&report["spend"], &report["what_if"]), (&Value::Null, &json!([])));
    assert_eq!((&report["tokens_sent"], &report["advice"][0]["saving"]), (&json!(291 * 330_400), &Value::Null));
    let page = home.ctx("report --all").ok().says("96M tokens in all").says("ctx limit").stdout;
    assert!(!page.contains('%'), "{page}");
    assert_one_screen(&page);

    // Beside larger ones that have the figures, its share is unknown and not nothing.
    ["first", "second"].into_iter().for_each(|name| long(name, 1).save(&home, "project"));
    let report = home.ctx("report --all --json").ok().json();
    let shares: Vec<_> = report["dearest"].as_array().unwrap().iter().map(|it| per_mille(&it["share"])).collect();
    assert_eq!((shares, &report["spend"]["requests_left_out"]), (vec![500, 500], &json!(291)));
}

#[test]
fn tokens_alone_can_show_a_limit_that_saves_only_in_the_usual_case() {
    let talk = Talk::new("local", 1).grow(1, 60_000).grow(46, 3000).without_cache();
    Home::new().with_file("project/t.jsonl", &talk.text()).ctx("report t.jsonl").ok().says("in the worst case too");
}

#[test]
fn a_limit_that_barely_holds_a_new_context_is_not_in_the_table() {
    let talk = Talk::new("heavy", 1).grow(1, 40_000).grow(100, 1500);
    let replays = talk.report()["what_if"].take();
    let lowest = replays.as_array().unwrap().iter().find(|it| it["limit"] == 100_000).unwrap();
    assert!(per_mille(&lowest["worst_saving"]) < -1000, "{replays}");
    let page = Home::new().with_file("project/t.jsonl", &talk.text()).ctx("report t.jsonl").ok().stdout;
    let has_row = |limit| page.lines().any(|line| line.starts_with(limit));
    assert!(has_row(" 150k") && !has_row(" 100k"), "{page}");
}

#[test]
fn the_dearest_have_ids_that_differ_and_their_own_peaks() {
    let home = Home::new();
    Talk::new("01a2ade3-11", 1).grow(3, 10_000).save(&home, "project");
    Talk::new("01a2ade3-22", 1).grow(2, 10_000).save(&home, "project");
    let subagent =
        Talk::new("helper", 1).grow(9, 10_000).text().replace("\"isSidechain\":false", "\"isSidechain\":true");
    home.write(".claude/projects/p/01a2ade3-11/subagents/agent-1.jsonl", subagent);
    home.ctx("report --all").ok().says("01a2ade3-1  30k").says("01a2ade3-2  20k");
}

#[test]
fn the_agent_with_the_most_tokens_is_described_unless_another_is_named() {
    let home = Home::new();
    long("long", 1).save(&home, "project");
    let rollout = ".codex/sessions/2026/12/25/rollout-2026-12-25T04-39-53-01a2ab7f-8e80-7343-b78e-4fe1e392f98c.jsonl";
    place(&home, rollout, &fixture("codex/transcript.jsonl"), "project", 0);
    home.ctx("report --since 9999d").ok().says("ctx limit 200k --host claude").says("`--host codex`");
    let codex = home.ctx("report --since 9999d --host codex --json").ok().json();
    assert_eq!((&codex["host"], &codex["conversations"], &codex["requests"]), (&json!("codex"), &json!(1), &json!(4)));
    home.ctx("report --all --host opencode").fails().says("does not read");
}

#[test]
fn a_limit_in_force_is_compared_and_not_advised_again() {
    let home = Home::with_settings("{}");
    long("before", 2).save(&home, "project");
    home.ctx("limit 200k --host claude --yes").ok();
    home.ctx("report --all").ok().says("there has been no request").says("more than your limit of 200k");

    Talk::new("since", 0).pause(60).grow(1, 40_000).grow(49, 2000).save(&home, "project");
    let report = home.ctx("report --all --json").ok().json();
    let change = &report["change"];
    assert_eq!((&change["command"], commands(&report).len()), (&json!("ctx limit 200k"), 0));
    // 40k and 49 times 2k are written, 49 requests read 88k on average, and each has 400 of output.
    assert_eq!(change["since"], json!({"requests": 50, "per_request": (172_500 + 49 * 8800 + 100_000) / 50}));
    assert_eq!(change["before"]["requests"], 291);
    assert_one_screen(&home.ctx("report --all").ok().says("not proof").stdout);

    // A limit that the person set by hand has no date, and a lower one counts for what it saves beyond it.
    home.ctx("limit --undo --yes").ok();
    let whole = home.ctx("report --all --json").ok().json();
    home.write(SETTINGS, r#"{"autoCompactWindow": 533000}"#);
    let beyond = home.ctx("report --all --json").ok().json();
    assert_eq!((&beyond["change"], commands(&beyond)), (&Value::Null, vec!["ctx limit 200k"]));
    assert!(per_mille(&beyond["advice"][0]["saving"]) < per_mille(&whole["advice"][0]["saving"]) - 100);
}

#[test]
#[cfg(unix)] // A pseudo-terminal.
fn a_terminal_shows_progress() {
    let home = Home::new();
    Talk::new("short", 1).grow(3, 10_000).save(&home, "project");
    let (code, screen) = crate::support::terminal::Terminal::start(&home, "report --all").finish();
    assert!(code == Some(0) && screen.contains(" MB") && screen.contains("1 conversation "), "{screen}");
    assert!(home.ctx("report --all").ok().stderr.is_empty());
}
