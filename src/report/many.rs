//! Finds the transcripts of a period, and reads them on several cores.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Totals;
use super::sum::{Conversation, Settings, Sum, Whose};
use crate::conversation::catalog::{self, Account, Listed};
use crate::conversation::select;
use crate::conversation::store::Store;
use crate::env::Env;
use crate::fs::resolve;
use crate::host::history::About;
use crate::host::{History, Host};
use crate::parallel::in_order;

pub struct Query<'a> {
    pub accounts: &'a [Account],
    /// `None` is every folder.
    pub folder: Option<&'a Path>,
    /// In Unix seconds.
    pub since: u64,
}

#[derive(Default)]
pub struct Sums {
    /// For each host that has requests. The one with the most tokens is first.
    pub hosts: Vec<Sum>,
    /// The transcripts that were too damaged to read, and the damaged lines of the others.
    pub skipped: u64,
    pub damaged_lines: u64,
}

/// A transcript that has not been opened yet.
struct File<'a> {
    host: &'static dyn Host,
    history: &'static dyn History,
    path: PathBuf,
    /// Absent for a subagent's, and for an earlier file of a conversation that has gone on in another.
    listed: Option<&'a Listed<'a>>,
    length: u64,
    created: Option<SystemTime>,
}

/// `settings` is asked once for each host. `progress` is given the bytes read and the bytes in all.
pub fn add_up(
    query: &Query<'_>,
    env: &Env,
    settings: impl Fn(&'static dyn Host) -> Settings,
    progress: &mut dyn FnMut(u64, Option<u64>),
) -> Sums {
    let since = UNIX_EPOCH + Duration::from_secs(query.since);
    let listed = catalog::list_with_archived(query.accounts, &Store::new(env));
    let files = find(query.accounts, &listed, since);
    let mut sums = Sums::default();
    let wanted = choose(&files, query.folder, env, &mut sums.skipped);

    let length = wanted.iter().map(|(file, _)| file.length).sum();
    let mut done = 0;
    // By the id of each conversation and subagent so far, the conversation that its cost goes to.
    let mut owners = HashMap::<String, Conversation>::new();
    let read = |(file, _): &(&File<'_>, About)| file.read(since);
    in_order(&wanted, read, |(file, about), transcripts| {
        let place = sums.hosts.iter().position(|sum| sum.host == file.host).unwrap_or_else(|| {
            sums.hosts.push(Sum::new(file.host, settings(file.host), query.since));
            sums.hosts.len() - 1
        });
        let own = file.conversation(about);
        let session = own.session.clone();
        let parent = || owners.get(&file.history.listed_subagents()?(&file.path)?).cloned();
        let owner = if about.is_subagent { parent() } else { Some(own) };
        for (index, totals) in transcripts.iter().enumerate() {
            let whose = match &owner {
                Some(conversation) if index == 0 && !about.is_subagent => Whose::Main(conversation),
                Some(conversation) => Whose::Subagent(conversation),
                None => Whose::Stray(&about.project),
            };
            match totals {
                Ok(totals) if totals.damaged_lines == 0 || !totals.report.rows.is_empty() => {
                    sums.damaged_lines += totals.damaged_lines;
                    sums.hosts[place].add(totals, whose);
                }
                _ => sums.skipped += 1,
            }
        }
        owners.extend(owner.map(|conversation| (session, conversation)));
        done += file.length;
        progress(done, Some(length));
    });
    sums.hosts.retain(|sum| sum.tokens.all.requests > 0);
    sums.hosts.sort_by(|a, b| b.tokens.all.cost.total_cmp(&a.tokens.all.cost));
    sums
}

/// The transcripts that were written to `since`, each once, however many accounts link to it.
fn find<'a>(accounts: &[Account], listed: &'a [Listed<'a>], since: SystemTime) -> Vec<File<'a>> {
    let known = listed.iter().filter_map(|it| Some((it.account.host, it.transcript.clone()?, Some(it))));
    let in_folders = accounts.iter().flat_map(|account| {
        let paths = account.host.history().map(|history| history.transcripts(&account.env)).unwrap_or_default();
        paths.into_iter().map(|path| (account.host, path, None))
    });
    let mut found = BTreeMap::new();
    for (host, path, listed) in known.chain(in_folders) {
        let Some((history, metadata)) = host.history().zip(path.metadata().ok()) else { continue };
        if metadata.modified().is_ok_and(|at| at >= since) {
            let created = metadata.created().ok();
            found.entry(resolve(&path)).or_insert(File {
                host,
                history,
                path,
                listed,
                length: metadata.len(),
                created,
            });
        }
    }
    found.into_values().collect()
}

/// Those of `folder`, oldest first, so that a fork comes after the conversation that it copies.
fn choose<'f, 'a>(
    files: &'f [File<'a>],
    folder: Option<&Path>,
    env: &Env,
    skipped: &mut u64,
) -> Vec<(&'f File<'a>, About)> {
    let folder = folder.map(resolve);
    let home = resolve(&env.home);
    let mut projects = HashMap::new();
    let mut wanted = Vec::new();
    in_order(files, File::about, |file, about| {
        let Ok(Some(about)) = about.inspect_err(|_| *skipped += 1) else { return };
        let project = projects.entry(about.project.clone()).or_insert_with_key(|project| {
            let project = resolve(project);
            folder.as_ref().is_none_or(|folder| select::belongs_to(&project, folder, &home)).then_some(project)
        });
        wanted.extend(project.clone().map(|project| (file, About { project, ..about })));
    });
    wanted.sort_by_key(|(file, about)| (about.started_at, file.created));
    wanted
}

impl File<'_> {
    fn about(&self) -> io::Result<Option<About>> {
        let listed = self.listed.map_or(Ok(None), Listed::about)?;
        if listed.is_some() { Ok(listed) } else { self.history.about(&self.path) }
    }

    fn conversation(&self, about: &About) -> Conversation {
        let session = self.listed.map(|listed| listed.session.clone()).or_else(|| self.history.session_of(&self.path));
        Conversation {
            session: session.unwrap_or_default(),
            title: about.title.clone(),
            project: about.project.clone(),
            peak: 0,
        }
    }

    /// Its own agent first, and then its subagents.
    fn read(&self, since: SystemTime) -> Vec<io::Result<Totals>> {
        let read = |path: &Path, agent: Option<&str>| super::read_as(self.host, self.history, path, agent, |_, _| ());
        let are_listed = self.history.listed_subagents().is_some();
        let subagents = if are_listed { Vec::new() } else { self.history.subagents(&self.path, since) };
        let subagents = subagents.iter().map(|subagent| read(&subagent.transcript, Some(&subagent.id)));
        [read(&self.path, None)].into_iter().chain(subagents).collect()
    }
}
