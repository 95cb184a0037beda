//! What a chart painted in one frame.

use std::collections::HashMap;
use std::sync::Arc;

use egui::epaint::{ClippedShape, TessellationOptions, Tessellator};
use egui::{Color32, ColorImage, Id, Rect, Shape, TextureId, Ui};

use crate::ui::raster::Raster;
use crate::ui::theme::palette;

const BEING_TAKEN: &str = "snapshot";

pub struct Snapshot {
    pub(super) area: Rect,
    pub(super) background: Color32,
    pub(super) pixels_per_point: f32,
    /// None is a [`Shape::Vec`].
    pub(super) shapes: Vec<ClippedShape>,
    /// The default one holds the glyphs.
    pub(super) textures: HashMap<TextureId, Arc<ColorImage>>,
}

impl Snapshot {
    /// Runs `paint`, and if `is_wanted` keeps what that puts in `area`.
    pub fn take(ui: &mut Ui, area: Rect, is_wanted: bool, paint: impl FnOnce(&mut Ui)) -> Option<Self> {
        let (layer, context) = (ui.layer_id(), ui.ctx().clone());
        let first = context.graphics_mut(|layers| layers.entry(layer).next_idx().0);
        context.data_mut(|data| data.insert_temp(Id::unique(BEING_TAKEN), is_wanted));
        paint(ui);
        if !is_wanted {
            return None;
        }
        let mut shapes = Vec::new();
        context.graphics_mut(|layers| {
            layers
                .entry(layer)
                .all_entries()
                .skip(first)
                .for_each(|one| flatten(one, &one.shape, &mut shapes))
        });
        let ids = shapes.iter().map(|one| one.shape.texture_id());
        let mut textures: HashMap<_, _> =
            ids.filter_map(|id| Some((id, Raster::pixels(&context, id)?))).collect();
        textures.insert(TextureId::default(), Arc::new(context.fonts(|fonts| fonts.image())));
        let (background, pixels_per_point) = (palette(ui).surface, context.pixels_per_point());
        Some(Self { area, background, pixels_per_point, shapes, textures })
    }

    /// For a chart that is being painted: whether to leave out advice on the mouse.
    pub fn is_being_taken(ui: &Ui) -> bool {
        ui.data(|data| data.get_temp(Id::unique(BEING_TAKEN))) == Some(true)
    }

    pub(super) fn tessellator(&self, feathering: bool) -> Tessellator {
        let options = TessellationOptions { feathering, prerasterized_discs: false, ..Default::default() };
        let glyphs = self.textures[&TextureId::default()].resolution();
        Tessellator::new(self.pixels_per_point, options, glyphs, Vec::new())
    }
}

fn flatten(within: &ClippedShape, shape: &Shape, all: &mut Vec<ClippedShape>) {
    match shape {
        Shape::Vec(shapes) => shapes.iter().for_each(|shape| flatten(within, shape, all)),
        Shape::Noop => {}
        _ => all.push(ClippedShape { shape: shape.clone(), ..*within }),
    }
}
