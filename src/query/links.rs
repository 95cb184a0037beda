//! The messages and collectives to draw across the rows of the timeline.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::thinning::{Candidates, Thinned, thin};
use super::{Catalog, ProcessGroupId, Request, Scope, Sieve, Trace};
use crate::index::{MessageList, OperationList};
use crate::model::{Cancelled, Message, Participation, Progress, Rank, TimeSpan};

/// Where links are wanted, and how many. Only those that the filter keeps are given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinksIn {
    pub scope: Arc<Scope>,
    pub window: TimeSpan,
    /// Positions among the scope's process groups.
    pub groups: Range<u32>,
    pub limit: u32,
    /// Only the tagged ones, so that none of those is thinned out for the sake of the others.
    pub tagged: bool,
}

/// Messages under way in the window, from or to one of the groups. Those within a group of several ranks are left
/// out, as are those with an end in no group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScopedArrows(pub LinksIn);

/// Collective operations under way in the window. Each item lists its members in the groups, in the order of those.
/// An operation is tagged if any of these members is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScopedCollectives(pub LinksIn);

impl LinksIn {
    /// Of all ranks and the whole run, unfiltered.
    pub fn whole(catalog: &Catalog, limit: u32) -> Self {
        let groups = 0..catalog.definitions.rank_count();
        Self { scope: Scope::plain(catalog), window: TimeSpan::ALL, groups, limit, tagged: false }
    }

    /// What an item has to pass. `None` if nothing can.
    fn sieves(&self) -> Option<Vec<&Sieve>> {
        let tag = if self.tagged { Some(self.scope.tag.as_ref()?) } else { None };
        Some(tag.into_iter().chain([&self.scope.filter]).collect())
    }

    /// By rank whether it is in one of the groups, and a range that holds all that are.
    fn ranks(&self, trace: &Trace) -> (Vec<bool>, Range<Rank>) {
        let groups = self.scope.processes.groups.iter().take(self.groups.end as usize);
        let mut shown = vec![false; trace.catalog.ranks.len()];
        let (mut first, mut end) = (shown.len() as u32, 0);
        for rank in groups.skip(self.groups.start as usize).flat_map(|group| &group.ranks) {
            shown[rank.index()] = true;
            (first, end) = (first.min(rank.0), end.max(rank.0 + 1));
        }
        (shown, Rank(first.min(end))..Rank(end))
    }

    fn crosses(&self, message: &Message) -> bool {
        let processes = &self.scope.processes;
        processes.of_message(message).is_some_and(|[from, to]| {
            (self.groups.contains(&from.0) || self.groups.contains(&to.0))
                && (from != to || processes[from].ranks.len() == 1)
        })
    }
}

impl Request for ScopedArrows {
    type Answer = Thinned<Message>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let Self(links) = self;
        let Some(sieves) = links.sieves() else { return Ok(Thinned::default()) };
        let may_pass = |sender, receiver| {
            sieves.iter().all(|sieve| sieve.message_verdict(sender, receiver) != Some(false))
        };
        let (shown, hull) = links.ranks(trace);
        let senders: Vec<_> = (0..trace.catalog.definitions.rank_count())
            .map(Rank)
            .filter(|&rank| shown[rank.index()] || trace.index.sent_by(rank).may_reach(&hull))
            .filter(|&rank| links.scope.processes.of_rank(rank).is_some() && may_pass(Some(rank), None))
            .collect();
        let lists_of = |&sender: &Rank| {
            let near = trace.index.sent_by(sender).near(links.window);
            near.map(move |(list, numbers)| Candidates { list: (sender, list), numbers, salt: sender.0 })
        };
        let lists: Vec<_> = senders.par_iter().with_min_len(64).flat_map_iter(lists_of).collect();

        let wanted = |&(sender, list): &(Rank, MessageList), numbers: &mut dyn Iterator<Item = u64>| {
            let mut cursor = list.cursor();
            let message = |number| {
                let receiver = cursor.receiver(number);
                let near = shown[sender.index()] || shown.get(receiver.index()) == Some(&true);
                (near && may_pass(Some(sender), Some(receiver))).then(|| cursor.message(number))
            };
            let is_wanted = |message: &Message| {
                touches(flight(message), links.window)
                    && links.crosses(message)
                    && sieves.iter().all(|sieve| sieve.keeps_message(trace, message))
            };
            numbers.filter_map(message).filter(is_wanted).collect()
        };
        let selective = sieves.iter().any(|sieve| sieve.message_verdict(None, None).is_none());
        thin(&lists, links.limit, selective.then_some(("Finding messages", progress)), wanted)
    }
}

impl Request for ScopedCollectives {
    type Answer = Thinned<Vec<Participation>>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let Self(links) = self;
        let verdicts =
            links.sieves().map(|sieves| sieves.into_iter().map(|it| it.collective_verdict(None, None)));
        let verdicts: Vec<_> = verdicts.map_or(vec![Some(false)], Iterator::collect);
        if verdicts.contains(&Some(false)) {
            return Ok(Thinned::default());
        }
        let near = trace.index.collectives().near(links.window);
        let lists: Vec<_> = near.map(|(list, numbers)| Candidates { list, numbers, salt: 0 }).collect();
        let (Scope { processes, filter, tag, .. }, (_, hull)) = (&*links.scope, links.ranks(trace));
        let group = |member: &Participation| processes.of_thread(member.operation.posted.thread);
        let is_shown = |member: &Participation| {
            group(member).is_some_and(|ProcessGroupId(group)| links.groups.contains(&group))
                && filter.keeps_participation(member)
        };
        let tag = tag.as_ref().filter(|_| links.tagged);
        let wanted = |list: &OperationList, numbers: &mut dyn Iterator<Item = u64>| {
            let operations = numbers.map(|number| list.operation(number));
            operations
                .filter(|operation| {
                    let is_tagged = |member| tag.is_none_or(|tag| tag.keeps_participation(&member));
                    touches(operation.span, links.window)
                        && operation.members(&hull).filter(is_shown).any(is_tagged)
                })
                .map(|operation| {
                    let mut members: Vec<_> = operation.members(&hull).filter(is_shown).collect();
                    members.sort_by_key(group);
                    members
                })
                .collect()
        };
        thin(
            &lists,
            links.limit,
            verdicts.contains(&None).then_some(("Finding collectives", progress)),
            wanted,
        )
    }
}

/// From the earlier to the later of the message's recorded ends.
pub fn flight(message: &Message) -> TimeSpan {
    let ends = message.departure().into_iter().chain(message.arrival());
    ends.map(|moment| TimeSpan::new(moment.time, moment.time)).reduce(TimeSpan::hull).unwrap_or_default()
}

/// Unlike a window, `span` includes its end.
pub(super) fn touches(span: TimeSpan, window: TimeSpan) -> bool {
    span.start < window.end && window.start <= span.end
}
