//! Finds the chat files of an account. They are in `tmp/<project>/chats`, and a subagent's in a folder below that.

use std::path::{Path, PathBuf};

use crate::fs::{has_extension, list};
use crate::platform::read_bounded;

pub fn of_main_agents(folder: &Path) -> Vec<PathBuf> {
    let files = list(&folder.join("tmp")).flat_map(|project| list(&project.join("chats")));
    files.filter(|file| has_extension(file, "jsonl")).collect()
}

pub fn project_of(chat: &Path) -> Option<PathBuf> {
    let bytes = read_bounded(&chat.ancestors().nth(2)?.join(".project_root"), 4096).ok()??;
    Some(str::from_utf8(&bytes).ok()?.trim().into())
}
