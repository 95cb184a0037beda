//! Go to a time or an interval.

use egui::Ui;

use super::{entered, field};
use crate::model::{Nanos, Time, TimeSpan, printable};
use crate::ui::figures::Clock;
use crate::ui::time_window::TimeWindow;
use crate::ui::widgets;

#[derive(Default)]
pub struct GoToDialog {
    text: String,
    error: Option<String>,
}

impl GoToDialog {
    /// Returns whether it is done.
    pub fn show(&mut self, ui: &mut Ui, window: &mut TimeWindow) -> bool {
        if field(ui, "Time or interval", &mut self.text, "1.5s, or 20ms to 30ms, or 20ms + 50us") {
            self.error = None;
        }
        if let Some(error) = &self.error {
            widgets::warning(ui, error);
        }
        let run = |ui: &mut Ui| widgets::caption(ui, extent(window.whole()));
        let go = |ui: &mut Ui| widgets::primary_button(ui, "Go").clicked();
        if !(egui::Sides::new().height(30.0).show(ui, run, go).1 || entered(ui).is_some()) {
            return false;
        }
        ui.ctx().request_repaint();
        self.error = target(&self.text, window).map(|span| window.go_to(span)).err();
        self.error.is_none()
    }
}

fn extent(run: TimeSpan) -> String {
    let clock = Clock::for_view(run);
    format!("The run lasts from {} to {}.", clock.print(run.start), clock.print(run.end))
}

/// What to show for `text`, or else a sentence that says what is wrong with it.
fn target(text: &str, window: &TimeWindow) -> Result<TimeSpan, String> {
    let read = |text: &str| {
        text.parse::<Nanos>()
            .map_err(|error| format!("\"{}\" is not a time; {error}.", printable(text.trim())))
    };
    let (run, outside) =
        (window.whole(), || format!("That lies outside the run. {}", extent(window.whole())));
    let halves = ["..", "to", "+"].into_iter().find_map(|sign| Some((sign, text.split_once(sign)?)));
    let Some((sign, (first, second))) = halves.filter(|_| read(text).is_err()) else {
        let time = Time::ZERO + read(text)?;
        // In the whole run, centring would change nothing.
        let length = if window.is_whole() { run.length().0 / 10 } else { window.span().length().0 };
        let start = time - Nanos(length / 2);
        let is_inside = (run.start..=run.end).contains(&time);
        return is_inside.then(|| TimeSpan::new(start, start + Nanos(length))).ok_or_else(outside);
    };
    let (mut start, second_time) = (Time::ZERO + read(first)?, read(second)?);
    if sign != "+" && !first.trim_end().ends_with(char::is_alphabetic) {
        // `20 to 30ms`
        let second = second.trim_end();
        start = Time::ZERO
            + read(&format!("{first}{}", &second[second.trim_end_matches(char::is_alphabetic).len()..]))?;
    }
    let span = TimeSpan::new(start, if sign == "+" { start } else { Time::ZERO } + second_time);
    if span.is_empty() {
        return Err("The interval has to end after it starts.".into());
    }
    Some(span.clip(run)).filter(|span| !span.is_empty()).ok_or_else(outside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_intervals_are_read_or_refused_with_the_reason() {
        let window = TimeWindow::new(TimeSpan::new(Time::ZERO, Time(10_000)));
        let go = |text| target(text, &window).map(|span| [span.start.0, span.end.0]);
        for text in
            ["2us to 3us", "2 to 3 µs ", "2e-6..3e-6", "2us+1000ns", "2e+3ns .. 3us", "0.000002 + 1us"]
        {
            assert_eq!(go(text), Ok([2000, 3000]), "{text}");
        }
        assert_eq!(
            [go("5us"), go("5e+3ns"), go("9us to 1s")],
            [[4500, 5500], [4500, 5500], [9000, 10_000]].map(Ok)
        );
        for (text, reason) in [
            ("", "is not a time"),
            ("2us to soon", "\"soon\" is not a time"),
            ("3us to 2us", "end after it starts"),
            ("3us + 0", "end after it starts"),
            ("5", "outside the run. The run lasts from 0.00 µs to 10.00 µs."),
            ("1 to 2", "outside the run"),
        ] {
            assert!(go(text).is_err_and(|error| error.contains(reason)), "{text}: {:?}", go(text));
        }
    }
}
