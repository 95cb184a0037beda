//! The user's own groups, from what they type.

use super::{Numbers, OwnFunctionGroup, OwnProcessGroup};
use crate::model::{Count, Definitions};

/// Rows of a name and its members, as typed.
pub struct OwnGroups(pub Vec<(String, String)>);

impl OwnGroups {
    pub fn of_ranks(&self, definitions: &Definitions) -> Result<Vec<OwnProcessGroup>, String> {
        let mut groups: Vec<OwnProcessGroup> = Vec::new();
        for (name, members) in self.checked()? {
            let ranks = Numbers::try_from(members.to_owned())
                .map_err(|error| format!("{name}: {}.", error.reason))?;
            let mut members =
                (0..definitions.rank_count().into()).filter(|&rank| ranks.hold(rank)).peekable();
            if members.peek().is_none() {
                return Err(format!(
                    "{name} holds none of this trace’s {}.",
                    Count(definitions.rank_count().into()).of("rank")
                ));
            }
            let claim = |rank| Some((rank, &groups.iter().find(|other| other.ranks.hold(rank))?.name));
            if let Some((rank, other)) = members.find_map(claim) {
                return Err(format!("Rank {rank} is in both {other} and {name}."));
            }
            groups.push(OwnProcessGroup { name: name.into(), ranks });
        }
        Ok(groups)
    }

    pub fn of_functions(&self) -> Result<Vec<OwnFunctionGroup>, String> {
        let group = |(name, members): (&str, &str)| OwnFunctionGroup {
            name: name.into(),
            members: names_in(members),
        };
        Ok(self.checked()?.into_iter().map(group).collect())
    }

    /// Trimmed, or else what is wrong with them.
    fn checked(&self) -> Result<Vec<(&str, &str)>, String> {
        let groups: Vec<_> = self.0.iter().map(|(name, members)| (name.trim(), members.trim())).collect();
        for (position, &(name, members)) in groups.iter().enumerate() {
            if name.is_empty() {
                return Err("Each group needs a name.".into());
            } else if groups[..position].iter().any(|&(other, _)| other == name) {
                return Err(format!("Two groups are named {name}."));
            } else if members.is_empty() {
                return Err(format!("{name} has no members yet."));
            }
        }
        Ok(groups)
    }
}

/// A comma within brackets belongs to a C++ name.
fn names_in(list: &str) -> Vec<String> {
    let (mut depth, mut word) = (0_u32, String::new());
    let ends_name = |character: char| {
        // The signs in the name of `operator<<` or `operator->` are no brackets.
        if !(word == "operator" && "<>-=".contains(character)) {
            depth =
                (depth + u32::from("<(".contains(character))).saturating_sub(">)".contains(character).into());
            if character.is_alphanumeric() || character == '_' { word.push(character) } else { word.clear() }
        }
        character == ',' && depth == 0
    };
    list.split(ends_name).map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_is_split_only_between_names() {
        assert_eq!(super::names_in(" MPI_*,f(int, a<b, c>) ,, g"), ["MPI_*", "f(int, a<b, c>)", "g"]);
        assert_eq!(
            super::names_in("operator<<*, a::operator<(a, a), g"),
            ["operator<<*", "a::operator<(a, a)", "g"]
        );
        assert_eq!(super::names_in("operator<< <char, T>, g"), ["operator<< <char, T>", "g"]);
    }
}
