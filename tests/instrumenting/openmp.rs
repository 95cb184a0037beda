//! Parallel regions under GCC's runtime and LLVM's.

use std::process::Command;

use crate::common::{COLLECTOR, Scratch, line_of};
use crate::{MPI, Recorded, record, shell};

const PARALLEL: &str = "OpenMP parallel";
/// Twelve regions on three threads, the first before `MPI_Init`; one on two, and two on two within that.
const SHARES: usize = 12 * 3 + 2 + 2 * 2;

fn check_regions(compile: &str) {
    let scratch = Scratch::new();
    shell(&scratch, &format!("{compile} -g -O2 -finstrument-functions $PROGRAMS/parallel.c -o parallel"));
    let untraced = shell(&scratch, "mpirun.openmpi -n 1 ./parallel");
    let (run, trace) = record(&scratch, "./parallel", &[]);
    assert_eq!(run.stdout, untraced.stdout);
    assert_eq!(trace.named(PARALLEL).count(), SHARES);
    let lines = trace.lines(PARALLEL);
    for marker in ["/* plain */", "/* dynamic */", "/* sections */", "/* tasks */"] {
        assert_eq!(lines.get(&line_of("parallel.c", marker)), Some(&3), "{marker} in {lines:?}");
    }

    let on_workers = || trace.calls.iter().filter(|call| call.thread != 0);
    assert!(on_workers().all(|call| call.path[0] == PARALLEL || call.path == ["OpenMP idle"]));
    assert_eq!(
        trace.named("rest").filter(|call| call.path.iter().any(|name| name == PARALLEL)).count(),
        3 + 6
    );
    let finalize = trace.named("MPI_Finalize").next().unwrap();
    let last_rest = trace.named("rest").map(|call| call.span.start).max().unwrap();
    assert!(on_workers().all(|call| call.span.end <= last_rest) && last_rest < finalize.span.start);
    // An instrumented `main` covers thread 0, so any would be a worker's.
    let functions = scratch.json(&["profile", "functions", "run.stf"]);
    let user_code = functions.as_array().unwrap().iter().find(|row| row["function"] == "User_Code");
    assert!(user_code.is_none_or(|row| row["self_s"].as_f64().unwrap() < 1e-6), "{user_code:?}");

    let is_outermost = |path: &[String]| path.iter().filter(|name| *name == PARALLEL).count() == 1;
    let outermost = trace.named(PARALLEL).filter(|call| call.thread == 0 && is_outermost(&call.path));
    let in_regions: i64 = outermost.map(|call| call.span.length().0).sum();
    let in_mpi = trace.named("MPI_Barrier").next().unwrap().span.length().0;
    let share = scratch.json(&["summary", "run.stf"])["openmp_s"].as_f64().unwrap();
    assert_eq!((share * 1e9).round() as i64, in_regions - in_mpi);
    assert!(share >= 0.02);

    let without_mpi =
        scratch.run(Command::new("./parallel").arg("alone").env("LD_PRELOAD", COLLECTOR)).succeeded();
    assert_eq!((&*without_mpi.stdout, &*without_mpi.stderr), ("3\n", ""));
}

#[test]
fn regions_of_gcc() {
    check_regions("mpicc.openmpi -fopenmp");
}

#[test]
fn regions_of_llvm() {
    check_regions("OMPI_CC=clang mpicc.openmpi -fopenmp");
}

#[test]
fn regions_of_gcc_on_llvms_runtime_count_once() {
    check_regions(
        "runtime=$(dirname $(clang -print-resource-dir))/..; mpicc.openmpi -fopenmp -L$runtime -Wl,-rpath,$runtime",
    );
}

const PLUG_IN: &str = "#include <omp.h>
int count(void) { int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
sum += omp_get_thread_num() + 1;
return sum; }
";

const HOST: &str = r#"#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    if (!getenv("LEAVE_INIT")) MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &(int){0});
    for (int i = 1; i < argc; i++) {
        int is_global = argv[i][0] == '+';
        void *library = dlopen(argv[i] + is_global, RTLD_NOW | (is_global ? RTLD_GLOBAL : 0));
        printf("%d ", ((int (*)(void))dlsym(library, "count"))());
    }
    return MPI_Finalize();
}"#;

/// Were a region started in one runtime and run in the other, each thread would take itself for thread 0.
#[test]
fn each_plug_in_keeps_the_runtime_that_it_brings() {
    let scratch = Scratch::new();
    scratch.write("count.c", PLUG_IN);
    MPI.compile(&scratch, scratch.write("host.c", HOST), &[]);
    shell(
        &scratch,
        "runtime=$(dirname $(clang -print-resource-dir))/..; flags='-fopenmp -g -shared -fPIC count.c'
         gcc $flags -o gnu.so; gcc $flags -L$runtime -Wl,-rpath,$runtime -o mixed.so; clang $flags -o llvm.so",
    );
    // A runtime that is made global serves the plug-ins that follow, and not those before.
    for plug_ins in [
        "./gnu.so ./mixed.so ./llvm.so ./gnu.so",
        "+./gnu.so ./mixed.so ./llvm.so ./gnu.so",
        "./gnu.so +./llvm.so ./gnu.so ./mixed.so",
    ] {
        let run = scratch.record("run", MPI.launch(1).arg("./host").args(plug_ins.split(' ')));
        assert_eq!(run.succeeded().stdout, "6 6 6 6 ", "{plug_ins}");
        assert_eq!(Recorded::sound(&scratch, "run.stf").lines(PARALLEL), [(3, 12)].into());
    }
}

