//! The panel that describes what is selected.

mod call;
mod collective;
mod ends;
mod message;
mod pixel;
mod sheet;

use egui::Ui;

use self::call::CallPage;
use self::collective::CollectivePage;
use self::message::MessagePage;
use self::pixel::PixelPage;
use self::sheet::Sheet;
use super::focus::Focus;
use super::selection::Selected;
use super::source::WrapperHint;

#[derive(Default)]
pub struct DetailsPanel {
    call: CallPage,
    message: MessagePage,
    collective: CollectivePage,
    pixel: PixelPage,
    /// Copy was clicked, so the next frame writes down what it shows.
    is_copying: bool,
}

impl DetailsPanel {
    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus, wrapper: &mut WrapperHint) {
        let (Some(selected), call) = (focus.selection.get().cloned(), focus.selection.call()) else { return };
        let mut sheet = Sheet::new(focus, wrapper, self.is_copying);
        let area = egui::ScrollArea::vertical().id_salt(std::mem::discriminant(&selected));
        area.auto_shrink(false).content_margin(14).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            if let Some(call) = call {
                self.call.show(ui, &mut sheet, call);
            }
            match selected.clone() {
                Selected::Call(_) => {}
                Selected::Message(message) => self.message.show(ui, &mut sheet, message),
                Selected::Collective { id, span } => self.collective.show(ui, &mut sheet, id, span),
                Selected::Merged { threads, span } => self.pixel.show(ui, &mut sheet, threads, span),
            }
        });
        self.is_copying = sheet.finish(ui);
        if focus.selection.get() != Some(&selected) {
            ui.ctx().request_repaint();
        }
    }
}
