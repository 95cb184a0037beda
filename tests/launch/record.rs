//! `traceanalyzer record` on one node.

use std::process::Command;

use crate::common::{Mpi, Scratch};

#[test]
fn each_mpi_is_recorded_and_its_exit_code_kept() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let mut launch = mpi.launch(3);
        launch.arg(mpi.compile(&scratch, "greet.c", &[])).env("EXIT_CODE", "3");
        let untraced = scratch.run(&mut launch).status;
        assert!(!untraced.success());
        let run = scratch.run(&mut Scratch::record_command(&[], &launch));
        assert_eq!(run.status, untraced, "{run:?}");
        assert!(
            run.stderr.contains(&format!("traceanalyzer {}", scratch.join("greet.stf").display())),
            "{run:?}"
        );
        let names = scratch.file_names();
        assert!(names.iter().all(|name| name.starts_with("greet")), "{names:?}");
        assert!(names.contains(&"greet-stf.index".to_owned()), "{names:?}");
        assert_eq!(scratch.json(&["summary", "greet.stf"])["ranks"], 3);
    }
}

#[test]
fn the_name_counts_from_where_record_ran() {
    let scratch = Scratch::new();
    let greet = Mpi::OpenMpi.compile(&scratch, "greet.c", &[]);
    for (name, trace) in
        [("my run", "my run.stf"), ("whole.stf", "whole.stf"), ("n2.5", "n2.5.stf"), ("sub/a", "sub/a.stf")]
    {
        scratch.write("sub/elsewhere/.keep", "");
        let mut launch = Mpi::OpenMpi.launch(2);
        launch.args(["--wdir", "sub/elsewhere"]).arg(&greet).env("VT_LOGFILE_NAME", "overruled");
        scratch.record(name, &launch).succeeded();
        assert_eq!(scratch.json(&["summary", trace])["ranks"], 2);
    }
}

#[test]
fn a_script_may_start_several_jobs_and_name_its_program_as_open_mpi_allows() {
    let scratch = Scratch::new();
    Mpi::OpenMpi.compile(&scratch, "greet.c", &[]);
    let mpirun = Mpi::OpenMpi.tool("mpirun");
    let mut script = Command::new("sh");
    script.envs(mpirun.get_envs().map(|(name, value)| (name, value.unwrap())));
    script.args(["-ec", r#"mkdir bin; cp greet bin/other; "$0" -n 1 greet; "$0" -n 2 --path bin other"#]);
    let run = scratch.run(&mut Scratch::record_command(&[], script.arg(mpirun.get_program()))).succeeded();
    for (trace, ranks) in [("greet.stf", 1), ("other.stf", 2)] {
        assert!(run.stderr.contains(&format!("traceanalyzer {}", scratch.join(trace).display())), "{run:?}");
        assert_eq!(scratch.json(&["summary", trace])["ranks"], ranks);
    }
}

#[test]
fn the_users_own_preload_and_fork_agent_stay() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let mut launch = mpi.launch(1);
        launch.arg(mpi.compile(&scratch, "greet.c", &[])).args(["LD_PRELOAD", "AGENT"]);
        launch.env("LD_PRELOAD", "libm.so.6 libdl.so.2").env("OMPI_MCA_orte_fork_agent", "env AGENT=ran");
        let run = scratch.record("run", &launch).succeeded();
        assert!(run.stdout.contains("LD_PRELOAD=libm.so.6:libdl.so.2:/"), "{run:?}");
        assert_eq!(run.stdout.contains("AGENT=ran"), mpi == Mpi::OpenMpi);
        assert_eq!(scratch.json(&["summary", "run.stf"])["ranks"], 1);
    }
}

#[test]
fn intels_trace_option_does_no_harm() {
    let scratch = Scratch::new();
    let greet = Mpi::Intel.compile(&scratch, "greet.c", &[]);
    scratch.record("run", Mpi::Intel.launch(2).arg("-trace").arg(greet)).succeeded();
    assert_eq!(scratch.json(&["summary", "run.stf"])["ranks"], 2);
}

#[test]
fn it_says_why_nothing_was_recorded() {
    let scratch = Scratch::new();
    let greet = Mpi::Mpich.compile(&scratch, "greet.c", &[]);
    for (launch, reason) in [
        (Mpi::Mpich.launch(2).arg("true"), "no process called MPI_Init"),
        (Mpi::Mpich.launch(2).arg("./misspelt"), "failed before MPI had started"),
        (Mpi::Mpich.launch(2).args(["-env", "LD_PRELOAD", "libm.so.6"]).arg(greet), "sets LD_PRELOAD"),
    ] {
        let run = scratch.record("run", launch);
        assert!(run.stderr.contains("nothing was recorded") && run.stderr.contains(reason), "{run:?}");
        assert_eq!(scratch.file_names(), ["greet"]);
    }
}

#[test]
fn it_names_a_static_mpi_an_unknown_mpi_and_a_folder_that_cannot_be_written() {
    let scratch = Scratch::new();
    let greet = Mpi::Mpich.compile(&scratch, "greet.c", &[]);
    scratch.write("mpi.c", "int PMPI_Init(void) { return 0; } int MPI_Init(void) { return 0; }");
    scratch.write("app.c", "int MPI_Init(void); int main(void) { return MPI_Init(); }");
    let build =
        "gcc app.c mpi.c -o built-in && gcc -shared -fPIC mpi.c -o other.so && gcc app.c ./other.so -o other";
    scratch.run(Command::new("sh").args(["-c", build])).succeeded();
    let launch = || Mpi::Mpich.launch(2);
    for (launch, cause, remedy) in [
        (launch().arg("./built-in"), "./built-in is linked statically", "-lVT"),
        (launch().arg("./other"), "other.so has the interface of neither", "Build the program with"),
        (launch().arg(greet).env("VT_LOGFILE_NAME", "app.c/run"), "cannot write", "VT_LOGFILE_NAME chooses"),
    ] {
        let run = scratch.run(&mut Scratch::record_command(&[], launch)).succeeded();
        let last = run.stderr.lines().last().unwrap();
        assert!(["nothing was recorded", cause, remedy].iter().all(|part| last.contains(part)), "{run:?}");
    }
}

#[test]
fn mistakes_are_refused_before_the_job_starts() {
    let scratch = Scratch::new();
    for (arguments, code, cause) in [
        (&["record"][..], 2, "<COMMAND>"),
        (&["record", "--", "mpirnu"], 1, "cannot start mpirnu"),
        (&["record", "-o", "absent/run", "--", "touch", "ran"], 1, "absent: No such file or directory"),
        (&["record", "-o", "./", "--", "touch", "ran"], 1, "is a folder"),
    ] {
        let run = scratch.traceanalyzer(arguments).exited_with(code);
        assert!(run.stderr.contains(cause), "{run:?}");
        assert_eq!(scratch.file_names(), [""; 0]);
    }
}

#[test]
fn a_large_trace_is_left_for_index() {
    let scratch = Scratch::new();
    let collector = r#"touch "$PWD/big one.stf"; truncate -s 1G "big one.stf.$0.node"
                       echo "$PWD/big one.stf" >>"$VT_REPORT_FILE""#;
    let run_id = trace_format::RunId(1).to_string();
    let run = scratch.traceanalyzer(&["record", "--", "sh", "-c", collector, &run_id]).succeeded();
    assert!(run.stderr.contains(&format!("traceanalyzer index '{}'", scratch.join("big one.stf").display())));
}
