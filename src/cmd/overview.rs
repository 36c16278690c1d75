//! What `ctx install` has found, and what it or `ctx uninstall` is about to do.

use console::style;

use super::cli::Consent;
use super::ui;
use crate::config::Config;
use crate::doctor;
use crate::env::Env;
use crate::fs::settings;
use crate::host::wants::Choices;
use crate::host::{Finding, FindingId, Severity};
use crate::setup::backup::Backups;
use crate::setup::plan::{Action, Plan};
use crate::setup::planner::Planner;

pub const NOTHING_TO_DO: &str = "ctx is already installed: nothing to change.";

pub fn found(planner: &Planner<'_>, choices: &Choices) -> Vec<String> {
    let env = planner.env;
    let backups = Backups::load(env);
    let mut lines = Vec::new();
    for site in choices.hosts.iter().filter_map(|host| planner.site(*host, choices.scope).ok()) {
        let (title, file) = (site.host.profile().title, env.show(&site.path));
        lines.push(if site.host.is_present(env) {
            format!("Found {title} ({file})")
        } else {
            format!("{title} is not here yet; its settings will be ready ({file})")
        });
        let document = settings::peek(&site.path).unwrap_or_default();
        let mut findings = doctor::inspect(&site, &document, env, planner.project);
        findings.retain(|finding| finding.id == FindingId::OtherMonitor);
        // The install takes a new backup, after which doctor has nothing to compare with.
        findings.extend(
            doctor::since_the_backup(&site, &document, planner, &backups).filter(|lost| lost.severity != Severity::Ok),
        );
        lines.extend(findings.iter().flat_map(ui::finding_lines));
    }
    for profile in choices.declined.iter().map(|host| host.profile()) {
        lines.push(format!("{} is left out, as you chose (--host {} adds it)", profile.title, profile.name));
    }
    let guides = choices.hosts.iter().filter_map(|host| host.install_guide());
    lines.extend(guides.filter_map(|guide| guide.found(choices.scope, env, planner.project)));
    let findings = doctor::check_config(planner.config, &Config::load(env, None).1, env);
    lines.extend(findings.iter().filter(|finding| finding.severity != Severity::Ok).flat_map(ui::finding_lines));
    lines
}

/// What will be wrong with the settings once the plan is applied.
pub fn warnings(plan: &Plan, planner: &Planner<'_>) -> Vec<Finding> {
    let inspect = |patch: &crate::setup::patch::Patch| {
        doctor::inspect(&patch.site, &patch.after.clone().unwrap_or_default(), planner.env, planner.project)
    };
    plan.patches().flat_map(inspect).filter(is_for_now).collect()
}

/// Approval and trust can only come afterwards, and the closing lines ask for them. Monitors were named first.
pub fn is_for_now(finding: &Finding) -> bool {
    !finding.id.awaits_the_user() && finding.id != FindingId::OtherMonitor
}

/// The side effects of an install, and what will be wrong after it.
pub fn cautions(plan: &Plan, planner: &Planner<'_>) -> Vec<String> {
    let of_hosts = plan.patches().filter_map(|patch| {
        let guide = patch.site.host.install_guide()?;
        let [before, after] = [&patch.before, &patch.after].map(|side| guide.caution(side.as_ref()?));
        after.filter(|_| after != before)
    });
    of_hosts.map(ui::note).chain(warnings(plan, planner).iter().flat_map(ui::finding_lines)).collect()
}

/// The diffs are long, so only a dry run shows them.
pub fn show(plan: &Plan, consent: Consent, env: &Env) {
    if consent.dry_run {
        ui::show_plan(plan, env);
    } else {
        changes(plan, env).iter().chain(&ui::remarks(plan)).for_each(ui::say);
    }
}

/// What the plan changes, in plain words.
pub fn changes(plan: &Plan, env: &Env) -> Vec<String> {
    let in_words = |action: &Action| match action {
        Action::Patch(patch) => patch.summary(env),
        Action::Remember(_) if plan.actions.len() > 1 => Vec::new(),
        other => vec![other.describe(env)],
    };
    let heading = (!plan.actions.is_empty()).then(|| style("ctx will:").bold().to_string());
    heading.into_iter().chain(plan.actions.iter().flat_map(in_words).map(|line| format!("  {line}"))).collect()
}
