//! The time between two points, which stays in view until it is cleared.

use egui::{Align, Color32, Pos2, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::Scale;
use super::rows::Rows;
use crate::model::{Nanos, Time, TimeSpan};
use crate::query::NearestEdge;
use crate::ui::figures::Clock;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;

/// An end jumps to the edge of a call this many points away.
const SNAP: f32 = 7.0;

#[derive(Default)]
pub struct Measure {
    ends: Option<[End; 2]>,
    pub is_dragged: bool,
}

struct End {
    time: Time,
    /// `None` where there is no thread's row to snap to.
    snap: Option<NearestEdge>,
    edge: Asked<NearestEdge>,
}

impl End {
    fn aim(&mut self, at: Pos2, scale: Scale, rows: Option<&Rows>, focus: &Focus) {
        let lane = rows.and_then(|rows| rows.list.lane(rows.row_at(at.y)?));
        let (time, reach) = (scale.time(at.x), scale.length(SNAP));
        self.time = time;
        self.snap = lane.map(|lane| NearestEdge { scope: focus.scope.clone(), lane, time, reach });
    }

    fn settled(&mut self, focus: &Focus) -> Time {
        let edge = self.snap.as_ref().and_then(|snap| {
            let (asked, edge) = focus.trace.ask(&mut self.edge, snap).last()?;
            // An earlier answer keeps the line from trembling in a drag.
            edge.filter(|&edge| asked.lane == snap.lane && (edge - snap.time).0.abs() <= snap.reach.0)
        });
        edge.unwrap_or(self.time)
    }
}

impl Measure {
    pub fn is_shown(&self) -> bool {
        self.ends.is_some()
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// `rows` is `None` while ranks are merged.
    pub(super) fn drag(&mut self, points: [Pos2; 2], scale: Scale, rows: Option<&Rows>, focus: &Focus) {
        let is_new = self.ends.is_none();
        let blank = || End { time: Time::ZERO, snap: None, edge: Asked::default() };
        let [first, second] = self.ends.get_or_insert_with(|| [blank(), blank()]);
        // The wheel may move the window under way, and the first end stays at its time.
        if is_new {
            first.aim(points[0], scale, rows, focus);
        }
        second.aim(points[1], scale, rows, focus);
    }

    /// `area` is the ruler with the rows.
    pub(super) fn show(&mut self, ui: &mut Ui, area: Rect, scale: Scale, focus: &Focus) {
        let Some(ends) = &mut self.ends else { return };
        let [one, other] = ends.each_mut().map(|end| end.settled(focus));
        let span = TimeSpan::new(one.min(other), one.max(other));
        let (palette, painter, xs) =
            (palette(ui), ui.painter_at(area.expand2(vec2(1.0, 0.0))), scale.xs(span));
        // Beneath the ruler's figures.
        let y = area.top() + super::RULER + 7.0;
        for x in [xs.min, xs.max] {
            painter.vline(x, y - 12.0..=area.bottom(), (3.0, palette.surface.gamma_multiply(0.7)));
            painter.vline(x, y - 12.0..=area.bottom(), (1.0, palette.text));
        }
        painter.hline(xs, y - 11.0, (1.0, palette.text));

        let resolution = Nanos(span.length().0 / 10_000);
        let from_zero = TimeSpan::new(Time::ZERO, Time::ZERO + span.length());
        let length = Clock::new(from_zero, resolution).print(from_zero.end);
        let text = painter.layout_no_wrap(length.clone(), theme::bold(11.5), Color32::PLACEHOLDER);
        let size = vec2(text.size().x + 30.0, 20.0);
        // Beside the lines where it would hide them.
        let x = if xs.span() > size.x + 8.0 {
            xs.center()
        } else if xs.max + size.x + 6.0 < area.right() {
            xs.max + size.x / 2.0 + 6.0
        } else {
            xs.min - size.x / 2.0 - 6.0
        };
        let x = area.x_range().shrink((size.x / 2.0).min(area.width() / 2.0 - 1.0)).clamp(x);
        let label = Rect::from_center_size(pos2(x.round(), y), size);
        painter.rect(label, 5, palette.surface, (1.0, palette.text), egui::StrokeKind::Inside);
        painter.galley(pos2(label.left() + 8.0, y - text.size().y / 2.0), text, palette.text);

        let (figure, button) = label.split_left_right_at_x(label.right() - 21.0);
        // It takes the pointer from the rows, whose tooltip would stand in for its own.
        let response = ui.interact(figure, ui.make_persistent_id("measure"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("Measured {length}")));
        let clock = Clock::new(span, resolution);
        response.on_hover_text(format!("From {} to {}", clock.print(span.start), clock.print(span.end)));
        if widgets::within(ui, button, Align::Min, |ui| widgets::close_button(ui, "Clear measurement"))
            .clicked()
        {
            self.clear();
            ui.ctx().request_repaint();
        }
    }
}
