//! The event timeline: a row of calls for each rank, with messages and collectives across them.
//! Where the ranks are too many for that, bands that each merge several.

mod arrows;
mod band_pointer;
mod band_rows;
mod bands;
mod calls;
mod collectives;
mod footer;
mod gestures;
mod gutter;
mod inks;
mod lines;
mod links;
mod measure;
mod overlays;
mod overview;
mod picture;
mod pointer;
mod problems;
mod rank_zoom;
mod row_list;
mod rows;
pub mod ruler;
mod scale;
mod target;
mod tooltip;

use std::ops::Range;
use std::sync::Arc;

use egui::{Align2, Painter, Pos2, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use self::band_pointer::{BandPointer, BandSpot};
use self::band_rows::BandRows;
use self::bands::MergedRanks;
use self::footer::Drawn;
pub use self::gestures::TimeGestures;
use self::gestures::{Drag, WHEEL_PAUSE};
pub use self::gestures::{drag_origin, wheel_factor};
use self::links::Links;
use self::measure::Measure;
use self::overlays::Overlays;
use self::overview::OverviewStrip;
use self::picture::Pictures;
use self::pointer::Pointer;
use self::problems::ProblemMarks;
use self::rows::Rows;
pub use self::scale::Scale;
use self::target::{Spot, Target};

use super::focus::Focus;
use super::open_trace::OpenTrace;
use super::rank_span::RankSpan;
use super::selection::Selection;
use super::theme::{self, Palette, palette};
use crate::model::{TimeSpan, printable};
use crate::query::{Catalog, Scope};

const OVERVIEW: f32 = 26.0;
const RULER: f32 = 26.0;
const FOOTER: f32 = 26.0;
const SCROLL_BAR: f32 = 14.0;
/// Over bands, a drag leaves time or ranks as they are until it has gone this far along them.
const SHORTEST_SIDE: f32 = 14.0;

pub struct EventTimeline {
    pub rows: Rows,
    pub links: Links,
    pub measure: Measure,
    pub overlays: Overlays,
    overview: OverviewStrip,
    pictures: Pictures,
    rasters: calls::Rasters,
    merged: MergedRanks,
    problems: ProblemMarks,
    pointer: Pointer,
    band_pointer: BandPointer,
    gestures: TimeGestures,
    /// Where the wheel last zoomed the ranks to, and when.
    rank_wheel: Option<(RankSpan, f64)>,
}

/// What a drag would zoom to.
struct Selecting {
    span: TimeSpan,
    /// With their name.
    ranks: Option<(Range<u32>, String)>,
}

/// What the painting functions share.
struct Canvas<'a> {
    painter: Painter,
    scale: Scale,
    rows: &'a Rows,
    trace: &'a OpenTrace,
    scope: &'a Arc<Scope>,
    selection: &'a Selection,
    palette: &'static Palette,
}

impl<'a> Canvas<'a> {
    fn new(ui: &Ui, area: Rect, scale: Scale, rows: &'a Rows, focus: &'a Focus) -> Self {
        let Focus { trace, scope, selection, .. } = focus;
        Self { painter: ui.painter_at(area), scale, rows, trace, scope, selection, palette: palette(ui) }
    }
}

impl EventTimeline {
    pub fn new(catalog: &Arc<Catalog>) -> Self {
        Self {
            rows: Rows::new(catalog, &Scope::plain(catalog)),
            links: Links::new(),
            overview: OverviewStrip::default(),
            measure: Measure::default(),
            overlays: Overlays::default(),
            pictures: Pictures::default(),
            rasters: calls::Rasters::new(),
            merged: MergedRanks::default(),
            problems: ProblemMarks::new(catalog),
            pointer: Pointer::default(),
            band_pointer: BandPointer::default(),
            gestures: TimeGestures::default(),
            rank_wheel: None,
        }
    }

