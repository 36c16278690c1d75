use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Wdk::System::Threading::{
    NtQueryInformationProcess, PROCESSINFOCLASS, ProcessBasicInformation, ProcessCommandLineInformation,
};
use windows_sys::Win32::Foundation::{FILETIME, LocalFree, STILL_ACTIVE, UNICODE_STRING};
use windows_sys::Win32::System::Threading::{
    GetExitCodeProcess, GetProcessTimes, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
};
use windows_sys::Win32::UI::Shell::CommandLineToArgvW;

/// In UTF-16 units, with the final NUL.
const LONGEST_COMMAND_LINE: usize = 32_768;

fn open(pid: u32) -> Option<OwnedHandle> {
    // SAFETY: a handle that is not null is open, and nothing else owns it.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        (!process.is_null()).then(|| OwnedHandle::from_raw_handle(process))
    }
}

/// # Safety
/// `T` must be what the system writes for `class`.
unsafe fn query<T>(pid: u32, class: PROCESSINFOCLASS, answer: &mut T) -> Option<()> {
    let (process, answer) = (open(pid)?, std::ptr::from_mut(answer).cast());
    // SAFETY: the system writes no more than the size that it is given.
    let status =
        unsafe { NtQueryInformationProcess(process.as_raw_handle(), class, answer, size_of::<T>() as u32, null_mut()) };
    (status >= 0).then_some(())
}

pub fn arguments_of(pid: u32) -> Option<Vec<String>> {
    #[repr(C)]
    struct Answer {
        head: UNICODE_STRING,
        text: [u16; LONGEST_COMMAND_LINE],
    }
    let mut answer = Answer { head: UNICODE_STRING::default(), text: [0; LONGEST_COMMAND_LINE] };
    // SAFETY: the answer is a UNICODE_STRING, followed by the text that it describes.
    unsafe { query(pid, ProcessCommandLineInformation, &mut answer) }?;
    split(&answer.text[..usize::from(answer.head.Length) / 2])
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
    let mut answer = PROCESS_BASIC_INFORMATION::default();
    // SAFETY: that is the type of this answer.
    unsafe { query(pid, ProcessBasicInformation, &mut answer) }?;
    let parent = u32::try_from(answer.InheritedFromUniqueProcessId).ok()?;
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
