//! Updating, the installers, the packages, and the installed entries in real shells.
//!
//! The ignored tests need more than Rust. `scripts/test-release` provides it and runs them.
#![cfg(feature = "update")]

#[cfg(unix)]
mod address;
mod builds;
#[path = "../common/mod.rs"]
mod common;
#[cfg(unix)]
mod first_release;
mod home;
#[cfg(unix)]
mod https;
mod installer;
#[cfg(unix)]
mod launcher;
#[cfg(unix)]
mod packages;
#[cfg(windows)]
mod registry;
#[cfg(unix)]
mod second_release;
mod server;
mod shells;
mod update;
#[cfg(unix)]
mod user;
