//! One collective operation, and its members.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{EndCalls, is_member_shown};
use crate::model::{CallHint, CollectiveId, Direction, FunctionId, MessageEnd, Participation, TimeSpan};
use crate::query::{Lookup, Scope, Trace};

/// `span` is any stretch in which the operation was under way. There is no answer if the scope has no member.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetailsOfCollective {
    pub id: CollectiveId,
    pub span: TimeSpan,
    pub scope: Arc<Scope>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WholeCollective {
    /// Those that the scope has, by rank. All figures are theirs.
    pub members: Vec<Participation>,
    /// How many more were recorded.
    pub hidden: u32,
    pub totals: MemberTotals,
    pub last_to_enter: Participation,
}

/// The sum of some members' shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberTotals {
    /// `None` if they differ.
    pub function: Option<FunctionId>,
    /// From the first entry to the last exit.
    pub span: TimeSpan,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallsOfMember {
    pub member: Participation,
    pub scope: Arc<Scope>,
}

impl MemberTotals {
    pub fn of(member: &Participation) -> Self {
        let Participation { operation, function, bytes_sent, bytes_received, .. } = *member;
        let span = TimeSpan::new(operation.posted.time, operation.completed.time);
        Self { function: Some(function), span, bytes_sent, bytes_received }
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self {
            function: self.function.filter(|_| self.function == other.function),
            span: self.span.hull(other.span),
            bytes_sent: self.bytes_sent.saturating_add(other.bytes_sent),
            bytes_received: self.bytes_received.saturating_add(other.bytes_received),
        }
    }
}

impl WholeCollective {
    pub(super) fn of(all: impl Iterator<Item = Participation>, scope: &Scope) -> Option<Self> {
        let mut members: Vec<_> = all.collect();
        let recorded = members.len();
        members.retain(|member| is_member_shown(scope, member));
        Some(Self {
            hidden: (recorded - members.len()) as u32,
            totals: members.iter().map(MemberTotals::of).reduce(MemberTotals::join)?,
            last_to_enter: *members.iter().max_by_key(|member| member.operation.posted.time)?,
            members,
        })
    }
}

impl Lookup for DetailsOfCollective {
    type Answer = Option<WholeCollective>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        let operation = trace.index.collectives().find(self.id, self.span)?;
        WholeCollective::of(operation.all_members(), &self.scope)
    }
}

impl Lookup for CallsOfMember {
    type Answer = EndCalls;

    fn answer(&self, trace: &Trace) -> EndCalls {
        let Participation { operation, function, site, .. } = self.member;
        let end = MessageEnd { operation, hint: CallHint { function: Some(function), site } };
        EndCalls::of(trace, &self.scope, end, Direction::Send)
    }
}
