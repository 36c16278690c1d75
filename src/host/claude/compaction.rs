//! Where Claude Code compacts. `scripts/e2e` checks each case against the real host.

use super::facts::ClaudeFacts;
use super::settings::{Layers, whole_number};
use crate::budget::limit::{Ending, Limit, Source};
use crate::budget::threshold::parse_tokens;
use crate::env::is_truthy;
use crate::host::Facts;
use crate::jsonc::child;

const MAX_OUTPUT_RESERVE: u64 = 20_000;
const COMPACTION_BUFFER: u64 = 13_000;
const REFUSAL_BUFFER: u64 = 3000;
const SMALLEST_WINDOW: u64 = 100_000;
/// A compaction before this had some other cause than the window.
pub const EARLIEST_COMPACTION: u64 = SMALLEST_WINDOW - MAX_OUTPUT_RESERVE - COMPACTION_BUFFER;
const STANDARD_WINDOW: u64 = 200_000;
/// Recent million-token models compact as if their window were this.
const DEFAULT_WINDOW: u64 = 400_000;

/// What the user has set, in variables, flags and settings.
#[derive(Debug, Default, Clone)]
pub struct Overrides {
    is_off: bool,
    window: Option<u64>,
    percent: Option<f64>,
    max_output: Option<u64>,
}

impl Overrides {
    pub fn from(settings: &Layers<'_>, facts: &Facts, own: &ClaudeFacts) -> Self {
        let size = |name| settings.variable(name).as_deref().and_then(parse_tokens);
        let is_set = |name| settings.variable(name).is_some_and(|value| is_truthy(&value));
        let model = facts.model.as_deref().unwrap_or_default().trim_end_matches("[1m]");
        // A model's own "auto" cancels the general setting, and the host drops a size out of range.
        let setting = settings
            .get(&child(&child("/modelSettings", model), "autoCompactWindow"))
            .or_else(|| settings.get("/autoCompactWindow"));
        let setting = setting.and_then(whole_number).filter(|size| (SMALLEST_WINDOW..=1_000_000).contains(size));
        let percent = settings
            .variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
            .and_then(|text| text.trim().trim_end_matches('%').parse().ok());
        Self {
            is_off: is_set("DISABLE_AUTO_COMPACT")
                || is_set("DISABLE_COMPACT")
                || own.compaction_flag.or_else(|| settings.get("/autoCompactEnabled")?.as_bool()) == Some(false),
            window: size("CLAUDE_CODE_AUTO_COMPACT_WINDOW").or(own.window_flag).or(setting),
            percent: percent.filter(|percent| *percent > 0.0 && *percent <= 100.0),
            max_output: size("CLAUDE_CODE_MAX_OUTPUT_TOKENS"),
        }
    }
}

/// What the host does with a model when no window is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Habit {
    /// Compacts only when the API refuses a request.
    OnRefusal,
    WholeWindow,
    DefaultWindow,
    Unknown,
}

