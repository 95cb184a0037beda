//! Charges all waiting to the delays that started it, going through the waits from the last to the first.

use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::activity::Phase;
use super::cache::Tables;
use super::finder::Run;
use super::shares::{Case, Delay, Divider, Shares};
use super::waits::Waits;
use crate::model::{Cancelled, Nanos, Progress, ThreadId, Time, TimeSpan};

/// One thread's delays in one phase.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub thread: ThreadId,
    pub phase: Phase,
    /// In nanoseconds, the waiting for this thread itself, and that which spread from there.
    pub direct: f64,
    pub indirect: f64,
    /// The part of those that came from waits in this very phase, on other threads.
    pub(super) chained: f64,
    /// The part of those that other threads than main ones waited. Many only listen, and hold nothing up.
    aside: f64,
    /// The time that the phase took this thread, and took those that waited, summed over their waits.
    pub(super) times: [f64; 2],
    /// The stretch that held its costliest case, and that cost.
    pub worst: (TimeSpan, f64),
}

impl Cause {
    pub fn cost(&self) -> Nanos {
        Nanos((self.direct + self.indirect).round() as i64)
    }

    /// As far as main threads waited for it.
    pub(super) fn for_main_threads(self) -> Self {
        let share = (1.0 - self.aside / (self.direct + self.indirect).max(1.0)).max(0.0);
        Self {
            direct: self.direct * share,
            indirect: self.indirect * share,
            chained: self.chained * share,
            ..self
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        (self.direct, self.indirect) = (self.direct + other.direct, self.indirect + other.indirect);
        self.chained += other.chained;
        self.times = [0, 1].map(|side| self.times[side] + other.times[side]);
    }
}

/// The blame that later waits have passed on to one thread's waits.
#[derive(Default)]
struct Blame {
    /// For each nanosecond that it waited after the time in `rates`, the sum of them all.
    sum: f64,
    /// From when on each applies, and its bits.
    rates: BinaryHeap<(Time, u64)>,
}

impl Blame {
    #[inline]
    fn add(&mut self, since: Time, rate: f64) {
        self.sum += rate;
        self.rates.push((since, rate.to_bits()));
    }

    /// To be asked for each wait, from the last to the first.
    #[inline]
    fn of(&mut self, wait: TimeSpan) -> f64 {
        let mut partial = 0.0;
        while let Some(&(since, bits)) = self.rates.peek().filter(|(since, _)| *since > wait.start) {
            partial += f64::from_bits(bits) * TimeSpan::new(since, wait.end).length().0 as f64;
            self.rates.pop();
            self.sum = if self.rates.is_empty() { 0.0 } else { self.sum - f64::from_bits(bits) };
        }
        partial + self.sum.max(0.0) * wait.length().0 as f64
    }
}

/// The waits in a window, the last to end first.
struct Backwards<'a> {
    window: TimeSpan,
    left: Vec<(Waits<'a>, Range<u64>)>,
    next: BinaryHeap<(Time, ThreadId)>,
}

impl<'a> Backwards<'a> {
    fn new(run: &Run, tables: &'a Tables, window: TimeSpan) -> Self {
        let within = |thread| {
            let mut waits = tables.waits(thread);
            let numbers = waits.overlapping(window);
            (waits, numbers)
        };
        let mut left: Vec<_> = run.threads().map(within).collect();
        let lasts = left.iter_mut().zip(run.threads());
        let next = lasts.filter_map(|((waits, numbers), thread)| {
            Some((waits.end_of(numbers.clone().next_back()?), thread))
        });
        Self { window, next: next.collect(), left }
    }
}

impl Iterator for Backwards<'_> {
    type Item = Case;

    #[inline]
    fn next(&mut self) -> Option<Case> {
        let mut top = self.next.peek_mut()?;
        let (thread, (waits, numbers)) = (top.1, &mut self.left[top.1.index()]);
        let number = numbers.next_back()?;
        let mut wait = waits.get(number);
        match numbers.clone().next_back() {
            Some(earlier) => {
                top.0 = waits.end_of(earlier);
                drop(top);
            }
            None => _ = PeekMut::pop(top),
        }
        (wait.span, wait.since) = (wait.span.clip(self.window), wait.since.max(self.window.start));
        Some(Case { thread, number, wait, earlier: self.left[wait.latecomer.index()].1.end })
    }
}

