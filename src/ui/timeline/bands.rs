//! Paints merged ranks, as one image: MPI's share in each band, and the ranks that are unlike their band.

use std::ops::Range;
use std::sync::Arc;

use egui::{Color32, ColorImage, Mesh, Rangef, Rect, StrokeKind};

use super::Canvas;
use super::band_rows::BandRows;
use super::calls::{self, NO_DATA, NOT_RECORDED};
use super::inks::Fading;
use super::picture::Placed;
use crate::model::{Nanos, Time, TimeClass, TimeSpan};
use crate::query::{BAND_COLUMNS, Bands, Catalog, MpiShares, ProcessGroup, Scope, ThreadExtent};
use crate::ui::open_trace::Waiting;
use crate::ui::raster::Raster;
use crate::ui::theme::Palette;
use crate::ui::worker::Latest;

/// The grid makes columns up to twice as wide as this.
const NARROWEST_COLUMN: f32 = 2.2;
/// With fewer columns the index would have to visit every rank.
const FEWEST_COLUMNS: u32 = BAND_COLUMNS / 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// MPI's mean share, in 255ths.
    Mean(u8),
    OutlierOutsideMpi,
    OutlierInMpi,
    NotRecorded,
    NoData,
    /// Before the ranks' first event, or after their last.
    Blank,
}

impl Look {
    fn of(shares: MpiShares) -> Option<Self> {
        let mean = shares.mean()?;
        Some(match shares.outlier() {
            Some(share) if share < mean => Self::OutlierOutsideMpi,
            Some(_) => Self::OutlierInMpi,
            None => Self::Mean((mean * 255.0 + 0.5) as u8),
        })
    }

    fn is_outlier(self) -> bool {
        matches!(self, Self::OutlierOutsideMpi | Self::OutlierInMpi)
    }

    fn colour(self, palette: &Palette, fade: impl Fn(Color32) -> Color32) -> Color32 {
        match self {
            Self::Mean(share) => {
                let [none, all] = [TimeClass::Useful, TimeClass::Mpi].map(|class| palette.class(class));
                fade(none.lerp_to_gamma(all, f32::from(share) / 255.0))
            }
            Self::OutlierOutsideMpi => fade(palette.outlier_outside_mpi),
            Self::OutlierInMpi => fade(palette.outlier_in_mpi),
            Self::NoData => palette.inset,
            Self::Blank => palette.surface,
            // That leaves the hatching beneath uncovered.
            Self::NotRecorded => Color32::TRANSPARENT,
        }
    }
}

/// One column of one band.
#[derive(Clone, Copy)]
pub struct Cell {
    pub span: TimeSpan,
    pub shares: MpiShares,
    pub look: Look,
}

struct Band {
    groups: Range<u32>,
    columns: Vec<(MpiShares, Look)>,
    has_outlier: bool,
    /// What to write on it, if nothing of it is recorded.
    label: Option<&'static str>,
}

impl Band {
    fn new(
        catalog: &Catalog,
        first: u32,
        groups: &[ProcessGroup],
        span: TimeSpan,
        shares: &[MpiShares],
    ) -> Self {
        let threads = || groups.iter().flat_map(|group| group.leading_threads(catalog));
        let extents = || threads().filter_map(|thread| catalog.threads[thread.index()]);
        let has_data = extents().next().is_some();
        let has_gap = |extent: &ThreadExtent| extent.not_recorded > Nanos::ZERO;
        let with_gaps = extents().filter(has_gap).map(|extent| extent.span).reduce(TimeSpan::hull);
        let width = span.length().0 / shares.len().max(1) as i64;
        let unrecorded = |number: i64| {
            let start = span.start + Nanos(number * width);
            match with_gaps {
                Some(ran) if !ran.clip(TimeSpan::new(start, start + Nanos(width))).is_empty() => {
                    Look::NotRecorded
                }
                _ if has_data => Look::Blank,
                _ => Look::NoData,
            }
        };
        let column = |(&shares, number)| (shares, Look::of(shares).unwrap_or_else(|| unrecorded(number)));
        let columns: Vec<_> = shares.iter().zip(0..).map(column).collect();
        let left_out = groups.iter().flat_map(|group| &group.ranks).all(|&rank| catalog.was_left_out(rank));
        Self {
            groups: first..first + groups.len() as u32,
            has_outlier: columns.iter().any(|(_, look)| look.is_outlier()),
            columns,
            label: if has_data { left_out.then_some(NOT_RECORDED) } else { Some(NO_DATA) },
        }
    }
}

