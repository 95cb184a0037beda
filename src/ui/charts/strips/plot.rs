//! What surrounds each strip's picture: ruler, axis, legend and gestures.

use std::time::Duration;

use egui::{Label, Painter, Pos2, Rangef, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::axis::Axis;
use super::legend::{self, Key};
use crate::model::{Nanos, TimeSpan};
use crate::ui::figures::Clock;
use crate::ui::focus::Focus;
use crate::ui::theme::{self, Palette, palette};
use crate::ui::timeline::{Scale, TimeGestures, ruler, time_axis};
use crate::ui::widgets;

const RULER: f32 = 16.0;
/// The legend takes no line that would leave the picture lower than this.
const LEAST_HEIGHT: f32 = 64.0;

/// What a strip keeps from frame to frame.
#[derive(Default)]
pub struct Surround {
    gestures: TimeGestures,
    /// What the controls leave of the header.
    spare: Option<Rect>,
    outdated_since: Option<f64>,
}

/// Where the picture goes in this frame.
pub struct Plot {
    pub area: Rect,
    pub scale: Scale,
    pub painter: Painter,
    pub palette: &'static Palette,
    pub response: Response,
    /// For the first keys of the legend: those that found room.
    pub keys: Vec<Response>,
    ruler: Rect,
    left: f32,
}

/// How many columns of so many points fit across the picture.
pub fn columns(ui: &Ui, focus: &Focus, points: f32) -> u32 {
    (time_axis(ui.available_rect_before_wrap(), focus).screen.span() / points) as u32
}

/// The window, and at the end of the run its very last moment too.
pub fn window_for_events(focus: &Focus) -> TimeSpan {
    let window = focus.window.for_totals();
    TimeSpan::new(window.start, window.end.min(focus.window.span().end + Nanos(1)))
}

/// `from 2.000 ms to 2.016 ms`
pub fn from_to(span: TimeSpan) -> String {
    let clock = Clock::new(span, Nanos(span.length().0 / 10));
    format!("from {} to {}", clock.print(span.start), clock.print(span.end))
}

impl Surround {
    /// Comes after the last control.
    pub fn end_controls(&mut self, ui: &Ui) {
        let rest = ui.available_rect_before_wrap();
        let xs = rest.left() + 10.0..=rest.right().min(ui.clip_rect().right());
        self.spare = Some(Rect::from_x_y_ranges(
            xs,
            Rangef::point(ui.min_rect().center().y).expand(legend::LINE / 2.0),
        ));
    }

    /// The legend's area, its keys' places, and the bottom of the picture. The legend stands in the header if it
    /// fits there, or if the strip is too low to have it beneath.
    fn place_legend(&self, ui: &Ui, focus: &Focus, keys: &[Key]) -> (Rect, Vec<Rect>, f32) {
        let (all, header) = (ui.available_rect_before_wrap(), self.spare.unwrap_or(Rect::ZERO));
        let (places, bottom) = (legend::lay_out(ui, keys, header.width(), 1), all.bottom() - 8.0);
        let lines = ((bottom - all.top() - RULER - LEAST_HEIGHT) / legend::LINE).min(4.0) as usize;
        if places.len() == keys.len() || lines == 0 {
            return (header, places, bottom);
        }
        let xs = time_axis(all, focus).screen;
        let places = legend::lay_out(ui, keys, xs.span(), lines);
        let bottom = bottom - places.last().map_or(legend::LINE, Rect::bottom);
        (Rect::from_x_y_ranges(xs, bottom + 5.0..=all.bottom()), places, bottom)
    }

    pub fn has_room_for(&self, ui: &Ui, focus: &Focus, keys: &[Key]) -> bool {
        self.place_legend(ui, focus, keys).1.len() == keys.len()
    }

    pub fn begin(&self, ui: &mut Ui, focus: &Focus, name: &str, keys: &[Key]) -> Plot {
        let all = ui.available_rect_before_wrap();
        let (scale, (legend_area, places, bottom)) =
            (time_axis(all, focus), self.place_legend(ui, focus, keys));
        let keys = legend::show(ui, legend_area, keys, &places);

        let top = (all.top() + RULER).round();
        let area = Rect::from_x_y_ranges(scale.screen, top..=bottom.round().max(top + 6.0));
        // The ruler leaves room above its labels, which the header has already.
        let ruler = Rect::from_x_y_ranges(scale.screen, all.top() - 4.0..=top);
        let response =
            ui.interact(area.with_min_y(all.top()), ui.make_persistent_id(name), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, name));
        let (painter, palette) = (ui.painter_at(area.expand2(vec2(0.0, 4.0))), palette(ui));
        ruler::paint(ui.painter(), ruler, area, scale, palette);
        Plot { area, scale, painter, palette, response, keys, ruler, left: all.left() }
    }

    /// Dims a picture that is not the answer to the present question, and follows the mouse.
    pub fn finish(&mut self, ui: &Ui, plot: &Plot, is_current: bool, focus: &mut Focus) {
        /// Dimming any sooner would make each step of a pan flicker.
        const GRACE: f64 = 0.15;
        let now = ui.input(|input| input.time);
        self.outdated_since = (!is_current).then(|| self.outdated_since.unwrap_or(now));
        match self.outdated_since.map(|since| GRACE - (now - since)) {
            Some(left) if left > 0.0 => ui.ctx().request_repaint_after(Duration::from_secs_f64(left)),
            Some(_) => {
                let with_axis =
                    plot.area.with_min_x(plot.left).expand2(vec2(0.0, 6.0)).with_min_y(plot.area.top());
                ui.painter().rect_filled(with_axis, 0, plot.palette.surface.gamma_multiply(0.6));
            }
            None => {}
        }
        self.gestures.follow(ui, &plot.response, &mut focus.window);
    }
}

