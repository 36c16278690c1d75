//! Shares the growth that the API charged for among the things that caused it.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::budget::entry::TextKind;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The first request.
    Start,
    /// What the model wrote, its tools' inputs included.
    Output,
    Tool(String),
    Prompts,
    Attachments,
    Notices,
    /// Growth that nothing in the transcript accounts for.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StartPart {
    SystemPrompt,
    ToolSchemas,
    ToolNames,
    McpInstructions,
    Skills,
    Agents,
    Memory,
    Prompt,
    Notices,
    /// The rest, which includes every part that the transcript does not record.
    Other,
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = match self {
            Self::Start => "start",
            Self::Output => "output",
            Self::Tool(name) => return serializer.collect_str(&format_args!("tool:{name}")),
            Self::Prompts => "prompts",
            Self::Attachments => "attachments",
            Self::Notices => "notices",
            Self::Other => "other",
        };
        serializer.serialize_str(name)
    }
}

impl From<TextKind> for StartPart {
    fn from(kind: TextKind) -> Self {
        match kind {
            TextKind::Prompt => Self::Prompt,
            TextKind::Skills => Self::Skills,
            TextKind::Agents => Self::Agents,
            TextKind::McpInstructions => Self::McpInstructions,
            TextKind::ToolNames => Self::ToolNames,
            TextKind::Memory => Self::Memory,
            TextKind::Attachment => Self::Other,
        }
    }
}

/// The parts always add up to the first request plus all growth.
#[derive(Debug, Default, Serialize)]
pub struct Breakdown {
    #[serde(rename = "breakdown")]
    pub parts: BTreeMap<Part, u64>,
    /// The first request, itemised.
    #[serde(rename = "start_breakdown")]
    pub start: BTreeMap<StartPart, u64>,
    /// Estimates that no request has been charged for yet, by the number of the response that they follow.
    #[serde(skip)]
    uncharged: BTreeMap<usize, BTreeMap<Part, u64>>,
}

impl Breakdown {
    pub fn total(&self) -> u64 {
        self.parts.values().sum()
    }

    pub fn of(&self, part: &Part) -> u64 {
        self.parts.get(part).copied().unwrap_or(0)
    }

    pub fn expect(&mut self, after_response: usize, part: Part, tokens: u64) {
        *self.uncharged.entry(after_response).or_default().entry(part).or_default() += tokens;
    }

    pub fn expect_at_start(&mut self, part: StartPart, tokens: u64) {
        *self.start.entry(part).or_default() += tokens;
    }

    pub fn charge_start(&mut self, tokens: u64) {
        self.start.remove(&StartPart::Other);
        let rest = share_out(tokens, &mut self.start);
        self.start.insert(StartPart::Other, rest);
        self.start.retain(|_, tokens| *tokens > 0);
        self.parts = [(Part::Start, tokens), (Part::Output, 0), (Part::Other, 0)].into();
        self.uncharged.remove(&0);
    }

    /// The request after `response` was larger by `growth`. The API counted `output` itself, so that comes first.
    pub fn charge(&mut self, response: usize, growth: u64, output: u64) {
        let (mut estimates, output) = (self.uncharged.remove(&response).unwrap_or_default(), output.min(growth));
        let rest = share_out(growth - output, &mut estimates);
        for (part, tokens) in estimates.into_iter().chain([(Part::Output, output), (Part::Other, rest)]) {
            *self.parts.entry(part).or_default() += tokens;
        }
    }
}

/// Scales `estimates` down if they come to more than was `charged`. Returns what they leave unexplained.
fn share_out<K>(charged: u64, estimates: &mut BTreeMap<K, u64>) -> u64 {
    let estimated: u64 = estimates.values().sum();
    if estimated > charged {
        for tokens in estimates.values_mut() {
            *tokens = (u128::from(*tokens) * u128::from(charged) / u128::from(estimated)) as u64;
        }
    }
    charged - estimates.values().sum::<u64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_never_exceed_the_charge_and_the_rest_is_other() {
        let (mut breakdown, read) = (Breakdown::default(), || Part::Tool("Read".into()));
        breakdown.charge_start(20_000);
        breakdown.expect(1, read(), 3000);
        breakdown.expect(1, Part::Prompts, 1000);
        breakdown.expect(2, read(), 500);
        breakdown.expect(3, read(), 9000);
        breakdown.charge(1, 2100, 100);
        breakdown.charge(2, 1000, 100);
        let parts = [Part::Output, read(), Part::Prompts, Part::Other].map(|part| breakdown.of(&part));
        assert_eq!((parts, breakdown.total()), ([200, 2000, 500, 400], 23_100));
    }
}
