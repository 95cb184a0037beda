//! The sizes that the user has dragged panels to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use egui::{Frame, Panel, Ui};
use serde::{Deserialize, Serialize};

use super::theme::palette;

#[derive(Clone, Copy)]
pub enum Edge {
    Left,
    Right,
    Bottom,
}

/// Thousandths of the room that there was, by the panel's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PanelSizes(BTreeMap<String, u32>);

impl PanelSizes {
    /// Shows a panel that has the `usual` size until it is dragged, and from then on keeps its share.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        (name, edge): (&str, Edge),
        usual: f32,
        limits: RangeInclusive<f32>,
        content: impl FnOnce(&mut Ui, &mut Self),
    ) {
        let along = usize::from(matches!(edge, Edge::Bottom));
        let (room, id) =
            (ui.available_size()[along].max(1.0), ui.scope_id().with_salt(egui::IdSalt::new(name)));
        let least = limits.start().min(room);
        let limits = egui::Rangef::new(least, limits.end().clamp(least, room));
        let size =
            limits.clamp(self.0.get(name).map_or(usual, |&share| room * share as f32 / 1000.0)).round();
        let panel = match edge {
            Edge::Left => Panel::left(name),
            Edge::Right => Panel::right(name),
            Edge::Bottom => Panel::bottom(name),
        };
        // egui would keep a size in points, whatever becomes of the room.
        ui.data_mut(|data| data.remove::<egui::containers::PanelState>(id));
        let panel = panel.frame(Frame::new().fill(palette(ui).surface)).resizable(true).size_range(limits);
        let shown = panel.default_size(size).show(ui, |ui| {
            content(&mut ui.new_child(egui::UiBuilder::new().id_salt(name)), self);
            ui.take_available_space();
        });
        let shown = shown.response.rect.size()[along];
        if (shown - size).abs() > 1.5
            && ui.input(|input| input.pointer.any_down() || input.pointer.any_released())
        {
            self.0.insert(name.into(), (1000.0 * shown / room).round() as u32);
        }
    }
}
