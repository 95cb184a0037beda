//! Zooming and panning with the mouse, which all charts on the time axis share.

use egui::{PointerButton, Pos2, Response, Ui};

use super::{Scale, Selecting, paint_selecting};
use crate::model::TimeSpan;
use crate::ui::time_window::{TimeWindow, shifted};

/// Turns of the wheel closer together than this, in seconds, are one step for Back.
pub(super) const WHEEL_PAUSE: f64 = 0.5;

#[derive(Default)]
pub struct TimeGestures {
    /// While the chart is dragged sideways, where the window was.
    panned_from: Option<TimeSpan>,
    last_wheel: Option<f64>,
}

pub(super) enum Drag {
    Pans,
    Selects { origin: Pos2, pointer: Pos2 },
}

impl TimeGestures {
    /// For a chart without rows, once it is painted. `response` spans the time axis.
    pub fn follow(&mut self, ui: &Ui, response: &Response, window: &mut TimeWindow) {
        self.wheel(response, window);
        let Some(Drag::Selects { origin, pointer }) = self.drag(response, window) else { return };
        let scale = Scale { span: window.span(), screen: response.rect.x_range() };
        let span = scale.between(origin.x, pointer.x);
        if !response.drag_stopped() {
            paint_selecting(ui, response.rect, scale, Selecting { span, ranks: None }, None);
        } else if (origin.x - pointer.x).abs() >= 4.0 {
            window.go_to(span);
        }
    }

    /// Whether the mouse is moving the window, in steps small enough for a picture's margin to cover.
    pub(super) fn is_gliding(&self, response: &Response) -> bool {
        let now = response.ctx.input(|input| input.time);
        response.dragged() && self.panned_from.is_some()
            || self.last_wheel.is_some_and(|last| now - last <= WHEEL_PAUSE)
    }

    pub(super) fn wheel(&mut self, response: &Response, window: &mut TimeWindow) {
        let Some(pointer) = response.hover_pos() else { return };
        let (wheel, factor, now) =
            response.ctx.input(|input| (input.smooth_scroll_delta(), wheel_factor(input), input.time));
        let scale = Scale { span: window.span(), screen: response.rect.x_range() };
        let span = if wheel.x.abs() > wheel.y.abs() {
            shifted(scale.span, scale.length(-wheel.x))
        } else if factor != 1.0 {
            window.zoomed(factor, ((pointer.x - scale.screen.min) / scale.screen.span()).into())
        } else {
            return;
        };
        window.glide_to(span, self.last_wheel.replace(now).is_none_or(|last| now - last > WHEEL_PAUSE));
    }

    /// Pans the window, or leaves a selection to the caller.
    pub(super) fn drag(&mut self, response: &Response, window: &mut TimeWindow) -> Option<Drag> {
        let (origin, pointer) = (drag_origin(response)?, response.interact_pointer_pos()?);
        let scale = Scale { span: window.span(), screen: response.rect.x_range() };
        if response.drag_started() {
            let selects = response.dragged_by(PointerButton::Primary)
                && !response.ctx.input(|input| input.modifiers.shift);
            self.panned_from = (!selects).then_some(scale.span);
        }
        let Some(from) = self.panned_from else { return Some(Drag::Selects { origin, pointer }) };
        response.ctx.set_cursor_icon(egui::CursorIcon::Grabbing);
        window.glide_to(shifted(from, scale.length(origin.x - pointer.x)), response.drag_started());
        Some(Drag::Pans)
    }
}

/// How many times as much the wheel, or a pinch, asks to see.
pub fn wheel_factor(input: &egui::InputState) -> f64 {
    f64::from((-input.smooth_scroll_delta().y * 0.006).exp() / input.zoom_delta())
}

/// Where the present drag began. egui forgets that on the very frame that the drag ends.
pub fn drag_origin(response: &Response) -> Option<Pos2> {
    if let Some(origin) = response.ctx.input(|input| input.pointer.press_origin()) {
        response.ctx.data_mut(|data| data.insert_temp(response.id, origin));
    }
    response
        .ctx
        .data(|data| data.get_temp(response.id))
        .filter(|_| response.dragged() || response.drag_stopped())
}
