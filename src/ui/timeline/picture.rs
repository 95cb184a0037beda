//! The calls of the rows, made ready to paint on a worker. A row with many stripes becomes an image, because
//! rectangles for them all would take longer to copy than the stripes take to find.

use std::collections::HashMap;
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::emath::GuiRounding;
use egui::{ColorImage, Rangef};
use rayon::prelude::*;

use super::Canvas;
use super::inks::{Inks, Pen};
use crate::model::{FunctionId, Time, TimeSpan};
use crate::query::{Columns, Scope, ShownFunction, Stripe, Timeline, TimelineRow};
use crate::ui::open_trace::{OpenTrace, Waiting};
use crate::ui::theme::Palette;
use crate::ui::worker::Latest;

/// Every graphics driver takes textures this wide.
pub const TILE_COLUMNS: usize = 2048;
/// A row with more stripes is an image.
const MOST_RECTANGLES: usize = 200;
/// No narrower stripe gets a label.
const WIDE_COLUMNS: usize = 16;
/// Where the rows merge so many threads that they have more columns than this in all, a rough picture comes first.
const QUICK_COLUMNS: usize = 400_000;
/// But not after a like picture that took less than this, as those from digests do.
const QUICK: Duration = Duration::from_millis(200);

#[derive(Clone, PartialEq)]
struct Question {
    request: Timeline,
    /// For its colours.
    trace: OpenTrace,
    palette: &'static Palette,
    image_height: u8,
}

pub struct Picture {
    pub scope: Arc<Scope>,
    pub columns: Columns,
    /// A remote trace may have given so many times fewer columns than were asked for.
    pub coarser_by: Option<u32>,
    /// See [`TimelinePicture::sampled`](crate::query::TimelinePicture::sampled).
    pub sampled: bool,
    took: Duration,
    window_start: Time,
    pub rows: HashMap<TimelineRow, RowPicture>,
}

pub struct RowPicture {
    pub stripes: Vec<Stripe>,
    /// Those that may have a label or hatching.
    pub marked: Vec<Stripe>,
    /// Each has [`TILE_COLUMNS`] of the columns. Empty where the stripes are few.
    pub tiles: Vec<Arc<ColorImage>>,
}

#[derive(Default)]
pub struct Pictures {
    rough: Latest<Question, Picture>,
    full: Latest<Question, Picture>,
    /// The window that the mouse last moved to. Its margin stays, or the same picture would be asked for twice.
    glided_to: Option<TimeSpan>,
}

impl Pictures {
    /// The best picture so far, which may be for another window, other rows, or another filter.
    pub(super) fn ask(&mut self, canvas: &Canvas, is_gliding: bool) -> Option<&Picture> {
        let (pixels, rows) = (canvas.painter.pixels_per_point(), canvas.rows.to_ask_for());
        let columns = (canvas.scale.screen.span() * pixels).round() as u32;
        let threads = rows.iter().map(|row| match *row {
            TimelineRow::Lane(_) => 0,
            TimelineRow::Group(group) => canvas.scope.processes[group].ranks.len(),
        });
        let rough_columns = (QUICK_COLUMNS / threads.sum::<usize>().max(1)).max(32) as u32;
        self.glided_to = Some(canvas.scale.span).filter(|&span| is_gliding || self.glided_to == Some(span));
        let has_margin = self.glided_to.is_some();
        let question = |columns| Question {
            request: Timeline {
                scope: canvas.scope.clone(),
                window: canvas.scale.span,
                columns,
                // It keeps the mouse from uncovering blank space before the next answer comes.
                margin: if has_margin { columns / 8 } else { 0 },
                rows: rows.clone(),
            },
            trace: canvas.trace.clone(),
            palette: canvas.palette,
            image_height: (canvas.rows.bar_height() * pixels).clamp(1.0, 16.0) as u8,
        };
        let (trace, full) = (canvas.trace, question(columns));
        let is_at_hand = self.full.last().is_some_and(|(asked, picture)| {
            let (before, now) = (&asked.request, &full.request);
            let is_alike = before.scope == now.scope && now.window.length().0 / 4 < before.window.length().0;
            *asked == full || is_alike && picture.took < QUICK
        });
        let picture = if 2 * rough_columns > columns || trace.is_remote() || is_at_hand {
            self.rough = Latest::default();
            trace.derive(&mut self.full, &full, Picture::prepare).last()
        } else {
            if self.rough.last().is_none() && self.full.last().is_some() {
                // It stays on the screen until the rough one comes.
                self.rough = std::mem::take(&mut self.full);
            }
            let rough = question(rough_columns);
            if trace.derive(&mut self.rough, &rough, Picture::prepare).answer_to(&rough).is_some() {
                trace.derive(&mut self.full, &full, Picture::prepare);
            } else {
                // That cancels it, and leaves the processors to the rough one.
                self.full = Latest::default();
            }
            self.full.last().filter(|(asked, _)| **asked == full).or(self.rough.last())
        };
        let has_these_rows =
            |picture: &&Picture| picture.scope.choices.processes == canvas.scope.choices.processes;
        picture.map(|(_, picture)| picture).filter(has_these_rows)
    }
}

