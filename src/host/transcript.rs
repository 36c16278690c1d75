//! Reads the new lines of a transcript, in time and memory that do not grow with its size.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::document;
use crate::budget::id::Id;

/// With no saved place, this much of the end is read: enough to start the forecast.
const COLD_TAIL: u64 = 32 << 10;
/// A longer stretch of new lines is skipped, and read from its end.
const MAX_CATCH_UP: u64 = 4 << 20;
/// The search for the last response stops here. The longest stretch seen in real transcripts is 3.8 MB.
const MAX_SEARCH: u64 = 32 << 20;
/// A longer line is skipped. The longest seen is a 2.6 MB image.
const MAX_LINE: usize = 32 << 20;
const SEAL_BYTES: u64 = 256;
/// A first prompt that starts later than this gives no title.
const MAX_HEAD: u64 = 1 << 20;
/// In real transcripts the last title was at most 33 kB from the end.
const TITLE_TAIL: u64 = 64 << 10;
/// A transcript that is one JSON document has to be read whole.
const MAX_DOCUMENT: u64 = 256 << 20;

pub fn is_json(line: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok()
}

/// How far a transcript has been read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    offset: u64,
    /// Of the bytes before `offset`, so that a replaced file is noticed.
    seal: Id,
}

impl Cursor {
    /// The top of the file. The default is no place at all, from which reading starts near the end.
    pub fn start() -> Self {
        Self { offset: 0, seal: Id::of([]) }
    }

    pub fn has_moved(self) -> bool {
        self.offset > 0
    }
}

trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

pub struct Transcript {
    file: Box<dyn Source>,
    length: u64,
}

/// Where reading should start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resumption {
    pub offset: u64,
    /// Lines were skipped, or what was read before is no longer there.
    pub has_gap: bool,
}

