use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use xattr::FileExt;

/// Standard input, read with a time limit.
#[derive(Default)]
pub struct TimedStdin(());

impl TimedStdin {
    /// Appends what arrives within `timeout`. `Some(0)` is the end of input, `None` is silence.
    pub fn read_some(&mut self, bytes: &mut Vec<u8>, timeout: Duration) -> io::Result<Option<usize>> {
        let mut stdin = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
        // SAFETY: `stdin` is one valid pollfd.
        if unsafe { libc::poll(&mut stdin, 1, timeout.as_millis() as libc::c_int) } <= 0 {
            return Ok(None);
        }
        bytes.try_reserve(1).map_err(|_| io::ErrorKind::OutOfMemory)?;
        let spare = bytes.spare_capacity_mut();
        // SAFETY: the kernel writes at most `spare.len()` bytes into memory that `bytes` owns.
        let read = unsafe { libc::read(libc::STDIN_FILENO, spare.as_mut_ptr().cast(), spare.len()) };
        let read = usize::try_from(read).map_err(|_| io::Error::last_os_error())?;
        // SAFETY: `read` has just initialised that many bytes.
        unsafe { bytes.set_len(bytes.len() + read) };
        Ok(Some(read))
    }
}

/// Makes a file-size limit an ordinary write error instead of a fatal signal.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// Until this is called, Ctrl-C would kill a prompt before it can show the cursor again.
pub fn ignore_interrupts(ignore: bool) {
    // SAFETY: neither disposition installs a handler.
    unsafe { libc::signal(libc::SIGINT, if ignore { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

pub(super) fn open_without_waiting(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Options under which a new file is readable by its owner alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

pub fn is_writable_folder(path: &Path) -> bool {
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes());
    // SAFETY: `name` is a valid C string for the length of the call.
    path.is_dir() && name.is_ok_and(|name| unsafe { libc::access(name.as_ptr(), libc::W_OK | libc::X_OK) } == 0)
}

/// Stays the same when the folder is renamed. The number alone would not do: a new folder may get a deleted one's.
pub fn folder_id(path: &Path) -> Option<String> {
    let folder = fs::metadata(path).ok()?;
    Some(format!("{}-{}", folder.ino(), super::birth(&folder).unwrap_or(0)))
}

pub fn make_executable(file: &File) -> io::Result<()> {
    file.set_permissions(fs::Permissions::from_mode(0o755))
}

/// Gives `file` the owner, mode and extended attributes of the file at `path`, which it replaces.
pub fn inherit_access(file: &File, path: &Path, old: &Metadata) -> io::Result<()> {
    // Some cannot be set by a user, such as a security label, and the system then chooses them.
    for name in xattr::list(path).into_iter().flatten() {
        let _ = xattr::get(path, &name).map(|value| file.set_xattr(&name, &value.unwrap_or_default()));
    }
    let new = file.metadata()?;
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()))?;
    }
    file.set_permissions(old.permissions())
}

/// Moves `from` over `to` in one step, even while `to` is running.
pub fn replace(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Deletes a program, even the running one.
pub fn remove_program(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Lets a child outlive the signal with which a host cancels its parent's process group.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// Whether only root can change `path` or any folder above it.
pub fn is_protected(path: &Path) -> bool {
    let is_roots = |path: &Path| fs::metadata(path).is_ok_and(|file| file.uid() == 0 && file.mode() & 0o022 == 0);
    path.canonicalize().is_ok_and(|real| path.ancestors().chain(real.ancestors()).all(is_roots))
}
