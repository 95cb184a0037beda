//! The cells of one run, or of two that are compared.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::model::TimeSpan;
use crate::query::{
    Catalog, Headings, Matrix, MatrixAxis, MatrixLine, Scope, Traffic, TrafficDetail, TrafficFigures,
    TrafficGrouping, TrafficProfile,
};
use crate::ui::charts::Versus;
use crate::ui::focus::Focus;
use crate::ui::open_trace::{OpenTrace, Waiting};

/// A [`MatrixAxis`] before its headings are made, which takes too long for the thread that paints.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub by: TrafficGrouping,
    pub keys: RangeInclusive<u64>,
    pub most: u32,
    pub keeps_empty: bool,
}

impl Wanted {
    pub fn whole(by: TrafficGrouping) -> Self {
        Self { by, keys: 0..=u64::MAX, most: u32::MAX, keeps_empty: false }
    }
}

#[derive(Clone, PartialEq)]
pub struct Question {
    traffic: Traffic,
    axes: [Wanted; 2],
    detail: TrafficDetail,
    runs: Vec<(OpenTrace, TimeSpan, Arc<Scope>)>,
}

impl Question {
    pub fn new(
        traffic: Traffic,
        axes: [Wanted; 2],
        detail: TrafficDetail,
        focus: &Focus,
        versus: Option<Versus>,
    ) -> Self {
        let runs = [focus].into_iter().chain(versus.map(|versus| versus.other));
        let runs = runs.map(|run| (run.trace.clone(), run.window.for_totals(), run.scope.clone())).collect();
        Self { traffic, axes, detail, runs }
    }
}

/// What a cell holds in run A and in run B.
pub type Both<'a> = [Option<&'a TrafficFigures>; 2];

pub struct Counts {
    pub traffic: Traffic,
    requests: Vec<(Arc<Catalog>, TrafficProfile)>,
    /// With the same rows and columns.
    pub runs: Vec<Matrix>,
}

impl Counts {
    pub fn ask(trace: &Waiting, question: &Question) -> Option<Arc<Self>> {
        let Question { traffic, detail, .. } = *question;
        let all: Vec<_> = question.runs.iter().map(|(trace, _, scope)| (&*trace.catalog, &**scope)).collect();
        let axes = question.axes.clone().map(|Wanted { by, keys, most, keeps_empty }| MatrixAxis {
            headings: Arc::new(Headings::new(by, &all)),
            keys,
            most,
            keeps_empty,
        });
        let request = |(_, window, scope): &(OpenTrace, TimeSpan, Arc<Scope>)| TrafficProfile {
            traffic,
            window: *window,
            scope: scope.clone(),
            axes: axes.clone(),
            detail,
        };
        let runs = question.runs.iter().map(|run| trace.beside(&run.0).wait_for(&request(run)));
        let runs = <[Matrix; 2]>::try_from(runs.collect::<Option<Vec<_>>>()?)
            .map_or_else(|alone| alone, |both| Matrix::align(both).into());
        let requests = question.runs.iter().map(|run| (run.0.catalog.clone(), request(run))).collect();
        Some(Arc::new(Self { traffic, requests, runs }))
    }

    pub fn headings(&self, axis: usize) -> &Headings {
        &self.requests[0].1.axes[axis].headings
    }

    pub fn lines(&self, axis: usize) -> &[MatrixLine] {
        &self.runs[0].axes[axis].lines
    }

    pub fn cell(&self, at: [usize; 2]) -> Both<'_> {
        [0, 1].map(|run| self.runs.get(run)?.get(at.map(|position| position as u32)))
    }

    /// Highlights the events in these lines on the timeline, or ends that if they are highlighted already.
    /// `seen` is what they hold in the runs that are shown.
    pub fn toggle_highlight(&self, lines: [MatrixLine; 2], seen: Both, focus: &mut Focus) {
        // One expression serves both runs, so it is written for the one that has the events, or more ranks.
        let runs = self.requests.iter().zip(seen).rev();
        let fittest = runs.max_by_key(|((catalog, _), seen)| (seen.is_some(), catalog.ranks.len()));
        let ((catalog, request), _) = fittest.expect("there is a run");
        let expression = request.expression(catalog, lines);
        focus.choose(|it| it.highlight = if it.highlight == expression { String::new() } else { expression });
    }

    pub fn nothing(&self) -> &'static str {
        match self.traffic {
            Traffic::Messages => "No messages here",
            Traffic::Collectives => "No collective operations here",
        }
    }
}
