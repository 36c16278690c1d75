//! What differs between two versions of a settings file, in words and names. No value is ever shown.

use std::collections::HashSet;

use serde_json::Value;

use super::{STATUS_COMMAND, Shape, handlers, has_line, status_line};
use crate::jsonc::Document;
use crate::shell::StatusLine;
use crate::text;

/// What ctx's edit does.
pub fn changes(shape: &Shape, before: &Document, after: &Document) -> Vec<String> {
    let hooks = |document: &Document| {
        let own = handlers(document).into_iter().filter(|handler| handler.ctx_program().is_some());
        own.map(|handler| (handler.event.to_owned(), handler.value.clone())).collect::<Vec<_>>()
    };
    let mut changes = Vec::new();
    changes.extend(match (hooks(before), hooks(after)) {
        (old, new) if old == new => None,
        (old, _) if old.is_empty() => Some("Add the hooks that tell the model how much context is left".to_owned()),
        (_, new) if new.is_empty() => Some("Remove ctx's hooks".to_owned()),
        _ => Some("Bring ctx's hooks up to date".to_owned()),
    });
    let (old, new) = (before.get_str(STATUS_COMMAND), after.get_str(STATUS_COMMAND));
    if let Some(StatusLine::Ours { earlier, draws_bar, .. }) = status_line(after).filter(|_| old != new) {
        let wrappers =
            |command: Option<&str>| command.map(|command| shape.unwrap(command).wrappers).unwrap_or_default();
        let gone = wrappers(old).into_iter().filter(|_| wrappers(new).is_empty());
        changes.extend(gone.map(|(name, _)| format!("Take the wrapper of {name} off your status line")));
        changes.push(match (earlier, draws_bar) {
            (Some(_), false) => "Keep your status line as it looks now; ctx gets a copy of its input".to_owned(),
            (Some(_), true) => "Show ctx's bar instead of your status line".to_owned(),
            (None, _) => "Show ctx's status bar, with the context gauge".to_owned(),
        });
    }
    if has_line(before) && !has_line(after) {
        changes
            .push(if new.is_some() { "Put your own status line back" } else { "Remove ctx's status line" }.to_owned());
    }
    changes.extend(shape.claims.iter().filter_map(|claim| match (claim.place_in(before), claim.place_in(after)) {
        (None, Some(_)) => Some(claim.making.to_owned()),
        (Some(_), None) => Some(claim.undoing.to_owned()),
        _ => None,
    }));
    changes
}

/// The keys of `before` that `after` lacks, and the lists of which it lacks members.
pub fn lost(before: &Value, after: &Value, name: &str) -> Vec<String> {
    let within =
        |key: &str| if name.is_empty() { text::printable(key) } else { format!("{name}.{}", text::printable(key)) };
    match (before, after) {
        // The first level of a table that is gone is still named: `env.MY_KEY` says more than `env`.
        (Value::Object(members), _)
            if after.is_object() || (after.is_null() && !name.contains('.') && !members.is_empty()) =>
        {
            members.iter().flat_map(|(key, value)| lost(value, &after[key], &within(key))).collect()
        }
        (Value::Array(members), Value::Array(remaining)) => {
            // A host that saves the file may put keys in another order.
            let spell = |member: &Value| {
                let mut member = member.clone();
                member.sort_all_objects();
                member.to_string()
            };
            let remaining: HashSet<_> = remaining.iter().map(spell).collect();
            let count = members.iter().filter(|member| !remaining.contains(&spell(member))).count();
            (count > 0).then(|| format!("{count} of `{name}`")).into_iter().collect()
        }
        (_, Value::Null) if !before.is_null() => vec![format!("`{name}`")],
        _ => Vec::new(),
    }
}
