//! The MPI time of each line, in the source's margin.

use egui::{Align2, Rect, RichText, Role, Sense, Ui, WidgetInfo, vec2};

use crate::model::{Count, Nanos};
use crate::query::{LineTimes, MpiTimeByLine, ShownFunction, Spent};
use crate::ui::figures::percent;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::{self, palette};
use crate::ui::timeline::describe;

pub const WIDTH: f32 = 78.0;
const MOST_FUNCTIONS: usize = 6;

pub struct Margin<'a> {
    times: &'a LineTimes,
    focus: &'a Focus,
    /// The figures are still those of an earlier window or scope.
    is_outdated: bool,
    /// Whether their functions are those of the present scope.
    can_name: bool,
}

impl<'a> Margin<'a> {
    pub fn ask(slot: &'a mut Asked<MpiTimeByLine>, file: &str, focus: &'a Focus) -> Option<Self> {
        let request = MpiTimeByLine {
            file: file.into(),
            window: focus.window.for_totals(),
            scope: focus.scope.clone(),
        };
        let (asked, times) =
            focus.trace.ask(slot, &request).last().filter(|(asked, _)| asked.file == file)?;
        Some(Self { times, focus, is_outdated: *asked != request, can_name: asked.scope == request.scope })
    }

    /// A full bar is all MPI time in view, so that bars compare across files.
    pub fn show(&self, ui: &Ui, line: u32, rect: Rect) {
        let Some(functions) = self.times.lines.get(&line) else { return };
        let time: Nanos = functions.iter().map(|(_, spent)| spent.time).sum();
        let (palette, share, track) =
            (palette(ui), time.share_of(self.times.mpi_time), rect.shrink2(vec2(5.0, 2.0)));
        let mut painter = ui.painter().clone();
        painter.multiply_opacity(if self.is_outdated { 0.5 } else { 1.0 });
        let bar = track.with_max_x(track.left() + (track.width() * share as f32).max(2.0));
        painter.rect_filled(track, 3, palette.mpi[0].gamma_multiply(0.1));
        painter.rect_filled(bar, 3, palette.mpi[0].gamma_multiply(0.42));
        painter.text(
            track.right_center() - vec2(4.0, 0.0),
            Align2::RIGHT_CENTER,
            time,
            theme::SMALL,
            palette.text,
        );

        let response = ui.interact(rect, ui.make_persistent_id(("margin", line)), Sense::hover());
        response.widget_info(|| {
            WidgetInfo::labeled(Role::Label, true, format!("MPI time of line {line}: {time}"))
        });
        if response.hovered() && self.can_name {
            describe(&response, |ui| self.tooltip(ui, time, share, functions));
        }
    }

    fn tooltip(&self, ui: &mut Ui, time: Nanos, share: f64, functions: &[(ShownFunction, Spent)]) {
        ui.label(RichText::new(format!("{time} in MPI from this line")).font(theme::bold(13.0)));
        ui.weak(format!("{} of all ranks' MPI time in view", percent(share)));
        for &(function, spent) in functions.iter().take(MOST_FUNCTIONS) {
            ui.label(format!(
                "{} · {} · {}",
                self.focus.name(function),
                spent.time,
                Count(spent.calls).of("call")
            ));
        }
        if functions.len() > MOST_FUNCTIONS {
            ui.weak(format!("and {} more", functions.len() - MOST_FUNCTIONS));
        }
    }
}
