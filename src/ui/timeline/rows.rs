//! Which rows are unfolded, and where the rows lie.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use egui::{Rangef, Rect};

use super::row_list::RowList;
use crate::model::ThreadId;
use crate::query::{Catalog, Scope, TimelineRow};

const TALLEST: f32 = 64.0;
/// Rows shrink this far if that makes all of them fit.
const THINNEST: f32 = 6.0;
/// Where they scroll anyway, they stay tall enough for their names.
const SCROLLING: f32 = 16.0;

pub struct Rows {
    pub list: RowList,
    /// An unfolded thread shows its call depths; a rank's unfolded main thread also its other threads.
    unfolded: HashSet<ThreadId>,
    /// The list with everything folded.
    folded: RowList,
    /// The row at the top edge, with the fraction of it that is hidden.
    top: f64,
    area: Rect,
    height: f32,
    /// The height where not all rows fit. A zoom to some ranks changes it.
    scrolling_height: f32,
    to_reveal: Option<ThreadId>,
}

impl Rows {
    pub fn new(catalog: &Arc<Catalog>, scope: &Arc<Scope>) -> Self {
        let list = RowList::new(catalog, scope, &HashSet::new());
        Self {
            folded: list.clone(),
            list,
            unfolded: HashSet::new(),
            top: 0.0,
            area: Rect::ZERO,
            height: SCROLLING,
            scrolling_height: SCROLLING,
            to_reveal: None,
        }
    }

    /// Takes on the scope's process groups, keeping the top row's thread at the top. Returns whether they are new.
    pub fn follow(&mut self, scope: &Arc<Scope>) -> bool {
        let changed = scope.choices.processes != self.list.scope.choices.processes;
        if changed {
            let at_top = self.thread_at_top();
            self.folded = RowList::new(&self.list.catalog, scope, &HashSet::new());
            self.list = RowList::new(&self.list.catalog, scope, &self.unfolded);
            self.put_at_top(at_top);
        }
        changed
    }

    fn relist(&mut self) {
        self.list = RowList::new(&self.list.catalog, &self.list.scope, &self.unfolded);
    }

    fn thread_at_top(&self) -> Option<ThreadId> {
        (self.list.len() > self.top as usize).then(|| self.list.first_thread(self.top as usize))
    }

    fn put_at_top(&mut self, thread: Option<ThreadId>) {
        self.top = thread.and_then(|thread| self.list.row_of(thread)).unwrap_or(0) as f64;
    }

    pub fn is_unfolded(&self, thread: ThreadId) -> bool {
        self.unfolded.contains(&thread)
    }

    pub fn toggle(&mut self, thread: ThreadId) {
        if !self.unfolded.remove(&thread) {
            self.unfolded.insert(thread);
        }
        self.relist();
    }

    fn first_threads(&self) -> impl Iterator<Item = ThreadId> {
        self.list.scope.processes.groups.iter().map(|group| group.threads[0])
    }

    pub fn can_unfold(&self) -> bool {
        (0..self.folded.len()).any(|row| self.folded.foldable(row).is_some())
    }

    pub fn all_unfolded(&self) -> bool {
        self.first_threads().all(|thread| self.is_unfolded(thread))
    }

    pub fn toggle_all(&mut self) {
        let at_top = self.thread_at_top();
        if self.all_unfolded() {
            self.unfolded.clear();
        } else {
            self.unfolded.extend(self.first_threads().collect::<Vec<_>>());
        }
        self.relist();
        self.put_at_top(at_top);
    }

    /// Brings the thread's row into view when the rows are next placed.
    pub fn reveal(&mut self, thread: ThreadId) {
        let processes = &self.list.scope.processes;
        let first = processes.of_thread(thread).map(|group| processes[group].threads[0]);
        if first.is_some_and(|first| first != thread && self.unfolded.insert(first)) {
            self.relist();
        }
        self.to_reveal = Some(thread);
    }

    pub fn place(&mut self, area: Rect) {
        let share = area.height() / self.list.len().max(1) as f32;
        self.area = area;
        self.height = if share >= THINNEST { share.min(TALLEST) } else { self.scrolling_height };
        if let Some(row) = self.to_reveal.take().and_then(|thread| Some(self.list.row_of(thread)? as f64))
            && !(self.top..=self.top + self.screenful() - 1.0).contains(&row)
        {
            self.top = (row - self.screenful() / 2.0).round();
        }
        self.scroll_to(self.top);
    }

    pub fn is_placed(&self) -> bool {
        self.area != Rect::ZERO
    }

    /// Whether these process groups, folded, have room for a row each. A pair is never worth merging.
    pub fn would_fit(&self, groups: Range<u32>) -> bool {
        self.folded.rows_of(groups).len() as f32 <= (self.area.height() / THINNEST).max(2.0)
    }

    /// Fills the screen with these process groups, as far as they fit.
    pub fn frame(&mut self, groups: Range<u32>) {
        if groups.len() < self.list.group_count() as usize {
            let rows = self.list.rows_of(groups);
            self.scrolling_height = (self.area.height() / rows.len() as f32).clamp(THINNEST, SCROLLING);
            let screenful = f64::from(self.area.height() / self.scrolling_height);
            self.top = (rows.start + rows.end) as f64 / 2.0 - screenful / 2.0;
            self.place(self.area);
        }
    }

    pub fn reset_height(&mut self) {
        self.scrolling_height = SCROLLING;
    }

    /// How many rows with legible names fit.
    pub fn usual_screenful(&self) -> u32 {
        ((self.area.height() / SCROLLING) as u32).max(1)
    }

    fn screenful(&self) -> f64 {
        f64::from(self.area.height().max(0.0) / self.height)
    }

