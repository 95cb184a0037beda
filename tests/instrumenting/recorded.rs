//! A trace as a list of whole calls.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use traceanalyzer::model::*;
use traceanalyzer::source::Sources;

use crate::common::Scratch;
use crate::whole::Whole;

pub struct Call {
    /// Its number in the rank.
    pub thread: u32,
    /// From the outermost function to this one.
    pub path: Vec<String>,
    pub span: TimeSpan,
    site: SiteId,
}

pub struct Recorded {
    pub definitions: Arc<Definitions>,
    /// In the order of entering on each thread.
    pub calls: Vec<Call>,
    pub samples: Vec<Sample>,
    sources: Sources,
}

impl Recorded {
    /// Of a trace without problems.
    #[track_caller]
    pub fn sound(scratch: &Scratch, trace: &str) -> Self {
        assert_eq!(scratch.json(&["summary", trace])["problems"], serde_json::json!([]));
        Self::read(scratch, trace).unwrap()
    }

    pub fn read(scratch: &Scratch, trace: &str) -> Option<Self> {
        let Whole { definitions, events, .. } = Whole::try_of(&scratch.join(trace)).ok()?;
        let (mut calls, mut stacks) = (Vec::<Call>::new(), HashMap::<_, Vec<usize>>::new());
        for CallEvent { time, thread, change } in events.calls {
            let open = stacks.entry(thread).or_default();
            match change {
                CallChange::Enter(function, site) => {
                    let mut path = open.last().map(|&outer| calls[outer].path.clone()).unwrap_or_default();
                    path.push(definitions[function].name.clone());
                    open.push(calls.len());
                    let span = TimeSpan::new(time, TimeSpan::ALL.end);
                    calls.push(Call { thread: definitions[thread].number, path, span, site });
                }
                CallChange::Leave(_) => calls[open.pop().unwrap()].span.end = time,
                _ => {}
            }
        }
        let definitions = Arc::new(definitions);
        let sources = Sources::new(&scratch.join(trace), definitions.clone(), KeptSources::default());
        Some(Self { definitions, calls, samples: events.samples, sources })
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(move |call| call.path.last().unwrap() == name)
    }

    /// How often the function was called from each line; 0 stands for none.
    pub fn lines(&self, name: &str) -> BTreeMap<u32, usize> {
        let mut lines = BTreeMap::new();
        for call in self.named(name) {
            let location =
                self.sources.stack(call.site).into_iter().next().and_then(|frame| frame.location.ok());
            *lines.entry(location.map_or(0, |location| location.line)).or_default() += 1;
        }
        lines
    }

    /// Name, unit and value of each sample.
    pub fn values(&self) -> Vec<(&str, &str, f64)> {
        let describe = |sample: &Sample| {
            let Counter { name, unit } = &self.definitions[sample.counter];
            (&**name, &**unit, sample.value)
        };
        self.samples.iter().map(describe).collect()
    }
}
