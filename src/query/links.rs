//! The messages and collectives to draw across the rows of the timeline.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Lookup, Trace};
use crate::index::MessageList;
use crate::model::{Message, Participation, Rank, TimeSpan};

/// At most `limit` items, which stay the same ones as the window pans.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thinned<T> {
    pub items: Vec<T>,
    /// About one item in this many is listed; 1 when all are.
    pub one_in: u64,
}

/// Messages under way in the window, from or to one of `ranks`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrows {
    pub window: TimeSpan,
    pub ranks: Range<Rank>,
    pub limit: u32,
}

/// Collective operations under way in the window. Each item lists, by rank, its members among `ranks`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collectives {
    pub window: TimeSpan,
    pub ranks: Range<Rank>,
    pub limit: u32,
}

impl Lookup for Arrows {
    type Answer = Thinned<Message>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        let mut lists = Vec::new();
        for sender in (0..trace.catalog.definitions.rank_count()).map(Rank) {
            let sent = trace.index.sent_by(sender);
            if self.ranks.contains(&sender) || sent.may_reach(&self.ranks) {
                lists.extend(sent.near(self.window).map(|(list, numbers)| (sender, list, numbers)));
            }
        }
        let candidates = lists.iter().map(|(.., numbers)| numbers.end - numbers.start).sum();
        thin(candidates, self.limit, |level| {
            let of_list = |(sender, list, numbers): &(Rank, MessageList, Range<u64>)| {
                let mut cursor = list.cursor();
                let wanted = |number: u64| {
                    let shown = self.ranks.contains(sender) || self.ranks.contains(&cursor.receiver(number));
                    shown
                        .then(|| cursor.message(number))
                        .filter(|message| touches(flight(message), self.window))
                };
                sample(numbers.clone(), level, sender.0).filter_map(wanted).collect::<Vec<_>>()
            };
            lists.iter().flat_map(of_list).collect()
        })
    }
}

impl Lookup for Collectives {
    type Answer = Thinned<Vec<Participation>>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        let lists: Vec<_> = trace.index.collectives().near(self.window).collect();
        let candidates = lists.iter().map(|(_, numbers)| numbers.end - numbers.start).sum();
        let chosen = thin(candidates, self.limit, |level| {
            let sampled = lists.iter().flat_map(|(list, numbers)| {
                sample(numbers.clone(), level, 0).map(|number| list.operation(number))
            });
            sampled
                .filter(|one| touches(one.span, self.window) && one.members(&self.ranks).next().is_some())
                .collect()
        });
        let items = chosen.items.iter().map(|operation| operation.members(&self.ranks).collect()).collect();
        Thinned { items, one_in: chosen.one_in }
    }
}

/// From the earlier to the later of the message's recorded ends.
pub(super) fn flight(message: &Message) -> TimeSpan {
    let ends = message.departure().into_iter().chain(message.arrival());
    ends.map(|moment| TimeSpan::new(moment.time, moment.time)).reduce(TimeSpan::hull).unwrap_or_default()
}

/// Unlike a window, `span` includes its end.
pub(super) fn touches(span: TimeSpan, window: TimeSpan) -> bool {
    span.start < window.end && window.start <= span.end
}

/// The finest sample of at most `limit` items. `gather(level)` gives the wanted ones among every 2^level candidates.
fn thin<T>(candidates: u64, limit: u32, gather: impl Fn(u32) -> Vec<T>) -> Thinned<T> {
    /// Looking at this many takes a few milliseconds.
    const MOST_EXAMINED: u64 = 1 << 15;
    const COARSEST: u32 = 48;
    let fits = |items: &Vec<T>| items.len() <= limit as usize;
    let mut level = candidates.div_ceil(limit.max(1).into()).next_power_of_two().ilog2();
    let mut items = gather(level);
    while !fits(&items) && level < COARSEST {
        level += 1;
        items = gather(level);
    }
    // Many candidates may belong to other ranks or lie outside the window, which leaves room for more.
    while level > 0 && candidates >> (level - 1) <= MOST_EXAMINED {
        let Some(finer) = Some(gather(level - 1)).filter(fits) else { break };
        (items, level) = (finer, level - 1);
    }
    items.truncate(limit as usize);
    Thinned { items, one_in: 1 << level }
}

/// One number from each aligned group of 2^level, as far as it lies in `numbers`. Each group picks the choice of
/// one of its halves, so zooming in only ever adds to the sample; and picks it by a hash, so that a program that
/// sends to its neighbours in turn does not show only one of them.
fn sample(numbers: Range<u64>, level: u32, salt: u32) -> impl Iterator<Item = u64> {
    let pick = move |group: u64| {
        (0..level).rev().fold(group, |group, level| {
            let mixed =
                (group ^ u64::from(level) << 58 ^ u64::from(salt) << 36).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            2 * group + ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 63)
        })
    };
    (numbers.start >> level..numbers.end.div_ceil(1 << level))
        .map(pick)
        .filter(move |number| numbers.contains(number))
}
