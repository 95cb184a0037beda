//! `traceanalyzer compare`.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;

use super::narrowing::{Narrowing, wrong_usage};
use super::open::{ask, open, warn_of_problems_with};
use super::table::Column::{Figure, Text};
use super::table::{Form, print_csv, print_json, print_table};
use crate::model::{Count, Nanos, printable};
use crate::query::{
    Breakdown, By, Comparison, Matched, MatchedRow, Run, Scope, Summary, SummaryOf, Totals, Trace,
};
use crate::source::demangle;

const TOO_SLOW: u8 = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// The trace to compare with, such as that of the last release
    a: PathBuf,

    /// The trace to judge
    b: PathBuf,

    /// Exit with 3 if B's run time is more than this above A's, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage, allow_hyphen_values = true)]
    fail_above: Option<f64>,

    #[command(flatten)]
    narrowing: Narrowing,

    #[command(flatten)]
    form: Form,
}

/// The sign is required, since 0.05 might mean either of two limits.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim_end().parse().ok());
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("give a percentage, such as 5% or 0.5%")
}

/// A time in A and in B.
#[derive(Clone, Copy, Serialize)]
#[serde(into = "InSeconds")]
struct Change([Nanos; 2]);

#[derive(Serialize)]
struct InSeconds {
    a_s: f64,
    b_s: f64,
    difference_s: f64,
    ratio: Option<f64>,
}

impl From<Change> for InSeconds {
    fn from(change @ Change([a, b]): Change) -> Self {
        Self {
            a_s: a.seconds(),
            b_s: b.seconds(),
            difference_s: change.growth().seconds(),
            ratio: change.ratio(),
        }
    }
}

impl Change {
    fn growth(self) -> Nanos {
        self.0[1] - self.0[0]
    }

    fn ratio(self) -> Option<f64> {
        Comparison::Ratio.of(self.0[0].0 as f64, self.0[1].0 as f64)
    }

    fn exceeds(self, percent: f64) -> bool {
        self.growth().0 as f64 * 100.0 > self.0[0].0 as f64 * percent
    }

    fn cells(self) -> [String; 4] {
        let growth = format!("{}{}", if self.growth() > Nanos::ZERO { "+" } else { "" }, self.growth());
        let ratio = self.ratio().map_or("–".into(), |ratio| format!("{ratio:.3}"));
        [self.0[0].to_string(), self.0[1].to_string(), growth, ratio]
    }
}

#[derive(Serialize)]
struct FunctionChange {
    function: String,
    #[serde(flatten)]
    self_time: Change,
    a_calls: u64,
    b_calls: u64,
    only_in: Option<&'static str>,
}

#[derive(Serialize)]
struct Report {
    duration: Change,
    total: Change,
    mpi: Change,
    /// The largest change first.
    functions: Vec<FunctionChange>,
    too_slow: Option<bool>,
}

