//! The index keeps messages by sender and collectives by time. Exports need them by thread or rank, so they
//! are sorted on disk.

use std::io;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::excerpt::Excerpt;
use crate::disk::paths::folder_of;
use crate::index::{OperationList, Runs, Shard, ShardWriter, Sorter};
use crate::model::{Message, Participation, Rank, Sample, ThreadId};

/// The share of the progress bar that sorting gets.
pub const SORTING: f32 = 0.4;

/// Messages are numbered, and so are collectives and each thread's samples: uniquely, but not densely.
pub enum Item {
    Message(u64, Message),
    Collective(u64, Vec<Participation>),
    Sample(u64, Sample),
}

/// Items that one worker takes.
pub enum Source<'a> {
    Messages(Rank),
    Collectives { list: OperationList<'a>, rows: Range<u64>, first_number: u64 },
    Samples(ThreadId),
}

impl<'a> Source<'a> {
    pub fn all(excerpt: &Excerpt<'a>) -> Vec<Self> {
        let (messages, samples) = (excerpt.ranks().map(Self::Messages), excerpt.threads().map(Self::Samples));
        messages.chain(Self::collectives(excerpt)).chain(samples).collect()
    }

    pub fn collectives(excerpt: &Excerpt<'a>) -> Vec<Self> {
        const AT_ONCE: u64 = 1024;
        let lists = excerpt.trace.index.collectives().near(excerpt.window);
        let pieces = lists.flat_map(|(list, rows)| {
            rows.clone()
                .step_by(AT_ONCE as usize)
                .map(move |first| (list, first..rows.end.min(first + AT_ONCE)))
        });
        let source =
            |((list, rows), piece): (_, u64)| Self::Collectives { list, rows, first_number: piece * AT_ONCE };
        pieces.zip(0..).map(source).collect()
    }

    fn size(&self, excerpt: &Excerpt) -> u64 {
        match self {
            Self::Messages(sender) => excerpt.message_count(*sender),
            Self::Collectives { rows, .. } => rows.end - rows.start,
            Self::Samples(thread) => excerpt.trace.index.samples(*thread).size_hint().0 as u64,
        }
    }

    fn items<'e>(self, excerpt: &'e Excerpt<'a>) -> Box<dyn Iterator<Item = Item> + 'e> {
        let ranks = u64::from(excerpt.definitions.rank_count());
        match self {
            Self::Messages(sender) => Box::new(
                (excerpt.messages(sender).zip(0..))
                    .map(move |(message, nth)| Item::Message(nth * ranks + u64::from(sender.0), message)),
            ),
            Self::Collectives { list, rows, first_number } => {
                Box::new((rows.zip(first_number..)).filter_map(move |(row, number)| {
                    Some(Item::Collective(number, excerpt.members(list, row)?))
                }))
            }
            Self::Samples(thread) => Box::new(
                (excerpt.trace.index.samples(thread))
                    .filter(|sample| excerpt.window.contains(sample.moment.time))
                    .zip(0..)
                    .map(|(sample, number)| Item::Sample(number, sample)),
            ),
        }
    }
}

/// Rows of `K` columns, ordered by the first `KEYS`.
pub struct Sorted<const K: usize, const KEYS: usize> {
    scratch: Shard,
    runs: Runs<K, KEYS>,
}

impl<const K: usize, const KEYS: usize> Sorted<K, KEYS> {
    /// The rows are kept in a nameless file beside `output`, where there has to be room anyway.
    pub fn new<'a>(
        excerpt: &Excerpt<'a>,
        sources: Vec<Source<'a>>,
        output: &Path,
        add_rows: impl Fn(Item, &mut Vec<[u64; K]>) + Sync,
    ) -> io::Result<Self> {
        excerpt.progress.begin(
            "Sorting",
            0.0..SORTING,
            sources.iter().map(|source| source.size(excerpt)).sum(),
        );
        let scratch = ShardWriter::new(tempfile::tempfile_in(folder_of(output))?);
        let sorters = sources.into_par_iter().try_fold(
            || Sorter::new(&scratch),
            |mut sorter, source| {
                let (mut pace, mut rows) = (excerpt.pace()?, Vec::new());
                for item in source.items(excerpt) {
                    add_rows(item, &mut rows);
                    rows.drain(..).try_for_each(|row| sorter.push(row))?;
                    pace.step()?;
                }
                io::Result::Ok(sorter)
            },
        );
        let runs = sorters.map(|sorter| sorter?.finish()).try_reduce(Runs::default, |mut all, more| {
            all.absorb(more);
            Ok(all)
        })?;
        Ok(Self { scratch: scratch.snapshot()?, runs })
    }

    pub fn count(&self) -> u64 {
        self.runs.rows()
    }

    /// In order, the rows whose column 0 lies in `range`.
    pub fn rows(&self, range: &Range<u32>) -> impl Iterator<Item = [u64; K]> + use<'_, K, KEYS> {
        self.runs.merge(&self.scratch, range.start.into()..range.end.into())
    }
}

/// Divides ranks or threads among the workers. Each range costs a search in every sorted run, so they are few.
pub fn ranges(count: usize) -> impl IndexedParallelIterator<Item = Range<u32>> {
    let width = count.div_ceil(8 * rayon::current_num_threads()).max(1);
    (0..count).into_par_iter().step_by(width).map(move |first| first as u32..count.min(first + width) as u32)
}
