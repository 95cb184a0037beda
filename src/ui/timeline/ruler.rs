//! The time axis.

use egui::{Painter, Rect, pos2};

use super::scale::Scale;
use crate::model::{Nanos, Time};
use crate::ui::figures::Clock;
use crate::ui::theme::{self, Palette};

/// The width of a digit of [`theme::SMALL`].
const DIGIT: f64 = 7.5;

/// The shortest step of 1, 2 or 5 times a power of ten that leaves room for its labels.
fn step(scale: Scale) -> Nanos {
    let fits = |step: &Nanos| {
        let label = Clock::new(scale.span, *step).print(scale.span.end);
        step.0 as f64 * scale.points_per_nano() >= (label.chars().count() as f64 * DIGIT + 24.0).max(84.0)
    };
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| Nanos(digit * 10_i64.pow(power))));
    steps.find(fits).unwrap_or(scale.span.length())
}

/// Paints ticks and labels in `ruler`, and continues the ticks faintly down through `rows`.
pub fn paint(painter: &Painter, ruler: Rect, rows: Rect, scale: Scale, palette: &Palette) {
    let step = step(scale);
    let clock = Clock::new(scale.span, step);
    let ticks = (scale.span.start.0.div_euclid(step.0)..).map(|number| Time(number * step.0));
    for time in ticks.skip_while(|time| *time < scale.span.start).take_while(|time| *time <= scale.span.end) {
        let x = painter.round_to_pixel_center(scale.x(time));
        painter.vline(x, ruler.top() + 5.0..=rows.bottom(), (1.0, palette.line));
        let label = painter.layout_no_wrap(clock.print(time), theme::SMALL, palette.weak);
        if x + 5.0 + label.size().x <= ruler.right() {
            painter.galley(pos2(x + 5.0, ruler.top() + 5.0), label, palette.weak);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TimeSpan;

    #[test]
    fn every_zoom_has_a_few_ticks_with_distinct_labels() {
        for start in [0, 999_999_990, 1 << 54] {
            for length in (6..54).map(|power| 1_i64 << power) {
                let span = TimeSpan::new(Time(start), Time(start + length));
                let step = step(Scale { span, screen: (0.0..=900.0).into() });
                assert!((1..=10).contains(&(length / step.0)), "{span:?}: {step:?}");
                let clock = Clock::new(span, step);
                assert_ne!(clock.print(span.start), clock.print(span.start + step));
            }
        }
    }
}
