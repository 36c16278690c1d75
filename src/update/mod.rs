//! Self-update: find the newest release, download and verify it, try it, and only then put it in place.
//!
//! self_update reads the manifest, compares versions, checks signatures and unpacks. The transfer and the swap are
//! ctx's own: self_update follows redirects to plain HTTP, and on Windows leaves no binary for over 100 ms.

mod certificates;
mod http;
pub mod release;
pub mod swap;
