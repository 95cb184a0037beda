//! Which files a run writes, and what becomes of those that are there.

use std::fs;

use crate::common::{COLLECTOR, Mpi, Scratch};
use crate::{assert_sound, calls, number, preloaded, said};

fn traces(scratch: &Scratch) -> Vec<String> {
    scratch.file_names().into_iter().filter(|name| name.ends_with(".stf")).collect()
}

#[test]
fn an_earlier_trace_is_renamed_with_its_parts() {
    let (scratch, mpi) = (Scratch::new(), Mpi::Mpich);
    let program = mpi.compile(&scratch, "fate.c", &["-g"]);
    for rounds in ["1", "2", "3"] {
        scratch.record("run", mpi.launch(2).arg(&program).args(["finalize", rounds])).succeeded();
    }
    for (trace, messages) in [("run.1.stf", 2), ("run.2.stf", 4), ("run.stf", 6)] {
        let parts = scratch.file_names().into_iter().filter(|name| name.starts_with(&format!("{trace}.")));
        assert_eq!(parts.count(), 2, "the node's and the sources of {trace}");
        assert_sound(&scratch, trace, messages);
    }
}

#[test]
fn a_trace_that_is_being_written_is_left_alone() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi);
    let program = mpi.compile(&scratch, "fate.c", &[]);
    let mut hanging = scratch.start(preloaded(mpi.launch(2)).arg(&program).arg("hang"));
    hanging.wait_for_output("pid");
    let header = fs::read(scratch.join("fate.stf")).unwrap();
    let mut launch = preloaded(mpi.launch(2));
    scratch.run(launch.arg(&program).env("VT_REPORT_FILE", scratch.join("report"))).succeeded();
    assert_eq!(fs::read(scratch.join("fate.stf")).unwrap(), header);
    assert_sound(&scratch, "fate.1.stf", 20);
    let reported = fs::read_to_string(scratch.join("report")).unwrap();
    assert_eq!(reported, format!("{}\n", scratch.join("fate.1.stf").display()));
}

#[test]
fn eight_runs_at_once_give_eight_traces() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, "fate.c", &[]);
        let start = |rounds: u64| {
            let mut launch = preloaded(mpi.launch(2));
            // Open MPI's launchers would race to create one session folder.
            let session = scratch.user_folder(&format!("session-{rounds}"));
            if mpi == Mpi::OpenMpi {
                fs::create_dir(&session).unwrap();
                launch.args(["--mca", "orte_tmpdir_base"]).arg(session);
            }
            scratch.start(launch.arg(&program).args(["finalize", &rounds.to_string()]))
        };
        for running in (1..=8).map(start).collect::<Vec<_>>() {
            running.finish().succeeded();
        }
        let mut rounds: Vec<u64> =
            traces(&scratch).iter().map(|trace| calls(&scratch, trace, "MPI_Send") / 2).collect();
        rounds.sort();
        assert_eq!(rounds, [1, 2, 3, 4, 5, 6, 7, 8], "{mpi:?}");
    }
}

#[test]
fn two_programs_in_one_launch_give_one_trace() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        fs::copy(mpi.compile(&scratch, "fate.c", &[]), scratch.join("second")).unwrap();
        scratch.run(preloaded(mpi.launch(1)).args(["./fate", ":", "-n", "3", "./second"])).succeeded();
        assert_eq!(traces(&scratch), ["fate.stf"]);
        assert_sound(&scratch, "fate.stf", 40);
    }
}

