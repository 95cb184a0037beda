//! Divides one wait between the latecomer's delays and its own waiting.
//!
//! After Böhme, Geimer, Wolf and Arnold, "Identifying the root causes of wait states in large-scale parallel
//! applications", ICPP 2010.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::activity::{Activity, Phase};
use super::cache::Tables;
use super::finder::{Finder, Run};
use super::waits::{Wait, Waits};
use crate::model::{Nanos, ThreadId, Time, TimeSpan};

/// A phase that took the latecomer longer than it took the thread that waits.
#[derive(Clone, Copy)]
pub(super) struct Delay {
    pub phase: Phase,
    pub own: Nanos,
    pub others: Nanos,
}

impl Delay {
    pub fn excess(&self) -> Nanos {
        self.own - self.others
    }
}

/// A wait, clipped to the window, and where it stands among the others.
#[derive(Clone, Copy)]
pub(super) struct Case {
    pub thread: ThreadId,
    pub number: u64,
    pub wait: Wait,
    /// How many of the latecomer's waits may share the blame.
    pub earlier: u64,
}

pub(super) struct Shares {
    /// When the two threads were last in step.
    pub since: Time,
    /// The sum of all delays, and the latecomer's own waiting, from then on.
    pub delayed: Nanos,
    pub waited: Nanos,
    /// The largest delays, in [`Divider::delays`].
    pub delays: Range<usize>,
}

pub(super) struct Divider<'a> {
    run: &'a Run<'a>,
    tables: &'a Tables<'a>,
    finder: Finder<'a>,
    waits: FxHashMap<ThreadId, Waits<'a>>,
    late: Activity,
    early: Activity,
    pub delays: Vec<Delay>,
}

/// Beyond this many waits, their sums serve.
const MOST_READ: u64 = 32;

impl<'a> Divider<'a> {
    pub fn new(run: &'a Run<'a>, tables: &'a Tables<'a>) -> Self {
        let (late, early) = Default::default();
        Self {
            run,
            tables,
            finder: Finder::new(run),
            waits: FxHashMap::default(),
            late,
            early,
            delays: Vec::new(),
        }
    }

    pub fn divide(&mut self, Case { thread, number, wait, earlier }: Case) -> Shares {
        const MOST_DELAYS: usize = 16;
        let (run, first) = (self.run, self.delays.len());
        self.late.0.clear();
        self.early.0.clear();

        let waits = self.waits.entry(wait.latecomer).or_insert_with(|| self.tables.waits(wait.latecomer));
        let mut span = TimeSpan::new(wait.since, wait.span.end);
        // The two were in step, too, when the latecomer last waited for this thread.
        let met = |other: &Wait| other.latecomer == thread && other.span.end <= wait.span.start;
        let waited = take_off_waits(run, waits, earlier, &mut span, met, &mut self.late);
        if let Some((calls, row)) = self.finder.of(wait.latecomer).zip(wait.rows.1) {
            self.late.add(run, calls, row, span);
        }
        self.late.settle();

        let mut own_span = TimeSpan::new(span.start, wait.span.start);
        if let Some(calls) = self.finder.of(thread).filter(|_| !own_span.is_empty()) {
            let waits = self.waits.entry(thread).or_insert_with(|| self.tables.waits(thread));
            take_off_waits(run, waits, number, &mut own_span, |_| false, &mut self.early);
            self.early.add(run, calls, wait.rows.0, own_span);
            self.early.settle();
        }

        for phases in self.late.0.chunk_by(|a, b| a.0.function == b.0.function) {
            // The same code often leads to a send on one rank and to a receive on another. So functions are
            // compared whole, and their phases only tell where the excess lies.
            let whole: Nanos = phases.iter().map(|&(_, time)| time.max(Nanos::ZERO)).sum();
            let net = whole - self.early.time_in_function(phases[0].0.function);
            if net > Nanos::ZERO {
                let excess =
                    |&(phase, own): &(Phase, Nanos)| (own - self.early.time_in(phase)).max(Nanos::ZERO);
                let share = net.share_of(phases.iter().map(excess).sum());
                let delays = phases.iter().map(|it| Delay {
                    phase: it.0,
                    own: it.1,
                    others: it.1 - Nanos((excess(it).0 as f64 * share).ceil() as i64),
                });
                self.delays.extend(delays.filter(|delay| delay.excess() > Nanos::ZERO));
            }
        }
        let delayed = self.delays[first..].iter().map(Delay::excess).sum();
        if self.delays.len() > first + MOST_DELAYS {
            self.delays[first..]
                .sort_unstable_by_key(|delay| (std::cmp::Reverse(delay.excess()), delay.phase));
            self.delays.truncate(first + MOST_DELAYS);
        }
        Shares { since: span.start, delayed, waited, delays: first..self.delays.len() }
    }
}

/// Takes the first `count` waits, as far as they lie in `span`, off `activity`, and returns their time. The span's
/// start moves up to the end of the latest wait that `stops`.
#[inline]
fn take_off_waits(
    run: &Run,
    waits: &mut Waits,
    count: u64,
    span: &mut TimeSpan,
    stops: impl Fn(&Wait) -> bool,
    activity: &mut Activity,
) -> Nanos {
    let (mut total, unread) = (Nanos::ZERO, count.saturating_sub(MOST_READ));
    for number in (unread..count).rev() {
        if waits.end_of(number) <= span.start {
            return total;
        }
        let wait = waits.get(number);
        if stops(&wait) {
            span.start = wait.span.end;
            return total;
        }
        let time = wait.span.clip(*span).length();
        activity.take_off(run, wait.path, time);
        total += time;
    }
    if unread > 0 {
        let first = waits.ended_by(span.start).min(unread);
        for (path, _, time, _) in waits.totals(first..unread, *span) {
            activity.take_off(run, path, time);
            total += time;
        }
    }
    total
}
