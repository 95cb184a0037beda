//! One thread's samples of one counter, by time.

use std::ops::Range;

use super::Index;
use super::manifest::ShardId;
use super::rows::sample;
use super::store::Table;
use crate::model::{CounterId, Sample, ThreadId, Time};

#[derive(Clone)]
pub struct SampleList<'a> {
    table: Table<'a, 4>,
    pub rows: Range<u64>,
}

impl Index {
    pub fn samples_of(&self, thread: ThreadId, counter: CounterId) -> SampleList<'_> {
        let table = self.contents.samples.open(self.shard(ShardId::COMMON));
        let own = table.seek(thread.0.into())..table.seek(u64::from(thread.0) + 1);
        let [first, end] =
            [0, 1].map(|next| table.cursor().search(own.clone(), 1, u64::from(counter.0) + next));
        SampleList { table, rows: first..end }
    }
}

impl SampleList<'_> {
    /// The first of `rows` at or after `time`.
    pub fn first_from(&self, rows: Range<u64>, time: Time) -> u64 {
        self.table.cursor().search(rows, 2, time.0.max(0) as u64)
    }

    pub fn for_each(&self, rows: Range<u64>, mut take: impl FnMut(Sample)) {
        self.table.for_each_batch(rows, |batch| batch.iter().for_each(|&row| take(sample::from_row(row))));
    }
}
