//! ctx tells a coding agent how much context it has left. `docs/architecture.md` maps these modules.
//!
//! This library exists for the binary and its tests. It is not a public interface.

pub mod bar;
pub mod budget;
pub mod cmd;
pub mod config;
pub mod doctor;
pub mod engine;
pub mod env;
pub mod error;
pub mod host;
pub mod platform;
pub mod settings;
pub mod setup;
pub mod shell;
pub mod state;
pub mod text;
pub mod update;
