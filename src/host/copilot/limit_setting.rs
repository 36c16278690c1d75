//! How Copilot CLI is told where to compact, and how much its model holds.
//! It has a file for that only for the models in `providers.json`, and otherwise variables.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Copilot, FALLBACK_WINDOW, THRESHOLDS, WINDOW_VARIABLE, limit_at, share};
use crate::budget::limit::Doubt;
use crate::env::Env;
use crate::error::hinted;
use crate::fs::settings;
use crate::host::json_hooks::Setting;
use crate::host::limit_setting::{InForce, LimitSetting, Model, Origin, Proposal, Target, View, output_for};
use crate::host::window::is_well_known;
use crate::host::{Host, Scope, Site};
use crate::jsonc::{Document, child};
use crate::text::printable;

const FILE: &str = "providers.json";
const OWN_SERVER: &str = "COPILOT_PROVIDER_BASE_URL";
/// Each is a model's key in the file, and the variable for a model that is not in it.
const PROMPT: (&str, &str) = ("maxPromptTokens", WINDOW_VARIABLE);
const OUTPUT: (&str, &str) = ("maxOutputTokens", "COPILOT_PROVIDER_MAX_OUTPUT_TOKENS");

/// Whether the user's file gives `window` as the longest prompt of `model`, which may have its provider's name in front.
pub fn lists_window(model: &str, window: u64, env: &Env) -> bool {
    let models = settings::peek(&Copilot.folder(env).join(FILE)).and_then(|file| file.get("/models").cloned());
    let is_it =
        |listed: &Value| listed["id"].as_str().is_some_and(|id| model.ends_with(id)) && listed[PROMPT.0] == window;
    models.as_ref().and_then(Value::as_array).is_some_and(|models| models.iter().any(is_it))
}

struct Limits<'a> {
    view: &'a View<'a>,
    /// The file, and the pointer to the model in it.
    entry: Option<(Document, String)>,
}

impl<'a> Limits<'a> {
    fn of(view: &'a View<'a>) -> Result<Self> {
        let file = view.read(&Copilot.folder(view.env).join(FILE))?.unwrap_or_default();
        let is_chosen = |model: &Value| {
            let name =
                model["provider"].as_str().zip(model["id"].as_str()).map(|(provider, id)| format!("{provider}/{id}"));
            name.is_some() && name == view.model.name
        };
        let index = file.get("/models").and_then(|models| models.as_array()?.iter().position(is_chosen));
        // This variable puts another file in its place.
        let index = index.filter(|_| view.env.var("COPILOT_PROVIDERS_CONFIG").is_none());
        Ok(Self { view, entry: index.map(|index| (file, child("/models", index))) })
    }

    fn get(&self, (key, variable): (&str, &str)) -> Option<(u64, Origin)> {
        let env = self.view.env;
        let Some((file, model)) = &self.entry else {
            env.var(OWN_SERVER)?;
            return Some((env.var(variable)?.trim().parse().ok()?, Origin::variable(variable)));
        };
        let pointer = child(model, key);
        Some((file.get(&pointer)?.as_u64()?, Origin::key(pointer, &Copilot.folder(env).join(FILE))))
    }

    /// The size that its thresholds are shares of.
    fn longest_prompt(&self) -> Result<u64, Doubt> {
        let unknown = || {
            let remedy = "have one conversation with it in this folder, or run `ctx limit --window SIZE`";
            Doubt::new("it says how much its model holds only in a conversation", remedy)
        };
        self.get(PROMPT).map(|(tokens, _)| tokens).or(self.view.model.window).ok_or_else(unknown)
    }

    fn settings(&self, values: &[(&str, u64)]) -> Proposal {
        let setting = |(key, tokens): &(&str, u64)| {
            let (file, model) = self.entry.as_ref()?;
            Some(Setting::new(child(model, key), *tokens).tied_by(&["provider", "id"], file))
        };
        let settings = values.iter().filter_map(setting).collect();
        let name = printable(self.view.model.name.as_deref().unwrap_or_default());
        let remarks = values.first().map(|_| format!("This is for {name} alone. Its other models stay as they are."));
        Proposal::Settings { settings, remarks: remarks.into_iter().collect(), model: None }
    }