#[test]
fn a_constructor_may_wait_for_threads_that_we_record() {
    let scratch = Scratch::new();
    MPI.compile(&scratch, scratch.write("host.c", HOST), &[]);
    shell(
        &scratch,
        "flags=\"-fopenmp -finstrument-functions -shared -fPIC $PROGRAMS/constructor.c\"
         mpicc.openmpi $flags -Wl,--hash-style=sysv -o gnu.so; OMPI_CC=clang mpicc.openmpi $flags -o llvm.so",
    );
    for (plug_in, variable) in [("./gnu.so", "PLAIN"), ("./llvm.so", "PLAIN"), ("./gnu.so", "LEAVE_INIT")] {
        let run = scratch.record("run", MPI.launch(1).args(["./host", plug_in]).env(variable, "1"));
        assert_eq!(run.succeeded().stdout, "6 ");
        let trace = Recorded::sound(&scratch, "run.stf");
        let counts = ["add", PARALLEL, "MPI_Comm_size", "MPI_Barrier"].map(|name| trace.named(name).count());
        assert_eq!(counts, [6, 8, 1, 1], "{plug_in} {variable}");
    }
}

#[test]
fn a_program_from_which_the_linker_dropped_the_runtime_still_runs() {
    let scratch = Scratch::new();
    scratch.write("app.c", "int main(void) { int n = 0;\n#pragma omp parallel num_threads(3) reduction(+ : n)\nn++; return n != 3; }");
    let needed =
        shell(&scratch, "gcc -fopenmp -Wl,--as-needed app.c -L$VT_ROOT/slib -lVT; ./a.out; readelf -d a.out");
    assert!(!needed.stdout.contains("libgomp"));
}

#[test]
fn the_interface_of_old_compilers_is_recorded() {
    let scratch = Scratch::new();
    let text = "#include <mpi.h>
        void GOMP_parallel_start(void (*)(void *), void *, unsigned), GOMP_parallel_end(void);
        static void body(void *count) { __sync_fetch_and_add((int *)count, 1); }
        int main(void) { int count = 0; MPI_Init(0, 0);
            GOMP_parallel_start(body, &count, 3); body(&count); GOMP_parallel_end();
            MPI_Finalize(); return count != 3; }";
    let program = MPI.compile(&scratch, scratch.write("old.c", text), &["-fopenmp"]);
    assert_eq!(record(&scratch, program, &[]).1.named(PARALLEL).count(), 3);
}

#[test]
fn the_users_own_tool_stays_and_they_are_told() {
    let scratch = Scratch::new();
    let tool = r#"#include <omp-tools.h>
        #include <stdio.h>
        static int start(ompt_function_lookup_t lookup, int device, ompt_data_t *data) { return puts("mine"); }
        static void end(ompt_data_t *data) {}
        ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
            static ompt_start_tool_result_t tool = {start, end};
            return &tool;
        }"#;
    scratch.write("tool.c", tool);
    shell(
        &scratch,
        "clang -shared -fPIC tool.c -o libtool.so; export OMPI_CC=clang; cc=\"mpicc.openmpi -fopenmp $PROGRAMS/parallel.c\"
         $cc -o plain; $cc tool.c -o built-in; $cc -Wl,--no-as-needed ./libtool.so -o linked",
    );
    for (program, libraries) in [("./plain", "./libtool.so"), ("./built-in", ""), ("./linked", "")] {
        let (run, trace) = record(&scratch, program, &[("OMP_TOOL_LIBRARIES", libraries)]);
        assert_eq!(run.stdout.matches("mine").count(), 1, "{program}");
        assert_eq!(run.stderr.matches("takes only one tool").count(), 1, "{program}");
        assert_eq!(trace.named(PARALLEL).count(), 0);
    }
}

#[test]
fn pcontrol_switches_the_caller_and_its_workers() {
    let scratch = Scratch::new();
    let text = "#include <mpi.h>
        static void step(void) {
        #pragma omp parallel num_threads(2)
            { volatile int touched = 1; }
            MPI_Barrier(MPI_COMM_WORLD); }
        int main(void) { MPI_Init(0, 0); step(); MPI_Pcontrol(0); step(); step(); MPI_Pcontrol(2); step();
            MPI_Pcontrol(1, \"name\"); step(); MPI_Pcontrol(-1, \"name\"); step(); return MPI_Finalize(); }";
    let program = MPI.compile(&scratch, scratch.write("switch.c", text), &["-fopenmp"]);
    let (_, trace) = record(&scratch, program, &[]);
    assert_eq!([trace.named("MPI_Barrier").count(), trace.named(PARALLEL).count()], [3, 6]);
}
