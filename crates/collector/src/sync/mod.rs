//! Ties the clocks of the nodes to that of rank 0, within `MPI_Init` and again within `MPI_Finalize`.
//!
//! The first rank on each clock speaks for it. These form a tree, and each times round trips to its parent.

mod bounds;
mod cores;
mod line;
mod pace;

use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::Duration;

use bounds::{Bounds, Estimate};
pub use line::Calls;
use line::{Line, Waiting};
use pace::Pace;
use trace_format::{ClockSync, RankRecord};

use crate::clock::{Clock, steady_ns};
use crate::{guest, output};

/// Errors add up along the tree and children take turns, so this weighs the one against the other.
const CHILDREN: usize = 32;
/// How long a parent's children may take in all. Only a machine with too few cores needs that long.
const LIMIT_AT_START: Duration = Duration::from_secs(2);
const LIMIT_AT_END: Duration = Duration::from_millis(700);
/// For tying the steady clock to ticks.
const READING_ERROR_NS: u64 = 50;

static TREE: OnceLock<Tree> = OnceLock::new();

struct Tree {
    line: Line,
    clock: Clock,
    /// `None` for a rank that does not speak for its clock.
    place: Option<Place>,
    /// What makes the root's steady clock the reference.
    wall_less_steady_ns: i64,
}

#[derive(Debug, PartialEq, Eq)]
struct Place {
    /// Its rank, and how many children it has.
    parent: Option<(u32, u32)>,
    children: Vec<u32>,
}

impl Place {
    /// `clocks` has the identity of each rank's clock.
    fn of(rank: u32, clocks: &[u64]) -> Option<Self> {
        let mut seen = HashSet::new();
        let speakers: Vec<u32> =
            (0..).zip(clocks).filter(|(_, clock)| seen.insert(*clock)).map(|it| it.0).collect();
        let children = |of: usize| speakers.iter().copied().skip(of * CHILDREN + 1).take(CHILDREN);
        let own = speakers.iter().position(|&speaker| speaker == rank)?;
        let parent = own.checked_sub(1).map(|before| before / CHILDREN);
        Some(Self {
            parent: parent.map(|parent| (speakers[parent], children(parent).count() as u32)),
            children: children(own).collect(),
        })
    }
}

/// All ranks must call this, or none.
pub fn start(calls: Calls, (rank, ranks): (u32, u32), clock: Clock, identity: u64) -> Option<()> {
    let line = calls.connect()?;
    let place = Place::of(rank, &line.gather(identity, ranks)?);
    let reading = clock.reading();
    let tree = TREE.get_or_init(|| Tree {
        line,
        clock,
        place,
        wall_less_steady_ns: reading.wall_ns - reading.steady_ns,
    });
    tree.line.call_in_finalize(at_end);
    cores::without_yielding(|| tree.measure(LIMIT_AT_START));
    // Or the program's first call would seem to wait for a late rank.
    tree.line.barrier();
    Some(())
}

/// Runs even where recording has stopped, since the other nodes count on it.
extern "C" fn at_end() {
    let Some(tree) = TREE.get() else { return };
    guest::shielded(|| cores::without_yielding(|| tree.measure(LIMIT_AT_END)));
    tree.line.close();
}

impl Tree {
    fn measure(&self, limit: Duration) -> Option<()> {
        let place = self.place.as_ref()?;
        let before = self.clock.reading();
        let estimate = match place.parent {
            Some((parent, siblings)) => self.ask(parent, limit / siblings)?,
            None => Estimate { at_ns: before.steady_ns, offset_ns: self.wall_less_steady_ns, error_ns: 0 },
        };
        let after = self.clock.reading();
        let part =
            (estimate.at_ns - before.steady_ns) as f64 / (after.steady_ns - before.steady_ns).max(1) as f64;
        output::record(RankRecord::Sync(ClockSync {
            ticks: before.ticks + (after.ticks.saturating_sub(before.ticks) as f64 * part) as u64,
            reference_ns: estimate.at_ns + estimate.offset_ns,
            error_ns: estimate.error_ns.unsigned_abs() + READING_ERROR_NS,
        }));
        let error_at = |now| if place.parent.is_some() { estimate.error_at(now) } else { 0 };
        for &child in &place.children {
            let mut waiting = Waiting::Spin;
            while let [1, yields] = self.line.receive(child, waiting)? {
                let now = steady_ns();
                self.line.send(child, [now + estimate.offset_ns, error_at(now)])?;
                waiting = if yields == 1 { Waiting::Yield } else { Waiting::Spin };
            }
        }
        Some(())
    }

    fn ask(&self, parent: u32, limit: Duration) -> Option<Estimate> {
        let (mut bounds, mut pace) = (Bounds::default(), Pace::new(limit));
        while let Some(waiting) = pace.next_trip() {
            let sent = steady_ns();
            self.line.send(parent, [1, (waiting == Waiting::Yield).into()])?;
            let [reference, error] = self.line.receive(parent, waiting)?;
            let received = steady_ns();
            bounds.add(sent, reference, received, error);
            pace.note_trip(received - sent);
        }
        self.line.send(parent, [0, 0])?;
        bounds.best()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clock_has_one_speaker_whose_parent_expects_it() {
        let clocks: Vec<u64> = (0..300).map(|rank| rank / 3 * 7 % 100).collect();
        let places: Vec<_> = (0..300).map(|rank| Place::of(rank, &clocks)).collect();
        assert_eq!(places.iter().flatten().count(), 100);
        assert_eq!(places.iter().flatten().map(|place| place.children.len()).sum::<usize>(), 99);
        for (rank, place) in (0..).zip(&places).skip(1).filter_map(|(rank, it)| Some((rank, it.as_ref()?))) {
            let (parent, siblings) = place.parent.unwrap();
            let children = &places[parent as usize].as_ref().unwrap().children;
            assert!(parent < rank && children.contains(&rank) && children.len() == siblings as usize);
        }
    }
}
