//! Profiles that tell the process groups apart.

use super::gather::Gathering;
use super::rows::{Forest, Profile, ProfileRow, RowKey, Spread, Subject, Totals, Unfolded};
use crate::model::{Cancelled, Nanos, ThreadId};
use crate::query::ProcessGroupId;

impl Gathering<'_> {
    fn groups(&self) -> Vec<&[ThreadId]> {
        self.scope.processes.groups.iter().map(|group| &group.threads[..]).collect()
    }

    fn is_among(&self, unfolded: &Unfolded, subject: Subject) -> bool {
        unfolded.has(|| RowKey::new(None, subject, self.scope, &self.trace.catalog.definitions))
    }

    pub(super) fn per_group(&self, unfolded: &Unfolded) -> Result<Profile, Cancelled> {
        let parts = self.each(&self.groups(), |groups: &mut Vec<_>, number, nodes| {
            let subject = Subject::Processes(ProcessGroupId(number as u32));
            let is_unfolded = self.is_among(unfolded, subject);
            let (mut sum, mut functions) = (Totals::default(), Vec::new());
            for (_, row) in nodes.drain() {
                let processes = sum.processes.max(row.totals.processes);
                sum += row.totals;
                (sum.total_time, sum.processes) = (sum.self_time, processes);
                functions.extend((is_unfolded && row.is_worth_listing()).then_some(row));
            }
            if !sum.is_empty() {
                groups.push((ProfileRow { parent: None, subject, totals: sum, spread: None }, functions));
            }
        })?;
        let mut profile = Profile::default();
        for (group, functions) in parts.into_iter().flat_map(|(groups, _)| groups) {
            let parent = Some(profile.rows.len() as u32);
            profile.whole += group.totals.self_time;
            profile.rows.push(group);
            profile.rows.extend(functions.into_iter().map(|row| ProfileRow { parent, ..row }));
        }
        Ok(profile)
    }

    pub(super) fn load_balance(&self, unfolded: &Unfolded) -> Result<Profile, Cancelled> {
        #[derive(Default)]
        struct Part {
            /// By the worker's rows, as far as they have come up.
            functions: Vec<Option<Balance>>,
            groups: Vec<ProcessGroupId>,
        }
        let parts = self.each(&self.groups(), |part: &mut Part, number, nodes| {
            let group = ProcessGroupId(number as u32);
            part.functions.resize_with(nodes.forest.rows.len(), || None);
            for (position, row) in nodes.drain() {
                part.groups.extend((part.groups.last() != Some(&group)).then_some(group));
                let new = || Balance::new(self.is_among(unfolded, row.subject));
                part.functions[position].get_or_insert_with(new).add(group, row.totals);
            }
        })?;

        let (mut forest, mut whole) = (Forest::default(), Nanos::ZERO);
        let (mut balances, mut groups) = (Vec::<Balance>::new(), Vec::new());
        for (part, gathered) in parts {
            whole += gathered.whole;
            groups.extend(part.groups);
            for (row, balance) in gathered.forest.rows.iter().zip(part.functions) {
                let Some(balance) = balance else { continue };
                match balances.get_mut(forest.row(None, row.subject) as usize) {
                    Some(earlier) => earlier.join(balance),
                    None => balances.push(balance),
                }
            }
        }
        let (mut rows, count) = (Vec::with_capacity(balances.len()), groups.len() as u32);
        for (row, Balance { totals, spread, cells }) in forest.rows.into_iter().zip(balances) {
            let least = if spread.groups < count { Nanos::ZERO } else { spread.least };
            let row = ProfileRow { totals, spread: Some(Spread { groups: count, least, ..spread }), ..row };
            if !row.is_worth_listing() {
                continue;
            }
            let parent = Some(rows.len() as u32);
            rows.push(row);
            let Some(mut cells) = cells else { continue };
            cells.sort_unstable_by_key(|&(group, _)| group);
            // A group that never makes the call is as much part of the imbalance as any.
            rows.extend(groups.iter().map(|&group| {
                let found = cells.binary_search_by_key(&group, |&(group, _)| group);
                let totals = found.map_or_else(|_| Totals::default(), |position| cells[position].1);
                ProfileRow { parent, subject: Subject::Processes(group), totals, spread: None }
            }));
        }
        Ok(Profile { rows, whole, ..Profile::default() })
    }
}

/// One function, over the groups that have it.
struct Balance {
    totals: Totals,
    spread: Spread,
    /// If it is unfolded.
    cells: Option<Vec<(ProcessGroupId, Totals)>>,
}

impl Balance {
    fn new(is_unfolded: bool) -> Self {
        let spread = Spread { groups: 0, least: Nanos(i64::MAX), most: Nanos::ZERO };
        Self { totals: Totals::default(), spread, cells: is_unfolded.then(Vec::new) }
    }

    fn add(&mut self, group: ProcessGroupId, totals: Totals) {
        let spread = Spread { groups: 1, least: totals.self_time, most: totals.self_time };
        self.join(Self { totals, spread, cells: None });
        self.cells.iter_mut().for_each(|cells| cells.push((group, totals)));
    }

    fn join(&mut self, other: Self) {
        self.totals += other.totals;
        self.spread.groups += other.spread.groups;
        self.spread.least = self.spread.least.min(other.spread.least);
        self.spread.most = self.spread.most.max(other.spread.most);
        if let Some((cells, more)) = self.cells.as_mut().zip(other.cells) {
            cells.extend(more);
        }
    }
}
