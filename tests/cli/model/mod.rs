//! Random lives of a home, against a model that knows only what the user has written.
//! At every step nothing of theirs is lost or printed, and at the end nothing of ctx's is left.

#[path = "../../common/seeded.rs"]
mod seeded;
mod steps;
mod toml;
#[cfg(unix)]
mod unprivileged;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proptest::sample::Index;
use serde_json::{Value, json};
use steps::{ACCOUNTS, Case, Layout, PLACES, Place, SECRET, Step};

use crate::support::{BINARY, CTX, Home, Output, earlier_line_in, run};

const UNRELATED: [&str; 6] = [
    ".profile",
    ".claude/skills/mine/SKILL.md",
    ".local/bin/tool",
    ".local/share/ctx-aware/backups/photos.json",
    "ctx/receipts/shop.json",
    "project/README.md",
];
/// Where `ctx limit` writes.
const LIMITS: [&str; 4] = [
    "/autoCompactWindow",
    "/env/CLAUDE_CODE_MAX_CONTEXT_TOKENS",
    "/env/CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "/model/compressionThreshold",
];
const UNRELATED_TEXT: &str = "# mine\n";

/// One settings file as it would be if ctx had never run.
#[derive(Debug, Clone, Default)]
struct Own {
    /// `None` if there would be no file.
    settings: Option<Value>,
    /// The exact text, unless somebody has rewritten the file with ctx in it.
    text: Option<String>,
}

struct World {
    home: Home,
    has_ctx_home: bool,
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no root"))]
    is_unprivileged: bool,
    account: &'static str,
    project: String,
    serial: usize,
    own: BTreeMap<Place, Own>,
    /// Somebody other than ctx has written these, so their folders may stay.
    written: Vec<Place>,
    /// By number: whose copy it is, its text, and what of that was the user's.
    backups: BTreeMap<u64, (Place, String, Own)>,
}

impl World {
    fn new(case: &Case) -> Self {
        let home = UNRELATED.iter().fold(Home::new(), |home, name| home.with_file(name, UNRELATED_TEXT));
        Self {
            home,
            // Without it, ctx asks Windows for the real user's folders.
            has_ctx_home: case.has_ctx_home || cfg!(windows),
            is_unprivileged: case.is_unprivileged,
            account: ACCOUNTS[0],
            project: "project".to_owned(),
            serial: 0,
            own: PLACES.map(|place| (place, Own::default())).into(),
            written: Vec::new(),
            backups: BTreeMap::new(),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path(&name.replacen("project", &self.project, 1))
    }

    fn text(&self, place: Place) -> Option<String> {
        fs::read_to_string(self.path(place)).ok()
    }

    fn settings(&self, place: Place) -> Option<Value> {
        self.text(place).map(|text| serde_json::from_str(&text).unwrap())
    }

    fn has_ctx(&self, place: Place) -> bool {
        self.text(place).is_some_and(|text| text.replace(r"\\", "/").contains("bin/ctx"))
    }

    fn ctx(&self, folder: &str, arguments: &str) -> Output {
        let mut command = self.home.command(CTX);
        #[cfg(unix)]
        if self.is_unprivileged {
            command = unprivileged::ctx(&self.home).unwrap_or(command);
        }
        command.args(arguments.split_whitespace()).current_dir(self.path(folder));
        if self.account != ACCOUNTS[0] {
            command.env("CLAUDE_CONFIG_DIR", self.path(self.account));
        }
        if !self.has_ctx_home {
            command.env_remove("CTX_HOME");
        }
        let output = run(&mut command, "");
        assert!(!format!("{output:?}").contains(SECRET), "`{arguments}` printed a secret: {output:?}");
        output
    }

    /// Runs a command that may change `places` and no other settings, and only after it has backed them up.
    fn change(&mut self, folder: &str, arguments: &str, places: &[Place]) -> Output {
        let before = PLACES.map(|place| (place, self.text(place)));
        let had_binary = self.path(BINARY).exists();
        let output = self.ctx(folder, arguments);
        let listed = self.list_backups();
        self.backups.retain(|id, _| listed.iter().any(|backup| backup["id"] == *id));
        for backup in listed {
            self.backups.entry(backup["id"].as_u64().unwrap()).or_insert_with(|| {
                let name = backup["path"].as_str().unwrap().replacen(&self.project, "project", 1);
                let place = PLACES.into_iter().find(|place| self.home.path(place) == Path::new(&name)).expect(&name);
                (place, fs::read_to_string(backup["file"].as_str().unwrap()).unwrap(), self.own[place].clone())
            });
        }
        for (place, text) in before.into_iter().filter(|(place, text)| *text != self.text(place)) {
            assert!(places.contains(&place), "`{arguments}` changed {place}");
            let is_saved = |text| self.backups.values().any(|(of, saved, _)| *of == place && *saved == text);
            assert!(text.is_none_or(is_saved) || arguments.contains("--purge"), "`{arguments}` took no backup");
        }
        let is_stranded = had_binary && !self.path(BINARY).exists() && PLACES.iter().any(|place| self.has_ctx(place));
        assert!(!is_stranded, "`{arguments}` deleted a binary that is in use");
        output
    }

    fn list_backups(&self) -> Vec<Value> {
        self.ctx("", "backup list --json").ok().json()["backups"].as_array().unwrap().clone()
    }

    /// Somebody other than ctx writes the file, in which `own` is what is theirs.
    fn write(&mut self, place: Place, settings: &Value, own: Value, layout: Layout) {
        let (path, text) = (self.path(place), layout.write(settings));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, &text).unwrap();
        self.written.push(place);
        self.own.insert(place, Own { text: (*settings == own).then_some(text), settings: Some(own) });
    }

