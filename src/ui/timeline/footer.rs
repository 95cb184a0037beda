//! Beneath the rows: the legend, the problems, and a note on what is drawn.

use egui::{Align, Rect, RichText, Ui};

use crate::model::{Count, TimeClass, printable};
use crate::ui::export::Snapshot;
use crate::ui::focus::Focus;
use crate::ui::theme::{Shade, palette};
use crate::ui::widgets;

pub enum Drawn {
    Rows {
        /// What was left out, such as `1 in 8 messages`.
        thinned: Vec<String>,
        /// See [`TimelinePicture::sampled`](crate::query::TimelinePicture::sampled).
        sampled: bool,
    },
    Bands {
        per_band: u32,
        /// What is merged: `rank`.
        noun: &'static str,
    },
}

pub fn show(ui: &mut Ui, area: Rect, focus: &Focus, drawn: &Drawn) {
    let legend = widgets::within(ui, area, Align::Min, |ui| legend(ui, focus, drawn));
    widgets::within(ui, area.with_min_x(legend.right().min(area.right())), Align::Max, |ui| {
        let problems = &focus.trace.catalog.problems;
        if !problems.is_empty() {
            let text = RichText::new(format!("⚠ {}", Count(problems.len() as u64).of("problem")));
            ui.label(text.small().color(palette(ui).warning)).on_hover_ui(|ui| {
                for problem in problems {
                    ui.label(printable(&problem.message));
                }
            });
        }
        match drawn {
            Drawn::Rows { thinned, sampled } => {
                let notes = [
                    sampled.then(|| "User functions are named from a sample of each row".into()),
                    (!thinned.is_empty())
                        .then(|| format!("Drawing about {}; zoom in for all", thinned.join(" and "))),
                ];
                match Vec::from_iter(notes.into_iter().flatten()).join(" · ") {
                    note if !note.is_empty() => ui.small(note),
                    _ if Snapshot::is_being_taken(ui) => ui.response(),
                    _ => {
                        widgets::caption(ui, "Drag or scroll to zoom, Alt+drag to measure, click for details")
                    }
                }
            }
            Drawn::Bands { per_band: 1, noun } => {
                ui.small(format!("Each band is one {noun}; click one for calls and messages"))
            }
            Drawn::Bands { per_band, noun } => {
                ui.small(format!("Each band merges {per_band} {noun}s; click one, or drag, to zoom in"))
            }
        };
    });
}

fn legend(ui: &mut Ui, focus: &Focus, drawn: &Drawn) -> Rect {
    let palette = palette(ui);
    ui.spacing_mut().item_spacing.x = 5.0;
    let mut entry = |colour, name: &str| {
        widgets::swatch(ui, colour);
        widgets::caption(ui, name);
        ui.add_space(7.0);
    };
    match *drawn {
        Drawn::Rows { .. } => {
            for (class, name) in [
                (TimeClass::Useful, "User code"),
                (TimeClass::Mpi, "MPI"),
                (TimeClass::OpenMp, "OpenMP"),
                (TimeClass::Overhead, "Overhead"),
            ] {
                if focus.trace.has_functions_of(class) {
                    entry(
                        own_shade(focus, class).map_or(palette.class(class), |own| palette.shade(own)),
                        name,
                    );
                }
            }
        }
        Drawn::Bands { per_band, .. } => {
            entry(palette.class(TimeClass::Useful), "Outside MPI");
            entry(palette.class(TimeClass::Mpi), "MPI");
            if per_band > 1 {
                entry(palette.outlier_outside_mpi, "Outlier outside MPI");
                entry(palette.outlier_in_mpi, "Outlier in MPI");
            }
        }
    }
    ui.min_rect()
}

/// The colour that the user gave all of the class, by way of its groups.
fn own_shade(focus: &Focus, class: TimeClass) -> Option<Shade> {
    let groups = focus.scope.functions.groups.iter().filter(|group| group.class == class);
    let mut colours = groups.map(|group| focus.trace.own_colours().get(&group.name));
    let first = colours.next()??;
    colours.all(|other| other == Some(first)).then_some(Shade::Own(*first))
}
