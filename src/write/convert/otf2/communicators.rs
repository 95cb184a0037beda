//! The archive's communicators, and the numbers that events give to ranks in them.
//!
//! Readers pair sends with receives, and members with each other, by counting. A message or collective that was
//! only partly recorded would shift every later one, so it is moved to a communicator made for the purpose.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use crate::model::{Communicator, CommunicatorId, Definitions, Message, Participation, Rank};
use crate::read::otf2::wire::{ROOT_SELF, ROOT_THIS_GROUP, UNDEFINED};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Group {
    World,
    /// Whichever rank uses it.
    Own,
    Of(Vec<Rank>),
}

pub struct Comm {
    pub name: String,
    pub group: Group,
    /// The other group of an inter-communicator.
    pub second_group: Option<Group>,
}

/// A communicator that the trace defines.
struct Known {
    id: u32,
    is_inter: bool,
    /// By rank: whether it is in the second group, and its number in its group.
    members: Vec<(Rank, bool, u32)>,
}

impl Known {
    fn member(&self, rank: Rank) -> Option<(bool, u32)> {
        let (_, side, number) =
            self.members[self.members.binary_search_by_key(&rank, |member| member.0).ok()?];
        Some((side, number))
    }

    /// What `own` calls `peer`, if it can reach it.
    fn peer(&self, own: Rank, peer: Rank) -> Option<u32> {
        let ((own_side, _), (side, number)) = (self.member(own)?, self.member(peer)?);
        (self.is_inter == (side != own_side)).then_some(number)
    }
}

#[derive(Default)]
struct Comms {
    list: Vec<Comm>,
    stand_ins: FxHashMap<(CommunicatorId, &'static str, Group), u32>,
}

fn add(list: &mut Vec<Comm>, name: String, group: Group, second_group: Option<Group>) -> u32 {
    list.push(Comm { name, group, second_group });
    list.len() as u32 - 1
}

pub struct Communicators<'a> {
    definitions: &'a Definitions,
    known: Vec<Option<Known>>,
    comms: Mutex<Comms>,
    are_whole: AtomicBool,
}

impl<'a> Communicators<'a> {
    pub fn new(definitions: &'a Definitions) -> Self {
        let mut list = Vec::new();
        let mut world = Some(add(&mut list, "MPI_COMM_WORLD".into(), Group::World, None));
        let group = |members: &[Rank]| match members.iter().map(|rank| rank.0).eq(0..definitions.rank_count())
        {
            true => Group::World,
            false => Group::Of(members.to_vec()),
        };
        // Ranks share the definition of their nth communicator with one member and a certain name.
        let (mut own_counts, mut own_ids) = (FxHashMap::<_, u32>::default(), FxHashMap::default());
        let mut define = |Communicator { name, members, first_group }: &'a Communicator| {
            let (first, second) =
                members.split_at_checked(first_group.map_or(members.len(), |count| count as usize))?;
            let numbered = |ranks: &'a [Rank], side| {
                ranks.iter().zip(0..).map(move |(&rank, number)| (rank, side, number))
            };
            let mut members: Vec<_> = numbered(first, false).chain(numbered(second, true)).collect();
            members.sort_unstable();
            if first.is_empty() || !members.is_sorted_by(|a, b| a.0 < b.0) {
                return None;
            }
            let is_world = name.trim_start_matches("MPI_") == "COMM_WORLD" && group(first) == Group::World;
            let id = match (world.take_if(|_| is_world), &members[..]) {
                (Some(world), _) => world,
                (None, [(rank, ..)]) => {
                    let nth = *own_counts.entry((name, *rank)).and_modify(|count| *count += 1).or_default();
                    *own_ids
                        .entry((name, nth))
                        .or_insert_with(|| add(&mut list, name.clone(), Group::Own, None))
                }
                _ => add(&mut list, name.clone(), group(first), (!second.is_empty()).then(|| group(second))),
            };
            Some(Known { id, is_inter: !second.is_empty(), members })
        };
        let known = definitions.communicators.iter().map(&mut define).collect();
        Self {
            definitions,
            known,
            comms: Mutex::new(Comms { list, ..Comms::default() }),
            are_whole: true.into(),
        }
    }

    fn stand_in(&self, original: CommunicatorId, reason: &'static str, group: Group) -> u32 {
        let Comms { list, stand_ins } = &mut *self.comms.lock().unwrap();
        *stand_ins.entry((original, reason, group)).or_insert_with_key(|(.., group)| {
            let name = format!("{} ({reason})", self.definitions[original].name);
            add(list, name.trim_start().into(), group.clone(), None)
        })
    }

    /// The communicator, the number of the receiver, and that of the sender.
    pub fn of_message(&self, message: &Message) -> [u32; 3] {
        let (sender, receiver, original) =
            (message.envelope.sender, message.envelope.receiver, message.envelope.communicator);
        if message.duration().is_none() {
            self.are_whole.store(false, Relaxed);
        }
        let in_world = |reason| [self.stand_in(original, reason, Group::World), receiver.0, sender.0];
        let in_known =
            |known: &Known| Some([known.id, known.peer(sender, receiver)?, known.peer(receiver, sender)?]);
        match (message.send, message.receive) {
            // Unmatched messages are the last of their envelope, and shift nothing.
            (_, None) if !message.unmatched => in_world("receive not recorded"),
            (None, _) if !message.unmatched => in_world("send not recorded"),
            _ => self.known[original.index()]
                .as_ref()
                .and_then(in_known)
                .unwrap_or_else(|| in_world("members unknown")),
        }
    }

    /// The communicator, and what each member calls the root. `members` are ordered by rank.
    pub fn of_collective(&self, members: &[Participation]) -> (u32, Vec<u32>) {
        let original = members[0].collective.communicator;
        let ranks = || members.iter().map(|member| member.rank);
        let known = self.known[original.index()].as_ref();
        if let Some(known) = known.filter(|known| known.members.iter().map(|member| member.0).eq(ranks())) {
            let has_root = members.iter().any(|member| member.root.is_some());
            let root =
                |member: &Participation| match member.root.and_then(|root| known.peer(member.rank, root)) {
                    Some(number) => number,
                    None if known.is_inter && member.root == Some(member.rank) => ROOT_SELF,
                    None if known.is_inter && has_root => ROOT_THIS_GROUP,
                    None => UNDEFINED,
                };
            return (known.id, members.iter().map(root).collect());
        }
        self.are_whole.store(false, Relaxed);
        let mut ranks: Vec<_> = ranks().collect();
        ranks.dedup();
        let root = |member: &Participation| Some(ranks.binary_search(&member.root?).ok()? as u32);
        let roots = members.iter().map(|member| root(member).unwrap_or(UNDEFINED)).collect();
        (self.stand_in(original, "recorded members", Group::Of(ranks)), roots)
    }

    /// Whether each message so far had both ends, and each collective all members.
    pub fn are_whole(&self) -> bool {
        self.are_whole.load(Relaxed)
    }

    /// By id.
    pub fn into_list(self) -> Vec<Comm> {
        self.comms.into_inner().unwrap().list
    }
}
