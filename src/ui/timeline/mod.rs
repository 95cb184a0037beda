//! The event timeline: a row of calls for each rank, with messages and collectives across them.
//! Where the ranks are too many for that, bands that each merge several.

mod band_rows;
mod bands;
mod calls;
mod footer;
mod gestures;
mod gutter;
mod links;
mod overview;
mod problems;
mod rank_zoom;
mod recycled_mesh;
mod rows;
pub mod ruler;
mod scale;
mod tooltip;

use std::ops::Range;
use std::sync::Arc;

use egui::{Align2, Painter, Pos2, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use self::band_rows::BandRows;
use self::bands::MergedRanks;
use self::calls::Picture;
use self::footer::Drawn;
pub use self::gestures::TimeGestures;
use self::gestures::{Drag, WHEEL_PAUSE, drag_origin, wheel_factor};
use self::links::Links;
use self::overview::OverviewStrip;
use self::problems::ProblemMarks;
use self::recycled_mesh::RecycledMesh;
use self::rows::Rows;
pub use self::scale::Scale;
pub use self::tooltip::message_figures;
use super::focus::Focus;
use super::open_trace::{Asked, OpenTrace};
use super::rank_span::RankSpan;
use super::selection::Reveal;
use super::theme::{self, Palette, palette};
use crate::model::{Direction, FunctionId, Message, Nanos, TimeSpan, printable};
use crate::query::{CallAt, CallOfMoment, Catalog, Stripe, Timeline};

const OVERVIEW: f32 = 26.0;
const RULER: f32 = 26.0;
const FOOTER: f32 = 26.0;
const SCROLL_BAR: f32 = 14.0;
/// Over bands, a drag leaves time or ranks as they are until it has gone this far along them.
const SHORTEST_SIDE: f32 = 14.0;

pub struct EventTimeline {
    pub rows: Rows,
    pub links: Links,
    overview: OverviewStrip,
    picture: Asked<Timeline>,
    meshes: [RecycledMesh; 2],
    merged: MergedRanks,
    problems: ProblemMarks,
    hovered: Asked<CallAt>,
    gestures: TimeGestures,
    /// Where the wheel last zoomed the ranks to, and when.
    rank_wheel: Option<(RankSpan, f64)>,
}

/// What a drag would zoom to.
struct Selecting {
    span: TimeSpan,
    ranks: Option<Range<u32>>,
}

/// What the painting functions share.
struct Canvas<'a> {
    painter: Painter,
    scale: Scale,
    rows: &'a Rows,
    trace: &'a OpenTrace,
    palette: &'static Palette,
}

/// What the pointer is on.
enum Target {
    Stripe(Stripe, FunctionId, CallAt),
    Message(Message),
    Nothing,
}

impl EventTimeline {
    pub fn new(catalog: &Arc<Catalog>) -> Self {
        Self {
            rows: Rows::new(catalog),
            links: Links::new(),
            overview: OverviewStrip::default(),
            picture: Asked::default(),
            meshes: Default::default(),
            merged: MergedRanks::default(),
            problems: ProblemMarks::new(catalog),
            hovered: Asked::default(),
            gestures: TimeGestures::default(),
            rank_wheel: None,
        }
    }

