//! The files and libraries whose frames are looked past.

use egui::{TextEdit, Ui};

use super::{Outcome, modal};
use crate::query::SkippedFrames;
use crate::ui::focus::Focus;
use crate::ui::theme;

pub struct SkippedFramesDialog {
    /// One a line.
    paths: String,
    without_source: bool,
}

impl SkippedFramesDialog {
    pub fn new(focus: &Focus) -> Self {
        let SkippedFrames { paths, without_source } = &focus.scope.choices.skipped;
        Self {
            paths: paths.iter().map(|path| format!("{path}\n")).collect(),
            without_source: *without_source,
        }
    }

    pub fn show(&mut self, ui: &Ui, focus: &mut Focus) -> Outcome {
        let outcome = modal(ui, "Skipped frames", 480.0, |ui| {
            ui.weak(
                "A call's line is that of the first frame on its stack that is not skipped. Name files or \
                 libraries by any part of their paths, one a line.",
            );
            let field = TextEdit::multiline(&mut self.paths).font(theme::CODE).hint_text("libPstream.so");
            let field = field.desired_rows(5).desired_width(f32::INFINITY).margin(egui::vec2(8.0, 7.0));
            ui.add(field).accessible_name("Skipped paths");
            ui.checkbox(&mut self.without_source, "Skip frames without source");
            true
        });
        if outcome == Outcome::Applied {
            let paths = self.paths.lines().map(str::trim).filter(|path| !path.is_empty()).map(Into::into);
            let skipped = SkippedFrames { paths: paths.collect(), without_source: self.without_source };
            focus.choose(|choices| choices.skipped = skipped);
        }
        outcome
    }
}
