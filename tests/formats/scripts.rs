//! Reports under filters, and in pipelines.

use std::fs;
use std::process::{Command, Stdio};

use crate::common::{Scratch, project_file};

fn with_samples() -> Scratch {
    let scratch = Scratch::new();
    for (name, sample) in [("slow.stf", "poisson_sendrecv"), ("quick.stf", "poisson_nonblocking")] {
        scratch.write(name, fs::read(project_file(format!("sample-traces/{sample}.stf"))).unwrap());
    }
    scratch
}

#[test]
fn a_filter_never_makes_user_code_of_unrecorded_time() {
    let scratch = Scratch::new();
    scratch.write("run.pcf", crate::paraver_writer::PCF);
    let states = "1:1:1:1:1:0:100:1\n1:1:1:1:1:100:400:14\n1:1:1:1:1:400:1000:1\n";
    scratch.write("run.prv", format!("#Paraver (01/01/26 at 12:00):1000_ns:1(1):1:1(1:1)\n{states}"));
    let summary = scratch.json(&["summary", "--filter", "funcfilter(fg(User_Code))", "run.prv"]);
    let nanos = |key: &str| (summary[key].as_f64().unwrap() * 1e9).round();
    assert_eq!([nanos("other_s"), nanos("not_recorded_s")], [700.0, 300.0]);
}

#[test]
fn a_comparisons_filter_may_name_what_either_run_has() {
    let scratch = with_samples();
    let compare = |filter| scratch.traceanalyzer(&["compare", "slow.stf", "quick.stf", "--filter", filter]);
    let report = compare("funcfilter(fg(MPI_Sendrecv, MPI_Waitall) && start(0:1min))").succeeded().stdout;
    assert!(report.contains("MPI_Sendrecv") && report.contains("MPI_Waitall"), "{report}");
    let refused = compare("funcfilter(fg(MPI_Sendrecv, MPI_Waitall, MPI_Nothing))").stderr;
    assert!(refused.contains("no such"), "{refused}");
}

#[test]
fn the_verdict_stands_when_nobody_reads_it() {
    let scratch = with_samples();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut compare = Command::new(env!("CARGO_BIN_EXE_traceanalyzer"));
    compare
        .arg("compare")
        .args(["quick.stf", "slow.stf"].map(|name| scratch.join(name)))
        .arg("--fail-above=5%");
    assert_eq!(compare.stdout(Stdio::null()).stderr(writer).status().unwrap().code(), Some(3));
}
