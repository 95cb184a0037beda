//! `traceanalyzer summary`.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::narrowing::Narrowing;
use super::open::{TraceArgument, ask};
use super::table::Column::{Figure, Text};
use super::table::{Form, percent, print_csv, print_json, print_table};
use crate::model::{ByteSize, Count, Nanos, printable};
use crate::query::{Catalog, Summary, SummaryOf};
use crate::source::demangle;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    trace: TraceArgument,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    form: Form,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let (window, trace) = (arguments.narrowing.window(), arguments.trace.open()?);
    let catalog = trace.catalog();
    let summary = ask(&trace, &SummaryOf { window, scope: arguments.narrowing.scope(catalog)? })?;
    if !arguments.form.is_data() {
        return Ok(print_as_text(&summary, catalog, arguments.narrowing.narrows())?);
    }
    let report = as_json(&summary, catalog);
    let keys: Vec<_> =
        report.as_object().into_iter().flat_map(|object| object.keys()).map(String::as_str).collect();
    Ok(if arguments.form.csv { print_csv(&keys, [&report]) } else { print_json(&report) }?)
}

fn as_json(summary: &Summary, catalog: &Catalog) -> Value {
    let top_mpi = summary.top_mpi.iter().map(|row| {
        let function = &catalog.definitions[row.function].name;
        json!({"function": function, "calls": row.calls, "self_s": row.self_time.seconds()})
    });
    let problems = (catalog.problems.iter())
        .map(|problem| json!({"kind": problem.kind, "message": problem.message, "ranks": problem.ranks}));
    json!({
        "ranks": summary.ranks,
        "recorded_ranks": summary.recorded_ranks,
        "nodes": summary.nodes,
        "events": catalog.events,
        "duration_s": summary.duration.seconds(),
        "total_s": summary.total().seconds(),
        "mpi_s": summary.mpi.seconds(),
        "openmp_s": summary.openmp.seconds(),
        "other_s": summary.other.seconds(),
        "not_recorded_s": summary.not_recorded.seconds(),
        "messages": summary.messages,
        "message_bytes": summary.message_bytes,
        "one_ended": summary.one_ended,
        "unmatched": summary.unmatched,
        "reversed": summary.reversed,
        "clocks": catalog.definitions.clocks(),
        "collectives": summary.collectives,
        "top_mpi": top_mpi.collect::<Vec<_>>(),
        "problems": problems.collect::<Vec<_>>(),
    })
}

fn print_as_text(summary: &Summary, catalog: &Catalog, is_narrowed: bool) -> io::Result<()> {
    let mut out = io::stdout();
    let total = summary.total();
    let (ranks, nodes) = (Count(summary.ranks.into()).of("rank"), Count(summary.nodes.into()).of("node"));
    writeln!(
        out,
        "{}: {ranks} on {nodes}, {}",
        printable(&catalog.path.to_string_lossy()),
        summary.duration
    )?;
    let (messages, collectives) = (Count(summary.messages).of("message"), Count(summary.collectives));
    writeln!(
        out,
        "{messages} of {} in all; {}",
        ByteSize(summary.message_bytes),
        collectives.of("collective")
    )?;
    if is_narrowed {
        writeln!(out, "Figures cover only the chosen part of the run.")?;
    }
    if summary.one_ended > 0 {
        writeln!(out, "{} more with one recorded end", Count(summary.one_ended))?;
    }
    if let Some(clocks) = catalog.definitions.clocks() {
        writeln!(out, "The nodes' clocks were {}.", printable(clocks))?;
    }
    if summary.recorded_ranks < summary.ranks {
        writeln!(
            out,
            "Times cover the {} with recorded calls.",
            Count(summary.recorded_ranks.into()).of("rank")
        )?;
    }
    if summary.not_recorded > Nanos::ZERO {
        writeln!(out, "Times leave out {} in which recording was off.", summary.not_recorded)?;
    }

    writeln!(out)?;
    let split =
        [("MPI", summary.mpi), ("OpenMP", summary.openmp), ("Other code", summary.other), ("Total", total)];
    let rows = split.map(|(name, time)| vec![name.to_owned(), time.to_string(), percent(time, total)]);
    print_table(&[Text("All ranks"), Figure("Time"), Figure("Share")], rows)?;

    if !summary.top_mpi.is_empty() {
        writeln!(out)?;
        let rows = summary.top_mpi.iter().map(|row| {
            let name = catalog.definitions[row.function].name.clone();
            vec![name, row.self_time.to_string(), percent(row.self_time, total), Count(row.calls).to_string()]
        });
        print_table(&[Text("Top MPI functions"), Figure("Time"), Figure("Share"), Figure("Calls")], rows)?;
    }

    if !summary.top_counted.is_empty() {
        writeln!(out)?;
        let rows = summary.top_counted.iter().map(|row| {
            let name = demangle(&catalog.definitions[row.function].name).into_owned();
            vec![name, row.self_time.to_string(), Count(row.calls).to_string()]
        });
        print_table(&[Text("Statistics, recorded or not"), Figure("Time"), Figure("Calls")], rows)?;
    }

    if !catalog.problems.is_empty() {
        writeln!(out, "\nProblems")?;
    }
    catalog.problems.iter().try_for_each(|problem| writeln!(out, "- {}", printable(&problem.message)))
}
