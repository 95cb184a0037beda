//! Finds the greatest event of each column, reading only the [leaves](super::digests) that may hold one.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::Slots;
use super::digests::{Digests, Piece, length};
use super::peaks::{Peak, PeakEvent, Top};
use crate::model::{Cancelled, Progress, Time};

/// An event's value and start. The greater one wins.
type Score = (f64, Reverse<Time>);

const NO_EVENT: Score = (f64::NEG_INFINITY, Reverse(Time::ZERO));

impl<E> Top<E> {
    fn score(&self) -> Score {
        (self.value, Reverse(self.time))
    }
}

/// What a scan has found in one column so far.
#[derive(Clone)]
pub(super) struct Contest<E> {
    events: u64,
    top: Option<Top<E>>,
    tagged: Option<Top<E>>,
}

impl<E: Copy + Ord> Contest<E> {
    pub const EMPTY: Self = Self { events: 0, top: None, tagged: None };

    /// Whether an event at `time` that is at most `value` could change the outcome.
    #[inline]
    pub fn is_open_to(&self, value: f64, time: Time, may_be_tagged: bool) -> bool {
        let may_beat =
            |held: &Option<Top<E>>| held.as_ref().is_none_or(|it| (value, Reverse(time)) >= it.score());
        self.events < 2 || may_beat(&self.top) || may_be_tagged && may_beat(&self.tagged)
    }

    #[inline]
    pub fn add(&mut self, top: Top<E>, is_tagged: bool) {
        self.absorb(Self { events: 1, top: Some(top), tagged: is_tagged.then_some(top) });
    }

    /// Counts all that `members` has seen as one event.
    pub fn add_as_one(&mut self, members: Self) {
        self.absorb(Self { events: members.events.min(1), ..members });
    }

    fn absorb(&mut self, other: Self) {
        // The event settles ties, so that the order of the scan plays no part.
        let rank = |top: &Top<E>| (top.score(), Reverse(top.event));
        self.events += other.events;
        for (held, rival) in [(&mut self.top, other.top), (&mut self.tagged, other.tagged)] {
            if rival.as_ref().map(rank) > held.as_ref().map(rank) {
                *held = rival;
            }
        }
    }
}

/// A list of events in the order of their starts.
pub(super) trait Entrants: Sync {
    type Event: Copy + Ord + Send;

    fn start_of(&self, row: u64) -> Time;

    /// Enters the events of `rows`, which begin in the window of `slots`, each in the contest of its slot.
    fn enter(&self, rows: Range<u64>, slots: Slots, contests: &mut [Contest<Self::Event>]);
}

/// The digest of a leaf.
pub(super) struct Best {
    /// When its first and its last row begin.
    starts: [Time; 2],
    /// Of all its events, and of the tagged ones.
    scores: [Score; 2],
}

impl Best {
    fn of<L: Entrants>(list: &L, rows: Range<u64>) -> Self {
        let mut contest = [Contest::EMPTY];
        list.enter(rows.clone(), Slots::WHOLE, &mut contest);
        Self {
            starts: [rows.start, rows.end - 1].map(|row| list.start_of(row)),
            scores: [contest[0].top, contest[0].tagged].map(|top| top.map_or(NO_EVENT, |it| it.score())),
        }
    }

    #[inline]
    fn matters(&self, slots: Slots, floors: &[Floor]) -> bool {
        let [first, last] = self.starts;
        let touched = slots.of(first.max(slots.window.start))..=slots.of(last.min(slots.last_time()));
        let matters_in = |slot: usize| {
            let (floor, earliest) = (&floors[slot], Reverse(first.max(slots.start_of(slot))));
            let may_beat = |kind: usize| {
                self.scores[kind] != NO_EVENT && (self.scores[kind].0, earliest) >= floor.scores[kind]
            };
            floor.events < 2 || may_beat(0) || may_beat(1)
        };
        self.scores[0] != NO_EVENT && touched.into_iter().any(matters_in)
    }
}

