//! What can be rebuilt if it is lost: small locked files, caches and the log.

pub mod cache;
mod locked_file;
pub mod log;

pub use locked_file::{LockedFile, is_own, read};
