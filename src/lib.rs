//! ctx tells a coding agent how much context it has left. `docs/architecture.md` maps these modules.
//!
//! This library exists for the binary and its tests. It is not a public interface.

mod bar;
mod budget;
mod cmd;
mod config;
mod doctor;
mod engine;
mod env;
mod error;
mod host;
mod platform;
mod settings;
mod setup;
mod shell;
mod state;
mod text;
mod update;

#[cfg(test)]
#[path = "../tests/library/mod.rs"]
mod library_tests;

pub use cmd::run;
// For the test that runs each form in each real shell.
#[doc(hidden)]
pub use shell::{Form, Shell};
