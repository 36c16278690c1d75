//! How pi is told where to compact, which is by a reserve for one model, and how much that model holds.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::folder;
use super::limit::{FALLBACK_WINDOW, Listed, MODELS, Rule, USUAL_RESERVE};
use crate::budget::limit::{Doubt, Ending};
use crate::env::Env;
use crate::error::hinted;
use crate::fs::{resolve, settings};
use crate::host::json_hooks::Setting;
use crate::host::limit_setting::{InForce, LimitSetting, Model, Origin, Proposal, Target, View};
use crate::host::{Scope, Site};
use crate::jsonc::{Document, child};
use crate::text::{self, printable};

const SETTINGS: &str = "settings.json";
const RESERVE: &str = "reserveTokens";
/// How much of the conversation's end a compaction leaves in place.
const KEPT: &str = "keepRecentTokens";
const USUALLY_KEPT: u64 = 20_000;
const NAME_THE_MODEL: &str = "have one conversation with it in this folder, or set its default model";

pub struct Files;

/// The settings files in force, the strongest first.
struct Settings(Vec<(PathBuf, Document)>);

impl Settings {
    fn load(view: &View<'_>) -> Result<Self> {
        let own = folder(view.env).join(SETTINGS);
        let mut files = vec![(own.clone(), view.read(&own)?.unwrap_or_default())];
        let decisions = settings::peek(&own.with_file_name("trust.json")).unwrap_or_default();
        let decision = |folder: &Path| decisions.get(&child("", folder.display()))?.as_bool();
        let by_default = files[0].1.get_str("/defaultProjectTrust") == Some("always");
        if resolve(view.project).ancestors().find_map(decision).unwrap_or(by_default) {
            let projects = view.project.join(".pi").join(SETTINGS);
            files.insert(0, (projects.clone(), view.read(&projects)?.unwrap_or_default()));
        }
        Ok(Self(files))
    }

    fn get(&self, pointer: &str) -> Option<(&Value, Origin)> {
        self.0.iter().find_map(|(path, file)| Some((file.get(pointer)?, Origin::key(pointer, path))))
    }
}

/// The model in a view, with what the files say of it.
struct Limits<'a> {
    view: &'a View<'a>,
    name: &'a str,
    settings: Settings,
    models: Document,
    listed: Listed,
}

impl<'a> Limits<'a> {
    fn of(view: &'a View<'a>) -> Result<Option<Self>> {
        let Some(name) = view.model.name.as_deref() else { return Ok(None) };
        let Some((provider, id)) = name.split_once('/') else { return Ok(None) };
        let models = view.read(&folder(view.env).join(MODELS))?.unwrap_or_default();
        let listed = Listed::find(&models, provider, id);
        Ok(Some(Self { view, name, settings: Settings::load(view)?, models, listed }))
    }

    fn own_pointer(&self, key: &str) -> String {
        child(&child("/compaction/modelOverrides", self.name), key)
    }

    /// The model's own value in any file wins over the one for all models.
    fn get(&self, key: &str) -> Option<(u64, Origin)> {
        let found = self.settings.get(&self.own_pointer(key)).or_else(|| self.settings.get(&child("/compaction", key)));
        found.and_then(|(value, origin)| Some((value.as_u64()?, origin)))
    }

    fn tokens(&self, key: &str) -> Option<u64> {
        self.get(key).map(|(tokens, _)| tokens)
    }

    fn in_force(&self) -> InForce {
        let Listed { is_own, pointer, window: told } = &self.listed;
        let window = told.or(if *is_own { Some(FALLBACK_WINDOW) } else { self.view.model.window });
        let switch = self.settings.get("/compaction/enabled").filter(|(value, _)| **value == false);
        let rule = Rule { reserve: self.tokens(RESERVE), is_compaction_off: switch.is_some(), ..Rule::default() };
        let unknown = || {
            let remedy = "have one conversation with it in this folder, or run `ctx limit --window SIZE`";
            Doubt::new("it says how much its model holds only in a conversation", remedy)
        };
        InForce {
            limit: window.ok_or_else(unknown).and_then(|window| rule.limit(window)),
            limit_origin: switch.map(|(_, origin)| origin).or(self.get(RESERVE).map(|(_, origin)| origin)),
            window,
            window_origin: told.map(|_| Origin::key(pointer, &folder(self.view.env).join(MODELS))),
            is_window_guessed: *is_own && told.is_none(),
        }
    }