/// `(4, 6)` for `us.anthropic.claude-sonnet-4-6[1m]`, `(3, 5)` for `claude-3-5-haiku-20241022`.
fn version(model: &str) -> Option<(u8, u8)> {
    let (_, name) = model.split_once("claude-")?;
    let mut numbers =
        name.split(['-', '[', '@']).skip_while(|part| part.parse::<u8>().is_err()).map_while(|part| part.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

fn habit(model: &str, window: u64) -> Habit {
    match version(model) {
        Some(version) if version < (4, 6) || (version == (4, 6) && window > STANDARD_WINDOW) => Habit::OnRefusal,
        Some(version) if version < (6, 0) && window > DEFAULT_WINDOW => Habit::DefaultWindow,
        _ if window > DEFAULT_WINDOW => Habit::Unknown,
        _ => Habit::WholeWindow,
    }
}

pub fn limit(facts: &Facts, own: &ClaudeFacts, overrides: &Overrides, first_input: Option<u64>) -> Option<Limit> {
    let whole = facts.window?;
    let habit = habit(facts.model.as_deref().unwrap_or_default(), whole);
    // Older hosts differ from this rule, and from each other, in every other case.
    if !own.reports_window && (habit != Habit::WholeWindow || overrides.window.is_some()) {
        return None;
    }
    let reserve = overrides.max_output.map_or(MAX_OUTPUT_RESERVE, |tokens| tokens.min(MAX_OUTPUT_RESERVE));
    if overrides.is_off {
        return Some(Limit::new(whole.checked_sub(reserve + REFUSAL_BUFFER)?, Source::Rule, Ending::Stop));
    }
    let compacting = |threshold: u64, source| {
        let share = overrides
            .percent
            .map_or(u64::MAX, |percent| ((threshold + COMPACTION_BUFFER) as f64 * percent / 100.0) as u64);
        Limit::new(threshold.min(share), source, Ending::Compaction)
    };
    let assumed = match (overrides.window, habit) {
        (Some(window), _) => Some((window.max(SMALLEST_WINDOW).min(whole), Source::Rule)),
        // The host widens its default, by an amount that it does not tell, for a conversation that opens large.
        (None, Habit::DefaultWindow) if overrides.percent.is_none() => {
            first_input.is_none_or(|tokens| tokens < STANDARD_WINDOW).then_some((DEFAULT_WINDOW, Source::Default))
        }
        (None, Habit::Unknown) => Some((whole, Source::Default)),
        (None, _) => Some((whole, Source::Rule)),
    };
    let window = match own.implied_window.filter(|_| own.reports_window) {
        Some((least, most)) if !assumed.is_some_and(|(window, _)| (least..=most).contains(&window)) => {
            roundest(least, most.min(whole)).map(|window| (window, Source::StatusLine))
        }
        _ => assumed,
    };
    if habit == Habit::OnRefusal && overrides.window.is_none() && window.is_some_and(|(window, _)| window == whole) {
        return Some(Limit::new(whole, Source::Rule, Ending::Compaction));
    }
    if let Some(threshold) = own.threshold {
        return Some(compacting(threshold, Source::Module));
    }
    let (window, source) = window?;
    Some(compacting(window.checked_sub(reserve + COMPACTION_BUFFER)?, source))
}

/// People choose round windows. A range that holds several equally round ones must be narrow to say anything.
fn roundest(least: u64, most: u64) -> Option<u64> {
    [100_000, 50_000, 10_000, 1000].into_iter().find_map(|unit| {
        let (first, last) = (least.div_ceil(unit) * unit, most / unit * unit);
        (first <= last).then(|| (first == last || (most - least) * 20 <= least).then_some(first.midpoint(last)))
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLION: u64 = 1_000_000;

    const RECENT: ClaudeFacts = ClaudeFacts {
        reports_window: true,
        threshold: None,
        implied_window: None,
        reopened_at: None,
        is_switched: false,
        window_flag: None,
        compaction_flag: None,
    };

    fn facts(model: &str, window: u64) -> Facts {
        let mut facts = Facts::default();
        facts.set_model(model, Some(window));
        facts
    }

    fn tokens(facts: &Facts, own: ClaudeFacts, overrides: &Overrides) -> Option<u64> {
        limit(facts, &own, overrides, Some(30_000)).map(|limit| limit.tokens)
    }

    #[test]
    fn the_limit_is_where_the_host_was_seen_to_compact() {
        let none = Overrides::default;
        let window = |tokens| Overrides { window: Some(tokens), ..none() };
        let percent = |percent| Overrides { percent: Some(percent), ..none() };
        for (model, whole, overrides, expected) in [
            ("claude-sonnet-4-6", 200_000, none(), 167_000),
            ("claude-opus-5-6", 200_000, none(), 167_000),
            ("claude-opus-5-6", MILLION, none(), 367_000),
            ("us.anthropic.claude-opus-4-7", MILLION, none(), 367_000),
            ("claude-sonnet-5", MILLION, none(), 367_000),
            ("my-gateway-model", MILLION, none(), 967_000),
            ("my-gateway-model", 150_000, none(), 117_000),
            ("claude-haiku-4-5-20251001", 200_000, none(), 200_000),
            ("claude-sonnet-4-6[1m]", MILLION, percent(50.0), MILLION),
            ("claude-haiku-4-5", 200_000, window(150_000), 117_000),
            ("claude-opus-5-6", MILLION, window(50_000), 67_000),
            ("claude-sonnet-4-6", 200_000, window(300_000), 167_000),
            ("claude-sonnet-4-6", 200_000, percent(50.0), 90_000),
            ("claude-sonnet-4-6", 200_000, percent(99.0), 167_000),
            ("claude-opus-5-6", MILLION, percent(50.0), 490_000),
            ("claude-sonnet-4-6", 200_000, Overrides { max_output: Some(8000), ..none() }, 179_000),
            ("claude-haiku-4-5", 200_000, Overrides { is_off: true, ..none() }, 177_000),
            ("claude-opus-5-6", MILLION, Overrides { is_off: true, ..window(300_000) }, 977_000),
        ] {
            assert_eq!(tokens(&facts(model, whole), RECENT, &overrides), Some(expected), "{model} {overrides:?}");
        }
    }

    #[test]
    fn the_status_line_corrects_a_default_or_withdraws_it() {
        let with = |range| {
            tokens(
                &facts("claude-opus-5-6", MILLION),
                ClaudeFacts { implied_window: Some(range), ..RECENT },
                &Overrides::default(),
            )
        };
        assert_eq!(with((380_000, 420_000)), Some(367_000));
        assert_eq!(with((285_000, 316_000)), Some(267_000));
        assert_eq!(with((940_000, 1_070_000)), Some(967_000));
        assert_eq!(with((800_000, 1_330_000)), None);
    }

    #[test]
    fn the_modules_threshold_still_gets_the_percentage_override() {
        let (facts, own) = (facts("claude-sonnet-4-6", 200_000), ClaudeFacts { threshold: Some(167_000), ..RECENT });
        assert_eq!(tokens(&facts, own, &Overrides { percent: Some(65.0), ..Overrides::default() }), Some(117_000));
    }

    #[test]
    fn what_cannot_be_known_is_absent() {
        assert_eq!(limit(&facts("claude-opus-5-6", MILLION), &RECENT, &Overrides::default(), Some(250_000)), None);
        assert_eq!(tokens(&facts("claude-opus-4-7", MILLION), ClaudeFacts::default(), &Overrides::default()), None);
        assert_eq!(tokens(&Facts::default(), RECENT, &Overrides::default()), None);
    }
}
