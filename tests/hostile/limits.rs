//! The limits of `docs/limits.md` on a trace.

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use trace_format::*;
use traceanalyzer::model::limits::*;
use traceanalyzer::model::{Batch, ProblemKind, Progress, Registry, SiteId};
use traceanalyzer::query::{StackOf, Trace};

use crate::common::Scratch;
use crate::examples::open;
use crate::intel_writer::{IntelFiles, record};
use crate::native_writer::*;
use crate::paraver_writer::{self, PRV, gzip};

const OUT_OF_PROPORTION: &str = "defines more ranks, threads or names than a trace of";

#[track_caller]
fn assert_refused(path: &Path, cause: &str) {
    let error = Trace::open(path, &Progress::default()).err().expect("the trace is refused").to_string();
    assert!(error.starts_with(&format!("{} {cause}", path.display())), "{error}");
}

#[test]
fn too_many_ranks_are_refused_in_every_format() {
    let (scratch, ranks) = (Scratch::new(), MAX_RANKS as usize + 1);
    let header = Header { ranks: ranks as u32, ..Header::default() };
    let mut intel = IntelFiles::example();
    let declaration =
        [&record("process_declaration")[..1], &header.ranks.to_be_bytes(), &vec![1; ranks]].concat();
    intel.file(".dcl").extend(declaration);
    let paraver = format!("#Paraver (now):9_ns:0:1:{ranks}({}1:0)\n", "1:0,".repeat(ranks - 1));
    for path in [
        scratch.write("a.stf", header.encode()),
        intel.write(&scratch, "b.stf"),
        scratch.write("c.prv", paraver),
    ] {
        assert_refused(&path, "has 1,048,577 ranks; a trace has 1 to 1,048,576");
    }
}

#[test]
fn a_few_bytes_cannot_claim_a_million_ranks() {
    let scratch = Scratch::new();
    let header = |ranks| Header { ranks, ..Header::default() }.encode();
    assert_refused(&scratch.write("a.stf", header(MAX_RANKS)), OUT_OF_PROPORTION);
    assert_eq!(open(&scratch.write("b.stf", header(1000))).catalog().ranks.len(), 1000);
}

#[test]
fn threads_are_refused_out_of_proportion() {
    let (scratch, mut job) = (Scratch::new(), Job::on(&["alpha"]));
    let threads: Vec<_> = (1..20_000).map(|id| Definition::Thread { id, name: String::new() }).collect();
    job.ranks[0].records(&threads[..]);
    job.header.ranks = 65_000;
    let path = job.write(&scratch, "app.stf");
    let reader = traceanalyzer::read::open(&path).unwrap();
    let registry = Registry::for_trace(job.header.ranks, 0).unwrap();
    assert_eq!(read_all(&*reader, &registry), 0);
    assert!(matches!(registry.check(), Err(Excess::Definitions(_))));
}

/// Returns the number of halves that came before their rank's last batch.
fn read_all(reader: &dyn traceanalyzer::read::Reader, registry: &Registry) -> usize {
    let mut counts = Vec::new();
    for part in reader.parts(registry).unwrap() {
        let mut sink = |batch: &mut Batch| {
            counts.push(batch.halves.len());
            batch.clear();
            Ok(())
        };
        part.read(&mut sink).unwrap();
        counts.pop();
    }
    counts.into_iter().sum()
}

#[test]
fn members_are_not_expanded_without_end() {
    let (scratch, mut job) = (Scratch::new(), Job::on(&["alpha"]));
    job.header.ranks = 60_000;
    let members: Members = (0..job.header.ranks).collect();
    let define = |id: u32| {
        let communicator =
            Communicator { key: id.into(), members: members.clone(), ..Communicator::default() };
        Definition::Communicator { id, communicator }
    };
    job.ranks[0].records(&(0..1000).map(define).collect::<Vec<_>>());
    assert_refused(&job.write(&scratch, "a.stf"), OUT_OF_PROPORTION);

    let mut intel = IntelFiles::example();
    intel.add(".dcl", &[&format!("process_declaration; thread_numbers_gtp={}1", "1,".repeat(65_000))]);
    for id in 4..250 {
        intel.add(
            ".dcl",
            &[&format!("communicator_definition; id={id}; first_id_gtp=0; last_id_gtp=65000; stride=1")],
        );
    }
    assert_refused(&intel.write(&scratch, "b.stf"), OUT_OF_PROPORTION);
}

