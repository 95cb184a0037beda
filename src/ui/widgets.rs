//! Small pieces that several pages share.

use std::sync::Arc;

use egui::{
    Align, Button, Color32, FontId, Frame, Galley, Label, Layout, Margin, Painter, Rect, Response, RichText,
    Role, Sense, Ui, UiBuilder, WidgetInfo, vec2,
};

use super::theme::{self, palette};

/// A scrolling page whose content is centred and at most `width` wide.
pub fn page(ui: &mut Ui, width: f32, content: impl FnOnce(&mut Ui)) {
    egui::CentralPanel::no_frame().frame(Frame::new().fill(palette(ui).backdrop)).show(ui, |ui| {
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let room = ui.available_rect_before_wrap();
            let column = room.shrink2(vec2(((room.width() - width) / 2.0).max(24.0).round(), 0.0));
            ui.scope_builder(UiBuilder::new().max_rect(column), |ui| {
                ui.add_space(18.0);
                content(ui);
                ui.add_space(18.0);
            });
        });
    });
}

pub fn card<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    let palette = palette(ui);
    let frame = Frame::new().fill(palette.surface).stroke((1.0, palette.line)).corner_radius(10);
    let filling = |ui: &mut Ui| {
        ui.take_available_width();
        ui.with_layout(Layout::top_down(Align::Min), content).inner
    };
    frame.inner_margin(Margin::symmetric(18, 14)).show(ui, filling).inner
}

pub fn bar_frame(fill: Color32) -> Frame {
    Frame::new().fill(fill).inner_margin(Margin::symmetric(10, 6))
}

/// A tinted box for something that the reader should not miss.
pub fn warning(ui: &mut Ui, text: &str) {
    let palette = palette(ui);
    Frame::new().fill(palette.warning_wash).corner_radius(6).inner_margin(Margin::symmetric(10, 6)).show(
        ui,
        |ui| {
            ui.take_available_width();
            ui.add(Label::new(RichText::new(text).color(palette.warning)).wrap().selectable(true));
        },
    );
}

/// A strip across the window with a warning and one button. Returns whether that was clicked.
pub fn banner(ui: &mut Ui, text: &str, button: &str) -> bool {
    let palette = palette(ui);
    let content = |ui: &mut Ui| {
        let label = Label::new(RichText::new(text).color(palette.warning)).wrap();
        egui::Sides::new()
            .shrink_left()
            .wrap()
            .show(ui, |ui| ui.add(label), |ui| ui.button(button).clicked())
            .1
    };
    egui::Panel::top(("banner", button)).frame(bar_frame(palette.warning_wash)).show(ui, content).inner
}

pub fn primary_button(ui: &mut Ui, text: &str) -> Response {
    let palette = palette(ui);
    let text = RichText::new(text).font(theme::bold(13.0)).color(palette.on_accent);
    large_button(ui, Button::new(text).fill(palette.accent)).on_hover_cursor(egui::CursorIcon::PointingHand)
}

/// A button to stand beside a primary one.
pub fn secondary_button(ui: &mut Ui, text: &str) -> Response {
    large_button(ui, Button::new(text))
}

fn large_button(ui: &mut Ui, button: Button) -> Response {
    let usual = std::mem::replace(&mut ui.spacing_mut().button_padding.x, 14.0);
    let response = ui.add(button.min_size(vec2(0.0, 30.0)));
    ui.spacing_mut().button_padding.x = usual;
    response
}

pub fn close_button(ui: &mut Ui, name: &str) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(20.0, 20.0), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    let palette = palette(ui);
    if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 5, palette.hover);
    }
    for arm in [vec2(3.5, 3.5), vec2(3.5, -3.5)] {
        ui.painter().line_segment([rect.center() - arm, rect.center() + arm], (1.3, palette.weak));
    }
    response
}

