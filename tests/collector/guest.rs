//! Runs that go wrong: the program is not harmed, and the trace is not lost.

use crate::common::{Mpi, Scratch, program_source, wait_until};
use crate::{assert_sound, calls, number, preloaded, profile, said};

const MPI: Mpi = Mpi::OpenMpi;

#[test]
fn a_hung_job_shows_its_last_call_and_opens_after_sigkill() {
    let scratch = Scratch::new();
    let program = MPI.compile(&scratch, "fate.c", &[]);
    let mut running = scratch.start(preloaded(MPI.launch(2)).arg(program).arg("hang"));
    wait_until("both ranks hang", || running.stdout().lines().count() == 2);
    wait_until("the calls that hang are written", || calls(&scratch, "fate.stf", "MPI_Recv") == 22);
    let waited = || {
        let rows = profile(&scratch, "functions", "fate.stf");
        rows.iter().find(|row| row["function"] == "MPI_Recv").unwrap()["total_s"].as_f64().unwrap()
    };
    let so_far = waited();
    wait_until("they are shown to last", || waited() > so_far + 2.0);
    let pid = running.stdout().split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(!running.has_ended());
    // SAFETY: `kill` touches no memory. The rank is still waiting, so the id is still its own.
    unsafe { libc::kill(pid, libc::SIGKILL) };
    assert!(!running.finish().status.success());

    let summary = scratch.json(&["summary", "fate.stf"]);
    assert_eq!((number(&summary["messages"]), number(&summary["unmatched"])), (20, 0));
    assert!(
        summary["problems"].as_array().unwrap().iter().any(|problem| problem["kind"] == "unfinished_rank")
    );

    scratch.run(preloaded(MPI.launch(2)).arg("./fate")).succeeded();
    assert_eq!(calls(&scratch, "fate.1.stf", "MPI_Recv"), 22);
    assert!(scratch.file_names().iter().all(|name| !name.starts_with('.')), "{:?}", scratch.file_names());
}

#[test]
fn a_launch_with_the_name_of_a_killed_one_gets_a_trace_of_its_own() {
    let scratch = Scratch::new();
    let program = Mpi::Mpich.compile(&scratch, "fate.c", &[]);
    let launch = || {
        let mut launch = preloaded(Mpi::Mpich.launch(2));
        launch.env("I_MPI_HYDRA_UUID", "always the same").arg(&program);
        launch
    };
    let mut running = scratch.start(launch().arg("hang"));
    wait_until("both ranks hang", || running.stdout().lines().count() == 2);
    wait_until("the calls that hang are written", || calls(&scratch, "fate.stf", "MPI_Recv") == 22);
    let pid = running.stdout().split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(!running.has_ended());
    // SAFETY: `kill` touches no memory. The rank is still waiting, so the id is still its own.
    unsafe { libc::kill(pid, libc::SIGKILL) };
    running.finish();

    scratch.run(&mut launch()).succeeded();
    assert_sound(&scratch, "fate.stf", 20);
    assert_eq!(calls(&scratch, "fate.1.stf", "MPI_Recv"), 22);
}

#[test]
fn a_rank_that_aborts_or_exits_leaves_all_its_calls_and_its_exit_code() {
    for fate in ["abort", "exit"] {
        let scratch = Scratch::new();
        let program = MPI.compile(&scratch, "fate.c", &[]);
        scratch.run(preloaded(MPI.launch(2)).arg(program).arg(fate)).exited_with(7);
        let rows = scratch.json(&["profile", "functions", "fate.stf", "--per-rank"]);
        let row =
            rows.as_array().unwrap().iter().find(|row| row["rank"] == 0 && row["function"] == "MPI_Recv");
        assert_eq!(row.unwrap()["calls"], 10, "{fate}");
    }
}

#[test]
fn a_forked_child_writes_nothing() {
    let scratch = Scratch::new();
    let program = MPI.compile(&scratch, "fate.c", &[]);
    scratch.record("run", MPI.launch(2).arg(program).arg("fork")).succeeded();
    assert_sound(&scratch, "run.stf", 20);
    assert_eq!(calls(&scratch, "run.stf", "MPI_Comm_rank"), 4);
}

#[test]
fn a_folder_that_cannot_be_written_gets_one_message() {
    let scratch = Scratch::new();
    let program = MPI.compile(&scratch, "fate.c", &[]);
    let too_long = "x".repeat(300);
    for name in ["missing/run", "fate/run", &too_long] {
        let run =
            scratch.run(preloaded(MPI.launch(4)).arg(&program).env("VT_LOGFILE_NAME", name)).succeeded();
        let [message] = said(&run)[..] else { panic!("{}", run.stderr) };
        assert!(message.starts_with("cannot write") && message.contains(name), "{message}");
        assert_eq!(scratch.file_names(), ["fate"]);
    }
}