pub fn run(Arguments { a, b, fail_above, narrowing, form }: Arguments) -> anyhow::Result<ExitCode> {
    let window = narrowing.window();
    let traces = [open_run("A", &a, &narrowing)?, open_run("B", &b, &narrowing)?];
    let scopes = Scope::of_both(traces.each_ref().map(|it| &**it.catalog()), &narrowing.choices());
    let scopes = scopes.unwrap_or_else(|error| wrong_usage(error));
    let figures = |side: usize| -> anyhow::Result<_> {
        let (trace, scope) = (&traces[side], || scopes[side].clone());
        let flat = Breakdown { window, scope: scope(), by: By::Function, counts_processes: false };
        Ok((ask(trace, &SummaryOf { window, scope: scope() })?, ask(trace, &flat)?))
    };
    let figures = [figures(0)?, figures(1)?];
    let runs = [0, 1].map(|side| Run {
        profile: &figures[side].1,
        scope: &scopes[side],
        definitions: &traces[side].catalog().definitions,
    });
    let change = |time: fn(&Summary) -> Nanos| Change(figures.each_ref().map(|(summary, _)| time(summary)));
    let duration = change(|summary| summary.duration);
    let report = Report {
        duration,
        total: change(Summary::total),
        mpi: change(|summary| summary.mpi),
        functions: function_changes(runs),
        too_slow: fail_above.map(|limit| duration.exceeds(limit)),
    };

    if fail_above.is_some() && window.end < traces[1].catalog().span.end {
        tell!("warning: --to cuts B's run time short, so --fail-above may miss a slowdown");
    }
    let printed = match form {
        Form { json: true, .. } => print_json(&report),
        Form { csv: true, .. } => report.print_as_csv(),
        _ => report.print_as_text(&traces),
    };
    // The verdict stands even if nobody reads the report to its end.
    if let Some(limit) = fail_above.filter(|_| report.too_slow == Some(true)) {
        tell!("{}", report.verdict(limit));
        return Ok(ExitCode::from(TOO_SLOW));
    }
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn open_run(run: &str, path: &Path, narrowing: &Narrowing) -> anyhow::Result<Trace> {
    let trace = open(path)?;
    warn_of_problems_with(&format!("in {run}: "), &trace);
    narrowing.check_window(trace.catalog())?;
    Ok(trace)
}

fn function_changes(runs: [Run; 2]) -> Vec<FunctionChange> {
    let change = |MatchedRow { rows, .. }| {
        let rows = [0, 1].map(|side| Some((runs[side], runs[side].profile.rows[rows[side]? as usize])));
        let (run, row) = rows[0].or(rows[1])?;
        let [a, b] = rows.map(|row| row.map_or_else(Totals::default, |(_, row)| row.totals));
        Some(FunctionChange {
            function: run.scope.functions.name(row.subject.function()?, run.definitions).to_owned(),
            self_time: Change([a.self_time, b.self_time]),
            a_calls: a.calls,
            b_calls: b.calls,
            only_in: rows.iter().position(Option::is_none).map(|lacking| ["B", "A"][lacking]),
        })
    };
    let mut changes: Vec<_> = Matched::new(runs[0], runs[1]).0.into_iter().filter_map(change).collect();
    let size = |change: &FunctionChange| Reverse(change.self_time.growth().0.abs());
    changes.sort_by(|one, other| (size(one), &one.function).cmp(&(size(other), &other.function)));
    changes
}

impl Report {
    fn print_as_csv(&self) -> io::Result<()> {
        let of_run = [("duration", self.duration), ("total", self.total), ("mpi", self.mpi)];
        let rows = of_run.map(|(figure, change)| (figure, json!(change))).into_iter();
        let rows = rows.chain(self.functions.iter().map(|function| ("self", json!(function))));
        let keys =
            ["figure", "function", "a_s", "b_s", "difference_s", "ratio", "a_calls", "b_calls", "only_in"];
        print_csv(
            &keys,
            rows.map(|(figure, mut row)| {
                row["figure"] = figure.into();
                row
            }),
        )
    }

    fn print_as_text(&self, traces: &[Trace; 2]) -> io::Result<()> {
        const MOST_LISTED: usize = 10;
        let mut out = io::stdout();
        for (run, catalog) in ["A", "B"].into_iter().zip(traces.iter().map(Trace::catalog)) {
            let ranks = Count(catalog.definitions.rank_count().into()).of("rank");
            let gaps = if catalog.has_gaps() { "; times cover only what was recorded" } else { "" };
            writeln!(out, "{run}: {}, {ranks}{gaps}", printable(&catalog.path.to_string_lossy()))?;
        }
        writeln!(out)?;
        let figures = Comparison::ALL.map(|shown| Figure(shown.label()));
        let row = |change: Change, name: String| change.cells().into_iter().chain([name]).collect();
        let of_run = [(self.duration, "Run time"), (self.total, "Total time"), (self.mpi, "MPI time")];
        print_table(
            &[&figures[..], &[Text("Whole program")]].concat(),
            of_run.map(|(it, name)| row(it, name.into())),
        )?;

        let changed = self.functions.iter().filter(|function| function.self_time.growth() != Nanos::ZERO);
        let rows = changed.take(MOST_LISTED).map(|function| {
            let mark = function.only_in.map(|run| format!(" (only in {run})")).unwrap_or_default();
            row(function.self_time, format!("{}{mark}", demangle(&function.function)))
        });
        let rows: Vec<_> = rows.collect();
        if rows.is_empty() {
            return writeln!(out, "\nNo function's self time changed.");
        }
        writeln!(out)?;
        print_table(&[&figures[..], &[Text("Self time that changed most")]].concat(), rows)
    }

    fn verdict(&self, limit: f64) -> String {
        const MOST_NAMED: usize = 5;
        let growth = self.duration.growth();
        let percent = self.duration.ratio().map(|ratio| format!(" ({:.2}%)", (ratio - 1.0) * 100.0));
        let mut verdict =
            format!("B runs {growth}{} longer than A; the limit is {limit}%", percent.unwrap_or_default());
        let grown = self.functions.iter().filter(|function| function.self_time.growth() > Nanos::ZERO);
        // What grew a hundred times less than the first is noise.
        let least = grown.clone().next().map_or(0, |first| first.self_time.growth().0 / 100);
        let grown = grown.filter(|function| function.self_time.growth().0 >= least);
        for (position, FunctionChange { function, self_time, .. }) in grown.take(MOST_NAMED).enumerate() {
            verdict += if position == 0 { ". Self time grew most in " } else { ", " };
            verdict += &format!("{} (+{})", printable(&demangle(function)), self_time.growth());
        }
        verdict
    }
}
