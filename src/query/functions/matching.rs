//! Pairs the rows of two profiles: functions by name, process groups by position, lines by file name and number.

use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::rows::{Profile, ProfileRow, Subject};
use crate::model::Definitions;
use crate::query::{Scope, ShownFunction};

/// A profile with what its ids refer to.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub profile: &'a Profile,
    pub scope: &'a Scope,
    pub definitions: &'a Definitions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchedRow {
    /// The position of an earlier matched row.
    pub parent: Option<u32>,
    /// Its positions in A and in B. At least one run has it.
    pub rows: [Option<u32>; 2],
}

/// A's rows in their order, then those that only B has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Matched(pub Vec<MatchedRow>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Name<'a> {
    kind: Discriminant<Subject>,
    function: Option<(Discriminant<ShownFunction>, &'a str)>,
    /// A file's name, or without one the caller's.
    place: &'a str,
    /// A line, or a process group's position.
    number: u32,
}

/// Tells namesakes apart: the function's group, and the whole path of the file or binary.
type Surname<'a> = (&'a str, &'a str);

impl<'a> Run<'a> {
    fn names(self, row: &ProfileRow) -> (Name<'a>, Surname<'a>) {
        let function = row.subject.function();
        let (place, number, path) = match row.subject {
            Subject::Processes(group) => ("", group.0, ""),
            Subject::Site(_, site) => self.profile.frames.get(&site).map_or(("", 0, ""), |frame| {
                let binary = frame.module.as_ref().map_or("", |module| &module.path);
                match &frame.location {
                    Ok(it) => (it.file.rsplit('/').next().unwrap_or_default(), it.line, &it.file),
                    Err(_) => (frame.function.as_deref().unwrap_or_default(), 0, binary),
                }
            }),
            _ => ("", 0, ""),
        };
        let group = function.and_then(|shown| self.scope.functions.group(shown));
        let function =
            function.map(|it| (discriminant(&it), self.scope.functions.name(it, self.definitions)));
        (
            Name { kind: discriminant(&row.subject), function, place, number },
            (group.map_or("", |it| &it.name), path),
        )
    }

    /// The positions of the rows, by parent and name.
    fn namesakes(self) -> FxHashMap<(Option<u32>, Name<'a>), Vec<u32>> {
        let mut namesakes = FxHashMap::<_, Vec<u32>>::default();
        for (row, position) in self.profile.rows.iter().zip(0..) {
            namesakes.entry((row.parent, self.names(row).0)).or_default().push(position);
        }
        namesakes
    }
}

impl Matched {
    /// With no B.
    pub fn alone(a: &Profile) -> Self {
        let row = |(row, position): (&ProfileRow, u32)| MatchedRow {
            parent: row.parent,
            rows: [Some(position), None],
        };
        Self(a.rows.iter().zip(0..).map(row).collect())
    }

    pub fn new(a: Run, b: Run) -> Self {
        let Self(mut matched) = Self::alone(a.profile);
        let (in_a, in_b) = (a.namesakes(), b.namesakes());
        let mut moved: Vec<u32> = Vec::with_capacity(b.profile.rows.len());
        for (row, position) in b.profile.rows.iter().zip(0..) {
            let (parent, (name, surname)) = (row.parent.map(|parent| moved[parent as usize]), b.names(row));
            let candidates = in_a.get(&(parent, name)).map_or(&[][..], Vec::as_slice);
            let is_clear = candidates.len() == 1 && in_b[&(row.parent, name)].len() == 1;
            let partner = candidates.iter().copied().find(|&other| {
                let is_free = matched[other as usize].rows[1].is_none();
                is_clear || is_free && a.names(&a.profile.rows[other as usize]).1 == surname
            });
            let place = partner.unwrap_or_else(|| {
                matched.push(MatchedRow { parent, rows: [None; 2] });
                matched.len() as u32 - 1
            });
            matched[place as usize].rows[1] = Some(position);
            moved.push(place);
        }
        Self(matched)
    }
}
