//! Whether a host would meet a target, worked out on a draft of its settings before anything is written.

use anyhow::Result;

use crate::env::Env;
use crate::error::hinted;
use crate::fs::{is_same_file, settings};
use crate::host::json_hooks::{Shape, Trim};
use crate::host::limit_setting::{InForce, LimitSetting, Model, Origin, Proposal, Target, View};
use crate::host::{Host, Scope, Site};
use crate::jsonc::Document;
use crate::setup::plan::Plan;
use crate::setup::planner::Planner;
use crate::text;

/// The least that must fit between a conversation's start and its limit: a summary, and some work after it.
const LEAST_ROOM: u64 = 4000;
/// A size that is advised is a multiple of this, and no more than [`Model::LARGE_WINDOW`].
const STEP: u64 = 1000;

pub enum Assessment {
    Change(Box<Change>),
    /// The host has no file for it.
    Variables(Vec<(&'static str, String)>),
    /// Why the host cannot, or need not, be told.
    Nothing(String),
}

pub struct Change {
    pub site: Site,
    pub trims: Vec<Trim>,
    pub plan: Plan,
    /// The model that `before` and `after` are about.
    pub model: Model,
    pub before: InForce,
    pub after: InForce,
}

struct Assessor<'a> {
    planner: &'a Planner<'a>,
    setting: &'static dyn LimitSetting,
    site: Site,
    model: &'a Model,
    /// The file without what ctx wrote for an earlier target of this kind.
    bare: Document,
    start_tokens: u64,
}

impl Planner<'_> {
    /// Fails, and says why, if the host would not do as `target` says.
    pub fn assess(&self, host: &'static dyn Host, scope: Scope, target: Target, model: &Model) -> Result<Assessment> {
        let Some(setting) = host.limit_setting() else {
            return Ok(Assessment::Nothing("it has no such setting".into()));
        };
        let Some(mut site) = Site::for_limits(host, scope, self.env, self.project) else {
            let others: Vec<_> = self.limit_scopes(host).iter().map(|it| format!("--scope {}", it.name())).collect();
            return Ok(Assessment::Nothing(format!(
                "it has no {} scope: use {}",
                scope.name(),
                text::list(&others, "or")
            )));
        };
        if matches!(target, Target::Window(_)) {
            site.path = setting.window_file(site.path);
        }
        if host.main_file(scope, self.env, self.project).is_some() {
            self.site(host, scope)?;
        }
        let bare = outcome(&self.limit(&site, target, &[])?, &site)?;
        if Shape::of(&site).is_some_and(|shape| !shape.encodings.contains(&bare.encoding())) {
            let message =
                format!("it cannot read {}, which is in {}", self.env.show(&site.path), bare.encoding().name());
            return Err(hinted(message, text::CONVERT));
        }
        let start_tokens = model.start_tokens.unwrap_or(setting.usual_start_tokens());
        Assessor { planner: self, setting, site, model, bare, start_tokens }.assess(target)
    }
}

/// The file at `site` as `plan` leaves it.
fn outcome(plan: &Plan, site: &Site) -> Result<Document> {
    let file = match plan.patches().next() {
        Some(patch) => patch.after.clone(),
        None => settings::read(&site.path)?,
    };
    Ok(file.unwrap_or_else(|| Document::empty_at(&site.path)))
}

