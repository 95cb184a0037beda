//! Weaves what happened within calls, such as the ends of messages, into each thread's enters and leaves.

use std::io;
use std::iter::Peekable;
use std::ops::Range;
use std::path::Path;

use super::excerpt::{Change, Excerpt};
use super::sort::{Item, SORTING, Sorted, Source};
use crate::model::{Direction, FunctionId, Moment, ThreadId, Time, TimeClass};
use crate::query::{Call, call_of_moment};

/// A point among a thread's steps. The row tells apart the calls that touch one moment.
#[derive(Clone, Copy)]
pub struct Place {
    pub moment: Moment,
    row: u64,
    /// The MPI call that it lies in.
    pub call: Option<Call>,
}

impl Place {
    /// Before the enters and leaves of that moment.
    pub fn at(moment: Moment) -> Self {
        Self { moment, row: 0, call: None }
    }

    /// In the call that began (`Send`) or ended (`Receive`) an operation: the one that the window shows for it.
    pub fn of(excerpt: &Excerpt, moment: Moment, direction: Direction, hinted: Option<FunctionId>) -> Self {
        let call = call_of_moment(excerpt.trace, moment, direction, hinted);
        match call.filter(|call| excerpt.definitions[call.function].class == TimeClass::Mpi) {
            Some(call) => Self::within(call, moment.time, direction),
            None => Self::at(moment),
        }
    }

    /// As near to `time` as `call` allows; before (`Send`) or after (`Receive`) any calls that it makes then.
    pub fn within(call: Call, time: Time, direction: Direction) -> Self {
        let moment = Moment { thread: call.thread, time: time.clamp(call.span.start, call.span.end) };
        let row = if direction == Direction::Send { call.rows.0 } else { call.rows.1 - 1 };
        Self { moment, row, call: Some(call) }
    }
}

/// Something to write at a place. The format gives `kind` and `fields` their meaning.
#[derive(Clone, Copy)]
pub struct Mark {
    /// Orders the marks of one place; after it, `kind` does.
    pub order: [u64; 3],
    pub kind: u8,
    pub fields: [u64; 6],
}

/// The thread, the time, the row, and the mark.
type Row = [u64; 13];

/// Takes the marks that an item makes.
pub struct Marker<'a>(&'a mut Vec<Row>);

impl Marker<'_> {
    pub fn put(&mut self, Place { moment, row, .. }: Place, mark: Mark) {
        let ([a, b, c], [d, e, f, g, h, i]) = (mark.order, mark.fields);
        self.0.push([
            moment.thread.0.into(),
            moment.time.0 as u64,
            row,
            a,
            b,
            c,
            mark.kind.into(),
            d,
            e,
            f,
            g,
            h,
            i,
        ]);
    }
}

pub enum Event {
    Change(Change),
    Mark(Mark),
}

pub struct Marks(Sorted<13, 7>);

impl Marks {
    pub fn new(
        excerpt: &Excerpt,
        output: &Path,
        mark: impl Fn(Item, &mut Marker) + Sync,
    ) -> io::Result<Self> {
        let sorted =
            Sorted::new(excerpt, Source::all(excerpt), output, |item, rows| mark(item, &mut Marker(rows)))?;
        excerpt.progress.begin("Writing", SORTING..1.0, excerpt.turn_count() + sorted.count());
        Ok(Self(sorted))
    }

    pub fn weaver(&self, threads: &Range<u32>) -> Weaver<impl Iterator<Item = Row> + use<'_>> {
        Weaver(self.0.rows(threads).peekable())
    }
}

pub struct Weaver<I: Iterator>(Peekable<I>);

impl<I: Iterator<Item = Row>> Weaver<I> {
    /// Hands over a thread's events in order, with clamped times. Threads are to be taken one after the other.
    pub fn weave(
        &mut self,
        excerpt: &Excerpt,
        thread: ThreadId,
        mut take: impl FnMut(Time, Event) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut pace, thread_column) = (excerpt.pace()?, u64::from(thread.0));
        for turn in excerpt.turns(thread).map(Some).chain([None]) {
            let limit = turn.as_ref().map_or((u64::MAX, 0), |turn| (turn.time.0 as u64, turn.row));
            while let Some(row) = self.0.next_if(|row| row[0] == thread_column && (row[1], row[2]) < limit) {
                let [_, time, _, a, b, c, kind, fields @ ..] = row;
                let mark = Mark { order: [a, b, c], kind: kind as u8, fields };
                take(excerpt.clamp(Time(time as i64)), Event::Mark(mark))?;
                pace.step()?;
            }
            if let Some(turn) = turn {
                take(excerpt.clamp(turn.time), Event::Change(turn.change))?;
                pace.step()?;
            }
        }
        Ok(())
    }
}
