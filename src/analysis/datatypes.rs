//! Datatypes and reduction operators that disagree, in a run that was recorded with checking.
//!
//! The trace tells which types each call site has used with an envelope, and since when. Where that leaves several,
//! a message is only reported if none of them would do.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use trace_format::OPERATORS;

use super::checks::{Cases, note, times};
use super::finder::{Finder, Prefer, Run};
use super::findings::{Finding, Severity};
use super::roles::Role;
use super::signatures;
use super::wording::Wording;
use crate::model::{
    Direction, FunctionId, HalfPattern, Message, Moment, Participation, Poster, SiteId, TypeUse,
};

/// A call with more possible types than this is not checked.
const MOST_CANDIDATES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Kind {
    Message,
    Collective,
    Operator,
}

/// Of each of two calls: its function, its site, and the number of its signature or operator.
type Sides = [(FunctionId, SiteId, u32); 2];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Disagreements(BTreeMap<(Severity, Kind, Sides), Cases<Moment>>);

/// One call's part in a message or collective.
struct Side<'a> {
    posted: Moment,
    call: (FunctionId, SiteId),
    /// One of these is what it used. There is at least one.
    uses: Vec<&'a TypeUse>,
}

pub(super) struct TypeUses<'a> {
    run: &'a Run<'a>,
    uses: FxHashMap<(Poster, HalfPattern), Vec<&'a TypeUse>>,
}

impl<'a> TypeUses<'a> {
    /// `None` for an ordinary trace.
    pub fn of(run: &'a Run<'a>) -> Option<Self> {
        let mut uses = FxHashMap::<_, Vec<_>>::default();
        run.definitions
            .type_uses
            .iter()
            .for_each(|it| uses.entry((it.poster, it.pattern)).or_default().push(it));
        (!uses.is_empty()).then_some(Self { run, uses })
    }

