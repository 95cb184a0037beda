//! Gathers the members of collective operations: from the index's sums if those can answer, and else by scanning.

use std::ops::Range;

use rayon::prelude::*;

use super::headings::Keys;
use super::matrix::Gatherer;
use super::{JOB_EVENTS, TrafficDetail, TrafficFigures, TrafficGrouping, TrafficProfile, pieces};
use crate::index::{CollectiveTotals, OperationList};
use crate::model::{Cancelled, FunctionId, Participation, Progress};
use crate::query::{ProcessGroupId, Sieve, Trace};

struct Gathering<'a> {
    request: &'a TrafficProfile,
    keys: [Keys<'a>; 2],
    splits_ranks: bool,
    /// Whether a member's rank, function, duration and bytes are not enough to place it.
    needs_more: bool,
}

pub(super) fn gather(
    request: &TrafficProfile,
    trace: &Trace,
    progress: &Progress,
) -> Result<Gatherer, Cancelled> {
    let keys = request.axes.each_ref().map(|axis| Keys::new(axis, &trace.catalog, &request.scope));
    let splits_ranks = request.splits_ranks(&trace.catalog);
    let needs_more = splits_ranks
        || request.groups_by(|by| matches!(by, TrafficGrouping::Communicator | TrafficGrouping::Root));
    let gathering = Gathering { request, keys, splits_ranks, needs_more };
    let collectives = trace.index.collectives();
    if !needs_more
        && request.detail < TrafficDetail::Extremes
        && let Some(summed) = gathering.sum(&collectives.totals(request.window))
    {
        return Ok(summed);
    }

    let length = (JOB_EVENTS / u64::from(trace.catalog.definitions.rank_count().max(1))).max(1);
    let lists = collectives.within(request.window);
    let jobs: Vec<_> =
        lists.flat_map(|(list, rows)| pieces(rows, length).map(move |rows| (list, rows))).collect();
    progress.begin("Scanning collective operations", 0.0..1.0, jobs.len() as u64);
    let scan = |mut gatherer, (list, rows)| {
        gathering.scan(list, rows, &mut gatherer);
        progress.advance(1).map(|()| gatherer)
    };
    let empty = || Gatherer::new(&request.axes);
    jobs.into_par_iter().try_fold(empty, scan).try_reduce(empty, |a, b| Ok(a.join(b)))
}

impl Gathering<'_> {
    /// `None` if the filter or the tag asks for more than rank and function.
    fn sum(&self, totals: &[CollectiveTotals]) -> Option<Gatherer> {
        let (scope, mut gatherer) = (&self.request.scope, Gatherer::new(&self.request.axes));
        for it in totals {
            let verdict = |sieve: &Sieve| sieve.collective_verdict(Some(it.function), Some(it.rank));
            if let Some(group) = scope.processes.of_rank(it.rank)
                && let Some(keys) = self.keys_of(group, it.function, None)
                && verdict(&scope.filter)?
            {
                gatherer.cell(keys).absorb(&TrafficFigures {
                    count: it.count,
                    tagged: if scope.tag.as_ref().map_or(Some(false), verdict)? { it.count } else { 0 },
                    total_time: it.total_time,
                    bytes_sent: it.bytes_sent,
                    bytes_received: it.bytes_received,
                    ..TrafficFigures::default()
                });
            }
        }
        Some(gatherer)
    }

    fn scan(&self, list: OperationList, operations: Range<u64>, gatherer: &mut Gatherer) {
        let TrafficProfile { scope, detail, .. } = self.request;
        let mut sieves = [&scope.filter].into_iter().chain(&scope.tag);
        let whole = self.needs_more || sieves.any(|sieve| sieve.collective_verdict(None, None).is_none());
        list.scan_members(operations, whole, |member| {
            let (posted, completed) = (member.operation.posted, member.operation.completed);
            let group = match self.splits_ranks {
                true => scope.processes.of_thread(posted.thread),
                false => scope.processes.of_rank(member.rank),
            };
            if let Some(keys) = group.and_then(|group| self.keys_of(group, member.function, Some(member)))
                && scope.filter.keeps_participation(member)
            {
                let tagged = scope.tag.as_ref().is_some_and(|tag| tag.keeps_participation(member));
                let bytes = [member.bytes_sent, member.bytes_received];
                gatherer.cell(keys).add(Some(completed.time - posted.time), bytes, tagged, *detail);
            }
        });
    }

    /// `None` outside the rows and columns that are asked for.
    #[inline]
    fn keys_of(
        &self,
        group: ProcessGroupId,
        function: FunctionId,
        member: Option<&Participation>,
    ) -> Option<[u64; 2]> {
        let key = |keys: &Keys| {
            keys.if_shown(match keys.by {
                TrafficGrouping::Process => group.0.into(),
                TrafficGrouping::Operation => keys.by_id[function.index()],
                TrafficGrouping::Communicator => keys.by_id[member?.collective.communicator.index()],
                TrafficGrouping::Root => member?.root.map_or(keys.named, |root| {
                    self.request.scope.processes.of_rank(root).map_or(keys.named + 1, |group| group.0.into())
                }),
                _ => 0,
            })
        };
        Some([key(&self.keys[0])?, key(&self.keys[1])?])
    }
}
