//! `ctx limit` with no size: where each agent compacts here, and what decides that.

use std::path::PathBuf;

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::{GUESSED_WINDOW, model_of, with};
use crate::budget::limit::{Doubt, Ending};
use crate::cmd::ui;
use crate::host::Host;
use crate::host::limit_setting::{InForce, Model, Origin, View};
use crate::setup::planner::Planner;
use crate::text;

#[derive(Serialize)]
struct Row {
    host: &'static dyn Host,
    model: Option<String>,
    window: Option<u64>,
    window_guessed: bool,
    limit: Option<u64>,
    ending: Option<Ending>,
    /// The key or variable that decides the limit, and its file. Absent where the host's default does.
    setting: Option<String>,
    file: Option<PathBuf>,
    set_by_ctx: bool,
    doubt: Option<String>,
    remedy: Option<String>,
}

pub fn run(hosts: &[&'static dyn Host], as_json: bool, planner: &Planner<'_>) -> Result<()> {
    let mut rows = Vec::new();
    for &host in hosts {
        let model = model_of(host, planner);
        let in_force = in_force(host, &model, planner);
        let origin = in_force.limit_origin.as_ref().or(in_force.window_origin.as_ref());
        let set_by_ctx = origin.is_some_and(|origin| is_by_ctx(origin, host, planner));
        if !as_json {
            say(host, &model, &in_force, planner);
        }
        let (limit, doubt) = (in_force.limit.as_ref().ok(), in_force.limit.as_ref().err());
        rows.push(Row {
            host,
            model: model.name,
            window: in_force.window,
            window_guessed: in_force.is_window_guessed,
            limit: limit.map(|limit| limit.tokens),
            ending: limit.map(|limit| limit.ending),
            setting: origin.map(Origin::name),
            file: origin.and_then(|origin| origin.file.clone()),
            set_by_ctx,
            doubt: doubt.map(|doubt| doubt.why.clone()),
            remedy: doubt.map(|doubt| doubt.remedy.clone()),
        });
    }
    if as_json {
        ui::say_data(&serde_json::to_string_pretty(&serde_json::json!({"agents": rows}))?);
    } else if rows.is_empty() {
        ui::say("Found no coding agent here. Name one with --host.");
    } else {
        ui::say("\nTo choose where they compact: ctx limit SIZE");
    }
    Ok(())
}

fn in_force(host: &dyn Host, model: &Model, planner: &Planner<'_>) -> InForce {
    let unknown = |why: &str, remedy: &str| Doubt::new(why, remedy).into();
    let view = View { env: planner.env, project: planner.project, model, draft: None };
    match host.limit_setting().map(|setting| setting.in_force(&view)) {
        None => unknown("it has no setting for that", "see `ctx status` in a conversation"),
        Some(Err(error)) => error.into(),
        Some(Ok(found)) if found.window.is_none() && found.limit_origin.is_none() && found.limit.is_ok() => {
            let remedy = format!("put `{}` on PATH, or update it", host.profile().name);
            unknown("no setting decides it, and it could not be asked about its model", &remedy)
        }
        Some(Ok(found)) => found,
    }
}

fn is_by_ctx(origin: &Origin, host: &'static dyn Host, planner: &Planner<'_>) -> bool {
    let sites = planner.sites_with_limits(&[host]);
    let mut sites = sites.iter().filter(|site| origin.file.as_ref() == Some(&site.path));
    sites.any(|site| planner.limits(site).iter().any(|trim| trim.setting.pointer == origin.key))
}

fn say(host: &'static dyn Host, model: &Model, in_force: &InForce, planner: &Planner<'_>) {
    let title = style(host.profile().title).bold();
    let limit = match &in_force.limit {
        Ok(limit) => limit,
        Err(Doubt { why, remedy }) => {
            ui::say_wrapped("", &format!("{title}: ctx cannot tell where it compacts{}", with(model)));
            ui::say_wrapped("  why: ", &text::printable(why));
            return ui::say_wrapped("  fix: ", &text::printable(remedy));
        }
    };
    let verb = if limit.ending == Ending::Stop { "does not compact, and stops" } else { "compacts" };
    let sooner = if in_force.window.is_none() { ", or sooner if the model holds less" } else { "" };
    ui::say_wrapped("", &format!("{title} {verb} at {}{}{sooner}", text::tokens(limit.tokens), with(model)));
    let describe = |origin: &Origin| {
        let by_ctx = if is_by_ctx(origin, host, planner) { " (set by ctx)" } else { "" };
        format!("{}{by_ctx}", origin.describe(planner.env))
    };
    ui::say_wrapped("  limit:  ", &in_force.limit_origin.as_ref().map_or_else(|| "its default".to_owned(), describe));
    if let Some(window) = in_force.window {
        let source = in_force.window_origin.as_ref().map(|origin| format!(", from {}", describe(origin)));
        ui::say_wrapped("  window: ", &format!("{}{}", text::tokens(window), source.unwrap_or_default()));
    }
    if in_force.is_window_guessed {
        ui::say_wrapped(&format!("  {}", ui::note("")), GUESSED_WINDOW);
    }
}
