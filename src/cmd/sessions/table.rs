//! The list of conversations as a person reads it.

use std::path::Path;

use console::{Alignment, measure_text_width, pad_str, style};

use super::open::Session;
use super::seconds;
use crate::bar::git::Repository;
use crate::budget::Tier;
use crate::cmd::short_ids::ShortIds;
use crate::cmd::ui::fit;
use crate::conversation::catalog::Running;
use crate::conversation::reading::Reading;
use crate::env::Env;
use crate::fs::is_same_file;
use crate::host::presence::Presence;
use crate::text::{self, printable};

const GAUGE_CELLS: u64 = 5;
const LONGEST_NAME: usize = 16;
/// Other columns give way until a title has this much room.
const TITLE_ROOM: usize = 20;
const GAP: &str = "  ";

#[derive(Default, Clone)]
pub struct Row {
    id: String,
    age: String,
    state: String,
    gauge: String,
    calls: String,
    cache: String,
    model: String,
    project: String,
    branch: String,
    title: String,
}

pub fn own_row(session: &Session<'_>, ids: &ShortIds<'_>, env: &Env) -> Row {
    let Session { listed, about, reading, presence, .. } = session;
    let now = env.now_ms / 1000;
    let span = text::span(now.saturating_sub(seconds(listed.updated)));
    let folder = about.project.file_name().filter(|_| !is_same_file(&about.project, &env.home));
    let cold = |tokens| style(format!("cold {}", text::tokens(tokens))).cyan().to_string();
    Row {
        id: printable(&ids.shorten(&listed.session)),
        age: span.split(' ').next().unwrap_or_default().to_owned(),
        state: state(*presence),
        cache: reading.cold_tokens(now).map(cold).unwrap_or_default(),
        project: folder.map_or_else(|| env.show(&about.project), |name| printable(&name.to_string_lossy())),
        title: printable(about.title.as_deref().unwrap_or_default()),
        ..figures(reading)
    }
}

/// The conversation's own row, and one for each running subagent.
pub fn rows(session: &Session<'_>, ids: &ShortIds<'_>, env: &Env) -> Vec<Row> {
    let below = session.running.iter().map(|Running { name, task, reading }| {
        let task = task.as_ref().map(|task| format!(": {task}")).unwrap_or_default();
        Row { title: printable(&format!("└ {name}{task}")), ..figures(reading) }
    });
    [own_row(session, ids, env)].into_iter().chain(below).collect()
}

/// The same, with the calls that are left and the branch of the `folder` that it works in, unless the conversation has ended.
pub fn live_rows(session: &Session<'_>, folder: &Path, ids: &ShortIds<'_>, env: &Env) -> Vec<Row> {
    let mut rows = rows(session, ids, env);
    if session.presence != Presence::Ended {
        let readings = [&session.reading].into_iter().chain(session.running.iter().map(|it| &it.reading));
        for (row, reading) in rows.iter_mut().zip(readings) {
            let calls = reading.budget.and_then(|budget| budget.calls_remaining());
            row.calls = calls.map(|calls| format!("~{calls} calls")).unwrap_or_default();
        }
        rows[0].branch = Repository::around(folder).map(|it| printable(it.branch())).unwrap_or_default();
    }
    rows
}

fn figures(reading: &Reading) -> Row {
    let host = &reading.record.agent().host;
    let model = short_model(reading.record.facts().known_model().unwrap_or(host), host);
    Row { gauge: gauge(reading), model, ..Row::default() }
}

fn state(presence: Presence) -> String {
    match presence {
        Presence::Waiting => style("waiting").yellow().bold().to_string(),
        Presence::Busy => style("busy").green().to_string(),
        Presence::Idle => "idle".to_owned(),
        Presence::Open => "open".to_owned(),
        Presence::Unknown | Presence::Ended => String::new(),
    }
}

/// Without its maker's name or its date, where the rest still says which it is.
fn short_model(model: &str, host: &str) -> String {
    let is_date = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_digit());
    let model = model.rsplit_once('-').filter(|(_, last)| is_date(last)).map_or(model, |(name, _)| name);
    let rest = model.split_once(&format!("{host}-")).map(|(_, rest)| rest);
    printable(rest.filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(model))
}