impl Assessor<'_> {
    fn assess(&self, target: Target) -> Result<Assessment> {
        let Some(assessment) = self.try_out(target)? else { return Err(self.too_small(target)) };
        let Assessment::Change(mut change) = assessment else { return Ok(assessment) };
        let Planner { env, .. } = *self.planner;
        if let Some(error) = overruled(target, &self.site, &change.trims, &change.after, env) {
            return Err(error);
        }
        if !change.plan.actions.is_empty() {
            change.plan.escapes.extend(self.planner.escape(&self.site).map(|real| (self.site.path.clone(), real)));
            change.plan.remarks.extend(self.planner.warn_of_a_commit(&self.site));
        }
        Ok(Assessment::Change(change))
    }

    /// A host that compacts below this does so again and again.
    fn least_limit(&self) -> u64 {
        self.start_tokens + (self.start_tokens / 2).max(LEAST_ROOM)
    }

    /// `None` if the target is too small.
    fn try_out(&self, target: Target) -> Result<Option<Assessment>> {
        let Self { planner, setting, ref site, .. } = *self;
        let view = View { env: planner.env, project: planner.project, model: self.model, draft: None };
        let (settings, remarks, model) =
            match setting.propose(target, site, &View { draft: Some((&site.path, &self.bare)), ..view })? {
                Proposal::Settings { settings, remarks, model } => (settings, remarks, model),
                Proposal::Variables { limit, .. } if limit < self.least_limit() => return Ok(None),
                Proposal::Variables { variables, .. } => return Ok(Some(Assessment::Variables(variables))),
                Proposal::Nothing(why) => return Ok(Some(Assessment::Nothing(why))),
                Proposal::TooSmall => return Ok(None),
            };
        let model = model.unwrap_or_else(|| self.model.clone());
        let view = View { model: &model, ..view };
        let trims: Vec<_> = settings.into_iter().map(|setting| Trim::new(target.item(), setting)).collect();
        let mut plan = planner.limit(site, target, &trims)?;
        plan.remarks = remarks;
        let after = setting.in_force(&View { draft: Some((&site.path, &outcome(&plan, site)?)), ..view })?;
        let limit = match (target, &after.limit) {
            (Target::Window(_), Ok(limit)) => limit.tokens,
            _ => target.tokens(),
        };
        if limit < self.least_limit() {
            return Ok(None);
        }
        // The value that is replaced may be one that the host cannot use.
        let before = setting.in_force(&view).unwrap_or_else(InForce::from);
        Ok(Some(Assessment::Change(Box::new(Change { site: site.clone(), trims, plan, model, before, after }))))
    }

    fn too_small(&self, target: Target) -> anyhow::Error {
        let sizes: Vec<_> =
            (target.tokens() / STEP + 1..=Model::LARGE_WINDOW / STEP).map(|steps| steps * STEP).collect();
        let is_too_small = |size: &u64| matches!(self.try_out(target.with_tokens(*size)), Ok(None));
        let hint = match sizes.get(sizes.partition_point(is_too_small)) {
            Some(&size) => {
                let Site { host, scope, .. } = self.site;
                let scope = if scope == Scope::User { String::new() } else { format!(" --scope {}", scope.name()) };
                let command = format!("{} --host {}{scope}", target.with_tokens(size).command(), host.profile().name);
                // A window that the model lacks would let the conversation overflow.
                let first = if matches!(target, Target::Window(_)) { "once the server holds that, run " } else { "" };
                format!("the smallest that works is {}: {first}`{command}`", text::tokens(size))
            }
            None => "make it load less at the start, or raise the limit that `ctx limit` shows".to_owned(),
        };
        let start = text::tokens(self.start_tokens);
        let message = match target {
            Target::Limit(tokens) if tokens >= self.least_limit() => format!("it ignores {}", target.describe()),
            _ => format!("{} leaves too little room above the {start} that it starts with", target.describe()),
        };
        hinted(message, hint)
    }
}

/// Why `trims` at `site` do not meet `target`, given what is `in_force` with them.
pub fn overruled(target: Target, site: &Site, trims: &[Trim], in_force: &InForce, env: &Env) -> Option<anyhow::Error> {
    let is_ours = |origin: &Origin| {
        origin.file.as_ref().is_some_and(|file| is_same_file(file, &site.path))
            && trims.iter().any(|trim| trim.setting.pointer == origin.key)
    };
    let (size, origin) = match (target, &in_force.limit) {
        (Target::Limit(_), Err(doubt)) => return Some(hinted(&doubt.why, &doubt.remedy)),
        (Target::Limit(tokens), Ok(limit)) if trims.is_empty() && limit.tokens <= tokens => return None,
        (Target::Limit(_), Ok(limit)) => (Some(limit.tokens), &in_force.limit_origin),
        (Target::Window(_), _) => (in_force.window, &in_force.window_origin),
    };
    if size == Some(target.tokens()) || origin.as_ref().is_some_and(is_ours) {
        return None;
    }
    let Some(origin) = origin else {
        let message = format!("it would not use {}", env.show(&site.path));
        return Some(hinted(message, "`ctx doctor` says what is wrong with its settings"));
    };
    let is_in_another_file = origin.file.as_ref().is_some_and(|file| !is_same_file(file, &site.path));
    let hint = match &origin.file {
        None => "unset it, then run the command again",
        Some(_) if is_in_another_file => "remove it, or name that file's scope with --scope",
        Some(_) => "remove it, then run the command again",
    };
    Some(hinted(format!("{} wins over {}", origin.describe(env), target.describe()), hint))
}
