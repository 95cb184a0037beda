//! Which rows the timeline has, and where they lie.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use egui::{Rangef, Rect};

use crate::model::{Rank, ThreadId};
use crate::query::{Catalog, Lane};
use crate::ui::open_trace::OpenTrace;

const TALLEST: f32 = 64.0;
/// Rows shrink this far if that makes all of them fit.
const THINNEST: f32 = 6.0;
/// Where they scroll anyway, they stay tall enough for their names.
const SCROLLING: f32 = 16.0;

pub struct Rows {
    catalog: Arc<Catalog>,
    /// An unfolded thread shows its call depths; an unfolded main thread also the rank's other threads.
    unfolded: HashSet<ThreadId>,
    lanes: Vec<Lane>,
    /// Neighbouring ranks that were never recorded share the row of the first. By that row's thread, the last.
    left_out: HashMap<ThreadId, Rank>,
    /// By thread: its own row, or its rank's while that is folded.
    row_of: Vec<usize>,
    /// The same with every rank folded.
    folded_row_of: Vec<usize>,
    /// The row at the top edge, with the fraction of it that is hidden.
    top: f64,
    area: Rect,
    height: f32,
    /// The height where not all rows fit. A zoom to some ranks changes it.
    scrolling_height: f32,
    to_reveal: Option<ThreadId>,
}

impl Rows {
    pub fn new(catalog: &Arc<Catalog>) -> Self {
        let mut rows = Self {
            catalog: catalog.clone(),
            unfolded: HashSet::new(),
            lanes: Vec::new(),
            left_out: HashMap::new(),
            row_of: vec![0; catalog.definitions.threads.len()],
            folded_row_of: Vec::new(),
            top: 0.0,
            area: Rect::ZERO,
            height: SCROLLING,
            scrolling_height: SCROLLING,
            to_reveal: None,
        };
        rows.list();
        rows.folded_row_of = rows.row_of.clone();
        rows
    }

    fn list(&mut self) {
        self.lanes.clear();
        self.left_out.clear();
        for (rank, threads) in (0..).map(Rank).zip(&self.catalog.ranks) {
            let (main, rank_row) = (threads[0], self.lanes.len());
            if self.catalog.was_left_out(rank) {
                if self.lanes.last().is_none_or(|above| !self.left_out.contains_key(&above.thread)) {
                    self.lanes.push(Lane { thread: main, depth: None });
                }
                let row = self.lanes.len() - 1;
                self.left_out.insert(self.lanes[row].thread, rank);
                threads.iter().for_each(|thread| self.row_of[thread.index()] = row);
                continue;
            }
            for &thread in threads {
                if thread != main && !self.unfolded.contains(&main) {
                    self.row_of[thread.index()] = rank_row;
                    continue;
                }
                self.row_of[thread.index()] = self.lanes.len();
                self.lanes.push(Lane { thread, depth: None });
                if self.unfolded.contains(&thread) {
                    self.lanes
                        .extend((0..self.depth(thread)).map(|depth| Lane { thread, depth: Some(depth) }));
                }
            }
        }
    }

    pub fn name(&self, thread: ThreadId, trace: &OpenTrace) -> String {
        match self.left_out(thread) {
            Some([first, last]) if first != last => format!("Ranks {first}–{last}"),
            _ => trace.thread_name(thread),
        }
    }

    fn depth(&self, thread: ThreadId) -> u32 {
        self.catalog.threads[thread.index()].map_or(0, |extent| extent.depth)
    }

    /// The first and last rank of this thread's row, if it stands for ranks that were never recorded.
    pub fn left_out(&self, thread: ThreadId) -> Option<[Rank; 2]> {
        Some([self.catalog.definitions[thread].rank, *self.left_out.get(&thread)?])
    }

    pub fn can_unfold(&self, thread: ThreadId) -> bool {
        if self.left_out.contains_key(&thread) {
            return false;
        }
        let definition = &self.catalog.definitions[thread];
        self.depth(thread) > 0
            || definition.is_main() && self.catalog.ranks[definition.rank.0 as usize].len() > 1
    }

    pub fn is_unfolded(&self, thread: ThreadId) -> bool {
        self.unfolded.contains(&thread)
    }

    pub fn toggle(&mut self, thread: ThreadId) {
        if !self.unfolded.remove(&thread) {
            self.unfolded.insert(thread);
        }
        self.list();
    }

    pub fn all_unfolded(&self) -> bool {
        self.catalog.ranks.iter().all(|threads| self.is_unfolded(threads[0]))
    }

    pub fn toggle_all(&mut self) {
        let at_top = self.lanes.get(self.top as usize).map(|lane| lane.thread);
        if self.all_unfolded() {
            self.unfolded.clear();
        } else {
            self.unfolded.extend(self.catalog.ranks.iter().map(|threads| threads[0]));
        }
        self.list();
        self.top = at_top.map_or(0.0, |thread| self.row_of[thread.index()] as f64);
    }

    /// Brings the thread's row into view when the rows are next placed.
    pub fn reveal(&mut self, thread: ThreadId) {
        let definition = &self.catalog.definitions[thread];
        if !definition.is_main() && self.unfolded.insert(self.main_thread(definition.rank)) {
            self.list();
        }
        self.to_reveal = Some(thread);
    }

