//! Turns the trace's numbers into our ids. A definition is registered when a record first uses it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::collectives::Pattern;
use super::extrae::{self, CALLER_LINES, CALLERS, Call, Meaning};
use super::labels::{Labels, file_and_line};
use crate::model::{
    Counter, CounterId, Frame, Function, FunctionId, Registry, Site, SiteId, SourceLine, TimeClass,
};
use crate::read::mpi_names::c_binding_name;

/// An event's type and value.
pub type Event = (u64, u64);

#[derive(Clone, Copy)]
pub enum Role {
    Call(Call),
    Detail,
    Counter(CounterId),
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Callee {
    pub function: FunctionId,
    pub class: TimeClass,
    /// Has a meaning for collectives only.
    pub pattern: Pattern,
}

#[derive(Clone, Copy)]
pub struct State {
    pub function: FunctionId,
    pub class: TimeClass,
    pub hides_calls: bool,
}

impl State {
    /// Time that no state record covers.
    pub const NONE: Self =
        Self { function: FunctionId::NOT_RECORDED, class: TimeClass::NotRecorded, hides_calls: false };
}

pub struct Lookup<'a> {
    registry: &'a Registry,
    labels: &'a Labels,
    roles: FxHashMap<u64, Role>,
    states: FxHashMap<u64, State>,
    callees: FxHashMap<Event, Callee>,
    stacks: FxHashMap<Vec<Event>, SiteId>,
    beginnings: FxHashMap<(Event, Event), SiteId>,
}

impl<'a> Lookup<'a> {
    pub fn new(registry: &'a Registry, labels: &'a Labels) -> Self {
        let (roles, states, callees, stacks, beginnings) = Default::default();
        Self { registry, labels, roles, states, callees, stacks, beginnings }
    }

    #[inline]
    pub fn role(&mut self, event_type: u64) -> Role {
        *self.roles.entry(event_type).or_insert_with(|| {
            let label = self.labels.event_type(event_type);
            match extrae::meaning(event_type, label) {
                Meaning::Call(call) => Role::Call(call),
                Meaning::Detail => Role::Detail,
                Meaning::Counter => Role::Counter(self.registry.counter(counter(event_type, label))),
                Meaning::Nothing => Role::Nothing,
            }
        })
    }

    pub fn state(&mut self, state: u64) -> State {
        *self.states.entry(state).or_insert_with(|| {
            let name =
                self.labels.state(state).map_or_else(|| extrae::usual_state_name(state), str::to_owned);
            let is = |other: &str| name.eq_ignore_ascii_case(other);
            if is("Running") {
                return State {
                    function: FunctionId::USER_CODE,
                    class: TimeClass::Useful,
                    hides_calls: false,
                };
            }
            let hides_calls = is(extrae::TRACING_DISABLED);
            let class = if hides_calls || is(Function::NOT_CREATED) {
                TimeClass::NotRecorded
            } else {
                TimeClass::Overhead
            };
            State { function: self.registry.function(&name, "State", class), class, hides_calls }
        })
    }

    pub fn callee(&mut self, call: Call, event @ (event_type, value): Event) -> Callee {
        *self.callees.entry(event).or_insert_with(|| {
            let label = self.labels.value(event_type, value);
            let openmp = |what: &str| (format!("OpenMP {what}"), "OpenMP", TimeClass::OpenMp);
            let (name, group, class) = match call {
                Call::Mpi => {
                    let name = label.map(|label| c_binding_name(label).unwrap_or_else(|| label.to_owned()));
                    (name.unwrap_or_else(|| extrae::usual_mpi_name(value)), "MPI", TimeClass::Mpi)
                }
                Call::OpenMpLock(what) if value == extrae::LOCK_RELEASE => openmp(&format!("{what} release")),
                Call::OpenMp(what) | Call::OpenMpLock(what) => openmp(what),
                Call::OpenMpConstruct => openmp(label.unwrap_or("construct")),
                Call::Function { .. } => {
                    let name = label.map_or_else(|| format!("Function {event_type}:{value}"), str::to_owned);
                    (name, "Application", TimeClass::Useful)
                }
            };
            Callee {
                function: self.registry.function(&name, group, class),
                class,
                pattern: Pattern::of(&name),
            }
        })
    }

    /// The site that events for callers and their lines describe.
    pub fn stack(&mut self, callers: &[Event]) -> SiteId {
        if let Some(&known) = self.stacks.get(callers) {
            return known;
        }
        let mut levels = BTreeMap::<u64, (Option<Event>, Option<Event>)>::new();
        for &event @ (event_type, _) in callers {
            match event_type.checked_sub(CALLER_LINES.start) {
                Some(level) => levels.entry(level).or_default().1 = Some(event),
                None => levels.entry(event_type - CALLERS.start).or_default().0 = Some(event),
            }
        }
        let mut frames: Vec<_> =
            levels.into_values().map(|(function, line)| source_line(self.labels, function, line)).collect();
        // An unknown inner frame stays, lest its caller be taken for the place of the call.
        while frames.pop_if(|outermost| *outermost == SourceLine::default()).is_some() {}
        let site = self.registry.site(Site { frames: frames.into_iter().map(Frame::Line).collect() });
        self.stacks.insert(callers.to_vec(), site);
        site
    }

    /// The site of one of the program's functions is where it begins.
    pub fn beginning(&mut self, function: Event, line: Event) -> SiteId {
        *self.beginnings.entry((function, line)).or_insert_with(|| {
            let line = source_line(self.labels, Some(function), Some(line));
            let frames = line.file.is_some().then_some(Frame::Line(line));
            self.registry.site(Site { frames: frames.into_iter().collect() })
        })
    }
}

fn source_line(labels: &Labels, function: Option<Event>, line: Option<Event>) -> SourceLine {
    let label = |(event_type, value): Event| labels.value(event_type, value);
    let function = function.and_then(label).filter(|name| !["Unresolved", "_NOT_Found"].contains(name));
    let (file, line) = line.and_then(label).and_then(file_and_line).unzip();
    SourceLine { function: function.map(str::to_owned), file: file.map(str::to_owned), line }
}

fn counter(event_type: u64, label: Option<&str>) -> Counter {
    let name = match label {
        // What follows the name of a hardware counter can run to several sentences.
        Some(label) if extrae::COUNTERS.contains(&event_type) => {
            label.split_once(" ([").or(label.split_once(" [")).map_or(label, |(name, _)| name).to_owned()
        }
        Some(label) => label.to_owned(),
        None => format!("Event {event_type}"),
    };
    let unit = if extrae::counts_anew(event_type) { Counter::COUNTS_ANEW } else { "" };
    Counter { name, unit: unit.to_owned() }
}
