//! Paints merged ranks, as one mesh: MPI's share in each band, and the ranks that are unlike their band.

use std::ops::Range;

use egui::{Color32, Rangef, Rect, StrokeKind};

use super::band_rows::BandRows;
use super::calls::{self, NO_DATA, NOT_RECORDED};
use super::{Canvas, RecycledMesh};
use crate::model::{Nanos, Rank, Time, TimeClass, TimeSpan};
use crate::query::{BAND_COLUMNS, Bands, Call, Catalog, MpiShares, ThreadExtent};
use crate::ui::open_trace::Waiting;
use crate::ui::theme::Palette;
use crate::ui::worker::Latest;

/// The grid makes columns up to twice as wide as this.
const NARROWEST_COLUMN: f32 = 2.2;
/// With fewer columns the index would have to visit every rank.
const FEWEST_COLUMNS: u32 = BAND_COLUMNS / 4;
/// Shares are drawn in this many steps, so that neighbouring columns can join.
const SHADES: f32 = 32.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// MPI's mean share, from 0 to [`SHADES`].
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
            None => Self::Mean((mean * SHADES).round() as u8),
        })
    }

    fn is_outlier(self) -> bool {
        matches!(self, Self::OutlierOutsideMpi | Self::OutlierInMpi)
    }

    /// `None` leaves the hatching beneath uncovered.
    fn colour(self, palette: &Palette) -> Option<Color32> {
        Some(match self {
            Self::Mean(shade) => palette
                .class(TimeClass::Useful)
                .lerp_to_gamma(palette.class(TimeClass::Mpi), f32::from(shade) / SHADES),
            Self::OutlierOutsideMpi => palette.outlier_outside_mpi,
            Self::OutlierInMpi => palette.outlier_in_mpi,
            Self::NoData => palette.inset,
            Self::Blank => palette.surface,
            Self::NotRecorded => return None,
        })
    }
}

struct Band {
    ranks: Range<u32>,
    columns: Vec<MpiShares>,
    /// Neighbouring columns that look the same.
    stretches: Vec<(TimeSpan, Look)>,
    has_outlier: bool,
    /// What to write on it, if nothing of it is recorded.
    label: Option<&'static str>,
}

impl Band {
    fn new(catalog: &Catalog, ranks: Range<u32>, span: TimeSpan, columns: Vec<MpiShares>) -> Self {
        let extents =
            || ranks.clone().filter_map(|rank| catalog.threads[catalog.ranks[rank as usize][0].index()]);
        let has_data = extents().next().is_some();
        let has_gap = |extent: &ThreadExtent| extent.not_recorded > Nanos::ZERO;
        let with_gaps = extents().filter(has_gap).map(|extent| extent.span).reduce(TimeSpan::hull);
        let width = span.length().0 / columns.len().max(1) as i64;

        let mut stretches: Vec<(TimeSpan, Look)> = Vec::new();
        for (number, &shares) in (0..).zip(&columns) {
            let start = span.start + Nanos(number * width);
            let column = TimeSpan::new(start, start + Nanos(width));
            let look = Look::of(shares).unwrap_or_else(|| match with_gaps {
                Some(ran) if !ran.clip(column).is_empty() => Look::NotRecorded,
                _ if has_data => Look::Blank,
                _ => Look::NoData,
            });
            match stretches.last_mut() {
                Some((last, same)) if *same == look => last.end = column.end,
                _ => stretches.push((column, look)),
            }
        }
        let left_out = ranks.clone().all(|rank| catalog.was_left_out(Rank(rank)));
        let label = if has_data { left_out.then_some(NOT_RECORDED) } else { Some(NO_DATA) };
        let has_outlier = stretches.iter().any(|(_, look)| look.is_outlier());
        Self { ranks, columns, stretches, has_outlier, label }
    }
}

struct Picture {
    span: TimeSpan,
    bands: Vec<Band>,
}

impl Picture {
    fn prepare(trace: &Waiting, request: &Bands) -> Option<Self> {
        let answer = trace.wait_for(request)?;
        let starts = (request.ranks.start.0..).step_by(request.ranks_per_band as usize);
        let band = |(columns, start): (_, u32)| {
            let end = (start + request.ranks_per_band).min(request.ranks.end.0);
            Band::new(trace.catalog(), start..end, answer.span, columns)
        };
        Some(Self { span: answer.span, bands: answer.bands.into_iter().zip(starts).map(band).collect() })
    }
}

