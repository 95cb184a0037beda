//! Paints a source file, of which only the visible lines cost anything.

use std::ops::Range;
use std::sync::Arc;

use egui::text::LayoutJob;
use egui::{Align2, Rect, Role, Sense, TextFormat, Ui, WidgetInfo, pos2, vec2};

use super::highlight::{Listing, Token, Tokens};
use super::margin::{self, Margin};
use crate::ui::theme::{self, Palette, palette};
use crate::ui::worker::{Latest, Workers};

const LINE: f32 = 19.0;
/// Lines are coloured in stretches that begin and end at multiples of this.
const STRETCH: usize = 100;

#[derive(Default)]
pub struct CodeView {
    tokens: Latest<(Arc<Listing>, Range<usize>), Tokens>,
    /// The file and line that were last scrolled to.
    centred: Option<(Arc<Listing>, u32)>,
}

impl CodeView {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        listing: &Arc<Listing>,
        line: u32,
        times: Option<Margin>,
        workers: &Workers,
    ) {
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut area = egui::ScrollArea::both().auto_shrink(false);
        let place = Some((listing.clone(), line));
        if self.centred != place {
            let above = (line as f32 - (ui.available_height() / LINE / 2.0).ceil()).max(0.0);
            area = area.scroll_offset(vec2(0.0, above * LINE));
            self.centred = place;
        }
        let (palette, digit) = (palette(ui), ui.fonts_mut(|fonts| fonts.glyph_width(&theme::CODE, '0')));
        let margin = margin::WIDTH + 4.0 + digit * listing.lines.len().to_string().len() as f32;
        let width = (margin + 28.0 + digit * listing.widest as f32).max(ui.available_width());

        area.show_rows(ui, LINE, listing.lines.len(), |ui, rows| {
            let stretch = (rows.start.saturating_sub(20) / STRETCH * STRETCH)
                ..(rows.end + 20).next_multiple_of(STRETCH);
            let colour = |(listing, lines): &(Arc<Listing>, Range<usize>), _| listing.tokens(lines.clone());
            let coloured = self.tokens.ask(workers, &(listing.clone(), stretch), colour).last();
            let coloured = coloured.filter(|((of, _), _)| of == listing);
            for row in rows {
                let (text, current) = (&listing.lines[row], row + 1 == line as usize);
                let (rect, response) = ui.allocate_exact_size(vec2(width, LINE), Sense::hover());
                let kind = if current { "Calling line" } else { "Line" };
                response.widget_info(|| {
                    WidgetInfo::labeled(Role::Label, true, format!("{kind} {}: {}", row + 1, text.trim()))
                });
                let painter = ui.painter();
                if current {
                    painter.rect_filled(rect, 0, palette.accent_wash);
                    painter.rect_filled(Rect::from_min_size(rect.min, vec2(3.0, LINE)), 0, palette.accent);
                }
                if let Some(times) = &times {
                    times.show(ui, row as u32 + 1, rect.with_max_x(rect.left() + margin::WIDTH));
                }
                let ink = if current { palette.accent } else { palette.weak.gamma_multiply(0.75) };
                painter.text(
                    pos2(rect.left() + margin, rect.center().y),
                    Align2::RIGHT_CENTER,
                    row + 1,
                    theme::CODE,
                    ink,
                );
                let pieces =
                    coloured.and_then(|((_, lines), tokens)| tokens.get(row.checked_sub(lines.start)?));
                let code = painter.layout_job(job(
                    text,
                    pieces.map_or(&[(0..text.len(), Token::Plain)], |pieces| pieces),
                    palette,
                ));
                painter.galley(
                    rect.left_center() + vec2(margin + 14.0, -code.size().y / 2.0),
                    code,
                    palette.text,
                );
            }
        });
    }
}

fn job(text: &str, pieces: &[(Range<usize>, Token)], palette: &Palette) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (bytes, token) in pieces {
        let colour = match token {
            Token::Plain => palette.text,
            Token::Comment => palette.weak,
            Token::Keyword => palette.keyword,
            Token::Literal => palette.literal,
            Token::String => palette.string,
            Token::Callee => palette.callee,
        };
        job.append(&text[bytes.clone()], 0.0, TextFormat::simple(theme::CODE, colour));
    }
    job
}
