//! A texture whose pixels stay at hand, so that a chart that is painted with it can be saved.

use std::sync::Arc;

use egui::{ColorImage, Context, Id, TextureHandle, TextureId, TextureOptions};

/// It is magnified without smoothing.
#[derive(Default)]
pub struct Raster(Option<(Context, TextureHandle)>);

impl Raster {
    /// Uploads `image`, unless it is the very one that was uploaded last.
    pub fn texture(&mut self, context: &Context, image: &Arc<ColorImage>) -> TextureId {
        let options = TextureOptions::NEAREST;
        let id = match &mut self.0 {
            Some((_, handle)) => {
                if Self::pixels(context, handle.id()).is_some_and(|known| Arc::ptr_eq(&known, image)) {
                    return handle.id();
                }
                handle.set(image.clone(), options);
                handle.id()
            }
            None => {
                self.0.insert((context.clone(), context.load_texture("chart", image.clone(), options))).1.id()
            }
        };
        context.data_mut(|data| data.insert_temp(Id::unique(id), image.clone()));
        id
    }

    pub fn pixels(context: &Context, texture: TextureId) -> Option<Arc<ColorImage>> {
        context.data(|data| data.get_temp(Id::unique(texture)))
    }
}

impl Drop for Raster {
    fn drop(&mut self) {
        if let Some((context, handle)) = &self.0 {
            context.data_mut(|data| data.remove::<Arc<ColorImage>>(Id::unique(handle.id())));
        }
    }
}
