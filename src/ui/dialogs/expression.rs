//! The dialog for the filter or the tag: a form, and the expression that it writes, which can also be typed.

use egui::text::{LayoutJob, TextFormat};
use egui::{TextBuffer, TextEdit, Ui};

use super::expression_form::Form;
use super::{Outcome, heading, modal};
use crate::query::{Choices, ExpressionError, Scope, ScopeError};
use crate::ui::focus::Focus;
use crate::ui::open_trace::{OpenTrace, Waiting};
use crate::ui::theme::{self, palette};
use crate::ui::widgets;
use crate::ui::worker::Latest;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Filter,
    Tag,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Filter => "Filter",
            Self::Tag => "Tag",
        }
    }

    pub fn of(self, choices: &mut Choices) -> &mut String {
        match self {
            Self::Filter => &mut choices.filter,
            Self::Tag => &mut choices.tag,
        }
    }
}

#[derive(Default)]
pub struct ExpressionDialog {
    form: Form,
    text: String,
    /// Whether the expression, as a filter, needs a scan.
    checked: Latest<Question, Result<bool, ExpressionError>>,
}

/// With the trace that is compared with, whose names will do as well.
type Question = (Choices, Option<OpenTrace>);

fn check(trace: &Waiting, (choices, rival): &Question) -> Option<Result<bool, ExpressionError>> {
    let scope = match rival {
        Some(rival) => Scope::of_both([&trace.catalog, &rival.catalog], choices).map(|[own, _]| own),
        None => Scope::new(&trace.catalog, choices.clone()),
    };
    Some(match scope {
        Ok(scope) => Ok(scope.filter.needs_scan()),
        Err(ScopeError::Filter(error) | ScopeError::Tag(error)) => Err(error),
    })
}

impl ExpressionDialog {
    pub fn begin(&mut self, purpose: Purpose, focus: &Focus) {
        self.text = std::mem::take(purpose.of(&mut focus.scope.choices.clone()));
        if self.form.entries.expression() != self.text {
            self.form = Form::default();
        }
    }

    pub fn show(
        &mut self,
        ui: &Ui,
        purpose: Purpose,
        focus: &mut Focus,
        rival: Option<&OpenTrace>,
    ) -> Outcome {
        let outcome = modal(ui, purpose.name(), 600.0, |ui| {
            let before = self.form.entries.clone();
            self.form.show(ui, purpose, focus);
            if self.form.entries != before {
                self.text = self.form.entries.expression();
            }
            heading(ui, "Expression");
            self.expression(ui, focus, rival)
        });
        if outcome == Outcome::Applied {
            focus.choose(|choices| {
                *purpose.of(choices) = self.text.trim().into();
                choices.highlight.clear();
            });
        }
        outcome
    }

    /// Returns whether it is known to be right.
    fn expression(&mut self, ui: &mut Ui, focus: &Focus, rival: Option<&OpenTrace>) -> bool {
        let last_error = self.checked.last().and_then(|(_, checked)| checked.as_ref().err());
        let mut marked = |ui: &Ui, text: &dyn TextBuffer, width: f32| {
            let error = last_error.filter(|error| error.expression == text.as_str());
            ui.painter().layout_job(mark(ui, text.as_str(), error, width))
        };
        let editor = TextEdit::multiline(&mut self.text).desired_rows(2).desired_width(f32::INFINITY);
        let editor =
            editor.font(theme::CODE).hint_text("p2pfilter(sender(0:3) && volume(1024:)) # collfilter(NONE)");
        ui.add(editor.margin(egui::vec2(8.0, 6.0)).layouter(&mut marked)).accessible_name("Expression text");

        let (filter, tag, highlight) = (self.text.clone(), String::new(), String::new());
        let question = (Choices { filter, tag, highlight, ..focus.scope.choices.clone() }, rival.cloned());
        let checked = focus.trace.derive(&mut self.checked, &question, check);
        // The note always takes its room, so that the buttons hold still while the user types.
        ui.allocate_ui([ui.available_width(), 46.0].into(), |ui| {
            ui.set_min_height(46.0);
            match checked.last().map(|(_, checked)| checked) {
                Some(Err(error)) => {
                    let column = error.expression[..error.place.start].chars().count() + 1;
                    widgets::warning(ui, &format!("At character {column}: {}", error.reason));
                }
                Some(Ok(true)) => {
                    drop(ui.weak("This looks at each event, which takes a while on a large trace."))
                }
                _ => {}
            }
        });
        checked.answer_to(&question).is_some_and(Result::is_ok)
    }
}

fn mark(ui: &Ui, text: &str, error: Option<&ExpressionError>, width: f32) -> LayoutJob {
    let (palette, mut place) = (palette(ui), error.map_or(0..0, |error| error.place.clone()));
    if error.is_some() && place.is_empty() {
        // Something is missing after this.
        place.start = text.floor_char_boundary(place.start.saturating_sub(1));
    }
    let plain = TextFormat::simple(theme::CODE, palette.text);
    let (background, underline) = (palette.warning_wash, (2.0, palette.warning).into());
    let mut job = LayoutJob::default();
    job.append(&text[..place.start], 0.0, plain.clone());
    job.append(&text[place.clone()], 0.0, TextFormat { background, underline, ..plain.clone() });
    job.append(&text[place.end..], 0.0, plain);
    job.wrap.max_width = width;
    job
}
