//! How Claude Code is told where to compact, and how much a model that it does not know holds.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::chosen::{self, Chosen, Layer, SMALLEST_WINDOW};
use super::facts::ClaudeFacts;
use super::launch::Launch;
use super::rule::{COMPACTION_BUFFER, Setup, output_reserve};
use crate::budget::limit::{Doubt, Ending};
use crate::env::{Env, is_truthy};
use crate::error::hinted;
use crate::host::claude::control::{self, Control, Start};
use crate::host::claude::settings::{Layers, accepted};
use crate::host::claude::{Claude, model};
use crate::host::json_hooks::Setting;
use crate::host::limit_setting::{
    Confirmation, InForce, LimitSetting, Model, Origin, Proposal, Target, View, output_for,
};
use crate::host::{Answer, Host, Scope, Site};
use crate::jsonc::child;
use crate::text;

const KEY: &str = "/autoCompactWindow";
const OVERRIDE: &str = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
const PERCENT: &str = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE";
pub const WINDOW: &str = "CLAUDE_CODE_MAX_CONTEXT_TOKENS";
const OUTPUT: &str = "CLAUDE_CODE_MAX_OUTPUT_TOKENS";
const MODEL: &str = "ANTHROPIC_MODEL";
const ALIASES: [&str; 7] = ["default", "best", "opus", "opusplan", "sonnet", "haiku", "fable"];
/// Stands for the model that `--window` is about, where a flag chooses it.
const ANOTHER_MODEL: &str = "your own model";
const OLDER_MODELS_WINDOW: u64 = 200_000;
/// Without a limit the host lets older models fill their window, and with one it keeps its reserve there too.
const OLDER_MODELS: &str = "Models that otherwise fill their window now compact sooner: Haiku 4.5 and Sonnet 4.5 \
                            at 167k at the latest, not 200k.";

/// Part of the answer to `get_context_usage`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    model: String,
    max_tokens: u64,
    total_tokens: u64,
    auto_compact_threshold: Option<u64>,
}

struct Settings<'a> {
    files: Layers<'a>,
    view: &'a View<'a>,
}

impl<'a> Settings<'a> {
    fn of(view: &'a View<'a>) -> Self {
        let files = Layers::read(view.env, view.project);
        let files =
            view.draft.into_iter().fold(files, |files, (path, draft)| files.with(path, &accepted(&draft.bytes())));
        Self { files, view }
    }

    /// The host lays the `env` of its settings over the variables that it was started with.
    fn variable(&self, name: &str) -> Option<(String, Origin)> {
        let pointer = child("/env", name);
        match self.files.find(&pointer) {
            Some((file, Value::String(text))) => Some((text.clone(), Origin::key(pointer, file))),
            Some((file, other)) => Some((other.to_string(), Origin::key(pointer, file))),
            None => Some((self.view.env.var(name)?.to_owned(), Origin::variable(name))),
        }
    }

    fn size(&self, name: &str) -> Option<(u64, Origin)> {
        let (text, origin) = self.variable(name)?;
        Some((chosen::size(&text).filter(|size| *size > 0.0)? as u64, origin))
    }

    fn model_name(&self) -> Option<String> {
        let in_file = || self.files.get("/model")?.as_str().map(str::to_owned);
        self.variable(MODEL).map(|(name, _)| name).or_else(in_file)
    }

    fn chosen(&self) -> Chosen {
        let layers: Vec<_> = self.files.all("").map(Layer::of).collect();
        Chosen::among(&layers, self.view.model.name.as_deref().unwrap_or_default())
    }

    /// The key that gives `model` its window for compaction, in the strongest file that has one.
    fn deciding_key(&self, model: &model::Model) -> Option<Origin> {
        self.files.each().find_map(|(file, settings)| {
            let layer = Layer::of(settings);
            let own = layer.models().find(|id| model::Model::of(id) == *model);
            let pointer = own.map_or_else(|| KEY.to_owned(), |id| child("/modelSettings", id) + KEY);
            layer.window_for(model).ok().flatten().map(|_| Origin::key(pointer, file))
        })
    }

    fn off_switch(&self) -> Option<Origin> {
        const SWITCH: &str = "/autoCompactEnabled";
        let variables = ["DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"].into_iter().filter_map(|name| self.variable(name));
        let variable = variables.filter(|(value, _)| is_truthy(value)).map(|(_, origin)| origin).next();
        variable.or_else(|| Some(Origin::key(SWITCH, self.files.find(SWITCH)?.0)))
    }

