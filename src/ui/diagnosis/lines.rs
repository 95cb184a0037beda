//! The lists of the Performance assistant: times that unfold into their parts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use egui::{Align, Role, Sense, Ui, WidgetInfo, vec2};

use super::{line_of, phase_name};
use crate::analysis::{Diagnosis, Phase, PhaseTimes, Place, WaitTotals};
use crate::model::{FunctionId, Nanos, Rank, SiteId};
use crate::query::SkippedFrames;
use crate::ui::figures::percent;
use crate::ui::focus::{Focus, toggle};
use crate::ui::open_trace::Waiting;
use crate::ui::theme::palette;
use crate::ui::widgets;
use crate::write::Table;

const ROW: f32 = 24.0;

#[derive(Default)]
pub struct Line {
    pub name: String,
    /// `solver.c:212`, or for a kind of wait what that means.
    pub remark: String,
    pub time: Nanos,
    pub phase: Option<Phase>,
    function: Option<FunctionId>,
    place: Option<Place>,
    parts: Vec<Line>,
}

#[derive(Default)]
pub struct List {
    pub lines: Vec<Line>,
    /// What shares are shares of.
    pub whole: Nanos,
}

fn by_falling_time(mut lines: Vec<Line>) -> Vec<Line> {
    lines.sort_by_key(|line| Reverse(line.time));
    lines
}

/// Phases that differ only further up their call stacks become one line.
fn by_line(
    trace: &Waiting,
    skipped: &SkippedFrames,
    parts: impl Iterator<Item = (Phase, Option<Rank>, Nanos, Option<Place>)>,
) -> Vec<Line> {
    let (mut known, mut lines) =
        (BTreeMap::<SiteId, String>::new(), BTreeMap::<_, (Line, BTreeMap<Rank, Line>)>::new());
    for (phase, rank, time, place) in parts {
        let remark = known.entry(phase.site).or_insert_with(|| line_of(trace, phase.site, skipped));
        let (line, ranks) =
            lines.entry((phase.function, phase.before, remark.clone())).or_insert_with(|| {
                let (name, function) = (phase_name(trace, phase), Some(phase.function));
                (
                    Line { name, remark: remark.clone(), phase: Some(phase), function, ..Line::default() },
                    BTreeMap::new(),
                )
            });
        line.time += time;
        if let Some(rank) = rank {
            let new = || Line {
                name: format!("Rank {rank}"),
                function: Some(phase.function),
                place,
                ..Line::default()
            };
            ranks.entry(rank).or_insert_with(new).time += time;
        }
    }
    let with_ranks = |(line, ranks): (Line, BTreeMap<_, _>)| Line {
        parts: by_falling_time(ranks.into_values().collect()),
        ..line
    };
    by_falling_time(lines.into_values().map(with_ranks).collect())
}

impl List {
    pub fn of_waits(trace: &Waiting, skipped: &SkippedFrames, rows: &[WaitTotals], whole: Nanos) -> Self {
        let kinds: BTreeSet<_> = rows.iter().map(|row| row.kind).collect();
        let lines = kinds.into_iter().map(|kind| {
            let own = rows.iter().filter(|row| row.kind == kind);
            let phase = |row: &WaitTotals| Phase { function: row.function, site: row.site, before: None };
            let parts = by_line(trace, skipped, own.map(|row| (phase(row), Some(row.rank), row.time, None)));
            let ([name, _, meaning], time) = (kind.words(), parts.iter().map(|part| part.time).sum());
            Line { name: name.into(), remark: meaning.into(), time, parts, ..Line::default() }
        });
        Self { lines: by_falling_time(lines.collect()), whole }
    }

    pub fn of_causes(trace: &Waiting, skipped: &SkippedFrames, diagnosis: &Diagnosis) -> Self {
        let parts = diagnosis.causes.iter().map(|it| {
            let place = Place { thread: it.thread, span: it.worst.0, site: it.phase.site };
            (it.phase, Some(trace.catalog.definitions[it.thread].rank), it.cost(), Some(place))
        });
        Self { lines: by_line(trace, skipped, parts), whole: diagnosis.total }
    }

    pub fn of_path(trace: &Waiting, skipped: &SkippedFrames, times: &PhaseTimes) -> Self {
        let lines = by_line(trace, skipped, times.iter().map(|&(phase, time)| (phase, None, time, None)));
        Self { whole: lines.iter().map(|line| line.time).sum(), lines }
    }