    pub fn place(&mut self, area: Rect) {
        let share = area.height() / self.lanes.len().max(1) as f32;
        self.area = area;
        self.height = if share >= THINNEST { share.min(TALLEST) } else { self.scrolling_height };
        if let Some(row) = self.to_reveal.take().map(|thread| self.row_of[thread.index()] as f64)
            && !(self.top..=self.top + self.screenful() - 1.0).contains(&row)
        {
            self.top = (row - self.screenful() / 2.0).round();
        }
        self.scroll_to(self.top);
    }

    pub fn is_placed(&self) -> bool {
        self.area != Rect::ZERO
    }

    pub fn rank_count(&self) -> u32 {
        self.catalog.ranks.len() as u32
    }

    /// From the row of the first of `ranks` to that of the last.
    fn rows_of(&self, ranks: Range<u32>, row_of: &[usize]) -> Range<usize> {
        let row = |rank| row_of[self.main_thread(Rank(rank)).index()];
        if ranks.is_empty() { 0..0 } else { row(ranks.start)..row(ranks.end - 1) + 1 }
    }

    /// Whether these ranks, folded, have room for a row each. A pair is never worth merging.
    pub fn would_fit(&self, ranks: Range<u32>) -> bool {
        self.rows_of(ranks, &self.folded_row_of).len() as f32 <= (self.area.height() / THINNEST).max(2.0)
    }

    /// Fills the screen with these ranks, as far as they fit.
    pub fn frame(&mut self, ranks: Range<u32>) {
        if ranks.len() < self.catalog.ranks.len() {
            let rows = self.rows_of(ranks, &self.row_of);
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
        let hidden = self.lanes.len() as f64 - self.screenful();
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
        let shown = self.screenful() / self.lanes.len() as f64;
        (self.last_top() > 0.0).then(|| ((self.top / self.last_top()) as f32, shown as f32))
    }

    pub fn set_scrolled(&mut self, fraction: f32) {
        self.scroll_to(f64::from(fraction) * self.last_top());
    }

    pub fn height(&self) -> f32 {
        self.height
    }

    pub fn full_height(&self) -> f32 {
        self.lanes.len() as f32 * TALLEST
    }

    pub fn visible(&self) -> Range<usize> {
        let end = ((self.top + self.screenful()).ceil() as usize).min(self.lanes.len());
        (self.top as usize).min(end)..end
    }

    /// The visible lanes and a few either side, so that scrolling does not uncover blank rows.
    pub fn lanes_to_ask_for(&self) -> Vec<Lane> {
        const SPARE: usize = 8;
        let Range { start, end } = self.visible();
        self.lanes[(start / SPARE).saturating_sub(1) * SPARE
            ..(end + SPARE).next_multiple_of(SPARE).min(self.lanes.len())]
            .to_vec()
    }

    pub fn visible_ranks(&self) -> Range<Rank> {
        let rank = |lane: &Lane| self.catalog.definitions[lane.thread].rank;
        let last_rank = |lane: &Lane| self.left_out.get(&lane.thread).copied().unwrap_or(rank(lane));
        let lanes = &self.lanes[self.visible()];
        lanes.first().map_or(Rank(0), rank)..lanes.last().map_or(Rank(0), |last| Rank(last_rank(last).0 + 1))
    }

    pub fn lane(&self, row: usize) -> Lane {
        self.lanes[row]
    }

    pub fn main_thread(&self, rank: Rank) -> ThreadId {
        self.catalog.ranks[rank.0 as usize][0]
    }

    pub fn row_at(&self, y: f32) -> Option<usize> {
        let row = (self.top + f64::from((y - self.area.top()) / self.height)) as usize;
        (self.area.y_range().contains(y) && row < self.lanes.len()).then_some(row)
    }

    pub fn ys(&self, row: usize) -> Rangef {
        let top = self.area.top() + ((row as f64 - self.top) * f64::from(self.height)) as f32;
        Rangef::new(top, top + self.height)
    }

    /// The part of a row that its calls fill. The rest lets arrows be seen between the rows.
    pub fn bar(&self, row: usize) -> Rangef {
        let gap = (self.height * 0.3 - 1.8).round().max(1.0);
        let gap = if self.lanes[row].depth.is_some() { gap.min(2.0) } else { gap };
        let top = (self.ys(row).min + gap / 2.0).round();
        Rangef::new(top, top + (self.height - gap).floor())
    }

    pub fn middle_of(&self, thread: ThreadId) -> f32 {
        self.bar(self.row_of[thread.index()]).center()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Definitions, Thread, TimeSpan};
    use crate::query::ThreadExtent;

    /// Two threads a rank, with calls three deep, in 400 points of height.
    fn rows(ranks: u32) -> Rows {
        let threads =
            (0..ranks * 2).map(|id| Thread { rank: Rank(id / 2), number: id % 2, name: String::new() });
        let mut rows = Rows::new(&Arc::new(Catalog {
            path: Default::default(),
            definitions: Arc::new(Definitions { threads: threads.collect(), ..Default::default() }),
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
        }));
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
        assert!(many.lanes_to_ask_for().len() < 64);
        assert!(many.visible_ranks().contains(&Rank(9_000)));
        assert_eq!(
            many.lane(many.row_at(many.middle_of(worker)).unwrap()),
            Lane { thread: worker, depth: None }
        );
    }

    #[test]
    fn a_rank_unfolds_into_depths_and_threads() {
        let mut rows = rows(2);
        rows.toggle(ThreadId(0));
        let listed: Vec<_> = rows.lanes.iter().map(|lane| (lane.thread.0, lane.depth)).collect();
        assert_eq!(listed, [(0, None), (0, Some(0)), (0, Some(1)), (0, Some(2)), (1, None), (2, None)]);
    }
}
