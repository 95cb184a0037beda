//! Gathers the members of collective operations: from the index's sums if those can answer, and else by scanning.

use std::ops::Range;

use super::gatherer::{Event, Gatherer};
use super::headings::Keys;
use super::scan::{self, Events};
use super::{TrafficDetail, TrafficGrouping, TrafficProfile};
use crate::index::{AllCollectives, OperationList, SUMS, WITH_EXTREMES};
use crate::model::{Cancelled, FunctionId, Participation, Progress, Time};
use crate::query::{ProcessGroupId, Sieve, Trace};

struct Gathering<'a> {
    request: &'a TrafficProfile,
    collectives: AllCollectives<'a>,
    keys: [Keys<'a>; 2],
    splits_ranks: bool,
}

pub(super) fn gather(
    request: &TrafficProfile,
    trace: &Trace,
    progress: &Progress,
) -> Result<Gatherer, Cancelled> {
    let keys = request.axes.each_ref().map(|axis| Keys::new(axis, &trace.catalog, &request.scope));
    let splits_ranks = request.splits_ranks(&trace.catalog);
    // The sums know a member's rank and function.
    let needs_more = splits_ranks
        || request.groups_by(|by| matches!(by, TrafficGrouping::Communicator | TrafficGrouping::Root));
    let collectives = trace.index.collectives();
    let gathering = Gathering { request, collectives, keys, splits_ranks };
    let summed = match request.detail {
        _ if needs_more => None,
        TrafficDetail::Sums => gathering.sum::<SUMS>(),
        TrafficDetail::Extremes => gathering.sum::<WITH_EXTREMES>(),
    };
    summed.map_or_else(
        || scan::gather(&gathering, &Vec::from_iter(collectives.lists()), (request, trace), progress),
        Ok,
    )
}

impl<'a> Events for Gathering<'a> {
    type List = OperationList<'a>;
    const STAGE: &'static str = "Scanning collective operations";

    fn count(list: &OperationList) -> u64 {
        list.count()
    }

    fn first_from(list: &OperationList, rows: Range<u64>, time: Time) -> u64 {
        list.first_from(rows, time)
    }

    fn in_a_row(&self) -> u64 {
        self.collectives.usual_members()
    }

    fn scan(&self, list: &OperationList, operations: Range<u64>, mut take: impl FnMut(Event)) {
        let scope = &self.request.scope;
        list.scan_members(operations, |member| {
            let (posted, completed) = (member.operation.posted, member.operation.completed);
            let group = scope.processes.of_end(Some(posted).filter(|_| self.splits_ranks), member.rank);
            if let Some(keys) = group.and_then(|group| self.keys_of(group, member.function, Some(member)))
                && scope.filter.keeps_participation(member)
            {
                let tagged = scope.tag.as_ref().is_some_and(|tag| tag.keeps_participation(member));
                let bytes = [member.bytes_sent, member.bytes_received];
                take(Event { keys, time: Some(completed.time - posted.time), bytes, tagged });
            }
        });
    }
}

impl Gathering<'_> {
    /// `None` if the filter or the tag asks for more than rank and function.
    fn sum<const N: usize>(&self) -> Option<Gatherer> {
        let (scope, mut gatherer) =
            (&self.request.scope, Gatherer::new(&self.request.axes, self.request.detail));
        for (rank, function, totals) in self.collectives.totals::<N>(self.request.window) {
            let verdict = |sieve: &Sieve| sieve.collective_verdict(Some(function), Some(rank));
            if let Some(group) = scope.processes.of_rank(rank)
                && let Some(keys) = self.keys_of(group, function, None)
                && verdict(&scope.filter)?
            {
                gatherer.add(keys, totals, scope.tag.as_ref().map_or(Some(false), verdict)?);
            }
        }
        Some(gatherer)
    }

    /// `None` outside the rows and columns that are asked for.
    #[inline(always)]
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
