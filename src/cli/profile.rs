//! `traceanalyzer profile`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::narrowing::Narrowing;
use super::open::{TraceArgument, ask};
use super::table::Column::{Figure, Text};
use super::table::{Form, percent, print_table};
use crate::model::{ByteSize, Count, FunctionId, Nanos, TimeSpan, printable};
use crate::query::{
    FunctionProfile, FunctionTotals, Scope, SiteProfile, StackOf, Statistics, Trace, TrafficProfile,
};
use crate::source::{NoSource, StackFrame, demangle};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    kind: Kind,
    #[command(flatten)]
    form: Form,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Calls and time of each function
    Functions {
        #[command(flatten)]
        part: Part,
        /// A row for each rank and function
        #[arg(long)]
        per_rank: bool,
    },
    /// Calls and time of each function as STATISTICS counted them, recorded or not
    Statistics {
        #[command(flatten)]
        trace: TraceArgument,
        /// A row for each rank and function
        #[arg(long)]
        per_rank: bool,
    },
    /// Count, bytes and time of the messages between each pair of ranks
    Messages(Part),
    /// Count, bytes and time of each rank's collective operations
    Collectives(Part),
    /// Calls and time by the source line that calls were made from
    Sites(Part),
}

#[derive(clap::Args)]
struct Part {
    #[command(flatten)]
    trace: TraceArgument,
    #[command(flatten)]
    narrowing: Narrowing,
}

/// A trace, and what a report is to cover of it.
struct Opened {
    trace: Trace,
    window: TimeSpan,
    scope: Arc<Scope>,
}

impl Part {
    fn open(self) -> anyhow::Result<Opened> {
        let (window, trace) = (self.narrowing.window(), open(self.trace)?);
        Ok(Opened { scope: self.narrowing.scope(trace.catalog())?, trace, window })
    }
}

fn open(argument: TraceArgument) -> anyhow::Result<Trace> {
    let trace = argument.open()?;
    super::open::warn_of_problems(&trace);
    Ok(trace)
}

pub fn run(Arguments { kind, form }: Arguments) -> anyhow::Result<()> {
    match kind {
        Kind::Functions { part, per_rank } => functions(part.open()?, per_rank, form),
        Kind::Statistics { trace, per_rank } => statistics(&open(trace)?, per_rank, form),
        Kind::Messages(part) => messages(part.open()?, form),
        Kind::Collectives(part) => collectives(part.open()?, form),
        Kind::Sites(part) => sites(part.open()?, form),
    }
}

fn functions(Opened { trace, window, scope }: Opened, per_rank: bool, form: Form) -> anyhow::Result<()> {
    let rows = ask(&trace, &FunctionProfile { window, scope, per_rank })?;
    print_functions(&trace, &rows, per_rank, form)?;
    if !form.is_data() && trace.catalog().has_gaps() {
        writeln!(io::stdout(), "\nTimes and shares cover only what was recorded.")?;
    }
    Ok(())
}

fn statistics(trace: &Trace, per_rank: bool, form: Form) -> anyhow::Result<()> {
    let rows = trace.ask(&Statistics { per_rank })?;
    anyhow::ensure!(!rows.is_empty(), "this trace holds no statistics; record with VT_STATISTICS=on");
    print_functions(trace, &rows, per_rank, form)?;
    if !form.is_data() {
        writeln!(io::stdout(), "\nShares are of the time in these functions.")?;
    }
    Ok(())
}

fn print_functions(trace: &Trace, rows: &[FunctionTotals], per_rank: bool, form: Form) -> anyhow::Result<()> {
    let definitions = &trace.catalog().definitions;
    if form.is_data() {
        let rows = rows.iter().map(|row| {
            let function = &definitions[row.function];
            let mut object = json!({
                "function": function.name,
                "group": function.group,
                "calls": row.calls,
                "self_s": row.self_time.seconds(),
                "total_s": row.total_time.seconds(),
            });
            if let Some(rank) = row.rank {
                object["rank"] = rank.0.into();
            }
            object
        });
        let keys = ["rank", "function", "group", "calls", "self_s", "total_s"];
        return Ok(form.print_rows(&keys[usize::from(!per_rank)..], rows)?);
    }
    let mut totals = HashMap::<_, Nanos>::new();
    rows.iter().for_each(|row| *totals.entry(row.rank).or_default() += row.self_time);
    let columns =
        [Figure("Rank"), Figure("Self"), Figure("Share"), Figure("Total"), Figure("Calls"), Text("Function")];
    let rows = rows.iter().map(|row| {
        let cells = [
            row.self_time.to_string(),
            percent(row.self_time, totals[&row.rank]),
            row.total_time.to_string(),
            Count(row.calls).to_string(),
            demangle(&definitions[row.function].name).into_owned(),
        ];
        row.rank.iter().map(ToString::to_string).chain(cells).collect()
    });
    Ok(print_table(&columns[usize::from(!per_rank)..], rows)?)
}

