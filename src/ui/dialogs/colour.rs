//! Chooses the colour of a function or a group.

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{Button, Color32, PopupCloseBehavior, Ui};

use crate::model::printable;
use crate::ui::theme::OwnColours;

/// Okabe and Ito's, which people with the common kinds of colour-blindness can tell apart, and three more.
const SUGGESTED: [(&str, [u8; 3]); 10] = [
    ("Orange", [230, 159, 0]),
    ("Sky blue", [86, 180, 233]),
    ("Green", [0, 158, 115]),
    ("Yellow", [240, 228, 66]),
    ("Blue", [0, 114, 178]),
    ("Vermilion", [213, 94, 0]),
    ("Pink", [204, 121, 167]),
    ("Violet", [126, 87, 194]),
    ("Brown", [141, 110, 99]),
    ("Grey", [150, 150, 150]),
];

fn swatch([red, green, blue]: [u8; 3]) -> Button<'static> {
    Button::new("").fill(Color32::from_rgb(red, green, blue)).small().min_size([26.0, 18.0].into())
}

pub fn coloured_name(ui: &mut Ui, colours: &mut OwnColours, name: &str, usual: Color32) {
    let before = colours.get(name).copied().unwrap_or([usual.r(), usual.g(), usual.b()]);
    let (mut colour, stays_open) =
        (before, MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside));
    let (button, _) = MenuButton::from_button(swatch(before)).config(stays_open).ui(ui, |ui| {
        for row in SUGGESTED.chunks(5) {
            ui.horizontal(|ui| {
                for &(name, suggested) in row {
                    if ui.add(swatch(suggested)).accessible_name(name).on_hover_text(name).clicked() {
                        colour = suggested;
                        ui.close();
                    }
                }
            });
        }
        ui.horizontal(|ui| {
            for (channel, name) in colour.iter_mut().zip(["Red part", "Green part", "Blue part"]) {
                ui.add(egui::DragValue::new(channel).prefix(format!("{} ", &name[..1])))
                    .accessible_name(name);
            }
        });
    });
    button.accessible_name(format!("Colour of {name}"));
    if colour != before {
        colours.insert(name.into(), colour);
    }
    if colours.contains_key(name) && ui.link("Reset").accessible_name(format!("Reset {name}")).clicked() {
        colours.remove(name);
    }
    ui.label(printable(name));
}
