//! The commands that go somewhere: to a time, an earlier view, or a call.

mod find;
mod go_to;
mod history;

use egui::{Event, Key, Modifiers, RichText, TextEdit, Ui};

use self::find::{FindDialog, Goal};
use self::go_to::GoToDialog;
use super::command::Navigation;
use super::figures::short_name;
use super::focus::Focus;
use super::selection::{Reveal, Selected};
use super::theme::{self, palette};
use super::widgets;
use crate::model::{FunctionId, Nanos};
use crate::query::{AdjacentCall, FirstCall, LongestCall, PartnerOf, ReceiverOf, ShownFunction, Towards};

#[derive(Clone, Copy, PartialEq)]
enum Dialog {
    History,
    GoTo,
    Find,
}

#[derive(Default)]
pub struct Navigator {
    open: Option<Dialog>,
    go_to: GoToDialog,
    find: FindDialog,
    /// The function that was last found, or a member of that group. It serves while nothing is selected.
    found: Option<FunctionId>,
    /// The selection's notice has been on the screen.
    is_notice_seen: bool,
}

impl Navigator {
    fn function(&self, focus: &Focus) -> Option<ShownFunction> {
        let selected = focus.selection.outline().and_then(|outline| outline.function);
        selected.or(self.found).map(|function| focus.scope.functions.of(function))
    }

    pub fn can(&self, how: Navigation, focus: &Focus) -> bool {
        let has_call = focus.selection.call().is_some();
        match how {
            Navigation::History | Navigation::GoTo | Navigation::Find => true,
            Navigation::SameCall(Towards::Later) | Navigation::Longest => self.function(focus).is_some(),
            Navigation::SameCall(Towards::Earlier) | Navigation::AnyCall(_) => has_call,
            Navigation::FollowMessage => {
                has_call || matches!(focus.selection.get(), Some(Selected::Message(_)))
            }
        }
    }

    pub fn run(&mut self, how: Navigation, focus: &mut Focus) {
        self.drop_notice(focus);
        match (how, self.function(focus)) {
            (Navigation::History, _) => self.open = Some(Dialog::History),
            (Navigation::GoTo, _) => (self.open, self.go_to) = (Some(Dialog::GoTo), GoToDialog::default()),
            (Navigation::Find, _) => {
                self.open = Some(Dialog::Find);
                self.find.begin();
            }
            (Navigation::SameCall(_), Some(function)) if focus.selection.call().is_none() => {
                first(function, focus)
            }
            (Navigation::SameCall(towards), function) => step(towards, function, focus),
            (Navigation::AnyCall(towards), _) => step(towards, None, focus),
            (Navigation::Longest, function) => {
                function.into_iter().for_each(|function| longest(function, focus))
            }
            (Navigation::FollowMessage, _) => follow_message(focus),
        }
    }

    /// Floats over the charts, which are in `ui`.
    pub fn show(&mut self, ui: &Ui, focus: &mut Focus) {
        self.show_notice(ui, focus);
        let Some(open) = self.open else { return };
        let (title, width) = match open {
            Dialog::History => ("Zoom history", 380.0),
            Dialog::GoTo => ("Go to a time", 380.0),
            Dialog::Find => ("Find a function", 520.0),
        };
        let modal = widgets::dialog(ui, title);
        // Hung from its top, so that it stays put while a list or an error comes and goes.
        let area = modal.area.clone().anchor(egui::Align2::CENTER_TOP, [0.0, 110.0]);
        let dialog = modal.area(area).show(ui.ctx(), |ui| {
            ui.set_width(width);
            ui.spacing_mut().item_spacing.y = 8.0;
            let title = |ui: &mut Ui| ui.label(RichText::new(title).font(theme::bold(18.0)));
            let close = |ui: &mut Ui| widgets::close_button(ui, "Close dialog").clicked();
            let (_, closed) = egui::Sides::new().show(ui, title, close);
            let is_done = match open {
                Dialog::History => history::show(ui, focus),
                Dialog::GoTo => self.go_to.show(ui, &mut focus.window),
                Dialog::Find => self
                    .find
                    .show(ui, focus)
                    .map(|(function, goal)| self.seek(function, goal, focus))
                    .is_some(),
            };
            closed || is_done
        });
        if dialog.inner || dialog.should_close() {
            self.open = None;
            ui.ctx().request_repaint();
        }
    }

    fn seek(&mut self, function: ShownFunction, goal: Goal, focus: &mut Focus) {
        self.found = Some(focus.member_of(function));
        match goal {
            Goal::Next => first(function, focus),
            Goal::Longest => longest(function, focus),
        }
    }

    fn drop_notice(&mut self, focus: &mut Focus) {
        (focus.selection.notice, self.is_notice_seen) = (None, false);
    }

