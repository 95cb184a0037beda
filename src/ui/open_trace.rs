//! The window's handle on a trace: its catalog and names at hand, and everything else by asking.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use egui::Color32;

use super::backend::Backend;
use super::theme::{OwnColours, Palette, Shade};
use super::worker::{Attempt, Crashed, Job, Latest, Workers};
use crate::model::{Function, FunctionId, Progress, ThreadId, TimeClass, printable};
use crate::query::{Catalog, Request, Scope, ShownFunction, Trace};
use crate::remote::{Failure, Question, Size};
use crate::source::demangle;

pub type Asked<R> = Latest<R, <R as Request>::Answer>;

#[derive(Clone)]
pub struct OpenTrace {
    pub catalog: Arc<Catalog>,
    pub workers: Workers,
    /// Whether recording was ever off. This and `classes` would take too long to find in each frame.
    pub has_gaps: bool,
    classes: [bool; TimeClass::ALL.len()],
    trace: Arc<Backend>,
    names: Arc<[String]>,
    shades: Arc<[Shade]>,
    own_colours: Arc<OwnColours>,
    fault: Arc<OnceLock<String>>,
}

impl OpenTrace {
    /// Demangles every name, so it belongs on a worker.
    pub fn new(trace: Backend, workers: Workers) -> Self {
        let workers = workers.with_own_scans();
        let catalog = trace.catalog().clone();
        let functions = &catalog.definitions.functions;
        let names = functions.iter().map(|function| readable(&function.name)).collect();
        let shades = functions.iter().map(Shade::of).collect();
        let trace = Arc::new(trace);
        if trace.local().is_some_and(Trace::is_newly_indexed) {
            // Before the program is rebuilt, and without holding up the first picture.
            let trace = trace.clone();
            workers.start(move || trace.local().map(crate::write::keep_new_sources));
        }
        let mut classes = [false; TimeClass::ALL.len()];
        catalog.definitions.functions.iter().for_each(|function| classes[function.class as usize] = true);
        Self {
            has_gaps: catalog.has_gaps(),
            classes,
            catalog,
            workers,
            trace,
            names,
            shades,
            own_colours: Arc::default(),
            fault: Arc::default(),
        }
    }

    pub fn has_functions_of(&self, class: TimeClass) -> bool {
        self.classes[class as usize]
    }

    pub fn name(&self, function: FunctionId) -> &str {
        &self.names[function.index()]
    }

    pub fn shown_name<'a>(&'a self, scope: &'a Scope, shown: ShownFunction) -> Cow<'a, str> {
        match shown {
            ShownFunction::One(FunctionId::NOT_RECORDED) => "Not recorded".into(),
            ShownFunction::One(function) => self.name(function).into(),
            group => printable(scope.functions.name(group, &self.catalog.definitions)),
        }
    }

    #[inline]
    pub fn shown_colour(&self, scope: &Scope, shown: ShownFunction, palette: &Palette) -> Color32 {
        match shown {
            ShownFunction::One(function) => self.colour(function, palette),
            ShownFunction::Group(position) => {
                let group = &scope.functions.groups[position as usize];
                let own = self.own_colours.get(&group.name).copied();
                own.map_or_else(|| palette.class(group.class), |own| palette.shade(Shade::Own(own)))
            }
        }
    }

    /// A function takes the colour that the user gave it, or else the one that they gave its group.
    pub fn recolour(&mut self, colours: &OwnColours, scope: &Scope) {
        let shade = |(function, id): (&Function, u32)| {
            let group = scope.functions.group(ShownFunction::One(FunctionId(id)));
            let own = colours.get(self.name(FunctionId(id))).or_else(|| colours.get(&group?.name));
            own.map_or_else(|| Shade::of(function), |&own| Shade::Own(own))
        };
        if !(colours.is_empty() && self.own_colours.is_empty()) {
            self.shades = self.catalog.definitions.functions.iter().zip(0..).map(shade).collect();
            self.own_colours = Arc::new(colours.clone());
        }
    }

