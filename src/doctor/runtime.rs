//! Checks on ctx itself: its config, when it last ran, and what it logged.

use crate::budget::cadence::Cadence;
use crate::budget::effort::Mode;
use crate::config::Config;
use crate::env::{self, Dirs};
use crate::error::hint_of;
use crate::host::claude::tick::Tick;
use crate::host::{self, Finding, Host};
use crate::state::{self, Record, Store, log};
use crate::text::{self, printable};

const RECENT_ERRORS_MS: u64 = 7 * 86_400_000;

fn ago(at_ms: u64) -> String {
    format!("{} ago", text::span(env::now_ms().saturating_sub(at_ms) / 1000))
}

pub fn check_config(config: &Config, errors: &[anyhow::Error], dirs: &Dirs) -> Vec<Finding> {
    let guidelines = config.guidelines();
    let problem = |error: &anyhow::Error| {
        let message = format!("{error:#}; hooks use the defaults instead").replace(&*dirs.home.to_string_lossy(), "~");
        Finding::problem("config", printable(&message), printable(hint_of(error).unwrap_or("correct that file")))
    };
    let mut findings: Vec<_> = errors.iter().chain(guidelines.as_ref().err()).map(problem).collect();
    if findings.is_empty() {
        findings.push(Finding::ok("config", "the config is usable"));
    }
    let cap = host::ALL.iter().map(|host| host.profile().text_cap).min().unwrap_or_default();
    if guidelines.is_ok_and(|text| text.is_some_and(|text| text.len() > cap)) {
        findings.push(Finding::warning(
            "guidelines-long",
            format!("the guidelines are over {cap} bytes, so a host may get them cut short"),
            "shorten the file",
        ));
    }
    if config.notices.cadence == Cadence::Off {
        findings.push(Finding::warning(
            "notices-off",
            "notices are switched off here",
            "run `ctx config unset notices.cadence`, with --project if it is set there",
        ));
    }
    if env::is_disabled() {
        findings.push(Finding::warning(
            "notices-off",
            "CTX_DISABLE is set, so a host started from this shell gets no notices",
            "unset CTX_DISABLE",
        ));
    }
    findings
}

pub fn check_activity(host: &dyn Host, config: &Config, dirs: &Dirs) -> Vec<Finding> {
    let (store, profile) = (Store::new(dirs), host.profile());
    let records = store.records();
    let latest = records
        .iter()
        .filter_map(|(_, path)| state::read::<Record>(path))
        .find(|record| record.host == profile.name && record.hooked_at_ms > 0);
    let when = |at_ms: Option<u64>| {
        at_ms.map_or_else(|| "has not run yet".to_owned(), |at_ms| format!("last ran {}", ago(at_ms)))
    };
    let mut findings = vec![Finding::ok(
        "hook-last-run",
        format!("the hook in {} {}", profile.title, when(latest.as_ref().map(|record| record.hooked_at_ms))),
    )];
    if profile.has_extras {
        let tick = store.ticks().iter().find_map(|(_, path)| state::read::<Tick>(path));
        findings
            .push(Finding::ok("statusline-last-run", format!("the status line {}", when(tick.map(|tick| tick.at_ms)))));
    }
    let mode = latest.as_ref().and_then(|record| record.module.effort).unwrap_or(config.effort);
    let needs_module = mode != Mode::Off || config.new_context || config.clear_transcript;
    match latest.map(|record| record.module.is_running) {
        _ if needs_module && !profile.has_extras => {
            let message =
                format!("{} has no effort modes, fresh context on demand or clearer transcript", profile.title);
            findings.push(Finding::warning(
                "unsupported",
                message,
                "nothing: those settings apply to Claude Code only",
            ));
        }
        _ if config.providers.cost.enabled && !profile.has_extras => {
            findings.push(Finding::warning(
                "unsupported",
                format!("{} does not report cost", profile.title),
                "nothing: cost notices appear in Claude Code only",
            ));
        }
        Some(false) if needs_module => {
            let message = "the plugin's module did not run in the last conversation, so effort modes, fresh contexts and the clearer transcript are off";
            findings.push(Finding::warning(
                "module-not-running",
                message,
                "run `ctx install` without --no-plugin, and update Claude Code",
            ));
        }
        _ => {}
    }
    findings
}

/// Hooks are silent without state, and their log lies in the same folder.
pub fn check_state(dirs: &Dirs) -> Option<Finding> {
    let nearest = dirs.state.ancestors().find(|folder| folder.exists())?;
    let message = format!("hooks cannot keep their state: {} is not a writable folder", dirs.show(nearest));
    (!crate::platform::is_writable_folder(nearest))
        .then(|| Finding::problem("state-unusable", message, "make it one, or set CTX_HOME"))
}

pub fn check_log(dirs: &Dirs) -> Option<Finding> {
    let entries: Vec<_> =
        log::read(dirs).into_iter().filter(|entry| entry.at_ms.abs_diff(env::now_ms()) < RECENT_ERRORS_MS).collect();
    let last = entries.last()?;
    let message = format!(
        "{} logged this week; the last, {}: {}",
        text::count(entries.len() as u64, "error"),
        ago(last.at_ms),
        printable(&last.message)
    );
    Some(Finding::warning(
        "runtime-errors",
        message,
        format!("read {}, mend the cause and delete the file", dirs.show(&log::path(dirs))),
    ))
}
