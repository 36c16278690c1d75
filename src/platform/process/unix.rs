use std::io;

pub use kernel::arguments_of;
use kernel::status_of;

#[cfg(not(target_os = "macos"))]
mod kernel {
    use std::fs;

    use crate::platform::process::{Status, procfs};

    pub fn arguments_of(pid: u32) -> Option<Vec<String>> {
        procfs::arguments(&fs::read(format!("/proc/{pid}/cmdline")).ok()?)
    }

    pub(super) fn status_of(pid: u32) -> Option<Status> {
        procfs::status(&fs::read(format!("/proc/{pid}/stat")).ok()?)
    }
}

#[cfg(target_os = "macos")]
mod kernel {
    use std::ptr::null_mut;

    use crate::platform::process::{Status, darwin};

    pub fn arguments_of(pid: u32) -> Option<Vec<String>> {
        darwin::arguments(&sysctl(&mut [libc::CTL_KERN, libc::KERN_PROCARGS2, super::number(pid)?])?)
    }

    pub(super) fn status_of(pid: u32) -> Option<Status> {
        darwin::status(&sysctl(&mut [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, super::number(pid)?])?)
    }

    /// Asks first how much room the answer needs, and then for the answer.
    fn sysctl(name: &mut [libc::c_int]) -> Option<Vec<u8>> {
        let mut ask = |answer: *mut u8, length: &mut usize| {
            // SAFETY: `answer` is null or has room for `length` bytes, and the call sets nothing.
            unsafe { libc::sysctl(name.as_mut_ptr(), name.len() as _, answer.cast(), length, null_mut(), 0) == 0 }
        };
        let mut length = 0;
        let mut answer = ask(null_mut(), &mut length).then(|| vec![0; length])?;
        ask(answer.as_mut_ptr(), &mut length).then(|| {
            answer.truncate(length);
            answer
        })
    }
}

/// Zero and negative numbers stand for the caller, or for groups.
fn number(pid: u32) -> Option<libc::pid_t> {
    libc::pid_t::try_from(pid).ok().filter(|pid| *pid > 0)
}

pub fn parent_of(pid: u32) -> Option<u32> {
    Some(status_of(pid)?.parent)
}

/// On Linux in clock ticks since the boot, and on macOS in microseconds since 1970.
pub fn start_of(pid: u32) -> Option<u64> {
    Some(status_of(pid)?.began)
}

/// The first process of the terminal that `pid` runs in: usually its shell, or on macOS `login`.
pub fn terminal_leader_of(pid: u32) -> Option<u32> {
    status_of(pid).filter(|status| status.has_terminal)?;
    // SAFETY: the call only reads.
    u32::try_from(unsafe { libc::getsid(number(pid)?) }).ok().filter(|leader| *leader != 0)
}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: signal 0 only asks whether the process exists.
    let answer = number(pid).map(|pid| unsafe { libc::kill(pid, 0) });
    let exists = |answer| answer == 0 || io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied;
    answer.is_some_and(exists) && status_of(pid).is_none_or(|status| !status.is_zombie)
}
