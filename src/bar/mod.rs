//! The status bar: a pure renderer, with the state of git gathered beside it.

pub mod git;
pub mod render;
