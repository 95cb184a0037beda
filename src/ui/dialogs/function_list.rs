//! A trace's functions, narrowed by a search.

use egui::Ui;

use crate::model::{FunctionId, TimeClass};
use crate::ui::open_trace::{OpenTrace, Waiting};
use crate::ui::worker::Latest;

const ROW: f32 = 24.0;

#[derive(Default)]
pub struct FunctionList {
    search: String,
    found: Latest<String, Vec<FunctionId>>,
}

fn find(trace: &Waiting, search: &impl AsRef<str>) -> Option<Vec<FunctionId>> {
    let functions = trace.catalog.definitions.functions.iter().zip((0..).map(FunctionId));
    let recorded =
        functions.filter(|(function, _)| function.class != TimeClass::NotRecorded).map(|(_, id)| id);
    let mut found: Vec<_> =
        recorded.filter(|&id| trace.name(id).to_lowercase().contains(search.as_ref())).collect();
    found.sort_by_key(|&id| trace.name(id));
    Some(found)
}

impl FunctionList {
    pub fn show(&mut self, ui: &mut Ui, trace: &OpenTrace, mut row: impl FnMut(&mut Ui, FunctionId)) {
        super::field(ui, "Search functions", &mut self.search, "Search functions", ui.available_width());
        let found = trace.derive(&mut self.found, &self.search.trim().to_lowercase(), find).last();
        let found = found.map_or(&[][..], |(_, found)| found);
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            let area = egui::ScrollArea::vertical().id_salt("functions").auto_shrink(false);
            area.max_height(5.5 * ROW).min_scrolled_height(5.5 * ROW).show_rows(
                ui,
                ROW,
                found.len(),
                |ui, rows| {
                    for &function in &found[rows] {
                        ui.push_id(function, |ui| ui.horizontal(|ui| row(ui, function)));
                    }
                },
            );
        });
    }
}
