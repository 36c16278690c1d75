//! A hand-over reaches the conversation that follows the one that made it, with other terminals in the same folder.

use std::process::Child;

use serde_json::{Value, json};

use crate::support::{CTX, Conversation, Home, notes_file_in, response, run, system};

/// One process of Claude Code, in a terminal of its own.
struct Terminal<'h> {
    home: &'h Home,
    process: Child,
    variables: Vec<(&'static str, String)>,
}

/// What a prompt brought the model and the person.
#[derive(Debug, Default, PartialEq)]
struct Told {
    model: String,
    person: String,
}

impl<'h> Terminal<'h> {
    fn open(home: &'h Home) -> Self {
        let process = system::idle_process();
        let variables = vec![("CLAUDE_PID", process.id().to_string()), ("CLAUDE_CODE_SESSION_ATTENDED", "1".into())];
        Self { home, process, variables }
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    fn ctx(&self, arguments: &str, input: &str) -> String {
        run(self.home.command(CTX).args(arguments.split(' ')).envs(self.variables.clone()), input).ok().stdout
    }

    /// `how` is `startup` or `clear`.
    fn start(&self, id: &str, how: &str) {
        self.ctx("hook claude", &Conversation::named(self.home, id).event(&format!("session-start-{how}"), json!({})));
    }

    fn prompt(&self, id: &str, text: &str) -> Told {
        let event = Conversation::named(self.home, id).event("user-prompt-submit", json!({"prompt": text}));
        let reply: Value = serde_json::from_str(&self.ctx("hook claude", &event)).unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Told { model: text(&reply["hookSpecificOutput"]["additionalContext"]), person: text(&reply["systemMessage"]) }
    }

    fn begin(&self, id: &str, how: &str) -> Told {
        self.start(id, how);
        self.prompt(id, "Go on.")
    }

    /// Returns the file that the model is to write.
    fn ask_for_notes(&self, id: &str) -> std::path::PathBuf {
        self.begin(id, "startup");
        answer(self.home, id);
        let request = self.ctx(&format!("notes handoff --session {id}"), "");
        notes_file_in(self.home, &request).into()
    }

    /// Returns the name of the notes.
    fn hand_over(&self, id: &str, notes: &str) -> String {
        let file = self.ask_for_notes(id);
        std::fs::write(&file, notes).unwrap();
        file.file_stem().unwrap().to_str().unwrap().to_owned()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn answer(home: &Home, id: &str) {
    Conversation::named(home, id).append(response("answer", 30_000, &[]));
}

#[test]
fn each_terminal_gets_its_own_and_a_third_is_told_what_waits() {
    let home = Home::new();
    let [first, second, third] = [(); 3].map(|()| Terminal::open(&home));
    let names = [first.hand_over("a", "Task one"), second.hand_over("b", "Task two")];
    let told = third.begin("c", "clear");
    assert!(told.model.is_empty() && told.person.contains("put its name in a prompt"), "{told:?}");
    assert!(names.iter().all(|name| told.person.contains(name)) && told.person.contains("\"Task one\""));
    assert!(first.begin("a2", "clear").model.contains("\nTask one\n"));
    assert!(second.begin("b2", "clear").model.contains("\nTask two\n"));
}

#[test]
fn a_new_terminal_takes_notes_only_once_their_own_has_closed() {
    let home = Home::new();
    let [old, other, new] = [(); 3].map(|()| Terminal::open(&home));
    old.hand_over("a", "Task one");
    assert!(new.begin("early", "startup").model.is_empty());
    drop(old);
    assert!(other.begin("unrelated", "clear").model.is_empty());
    assert!(new.begin("next", "startup").model.contains("Task one"));
}

#[test]
fn a_script_another_account_and_another_agent_get_them_only_by_name() {
    let home = Home::new();
    let name = Terminal::open(&home).hand_over("a", "Task one");
    let script = Terminal::open(&home).with("CLAUDE_CODE_SESSION_ATTENDED", "0");
    assert_eq!(script.begin("job", "startup"), Told::default());
    let account = Terminal::open(&home).with("CLAUDE_CONFIG_DIR", home.path("work").to_str().unwrap());
    let told = account.begin("other", "startup");
    assert!(told.model.is_empty() && told.person.contains(&name), "{told:?}");
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "x", "cwd": home.path("project"), "prompt": "Hi."});
    let codex = home.feed("hook codex", event.to_string()).ok().json();
    assert!(codex["hookSpecificOutput"].is_null() && codex["systemMessage"].as_str().unwrap().contains(&name));

    assert!(script.prompt("job", &format!("Carry on from {name}.")).model.contains("Task one"));
    answer(&home, "job");
    assert_eq!(Terminal::open(&home).begin("late", "startup"), Told::default());
}

#[test]
fn they_are_used_up_only_once_a_response_exists() {
    let home = Home::new();
    let terminal = Terminal::open(&home);
    terminal.hand_over("a", "Task one");
    assert!(terminal.begin("b", "clear").model.contains("Task one"));
    assert!(terminal.prompt("b", "Go on, without the typo.").model.contains("Task one"));
    assert!(terminal.begin("c", "clear").model.contains("Task one"));
    answer(&home, "c");
    assert!(!terminal.prompt("c", "More.").model.contains("Task one"));
    assert_eq!(terminal.begin("d", "clear"), Told::default());
}

#[test]
fn the_person_hears_once_of_notes_that_were_never_written() {
    let home = Home::new();
    let terminal = Terminal::open(&home);
    terminal.ask_for_notes("a");
    assert!(terminal.begin("b", "clear").person.contains("nothing was handed over"));
    assert_eq!(terminal.begin("c", "clear"), Told::default());
}

#[test]
fn an_offer_that_the_second_release_stored_is_still_handed_over() {
    let home = Home::new();
    let terminal = Terminal::open(&home);
    terminal.hand_over("a", "Task one");
    let file =
        home.files("ctx/state/caches").into_keys().find(|path| path.to_string_lossy().contains("handover-")).unwrap();
    let stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let offer = json!({"session": "a", "path": stored["data"][0]["path"], "stamp": 0});
    std::fs::write(file, json!({"version": 1, "data": offer}).to_string()).unwrap();
    assert!(terminal.begin("b", "clear").model.contains("Task one"));
}
