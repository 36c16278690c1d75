//! From a record and the user's choices to a budget.

use crate::budget::Budget;
use crate::budget::limit::{Ending, Limit, Source};
use crate::config::{Basis, Config};
use crate::state::Record;

/// `None` if the record has no reading.
pub fn budget(record: &Record, config: &Config) -> Option<Budget> {
    let (context, window) = (&config.providers.context, record.facts.window);
    let tokens = record.exact_tokens.or_else(|| record.ledger.tokens())?;
    let ending = record.rule.limit.map_or(Ending::Compaction, |limit| limit.ending);
    // A limit that was set for a larger model cannot be this one's.
    let chosen = context.limit.filter(|limit| window.is_none_or(|window| *limit <= window));
    let limit = match (context.basis, chosen) {
        (Basis::Window, _) => {
            window.filter(|size| tokens <= *size).map(|size| Limit::new(size, Source::Window, ending))
        }
        (Basis::Compaction, Some(chosen)) => Some(Limit::new(chosen, Source::Config, ending)),
        (Basis::Compaction, None) => record.rule.limit.and_then(|limit| limit.corrected(&record.ledger)),
    };
    Some(Budget { tokens, limit, tokens_per_call: record.ledger.tokens_per_call() })
}
