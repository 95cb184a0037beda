//! The pointer on the rows: the tooltip, clicks, and the context menu.

use egui::{Button, Response, Ui};

use super::describe;
use super::target::Target;
use super::tooltip::Description;
use crate::model::ThreadId;
use crate::query::{AimedCall, Call, CallOfMoment};
use crate::ui::clipboard;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;

#[derive(Default)]
pub struct Pointer {
    aimed: Asked<AimedCall>,
    linked: Asked<CallOfMoment>,
    /// What the menu was opened on, and a thread of that row.
    menu: Option<(Target, Option<ThreadId>)>,
    /// What was last clicked, and when.
    clicked: Option<(Target, f64)>,
}

impl Pointer {
    /// `thread` is one of those in the row under the pointer.
    pub fn follow(
        &mut self,
        response: &Response,
        target: Target,
        thread: Option<ThreadId>,
        focus: &mut Focus,
    ) {
        let now = response.ctx.input(|input| input.time);
        if response.secondary_clicked() {
            let family =
                |thread| focus.scope.processes[focus.scope.processes.of_thread(thread)?].family.as_ref();
            let has_entries = target.is_selectable() || thread.and_then(family).is_some();
            self.menu = has_entries.then(|| (target.clone(), thread));
        }
        if let Some((target, thread)) = self.menu.take() {
            response.context_menu(|ui| self.entries(ui, &target, thread, focus));
            self.menu = response.context_menu_opened().then_some((target, thread));
        } else if response.double_clicked() {
            // The first click opened the details and so moved the rows; the second may be on something else.
            let delay = response.ctx.options(|options| options.input_options.max_double_click_delay);
            let first = self.clicked.take().filter(|(_, then)| now - then < delay);
            first.map_or(target, |(first, _)| first).zoom(focus);
        } else if response.clicked() {
            self.clicked = Some((target.clone(), now));
            target.select(focus);
        } else if let Some(description) = Description::of(&target, self.call_at(&target, focus), focus) {
            describe(response, |ui| description.show(ui, focus));
        }
    }

    fn call_at(&mut self, target: &Target, focus: &Focus) -> Option<Call> {
        let Target::Calls(spot) = target else { return None };
        let (asked, call) = focus.trace.ask(&mut self.aimed, &spot.aim).last()?;
        // An earlier answer serves while the pointer stays on the same call.
        let holds = |call: &Call| {
            *asked == spot.aim || asked.row == spot.aim.row && call.span.contains(spot.aim.time)
        };
        call.filter(|call| holds(call) && focus.scope.functions.of(call.function) == spot.aim.function)
    }

    fn entries(&mut self, ui: &mut Ui, target: &Target, thread: Option<ThreadId>, focus: &mut Focus) {
        if target.is_selectable() {
            if ui.button("Details").clicked() {
                target.clone().select(focus);
            }
            let call = match target.own_call() {
                Some(end) => focus.trace.ask(&mut self.linked, &end).answer_to(&end).copied().flatten(),
                None => self.call_at(target, focus),
            };
            if ui.add_enabled(call.is_some(), Button::new("Show source")).clicked()
                && let Some(call) = call
            {
                focus.show_source(call.site);
            }
            if ui.button("Copy").clicked()
                && let Some(description) = Description::of(target, call, focus)
            {
                clipboard::copy(ui, &description.text());
            }
        }
        if let Target::Calls(spot) = target
            && spot.is_recorded()
            && spot.aim.scope == focus.scope
        {
            ui.separator();
            focus.function_menu(ui, spot.aim.function);
        }
        if let Some(group) = thread.and_then(|thread| focus.scope.processes.of_thread(thread)) {
            focus.process_menu(ui, group);
        }
    }
}
