//! What a test needs that differs between Unix and Windows.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

/// The path without links, and on Windows without short names such as `RUNNER~1`.
pub fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap()
}

pub fn set_read_only(path: &Path, is_read_only: bool) {
    let mut permissions = fs::metadata(path).unwrap().permissions();
    permissions.set_readonly(is_read_only);
    fs::set_permissions(path, permissions).unwrap();
}

/// Of a file or a folder.
pub fn set_modified(path: &Path, time: SystemTime) -> std::io::Result<()> {
    open_for_times(path)?.set_modified(time)
}

/// Copies a file, or a folder with all that is in it.
pub fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        from.read_dir().unwrap().flatten().for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    } else {
        fs::copy(from, to).unwrap();
    }
}

/// A process outside the tests' terminal, which waits until it is killed or its input is closed.
pub fn idle_process() -> Child {
    idle_command().stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
}

/// How a user types `command` with a variable.
pub fn with_variable(assignment: &str, command: &str) -> String {
    if cfg!(windows) { format!("$env:{assignment}; {command}") } else { format!("{assignment} {command}") }
}

pub use specific::*;

#[cfg(unix)]
mod specific {
    use std::os::unix::process::CommandExt;

    use super::*;

    pub const BINARY: &str = ".local/bin/ctx";
    pub const ADD_TO_PATH: &str = "--add-to-path";
    /// The tool with which Claude Code's model runs commands.
    pub const SHELL_TOOL: &str = "Bash";

    pub fn program_folders() -> Vec<PathBuf> {
        vec!["/usr/bin".into(), "/bin".into()]
    }

    pub fn variables(_home: &Path) -> Vec<(&'static str, OsString)> {
        Vec::new()
    }

    /// The shell that users type in and hosts run commands in, and the flags before a command.
    pub fn shell() -> (PathBuf, &'static [&'static str]) {
        ("sh".into(), &["-c"])
    }

    /// A child writes it. While any thread of this process had it open, another's child could keep it from being run.
    pub fn write_executable(path: &Path, bytes: &[u8]) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut write = Command::new("/bin/sh");
        crate::support::run(write.args(["-c", "rm -f \"$0\" && cat >\"$0\" && chmod +x \"$0\""]).arg(path), bytes).ok();
    }

    pub(super) fn open_for_times(path: &Path) -> std::io::Result<File> {
        File::open(path)
    }

    pub(super) fn idle_command() -> Command {
        let mut cat = Command::new("cat");
        // SAFETY: setsid may be called between fork and exec.
        unsafe { cat.pre_exec(|| if libc::setsid() < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }) };
        cat
    }
}

#[cfg(windows)]
mod specific {
    use std::os::windows::fs::OpenOptionsExt;
    use std::os::windows::process::CommandExt;

    use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_ATTRIBUTES};
    use windows_sys::Win32::System::Threading::DETACHED_PROCESS;

    use super::*;

    pub const BINARY: &str = ".local/bin/ctx.exe";
    /// PATH is in the registry, which no scratch home can stand in for. `tests/release/registry.rs` tests it.
    pub const ADD_TO_PATH: &str = "--add-to-path=false";
    pub const SHELL_TOOL: &str = "PowerShell";

    fn find(name: &str) -> Option<PathBuf> {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    /// Not Git's, so that a machine with Git Bash gives the same results as one without.
    pub fn program_folders() -> Vec<PathBuf> {
        let windows = PathBuf::from(std::env::var_os("SystemRoot").unwrap());
        vec![shell().0.parent().unwrap().to_owned(), windows.join("System32")]
    }

    pub fn variables(home: &Path) -> Vec<(&'static str, OsString)> {
        let needed = ["SystemRoot", "ComSpec", "PATHEXT", "PSModuleAnalysisCachePath", "WINEDEBUG", "WINEDLLOVERRIDES"];
        let needed = needed.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let scratch = home.parent().unwrap();
        let own = [
            ("TEMP", scratch.into()),
            ("TMP", scratch.into()),
            // The tests install a thousand times, and PowerShell takes a second to start.
            ("CTX_TEST_UNCHECKED", "1".into()),
            ("POWERSHELL_TELEMETRY_OPTOUT", "1".into()),
        ];
        needed.chain(own).collect()
    }

    /// The shell that users type in and hosts run commands in, and the flags before a command.
    pub fn shell() -> (PathBuf, &'static [&'static str]) {
        static PROGRAM: std::sync::LazyLock<PathBuf> = std::sync::LazyLock::new(|| {
            find("pwsh.exe").or_else(|| find("powershell.exe")).expect("these tests need PowerShell on PATH")
        });
        (PROGRAM.clone(), &["-NoProfile", "-Command"])
    }

    pub fn write_executable(path: &Path, bytes: &[u8]) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(super) fn open_for_times(path: &Path) -> std::io::Result<File> {
        File::options().access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
    }

    pub(super) fn idle_command() -> Command {
        let mut reader = Command::new("cmd");
        reader.arg("/d").creation_flags(DETACHED_PROCESS);
        reader
    }
}
