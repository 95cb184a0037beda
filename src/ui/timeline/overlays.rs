//! What the analysis adds to the timeline: shading for waits, the critical path, and the chain behind one wait.

use egui::{Color32, Mesh, Painter, Pos2, Rangef, Rect, Shape, Stroke, pos2};

use super::Canvas;
use crate::analysis::{Chain, CriticalPath, WaitShading};
use crate::model::ThreadId;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;

#[derive(Default)]
pub struct Overlays {
    pub show_waits: bool,
    pub show_path: bool,
    is_analysed: bool,
    shading: Asked<WaitShading>,
    path: Asked<CriticalPath>,
}

impl Overlays {
    pub fn prepare(&mut self, focus: &mut Focus) {
        self.is_analysed = (self.show_waits || self.show_path) && focus.is_analysed();
    }

    /// Pales the waiting part of calls; where waits are too short to draw, as much of the bar's height as they take.
    pub(super) fn shade(&mut self, canvas: &Canvas) {
        if !(self.show_waits && self.is_analysed) {
            return;
        }
        let is_alone = |&thread: &ThreadId| {
            canvas
                .scope
                .processes
                .of_thread(thread)
                .is_some_and(|group| canvas.scope.processes[group].ranks.len() == 1)
        };
        let mut threads: Vec<_> =
            canvas.rows.visible().map(|row| canvas.rows.list.first_thread(row)).filter(is_alone).collect();
        threads.dedup();
        let request = WaitShading {
            window: canvas.scale.span,
            columns: canvas.scale.screen.span() as u32 / 2,
            threads,
        };
        let Some((asked, Ok(lanes))) = canvas.trace.ask(&mut self.shading, &request).last() else { return };
        let (mut mesh, colour) = (Mesh::default(), canvas.palette.surface.gamma_multiply(0.62));
        for (&thread, stretches) in asked.threads.iter().zip(lanes) {
            let Some(middle) = canvas.rows.middle_of(thread) else { continue };
            let bar = Rangef::point(middle).expand(canvas.rows.bar_height() / 2.0);
            for &(span, share) in stretches {
                let ys = bar.max - bar.span() * share..=bar.max;
                mesh.add_colored_rect(Rect::from_x_y_ranges(canvas.scale.xs(span), ys), colour);
            }
        }
        canvas.painter.add(mesh);
    }

    /// `y_of` is the middle of a thread's row or band, which may be out of view.
    pub(super) fn draw(
        &mut self,
        canvas: &Canvas,
        chain: Option<&Chain>,
        y_of: impl Fn(ThreadId) -> Option<f32>,
    ) {
        let (palette, scale) = (canvas.palette, canvas.scale);
        let at = |thread, time| Some(pos2(scale.x(time), y_of(thread)?));
        let request = CriticalPath { window: scale.span, most: scale.screen.span() as u32 / 2 };
        if self.show_path
            && self.is_analysed
            && let Some((_, Ok(segments))) = canvas.trace.ask(&mut self.path, &request).last()
        {
            let corners =
                segments.iter().flat_map(|it| [at(it.thread, it.span.start), at(it.thread, it.span.end)]);
            trail(&canvas.painter, corners.flatten().collect(), palette.critical_path, palette.surface);
        }
        let Some(chain) = chain else { return };
        let (own, first) = chain.waits[0];
        let hops = chain
            .waits
            .iter()
            .flat_map(|(thread, wait)| [at(*thread, wait.span.end), at(wait.latecomer, wait.span.end)]);
        trail(
            &canvas.painter,
            hops.chain([at(chain.thread, chain.span.start)]).flatten().collect(),
            palette.accent,
            palette.surface,
        );
        for (point, radius) in [(at(own, first.span.end), 3.5), (at(chain.thread, chain.span.start), 5.5)] {
            canvas.painter.extend(point.map(|point| Shape::circle_filled(point, radius, palette.accent)));
        }
    }
}

/// In straight pieces, since a path's joints turn to spikes where it doubles back.
fn trail(painter: &Painter, points: Vec<Pos2>, colour: Color32, halo: Color32) {
    for stroke in [Stroke::new(5.0, halo.gamma_multiply(0.8)), Stroke::new(2.5, colour)] {
        painter.extend(points.windows(2).map(|ends| Shape::line_segment([ends[0], ends[1]], stroke)));
    }
}