/// The mark of a line that unfolds.
pub fn triangle(ui: &Ui, centre: egui::Pos2, is_unfolded: bool) {
    let corners = [vec2(-2.0, -4.0), vec2(3.0, 0.0), vec2(-2.0, 4.0)];
    let corners = corners.map(|it| centre + if is_unfolded { vec2(-it.y, it.x) } else { it });
    ui.painter().add(egui::Shape::convex_polygon(corners.into(), palette(ui).weak, egui::Stroke::NONE));
}

pub fn swatch(ui: &mut Ui, colour: Color32) {
    let (_, rect) = ui.allocate_space(vec2(10.0, 10.0));
    ui.painter().rect_filled(rect, 3, colour);
}

pub fn caption(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.label(RichText::new(text).small().weak())
}

/// A line with a name on the left and its value on the right.
pub fn fact(ui: &mut Ui, name: &str, value: impl ToString) {
    let value = Label::new(value.to_string()).truncate().selectable(true);
    egui::Sides::new().height(18.0).shrink_right().show(ui, |ui| ui.weak(name), |ui| ui.add(value));
}

/// Lays `content` out in `rect`, from its left or its right edge, without moving the cursor.
pub fn within<R>(ui: &mut Ui, rect: Rect, from: Align, content: impl FnOnce(&mut Ui) -> R) -> R {
    let layout = match from {
        Align::Max => Layout::right_to_left(Align::Center),
        _ => Layout::left_to_right(Align::Center),
    };
    let mut cell = ui.new_child(UiBuilder::new().max_rect(rect).layout(layout));
    cell.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
    content(&mut cell)
}

/// One line of text, ending in an ellipsis if it is wider than `width`.
pub fn elided(painter: &Painter, text: &str, font: FontId, colour: Color32, width: f32) -> Arc<Galley> {
    let mut job = egui::text::LayoutJob::simple_singleline(text.to_owned(), font, colour);
    job.wrap = egui::text::TextWrapping::truncate_at_width(width);
    painter.layout_job(job)
}

/// A clickable line of a list: a title over a remark.
pub fn list_item(ui: &mut Ui, title: &str, remark: &str, selected: bool) -> Response {
    let palette = palette(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 42.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, selected, format!("{title}, {remark}")));
    if selected || response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 6, if selected { palette.accent_wash } else { palette.inset });
    }
    let mut cut = false;
    for (text, font, colour, top) in
        [(title, theme::BODY, palette.text, 5.0), (remark, theme::SMALL, palette.weak, 22.0)]
    {
        let galley = elided(ui.painter(), text, font, colour, rect.width() - 16.0);
        cut |= galley.elided;
        ui.painter().galley(rect.min + vec2(8.0, top), galley, colour);
    }
    if cut { response.on_hover_text(format!("{title}\n{remark}")) } else { response }
}

pub fn dialog(ui: &Ui, name: &str) -> egui::Modal {
    egui::Modal::new(egui::Id::unique(name))
        .frame(Frame::window(ui.style()).inner_margin(20).shadow(ui.visuals().popup_shadow))
}

/// A command in a box, with a button that copies it.
pub fn copyable(ui: &mut Ui, command: &str, name: &str) {
    let frame = Frame::new().fill(palette(ui).inset).corner_radius(6);
    frame.inner_margin(Margin { left: 10, right: 4, top: 4, bottom: 4 }).show(ui, |ui| {
        let text = Label::new(RichText::new(command).font(theme::CODE)).selectable(true);
        let button = |ui: &mut Ui| {
            let id = ui.make_persistent_id(name);
            let copied = ui.data(|data| data.get_temp(id)).unwrap_or(false);
            let label =
                RichText::new(if copied { "Copied" } else { "Copy" }).small().color(palette(ui).accent);
            let response = ui.button(label).accessible_name(name);
            if response.clicked() {
                ui.ctx().copy_text(command.to_owned());
            }
            // Asking the response takes the lock that `data_mut` holds.
            let copied = response.clicked() || copied && response.hovered();
            ui.data_mut(|data| data.insert_temp(id, copied));
        };
        egui::Sides::new().shrink_left().wrap().show(ui, |ui| ui.add(text), button);
    });
}
