//! The bar as a process. Its drawing is tested beside the renderer.

use serde_json::json;

use crate::support::{Act, CONFIG, Conversation, Home, wait_until};

fn plain() -> Home {
    Home::new().with_variable("NO_COLOR", "1")
}

fn bar(conversation: &Conversation<'_>) -> String {
    conversation.tick("statusline", 83_450, json!({})).stdout
}

#[test]
fn the_bar_shows_the_figure_that_the_model_is_told() {
    let home = plain();
    let conversation = Conversation::new(&home);
    assert_eq!(conversation.step(83_450), "[context: 50% used (medium)]");
    assert_eq!(bar(&conversation), "Sonnet 4.6 high │ project │ █████░░░░░ 50% ~78 calls left\n");
    home.write(CONFIG, "[bar]\nsegments = [\"context\", \"model\"]\nascii = true");
    assert_eq!(bar(&conversation), "#####----- 50% ~78 calls left | Sonnet 4.6 high\n");
    home.ctx("statusline --preview").ok().says("###------- 32%");
    let home = home.with_variable("COLUMNS", "20");
    assert_eq!(bar(&Conversation::new(&home)), "50%\n");
}

#[test]
fn a_slow_git_delays_nothing_and_is_started_once() {
    let home = plain().with_file("project/.git/HEAD", "ref: refs/heads/topic\n");
    home.stand_in("git", &[Act::OnlyFor("status"), Act::Record, Act::WaitFor("go"), Act::Print(" M a\n")]);
    let conversation = Conversation::new(&home);
    assert!((0..5).all(|_| bar(&conversation).contains("│ topic │")));
    home.write("go", "");
    wait_until("the dirty mark", || bar(&conversation).contains("│ topic* │"));
    assert_eq!(home.runs().len(), 1);
}

#[test]
#[cfg(unix)] // Git, and a shell for it to run programs in.
fn no_program_that_a_repository_names_is_run_and_its_index_is_not_written() {
    let home = plain();
    if home.shell("sh", "git --version", "").code != Some(0) {
        return eprintln!("skipped: there is no git");
    }
    let setup = r#"git init -q . && echo one >a && echo 'a filter=Evil.x' >.gitattributes && git add . &&
        git -c user.name=n -c user.email=e commit -qm m && echo two >a &&
        for key in core.fsmonitor filter.Evil.x.clean filter.Evil.x.process core.pager; do git config $key 'touch "$HOME/ran"; false'; done"#;
    home.shell("sh", setup, "").ok();
    let repository = home.files("project");
    let conversation = Conversation::new(&home);
    wait_until("the dirty mark", || bar(&conversation).contains("* │"));
    assert!(!home.path("ran").exists());
    assert_eq!(home.files("project"), repository);
}

/// A `claude` that records its arguments and answers in the published shape.
fn with_limits(config: &str, limits: serde_json::Value) -> Home {
    let home = plain().with_file(CONFIG, config);
    let answer = json!({"type": "result", "result": "Sonnet: 99% used", "usage_report": {"rate_limits": limits}});
    home.stand_in("claude", &[Act::Print(&format!("{{\"type\":\"system\"}}\n{answer}\n")), Act::Record]);
    home
}

fn scoped(model: &str, percent: u32, resets_at: &str) -> serde_json::Value {
    json!({"kind": "weekly_scoped", "percent": percent, "resets_at": resets_at, "scope": {"model": {"display_name": model}}})
}

#[test]
fn the_weekly_chip_comes_from_one_worker_and_feeds_the_provider() {
    let rows = json!([{"kind": "weekly_all", "percent": 5}, scoped("Opus", 7, "2999-01-01T00:00:00Z"), scoped("Sonnet", 63, "2999-01-01T00:00:00.123+02:00")]);
    let home = with_limits("bar.model_weekly = true\nproviders.rate_limits.enabled = true", json!({"limits": rows}));
    std::thread::scope(|scope| {
        for id in 0..10 {
            let home = &home;
            scope.spawn(move || bar(&Conversation::named(home, &id.to_string())));
        }
    });
    let conversation = Conversation::new(&home);
    wait_until("the chip", || bar(&conversation).contains("│ Sonnet 7d 63% ("));
    assert!(conversation.prompt().contains("[rate limits: 7-day Sonnet 63% used, resets in"));
    assert_eq!(home.runs(), ["1 -p /usage"]);

    let cache = home.files("ctx/state/caches").into_keys().next().unwrap();
    let mut stored: serde_json::Value = serde_json::from_slice(&std::fs::read(&cache).unwrap()).unwrap();
    stored["data"]["fetched_at_ms"] = (crate::support::now_ms() - 31 * 60_000).into();
    std::fs::write(cache, stored.to_string()).unwrap();
    assert!(!bar(&conversation).contains("7d"));
}

#[test]
fn without_live_structured_limits_there_is_no_chip_and_no_retry() {
    for limits in [json!(null), json!({"limits": [scoped("Sonnet", 63, "2001-01-01T00:00:00Z")]})] {
        let home = with_limits("bar.model_weekly = true", limits);
        let conversation = Conversation::new(&home);
        bar(&conversation);
        wait_until("the worker", || !home.runs().is_empty());
        assert!((0..10).all(|_| !bar(&conversation).contains("7d")));
        assert_eq!(home.runs().len(), 1);
    }
}

#[test]
fn by_default_nothing_is_fetched() {
    let home = with_limits("", json!(null));
    bar(&Conversation::new(&home));
    assert!(home.files("ctx/state/caches").is_empty());
}
