//! Follows one wait back, always along the largest share, to the delay that started it.

use serde::{Deserialize, Serialize};

use super::activity::Phase;
use super::cache::{Analysed, analysed};
use super::shares::{Case, Divider};
use super::waits::Wait;
use crate::model::{Cancelled, Nanos, Progress, ThreadId, TimeSpan};
use crate::query::{Request, Trace};

/// Explains the thread's longest wait within `span`, such as a call's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WhyWaiting {
    pub thread: ThreadId,
    pub span: TimeSpan,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// Each is a wait of the latecomer of the one before.
    pub waits: Vec<(ThreadId, Wait)>,
    /// The last latecomer, from when it was last in step until it arrived.
    pub thread: ThreadId,
    pub span: TimeSpan,
    /// What took it longer in that stretch, and how long that took it and the thread that waited for it.
    pub phase: Phase,
    pub times: [Nanos; 2],
    /// The chain is longer still; `phase` only adds to it.
    pub is_cut: bool,
}

impl Request for WhyWaiting {
    type Answer = Analysed<Option<Chain>>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        const LONGEST: usize = 20_000;
        const MOST_COMPARED: u64 = 10_000;
        analysed(trace, progress, |run, tables, _| {
            let longest = |thread, span: TimeSpan, below: u64| {
                let mut waits = tables.waits(thread);
                let numbers = waits.overlapping(span);
                let numbers =
                    numbers.start.max(numbers.end.saturating_sub(MOST_COMPARED))..numbers.end.min(below);
                let (number, wait) = numbers
                    .map(|it| (it, waits.get(it)))
                    .max_by_key(|(_, it)| it.span.clip(span).length())?;
                // Strictly earlier, so that the chain cannot come round to itself.
                let earlier = tables.waits(wait.latecomer).ended_by(wait.span.end - Nanos(1));
                Some(Case { thread, number, wait, earlier })
            };
            let Some(mut case) = longest(self.thread, self.span, u64::MAX) else { return Ok(None) };
            let (mut divider, mut waits) = (Divider::new(run, tables), Vec::new());
            loop {
                waits.push((case.thread, case.wait));
                let shares = divider.divide(case);
                let (thread, span) = (case.wait.latecomer, TimeSpan::new(shares.since, case.wait.span.end));
                let next = longest(thread, span, case.earlier).filter(|_| shares.waited > shares.delayed);
                if let Some(next) = next.filter(|_| waits.len() < LONGEST) {
                    case = next;
                    continue;
                }
                let delay = divider.delays[shares.delays].iter().max_by_key(|delay| delay.excess());
                let (phase, times) =
                    delay.map_or((Phase::UNKNOWN, Default::default()), |it| (it.phase, [it.own, it.others]));
                return Ok(Some(Chain { waits, thread, span, phase, times, is_cut: next.is_some() }));
            }
        })
    }
}
