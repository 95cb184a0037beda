//! `traceanalyzer diagnose`.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::narrowing::{Narrowing, wrong_usage};
use super::open::{TraceArgument, ask};
use super::table::Column::{Figure, Text};
use super::table::{percent, print_json, print_table};
use crate::analysis::{
    Change, Diagnose, Diagnosis, PathProfile, Phase, PhaseTimes, Place, Prediction, Severity, Target,
    WaitKind, WhatIf,
};
use crate::model::{Definitions, FunctionId, Nanos, SiteId, TimeSpan, printable};
use crate::query::{SkippedFrames, StackOf, Trace};
use crate::source::{Location, demangle};

const LISTED: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    trace: TraceArgument,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Predict the run time with a function, or the code before FILE:LINE, FACTOR times as fast
    #[arg(long, value_name = "WHAT=FACTOR", value_parser = speed_up)]
    faster: Vec<(String, f64)>,
    /// Predict the run time with the same time in a function, or before FILE:LINE, on every rank
    #[arg(long, value_name = "WHAT")]
    balanced: Vec<String>,
    /// Look past frames in source files or libraries whose path holds this text
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

fn speed_up(text: &str) -> Result<(String, f64), &'static str> {
    let (what, factor) = text.rsplit_once('=').unwrap_or_default();
    let factor =
        factor.trim().trim_end_matches(['x', '×']).parse().ok().filter(|factor: &f64| *factor >= 1e-3);
    Ok((what.trim().into(), factor.ok_or("write it as solve=2 or solver.c:212=1.5")?))
}

struct Report<'a> {
    trace: &'a Trace,
    definitions: &'a Definitions,
    skipped: SkippedFrames,
    diagnosis: Diagnosis,
    path: PhaseTimes,
    predictions: Vec<(String, Prediction)>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    if !arguments.narrowing.choices().filter.is_empty() {
        wrong_usage("a diagnosis needs every event, so it takes no --filter");
    }
    let (window, trace) = (arguments.narrowing.window(), &arguments.trace.open()?);
    arguments.narrowing.check_window(trace.catalog())?;
    let skipped = SkippedFrames { paths: arguments.skip, without_source: false };
    let mut report = Report {
        diagnosis: ask(trace, &Diagnose { window, skipped: skipped.clone() })??,
        path: ask(trace, &PathProfile(window))??,
        definitions: &trace.catalog().definitions,
        predictions: Vec::new(),
        skipped,
        trace,
    };
    for (what, factor) in arguments.faster {
        report.predict(
            window,
            format!("{what} {factor} times as fast"),
            Change::Faster(report.target(&what), factor),
        )?;
    }
    for what in arguments.balanced {
        report.predict(window, format!("{what} balanced"), Change::Balanced(report.target(&what)))?;
    }
    Ok(if arguments.json { print_json(&report.as_json()) } else { report.print() }?)
}

