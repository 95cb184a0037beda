//! The dialogs that change a view's scope.

mod colour;
mod expression;
mod expression_form;
mod function_groups;
mod function_list;
mod own_groups;
mod process_groups;
mod skipped_frames;

use egui::{RichText, TextEdit, Ui};

use self::expression::ExpressionDialog;
pub use self::expression::Purpose;
use self::function_groups::FunctionGroupsDialog;
use self::process_groups::ProcessGroupsDialog;
use self::skipped_frames::SkippedFramesDialog;
use super::focus::Focus;
use super::open_trace::OpenTrace;
use super::{theme, widgets};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DialogKind {
    Expression(Purpose),
    ProcessGroups,
    FunctionGroups,
    SkippedFrames,
}

#[derive(Default)]
pub struct Dialogs {
    open: Option<Open>,
    /// By [`Purpose`]. They outlast being closed, so that their forms do.
    expressions: [ExpressionDialog; 2],
}

enum Open {
    Expression(Purpose),
    ProcessGroups(ProcessGroupsDialog),
    FunctionGroups(Box<FunctionGroupsDialog>),
    SkippedFrames(SkippedFramesDialog),
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Stays,
    Applied,
    Cancelled,
}

impl Dialogs {
    pub fn open(&mut self, kind: DialogKind, focus: &Focus) {
        self.open = Some(match kind {
            DialogKind::Expression(purpose) => {
                self.expressions[purpose as usize].begin(purpose, focus);
                Open::Expression(purpose)
            }
            DialogKind::ProcessGroups => Open::ProcessGroups(ProcessGroupsDialog::new(focus)),
            DialogKind::FunctionGroups => Open::FunctionGroups(FunctionGroupsDialog::new(focus).into()),
            DialogKind::SkippedFrames => Open::SkippedFrames(SkippedFramesDialog::new(focus)),
        });
    }

    /// `rival` is the trace that is compared with, if any.
    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus, rival: Option<&OpenTrace>) {
        let outcome = match &mut self.open {
            None => return,
            Some(Open::Expression(purpose)) => {
                self.expressions[*purpose as usize].show(ui, *purpose, focus, rival)
            }
            Some(Open::ProcessGroups(dialog)) => dialog.show(ui, focus),
            Some(Open::FunctionGroups(dialog)) => dialog.show(ui, focus),
            Some(Open::SkippedFrames(dialog)) => dialog.show(ui, focus),
        };
        if outcome != Outcome::Stays {
            self.open = None;
            ui.ctx().request_repaint();
        }
    }
}

/// A dialog with Apply and Cancel. `content` returns whether there is something valid to apply.
fn modal(ui: &Ui, title: &str, width: f32, content: impl FnOnce(&mut Ui) -> bool) -> Outcome {
    let dialog = widgets::dialog(ui, title).show(ui.ctx(), |ui| {
        ui.set_width(width);
        ui.spacing_mut().item_spacing.y = 8.0;
        ui.label(RichText::new(title).font(theme::bold(18.0)));
        let height = ui.ctx().content_rect().height() - 170.0;
        let is_valid = egui::ScrollArea::vertical()
            .max_height(height)
            .min_scrolled_height(height)
            .show(ui, content)
            .inner;
        let buttons = |ui: &mut Ui| {
            let apply = ui.add_enabled_ui(is_valid, |ui| widgets::primary_button(ui, "Apply")).inner;
            match (apply.clicked(), widgets::secondary_button(ui, "Cancel").clicked()) {
                (true, _) => Outcome::Applied,
                (_, true) => Outcome::Cancelled,
                _ => Outcome::Stays,
            }
        };
        egui::Sides::new().height(30.0).show(ui, |_| (), buttons).1
    });
    if dialog.should_close() { Outcome::Cancelled } else { dialog.inner }
}

fn field(ui: &mut Ui, name: &str, text: &mut String, hint: &str, width: f32) -> egui::Response {
    let field = TextEdit::singleline(text).hint_text(hint).margin(egui::vec2(8.0, 5.0));
    ui.add_sized([width, 26.0], field).accessible_name(name)
}

fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(4.0);
    ui.label(RichText::new(text).font(theme::bold(13.0)));
}
