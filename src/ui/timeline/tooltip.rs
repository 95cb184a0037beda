//! Describes what the pointer is on.

use egui::{Label, RichText, Ui};

use crate::model::{ByteSize, FunctionId, Message};
use crate::query::{Call, Stripe};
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
