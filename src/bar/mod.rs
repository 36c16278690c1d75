//! The status bar: a pure renderer, with git and weekly limits gathered beside it.

pub mod git;
pub mod render;
pub mod weekly;
mod worker;