impl Report<'_> {
    fn location(&self, site: SiteId) -> Option<Location> {
        self.diagnosis.lines.get(&site).cloned().or_else(|| {
            let stack = self.trace.ask(&StackOf(site)).ok()?;
            stack.get(self.skipped.caller(&stack))?.location.clone().ok()
        })
    }

    /// `solver.c:212`, or nothing.
    fn line(&self, site: SiteId) -> String {
        let name = |it: &Location| {
            Path::new(&it.file).file_name().unwrap_or_default().to_string_lossy().into_owned()
        };
        self.location(site).map(|it| format!("{}:{}", name(&it), it.line)).unwrap_or_default()
    }

    fn target(&self, what: &str) -> Target {
        let mut functions = self.definitions.functions.iter().zip((0..).map(FunctionId));
        let function = functions
            .find(|(it, _)| it.name == what || demangle(&it.name) == what)
            .map(|(_, id)| Target::Function(id));
        let mut phases =
            self.path.iter().map(|&(phase, _)| phase).chain(self.diagnosis.causes.iter().map(|it| it.phase));
        let is_there = |phase: &Phase| phase.before.is_some() && self.line(phase.site) == what;
        function.or_else(|| phases.find(is_there).map(Target::Phase)).unwrap_or_else(|| {
            wrong_usage(format!(
                "{} is neither a function, nor a line with code before it that matters to the run time",
                printable(what)
            ))
        })
    }

    fn predict(&mut self, window: TimeSpan, name: String, change: Change) -> anyhow::Result<()> {
        self.predictions.push((name, ask(self.trace, &WhatIf { window, change })??));
        Ok(())
    }

    fn located(&self, site: SiteId, mut row: Value) -> Value {
        let (file, line) = self.location(site).map(|it| (it.file, it.line)).unzip();
        (row["file"], row["line"]) = (json!(file), json!(line));
        row
    }

    fn phase_json(&self, phase: Phase, mut row: Value) -> Value {
        row["function"] = json!(self.definitions[phase.function].name);
        row["before"] = json!(phase.before.map(|next| &self.definitions[next].name));
        self.located(phase.site, row)
    }

    fn as_json(&self) -> Value {
        let Self { diagnosis, definitions, .. } = self;
        let waits = WaitKind::ALL
            .iter()
            .zip(diagnosis.waits)
            .map(|(kind, time)| (format!("{}_s", kind.words()[1]), json!(time.seconds())));
        let causes = diagnosis.causes.iter().map(|cause| {
            let (rank, cost) = (definitions[cause.thread].rank, cause.cost().seconds());
            self.phase_json(
                cause.phase,
                json!({"rank": rank, "cost_s": cost, "direct_s": cause.direct / 1e9}),
            )
        });
        let stuck = diagnosis.hang.iter().flat_map(|hang| &hang.stuck).map(|one| {
            let (function, waited) = (&definitions[one.function].name, one.place.span.length().seconds());
            self.located(one.place.site, json!({"rank": one.rank, "function": function, "waits_for": one.waits_for, "waited_s": waited}))
        });
        let findings = diagnosis.findings.iter().map(|it| {
            let (rank, time) = it.place.map(|Place { thread, span, .. }| (definitions[thread].rank, span.start.seconds())).unzip();
            let row = json!({
                "check": it.check, "severity": it.severity, "message": it.message, "cost_s": it.cost.map(Nanos::seconds),
                "rank": rank, "time_s": time,
            });
            self.located(it.place.map_or(SiteId::UNKNOWN, |place| place.site), row)
        });
        let path =
            self.path.iter().map(|&(phase, time)| self.phase_json(phase, json!({"time_s": time.seconds()})));
        let predictions = self
            .predictions
            .iter()
            .map(|(name, it)| json!({"change": name, "duration_s": it.predicted.seconds()}));
        let pop = diagnosis.efficiency;
        json!({
            "total_s": diagnosis.total.seconds(),
            "duration_s": diagnosis.ideal.real.seconds(),
            "ideal_duration_s": diagnosis.ideal.predicted.seconds(),
            "waits": waits.collect::<Map<_, _>>(),
            "pop": {
                "parallel_efficiency": pop.map(|it| it.parallel),
                "load_balance": pop.map(|it| it.load_balance),
                "communication_efficiency": pop.map(|it| it.communication),
                "serialisation_efficiency": pop.map(|it| it.serialisation),
                "transfer_efficiency": pop.map(|it| it.transfer),
            },
            "causes": causes.collect::<Vec<_>>(),
            "critical_path": path.collect::<Vec<_>>(),
            "predictions": predictions.collect::<Vec<_>>(),
            "deadlock": diagnosis.hang.as_ref().is_some_and(|hang| hang.deadlock),
            "stuck": stuck.collect::<Vec<_>>(),
            "findings": findings.collect::<Vec<_>>(),
            "limits": diagnosis.limits,
        })
    }

    fn phase_cells(&self, phase: Phase) -> [String; 2] {
        let name = |function: FunctionId| demangle(&self.definitions[function].name).into_owned();
        let before = phase.before.map(|next| format!(" before {}", name(next)));
        [name(phase.function) + &before.unwrap_or_default(), self.line(phase.site)]
    }

    fn print(&self) -> io::Result<()> {
        let (diagnosis, mut out) = (&self.diagnosis, io::stdout());
        if diagnosis.findings.is_empty() {
            writeln!(out, "No errors were found, and no one cause of waiting costs 5 % of the total time.")?;
        }
        for finding in &diagnosis.findings {
            match finding.severity {
                Severity::Error => writeln!(out, "- Error, {}: {}", finding.check, finding.message)?,
                Severity::Warning => writeln!(out, "- Warning, {}: {}", finding.check, finding.message)?,
                Severity::Performance => writeln!(out, "- {}", finding.message)?,
            }
        }
        diagnosis.limits.iter().try_for_each(|limit| writeln!(out, "\n{limit}"))?;
        let table = |columns: &[_], rows: Vec<Vec<String>>| {
            if rows.is_empty() {
                Ok(())
            } else {
                writeln!(io::stdout()).and_then(|()| print_table(columns, rows))
            }
        };
        let costed = |cells: Vec<String>, time: Nanos, whole| {
            [cells, vec![time.to_string(), percent(time, whole)]].concat()
        };

        let stuck = diagnosis.hang.iter().flat_map(|hang| &hang.stuck).take(4 * LISTED).map(|one| {
            let awaited = crate::model::number_runs(one.waits_for.iter().map(|rank| rank.0));
            let name = self.definitions[one.function].name.clone();
            vec![
                one.rank.to_string(),
                name,
                self.line(one.place.site),
                one.place.span.length().to_string(),
                awaited,
            ]
        });
        table(
            &[Figure("Rank"), Text("Is in"), Text("Line"), Figure("For"), Text("Waits for")],
            stuck.collect(),
        )?;
        let efficiencies = diagnosis.efficiency.iter().flat_map(|it| it.named());
        table(
            &[Text("Efficiency"), Figure("")],
            efficiencies.map(|(name, value)| vec![name.into(), format!("{:.1} %", 100.0 * value)]).collect(),
        )?;
        let waits = WaitKind::ALL.iter().zip(diagnosis.waits).filter(|(_, time)| *time > Nanos::ZERO);
        let waits = waits.map(|(kind, time)| costed(vec![kind.label().into()], time, diagnosis.total));
        table(&[Text("Waiting"), Figure("Time"), Figure("Share")], waits.collect())?;
        let causes = diagnosis.causes.iter().take(LISTED).map(|cause| {
            let cells = self
                .phase_cells(cause.phase)
                .into_iter()
                .chain([self.definitions[cause.thread].rank.to_string()]);
            costed(cells.collect(), cause.cost(), diagnosis.total)
        });
        table(
            &[Text("Cause"), Text("Line"), Figure("Rank"), Figure("Cost"), Figure("Share")],
            causes.collect(),
        )?;
        let length = self.path.iter().map(|&(_, time)| time).sum();
        let path = self
            .path
            .iter()
            .take(LISTED)
            .map(|&(phase, time)| costed(self.phase_cells(phase).into(), time, length));
        table(&[Text("Critical path"), Text("Line"), Figure("Time"), Figure("Share")], path.collect())?;
        let real = diagnosis.ideal.real;
        let known = [("As recorded", real), ("On an ideal network", diagnosis.ideal.predicted)];
        let times =
            known.into_iter().chain(self.predictions.iter().map(|(name, it)| (name.as_str(), it.predicted)));
        table(
            &[Text("Run time"), Figure(""), Figure("")],
            times.map(|(name, time)| costed(vec![name.into()], time, real)).collect(),
        )
    }
}
