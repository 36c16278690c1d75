//! The limit and the trims that are in force, so that the report does not advise what is done already.

use std::path::Path;

use crate::env::Env;
use crate::fs::{is_same_file, resolve, settings};
use crate::host::limit_setting::{Model, View};
use crate::host::{Host, Scope, Site};
use crate::report::sum::{Change, Settings};
use crate::setup::receipt::Receipts;

/// `folder` is `None` for every folder. It starts no host.
pub fn in_force(host: &'static dyn Host, folder: Option<&Path>, env: &Env) -> Settings {
    let folder = folder.map(resolve);
    let mut found = Settings { limit: limit(host, folder.as_deref().unwrap_or(&env.home), env), ..Settings::default() };
    for receipt in Receipts::load(env, &[]).all().filter(|it| it.site.host == host && !it.trims.is_empty()) {
        let site = &receipt.site;
        let project = site.project().map(resolve);
        let applies = match &project {
            Some(project) => folder.as_ref().is_none_or(|folder| folder.starts_with(project)),
            None => is_of_this_account(site, env),
        };
        if !applies {
            continue;
        }
        let file = settings::peek(&site.path).unwrap_or_default();
        for trim in receipt.trims_in(&file) {
            found.trimmed.push(trim.item.clone());
            let Some(&at) = receipt.trimmed_at.get(&trim.item) else { continue };
            if found.change.as_ref().is_none_or(|latest| latest.at < at) {
                let command = trim.target().map_or_else(|| "ctx trim".to_owned(), |target| target.command());
                found.change = Some(Change { command, at, project: project.clone() });
            }
        }
    }
    found
}

/// A host's default depends on the model, and the requests have met it already.
fn limit(host: &dyn Host, project: &Path, env: &Env) -> Option<u64> {
    let view = View { env, project, model: &Model::default(), draft: None };
    let in_force = host.limit_setting()?.in_force(&view).ok()?;
    in_force.limit_origin.and(in_force.limit.ok()).map(|limit| limit.tokens)
}

fn is_of_this_account(site: &Site, env: &Env) -> bool {
    let own =
        [Site::new(site.host, Scope::User, env, &env.home), Site::for_limits(site.host, Scope::User, env, &env.home)];
    own.iter().flatten().any(|own| is_same_file(&own.path, &site.path))
}
