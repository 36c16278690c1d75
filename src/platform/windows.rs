use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, HANDLE_FLAG_INHERIT, SetHandleInformation,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
};
use winreg::RegKey;
use winreg::enums::{HKEY_CURRENT_USER, REG_EXPAND_SZ};
use winreg::types::ToRegValue;

/// Standard input, read with a time limit. Pipes cannot be polled here, so a thread reads them.
pub struct TimedStdin(Receiver<Vec<u8>>);

impl Default for TimedStdin {
    fn default() -> Self {
        let (sender, receiver) = mpsc::sync_channel(4);
        std::thread::spawn(move || {
            let mut chunk = vec![0; 65_536];
            while let Ok(read @ 1..) = io::stdin().read(&mut chunk) {
                if sender.send(chunk[..read].to_vec()).is_err() {
                    break;
                }
            }
        });
        Self(receiver)
    }
}

impl TimedStdin {
    /// Appends what arrives within `timeout`. `Some(0)` is the end of input, `None` is silence.
    pub fn read_some(&mut self, bytes: &mut Vec<u8>, timeout: Duration) -> io::Result<Option<usize>> {
        match self.0.recv_timeout(timeout) {
            Ok(chunk) => {
                bytes.extend_from_slice(&chunk);
                Ok(Some(chunk.len()))
            }
            Err(RecvTimeoutError::Disconnected) => Ok(Some(0)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
        }
    }
}

/// Windows has no file-size signal.
pub fn survive_file_size_limit() {}

/// Children that start meanwhile ignore Ctrl-C too.
pub fn ignore_interrupts(ignore: bool) {
    // SAFETY: with no handler, the call only sets a flag of this process.
    unsafe { windows_sys::Win32::System::Console::SetConsoleCtrlHandler(None, ignore.into()) };
}

pub(super) fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// A file under the user's profile inherits its private access list.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// A folder's read-only mark means nothing here, and its access list is not read.
pub fn is_writable_folder(path: &Path) -> bool {
    path.is_dir()
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file()
}

/// Stays the same when the folder is renamed. NTFS does not give a deleted folder's number to a new one.
pub fn folder_id(path: &Path) -> Option<String> {
    use std::os::windows::fs::OpenOptionsExt;
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, GetFileInformationByHandle};

    let folder = File::options().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).ok()?;
    let mut facts = Default::default();
    // SAFETY: the handle is open, and `facts` outlives the call that fills it.
    let is_known = unsafe { GetFileInformationByHandle(folder.as_raw_handle(), &mut facts) } != 0;
    let number = u64::from(facts.nFileIndexHigh) << 32 | u64::from(facts.nFileIndexLow);
    // Some network drives have no numbers.
    (is_known && number != 0).then(|| format!("{number}-{}", facts.dwVolumeSerialNumber))
}

/// The file name decides this.
pub fn make_executable(_file: &File) -> io::Result<()> {
    Ok(())
}

pub fn inherit_access(file: &File, _path: &Path, old: &Metadata) -> io::Result<()> {
    file.set_permissions(old.permissions())
}

/// Moves `from` over `to`. A running program cannot be replaced, but it can be moved aside.
pub fn replace(from: &Path, to: &Path) -> io::Result<()> {
    if to.extension().is_none_or(|extension| extension != "exe") || !to.exists() {
        return rename_patiently(from, to);
    }
    sweep_set_aside(to);
    if fs::rename(from, to).is_ok() {
        return Ok(());
    }
    let aside = aside(to);
    rename_patiently(to, &aside)?;
    rename_patiently(from, to).inspect_err(|_| drop(rename_patiently(&aside, to)))
}

fn aside(program: &Path) -> PathBuf {
    program.with_extension(format!("{}.old", std::process::id()))
}

/// Scanners and editors hold files open for moments at a time.
fn rename_patiently(from: &Path, to: &Path) -> io::Result<()> {
    for _ in 0..20 {
        match fs::rename(from, to) {
            Err(error)
                if matches!(
                    error.raw_os_error().map(i32::cast_unsigned),
                    Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION)
                ) =>
            {
                std::thread::sleep(Duration::from_millis(25))
            }
            done => return done,
        }
    }
    fs::rename(from, to)
}

fn sweep_set_aside(program: &Path) {
    let prefix = format!("{}.", program.file_stem().unwrap_or_default().to_string_lossy());
    for entry in program.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name
            .strip_prefix(&prefix)
            .and_then(|rest| rest.strip_suffix(".old"))
            .is_some_and(|pid| pid.parse::<u32>().is_ok())
        {
            // One that is still running stays for the next sweep.
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Deletes a program. The running one can only be moved, so it goes to the temporary folder.
pub fn remove_program(path: &Path) -> io::Result<()> {
    sweep_set_aside(path);
    fs::remove_file(path)
        .or_else(|_| fs::rename(path, aside(&std::env::temp_dir().join("ctx"))))
        // The temporary folder may be on another drive.
        .or_else(|_| rename_patiently(path, &aside(path)))
}

const ENVIRONMENT_KEY: &str = "Environment";
const PATH_VALUE: &str = "Path";

/// The user's own PATH, with its `%NAME%` references unexpanded.
pub fn user_path() -> io::Result<String> {
    let key = RegKey::predef(HKEY_CURRENT_USER).open_subkey(ENVIRONMENT_KEY);
    match key.and_then(|key| key.get_value::<std::ffi::OsString, _>(PATH_VALUE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read?.into_string().map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not Unicode")),
    }
}

pub fn set_user_path(path: &str) -> io::Result<()> {
    let (key, _) = RegKey::predef(HKEY_CURRENT_USER).create_subkey(ENVIRONMENT_KEY)?;
    if path.is_empty() {
        key.delete_value(PATH_VALUE)?;
    } else {
        // As a plain string, its `%NAME%` references would stop working.
        key.set_raw_value(PATH_VALUE, &winreg::RegValue { vtype: REG_EXPAND_SZ, ..path.to_reg_value() })?;
    }
    announce_environment();
    Ok(())
}

/// Tells Explorer that the environment has changed, so that new terminals get the change.
fn announce_environment() {
    let section = windows_sys::w!("Environment");
    // SAFETY: `section` is a static string that ends in NUL, and the result may be null.
    unsafe {
        SendMessageTimeoutW(
            HWND_BROADCAST,
            WM_SETTINGCHANGE,
            0,
            section as isize,
            SMTO_ABORTIFHUNG,
            5000,
            std::ptr::null_mut(),
        );
    }
}

/// Starts a child with no console and none of this process's pipes.
pub fn detach(command: &mut Command) {
    use std::os::windows::io::AsRawHandle;
    // A child inherits every inheritable handle, whatever its own standard streams are.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: the call only clears a flag, and fails harmlessly on an invalid handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// Access lists are not read: a file in a place for system settings is taken to be an administrator's.
pub fn is_protected(path: &Path) -> bool {
    path.exists()
}
