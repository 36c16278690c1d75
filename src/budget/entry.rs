//! What a transcript says, in no host's terms, and what its bytes cost.

use super::id::Id;

pub const USUAL_BYTES_PER_TOKEN: f64 = 2.8;
/// What an image costs, in bytes of text: about 830 tokens, whatever the length of its base64.
pub const IMAGE_BYTES: u64 = 2324;

pub fn tokens_in(bytes: u64) -> u64 {
    (bytes as f64 / USUAL_BYTES_PER_TOKEN).round() as u64
}

#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// Usage of a model response. A response may be reported several times, under one id.
    Response {
        id: Id,
        input: u64,
        output: u64,
        output_bytes: u64,
    },
    /// A tool call of the latest response, or of the coming one if it is written `early`.
    Call {
        id: Id,
        tool: String,
        target: String,
        early: bool,
    },
    Result {
        call: Id,
        bytes: u64,
    },
    /// Text from the user's side.
    Text {
        bytes: u64,
        prompt: Option<Prompt>,
    },
    /// Text that ctx injected.
    Notice {
        bytes: u64,
    },
    /// The user went back to an earlier message.
    Rewind,
    /// `automatic_at` is the size that made the host compact by itself.
    Compaction {
        id: Id,
        automatic_at: Option<u64>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prompt {
    pub id: Id,
    /// The message that it follows. Two prompts that follow one message mark a rewind.
    pub follows: Option<Id>,
}
