//! A scratch home with an awkward name, and commands that see nothing else.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::common::PanicWatch;

pub const BINARY_NAME: &str = if cfg!(windows) { "ctx.exe" } else { "ctx" };
pub const BUILT: &str = env!("CARGO_BIN_EXE_ctx");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const SETTINGS: &str = "{\r\n\t\"statusLine\": {\"type\": \"command\", \"command\": \"echo mine\"}\r\n}";
pub const SESSION_START: &str = r#"{"session_id":"s","hook_event_name":"SessionStart"}"#;

pub struct Home {
    root: TempDir,
    pub path: PathBuf,
    panics: PanicWatch,
}

impl Home {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = dunce::canonicalize(root.path()).unwrap().join("Zoë O'Brien 李");
        let home = Self { path, root, panics: PanicWatch::new() };
        fs::create_dir(home.temporary()).unwrap();
        write(&home.settings(), SETTINGS);
        home
    }

    /// On Unix it is reached through a link, as on a Mac whose home is on another disk.
    pub fn linked() -> Self {
        let home = Self::new();
        #[cfg(unix)]
        {
            let real = home.root.path().join("another disk");
            fs::rename(&home.path, &real).unwrap();
            std::os::unix::fs::symlink(real, &home.path).unwrap();
        }
        home
    }

    pub fn installed() -> Self {
        Self::new().with_ctx()
    }

    pub fn with_ctx(self) -> Self {
        run(self.command(BUILT).args(["install", "--yes"])).succeeds("Installed and checked");
        self
    }

    pub fn program(&self) -> PathBuf {
        self.path.join(".local").join("bin").join(BINARY_NAME)
    }

    pub fn settings(&self) -> PathBuf {
        self.path.join(".claude/settings.json")
    }

    pub fn temporary(&self) -> PathBuf {
        self.root.path().join("tmp é")
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.root.path()).env("PATH", system_path());
        command.envs([("HOME", &self.path), ("USERPROFILE", &self.path), ("CTX_HOME", &self.path.join("ctx"))]);
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, self.temporary())));
        command.envs([("LANG", "C.UTF-8"), ("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")]);
        let needed =
            ["SystemRoot", "PATHEXT", "PSModuleAnalysisCachePath", "WINEDEBUG", "WINEDLLOVERRIDES", "DOTNET_ROOT"];
        command.envs(needed.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        self.panics.watch(&mut command);
        command
    }

    pub fn ctx(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(self.program());
        command.args(arguments);
        command
    }

    pub fn update(&self, url: &str, flags: &[&str]) -> Ran {
        run(self.ctx(&["update"]).args(flags).env("CTX_RELEASE_URL", url))
    }
}

/// The system's own programs, and on Windows the shell in which `ctx install` checks its entries.
fn system_path() -> std::ffi::OsString {
    let Some(windows) = std::env::var_os("SystemRoot").filter(|_| cfg!(windows)) else {
        return "/usr/bin:/bin:/usr/sbin".into();
    };
    let shells = ["pwsh", "powershell"].into_iter().filter_map(|shell| Some(which(shell)?.parent()?.to_owned()));
    std::env::join_paths(shells.chain([Path::new(&windows).join("System32")])).unwrap()
}

pub fn which(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|path| path.is_file())
}

/// On Windows that of Git: the one on PATH may start a Linux machine.
pub fn bash() -> PathBuf {
    if !cfg!(windows) {
        return tool("bash");
    }
    Path::new(&std::env::var_os("ProgramFiles").expect("this test needs Git Bash")).join("Git/bin/bash.exe")
}

pub fn tool(name: &str) -> PathBuf {
    which(name).unwrap_or_else(|| panic!("this test needs {name} on PATH"))
}

/// A folder with links to these programs. `NAME=OTHER` puts another program under that name.
#[cfg(unix)]
pub fn toolbox(programs: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for program in programs.split(' ') {
        let (name, real) = program.split_once('=').unwrap_or((program, program));
        if name == "shasum" {
            // macOS finds the real script by the path that this one was started under.
            write_script(&folder.path().join(name), &format!("exec '{}' \"$@\"", tool(real).display()));
        } else {
            std::os::unix::fs::symlink(tool(real), folder.path().join(name)).unwrap();
        }
    }
    folder
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[cfg(unix)]
pub fn write_script(path: &Path, body: &str) {
    // Written by another process. Another test's child could inherit the open file from this one, and make it "busy".
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"rm -f "$0" && cat >"$0" && chmod 755 "$0""#]).arg(path);
    feed(&mut command, format!("#!/bin/sh\n{body}\n")).succeeds("");
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn succeeds(&self, saying: &str) {
        assert!(self.code == Some(0) && self.stdout.contains(saying), "wanted {saying:?} from {self:#?}");
    }

    #[track_caller]
    pub fn fails(&self, saying: &str) {
        assert!(self.code == Some(1) && self.stderr.contains(saying), "wanted {saying:?} from {self:#?}");
    }
}

pub fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn run(command: &mut Command) -> Ran {
    feed(command, "")
}

pub fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = start(command);
    // A command may exit without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Runs `command` on a terminal of its own, where someone keeps pressing Enter. All output is in `stdout`.
#[cfg(unix)]
pub fn on_a_terminal(mut command: Command) -> Ran {
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::os::unix::process::CommandExt;
    use std::ptr::null_mut;
    use std::time::{Duration, Instant};

    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: openpty returns two new descriptors, and the closure makes only calls that are safe after a fork.
    let (mut ours, theirs) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()), 0);
        command.pre_exec(|| {
            libc::setsid();
            libc::ioctl(0, libc::TIOCSCTTY as _, 0);
            Ok(())
        });
        (fs::File::from_raw_fd(ours), fs::File::from_raw_fd(theirs))
    };
    let stream = || theirs.try_clone().unwrap();
    let mut child = command.env("TERM", "xterm").stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
    drop((command, theirs));
    let mut screen = ours.try_clone().unwrap();
    let reader = std::thread::spawn(move || {
        let mut shown = Vec::new();
        // Linux reports the end of a terminal as an error.
        let _ = screen.read_to_end(&mut shown);
        String::from_utf8_lossy(&shown).into_owned()
    });
    let started = Instant::now();
    while child.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(120) {
        std::thread::sleep(Duration::from_millis(100));
        let _ = ours.write_all(b"\r");
    }
    let _ = child.kill();
    Ran { code: child.wait().unwrap().code(), stdout: reader.join().unwrap(), stderr: String::new() }
}
