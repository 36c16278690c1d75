//! `ctx notes`

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{cli, ui};
use crate::conversation::handover;
use crate::conversation::notes::Written;
use crate::conversation::notes::listing::{self, Listing};
use crate::env::Env;
use crate::error::hinted;
use crate::text::{count, printable, printable_line};

const MOST_SHOWN: usize = 1 << 20;
const HOW_TO_GET_SOME: &str = "the model writes them at a checkpoint (`ctx install --checkpoint`), or for /ctx:handoff";

pub fn run(verb: Option<cli::Notes>) -> Result<()> {
    let (env, folder) = (Env::capture()?, super::current_folder()?);
    match verb.unwrap_or(cli::Notes::List { json: false }) {
        cli::Notes::List { json: true } => list_as_json(&listing::of(&folder, &env)),
        cli::Notes::List { json: false } => list(&listing::of(&folder, &env), &env),
        cli::Notes::Show { name } => show(&listing::of(&folder, &env), name.as_deref(), &env)?,
        cli::Notes::Handoff { session } => hand_off(session, &folder, &env)?,
    }
    Ok(())
}

fn list_as_json(listing: &Listing) {
    let fields = |notes: &Written| {
        let (path, time) = (notes.path.to_string_lossy(), notes.at_ms / 1000);
        json!({"name": notes.name(), "title": notes.title(), "path": path, "updated_at": time, "bytes": notes.bytes})
    };
    ui::say_data(&format!("{:#}", json!({"notes": listing.notes.iter().map(fields).collect::<Vec<_>>()})));
}

fn list(listing: &Listing, env: &Env) {
    if listing.notes.is_empty() {
        ui::say(format!("There are no notes in this project: {HOW_TO_GET_SOME}."));
    }
    for notes in &listing.notes {
        ui::say(format!("{:<12}  {:>7} ago  {}", notes.name(), notes.age(env), notes.title()));
    }
    if listing.tracked > 0 {
        let files = count(listing.tracked as u64, "file");
        ui::say(ui::note(&format!("ctx ignores {files} in .ctx/notes that may have come with the repository.")));
    }
}

fn show(listing: &Listing, name: Option<&str>, env: &Env) -> Result<()> {
    let start = name.unwrap_or_default().trim_end_matches(".md");
    let mut fitting = listing.notes.iter().filter(|notes| notes.name().starts_with(start));
    let notes = fitting.next().ok_or_else(|| match name {
        Some(name) => hinted(format!("there are no notes named {name} in this project"), "`ctx notes list` shows them"),
        None => hinted("there are no notes in this project", HOW_TO_GET_SOME),
    })?;
    // One conversation has the same name in each checkout, and its newest is meant.
    if name.is_some() && notes.name() != start && fitting.any(|other| other.name() != notes.name()) {
        return Err(hinted(format!("several notes have a name that starts with {start}"), "give more of the name"));
    }
    ui::say(format!("{}, written {} ago\n", env.show(&notes.path), notes.age(env)));
    notes.read(MOST_SHOWN)?.trim_end().lines().map(printable_line).for_each(ui::say_verbatim);
    Ok(())
}

/// The output is for the model.
fn hand_off(session: Option<String>, folder: &Path, env: &Env) -> Result<()> {
    let selected = super::conversation(session.as_deref(), env)?;
    let path = handover::offer(&selected.record, selected.host, folder, env)?;
    ui::say(format!(
        "Write your hand-over notes to {}, in place of anything that is there. Start with a title of one line. Then give \
         the goal, the user's standing instructions, decisions, progress and next steps (under 1,000 words). The \
         conversation that follows this one gets that file, and knows nothing else of this one.",
        printable(&path.to_string_lossy())
    ));
    Ok(())
}
