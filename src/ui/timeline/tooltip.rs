//! Describes what the pointer is on.

use std::ops::Range;

use egui::{Label, RichText, Ui};

use super::bands::Look;
use crate::model::{ByteSize, FunctionId, Message};
use crate::query::{Call, MpiShares, Stripe};
use crate::ui::figures::Clock;
use crate::ui::open_trace::OpenTrace;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;

pub fn stripe(
    ui: &mut Ui,
    trace: &OpenTrace,
    row_name: &str,
    stripe: Stripe,
    function: FunctionId,
    call: Option<Call>,
) {
    ui.horizontal(|ui| {
        widgets::swatch(ui, trace.colour(function, palette(ui)));
        let name = if function == FunctionId::NOT_RECORDED { "Not recorded" } else { trace.name(function) };
        ui.add(Label::new(RichText::new(name).font(theme::bold(13.0))).truncate());
    });
    let timing = call.map(|call| {
        format!(" · {} from {}", call.span.length(), Clock::for_ends(call.span).print(call.span.start))
    });
    ui.label(row_name.to_owned() + &timing.unwrap_or_default());
    if !stripe.solid {
        let share =
            stripe.mpi.map(|(_, share)| format!(", about {:.0}% MPI", share * 100.0)).unwrap_or_default();
        ui.weak(format!("Calls too short to draw are merged here{share}."));
    }
}

pub fn band(ui: &mut Ui, ranks: Range<u32>, cell: Option<(MpiShares, Look)>) {
    let (first, last) = (ranks.start, ranks.end - 1);
    let title = if first == last { format!("Rank {first}") } else { format!("Ranks {first}–{last}") };
    ui.label(RichText::new(title).font(theme::bold(13.0)));
    let Some((shares, look)) = cell else { return };
    if let Some(mean) = shares.mean().map(|mean| mean * 100.0) {
        let [least, most] = [shares.least, shares.most].map(|share| f32::from(share) / 2.55);
        ui.label(match shares.ranks {
            1 => format!("{mean:.0}% MPI"),
            _ => format!("{mean:.0}% MPI on average; least {least:.0}%, most {most:.0}%"),
        });
        if (shares.ranks as usize) < ranks.len() {
            ui.weak(format!("Recorded here: {} of these ranks", shares.ranks));
        }
    }
    match look {
        Look::OutlierOutsideMpi => ui.weak("At least one rank works on while most are in MPI."),
        Look::OutlierInMpi => ui.weak("At least one rank is in MPI while most are not."),
        Look::NotRecorded => ui.label("Not recorded"),
        Look::NoData => ui.label("No data"),
        Look::Mean(_) | Look::Blank => return,
    };
}

pub fn message(ui: &mut Ui, message: &Message) {
    let envelope = message.envelope;
    let title = format!("Message from rank {} to rank {}", envelope.sender, envelope.receiver);
    ui.label(RichText::new(title).font(theme::bold(13.0)));
    ui.label(message_figures(message));
}

/// `8.00 kB · tag 3 · 12.0 µs`
pub fn message_figures(message: &Message) -> String {
    let fate = match (message.duration(), message.unmatched, message.send) {
        (Some(duration), ..) => duration.to_string(),
        (None, true, Some(_)) => "never received".into(),
        (None, true, None) => "no send found".into(),
        (None, false, _) => "other end not recorded".into(),
    };
    format!("{} · tag {} · {fate}", ByteSize(message.bytes), message.envelope.tag)
}
