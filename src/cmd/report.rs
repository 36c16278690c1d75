//! `ctx report`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use console::{Term, style};
use serde::Serialize;

use super::{status, ui};
use crate::env::Env;
use crate::error::hinted;
use crate::report::{self, Accuracy, Report, Row};
use crate::text::{self, count, printable};

const CHART_ROWS: u64 = 8;
const TOP_TOOLS: usize = 8;
/// A smaller file is read before anyone could see a progress bar.
const WORTH_A_BAR: u64 = 16 << 20;

pub fn run(transcript: Option<PathBuf>, json: bool) -> Result<()> {
    let path = match transcript {
        Some(path) => path,
        None => {
            let (record, _) = status::find_conversation(None, &Env::capture()?)?;
            record
                .agent()
                .transcript
                .clone()
                .ok_or_else(|| hinted("this conversation keeps no transcript", "name one: `ctx report FILE`"))?
        }
    };
    let (host, report) = ui::with_progress(|progress| {
        report::read(&path, |read, length| {
            if length >= WORTH_A_BAR {
                progress(read, Some(length));
            }
        })
    })?;
    if json {
        #[derive(Serialize)]
        struct Output<'a> {
            host: &'a str,
            #[serde(flatten)]
            report: &'a Report,
            forecast: Option<Accuracy>,
        }
        let mut stdout = BufWriter::new(std::io::stdout().lock());
        let output = Output { host: host.profile().name, forecast: report.accuracy(), report: &report };
        // As with any other output, a reader may stop early.
        let _ = serde_json::to_writer(&mut stdout, &output).map(|()| writeln!(stdout));
    } else {
        describe(host.profile().title, &report, usize::from(Term::stdout().size().1).clamp(40, 120));
    }
    Ok(())
}

fn describe(title: &str, report: &Report, width: usize) {
    let calls: u64 = report.tools.values().map(|cost| cost.count).sum();
    ui::say(format!(
        "{title}: {}, {}, {}",
        count(report.rows.len() as u64, "response"),
        count(calls, "tool call"),
        count(report.compactions, "compaction")
    ));
    let heading = |text: &str| ui::say(format!("\n{}", style(text).bold()));
    heading("Context, in tokens, over the conversation");
    chart(&report.rows, width - 9).iter().for_each(ui::say);
    let mut tools: Vec<_> = report.tools.iter().collect();
    tools.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.tokens));
    if !tools.is_empty() {
        heading("Tools, by the estimated tokens in their results");
    }
    for (name, cost) in tools.into_iter().take(TOP_TOOLS) {
        ui::say(format!("{:>7}  {} ({})", text::tokens(cost.tokens), printable(name), count(cost.count, "call")));
    }
    if !report.largest_results.is_empty() {
        heading("Largest single results");
    }
    for result in &report.largest_results {
        let line = format!(
            "{:>7}  response {}: {} {}",
            text::tokens(result.tokens),
            result.row,
            result.tool,
            result.target.replace('\n', " ")
        );
        ui::say(console::truncate_str(&printable(&line), width, "…"));
    }
    heading("ctx itself");
    ui::say(format!(
        "{}, about {} tokens in all",
        count(report.notices.count, "notice"),
        text::tokens(report.notices.tokens)
    ));
    ui::say(match report.accuracy() {
        Some(Accuracy { points, median_error, within_2x }) => {
            format!(
                "Forecast: median error {median_error:.2}x, and within 2x at {:.0}% of {}",
                100.0 * within_2x,
                count(points as u64, "response")
            )
        }
        None => "Forecast: too few tool calls to judge".to_owned(),
    });
}

/// Columns of eighth-blocks, each the peak of its share of the steps, over an axis that marks compactions.
fn chart(steps: &[Row], width: usize) -> Vec<String> {
    const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let columns: Vec<_> = steps.chunks(steps.len().div_ceil(width)).collect();
    let stretch = (width / columns.len()).min(4);
    let peaks: Vec<u64> = columns.iter().map(|steps| steps.iter().map(|step| step.tokens).max().unwrap_or(0)).collect();
    let top = peaks.iter().copied().max().unwrap_or(0).max(1);
    let row = |row: u64| {
        let cell = |peak: &u64| {
            BLOCKS[(peak * CHART_ROWS * 8).div_ceil(top).saturating_sub(row * 8).min(8) as usize]
                .to_string()
                .repeat(stretch)
        };
        let label = if row % 4 == 3 { text::tokens(top * (row + 1) / CHART_ROWS) } else { String::new() };
        format!("{label:>7} │{}", peaks.iter().map(cell).collect::<String>()).trim_end().to_owned()
    };
    let mark = |steps: &&[Row]| {
        if steps.iter().any(|step| step.compacted) { "▲" } else { "─" }.to_owned() + &"─".repeat(stretch - 1)
    };
    let axis = format!("{:>7} └{}", 0, columns.iter().map(mark).collect::<String>());
    let legend = axis.contains('▲').then(|| format!("{:>7}  ▲ compaction", ""));
    (0..CHART_ROWS).rev().map(row).chain([axis]).chain(legend).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_shows_growth_and_marks_the_compaction() {
        let step =
            |tokens, compacted| Row { tokens, tool_calls: 1, tokens_per_call: 900.0, compacted, fresh: compacted };
        let lines = chart(&[step(40_000, false), step(90_000, false), step(160_000, false), step(20_000, true)], 4);
        let expected = [
            "   160k │  █",
            "        │  █",
            "        │  █",
            "        │ ▄█",
            "    80k │ ██",
            "        │ ██",
            "        │███",
            "        │████",
        ];
        assert_eq!(lines[..8], expected);
        assert_eq!(lines[8..], ["      0 └───▲", "         ▲ compaction"]);
    }
}