impl Plot {
    /// Where the vertical axis runs.
    pub fn ys(&self) -> Rangef {
        Rangef::new(self.area.top() + 5.0, self.area.bottom())
    }

    pub fn snap(&self, point: f32) -> f32 {
        let pixels = self.painter.pixels_per_point();
        (point * pixels).round() / pixels
    }

    pub fn pointer(&self) -> Option<Pos2> {
        let pointer = self.response.hover_pos().or(self.response.interact_pointer_pos());
        pointer.filter(|pointer| self.area.contains(*pointer) && !self.response.dragged())
    }

    /// Paints the axis's labels, under `caption`.
    pub fn label(&self, ui: &Ui, axis: &Axis, caption: &str) {
        let (painter, ink, right) = (ui.painter(), self.palette.weak, self.area.left() - 7.0);
        let write = |text: &str, font, y: f32| {
            let text = widgets::elided(painter, text, font, ink, right - self.left - 2.0);
            painter.galley(pos2(right - text.size().x, y - text.size().y / 2.0), text, ink);
        };
        write(caption, theme::bold(11.0), self.area.top() - RULER / 2.0 - 1.0);
        for (value, text) in &axis.ticks {
            let y = painter.round_to_pixel_center(axis.y(*value));
            painter.hline(right + 3.0..=self.area.left(), y, (1.0, self.palette.line));
            write(text, theme::SMALL, y);
        }
    }

    pub fn grid(&self, axis: &Axis) {
        ruler::paint(
            &self.painter.with_clip_rect(self.area),
            self.ruler,
            self.area,
            self.scale,
            self.palette,
        );
        for (value, _) in &axis.ticks {
            let y = self.painter.round_to_pixel_center(axis.y(*value));
            self.painter.hline(self.area.x_range(), y, (1.0, self.palette.line));
        }
    }

    /// Says why there is no picture.
    pub fn say(&self, ui: &mut Ui, text: &str) {
        self.painter.rect_filled(self.area, 0, self.palette.surface);
        let text = self.painter.layout(text.into(), theme::SMALL, self.palette.weak, self.area.width());
        ui.place(self.area, Label::new(text));
    }
}
