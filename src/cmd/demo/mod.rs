//! `ctx demo`: this binary and the hooks that it installs, run in a temporary home. Claude Code is simulated.

mod home;

use std::fs;

use anyhow::{Context, Result, ensure};
use console::style;
use serde_json::{Value, json};

use self::home::Home;
use super::ui;
use crate::host::claude::demo::{Actor, Call, Home as _};

const SETTINGS: &str = include_str!("../../../templates/demo-settings.json");
/// Each conversation's id, and how many tool calls it makes.
const HISTORY: [(&str, usize); 3] = [
    ("7be0c1d4-52a9-4f06-b3e8-0d9a6c41f275", 320),
    ("c41d90ab-0e37-4c55-8a12-f6b7d3e2a904", 200),
    ("19f6a2e8-b4c0-47d3-95ae-3c8d07b1f6e2", 40),
];
const DAY: u64 = 24 * 3600;

pub fn run() -> Result<()> {
    let home = Home::new()?;
    fs::write(home.settings(), SETTINGS)?;
    ui::say("This is the real ctx in a temporary home, with a simulated Claude Code.");
    make_a_history(&home)?;
    let advised = report(&home)?;
    set_the_limit(&home, &advised)?;
    converse(&home)?;

    show_command("ctx uninstall --purge");
    home.ctx("uninstall --purge --yes")?;
    ensure!(fs::read(home.settings())? == SETTINGS.as_bytes(), "settings.json did not come back as it was");
    ui::say("settings.json is byte for byte what it was.");
    ui::say("\nFor your own figures, run `ctx report --all`. It changes nothing.");
    Ok(())
}

fn make_a_history(home: &Home) -> Result<()> {
    HISTORY.into_iter().zip(1..).try_for_each(|((session, count), days_ago)| {
        let mut actor = Actor::start(home, session, days_ago * DAY)?;
        actor.prompt("Fix the login redirect.")?;
        calls(count).chunks(1).try_for_each(|call| actor.call(call).map(drop))
    })
}

/// Shows the report's verdict, and returns the command that it advises first.
fn report(home: &Home) -> Result<String> {
    let figures: Value = serde_json::from_str(&home.ctx("report --all --json")?)?;
    let advised = figures["advice"][0]["command"].as_str().context("the report has no advice")?;
    show_command("ctx report --all");
    let page = home.ctx("report --all")?;
    let is_shown = |line: &&str| ["Spend:", "What to do", advised].iter().any(|part| line.contains(part));
    page.lines().filter(is_shown).for_each(ui::say);
    Ok(advised.to_owned())
}

fn set_the_limit(home: &Home, command: &str) -> Result<()> {
    show_command(command);
    let said = home.ctx_without_agents(&format!("{} --yes", command.trim_start_matches("ctx ")))?;
    ui::say(said.lines().find(|line| line.contains("will compact")).context("the limit was not set")?);
    Ok(())
}

fn converse(home: &Home) -> Result<()> {
    show_command("ctx install");
    home.ctx("install --yes --host claude")?;
    ui::say("From now on the model is told how far it is from that limit:");
    let mut actor = Actor::start(home, "43ef197e-8c1b-4d7a-9f30-6b2e5a7d90c8", 0)?;
    actor.prompt("Speed up the import. Never write to the production database.")?;
    (0..3).try_for_each(|_| actor.call(&calls(8)).map(drop))?;
    show_notice(&actor.prompt("Go on.")?);
    while !actor.is_full() {
        actor.call(&calls(8))?;
    }
    show_notice(&actor.compact()?.1);
    actor.call(&calls(2))?;

    ui::say("Each later summary is asked to keep what you said:");
    let (for_the_summary, _) = actor.compact()?;
    for_the_summary.lines().filter(|line| line.starts_with("- ")).take(1).for_each(show_notice);
    Ok(())
}

/// Reads and runs of the tests, in turn.
fn calls(count: usize) -> Vec<Call> {
    let read = || Call {
        tool: "Read",
        input: json!({"file_path": "src/import.rs"}),
        result: "    let rows: Vec<Row> = reader.records().collect()?;\n".repeat(60),
    };
    let test = || Call {
        tool: "Bash",
        input: json!({"command": "cargo test"}),
        result: "test import::rows ... ok\n".repeat(50),
    };
    (0..count).map(|index| if index % 2 == 0 { read() } else { test() }).collect()
}

fn show_command(command: &str) {
    ui::say(format!("\n{}", style(format!("$ {command}")).bold()));
}

/// Only the first line: after a compaction the whole guidelines follow it.
fn show_notice(told: &str) {
    told.lines().take(1).for_each(|line| ui::say(style(ui::wrap("  ", line)).cyan()));
}
