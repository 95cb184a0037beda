//! `keep_sources` and `traceanalyzer pack`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use trace_format::{Definition, RankRecord};
use traceanalyzer::model::{KeptSources, Module, ProblemKind, Progress, SourceLine};
use traceanalyzer::read;
use traceanalyzer::write::{PackOptions, Packer, TraceFiles, keep_sources};

use crate::common::Scratch;
use crate::intel_writer::IntelFiles;
use crate::native_writer::{Job, RUN, program};
use crate::whole::Whole;

/// Says that the ring's one call site lies in `files`, each inlined into the next.
fn resolved(files: &[&str]) -> KeptSources {
    let trace_format::Module { path, build_id, size, modified_ns } = program();
    let line =
        |file: &&str| SourceLine { function: Some("f".into()), file: Some((*file).into()), line: Some(1) };
    let addresses = BTreeMap::from([(0x1234, files.iter().map(line).collect())]);
    let lines = [(Module { path, build_id, size, modified_ns }, addresses)].into();
    KeptSources { lines, ..KeptSources::default() }
}

fn kept_by(trace: &Path) -> KeptSources {
    read::open(trace).unwrap().kept_sources()
}

fn pack(scratch: &Scratch, options: &[&str]) -> crate::common::Finished {
    scratch.traceanalyzer(&[&["pack", "app.stf", "-o", "packed.stf"], options].concat())
}

#[test]
fn kept_sources_come_back_and_do_not_make_the_index_stale() {
    let scratch = Scratch::new();
    let path = Job::ring(RUN).write(&scratch, "app.stf");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    let files = read::open(&path).unwrap().files();
    keep_sources(&path, &resolved(&["old.c"])).unwrap();

    let mut kept = resolved(&["/src/a.c"]);
    kept.lines.values_mut().for_each(|lines| lines.extend((0..3000).map(|address| (address, Vec::new()))));
    kept.files.insert("/src/a.c".into(), b"int main;\xff".to_vec());
    keep_sources(&path, &kept).unwrap();
    assert_eq!(kept_by(&path), kept);
    assert_eq!(read::open(&path).unwrap().files(), files);
    assert_eq!(scratch.file_names().len(), files.len() + 1);
    let part = scratch.join("app.stf.000000000000abcd.sources");
    assert_eq!(part.metadata().unwrap().permissions().mode() & 0o777, 0o600, "as private as the trace");
    assert!(keep_sources(&IntelFiles::example().write(&scratch, "run.stf"), &kept).is_err());
}

#[test]
fn a_packed_trace_is_the_same_trace_in_one_file() {
    let (scratch, home) = (Scratch::new(), Scratch::new());
    let path = Job::ring(RUN).write(&scratch, "app.stf");
    let source = scratch.write("src/a.c", "MPI_Send();");
    let mut kept = resolved(&[source.to_str().unwrap()]);
    keep_sources(&path, &kept).unwrap();

    pack(&scratch, &[]).succeeded();
    let packed = scratch.join("packed.stf");
    assert_eq!(read::open(&packed).unwrap().files(), std::slice::from_ref(&packed));
    assert_eq!(kept_by(&packed), kept, "source files go along only on request");

    assert!(pack(&scratch, &["--sources", "--force"]).succeeded().stdout.ends_with("with 1 source file)\n"));
    let moved = home.write("any name", fs::read(packed).unwrap());
    kept.files.insert(source.to_str().unwrap().into(), b"MPI_Send();".to_vec());
    kept.edited.insert(source.to_str().unwrap().into());
    assert_eq!(kept_by(&moved), kept);
    let trace = Whole::of(&moved);
    assert_eq!((trace.story(), trace.problems()), (Whole::of(&path).story(), vec![]));

    keep_sources(&moved, &resolved(&["later.c"])).unwrap();
    assert_eq!(kept_by(&moved), KeptSources { lines: resolved(&["later.c"]).lines, ..kept });
}

#[test]
fn packing_hides_no_loss() {
    let (scratch, mut job) = (Scratch::new(), Job::ring(RUN));
    job.ranks[0].blocks.remove(3);
    job.ranks[1].blocks[3][55] ^= 1;
    job.ranks[2].blocks.pop();
    let original = Whole::of(&job.write(&scratch, "app.stf"));
    assert_eq!(original.problem_kinds(), [ProblemKind::UnfinishedRank, ProblemKind::LostEvents]);
    for options in [&["--force"][..], &["--force", "--anonymous"]] {
        assert!(
            pack(&scratch, options).succeeded().stderr.contains("warning: Some data of ranks 0–1 is lost")
        );
        let packed = Whole::of(&scratch.join("packed.stf"));
        assert_eq!((packed.story(), packed.problems()), (original.story(), original.problems()));
    }
}

