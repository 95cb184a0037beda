//! What is left out of a trace leaves the rest true.

use traceanalyzer::model::{CallChange, Progress};
use traceanalyzer::query::{LinksIn, ScopedArrows, Trace};

use crate::common::Mpi;
use crate::whole::Whole;
use crate::{Job, Pairs};

#[test]
fn ranks_that_are_off_are_no_problem_and_their_messages_have_one_end() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    for state in ["OFF", "NO", "DISCARD"] {
        job.run(4, "20", &[("VT_PROCESS", &format!("0:N {state} 1:2 ON"))]);
        assert_eq!(job.pairs(), Pairs { matched: 120, one_ended: 240 });
        let summary = job.summary();
        assert_eq!([&summary["ranks"], &summary["recorded_ranks"], &summary["nodes"]], [4, 2, 1]);
        assert_eq!(job.calls("functions")["MPI_Finalize"], 2);
    }
    for (state, recorded_ranks) in [("OFF", 2), ("NO", 0)] {
        job.run(2, "20 switch", &[("VT_PROCESS", &format!("0:N {state}"))]);
        job.pairs();
        assert_eq!(job.summary()["recorded_ranks"], recorded_ranks, "MPI_Pcontrol(1) under {state}");
    }
}

#[test]
fn filtered_functions_shift_no_pair() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    for (variable, rule, matched) in [
        ("VT_STATE", "MPI:MPI_Irecv OFF", 4),
        ("VT_SYMBOL", "mpi_recv off", 3),
        ("VT_SYMBOL", "MPI_Isend OFF MPI_M* OFF", 4),
        ("VT_STATE", "*wait* OFF *Mrecv OFF", 6),
        ("VT_ACTIVITY", "MPI OFF", 0),
    ] {
        job.run(3, "40 threads", &[(variable, rule)]);
        assert_eq!(job.pairs().matched, 2 * 40 * matched, "{rule}");
    }
    // More tags than the collector holds counts for.
    job.run(2, "2000", &[("VT_STATE", "*send OFF")]);
    assert_eq!(job.pairs(), Pairs { matched: 0, one_ended: 12_000 });
}

#[test]
fn the_programs_own_switch_shifts_no_pair() {
    for mpi in Mpi::ALL {
        let job = Job::new(mpi, "numbered.c");
        for rule in ["* ON", "MPI_Wait OFF MPI_Isend OFF"] {
            job.run(3, "100 switch threads", &[("VT_STATE", rule)]);
            let pairs = job.pairs();
            assert!(pairs.matched > 100 && pairs.one_ended > 100, "{pairs:?}");
        }
        job.run(3, "100 switch", &[]);
        job.pairs();
    }
}

/// The first half of every 20 ms, for three minutes.
fn many_windows() -> String {
    (0..9000).map(|window| format!("{}l:{}l,", window * 20, window * 20 + 10)).collect()
}

#[test]
fn windows_shift_no_pair() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    job.scratch.write("vt.conf", format!("TIME-WINDOWS {}", many_windows()));
    job.run(3, "200 slow threads", &[("VT_CONFIG", "vt.conf")]);
    let pairs = job.pairs();
    assert!((1..2400).contains(&pairs.matched), "{pairs:?}");
}

#[test]
fn windows_have_their_edges_where_no_call_is() {
    let mut job = Job::new(Mpi::OpenMpi, "greet.c");
    let text = "#include <mpi.h>\n#include <unistd.h>\n\
        int main(void) { MPI_Init(0, 0); usleep(300000); return MPI_Finalize(); }\n";
    job.program = job.mpi.compile(&job.scratch, job.scratch.write("sleep.c", text), &[]);
    job.scratch.write("vt.conf", format!("TIME-WINDOWS {}", many_windows()));
    job.run(3, "", &[("VT_CONFIG", "vt.conf")]);
    let trace = Whole::of(&job.scratch.join("run.stf"));
    for thread in 0..3 {
        let calls = trace.events.calls.iter().filter(|call| call.thread.0 == thread);
        let edges: Vec<_> =
            calls.filter(|it| matches!(it.change, CallChange::Pause | CallChange::Resume)).collect();
        assert!(edges.len() >= 30);
        // A rank may start in a gap.
        for edge in &edges[1..] {
            let ms = edge.time.0 as f64 / 1e6 + if edge.change == CallChange::Pause { 10.0 } else { 0.0 };
            assert!((ms - (ms / 20.0).round() * 20.0).abs() < 0.5, "{edge:?}");
        }
    }
    assert_eq!(job.summary()["problems"], serde_json::json!([]));
}

