//! A host whose whole integration is one file of its own. The core knows nothing of it but its entry in the list.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::budget::entry::Entry;
use crate::config::Config;
use crate::env::Env;
use crate::host::wants::{Artifact, Choices, Files, Request, Wants};
use crate::host::{Event, Facts, Host, LimitVerdict, Profile, Scope, Situation};
use crate::setup::SetupLock;
use crate::setup::plan::{Action, Plan};
use crate::setup::planner::Planner;
use crate::setup::uninstall::Selection;

pub struct OneFile;

impl Host for OneFile {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "onefile",
            title: "One File",
            folder_variable: "ONE_FILE_HOME",
            marker_variable: "ONE_FILE",
            session_variable: None,
            project_variable: None,
            settings: None,
            features: &[],
            speaks_at_start: true,
            text_cap: 10_000,
            after_install: "",
        }
    }

    fn folder(&self, env: &Env) -> PathBuf {
        env.path_var("ONE_FILE_HOME").unwrap_or_else(|| env.home.join(".onefile"))
    }

    fn main_file(&self, scope: Scope, env: &Env, _project: &Path) -> Option<PathBuf> {
        (scope == Scope::User).then(|| self.folder(env).join("hooks").join("ctx.txt"))
    }

    fn wants(&self, request: &Request<'_>) -> Result<Wants> {
        let (root, texts) = (self.folder(request.env).join("hooks"), vec![("ctx.txt".into(), request.program.clone())]);
        Ok(Artifact::Files(Files { title: "hook file", purpose: "notices", root, texts, ..Files::default() }).into())
    }

    fn event(&self, _input: &str, _env: &Env) -> Result<Option<Event>> {
        Ok(None)
    }

    fn reply(&self, _event: &Event, _for_model: Option<&str>, _for_user: Option<&str>) -> Option<String> {
        None
    }

    fn read_line(&self, _line: &[u8], _is_subagent: bool, _facts: &mut Facts, _entries: &mut Vec<Entry>) {}

    fn limit(&self, _situation: &Situation<'_>) -> Result<LimitVerdict> {
        Ok(LimitVerdict::default())
    }
}

const FILE: &str = ".onefile/hooks/ctx.txt";

fn scratch() -> (tempfile::TempDir, Env) {
    let home = tempfile::tempdir().unwrap();
    let mut env = Env::default().with_own_folder(&home.path().join("ctx"));
    env.home = home.path().to_owned();
    (home, env)
}

/// Plans and applies, but for copying the test program. Returns the plan's remarks.
fn apply(env: &Env, plan: impl FnOnce(&Planner<'_>) -> Result<Plan>) -> Result<String> {
    let mut plan = plan(&Planner::new(env, &env.home, &Config::default())?)?.whole()?;
    plan.actions.retain(|action| !matches!(action, Action::PlaceBinary(_)));
    plan.apply(env, &SetupLock::take(env)?).map(|()| plan.remarks.join("\n"))
}

fn install(env: &Env) -> Result<String> {
    apply(env, |planner| planner.install(&Choices { hosts: vec![&OneFile], ..Choices::default() }))
}

fn purge(env: &Env) -> String {
    apply(env, |planner| Ok(planner.uninstall(&Selection { hosts: Vec::new(), scope: None, purge: true }))).unwrap()
}

fn findings(env: &Env) -> Vec<&'static str> {
    crate::doctor::examine(env, &env.home, false).unwrap().iter().map(|finding| finding.id).collect()
}

#[test]
fn it_is_installed_examined_refreshed_and_purged() {
    let (home, env) = scratch();
    install(&env).unwrap();
    let written = fs::read_to_string(env.home.join(FILE)).unwrap();
    assert!(written.starts_with("\"$HOME/.local/bin/ctx"));
    assert_eq!(findings(&env), ["plugin", "config", "hook-last-run"]);

    fs::remove_file(env.home.join(FILE)).unwrap();
    assert_eq!(findings(&env)[0], "plugin-outdated");
    apply(&env, |planner| Ok(planner.refresh())).unwrap();
    assert_eq!(fs::read_to_string(env.home.join(FILE)).unwrap(), written);

    purge(&env);
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
    assert_eq!(findings(&env)[0], "not-installed");
}

#[test]
fn a_file_of_that_name_that_is_not_ctxs_is_never_overwritten_or_removed() {
    let (_home, env) = scratch();
    fs::create_dir_all(env.home.join(".onefile/hooks")).unwrap();
    fs::write(env.home.join(FILE), "mine").unwrap();
    assert!(install(&env).unwrap_err().to_string().contains("did not write"));
    purge(&env);
    assert_eq!(fs::read_to_string(env.home.join(FILE)).unwrap(), "mine");

    fs::remove_file(env.home.join(FILE)).unwrap();
    install(&env).unwrap();
    fs::write(env.home.join(FILE), "changed").unwrap();
    assert!(purge(&env).contains("stays, because you changed it"));
    assert_eq!(fs::read_to_string(env.home.join(FILE)).unwrap(), "changed");
}

#[test]
fn its_folder_stays_if_it_was_there_and_another_account_holds_up_a_purge() {
    let (_home, env) = scratch();
    fs::create_dir_all(env.home.join(".onefile/hooks")).unwrap();
    let work = env.with_variable("ONE_FILE_HOME", env.home.join("work"));
    [&env, &work].map(install).into_iter().for_each(|installed| drop(installed.unwrap()));
    assert!(purge(&env).contains("Nothing is purged"));
    assert!(env.home.join("work/hooks/ctx.txt").exists() && !env.home.join(FILE).exists());
    assert_eq!(purge(&work), "");
    assert!(env.home.join(".onefile/hooks").exists() && !env.home.join("work").exists() && !env.data.exists());
}