    /// A row for each line that has no parts, with the names of those above it.
    pub fn table(&self, columns: &[&str]) -> Table {
        fn add(lines: &[Line], above: &[serde_json::Value], rows: &mut Vec<Vec<serde_json::Value>>) {
            for line in lines {
                let place = line.phase.map(|_| line.remark.as_str().into());
                let mut cells = above.to_vec();
                cells.extend([line.name.as_str().into()].into_iter().chain(place));
                add(&line.parts, &cells, rows);
                cells.push(line.time.seconds().into());
                rows.extend(line.parts.is_empty().then_some(cells));
            }
        }
        let mut rows = Vec::new();
        add(&self.lines, &[], &mut rows);
        Table::new(columns, rows)
    }

    /// `unfolded` holds the names of lines, with those of the lines above them.
    pub fn show(&self, ui: &mut Ui, unfolded: &mut BTreeSet<String>, focus: &mut Focus) {
        fn add<'a>(
            lines: &'a [Line],
            above: &str,
            depth: u8,
            unfolded: &BTreeSet<String>,
            all: &mut Vec<(&'a Line, u8, String)>,
        ) {
            for line in lines {
                let key = if line.parts.is_empty() {
                    String::new()
                } else {
                    format!("{above}/{} {}", line.name, line.remark)
                };
                all.push((line, depth, key.clone()));
                if unfolded.contains(&key) {
                    add(&line.parts, &key, depth + 1, unfolded, all);
                }
            }
        }
        let mut shown = Vec::new();
        add(&self.lines, "", 0, unfolded, &mut shown);
        if shown.is_empty() {
            ui.centered_and_justified(|ui| ui.weak("Nothing in this stretch of time"));
            return;
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        egui::ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW, shown.len(), |ui, rows| {
            for (number, (line, depth, key)) in rows.clone().zip(&shown[rows]) {
                let is_unfolded = (!line.parts.is_empty()).then(|| unfolded.contains(key));
                if ui.push_id(number, |ui| self.show_line(ui, line, *depth, is_unfolded, focus)).inner {
                    toggle(unfolded, key.clone());
                    ui.ctx().request_repaint();
                }
            }
        });
    }

    /// Returns whether it is to be folded or unfolded.
    fn show_line(
        &self,
        ui: &mut Ui,
        line: &Line,
        depth: u8,
        is_unfolded: Option<bool>,
        focus: &mut Focus,
    ) -> bool {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Row, true, format!("Line for {}", line.name)));
        let (palette, site) = (palette(ui), line.phase.map(|it| it.site).filter(|_| !line.remark.is_empty()));
        if response.hovered() || response.has_focus() {
            ui.painter().rect_filled(rect, 5, palette.hover);
        }
        let figures = rect.with_min_x(rect.right() - 150.0).with_max_x(rect.right() - 12.0);
        let (name, bar) = rect
            .with_max_x(figures.left())
            .split_left_right_at_x(figures.left() - (rect.width() - 480.0).clamp(0.0, 400.0));
        let name = name.with_min_x(name.left() + 20.0 + 14.0 * f32::from(depth));
        is_unfolded
            .into_iter()
            .for_each(|it| widgets::triangle(ui, name.left_center() - vec2(10.0, 0.0), it));
        widgets::within(ui, name, Align::Min, |ui| {
            ui.label(&line.name);
            match site {
                _ if ui.available_width() < 24.0 => {}
                Some(site) if ui.link(&line.remark).on_hover_text("Show source").clicked() => {
                    focus.show_source(site)
                }
                Some(_) => {}
                None => _ = widgets::caption(ui, &line.remark),
            }
        });
        let (track, longest) = (bar.shrink2(vec2(8.0, 7.0)), self.lines[0].time);
        if track.width() > 16.0 {
            let colour =
                line.function.map_or(palette.mpi[3], |function| focus.trace.colour(function, palette));
            let length = (track.width() * line.time.share_of(longest) as f32).max(1.5);
            ui.painter().rect_filled(track.with_max_x(track.left() + length), 3, colour);
        }
        widgets::within(ui, figures.with_max_x(figures.right() - 62.0), Align::Max, |ui| {
            ui.label(line.time.to_string())
        });
        widgets::within(ui, figures, Align::Max, |ui| ui.label(percent(line.time.share_of(self.whole))));
        if let Some(place) = line
            .place
            .filter(|_| response.clone().on_hover_text_at_pointer("Click to see its worst case").clicked())
        {
            focus.go_to_place(place);
        }
        response.clicked() && is_unfolded.is_some()
    }
}
