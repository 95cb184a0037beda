//! Asks what to compare the trace in front with.

use egui::{RichText, Ui};

use super::samples::{SAMPLES, Sample};
use super::tab::Tab;
use super::{theme, widgets};
use crate::model::printable;

pub enum Rival {
    Tab(usize),
    Sample(&'static Sample),
    File,
    Nothing,
}

/// `None` while the user has not chosen.
pub fn ask(ui: &Ui, tabs: &[Tab], front: usize) -> Option<Rival> {
    let mut rivals = Vec::new();
    for (number, tab) in
        tabs.iter().enumerate().filter(|&(number, tab)| number != front && tab.view().is_some())
    {
        rivals.push((tab.title(), printable(&tab.path().to_string_lossy()).into_owned(), Rival::Tab(number)));
    }
    if tabs[front].sample().is_some() {
        let is_open =
            |sample: &Sample| tabs.iter().any(|tab| tab.sample().is_some_and(|it| it.title == sample.title));
        let closed = SAMPLES.iter().filter(|sample| !is_open(sample));
        rivals.extend(closed.map(|sample| (sample.title.into(), "Sample".into(), Rival::Sample(sample))));
    }
    rivals.push(("Another trace…".into(), "Open a file".into(), Rival::File));
    rivals.push((
        "Another window of this trace".into(),
        "Two stretches of one run".into(),
        Rival::Tab(front),
    ));

    let dialog = widgets::dialog(ui, "rival").show(ui.ctx(), |ui| {
        ui.set_width(460.0);
        let title = RichText::new(format!("Compare {} with", tabs[front].title())).font(theme::bold(18.0));
        ui.add(egui::Label::new(title).truncate());
        let mut chosen = None;
        egui::ScrollArea::vertical().max_height(400.0).show(ui, |ui| {
            for (title, remark, rival) in rivals {
                if widgets::list_item(ui, &title, &remark, false).clicked() {
                    chosen = Some(rival);
                }
            }
        });
        let cancel =
            |ui: &mut Ui| widgets::secondary_button(ui, "Cancel").clicked().then_some(Rival::Nothing);
        egui::Sides::new().height(30.0).show(ui, |_| (), cancel).1.or(chosen)
    });
    let dismissed = dialog.should_close().then_some(Rival::Nothing);
    dialog.inner.or(dismissed)
}
