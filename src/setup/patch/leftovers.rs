//! What an uninstall has to leave in a settings file, in words for the user.

use super::Patch;
use crate::env::Env;
use crate::host::json_hooks::{self, Handler, STATUS_COMMAND};
use crate::jsonc::Document;
use crate::shell::{self, Shell, StatusLine};
use crate::text;

impl Patch {
    /// What taking ctx out leaves behind, and why.
    pub fn leftovers(&self, env: &Env) -> Vec<String> {
        let [before, after] = [&self.before, &self.after].map(|side| side.clone().unwrap_or_default());
        let shown = env.show(&self.site.path);
        let places = |document: &Document| {
            let handlers = json_hooks::handlers(document);
            handlers.iter().filter(|handler| handler.ctx_program().is_none()).map(Handler::pointer).collect::<Vec<_>>()
        };
        let mut remarks = Vec::new();
        if places(&before) != places(&after) {
            remarks.extend(self.shape.after_reorder.map(str::to_owned));
        }
        if self.old_receipt.as_ref().is_none_or(|receipt| receipt.is_adopted) && self.changes_the_file() {
            let standing = self.shape.claims.iter().filter(|claim| claim.place_in(&after).is_some());
            remarks.extend(
                standing.map(|claim| format!("With no receipt to say who did it, {} in {shown}.", claim.stays)),
            );
        }
        if json_hooks::handlers(&after).iter().any(Handler::calls_ctx) {
            remarks.push(format!("A hook of your own in {shown} still calls ctx; it is left as it is."));
        }
        if json_hooks::status_line(&after) == Some(StatusLine::Wrapped) {
            let command = after.get_str(STATUS_COMMAND).unwrap_or_default();
            let inside = |word: &shell::Word| {
                if let StatusLine::Ours { earlier, .. } = StatusLine::of(&word.text) { earlier } else { None }
            };
            let original = self.shape.unwrap(command).own.filter(|own| own != command);
            let original = original.or_else(|| shell::words(command, Shell::Posix).iter().find_map(inside));
            let original = original.or_else(|| self.old_receipt.as_ref()?.chained.clone());
            let show = if env.shows_secrets { text::printable } else { shell::redact };
            // In backticks a command is not folded, and so can be copied.
            let quote = |command: &str| format!("`{}`", show(command));
            let command = quote(command);
            let original = original.as_deref().map_or_else(|| "none".to_owned(), quote);
            let more = if env.shows_secrets { "" } else { " (--show-secrets shows both whole)" };
            remarks.push(format!(
                "The status line in {shown} was changed around ctx's and still calls ctx, so it stays and keeps working: {command}\nYour original line was: {original}{more}"
            ));
        }
        remarks
    }
}