struct Ledger<'a> {
    run: &'a Run<'a>,
    /// By thread, all of it, and the part that began with other threads than main ones.
    blame: Vec<[Blame; 2]>,
    causes: FxHashMap<(ThreadId, Phase), Cause>,
}

impl Ledger<'_> {
    #[inline]
    fn charge(&mut self, Case { thread, wait, .. }: &Case, shares: &Shares, delays: &[Delay]) {
        let own = wait.span.length().0 as f64;
        let [inherited, inherited_aside] =
            self.blame[thread.index()].each_mut().map(|blame| blame.of(wait.span));
        let aside = inherited_aside + if self.run.definitions[*thread].is_main() { 0.0 } else { own };
        let (delayed, waited) = (shares.delayed.0 as f64, shares.waited.0 as f64);
        if waited > 0.0 {
            let [all, of_others] = &mut self.blame[wait.latecomer.index()];
            all.add(shares.since, (own + inherited) / (delayed + waited));
            if aside > 0.0 {
                of_others.add(shares.since, aside / (delayed + waited));
            }
        }
        let unexplained = [Delay { phase: Phase::UNKNOWN, own: Nanos(1), others: Nanos::ZERO }];
        let (delays, share) = if delayed + waited > 0.0 {
            (delays, delayed / (delayed + waited))
        } else {
            (&unexplained[..], 1.0)
        };
        let (listed, waiting_in) =
            (delays.iter().map(Delay::excess).sum(), Phase::of(self.run, wait.path, wait.path));
        for delay in delays {
            let (thread, phase, span) =
                (wait.latecomer, delay.phase, TimeSpan::new(shares.since, wait.span.end));
            let new = Cause {
                thread,
                phase,
                direct: 0.0,
                indirect: 0.0,
                chained: 0.0,
                aside: 0.0,
                times: [0.0; 2],
                worst: (span, 0.0),
            };
            let cause = self.causes.entry((thread, phase)).or_insert(new);
            let share = share * delay.excess().share_of(listed);
            let cost = (own + inherited) * share;
            cause.direct += own * share;
            cause.indirect += inherited * share;
            cause.aside += aside * share;
            cause.chained += if phase == waiting_in { cost } else { 0.0 };
            cause.times = [cause.times[0] + delay.own.0 as f64, cause.times[1] + delay.others.0 as f64];
            if cost >= cause.worst.1 {
                cause.worst = (span, cost);
            }
        }
    }
}

/// The causes of the waiting in `window`, costliest first. Their costs add up to that waiting.
pub(super) fn find(
    run: &Run,
    tables: &Tables,
    window: TimeSpan,
    progress: &Progress,
) -> Result<Vec<Cause>, Cancelled> {
    const JOB: usize = if cfg!(test) { 16 } else { 2048 };
    let mut ledger = Ledger {
        run,
        blame: run.threads().map(|_| Default::default()).collect(),
        causes: FxHashMap::default(),
    };
    let (mut backwards, mut cases) = (Backwards::new(run, tables, window), Vec::new());
    loop {
        cases.clear();
        cases.extend(backwards.by_ref().take(16 * JOB));
        progress.advance(cases.len() as u64)?;
        if cases.is_empty() {
            break;
        }
        // How a wait divides does not depend on what it has inherited, so that part runs in parallel.
        let divide = |cases: &[Case]| {
            let mut divider = Divider::new(run, tables);
            (cases.iter().map(|&case| divider.divide(case)).collect::<Vec<_>>(), divider.delays)
        };
        let divided: Vec<_> = cases.par_chunks(JOB).map(divide).collect();
        for (cases, (shares, delays)) in cases.chunks(JOB).zip(&divided) {
            cases
                .iter()
                .zip(shares)
                .for_each(|(case, shares)| ledger.charge(case, shares, &delays[shares.delays.clone()]));
        }
    }
    let mut causes: Vec<_> = ledger.causes.into_values().collect();
    let (threads, functions) = (&run.definitions.threads, &run.definitions.functions);
    causes.sort_by_key(|cause| {
        (
            std::cmp::Reverse(cause.cost()),
            threads[cause.thread.index()].rank,
            &functions[cause.phase.function.index()].name,
            cause.worst.0.start,
        )
    });
    Ok(causes)
}
