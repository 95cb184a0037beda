//! Points out a program's own layer over MPI, and the way past it.

use std::path::Path;

use egui::{Frame, Label, Margin, Ui};

use crate::model::Count;
use crate::query::{FindWrapper, Wrapper, WrapperRemedy};
use crate::source::StackFrame;
use crate::ui::figures::file_name;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::palette;

#[derive(Default)]
pub struct WrapperHint {
    wrapper: Asked<FindWrapper>,
    is_dismissed: bool,
}

impl WrapperHint {
    /// Shows nothing unless `caller` lies in a wrapper.
    pub fn show(&mut self, ui: &mut Ui, caller: &StackFrame, focus: &mut Focus) {
        if self.is_dismissed {
            return;
        }
        let request = FindWrapper(focus.scope.choices.skipped.clone());
        let wrapper =
            focus.trace.ask(&mut self.wrapper, &request).answer_to(&request).and_then(Option::as_ref);
        let Some(wrapper) = wrapper.filter(|it| [caller.file(), caller.library()].contains(&Some(&it.path)))
        else {
            return;
        };
        let name = file_name(Path::new(&wrapper.path));
        let text = |ui: &mut Ui| ui.add(Label::new(advice(wrapper, &name)).wrap().selectable(true));
        let mut buttons = |ui: &mut Ui| {
            let can_skip = matches!(wrapper.remedy, WrapperRemedy::Skip { .. });
            if can_skip && ui.button("Skip it").accessible_name(format!("Skip {name}")).clicked() {
                focus.choose(|choices| choices.skipped.paths.push(wrapper.path.clone()));
            }
            if ui.button("Dismiss").clicked() {
                self.is_dismissed = true;
                ui.ctx().request_repaint();
            }
        };
        let frame = Frame::new()
            .fill(palette(ui).accent_wash)
            .corner_radius(6)
            .inner_margin(Margin::symmetric(10, 6));
        let is_wide = ui.available_width() > 450.0;
        frame.outer_margin(if is_wide { Margin::same(6) } else { Margin::symmetric(0, 4) }).show(ui, |ui| {
            ui.take_available_width();
            ui.visuals_mut().widgets.inactive.weak_bg_fill = palette(ui).surface;
            if is_wide {
                egui::Sides::new().shrink_left().wrap().show(ui, text, buttons);
            } else {
                text(ui);
                ui.horizontal(&mut buttons);
            }
        });
    }
}

fn advice(wrapper: &Wrapper, name: &str) -> String {
    let share = format!(
        "{name} makes {:.0}% of the MPI calls",
        wrapper.calls as f64 / wrapper.all_calls as f64 * 100.0
    );
    match wrapper.remedy {
        WrapperRemedy::Skip { callers } => {
            format!(
                "{share}, on behalf of {} elsewhere. Skip it to see those.",
                Count(callers.into()).of("line")
            )
        }
        WrapperRemedy::RecordDeeper { frames } => {
            format!("{share}. To see the lines that call it, record again with VT_PCTRACE={frames}.")
        }
    }
}