impl Picture {
    fn prepare(trace: &Waiting, Question { request, palette, image_height, .. }: &Question) -> Option<Self> {
        let began = Instant::now();
        let answer = trace.wait_for(request)?;
        let count = answer.columns.count();
        let asked_pitch = Columns::across(request.window, request.columns, 0).pitch;
        let row = |stripes: Vec<Stripe>| {
            let is_marked = |stripe: &&Stripe| {
                stripe.columns().len() >= WIDE_COLUMNS.min(count / 64)
                    || stripe.look.function == ShownFunction::One(FunctionId::NOT_RECORDED)
            };
            let pen = Pen::new(trace, &request.scope, palette);
            let is_dense = stripes.len() > MOST_RECTANGLES;
            RowPicture {
                marked: stripes.iter().filter(is_marked).copied().collect(),
                tiles: if is_dense { tiles(&pen, &stripes, count, *image_height) } else { Vec::new() },
                stripes,
            }
        };
        let rows: Vec<_> = answer.rows.into_par_iter().map(row).collect();
        Some(Self {
            scope: request.scope.clone(),
            coarser_by: Some((answer.columns.pitch / asked_pitch).round() as u32).filter(|&times| times > 1),
            sampled: answer.sampled,
            took: began.elapsed(),
            columns: answer.columns,
            window_start: request.window.start,
            rows: request.rows.iter().copied().zip(rows).collect(),
        })
    }

    /// Stretches the picture to the present window.
    pub(super) fn place(&self, canvas: &Canvas) -> Placed {
        let points = canvas.scale.points_per_nano();
        let left = canvas.scale.exact_x(self.window_start) - self.columns.lead * points;
        // On whole pixels, each column shows exactly once.
        let left = left.round_to_pixels(canvas.painter.pixels_per_point());
        Placed { left, width: self.columns.pitch * points, screen: canvas.scale.screen }
    }
}

fn tiles(pen: &Pen, stripes: &[Stripe], columns: usize, height: u8) -> Vec<Arc<ColorImage>> {
    // Each stripe marks its two ends, since a loop over its few columns would be mispredicted every time.
    const AS_BEFORE: u32 = u32::MAX;
    let (mut changes, mut inks) = (vec![AS_BEFORE; columns + 1], Vec::with_capacity(stripes.len() + 1));
    inks.push(Inks::default());
    for (number, stripe) in stripes.iter().enumerate() {
        (changes[stripe.start as usize], changes[stripe.end as usize]) = (inks.len() as u32, 0);
        inks.push(pen.inks(stripes, number));
    }
    let (mut above, mut below) = (vec![Default::default(); columns], vec![Default::default(); columns]);
    let (mut first_below, mut current) = (vec![0; columns], 0);
    for column in 0..columns {
        current = select_unpredictable(changes[column] == AS_BEFORE, current, changes[column]);
        let Inks { upper, lower, lower_sixteenths } = inks[current as usize];
        (above[column], below[column]) = (upper, lower);
        first_below[column] = (i32::from(height) * i32::from(16 - lower_sixteenths) + 8) / 16;
    }
    let tile = |first: usize| {
        let own = first..columns.min(first + TILE_COLUMNS);
        let mut pixels = Vec::with_capacity(own.len() * usize::from(height));
        for line in 0..i32::from(height) {
            let inks = above[own.clone()].iter().zip(&below[own.clone()]).zip(&first_below[own.clone()]);
            pixels.extend(
                inks.map(|((&upper, &lower), &first)| select_unpredictable(line < first, upper, lower)),
            );
        }
        Arc::new(ColorImage::new([own.len(), height.into()], pixels))
    };
    (0..columns).step_by(TILE_COLUMNS).map(tile).collect()
}

/// Where a picture's columns lie on the screen.
#[derive(Clone, Copy)]
pub struct Placed {
    pub left: f64,
    pub width: f64,
    pub screen: Rangef,
}

impl Placed {
    /// What lies off the screen lands just beyond its edge.
    pub fn xs(self, columns: Range<usize>) -> Rangef {
        let x = |column| self.screen.expand(4.0).clamp((self.left + column as f64 * self.width) as f32);
        Rangef::new(x(columns.start), x(columns.end))
    }

    /// With the fraction of the column that lies before `x`.
    pub fn column_at(self, x: f32) -> f64 {
        (f64::from(x) - self.left) / self.width
    }

    /// The positions of the stripes that are in view.
    pub fn visible(self, stripes: &[Stripe]) -> Range<usize> {
        let [first, end] = [self.screen.min, self.screen.max].map(|x| self.column_at(x));
        stripes.partition_point(|stripe| f64::from(stripe.end) <= first)
            ..stripes.partition_point(|stripe| f64::from(stripe.start) < end)
    }

    /// An image whose texels are `columns`. Deep in a zoom its ends lie beyond what an `f32` can place.
    pub fn image(self, texture: egui::TextureId, columns: Range<usize>, ys: Rangef) -> egui::Shape {
        let xs = self.xs(columns.clone());
        let share = |x| ((self.column_at(x) - columns.start as f64) / columns.len() as f64) as f32;
        let part = egui::Rect::from_x_y_ranges(share(xs.min)..=share(xs.max), 0.0..=1.0);
        egui::Shape::image(texture, egui::Rect::from_x_y_ranges(xs, ys), part, egui::Color32::WHITE)
    }
}