#[test]
fn running_out_of_space_ends_the_trace_with_one_message_and_not_the_program() {
    let scratch = Scratch::new();
    let program = MPI.compile(&scratch, "fate.c", &[]);
    let run = scratch.run(preloaded(MPI.launch(2)).arg(program).args(["limit", "20000"])).succeeded();
    let [_, message] = said(&run)[..] else { panic!("{}", run.stderr) };
    assert!(message.ends_with("the program runs on"), "{message}");
    assert_eq!(scratch.file_names().len(), 4, "the program, the settings, the header and the part");
    assert!(profile(&scratch, "functions", "fate.stf").iter().any(|row| row["function"] == "MPI_Init"));
}

#[test]
fn a_full_disk_gets_one_message_from_all_nodes_which_still_meet_in_finalize() {
    let scratch = Scratch::new();
    let text = "#define _GNU_SOURCE\n#include <errno.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\
        #include <sys/syscall.h>\n#include <unistd.h>\nstatic long used;\n\
        ssize_t write(int file, const void *bytes, size_t count) {\n\
            char link[64], path[4096] = {0}; sprintf(link, \"/proc/self/fd/%d\", file);\n\
            if (readlink(link, path, 4095) > 0 && strstr(path, \"/full/\") && (used += count) > atol(getenv(\"ROOM\")))\n\
                return errno = ENOSPC, -1;\n\
            return syscall(SYS_write, file, bytes, count); }\n";
    let sources = [scratch.write("disk.c", text), program_source("own_node.c")];
    let program = MPI.compile(
        &scratch,
        "fate.c",
        &[sources[0].to_str().unwrap(), sources[1].to_str().unwrap(), "-rdynamic"],
    );
    scratch.write("full/.keep", "");
    for room in ["0", "10000"] {
        let mut launch = preloaded(MPI.launch(2));
        launch
            .arg(&program)
            .args(["finalize", "5000"])
            .envs([("VT_LOGFILE_NAME", "full/run"), ("ROOM", room)]);
        let run = scratch.run(&mut launch).succeeded();
        let said: Vec<_> = said(&run).into_iter().filter(|line| !line.starts_with("recording to")).collect();
        assert!(matches!(said[..], [message] if message.contains("No space left")), "{}", run.stderr);
    }
    assert_eq!(calls(&scratch, "full/run.stf", "MPI_Init"), 2);
}

#[test]
fn a_slow_disk_loses_nothing_and_shows_as_overhead() {
    let scratch = Scratch::new();
    // No block of events gets through until the program has stopped making progress.
    let text = "#include <mpi.h>\n#include <sys/syscall.h>\n#include <unistd.h>\nstatic volatile int done;\n\
        ssize_t write(int file, const void *bytes, size_t count) {\n\
            for (int seen = -1; count > 9999 && seen != done; usleep(20000)) seen = done;\n\
            return syscall(SYS_write, file, bytes, count); }\n\
        int main(void) { int rank; MPI_Init(0, 0);\n\
            for (; done < 400000; done++) MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n\
            return MPI_Finalize(); }\n";
    let program = MPI.compile(&scratch, scratch.write("app.c", text), &["-Wl,--export-dynamic-symbol=write"]);
    scratch.run(preloaded(MPI.launch(1)).arg(program)).succeeded();
    assert_sound(&scratch, "app.stf", 0);
    assert_eq!(calls(&scratch, "app.stf", "MPI_Comm_rank"), 400_000);
    assert!(calls(&scratch, "app.stf", "Writing the trace") > 0);
}

#[test]
fn another_librarys_wrappers_still_run_and_each_call_counts_once() {
    let scratch = Scratch::new();
    let library = MPI.compile(&scratch, "own_wrapper.c", &["-shared", "-fPIC"]);
    let program = MPI.compile(&scratch, "blocking_ring.c", &[library.to_str().unwrap(), "-Wl,-z,now"]);
    let run = scratch.run(preloaded(MPI.launch(2)).arg(program)).succeeded();
    assert_eq!(run.stdout, "10 barriers\n".repeat(2));
    assert_eq!(calls(&scratch, "blocking_ring.stf", "MPI_Barrier"), 20);
}

#[test]
fn a_program_built_with_address_sanitizer_runs() {
    let scratch = Scratch::new();
    let program = MPI.compile(&scratch, "blocking_ring.c", &["-fsanitize=address"]);
    scratch.run(preloaded(MPI.launch(4)).env("ASAN_OPTIONS", "detect_leaks=0").arg(program)).succeeded();
    assert_sound(&scratch, "blocking_ring.stf", 42);
}
