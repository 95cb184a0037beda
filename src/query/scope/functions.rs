//! Function groups, each shown either as one or as its members.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Definitions, FunctionId, TimeClass};
use crate::source::demangle;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionGrouping {
    /// These take their members out of the groups that the trace has them in. The first to claim one gets it.
    pub own: Vec<OwnFunctionGroup>,
    /// The groups that are shown as one.
    pub collapsed: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnFunctionGroup {
    pub name: String,
    /// Names, as recorded or demangled, in which `*` stands for any text.
    pub members: Vec<String>,
}

impl FunctionGrouping {
    /// Shows every group as one: Intel's "Major Function Groups".
    pub fn collapse_all(&mut self, definitions: &Definitions) {
        let groups = ShownFunctions::new(definitions, self).groups;
        self.collapsed
            .extend(groups.iter().filter_map(|group| enclosing(&group.name).next()).map(Into::into));
    }
}

/// What a chart gives a name and a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ShownFunction {
    One(FunctionId),
    /// A position in [`ShownFunctions::groups`].
    Group(u32),
}

#[derive(Clone, Debug)]
pub struct FunctionGroup {
    pub name: String,
    pub members: Vec<FunctionId>,
    /// Where its members differ, the first in the order of [`TimeClass::ALL`].
    pub class: TimeClass,
    pub collapsed: bool,
}

#[derive(Clone, Debug)]
pub struct ShownFunctions {
    /// None is empty. Time that was not recorded is in no group.
    pub groups: Vec<FunctionGroup>,
    group_of: Vec<Option<u32>>,
}

impl ShownFunctions {
    pub fn new(definitions: &Definitions, grouping: &FunctionGrouping) -> Self {
        let (mut groups, mut positions) = (Vec::<FunctionGroup>::new(), FxHashMap::default());
        let group_of = definitions.functions.iter().zip(0..).map(|(function, id)| {
            if function.class == TimeClass::NotRecorded {
                return None;
            }
            let claims = |own: &&OwnFunctionGroup| {
                own.members.iter().any(|pattern| names_function(pattern, &function.name))
            };
            let name = grouping.own.iter().find(claims).map_or(&function.group, |own| &own.name);
            let name = enclosing(name).find(|&outer| grouping.collapsed.contains(outer)).unwrap_or(name);
            let position = *positions.entry(name).or_insert_with(|| {
                let (name, collapsed) = (name.to_owned(), grouping.collapsed.contains(name));
                groups.push(FunctionGroup { name, members: Vec::new(), class: function.class, collapsed });
                groups.len() as u32 - 1
            });
            let group = &mut groups[position as usize];
            group.class = group.class.min(function.class);
            group.members.push(FunctionId(id));
            Some(position)
        });
        Self { group_of: group_of.collect(), groups }
    }

    /// Whether some function lies in this group, or in one within it.
    pub fn has_group(&self, name: &str) -> bool {
        self.groups.iter().any(|group| enclosing(&group.name).any(|it| it == name))
    }

    #[inline]
    pub fn of(&self, function: FunctionId) -> ShownFunction {
        let group = self.group_of[function.index()].filter(|&group| self.groups[group as usize].collapsed);
        group.map_or(ShownFunction::One(function), ShownFunction::Group)
    }

    pub fn is_plain(&self) -> bool {
        !self.groups.iter().any(|group| group.collapsed)
    }

    /// The group that is `shown`, or that it is a member of.
    pub fn group(&self, shown: ShownFunction) -> Option<&FunctionGroup> {
        let position = match shown {
            ShownFunction::One(function) => self.group_of[function.index()]?,
            ShownFunction::Group(position) => position,
        };
        Some(&self.groups[position as usize])
    }

    /// As recorded, so possibly mangled.
    pub fn name<'a>(&'a self, shown: ShownFunction, definitions: &'a Definitions) -> &'a str {
        match shown {
            ShownFunction::One(function) => &definitions[function].name,
            ShownFunction::Group(position) => &self.groups[position as usize].name,
        }
    }

    pub fn class(&self, shown: ShownFunction, definitions: &Definitions) -> TimeClass {
        match shown {
            ShownFunction::One(function) => definitions[function].class,
            ShownFunction::Group(position) => self.groups[position as usize].class,
        }
    }
}

/// `A`, `A:B` and `A:B:C`, for the group `A:B:C`.
pub(super) fn enclosing(group: &str) -> impl Iterator<Item = &str> {
    group.match_indices(':').map(|(at, _)| &group[..at]).chain([group])
}

pub(super) fn names_function(pattern: &str, recorded: &str) -> bool {
    fits(pattern, recorded) || fits(pattern, &demangle(recorded))
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |left, piece| Some(left.split_once(piece)?.1)).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        let fitting = ["MPI_Isend", "MPI_*", "*send", "*", "M*_*s*d", "MPI_Isend*"];
        assert!(fitting.iter().all(|pattern| fits(pattern, "MPI_Isend")));
        let others = ["MPI_", "mpi_*", "MPI_Is*send", "*d*s*", ""];
        assert!(!others.iter().any(|pattern| fits(pattern, "MPI_Isend")));
        assert!(names_function("solve(*", "_Z5solvev"));
    }
}
