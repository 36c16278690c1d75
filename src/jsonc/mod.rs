//! Lossless editing of JSON that may have comments. No I/O.

mod document;
mod layout;
mod syntax;

pub use document::{Document, child};
pub use syntax::{Position, Quirk, SyntaxError};
