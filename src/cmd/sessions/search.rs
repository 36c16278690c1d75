//! `ctx sessions --search`: the conversations that mention some words, each with its best passage.

use std::io;

use anyhow::Result;
use console::style;
use serde_json::json;

use super::open::{Opener, Session, open_all};
use super::table::{self, Table};
use crate::cmd::short_ids::ShortIds;
use crate::cmd::{cli, ui};
use crate::conversation::catalog::{Account, Listed};
use crate::conversation::recall::{self, Mention, Query};
use crate::conversation::store::Store;
use crate::env::Env;
use crate::error::hinted;
use crate::parallel;
use crate::text::{self, printable};

const MOST_SHOWN: usize = 10;
const MOST_PASSAGE_LINES: usize = 3;
const INDENT: &str = "  ";

pub fn run<'a>(arguments: &cli::Sessions, listed: &'a [Listed<'a>], opener: &Opener<'_>, env: &Env) -> Result<()> {
    let query = Query::new(&arguments.search.join(" ")).ok_or_else(|| {
        hinted("there are no words to search for", "name a few, such as: ctx sessions --search staging port")
    })?;
    let (here, damaged) = open_all(listed, opener, |session| session.listed);
    let (mut found, unread) = search(&here, &query, opener);
    recall::sort_mentions(&mut found, &query);
    // A plugin's runs often quote the conversation that started them.
    found.sort_by_key(|(session, _)| session.is_unattended());

    if arguments.json {
        let subagents = Store::new(env).subagents();
        let item = |(session, mention): &(Session<'_>, Mention)| {
            let mut fields = super::fields(session, &subagents, env);
            fields["passage"] = json!(mention.text);
            fields.to_string()
        };
        super::print_json(&found.iter().map(item).collect::<Vec<_>>(), damaged + unread);
        return Ok(());
    }
    if found.is_empty() {
        let (place, wider) = if arguments.all { ("", "") } else { (" in this folder", ", or add --all") };
        ui::say(format!("No conversation{place} has all of those words.\nTry fewer{wider}."));
    } else {
        show(&found, &ShortIds::among(listed), arguments.all, env);
    }
    super::note_of_damage(damaged + unread).into_iter().for_each(ui::say);
    Ok(())
}

/// Those that mention the words, and the count of those that could not be read.
fn search<'a>(here: &[&'a Listed<'a>], query: &Query, opener: &Opener<'_>) -> (Vec<(Session<'a>, Mention)>, u64) {
    let look = |listed: &&'a Listed<'a>| {
        let Account { host, env, .. } = listed.account;
        let transcript = listed.transcript.as_deref().filter(|transcript| transcript.exists());
        let Some((transcript, history)) = transcript.zip(host.history()) else { return Ok(None) };
        let Some(mention) = recall::mention(transcript, history, query, env)? else { return Ok(None) };
        Ok(opener.open(listed)?.map(|session| (session, mention)))
    };
    let size = |listed: &&Listed<'_>| Some(listed.transcript.as_ref()?.metadata().ok()?.len());
    let total = here.iter().filter_map(size).sum();
    let mut done = 0;
    let (mut found, mut unread) = (Vec::new(), 0);
    ui::with_progress(|progress| {
        parallel::in_order(here, look, |listed, result: io::Result<_>| {
            match result {
                Ok(mention) => found.extend(mention),
                Err(_) => unread += 1,
            }
            done += size(listed).unwrap_or(0);
            progress(done, Some(total));
        })
    });
    (found, unread)
}

fn show(found: &[(Session<'_>, Mention)], ids: &ShortIds<'_>, is_every_folder: bool, env: &Env) {
    let shown = &found[..found.len().min(MOST_SHOWN)];
    let rows = shown.iter().map(|(session, _)| table::own_row(session, ids, env)).collect();
    let width = ui::width();
    let lines = Table { rows, folded: None, is_every_folder }.lay_out(width);
    ui::say(&lines[0]);
    for (line, (_, Mention { speaker, text, .. })) in lines[1..].iter().zip(shown) {
        ui::say(line);
        let passage = printable(&format!("{speaker}: {text}"));
        for line in ui::fold(INDENT, passage.split(' '), INDENT.len(), width).lines().take(MOST_PASSAGE_LINES) {
            ui::say(style(ui::fit(line, width)).dim());
        }
    }
    ui::say("");
    if found.len() > shown.len() {
        let others = text::count((found.len() - shown.len()) as u64, "more conversation");
        ui::say(format!("{others}: add a word, or list them with --json."));
    }
    ui::say("To read more of one: ctx recall --session ID WORDS");
}