#[test]
fn intel_mpis_own_filters_work() {
    let job = Job::new(Mpi::Intel, "numbered.c");
    let traced = |option| {
        let mut launch = job.mpi.tool("mpirun");
        launch.args(["-trace", crate::COLLECTOR, option, "-n", "2"]).arg(&job.program).arg("16");
        let run = job.scratch.run(launch.env("VT_LOGFILE_NAME", "run")).succeeded();
        assert!(!run.stderr.contains("VT_CONFIG") && !run.stderr.contains("ignored"), "{}", run.stderr);
        Vec::from_iter(job.calls("functions").into_keys().filter(|name| name.starts_with("MPI_")))
    };
    assert_eq!(traced("-trace-pt2pt"), ["MPI_Irecv", "MPI_Isend", "MPI_Mrecv", "MPI_Recv", "MPI_Send"]);
    // It is the probe that posts the receive of `MPI_Mrecv`.
    assert_eq!(job.pairs(), Pairs { matched: 5 * 16, one_ended: 16 });
    assert_eq!(traced("-trace-collectives"), ["MPI_Allreduce"]);
    assert_eq!(job.pairs(), Pairs { matched: 0, one_ended: 0 });
    assert_eq!(job.summary()["collectives"], 2);
}

#[test]
fn a_long_wait_in_a_filtered_call_is_not_user_code() {
    let mut job = Job::new(Mpi::OpenMpi, "greet.c");
    let text = "#include <mpi.h>\n#include <unistd.h>\n\
        int leave(MPI_Comm c, int k, void *v, void *s) { return usleep(200000); }\n\
        int main(void) { int key; MPI_Comm own; MPI_Init(0, 0); MPI_Comm_dup(MPI_COMM_SELF, &own);\n\
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, 0); MPI_Comm_set_attr(own, key, 0);\n\
        MPI_Comm_free(&own); return MPI_Finalize(); }\n";
    job.program = job.mpi.compile(&job.scratch, job.scratch.write("wait.c", text), &[]);
    job.run(1, "", &[("VT_SYMBOL", "MPI_Comm_free OFF")]);
    assert!(job.summary()["not_recorded_s"].as_f64().unwrap() > 0.19);
}

#[test]
fn rules_fold_and_choose_by_caller_and_depth() {
    let mut job = Job::new(Mpi::OpenMpi, "greet.c");
    job.program = job.mpi.compile(&job.scratch, "stack.c", &["-g", "-finstrument-functions"]);
    let names = ["large", "realigned", "variable_size", "innermost", "MPI_Barrier"];
    for (rule, expected) in [
        ("large FOLD", [1, 0, 0, 0, 0]),
        ("large FOLD innermost UNFOLD", [1, 0, 0, 1, 1]),
        ("realigned OFF innermost OFF CALLER variable_*", [1, 0, 1, 0, 1]),
        ("innermost OFF CALLER large MPI_Barrier 1:3", [1; 5]),
    ] {
        job.run(1, "", &[("VT_STATE", rule)]);
        let calls = job.calls("functions");
        assert_eq!(names.map(|name| calls.get(name).copied().unwrap_or(0)), expected, "{rule}");
        assert_eq!(job.summary()["problems"], serde_json::json!([]));
    }
    let sites = job.scratch.json(&["profile", "sites", "run.stf"]);
    let barrier = sites.as_array().unwrap().iter().find(|site| site["function"] == "MPI_Barrier").unwrap();
    let frames: Vec<_> =
        barrier["frames"].as_array().unwrap().iter().map(|frame| &frame["function"]).collect();
    assert_eq!(frames, ["variable_size", "realigned", "large"]);
}

