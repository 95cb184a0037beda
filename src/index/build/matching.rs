//! Pairs message halves by MPI's ordering rule: the nth send with an envelope meets the nth receive posted
//! that got that envelope. No time of one rank is ever compared with a time of another.

use rayon::prelude::*;

use super::doubts::Place;
use super::ingest::Ingested;
use super::links::{self, MessageRuns, MessageSorter, PROGRESS_STEP};
use super::rank_ranges::RankRanges;
use crate::index::BuildError;
use crate::index::rows::{envelope_from_columns, operation_from_columns, operation_to_columns};
use crate::index::store::{Merge, Runs, Shard, ShardWriter, Sorter};
use crate::model::{
    CallHint, Cancelled, CommunicatorId, Envelope, Half, HalfContent, IdMap, Message, MessageEnd, Progress,
    Time,
};

/// The envelope, the time of posting, the order, the rest of the operation, bytes, and the number unrecorded.
const HALF_COLUMNS: usize = 11;
type HalfRow = [u64; HALF_COLUMNS];
pub type HalfSorter<'a> = Sorter<'a, HALF_COLUMNS, 6>;
pub type HalfRuns = Runs<HALF_COLUMNS, 6>;

#[inline(always)]
pub fn half_to_row(half: &Half) -> HalfRow {
    let Envelope { sender, receiver, communicator, tag } = half.envelope;
    let (sender, receiver, communicator) = (sender.0.into(), receiver.0.into(), communicator.0.into());
    let [posted, a, b, c] = operation_to_columns(half.operation);
    let (amount, unrecorded) = match half.content {
        HalfContent::Bytes(bytes) => (bytes, 0),
        HalfContent::Unrecorded(count) => (count, 1),
    };
    [sender, receiver, communicator, tag.into(), posted, half.order, a, b, c, amount, unrecorded]
}

pub fn translate(row: HalfRow, ids: &IdMap) -> HalfRow {
    let [sender, receiver, communicator, tag, posted, order, a, b, c, amount, unrecorded] = row;
    let communicator = ids.communicator(CommunicatorId(communicator as u32)).0.into();
    let [posted, a, b, c] = operation_to_columns(ids.operation(operation_from_columns([posted, a, b, c])));
    [sender, receiver, communicator, tag, posted, order, a, b, c, amount, unrecorded]
}

/// The half's end and bytes, unless it stands for unrecorded ones.
#[inline(always)]
fn recorded(row: &HalfRow) -> Option<(MessageEnd, u64)> {
    let [.., posted, _, a, b, c, bytes, unrecorded] = *row;
    let end = MessageEnd { operation: operation_from_columns([posted, a, b, c]), hint: CallHint::default() };
    if unrecorded == 0 { Some((end, bytes)) } else { None }
}

type EnvelopeColumns = [u64; 4];

#[inline(always)]
fn envelope_of(row: &HalfRow) -> EnvelopeColumns {
    [row[0], row[1], row[2], row[3]]
}

#[inline(always)]
fn has_envelope(row: &HalfRow, envelope: EnvelopeColumns) -> bool {
    (0..4).all(|column| row[column] == envelope[column])
}

/// How many halves a row stands for.
#[inline(always)]
fn count_of(&[.., amount, unrecorded]: &HalfRow) -> u64 {
    if unrecorded == 0 { 1 } else { amount }
}

/// The sends or the receives, ordered by envelope and then by posting.
struct Side<'a> {
    rows: Merge<'a, HALF_COLUMNS, 6>,
    /// How many of the unrecorded halves that the next row stands for are paired already.
    used: u64,
}

impl Side<'_> {
    #[inline(always)]
    fn next_with(&self, envelope: EnvelopeColumns) -> Option<&HalfRow> {
        self.rows.peek().filter(|row| has_envelope(row, envelope))
    }

    /// Takes `count` of the `left` halves that the next row still stands for.
    #[inline(always)]
    fn advance(&mut self, count: u64, left: u64) {
        if count < left {
            self.used += count;
        } else {
            self.used = 0;
            self.rows.advance();
        }
    }

    /// Passes everything up to the end of `envelope`, and returns how many halves that has. `None` if some are
    /// unrecorded, since those may stand for a receive that never got its message.
    fn count(&mut self, envelope: EnvelopeColumns) -> Option<u64> {
        let mut count = Some(0);
        while let Some(row) = self.rows.peek().filter(|row| envelope_of(row) <= envelope) {
            if envelope_of(row) == envelope {
                count = recorded(row).and(count).map(|count| count + 1);
            }
            self.rows.advance();
        }
        count
    }
}