#[derive(Default)]
pub struct MergedRanks {
    picture: Latest<Bands, Picture>,
    mesh: RecycledMesh,
}

impl MergedRanks {
    /// Paints the last answer, stretched to the present window and ranks.
    pub(super) fn paint(&mut self, canvas: &Canvas, rows: &BandRows) {
        let request = Bands {
            window: canvas.scale.span,
            columns: ((rows.area.width() / NARROWEST_COLUMN) as u32).clamp(FEWEST_COLUMNS, BAND_COLUMNS),
            ranks: Rank(rows.ranks.start)..Rank(rows.ranks.end),
            ranks_per_band: rows.per_band,
        };
        let latest = canvas.trace.derive(&mut self.picture, &request, Picture::prepare);
        let Some((asked, picture)) = latest.last() else { return };
        let ys = |first: &Band, last: &Band| {
            Rangef::new(rows.y(first.ranks.start), rows.y(last.ranks.start + asked.ranks_per_band))
        };
        let (Some(first), Some(last)) = (picture.bands.first(), picture.bands.last()) else { return };

        let mesh = self.mesh.emptied(picture.bands.iter().map(|band| band.stretches.len()).sum());
        if canvas.trace.has_gaps {
            let all = Rect::from_x_y_ranges(canvas.scale.xs(picture.span), ys(first, last));
            mesh.add_colored_rect(all, canvas.palette.inset);
            calls::hatch(mesh, all, canvas.palette);
        }
        for band in &picture.bands {
            let ys = ys(band, band);
            for &(span, look) in &band.stretches {
                if let Some(colour) = look.colour(canvas.palette) {
                    mesh.add_colored_rect(Rect::from_x_y_ranges(canvas.scale.xs(span), ys), colour);
                }
            }
        }
        canvas.painter.add(self.mesh.shape());

        for run in picture.bands.chunk_by(|above, below| above.label == below.label) {
            let Some(text) = run[0].label else { continue };
            let rect = Rect::from_x_y_ranges(canvas.scale.screen, ys(&run[0], &run[run.len() - 1]));
            canvas.painter.extend(calls::label(
                canvas,
                rect,
                text,
                canvas.palette.weak,
                canvas.palette.inset,
            ));
        }
    }

    /// The ranks of each band that has an outlier in view.
    pub fn outliers(&self) -> impl Iterator<Item = Range<u32>> {
        let bands = self.picture.last().into_iter().flat_map(|(_, picture)| &picture.bands);
        bands.filter(|band| band.has_outlier).map(|band| band.ranks.clone())
    }

    /// The band at `y`, or one next to it with an outlier: a band is too thin to hit with ease.
    pub fn aimed_at(&self, rows: &BandRows, y: f32, time: Time) -> Range<u32> {
        let near = [0.0, -1.0, 1.0].map(|bands| rows.ranks_at(y + bands * rows.height()));
        let has_outlier =
            |ranks: &&Range<u32>| self.cell(ranks, time).is_some_and(|(_, look)| look.is_outlier());
        near.iter().find(has_outlier).unwrap_or(&near[0]).clone()
    }

    /// Nothing until the answer for just this band has come.
    pub fn cell(&self, ranks: &Range<u32>, time: Time) -> Option<(MpiShares, Look)> {
        let (_, picture) = self.picture.last()?;
        let band = picture.bands.iter().find(|band| band.ranks == *ranks)?;
        let &(_, look) = band.stretches.iter().find(|(span, _)| span.contains(time))?;
        let width = picture.span.length().0 / band.columns.len() as i64;
        Some((band.columns[((time - picture.span.start).0 / width) as usize], look))
    }
}

/// Frames the band that a click would zoom to.
pub fn outline_band(canvas: &Canvas, ys: Rangef) {
    let rect = Rect::from_x_y_ranges(canvas.scale.screen, ys);
    canvas.painter.rect_stroke(rect, 0, (1.0, canvas.palette.surface), StrokeKind::Outside);
}

pub fn outline_call(canvas: &Canvas, rows: &BandRows, call: Call) {
    let rank = canvas.trace.catalog.definitions[call.thread].rank.0;
    calls::frame(canvas, call, rows.ys(rank..rank + 1));
}
