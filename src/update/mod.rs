//! Self-update: find the newest release, download and verify it, try it, and only then put it in place.
//!
//! self_update reads the manifest, compares versions, checks signatures and unpacks. The transfer and the swap are
//! ctx's own: self_update follows redirects to plain HTTP, and on Windows leaves no binary for over 100 ms.

#[cfg(feature = "update")]
mod certificates;
#[cfg(feature = "update")]
mod http;
#[cfg(feature = "update")]
pub mod release;
#[cfg(feature = "update")]
pub mod swap;

/// The release folder of the workflow that made this build.
pub fn built_in_address() -> Option<&'static str> {
    option_env!("CTX_BUILD_RELEASE_URL").filter(|address| !address.is_empty())
}
