//! Where 100% is: what the host's rule says, corrected by what the conversation has shown.

use serde::{Deserialize, Serialize};

use super::ledger::Ledger;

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

impl Limit {
    pub fn new(tokens: u64, source: Source, ending: Ending) -> Self {
        Self { tokens, source, ending }
    }

    /// The limit in the light of the ledger, or `None` if the ledger disproves it and offers no other.
    pub fn corrected(self, ledger: &Ledger) -> Option<Self> {
        let margin = |tokens: u64, percent: u64| tokens.saturating_add(tokens / 100 * percent);
        // One large result can carry a request past the limit; a second request there cannot happen.
        let is_passed = |tokens: u64| {
            ledger.survived > margin(tokens, 1) || ledger.step().is_some_and(|step| step.input > margin(tokens, 10))
        };
        let is_early = |at: u64| self.source != Source::Module && margin(at, 5) < self.tokens;
        match ledger.compacted_at.filter(|&at| (is_early(at) || is_passed(self.tokens)) && !is_passed(at)) {
            Some(at) => Some(Self::new(at, Source::Compaction, Ending::Compaction)),
            None => (!is_passed(self.tokens)).then_some(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corrected(survived: u64, compacted_at: Option<u64>) -> Option<u64> {
        let mut ledger = Ledger::default();
        (ledger.survived, ledger.compacted_at) = (survived, compacted_at);
        Limit::new(367_000, Source::Default, Ending::Compaction).corrected(&ledger).map(|limit| limit.tokens)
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
