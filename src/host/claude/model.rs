//! Which model an id stands for, how it counts text, and where Claude Code compacts it by default.

use crate::budget::entry::USUAL_BYTES_PER_TOKEN;
use crate::host::Facts;
use crate::host::window::is_well_known;

const STANDARD_WINDOW: u64 = 200_000;
/// Recent million-token models compact as if their window were this.
pub const DEFAULT_WINDOW: u64 = 400_000;

/// Where the host compacts in the smallest window that it lets a setting choose.
const SMALLEST_THRESHOLD: u64 = 67_000;

type Version = (u8, u8);

/// The models that 2.1.358 gives its default window. It takes their unreleased neighbours for strangers.
const WITH_DEFAULT_WINDOW: [(&str, &[Version]); 5] = [
    ("opus", &[(4, 7), (4, 8), (5, 0), (5, 5), (5, 6)]),
    ("sonnet", &[(5, 0), (5, 5), (5, 6)]),
    ("haiku", &[(5, 5)]),
    ("fable", &[(5, 0), (5, 1), (5, 2)]),
    ("mythos", &[(5, 0)]),
];

/// Two spellings of one model are equal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Model {
    Claude { family: &'static str, version: Version },
    Other(String),
}

/// What the host does with a model when no window is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Habit {
    /// Compacts only when the API refuses a request.
    OnRefusal,
    WholeWindow,
    DefaultWindow,
    /// Not Anthropic's, by its name. The host uses the whole window.
    Foreign,
    /// It may be one that a newer host, or the provider, knows better.
    Unplaced,
}

impl Model {
    pub fn of(id: &str) -> Self {
        let id = id.trim().to_lowercase();
        let id = id.trim_end_matches("[1m]");
        Self::parse(id).unwrap_or_else(|| Self::Other(id.to_owned()))
    }

    fn parse(id: &str) -> Option<Self> {
        let parts: Vec<_> = id.split_once("claude-")?.1.split(['-', '.', '@', ':']).collect();
        let family = |part: &str| WITH_DEFAULT_WINDOW.iter().map(|(name, _)| *name).find(|name| *name == part);
        // A date is too large to be taken for one.
        let number = |index: usize| parts.get(index)?.parse::<u8>().ok();
        if let Some(family) = family(parts[0]) {
            return Some(Self::Claude { family, version: (number(1)?, number(2).unwrap_or(0)) });
        }
        // Up to the third generation the version came first.
        let version = (number(0).filter(|major| *major == 3)?, number(1).unwrap_or(0));
        Some(Self::Claude { family: parts.iter().find_map(|part| family(part))?, version })
    }

    /// Whether `alias` could be a name for it. Which model an alias means depends on the host's version and account.
    pub fn may_be(&self, alias: &Self) -> bool {
        let (Self::Claude { family, .. }, Self::Other(alias)) = (self, alias) else { return false };
        alias == family || ["best", "default", "opusplan"].contains(&alias.as_str())
    }

    pub fn habit(&self, window: u64) -> Habit {
        let has_default = |family, version| {
            WITH_DEFAULT_WINDOW.iter().any(|(name, versions)| *name == family && versions.contains(version))
        };
        match self {
            Self::Claude { version, .. } if *version < (4, 6) => Habit::OnRefusal,
            Self::Claude { version: (4, 6), .. } if window > STANDARD_WINDOW => Habit::OnRefusal,
            _ if window <= DEFAULT_WINDOW => Habit::WholeWindow,
            Self::Claude { family, version } if has_default(*family, version) => Habit::DefaultWindow,
            Self::Other(id) if !id.contains("claude") && !id.starts_with("arn:") => Habit::Foreign,
            _ => Habit::Unplaced,
        }
    }

    /// A compaction before this size had some other cause than the window. Another maker's model may hold very little.
    pub fn earliest_compaction(&self) -> u64 {
        if matches!(self, Self::Claude { .. }) { SMALLEST_THRESHOLD } else { 0 }
    }

    /// The longest answer, where that is less than the host would keep room for.
    pub fn longest_output(&self) -> Option<u64> {
        match self {
            Self::Claude { version: (3, 0), .. } => Some(4096),
            Self::Claude { version: (3, 5), .. } => Some(8192),
            _ => None,
        }
    }
}

/// Whether `window` is only what the host assumes of any model that it does not know. `[1m]` is the user's word for it.
pub fn is_guessed(id: &str, window: u64) -> bool {
    let is_known = is_well_known(id) || matches!(Model::of(id), Model::Claude { .. }) || id.starts_with("arn:");
    !is_known && !id.to_lowercase().ends_with("[1m]") && [STANDARD_WINDOW, 1_000_000].contains(&window)
}

/// `docs/internals/notices.md` has the measurements.
pub fn bytes_per_token(facts: &Facts) -> f64 {
    let version = |id: &String| match Model::of(id) {
        Model::Claude { version, .. } => Some(version),
        Model::Other(_) => None,
    };
    // A hook may name no model, or an alias of a gateway's. A response names the one that answered.
    match [&facts.model, &facts.answered_by].into_iter().flatten().find_map(version) {
        Some(version) if version < (4, 7) => 3.0,
        Some((4, 7)) => 2.6,
        Some(_) => 2.4,
        None => USUAL_BYTES_PER_TOKEN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_that_the_host_takes_for_one_model_are_equal() {
        let opus = Model::of("claude-opus-4-8");
        for id in ["anthropic/claude-opus-4.8", "us.anthropic.claude-opus-4-8-v1:0", "Claude-Opus-4-8[1m]"] {
            assert_eq!(Model::of(id), opus, "{id}");
        }
        for id in ["opus-4-8", "claude-4.8-opus", "claude-opus-4", "claude-sonnet-4-8"] {
            assert_ne!(Model::of(id), opus, "{id}");
        }
        assert_eq!(Model::of("claude-opus-4-20250514"), Model::of("claude-opus-4-0"));
        assert_eq!(Model::of("claude-3-5-haiku@20241022"), Model::Claude { family: "haiku", version: (3, 5) });
    }
}
