//! The picture of the waiting in a window.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cache::{Analysed, analysed};
use crate::model::{Cancelled, Nanos, Progress, ThreadId, TimeSpan};
use crate::query::{Request, Trace};

/// For each thread, stretches and the share of each that is waiting: the waits themselves where there are no more
/// than `columns`, and else the columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitShading {
    pub window: TimeSpan,
    pub columns: u32,
    pub threads: Vec<ThreadId>,
}

impl Request for WaitShading {
    type Answer = Analysed<Vec<Vec<(TimeSpan, f32)>>>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let width =
            Nanos((self.window.length().0 as u64).div_ceil(self.columns.max(1).into()).next_power_of_two()
                as i64);
        analysed(trace, progress, |_, tables, _| {
            let of_thread = |&thread: &ThreadId| {
                let mut waits = tables.waits(thread);
                let numbers = waits.overlapping(self.window);
                if numbers.end - numbers.start <= self.columns.into() {
                    return numbers.map(|number| (waits.get(number).span, 1.0)).collect();
                }
                let mut start = self.window.start - Nanos(self.window.start.0.rem_euclid(width.0));
                let (mut before, mut columns) = (waits.total_until(start), Vec::new());
                while start < self.window.end {
                    let (end, until_end) = (start + width, waits.total_until(start + width));
                    if until_end > before {
                        columns
                            .push((TimeSpan::new(start, end), (until_end - before).share_of(width) as f32));
                    }
                    (start, before) = (end, until_end);
                }
                columns
            };
            Ok(self.threads.par_iter().map(of_thread).collect())
        })
    }
}
