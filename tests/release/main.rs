//! Updating, the installers, and the installed entries in real shells.
//!
//! The ignored tests need more than Rust. `scripts/test-release` provides it and runs them.
#![cfg(feature = "update")]

mod builds;
#[path = "../common/mod.rs"]
mod common;
mod home;
#[cfg(unix)]
mod https;
mod installer;
#[cfg(unix)]
mod launcher;
#[cfg(windows)]
mod registry;
mod server;
mod shells;
mod update;
