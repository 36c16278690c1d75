//! ctx tells a coding agent how much context it has left. `docs/internals/architecture.md` maps these modules.
//!
//! This library exists for the binary and its tests. It is not a public interface.

mod bar;
mod budget;
mod cmd;
mod compat;
mod config;
mod conversation;
mod doctor;
mod env;
mod error;
mod fs;
mod git;
mod host;
mod jsonc;
mod parallel;
mod platform;
mod process;
mod report;
mod setup;
mod shell;
mod state;
mod text;
#[cfg(feature = "update")]
mod update;

#[cfg(test)]
#[path = "../tests/library/mod.rs"]
mod library_tests;

pub use cmd::run;
// For the test that runs each form in each real shell.
#[doc(hidden)]
pub use shell::{EitherShell, Form, Shell, StatusLine};
