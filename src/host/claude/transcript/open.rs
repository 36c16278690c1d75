//! Each running Claude Code describes itself in `sessions/<pid>.json`. The file survives a kill.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::Deserialize;

use crate::fs::{has_extension, list};
use crate::host::presence::{Presence, Sighting};
use crate::platform;

const LARGEST_FILE: u64 = 64 << 10;
/// This system, by the name with which the host starts a `pidDomain`.
const SYSTEM: &str = if cfg!(windows) {
    "win32"
} else if cfg!(target_os = "macos") {
    "darwin"
} else {
    "linux"
};
/// Windows counts from 1601, and will not reach this for centuries. .NET counts from the year 1, and has passed it.
const LEAST_DOTNET_TIME: u64 = 300_000_000_000_000_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Registration {
    pid: u32,
    session_id: String,
    cwd: Option<PathBuf>,
    /// When the process began, in a form that depends on the system.
    proc_start: Option<String>,
    /// On Windows, some versions give it here.
    proc_start_ft: Option<String>,
    /// Where `pid` means something: `darwin`, `win32:MACHINE` or `linux:MACHINE:NAMESPACE`.
    pid_domain: Option<String>,
    /// Older versions have none in a run without a terminal.
    status: Option<String>,
}

impl Registration {
    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&platform::read_bounded(path, LARGEST_FILE).ok()??).ok()
    }

    fn presence(&self) -> Presence {
        // WSL, or a container on a Mac, may share the folder. Its numbers say nothing about the processes here.
        if self.pid_domain.as_ref().is_some_and(|domain| !domain.starts_with(SYSTEM)) {
            return Presence::Unknown;
        }
        let recorded = self.proc_start_ft.as_deref().or(self.proc_start.as_deref());
        let is_same_process = recorded.zip(platform::start_of(self.pid)).is_none_or(|(then, now)| may_be(then, now));
        if !(platform::is_running(self.pid) && is_same_process) {
            return if self.is_from_elsewhere() { Presence::Unknown } else { Presence::Ended };
        }
        match self.status.as_deref() {
            Some("waiting") => Presence::Waiting,
            Some("busy") => Presence::Busy,
            Some("idle") => Presence::Idle,
            _ => Presence::Open,
        }
    }

    /// A container or another machine may share the folder, and its processes cannot be seen from here.
    fn is_from_elsewhere(&self) -> bool {
        let Some(domain) = self.pid_domain.as_deref().and_then(|domain| domain.strip_prefix("linux:")) else {
            return false;
        };
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        let is_own_namespace = |own: &Path| domain.ends_with(&*own.to_string_lossy());
        !(domain.starts_with(machine.trim())
            && fs::read_link("/proc/self/ns/pid").is_ok_and(|it| is_own_namespace(&it)))
    }
}

/// Whether the start that the host recorded may be `began`, which is the system's own figure.
fn may_be(recorded: &str, began: u64) -> bool {
    // On Windows the host may have asked PowerShell, whose answer is in local time.
    if let Ok(number) = recorded.parse::<u64>() {
        return number == began || number >= LEAST_DOTNET_TIME;
    }
    // On macOS it is what `ps -o lstart` prints in UTC.
    let time = DateTime::strptime("%a %b %e %H:%M:%S %Y", recorded).and_then(|time| Offset::UTC.to_timestamp(time));
    time.ok().is_none_or(|time| u64::try_from(time.as_second()) == Ok(began / 1_000_000))
}

pub fn conversations(folder: &Path) -> Vec<Sighting> {
    let files = list(&folder.join("sessions")).filter(|path| has_extension(path, "json"));
    let sighting = |it: Registration| Sighting { presence: it.presence(), session: it.session_id, folder: it.cwd };
    files.filter_map(|path| Registration::read(&path)).map(sighting).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_systems_start_tells_a_process_from_a_later_one_with_its_number() {
        for (recorded, began) in [
            ("34953", 34_953),
            ("Sun Sep  6 08:51:47 2026", 1_788_684_707_654_321),
            ("Thu Sep 17 22:42:26 2026", 1_789_684_946_000_000),
            ("134374313248442634", 134_374_313_248_442_634),
        ] {
            assert!(may_be(recorded, began) && !may_be(recorded, began + 1_000_000), "{recorded}");
        }
        assert!(may_be("639285545248442630", 134_374_313_248_442_634) && may_be("in a later form", 1));
    }

    #[test]
    fn only_a_process_of_this_system_is_looked_up() {
        for domain in ["darwin", "win32:desk", "linux:0:pid:[1]"] {
            let own = json!({"pid": std::process::id(), "sessionId": "s", "status": "busy", "pidDomain": domain});
            let expected = if domain.starts_with(SYSTEM) { Presence::Busy } else { Presence::Unknown };
            assert_eq!(Registration::deserialize(own).unwrap().presence(), expected, "{domain}");
        }
    }
}
