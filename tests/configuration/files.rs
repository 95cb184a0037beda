//! Configuration files, and the `.prot` that a run leaves.

use std::fs;

use crate::common::Mpi;
use crate::{Job, Pairs, said, times_said};

#[test]
fn a_file_from_another_machine_and_from_windows_works_and_mistakes_are_told_once() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    let text = "\u{feff}# a comment\r\nCURRENT-DIR \"/no/such/folder\" \r\nPCTRACE 5\r\nPCTRACE-FAST on\r\n\
        MEM-MAXBLOCKS 16\r\nPROCESS 0:N OFF\r\nprocess\t1:n:3 on\r\nTIME-WINDOWS 0:400, 420:720\r\nPCTRACE-FSAT off\r\n";
    job.scratch.write("vt.conf", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let run = job.run(5, "10", &[("VT_CONFIG", "vt.conf")]);
    assert_eq!(times_said(&run, "CURRENT-DIR \"/no/such/folder\" is not a folder"), 1);
    assert_eq!(
        times_said(&run, "vt.conf:9: \"PCTRACE-FSAT\" is no directive (the nearest is PCTRACE-FAST)"),
        1
    );
    assert_eq!(job.pairs(), Pairs { matched: 0, one_ended: 180 });
    let summary = job.scratch.traceanalyzer(&["summary", "run.stf"]).succeeded().stdout;
    assert!(summary.contains("Times cover the 2 ranks with recorded calls"), "{summary}");
}

#[test]
fn the_trace_goes_where_the_file_says_and_verbose_sets_how_much_is_said() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    fs::create_dir_all(job.scratch.join("my runs/today")).unwrap();
    let text = "CURRENT-DIR \"my runs\"\nLOGFILE-PREFIX today\nLOGFILE-NAME sim\nLOGFILE-FORMAT stfsingle\nVERBOSE off";
    job.scratch.write("vt.conf", text);
    assert_eq!(said(&job.run(2, "1", &[("VT_CONFIG", "vt.conf"), ("VT_LOGFILE_NAME", "")])), [""; 0]);
    assert_eq!(job.scratch.json(&["summary", "my runs/today/sim.single.stf"])["messages"], 6);
    assert!(job.scratch.join("my runs/today/sim.single.prot").exists());

    let run = job.run(2, "1", &[("VT_CONFIG", "vt.conf"), ("VT_VERBOSE", "2")]);
    assert_eq!([times_said(&run, "is process"), times_said(&run, "setting: LOGFILE-PREFIX today")], [2, 1]);
}

#[test]
fn the_prot_repeats_a_run_follows_its_trace_and_replaces_nothing() {
    let job = Job::new(Mpi::OpenMpi, "numbered.c");
    let read = |name| fs::read_to_string(job.scratch.join(name)).unwrap();
    job.run(2, "5", &[("VT_SYMBOL", "MPI_Isend OFF")]);
    let first = read("run.prot");
    let again = job.run(2, "5", &[("VT_CONFIG", "run.prot"), ("VT_LOGFILE_NAME", "")]);
    assert_eq!(times_said(&again, "ignored"), 0);
    assert_eq!(job.pairs(), Pairs { matched: 25, one_ended: 5 });
    assert_eq!(read("run.1.prot"), first);
    let (second, settings) = (read("run.prot"), |text: &str| text.split_once('\n').unwrap().1.to_owned());
    assert!(second != first && settings(&second) == settings(&first));

    fs::remove_file(job.scratch.join("run.stf")).unwrap();
    job.run(2, "1", &[]);
    assert!(!read("run.prot").contains("MPI_Isend"), "one of ours without a trace is replaced");

    for foreign in [read("run.prot") + "PCTRACE 3\n", "# Intel's\n".into()] {
        job.scratch.write("run.prot", &foreign);
        assert_eq!(times_said(&job.run(2, "1", &[]), "run.prot: the file is not ours"), 1);
        assert_eq!(read("run.prot"), foreign);
    }
}

#[test]
fn the_manual_lists_every_directive() {
    let manual = include_str!("../../docs/configuration.md");
    let source = include_str!("../../crates/collector/src/settings/directives.rs");
    let acting = source.split(['(', ',']).filter_map(|it| it.trim().strip_prefix('"')?.strip_suffix('"'));
    let unneeded = source.split("UNNEEDED: &str = \"").nth(1).unwrap().split('"').next().unwrap();
    let is_name = |word: &&str| word.len() > 3 && word.chars().all(|it| it.is_ascii_uppercase() || it == '-');
    let names: Vec<_> = acting.chain(unneeded.split_whitespace()).filter(is_name).collect();
    assert!(names.len() > 80);
    let missing: Vec<_> = names.iter().filter(|name| !manual.contains(&format!("`{name}"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
