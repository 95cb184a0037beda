//! Notices a program's own layer over MPI, which makes all call sites look alike.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Lookup, SkippedFrames, Trace};
use crate::index::PathTotals;
use crate::model::{SiteId, TimeClass};
use crate::source::{StackFrame, demangle};

/// The file or library that makes most MPI calls of the whole run on behalf of others, once these frames are skipped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FindWrapper(pub SkippedFrames);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wrapper {
    pub path: String,
    /// The MPI calls that it makes, and those of the whole run.
    pub calls: u64,
    pub all_calls: u64,
    pub remedy: WrapperRemedy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WrapperRemedy {
    /// Skipping it shows this many lines that call it.
    Skip { callers: u32 },
    /// The stacks end within it. This is the `VT_PCTRACE` to record with.
    RecordDeeper { frames: u32 },
}

/// The library or the file that a frame lies in.
type Home = fn(&StackFrame) -> Option<&str>;

/// The MPI calls with one stack.
struct Site {
    /// From the frame that stands for the call outwards; never empty.
    frames: Vec<StackFrame>,
    /// How many frames were recorded. Inlined ones cost nothing.
    depth: usize,
    calls: u64,
}

impl Lookup for FindWrapper {
    type Answer = Option<Wrapper>;

    fn answer(&self, trace: &Trace) -> Option<Wrapper> {
        let (Self(skipped), calls_by_site) = (self, mpi_calls_by_site(trace));
        let all_calls: u64 = calls_by_site.values().sum();
        let sites = calls_by_site.into_iter().filter_map(|(site, calls)| {
            let mut frames = trace.sources().stack(site);
            frames.drain(..skipped.caller(&frames));
            let depth = trace.catalog.definitions[site].frames.len();
            (!frames.is_empty()).then_some(Site { frames, depth, calls })
        });
        let sites: Vec<_> = sites.collect();
        // A library comes first, since a layer tends to have several files.
        let homes: [Home; 2] = [StackFrame::library, StackFrame::file];
        homes.into_iter().find_map(|home| {
            let mut by_home = BTreeMap::<Option<&str>, Vec<&Site>>::new();
            sites.iter().for_each(|site| by_home.entry(home(&site.frames[0])).or_default().push(site));
            let (path, own) = by_home.into_iter().find(|(_, own)| calls(own) * 2 > all_calls)?;
            // Further up from Python's binding there is only the interpreter.
            let path = path.filter(|path| !path.contains("/mpi4py/"))?;
            let remedy = remedy(&own, |frame| home(frame) == Some(path) || skipped.skips(frame))?;
            let mut mains =
                sites.iter().flat_map(|site| &site.frames).filter(|frame| is_main(frame)).peekable();
            let is_program = match (mains.peek(), remedy) {
                (None, WrapperRemedy::RecordDeeper { .. }) => may_define_main(trace, &own[0].frames[0], path),
                _ => mains.any(|main| home(main) == Some(path)),
            };
            (!is_program).then(|| Wrapper { path: path.into(), calls: calls(&own), all_calls, remedy })
        })
    }
}

fn mpi_calls_by_site(trace: &Trace) -> BTreeMap<SiteId, u64> {
    let mut totals = PathTotals::default();
    for calls in trace.catalog.ranks.iter().flatten().filter_map(|&thread| trace.index.calls(thread)) {
        calls.add_rows(0..calls.steps().count(), &mut totals);
    }
    let mut by_site = BTreeMap::new();
    for (path, _, calls) in totals.iter() {
        let path = trace.index.contents.paths[path];
        if trace.catalog.definitions[path.function].class == TimeClass::Mpi {
            *by_site.entry(path.site).or_default() += calls;
        }
    }
    by_site
}

fn calls(sites: &[&Site]) -> u64 {
    sites.iter().map(|site| site.calls).sum()
}

fn remedy(sites: &[&Site], is_inside: impl Fn(&StackFrame) -> bool) -> Option<WrapperRemedy> {
    let cut_short: Vec<_> = sites.iter().copied().filter(|site| site.frames.iter().all(&is_inside)).collect();
    if calls(&cut_short) * 2 > calls(sites) {
        let depth = cut_short.iter().map(|site| site.depth).max()?;
        let frames = [5, 15].into_iter().find(|&frames| frames as usize > depth)?;
        return Some(WrapperRemedy::RecordDeeper { frames });
    }
    // Skipping helps only if it tells apart calls that now share a line.
    let mut callers_of = BTreeMap::<_, BTreeSet<_>>::new();
    let line = |frame: &StackFrame| frame.location.clone().ok().map(|place| (place.file, place.line));
    for site in sites {
        let caller = site.frames.iter().filter(|frame| !is_inside(frame)).find_map(line);
        callers_of.entry(line(&site.frames[0])).or_default().extend(caller);
    }
    let callers = callers_of.values().flatten().collect::<BTreeSet<_>>().len() as u32;
    callers_of.values().any(|callers| callers.len() > 1).then_some(WrapperRemedy::Skip { callers })
}

fn is_main(frame: &StackFrame) -> bool {
    let name = demangle(frame.function.as_deref().unwrap_or_default());
    name == "main" || name == "main program" || name.ends_with("::main")
}

/// Where no stack reaches `main`, only its text tells a layer's file from a program that is one file.
fn may_define_main(trace: &Trace, frame: &StackFrame, path: &str) -> bool {
    frame.file() == Some(path)
        && trace.sources().file(frame, &[]).map_or(true, |file| file.text.lines().any(begins_main))
}

fn begins_main(line: &str) -> bool {
    let heads = line.split_once('(').and_then(|(head, _)| head.split_whitespace().last());
    heads == Some("main")
        || line.split_whitespace().next().is_some_and(|it| it.eq_ignore_ascii_case("program"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_told_by_its_text() {
        let starts = ["int main(int argc, char **argv)", "main ()", "fn main() {", "  PROGRAM solver"];
        assert!(starts.into_iter().all(begins_main));
        assert!(
            !["void domain(void)", "/* the main program */", "call remain(x)", ""]
                .into_iter()
                .any(begins_main)
        );
    }
}
