//! The tree table that all tabs share. It lays out only the lines in view.

use egui::{Align, Color32, Rect, Response, RichText, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::answer::Entry;
use super::columns::Column;
use super::options::{Options, Tab};
use super::sheet::{Arrangement, Line, Row, Sheet};
use crate::query::Sieve;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;

const ROW: f32 = 24.0;
const INDENT: f32 = 14.0;

/// Where the cells of a line lie, for one width.
pub struct Grid {
    figures: Vec<Column>,
    name_width: f32,
    /// With none, the bar runs under the name.
    bar_width: f32,
}

struct Cells {
    name: Rect,
    bar: Rect,
    figures: Vec<(Column, Rect)>,
}

impl Grid {
    /// In a narrow chart the lesser columns give way, so that names keep some room.
    pub fn new(options: &Options, width: f32) -> Self {
        const MARGINS: f32 = 18.0;
        let (least_name, usual_name) = match options.tab {
            Tab::CallSites => (200.0, 280.0),
            Tab::CallTree => (190.0, 280.0),
            Tab::LoadBalance => (120.0, 190.0),
            _ => (120.0, 170.0),
        };
        let (mut figures, mut room) = (options.figures(), width - MARGINS);
        let mut by_need = figures.clone();
        by_need.sort_by_key(|&column| {
            let of_spread = Column::OF_SPREAD.iter().position(|&it| it == column).unwrap_or(usize::MAX);
            (
                column != options.barred(),
                column != options.tab.main_column(),
                of_spread,
                column == Column::Share && options.tab != Tab::Flat,
            )
        });
        let fitting = by_need.iter().enumerate().take_while(|(position, column)| {
            // The bars are what a load balance is read by.
            let yields_to_bars = options.tab == Tab::LoadBalance && *position > Column::OF_SPREAD.len();
            let fits =
                *position == 0 || room - column.width() >= if yields_to_bars { 330.0 } else { least_name };
            room -= if fits { column.width() } else { 0.0 };
            fits
        });
        let fitting: Vec<Column> = fitting.map(|(_, &column)| column).collect();
        figures.retain(|column| fitting.contains(column));
        let bar_width = Some(room - (room * 0.5).clamp(usual_name, 520.0)).filter(|&width| width >= 60.0);
        let bar_width = bar_width.unwrap_or(0.0);
        Self { figures, name_width: (room - bar_width).max(0.0), bar_width }
    }

    fn cells(&self, line: Rect) -> Cells {
        let mut left = line.left() + 6.0;
        let mut next = |width: f32| {
            left += width;
            line.with_min_x(left - width).with_max_x(left)
        };
        let (name, bar) = (next(self.name_width), next(self.bar_width));
        Cells {
            name,
            bar,
            figures: self.figures.iter().map(|&column| (column, next(column.width()))).collect(),
        }
    }

    pub fn header(&self, ui: &mut Ui, options: &mut Options, note: &str) {
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 26.0));
        let (palette, cells) = (palette(ui), self.cells(rect));
        ui.painter().hline(rect.x_range(), rect.bottom() - 1.5, (1.0, palette.line));
        for (column, cell) in [(Column::Name, cells.name)].into_iter().chain(cells.figures) {
            let (sorted, is_name) = (options.sorted_by() == column, column == Column::Name);
            let title = if is_name && options.tab == Tab::CallSites { "Call site" } else { column.title() };
            let arrow = if options.reversed == is_name { "↓ " } else { "↑ " };
            let text =
                RichText::new(format!("{}{title}", if sorted { arrow } else { "" })).font(theme::bold(11.5));
            widgets::within(ui, cell, if is_name { Align::Min } else { Align::Max }, |ui| {
                ui.label(text.color(if sorted { palette.text } else { palette.weak }));
                if is_name && !note.is_empty() {
                    ui.label(RichText::new(note).font(theme::bold(11.5)).color(palette.accent));
                }
            });
            let response = ui.interact(cell, ui.make_persistent_id(title), Sense::click());
            response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {title}")));
            if response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
                options.sort_by(column);
            }
        }
    }

    /// Returns the rows in view, each with its line's number.
    pub fn body(
        &self,
        ui: &mut Ui,
        (arrangement, sheet): (&Arrangement, &Sheet),
        is_selected: impl Fn(&Row) -> bool,
    ) -> Vec<(usize, Row, Response)> {
        let area = egui::ScrollArea::vertical().id_salt(arrangement.options.tab).auto_shrink(false);
        let show = |ui: &mut Ui, numbers: std::ops::Range<usize>| {
            let line = |number: usize| {
                let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ROW));
                match sheet.lines[number] {
                    Line::Heading(text) => {
                        widgets::within(ui, self.cells(rect).name, Align::Min, |ui| {
                            widgets::caption(ui, text)
                        });
                        None
                    }
                    Line::Row(row) => {
                        // Functions of two groups may share a name, and so a key.
                        let id =
                            ui.make_persistent_id((row.key, arrangement.answer.entry(row.entry).subject()));
                        let response = ui.interact(rect, id, Sense::click());
                        let is_striped = number % 2 == 1 && arrangement.options.tab != Tab::CallGraph;
                        self.row(ui, arrangement, &row, &response, is_selected(&row), is_striped);
                        Some((number, row, response))
                    }
                }
            };
            numbers.filter_map(line).collect()
        };
        area.show_rows(ui, ROW, sheet.lines.len(), show).inner
    }

    fn row(
        &self,
        ui: &mut Ui,
        arrangement: &Arrangement,
        row: &Row,
        response: &Response,
        is_selected: bool,
        is_striped: bool,
    ) {
        let (entry, palette, rect) = (arrangement.answer.entry(row.entry), palette(ui), response.rect);
        let (cells, name, place) = (self.cells(rect), entry.name(), entry.place());
        response.widget_info(|| {
            let place = place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
            WidgetInfo::selected(Role::Row, true, is_selected, format!("Profile of {name}{place}"))
        });
        if is_selected {
            ui.painter().rect_filled(rect, 5, palette.accent_wash.gamma_multiply(0.7));
        } else if response.hovered() || response.has_focus() || response.context_menu_opened() {
            ui.painter().rect_filled(rect, 5, palette.hover);
        } else if is_striped {
            ui.painter().rect_filled(rect, 5, palette.inset.gamma_multiply(0.5));
        }

        let has_tree = row.depth > 0 || row.is_unfolded.is_some() || arrangement.options.tab == Tab::CallTree;
        let (wanted, most) = (row.depth as f32 * INDENT, (self.name_width - 150.0).max(INDENT));
        let mut cell = cells.name.with_min_x(cells.name.left() + wanted.min(most));
        if let Some(is_unfolded) = row.is_unfolded {
            widgets::triangle(ui, cell.left_center() + vec2(4.0, 0.0), is_unfolded);
        }
        cell.min.x += if has_tree { INDENT } else { 0.0 };
        let remarks = [
            (wanted > most).then(|| format!("level {}", row.depth)),
            entry.only_in().map(|run| format!("only {run}")),
        ];
        widgets::within(ui, cell, Align::Max, |ui| {
            for remark in remarks.into_iter().flatten() {
                cell.max.x = widgets::caption(ui, remark).rect.left() - 4.0;
            }
        });
        let (colour, totals) = (colour_of(ui, arrangement, row), entry.totals(arrangement.shown));
        widgets::within(ui, cell, Align::Min, |ui| {
            if entry.subject().function().is_some() {
                widgets::swatch(ui, colour);
            }
            let text = |text: &str| {
                let text = RichText::new(text);
                let text = if totals.is_tagged() { text.font(theme::bold(theme::BODY.size)) } else { text };
                egui::Label::new(text).show_tooltip_when_elided(false)
            };
            place.iter().for_each(|place| _ = ui.add(text(place)));
            if place.is_some() {
                ui.visuals_mut().override_text_color = Some(palette.weak);
            }
            if ui.available_width() > 16.0 {
                ui.add(text(&name));
            }
        });

        let track = match self.bar_width > 0.0 {
            true => cells.bar.shrink2(vec2(8.0, 7.0)),
            false => cells.name.with_min_y(rect.bottom() - 3.0).with_max_y(rect.bottom() - 1.0),
        };
        bar(ui, arrangement, row, track, colour);
        for (column, cell) in cells.figures {
            widgets::within(ui, cell, Align::Max, |ui| {
                ui.label(arrangement.text(entry, column, arrangement.shown))
            });
        }
    }
}

