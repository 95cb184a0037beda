//! The bands of the quantitative timeline: their order, names, colours and figures.

use egui::{Color32, Mesh, Rect};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::axis::Axis;
use super::legend::{Key, Mark, add_mesh};
use super::plot::Plot;
use crate::model::{FunctionId, Nanos, TimeClass};
use crate::query::{Layer, LayerOf, OccupancyPicture, Scope, ShownFunction};
use crate::ui::figures::short_name;
use crate::ui::open_trace::OpenTrace;
use crate::ui::theme::Palette;
use crate::write::Table;

const THINNED: &str = "Lesser functions are drawn as others of their kind. MPI’s share, and the figures under the \
                       pointer, are exact.";

/// From the bottom, where a band's height is easiest to read.
const CLASSES: [(TimeClass, &str); 5] = [
    (TimeClass::Mpi, "MPI"),
    (TimeClass::OpenMp, "OpenMP"),
    (TimeClass::Overhead, "overhead"),
    (TimeClass::Useful, "user code"),
    (TimeClass::NotRecorded, "unrecorded time"),
];

/// Bands go by their names, which hold across traces and groupings.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Arrangement {
    #[serde(deserialize_with = "super::names")]
    pub hidden: Vec<String>,
    /// Both from the bottom.
    #[serde(deserialize_with = "super::names")]
    bottom: Vec<String>,
    #[serde(deserialize_with = "super::names")]
    top: Vec<String>,
}

pub struct Band<'a> {
    pub layer: &'a Layer,
    pub name: String,
    pub is_hidden: bool,
}

impl Band<'_> {
    pub fn time(&self) -> Nanos {
        self.layer.times.iter().copied().sum()
    }
}

impl Arrangement {
    pub fn toggle(&mut self, name: &str) {
        match self.hidden.iter().position(|hidden| hidden == name) {
            Some(position) => drop(self.hidden.remove(position)),
            None => self.hidden.push(name.into()),
        }
    }

    pub fn move_to_end(&mut self, name: &str, is_top: bool) {
        self.top.retain(|other| other != name);
        self.bottom.retain(|other| other != name);
        if is_top { self.top.push(name.into()) } else { self.bottom.insert(0, name.into()) }
    }

    /// The functions that it names, and that therefore must not join a band of lesser ones.
    pub fn functions(&self, trace: &OpenTrace, scope: &Scope) -> Vec<ShownFunction> {
        let names: Vec<_> = self.hidden.iter().chain(&self.bottom).chain(&self.top).collect();
        if names.is_empty() {
            return Vec::new();
        }
        let functions = (0..trace.catalog.definitions.functions.len() as u32).map(FunctionId);
        let groups = (0..scope.functions.groups.len() as u32).map(ShownFunction::Group);
        let all = functions.map(ShownFunction::One).chain(groups);
        all.filter(|&it| names.iter().any(|name| **name == trace.shown_name(scope, it))).collect()
    }

    /// From the bottom.
    pub fn bands<'a>(
        &self,
        picture: &'a OccupancyPicture,
        trace: &OpenTrace,
        scope: &Scope,
    ) -> Vec<Band<'a>> {
        let place_of = |class| CLASSES.iter().position(|(known, _)| *known == class).expect("all are listed");
        let band = |layer: &'a Layer| {
            let name = match layer.of {
                LayerOf::Function(function) => trace.shown_name(scope, function).into(),
                LayerOf::Others(class) => format!("Other {}", CLASSES[place_of(class)].1),
            };
            Band { layer, is_hidden: self.hidden.contains(&name), name }
        };
        let mut bands: Vec<_> = picture.layers.iter().map(band).collect();
        bands.sort_by_key(|band| {
            let [bottom, top] =
                [&self.bottom, &self.top].map(|end| end.iter().position(|it| *it == band.name));
            (bottom.unwrap_or(usize::MAX), top, place_of(band.layer.class))
        });
        bands
    }
}

/// Those of the event timeline. Where bands would share one, all but the largest get a shade of it.
pub fn colours(bands: &[Band], trace: &OpenTrace, scope: &Scope, palette: &Palette) -> Vec<Color32> {
    let own = |band: &Band| match band.layer.of {
        LayerOf::Function(function) => trace.shown_colour(scope, function, palette),
        LayerOf::Others(class) => palette.class(class).lerp_to_gamma(palette.overhead, 0.6),
    };
    let size = |band: &Band| (band.time(), band.layer.of);
    let all: Vec<_> = bands.iter().map(|band| (own(band), size(band))).collect();
    let shaded = |&(colour, size): &(Color32, (Nanos, LayerOf))| {
        let larger = all.iter().filter(|other| other.0 == colour && other.1 > size).count();
        let towards = if larger % 2 == 1 { palette.text } else { palette.surface };
        colour.lerp_to_gamma(towards, 1.0 - 0.76_f32.powi(larger.div_ceil(2) as i32))
    };
    all.iter().map(shaded).collect()
}