fn gauge(reading: &Reading) -> String {
    let Some(budget) = reading.budget else { return style("-").dim().to_string() };
    let Some((percent, tier)) = budget.whole_percent().zip(budget.tier()) else {
        return format!("{:>10}", text::tokens(budget.tokens));
    };
    let filled = (percent.min(100) * GAUGE_CELLS).div_ceil(100) as usize;
    let full = style("█".repeat(filled));
    let full = match tier {
        Tier::VerySmall | Tier::Small | Tier::Medium => full.green(),
        Tier::Large | Tier::VeryLarge => full.yellow(),
        Tier::Critical => full.red(),
    };
    format!("{full}{} {percent:>3}%", style("░".repeat(GAUGE_CELLS as usize - filled)).dim())
}

/// The unattended runs that are over.
pub struct Folded {
    count: usize,
    latest: Row,
}

impl Folded {
    /// `None` for fewer than two, since one run takes one line either way.
    pub fn of(count: usize, latest: impl FnOnce() -> Option<Row>) -> Option<Self> {
        (count > 1).then(latest).flatten().map(|latest| Self { count, latest })
    }

    fn line(&self) -> String {
        let Self { count, latest: Row { id, age, .. } } = self;
        style(format!("{count} unattended runs, the latest {age} ago ({id}). --json lists them.")).dim().to_string()
    }
}

struct Column {
    heading: &'static str,
    cell: fn(&Row) -> &str,
    alignment: Alignment,
    width: usize,
}

pub struct Table {
    pub rows: Vec<Row>,
    pub folded: Option<Folded>,
    pub is_every_folder: bool,
}

impl Table {
    /// A heading and a line for each row, then the line of the folded runs.
    pub fn lay_out(&self, width: usize) -> Vec<String> {
        if self.rows.is_empty() && self.folded.is_none() {
            let elsewhere =
                if self.is_every_folder { "" } else { " in this folder. Add --all to look in every folder" };
            return vec![format!("There is no conversation{elsewhere}.")];
        }
        let columns = self.columns(width);
        let line = |row: Option<&Row>| {
            let cell = |column: &Column| {
                let text = fit(row.map_or(column.heading, column.cell), column.width);
                pad_str(&text, column.width, column.alignment, None).into_owned()
            };
            columns.iter().map(cell).collect::<Vec<_>>().join(GAP).trim_end().to_owned()
        };
        let heading = self.rows.first().map(|_| style(line(None)).bold().to_string());
        let rows = self.rows.iter().map(Some).map(line);
        heading
            .into_iter()
            .chain(rows)
            .chain(self.folded.as_ref().map(Folded::line))
            .map(|it| fit(&it, width))
            .collect()
    }

    /// Those that some row fills, less the ones that must go for the titles to have room.
    fn columns(&self, width: usize) -> Vec<Column> {
        use Alignment::{Left, Right};
        let column = |heading: &'static str, cell: fn(&Row) -> &str, alignment, most: usize| {
            let longest = self.rows.iter().map(|row| measure_text_width(cell(row))).max().filter(|it| *it > 0)?;
            Some(Column { heading, cell, alignment, width: longest.min(most).max(heading.len()) })
        };
        let all = [
            column("ID", |row| &row.id, Left, width),
            column("AGE", |row| &row.age, Right, width),
            column("STATE", |row| &row.state, Left, width),
            column("CONTEXT", |row| &row.gauge, Right, width),
            column("LEFT", |row| &row.calls, Right, width),
            column("CACHE", |row| &row.cache, Left, width),
            column("MODEL", |row| &row.model, Left, LONGEST_NAME),
            column("PROJECT", |row| &row.project, Left, LONGEST_NAME),
            column("BRANCH", |row| &row.branch, Left, LONGEST_NAME),
            column("TITLE", |row| &row.title, Left, TITLE_ROOM),
        ];
        let mut columns: Vec<_> = all.into_iter().flatten().collect();
        let taken = |columns: &[Column]| columns.iter().map(|it| it.width + GAP.len()).sum::<usize>();
        let expendable = if self.is_every_folder {
            ["MODEL", "BRANCH", "LEFT", "PROJECT"]
        } else {
            ["PROJECT", "MODEL", "BRANCH", "LEFT"]
        };
        for heading in expendable {
            if taken(&columns) > width + GAP.len() {
                columns.retain(|column| column.heading != heading);
            }
        }
        let spare = (width + GAP.len()).saturating_sub(taken(&columns));
        columns.iter_mut().filter(|column| column.heading == "TITLE").for_each(|title| title.width += spare);
        columns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_keeps_what_tells_it_apart() {
        assert_eq!(short_model("us.anthropic.claude-haiku-4-5-20251001", "claude"), "haiku-4-5");
        assert_eq!(short_model("gemini-2.5-pro", "gemini"), "gemini-2.5-pro");
    }
}
