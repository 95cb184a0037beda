//! Pairs message halves by MPI's ordering rule: the nth send with an envelope meets the nth receive posted
//! that got that envelope. No time of one rank is ever compared with a time of another.

use std::cmp::Ordering;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ingest::Ingested;
use super::links::{self, MessageRuns, PROGRESS_STEP};
use crate::index::BuildError;
use crate::index::manifest::RankRanges;
use crate::index::rows::{envelope_from_columns, operation_from_columns, operation_to_columns};
use crate::index::store::{Runs, Shard, ShardWriter, Sorter};
use crate::model::{CallHint, Envelope, Half, HalfContent, Message, MessageEnd, Progress, Rank, Time};

/// The envelope, the time of posting, the order, the rest of the operation, bytes, and the number unrecorded.
const HALF_COLUMNS: usize = 11;
pub type HalfSorter<'a> = Sorter<'a, HALF_COLUMNS, 6>;
pub type HalfRuns = Runs<HALF_COLUMNS, 6>;

#[inline]
pub fn half_to_row(half: &Half) -> [u64; HALF_COLUMNS] {
    let Envelope { sender, receiver, communicator, tag } = half.envelope;
    let [sender, receiver, communicator, tag] = [sender.0, receiver.0, communicator.0, tag].map(u64::from);
    let [posted, a, b, c] = operation_to_columns(half.operation);
    let (amount, unrecorded) = match half.content {
        HalfContent::Bytes(bytes) => (bytes, 0),
        HalfContent::Unrecorded(count) => (count, 1),
    };
    [sender, receiver, communicator, tag, posted, half.order, a, b, c, amount, unrecorded]
}

/// The next half of one side.
#[derive(Clone, Copy)]
struct Head {
    envelope: Envelope,
    /// The recorded end and its bytes.
    recorded: Option<(MessageEnd, u64)>,
    /// How many halves it still stands for.
    count: u64,
}

impl Head {
    #[inline]
    fn from_row(row: [u64; HALF_COLUMNS]) -> Self {
        let [sender, receiver, communicator, tag, posted, _, a, b, c, amount, unrecorded] = row;
        let envelope = envelope_from_columns([sender, receiver, communicator, tag]);
        let end =
            MessageEnd { operation: operation_from_columns([posted, a, b, c]), hint: CallHint::default() };
        match unrecorded {
            0 => Self { envelope, recorded: Some((end, amount)), count: 1 },
            _ => Self { envelope, recorded: None, count: amount },
        }
    }
}

struct Silences(FxHashMap<Rank, Time>);

impl Silences {
    /// Whether the half's place in the order is unknown, because `rank` lost halves before it.
    #[inline]
    fn hide(&self, rank: Rank, head: &Head) -> bool {
        self.0
            .get(&rank)
            .is_some_and(|&since| head.recorded.is_some_and(|(end, _)| end.operation.posted.time > since))
    }

    fn excuse(&self, rank: Rank) -> bool {
        self.0.contains_key(&rank)
    }
}

pub fn match_all(
    read: &Ingested,
    runs: &Shard,
    jobs: RankRanges,
    scratch: &ShardWriter,
    progress: &Progress,
) -> Result<MessageRuns, BuildError> {
    let mut silences = Silences(FxHashMap::default());
    for silence in &read.silences {
        let since = silences.0.entry(silence.rank).or_insert(silence.since);
        *since = silence.since.min(*since);
    }
    let job = |job: usize| {
        let senders = jobs.range(job);
        let heads = |halves: &HalfRuns| {
            let rows = halves.merge(runs, senders.start.into()..senders.end.into());
            rows.map(Head::from_row).filter(|head| head.count > 0)
        };
        let mut sorter = Sorter::new(scratch);
        for (done, message) in (1u64..).zip(pair(heads(&read.sends), heads(&read.receives), &silences)) {
            sorter.push(links::sortable(&message))?;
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

/// Both sides come ordered by envelope, then by posting.
fn pair(
    mut sends: impl Iterator<Item = Head>,
    mut receives: impl Iterator<Item = Head>,
    silences: &Silences,
) -> impl Iterator<Item = Message> {
    let (mut send, mut receive) = (sends.next(), receives.next());
    std::iter::from_fn(move || {
        loop {
            // Which sides go into the next message, and whether it is a fault that the other does not.
            let (sent, received, unmatched) = match (send, receive) {
                (None, None) => return None,
                (Some(s), _) if silences.hide(s.envelope.sender, &s) => (send, None, false),
                (_, Some(r)) if silences.hide(r.envelope.receiver, &r) => (None, receive, false),
                (Some(s), r) => match r.map_or(Ordering::Less, |r| s.envelope.cmp(&r.envelope)) {
                    Ordering::Equal => (send, receive, false),
                    Ordering::Less => (send, None, !silences.excuse(s.envelope.receiver)),
                    Ordering::Greater => {
                        (None, receive, !r.is_some_and(|r| silences.excuse(r.envelope.sender)))
                    }
                },
                (None, Some(r)) => (None, receive, !silences.excuse(r.envelope.sender)),
            };
            let used = sent.iter().chain(&received).map(|head| head.count).min()?;
            if sent.is_some() {
                advance(&mut send, used, &mut sends);
            }
            if received.is_some() {
                advance(&mut receive, used, &mut receives);
            }
            let envelope = sent.or(received)?.envelope;
            let (sent, received) =
                (sent.and_then(|head| head.recorded), received.and_then(|head| head.recorded));
            if let Some((_, bytes)) = sent.or(received) {
                let (send, receive) = (sent.map(|(end, _)| end), received.map(|(end, _)| end));
                return Some(Message { envelope, bytes, send, receive, unmatched });
            }
        }
    })
}

#[inline]
fn advance(head: &mut Option<Head>, used: u64, rest: &mut impl Iterator<Item = Head>) {
    match head {
        Some(head) if head.count > used => head.count -= used,
        _ => *head = rest.next(),
    }
}