    fn take(&mut self, step: &Step) {
        let own = |place: Place| self.own[place].settings.clone().unwrap_or(json!({}));
        match *step {
            Step::Install(place, ref flags) => self.install(place, &flags.join(" ")),
            Step::Limit(place, size) => self.limit(place, size),
            Step::UndoLimit => self.undo_limit(),
            Step::Refresh => drop(self.change("project", "install --refresh", &PLACES).ok()),
            Step::Doctor => assert!(matches!(self.change("project", "doctor", &[]).code, Some(0 | 1))),
            Step::Edit(place, edit, layout) => {
                let (mut settings, mut own) = (self.settings(place).unwrap_or(json!({})), own(place));
                self.serial += 1;
                [&mut settings, &mut own].into_iter().for_each(|side| edit.apply(side, self.serial));
                self.write(place, &settings, own, layout);
            }
            Step::Reformat(place) => {
                if let Some(settings) = self.settings(place) {
                    self.write(place, &settings, own(place), Layout::Sorted);
                }
            }
            Step::Overwrite(place, ref edits, layout) => {
                let mut settings = json!({});
                for edit in edits {
                    self.serial += 1;
                    edit.apply(&mut settings, self.serial);
                }
                self.write(place, &settings, settings.clone(), layout);
            }
            Step::Delete(place) => {
                let _ = fs::remove_file(self.path(place));
                self.own.insert(place, Own::default());
            }
            Step::RenameProject => {
                let old = self.path("project");
                self.project.push('+');
                fs::rename(old, self.path("project")).unwrap();
            }
            Step::SwitchAccount => self.account = ACCOUNTS[usize::from(self.account == ACCOUNTS[0])],
            Step::BackUp => {
                let output = self.change("project", "backup create", &[]);
                assert!(output.code == Some(0) || output.stderr.contains("no settings"), "{output:?}");
            }
            Step::Restore(index) => self.restore(index),
            Step::Uninstall(flags, is_outside) => self.uninstall(if is_outside { "" } else { "project" }, flags),
        }
    }

    /// Changes to the account of `place`, and returns the flags that name it.
    fn aim_at(&mut self, place: Place) -> String {
        let host = ["codex", "gemini"].into_iter().find(|host| place.contains(host)).unwrap_or("claude");
        let scope = ["local", "project"].into_iter().find(|scope| place.contains(scope)).unwrap_or("user");
        self.account = ACCOUNTS.into_iter().find(|account| place.starts_with(account)).unwrap_or(self.account);
        format!("--host {host} --scope {scope}")
    }

    fn limit(&mut self, place: Place, size: &str) {
        // Codex has its limit in a file that `toml` has a model of.
        let place = if place.contains("codex") { PLACES[0] } else { place };
        let (flags, before) = (self.aim_at(place), self.text(place));
        let output = self.change("project", &format!("limit {size} --yes {flags}"), &[place]);
        if output.code == Some(0) {
            assert!(LIMITS.iter().any(|pointer| self.settings(place).unwrap().pointer(pointer).is_some()));
        } else {
            output.fails().says("is left as it is");
            assert_eq!(self.text(place), before);
        }
    }

    fn undo_limit(&mut self) {
        let is_here = |place: &Place| !ACCOUNTS.iter().any(|other| *other != self.account && place.starts_with(other));
        let places: Vec<_> = PLACES.into_iter().filter(is_here).collect();
        self.change("project", "limit --undo --yes", &places).ok();
        for place in places {
            let [found, own] = [self.settings(place), self.own[place].settings.clone()].map(Option::unwrap_or_default);
            LIMITS.iter().for_each(|pointer| assert_eq!(found.pointer(pointer), own.pointer(pointer), "{place}"));
        }
    }

    fn install(&mut self, place: Place, flags: &str) {
        let aim = self.aim_at(place);
        let output = self.change("project", &format!("install --yes {aim} {flags}"), &[place]);
        if !output.stderr.contains("are part of the plugin") {
            output.ok();
            assert!(self.has_ctx(place), "{place} has no ctx");
        }
    }