    fn for_a_limit(&self, tokens: u64, site: &Site) -> Proposal {
        let longest = model::Model::of(&self.chosen().model).longest_output();
        let window = tokens + reserve(self.size(OUTPUT).map(|(tokens, _)| tokens).or(longest));
        if window < SMALLEST_WINDOW {
            return Proposal::TooSmall;
        }
        // The plain key in a stronger file beats a model's own in a weaker one.
        let reached = self.files.each().position(|(file, _)| file == site.path).map_or(0, |index| index + 1);
        let layers: Vec<_> = self.files.each().take(reached).map(|(_, settings)| Layer::of(settings)).collect();
        let apart: Vec<_> = layers.iter().flat_map(Layer::models).map(text::printable).collect();
        let (setting, margin) = (text::tokens(window), text::tokens(window - tokens));
        let mut remarks = vec![format!("The setting is {setting}, because it compacts {margin} below that.")];
        if window > OLDER_MODELS_WINDOW {
            remarks.push(OLDER_MODELS.to_owned());
        }
        if !apart.is_empty() {
            let models = text::list(&apart, "and");
            remarks.push(format!("It does not apply to {models}: what /autocompact saved in `modelSettings` wins."));
        }
        Proposal::Settings { settings: vec![Setting::new(KEY, window)], remarks, model: None }
    }

    fn for_a_window(&self, window: u64, site: &Site) -> Proposal {
        let setting = |name: &str, tokens: u64| Setting::new(child("/env", name), tokens.to_string());
        let is_own_model = self.view.model.name.as_deref().is_some_and(is_unknown_to_the_host);
        let mut settings = vec![setting(WINDOW, window)];
        let mut remarks = vec!["The window is for every model that it does not know. Claude's keep theirs.".to_owned()];
        // The host keeps room for an answer, which is too much of a small window. Only a cap on all answers lessens it.
        let output = output_for(window);
        let mut longest = self.size(OUTPUT).map(|(tokens, _)| tokens);
        if window < SMALLEST_WINDOW && longest.is_none_or(|own| own > output) {
            if site.scope != Scope::User || is_own_model || self.variable("ANTHROPIC_BASE_URL").is_some() {
                settings.push(setting(OUTPUT, output));
                longest = Some(output);
                let narrower =
                    if site.scope == Scope::User { " --scope local keeps that to this project." } else { "" };
                remarks.push(format!("Answers are capped at {output} tokens, those of Claude's models too.{narrower}"));
            } else {
                remarks.push(format!(
                    "It uses Claude's models here, so ctx does not cap all answers. For more room, start your own \
                     model with {OUTPUT}={output}, or use --scope local."
                ));
            }
        }
        if window <= reserve(longest) {
            return Proposal::TooSmall;
        }
        let model = (!is_own_model).then(|| Model { name: Some(ANOTHER_MODEL.into()), ..Model::default() });
        Proposal::Settings { settings, remarks, model }
    }
}

/// How far below its window the host compacts, given the longest answer.
fn reserve(longest_output: Option<u64>) -> u64 {
    output_reserve(longest_output) + COMPACTION_BUFFER
}

fn is_unknown_to_the_host(name: &str) -> bool {
    matches!(model::Model::of(name), model::Model::Other(id) if !ALIASES.contains(&id.as_str()))
}

/// A folder that the user has not trusted is not opened, so there the host reads only the user's own settings.
fn ask(program: &Path, view: &View<'_>, overlay: Value) -> Result<Usage> {
    let project = Some(view.project).filter(|project| control::is_trusted(project, view.env));
    let mut host = Control::start(program, Start { project, with_servers: false, overlay, timeout: Answer::TIMEOUT })?;
    // A host that is too old for this would send everything to the API to answer the next question.
    host.ask::<IgnoredAny>("get_hooks_listing")?;
    host.ask_with("get_context_usage", json!({"detail": "summary"}))
}

fn with_model(name: Option<&str>) -> Value {
    name.map_or_else(|| json!({"env": {}}), |name| json!({"env": {MODEL: name}}))
}

impl LimitSetting for Claude {
    fn file(&self, scope: Scope, env: &Env, project: &Path) -> Option<PathBuf> {
        self.main_file(scope, env, project)
    }

