//! A strip's legend.

use egui::{Color32, Mesh, Pos2, Rect, Response, Role, Sense, Ui, UiBuilder, WidgetInfo, pos2, vec2};

use crate::ui::theme::{self, palette};
use crate::ui::widgets;

pub const LINE: f32 = 18.0;
const MARK: f32 = 15.0;
const GAP: f32 = 12.0;
const WIDEST_TEXT: f32 = 190.0;
/// For `+12 more`.
const MORE: f32 = 58.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Fill(Color32),
    Hidden(Color32),
    Line(Color32),
    Mesh,
    /// A remark on the picture, with what its tooltip says.
    Note(&'static str),
}

pub struct Key {
    pub mark: Mark,
    pub text: String,
}

impl Key {
    pub fn new(mark: Mark, text: impl Into<String>) -> Self {
        Self { mark, text: text.into() }
    }

    fn indent(&self) -> f32 {
        if matches!(self.mark, Mark::Note(_)) { 0.0 } else { MARK }
    }
}

/// Where the first keys lie, as many as fit in `lines` of `width`, from the legend's corner.
pub fn lay_out(ui: &Ui, keys: &[Key], width: f32, lines: usize) -> Vec<Rect> {
    let (mut places, mut line, mut x) = (Vec::new(), 0, 0.0);
    for (number, key) in keys.iter().enumerate() {
        let text = widgets::elided(ui.painter(), &key.text, theme::SMALL, palette(ui).text, WIDEST_TEXT);
        let own = key.indent() + text.size().x;
        let room =
            |line| if line + 1 == lines && number + 1 < keys.len() { width - MORE - GAP } else { width };
        if x + own > room(line) {
            (line, x) = (line + 1, 0.0);
        }
        if line >= lines || x + own > room(line) {
            break;
        }
        places.push(Rect::from_min_size(pos2(x, line as f32 * LINE), vec2(own, LINE)));
        x += own + GAP;
    }
    places
}

/// Returns a response for each of `places`.
pub fn show(ui: &mut Ui, area: Rect, keys: &[Key], places: &[Rect]) -> Vec<Response> {
    // It may lie in the header, outside the chart's own clip.
    let mut ui = ui.new_child(UiBuilder::new().id_salt("legend").max_rect(area));
    ui.set_clip_rect(area);
    if places.len() < keys.len() && area.width() >= MORE {
        let (rest, at) =
            (&keys[places.len()..], places.last().map_or(Pos2::ZERO, |it| it.right_top() + vec2(GAP, 0.0)));
        let place = Rect::from_min_size(area.min + at.to_vec2(), vec2(MORE, LINE));
        let more = Key::new(Mark::Note(""), format!("+{} more", rest.len()));
        show_key(&ui, place, &more, usize::MAX).on_hover_ui(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for (number, key) in rest.iter().enumerate() {
                let (_, place) = ui.allocate_space(vec2(MARK + WIDEST_TEXT, LINE));
                show_key(ui, place, key, number);
            }
        });
    }
    let placed = keys.iter().zip(places).enumerate();
    placed
        .map(|(number, (key, place))| show_key(&ui, place.translate(area.min.to_vec2()), key, number))
        .collect()
}

fn show_key(ui: &Ui, place: Rect, key: &Key, number: usize) -> Response {
    let (painter, palette) = (ui.painter(), palette(ui));
    let mark = Rect::from_center_size(place.left_center().round() + vec2(5.0, 0.0), vec2(10.0, 10.0));
    match key.mark {
        Mark::Fill(colour) => drop(painter.rect_filled(mark, 2, colour)),
        Mark::Hidden(colour) => drop(painter.rect_stroke(mark, 2, (1.0, colour), egui::StrokeKind::Inside)),
        Mark::Line(colour) => drop(painter.hline(mark.x_range(), mark.center().y, (2.5, colour))),
        Mark::Mesh => {
            let mut mesh = Mesh::default();
            add_mesh(&mut mesh, mark, palette.text);
            painter.add(mesh);
        }
        Mark::Note(_) => {}
    }
    let is_hidden = matches!(key.mark, Mark::Hidden(_));
    let ink = if is_hidden || key.indent() == 0.0 { palette.weak } else { palette.text };
    let text = widgets::elided(painter, &key.text, theme::SMALL, ink, WIDEST_TEXT);
    let (left, is_cut) = (place.left() + key.indent(), text.elided);
    if is_hidden {
        painter.hline(left..=left + text.size().x, place.center().y, (1.0, ink));
    }
    painter.galley(pos2(left, place.center().y - text.size().y / 2.0), text, ink);

    let response = ui.interact(place, ui.make_persistent_id(number), Sense::CLICK);
    let name = || format!("Legend: {}{}", key.text, if is_hidden { " (hidden)" } else { "" });
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name()));
    match key.mark {
        Mark::Note(hint) if !hint.is_empty() => response.on_hover_text(hint),
        _ if is_cut => response.on_hover_text(&key.text),
        _ => response,
    }
}

/// Covers `area` with the mesh that marks what is tagged. Its lines run on from one area to the next.
pub fn add_mesh(mesh: &mut Mesh, area: Rect, ink: Color32) {
    const PITCH: f32 = 5.0;
    let lines = |from: f32, to: f32| {
        let starts = ((from / PITCH).floor() as i32..).map(|number| number as f32 * PITCH);
        starts.take_while(move |start| *start < to).map(|start| start..=start + 1.0)
    };
    let upright = lines(area.left(), area.right()).map(|xs| Rect::from_x_y_ranges(xs, area.y_range()));
    let level = lines(area.top(), area.bottom()).map(|ys| Rect::from_x_y_ranges(area.x_range(), ys));
    for line in upright.chain(level).map(|line| line.intersect(area)).filter(Rect::is_positive) {
        mesh.add_colored_rect(line, ink.gamma_multiply(0.55));
    }
}