/// The bands' keys come last.
pub fn keys(bands: &[(&Band, Color32)], is_thinned: bool) -> Vec<Key> {
    let has_tagged = bands.iter().flat_map(|(band, _)| &band.layer.tagged).any(|time| *time > Nanos::ZERO);
    let mut keys = Vec::from_iter(is_thinned.then(|| Key::new(Mark::Note(THINNED), "Thinned picture")));
    keys.extend(has_tagged.then(|| Key::new(Mark::Mesh, "Tagged")));
    keys.extend(bands.iter().map(|&(band, colour)| {
        Key::new(
            if band.is_hidden { Mark::Hidden(colour) } else { Mark::Fill(colour) },
            short_name(&band.name),
        )
    }));
    keys
}

/// The shown bands' numbers, each with the mean number of processes at its bottom, at the top of its tagged part,
/// and at its top.
pub fn stacked(picture: &OccupancyPicture, bands: &[Band], column: usize) -> Vec<(usize, [f64; 3])> {
    let (length, mut below) = (picture.spans[column].length(), Nanos::ZERO);
    let levels = |(number, Band { layer, .. }): (usize, &Band)| {
        let levels = [below, below + layer.tagged[column], below + layer.times[column]];
        below = levels[2];
        (number, levels.map(|time| time.share_of(length)))
    };
    bands.iter().enumerate().filter(|(_, band)| !band.is_hidden).map(levels).collect()
}

pub fn paint(plot: &Plot, axis: &Axis, picture: &OccupancyPicture, bands: &[Band], colours: &[Color32]) {
    // By band, its rectangles and those of its tagged part. Neighbours of one height are joined.
    let mut areas = vec![[Vec::<Rect>::new(), Vec::new()]; bands.len()];
    for (column, &span) in picture.spans.iter().enumerate() {
        let [left, right] = [span.start, span.end].map(|time| plot.snap(plot.scale.x(time)));
        for (number, levels) in stacked(picture, bands, column) {
            let [bottom, tagged, top] = levels.map(|level| plot.snap(axis.y(level)));
            for (rects, top) in areas[number].iter_mut().zip([top, tagged]) {
                let rect = Rect::from_x_y_ranges(left..=right, top..=bottom);
                match rects.last_mut() {
                    Some(last) if last.right() == left && last.y_range() == rect.y_range() => {
                        last.max.x = right
                    }
                    _ if rect.is_positive() => rects.push(rect),
                    _ => {}
                }
            }
        }
    }
    let mut mesh = Mesh::default();
    for ([whole, tagged], &colour) in areas.into_iter().zip(colours) {
        whole.into_iter().for_each(|rect| mesh.add_colored_rect(rect, colour));
        tagged.into_iter().for_each(|rect| add_mesh(&mut mesh, rect, plot.palette.message));
    }
    plot.painter.add(mesh);
}

/// A row for each column. Of a thinned picture only the classes' figures are exact, so it gives those.
pub fn table(picture: &OccupancyPicture, bands: &[Band], with_tagged: bool) -> Table {
    let series: Vec<(String, Vec<&Layer>)> = if picture.thinned {
        let of_class = |class| picture.layers.iter().filter(|layer| layer.class == class).collect();
        CLASSES.iter().map(|&(class, name)| (format!("All {name}"), of_class(class))).collect()
    } else {
        bands
            .iter()
            .filter(|band| !band.is_hidden)
            .map(|band| (band.name.clone(), vec![band.layer]))
            .collect()
    };
    let mut columns = vec!["start_s".to_owned(), "end_s".to_owned()];
    for (name, _) in &series {
        columns.push(name.clone());
        columns.extend(with_tagged.then(|| format!("{name} (tagged)")));
    }
    let rows = picture.spans.iter().enumerate().map(|(column, span)| {
        let mut row = vec![json!(span.start.seconds()), json!(span.end.seconds())];
        for (_, layers) in &series {
            let mean = |part: fn(&Layer) -> &[Nanos]| {
                json!(layers.iter().map(|layer| part(layer)[column]).sum::<Nanos>().share_of(span.length()))
            };
            row.push(mean(|layer| &layer.times));
            row.extend(with_tagged.then(|| mean(|layer| &layer.tagged)));
        }
        row
    });
    Table::new(&columns, rows)
}
