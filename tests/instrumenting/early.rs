//! What the program does before `MPI_Init`.

use traceanalyzer::model::{Problem, ProblemKind, Progress};
use traceanalyzer::query::Trace;

use crate::api::LINK;
use crate::common::{Scratch, line_of};
use crate::{Recorded, record, shell};

#[test]
fn events_before_init_are_kept_on_every_thread() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        &format!("mpicc.openmpi -g -finstrument-functions $PROGRAMS/early.c {LINK} -pthread -o app"),
    );
    let (_, trace) = record(&scratch, "./app", &[]);
    let mut calls: Vec<_> =
        trace.calls.iter().map(|it| format!("{} {}", it.thread, it.path.join(" "))).collect();
    calls.sort();
    let expected = "0 main, 0 main MPI_Finalize, 0 main MPI_Init_thread, 0 main prepare, 1 ending, 1 ending prepare, \
                    2 lasting, 2 lasting later, 2 lasting prepare";
    assert_eq!(calls.join(", "), expected);
    assert_eq!(trace.lines("prepare"), [(line_of("early.c", "/* prepare */"), 3)].into());
    assert_eq!(trace.values(), [("read", "B", 42.0)]);
    let init = trace.named("MPI_Init_thread").next().unwrap().span;
    assert!(
        trace.named("prepare").all(|call| call.span.length().0 > 1_900_000 && call.span.end < init.start)
    );
    assert!(trace.named("ending").all(|call| call.span.end < init.start));

    let (_, trace) = record(&scratch, "./app", &[("VT_TIME_WINDOWS", "0:100")]);
    assert_eq!(["prepare", "main", "lasting", "later"].map(|name| trace.named(name).count()), [0, 1, 1, 1]);
}

#[test]
fn ten_million_events_before_init_take_little_memory_and_leave_a_marked_gap() {
    let scratch = Scratch::new();
    let text = r#"#include <VT.h>
        #include <mpi.h>
        #include <sys/resource.h>
        static long peak_kb(void) { struct rusage usage; getrusage(RUSAGE_SELF, &usage); return usage.ru_maxrss; }
        static void nothing(void) {}
        int main(void) {
            int state;
            long before = peak_kb();
            VT_funcdef("early", VT_NOCLASS, &state);
            for (int i = 0; i < 2500000; i++) VT_begin(state), nothing(), VT_end(state);
            for (int i = 0; i < 1000000; i++) VT_begin(state);
            for (int i = 1; i < 1000000; i++) VT_end(state);
            if (peak_kb() - before > 5000) return 1;
            MPI_Init(0, 0);
            VT_end(state);
            nothing();
            return MPI_Finalize();
        }"#;
    scratch.write("app.c", text);
    shell(
        &scratch,
        &format!("mpicc.openmpi -finstrument-functions app.c {LINK} -o app; mpirun.openmpi -n 1 ./app"),
    );
    let trace = Recorded::read(&scratch, "app.stf").unwrap();
    let (early, late) = trace.calls.split_at(trace.calls.len() - 4);
    let paths: Vec<_> = late.iter().map(|call| call.path.join(" ")).collect();
    assert_eq!(paths, ["main early", "main early MPI_Init", "main nothing", "main MPI_Finalize"]);
    assert!(trace.named("nothing").count() > 20_000 && trace.named("main").count() == 1);

    let opened = Trace::open(&scratch.join("app.stf"), &Progress::default()).unwrap();
    let [Problem { kind: ProblemKind::LostEvents, message, places, .. }] = &opened.catalog().problems[..]
    else {
        panic!("{:?}", opened.catalog().problems)
    };
    assert!(message.contains("before MPI_Init"), "{message}");
    let (gap_start, init) = (places[0].time, late[1].span.start);
    assert!(early.last().unwrap().span.start < gap_start && gap_start < init);
    let not_recorded = scratch.json(&["summary", "app.stf"])["not_recorded_s"].as_f64().unwrap();
    assert!((not_recorded - (init.0 - gap_start.0) as f64 / 1e9).abs() < 1e-6, "{not_recorded}");
}
