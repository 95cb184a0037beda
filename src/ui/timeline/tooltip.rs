//! Describes what the pointer is on.

use egui::{Label, RichText, Ui};

use super::target::{Spot, Target, span_of};
use crate::model::{Count, Participation, TimeSpan};
use crate::query::{Call, ShownFunction, TimelineRow};
use crate::ui::figures::{Clock, message_figures, message_title};
use crate::ui::focus::Focus;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;

/// For the tooltip, and for Copy.
pub struct Description {
    function: Option<ShownFunction>,
    title: String,
    figures: String,
    remark: Option<String>,
}

impl Description {
    /// `call` is the one that is aimed at, once that is known.
    pub fn of(target: &Target, call: Option<Call>, focus: &Focus) -> Option<Self> {
        Some(match target {
            Target::Calls(spot) if spot.aim.scope == focus.scope => Self::of_calls(spot, call, focus),
            Target::Message(message) => {
                let title = message_title(message);
                Self { function: None, title, figures: message_figures(message), remark: None }
            }
            Target::Collective(members) => Self::of_collective(members, focus),
            Target::Calls(_) | Target::Nothing => return None,
        })
    }

    fn of_calls(Spot { row_name, look, aim }: &Spot, call: Option<Call>, focus: &Focus) -> Self {
        let (mut figures, is_group) = (row_name.clone(), matches!(aim.row, TimelineRow::Group(_)));
        if let Some(call) = call.filter(|_| !is_group) {
            if aim.function != ShownFunction::One(call.function) {
                figures += &format!(" · {}", focus.trace.name(call.function));
            }
            figures += &format!(" · {}", timing(call.span));
        }
        let merged = if is_group { "Its ranks’ calls are" } else { "Calls too short to draw are" };
        let remark = match look.mpi_sixteenths {
            _ if look.solid => None,
            0 => Some(format!("{merged} merged here.")),
            _ => Some(format!("{merged} merged here, about {:.0}% MPI.", look.mpi_share() * 100.0)),
        };
        let title = focus.name(aim.function).into();
        Self { function: Some(aim.function), title, figures, remark }
    }

    fn of_collective(members: &[Participation], focus: &Focus) -> Self {
        let communicator =
            focus.trace.catalog.definitions.communicator_name(members[0].collective.communicator);
        Self {
            function: None,
            title: format!("{} on {communicator}", focus.trace.name(members[0].function)),
            figures: format!(
                "{} in view · {}",
                Count(members.len() as u64).of("rank"),
                timing(span_of(members))
            ),
            remark: None,
        }
    }

    pub fn show(&self, ui: &mut Ui, focus: &Focus) {
        ui.horizontal(|ui| {
            if let Some(function) = self.function {
                widgets::swatch(ui, focus.colour(function, palette(ui)));
            }
            ui.add(Label::new(RichText::new(&self.title).font(theme::bold(13.0))).truncate());
        });
        ui.label(&self.figures);
        if let Some(remark) = &self.remark {
            ui.weak(remark);
        }
    }

    pub fn text(&self) -> String {
        format!("{} · {}", self.title, self.figures)
    }
}

fn timing(span: TimeSpan) -> String {
    format!("{} from {}", span.length(), Clock::for_ends(span).print(span.start))
}
