//! Everything about what is selected: a call, a message, a collective operation or a merged pixel.

mod call;
mod collective;
mod message;
mod pixel;

use std::ops::Range;

pub use self::call::*;
pub use self::collective::*;
pub use self::message::*;
pub use self::pixel::*;
use super::links::flight;
use super::{Call, Scope, Trace};
use crate::model::{Cancelled, Message, Participation, Progress, Rank, TimeSpan};

/// Of more messages or collectives than this, only the first are listed. All are counted.
const MOST_LISTED: usize = if cfg!(test) { 20 } else { 1000 };

fn is_call_shown(trace: &Trace, scope: &Scope, call: Call) -> bool {
    let rank = trace.catalog.definitions[call.thread].rank;
    // To the filter, all user code between calls is one call that starts with its thread.
    let root = trace.catalog.threads[call.thread.index()].filter(|_| call.depth.is_none());
    let start = root.map_or(call.span.start, |extent| extent.span.start);
    scope.processes.of_thread(call.thread).is_some() && scope.filter.shows_call(call.function, rank, start)
}

fn is_message_shown(trace: &Trace, scope: &Scope, message: &Message) -> bool {
    scope.processes.of_message(message).is_some() && scope.filter.keeps_message(trace, message)
}

fn is_member_shown(scope: &Scope, member: &Participation) -> bool {
    scope.processes.of_thread(member.operation.posted.thread).is_some()
        && scope.filter.keeps_participation(member)
}

/// Visits each message from or to one of `ranks` that is posted or completed in `window`, and some others.
fn for_messages_near(
    trace: &Trace,
    ranks: Range<Rank>,
    window: TimeSpan,
    progress: &Progress,
    mut visit: impl FnMut(Message),
) -> Result<(), Cancelled> {
    const MESSAGES_PER_REPORT: u64 = 1 << 12;
    let senders = (0..trace.catalog.definitions.rank_count()).map(Rank);
    let lists: Vec<_> = senders
        .filter(|sender| ranks.contains(sender) || trace.index.sent_by(*sender).may_reach(&ranks))
        .flat_map(|sender| trace.index.sent_by(sender).near(window).map(move |near| (sender, near)))
        .collect();
    let count = lists.iter().map(|(_, (_, numbers))| numbers.end - numbers.start).sum();
    if count > MESSAGES_PER_REPORT {
        progress.begin("Reading messages", 0.0..1.0, count);
    }
    for (sender, (list, numbers)) in lists {
        let mut cursor = list.cursor();
        for number in numbers {
            if ranks.contains(&sender) || ranks.contains(&cursor.receiver(number)) {
                visit(cursor.message(number));
            }
            if (number + 1).is_multiple_of(MESSAGES_PER_REPORT) {
                progress.advance(MESSAGES_PER_REPORT)?;
            }
        }
    }
    Ok(())
}

fn in_time_order(message: &Message) -> impl Ord + use<> {
    (flight(message).start, *message)
}

/// Adds `item`, and now and then drops those that cannot be among the first.
fn list<T, K: Ord>(items: &mut Vec<T>, item: T, order: impl Fn(&T) -> K) {
    items.push(item);
    if items.len() == 2 * MOST_LISTED {
        keep_first(items, order);
    }
}

fn keep_first<T, K: Ord>(items: &mut Vec<T>, order: impl Fn(&T) -> K) {
    items.sort_by_key(order);
    items.truncate(MOST_LISTED);
}