    /// The most that it has a use for.
    pub fn full_height(&self) -> f32 {
        8.0 + OVERVIEW + RULER + self.rows.full_height() + FOOTER
    }

    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus) {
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
            gutter::numbers(ui, names, bands, self.merged.outliers());
            Drawn::Bands { per_band: bands.per_band }
        } else {
            let thinned = self.paint_rows(ui, plot, scale, &response, focus);
            gutter::names(ui, names, &mut self.rows, &focus.trace);
            Drawn::Rows { thinned }
        };
        if let Some(selecting) = selecting {
            paint_selecting(ui, plot.union(ruler), scale, selecting, bands.as_ref());
        }
        footer::show(ui, all.with_min_y(plot.bottom()).shrink2(vec2(12.0, 0.0)), &focus.trace, &drawn);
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
        let dragged = Rect::from_two_pos(origin, pointer);
        let ranks = bands
            .filter(|bands| bands.area.contains(origin) && dragged.height() >= SHORTEST_SIDE)
            .map(|bands| bands.ranks_at(dragged.top()).start..bands.ranks_at(dragged.bottom()).end);
        let only_ranks = ranks.is_some() && dragged.width() < SHORTEST_SIDE;
        let span = if only_ranks { scale.span } else { scale.between(origin.x, pointer.x) };
        if !response.drag_stopped() {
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
        let painter = ui.painter_at(bands.area);
        let canvas = Canvas { painter, scale, rows: &self.rows, trace: &focus.trace, palette: palette(ui) };
        self.merged.paint(&canvas, bands);
        if let Some(call) = focus.selection.call() {
            bands::outline_call(&canvas, bands, call);
        }
        let Some(pointer) = pointer_in(bands.area, response) else { return };
        let ranks = self.merged.aimed_at(bands, pointer.y, scale.time(pointer.x));
        bands::outline_band(&canvas, bands.ys(ranks.clone()));
        describe(response, |ui| {
            tooltip::band(ui, ranks.clone(), self.merged.cell(&ranks, scale.time(pointer.x)))
        });
        // The second click of two would be on some other band.
        if response.clicked() && !response.double_clicked() {
            focus.window.remember();
            self.zoom_to_ranks(ranks, &mut focus.window);
        }
    }

    /// Paints the rows, and lets the pointer describe and select. Returns what was left out.
    fn paint_rows(
        &mut self,
        ui: &Ui,
        plot: Rect,
        scale: Scale,
        response: &Response,
        focus: &mut Focus,
    ) -> Vec<String> {
        let Focus { trace, selection, .. } = focus;
        // A margin either side keeps a pan from uncovering blank space before the next answer comes.
        let margin = Nanos(scale.span.length().0 / 8);
        let request = Timeline {
            window: TimeSpan::new(scale.span.start - margin, scale.span.end + margin).clip(TimeSpan::ALL),
            columns: (plot.width() * 1.25 * 1.5) as u32,
            lanes: self.rows.lanes_to_ask_for(),
        };
        let picture = trace.ask(&mut self.picture, &request).last().map(Picture::new).unwrap_or_default();
        let canvas =
            Canvas { painter: ui.painter_at(plot), scale, rows: &self.rows, trace, palette: palette(ui) };

        let pointer = pointer_in(plot, response);
        let on_stripe = pointer.and_then(|pointer| stripe_under(&canvas, &picture, pointer));
        let labels = calls::paint(&canvas, &picture, &mut self.meshes);
        let links = self.links.paint(&canvas, selection.call(), pointer.filter(|_| on_stripe.is_none()));
        canvas.painter.extend(labels);
        if let Some(call) = selection.call() {
            calls::outline(&canvas, call);
        }
        let problem = self.problems.paint(&canvas, pointer);
        let target = on_stripe.or(links.pointed_at.map(Target::Message)).unwrap_or(Target::Nothing);

        match (problem, &target) {
            (Some(problem), _) => describe(response, |ui| drop(ui.label(printable(&problem.message)))),
            (None, Target::Stripe(stripe, function, at)) => {
                let last = trace.ask(&mut self.hovered, at).last();
                // An earlier answer serves while the pointer stays on the same call.
                let call = last.and_then(|(asked, call)| {
                    call.filter(|call| asked == at || asked.lane == at.lane && call.span.contains(at.time))
                });
                let call = call.filter(|call| call.function == *function);
                let row_name = self.rows.name(at.lane.thread, trace);
                describe(response, |ui| tooltip::stripe(ui, trace, &row_name, *stripe, *function, call));
            }
            (None, Target::Message(message)) => describe(response, |ui| tooltip::message(ui, message)),
            (None, Target::Nothing) => {}
        }
        if response.clicked() {
            select(target, response.double_clicked(), focus);
        }
        links.thinned
    }
}

/// Where time runs in a chart that fills `area`. It is the same for all that lie one above the other.
pub fn time_axis(area: Rect, focus: &Focus) -> Scale {
    let left = area.left() + gutter::width(&focus.trace).round();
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

fn stripe_under(canvas: &Canvas, picture: &Picture, pointer: Pos2) -> Option<Target> {
    let row = canvas.rows.row_at(pointer.y)?;
    let bar = canvas.rows.bar(row);
    let stripe = picture.stripe_at(canvas, row, pointer.x).filter(|_| bar.expand(1.0).contains(pointer.y))?;
    let on_mpi = stripe.mpi.filter(|(_, share)| bar.max - pointer.y <= bar.span() * share);
    let function = on_mpi.map_or(stripe.function, |(mpi, _)| mpi);
    let time = canvas.scale.time(pointer.x);
    let near = TimeSpan::new(time - picture.column_width, time + picture.column_width).clip(stripe.span);
    let at =
        CallAt { lane: canvas.rows.lane(row), time, within: (!stripe.solid).then_some((near, function)) };
    Some(Target::Stripe(stripe, function, at))
}

fn select(target: Target, zoom: bool, focus: &mut Focus) {
    let Focus { trace, selection, .. } = focus;
    match target {
        // The first click opened the details and so moved the rows; the second may be on another call.
        _ if zoom && selection.call().is_some() => {
            if let Some(call) = selection.call() {
                focus.window.frame(call.span);
            }
        }
        Target::Stripe(_, FunctionId::NOT_RECORDED, _) | Target::Nothing => selection.clear(),
        Target::Stripe(.., at) => selection.find(trace, at, if zoom { Reveal::Zoom } else { Reveal::Stay }),
        Target::Message(message) => {
            let ends = [(message.departure(), Direction::Send), (message.arrival(), Direction::Receive)];
            if let Some(end) = ends
                .into_iter()
                .find_map(|(moment, direction)| Some(CallOfMoment { moment: moment?, direction }))
            {
                selection.find(trace, end, Reveal::Stay);
            }
        }
    }
}

fn paint_selecting(ui: &Ui, area: Rect, scale: Scale, selecting: Selecting, bands: Option<&BandRows>) {
    let (palette, painter) = (palette(ui), ui.painter_at(area));
    let (mut text, mut ys) = (selecting.span.length().to_string(), area.y_range());
    if let Some((ranks, bands)) = selecting.ranks.zip(bands) {
        text += &format!(" · ranks {}–{}", ranks.start, ranks.end - 1);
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
