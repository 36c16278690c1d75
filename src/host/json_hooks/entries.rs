//! Adds ctx's entries to a settings document, and takes them out again. No I/O.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::handlers::{self, HOOKS, Handler, STATUS_COMMAND, STATUS_LINE, handlers};
use super::{Setting, Shape, Trim};
use crate::env::Env;
use crate::host::Host;
use crate::host::options::InstallOption;
use crate::jsonc::{Document, child};
use crate::shell::{EitherShell, Form, Shell, StatusLine, words};

/// A setting of the host's own that ctx changes on request, and puts back.
#[derive(Debug)]
pub struct Claim {
    /// In receipts.
    pub name: &'static str,
    /// What making the change does, and what undoing it does, for a plan's summary.
    pub making: &'static str,
    pub undoing: &'static str,
    /// For when it cannot be undone: "the token reminder stays off".
    pub stays: &'static str,
    pub pointer: &'static str,
    /// `{program}` in it stands for the binary.
    pub value: &'static str,
    /// The value is added to the array at `pointer`.
    pub is_member: bool,
    /// The value names ctx, so beside ctx's entries it is ctx's even with no receipt.
    pub names_ctx: bool,
    /// The option of `ctx install` that asks for it.
    pub option: &'static InstallOption,
}

const PROGRAM: &str = "{program}";

impl Claim {
    /// The word for ctx in `text`, if that is this value with some ctx as its program.
    pub fn program_in<'t>(&self, text: &'t str) -> Option<&'t str> {
        let (before, after) = self.value.split_once(PROGRAM)?;
        let program = text.strip_prefix(before)?.strip_suffix(after)?;
        matches!(&words(program, Shell::Posix)[..], [word] if word.file_name() == "ctx").then_some(program)
    }

    /// Where `document` holds ctx's value.
    pub fn place_in(&self, document: &Document) -> Option<String> {
        self.setting_in(document).place_in(document)
    }

    /// The value as `document` spells it, if it has the value.
    fn setting_in(&self, document: &Document) -> Setting {
        let members = document.get(self.pointer).and_then(Value::as_array).into_iter().flatten();
        self.setting(members.rev().find_map(|member| self.program_in(member.as_str()?)).unwrap_or(PROGRAM))
    }

    fn setting(&self, program: &str) -> Setting {
        let value = self.value.replace(PROGRAM, program);
        Setting { is_member: self.is_member, ..Setting::new(self.pointer, value) }
    }
}