    fn restore(&mut self, index: Index) {
        let listed = self.list_backups();
        let Some(backup) = (!listed.is_empty()).then(|| index.get(&listed)) else { return };
        let id = backup["id"].as_u64().unwrap();
        let (place, text, own) = self.backups[&id].clone();
        self.ctx("project", &format!("backup diff {id}")).ok();
        let output = self.change("project", &format!("backup restore {id} --yes"), &[place]);
        if Path::new(backup["path"].as_str().unwrap()) == self.path(place) {
            output.ok();
            assert_eq!(self.text(place), Some(text));
            self.own.insert(place, own);
        } else {
            // It is from before the project was renamed.
            output.fails();
        }
    }

    fn uninstall(&mut self, folder: &str, flags: &str) {
        let is_selected = |place: &Place| {
            let is_of_another_account = ACCOUNTS.iter().any(|other| *other != self.account && place.starts_with(other));
            let is_named = match flags.trim_end_matches("--purge").trim() {
                "--scope user" => !place.starts_with("project"),
                "--scope local" => place.contains("local"),
                "--host claude" => PLACES[..4].contains(place),
                "--host codex" => place.contains("codex"),
                _ => true,
            };
            is_named && !is_of_another_account
        };
        let selected: Vec<_> = PLACES.into_iter().filter(is_selected).collect();
        self.change(folder, &format!("uninstall --yes {flags}"), &selected).ok();
        selected.iter().for_each(|place| self.is_the_users_alone(place));
    }

    fn is_the_users_alone(&self, place: Place) {
        let Own { settings, text } = &self.own[place];
        // A file that ctx made, and in which nobody else has put anything, goes with ctx.
        if self.text(place).is_some() || text.is_some() || *settings != Some(json!({})) {
            assert_eq!(self.settings(place), *settings, "{place}");
        }
        assert!(text.is_none() || self.text(place) == *text, "{place} is not {text:?}: {:?}", self.text(place));
    }

    fn has_lost_nothing(&self) {
        for (place, own) in &self.own {
            let (own, found) = (own.settings.as_ref(), self.settings(place).unwrap_or(json!({})));
            assert!(own.is_none_or(|own| holds(&found, own, "")), "{place} lacks some of {own:?}: {found:#}");
        }
        for name in UNRELATED {
            let text = fs::read_to_string(self.path(name)).expect(name);
            assert!(text == UNRELATED_TEXT || (name == ".profile" && text.starts_with(UNRELATED_TEXT)), "{name}");
        }
    }

    fn ends_without_ctx(&mut self) {
        for account in ACCOUNTS {
            self.account = account;
            self.uninstall("project", "--purge");
        }
        PLACES.iter().for_each(|place| self.is_the_users_alone(place));
        UNRELATED.iter().for_each(|name| assert_eq!(self.text(name).as_deref(), Some(UNRELATED_TEXT), "{name}"));
        // Every program shares these.
        let shared = [".config", ".local/state", "Library/Application Support"];
        let theirs: Vec<_> =
            self.written.iter().copied().chain(UNRELATED).chain(shared).map(|name| self.path(name)).collect();
        let mut left = tree(&self.path(""));
        left.retain(|path| !theirs.iter().any(|file| file.starts_with(path)));
        assert!(left.is_empty(), "left behind: {left:?}");
    }
}

/// `path` and every file and folder below it.
fn tree(path: &Path) -> Vec<PathBuf> {
    let below = fs::read_dir(path).into_iter().flatten().flat_map(|entry| tree(&entry.unwrap().path()));
    below.chain([path.to_owned()]).collect()
}

/// Whether all of `own` is in `found`. Both are at `pointer`.
fn holds(found: &Value, own: &Value, pointer: &str) -> bool {
    match (found, own) {
        (_, Value::Object(own)) => own.iter().all(|(key, own)| holds(&found[key], own, &format!("{pointer}/{key}"))),
        (Value::Array(found), Value::Array(own)) => found.iter().filter(|member| own.contains(member)).eq(own),
        (Value::String(found), Value::String(own)) if found != own => match pointer {
            "/statusLine/command" => earlier_line_in(found).as_ref() == Some(own),
            // Uninstalling has to bring the user's style back.
            "/outputStyle" => found == "ctx:concise",
            _ => false,
        },
        // Undoing has to bring the user's limit back.
        (Value::Number(found), _) if pointer == LIMITS[0] && found.as_u64() < Some(300_000) => true,
        _ => found == own,
    }
}

proptest::proptest! {
    #![proptest_config(seeded::seeded(24))]

    #[test]
    fn nothing_of_the_users_is_lost_or_printed_and_nothing_of_ctxs_is_left(case in steps::case()) {
        let mut world = World::new(&case);
        for step in &case.steps {
            world.take(step);
            world.has_lost_nothing();
        }
        world.ends_without_ctx();
    }
}