    /// It stays until the next key or click, so that it needs no timer.
    fn show_notice(&mut self, ui: &Ui, focus: &mut Focus) {
        let is_press = |event: &Event| {
            matches!(event, Event::Key { pressed: true, .. } | Event::PointerButton { pressed: true, .. })
        };
        if self.is_notice_seen && ui.input(|input| input.events.iter().any(is_press)) {
            self.drop_notice(focus);
        }
        self.is_notice_seen = focus.selection.notice.is_some();
        let Some(notice) = &focus.selection.notice else { return };
        let (palette, room) = (palette(ui), ui.available_rect_before_wrap());
        let area = egui::Area::new(ui.make_persistent_id(("notice", notice))).interactable(false);
        let area = area.pivot(egui::Align2::CENTER_TOP).fixed_pos(room.center_top() + egui::vec2(0.0, 10.0));
        area.show(ui.ctx(), |ui| {
            let frame = egui::Frame::popup(ui.style()).fill(palette.warning_wash);
            frame.inner_margin(egui::Margin::symmetric(14, 8)).show(ui, |ui| {
                ui.set_max_width(room.width().max(200.0) - 60.0);
                ui.colored_label(palette.warning, notice)
            });
        });
    }
}

/// The sentence for a search that found nothing.
fn nothing(what: String, focus: &Focus) -> String {
    format!(
        "{what}{}.",
        if focus.scope.choices.filter.trim().is_empty() { "" } else { " that passes the filter" }
    )
}

fn call_of(function: ShownFunction, focus: &Focus) -> String {
    format!("call of {}", short_name(&focus.name(function)))
}

/// The next call on any thread: after the selection if that is in view, and else from the start of the view.
fn first(function: ShownFunction, focus: &mut Focus) {
    let window = focus.window.span();
    let selected =
        focus.selection.outline().map(|outline| outline.span.start).filter(|&start| window.contains(start));
    let from = selected.map_or(window.start, |start| start + Nanos(1));
    let if_none = nothing(format!("There is no {}", call_of(function, focus)), focus);
    let request = FirstCall { from, function, scope: focus.scope.clone() };
    focus.selection.find_or_say(&focus.trace, request, Reveal::Pan, if_none);
}

fn step(towards: Towards, function: Option<ShownFunction>, focus: &mut Focus) {
    let Some(from) = focus.selection.call() else { return };
    let side = if towards == Towards::Later { "later" } else { "earlier" };
    let call = function.map_or("call".into(), |function| call_of(function, focus));
    let if_none = nothing(format!("{} has no {side} {call}", focus.trace.thread_name(from.thread)), focus);
    let request = AdjacentCall { from, towards, function, scope: focus.scope.clone() };
    focus.selection.find_or_say(&focus.trace, request, Reveal::Pan, if_none);
}

fn longest(function: ShownFunction, focus: &mut Focus) {
    let if_none = nothing(format!("The view has no {}", call_of(function, focus)), focus);
    let request = LongestCall { function, window: focus.window.for_totals(), scope: focus.scope.clone() };
    focus.selection.find_or_say(&focus.trace, request, Reveal::Zoom, if_none);
}

fn follow_message(focus: &mut Focus) {
    let scope = focus.scope.clone();
    if let Some(call) = focus.selection.call() {
        let if_none = nothing("This call has no message with a call at its other end".into(), focus);
        focus.selection.find_or_say(&focus.trace, PartnerOf { call, scope }, Reveal::Pan, if_none);
    } else if let Some(&Selected::Message(message)) = focus.selection.get() {
        let if_none = nothing("This message has no receiving call".into(), focus);
        focus.selection.find_or_say(&focus.trace, ReceiverOf { message, scope }, Reveal::Pan, if_none);
    }
}

/// A dialog's one text field, which keeps the keyboard. Returns whether its text changed.
fn field(ui: &mut Ui, name: &str, text: &mut String, hint: &str) -> bool {
    let field = TextEdit::singleline(text).hint_text(hint).desired_width(f32::INFINITY).return_key(None);
    let field = ui.add(field.margin(egui::vec2(8.0, 7.0))).accessible_name(name);
    if ui.memory(|memory| memory.focused().is_none()) {
        field.request_focus();
    }
    field.changed()
}

/// The keys that were held with Enter, if that was pressed other than on a button. They may be up again by now.
fn entered(ui: &Ui) -> Option<Modifiers> {
    let held = |event: &Event| match *event {
        Event::Key { key: Key::Enter, pressed: true, modifiers, .. } => Some(modifiers),
        _ => None,
    };
    ui.input(|input| input.events.iter().find_map(held)).filter(|_| ui.ctx().text_edit_focused())
}