#[test]
fn an_anonymous_trace_names_no_host_folder_or_variable() {
    let (scratch, mut job) = (Scratch::new(), Job::ring(RUN));
    let note = |label: &str, text: &str| (label.to_owned(), text.to_owned());
    job.header.program = "/home/ada/build/solver".into();
    job.header.notes = vec![
        note("MPI library", "MPICH 4.2"),
        note("Command", "solver secret"),
        note("Folder", "/home/ada"),
        note("SLURM_JOB_ACCOUNT", "secret"),
        note("Built", "on BETA"),
    ];
    let (label, text) = note("Setting", "OMP_PLACES=secret");
    job.ranks[1].records(&[RankRecord::Note { label, text }]);
    job.ranks[1].records(&[Definition::Thread { id: 0, name: "main on alpha".into() }]);
    let path = job.write(&scratch, "app.stf");
    let sources = ["x", "y"].map(|folder| scratch.write(format!("{folder}/util.c"), folder));
    keep_sources(&path, &resolved(&sources.each_ref().map(|path| path.to_str().unwrap()))).unwrap();
    pack(&scratch, &["--anonymous", "--sources"]).succeeded();

    let packed = Whole::of(&scratch.join("packed.stf"));
    assert_eq!((packed.story(), packed.problems()), (Whole::of(&path).story(), vec![]));
    let definitions = &packed.definitions;
    assert_eq!(definitions.hosts, ["node0", "node0", "node1"].map(|host| Some(host.to_owned())));
    let recorded: Vec<_> = definitions.notes.iter().filter(|(label, _)| label != "Clocks").cloned().collect();
    assert_eq!(recorded, [note("Program", "solver"), note("MPI library", "MPICH 4.2")]);
    let kept = kept_by(&scratch.join("packed.stf"));
    let lines = &kept.lines[&definitions.modules[0]][&0x1234];
    let contents: Vec<_> = lines.iter().map(|line| &kept.files[line.file.as_ref().unwrap()]).collect();
    assert_eq!(contents, [b"x", b"y"], "files of the same name stay apart");
    let everything = format!("{definitions:?} {kept:?}");
    for private in ["ada", "alpha", "beta", "secret", "work/"] {
        assert!(!everything.contains(private), "{private} in {everything}");
    }
}

#[test]
fn pack_replaces_nothing_unasked_and_leaves_nothing_half_done() {
    let scratch = Scratch::new();
    Job::ring(RUN).write(&scratch, "app.stf");
    IntelFiles::example().write(&scratch, "run.stf");
    let precious = scratch.write("packed.stf", "precious");
    scratch.traceanalyzer(&["index", "app.stf"]).succeeded();
    let before = scratch.file_names();
    let refusals = [
        ("app.stf -o packed.stf", "packed.stf exists already; --force replaces it"),
        ("app.stf -o ./app.stf --force", "./app.stf is one of the trace's own files"),
        ("app.stf -o app.stf.000000000000abcd.beta --force", "is one of the trace's own files"),
        ("app.stf -o . --force", ". is not a regular file"),
        ("app.stf -o nowhere/x.stf", "cannot write nowhere/x.stf: No such file or directory"),
        ("run.stf -o x.stf", "cannot be packed; to move it, copy all of its files: run.stf*"),
    ];
    for (arguments, message) in refusals {
        let arguments: Vec<_> = ["pack"].into_iter().chain(arguments.split(' ')).collect();
        let stderr = scratch.traceanalyzer(&arguments).exited_with(1).stderr;
        assert!(stderr.contains(message), "{stderr}");
    }
    assert_eq!((scratch.file_names(), fs::read(precious).unwrap()), (before, b"precious".to_vec()));
}

#[test]
fn a_cancelled_pack_or_copy_leaves_no_file() {
    let (scratch, progress) = (Scratch::new(), Progress::default());
    let (path, output) = (Job::ring(RUN).write(&scratch, "app.stf"), scratch.join("new.stf"));
    let before = scratch.file_names();
    progress.cancel();
    let packer = Packer::new(&path, &output, PackOptions::default()).unwrap();
    assert!(packer.write(&KeptSources::default(), &progress).is_err());
    assert!(TraceFiles::of(&path).unwrap().copy_to(&output, &progress).is_err());
    assert_eq!(scratch.file_names(), before);
}
