//! The editor for the user's own groups, of functions or of ranks.

use egui::Ui;

use super::field;
use crate::query::OwnGroups;
use crate::ui::widgets;

impl OwnGroups {
    pub fn show(&mut self, ui: &mut Ui, hint: &str) -> bool {
        let (mut deleted, mut changed) = (None, false);
        for (number, (name, members)) in (1..).zip(&mut self.0) {
            ui.horizontal(|ui| {
                changed |= field(ui, &format!("Name of group {number}"), name, "Name", 150.0).changed();
                let width = ui.available_width() - 40.0;
                changed |= field(ui, &format!("Members of group {number}"), members, hint, width).changed();
                if widgets::close_button(ui, &format!("Delete group {number}")).clicked() {
                    deleted = Some(number - 1);
                }
            });
        }
        deleted.map(|position| self.0.remove(position));
        let added = ui.button("New group").clicked();
        if added {
            let mut names = (1..).map(|number| format!("Group {number}"));
            let name = names.find(|name| self.0.iter().all(|(other, _)| other != name));
            self.0.push((name.expect("the numbers do not end"), String::new()));
        }
        changed || added || deleted.is_some()
    }
}
