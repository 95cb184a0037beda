//! Fills egui's triangles as OpenGL would, so that a picture needs no display and looks like the window.

use egui::epaint::{Primitive, Vertex};
use egui::{Color32, ColorImage, Pos2, Rect};

use super::Snapshot;

/// Corners snap to this many steps a pixel. Whole numbers make triangles that share an edge agree on it.
const STEPS: f32 = 256.0;

pub fn rasterise(snapshot: &Snapshot) -> ColorImage {
    let scale = snapshot.pixels_per_point;
    let origin = (snapshot.area.min * scale).round();
    let size = (snapshot.area.size() * scale).round().max([1.0, 1.0].into());
    let mut image = ColorImage::filled([size.x as usize, size.y as usize], snapshot.background);
    let place = |point: Pos2| (point * scale - origin).to_pos2();
    for clipped in snapshot.tessellator(true).tessellate_shapes(snapshot.shapes.clone()) {
        let Primitive::Mesh(mesh) = &clipped.primitive else { continue };
        let Some(texture) = snapshot.textures.get(&mesh.texture_id) else { continue };
        let clip =
            Rect::from_min_max(place(clipped.clip_rect.min).round(), place(clipped.clip_rect.max).round());
        let clip = clip.intersect(Rect::from_min_size(Pos2::ZERO, size));
        for triangle in mesh.triangles() {
            let corners = triangle.map(|index| mesh.vertices[index as usize]);
            fill(
                &mut image,
                clip,
                corners.map(|corner| Vertex { pos: place(corner.pos), ..corner }),
                texture,
            );
        }
    }
    image
}

fn fill(image: &mut ColorImage, clip: Rect, mut corners: [Vertex; 3], texture: &ColorImage) {
    let snap = |point: Pos2| [point.x, point.y].map(|it| (it.clamp(-1e6, 1e6) * STEPS).round() as i64);
    let side = |[ax, ay]: [i64; 2], [bx, by]: [i64; 2], [x, y]: [i64; 2]| {
        (bx - ax) * (y - ay) - (by - ay) * (x - ax)
    };
    let [a, b, c] = corners.map(|corner| snap(corner.pos));
    let (area, edges) = match side(a, b, c) {
        0 => return,
        area @ 1.. => (area, [(b, c), (c, a), (a, b)]),
        area => {
            corners.swap(1, 2);
            (-area, [(c, b), (b, a), (a, c)])
        }
    };
    // A pixel on an edge belongs to only one of the two triangles that meet there.
    let least = edges.map(|([ax, ay], [bx, by])| i64::from((by, bx) >= (ay, ax)));
    let bounds = Rect::from_points(&corners.map(|corner| corner.pos)).intersect(clip);
    let width = image.width();
    for y in bounds.top() as usize..bounds.bottom().ceil() as usize {
        for x in bounds.left() as usize..bounds.right().ceil() as usize {
            let centre = snap(Pos2::new(x as f32 + 0.5, y as f32 + 0.5));
            let weights = edges.map(|(from, to)| side(from, to, centre));
            if (0..3).all(|edge| weights[edge] >= least[edge]) {
                let pixel = &mut image.pixels_mut()[y * width + x];
                *pixel = pixel.blend(shade(&corners, weights.map(|it| it as f32 / area as f32), texture));
            }
        }
    }
}

fn shade(corners: &[Vertex; 3], weights: [f32; 3], texture: &ColorImage) -> Color32 {
    let mix =
        |value: &dyn Fn(&Vertex) -> f32| (0..3).map(|at| value(&corners[at]) * weights[at]).sum::<f32>();
    let texel = |share: f32, count: usize| ((share * count as f32) as usize).min(count - 1);
    let (column, row) =
        (texel(mix(&|it| it.uv.x), texture.width()), texel(mix(&|it| it.uv.y), texture.height()));
    let tint = texture[(column, row)];
    let channel = |at: usize| (mix(&|it| it.color[at].into()) * f32::from(tint[at]) / 255.0).round() as u8;
    Color32::from_rgba_premultiplied(channel(0), channel(1), channel(2), channel(3))
}

pub fn encode(image: &ColorImage) -> Vec<u8> {
    let pixels: Vec<u8> = image.pixels().iter().flat_map(Color32::to_srgba_unmultiplied).collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width() as u32, image.height() as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).expect("the sizes agree");
    bytes
}
