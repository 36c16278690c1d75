//! The facts behind Claude Code's compaction rule, and how each is learnt.

use serde::{Deserialize, Serialize};

use super::agents;
use super::chosen::{Chosen, Layer};
use super::launch::Launch;
use crate::budget::limit::Doubt;
use crate::env::Env;
use crate::host::claude::PROFILE;
use crate::host::claude::model::Model;
use crate::host::claude::plugin::bridge::{Compaction, Told};
use crate::host::claude::process::Arguments;
use crate::host::{Event, Facts, Kind, News};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaudeFacts {
    /// The host is new enough to tell hooks the window. Older ones follow other rules.
    #[serde(rename = "is_modern")]
    pub reports_window: bool,
    /// What the bridge says about compaction.
    #[serde(flatten)]
    pub told: Compaction,
    /// What the settings that the bridge passed on come to. They are the ones that the host really uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told_settings: Option<Chosen>,
    /// The least and the most that the status line's percentage can be a share of.
    #[serde(rename = "divisor")]
    pub implied_window: Option<(u64, u64)>,
    /// The size at the last resume or change of model. The host chooses its window anew at the next response.
    pub reopened_at: Option<u64>,
    /// The model may have changed since the conversation began.
    pub is_switched: bool,
    #[serde(flatten)]
    pub launch: Launch,
    /// The window in a subagent's definition, once that has been looked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_window: Option<Result<Option<u64>, Doubt>>,
}

pub fn learn(facts: &mut Facts, news: News<'_>, env: &Env) {
    let mut own: ClaudeFacts = facts.private();
    match news {
        News::Started => own.note_launch(facts, env),
        News::Resumed { size } => {
            own.reopened_at = size;
            own.note_launch(facts, env);
        }
        News::Parent(parent) => own.launch = parent.private::<ClaudeFacts>().launch,
        News::OtherModel { size } => {
            own.forget_the_model();
            (own.is_switched, own.reopened_at, own.implied_window) = (true, size, None);
        }
        News::Tick(tick) => {
            // Until its next response the host divides by the whole window, whatever it will use after.
            own.implied_window = tick.implied_window.filter(|_| tick.input != own.reopened_at);
            own.reports_window |= tick.reports_window;
        }
        News::Event(event) => own.note_event(event, facts, env),
    }
    facts.set_private(own);
}

impl ClaudeFacts {
    fn forget_the_model(&mut self) {
        (self.told, self.told_settings) = Default::default();
    }

    fn note_launch(&mut self, facts: &mut Facts, env: &Env) {
        let arguments = Arguments::of_the_host(env);
        self.launch = Launch::of_a_process(arguments.as_ref(), env);
        self.implied_window = None;
        // A resumed conversation keeps its model, unless the command line names another.
        let is_another = |arguments: &Arguments| {
            arguments.value("--model").zip(facts.model.as_deref()).is_some_and(|(named, known)| named != known)
        };
        // A process that the host did not name may be a wrapper, whose command line proves nothing.
        let is_named = PROFILE.pid_variable.is_some_and(|variable| env.var(variable).is_some());
        if !is_named || arguments.as_ref().is_none_or(is_another) {
            self.is_switched |= facts.model.is_some();
            (facts.model, facts.window) = (None, None);
            self.forget_the_model();
        }
    }

    fn note_event(&mut self, event: &Event, facts: &Facts, env: &Env) {
        self.reports_window |= event.window.is_some();
        if matches!(event.kind, Kind::Start { .. }) {
            self.launch.note_files(&event.project, env);
        }
        let told = event.figures.as_ref().and_then(|figures| Told::deserialize(&figures.private).ok());
        let (told, id) = (told.unwrap_or_default(), facts.model.as_deref().unwrap_or_default());
        self.told_settings =
            told.settings.map(|files| Chosen::among(&files.iter().map(Layer::of).collect::<Vec<_>>(), id));
        self.told = match told.main {
            // The host has figures for the main agent alone. They hold for a subagent with the same model.
            Some(main) if Model::of(&main.model) == Model::of(id) && event.window == Some(main.window) => {
                main.compaction
            }
            Some(main) => Compaction { auto_compact: main.compaction.auto_compact, ..Compaction::default() },
            None => told.compaction,
        };
        if let Some(kind) = event.agent_type.as_ref().filter(|_| event.agent.is_some()) {
            self.agent_window.get_or_insert_with(|| agents::window_of(kind, &self.launch, &event.project, env));
        }
    }
}