#[test]
fn statistics_count_every_call_even_without_events() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    job.run(3, "24 threads", &[("VT_STATISTICS", "on")]);
    let mut recorded = job.calls("functions");
    recorded.retain(|name, _| name.starts_with("MPI_"));
    assert_eq!(job.calls("statistics"), recorded);
    let seconds = |kind| {
        let rows = job.scratch.json(&["profile", kind, "run.stf"]);
        let mut rows = rows.as_array().unwrap().iter();
        rows.find(|row| row["function"] == "MPI_Init_thread").unwrap()["total_s"].as_f64().unwrap()
    };
    assert!((seconds("statistics") / seconds("functions") - 1.0).abs() < 0.01);

    job.run(3, "24 threads", &[("VT_STATISTICS", "on"), ("VT_PROCESS", "0:N OFF")]);
    assert_eq!((job.calls("statistics"), job.calls("functions").len()), (recorded, 0));
    assert!(job.scratch.traceanalyzer(&["summary", "run.stf"]).succeeded().stdout.contains("Statistics"));
}

#[test]
fn cluster_counts_nodes_in_the_order_of_their_first_ranks() {
    let mut job = Job::new(Mpi::Mpich, "greet.c");
    let text = "#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
        int gethostname(char *name, size_t size) { snprintf(name, size, \"%c\", \"ccab\"[atoi(getenv(\"PMI_RANK\"))]); return 0; }\n\
        int main(void) { return MPI_Init(0, 0) + MPI_Finalize(); }\n";
    let source = job.scratch.write("nodes.c", text);
    job.program = job.mpi.compile(&job.scratch, source, &["-Wl,--export-dynamic-symbol=gethostname"]);
    job.run(4, "", &[("VT_CLUSTER", "0:N OFF 0:N:2 ON"), ("VT_PROCESS", "0 OFF")]);
    let rows = job.scratch.json(&["profile", "functions", "--per-rank", "run.stf"]);
    let rows = rows.as_array().unwrap().iter().filter(|row| row["function"] == "MPI_Finalize");
    assert_eq!(rows.map(|row| &row["rank"]).collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn a_receive_that_is_pending_when_its_rank_is_killed_shifts_no_pair() {
    let check = |source, recording, expected: &[u64]| {
        let job = Job::new(Mpi::OpenMpi, "pending.c");
        let mut launch = job.mpi.launch(2);
        launch.arg(&job.program).args([source, recording]);
        if recording == "overwritten" {
            launch.envs(crate::memory::SMALL).env("VT_MEM_OVERWRITE", "on");
        }
        job.scratch.run(launch.env("LD_PRELOAD", crate::COLLECTOR).env("VT_LOGFILE_NAME", "run"));
        let trace = Trace::open(&job.scratch.join("run.stf"), &Progress::default()).unwrap();
        let arrows = trace.ask(&ScopedArrows(LinksIn::whole(trace.catalog(), 9))).unwrap();
        let mut matched: Vec<_> =
            arrows.items.iter().filter_map(|it| it.duration().and(Some(it.bytes))).collect();
        matched.sort();
        assert_eq!(matched, expected, "{source} {recording}");
    };
    std::thread::scope(|scope| {
        scope.spawn(|| check("any", "on", &[3]));
        scope.spawn(|| check("any", "off", &[3]));
        scope.spawn(|| check("any", "overwritten", &[3]));
        scope.spawn(|| check("exact", "overwritten", &[2, 3]));
        check("exact", "off", &[2, 3]);
    });
}
