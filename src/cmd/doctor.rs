//! `ctx doctor`

use anyhow::Result;

use super::ui;
use crate::env::Env;
use crate::host::Severity;
use crate::text::count;

pub fn run(json: bool, live: bool) -> Result<()> {
    let mut findings = crate::doctor::examine(&Env::capture()?, &super::current_folder()?, live)?;
    findings.sort_by_key(|finding| finding.severity);
    let total = |severity| findings.iter().filter(|finding| finding.severity == severity).count() as u64;
    if json {
        ui::say_data(&format!("{:#}", serde_json::json!({"findings": findings})));
    } else {
        ui::say(format!("ctx {} on {} {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH));
        findings.iter().for_each(ui::show_finding);
        ui::say(format!(
            "{}, {}",
            count(total(Severity::Problem), "problem"),
            count(total(Severity::Warning), "warning")
        ));
    }
    if total(Severity::Problem) == 0 { Ok(()) } else { Err(ui::Reported.into()) }
}
