//! Lossless JSON editing, and the one atomic writer.

pub mod atomic;
mod document;
pub mod file;
mod layout;
mod syntax;

pub use document::{Document, child};
pub use syntax::{Position, Quirk, SyntaxError, decode};
