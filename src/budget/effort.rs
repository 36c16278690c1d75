//! Effort modes: which level a conversation should run at.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Off,
    Adaptive,
    #[serde(rename = "planMode")]
    Planning,
}

/// From least to most.
const LEVELS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

impl Mode {
    pub const ALL: [Self; 3] = [Self::Off, Self::Adaptive, Self::Planning];

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Adaptive => "adaptive",
            Self::Planning => "planMode",
        }
    }

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    /// The level to use instead of the user's `own`, if any.
    pub fn level(self, own: &str, percent: Option<u64>, planning: bool) -> Option<&'static str> {
        let rank = |level: &str| LEVELS.iter().position(|known| *known == level);
        match self {
            Self::Off => None,
            Self::Planning => Some(if planning { "high" } else { "low" }),
            Self::Adaptive => {
                let ceiling = match percent? {
                    0..50 => return None,
                    50..70 => "medium",
                    70.. => "low",
                };
                (rank(ceiling) < rank(own)).then_some(ceiling)
            }
        }
    }

    /// How a notice shows the mode, with the level only when that is known to be in force.
    pub fn label(self, in_force: Option<&str>) -> Option<String> {
        let level =
            in_force.filter(|level| LEVELS.contains(level)).map(|level| format!("({level})")).unwrap_or_default();
        (self != Self::Off).then(|| format!("{}{level}", self.name()))
    }
}

/// What the host says about effort at an event.
#[derive(Debug, Clone, Default)]
pub struct Levels {
    /// That of the latest request.
    pub latest: Option<String>,
    /// The user's own.
    pub own: Option<String>,
    pub is_planning: bool,
}

impl Levels {
    /// A notice travels in the next request, so it names the latest request's level only if the next keeps it.
    pub fn label(&self, mode: Mode, percent: Option<u64>) -> Option<String> {
        let next = self.own.as_deref().map(|own| mode.level(own, percent, self.is_planning).unwrap_or(own));
        mode.label(next.filter(|next| self.latest.as_deref() == Some(next)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adaptive_only_ever_lowers() {
        let levels = |own| [49, 50, 69, 70].map(|percent| Mode::Adaptive.level(own, Some(percent), false));
        assert_eq!(levels("xhigh"), [None, Some("medium"), Some("medium"), Some("low")]);
        assert_eq!(levels("medium"), [None, None, None, Some("low")]);
        assert_eq!(levels("low"), [None; 4]);
        assert_eq!(levels("something new"), [None; 4]);
        assert_eq!(Mode::Adaptive.level("high", None, false), None);
    }
}
