//! Reads the JSON that a host sends.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

pub const MAX_ID_BYTES: usize = 256;

/// The error gives a place and never the text, which may be private.
pub fn parse<'a, T: Deserialize<'a>>(input: &'a str) -> Result<T> {
    let parsed = serde_json::from_str(input);
    parsed
        .map_err(|error| anyhow::anyhow!("the input is not what the agent should send (at column {})", error.column()))
}

/// An optional part of the input. One of an unexpected shape counts as absent.
pub fn lenient<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// A time as hosts write it, in seconds since the Unix epoch.
pub fn seconds(timestamp: &str) -> Option<u64> {
    timestamp.parse::<jiff::Timestamp>().ok()?.as_second().try_into().ok()
}

pub fn checked_id(id: String) -> Result<String> {
    Some(id).filter(|id| (1..=MAX_ID_BYTES).contains(&id.len())).context("the input has no usable session or agent id")
}
