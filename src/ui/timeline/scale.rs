//! Between time and the screen.

use egui::Rangef;

use crate::model::{Nanos, Time, TimeSpan};

#[derive(Clone, Copy)]
pub struct Scale {
    pub span: TimeSpan,
    pub screen: Rangef,
}

impl Scale {
    pub fn points_per_nano(self) -> f64 {
        f64::from(self.screen.span().max(1.0)) / self.span.length().0.max(1) as f64
    }

    /// May lie too far off the screen for an `f32`. The origin is subtracted in whole nanoseconds.
    pub fn exact_x(self, time: Time) -> f64 {
        f64::from(self.screen.min) + (time - self.span.start).0 as f64 * self.points_per_nano()
    }

    /// Times off the screen land just beyond its edge.
    pub fn x(self, time: Time) -> f32 {
        self.screen.expand(4.0).clamp(self.exact_x(time) as f32)
    }

    pub fn xs(self, span: TimeSpan) -> Rangef {
        Rangef::new(self.x(span.start), self.x(span.end))
    }

    pub fn length(self, points: f32) -> Nanos {
        Nanos((f64::from(points) / self.points_per_nano()) as i64)
    }

    pub fn time(self, x: f32) -> Time {
        self.span.start + self.length(self.screen.clamp(x) - self.screen.min)
    }

    pub fn between(self, one: f32, other: f32) -> TimeSpan {
        TimeSpan::new(self.time(one.min(other)), self.time(one.max(other)))
    }
}
