//! Gathers messages: from the index's sums for each sender where those can answer, and else by scanning.

use std::ops::Range;

use rayon::prelude::*;

use super::gatherer::{Event, Gatherer};
use super::headings::{Keys, size_class};
use super::scan::{self, Events};
use super::{TrafficDetail, TrafficGrouping, TrafficProfile};
use crate::index::{MessageList, SUMS, WITH_EXTREMES};
use crate::model::{Cancelled, Direction, Message, Moment, Progress, Rank, Time};
use crate::query::scope::function_at_end;
use crate::query::{ProcessGroupId, Sieve, Trace};

/// With more senders than this, even reading the sums may take long enough to be shown and cancelled.
const MANY_SENDERS: usize = 1024;

struct Gathering<'a> {
    request: &'a TrafficProfile,
    trace: &'a Trace,
    keys: [Keys<'a>; 2],
    splits_ranks: bool,
}

pub(super) fn gather(
    request: &TrafficProfile,
    trace: &Trace,
    progress: &Progress,
) -> Result<Gatherer, Cancelled> {
    use TrafficGrouping::*;
    let keys = request.axes.each_ref().map(|axis| Keys::new(axis, &trace.catalog, &request.scope));
    let gathering = Gathering { request, trace, keys, splits_ranks: request.splits_ranks(&trace.catalog) };
    let all = (0..trace.catalog.definitions.rank_count()).map(Rank);
    let is_by_pairs =
        !gathering.splits_ranks && !request.groups_by(|by| !matches!(by, Sender | Receiver | Pair | All));
    // This does not depend on the window, so that what a scan keeps is always of the same senders.
    let (summed, scanned): (Vec<_>, Vec<_>) =
        all.filter(|&rank| gathering.may_show(rank)).partition(|&sender| {
            let decides =
                |it: &Sieve| it.matched_message_verdict(sender, None).is_some() || !it.looks_beyond_pairs();
            is_by_pairs && request.scope.sieves().all(decides)
        });
    if summed.len() > MANY_SENDERS {
        progress.begin("Summing messages", 0.0..1.0, summed.len() as u64);
    }
    let sum = |mut gatherer, &sender: &Rank| {
        match request.detail {
            TrafficDetail::Sums => gathering.sum::<SUMS>(sender, &mut gatherer),
            TrafficDetail::Extremes => gathering.sum::<WITH_EXTREMES>(sender, &mut gatherer),
        }
        progress.advance(1).map(|()| gatherer)
    };
    let empty = || Gatherer::new(&request.axes, request.detail);
    // Each join copies cells, so there is one part for each thread.
    let senders = summed.par_iter().with_min_len(summed.len() / rayon::current_num_threads());
    let summed = senders.try_fold(empty, sum).try_reduce(empty, |a, b| Ok(a.join(b)))?;
    if scanned.is_empty() {
        return Ok(summed);
    }
    let lists_of = |sender| trace.index.sent_by(sender).lists().map(move |list| (sender, list));
    let lists: Vec<_> = scanned.into_iter().flat_map(lists_of).collect();
    Ok(summed.join(scan::gather(&gathering, &lists, (request, trace), progress)?))
}