    /// The most that it has a use for.
    pub fn full_height(&self) -> f32 {
        8.0 + OVERVIEW + RULER + self.rows.full_height() + FOOTER
    }

    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus) {
        self.follow_groups(focus);
        self.overlays.prepare(focus);
        let all = ui.available_rect_before_wrap();
        let xs = time_axis(all, focus).screen;
        let left = xs.min;
        let overview = Rect::from_x_y_ranges(xs, all.top() + 8.0..=all.top() + 8.0 + OVERVIEW);
        let ruler = Rect::from_x_y_ranges(xs, overview.bottom() + 2.0..=overview.bottom() + RULER);
        let plot =
            Rect::from_x_y_ranges(xs, ruler.bottom()..=(all.bottom() - FOOTER).max(ruler.bottom() + 1.0));
        let names = plot.with_min_x(all.left()).with_max_x(left);
        let scroll_bar = plot.with_min_x(plot.right()).with_max_x(all.right());
        self.rows.place(plot);

        let label = pos2(all.left() + 12.0, overview.center().y);
        ui.painter().text(label, Align2::LEFT_CENTER, "MPI share", theme::SMALL, palette(ui).weak);
        self.overview.show(ui, overview, focus);
        let response =
            ui.interact(plot.union(ruler), ui.make_persistent_id("plot"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Event timeline"));
        self.wheel_over_names(ui, names, &mut focus.window);
        self.scroll_bar(ui, scroll_bar, &mut focus.window);
        self.gestures.wheel(&response, &mut focus.window);
        let bands = self.place_bands(plot, &mut focus.window);
        let selecting = self.drag(&response, bands.as_ref(), focus);

        let scale = Scale { span: focus.window.span(), screen: plot.x_range() };
        ruler::paint(ui.painter(), ruler, plot, scale, palette(ui));
        // The drag may have changed the ranks.
        let bands = self.place_bands(plot, &mut focus.window);
        let drawn = if let Some(bands) = &bands {
            self.paint_bands(ui, bands, scale, &response, focus);
            gutter::numbers(ui, names, bands, &self.rows.list, self.merged.outliers());
            Drawn::Bands { per_band: bands.per_band, noun: self.rows.list.noun() }
        } else {
            let drawn = self.paint_rows(ui, plot, scale, &response, focus);
            gutter::names(ui, names, &mut self.rows, focus);
            drawn
        };
        if let Some(selecting) = selecting {
            paint_selecting(ui, plot.union(ruler), scale, selecting, bands.as_ref());
        }
        self.measure.show(ui, plot.union(ruler), scale, focus);
        footer::show(ui, all.with_min_y(plot.bottom()).shrink2(vec2(12.0, 0.0)), focus, &drawn);
    }

    fn drag(
        &mut self,
        response: &Response,
        bands: Option<&BandRows>,
        focus: &mut Focus,
    ) -> Option<Selecting> {
        let scale = Scale { span: focus.window.span(), screen: response.rect.x_range() };
        let Drag::Selects { origin, pointer } = self.gestures.drag(response, &mut focus.window)? else {
            let screens = -response.drag_delta().y / (response.rect.height() - RULER).max(1.0);
            self.scroll(screens, &mut focus.window);
            return None;
        };
        if response.drag_started() {
            let measures = response.ctx.input(|input| input.modifiers.alt || input.modifiers.command);
            if measures {
                self.measure.clear();
            }
            self.measure.is_dragged = measures;
        }
        if self.measure.is_dragged {
            self.measure.drag([origin, pointer], scale, bands.is_none().then_some(&self.rows), focus);
            return None;
        }
        let dragged = Rect::from_two_pos(origin, pointer);
        let ranks = bands
            .filter(|bands| bands.area.contains(origin) && dragged.height() >= SHORTEST_SIDE)
            .map(|bands| bands.ranks_at(dragged.top()).start..bands.ranks_at(dragged.bottom()).end);
        let only_ranks = ranks.is_some() && dragged.width() < SHORTEST_SIDE;
        let span = if only_ranks { scale.span } else { scale.between(origin.x, pointer.x) };
        if !response.drag_stopped() {
            let ranks = ranks.map(|ranks| (ranks.clone(), self.rows.list.name_of_groups(ranks)));
            return Some(Selecting { span, ranks });
        }
        if only_ranks || dragged.width() >= 4.0 {
            focus.window.go_to(span);
        }
        if let Some(ranks) = ranks {
            self.zoom_to_ranks(ranks, &mut focus.window);
        }
        None
    }

    /// Paints the bands, and lets the pointer describe one and zoom to it.
    fn paint_bands(
        &mut self,
        ui: &Ui,
        bands: &BandRows,
        scale: Scale,
        response: &Response,
        focus: &mut Focus,
    ) {
        let canvas = Canvas::new(ui, bands.area, scale, &self.rows, focus);
        self.merged.paint(&canvas, bands);
        bands::outline_selection(&canvas, bands);
        let y_of = |thread| {
            focus.scope.processes.of_thread(thread).map(|group| bands.ys(group.0..group.0 + 1).center())
        };
        self.overlays.draw(&canvas, focus.diagnosing.chain(), y_of);
        let spot = pointer_in(bands.area, response).map(|pointer| {
            let (scope, time) = (focus.scope.clone(), scale.time(pointer.x));
            let groups = self.merged.aimed_at(&scope, bands, pointer.y, time);
            bands::outline_band(&canvas, bands.ys(groups.clone()));
            let (name, cell) =
                (self.rows.list.name_of_groups(groups.clone()), self.merged.cell(&scope, &groups, time));
            BandSpot { scope, groups, name, cell }
        });
        if let Some(ranks) = self.band_pointer.follow(response, spot, focus) {
            focus.window.remember();
            self.zoom_to_ranks(ranks, &mut focus.window);
        }
    }

    /// Paints the rows, and lets the pointer describe and select.
    fn paint_rows(
        &mut self,
        ui: &Ui,
        plot: Rect,
        scale: Scale,
        response: &Response,
        focus: &mut Focus,
    ) -> Drawn {
        let canvas = Canvas::new(ui, plot, scale, &self.rows, focus);
        let picture = self.pictures.ask(&canvas, self.gestures.is_gliding(response));
        let sampled = picture.is_some_and(|it| it.sampled);
        let pointer = pointer_in(plot, response);
        let spot = pointer.zip(picture).and_then(|(pointer, picture)| Spot::under(&canvas, picture, pointer));
        let labels = calls::paint(&canvas, picture, &mut self.rasters);
        self.overlays.shade(&canvas);
        let mut links = self.links.paint(&canvas, pointer.map(|pointer| (pointer, spot.is_some())));
        self.overlays.draw(&canvas, focus.diagnosing.chain(), |thread| canvas.rows.middle_of(thread));
        canvas.painter.extend(labels);
        if let Some(picture) = picture {
            calls::dim_if_outdated(&canvas, &picture.scope);
        }
        links
            .thinned
            .extend(picture.and_then(|it| it.coarser_by).map(|times| format!("1 column for {times} pixels")));
        calls::outline_selection(&canvas);

        let mut target = links.pointed_at.or(spot.map(Target::Calls)).unwrap_or(Target::Nothing);
        if let Some(problem) = self.problems.paint(&canvas, pointer)
            && !response.clicked()
            && !response.secondary_clicked()
        {
            describe(response, |ui| drop(ui.label(printable(&problem.message))));
            target = Target::Nothing;
        }
        let row = pointer.and_then(|pointer| self.rows.row_at(pointer.y));
        self.pointer.follow(response, target, row.map(|row| self.rows.list.first_thread(row)), focus);
        Drawn::Rows { thinned: links.thinned, sampled }
    }
}

/// Where time runs in a chart that fills `area`. It is the same for all that lie one above the other.
pub fn time_axis(area: Rect, focus: &Focus) -> Scale {
    let left = area.left() + gutter::width(focus).round();
    Scale { span: focus.window.span(), screen: (left..=(area.right() - SCROLL_BAR).max(left + 40.0)).into() }
}

fn pointer_in(plot: Rect, response: &Response) -> Option<Pos2> {
    let pointer = response.hover_pos().or(response.interact_pointer_pos());
    pointer.filter(|pointer| plot.contains(*pointer) && !response.dragged())
}

/// A tooltip at the pointer.
pub fn describe(response: &Response, content: impl FnOnce(&mut Ui)) {
    egui::Tooltip::for_widget(response).at_pointer().gap(16.0).show(|ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.set_max_width(ui.spacing().tooltip_width);
        content(ui);
    });
}

fn paint_selecting(ui: &Ui, area: Rect, scale: Scale, selecting: Selecting, bands: Option<&BandRows>) {
    let (palette, painter) = (palette(ui), ui.painter_at(area));
    let (mut text, mut ys) = (selecting.span.length().to_string(), area.y_range());
    if let Some(((ranks, name), bands)) = selecting.ranks.zip(bands) {
        text += &format!(" · {name}");
        ys = bands.ys(ranks);
    }
    let band = Rect::from_x_y_ranges(scale.xs(selecting.span), ys);
    painter.rect(
        band,
        0,
        palette.accent.gamma_multiply(0.2),
        (1.0, palette.accent),
        egui::StrokeKind::Inside,
    );
    let text = painter.layout_no_wrap(text, theme::bold(11.5), palette.on_accent);
    let x = area
        .x_range()
        .shrink((text.size().x / 2.0 + 7.0).min(area.width() / 2.0 - 1.0))
        .clamp(band.center().x);
    let label = Rect::from_center_size(pos2(x, area.top() + 12.0), text.size());
    painter.rect_filled(label.expand2(vec2(7.0, 3.0)), 5, palette.accent);
    painter.galley(label.min, text, palette.on_accent);
}
