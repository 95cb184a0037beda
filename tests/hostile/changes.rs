//! A trace, or its index, that is cut, replaced or removed while it is open.

use std::fs;
use std::path::{Path, PathBuf};

use traceanalyzer::analysis::Prepare;
use traceanalyzer::model::Progress;
use traceanalyzer::query::{Alone, Lookup, OpenError, Request, SummaryRequest, Trace};
use traceanalyzer::read::{self, Reader};
use traceanalyzer::write::{PackOptions, Packer};

use crate::common::{Interrupted, Scratch, project_file};
use crate::examples::{Example, files_in, open};

/// None of them renames, so each reaches whoever has the file open or mapped.
const CHANGES: [fn(&Path); 3] = [
    |file| cut(file, |_| 0),
    |file| cut(file, |length| length / 2),
    |file| fs::write(file, vec![b'7'; file.metadata().unwrap().len() as usize + 9]).unwrap(),
];

fn cut(file: &Path, length: fn(u64) -> u64) {
    let file = fs::File::options().write(true).open(file).unwrap();
    file.set_len(length(file.metadata().unwrap().len())).unwrap();
}

fn sample() -> Example {
    Example::Sample(project_file("sample-traces/poisson_sendrecv.stf"))
}

#[test]
fn an_open_trace_does_without_its_files() {
    for example in Example::SMALL {
        let scratch = Scratch::new();
        let (path, files) = (example.write(&scratch, "app"), files_in(scratch.path()));
        let trace = open(&path);
        let summary = trace.ask(&SummaryRequest).unwrap();
        for change in CHANGES {
            files.iter().for_each(|file| change(file));
            assert_eq!(trace.ask(&SummaryRequest).unwrap(), summary);
        }
        fs::remove_dir_all(scratch.path()).unwrap();
        assert_eq!(trace.ask(&SummaryRequest).unwrap(), summary);
        trace.ask(&Prepare).unwrap().unwrap();
    }
}

fn index(reader: &dyn Reader) -> Result<Trace, OpenError> {
    Trace::open_together(reader, None, &Alone, &Progress::default()).map(Option::unwrap)
}

#[test]
fn a_trace_that_changes_while_it_is_indexed_says_so_and_is_indexed_again() {
    for (example, remark) in [
        (sample(), "app.stf was cut or replaced while it was being read"),
        (Example::Intel, "app.stf."),
        (Example::Otf2, "so events of"),
    ] {
        for change in CHANGES {
            let scratch = Scratch::new();
            let (path, files) = (example.write(&scratch, "app"), files_in(scratch.path()));
            let contents: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
            let spoil = || files.iter().for_each(|file| change(file));
            let trace = index(&Interrupted(read::open(&path).unwrap(), &spoil)).unwrap();
            let problems = &trace.catalog().problems;
            assert!(problems.iter().any(|problem| problem.message.contains(remark)), "{problems:?}");

            // Longer than a tick of the file system's clock.
            std::thread::sleep(std::time::Duration::from_millis(20));
            files.iter().zip(contents).for_each(|(file, content)| fs::write(file, content).unwrap());
            assert!(open(&path).is_newly_indexed());
        }
    }
}

#[test]
fn a_trace_that_is_replaced_just_after_its_header_was_read_is_not_mixed_up() {
    let scratch = Scratch::new();
    let (path, packed) = (Example::Packed.write(&scratch, "app"), scratch.join("packed.stf"));
    let (reader, packer) =
        (read::open(&path).unwrap(), Packer::new(&path, &packed, PackOptions::default()).unwrap());
    sample().write(&scratch, "app");
    let errors = [
        index(&*reader).err().unwrap().to_string(),
        packer.write(&Default::default(), &Default::default()).unwrap_err().to_string(),
    ];
    assert!(
        errors.iter().all(|error| error.ends_with("was cut or replaced while it was being read")),
        "{errors:?}"
    );
    assert!(open(&path).catalog().problems.is_empty() && !packed.exists());
}

/// Changes the index in the midst of a request.
#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
struct Meanwhile(Vec<PathBuf>, usize);

impl Lookup for Meanwhile {
    type Answer = ();

    fn answer(&self, trace: &Trace) {
        self.0.iter().for_each(|file| CHANGES[self.1](file));
        SummaryRequest.work_out(trace, &Progress::default()).unwrap();
    }
}

#[test]
fn an_index_that_changes_under_an_open_trace_is_reported_and_rebuilt() {
    let scratch = Scratch::new();
    let path = sample().write(&scratch, "app");
    let expected = open(&path).ask(&SummaryRequest).unwrap().total();
    let shards = || {
        let files = files_in(&scratch.join("app-stf.index")).into_iter();
        files.filter(|file| file.to_str().unwrap().contains("/shard-")).collect::<Vec<_>>()
    };
    for (number, change) in CHANGES.into_iter().enumerate() {
        let trace = open(&path);
        assert_eq!(trace.ask(&SummaryRequest).unwrap().total(), expected);
        shards().iter().for_each(|file| change(file));
        assert!(trace.ask(&SummaryRequest).unwrap_err().to_string().ends_with("open the trace again"));

        assert!(open(&path).ask(&Meanwhile(shards(), number)).is_err());

        let trace = open(&path);
        trace.ask(&Prepare).unwrap().unwrap();
        change(&shards().into_iter().find(|file| file.to_str().unwrap().contains("analysis")).unwrap());
        assert!(trace.is_newly_indexed() && trace.ask(&Prepare).is_err());
    }
}
