//! The facts behind Claude Code's compaction rule, and how each is learnt.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::settings::{accepted, whole_number};
use crate::budget::threshold::parse_tokens;
use crate::env::Env;
use crate::fs::allowance::{Allowance, Format};
use crate::host::{Facts, News};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaudeFacts {
    /// The host is new enough to tell hooks the window. Older ones follow other rules.
    #[serde(rename = "is_modern")]
    pub reports_window: bool,
    /// The bridge's figure for where compaction comes.
    pub threshold: Option<u64>,
    /// The least and the most that the status line's percentage can be a share of.
    #[serde(rename = "divisor")]
    pub implied_window: Option<(u64, u64)>,
    /// The size at the last resume or change of model. The host chooses its window anew at the next response.
    pub reopened_at: Option<u64>,
    /// The model may have changed since the conversation began.
    pub is_switched: bool,
    /// A compaction window, and whether to compact at all, from the host's command line.
    pub window_flag: Option<u64>,
    pub compaction_flag: Option<bool>,
}

pub fn learn(facts: &mut Facts, news: News<'_>, env: &Env) {
    let mut own: ClaudeFacts = facts.private();
    match news {
        News::Started => own.note_launch(facts, env),
        News::Resumed { size } => {
            own.reopened_at = size;
            own.note_launch(facts, env);
        }
        News::Parent(parent) => {
            let ClaudeFacts { window_flag, compaction_flag, .. } = parent.private();
            own = ClaudeFacts { window_flag, compaction_flag, ..own };
        }
        News::OtherModel { size } => {
            own = ClaudeFacts { is_switched: true, reopened_at: size, threshold: None, implied_window: None, ..own };
        }
        News::Tick(tick) => {
            // Until its next response the host divides by the whole window, whatever it will use after.
            own.implied_window = tick.implied_window.filter(|_| tick.input != own.reopened_at);
            own.reports_window |= tick.reports_window;
        }
        News::Event(event) => {
            own.reports_window |= event.window.is_some();
            own.threshold = event.figures.as_ref().and_then(|figures| figures.private.as_u64());
        }
    }
    facts.set_private(own);
}

impl ClaudeFacts {
    fn note_launch(&mut self, facts: &mut Facts, env: &Env) {
        let arguments = env.var("CLAUDE_PID").and_then(|pid| crate::platform::arguments_of(pid.parse().ok()?));
        let flag = |name: &str| {
            let mut words = arguments.as_ref()?.iter();
            let word = words.find(|word| word.split('=').next() == Some(name))?;
            word.split_once('=').map(|(_, value)| value).or_else(|| words.next().map(String::as_str))
        };
        let read = |given: &str| {
            let file = || {
                Allowance::for_a_repository()
                    .read(&super::project_folder(PathBuf::new(), env).join(given), Format::Json)
            };
            serde_json::from_str(given).ok().or_else(|| Some(accepted(&file().ok()??)))
        };
        let settings = flag("--settings").and_then(read).unwrap_or_default();
        self.window_flag =
            flag("--autocompact").and_then(parse_tokens).or_else(|| whole_number(&settings["autoCompactWindow"]));
        self.compaction_flag = settings["autoCompactEnabled"].as_bool();
        self.implied_window = None;
        // A resumed conversation keeps its model, unless the command line names another.
        if arguments.is_none()
            || flag("--model").zip(facts.model.as_deref()).is_some_and(|(named, known)| named != known)
        {
            self.is_switched |= facts.model.is_some();
            (facts.model, facts.window, self.threshold) = (None, None, None);
        }
    }
}