    fn usual_start_tokens(&self) -> u64 {
        16_000
    }

    fn model(&self, program: Option<&Path>, view: &View<'_>) -> Model {
        let name = Settings::of(view).model_name();
        // The host reports the window that it compacts in, and cuts this one to the model's.
        let mut overlay = with_model(name.as_deref());
        overlay["env"][OVERRIDE] = Model::LARGE_WINDOW.to_string().into();
        match program.and_then(|program| ask(program, view, overlay).ok()) {
            Some(usage) => Model {
                name: Some(usage.model),
                window: Some(usage.max_tokens),
                start_tokens: Some(usage.total_tokens),
                ..Model::default()
            },
            None if name.is_none() => view.model.clone(),
            None => Model { name, ..Model::default() },
        }
    }

    fn in_force(&self, view: &View<'_>) -> Result<InForce> {
        let settings = Settings::of(view);
        let told = settings.size(WINDOW).filter(|_| view.model.name.as_deref().is_some_and(is_unknown_to_the_host));
        let (told, window_origin) = told.unzip();
        let window = told.or(view.model.window);
        let own = ClaudeFacts { reports_window: true, launch: Launch::read(None, view.env), ..ClaudeFacts::default() };
        let chosen = settings.chosen();
        let without = |ignored: &str| {
            let variable = |name: &str| settings.variable(name).filter(|_| name != ignored).map(|(value, _)| value);
            let whole = window.unwrap_or(Model::LARGE_WINDOW);
            Setup { whole, own: &own, chosen: &chosen, variable: &variable, opening: None }.limit().map(|(it, _)| it)
        };
        let mut limit = without("");
        let limit_origin = if limit.as_ref().is_ok_and(|limit| limit.ending == Ending::Stop) {
            let origin = settings.off_switch();
            if origin.is_none() {
                limit = Err(Doubt::new("automatic compaction is switched off", "switch it on with /config"));
            }
            origin
        } else {
            let percent = settings.size(PERCENT).filter(|_| without(PERCENT) != limit);
            let variable = percent.or_else(|| settings.size(OVERRIDE)).map(|(_, origin)| origin);
            variable.or_else(|| settings.deciding_key(&model::Model::of(&chosen.model)))
        };
        let is_window_guessed = told.is_none() && window.is_some_and(|window| model::is_guessed(&chosen.model, window));
        Ok(InForce { limit, limit_origin, window, window_origin, is_window_guessed })
    }

    fn propose(&self, target: Target, site: &Site, view: &View<'_>) -> Result<Proposal> {
        if view.draft.is_some_and(|(_, file)| !file.body().trim().is_empty() && accepted(&file.bytes()).is_null()) {
            let message = format!("it ignores all of {}", view.env.show(&site.path));
            return Err(hinted(message, "`ctx doctor` says what to correct there"));
        }
        Ok(match target {
            Target::Limit(tokens) => Settings::of(view).for_a_limit(tokens, site),
            Target::Window(tokens) => Settings::of(view).for_a_window(tokens, site),
        })
    }

    fn confirm(&self, program: &Path, _site: &Site, view: &View<'_>, expected: &InForce) -> Result<Confirmation> {
        let settings = Settings::of(view);
        let users = self.main_file(Scope::User, view.env, view.project);
        let files = [&expected.limit_origin, &expected.window_origin].into_iter().flatten().map(|it| it.file.clone());
        let mut files = files.chain(settings.variable(OUTPUT).map(|(_, origin)| origin.file));
        let is_unread = !control::is_trusted(view.project, view.env) && files.any(|it| it.is_some() && it != users);
        // The host's figure leaves a percentage out.
        let is_comparable = expected.window.is_some() && !is_unread && settings.size(PERCENT).is_none();
        let Some(limit) = expected.limit.as_ref().ok().filter(|it| is_comparable && it.ending != Ending::Stop) else {
            return Ok(Confirmation::CannotSay);
        };
        let name = view.model.name.clone().filter(|name| name == ANOTHER_MODEL).or_else(|| settings.model_name());
        Ok(match ask(program, view, with_model(name.as_deref()))?.auto_compact_threshold {
            Some(threshold) if threshold == limit.tokens => Confirmation::Agrees,
            Some(threshold) => Confirmation::Differs(format!("it would compact at {}", text::tokens(threshold))),
            None => Confirmation::Differs("it would not compact at all".to_owned()),
        })
    }
}
