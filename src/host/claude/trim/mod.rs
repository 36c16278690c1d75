//! What Claude Code loads before the first word, and the settings that switch parts of it off.

mod answers;
mod items;
mod mentions;
mod survey;

use anyhow::Result;

use super::Claude;
use crate::host::load::{Damaged, ItemKind, Load, Loader, Mentions, Question};

impl Loader for Claude {
    fn survey(&self, question: &Question<'_>) -> Result<Load> {
        survey::ask(question)
    }

    fn read_mentions(&self, line: &[u8]) -> Result<Mentions, Damaged> {
        mentions::read(line)
    }
}

/// The host spells a server's name in several ways, which differ in their punctuation.
fn server_mark(name: &str) -> String {
    ItemKind::Mcp.id(&name.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
}
