//! A trace that is still being written.

use std::fs;
use std::io::Write;
use std::path::Path;

use traceanalyzer::model::Progress;
use traceanalyzer::query::{Alone, Trace};
use traceanalyzer::read;

use crate::common::{Interrupted, Scratch};
use crate::native_writer::*;

fn open(path: &Path) -> Trace {
    Trace::open(path, &Progress::default()).unwrap()
}

fn answers(trace: &Trace) -> (u64, i64, Vec<String>) {
    let mut problems: Vec<_> = trace.catalog().problems.iter().map(|it| it.message.clone()).collect();
    problems.sort();
    let durations = messages(trace).iter().filter_map(|it| Some(it.duration()?.0)).sum();
    (trace.catalog().events, durations, problems)
}

#[test]
fn each_open_has_what_was_written_until_then() {
    let (job, finished, scratch) = (Job::ring(RUN), Scratch::new(), Scratch::new());
    let expected = answers(&job.open(&finished));
    let path = scratch.write("app.stf", job.header.encode());
    let mut earlier = vec![(open(&path), answers(&open(&path)))];
    // The second part is new when the first is complete, and most pieces end within a block.
    for host in ["alpha.example.org", "beta"] {
        let mut part = fs::File::create(job.part(&scratch, "app.stf", host)).unwrap();
        for piece in fs::read(job.part(&finished, "app.stf", host)).unwrap().chunks(211) {
            part.write_all(piece).unwrap();
            let trace = open(&path);
            assert!(trace.is_newly_indexed() && !open(&path).is_newly_indexed());
            let found = answers(&trace);
            assert!(found.0 >= earlier.last().unwrap().1.0);
            earlier.push((trace, found));
        }
    }
    assert_eq!((&earlier.last().unwrap().1, expected.2.len()), (&expected, 0));
    for (trace, found) in earlier {
        assert_eq!(answers(&trace), found, "a viewer that is open keeps its index");
    }
}

#[test]
fn what_comes_during_a_build_is_there_at_the_next_open() {
    let (job, scratch) = (Job::ring(RUN), Scratch::new());
    let (path, part) = (job.write(&scratch, "app.stf"), job.part(&scratch, "app.stf", "beta"));
    let bytes = fs::read(&part).unwrap();
    let (early, late) = bytes.split_at(bytes.len() / 2);
    fs::write(&part, early).unwrap();
    let grow = || fs::File::options().append(true).open(&part).unwrap().write_all(late).unwrap();
    let reader = Interrupted(read::open(&path).unwrap(), &grow);
    let first = Trace::open_together(&reader, None, &Alone, &Progress::default()).unwrap().unwrap();
    assert_ne!(first.catalog().problems, []);
    assert_eq!(answers(&open(&path)), answers(&job.open(&Scratch::new())));
}
