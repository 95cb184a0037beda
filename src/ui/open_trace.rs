//! The window's handle on a trace: its catalog and names at hand, and everything else by asking.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use egui::Color32;

use super::theme::{Palette, Shade};
use super::worker::{Crashed, Job, Latest, Workers};
use crate::model::{FunctionId, ThreadId, TimeClass, printable};
use crate::query::{Catalog, Request, Trace};
use crate::source::demangle;

pub type Asked<R> = Latest<R, <R as Request>::Answer>;

#[derive(Clone)]
pub struct OpenTrace {
    pub catalog: Arc<Catalog>,
    pub workers: Workers,
    /// Whether recording was ever off. This and `classes` would take too long to find in each frame.
    pub has_gaps: bool,
    classes: [bool; TimeClass::ALL.len()],
    trace: Arc<Trace>,
    functions: Arc<[(String, Shade)]>,
    fault: Arc<OnceLock<String>>,
}

impl OpenTrace {
    /// Demangles every name, so it belongs on a worker.
    pub fn new(trace: Trace, workers: Workers) -> Self {
        let catalog = trace.catalog().clone();
        let functions = catalog.definitions.functions.iter();
        let functions = functions.map(|function| (readable(&function.name), Shade::of(function))).collect();
        let trace = Arc::new(trace);
        if trace.is_newly_indexed() {
            // Before the program is rebuilt, and without holding up the first picture.
            let trace = trace.clone();
            workers.start(move || crate::write::keep_new_sources(&trace));
        }
        let mut classes = [false; TimeClass::ALL.len()];
        catalog.definitions.functions.iter().for_each(|function| classes[function.class as usize] = true);
        Self {
            has_gaps: catalog.has_gaps(),
            classes,
            catalog,
            workers,
            trace,
            functions,
            fault: Arc::default(),
        }
    }

    pub fn has_functions_of(&self, class: TimeClass) -> bool {
        self.classes[class as usize]
    }

    pub fn name(&self, function: FunctionId) -> &str {
        &self.functions[function.index()].0
    }

    pub fn colour(&self, function: FunctionId, palette: &Palette) -> Color32 {
        palette.shade(self.functions[function.index()].1)
    }

    /// `Rank 3`, or `Rank 3, thread 1`.
    pub fn thread_name(&self, thread: ThreadId) -> String {
        let thread = &self.catalog.definitions[thread];
        match (thread.is_main(), thread.name.as_str()) {
            (true, _) => format!("Rank {}", thread.rank),
            (false, "") => format!("Rank {}, thread {}", thread.rank, thread.number),
            (false, name) => format!("Rank {}, {}", thread.rank, printable(name)),
        }
    }

    /// Why some request went unanswered.
    pub fn fault(&self) -> Option<&str> {
        self.fault.get().map(String::as_str)
    }

    pub fn ask<'a, R: Request>(&self, slot: &'a mut Asked<R>, request: &R) -> &'a Asked<R> {
        self.derive(slot, request, |trace, request| trace.wait_for(request))
    }

    pub fn ask_once<R: Request>(&self, request: R) -> Job<Option<R::Answer>> {
        let trace = self.clone();
        self.workers.start(move || trace.wait_for(&request))
    }

    /// Like [`Self::ask`], for answers that need more work before they can be painted.
    pub fn derive<'a, Q: Clone + PartialEq + Send + 'static, A: Send + 'static>(
        &self,
        slot: &'a mut Latest<Q, A>,
        question: &Q,
        work: fn(&Waiting, &Q) -> Option<A>,
    ) -> &'a Latest<Q, A> {
        let trace = Waiting(self.clone());
        slot.ask(&self.workers, question, move |question| work(&trace, question))
    }

    fn wait_for<R: Request>(&self, request: &R) -> Option<R::Answer> {
        let fault = match catch_unwind(AssertUnwindSafe(|| self.trace.ask(request))) {
            Ok(Ok(answer)) => return Some(answer),
            Ok(Err(damaged)) => damaged.to_string(),
            Err(_) => Crashed.to_string(),
        };
        self.fault.get_or_init(|| fault);
        None
    }
}

/// The trace as a worker sees it. Only workers are handed one, so only they can wait for an answer.
pub struct Waiting(OpenTrace);

impl Waiting {
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    pub fn wait_for<R: Request>(&self, request: &R) -> Option<R::Answer> {
        self.0.wait_for(request)
    }

    pub fn name(&self, function: FunctionId) -> &str {
        self.0.name(function)
    }
}

/// A recorded function name as people write it.
pub fn readable(name: &str) -> String {
    printable(&demangle(name)).into_owned()
}
