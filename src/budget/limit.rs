//! Where 100% is: what the host's rule says, corrected by what the conversation has shown.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// `providers.context.limit`.
    Config,
    /// The whole window, by the user's choice.
    Window,
    /// The host's own figure.
    Module,
    /// The host's rule, applied to its settings.
    Rule,
    /// The host's rule, with a default that an account can change.
    Default,
    /// Worked out from the status line's percentage.
    StatusLine,
    /// Where this conversation was last compacted.
    Compaction,
}

impl Source {
    pub fn is_inferred(self) -> bool {
        matches!(self, Self::Default | Self::StatusLine | Self::Compaction)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Config => "your `limit` setting",
            Self::Window => "the model's whole window",
            Self::Module => "the host, through the plugin",
            Self::Rule => "the host's rule and settings",
            Self::Default => "the host's usual default",
            Self::StatusLine => "the status line's percentage",
            Self::Compaction => "the last compaction",
        }
    }
}

/// What happens at the limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Compaction,
    /// The host compacts only when the user next writes, and runs on until then.
    CompactionAtNextPrompt,
    /// The host refuses the next request.
    Stop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub tokens: u64,
    pub source: Source,
    pub ending: Ending,
}

/// What a conversation has shown about where the host compacts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The largest request that was followed by another, with no compaction between.
    #[serde(rename = "survived")]
    largest_uncompacted: u64,
    /// The same before the latest response, which may turn out to be the request for a summary.
    #[serde(rename = "survived_earlier")]
    largest_before_latest: u64,
    /// The size at the latest automatic compaction.
    compacted_at: Option<u64>,
}

impl Evidence {
    pub fn note_response(&mut self) {
        self.largest_before_latest = self.largest_uncompacted;
    }

    pub fn note_uncompacted(&mut self, size: u64) {
        self.largest_uncompacted = self.largest_uncompacted.max(size);
    }

    pub fn note_compaction(&mut self, automatic_at: Option<u64>) {
        match automatic_at {
            Some(_) => self.compacted_at = automatic_at,
            None => self.largest_uncompacted = self.largest_before_latest,
        }
    }
}

impl Limit {
    pub fn new(tokens: u64, source: Source, ending: Ending) -> Self {
        Self { tokens, source, ending }
    }

    /// The limit in the light of `evidence` and of the `latest` request's size, or `None` if they disprove it.
    pub fn corrected(self, evidence: Evidence, latest: Option<u64>) -> Option<Self> {
        let margin = |tokens: u64, percent: u64| tokens.saturating_add(tokens / 100 * percent);
        // One large result can carry a request past the limit; a second request there cannot happen.
        let is_passed =
            |tokens: u64| evidence.largest_uncompacted > margin(tokens, 1) || latest > Some(margin(tokens, 10));
        let is_early = |at: u64| self.source != Source::Module && margin(at, 5) < self.tokens;
        match evidence.compacted_at.filter(|&at| (is_early(at) || is_passed(self.tokens)) && !is_passed(at)) {
            Some(at) => Some(Self::new(at, Source::Compaction, Ending::Compaction)),
            None => (!is_passed(self.tokens)).then_some(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corrected(largest_uncompacted: u64, compacted_at: Option<u64>) -> Option<u64> {
        let evidence = Evidence { largest_uncompacted, compacted_at, ..Evidence::default() };
        Limit::new(367_000, Source::Default, Ending::Compaction).corrected(evidence, None).map(|limit| limit.tokens)
    }

    #[test]
    fn observations_outrank_the_rule() {
        assert_eq!(corrected(360_000, Some(371_000)), Some(367_000));
        assert_eq!(corrected(260_000, Some(267_500)), Some(267_500));
        assert_eq!(corrected(400_000, None), None);
        assert_eq!(corrected(460_000, Some(467_200)), Some(467_200));
        assert_eq!(corrected(300_000, Some(100_000)), Some(367_000));
    }
}