    fn for_a_limit(&self, tokens: u64, share: f64) -> Proposal {
        let [(name, usual), _] = THRESHOLDS;
        let Ok(longest) = self.longest_prompt() else {
            return Proposal::Nothing(format!(
                "it has only the variable {name}, which is a share of what its model holds. After one conversation \
                 in this folder, this command prints the line to add"
            ));
        };
        match &self.entry {
            Some(_) if tokens < limit_at(longest, share).tokens => {
                self.settings(&[(PROMPT.0, (tokens as f64 / share).round() as u64)])
            }
            None if tokens < limit_at(longest, usual).tokens => {
                let share = format!("{:.4}", tokens as f64 / longest as f64);
                Proposal::Variables { variables: vec![(name, share)], limit: tokens }
            }
            _ => self.settings(&[]),
        }
    }

    fn for_a_window(&self, window: u64, share: f64) -> Proposal {
        let output = output_for(window).min(self.get(OUTPUT).map_or(u64::MAX, |(own, _)| own));
        let prompt = window - output;
        match &self.entry {
            Some(_) => self.settings(&[(PROMPT.0, prompt), (OUTPUT.0, output)]),
            None => {
                let variables = vec![(PROMPT.1, prompt.to_string()), (OUTPUT.1, output.to_string())];
                Proposal::Variables { variables, limit: limit_at(prompt, share).tokens }
            }
        }
    }
}

impl LimitSetting for Copilot {
    fn file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf> {
        Some(self.main_file(scope, env, project)?.with_file_name(FILE))
    }

    fn side_files(&self) -> &'static [&'static str] {
        &[FILE]
    }

    fn usual_start_tokens(&self) -> u64 {
        12_000
    }

    fn model(&self, _program: Option<&Path>, view: &View<'_>) -> Model {
        let in_file = || {
            let file = settings::peek(&self.main_file(Scope::User, view.env, view.project)?)?;
            file.get_str("/model").map(str::to_owned)
        };
        let last = view.model;
        match view.env.var("COPILOT_MODEL").map(str::to_owned).or_else(in_file) {
            Some(name) if last.name.as_ref() != Some(&name) => Model { name: Some(name), ..Model::default() },
            _ => last.clone(),
        }
    }

    fn in_force(&self, view: &View<'_>) -> Result<InForce> {
        let limits = Limits::of(view)?;
        let (told, window_origin) = limits.get(PROMPT).unzip();
        let limit = limits.longest_prompt().and_then(|longest| Ok(limit_at(longest, share(view.env)?)));
        let variable = THRESHOLDS.iter().find(|(name, _)| view.env.var(name).is_some());
        let output = limits.get(OUTPUT).map_or(0, |(tokens, _)| tokens);
        let is_own_model = view.model.name.as_deref().is_some_and(|name| !is_well_known(name))
            && (limits.entry.is_some() || view.env.var(OWN_SERVER).is_some());
        Ok(InForce {
            limit,
            limit_origin: variable.map(|(name, _)| Origin::variable(name)).or_else(|| window_origin.clone()),
            window: told.map(|prompt| prompt.saturating_add(output)).or(view.model.window),
            window_origin,
            is_window_guessed: is_own_model && told.is_none() && view.model.window == Some(FALLBACK_WINDOW),
        })
    }

    fn propose(&self, target: Target, _site: &Site, view: &View<'_>) -> Result<Proposal> {
        let limits = Limits::of(view)?;
        let share = share(view.env).map_err(|doubt| hinted(doubt.why, doubt.remedy))?;
        Ok(match target {
            Target::Limit(tokens) => limits.for_a_limit(tokens, share),
            Target::Window(tokens) => limits.for_a_window(tokens, share),
        })
    }
}
