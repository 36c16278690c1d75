//! `ctx status`

use anyhow::Result;
use serde_json::{Value, json};

use super::{cli, ui};
use crate::budget::template;
use crate::config::Config;

use crate::conversation::reading::{Reading, TokenSource, choose_tokens};
use crate::conversation::select::Selected;
use crate::conversation::store::Store;
use crate::env::Env;
use crate::error::{hinted, nearest, suggest};
use crate::host;
use crate::text::{self, printable};

pub fn run(arguments: &cli::Status) -> Result<()> {
    let env = Env::capture()?;
    let store = Store::new(&env);
    let Selected { record, tick, .. } = super::conversation(arguments.session.as_deref(), &env)?;
    let config = Config::in_force(&env, &record.agent().project);
    let files = store.conversation(&record.agent().host, &record.agent().session);
    let subagents: Vec<_> = store.subagents().of(&files).map(|it| Reading::of(it, None, &config, &env)).collect();
    let main = Reading::of(record, tick.as_ref(), &config, &env);

    if let Some(format) = &arguments.format {
        ui::say_verbatim(fill(format, &fields(&main))?);
    } else if arguments.json {
        let mut fields = fields(&main);
        fields["subagents"] = subagents.iter().map(self::fields).collect();
        ui::say_data(&format!("{fields:#}"));
    } else {
        describe(&main, &env);
        if arguments.verbose {
            describe_the_rest(&main, &subagents, &env);
        }
    }
    Ok(())
}

pub fn fields(reading: &Reading) -> Value {
    let (record, budget) = (&reading.record, reading.budget);
    let limit = budget.and_then(|budget| budget.limit);
    let doubt = reading.doubt();
    json!({
        "session_id": record.agent().session,
        "host": record.agent().host,
        "agent": record.agent().id.as_deref().unwrap_or("main"),
        "model": record.facts().known_model(),
        "tokens": budget.map(|budget| budget.tokens),
        "limit": limit.map(|limit| limit.tokens),
        "window": record.window(),
        "used_percentage": budget.and_then(|budget| budget.whole_percent()),
        "window_percentage": window_percentage(reading),
        "tier": budget.and_then(|budget| budget.tier()).map(|tier| tier.name()),
        "tokens_left": budget.and_then(|budget| budget.tokens_left()),
        // The last digits of a logarithm can differ between threads, and `sessions` must agree with `status`.
        "tokens_per_call": budget.map(|budget| (budget.tokens_per_call * 1e6).round() / 1e6),
        "calls_remaining": budget.and_then(|budget| budget.calls_remaining()),
        "tool_calls": record.hooked_at_ms().map(|_| record.tool_calls()),
        "cache_expires_at": reading.cache_expires_at,
        "source": choose_tokens(record).map(|(_, source)| source),
        "limit_source": limit.map(|limit| limit.source),
        "limit_inferred": limit.map(|limit| limit.source.is_inferred()),
        "doubt": doubt.as_ref().map(|doubt| &doubt.why),
        "remedy": doubt.as_ref().map(|doubt| &doubt.remedy),
    })
}

fn window_percentage(reading: &Reading) -> Option<u64> {
    let tokens = reading.budget?.tokens;
    let window = reading.record.window()?;
    (tokens <= window).then(|| (100.0 * tokens as f64 / window as f64).round() as u64)
}

fn fill(format: &str, fields: &Value) -> Result<String> {
    let names: Vec<_> = fields.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    if let Some(name) = template::unknown(format, &names) {
        let guess = nearest(&name, names.iter().copied()).map(|name| format!("{{{name}}}"));
        let hint = suggest(guess, &format!("The fields are: {}", names.join(", ")));
        return Err(hinted(format!("there is no field {{{name}}}"), hint));
    }
    Ok(template::fill(format, |name| {
        Some(match &fields[name] {
            Value::Null => String::new(),
            Value::String(text) => printable(text),
            Value::Number(number) => format!("{:.0}", number.as_f64().unwrap_or_default()),
            other => other.to_string(),
        })
    }))
}

fn headline(reading: &Reading) -> String {
    let Some(budget) = reading.budget else {
        return if reading.doubt().is_some() { "no figure for now" } else { "no reading yet" }.to_owned();
    };
    match (budget.whole_percent(), budget.tier(), budget.limit) {
        (Some(percent), Some(tier), Some(limit)) => {
            format!(
                "{percent}% used ({}): {} of {} tokens",
                tier.name(),
                text::tokens(budget.tokens),
                text::tokens(limit.tokens)
            )
        }
        _ => format!("{} tokens used; the limit is not known", text::tokens(budget.tokens)),
    }
}

fn row(label: &str, text: &str) {
    ui::say_wrapped(&format!("  {label:<9} "), &printable(text));
}

fn describe(main: &Reading, env: &Env) {
    let agent = main.record.agent();
    let title = host::named(&agent.host).map_or("", |host| host.profile().title);
    ui::say_wrapped("", &format!("Main conversation {} ({title})", printable(&agent.session)));
    row("context", &headline(main));
    if let Some(budget) = main.budget
        && let Some(calls) = budget.calls_remaining()
    {
        let calls = text::count(calls, "tool call");
        row("forecast", &format!("~{calls} remaining, at ~{:.0} tokens each", budget.tokens_per_call));
    }
    let now = env.now_ms / 1000;
    if let Some((tokens, expired_at)) = main.cold_tokens(now).zip(main.cache_expires_at) {
        let span = text::span(now - expired_at);
        row("cache", &format!("cold for {span}: the next request resends all {} tokens", text::tokens(tokens)));
    }
    explain(main);
}

fn describe_the_rest(main: &Reading, subagents: &[Reading], env: &Env) {
    let record = &main.record;
    let now = env.now_ms / 1000;
    if let Some(expires_at) = main.cache_expires_at.filter(|at| *at > now) {
        row("cache", &format!("warm for another {}", text::span(expires_at - now)));
    }
    if let Some(budget) = main.budget {
        if let Some((percent, whole)) = window_percentage(main).zip(record.window()) {
            let elsewhere = record.verdict().shown_window.map(|window| {
                let (percent, window) = (100.0 * budget.tokens as f64 / window as f64, text::tokens(window));
                format!("; other status lines may show {percent:.0}%, of the agent's {window} setting")
            });
            row("window", &format!("{percent}% of the whole {}{}", text::tokens(whole), elsewhere.unwrap_or_default()));
        }
        let source = match choose_tokens(record) {
            Some((_, TokenSource::Bridge)) => "plugin",
            Some((_, TokenSource::StatusLine)) => "status line",
            _ => "transcript",
        };
        row("tokens", &format!("from the {source}"));
        if let Some(limit) = budget.limit {
            let how = if limit.source.is_inferred() { "inferred from" } else { "from" };
            row("limit", &format!("{how} {}", limit.source.describe()));
        }
    }
    for subagent in subagents {
        let id = subagent.record.agent().id.as_deref().unwrap_or_default();
        row("subagent", &format!("{id}: {}", headline(subagent)));
        explain(subagent);
    }
}

fn explain(reading: &Reading) {
    if let Some(doubt) = reading.doubt() {
        row("why", &doubt.why);
        row("fix", &doubt.remedy);
    }
}
