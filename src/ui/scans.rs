//! The questions about one trace that are being worked on, for one progress bar and one Cancel.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use egui::Ui;

use super::figures::time_left;
use super::theme::palette;

use crate::model::{ByteSize, Progress};

/// A bar for anything quicker would only flicker.
const NOTICEABLE: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct Scans(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    running: Vec<(Instant, Weak<Progress>)>,
    /// Whoever asked keeps its progress for as long as it has neither an answer nor a new question. With each are
    /// the bytes of a remote answer, if it is held back for those.
    cancelled: Vec<(Weak<Progress>, u64)>,
}

impl Scans {
    pub fn add(&self) -> Arc<Progress> {
        let (progress, mut state) = (Arc::default(), self.0.lock().unwrap());
        state.running.retain(|(_, progress)| progress.strong_count() > 0);
        state.running.push((Instant::now(), Arc::downgrade(&progress)));
        progress
    }

    /// Until the user asks for so many bytes.
    pub fn hold_back(&self, progress: &Arc<Progress>, bytes: u64) {
        progress.cancel();
        self.0.lock().unwrap().cancelled.push((Arc::downgrade(progress), bytes));
    }

    /// Whether it was cancelled or held back, and the user has not resumed it since.
    pub fn holds_back(&self, progress: &Arc<Progress>) -> bool {
        self.0.lock().unwrap().cancelled.iter().any(|(known, _)| known.as_ptr() == Arc::as_ptr(progress))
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
        let is_scan = |progress: &Progress| !progress.state().0.is_empty() && progress.check().is_ok();
        let scans = || running.iter().filter(|(_, progress)| is_scan(progress));
        let noticeable = scans().filter(|(elapsed, _)| *elapsed > NOTICEABLE);
        if let Some((elapsed, slowest)) = noticeable.min_by(|a, b| a.1.state().1.total_cmp(&b.1.state().1)) {
            if floating(ui, "scan", |ui| progress_bar(ui, slowest, *elapsed)) {
                for (_, progress) in scans() {
                    progress.cancel();
                    state.cancelled.push((Arc::downgrade(progress), 0));
                }
            }
            return;
        }
        state.cancelled.retain(|(progress, _)| progress.strong_count() > 0);
        let bytes = state.cancelled.iter().map(|(_, bytes)| bytes).sum();
        if !state.cancelled.is_empty() && floating(ui, "cancelled", |ui| offer_to_resume(ui, bytes)) {
            state.cancelled.clear();
            ui.ctx().request_repaint();
        }
    }
}

/// Over the charts, since a change of their sizes would be a new question, and so a new scan.
fn floating(ui: &Ui, name: &str, content: impl FnOnce(&mut Ui) -> bool) -> bool {
    let area = egui::Area::new(ui.make_persistent_id(name)).anchor(egui::Align2::CENTER_BOTTOM, [0.0, -24.0]);
    let framed =
        |ui: &mut Ui| egui::Frame::popup(ui.style()).show(ui, |ui| ui.horizontal(content).inner).inner;
    area.show(ui.ctx(), framed).inner
}

/// Returns whether Cancel was clicked.
fn progress_bar(ui: &mut Ui, progress: &Progress, elapsed: Duration) -> bool {
    let (stage, fraction) = progress.state();
    ui.label(stage);
    ui.add(
        egui::ProgressBar::new(fraction).desired_width(160.0).desired_height(6.0).fill(palette(ui).accent),
    );
    ui.weak(time_left(elapsed, fraction));
    ui.button("Cancel").clicked()
}

fn offer_to_resume(ui: &mut Ui, bytes: u64) -> bool {
    if bytes > 0 {
        ui.label(format!("Some lists take {} for this view, so they wait.", ByteSize(bytes)));
        return ui.button("Fetch").clicked();
    }
    ui.colored_label(palette(ui).warning, "Cancelled, so some charts are empty.");
    ui.button("Resume").clicked()
}
