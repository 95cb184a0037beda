//! Times what a user does with an open trace. Each sequence runs once to warm the caches, and once for the figures.

use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers, RawInput, Rect, pos2};
use fastrand::Rng;
use traceanalyzer::model::{Nanos, TimeSpan};
use traceanalyzer::query::{Bands, Breakdown, By, Scope, Trace};
use traceanalyzer::ui::{App, Desktop, install_theme};

use crate::figures::Times;
use crate::traces::{Bench, TraceFiles};

pub fn warm<T>(steps: &[T], mut take: impl FnMut(&T)) -> Times {
    steps.iter().for_each(&mut take);
    let mut times = Times::default();
    for step in steps {
        let began = Instant::now();
        take(step);
        times.push(began.elapsed());
    }
    times
}

/// Windows of every length, from the whole run to a millionth of it.
pub fn some_windows(trace: &Trace, seed: u64) -> Vec<TimeSpan> {
    let (run, mut random) = (trace.catalog().span, Rng::with_seed(seed));
    let window = |_| {
        let length = (run.length().0 as f64 * 1e-6f64.powf(random.f64().powi(2))) as i64;
        let start = run.start + Nanos(random.i64(0..=run.length().0 - length));
        TimeSpan::new(start, start + Nanos(length))
    };
    (0..100).map(window).collect()
}

pub fn profiles(trace: &TraceFiles) -> Times {
    let trace = trace.open();
    let scope = Scope::plain(trace.catalog());
    warm(&some_windows(&trace, 1), |&window| {
        let request = Breakdown { window, scope: scope.clone(), by: By::Function, counts_processes: false };
        trace.ask(&request).unwrap();
    })
}

/// The picture of the whole run with all ranks, as a window 1920 points wide asks for it.
pub fn all_ranks(trace: &TraceFiles) -> Times {
    let trace = trace.open();
    let (window, ranks) = (trace.catalog().span, trace.catalog().definitions.rank_count());
    let scope = Scope::plain(trace.catalog());
    let request = Bands { scope, window, columns: 960, groups: 0..ranks, groups_per_band: ranks / 256 };
    warm(&[(); 21], |()| drop(trace.ask(&request).unwrap()))
}

/// The whole window without a display, with rows 1920 points wide.
struct Window {
    context: egui::Context,
    app: App,
}

impl Window {
    /// Runs frames until every answer has come and has been turned into triangles.
    fn press(&mut self, modifiers: Modifiers, key: Key) {
        let event = |pressed| Event::Key { key, physical_key: None, pressed, repeat: false, modifiers };
        self.frame(vec![event(true), event(false)]);
        loop {
            while !self.app.is_idle() {
                std::thread::sleep(Duration::from_micros(100));
            }
            self.frame(Vec::new());
            if self.app.is_idle() {
                return;
            }
        }
    }

    fn frame(&mut self, events: Vec<Event>) {
        let screen_rect = Some(Rect::from_min_max(pos2(0.0, 0.0), pos2(2024.0, 1080.0)));
        let input = RawInput { screen_rect, events, ..RawInput::default() };
        let mut output = self.context.run_ui(input, |ui| self.app.show(ui));
        output.textures_delta.clear();
        std::hint::black_box(self.context.tessellate(output.shapes, output.pixels_per_point));
    }
}

/// Keys that zoom from the whole run down to single calls and back, five times, panning on the way.
pub fn moves(bench: &Bench, trace: &TraceFiles) -> Times {
    let levels =
        (trace.events() / u64::from(trace.open().catalog().definitions.rank_count()) / 16).max(2).ilog2();
    let context = egui::Context::default();
    install_theme(&context);
    let desktop =
        Desktop { config: None, cache: bench.folder().to_owned(), file_dialog: false, ssh: "ssh".into() };
    let mut window = Window { app: App::new(&context, desktop, vec![trace.path.clone()], None), context };
    for _ in 0..3 {
        window.press(Modifiers::COMMAND | Modifiers::ALT, Key::E);
    }

    let mut random = Rng::with_seed(1);
    let zooms = (0..10).flat_map(|leg| std::iter::repeat_n([Key::I, Key::O][leg % 2], levels as usize));
    let keys = zooms.flat_map(|zoom| [zoom, *random.choice(&[Key::ArrowLeft, Key::ArrowRight]).unwrap()]);
    warm(&keys.collect::<Vec<_>>(), |&key| window.press(Modifiers::NONE, key))
}
