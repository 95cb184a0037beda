//! `MEM-*` and `AUTOFLUSH`.

use crate::common::Mpi;
use crate::{Job, Pairs, times_said};

pub const SMALL: [(&str, &str); 2] = [("VT_MEM_BLOCKSIZE", "4KB"), ("VT_MEM_MAXBLOCKS", "8")];

#[test]
fn memory_stays_under_the_limit_with_any_number_of_threads() {
    let job = Job::new(Mpi::OpenMpi, "busy_threads.c");
    let growth_kib = |arguments, variables: &[(&str, &str)]| -> u64 {
        job.run(1, arguments, variables).stdout.trim().parse().unwrap()
    };
    let by_default = growth_kib("3000 100", &[]);
    assert!(by_default < 24 << 10, "{by_default} KiB");
    let recorded = job.calls("functions")["MPI_Comm_rank"];
    assert!(recorded.is_multiple_of(100) && (80_000..300_000).contains(&recorded), "{recorded}");
    assert_eq!(job.summary()["problems"][0]["kind"], "lost_events");
    for mode in [("VT_AUTOFLUSH", "on"), ("VT_AUTOFLUSH", "off"), ("VT_MEM_OVERWRITE", "on")] {
        for arguments in ["8 50000", "500 100"] {
            let limited = growth_kib(arguments, &[("VT_MEM_MAXBLOCKS", "16"), mode]);
            assert!(limited < 1 << 10, "{limited} KiB for {arguments} with {mode:?}");
        }
    }
}

#[test]
fn threads_that_have_ended_make_room_for_others() {
    let job = Job::new(Mpi::OpenMpi, "busy_threads.c");
    job.run(1, "1000 3 in-turn", &[("VT_MEM_MAXBLOCKS", "4")]);
    assert_eq!(job.calls("functions")["MPI_Comm_rank"], 3000);
    assert_eq!(job.summary()["problems"], serde_json::json!([]));
}

#[test]
fn threads_without_room_run_on_and_shift_no_message() {
    let job = Job { lacks_room: true, ..Job::new(Mpi::OpenMpi, "numbered.c") };
    let run = job.run(2, "200 threads", &[("VT_MEM_MAXBLOCKS", "0")]);
    // Every fourth round, both ends of one message are on other threads.
    assert_eq!(job.pairs(), Pairs { matched: 1200 - 50, one_ended: 0 });
    assert_eq!(times_said(&run, "rank 1 has more threads than MEM-MAXBLOCKS"), 1);

    // These wait for each other, and complete the main thread's requests.
    let job = Job::new(Mpi::OpenMpi, "threads.c");
    job.run(2, "", &[("VT_MEM_MAXBLOCKS", "0")]);
    let summary = job.summary();
    assert_eq!(
        (summary["problems"].as_array().unwrap().len(), &summary["unmatched"]),
        (1, &0.into()),
        "{summary}"
    );
}

#[test]
fn a_tiny_buffer_loses_nothing() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    job.run(2, "500", &[("VT_MEM_BLOCKSIZE", "1"), ("VT_MEM_MAXBLOCKS", "1")]);
    assert_eq!(job.pairs(), Pairs { matched: 3000, one_ended: 0 });
}

#[test]
fn without_autoflush_the_start_is_kept() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    let run = job.run(3, "500", &[&SMALL[..], &[("VT_AUTOFLUSH", "off")]].concat());
    let (pairs, calls) = (job.pairs(), job.calls("functions"));
    assert!((100..3000).contains(&pairs.matched), "{pairs:?}");
    assert_eq!((calls["MPI_Init_thread"], calls.get("MPI_Finalize")), (3, None));
    assert!(job.summary()["not_recorded_s"].as_f64().unwrap() > 0.0);
    assert_eq!(times_said(&run, "rank 1 has filled its buffer"), 1);
}

#[test]
fn with_overwriting_the_end_is_kept_and_its_messages_are_matched() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    let overwriting = [&SMALL[..], &[("VT_MEM_OVERWRITE", "on")]].concat();
    for arguments in ["500", "501", "2000", "500 switch"] {
        job.run(3, arguments, &overwriting);
        let pairs = job.pairs();
        assert!((20..3000).contains(&pairs.matched), "{pairs:?}");
        assert!(job.summary()["not_recorded_s"].as_f64().unwrap() > 0.0);
    }
    // Among several threads the order is lost, so nothing is matched rather than wrongly.
    job.run(3, "2000 threads", &[("VT_MEM_MAXBLOCKS", "2"), ("VT_MEM_OVERWRITE", "on")]);
    assert!(job.pairs_and_possible().0.one_ended > 100);
    assert_eq!(job.calls("functions")["MPI_Finalize"], 3);
}

#[test]
fn events_that_are_held_survive_a_crash() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    let mut launch = job.mpi.launch(1);
    let text = "#include <mpi.h>\n#include <stdlib.h>\n\
        int main(void) { int r; MPI_Init(0, 0); for (int i = 0; i < 50000; i++) MPI_Comm_rank(MPI_COMM_WORLD, &r);\n\
        MPI_Barrier(MPI_COMM_WORLD); abort(); }\n";
    launch.arg(job.mpi.compile(&job.scratch, job.scratch.write("crash.c", text), &[]));
    job.scratch.record("run", launch.envs(SMALL).env("VT_MEM_OVERWRITE", "on"));
    let calls = job.calls("functions");
    assert!(calls["MPI_Barrier"] == 1 && (100..5000).contains(&calls["MPI_Comm_rank"]), "{calls:?}");
}
