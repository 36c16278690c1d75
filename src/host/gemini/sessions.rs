//! Finds the chat files of an account. They are in `tmp/<project>/chats`, and a subagent's in a folder below that.

use std::path::{Path, PathBuf};

use crate::fs::{has_extension, list};
use crate::host::transcript::Transcript;
use crate::platform::read_bounded;

pub fn of_main_agents(folder: &Path) -> Vec<PathBuf> {
    let files = list(&folder.join("tmp")).flat_map(|project| list(&project.join("chats")));
    files.filter(|file| has_extension(file, "jsonl") && has_a_response(file)).collect()
}

/// The host makes a file at each start, and leaves it unused when it resumes another or gets no prompt.
fn has_a_response(chat: &Path) -> bool {
    let mut is_found = false;
    let search = |line: &[u8], _| {
        is_found = memchr::memmem::find(line, br#""type":"gemini""#).is_some();
        !is_found
    };
    Transcript::open(chat).and_then(|mut chat| chat.read_lines(0, search)).is_ok() && is_found
}

pub fn project_of(chat: &Path) -> Option<PathBuf> {
    let bytes = read_bounded(&chat.ancestors().nth(2)?.join(".project_root"), 4096).ok()??;
    Some(str::from_utf8(&bytes).ok()?.trim().into())
}
