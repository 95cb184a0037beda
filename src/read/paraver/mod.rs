//! Paraver traces, as Extrae writes them.
//!
//! `NAME.prv`, or `NAME.prv.gz`, is text: a header, and then a line of numbers for each state, set of events or
//! message. `NAME.pcf` names the states and events, and `NAME.row` the nodes and threads.

mod body;
mod collectives;
mod extrae;
mod header;
mod labels;
mod lookup;
mod records;
mod text;
mod timeline;

use std::io;
use std::path::{Path, PathBuf};

use super::{Part, ReadError, Reader};
use crate::disk::paths::{beside, file_name};
use crate::model::{Problem, ProblemKind, Rank, Registry};
use body::Body;
use header::Header;
use labels::Labels;
use text::Lines;

pub fn is_trace(path: &Path) -> bool {
    Lines::open(path).is_ok_and(|lines| lines.begins_with(header::MARK.as_bytes()))
}

/// The traces that `part` would belong to, if it is named like a file of labels.
pub fn traces_of(part: &Path) -> Option<[PathBuf; 2]> {
    let is_named_so = part.extension().is_some_and(|extension| extension == "pcf" || extension == "row");
    is_named_so.then(|| ["prv", "prv.gz"].map(|ending| part.with_extension(ending)))
}

/// The `.pcf` and the `.row` file of `trace`.
pub fn label_files(trace: &Path) -> [PathBuf; 2] {
    let stem = ["gz", "prv"].into_iter().fold(trace.to_owned(), |path, ending| {
        if path.extension().is_some_and(|extension| extension == ending) {
            path.with_extension("")
        } else {
            path
        }
    });
    ["pcf", "row"].map(|ending| beside(&stem, ending))
}

pub struct ParaverTrace {
    path: PathBuf,
    header: Header,
}

impl ParaverTrace {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let mut lines = Lines::open(path).map_err(ReadError::io(path))?;
        let first = match lines.next() {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => None,
            line => line.map_err(ReadError::io(path))?,
        };
        let header = Header::parse(&String::from_utf8_lossy(first.map_or(&[], |line| line.text)));
        let cause = "is a Paraver trace whose first line is cut short or damaged";
        let header = header.ok_or_else(|| ReadError::unreadable(path, cause))?;
        ReadError::check_ranks(path, header.tasks.len() as u64)?;
        Ok(Self { path: path.to_owned(), header })
    }

    fn labels(&self, registry: &Registry) -> Labels {
        let (mut labels, [pcf, row]) = (Labels::default(), label_files(&self.path));
        let outcomes = [
            (labels.read_pcf(&pcf), pcf, "source lines and the names of functions and counters are unknown"),
            (labels.read_row(&row), row, "the names of hosts and threads are unknown"),
        ];
        for (outcome, path, loss) in outcomes {
            let (kind, state) = match outcome {
                Ok(()) => continue,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    (ProblemKind::MissingFile, "is missing".to_owned())
                }
                Err(error) => (ProblemKind::DamagedFile, format!("cannot be read ({error})")),
            };
            registry.report(Problem::new(kind, format!("{} {state}, so {loss}.", file_name(&path))));
        }
        labels
    }
}

impl Reader for ParaverTrace {
    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        [self.path.clone()].into_iter().chain(label_files(&self.path)).collect()
    }

    fn rank_count(&self) -> u32 {
        self.header.tasks.len() as u32
    }

    fn parts<'a>(&'a self, registry: &'a Registry) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        let labels = self.labels(registry);
        registry.note("Written", &self.header.date);
        for (task, rank) in self.header.tasks.iter().zip(0..).filter(|(task, _)| task.node > 0) {
            let numbered = format!("Node {}", task.node);
            registry.set_host(Rank(rank), labels.node(task.node).unwrap_or(&numbered));
        }
        let open = || {
            let mut lines = Lines::open(&self.path)?;
            lines.next()?;
            Ok((lines, self.path.metadata()?.len()))
        };
        let (lines, size) = open().map_err(ReadError::io(&self.path))?;
        Ok(vec![Box::new(Body { trace: self, registry, labels, lines, size })])
    }
}
