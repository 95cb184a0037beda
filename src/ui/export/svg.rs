//! egui's shapes as SVG, with text that stays text.

use base64::prelude::{BASE64_STANDARD, Engine};
use egui::epaint::{ColorMode, PathShape, RectShape, TextShape, Vertex};
use egui::{Color32, FontFamily, Mesh, Pos2, Rect, Shape, Stroke, StrokeKind, TextureId};

use super::{Snapshot, png};
use crate::model::printable;

pub fn document(snapshot: &Snapshot) -> String {
    let area = snapshot.area;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" \
         width=\"{:.0}\" height=\"{:.0}\" viewBox=\"{}\">\n<rect {} {}/>\n",
        area.width(),
        area.height(),
        view_box(area),
        placed(area),
        paint("fill", snapshot.background)
    );
    for (id, image) in &snapshot.textures {
        if *id != TextureId::default() {
            svg += &format!(
                "<defs><image id=\"{}\" width=\"1\" height=\"1\" preserveAspectRatio=\"none\" \
                 image-rendering=\"optimizeSpeed\" style=\"image-rendering:pixelated\" \
                 xlink:href=\"data:image/png;base64,{}\"/></defs>\n",
                texture_name(*id),
                BASE64_STANDARD.encode(png::encode(image))
            );
        }
    }
    for (number, group) in snapshot.shapes.chunk_by(|a, b| a.clip_rect == b.clip_rect).enumerate() {
        let clip = group[0].clip_rect.intersect(area);
        let visible = group.iter().filter(|one| one.shape.visual_bounding_rect().intersects(clip));
        let elements: String = visible.map(|one| element(&one.shape, snapshot)).collect();
        if clip.is_positive() && !elements.is_empty() {
            svg += &format!("<clipPath id=\"clip{number}\"><rect {}/></clipPath>\n", placed(clip));
            svg += &format!("<g clip-path=\"url(#clip{number})\">\n{elements}</g>\n");
        }
    }
    svg + "</svg>\n"
}

fn element(shape: &Shape, snapshot: &Snapshot) -> String {
    match shape {
        Shape::Text(shape) => text(shape),
        Shape::Mesh(mesh) => triangles(mesh),
        Shape::Rect(shape) if shape.brush.is_none() && shape.angle == 0.0 => rectangle(shape),
        Shape::LineSegment { points, stroke } => {
            format!("<path d=\"{}\" {}/>\n", line(points), look(Color32::TRANSPARENT, *stroke))
        }
        Shape::Path(PathShape { points, closed, fill, stroke })
            if let ColorMode::Solid(colour) = stroke.color =>
        {
            let look = look(*fill, Stroke::new(stroke.width, colour));
            format!("<path d=\"{}{}\" {look}/>\n", line(points), if *closed { "Z" } else { "" })
        }
        Shape::Circle(circle) => {
            let (Pos2 { x, y }, look) = (circle.center, look(circle.fill, circle.stroke));
            format!("<circle cx=\"{x:.2}\" cy=\"{y:.2}\" r=\"{:.2}\" {look}/>\n", circle.radius)
        }
        other => {
            let mut mesh = Mesh::with_texture(other.texture_id());
            snapshot.tessellator(false).tessellate_shape(other.clone(), &mut mesh);
            triangles(&mesh)
        }
    }
}

fn rectangle(shape: &RectShape) -> String {
    let outwards = match shape.stroke_kind {
        StrokeKind::Inside => -0.5,
        StrokeKind::Middle => 0.0,
        StrokeKind::Outside => 0.5,
    };
    let (rect, radius) = (shape.rect.expand(outwards * shape.stroke.width), shape.corner_radius.average());
    let radius = radius.min(rect.size().min_elem() / 2.0).max(0.0);
    format!("<rect {} rx=\"{radius:.1}\" {}/>\n", placed(rect), look(shape.fill, shape.stroke))
}

