//! The rows that every kind of function profile is made of.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::AddAssign;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Definitions, FunctionId, Nanos, SiteId};
use crate::query::{ProcessGroupId, Scope, ShownFunction};
use crate::source::StackFrame;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub calls: u64,
    pub self_time: Nanos,
    /// The time in which any of the calls is open, so that nested ones count once.
    pub total_time: Nanos,
    /// The ranks that have any of this, or the threads where those are shown apart. Zero unless asked for.
    pub processes: u32,
    pub tagged_calls: u64,
    /// The part of `self_time` that lies in tagged calls.
    pub tagged_time: Nanos,
}

impl Totals {
    pub fn is_empty(&self) -> bool {
        self.calls == 0 && self.total_time == Nanos::ZERO && self.self_time == Nanos::ZERO
    }

    pub fn is_tagged(&self) -> bool {
        self.tagged_calls > 0 || self.tagged_time > Nanos::ZERO
    }
}

impl AddAssign for Totals {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.self_time += other.self_time;
        self.total_time += other.total_time;
        self.processes += other.processes;
        self.tagged_calls += other.tagged_calls;
        self.tagged_time += other.tagged_time;
    }
}

/// A function's self time across the process groups that have any calls or time in the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spread {
    pub groups: u32,
    pub least: Nanos,
    pub most: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Subject {
    Function(ShownFunction),
    /// The central function's calls from this one.
    Caller(ShownFunction),
    /// This one's calls from the central function.
    Callee(ShownFunction),
    /// Calls from the line of this site.
    Site(ShownFunction, SiteId),
    Processes(ProcessGroupId),
}

impl Subject {
    pub fn function(self) -> Option<ShownFunction> {
        match self {
            Self::Function(shown) | Self::Caller(shown) | Self::Callee(shown) | Self::Site(shown, _) => {
                Some(shown)
            }
            Self::Processes(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProfileRow {
    /// The position of an earlier row.
    pub parent: Option<u32>,
    pub subject: Subject,
    pub totals: Totals,
    /// For the functions of a load balance.
    pub spread: Option<Spread>,
}

impl ProfileRow {
    /// Where recorded functions cover all time, no made-up root is listed beside them.
    pub(super) fn is_worth_listing(&self) -> bool {
        let is_root = self.subject == Subject::Function(ShownFunction::One(FunctionId::USER_CODE));
        self.totals.calls > 0 || self.totals.self_time > Nanos::ZERO || !(is_root || self.totals.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// In no order, but for parents before their children.
    pub rows: Vec<ProfileRow>,
    /// All the time that the scope keeps: what shares are shares of.
    pub whole: Nanos,
    /// For each [`Subject::Site`] that is known, the frame that stands for it.
    pub frames: BTreeMap<SiteId, StackFrame>,
}

/// Names a row whatever the window, and in either run of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RowKey(u64);

impl RowKey {
    pub fn new(parent: Option<Self>, subject: Subject, scope: &Scope, definitions: &Definitions) -> Self {
        let mut hasher = DefaultHasher::new();
        let name = |shown| (matches!(shown, ShownFunction::One(_)), scope.functions.name(shown, definitions));
        (parent, std::mem::discriminant(&subject), subject.function().map(name)).hash(&mut hasher);
        if let Subject::Site(_, SiteId(number)) | Subject::Processes(ProcessGroupId(number)) = subject {
            number.hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

/// The rows that show their children.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unfolded {
    all: bool,
    except: BTreeSet<RowKey>,
}

impl Unfolded {
    pub const ALL: Self = Self { all: true, except: BTreeSet::new() };

    /// Takes a function, so that most of the time no key has to be made.
    pub fn has(&self, key: impl FnOnce() -> RowKey) -> bool {
        self.all != (!self.except.is_empty() && self.except.contains(&key()))
    }

    pub fn inverted(self) -> Self {
        Self { all: !self.all, ..self }
    }

    pub fn toggle(&mut self, key: RowKey) {
        if !self.except.remove(&key) {
            self.except.insert(key);
        }
    }
}

/// Rows while they are added up.
#[derive(Default)]
pub(in crate::query) struct Forest {
    pub rows: Vec<ProfileRow>,
    positions: FxHashMap<(Option<u32>, Subject), u32>,
}

impl Forest {
    pub fn row(&mut self, parent: Option<u32>, subject: Subject) -> u32 {
        *self.positions.entry((parent, subject)).or_insert_with(|| {
            self.rows.push(ProfileRow { parent, subject, totals: Totals::default(), spread: None });
            self.rows.len() as u32 - 1
        })
    }

    pub fn join(mut self, other: Self) -> Self {
        let mut moved = Vec::with_capacity(other.rows.len());
        for row in other.rows {
            let position = self.row(row.parent.map(|parent| moved[parent as usize]), row.subject);
            self.rows[position as usize].totals += row.totals;
            moved.push(position);
        }
        self
    }

    /// The rows that are `wanted`, and those above them.
    pub fn into_rows(self, wanted: impl Fn(&ProfileRow) -> bool) -> Vec<ProfileRow> {
        let mut rows = self.rows;
        let mut stays: Vec<bool> = rows.iter().map(wanted).collect();
        for (position, row) in rows.iter().enumerate().rev() {
            if let Some(parent) = row.parent {
                stays[parent as usize] |= stays[position];
            }
        }
        let (mut moved, mut count) = (Vec::with_capacity(rows.len()), 0);
        rows.retain_mut(|row| {
            let stays = stays[moved.len()];
            row.parent = row.parent.map(|parent| moved[parent as usize]);
            moved.push(count);
            count += u32::from(stays);
            stays
        });
        rows
    }
}