/// What one settings file should hold.
#[derive(Debug, Clone)]
pub struct Entries {
    pub host: &'static str,
    pub shell: Shell,
    /// The binary, as a shell word.
    pub program: String,
    /// The same for a permission rule.
    pub plain_program: String,
    /// The binary in each shell, if the commands are to suit both. It then replaces `shell` and `program`.
    pub either_shell: Option<EitherShell>,
    /// The binary's path, if hooks are to start it with no shell.
    pub direct_program: Option<String>,
    /// `None` leaves the hooks as they are.
    pub hooks: Option<bool>,
    /// `None` leaves the status line as it is.
    pub line: Option<Line>,
    /// Settings to change (`true`), or to put back if ctx changed them (`false`).
    pub claims: Vec<(&'static Claim, bool)>,
    /// Items to switch off (`true`), or to put back (`false`).
    pub trims: Vec<(Trim, bool)>,
    /// Spells a command, given the shell and the program.
    pub write_command: fn(Form<'_>, Shell, &str) -> String,
}

impl Entries {
    pub const CURRENT_FORMS: fn(Form<'_>, Shell, &str) -> String = |form, shell, program| form.write(shell, program);

    /// Leaves everything as it is.
    pub fn unchanged(host: &dyn Host, env: &Env) -> Self {
        Self {
            host: host.profile().name,
            shell: host.shell(env),
            program: String::new(),
            plain_program: String::new(),
            either_shell: None,
            direct_program: None,
            hooks: None,
            line: None,
            claims: Vec::new(),
            trims: Vec::new(),
            write_command: Self::CURRENT_FORMS,
        }
    }

    pub fn command(&self, form: Form<'_>) -> String {
        match &self.either_shell {
            Some(program) => form.write_for_either(program),
            None => (self.write_command)(form, self.shell, &self.program),
        }
    }

    fn handler(&self, shape: &Shape) -> Value {
        if let Some(program) = &self.direct_program {
            return handlers::direct_handler(shape, program, self.host);
        }
        let shell = self.either_shell.is_none().then_some(self.shell);
        handlers::handler(shape, &self.command(Form::Hook { host: self.host }), shell)
    }

    /// The current form of the kinds of entry that `document` already has.
    pub fn narrowed_to(self, document: &Document) -> Self {
        let hooks = has_hooks(document).then_some(true);
        let line = has_line(document).then(Line::default);
        Self { hooks, line, claims: Vec::new(), ..self }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Line {
    /// Show ctx's bar instead of an earlier line. `None` keeps the present choice.
    pub replace: Option<bool>,
    /// Take other tools' wrappers off the earlier line.
    pub migrate: bool,
    /// The line of a weaker scope, to chain if this file has none.
    pub inherited: Option<String>,
}

/// A document, with what is known about ctx's changes to it.
#[derive(Clone)]
pub struct Patched {
    pub shape: &'static Shape,
    pub document: Document,
    /// The file without ctx; empty where that is not known.
    pub original: Document,
    pub chained: Option<String>,
    /// The names of the settings that ctx has changed.
    pub claims: BTreeSet<String>,
    pub trims: Vec<Trim>,
}

pub fn has_hooks(document: &Document) -> bool {
    handlers(document).iter().any(|handler| handler.ctx_program().is_some())
}

pub fn status_line(document: &Document) -> Option<StatusLine> {
    document.get_str(STATUS_COMMAND).map(StatusLine::of)
}

pub fn has_line(document: &Document) -> bool {
    matches!(status_line(document), Some(StatusLine::Ours { .. }))
}

/// Whether anything in it runs ctx, also inside a command of somebody else's.
pub fn mentions_ctx(document: &Document) -> bool {
    handlers(document).iter().any(Handler::calls_ctx)
        || status_line(document).is_some_and(|line| line != StatusLine::Foreign)
}

impl Patched {
    /// A file for which there is no receipt.
    pub fn unrecorded(shape: &'static Shape, document: Document) -> Self {
        let is_installed = has_hooks(&document) || has_line(&document);
        let claims =
            shape.claims.iter().filter(|claim| is_installed && claim.names_ctx && claim.place_in(&document).is_some());
        let claims = claims.map(|claim| claim.name.to_owned()).collect();
        Self { shape, claims, document, original: Document::default(), chained: None, trims: Vec::new() }
    }

    pub fn install(&mut self, wanted: &Entries) -> Result<()> {
        if let Some(line) = &wanted.line {
            self.install_line(wanted, line)?;
        }
        match wanted.hooks {
            Some(true) => self.install_hooks(wanted)?,
            Some(false) => self.remove_hooks(|_| true)?,
            None => {}
        }
        for &(claim, is_wanted) in &wanted.claims {
            if is_wanted { self.claim(claim, &wanted.plain_program) } else { self.release(claim) }?;
        }
        wanted
            .trims
            .iter()
            .try_for_each(|(trim, is_wanted)| if *is_wanted { self.trim(trim) } else { self.untrim(trim) })
    }

    pub fn uninstall(&mut self) -> Result<()> {
        self.trims.clone().iter().rev().try_for_each(|trim| self.untrim(trim))?;
        self.shape.claims.iter().rev().try_for_each(|claim| self.release(claim))?;
        self.remove_hooks(|_| true)?;
        let Some(StatusLine::Ours { earlier, .. }) = status_line(&self.document) else { return Ok(()) };
        let is_as_recorded = earlier == self.chained;
        match (self.original.spelling(STATUS_COMMAND).filter(|_| is_as_recorded), earlier) {
            (Some(spelling), _) => self.document.respell(STATUS_COMMAND, spelling),
            (None, Some(earlier)) if !is_as_recorded => self.document.set(STATUS_COMMAND, earlier.into()),
            (None, _) => self.document.remove(STATUS_LINE),
        }
    }

    fn install_line(&mut self, wanted: &Entries, line: &Line) -> Result<()> {
        let present = self.document.get_str(STATUS_COMMAND).map(str::to_owned);
        let (mut earlier, draws_bar) = match status_line(&self.document) {
            Some(StatusLine::Ours { earlier, draws_bar, .. }) => (earlier, draws_bar),
            Some(_) => (present.clone(), false),
            None => (line.inherited.clone(), false),
        };
        // A copy of a weaker scope's line follows that line.
        if line.inherited.is_some() && earlier == self.chained && self.original.get(STATUS_LINE).is_none() {
            earlier.clone_from(&line.inherited);
        }
        if line.migrate {
            earlier = earlier.and_then(|earlier| self.shape.unwrap(&earlier).own);
        }
        // Wrapping a command that already runs ctx would run it twice, or for ever.
        if present == earlier && earlier.as_deref().map(StatusLine::of) == Some(StatusLine::Wrapped) {
            return Ok(());
        }
        let earlier = earlier.filter(|earlier| !earlier.trim().is_empty());
        let form = match &earlier {
            Some(earlier) if line.replace.unwrap_or(draws_bar) => Form::BarInsteadOf(earlier),
            Some(earlier) => Form::Chained(earlier),
            None => Form::Bar,
        };
        let command = wanted.command(form);
        self.chained = earlier;
        match present {
            Some(_) => self.document.set(STATUS_COMMAND, command.into()),
            None => self.document.set(STATUS_LINE, json!({"type": "command", "command": command})),
        }
    }

    /// Entries are updated where they stand, because a host may know them by their position.
    /// What a later ctx added stays, so that two machines that share the file do not undo each other's installs.
    fn install_hooks(&mut self, wanted: &Entries) -> Result<()> {
        let shape = self.shape;
        let events = shape.events;
        let current = wanted.handler(shape);
        let fields = current.as_object().into_iter().flatten();
        let is_reusable = |handler: &Handler<'_>| {
            let keys = handler.value.as_object().into_iter().flat_map(|entry| entry.keys());
            let mut other_keys = keys.filter(|key| current.get(key).is_none());
            let may_stay = |key: &String| handler.is_generated() && !handlers::LAUNCH_KEYS.contains(&key.as_str());
            events.contains(&handler.event) && handler.matcher.is_none() && other_keys.all(may_stay)
        };
        let mut kept = BTreeSet::new();
        self.remove_hooks(|handler| {
            let stays =
                handler.is_from_a_later_ctx(shape) || (is_reusable(handler) && kept.insert(handler.event.to_owned()));
            !stays
        })?;
        for event in events {
            let mut callers = handlers(&self.document);
            callers.retain(|handler| {
                handler.event == *event && handler.calls_ctx() && !handler.is_from_a_later_ctx(shape)
            });
            let ours = callers.iter().find(|handler| handler.ctx_program().is_some()).map(Handler::pointer);
            let is_wired = !callers.is_empty();
            match ours {
                Some(pointer) => fields
                    .clone()
                    .try_for_each(|(key, value)| self.document.set(&child(&pointer, key), value.clone()))?,
                // The user's own command, or a later ctx's, runs ctx here already.
                None if is_wired => {}
                None => self.document.push(&child(HOOKS, event), json!({"hooks": [current]}))?,
            }
        }
        Ok(())
    }

    fn remove_hooks(&mut self, mut should_go: impl FnMut(&Handler<'_>) -> bool) -> Result<()> {
        let handlers = handlers(&self.document);
        let going = handlers.iter().filter(|handler| handler.ctx_program().is_some() && should_go(handler));
        let (mut groups, going): (Vec<_>, Vec<_>) =
            going.map(|handler| (handler.group_pointer(), handler.pointer())).unzip();
        self.document.remove_all(&going)?;
        groups.dedup();
        let lists: Vec<_> = groups.iter().map(|group| child(group, "hooks")).collect();
        let mut is_emptied = self.document.spellings(&lists).into_iter().map(|list| list == Some("[]"));
        groups.retain(|_| is_emptied.next() == Some(true));
        self.document.remove_all(&groups)?;
        let events: BTreeSet<_> = groups.iter().map(|group| parent_of(group)).collect();
        events.into_iter().try_for_each(|event| self.prune(event))
    }

    fn claim(&mut self, claim: &Claim, program: &str) -> Result<()> {
        let wanted = claim.setting(program);
        match claim.place_in(&self.document) {
            // The binary has moved.
            Some(place) if self.claims.contains(claim.name) && wanted.place_in(&self.document).is_none() => {
                self.document.set(&place, wanted.value)
            }
            Some(_) => Ok(()),
            None => {
                self.claims.insert(claim.name.to_owned());
                wanted.put_in(&mut self.document).map(drop)
            }
        }
    }

    fn release(&mut self, claim: &Claim) -> Result<()> {
        if self.claims.remove(claim.name) { self.put_back(&claim.setting_in(&self.document)) } else { Ok(()) }
    }

    fn trim(&mut self, trim: &Trim) -> Result<()> {
        if trim.setting.put_in(&mut self.document)? && !self.trims.contains(trim) {
            self.trims.push(trim.clone());
        }
        Ok(())
    }

    fn untrim(&mut self, trim: &Trim) -> Result<()> {
        let Some(index) = self.trims.iter().position(|own| own == trim) else { return Ok(()) };
        self.trims.remove(index);
        self.put_back(&trim.setting)
    }

    /// Puts back what was there, unless the user has chosen something else since.
    fn put_back(&mut self, setting: &Setting) -> Result<()> {
        let Some(pointer) = setting.place_in(&self.document) else { return Ok(()) };
        let former_place = setting.pointer_in(&self.original).filter(|_| !setting.is_member);
        match former_place.and_then(|place| self.original.spelling(&place)) {
            Some(spelling) => self.document.respell(&pointer, spelling),
            None => self.document.remove(&pointer).and_then(|()| self.prune(parent_of(&pointer))),
        }
    }

    /// Removes a container that existed only for ctx's entries and is now empty, and likewise those around it.
    fn prune(&mut self, pointer: &str) -> Result<()> {
        let is_bare = self.document.spelling(pointer).is_some_and(|text| ["{}", "[]"].contains(&text));
        if !is_bare || pointer.is_empty() || self.original.get(pointer).is_some() {
            return Ok(());
        }
        self.document.remove(pointer).and_then(|()| self.prune(parent_of(pointer)))
    }
}

fn parent_of(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}
