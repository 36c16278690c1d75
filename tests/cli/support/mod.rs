mod conversation;
mod entries;
mod stand_in;
pub mod system;
#[cfg(unix)]
pub mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use conversation::{Conversation, percent, response};
pub use entries::earlier_line_in;
use serde_json::Value;
pub use stand_in::Act;
pub use system::{ADD_TO_PATH, BINARY, SHELL_TOOL, set_modified, set_read_only};

use crate::common::PanicWatch;

pub const CTX: &str = env!("CARGO_BIN_EXE_ctx");
pub const SETTINGS: &str = ".claude/settings.json";
pub const CONFIG: &str = "ctx/config.toml";
/// Settings that let the model write its notes.
pub const WITH_NOTES_RULE: &str = r#"{"permissions": {"allow": ["Edit(//**/.ctx/notes/**)"]}}"#;
pub const HOOK: &str = r#""$HOME/.local/bin/ctx" hook claude 2>/dev/null || true"#;

pub fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

pub fn payload(name: &str) -> Value {
    serde_json::from_str(&fixture(&format!("{name}.json"))).unwrap()
}

/// Puts a captured transcript at `path`, as if it had run in `project` some `minutes` ago.
pub fn place(home: &Home, path: &str, captured: &str, project: &str, minutes: u64) {
    home.write(path, captured.replace("\"/home/user/project\"", &Value::from(home.path(project).to_str()).to_string()));
    set_modified(&home.path(path), std::time::SystemTime::now() - Duration::from_secs(60 * minutes)).unwrap();
}

/// Lays `extra`'s members over `base`'s.
pub fn merged(mut base: Value, extra: Value) -> Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}

/// The notes' file that a request for notes names.
#[track_caller]
pub fn notes_file_in<'t>(home: &Home, text: &'t str) -> &'t str {
    let start = text.find(home.root.to_str().unwrap()).expect(text);
    &text[start..start + text[start..].find(".md").unwrap() + 3]
}

pub fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(30), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert_eq!(self.code, Some(1), "{self:?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!((self.code, &*self.stdout, &*self.stderr), (Some(0), "", ""));
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// What a hook told the model; empty if it was silent.
    #[track_caller]
    pub fn told(self) -> String {
        assert_eq!((self.code, &*self.stderr), (Some(0), ""));
        if self.stdout.is_empty() {
            String::new()
        } else {
            self.json()["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned()
        }
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Output { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// A scratch home, with a space and a non-ASCII letter in its name, and a project folder in it.
pub struct Home {
    _scratch: tempfile::TempDir,
    root: PathBuf,
    variables: Vec<(String, String)>,
    pub panics: PanicWatch,
}

impl Home {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = system::real_path(scratch.path()).join("zoë's home");
        fs::create_dir_all(root.join("project")).unwrap();
        Self { _scratch: scratch, root, variables: Vec::new(), panics: PanicWatch::new() }
    }

    pub fn with_settings(text: &str) -> Self {
        Self::new().with_file(SETTINGS, text)
    }

    pub fn with_file(self, name: &str, text: &str) -> Self {
        self.write(name, text);
        self
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// In the system's own spelling, as hosts report paths.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn replace(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from));
        self.write(name, self.read(name).replacen(from, to, 1));
    }

    pub fn json(&self, name: &str) -> Value {
        let text = self.read(name);
        let (collect, options) = Default::default();
        let parsed = jsonc_parser::parse_to_ast(text.trim_start_matches('\u{feff}'), &collect, &options).unwrap();
        parsed.value.map_or_else(|| serde_json::json!({}), Value::from)
    }

    /// Every file below `folder`, with its size and time.
    pub fn files(&self, folder: &str) -> BTreeMap<PathBuf, (u64, std::time::SystemTime)> {
        let (mut files, mut open) = (BTreeMap::new(), vec![self.path(folder)]);
        while let Some(folder) = open.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                // On Windows a folder's list has old figures for a file. A worker's file may be gone by now.
                let Ok(file) = entry.path().symlink_metadata() else { continue };
                if file.is_dir() {
                    open.push(entry.path());
                } else {
                    files.insert(entry.path(), (file.len(), file.modified().unwrap()));
                }
            }
        }
        files
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("project"));
        command.env("HOME", &self.root).env("USERPROFILE", &self.root).env("CTX_HOME", self.path("ctx"));
        // Stand-ins in the scratch home come before the system's programs.
        command
            .env("PATH", std::env::join_paths([vec![self.path("bin")], system::program_folders()].concat()).unwrap());
        command.envs(system::variables(&self.root));
        command.envs(self.variables.iter().cloned());
        self.panics.watch(&mut command);
        command
    }

    /// Runs `ctx` with the space-separated `arguments`.
    pub fn ctx(&self, arguments: &str) -> Output {
        self.feed(arguments, "")
    }

    pub fn in_folder(&self, folder: &str, arguments: &str) -> Output {
        run(self.command(CTX).args(arguments.split(' ')).current_dir(self.path(folder)), "")
    }

    /// Runs `ctx` with `account` as Claude Code's folder.
    pub fn in_account(&self, account: &str, folder: &str, arguments: &str) -> Output {
        let mut command = self.command(CTX);
        command.args(arguments.split(' ')).env("CLAUDE_CONFIG_DIR", self.path(account));
        run(command.current_dir(self.path(folder)), "")
    }

    /// Makes the project a repository, and commits these of its files.
    #[track_caller]
    pub fn commit(&self, files: &str) {
        self.git("init -q .");
        self.git(&format!("add -f {files}"));
        self.git("-c user.name=n -c user.email=e commit -qm m");
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        run(self.command("git").args(arguments.split(' ')), "").ok().stdout
    }

    pub fn feed(&self, arguments: &str, input: impl AsRef<[u8]>) -> Output {
        run(self.command(CTX).args(arguments.split_whitespace()), input)
    }

    #[cfg(unix)]
    pub fn shell(&self, shell: &str, script: &str, input: &str) -> Output {
        run(self.command(shell).args(["-c", script]), input)
    }

    #[track_caller]
    pub fn install(&self, flags: &str) -> Output {
        self.ctx(&format!("install --yes --host claude {flags}")).ok()
    }

    #[track_caller]
    pub fn uninstall(&self) -> Output {
        self.ctx("uninstall --yes").ok()
    }

    /// The ids of doctor's warnings and problems.
    pub fn complaints(&self) -> Vec<String> {
        let report = self.ctx("doctor --json").json();
        let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "ok");
        findings.map(|finding| finding["id"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn complains_of(&self, id: &str) {
        assert!(self.complaints().contains(&id.to_owned()), "no {id} in\n{}", self.ctx("doctor").stdout);
    }
}
