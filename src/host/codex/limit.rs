//! Where Codex compacts, and where it cuts a tool's result.

use anyhow::Result;
use toml_edit::Item;

use super::catalog::Model;
use super::config::{self, Config};
use super::{CodexFacts, HOSTS_BYTES_PER_TOKEN, keys};
use crate::budget::id::fingerprint;
use crate::budget::limit::{Doubt, Ending, Limit, Source};
use crate::host::{LimitVerdict, Situation};

/// With its token budget on, Codex reminds the model itself from this far before the limit.
const OWN_REMINDER: u64 = 6144;
/// The window that Codex reports for a model that it does not know.
const FALLBACK_WINDOW: u64 = 258_400;
/// The most that a code-mode script passes on to the model, from all of its tools together.
pub const SCRIPT_BYTES: u64 = 40_000;

pub fn verdict(window: u64, own: &CodexFacts, config: &Config, situation: &Situation<'_>) -> Result<LimitVerdict> {
    let model = Model::named(situation.facts.model.as_deref(), config, situation.env)?;
    let provider = config.get(keys::PROVIDER).and_then(Item::as_str).unwrap_or_default();
    let address = config.at(&["model_providers", provider, "base_url"]).or_else(|| config.get("openai_base_url"));
    let settings = fingerprint(format!("{provider} {:?}", address.and_then(Item::as_str)).as_bytes());
    let is_told =
        model.is_in_a_catalog() || config.get(keys::WINDOW).is_some_and(|it| it.as_integer() >= Some(window as i64));
    let is_window_guessed = window == FALLBACK_WINDOW && !is_told && situation.facts.may_be_local();
    let blank = LimitVerdict { is_window_guessed, settings, ..LimitVerdict::default() };
    let in_doubt = |doubt| Ok(LimitVerdict { doubt: Some(doubt), ..blank.clone() });

    if own.launch.is_unknown {
        let why = "ctx cannot read the flags that Codex was started with, which may set its limit";
        return in_doubt(Doubt::new(why, Doubt::SET_LIMIT));
    }
    let tokens = match threshold(window, &model, config)? {
        Ok(tokens) => tokens,
        Err(doubt) => return in_doubt(doubt),
    };
    let Some(surcharge) = own.reasoning.surcharge(tokens) else {
        let why = "ctx cannot tell how much Codex adds for the reasoning of earlier turns";
        return in_doubt(Doubt::new(why, "wait for one automatic compaction"));
    };
    let used = situation.ledger.tokens().unwrap_or(0).saturating_add(surcharge);
    let after_turn = after_turn(window, config)?;
    let limit = match after_turn.filter(|lower| *lower < tokens && used < *lower) {
        Some(lower) => Limit::new(lower, Source::Rule, Ending::CompactionAtNextPrompt),
        None => Limit::new(tokens, Source::Rule, Ending::Compaction),
    };

    let reminds = own.has_own_reminder || keys::TOKEN_BUDGET.iter().any(|key| config.switch(key) == Some(true));
    // ctx has counted each of a script's results, and the model will not get them all.
    let script_bytes = SCRIPT_BYTES.min(result_bytes(&model, config));
    let is_overcounted = own.turn.script_bytes.is_some_and(|bytes| bytes > script_bytes + tokens / 100);
    let is_quiet = (reminds && used.saturating_add(OWN_REMINDER) >= tokens) || is_overcounted;
    Ok(LimitVerdict { limit: Some(limit), is_quiet, surcharge, ..blank })
}

/// The size from which Codex also compacts at the end of a turn.
pub fn after_turn(window: u64, config: &Config) -> Result<Option<u64>> {
    Ok(config.number(keys::AFTER_TURN)?.map(|percent| window.saturating_mul(percent) / 100))
}

pub fn threshold(window: u64, model: &Model, config: &Config) -> Result<Result<u64, Doubt>> {
    let in_doubt = |key: &str, what: &str| {
        let remedy = format!("remove `{key}`, or run `ctx config set providers.context.limit <tokens>`");
        Ok(Err(Doubt::new(format!("Codex's `{key}` {what}"), remedy)))
    };
    if config.number(keys::IN_BACKGROUND)?.is_some_and(|percent| percent > 0) {
        return in_doubt(keys::IN_BACKGROUND, "makes it compact at a point that ctx does not know");
    }
    let chosen = config.number(keys::LIMIT)?.or(model.auto_compact_token_limit);
    if chosen == Some(0) {
        return in_doubt(keys::LIMIT, "is zero");
    }
    // The reported window is a share of the model's, and compaction comes at 90% of the model's.
    let usual = (window.saturating_mul(90) / model.effective_context_window_percent.max(1)).min(window);
    match (config.get(keys::LIMIT_SCOPE).map_or(Some("total"), Item::as_str), chosen) {
        (Some("total"), _) => Ok(Ok(chosen.map_or(usual, |tokens| tokens.min(usual)))),
        (Some("body_after_prefix"), None) => Ok(Ok(window)),
        (Some("body_after_prefix"), Some(_)) => {
            in_doubt(keys::LIMIT_SCOPE, "counts from a size that it does not record")
        }
        _ => Err(config::not_understood(keys::LIMIT_SCOPE)),
    }
}

/// The most of one result that the model gets. Codex allows a fifth on top of the limit.
pub fn result_bytes(model: &Model, config: &Config) -> u64 {
    let chosen = config.number(keys::OUTPUT_LIMIT).ok().flatten();
    let bytes = chosen.map_or(model.output_bytes(), |tokens| tokens.saturating_mul(HOSTS_BYTES_PER_TOKEN));
    bytes.saturating_add(bytes / 5)
}