/// A process group under a function has that function's colour.
fn colour_of(ui: &Ui, Arrangement { answer, .. }: &Arrangement, row: &Row) -> Color32 {
    let of = |entry: Entry| {
        let (run, row) = entry.first();
        Some(run.trace.shown_colour(&run.scope, row.subject.function()?, palette(ui)))
    };
    let of_parent = || of(answer.entry(answer.matched.0[row.entry as usize].parent?));
    of(answer.entry(row.entry)).or_else(of_parent).unwrap_or(palette(ui).overhead)
}

fn bar(ui: &Ui, arrangement: &Arrangement, row: &Row, track: Rect, colour: Color32) {
    let (palette, entry) = (palette(ui), arrangement.answer.entry(row.entry));
    let (mut origin, mut reach, mut colour) = (track.left(), track.width(), colour);
    if arrangement.diverges() {
        (origin, reach) = (track.center().x, reach / 2.0);
        colour = if row.bar > 0.0 { palette.mpi[2] } else { palette.accent };
        ui.painter().vline(origin, track.y_range().expand(track.height() * 0.7), (1.0, palette.line));
    }
    let length = (reach * row.bar.abs()).max(1.5).copysign(row.bar);
    let paint = |part: f32, colour| {
        let rect =
            Rect::from_two_pos(pos2(origin, track.top()), pos2(origin + length * part, track.bottom()));
        if part > 0.0 && row.bar != 0.0 {
            ui.painter().rect_filled(rect, 3, colour);
        }
    };
    let tags_calls = |tag: &Sieve| tag.call_verdict(None, None, None) != Some(false);
    if entry.first().0.scope.tag.as_ref().is_some_and(tags_calls) {
        paint(1.0, colour.lerp_to_gamma(palette.surface, 0.7));
        paint(arrangement.options.barred().tagged_part(&entry.totals(arrangement.shown)), colour);
    } else {
        paint(1.0, colour);
    }
}