/// Charts set each label in one font and colour.
fn text(shape: &TextShape) -> String {
    let Some(section) = shape.galley.job.sections.first() else { return String::new() };
    let own = Some(section.format.color).filter(|&colour| colour != Color32::PLACEHOLDER);
    let colour = shape.override_text_color.or(own).unwrap_or(shape.fallback_color);
    let face = match section.format.font_id.family {
        FontFamily::Monospace => "font-family=\"JetBrains Mono, monospace\"",
        FontFamily::Proportional => "font-family=\"Inter, Helvetica, Arial, sans-serif\"",
        FontFamily::Name(_) => "font-family=\"Inter, Helvetica, Arial, sans-serif\" font-weight=\"600\"",
    };
    let mut style = format!("{face} font-size=\"{}\" ", section.format.font_id.size);
    style += &paint("fill", colour.gamma_multiply(shape.opacity_factor));
    if shape.angle != 0.0 {
        style +=
            &format!(" transform=\"rotate({} {} {})\"", shape.angle.to_degrees(), shape.pos.x, shape.pos.y);
    }
    let rows = shape.galley.rows.iter().filter_map(|row| {
        let (first, last) = (row.glyphs.first()?, row.glyphs.last()?);
        let Pos2 { x, y } = shape.pos + row.pos.to_vec2() + first.pos.to_vec2();
        let words = escaped(&row.glyphs.iter().map(|glyph| glyph.chr).collect::<String>());
        // Where the font is missing, another still keeps to the same room.
        let length = last.max_x() - first.pos.x;
        Some(format!("<text x=\"{x:.2}\" y=\"{y:.2}\" textLength=\"{length:.2}\" {style}>{words}</text>\n"))
    });
    rows.collect()
}

fn escaped(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Neighbours of one colour share a path, which leaves no seams between them.
fn triangles(mesh: &Mesh) -> String {
    let corners: Vec<Vertex> = mesh.indices.iter().map(|&index| mesh.vertices[index as usize]).collect();
    if mesh.texture_id != TextureId::default() {
        return corners.chunks(6).map(|quad| textured(quad, mesh.texture_id)).collect();
    }
    let triangles: Vec<&[Vertex]> = corners.chunks(3).collect();
    let runs = triangles.chunk_by(|a, b| a[0].color == b[0].color).filter(|run| run[0][0].color.a() > 0);
    let path = |run: &[&[Vertex]]| {
        let outline = |corners: &&[Vertex]| line(&[0, 1, 2].map(|at| corners[at].pos)) + "Z";
        format!(
            "<path d=\"{}\" shape-rendering=\"crispEdges\" {}/>\n",
            run.iter().map(outline).collect::<String>(),
            paint("fill", run[0][0].color)
        )
    };
    runs.map(path).collect()
}

fn textured(quad: &[Vertex], texture: TextureId) -> String {
    let hull = |point: fn(&Vertex) -> Pos2| Rect::from_points(&quad.iter().map(point).collect::<Vec<_>>());
    format!(
        "<svg {} viewBox=\"{}\" preserveAspectRatio=\"none\" opacity=\"{:.2}\"><use xlink:href=\"#{}\"/></svg>\n",
        placed(hull(|corner| corner.pos)),
        view_box(hull(|corner| corner.uv)),
        f32::from(quad[0].color.a()) / 255.0,
        texture_name(texture)
    )
}

fn texture_name(id: TextureId) -> String {
    let (TextureId::Managed(number) | TextureId::User(number)) = id;
    format!("texture{number}")
}

fn line(points: &[Pos2]) -> String {
    let points: Vec<_> = points.iter().map(|point| format!("{:.2},{:.2}", point.x, point.y)).collect();
    format!("M{}", points.join(" "))
}

fn placed(rect: Rect) -> String {
    let (Pos2 { x, y }, size) = (rect.min, rect.size().max(egui::Vec2::ZERO));
    format!("x=\"{x:.2}\" y=\"{y:.2}\" width=\"{:.2}\" height=\"{:.2}\"", size.x, size.y)
}

fn view_box(rect: Rect) -> String {
    format!("{} {} {} {}", rect.left(), rect.top(), rect.width(), rect.height())
}

fn look(fill: Color32, stroke: Stroke) -> String {
    if stroke.is_empty() {
        return paint("fill", fill);
    }
    format!("{} {} stroke-width=\"{}\"", paint("fill", fill), paint("stroke", stroke.color), stroke.width)
}

fn paint(part: &str, colour: Color32) -> String {
    let [red, green, blue, alpha] = colour.to_srgba_unmultiplied();
    let solid = format!("{part}=\"#{red:02x}{green:02x}{blue:02x}\"");
    match alpha {
        0 => format!("{part}=\"none\""),
        255 => solid,
        _ => format!("{solid} {part}-opacity=\"{:.3}\"", f32::from(alpha) / 255.0),
    }
}
