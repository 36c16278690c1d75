//! Someone who has used a real earlier release. `scripts/test-release` builds those from the history, into the folder
//! that `CTX_TEST_BUILDS` names, each under its version.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::builds::{folder, unpacked};
use crate::home::{Home, Ran, SETTINGS, VERSION, feed, run, text, write, write_script};
use crate::server::Server;

const CONFIG: &str =
    "# mine\nconcise = true\npresets = [\"checkpoint\"]\n[[thresholds]]\nat = \"1k\"\nmessage = \"m\"\n";
const COPILOT: &str = "{ \"statusLine\": {\"type\": \"command\", \"command\": \"echo copilot\"} }\n";
const LOCAL: &str = "{ \"model\": \"local\" }\n";
const TRANSCRIPT: &str = "project/transcript.jsonl";
const FULL: u64 = 160_000;
pub const NOTES: &str = "Goal: survive.";
/// Answers `ctx trim` as a Claude Code with two agents does.
const CLAUDE: &str = r#"while read -r question; do
    id=${question#*'"request_id":"'}
    rules=$(cat "$HOME/.claude/settings.json" "$HOME/project/.claude/settings.local.json" | grep -o 'Agent([a-z]*)' |
        sed 's/.*/{"behavior":"deny","source":"userSettings","rule":"&"}/' | paste -sd, -)
    printf '{"response":{"subtype":"success","request_id":"%s","response":{"state":{"rules":[%s]},%s}}}\n' "${id%%\"*}" \
        "$rules" '"hooks":[],"sources":[],"mcpServers":[],"plugins":[],"totalTokens":9000,"agents":[{"agentType":"one","tokens":500},{"agentType":"two","tokens":500}]'
done"#;

pub struct User {
    pub home: Home,
    release: &'static str,
    /// The settings as they would be without ctx.
    own_settings: String,
}

impl User {
    /// Has a config, notes, backups and an edit of their own.
    pub fn of(release: &'static str) -> Self {
        let mut user = Self { home: Home::new(), release, own_settings: SETTINGS.to_owned() };
        let home = &user.home;
        write(&user.file("ctx/config.toml"), CONFIG);
        write(&user.file(".copilot/settings.json"), COPILOT);
        write(&user.file("project/.claude/settings.local.json"), LOCAL);
        let install = "install --yes --host claude --host codex --host gemini --no-token-reminder";
        run(home.command(unpacked(home, release, release)).args(install.split(' '))).succeeds("Installed and checked");

        write(&user.file(TRANSCRIPT), "");
        user.hook(json!({"hook_event_name": "SessionStart", "source": "startup"}));
        let window = json!({"context_window_size": 200_000, "current_usage": {"input_tokens": FULL}});
        let tick = json!({"session_id": "s", "model": {"id": "claude-sonnet-4-6"}, "context_window": window});
        feed(&mut home.ctx(&["statusline"]), tick.to_string()).succeeds("");
        let asked = user.fills_the_context();
        let name = asked.split_once(".ctx/notes/").unwrap_or_else(|| panic!("no checkpoint in {asked}")).1;
        write(&user.file("project/.ctx/notes").join(&name[..name.find(".md").unwrap() + 3]), NOTES);
        user.edits_the_settings("before");
        user
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path.join(name)
    }

    pub fn ctx(&self, arguments: &str) -> Ran {
        let mut command = self.home.ctx(&arguments.split(' ').collect::<Vec<_>>());
        let path = format!("{}:/usr/bin:/bin", self.file("bin").display());
        run(command.env("PATH", path).current_dir(self.file("project")))
    }

    fn hook(&self, mut event: Value) -> String {
        event["session_id"] = "s".into();
        event["cwd"] = json!(self.file("project"));
        event["transcript_path"] = json!(self.file(TRANSCRIPT));
        feed(&mut self.home.ctx(&["hook", "claude"]), event.to_string()).stdout
    }

    /// Returns what the model is told at the next prompt.
    fn fills_the_context(&self) -> String {
        let (before, usage) = (text(&self.file(TRANSCRIPT)), json!({"input_tokens": FULL, "output_tokens": 1}));
        let message =
            json!({"id": before.len().to_string(), "model": "claude-sonnet-4-6", "content": [], "usage": usage});
        write(&self.file(TRANSCRIPT), format!("{before}{}\n", json!({"type": "assistant", "message": message})));
        self.hook(json!({"hook_event_name": "UserPromptSubmit", "prompt": "go on"}))
    }

    /// After this an uninstall cannot simply put the saved bytes back.
    pub fn edits_the_settings(&mut self, key: &str) {
        let edit = |text: &str| text.replacen('{', &format!("{{\r\n\t\"{key}\": true,"), 1);
        fs::write(self.home.settings(), edit(&text(&self.home.settings()))).unwrap();
        self.own_settings = edit(&self.own_settings);
    }

    pub fn updates(&self) {
        let replaced = format!("Replaced ctx {} with {VERSION} (checksum and signature verified)", self.release);
        self.home.update(&Server::of_folder(&folder("old")).url, &[]).succeeds(&replaced);
    }

    pub fn updates_and_rolls_back_with_nothing_lost(&self) {
        let (setup, backups) = (self.setup(), self.backups());
        self.updates();
        assert_ne!(self.setup(), setup);
        self.has_everything(&backups);
        self.ctx("notes show").succeeds(NOTES);
        let rolled = self.ctx("update --rollback");
        rolled.succeeds(&format!("from {VERSION} to {}", self.release));
        assert!(!rolled.stdout.contains("cannot undo"), "{rolled:#?}");
        assert_eq!(self.setup(), setup);
        self.has_everything(&backups);
        self.ctx("backup restore 1 --yes").succeeds("");
        assert_eq!(text(&self.home.settings()), SETTINGS);
    }

    /// Uses the hosts, trims, permission and config keys that came with 0.2.0.
    pub fn uses_the_second_release(&self) {
        self.ctx("install --yes --host claude --host copilot --host opencode --recall").succeeds("Installed");
        write_script(&self.file("bin/claude"), CLAUDE);
        self.ctx("trim --yes --item agent:one --scope user").succeeds("");
        self.ctx("trim --yes --item agent:two").succeeds("");
        fs::remove_file(self.file("bin/claude")).unwrap();
        self.ctx("config set earlier_messages false").succeeds("");
        write(&self.file("ctx/config.toml"), text(&self.file("ctx/config.toml")) + "notify = true\n");
        self.ctx("backup create").succeeds("");
        let settings = text(&self.home.settings()) + &text(&self.file("project/.claude/settings.local.json"));
        assert!(["PreCompact", " recall", "Agent(one)", "Agent(two)"].iter().all(|new| settings.contains(new)));
    }

    /// What the hosts and ctx are set up with.
    pub fn setup(&self) -> BTreeMap<PathBuf, String> {
        let places =
            [".claude", ".codex", ".gemini", ".copilot", ".config", ".pi", "project/.claude", "ctx/config.toml"];
        let mut files: BTreeMap<_, _> = places.iter().flat_map(|place| files_in(&self.file(place))).collect();
        // It also lists the files of the release before.
        files.retain(|path, _| !path.ends_with(".ctx-files.json"));
        files
    }

    pub fn backups(&self) -> BTreeMap<PathBuf, String> {
        files_in(&self.file("ctx/backups"))
    }

    /// The ctx in place has no complaint, reads the config, lists the `backups` unchanged and hands the notes back.
    #[track_caller]
    pub fn has_everything(&self, backups: &BTreeMap<PathBuf, String>) {
        let report: Value = serde_json::from_str(&self.ctx("doctor --json").stdout).unwrap();
        let findings = report["findings"].as_array().unwrap().iter();
        // These two are settled only inside Codex and Gemini.
        let waits_for_a_host = |id: &Value| id == "hooks-unapproved" || id == "folder-untrusted";
        let complaints = findings.filter(|it| it["severity"] != "ok" && !waits_for_a_host(&it["id"]));
        assert_eq!(complaints.collect::<Vec<_>>(), [&Value::Null; 0]);
        self.ctx("config get concise").succeeds("true");
        let now = self.backups();
        assert!(!backups.is_empty() && backups.iter().all(|(path, text)| now.get(path) == Some(text)));
        let listed = self.ctx("backup list").stdout;
        assert_eq!(listed.matches(" ~/").count(), now.len() / 2, "{listed}");
        let notes = files_in(&self.file("project/.ctx/notes")).into_iter().find(|(_, text)| text == NOTES).unwrap().0;
        self.fills_the_context();
        let told = self.hook(json!({"hook_event_name": "SessionStart", "source": "compact"}));
        assert!(told.contains(NOTES) || told.contains(notes.file_name().unwrap().to_str().unwrap()), "{told}");
    }

    #[track_caller]
    pub fn is_left_with_their_own(&self) {
        let own = [
            (self.home.settings(), self.own_settings.clone()),
            (self.file(".copilot/settings.json"), COPILOT.to_owned()),
            (self.file("project/.claude/settings.local.json"), LOCAL.to_owned()),
        ];
        let mut setup = self.setup();
        setup.remove(&self.file("ctx/config.toml"));
        assert_eq!(setup, own.into());
        assert!(files_in(&self.file("project/.ctx/notes")).values().any(|text| text == NOTES));
    }
}

pub fn files_in(place: &Path) -> BTreeMap<PathBuf, String> {
    match fs::read_dir(place) {
        Ok(entries) => entries.flatten().flat_map(|entry| files_in(&entry.path())).collect(),
        Err(_) => fs::read_to_string(place).map(|text| (place.to_owned(), text)).into_iter().collect(),
    }
}
