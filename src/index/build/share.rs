//! What a team does after reading, so that each member can go on as if alone: it agrees on ids, and sends each
//! row to the member that needs it.
//!
//! Calls stay where they were read and keep that member's path ids, with a table to translate them by.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ingest::Ingested;
use super::links;
use super::matching;
use super::rank_ranges::RankRanges;
use super::stack::SharedPaths;
use crate::index::rows::{message, participation, sample, transfer};
use crate::index::store::{Runs, Shard, ShardWriter, Sorter};
use crate::index::{PathId, Paths, Team};
use crate::model::{Definitions, IdMap, Moment, Problem, Registered, Registry};

/// What one member takes in at a time, from all the others together.
const ROUND_BYTES: usize = if cfg!(test) { 16 << 10 } else { 32 << 20 };

/// The definitions and paths of the whole trace.
#[derive(Default, Serialize, Deserialize)]
pub struct Agreed {
    pub definitions: Definitions,
    pub paths: Paths,
    /// Only the leader has them.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// Returns what was agreed, and this member's table for path ids.
pub fn share(
    team: &dyn Team,
    read: &mut Ingested,
    own: (Registered, Paths),
    scratch: &ShardWriter,
) -> io::Result<(Agreed, Vec<PathId>)> {
    let ranks = own.0.definitions.rank_count();
    let (mut agreed, maps) = agree(ranks, team.gather(own));
    let problems = std::mem::take(&mut agreed.problems);
    let (ids, paths): (IdMap, _) = team.scatter(maps);
    let agreed = Agreed { problems, ..team.announce(agreed) };

    read.threads.iter_mut().for_each(|(thread, _)| *thread = ids.thread(*thread));
    read.faults = std::mem::take(&mut read.faults).with_threads(|thread| ids.thread(thread));
    for doubts in team.pool(std::mem::take(&mut read.doubts).translated(&ids)) {
        read.doubts.absorb(doubts);
    }

    let post = Post { team, spilled: &scratch.snapshot()?, scratch };
    let senders = RankRanges::new(0..ranks, team.size() as u32);
    let by_sender = |member| senders.range(member).start.into()..senders.range(member).end.into();
    let to_leader = |member| 0..if member == 0 { u64::MAX } else { 0 };
    read.sends = post.deliver(&read.sends, by_sender, |row| matching::translate(row, &ids))?;
    read.receives = post.deliver(&read.receives, by_sender, |row| matching::translate(row, &ids))?;
    read.messages = post.deliver(&read.messages, by_sender, |row| {
        links::sortable(&ids.message(message::from_row(&links::swapped(&row))))
    })?;
    read.participations = post.deliver(&read.participations, to_leader, |row| {
        participation::to_row(&ids.participation(participation::from_row(row)))
    })?;
    read.transfers = post.deliver(&read.transfers, to_leader, |row| {
        transfer::to_row(&ids.transfer(transfer::from_row(row)))
    })?;
    read.samples =
        post.deliver(&read.samples, to_leader, |row| sample::to_row(&ids.sample(sample::from_row(row))))?;
    Ok((agreed, paths))
}

fn agree(ranks: u32, members: Vec<(Registered, Paths)>) -> (Agreed, Vec<(IdMap, Vec<PathId>)>) {
    let (registry, shared) = (Registry::new(ranks), SharedPaths::default());
    let mut problems = Vec::<Problem>::new();
    let mut maps = Vec::new();
    for (mut registered, paths) in members {
        let own_problems = std::mem::take(&mut registered.problems);
        let ids = registry.absorb(registered);
        let mut path_ids = vec![PathId::ROOT];
        for path in paths.calls() {
            path_ids.push(shared.child((
                path_ids[path.parent.0 as usize],
                ids.function(path.function),
                ids.site(path.site),
            )));
        }
        for mut problem in own_problems {
            problem.places.iter_mut().for_each(|place: &mut Moment| *place = ids.moment(*place));
            if !problems.iter_mut().any(|known| known.absorb(&problem)) {
                problems.push(problem);
            }
        }
        maps.push((ids, path_ids));
    }
    (Agreed { definitions: registry.finish().definitions, paths: shared.into_paths(), problems }, maps)
}

struct Post<'a> {
    team: &'a dyn Team,
    spilled: &'a Shard,
    scratch: &'a ShardWriter,
}

impl Post<'_> {
    /// Sends each member the rows whose column 0 lies in `wanted(member)`. Returns the rows that came.
    fn deliver<const K: usize, const KEYS: usize>(
        &self,
        rows: &Runs<K, KEYS>,
        wanted: impl Fn(usize) -> Range<u64>,
        translate: impl Fn([u64; K]) -> [u64; K],
    ) -> io::Result<Runs<K, KEYS>> {
        let (members, row_bytes) = (self.team.size(), size_of::<[u64; K]>());
        let rows_in_a_parcel = (ROUND_BYTES / members / row_bytes).max(1);
        let mut outgoing: Vec<_> =
            (0..members).map(|member| rows.merge(self.spilled, wanted(member))).collect();
        let mut arrived = Sorter::new(self.scratch);
        while self.team.pool(outgoing.iter().any(|rows| rows.peek().is_some())).contains(&true) {
            let parcels = outgoing.iter_mut().map(|rows| {
                let mut parcel = Vec::new();
                for value in rows.take(rows_in_a_parcel).flat_map(&translate) {
                    parcel.extend_from_slice(&value.to_le_bytes());
                }
                parcel
            });
            for parcel in self.team.exchange(parcels.collect()) {
                for row in parcel.as_chunks().0.as_chunks::<K>().0 {
                    arrived.push(row.map(u64::from_le_bytes))?;
                }
            }
        }
        arrived.finish()
    }
}