#[test]
fn an_untraced_rank_is_reported_and_nothing_hangs() {
    let run = |mpi: Mpi, untraced: usize| {
        let scratch = Scratch::new();
        // With clocks to compare, for which the collector must not wait.
        mpi.compile_for_nodes(&scratch, "fate.c");
        let preload = format!("LD_PRELOAD={COLLECTOR}");
        let mut programs = [["env", &preload, "./fate"]; 4];
        programs[untraced][1] = "LD_PRELOAD=";
        let programs = programs.map(Vec::from).join(&[":", "-n", "1"][..]);
        let run = scratch.run(mpi.launch(1).args(programs)).succeeded();
        let absence = format!("no word from rank {untraced};");
        assert_eq!(said(&run).iter().filter(|line| line.starts_with(&absence)).count(), 1, "{run:?}");
        assert_eq!(traces(&scratch), ["fate.stf"]);
        let summary = scratch.json(&["summary", "fate.stf"]);
        let kinds: Vec<_> = summary["problems"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
        assert_eq!(kinds[..2], ["missing_rank", "unsynchronised_clocks"], "{mpi:?}");
        assert_eq!((number(&summary["ranks"]), calls(&scratch, "fate.stf", "MPI_Send")), (4, 30));
    };
    // Side by side, since each sleeps through the roll call.
    std::thread::scope(|scope| {
        for (mpi, untraced) in [(Mpi::Mpich, 0), (Mpi::OpenMpi, 2), (Mpi::Intel, 3)] {
            scope.spawn(move || run(mpi, untraced));
        }
    });
}

#[test]
fn the_format_setting_gives_one_file_or_one_message() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi);
    let program = mpi.compile(&scratch, "fate.c", &[]);
    let run = |format: &str| {
        let mut launch = preloaded(mpi.launch(2));
        scratch
            .run(launch.arg(&program).envs([("VT_LOGFILE_NAME", "sim"), ("VT_LOGFILE_FORMAT", format)]))
            .succeeded()
    };
    run("stfsingle");
    assert_eq!(scratch.file_names(), ["fate", "sim.single.prot", "sim.single.stf"]);
    assert_sound(&scratch, "sim.single.stf", 20);
    assert_eq!(said(&run("ASCII")).iter().filter(|line| line.contains("VT_LOGFILE_FORMAT")).count(), 1);
    assert_sound(&scratch, "sim.stf", 20);
}

#[test]
fn ping_pong_takes_under_three_bytes_an_event() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi);
    let program = mpi.compile(&scratch, "fate.c", &[]);
    let mut launch = preloaded(mpi.launch(2));
    scratch
        .run(launch.arg(program).args(["finalize", "20000"]).env("VT_LOGFILE_FORMAT", "STFSINGLE"))
        .succeeded();
    assert_sound(&scratch, "fate.single.stf", 40_000);
    let bytes = fs::metadata(scratch.join("fate.single.stf")).unwrap().len();
    assert!(bytes as f64 <= 2.9 * 6.0 * 40_000.0, "{bytes} bytes");
}

#[test]
fn a_second_node_joins_the_trace_and_writes_a_file_of_its_own() {
    let (scratch, mpi) = (Scratch::new(), Mpi::Mpich);
    // Hydra starts a proxy for each name of the loopback address.
    let text = "#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
        int gethostname(char *name, size_t size) { snprintf(name, size, \"node%s\", getenv(\"PMI_RANK\")); return 0; }\n\
        int main(void) { return MPI_Init(0, 0) + MPI_Finalize(); }\n";
    let program =
        mpi.compile(&scratch, scratch.write("app.c", text), &["-Wl,--export-dynamic-symbol=gethostname"]);
    let mut launch = preloaded(mpi.launch(2));
    launch.args(["-launcher", "fork", "-hosts", "localhost,127.0.0.1"]).arg(program);
    let run = scratch.run(launch.env("VT_LOGFILE_FORMAT", "STFSINGLE")).succeeded();
    assert!(said(&run).last().unwrap().contains("traceanalyzer pack"), "{}", run.stderr);
    assert_eq!(traces(&scratch), ["app.single.stf"]);
    assert!(scratch.file_names().last().unwrap().ends_with(".node1"), "{:?}", scratch.file_names());
    assert_eq!(scratch.json(&["summary", "app.single.stf"])["nodes"], 2);
    assert_eq!(calls(&scratch, "app.single.stf", "MPI_Finalize"), 2);
}