    fn last_top(&self) -> f64 {
        let hidden = self.list.len() as f64 - self.screenful();
        if hidden > 0.01 { hidden } else { 0.0 }
    }

    fn scroll_to(&mut self, top: f64) {
        self.top = top.clamp(0.0, self.last_top());
    }

    pub fn can_scroll(&self, direction: f32) -> bool {
        if direction < 0.0 { self.top > 0.0 } else { self.top < self.last_top() }
    }

    pub fn scroll_screens(&mut self, screens: f32) {
        self.scroll_to(self.top + f64::from(screens) * self.screenful());
    }

    /// For a scroll bar: how far down the rows are scrolled and how many of them show, both from 0 to 1.
    pub fn scrolled(&self) -> Option<(f32, f32)> {
        let shown = self.screenful() / self.list.len() as f64;
        (self.last_top() > 0.0).then(|| ((self.top / self.last_top()) as f32, shown as f32))
    }

    pub fn set_scrolled(&mut self, fraction: f32) {
        self.scroll_to(f64::from(fraction) * self.last_top());
    }

    pub fn height(&self) -> f32 {
        self.height
    }

    pub fn full_height(&self) -> f32 {
        self.list.len() as f32 * TALLEST
    }

    pub fn visible(&self) -> Range<usize> {
        let end = ((self.top + self.screenful()).ceil() as usize).min(self.list.len());
        (self.top as usize).min(end)..end
    }

    /// The visible rows and a few either side, so that scrolling does not uncover blank ones.
    pub fn to_ask_for(&self) -> Vec<TimelineRow> {
        const SPARE: usize = 8;
        let Range { start, end } = self.visible();
        let end = (end + SPARE).next_multiple_of(SPARE).min(self.list.len());
        ((start / SPARE).saturating_sub(1) * SPARE..end).map(|row| self.list[row]).collect()
    }

    pub fn visible_groups(&self) -> Range<u32> {
        self.list.groups_of(self.visible())
    }

    pub fn row_at(&self, y: f32) -> Option<usize> {
        let row = (self.top + f64::from((y - self.area.top()) / self.height)) as usize;
        (self.area.y_range().contains(y) && row < self.list.len()).then_some(row)
    }

    pub fn ys(&self, row: usize) -> Rangef {
        let top = self.area.top() + ((row as f64 - self.top) * f64::from(self.height)) as f32;
        Rangef::new(top, top + self.height)
    }

    /// The height of a bar, in a row that is no call depth.
    pub fn bar_height(&self) -> f32 {
        (self.height - self.gap()).floor()
    }

    fn gap(&self) -> f32 {
        (self.height * 0.3 - 1.8).round().max(1.0)
    }

    /// The part of a row that its calls fill. The rest lets arrows be seen between the rows.
    pub fn bar(&self, row: usize) -> Rangef {
        let is_depth = self.list.lane(row).is_some_and(|lane| lane.depth.is_some());
        let gap = if is_depth { self.gap().min(2.0) } else { self.gap() };
        let top = (self.ys(row).min + gap / 2.0).round();
        Rangef::new(top, top + (self.height - gap).floor())
    }

    /// `None` for a thread in no process group.
    pub fn middle_of(&self, thread: ThreadId) -> Option<f32> {
        Some(self.bar(self.list.row_of(thread)?).center())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Definitions, Rank, Thread, TimeSpan};
    use crate::query::{Lane, ThreadExtent};

    /// Two threads a rank, with calls three deep, in 400 points of height.
    fn rows(ranks: u32) -> Rows {
        let threads =
            (0..ranks * 2).map(|id| Thread { rank: Rank(id / 2), number: id % 2, name: String::new() });
        let hosts = vec![None; ranks as usize];
        let catalog = Arc::new(Catalog {
            path: Default::default(),
            definitions: Arc::new(Definitions { threads: threads.collect(), hosts, ..Default::default() }),
            span: TimeSpan::default(),
            ranks: (0..ranks).map(|rank| vec![ThreadId(rank * 2), ThreadId(rank * 2 + 1)]).collect(),
            threads: vec![
                Some(ThreadExtent {
                    span: TimeSpan::default(),
                    depth: 3,
                    not_recorded: Default::default()
                });
                ranks as usize * 2
            ],
            problems: Vec::new(),
            events: 0,
        });
        let mut rows = Rows::new(&catalog, &Scope::plain(&catalog));
        rows.place(Rect::from_x_y_ranges(0.0..=800.0, 0.0..=400.0));
        rows
    }

    #[test]
    fn fifty_ranks_fit_and_thousands_scroll() {
        assert_eq!((rows(50).visible(), rows(50).scrolled()), (0..50, None));

        let mut many = rows(16_384);
        let worker = ThreadId(9_000 * 2 + 1);
        many.reveal(worker);
        many.place(many.area);
        assert!(many.to_ask_for().len() < 64);
        assert!(many.visible_groups().contains(&9_000));
        assert_eq!(
            many.list.lane(many.row_at(many.middle_of(worker).unwrap()).unwrap()),
            Some(Lane { thread: worker, depth: None })
        );
    }

    #[test]
    fn a_rank_unfolds_into_depths_and_threads() {
        let mut rows = rows(2);
        rows.toggle(ThreadId(0));
        let lanes = (0..rows.list.len()).filter_map(|row| rows.list.lane(row));
        let listed: Vec<_> = lanes.map(|lane| (lane.thread.0, lane.depth)).collect();
        assert_eq!(listed, [(0, None), (0, Some(0)), (0, Some(1)), (0, Some(2)), (1, None), (2, None)]);
    }
}