impl Transcript {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, length) = crate::platform::open_regular(path)?;
        if document::is_document(path)
            && let Ok(Some(bytes)) = crate::platform::read_bounded(path, MAX_DOCUMENT)
            && let Some(lines) = document::as_lines(&bytes)
        {
            return Ok(Self { length: lines.len() as u64, file: Box::new(io::Cursor::new(lines)) });
        }
        Ok(Self { file: Box::new(file), length })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// The saved place if it still holds. Otherwise a place near the end, before a line that `is_anchor` accepts.
    pub fn resume(&mut self, cursor: Cursor, mut is_anchor: impl FnMut(&[u8]) -> bool) -> io::Result<Resumption> {
        let is_near = self.length.checked_sub(cursor.offset).is_some_and(|new| new <= MAX_CATCH_UP);
        if cursor != Cursor::default() && is_near && self.cursor_at(cursor.offset)? == cursor {
            return Ok(Resumption { offset: cursor.offset, has_gap: false });
        }
        // At a start the history is wanted, since a branch or a resumed conversation carries on at its pace.
        let mut reach = if cursor == Cursor::start() { MAX_CATCH_UP } else { COLD_TAIL };
        while reach < self.length {
            let offset = self.line_start_after(self.length - reach)?;
            let mut is_anchored = false;
            self.read_lines(offset, |line, _| {
                is_anchored = is_anchor(line);
                !is_anchored
            })?;
            if is_anchored || reach >= MAX_SEARCH {
                return Ok(Resumption { offset: if is_anchored { offset } else { self.length }, has_gap: true });
            }
            reach *= 4;
        }
        Ok(Resumption { offset: 0, has_gap: cursor.has_moved() })
    }

    /// Calls `visit` with each whole line and the offset after it, until it returns false. Returns the place reached.
    pub fn read_lines(&mut self, mut offset: u64, mut visit: impl FnMut(&[u8], u64) -> bool) -> io::Result<u64> {
        let mut reader = self.reader_at(offset)?;
        let (mut line, mut length) = (Vec::new(), 0);
        loop {
            let buffer = reader.fill_buf()?;
            let end = memchr::memchr(b'\n', buffer).map(|newline| newline + 1);
            let piece = &buffer[..end.unwrap_or(buffer.len())];
            let (used, is_whole_in_buffer) = (piece.len(), length == 0 && end.is_some());
            length += used;
            if !is_whole_in_buffer && length <= MAX_LINE {
                line.extend_from_slice(piece);
            }
            // A last line with no newline may be still being written.
            let is_finished = end.is_some() || (used == 0 && is_json(&line));
            if is_finished {
                offset += length as u64;
                let whole = if is_whole_in_buffer { piece } else { &line };
                if length <= MAX_LINE && !visit(whole.strip_prefix(b"\xef\xbb\xbf").unwrap_or(whole), offset) {
                    break;
                }
                line.clear();
                length = 0;
            }
            if used == 0 {
                break;
            }
            reader.consume(used);
        }
        Ok(offset)
    }

    /// Calls `visit` with the first lines until it returns false. Fails if it has lines and none of them is JSON.
    pub fn read_head(&mut self, mut visit: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        let mut is_sound = self.length == 0;
        self.read_lines(0, |line, offset| {
            is_sound = is_sound || is_json(line);
            visit(line) && offset < MAX_HEAD
        })?;
        if is_sound { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    /// Calls `visit` with each of the last lines, where hosts repeat a conversation's title.
    pub fn read_tail(&mut self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        let offset = self.length.checked_sub(TITLE_TAIL).map_or(Ok(0), |offset| self.line_start_after(offset))?;
        let visit = |line: &[u8], _| {
            visit(line);
            true
        };
        self.read_lines(offset, visit).map(drop)
    }

    /// What `find` makes of the last line that it makes anything of. It reads back from the end, and no line twice.
    pub fn find_last<T>(&mut self, mut find: impl FnMut(&[u8]) -> Option<T>) -> io::Result<Option<T>> {
        let mut end = self.length;
        let mut reach = COLD_TAIL;
        while end > 0 {
            let start = self.length.checked_sub(reach).map_or(Ok(0), |offset| self.line_start_after(offset))?;
            let mut found = None;
            if start < end {
                self.read_lines(start, |line, offset| {
                    found = find(line).or(found.take());
                    offset < end
                })?;
            }
            if found.is_some() {
                return Ok(found);
            }
            end = start;
            reach *= 2;
        }
        Ok(None)
    }

    pub fn cursor_at(&mut self, offset: u64) -> io::Result<Cursor> {
        let mut seal = [0; SEAL_BYTES as usize];
        let seal = &mut seal[..offset.min(SEAL_BYTES) as usize];
        self.file.seek(SeekFrom::Start(offset - seal.len() as u64))?;
        self.file.read_exact(seal)?;
        Ok(Cursor { offset, seal: Id::of(seal) })
    }

    fn line_start_after(&mut self, offset: u64) -> io::Result<u64> {
        Ok(offset + self.reader_at(offset)?.skip_until(b'\n')? as u64)
    }

    /// Stops at the length first seen, so that a file that keeps growing cannot hold the reader.
    fn reader_at(&mut self, offset: u64) -> io::Result<impl BufRead + '_> {
        self.file.seek(SeekFrom::Start(offset))?;
        let left = self.length.saturating_sub(offset);
        Ok(BufReader::with_capacity(
            left.clamp(1, if left > MAX_CATCH_UP { 1 << 18 } else { 1 << 14 }) as usize,
            (&mut self.file).take(left),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_lines(path: &Path, cursor: &mut Cursor) -> (Vec<String>, bool) {
        let mut transcript = Transcript::open(path).unwrap();
        let from = transcript.resume(*cursor, |line| line.starts_with(b"{")).unwrap();
        let mut lines = Vec::new();
        let end = transcript.read_lines(from.offset, |line, _| {
            lines.push(String::from_utf8_lossy(&line[..line.len().min(7)]).trim().to_owned());
            true
        });
        *cursor = transcript.cursor_at(end.unwrap()).unwrap();
        (lines, from.has_gap)
    }

    #[test]
    fn a_half_written_line_waits_and_a_replaced_file_starts_again() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut cursor = Cursor::default();
        let mut after_writing = |text: &str| {
            std::fs::write(file.path(), text).unwrap();
            new_lines(file.path(), &mut cursor)
        };
        assert_eq!(after_writing("[1]\n[2"), (vec!["[1]".into()], false));
        assert_eq!(after_writing("[1]\n[2]"), (vec!["[2]".into()], false));
        assert_eq!(after_writing("[3]\n[4]\n"), (vec!["[3]".into(), "[4]".into()], true));
        assert_eq!(after_writing(""), (vec![], true));
    }

    #[test]
    fn the_search_goes_back_past_a_huge_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), format!("{{}}\n\"{}\"\n", "x".repeat(3_000_000))).unwrap();
        assert_eq!(new_lines(file.path(), &mut Cursor::default()).0, ["{}", "\"xxxxxx"]);
    }
}