fn messages(Opened { trace, window, scope }: Opened, form: Form) -> anyhow::Result<()> {
    // A struct rather than a JSON map, since an all-to-all run has millions of cells.
    #[derive(Serialize)]
    struct Cell {
        sender: u64,
        receiver: u64,
        count: u64,
        bytes: u64,
        total_s: f64,
        one_ended: u64,
    }
    let matrix =
        ask(&trace, &TrafficProfile { scope, ..TrafficProfile::of_messages(window, trace.catalog()) })?;
    if form.is_data() {
        let cells = matrix.keyed().map(|([sender, receiver], cell)| Cell {
            sender,
            receiver,
            count: cell.count,
            bytes: cell.bytes_sent,
            total_s: cell.total_time.seconds(),
            one_ended: cell.one_ended,
        });
        return Ok(form.print_rows(&["sender", "receiver", "count", "bytes", "total_s", "one_ended"], cells)?);
    }
    let columns = ["Sender", "Receiver", "Count", "Volume", "Time", "One-ended"].map(Figure);
    let shown = columns.len() - usize::from(matrix.keyed().all(|(_, cell)| cell.one_ended == 0));
    let rows = matrix.keyed().map(|([sender, receiver], cell)| {
        vec![
            sender.to_string(),
            receiver.to_string(),
            Count(cell.count).to_string(),
            ByteSize(cell.bytes_sent).to_string(),
            cell.total_time.to_string(),
            Count(cell.one_ended).to_string(),
        ]
    });
    Ok(print_table(&columns[..shown], rows)?)
}

fn collectives(Opened { trace, window, scope }: Opened, form: Form) -> anyhow::Result<()> {
    let request = TrafficProfile { scope, ..TrafficProfile::of_collectives(window, trace.catalog()) };
    let name = |operation| request.axes[1].headings.recorded_name(operation).unwrap_or_default();
    let matrix = ask(&trace, &request)?;
    if form.is_data() {
        let cells = matrix.keyed().map(|([rank, operation], cell)| {
            json!({
                "rank": rank,
                "function": name(operation),
                "count": cell.count,
                "bytes_sent": cell.bytes_sent,
                "bytes_received": cell.bytes_received,
                "total_s": cell.total_time.seconds(),
            })
        });
        let keys = ["rank", "function", "count", "bytes_sent", "bytes_received", "total_s"];
        return Ok(form.print_rows(&keys, cells)?);
    }
    let columns = [
        Figure("Rank"),
        Figure("Count"),
        Figure("Sent"),
        Figure("Received"),
        Figure("Time"),
        Text("Function"),
    ];
    let rows = matrix.keyed().map(|([rank, operation], cell)| {
        vec![
            rank.to_string(),
            Count(cell.count).to_string(),
            ByteSize(cell.bytes_sent).to_string(),
            ByteSize(cell.bytes_received).to_string(),
            cell.total_time.to_string(),
            name(operation).into(),
        ]
    });
    Ok(print_table(&columns, rows)?)
}

/// Calls from places that read the same: the compiler may give one source line several addresses.
struct SiteRow {
    function: FunctionId,
    frames: Vec<StackFrame>,
    calls: u64,
    self_time: Nanos,
}

fn site_rows(trace: &Trace, request: &SiteProfile) -> anyhow::Result<Vec<SiteRow>> {
    let mut rows: Vec<SiteRow> = Vec::new();
    let mut positions = HashMap::new();
    for site in ask(trace, request)? {
        let frames = trace.ask(&StackOf(site.site))?;
        let position = *positions.entry((site.function, frames.clone())).or_insert_with(|| {
            rows.push(SiteRow { function: site.function, frames, calls: 0, self_time: Nanos::ZERO });
            rows.len() - 1
        });
        rows[position].calls += site.calls;
        rows[position].self_time += site.self_time;
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.self_time));
    Ok(rows)
}

fn sites(Opened { trace, window, scope }: Opened, form: Form) -> anyhow::Result<()> {
    let name = |function: FunctionId| &trace.catalog().definitions[function].name;
    let rows = site_rows(&trace, &SiteProfile { window, scope })?;
    let mut reasons: Vec<&NoSource> = Vec::new();
    for row in &rows {
        let reason =
            row.frames.first().map_or(Some(&NoSource::NotRecorded), |frame| frame.location.as_ref().err());
        reasons.extend(reason.filter(|reason| !reasons.contains(reason)));
    }
    // Some calls never have a site, such as the collector's own; that needs no remedy while others do have one.
    let any_site = rows.iter().any(|row| !row.frames.is_empty());
    for reason in reasons.into_iter().filter(|&reason| !(any_site && *reason == NoSource::NotRecorded)) {
        tell!("warning: {} {}", printable(&reason.to_string()), reason.remedy());
    }

    if form.is_data() {
        let rows = rows.iter().map(|row| {
            let frames = row.frames.iter().map(|frame| {
                let location = frame.location.as_ref().ok();
                json!({
                    "function": frame.function,
                    "file": location.map(|location| &location.file),
                    "line": location.map(|location| location.line),
                    "module": frame.module.as_ref().map(|module| &module.path),
                })
            });
            json!({
                "function": name(row.function),
                "calls": row.calls,
                "self_s": row.self_time.seconds(),
                "frames": frames.collect::<Vec<_>>(),
            })
        });
        return Ok(form.print_rows(&["function", "calls", "self_s", "frames"], rows)?);
    }
    let rows = rows.iter().map(|row| {
        let frames: Vec<String> = row.frames.iter().map(describe_frame).collect();
        let function = demangle(name(row.function)).into_owned();
        vec![row.self_time.to_string(), Count(row.calls).to_string(), function, frames.join(" < ")]
    });
    Ok(print_table(&[Figure("Self"), Figure("Calls"), Text("Function"), Text("Called from")], rows)?)
}

fn describe_frame(frame: &StackFrame) -> String {
    let file_name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let place = match (&frame.location, &frame.module) {
        (Ok(location), _) => format!("{}:{}", file_name(&location.file), location.line),
        (Err(_), Some(module)) => file_name(&module.path),
        (Err(_), None) => "?".to_owned(),
    };
    match &frame.function {
        Some(function) => format!("{} at {place}", demangle(function)),
        None => place,
    }
}