    pub fn own_colours(&self) -> &OwnColours {
        &self.own_colours
    }

    pub fn colour(&self, function: FunctionId, palette: &Palette) -> Color32 {
        palette.shade(self.shades[function.index()])
    }

    /// `Rank 3`, or `Rank 3, thread 1`.
    pub fn thread_name(&self, thread: ThreadId) -> String {
        self.catalog.definitions.thread_name(thread)
    }

    pub fn is_remote(&self) -> bool {
        self.trace.local().is_none()
    }

    /// See [`RemoteTrace::share_among`](crate::remote::RemoteTrace::share_among).
    pub fn share_link_among(&self, budgets: usize) {
        if let Backend::Remote(trace) = &*self.trace {
            trace.share_among(budgets);
        }
    }

    /// Why some request went unanswered.
    pub fn fault(&self) -> Option<&str> {
        self.fault.get().map(String::as_str)
    }

    pub fn ask<'a, R: Question>(&self, slot: &'a mut Asked<R>, request: &R) -> &'a Asked<R> {
        self.derive(slot, request, |trace, request| trace.wait_for(request))
    }

    /// Dropping the search cancels it.
    pub fn ask_once<R: Question>(&self, request: R) -> Search<R::Answer> {
        let progress = self.workers.scans.add();
        let trace = Waiting(
            self.clone(),
            Attempt { progress: progress.clone(), size: Size::Any, scans: self.workers.scans.clone() },
        );
        Search { job: self.workers.start(move || trace.wait_for(&request)), progress }
    }

    /// Like [`Self::ask`], for answers that need more work before they can be painted.
    pub fn derive<'a, Q: Clone + PartialEq + Send + 'static, A: Send + 'static>(
        &self,
        slot: &'a mut Latest<Q, A>,
        question: &Q,
        work: fn(&Waiting, &Q) -> Option<A>,
    ) -> &'a Latest<Q, A> {
        let trace = self.clone();
        slot.ask(&self.workers, question, move |question, attempt| work(&Waiting(trace, attempt), question))
    }
}

/// A question that is asked once.
pub struct Search<A> {
    job: Job<Option<A>>,
    progress: Arc<Progress>,
}

impl<A> Search<A> {
    /// `Some(None)` if it failed or was cancelled.
    pub fn finished(&self) -> Option<Option<A>> {
        Some(self.job.finished()?.ok().flatten())
    }
}

impl<A> Drop for Search<A> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

/// The trace as a worker sees it. Only workers are handed one, so only they can wait for an answer.
pub struct Waiting(OpenTrace, Attempt);

impl Waiting {
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    pub fn wait_for<R: Question>(&self, request: &R) -> Option<R::Answer> {
        let (Attempt { progress, size, scans }, workers) = (&self.1, &self.0.workers);
        let ask = || self.0.trace.ask(request, *size, &workers.pools, progress);
        let fault = match catch_unwind(AssertUnwindSafe(ask)) {
            Ok(Ok(answer)) => return Some(answer),
            Ok(Err(Failure::Cancelled)) => return None,
            Ok(Err(Failure::TooLarge(bytes))) => {
                scans.hold_back(progress, bytes);
                return None;
            }
            Ok(Err(Failure::Fault(fault))) => fault,
            Err(_) => Crashed.to_string(),
        };
        self.0.fault.get_or_init(|| fault);
        None
    }

    /// The same job's view of the trace that this one is compared with.
    pub fn beside(&self, other: &OpenTrace) -> Self {
        Self(other.clone(), self.1.clone())
    }
}

impl std::ops::Deref for Waiting {
    type Target = OpenTrace;

    fn deref(&self) -> &OpenTrace {
        &self.0
    }
}

/// The same opening of a trace, in the same colours; so that a question can name a trace.
impl PartialEq for OpenTrace {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.trace, &other.trace) && self.own_colours == other.own_colours
    }
}

/// A recorded function name as people write it.
pub fn readable(name: &str) -> String {
    printable(&demangle(name)).into_owned()
}
