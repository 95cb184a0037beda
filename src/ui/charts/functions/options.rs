//! What the user chooses of the profile, and the controls for it.

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{Button, PopupCloseBehavior, RichText, Ui};
use serde::{Deserialize, Serialize};

use super::columns::{Column, Columns, Unit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tab {
    #[default]
    Flat,
    LoadBalance,
    CallTree,
    CallGraph,
    CallSites,
}

impl Tab {
    pub const ALL: [Self; 5] =
        [Self::Flat, Self::LoadBalance, Self::CallTree, Self::CallGraph, Self::CallSites];

    fn title(self) -> &'static str {
        match self {
            Self::Flat => "Flat",
            Self::LoadBalance => "Load balance",
            Self::CallTree => "Call tree",
            Self::CallGraph => "Call graph",
            Self::CallSites => "Call sites",
        }
    }

    pub fn main_column(self) -> Column {
        match self {
            Self::CallTree | Self::CallGraph => Column::TotalTime,
            _ => Column::SelfTime,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub tab: Tab,
    /// The flat profile lists each process group by itself.
    pub per_group: bool,
    /// Rows show their children until they are folded.
    pub expanded: bool,
    pub unit: Unit,
    pub columns: Columns,
    /// With none, functions go by the tab's main column and process groups stay in their order.
    pub sort: Option<Column>,
    /// Names run from A and figures from the largest, unless reversed.
    pub reversed: bool,
}

impl Options {
    /// The tab's columns of figures, from the left.
    pub fn figures(&self) -> Vec<Column> {
        let is_shown = |&column: &Column| match column {
            _ if Column::OF_SPREAD.contains(&column) => self.tab == Tab::LoadBalance,
            Column::Share if self.unit == Unit::Percent => false,
            _ => column == self.tab.main_column() || self.columns.0.contains(&column),
        };
        Column::FIGURES.into_iter().filter(is_shown).collect()
    }

    pub fn chosen_order(&self) -> Option<Column> {
        self.sort.filter(|&column| column == Column::Name || self.figures().contains(&column))
    }

    pub fn sorted_by(&self) -> Column {
        self.chosen_order().unwrap_or(self.tab.main_column())
    }

    pub fn barred(&self) -> Column {
        Some(self.sorted_by()).filter(|&column| column != Column::Name).unwrap_or(self.tab.main_column())
    }

    pub fn sort_by(&mut self, column: Column) {
        self.reversed = self.sorted_by() == column && !self.reversed;
        self.sort = Some(column);
    }

    pub fn go_to(&mut self, tab: Tab) {
        (self.tab, self.sort, self.reversed) = (tab, None, false);
    }

    pub fn controls(&mut self, ui: &mut Ui) {
        const WIDTH_OF_TABS: f32 = 500.0;
        let tabs_fit = ui.available_width() >= WIDTH_OF_TABS;
        if tabs_fit {
            self.tabs(ui);
            ui.add_space(6.0);
        }
        let button = Button::new(if tabs_fit { "Options" } else { self.tab.title() });
        let button = button.right_text(RichText::new("▼").size(7.0));
        let stays_open = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
        let (button, _) = MenuButton::from_button(button).config(stays_open).ui(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            if !tabs_fit {
                if self.tabs(ui) {
                    ui.close();
                }
                ui.separator();
            }
            self.choices(ui);
        });
        button.accessible_name("Options of the function profile");
    }

    /// Returns whether one was clicked.
    fn tabs(&mut self, ui: &mut Ui) -> bool {
        let clicked =
            Tab::ALL.map(|tab| ui.selectable_label(self.tab == tab, tab.title()).clicked().then_some(tab));
        clicked.into_iter().flatten().next().map(|tab| self.go_to(tab)).is_some()
    }

    fn choices(&mut self, ui: &mut Ui) {
        if self.tab == Tab::Flat {
            ui.checkbox(&mut self.per_group, "For each process group");
        }
        ui.horizontal(|ui| {
            ui.radio_value(&mut self.unit, Unit::Seconds, "Seconds");
            ui.radio_value(&mut self.unit, Unit::Percent, "Percent");
        });
        ui.separator();
        let figures = self.figures();
        for column in Column::FIGURES.into_iter().filter(|column| !Column::OF_SPREAD.contains(column)) {
            let is_fixed =
                column == self.tab.main_column() || (column, self.unit) == (Column::Share, Unit::Percent);
            let mut is_shown = figures.contains(&column);
            let checkbox = ui.add_enabled(!is_fixed, egui::Checkbox::new(&mut is_shown, column.title()));
            if checkbox.changed() && !self.columns.0.remove(&column) {
                self.columns.0.insert(column);
            }
        }
    }
}