    fn side(&self, finder: &mut Finder, posted: Moment, half: HalfPattern) -> Option<Side<'a>> {
        let posts = |role: Role| role.posts_sends() || role.posts_receives() || role.posts_collectives();
        let path = &self.run.paths[finder.at(posted, Prefer::Last, posts)?.path];
        let poster = match self.run.definitions[path.function].name.as_str() {
            // Persistent collectives have no types, and must not take those of messages.
            "MPI_Start" | "MPI_Startall" => half.peer.map(|_| Poster::Start)?,
            "MPI_Mprobe" | "MPI_Improbe" => Poster::Probe,
            _ => Poster::Call(posted.thread, path.function, path.site),
        };
        let or_any = |is_exact: bool| [false, true].into_iter().take(1 + usize::from(is_exact));
        let mut uses = Vec::new();
        for is_peer in or_any(half.peer.is_some()) {
            for is_tag in or_any(half.tag.is_some()) {
                let (peer, tag) = (half.peer.filter(|_| is_peer), half.tag.filter(|_| is_tag));
                uses.extend(
                    self.uses.get(&(poster, HalfPattern { peer, tag, ..half })).into_iter().flatten(),
                );
            }
        }
        if let Poster::Call(..) = poster {
            let is_first = uses.iter().any(|it: &&TypeUse| it.since == posted.time);
            uses.retain(|it| it.since == posted.time || !is_first && it.since < posted.time);
        }
        (1..=MOST_CANDIDATES).contains(&uses.len()).then_some(Side {
            posted,
            call: (path.function, path.site),
            uses,
        })
    }

    /// Notes the mildest of what the two may have used, unless some of that agrees.
    fn compare(&self, kind: Kind, sides: [&Side; 2], bytes: u64, found: &mut Disagreements) -> Option<()> {
        let (signatures, mut mildest) = (&self.run.definitions.signatures, None);
        for (a, b) in sides[0].uses.iter().flat_map(|a| sides[1].uses.iter().map(move |b| (a, b))) {
            let verdict = if kind == Kind::Operator {
                (a.operator? != b.operator?).then_some((Severity::Error, a.operator?, b.operator?))?
            } else {
                let (a, b) = a.signature.zip(b.signature).filter(|(a, b)| a != b)?;
                (signatures::mismatch(&signatures[a as usize], &signatures[b as usize], bytes)?, a, b)
            };
            mildest = mildest.max(Some(verdict));
        }
        let ((severity, a, b), [first, second]) = (mildest?, sides);
        let key = (severity, kind, [(first.call.0, first.call.1, a), (second.call.0, second.call.1, b)]);
        note(&mut found.0, key, Cases { first: (second.posted, first.posted), count: 1 });
        Some(())
    }

    pub fn check_message(
        &self,
        message: &Message,
        finder: &mut Finder,
        found: &mut Disagreements,
    ) -> Option<()> {
        let envelope = message.envelope;
        let half = |rank, direction, peer| HalfPattern {
            rank,
            direction,
            peer: Some(peer),
            communicator: Some(envelope.communicator),
            tag: Some(envelope.tag),
        };
        let (sent, received) = (message.send?.operation.posted, message.receive?.operation.posted);
        let send = self.side(finder, sent, half(envelope.sender, Direction::Send, envelope.receiver))?;
        let receive =
            self.side(finder, received, half(envelope.receiver, Direction::Receive, envelope.sender))?;
        self.compare(Kind::Message, [&send, &receive], message.bytes, found)
    }

    /// The members make the same operation. Each that receives is held against one that sends, and the reverse.
    pub fn check_collective(
        &self,
        members: &[Participation],
        finder: &mut Finder,
        found: &mut Disagreements,
    ) {
        let communicator = members[0].collective.communicator;
        // Data flows in two ways between two groups, and the two need not agree.
        if self.run.definitions[communicator].first_group.is_some() {
            return;
        }
        let [senders, receivers] = [Direction::Send, Direction::Receive].map(|direction| {
            let side = |member: &Participation| {
                let bytes =
                    if direction == Direction::Send { member.bytes_sent } else { member.bytes_received };
                let half = HalfPattern {
                    communicator: Some(communicator),
                    ..HalfPattern::all(member.rank, direction)
                };
                (bytes > 0).then(|| Some((self.side(finder, member.operation.posted, half)?, bytes)))?
            };
            members.iter().filter_map(side).collect::<Vec<_>>()
        });
        let Some((sender, receiver)) = senders.first().zip(receivers.first()) else { return };
        let mut pairs =
            receivers.iter().map(|it| (sender, it)).chain(senders.iter().map(|it| (it, receiver)));
        pairs.find_map(|(a, b)| self.compare(Kind::Collective, [&a.0, &b.0], a.1.min(b.1), found));
        senders.iter().find_map(|other| self.compare(Kind::Operator, [&sender.0, &other.0], 0, found));
    }
}

impl Disagreements {
    pub fn join(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, cases)| note(&mut self.0, key, cases));
    }

    /// Calls from the same lines count as one case, whatever called those.
    pub fn findings(&self, wording: &Wording) -> Vec<Finding> {
        const MOST_EXAMINED: usize = 2000;
        let (definitions, mut by_line) = (wording.run.definitions, BTreeMap::new());
        for (&(severity, kind, sides), &cases) in self.0.iter().take(MOST_EXAMINED) {
            let sides = sides.map(|(function, site, number)| {
                let what = match kind {
                    Kind::Operator => OPERATORS.get(number as usize).map_or("another", |name| name).into(),
                    _ => signatures::describe(&definitions.signatures[number as usize]),
                };
                format!("{what} in {}", wording.call_at(function, site))
            });
            note(&mut by_line, (severity, kind, sides), cases);
        }
        let finding = |((severity, kind, [a, b]), cases): ((Severity, Kind, [String; 2]), Cases<Moment>)| {
            let (check, [gives, takes]) = match kind {
                Kind::Message => ("GLOBAL:MSG:DATATYPE:MISMATCH", ["sends", "receives it as"]),
                Kind::Collective => ("GLOBAL:COLLECTIVE:DATATYPE:MISMATCH", ["sends", "receives it as"]),
                Kind::Operator => {
                    ("GLOBAL:COLLECTIVE:REDUCTION_OPERATION_MISMATCH", ["reduces with", "with"])
                }
            };
            let [first, second] = [cases.first.1, cases.first.0].map(|it| definitions[it.thread].rank);
            let message =
                format!("Rank {first} {gives} {a}, but rank {second} {takes} {b}.{}", times(cases.count));
            wording.finding(check, severity, message, cases.first.0)
        };
        by_line.into_iter().map(finding).collect()
    }
}
