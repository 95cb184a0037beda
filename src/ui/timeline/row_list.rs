//! Which rows the timeline has: one for each process group, and those that some unfold into.

use std::collections::HashSet;
use std::ops::{Index, Range};
use std::sync::Arc;

use crate::model::{Rank, ThreadId, printable};
use crate::query::{Catalog, Lane, ProcessGroup, ProcessLevel, Scope, TimelineRow};
use crate::ui::figures::group_noun;

#[derive(Clone)]
pub struct RowList {
    pub catalog: Arc<Catalog>,
    /// Only its process groups are kept up to date.
    pub scope: Arc<Scope>,
    rows: Vec<Row>,
    /// By thread: its own row, or its group's while that is folded.
    of_thread: Vec<Option<u32>>,
}

#[derive(Clone)]
struct Row {
    shows: TimelineRow,
    /// Just one, except that neighbouring ranks that were never recorded share the row of the first.
    groups: Range<u32>,
    left_out: bool,
}

impl RowList {
    pub fn new(catalog: &Arc<Catalog>, scope: &Arc<Scope>, unfolded: &HashSet<ThreadId>) -> Self {
        let (mut rows, mut of_thread) = (Vec::<Row>::new(), vec![None; catalog.threads.len()]);
        let mut rank_above = None::<Rank>;
        for (id, group) in scope.processes.iter() {
            let (first, rank) = (group.threads[0], group.ranks[0]);
            let left_out = group.ranks.len() == 1 && catalog.was_left_out(rank);
            let row = |shows| Row { shows, groups: id.0..id.0 + 1, left_out };
            let lane = |thread, depth| row(TimelineRow::Lane(Lane { thread, depth }));
            let follows = rank_above.replace(rank).is_some_and(|above| rank.0.wrapping_sub(above.0) <= 1);
            match rows.last_mut() {
                Some(above) if left_out && above.left_out && follows => above.groups.end += 1,
                _ if group.ranks.len() > 1 => rows.push(row(TimelineRow::Group(id))),
                _ => rows.push(lane(first, None)),
            }
            group.threads.iter().for_each(|thread| of_thread[thread.index()] = Some(rows.len() as u32 - 1));
            if left_out || group.ranks.len() > 1 || !unfolded.contains(&first) {
                continue;
            }
            for &thread in &group.threads {
                if thread != first {
                    of_thread[thread.index()] = Some(rows.len() as u32);
                    rows.push(lane(thread, None));
                }
                if unfolded.contains(&thread) {
                    rows.extend((0..depth_of(catalog, thread)).map(|depth| lane(thread, Some(depth))));
                }
            }
        }
        Self { catalog: catalog.clone(), scope: scope.clone(), rows, of_thread }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn group_count(&self) -> u32 {
        self.scope.processes.groups.len() as u32
    }

    pub fn group(&self, row: usize) -> &ProcessGroup {
        &self.scope.processes.groups[self.rows[row].groups.start as usize]
    }

    pub fn lane(&self, row: usize) -> Option<Lane> {
        match self[row] {
            TimelineRow::Lane(lane) => Some(lane),
            TimelineRow::Group(_) => None,
        }
    }

    pub fn first_thread(&self, row: usize) -> ThreadId {
        self.lane(row).map_or(self.group(row).threads[0], |lane| lane.thread)
    }

    pub fn row_of(&self, thread: ThreadId) -> Option<usize> {
        self.of_thread[thread.index()].map(|row| row as usize)
    }

    /// From the row of the first of `groups` to that of the last.
    pub fn rows_of(&self, groups: Range<u32>) -> Range<usize> {
        let row = |group| self.rows.partition_point(|row| row.groups.end <= group);
        if groups.is_empty() { 0..0 } else { row(groups.start)..row(groups.end - 1) + 1 }
    }

    pub fn groups_of(&self, rows: Range<usize>) -> Range<u32> {
        let rows = &self.rows[rows];
        rows.first().zip(rows.last()).map_or(0..0, |(first, last)| first.groups.start..last.groups.end)
    }

    /// The first and last rank of the row, if it stands for ranks that were never recorded.
    pub fn left_out(&self, row: usize) -> Option<[Rank; 2]> {
        let Row { groups, left_out, .. } = &self.rows[row];
        let rank = |group: u32| self.scope.processes.groups[group as usize].ranks[0];
        left_out.then(|| [groups.start, groups.end - 1].map(rank))
    }

    pub fn has_data(&self, row: usize) -> bool {
        let has_calls = |thread: ThreadId| self.catalog.threads[thread.index()].is_some();
        match self.lane(row) {
            Some(lane) => has_calls(lane.thread),
            None => self.group(row).leading_threads(&self.catalog).any(has_calls),
        }
    }

    /// The thread that a click on the row's name folds or unfolds.
    pub fn foldable(&self, row: usize) -> Option<ThreadId> {
        let thread = self.lane(row).filter(|lane| lane.depth.is_none() && !self.rows[row].left_out)?.thread;
        let threads = &self.group(row).threads;
        (depth_of(&self.catalog, thread) > 0 || thread == threads[0] && threads.len() > 1).then_some(thread)
    }

    pub fn name(&self, row: usize) -> String {
        match self.left_out(row) {
            Some([first, last]) if first != last => format!("Ranks {first}–{last}"),
            _ if self.first_thread(row) == self.group(row).threads[0] => self.group(row).name.clone(),
            _ => self.catalog.definitions.thread_name(self.first_thread(row)),
        }
    }

    /// What stands beside the row, and how far it is indented.
    pub fn caption(&self, row: usize) -> (String, f32) {
        let id = self.first_thread(row);
        let thread = &self.catalog.definitions[id];
        match (self.left_out(row), self.lane(row).and_then(|lane| lane.depth)) {
            (Some([first, last]), _) if first != last => (format!("{first}–{last}"), 0.0),
            (_, Some(depth)) => (format!("depth {}", depth + 1), 6.0),
            _ if id == self.group(row).threads[0] => (self.group(row).name.clone(), 0.0),
            _ if thread.name.is_empty() => (format!("thread {}", thread.number), 3.0),
            _ => (printable(&thread.name).into_owned(), 3.0),
        }
    }

    /// Whether the process groups are the ranks themselves, in their order.
    pub fn are_ranks(&self) -> bool {
        self.scope.choices.processes.level == ProcessLevel::Ranks
    }

    /// What each process group is.
    pub fn noun(&self) -> &'static str {
        group_noun(&self.scope.choices.processes.level)
    }

    /// `Ranks 8–15`, or `node3 to node4`.
    pub fn name_of_groups(&self, groups: Range<u32>) -> String {
        let [first, last] =
            [groups.start, groups.end - 1].map(|it| &self.scope.processes.groups[it as usize].name);
        match groups.len() {
            1 => first.clone(),
            _ if self.are_ranks() => format!("Ranks {}–{}", groups.start, groups.end - 1),
            _ => format!("{first} to {last}"),
        }
    }
}

impl Index<usize> for RowList {
    type Output = TimelineRow;

    fn index(&self, row: usize) -> &TimelineRow {
        &self.rows[row].shows
    }
}

fn depth_of(catalog: &Catalog, thread: ThreadId) -> u32 {
    catalog.threads[thread.index()].map_or(0, |extent| extent.depth)
}