/// What the digests alone tell of a column: it has at least so many events, and ones this great.
#[derive(Clone, Copy)]
struct Floor {
    events: u64,
    scores: [Score; 2],
}

impl Floor {
    const EMPTY: Self = Self { events: 0, scores: [NO_EVENT; 2] };

    #[inline]
    fn raise(&mut self, kind: usize, score: Score) {
        if score > self.scores[kind] {
            self.scores[kind] = score;
        }
    }

    fn absorb(&mut self, other: Self) {
        self.events += other.events;
        other.scores.into_iter().enumerate().for_each(|(kind, score)| self.raise(kind, score));
    }
}

/// Runs `work` on each of `tasks` with a state for each column, and joins those states.
fn by_column<T: Sync, S: Clone + Send>(
    tasks: &[T],
    empty: impl Fn() -> Vec<S> + Sync + Send,
    work: impl Fn(&T, &mut [S]) -> Result<(), Cancelled> + Sync,
    absorb: impl Fn(&mut S, S) + Sync,
) -> Result<Vec<S>, Cancelled> {
    // Each part costs a state for each column, so they are few.
    let parts =
        tasks.par_chunks(tasks.len().div_ceil(4 * rayon::current_num_threads()).max(1)).map(|tasks| {
            let mut states = empty();
            tasks.iter().try_for_each(|task| work(task, &mut states)).map(|()| states)
        });
    let joined = parts.try_reduce_with(|mut states, more| {
        states.iter_mut().zip(more).for_each(|(state, more)| absorb(state, more));
        Ok(states)
    });
    Ok(joined.transpose()?.unwrap_or_else(empty))
}

pub(super) fn peaks<L: Entrants>(
    (stage, progress): (&'static str, &Progress),
    slots: Slots,
    pieces: &[(L, Piece)],
    digests: &Digests<Best>,
    describe: impl Fn(L::Event) -> PeakEvent,
) -> Result<Vec<Peak>, Cancelled> {
    let digests_of = |(list, piece): &(L, Piece)| digests.of(piece, |rows| Best::of(list, rows));
    let rows = pieces.iter().map(|(_, piece)| length(&piece.wanted)).sum();

    progress.begin(stage, 0.0..0.9, rows);
    let raise = |task @ (_, piece): &(L, Piece), floors: &mut [Floor]| {
        let digests = digests_of(task);
        for (best, ..) in digests.iter().flat_map(|digests| piece.leaves(digests)) {
            for (kind, score @ (_, Reverse(time))) in best.scores.into_iter().enumerate() {
                if score != NO_EVENT && slots.window.contains(time) {
                    let floor = &mut floors[slots.of(time)];
                    floor.events += u64::from(kind == 0);
                    floor.raise(kind, score);
                }
            }
        }
        progress.advance(length(&piece.wanted))
    };
    let floors = by_column(pieces, || vec![Floor::EMPTY; slots.count], raise, Floor::absorb)?;

    progress.begin(stage, 0.9..1.0, rows);
    let scan = |task @ (list, piece): &(L, Piece), contests: &mut [Contest<L::Event>]| {
        match digests_of(task) {
            None => list.enter(piece.wanted.clone(), slots, contests),
            Some(digests) => (piece.leaves(&digests).filter(|(best, ..)| best.matters(slots, &floors)))
                .for_each(|(_, rows, _)| list.enter(rows, slots, contests)),
        }
        progress.advance(length(&piece.wanted))
    };
    let contests = by_column(pieces, || vec![Contest::EMPTY; slots.count], scan, Contest::absorb)?;

    let described = |Top { value, time, event }| Top { value, time, event: describe(event) };
    let peak = |(slot, (contest, floor)): (usize, (Contest<L::Event>, Floor))| {
        let (top, tagged) = (described(contest.top?), contest.tagged.map(described));
        Some(Peak { span: slots.span(slot), is_multiple: contest.events.max(floor.events) > 1, top, tagged })
    };
    Ok(contests.into_iter().zip(floors).enumerate().filter_map(peak).collect())
}
