//! The calls behind one end of a message or one member of a collective, each with its way to the source.

use egui::{RichText, Ui};

use super::sheet::Sheet;
use crate::query::{EndCalls, KnownCall, StackOf};
use crate::source::StackFrame;
use crate::ui::open_trace::Asked;
use crate::ui::selection::Reveal;
use crate::ui::source::place;

#[derive(Default)]
pub struct EndView {
    stacks: [Asked<StackOf>; 2],
}

impl EndView {
    /// `end` names it for those who cannot see the layout. Returns the frame that stands for the posting call.
    pub fn show(&mut self, ui: &mut Ui, sheet: &mut Sheet, calls: EndCalls, end: &str) -> Option<StackFrame> {
        let [first, second] = &mut self.stacks;
        let Some(completing) = calls.completing else {
            return known_call(ui, sheet, first, calls.posting, "Function", end);
        };
        let caller = known_call(ui, sheet, first, calls.posting, "Posted by", &format!("{end}'s posting"));
        known_call(ui, sheet, second, completing, "Completed by", &format!("{end}'s completion"));
        caller
    }
}

fn known_call(
    ui: &mut Ui,
    sheet: &mut Sheet,
    stack: &mut Asked<StackOf>,
    known: KnownCall,
    role: &str,
    what: &str,
) -> Option<StackFrame> {
    let name = known.function.map_or("not recorded", |function| sheet.focus.trace.name(function)).to_owned();
    match known.call {
        Some(call) if sheet.link(ui, role, &name, "Select this call") => {
            sheet.focus.selection.go_to(call, Reveal::Pan)
        }
        Some(_) => {}
        None => sheet.fact(ui, role, name),
    }
    let caller = sheet.caller(stack, known.site);
    let line = caller.as_ref().map(place).unwrap_or_default();
    if caller.is_some() {
        sheet.note(|_| format!("Line\t{line}"));
    }
    let link = |ui: &mut Ui| {
        ui.link(RichText::new("Show source").small())
            .accessible_name(format!("Source of the {what}"))
            .clicked()
    };
    let line = |ui: &mut Ui| ui.label(RichText::new(line).small().weak());
    if egui::Sides::new().height(16.0).shrink_left().truncate().show(ui, line, link).1 {
        sheet.focus.show_source(known.site);
    }
    caller
}
