//! What the tests of `convert` share: traces to convert, and their contents in a form that can be compared.

use std::collections::BTreeMap;

use serde_json::Value;
use traceanalyzer::model::*;
use traceanalyzer::query::*;

use crate::common::{Mpi, Scratch};

/// `run.stf`, recorded from one of `tests/programs`.
pub fn with_recording(program: &str, ranks: u32) -> Scratch {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, program, &["-g", "-pthread"]);
    scratch.record("run", Mpi::OpenMpi.launch(ranks).arg(program)).succeeded();
    scratch
}

/// Returns what it printed.
#[track_caller]
pub fn convert(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.traceanalyzer(&[&["convert"], arguments].concat()).succeeded().stdout
}

pub fn nanoseconds(seconds: &Value) -> i64 {
    (seconds.as_f64().unwrap() * 1e9).round() as i64
}

pub struct Contents {
    pub trace: Trace,
    pub messages: Vec<Message>,
    pub collectives: Vec<Vec<Participation>>,
}

impl Contents {
    pub fn of(scratch: &Scratch, name: &str) -> Self {
        let trace = Trace::open(&scratch.join(name), &Progress::default()).unwrap();
        let limit = u32::MAX;
        let messages = trace.ask(&ScopedArrows(LinksIn::whole(trace.catalog(), limit))).unwrap().items;
        let collectives =
            trace.ask(&ScopedCollectives(LinksIn::whole(trace.catalog(), limit))).unwrap().items;
        Self { trace, messages, collectives }
    }

    pub fn definitions(&self) -> &Definitions {
        &self.trace.catalog().definitions
    }

    /// By rank and name: calls, and self time. Gaps and the time between calls have no calls.
    pub fn functions(&self, window: TimeSpan) -> BTreeMap<(u32, String), (u64, i64)> {
        let rows = self
            .trace
            .ask(&FunctionProfile { window, ..FunctionProfile::whole(self.trace.catalog(), true) })
            .unwrap();
        let recorded = rows.iter().filter(|row| row.function != FunctionId::NOT_RECORDED);
        let name = |row: &FunctionTotals| self.definitions()[row.function].name.clone();
        recorded.map(|row| ((row.rank.unwrap().0, name(row)), (row.calls, row.self_time.0))).collect()
    }

    /// A window whose edges lie within a third and two thirds of the messages, and its arguments.
    pub fn middle(&self) -> (TimeSpan, [String; 2]) {
        let mut departures: Vec<_> =
            self.messages.iter().filter_map(|it| Some(it.departure()?.time)).collect();
        departures.sort();
        let [start, end] = [1, 2].map(|third| departures[third * departures.len() / 3] + Nanos(1));
        (TimeSpan::new(start, end), [format!("--from={}ns", start.0), format!("--to={}", end.seconds())])
    }

    /// Leaves out what an export of `window` should.
    pub fn narrow(&mut self, window: TimeSpan) {
        self.messages
            .retain(|it| it.departure().into_iter().chain(it.arrival()).all(|end| window.contains(end.time)));
        let is_in_it = |Participation { operation: Operation { posted, completed }, .. }: &Participation| {
            window.contains(posted.time) || (posted.time < window.start && window.start < completed.time)
        };
        self.collectives.retain(|members| members.iter().all(is_in_it));
    }
}
