//! The questions about one trace that are being worked on, for one progress bar and one Cancel.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use egui::Ui;

use super::figures::time_left;
use super::theme::palette;
use super::widgets;
use crate::model::Progress;

/// A bar for anything quicker would only flicker.
const NOTICEABLE: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct Scans(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    running: Vec<(Instant, Weak<Progress>)>,
    /// Resume begins a new round, in which what was cancelled is asked again.
    round: u32,
    is_cancelled: bool,
}

impl Scans {
    pub fn add(&self) -> Arc<Progress> {
        let (progress, mut state) = (Arc::default(), self.0.lock().unwrap());
        state.running.retain(|(_, progress)| progress.strong_count() > 0);
        state.running.push((Instant::now(), Arc::downgrade(&progress)));
        progress
    }

    pub fn round(&self) -> u32 {
        self.0.lock().unwrap().round
    }

    pub fn show_cancelled(&self, ui: &mut Ui) {
        let mut state = self.0.lock().unwrap();
        if state.is_cancelled && widgets::banner(ui, "Cancelled, so some charts are empty.", "Resume") {
            (state.is_cancelled, state.round) = (false, state.round + 1);
            ui.ctx().request_repaint();
        }
    }

    /// Comes after the charts, which may just have started something.
    pub fn show_progress(&self, ui: &mut Ui) {
        let mut state = self.0.lock().unwrap();
        // Whoever asked holds one reference; the worker holds the others, and only until it is done.
        let running = state.running.iter().filter(|(_, progress)| progress.strong_count() > 1);
        let running: Vec<_> =
            running.filter_map(|(since, it)| Some((since.elapsed(), it.upgrade()?))).collect();
        if !running.is_empty() {
            ui.ctx().request_repaint_after(NOTICEABLE);
        }
        let is_scan = |progress: &Progress| !progress.state().0.is_empty() && progress.advance(0).is_ok();
        let scans = || running.iter().filter(|(_, progress)| is_scan(progress));
        let noticeable = scans().filter(|(elapsed, _)| *elapsed > NOTICEABLE);
        if let Some((elapsed, slowest)) = noticeable.min_by(|a, b| a.1.state().1.total_cmp(&b.1.state().1)) {
            state.is_cancelled = progress_bar(ui, slowest, *elapsed);
            if state.is_cancelled {
                scans().for_each(|(_, progress)| progress.cancel());
            }
        }
    }
}

/// Returns whether Cancel was clicked. It floats, so that the charts, whose questions depend on their sizes, stay put.
fn progress_bar(ui: &mut Ui, progress: &Progress, elapsed: Duration) -> bool {
    let (stage, fraction) = progress.state();
    let area =
        egui::Area::new(ui.make_persistent_id("scan")).anchor(egui::Align2::CENTER_BOTTOM, [0.0, -24.0]);
    let content = |ui: &mut Ui| {
        ui.label(stage);
        ui.add(
            egui::ProgressBar::new(fraction)
                .desired_width(160.0)
                .desired_height(6.0)
                .fill(palette(ui).accent),
        );
        ui.weak(time_left(elapsed, fraction));
        ui.button("Cancel").clicked()
    };
    area.show(ui.ctx(), |ui| egui::Frame::popup(ui.style()).show(ui, |ui| ui.horizontal(content).inner).inner)
        .inner
}
