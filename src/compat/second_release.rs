//! What ctx 0.2.0 cannot undo. It leaves the records of these things alone, so nothing has to be set aside for it.

use crate::host::Site;
use crate::host::json_hooks::{self, STATUS_COMMAND};
use crate::setup::planner::Planner;
use crate::shell::EitherShell;
use crate::{fs, text};

const SECOND_RELEASE: &str = "0.2.0";
const ITS_HOSTS: [&str; 5] = ["claude", "codex", "gemini", "copilot", "opencode"];

/// One phrase for each thing that ctx has set up, and that `version` would leave as it is.
pub fn cannot_undo(version: &str, planner: &Planner<'_>) -> Vec<String> {
    if version != SECOND_RELEASE {
        return Vec::new();
    }
    let mut things = Vec::new();
    for site in planner.sites_and_side_files() {
        let file = planner.env.show(&site.path);
        // It takes a limit in a file that it knows for a trim.
        let until = if site.is_side_file() { "" } else { " (but an uninstall puts it back)" };
        let targets = planner.limits(&site).into_iter().filter_map(|trim| trim.target());
        things.extend(targets.map(|target| format!("{} in {file}{until}", target.describe())));

        let profile = site.host.profile();
        let is_recorded = planner.receipts.sites().any(|recorded| *recorded == site);
        if is_recorded && !ITS_HOSTS.contains(&profile.name) {
            things.push(format!("the plugin for {}, which goes silent: {file}", profile.title));
        }
        let entries = later_entries(&site, planner);
        if !entries.is_empty() {
            things.push(format!("{} in {file}", text::list(&entries, "and")));
        }
    }
    // One limit may take several keys.
    things.dedup();
    things
}

/// Those that came with Windows' two shells. A file that a PC shares has them on other systems too.
fn later_entries(site: &Site, planner: &Planner<'_>) -> Vec<String> {
    let Some(receipt) = planner.receipts.of_install(&site.path) else { return Vec::new() };
    let settings = fs::settings::peek(&site.path).unwrap_or_default();
    let mut entries = Vec::new();
    let hooks = json_hooks::handlers(&settings);
    if hooks.iter().filter_map(json_hooks::Handler::command).any(|command| EitherShell::split(&command).is_some()) {
        entries.push("ctx's hooks".to_owned());
    }
    if settings.get_str(STATUS_COMMAND).and_then(EitherShell::split).is_some() {
        entries.push("ctx's part of the status line".to_owned());
    }
    if receipt.claims.contains("powershell_recall_permission") {
        entries.push("the permission for `ctx recall` in PowerShell".to_owned());
    }
    entries
}
