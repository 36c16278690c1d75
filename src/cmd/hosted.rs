//! The commands that a host runs. They never fail, print an error or hang.
//!
//! They bypass clap, which exits 2 on a usage error (and so would block a prompt), and costs as much as they do.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::{bridge, hook, statusline, worker};
use crate::env::Env;
use crate::platform::TimedStdin;
use crate::text;

const MAX_INPUT: usize = 64 << 20;
/// Some hosts never close stdin. After this much silence, a complete JSON value is taken as all there is.
const LULL: Duration = Duration::from_millis(10);
const DEADLINE: Duration = Duration::from_millis(1500);

/// Runs the command if it is one of these. Returns whether it was.
pub fn run(arguments: &[OsString]) -> bool {
    let [_, name, rest @ ..] = arguments else { return false };
    let command = match name.to_str() {
        _ if rest.iter().any(|flag| ["--help", "-h"].iter().any(|help| flag == help)) => return false,
        Some("hook") => hook::run,
        Some("statusline") if !matches!(rest, [flag] if flag == "--preview") => statusline::run,
        Some("module") => bridge::run,
        Some("worker") => worker::run,
        _ => return false,
    };
    std::panic::set_hook(Box::new(|panic| {
        // Only the place: the message may quote the input.
        log(&format!("ctx panicked at {}", panic.location().map(ToString::to_string).unwrap_or_default()));
        #[cfg(debug_assertions)]
        mark_panic_for_tests(panic);
        std::process::exit(0);
    }));
    #[cfg(debug_assertions)]
    assert!(std::env::var("CTX_TEST_FAULT").as_deref() != Ok("panic"));
    if let Err(error) = command(rest) {
        log(&format!("{}: {error:#}", name.to_string_lossy()));
    }
    true
}

fn log(message: &str) {
    if let Ok(env) = Env::capture() {
        crate::state::log::write(&env, message);
    }
}

/// A panic looks like silence, and the log may be unwritable or purged. A folder can be made even on a full disk.
#[cfg(debug_assertions)]
fn mark_panic_for_tests(panic: &std::panic::PanicHookInfo<'_>) {
    if let Some((folder, place)) = std::env::var_os("CTX_TEST_PANICS").zip(panic.location()) {
        let name = format!("{} line {}", place.file().replace(['/', '\\', ':'], "-"), place.line());
        let _ = std::fs::create_dir_all(std::path::Path::new(&folder).join(name));
    }
}

/// Writes to the host, which may have stopped listening.
pub fn emit(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

/// The host's input. With `tee`, every byte is also passed on as it arrives.
pub fn read_input(tee: bool) -> Result<Vec<u8>> {
    let (mut stdin, started) = (TimedStdin::default(), Instant::now());
    let (mut bytes, mut checked, mut is_too_large) = (Vec::with_capacity(4096), 0, false);
    // The user's own line waits behind `--tee`, which therefore gives up no sooner than `cat` would.
    while tee || started.elapsed() < DEADLINE {
        let start = bytes.len();
        if bytes.capacity() == start {
            bytes.try_reserve_exact(start.min(MAX_INPUT + 1 - start)).context("the input does not fit in memory")?;
        }
        match stdin.read_some(&mut bytes, LULL).context("could not read the input")? {
            Some(0) => break,
            Some(_) if tee => emit(&bytes[start..]),
            Some(_) => {}
            None if std::mem::replace(&mut checked, start) != start && is_complete(&bytes) => break,
            None => {}
        }
        if bytes.len() > MAX_INPUT {
            is_too_large = true;
            bytes.clear();
            if !tee {
                break;
            }
        }
    }
    if is_too_large {
        bail!("the input is larger than the limit of 64 MiB");
    }
    Ok(bytes)
}

/// The text of the input, or `None` if there is none.
pub fn text_of(input: &[u8]) -> Result<Option<Cow<'_, str>>> {
    let decoded = text::decode(input);
    ensure!(decoded.is_exact, "the input is not UTF-8");
    Ok(Some(decoded.text).filter(|text| !text.trim_ascii().is_empty()))
}

fn is_complete(bytes: &[u8]) -> bool {
    bytes.trim_ascii_end().ends_with(b"}") && serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}
