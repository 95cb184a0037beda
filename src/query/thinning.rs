//! Samples of numbered items that hold still as a window pans, and only grow as it zooms in.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::model::{Cancelled, Progress};

/// Looking at this many takes a few milliseconds.
const MOST_EXAMINED: u64 = 1 << 15;
const COARSEST: u32 = 48;

/// At most as many items as were asked for, which stay the same ones as the window pans.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thinned<T> {
    pub items: Vec<T>,
    /// About one item in this many is listed; 1 when all are.
    pub one_in: u64,
}

impl<T> Default for Thinned<T> {
    fn default() -> Self {
        Self { items: Vec::new(), one_in: 1 }
    }
}

pub(super) struct Candidates<L> {
    pub list: L,
    pub numbers: Range<u64>,
    /// Makes lists choose differently from each other.
    pub salt: u32,
}

/// The finest sample of at most `limit` items. `wanted` gives the items that are wanted among some numbers of a list.
/// With a `scan`, its name and its progress, it looks at every candidate if it has to.
pub(super) fn thin<L: Sync, T: Send>(
    lists: &[Candidates<L>],
    limit: u32,
    scan: Option<(&'static str, &Progress)>,
    wanted: impl Fn(&L, &mut dyn Iterator<Item = u64>) -> Vec<T> + Sync,
) -> Result<Thinned<T>, Cancelled> {
    const PIECE: u64 = 1 << 12;
    let candidates: u64 = lists.iter().map(|list| list.numbers.end - list.numbers.start).sum();
    let scan = scan.filter(|_| candidates > MOST_EXAMINED);
    // Each level has twice the candidates of the one before.
    scan.inspect(|&(name, progress)| progress.begin(name, 0.0..1.0, 2 * candidates));
    let gather = |level: u32| -> Result<Vec<T>, Cancelled> {
        let pieces = lists.iter().flat_map(|list| {
            let end = list.numbers.end.div_ceil(1 << level);
            let firsts = (list.numbers.start >> level..end).step_by(PIECE as usize);
            firsts.map(move |first| (list, first..end.min(first + PIECE)))
        });
        let of_piece = |(list, groups): (&Candidates<L>, Range<u64>)| {
            scan.map_or(Ok(()), |(_, progress)| progress.advance(groups.end - groups.start))?;
            let numbers = groups.map(|group| pick(group, level, list.salt));
            Ok(wanted(&list.list, &mut numbers.filter(|number| list.numbers.contains(number))))
        };
        let found: Result<Vec<_>, _> = pieces.collect::<Vec<_>>().into_par_iter().map(of_piece).collect();
        Ok(found?.into_iter().flatten().collect())
    };

    let fits = |items: &Vec<T>| items.len() <= limit as usize;
    let first_level = candidates.div_ceil(limit.max(1).into()).next_power_of_two().ilog2();
    let (mut level, mut items) = (first_level, gather(first_level)?);
    while !fits(&items) && level < COARSEST {
        level += 1;
        items = gather(level)?;
    }
    // Many candidates may be unwanted, which leaves room for more.
    while (1..=first_level).contains(&level) && (scan.is_some() || candidates >> (level - 1) <= MOST_EXAMINED)
    {
        // The next level has about twice as many. Only a few, or near the finest, may all have come up by chance.
        if level > 3 && items.len() >= 64 && items.len() * 7 > limit as usize * 4 {
            break;
        }
        let Some(finer) = Some(gather(level - 1)?).filter(fits) else { break };
        (items, level) = (finer, level - 1);
    }
    items.truncate(limit as usize);
    Ok(Thinned { items, one_in: 1 << level })
}

/// One number from an aligned group of 2^level. Each group picks the choice of one of its halves, so zooming in only
/// ever adds to the sample; and picks it by a hash, so that a program that sends to its neighbours in turn does not
/// show only one of them.
fn pick(group: u64, level: u32, salt: u32) -> u64 {
    (0..level).rev().fold(group, |group, level| {
        let mixed =
            (group ^ u64::from(level) << 58 ^ u64::from(salt) << 36).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        2 * group + ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 63)
    })
}
