//! What `ctx limit` is asked to do.

use crate::text;

/// What the user asks of a host, in tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Compact at this size.
    Limit(u64),
    /// The model holds this much.
    Window(u64),
}

impl Target {
    /// Its name in a receipt, such as `limit:250000`.
    pub fn item(self) -> String {
        match self {
            Self::Limit(tokens) => format!("limit:{tokens}"),
            Self::Window(tokens) => format!("window:{tokens}"),
        }
    }

    pub fn of_item(item: &str) -> Option<Self> {
        match item.split_once(':')? {
            ("limit", tokens) => tokens.parse().ok().map(Self::Limit),
            ("window", tokens) => tokens.parse().ok().map(Self::Window),
            _ => None,
        }
    }

    pub fn tokens(self) -> u64 {
        let (Self::Limit(tokens) | Self::Window(tokens)) = self;
        tokens
    }

    pub fn with_tokens(self, tokens: u64) -> Self {
        match self {
            Self::Limit(_) => Self::Limit(tokens),
            Self::Window(_) => Self::Window(tokens),
        }
    }

    /// "a limit of 250k"
    pub fn describe(self) -> String {
        let noun = if matches!(self, Self::Limit(_)) { "limit" } else { "window" };
        format!("a {noun} of {}", self.size())
    }

    /// As it was typed: a server's 32768 is not 33k.
    fn size(self) -> String {
        let tokens = self.tokens();
        if tokens.is_multiple_of(1000) { text::tokens(tokens) } else { tokens.to_string() }
    }

    /// The command that sets it.
    pub fn command(self) -> String {
        let flag = if matches!(self, Self::Limit(_)) { "" } else { "--window " };
        format!("ctx limit {flag}{}", self.size())
    }
}
