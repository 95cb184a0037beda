//! What a merged pixel holds.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{
    MemberTotals, for_messages_near, in_time_order, is_member_shown, is_message_shown, keep_first, list,
};
use crate::model::{Cancelled, CollectiveId, Message, Progress, Rank, ThreadId, TimeSpan};
use crate::query::kept::{Spent, by_shown_function, kept_totals};
use crate::query::links::{flight, touches};
use crate::query::{Request, Scope, ShownFunction, Trace};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetailsOfPixel {
    pub threads: Vec<ThreadId>,
    pub span: TimeSpan,
    pub scope: Arc<Scope>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PixelDetails {
    /// Self time within the span and the calls that begin in it, by falling time.
    pub functions: Vec<(ShownFunction, Spent)>,
    /// The first of the messages that leave or reach one of the threads within the span.
    pub messages: Vec<Message>,
    pub message_count: u64,
    pub message_bytes: u64,
    /// From the first send to the last receipt.
    pub message_span: Option<TimeSpan>,
    /// The first of the operations that one of the threads is in during the span, each with those threads' shares.
    pub collectives: Vec<(CollectiveId, MemberTotals)>,
    pub collective_count: u64,
    pub collective_totals: Option<MemberTotals>,
}

impl Request for DetailsOfPixel {
    type Answer = PixelDetails;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<PixelDetails, Cancelled> {
        let (scope, span) = (&*self.scope, self.span);
        let mut threads = self.threads.clone();
        threads.retain(|&thread| scope.processes.of_thread(thread).is_some());
        let ranks = threads.iter().map(|&thread| trace.catalog.definitions[thread].rank);
        let Some((first, last)) = ranks.clone().min().zip(ranks.max()) else {
            return Ok(PixelDetails::default());
        };
        let ranks = first..Rank(last.0 + 1);

        let totals = kept_totals(trace, &threads, span, &scope.filter, progress)?;
        let mut details =
            PixelDetails { functions: by_shown_function(trace, scope, totals), ..Default::default() };
        let threads: FxHashSet<_> = threads.into_iter().collect();

        for_messages_near(trace, ranks.clone(), span, progress, |message| {
            let mut ends = message.departure().into_iter().chain(message.arrival());
            if ends.any(|end| span.contains(end.time) && threads.contains(&end.thread))
                && is_message_shown(trace, scope, &message)
            {
                let flight = flight(&message);
                details.message_count += 1;
                details.message_bytes = details.message_bytes.saturating_add(message.bytes);
                details.message_span = Some(details.message_span.map_or(flight, |known| known.hull(flight)));
                list(&mut details.messages, message, in_time_order);
            }
        })?;
        keep_first(&mut details.messages, in_time_order);

        let by_entry = |(id, shares): &(CollectiveId, MemberTotals)| (shares.span.start, *id);
        let near: Vec<_> = trace.index.collectives().near(span).collect();
        progress.begin("Reading collectives", 0.0..1.0, near.iter().map(|(_, it)| it.end - it.start).sum());
        for (operations, numbers) in near {
            for number in numbers {
                progress.advance(1)?;
                let operation = operations.operation(number);
                let inside = operation.members(&ranks).filter(|member| {
                    threads.contains(&member.operation.posted.thread)
                        && touches(MemberTotals::of(member).span, span)
                        && is_member_shown(scope, member)
                });
                let shares = inside.map(|member| (member.collective, MemberTotals::of(&member)));
                let Some((id, shares)) = shares.reduce(|(id, a), (_, b)| (id, a.join(b))) else { continue };
                details.collective_count += 1;
                details.collective_totals =
                    Some(details.collective_totals.map_or(shares, |it| it.join(shares)));
                list(&mut details.collectives, (id, shares), by_entry);
            }
        }
        keep_first(&mut details.collectives, by_entry);
        Ok(details)
    }
}
