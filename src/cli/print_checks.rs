//! `traceanalyzer print-checks`: what a job with checking prints at its end. The collector runs it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::open::{ask, open};
use crate::analysis::{Diagnose, Severity};
use crate::model::TimeSpan;
use crate::query::SkippedFrames;
use crate::read::native::NativeTrace;

/// For the other ranks to get out of `MPI_Finalize`, and for their last words to reach this node.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Arguments {
    /// Wait until every rank has ended
    #[arg(long)]
    wait: bool,
    trace: PathBuf,
}

pub fn run(Arguments { wait, trace }: Arguments) -> anyhow::Result<()> {
    let start = Instant::now();
    while wait && !NativeTrace::open(&trace)?.has_ended() {
        anyhow::ensure!(start.elapsed() < PATIENCE, "some ranks have not got through MPI_Finalize");
        thread::sleep(Duration::from_millis(20) + start.elapsed() / 4);
    }
    print(&trace)
}

pub fn print(trace: &Path) -> anyhow::Result<()> {
    let trace = open(trace)?;
    let diagnosis = ask(&trace, &Diagnose { window: TimeSpan::ALL, skipped: SkippedFrames::default() })??;
    let mut text = String::new();
    for finding in &diagnosis.findings {
        let level = match finding.severity {
            Severity::Error => "ERROR",
            Severity::Warning => "WARNING",
            Severity::Performance => continue,
        };
        let rank = finding.place.map(|it| trace.catalog().definitions[it.thread].rank).unwrap_or_default();
        text += &format!("[{rank}] {level}: {}: {}\n", finding.check, finding.message);
    }
    if text.is_empty() {
        text += "[0] INFO: No errors or warnings were found.\n";
    }
    text.extend(diagnosis.limits.iter().map(|limit| format!("[0] INFO: {limit}\n")));
    Ok(io::stderr().write_all(text.as_bytes())?)
}