#[test]
fn one_long_name_is_not_copied_without_end() {
    let (scratch, long) = (Scratch::new(), "n".repeat(MAX_NAME_BYTES));
    let mut intel = IntelFiles::example();
    intel.add("", &[&format!("stf_string; id=99; string={long}")]);
    let frames = format!("line={}1; symbol={}99", "1,".repeat(199), "99,".repeat(199));
    (10..110).for_each(|id| intel.add(".dcl", &[&format!("scl_definition; id={id}; {frames}")]));
    assert_refused(&intel.write(&scratch, "a.stf"), OUT_OF_PROPORTION);

    scratch.write("b.row", format!("LEVEL NODE SIZE 1\n{long}\n"));
    let header = format!("#Paraver (now):9_ns:1(1):1:9999({}1:1)\n", "1:1,".repeat(9998));
    assert_refused(&scratch.write("b.prv", header), OUT_OF_PROPORTION);
}

#[test]
fn long_names_and_stacks_are_shortened() {
    let (scratch, mut job, name) = (Scratch::new(), Job::on(&["alpha"]), "ü".repeat(MAX_NAME_BYTES));
    let mut frames = vec![Frame::Line(SourceLine::default()); 5000];
    frames[0] = Frame::Line(SourceLine { function: Some(name.clone()), ..SourceLine::default() });
    job.ranks[0].records(&[
        Definition::Function { id: 50, name, group: "Application".into(), class: Class::Useful },
        Definition::Site { id: 50, frames },
    ]);
    let trace = job.open(&scratch);
    let definitions = &trace.catalog().definitions;
    let stack = trace.ask(&StackOf(SiteId(definitions.sites.len() as u32 - 1))).unwrap();
    assert_eq!(stack.len(), MAX_FRAMES);
    for name in [&definitions.functions.last().unwrap().name, stack[0].function.as_ref().unwrap()] {
        assert!(name.len() <= MAX_NAME_BYTES && name.len() > MAX_NAME_BYTES - 4 && name.ends_with("ü…"));
    }
}

#[test]
fn calls_beyond_the_depth_are_folded_and_reported() {
    let mut job = Job::on(&["alpha"]);
    job.ranks[0].events(0, &vec![(5, enter(SOLVE)); MAX_CALL_DEPTH + 3]);
    let trace = job.open(&Scratch::new());
    assert_eq!(trace.catalog().threads[0].unwrap().depth as usize, MAX_CALL_DEPTH);
    assert!(
        trace.catalog().problems.iter().any(|it| it.message.starts_with("3 calls on rank 0 lay more than"))
    );
}

#[test]
fn nothing_is_unpacked_far_beyond_its_size() {
    let (scratch, mut job) = (Scratch::new(), Job::on(&["alpha"]));
    let mut writer = BlockWriter::new(RUN, 0);
    writer.skip(2);
    writer.pack(BlockKind::RANK, 0, &[], &vec![0; 8 << 20]);
    job.ranks[0].blocks.push(writer.bytes().to_vec());
    assert_refused(&job.write(&scratch, "a.stf"), "unpacks to more than 100 times its size");

    let mut writer = BlockWriter::new(RUN, 0);
    writer.records(&[Kept::File { path: "a.c".into(), content: vec![0; 8 << 20] }]).unwrap();
    let path = scratch.write("b.stf", [&job.header.encode(), writer.bytes()].concat());
    assert!(traceanalyzer::read::open(&path).unwrap().kept_sources().files.is_empty());

    let mut comment = GzEncoder::new(Vec::new(), Compression::best());
    comment.write_all(format!("#{}#\n", " ".repeat(1 << 18)).as_bytes()).unwrap();
    let comments = comment.finish().unwrap().repeat(100);
    let trace = open(&paraver_writer::write(&scratch, "c.prv.gz", [gzip(PRV.as_bytes()), comments].concat()));
    let problems = &trace.catalog().problems;
    assert!(problems[0].message.contains("it unpacks to more than 100 times its size"), "{problems:?}");
}

#[test]
fn operations_that_never_end_do_not_pile_up() {
    for (blocking, count) in [(true, 2 * MAX_CALL_DEPTH), (false, MAX_OPEN_REQUESTS + 1000)] {
        let mut job = Job::on(&["alpha"]);
        let sends = (0..count as u32).map(|index| (5, send(0, blocking, index)));
        job.ranks[0].events(0, &[(5, enter(SEND))].into_iter().chain(sends).collect::<Vec<_>>());
        let scratch = Scratch::new();
        let reader = traceanalyzer::read::open(&job.write(&scratch, "app.stf")).unwrap();
        assert!(read_all(&*reader, &Registry::new(1)) > count / 3);
    }
}

#[test]
fn a_record_that_is_too_long_counts_as_damage() {
    let (scratch, mut intel, count) = (Scratch::new(), IntelFiles::example(), MAX_INTEL_RECORD_BYTES + 1);
    let declaration =
        [&record("process_declaration")[..1], &(count as u32).to_be_bytes(), &vec![1; count]].concat();
    intel.file(".dcl").extend(declaration);
    let trace = open(&intel.write(&scratch, "a.stf"));
    assert!(trace.catalog().problems.iter().any(|it| it.kind == ProblemKind::DamagedFile));
}
