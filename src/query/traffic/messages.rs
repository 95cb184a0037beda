//! Gathers messages: from the index's sums for each sender where those can answer, and else by scanning.

use std::ops::Range;

use rayon::prelude::*;

use super::headings::{Keys, size_class};
use super::matrix::Gatherer;
use super::{JOB_EVENTS, TrafficDetail, TrafficFigures, TrafficGrouping, TrafficProfile, pieces};
use crate::index::{MessageFields, MessageList};
use crate::model::{Cancelled, Direction, Message, Moment, Progress, Rank};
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
    let empty = || Gatherer::new(&request.axes);
    let all = (0..trace.catalog.definitions.rank_count()).map(Rank);
    let (mut summed, mut senders) =
        (empty(), all.filter(|&rank| gathering.may_show(rank)).collect::<Vec<_>>());

    if request.detail < TrafficDetail::Extremes
        && !gathering.splits_ranks
        && !request.groups_by(|by| !matches!(by, Sender | Receiver | Pair | All))
    {
        if senders.len() > MANY_SENDERS {
            progress.begin("Summing messages", 0.0..1.0, senders.len() as u64);
        }
        let sum = |(mut gatherer, mut left): (Gatherer, Vec<Rank>), &sender: &Rank| {
            left.extend(gathering.sum(sender, &mut gatherer).is_none().then_some(sender));
            progress.advance(1).map(|()| (gatherer, left))
        };
        let start = || (empty(), Vec::new());
        (summed, senders) = (senders.par_iter().try_fold(start, sum))
            .try_reduce(start, |a, b| Ok((a.0.join(b.0), [a.1, b.1].concat())))?;
    }

    let jobs_of = |&sender: &Rank| {
        let lists = trace.index.sent_by(sender).within(request.window);
        lists.flat_map(move |(list, rows)| pieces(rows, JOB_EVENTS).map(move |rows| (sender, list, rows)))
    };
    let jobs: Vec<_> = senders.par_iter().flat_map_iter(jobs_of).collect();
    if !jobs.is_empty() {
        progress.begin("Scanning messages", 0.0..1.0, jobs.iter().map(|job| job.2.end - job.2.start).sum());
    }
    let scan = |mut gatherer, (sender, list, rows): (Rank, MessageList, Range<u64>)| {
        gathering.scan(sender, list, rows.clone(), &mut gatherer);
        progress.advance(rows.end - rows.start).map(|()| gatherer)
    };
    Ok(summed.join(jobs.into_par_iter().try_fold(empty, scan).try_reduce(empty, |a, b| Ok(a.join(b)))?))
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

    /// `None`, with nothing added, if the sender has to be scanned.
    fn sum(&self, sender: Rank, gatherer: &mut Gatherer) -> Option<()> {
        let TrafficProfile { scope, window, detail, .. } = self.request;
        let mut cells = Vec::new();
        for pair in self.trace.index.sent_by(sender).totals(*window) {
            let groups = scope.processes.of_rank(sender).zip(scope.processes.of_rank(pair.receiver));
            let Some(keys) = groups.and_then(|groups| self.keys_of(groups.into(), None)) else { continue };
            let verdict = |sieve: &Sieve| sieve.matched_message_verdict(sender, Some(pair.receiver));
            if !verdict(&scope.filter)? {
                continue;
            }
            if pair.one_ended > 0 && *detail > TrafficDetail::Sums {
                return None;
            }
            let figures = TrafficFigures {
                count: pair.count,
                one_ended: pair.one_ended,
                tagged: if scope.tag.as_ref().map_or(Some(false), verdict)? { pair.count } else { 0 },
                total_time: pair.total_time,
                bytes_sent: pair.bytes,
                ..TrafficFigures::default()
            };
            cells.push((keys, figures));
        }
        cells.iter().for_each(|(keys, figures)| gatherer.cell(*keys).absorb(figures));
        Some(())
    }

    fn scan(&self, sender: Rank, list: MessageList, rows: Range<u64>, gatherer: &mut Gatherer) {
        use TrafficGrouping::*;
        let (request, scope) = (self.request, &self.request.scope);
        let judge = |sieve| (sieve, Sieve::matched_message_verdict(sieve, sender, None));
        let (filter, tag) = (judge(&scope.filter), scope.tag.as_ref().map(judge));
        let open = || [Some(filter), tag].into_iter().flatten().filter(|(_, verdict)| verdict.is_none());
        let fields = MessageFields {
            envelope: open().count() > 0 || request.groups_by(|by| matches!(by, Tag | Communicator)),
            ends: self.splits_ranks
                || open().any(|(sieve, _)| sieve.looks_at_message_ends())
                || request.groups_by(TrafficGrouping::is_by_function),
        };
        let group = |rank, moment: Option<Moment>| match moment.filter(|_| self.splits_ranks) {
            Some(moment) => scope.processes.of_thread(moment.thread),
            None => scope.processes.of_rank(rank),
        };
        list.scan(sender, rows, fields, |message| {
            let passes = |(sieve, verdict): (&Sieve, Option<bool>)| {
                verdict.unwrap_or_else(|| sieve.keeps_message(self.trace, message))
            };
            if !message.unmatched
                && let Some(from) = group(sender, message.departure())
                && let Some(to) = group(message.envelope.receiver, message.arrival())
                && passes(filter)
                && let Some(keys) = self.keys_of([from, to], Some(message))
            {
                let tagged = tag.is_some_and(passes);
                gatherer.cell(keys).add(message.duration(), [message.bytes, 0], tagged, request.detail);
            }
        });
    }

    /// `None` outside the rows and columns that are asked for.
    #[inline]
    fn keys_of(&self, groups: [ProcessGroupId; 2], message: Option<&Message>) -> Option<[u64; 2]> {
        let [from, to] = groups.map(|group| u64::from(group.0));
        let key = |keys: &Keys| {
            let function = |message, direction| {
                function_at_end(self.trace, message, direction)
                    .map_or(keys.named, |id| keys.by_id[id.index()])
            };
            keys.if_shown(match keys.by {
                TrafficGrouping::Sender => from,
                TrafficGrouping::Receiver => to,
                TrafficGrouping::Pair => from * keys.named + to,
                TrafficGrouping::Tag => message?.envelope.tag.into(),
                TrafficGrouping::Communicator => keys.by_id[message?.envelope.communicator.index()],
                TrafficGrouping::Volume => message?.bytes,
                TrafficGrouping::SizeClass => size_class(message?.bytes),
                TrafficGrouping::SendingFunction => function(message?, Direction::Send),
                TrafficGrouping::ReceivingFunction => function(message?, Direction::Receive),
                _ => 0,
            })
        };
        Some([key(&self.keys[0])?, key(&self.keys[1])?])
    }
}
