//! The ways into a program, and staying out of those without MPI.

use std::process::Command;

use crate::common::{COLLECTOR, Mpi, Scratch, TRACEANALYZER};
use crate::{assert_sound, calls, preloaded, said};

#[test]
fn preloading_names_the_trace_after_the_program_and_says_so_once() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        std::fs::rename(mpi.compile(&scratch, "fate.c", &[]), scratch.join("fate.single")).unwrap();
        let run = scratch.run(preloaded(mpi.launch(4)).arg("./fate.single")).succeeded();
        let trace = scratch.join("fate.single.stf").display().to_string();
        let [first, last] = said(&run)[..] else { panic!("{}", run.stderr) };
        assert_eq!(first, format!("recording to {trace}"));
        assert!(last.starts_with(&format!("wrote {trace} (")) && last.ends_with(" kB)"), "{last}");
        assert_eq!(
            scratch.file_names().len(),
            4,
            "the program, the settings, the header and one node's part"
        );
        assert_sound(&scratch, &trace, 40);
    }
}

#[test]
fn intel_mpis_trace_option_finds_us_after_env() {
    let scratch = Scratch::new();
    Mpi::Intel.compile(&scratch, "fate.c", &[]);
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"eval "$("$0" env)" && mpirun -trace -n 2 ./fate"#, TRACEANALYZER]);
    shell.envs(Mpi::Intel.tool("mpirun").get_envs().map(|(name, value)| (name, value.unwrap())));
    scratch.run(&mut shell).succeeded();
    assert_sound(&scratch, "fate.stf", 20);
}

#[test]
fn linking_and_preloading_together_record_each_call_once() {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, "fate.c", &[COLLECTOR]);
    scratch.record("run", Mpi::OpenMpi.launch(2).arg(program)).succeeded();
    assert_eq!(calls(&scratch, "run.stf", "MPI_Send"), 20);
}

#[test]
fn an_mpi_that_arrives_with_a_local_plugin_is_found() {
    let scratch = Scratch::new();
    let plugin = Mpi::Mpich.compile(&scratch, "fate.c", &["-shared", "-fPIC", "-Dmain=run"]);
    let text = "#include <dlfcn.h>\nint main(int argc, char **argv) {\n\
        return ((int (*)(int, char **))dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), \"run\"))(1, argv); }\n";
    scratch.run(Command::new("gcc").arg(scratch.write("host.c", text)).args(["-o", "host"])).succeeded();
    scratch.record("run", Mpi::Mpich.launch(2).arg("./host").arg(plugin)).succeeded();
    assert_sound(&scratch, "run.stf", 20);
}

#[test]
fn a_process_without_mpi_is_left_alone() {
    let scratch = Scratch::new();
    let run = scratch
        .run(preloaded(Command::new("sh")).args(["-c", "ls /proc/$$/task | wc -l; exit 5"]))
        .exited_with(5);
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("1\n", ""));
    assert!(scratch.file_names().is_empty() && !scratch.user_folder("cache").exists());
}

#[test]
fn libraries_that_we_do_not_know_run_untraced() {
    for (profiling, messages) in [("", 0), ("int PMPI_Init(void) { return 0; }", 1)] {
        let scratch = Scratch::new();
        let library =
            format!("{profiling} int MPI_Init(void) {{ return 0; }} int MPI_Barrier(int c) {{ return c; }}");
        let text =
            "int MPI_Init(void), MPI_Barrier(int); int main(void) { return MPI_Init() + MPI_Barrier(42); }";
        let (library, program) = (scratch.write("other.c", library), scratch.write("app.c", text));
        scratch
            .run(Command::new("gcc").arg(library).args(["-shared", "-fPIC", "-o", "other.so"]))
            .succeeded();
        scratch.run(Command::new("gcc").arg(program).args(["./other.so", "-o", "app"])).succeeded();
        let run = scratch.run(&mut preloaded(Command::new(scratch.join("app")))).exited_with(42);
        assert_eq!(said(&run).len(), messages, "{}", run.stderr);
    }
}
