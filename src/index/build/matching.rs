//! Pairs message halves by MPI's ordering rule: the nth send with an envelope meets the nth receive posted
//! that got that envelope. No time of one rank is ever compared with a time of another.

use std::cmp::Ordering;
use std::io;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ingest::Ingested;
use super::links::{self, MessageRuns, MessageSorter, PROGRESS_STEP};
use crate::index::BuildError;
use crate::index::manifest::RankRanges;
use crate::index::rows::{envelope_from_columns, operation_from_columns, operation_to_columns};
use crate::index::store::{Merge, Runs, Shard, ShardWriter, Sorter};
use crate::model::{
    CallHint, CommunicatorId, Envelope, Half, HalfContent, IdMap, Message, MessageEnd, Progress, Time,
};

/// The envelope, the time of posting, the order, the rest of the operation, bytes, and the number unrecorded.
const HALF_COLUMNS: usize = 11;
const SENDER: usize = 0;
const RECEIVER: usize = 1;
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

/// The sends or the receives, ordered by envelope and then by posting.
struct Side<'a> {
    rows: Merge<'a, HALF_COLUMNS, 6>,
    /// Which column holds the rank that posted these halves.
    own_rank: usize,
    /// How many of the unrecorded halves that the next row stands for are paired already.
    used: u64,
}

impl Side<'_> {
    /// How many halves the next row still stands for.
    #[inline]
    fn count(&self) -> u64 {
        match self.rows.peek() {
            Some(&[.., count, 1]) => count - self.used,
            _ => 1,
        }
    }

    #[inline]
    fn advance(&mut self, count: u64) {
        if count < self.count() {
            self.used += count;
        } else {
            self.used = 0;
            self.rows.advance();
        }
    }

    /// Whether the next half's place in the order is unknown, because its rank lost halves before it.
    #[inline]
    fn is_hidden(&self, silences: &Silences) -> bool {
        !silences.is_empty()
            && self.rows.peek().is_some_and(|row| {
                let since = silences.get(&row[self.own_rank]);
                recorded(row).zip(since).is_some_and(|((end, _), &since)| end.operation.posted.time > since)
            })
    }
}

/// By rank, since when.
type Silences = FxHashMap<u64, Time>;

pub fn match_all(
    read: &Ingested,
    runs: &Shard,
    jobs: RankRanges,
    scratch: &ShardWriter,
    progress: &Progress,
) -> Result<MessageRuns, BuildError> {
    let mut silences = Silences::default();
    for silence in &read.silences {
        let since = silences.entry(silence.rank.0.into()).or_insert(silence.since);
        *since = silence.since.min(*since);
    }
    let job = |job: usize| {
        let senders = jobs.range(job);
        let side = |halves: &HalfRuns, own_rank| Side {
            rows: halves.merge(runs, senders.start.into()..senders.end.into()),
            own_rank,
            used: 0,
        };
        let (mut sends, mut receives) = (side(&read.sends, SENDER), side(&read.receives, RECEIVER));
        let mut sorter = Sorter::new(scratch);
        for done in 1u64.. {
            if !pair_next(&mut sends, &mut receives, &silences, &mut sorter)? {
                break;
            }
            if done.is_multiple_of(PROGRESS_STEP) {
                progress.advance(2 * PROGRESS_STEP)?;
            }
        }
        Ok(sorter.finish()?)
    };
    (0..jobs.count()).into_par_iter().map(job).try_reduce(MessageRuns::default, |mut all, more| {
        all.absorb(more);
        Ok(all)
    })
}

/// Makes a message of the next half of one side or both. Returns whether there was any.
#[inline(always)]
fn pair_next(
    sends: &mut Side,
    receives: &mut Side,
    silences: &Silences,
    out: &mut MessageSorter,
) -> io::Result<bool> {
    let (send, receive) = (sends.rows.peek(), receives.rows.peek());
    let order = match (send, receive) {
        (Some(send), Some(receive)) => send[..4].cmp(&receive[..4]),
        _ => receive.is_some().cmp(&send.is_some()),
    };
    // The halves that go into the message, and the rank whose half should have.
    let (send, receive, lacking) = match order {
        _ if sends.is_hidden(silences) => (send, None, None),
        _ if receives.is_hidden(silences) => (None, receive, None),
        Ordering::Equal => (send, receive, None),
        Ordering::Less => (send, None, Some(RECEIVER)),
        Ordering::Greater => (None, receive, Some(SENDER)),
    };
    let Some(row) = send.or(receive) else { return Ok(false) };
    let (sent, received) = (send.and_then(recorded), receive.and_then(recorded));
    let count = send.map_or(u64::MAX, |_| sends.count()).min(receive.map_or(u64::MAX, |_| receives.count()));
    if let Some((_, bytes)) = sent.or(received).filter(|_| count > 0) {
        out.push(links::sortable(&Message {
            envelope: envelope_from_columns([row[0], row[1], row[2], row[3]]),
            bytes,
            send: sent.map(|(end, _)| end),
            receive: received.map(|(end, _)| end),
            unmatched: lacking.is_some_and(|rank| !silences.contains_key(&row[rank])),
        }))?;
    }
    let (used_send, used_receive) = (send.is_some(), receive.is_some());
    if used_send {
        sends.advance(count);
    }
    if used_receive {
        receives.advance(count);
    }
    Ok(true)
}