    fn for_a_limit(&self, tokens: u64) -> Result<Vec<Setting>> {
        let now = self.in_force();
        let limit = now.limit.map_err(|doubt| hinted(doubt.why, doubt.remedy))?;
        if limit.tokens <= tokens && limit.ending != Ending::Stop {
            return Ok(Vec::new());
        }
        let reserve = now.window.unwrap_or(0).saturating_sub(tokens);
        let mut settings = vec![Setting::new(self.own_pointer(RESERVE), reserve)];
        // pi does not compact while all of the conversation would be kept.
        if self.tokens(KEPT).unwrap_or(USUALLY_KEPT) > tokens / 2 {
            settings.push(Setting::new(self.own_pointer(KEPT), tokens / 4));
        }
        Ok(settings)
    }

    fn for_a_window(&self, window: u64) -> Result<Vec<Setting>> {
        let reserve = self.tokens(RESERVE).unwrap_or(USUAL_RESERVE);
        let kept = self.tokens(KEPT).unwrap_or(USUALLY_KEPT);
        if window.saturating_sub(reserve) < kept.saturating_add(kept / 2) {
            let [reserve, kept] = [reserve, kept].map(text::tokens);
            return Err(hinted(
                format!(
                    "it keeps {reserve} in reserve and the last {kept} through a compaction, which is too much for that window"
                ),
                format!(
                    "set `compaction.{RESERVE}` to {} and `compaction.{KEPT}` to {} in {}, and undo any limit",
                    window / 8,
                    window / 4,
                    self.view.env.show(&folder(self.view.env).join(SETTINGS)),
                ),
            ));
        }
        Ok(vec![Setting::new(&self.listed.pointer, window).tied_by(&["id"], &self.models)])
    }
}

impl LimitSetting for Files {
    fn file(&self, scope: Scope, env: &Env, _project: &Path) -> Option<PathBuf> {
        (scope == Scope::User).then(|| folder(env).join(SETTINGS))
    }

    fn window_file(&self, file: PathBuf) -> PathBuf {
        file.with_file_name(MODELS)
    }

    fn side_files(&self) -> &'static [&'static str] {
        &[SETTINGS, MODELS]
    }

    fn usual_start_tokens(&self) -> u64 {
        2000
    }

    fn model(&self, _program: Option<&Path>, view: &View<'_>) -> Model {
        let by_default = Settings::load(view).ok().and_then(|settings| {
            let [provider, id] = ["/defaultProvider", "/defaultModel"].map(|key| settings.get(key)?.0.as_str());
            Some(format!("{}/{}", provider?, id?))
        });
        let provider = Rule::deserialize(&view.model.private).unwrap_or_default().provider;
        let last = view.model.name.as_ref().map(|id| format!("{provider}/{id}"));
        let name = by_default.or_else(|| last.clone());
        Model { window: view.model.window.filter(|_| name == last), name, ..Model::default() }
    }

    fn in_force(&self, view: &View<'_>) -> Result<InForce> {
        let unnamed = || Doubt::new("its limit depends on the model, and its settings name none", NAME_THE_MODEL);
        Ok(Limits::of(view)?.map_or_else(|| unnamed().into(), |limits| limits.in_force()))
    }

    fn propose(&self, target: Target, _site: &Site, view: &View<'_>) -> Result<Proposal> {
        let Some(limits) = Limits::of(view)? else {
            return Ok(Proposal::Nothing(format!("it has this only for each model, so first {NAME_THE_MODEL}")));
        };
        let name = printable(limits.name);
        let settings = match target {
            Target::Limit(tokens) => limits.for_a_limit(tokens)?,
            Target::Window(_) if !limits.listed.is_own => {
                return Ok(Proposal::Nothing(format!("{name} is not defined in its {MODELS}, so it knows that model")));
            }
            Target::Window(tokens) => limits.for_a_window(tokens)?,
        };
        Ok(Proposal::for_one_model(settings, &name))
    }
}
