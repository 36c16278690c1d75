//! `ctx status`

use anyhow::Result;
use serde_json::{Value, json};

use super::{cli, ui};
use crate::budget::template;
use crate::engine::load_config;
use crate::engine::snapshot::{self, Snapshot};
use crate::env::{self, Dirs};
use crate::error::{hinted, nearest};
use crate::host;
use crate::host::claude::tick::Tick;
use crate::state::{Record, Store};
use crate::text::{self, printable};

/// The named conversation, else the one that this runs inside, else the newest in this folder.
pub fn find_conversation(store: &Store, session: Option<String>) -> Result<(Record, Option<Tick>)> {
    let hint = "ctx sees a conversation once its hook has run there; `ctx doctor` checks the setup";
    let session = match session.or_else(host::enclosing_session) {
        Some(session) => session,
        None => snapshot::newest_in(store, &super::current_folder()?, host::enclosing_host())
            .ok_or_else(|| hinted("ctx has seen no conversation in this folder", hint))?,
    };
    snapshot::find(store, &session).ok_or_else(|| hinted(format!("ctx has not seen the conversation {session}"), hint))
}

pub fn run(arguments: &cli::Status) -> Result<()> {
    let (dirs, now_ms) = (Dirs::find()?, env::now_ms());
    let store = Store::new(&dirs);
    let (record, tick) = find_conversation(&store, arguments.session.clone())?;
    let config = load_config(&dirs, &record.project);
    let subagents = store.subagents(&store.conversation(&record.host, &record.session));
    let subagents: Vec<_> =
        subagents.into_iter().map(|record| Snapshot::of(record, None, &config, &dirs, now_ms)).collect();
    let main = Snapshot::of(record, tick.as_ref(), &config, &dirs, now_ms);

    if let Some(format) = &arguments.format {
        ui::say(fill(format, &fields(&main))?);
    } else if arguments.json {
        let mut fields = fields(&main);
        fields["subagents"] = subagents.iter().map(self::fields).collect();
        ui::say(format!("{fields:#}"));
    } else {
        describe(&main, &subagents);
    }
    Ok(())
}

fn fields(snapshot: &Snapshot) -> Value {
    let (record, budget) = (&snapshot.record, snapshot.budget);
    let limit = budget.and_then(|budget| budget.limit);
    json!({
        "session_id": record.session,
        "host": record.host,
        "agent": record.agent.as_deref().unwrap_or("main"),
        "model": record.facts.model,
        "tokens": budget.map(|budget| budget.tokens),
        "limit": limit.map(|limit| limit.tokens),
        "window": record.facts.window,
        "used_percentage": budget.and_then(|budget| budget.whole_percent()),
        "window_percentage": window_percentage(snapshot),
        "tier": budget.and_then(|budget| budget.tier()).map(|tier| tier.name()),
        "tokens_left": budget.and_then(|budget| budget.tokens_left()),
        "tokens_per_call": budget.map(|budget| budget.tokens_per_call),
        "calls_remaining": budget.and_then(|budget| budget.calls_remaining()),
        "tool_calls": record.tool_calls,
        "source": snapshot.source(),
        "limit_source": limit.map(|limit| limit.source),
        "limit_inferred": limit.map(|limit| limit.source.is_inferred()),
    })
}

fn window_percentage(snapshot: &Snapshot) -> Option<u64> {
    let (tokens, window) = (snapshot.budget?.tokens, snapshot.record.facts.window?);
    (tokens <= window).then(|| (100.0 * tokens as f64 / window as f64).round() as u64)
}

fn fill(format: &str, fields: &Value) -> Result<String> {
    let names: Vec<_> = fields.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    if let Some(name) = template::unknown(format, &names) {
        let hint = format!(
            "did you mean {{{}}}? The fields are: {}",
            nearest(&name, names.iter().copied()).unwrap_or_default(),
            names.join(", ")
        );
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

fn headline(snapshot: &Snapshot) -> String {
    let Some(budget) = snapshot.budget else { return "no reading yet".to_owned() };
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

fn describe(main: &Snapshot, subagents: &[Snapshot]) {
    let record = &main.record;
    let title = host::named(&record.host).map_or("", |host| host.profile().title);
    let row = |label: &str, text: String| ui::say(format!("  {label:<9} {}", printable(&text)));
    ui::say(format!("Main conversation {} ({title})", printable(&record.session)));
    row("context", headline(main));
    if let Some(budget) = main.budget {
        if let Some(calls) = budget.calls_remaining() {
            row(
                "forecast",
                format!(
                    "~{} remaining, at ~{:.0} tokens each",
                    text::count(calls, "tool call"),
                    budget.tokens_per_call
                ),
            );
        }
        if let Some((percent, window)) = window_percentage(main).zip(record.facts.window) {
            row(
                "window",
                format!("{percent}% of the whole {}, which is what other status lines show", text::tokens(window)),
            );
        }
        row("tokens", format!("from the {}", main.source().unwrap_or_default().replace('_', " ")));
        if let Some(limit) = budget.limit {
            row(
                "limit",
                format!(
                    "{} {}",
                    if limit.source.is_inferred() { "inferred from" } else { "from" },
                    limit.source.describe()
                ),
            );
        }
    }
    for subagent in subagents {
        row("subagent", format!("{}: {}", subagent.record.agent.as_deref().unwrap_or_default(), headline(subagent)));
    }
}