impl Gathering<'_> {
    fn may_show(&self, sender: Rank) -> bool {
        let scope = &self.request.scope;
        let is_in_range = |ProcessGroupId(group)| {
            self.keys.iter().all(|keys| {
                let (group, range) = (u64::from(group), &keys.axis.keys);
                match keys.by {
                    TrafficGrouping::Sender => range.contains(&group),
                    TrafficGrouping::Pair => {
                        (range.start() / keys.named..=range.end() / keys.named).contains(&group)
                    }
                    _ => true,
                }
            })
        };
        let threads = self.trace.catalog.ranks[sender.index()].iter();
        scope.filter.matched_message_verdict(sender, None) != Some(false)
            && threads.filter_map(|&thread| scope.processes.of_thread(thread)).any(is_in_range)
    }

    fn sum<const N: usize>(&self, sender: Rank, gatherer: &mut Gatherer) {
        let TrafficProfile { scope, window, .. } = self.request;
        for (receiver, totals) in self.trace.index.sent_by(sender).totals::<N>(*window) {
            let passes = |sieve: &Sieve| {
                sieve.matched_message_verdict(sender, Some(receiver)).expect("the pair decides")
            };
            if let Some(groups) = scope.processes.of_rank(sender).zip(scope.processes.of_rank(receiver))
                && let Some(keys) = self.keys_of(groups.into(), None)
                && passes(&scope.filter)
            {
                gatherer.add(keys, totals, scope.tag.as_ref().is_some_and(passes));
            }
        }
    }

    /// `None` outside the rows and columns that are asked for.
    #[inline(always)]
    fn keys_of(&self, groups: [ProcessGroupId; 2], message: Option<Message>) -> Option<[u64; 2]> {
        Some([self.key(&self.keys[0], groups, message)?, self.key(&self.keys[1], groups, message)?])
    }

    #[inline(always)]
    fn key(&self, keys: &Keys, [from, to]: [ProcessGroupId; 2], message: Option<Message>) -> Option<u64> {
        let function = |message: Message, direction| {
            function_at_end(self.trace, &message, direction).map_or(keys.named, |id| keys.by_id[id.index()])
        };
        keys.if_shown(match keys.by {
            TrafficGrouping::Sender => from.0.into(),
            TrafficGrouping::Receiver => to.0.into(),
            TrafficGrouping::Pair => u64::from(from.0) * keys.named + u64::from(to.0),
            TrafficGrouping::Tag => message?.envelope.tag.into(),
            TrafficGrouping::Communicator => keys.by_id[message?.envelope.communicator.index()],
            TrafficGrouping::Volume => message?.bytes,
            TrafficGrouping::SizeClass => size_class(message?.bytes),
            TrafficGrouping::SendingFunction => function(message?, Direction::Send),
            TrafficGrouping::ReceivingFunction => function(message?, Direction::Receive),
            _ => 0,
        })
    }

    /// It takes a copy, so that the scan need lay a message out in memory only where the sieve looks at it.
    #[inline(always)]
    fn passes(&self, (sieve, verdict): (&Sieve, Option<bool>), message: Message) -> bool {
        match verdict {
            Some(verdict) => verdict,
            None => sieve.keeps_message(self.trace, &{ message }),
        }
    }
}

impl<'a> Events for Gathering<'a> {
    type List = (Rank, MessageList<'a>);
    const STAGE: &'static str = "Scanning messages";

    fn count((_, list): &Self::List) -> u64 {
        list.count()
    }

    fn first_from((_, list): &Self::List, rows: Range<u64>, time: Time) -> u64 {
        list.first_from(rows, time)
    }

    fn in_a_row(&self) -> u64 {
        1
    }

    fn scan(&self, &(sender, list): &Self::List, rows: Range<u64>, mut take: impl FnMut(Event)) {
        let scope = &self.request.scope;
        let judge = |sieve| (sieve, Sieve::matched_message_verdict(sieve, sender, None));
        let (filter, tag) = (judge(&scope.filter), scope.tag.as_ref().map(judge));
        let group =
            |rank, end: Option<Moment>| scope.processes.of_end(end.filter(|_| self.splits_ranks), rank);
        list.scan(rows, |message| {
            if !message.unmatched
                && let Some(from) = group(sender, message.departure())
                && let Some(to) = group(message.envelope.receiver, message.arrival())
                && self.passes(filter, message)
                && let Some(keys) = self.keys_of([from, to], Some(message))
            {
                let tagged = tag.is_some_and(|tag| self.passes(tag, message));
                take(Event { keys, time: message.duration(), bytes: [message.bytes, 0], tagged });
            }
        });
    }
}
