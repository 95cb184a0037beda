//! `-finstrument-functions`, and libraries that come and go.

use std::collections::BTreeMap;

use crate::common::Scratch;
use crate::{MPI, record, shell};

fn check_nesting(compiler: &str, flags: &str) {
    let scratch = Scratch::new();
    let compile = format!("OMPI_CXX={compiler} mpicxx.openmpi {flags} -w -finstrument-functions");
    shell(&scratch, &format!("{compile} $PROGRAMS/jumps.cpp -o jumps -pthread"));
    let (_, trace) = record(&scratch, "./jumps", &[]);
    // Compilers differ in whether they mangle a static function with C linkage.
    let short = |name: &String| {
        let plain = traceanalyzer::source::demangle(name);
        plain.split('(').next().unwrap().to_owned()
    };
    let mut found = BTreeMap::new();
    for call in &trace.calls {
        *found.entry(call.path.iter().map(short).collect::<Vec<_>>().join(" ")).or_insert(0) += 1;
    }
    let expected = [
        ("main", 1),
        ("main start", 1),
        ("main start jumper", 1),
        ("main start jumper jumper", 1),
        ("main start large", 1),
        ("main start large inlined", 1),
        ("main start MPI_Init", 1),
        ("main catches", 1),
        ("main catches solver::thrower", 2),
        ("main catches solver::thrower solver::thrower", 2),
        ("main catches solver::thrower solver::thrower solver::thrower", 2),
        ("main catches large", 1),
        ("main catches large inlined", 1),
        ("main jumps", 1),
        ("main jumps jumper", 3),
        ("main jumps jumper jumper", 2),
        ("main jumps MPI_Barrier", 1),
        ("main jumps large", 1),
        ("main jumps large inlined", 1),
        ("main MPI_Finalize", 1),
        ("outlasting", 1),
        ("quitting", 1),
    ];
    assert_eq!(found, expected.map(|(path, calls)| (path.to_owned(), calls)).into(), "{compiler} {flags}");
    assert_eq!(trace.named("_ZN6solver7throwerEi").count(), 6);
    let span = |name| trace.calls.iter().find(|call| short(&call.path[0]) == name).unwrap().span;
    assert!(span("quitting").end <= span("outlasting").start);
}

#[test]
fn calls_nest_through_exceptions_and_longjmp_with_gcc() {
    check_nesting("g++", "-O0 -no-pie");
    check_nesting("g++", "-O2");
}

#[test]
fn calls_nest_through_exceptions_and_longjmp_with_llvm() {
    check_nesting("clang++", "-O2");
}

#[test]
fn a_stripped_program_has_names_from_its_debug_file_or_offsets() {
    let scratch = Scratch::new();
    let text = "#include <mpi.h>\nstatic void hidden(void) {}\nint main(void) { MPI_Init(0, 0); hidden(); return MPI_Finalize(); }";
    let program = MPI.compile(&scratch, scratch.write("app.c", text), &["-g", "-finstrument-functions"]);
    let symbols = shell(
        &scratch,
        "nm app; objcopy --only-keep-debug app app.dbg; objcopy -S --add-gnu-debuglink=app.dbg app",
    );
    assert_eq!(record(&scratch, &program, &[]).1.lines("hidden"), [(2, 1)].into());
    std::fs::remove_file(scratch.join("app.dbg")).unwrap();
    let offset = symbols.stdout.lines().find_map(|line| line.strip_suffix(" t hidden")).unwrap();
    let name = format!("app+0x{}", offset.trim_start_matches('0'));
    assert_eq!(record(&scratch, &program, &[]).1.named(&name).count(), 1);
}

#[test]
fn a_library_at_the_address_of_a_closed_one_has_its_own_lines_and_names() {
    let scratch = Scratch::new();
    for (name, blank_lines) in [("one", ""), ("two", "\n\n")] {
        let text = format!(
            "#include <mpi.h>\n{blank_lines}static void {name}(void) {{ MPI_Barrier(MPI_COMM_WORLD); }}\n\
             void run(void) {{ {name}(); }}\n"
        );
        let flags = ["-g", "-shared", "-fPIC", "-finstrument-functions"];
        MPI.compile(&scratch, scratch.write(format!("{name}.c"), text), &flags);
    }
    let host = r#"#include <dlfcn.h>
        #include <mpi.h>
        int main(void) {
            void (*run)(void) = 0, (*previous)(void);
            int reused = 0;
            MPI_Init(0, 0);
            for (int i = 0; i < 8; i++) {
                void *library = dlopen(i % 2 ? "./two" : "./one", RTLD_NOW);
                previous = run, run = dlsym(library, "run");
                reused += run == previous;
                run();
                dlclose(library);
            }
            MPI_Finalize();
            return !reused;
        }"#;
    let (_, trace) = record(&scratch, MPI.compile(&scratch, scratch.write("host.c", host), &[]), &[]);
    assert_eq!(trace.lines("MPI_Barrier"), [(2, 4), (4, 4)].into());
    assert_eq!([trace.named("one").count(), trace.named("two").count()], [4, 4]);
}

#[test]
fn hooks_in_one_of_the_programs_libraries_still_run() {
    let scratch = Scratch::new();
    let hooks = "int hooked;\nvoid __cyg_profile_func_enter(void *f, void *c) { hooked += 1; }\n\
                 void __cyg_profile_func_exit(void *f, void *c) { hooked += 10; }\n";
    let program = "#include <mpi.h>\nextern int hooked;\nvoid work(void) {}\n\
                   int main(void) { MPI_Init(0, 0); work(); MPI_Finalize(); return hooked != 12; }\n";
    scratch.write("hooks.c", hooks);
    scratch.write("hooked.c", program);
    shell(&scratch, "gcc -shared -fPIC hooks.c -o libhooks.so");
    shell(&scratch, "mpicc.openmpi -finstrument-functions hooked.c -L. -lhooks -Wl,-rpath,$PWD -o hooked");
    let (_, trace) = record(&scratch, "./hooked", &[]);
    assert!(trace.calls.iter().any(|call| call.path == ["main", "work"]));
}
