//! `VT.h`, `VT.inc`, `libVTnull`, and the system's counters.

use std::collections::BTreeSet;
use std::fs;

use crate::common::{Scratch, line_of, project_file};
use crate::{MPI, Recorded, record, shell};

pub const LINK: &str = "-L$VT_LIB_DIR -lVT $VT_ADD_LIBS";
const LINK_NULL: &str = "-L$VT_LIB_DIR -lVTnull";

#[test]
fn every_call_of_c_does_its_part() {
    let scratch = Scratch::new();
    let compile = "mpicc.openmpi -g -std=c99 -Wall -Wextra -pedantic -Werror $PROGRAMS/api.c";
    shell(&scratch, &format!("{compile} {LINK_NULL} -o null; mpirun.openmpi -n 2 ./null null"));
    assert_eq!(scratch.file_names(), ["null"]);
    shell(&scratch, &format!("{compile} {LINK} -o api; mpirun.openmpi -n 2 ./api"));

    let trace = Recorded::sound(&scratch, "api.stf");
    assert_eq!(trace.lines("step"), [(line_of("api.c", "own line"), 2), (77, 4)].into());
    assert_eq!(trace.lines("outer"), [(line_of("api.c", "before MPI"), 2)].into());
    assert_eq!(trace.lines("a"), [(77, 2)].into());
    assert!(trace.named("b").map(|call| &call.path).eq(&[["outer", "a", "b"]; 2]));
    assert!(trace.named("MPI_Barrier").map(|call| &call.path).eq(&[["outer", "MPI_Barrier"]; 2]));
    for (name, group) in [("step", "Solver:CG"), ("numbered", "Old"), ("outer", "Application")] {
        assert!(trace.definitions.functions.iter().any(|it| it.name == name && it.group == group), "{name}");
    }
    assert!(trace.definitions.threads.iter().all(|thread| thread.name == "conductor"));
    let of_a_rank = [
        ("Solver:CG:residual", "m", 2.5),
        ("pair", "#", 2f64.powi(33) - 1.0),
        ("wide", "", -3.0),
        ("flow", "B/s", 0.0),
        ("Solver:CG:residual", "m", 7.0),
    ];
    assert_eq!(trace.values(), [of_a_rank, of_a_rank].concat());
    let summary = scratch.json(&["summary", "api.stf"]);
    assert_eq!([&summary["messages"], &summary["message_bytes"]], [1, 99]);
}

#[test]
fn fortran_has_the_same_calls() {
    let scratch = Scratch::new();
    let compile = "mpif90.openmpi -g -I$VT_ROOT/include $PROGRAMS/api.f";
    scratch.write("free.f90", "include 'VT.inc'\nend\n");
    shell(
        &scratch,
        &format!("gfortran -I$VT_ROOT/include -c free.f90; {compile} {LINK_NULL} -o null; ./null"),
    );
    shell(&scratch, &format!("{compile} {LINK} -o api; mpirun.openmpi -n 1 ./api"));
    let trace = Recorded::sound(&scratch, "api.stf");
    assert_eq!(trace.lines("sweep"), [(line_of("api.f", "own line"), 1), (12, 1)].into());
    assert_eq!(trace.values(), [("heat", "K", 4.5)]);
}

#[test]
fn both_headers_have_the_same_constants() {
    let constants = |file: &str, prefix: &str| -> BTreeSet<(String, i32)> {
        let text = fs::read_to_string(project_file(file)).unwrap().replace(['(', ')', '='], " ");
        let constant = |line: &str| {
            let mut words = line.trim_start().strip_prefix(prefix)?.split_whitespace();
            Some((words.next()?.to_owned(), words.next()?.parse().ok()?))
        };
        text.lines().filter_map(constant).collect()
    };
    let of_c = constants("assets/include/VT.h", "#define");
    assert!(of_c.contains(&("VT_ME".into(), -1)));
    assert_eq!(of_c, constants("assets/include/VT.inc", "INTEGER, PARAMETER ::"));
}

#[test]
fn regions_of_cpp_end_with_their_objects_and_outlast_helpers() {
    let scratch = Scratch::new();
    let text = r#"#include <VT.h>
        #include <mpi.h>
        extern "C" void begin_timer() { VT_begin(VT_FuncDef("timed", "Timers").GetHandle()); }
        extern "C" void end_timer() { VT_end(0); }
        int main() { MPI_Init(0, 0);
            try { VT_Function guard("thrown", "Solver"); throw 1; } catch (int) {}
            VT_SCL_DEF_CXX(here);
            { VT_Region region; region.begin(VT_FuncDef("placed", 0).GetHandle(), here.GetHandle()); }
            begin_timer(); MPI_Barrier(MPI_COMM_WORLD); end_timer();
            return MPI_Finalize(); }"#;
    scratch.write("app.cpp", text);
    shell(
        &scratch,
        &format!("mpicxx.openmpi -g -DOMPI_SKIP_MPICXX -finstrument-functions app.cpp {LINK_NULL} -o app"),
    );
    let folder = shell(&scratch, "printf %s $VT_ROOT/slib").stdout;
    let (_, trace) = record(&scratch, "./app", &[("LD_LIBRARY_PATH", &folder)]);
    assert_eq!([trace.lines("thrown"), trace.lines("placed")], [[(6, 1)].into(), [(7, 1)].into()]);
    assert_eq!(trace.named("MPI_Barrier").next().unwrap().path, ["main", "timed", "MPI_Barrier"]);
    assert_eq!(trace.named("MPI_Finalize").next().unwrap().path, ["main", "MPI_Finalize"]);
}

#[test]
fn one_thread_of_a_node_samples_the_counters_that_are_on() {
    let scratch = Scratch::new();
    let text = "#include <mpi.h>\n#include <unistd.h>\n\
                int main(void) { MPI_Init(0, 0); while (access(\"enough\", F_OK)) usleep(1000); return MPI_Finalize(); }";
    let program = MPI.compile(&scratch, scratch.write("app.c", text), &[]);
    let settings = scratch
        .write("vt.conf", "COUNTER cpu_* on\nCOUNTER net_io on\nOS-COUNTER-DELAY 30l\nPROCESS 0 off\n");
    let mut launch = MPI.launch(3);
    launch.arg(program).env("VT_CONFIG", settings).env("LD_PRELOAD", crate::common::COLLECTOR);
    let running = scratch.start(&mut launch);
    let has_samples = |trace: Recorded| trace.values().iter().any(|(name, ..)| *name == "cpu_idle");
    crate::common::wait_until("there are samples", || {
        Recorded::read(&scratch, "app.stf").is_some_and(has_samples)
    });
    scratch.write("enough", "");
    running.finish().succeeded();

    let trace = Recorded::sound(&scratch, "app.stf");
    let threads: BTreeSet<_> = trace.samples.iter().map(|sample| sample.moment.thread).collect();
    assert_eq!(threads.len(), 1);
    assert_ne!(trace.definitions[*threads.first().unwrap()].rank.0, 0);
    assert!(trace.calls.iter().all(|call| call.thread == 0));
    let values = trace.values();
    let names: BTreeSet<_> = values.iter().map(|(name, ..)| *name).collect();
    assert_eq!(names, ["cpu_idle", "cpu_sys", "cpu_usr", "net_io"].into());
    let percents: Vec<_> =
        values.iter().filter(|(_, unit, _)| *unit == "%").map(|(.., value)| value).collect();
    assert!(percents.chunks(3).all(|three| (three.iter().copied().sum::<f64>() - 100.0).abs() < 1e-6));
}
