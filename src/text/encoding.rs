//! The one place where a file's bytes become text, and go back.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// UTF-16 is known only by its byte order mark, which is how Windows PowerShell saves a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16Le,
    Utf16Be,
}

pub struct Decoded<'b> {
    /// Without the byte order mark.
    pub text: Cow<'b, str>,
    pub encoding: Encoding,
    /// False if invalid bytes were replaced. The text can then be read, but writing it back would lose them.
    pub is_exact: bool,
}

pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    let (text, found, had_errors) = UTF_8.decode(bytes);
    let encoding = match found {
        found if found == UTF_16LE => Encoding::Utf16Le,
        found if found == UTF_16BE => Encoding::Utf16Be,
        _ if encoding_rs::Encoding::for_bom(bytes).is_some() => Encoding::Utf8WithMark,
        _ => Encoding::Utf8,
    };
    Decoded { text, encoding, is_exact: !had_errors }
}

impl Encoding {
    pub fn mark(self) -> &'static str {
        if self == Self::Utf8 { "" } else { "\u{feff}" }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let units = || self.mark().encode_utf16().chain(text.encode_utf16());
        match self {
            Self::Utf8 | Self::Utf8WithMark => [self.mark(), text].concat().into_bytes(),
            Self::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf8WithMark => "UTF-8 with a byte order mark (BOM)",
            Self::Utf16Le => "UTF-16",
            Self::Utf16Be => "big-endian UTF-16",
        }
    }
}

/// The fix for a file that is not exact, or that has NULs.
pub const CONVERT: &str = "save it as UTF-8: in an editor, or with `iconv -f <its encoding> -t UTF-8`";
