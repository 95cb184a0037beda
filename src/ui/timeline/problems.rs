//! The marks of problems on the rows.

use egui::{Pos2, Rangef, Shape, pos2, vec2};

use super::Canvas;
use crate::model::{Moment, Problem, Rank};
use crate::query::Catalog;
use crate::ui::theme::{self, ink_on};

/// Each place with the number of its problem. They are sorted by rank, so a frame visits only those in view.
pub struct ProblemMarks(Vec<(Rank, Moment, usize)>);

impl ProblemMarks {
    pub fn new(catalog: &Catalog) -> Self {
        let mut marks = Vec::new();
        for (number, problem) in catalog.problems.iter().enumerate() {
            marks.extend(
                problem.places.iter().map(|&place| (catalog.definitions[place.thread].rank, place, number)),
            );
        }
        marks.sort_by_key(|&(rank, ..)| rank);
        Self(marks)
    }

    /// Marks the problems in view, and returns the one under `pointer`.
    pub(super) fn paint<'a>(&self, canvas: &Canvas<'a>, pointer: Option<Pos2>) -> Option<&'a Problem> {
        let size = (canvas.rows.height() * 0.5).clamp(4.0, 7.5);
        // In a tall row the mark sits below the labels.
        let drop = (canvas.rows.height() * 0.37 - size).max(0.0);
        let (inside, mut pointed_at) = (canvas.scale.screen.shrink(size), None);
        let ys = Rangef::expand(canvas.painter.clip_rect().y_range(), size);

        let (span, groups) = (canvas.scale.span, canvas.rows.visible_groups());
        let groups = &canvas.scope.processes.groups[groups.start as usize..groups.end as usize];
        let mut ranks: Vec<_> = groups.iter().flat_map(|group| &group.ranks).collect();
        ranks.dedup();
        let of_rank = |own: &Rank| {
            let first = self.0.partition_point(|(rank, ..)| rank < own);
            &self.0[first..self.0.partition_point(|(rank, ..)| rank <= own)]
        };
        let marks = ranks.into_iter().flat_map(of_rank);
        for &(_, place, problem) in
            marks.filter(|(_, place, _)| (span.start..=span.end).contains(&place.time))
        {
            let Some(middle) = canvas.rows.middle_of(place.thread) else { continue };
            let centre = pos2(inside.clamp(canvas.scale.x(place.time)), middle + drop);
            if !ys.contains(centre.y) {
                continue;
            }
            let corners =
                [vec2(0.0, -1.0), vec2(1.0, 0.8), vec2(-1.0, 0.8)].map(|corner| centre + corner * size);
            canvas.painter.add(Shape::convex_polygon(
                corners.to_vec(),
                theme::HAZARD,
                (1.0, ink_on(theme::HAZARD)),
            ));
            for (from, to) in [(-0.35, 0.2), (0.38, 0.58)] {
                let ys = centre.y + from * size..=centre.y + to * size;
                canvas.painter.vline(centre.x, ys, (1.3, ink_on(theme::HAZARD)));
            }
            if pointer.is_some_and(|pointer| pointer.distance(centre) <= size + 1.0) {
                pointed_at = Some(&canvas.trace.catalog.problems[problem]);
            }
        }
        pointed_at
    }
}
