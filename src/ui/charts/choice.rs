//! A chart's option that is one of a few words.

use egui::{Role, Ui, WidgetInfo};
use serde::Serialize;
use serde::de::Error;

/// As options and tables spell it.
pub fn key_of(choice: impl Serialize) -> String {
    serde_json::json!(choice).as_str().unwrap_or_default().into()
}

/// For options that are read: `choice` is a fair word, but may belong to another chart.
pub fn one_of<T: Copy + PartialEq + Serialize>(choice: T, known: &[T]) -> serde_json::Result<()> {
    let names: Vec<_> = known.iter().map(key_of).collect();
    let error =
        || Error::custom(format!("this chart has no `{}`; it has {}", key_of(choice), names.join(", ")));
    known.contains(&choice).then_some(()).ok_or_else(error)
}

pub fn picker<T: Copy + PartialEq>(
    ui: &mut Ui,
    name: &str,
    choice: &mut T,
    known: &[T],
    label: fn(T) -> &'static str,
) {
    let picker = egui::ComboBox::from_id_salt(name).width(0.0).height(520.0).selected_text(label(*choice));
    let list = |ui: &mut Ui| known.iter().for_each(|&it| _ = ui.selectable_value(choice, it, label(it)));
    let response = picker.show_ui(ui, list).response;
    response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, format!("{name}: {}", label(*choice))));
    response.on_hover_text(name);
}
