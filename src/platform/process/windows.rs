use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{from_mut, null_mut};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{FILETIME, LocalFree, STILL_ACTIVE};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::{
    GetExitCodeProcess, GetProcessTimes, OpenProcess, PEB, PROCESS_ACCESS_RIGHTS, PROCESS_BASIC_INFORMATION,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_VM_READ, RTL_USER_PROCESS_PARAMETERS,
};
use windows_sys::Win32::UI::Shell::CommandLineToArgvW;

fn open(pid: u32) -> Option<OwnedHandle> {
    open_with(pid, 0)
}

fn open_with(pid: u32, further_rights: PROCESS_ACCESS_RIGHTS) -> Option<OwnedHandle> {
    // SAFETY: a handle that is not null is open, and nothing else owns it.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | further_rights, 0, pid);
        (!process.is_null()).then(|| OwnedHandle::from_raw_handle(process))
    }
}

fn basics(process: &OwnedHandle) -> Option<PROCESS_BASIC_INFORMATION> {
    let mut answer = PROCESS_BASIC_INFORMATION::default();
    let (place, size) = (from_mut(&mut answer).cast(), size_of::<PROCESS_BASIC_INFORMATION>() as u32);
    // SAFETY: the system writes no more than the size that it is given.
    let status =
        unsafe { NtQueryInformationProcess(process.as_raw_handle(), ProcessBasicInformation, place, size, null_mut()) };
    (status >= 0).then_some(answer)
}

/// Fills `copy` from an address in another process.
///
/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn read<T: ?Sized>(process: &OwnedHandle, address: *const (), copy: &mut T) -> Option<()> {
    let (size, place) = (size_of_val(copy), from_mut(copy).cast());
    // SAFETY: `place` has room for `size` bytes, and the system checks the address.
    (unsafe { ReadProcessMemory(process.as_raw_handle(), address.cast(), place, size, null_mut()) } != 0).then_some(())
}

/// Follows the fields that winternl.h documents. The shorter way, `ProcessCommandLineInformation`, is undocumented,
/// and Wine lacks it.
pub fn arguments_of(pid: u32) -> Option<Vec<String>> {
    let process = open_with(pid, PROCESS_VM_READ)?;
    let mut block = PEB::default();
    let mut parameters = RTL_USER_PROCESS_PARAMETERS::default();
    // SAFETY: these types hold only numbers and addresses, none of which is followed in this process.
    unsafe {
        read(&process, basics(&process)?.PebBaseAddress.cast(), &mut block)?;
        read(&process, block.ProcessParameters.cast(), &mut parameters)?;
        let mut line = vec![0_u16; usize::from(parameters.CommandLine.Length) / 2];
        read(&process, parameters.CommandLine.Buffer.cast(), &mut line[..])?;
        split(&line)
    }
}

/// Windows passes a command line as one text, which each program splits by these rules.
fn split(line: &[u16]) -> Option<Vec<String>> {
    // For an empty line the system would answer with this program's own name.
    line.first()?;
    let (line, mut count) = ([line, &[0]].concat(), 0);
    // SAFETY: `line` ends in NUL. The result holds `count` words that end in NUL, and is freed after they are copied.
    unsafe {
        let words = CommandLineToArgvW(line.as_ptr(), &mut count);
        if words.is_null() {
            return None;
        }
        let copy = |word: &*mut u16| {
            let units: Vec<_> = (0..).map(|at| *word.add(at)).take_while(|unit| *unit != 0).collect();
            String::from_utf16_lossy(&units)
        };
        let copies = std::slice::from_raw_parts(words, count as usize).iter().map(copy).collect();
        LocalFree(words.cast());
        Some(copies)
    }
}

pub fn parent_of(pid: u32) -> Option<u32> {
    let parent = u32::try_from(basics(&open(pid)?)?.InheritedFromUniqueProcessId).ok()?;
    // A child keeps the number of a parent that has ended, and a later process may have been given it.
    (start_of(parent)? <= start_of(pid)?).then_some(parent)
}

/// In units of 100 nanoseconds since 1601.
pub fn start_of(pid: u32) -> Option<u64> {
    let process = open(pid)?;
    let [mut began, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the four times outlive the call that fills them.
    let answer = unsafe { GetProcessTimes(process.as_raw_handle(), &mut began, &mut ended, &mut kernel, &mut user) };
    (answer != 0).then(|| u64::from(began.dwHighDateTime) << 32 | u64::from(began.dwLowDateTime))
}

/// A console has no leader, and a server with no window has a console too.
pub fn terminal_leader_of(_pid: u32) -> Option<u32> {
    None
}

/// A process that has ended can be opened for as long as another holds a handle to it.
pub fn is_running(pid: u32) -> bool {
    let Some(process) = open(pid) else { return false };
    let mut code = 0;
    // SAFETY: `code` outlives the call that fills it.
    unsafe { GetExitCodeProcess(process.as_raw_handle(), &mut code) };
    code == STILL_ACTIVE.cast_unsigned()
}