type Question = (Bands, &'static Palette);

struct Picture {
    span: TimeSpan,
    bands: Vec<Band>,
    /// A line for each band.
    image: Arc<ColorImage>,
}

impl Picture {
    fn prepare(trace: &Waiting, (request, palette): &Question) -> Option<Self> {
        let answer = trace.wait_for(request)?;
        let (all, per_band) = (&request.scope.processes.groups, request.groups_per_band as usize);
        let groups = all.get(request.groups.start as usize..request.groups.end as usize)?.chunks(per_band);
        let (mut bands, mut pixels, fading) = (Vec::new(), Vec::new(), Fading::of(&request.scope, palette));
        for ((columns, groups), first) in
            answer.bands.iter().zip(groups).zip(request.groups.clone().step_by(per_band))
        {
            let band = Band::new(trace.catalog(), first, groups, answer.span, &columns.shares);
            let looks = band.columns.iter().zip(&columns.tagged);
            pixels.extend(
                looks.map(|((_, look), &tagged)| look.colour(palette, |it| fading.apply(it, tagged))),
            );
            bands.push(band);
        }
        let size =
            [bands.first().map(|band| band.columns.len()).filter(|&columns| columns > 0)?, bands.len()];
        Some(Self { span: answer.span, bands, image: Arc::new(ColorImage::new(size, pixels)) })
    }
}

#[derive(Default)]
pub struct MergedRanks {
    picture: Latest<Question, Picture>,
    raster: Raster,
}

impl MergedRanks {
    /// Paints the last answer, stretched to the present window and ranks.
    pub(super) fn paint(&mut self, canvas: &Canvas, rows: &BandRows) {
        let request = Bands {
            scope: canvas.scope.clone(),
            window: canvas.scale.span,
            columns: ((rows.area.width() / NARROWEST_COLUMN) as u32).clamp(FEWEST_COLUMNS, BAND_COLUMNS),
            groups: rows.ranks.clone(),
            groups_per_band: rows.per_band,
        };
        let latest = canvas.trace.derive(&mut self.picture, &(request, canvas.palette), Picture::prepare);
        let Some(((asked, _), picture)) = latest.last() else { return };
        let ys = |bands: &[Band]| {
            let [first, last] = [0, bands.len() - 1].map(|band| bands[band].groups.start);
            Rangef::new(rows.y(first), rows.y(last + asked.groups_per_band))
        };
        if canvas.trace.has_gaps {
            let (all, mut mesh) =
                (Rect::from_x_y_ranges(canvas.scale.xs(picture.span), ys(&picture.bands)), Mesh::default());
            mesh.add_colored_rect(all, canvas.palette.inset);
            calls::hatch(&mut mesh, all, canvas.palette);
            canvas.painter.add(mesh);
        }
        let [left, right] = [picture.span.start, picture.span.end].map(|time| canvas.scale.exact_x(time));
        let columns = picture.image.width();
        let placed = Placed { left, width: (right - left) / columns as f64, screen: canvas.scale.screen };
        let texture = self.raster.texture(canvas.painter.ctx(), &picture.image);
        canvas.painter.add(placed.image(texture, 0..columns, ys(&picture.bands)));

        for run in picture.bands.chunk_by(|above, below| above.label == below.label) {
            let (Some(text), palette) = (run[0].label, canvas.palette) else { continue };
            let rect = Rect::from_x_y_ranges(canvas.scale.screen, ys(run));
            canvas.painter.extend(calls::label(canvas, rect, text, palette.weak, palette.inset));
        }
        calls::dim_if_outdated(canvas, &asked.scope);
    }

    /// The ranks of each band that has an outlier in view.
    pub fn outliers(&self) -> impl Iterator<Item = Range<u32>> {
        let bands = self.picture.last().into_iter().flat_map(|(_, picture)| &picture.bands);
        bands.filter(|band| band.has_outlier).map(|band| band.groups.clone())
    }

    /// The band at `y`, or one next to it with an outlier: a band is too thin to hit with ease.
    pub fn aimed_at(&self, scope: &Scope, rows: &BandRows, y: f32, time: Time) -> Range<u32> {
        let near = [0.0, -1.0, 1.0].map(|bands| rows.ranks_at(y + bands * rows.height()));
        let has_outlier =
            |ranks: &&Range<u32>| self.cell(scope, ranks, time).is_some_and(|cell| cell.look.is_outlier());
        near.iter().find(has_outlier).unwrap_or(&near[0]).clone()
    }

    /// Nothing until the answer for just this band and scope has come.
    pub fn cell(&self, scope: &Scope, groups: &Range<u32>, time: Time) -> Option<Cell> {
        let ((asked, _), picture) = self.picture.last()?;
        let band = picture.bands.iter().find(|band| band.groups == *groups)?;
        let width = picture.span.length().0 / band.columns.len() as i64;
        (*asked.scope == *scope && picture.span.contains(time)).then(|| {
            let column = (time - picture.span.start).0 / width;
            let (start, (shares, look)) =
                (picture.span.start + Nanos(column * width), band.columns[column as usize]);
            Cell { span: TimeSpan::new(start, start + Nanos(width)), shares, look }
        })
    }
}

/// Frames the band that a click would zoom to.
pub fn outline_band(canvas: &Canvas, ys: Rangef) {
    let rect = Rect::from_x_y_ranges(canvas.scale.screen, ys);
    canvas.painter.rect_stroke(rect, 0, (1.0, canvas.palette.surface), StrokeKind::Outside);
}

pub fn outline_selection(canvas: &Canvas, rows: &BandRows) {
    if let Some((thread, span)) = calls::selected_stretch(canvas.selection)
        && let Some(group) = canvas.scope.processes.of_thread(thread)
    {
        calls::frame(canvas, span, rows.ys(group.0..group.0 + 1));
    }
}
