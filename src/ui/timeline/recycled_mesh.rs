//! A mesh that keeps its memory from frame to frame. Fresh megabytes cost more than filling them does.

use std::sync::Arc;

use egui::{Mesh, Shape};

#[derive(Default)]
pub struct RecycledMesh(Arc<Mesh>);

impl RecycledMesh {
    pub fn emptied(&mut self, rectangles: usize) -> &mut Mesh {
        // egui lets go of a frame's shapes once it has tessellated them. Until then, this would be a copy.
        if Arc::strong_count(&self.0) > 1 {
            self.0 = Arc::default();
        }
        let mesh = Arc::make_mut(&mut self.0);
        mesh.vertices.clear();
        mesh.indices.clear();
        mesh.reserve_vertices(4 * rectangles);
        mesh.reserve_triangles(2 * rectangles);
        mesh
    }

    pub fn shape(&self) -> Shape {
        Shape::Mesh(self.0.clone())
    }
}
