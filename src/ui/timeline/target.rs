//! What the pointer is on, and what a click does with it.

use egui::Pos2;

use super::Canvas;
use super::picture::Picture;
use crate::model::{Direction, FunctionId, Message, Nanos, Participation, ThreadId, TimeSpan};
use crate::query::{AimedCall, CallOfMoment, Look, MemberTotals, ShownFunction, TimelineRow, flight};
use crate::ui::focus::Focus;
use crate::ui::selection::{Reveal, Selected};

#[derive(Clone)]
pub enum Target {
    Calls(Spot),
    Message(Message),
    /// Its members in view, of which there is at least one.
    Collective(Vec<Participation>),
    Nothing,
}

/// One column of one row.
#[derive(Clone)]
pub struct Spot {
    pub row_name: String,
    pub look: Look,
    pub aim: AimedCall,
}

impl Spot {
    pub(super) fn under(canvas: &Canvas, picture: &Picture, pointer: Pos2) -> Option<Self> {
        let row = canvas.rows.row_at(pointer.y).filter(|_| picture.scope == *canvas.scope)?;
        let (bar, shows) = (canvas.rows.bar(row), canvas.rows.list[row]);
        let column = picture.place(canvas).column_at(pointer.x);
        let column = (column >= 0.0 && bar.expand(1.0).contains(pointer.y)).then_some(column as usize)?;
        let stripes = &picture.rows.get(&shows)?.stripes;
        let next = stripes.get(stripes.partition_point(|stripe| stripe.columns().end <= column));
        let look = next.filter(|stripe| stripe.columns().contains(&column))?.look;

        let on_mpi = bar.max - pointer.y <= bar.span() * look.mpi_share();
        let within = picture.columns.span(column..column + 1);
        let aim = AimedCall {
            scope: canvas.scope.clone(),
            row: shows,
            time: canvas.scale.time(pointer.x).clamp(within.start, within.end - Nanos(1)),
            within,
            function: if on_mpi { look.mpi } else { look.function },
        };
        Some(Self { row_name: canvas.rows.list.name(row), look, aim })
    }

    pub fn is_recorded(&self) -> bool {
        self.aim.function != ShownFunction::One(FunctionId::NOT_RECORDED)
    }

    /// The threads whose calls the column merges, if it does.
    fn merged_threads(&self, focus: &Focus) -> Option<Vec<ThreadId>> {
        let is_one_call = self.look.solid && matches!(self.aim.row, TimelineRow::Lane(_));
        let lanes = self.aim.row.lanes(&self.aim.scope, &focus.trace.catalog);
        (!is_one_call).then(|| lanes.iter().map(|lane| lane.thread).collect())
    }
}

/// From the first entry to the last exit.
pub fn span_of(members: &[Participation]) -> TimeSpan {
    let spans = members.iter().map(|it| MemberTotals::of(it).span);
    spans.reduce(TimeSpan::hull).unwrap_or_default()
}

impl Target {
    pub fn is_selectable(&self) -> bool {
        match self {
            Self::Calls(spot) => spot.is_recorded(),
            Self::Message(_) | Self::Collective(_) => true,
            Self::Nothing => false,
        }
    }

    /// The call that began a message or a collective; for a message without a send, the one that ended it.
    pub fn own_call(&self) -> Option<CallOfMoment> {
        let (moment, direction) = match self {
            Self::Message(message) if message.send.is_none() => (message.arrival()?, Direction::Receive),
            Self::Message(message) => (message.departure()?, Direction::Send),
            Self::Collective(members) => (members[0].operation.posted, Direction::Send),
            Self::Calls(_) | Self::Nothing => return None,
        };
        Some(CallOfMoment { moment, direction })
    }

    pub fn select(self, focus: &mut Focus) {
        match self {
            Self::Calls(spot) if spot.is_recorded() => match spot.merged_threads(focus) {
                Some(threads) => {
                    let pixel = Selected::Merged { threads, span: spot.aim.within };
                    focus.selection.find_in(&focus.trace, spot.aim, pixel);
                }
                None => focus.selection.find(&focus.trace, spot.aim, Reveal::Stay),
            },
            Self::Message(message) => focus.selection.set(Selected::Message(message)),
            Self::Collective(members) => focus
                .selection
                .set(Selected::Collective { id: members[0].collective, span: span_of(&members) }),
            Self::Calls(_) | Self::Nothing => focus.selection.clear(),
        }
    }

    /// Selects it too.
    pub fn zoom(self, focus: &mut Focus) {
        match &self {
            Self::Calls(spot) if spot.is_recorded() => {
                return focus.selection.find(&focus.trace, spot.aim.clone(), Reveal::Zoom);
            }
            Self::Message(message) => focus.window.frame(flight(message)),
            Self::Collective(members) => focus.window.frame(span_of(members)),
            Self::Calls(_) | Self::Nothing => {}
        }
        self.select(focus);
    }
}
