//! Asks a host what is in effect, and says truthfully how much that checked.

use std::path::Path;

use crate::env::Env;
use crate::host::{Answer, Finding, FindingId, Host, Scope, Severity, Site};
use crate::text::printable;

pub struct Asked {
    host: &'static dyn Host,
    /// The finding says why there is none.
    answer: Result<Answer, Finding>,
}

impl Asked {
    pub fn new(host: &'static dyn Host, env: &Env, project: &Path) -> Self {
        let (title, name) = (host.profile().title, host.profile().name);
        let unasked = |cause: &str| format!("{title} was not asked, so only its files were read: {cause}");
        let failed = |cause: &str, fix: String| Finding::warning(FindingId::LiveUnavailable, unasked(cause), fix);
        let answer =
            match env.which(name).map(|program| host.live_checks().map(|live| live.ask(&program, env, project))) {
                Some(Some(Ok(answer))) => Ok(answer),
                Some(Some(Err(error))) => Err(failed(
                    &printable(&format!("{error:#}")),
                    format!("update {title}, and see that `{name}` starts"),
                )),
                Some(None) => Err(Finding::ok(FindingId::LiveUnavailable, unasked("it has no way to answer"))),
                None => {
                    Err(failed(&format!("`{name}` is not on PATH"), "put it there, and run `ctx doctor --live`".into()))
                }
            };
        Self { host, answer }
    }

    fn covers(&self, site: &Site) -> bool {
        site.host == self.host && self.answer.as_ref().is_ok_and(|answer| answer.scopes.contains(&site.scope))
    }

    /// Whether the host's answer replaces what ctx guessed about `site`. A warning is advice, and stays.
    pub fn overrules(&self, site: &Site, guess: &Finding) -> bool {
        guess.severity == Severity::Problem
            && self.covers(site)
            && self.answer.as_ref().is_ok_and(|answer| answer.overrules.contains(&guess.id))
    }

    /// `scopes` are those at which ctx is installed for this host.
    /// A host lists hooks without starting them, so `can_start` says whether ctx's own checks found that it could.
    pub fn findings(self, scopes: &[Scope], can_start: bool) -> Vec<Finding> {
        let Answer { checked, mut findings, runs_hooks, scopes: covered, .. } = match self.answer {
            Ok(answer) => answer,
            Err(finding) => return vec![finding],
        };
        let title = self.host.profile().title;
        let is_explained = findings.iter().any(|finding| finding.severity == Severity::Problem);
        if !runs_hooks && !is_explained && scopes.iter().any(|scope| covered.contains(scope)) {
            let message = format!("{title} says that it does not have all of ctx's hooks here");
            findings.push(Finding::problem(
                FindingId::HooksNotLoaded,
                message,
                "run `ctx install`, and see what /hooks shows",
            ));
        }
        let verdict = if runs_hooks && can_start { "; it runs ctx's hooks" } else { "" };
        findings.push(Finding::ok(FindingId::Live, format!("checked with {title}: {checked}{verdict}")));
        findings
    }
}
