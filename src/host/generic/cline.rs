//! Cline's command line. It tells a plugin neither the window nor the limit, so ctx gives a percentage only where the
//! user has set the window.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::plugin::Plugin;
use super::{Generic, OWN_AGENT, keep};
use crate::budget::limit::{Doubt, Ending, Limit, Source};
use crate::env::Env;
use crate::fs::{list, settings};
use crate::host::json_hooks::Setting;
use crate::host::limit_setting::{InForce, LimitSetting, Model, Origin, Proposal, Target, View};
use crate::host::{LimitVerdict, Profile, Scope, Site, Situation};
use crate::jsonc::{Document, child};
use crate::text::printable;

pub const CLINE: Generic = Generic {
    profile: &PROFILE,
    plugin: Some(Plugin {
        folder,
        subfolder: "plugins",
        modules: &[include_str!("../../../templates/plugins/cline.ts")],
        traces: |env| list(&data_folder(env).join("sessions")).collect(),
    }),
    learn: keep::<Rule>,
    limit: verdict,
    limit_setting: Some(&Providers),
    ..OWN_AGENT
};

const PROFILE: Profile = Profile {
    name: "cline",
    title: "Cline",
    tested_majors: &[3],
    folder_variable: "CLINE_DIR",
    marker_variable: "CLINE_CONNECTOR_CLI_LAUNCH",
    session_variable: None,
    after_install: "Start Cline. The model gets a percentage once Cline has its window: `ctx limit --window SIZE --host cline`.",
    ..super::PROFILE
};

const FILE: &str = "providers.json";
/// The provider whose models are in no catalogue. Without a window, Cline never compacts them.
const OWN_SERVER: &str = "openai-compatible";

fn folder(env: &Env) -> PathBuf {
    env.path_var(PROFILE.folder_variable).unwrap_or_else(|| env.home.join(".cline"))
}

fn data_folder(env: &Env) -> PathBuf {
    env.path_var("CLINE_DATA_DIR").unwrap_or_else(|| folder(env).join("data"))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Rule {
    provider: String,
    /// The `contextWindow` in that provider's settings.
    told_window: Option<u64>,
    is_compaction_off: bool,
    /// Cline's own estimate of the request. It compacts when either that or the API's count reaches the limit.
    estimate: u64,
}

impl Rule {
    fn limit(&self) -> Result<Limit, Doubt> {
        let remedy = "run `ctx limit --window SIZE --host cline`, with the most that the model holds";
        let window = self.told_window.ok_or_else(|| Doubt::new("Cline does not pass on its model's window", remedy))?;
        Ok(if self.is_compaction_off {
            Limit::new(window, Source::Rule, Ending::Stop)
        } else {
            Limit::new((window as f64 * 0.9).round() as u64, Source::Rule, Ending::Compaction)
        })
    }

    fn is_window_guessed(&self) -> bool {
        self.told_window.is_none() && self.provider == OWN_SERVER
    }
}

fn verdict(situation: &Situation<'_>) -> Result<LimitVerdict> {
    let rule: Rule = situation.facts.private();
    let limit = rule.limit();
    let counted = situation.ledger.tokens().filter(|_| limit.as_ref().is_ok_and(|it| it.ending == Ending::Compaction));
    Ok(LimitVerdict {
        surcharge: counted.map_or(0, |tokens| rule.estimate.saturating_sub(tokens)),
        is_window_guessed: rule.is_window_guessed(),
        ..limit.into()
    })
}

/// Cline's file of providers. Each has one `contextWindow` for all its models, and that also decides the limit.
struct Providers;

impl Providers {
    fn path(env: &Env) -> PathBuf {
        data_folder(env).join("settings").join(FILE)
    }

    /// The rule for the provider in use, and the pointer to its window.
    fn rule(view: &View<'_>) -> Result<Option<(Rule, String)>> {
        let file = view.read(&Self::path(view.env))?.unwrap_or_default();
        let Some((provider, own)) = provider_in_use(&file) else { return Ok(None) };
        let pointer = own + "/contextWindow";
        let global = settings::peek(&Self::path(view.env).with_file_name("global-settings.json")).unwrap_or_default();
        let rule = Rule {
            provider: provider.to_owned(),
            told_window: file.get(&pointer).and_then(|window| window.as_u64()).filter(|window| *window > 0),
            is_compaction_off: global.get("/compactionEnabled").is_some_and(|value| *value == false),
            estimate: 0,
        };
        Ok(Some((rule, pointer)))
    }
}

/// Its name, and the pointer to its settings.
fn provider_in_use(file: &Document) -> Option<(&str, String)> {
    let provider = file.get_str("/lastUsedProvider")?;
    let pointer = child("/providers", provider) + "/settings";
    file.get(&pointer).map(|_| (provider, pointer))
}

impl LimitSetting for Providers {
    fn file(&self, scope: Scope, env: &Env, _project: &Path) -> Option<PathBuf> {
        (scope == Scope::User).then(|| Self::path(env))
    }

    fn side_files(&self) -> &'static [&'static str] {
        &[FILE]
    }

    fn usual_start_tokens(&self) -> u64 {
        8000
    }

    fn model(&self, _program: Option<&Path>, view: &View<'_>) -> Model {
        let file = settings::peek(&Self::path(view.env)).unwrap_or_default();
        let name = provider_in_use(&file).and_then(|(_, own)| file.get_str(&(own + "/model")));
        Model { name: name.map(str::to_owned), ..Model::default() }
    }

    fn in_force(&self, view: &View<'_>) -> Result<InForce> {
        let Some((rule, pointer)) = Self::rule(view)? else {
            return Ok(Doubt::new("it has no provider yet", "run `cline auth`").into());
        };
        let file = Self::path(view.env);
        let window_origin = rule.told_window.map(|_| Origin::key(pointer, &file));
        let switch = || Origin::key("/compactionEnabled", &file.with_file_name("global-settings.json"));
        Ok(InForce {
            limit: rule.limit(),
            limit_origin: rule.is_compaction_off.then(switch).or_else(|| window_origin.clone()),
            window: rule.told_window,
            window_origin,
            is_window_guessed: rule.is_window_guessed(),
        })
    }

    fn propose(&self, target: Target, _site: &Site, view: &View<'_>) -> Result<Proposal> {
        let Some((rule, pointer)) = Self::rule(view)? else {
            return Ok(Proposal::Nothing("it has no provider yet".to_owned()));
        };
        let window = match (target, rule.told_window) {
            (Target::Window(tokens), _) => Some(tokens),
            // Without the model's real window, a limit could be more than the model holds.
            (Target::Limit(_), None) => {
                let why = "its only setting is the window, so first run `ctx limit --window SIZE --host cline`";
                return Ok(Proposal::Nothing(why.to_owned()));
            }
            (Target::Limit(tokens), Some(told)) => Some((tokens as f64 / 0.9).round() as u64).filter(|it| *it < told),
        };
        let remark = format!("This is for every model of its provider {}.", printable(&rule.provider));
        Ok(Proposal::Settings {
            settings: window.map(|window| Setting::new(pointer, window)).into_iter().collect(),
            remarks: window.map(|_| remark).into_iter().collect(),
            model: None,
        })
    }
}