pub fn match_all(
    read: &Ingested,
    runs: &Shard,
    jobs: RankRanges,
    scratch: &ShardWriter,
    progress: &Progress,
) -> Result<MessageRuns, BuildError> {
    let job = |job: usize| {
        let senders = jobs.range(job);
        let sides = || {
            [&read.sends, &read.receives].map(|halves| Side {
                rows: halves.merge(runs, senders.start.into()..senders.end.into()),
                used: 0,
            })
        };
        let mut matcher = Matcher { sides: sides(), out: Sorter::new(scratch), done: 0, progress };
        // Runs ahead to count, and only where there is a doubt.
        let mut scouts = None;
        while let Some(envelope) =
            matcher.sides.iter().filter_map(|side| side.rows.peek().map(envelope_of)).min()
        {
            let horizons = read.doubts.horizons(envelope_from_columns(envelope), || {
                let [sends, receives] = scouts.get_or_insert_with(sides);
                sends.count(envelope).is_some_and(|sent| receives.count(envelope) == Some(sent))
            });
            matcher.pair_all(envelope, horizons)?;
        }
        Ok(matcher.out.finish()?)
    };
    (0..jobs.count()).into_par_iter().map(job).try_reduce(MessageRuns::default, |mut all, more| {
        all.absorb(more);
        Ok(all)
    })
}

struct Matcher<'a> {
    /// Sends, then receives.
    sides: [Side<'a>; 2],
    out: MessageSorter<'a>,
    done: u64,
    progress: &'a Progress,
}

impl Matcher<'_> {
    /// Makes messages of all halves with that envelope.
    fn pair_all(&mut self, columns: EnvelopeColumns, horizons: [Option<Place>; 2]) -> Result<(), BuildError> {
        let envelope = envelope_from_columns(columns);
        let is_beyond = |row: &HalfRow, horizon: Option<Place>| {
            horizon.is_some_and(|horizon| (Time(row[4] as i64), row[5]) > horizon)
        };
        loop {
            if horizons == [None; 2] && self.pair_recorded(columns)? {
                continue;
            }
            let [sends, receives] = &mut self.sides;
            // The halves that go into the message, and whether the program is to blame for a missing one.
            let (send, receive, unmatched) = match (sends.next_with(columns), receives.next_with(columns)) {
                (None, None) => return Ok(()),
                (Some(send), _) if is_beyond(send, horizons[0]) => (Some(send), None, false),
                (_, Some(receive)) if is_beyond(receive, horizons[1]) => (None, Some(receive), false),
                (send, None) => (send, None, horizons[1].is_none()),
                (None, receive) => (None, receive, horizons[0].is_none()),
                (send, receive) => (send, receive, false),
            };
            let left = [
                send.map(|row| count_of(row) - sends.used),
                receive.map(|row| count_of(row) - receives.used),
            ];
            let count = left[0].unwrap_or(u64::MAX).min(left[1].unwrap_or(u64::MAX));
            let (sent, received) = (send.and_then(recorded), receive.and_then(recorded));
            if let Some((_, bytes)) = sent.or(received).filter(|_| count > 0) {
                let (send, receive) = (sent.map(|(end, _)| end), received.map(|(end, _)| end));
                self.out.push(links::sortable(&Message { envelope, bytes, send, receive, unmatched }))?;
            }
            if let Some(left) = left[0] {
                sends.advance(count, left);
            }
            if let Some(left) = left[1] {
                receives.advance(count, left);
            }
            self.count(1)?;
        }
    }

    /// The usual case: pairs some halves as they come, while both are recorded. Returns whether there were any.
    fn pair_recorded(&mut self, columns: EnvelopeColumns) -> Result<bool, BuildError> {
        let (envelope, mut count) = (envelope_from_columns(columns), 0);
        for (send, receive) in self.sides[0].rows.peek_many().iter().zip(self.sides[1].rows.peek_many()) {
            let (Some((sent, bytes)), Some((received, _))) = (recorded(send), recorded(receive)) else {
                break;
            };
            if !has_envelope(send, columns) || !has_envelope(receive, columns) {
                break;
            }
            let message =
                Message { envelope, bytes, send: Some(sent), receive: Some(received), unmatched: false };
            self.out.push(links::sortable(&message))?;
            count += 1;
        }
        if count > 0 {
            self.sides.iter_mut().for_each(|side| side.rows.advance_by(count));
            self.count(count as u64)?;
        }
        Ok(count > 0)
    }

    fn count(&mut self, messages: u64) -> Result<(), Cancelled> {
        self.done += messages;
        if self.done >= PROGRESS_STEP {
            self.progress.advance(2 * std::mem::take(&mut self.done))
        } else {
            Ok(())
        }
    }
}
