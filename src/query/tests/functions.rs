//! Every kind of function profile against one scan, which is told what rows a call counts for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;

use super::for_random_traces;
use super::generate::{Truth, rank_of};
use crate::model::*;
use crate::query::*;

/// A row's subject, after those of the rows above it.
type Chain = Vec<Subject>;
type Rows = BTreeMap<Chain, Totals>;

#[derive(Clone, Copy)]
struct Open {
    function: FunctionId,
    site: SiteId,
    start: Time,
}

struct Case<'a> {
    trace: &'a Trace,
    window: TimeSpan,
    scope: Arc<Scope>,
    counts_processes: bool,
    /// Thread, kept calls, time, and whether the last of the calls begins here.
    pieces: Vec<(ThreadId, Vec<Open>, Nanos, bool)>,
}

impl<'a> Case<'a> {
    fn new(trace: &'a Trace, truth: &Truth, random: &mut Rng) -> Self {
        let mut choices = truth.some_scope(trace, random).choices.clone();
        choices.skipped.paths.extend(random.bool().then(|| "layer".into()));
        let (window, scope) = (truth.some_window(random), Scope::new(trace.catalog(), choices).unwrap());
        let (mut pieces, mut seen) = (Vec::new(), BTreeSet::new());
        for stretch in truth.stretches.iter().filter(|it| scope.processes.of_thread(it.thread).is_some()) {
            let entered =
                stretch.stack.last().filter(|&&call| seen.insert(call)).map(|&call| &truth.calls[call]);
            let time = stretch.span.clip(window).length();
            if time == Nanos::ZERO && !window.contains(stretch.span.start) {
                continue;
            }
            let enters = entered.is_some_and(|call| {
                window.contains(call.span.start)
                    && scope.filter.keeps_call(call.function, rank_of(call.thread), call.span.start)
            });
            let start = trace.catalog().threads[stretch.thread.index()].unwrap().span.start;
            let root = Open { function: FunctionId::USER_CODE, site: SiteId::UNKNOWN, start };
            let open = truth.kept(stretch, &scope.filter).into_iter();
            let open = open.map(|it| {
                it.map_or(root, |it| Open { function: it.function, site: it.site, start: it.span.start })
            });
            pieces.push((stretch.thread, open.collect::<Vec<_>>(), time, enters));
        }
        pieces.retain(|(_, open, time, enters)| !open.is_empty() && (*enters || *time > Nanos::ZERO));
        Self { trace, window, scope, counts_processes: random.bool(), pieces }
    }

    /// `rows_of` gives the rows that the last of some open calls counts for.
    fn scan(&self, rows_of: impl Fn(ThreadId, &[Open]) -> Vec<Chain>) -> Rows {
        let (mut rows, mut processes) = (Rows::new(), BTreeSet::new());
        for &(thread, ref open, time, enters) in &self.pieces {
            let (last, rank) = (open[open.len() - 1], rank_of(thread));
            let is_tagged =
                self.scope.tag.as_ref().is_some_and(|it| it.keeps_call(last.function, rank, last.start));
            let own = rows_of(thread, open);
            for chain in
                (1..=open.len()).flat_map(|depth| rows_of(thread, &open[..depth])).collect::<BTreeSet<_>>()
            {
                let is_own = own.contains(&chain);
                if time == Nanos::ZERO && !is_own {
                    continue;
                }
                let is_new = processes.insert((chain.clone(), rank, self.group(thread)));
                let row = rows.entry(chain).or_default();
                row.total_time += time;
                row.processes += u32::from(is_new && self.counts_processes);
                if is_own {
                    row.calls += u64::from(enters);
                    row.self_time += time;
                    row.tagged_calls += u64::from(enters && is_tagged);
                    row.tagged_time += if is_tagged { time } else { Nanos::ZERO };
                }
            }
        }
        rows
    }

    fn group(&self, thread: ThreadId) -> Subject {
        Subject::Processes(self.scope.processes.of_thread(thread).unwrap())
    }

    /// As the chart names them, with neighbours in one collapsed group as one.
    fn shown(&self, open: &[Open]) -> Vec<ShownFunction> {
        let mut shown: Vec<_> = open.iter().map(|call| self.scope.functions.of(call.function)).collect();
        shown.dedup_by(|a, b| a == b && matches!(a, ShownFunction::Group(_)));
        shown
    }

    fn function(&self, open: &[Open]) -> Subject {
        Subject::Function(self.scope.functions.of(open[open.len() - 1].function))
    }

    fn flat(&self) -> Rows {
        without_idle_root(self.scan(|_, open| vec![vec![self.function(open)]]))
    }

    fn ask(&self, by: By) -> Profile {
        let (window, scope, counts_processes) = (self.window, self.scope.clone(), self.counts_processes);
        let profile = self.trace.ask(&Breakdown { window, scope, by, counts_processes }).unwrap();
        assert_eq!(profile.whole, self.pieces.iter().map(|piece| piece.2).sum());
        profile
    }

    /// Some of the top rows, and whether a row is among them.
    fn unfold(&self, rows: &Rows, random: &mut Rng) -> (Unfolded, BTreeSet<Subject>) {
        let (all, mut subjects) = (random.bool(), BTreeSet::new());
        let mut unfolded = if all { Unfolded::ALL } else { Unfolded::default() };
        for subject in rows.keys().map(|chain| chain[0]).collect::<BTreeSet<_>>() {
            let toggles = random.bool();
            if toggles {
                unfolded.toggle(RowKey::new(None, subject, &self.scope, &self.trace.catalog().definitions));
            }
            subjects.extend((all != toggles).then_some(subject));
        }
        (unfolded, subjects)
    }
}

fn without_idle_root(mut rows: Rows) -> Rows {
    let root = Subject::Function(ShownFunction::One(FunctionId::USER_CODE));
    rows.retain(|chain, totals| chain.last() != Some(&root) || totals.self_time > Nanos::ZERO);
    rows
}

fn chains(profile: &Profile) -> Vec<Chain> {
    let mut chains: Vec<Chain> = Vec::new();
    for row in &profile.rows {
        let above = row.parent.map_or(&[][..], |parent| &chains[parent as usize]);
        chains.push([above, &[row.subject]].concat());
    }
    chains
}

fn rows(profile: &Profile) -> Rows {
    let rows: Rows = chains(profile).into_iter().zip(profile.rows.iter().map(|row| row.totals)).collect();
    assert_eq!(rows.len(), profile.rows.len());
    rows
}

fn for_cases(check: impl Fn(&Case, &mut Rng)) {
    for_random_traces(|trace, truth, random| {
        (0..3).for_each(|_| check(&Case::new(trace, truth, random), random))
    });
}

#[test]
fn flat_profiles_and_load_balances_equal_a_scan() {
    for_cases(|case, random| {
        let flat = case.flat();
        assert_eq!(rows(&case.ask(By::Function)), flat);

        let cells = case.scan(|thread, open| vec![vec![case.group(thread), case.function(open)]]);
        let mut expected = case.scan(|thread, _| vec![vec![case.group(thread)]]);
        let groups: Vec<Subject> = expected.keys().map(|chain| chain[0]).collect();
        for (chain, totals) in &mut expected {
            totals.processes =
                cells.iter().filter(|it| it.0[0] == chain[0]).map(|it| it.1.processes).max().unwrap();
        }
        let (unfolded, open) = case.unfold(&cells, random);
        expected.extend(without_idle_root(cells.clone()).into_iter().filter(|it| open.contains(&it.0[0])));
        assert_eq!(rows(&case.ask(By::ProcessGroup(unfolded))), expected);

        let (unfolded, open) = case.unfold(&flat, random);
        let (balance, mut expected) = (case.ask(By::LoadBalance(unfolded)), flat);
        let cell = |group, function| cells.get(&vec![group, function]).copied().unwrap_or_default();
        for function in open {
            expected.extend(groups.iter().map(|&group| (vec![function, group], cell(group, function))));
        }
        assert_eq!(rows(&balance), expected);
        for row in balance.rows.iter().filter(|row| row.parent.is_none()) {
            let times = || groups.iter().map(|&group| cell(group, row.subject).self_time);
            let (least, most) = (times().min().unwrap(), times().max().unwrap());
            assert_eq!(row.spread, Some(Spread { groups: groups.len() as u32, least, most }));
        }
    });
}

#[test]
fn call_trees_and_graphs_equal_a_scan() {
    for_cases(|case, random| {
        let mut tree =
            case.scan(|_, open| vec![case.shown(open).into_iter().map(Subject::Function).collect()]);
        // Calls without length may be all that their callers have in the window.
        for chain in tree.keys().cloned().collect::<Vec<_>>() {
            (1..chain.len()).for_each(|depth| _ = tree.entry(chain[..depth].to_vec()).or_default());
        }
        assert_eq!(rows(&case.ask(By::CallTree)), tree);

        let chosen = random.bool().then(|| case.scope.functions.of(FunctionId(random.u32(2..8))));
        let costliest = case.flat().into_iter().min_by_key(|(_, it)| std::cmp::Reverse(it.self_time));
        let Some(centre) = chosen.or(costliest.and_then(|(chain, _)| chain[0].function())) else { return };
        let mut graph = case.scan(|_, open| {
            let mut shown = case.shown(open);
            let (own, caller) = (shown.pop().unwrap(), shown.pop());
            let subjects = [
                Some(Subject::Function(own)).filter(|_| own == centre),
                caller.map(Subject::Caller).filter(|_| own == centre),
                Some(Subject::Callee(own)).filter(|_| caller == Some(centre)),
            ];
            subjects.into_iter().flatten().map(|subject| vec![subject]).collect()
        });
        graph.entry(vec![Subject::Function(centre)]).or_default();
        assert_eq!(rows(&case.ask(By::CallGraph(chosen))), graph);
    });
}

#[test]
fn call_sites_and_lists_equal_a_scan() {
    for_cases(|case, random| {
        let skips_layer = !case.scope.choices.skipped.paths.is_empty();
        let at = |open: &[Open], subject: &dyn Fn(Open) -> Subject| {
            let call = Some(open[open.len() - 1]).filter(|call| call.function != FunctionId::USER_CODE);
            call.map(|call| vec![subject(call)]).into_iter().collect()
        };
        let line = |Open { function, site, .. }| {
            // Sites 1 and 3 share their line in the layer.
            let first = if site == SiteId(3) && !skips_layer { SiteId(1) } else { site };
            Subject::Site(case.scope.functions.of(function), first)
        };
        let profile = case.ask(By::CallSite);
        assert_eq!(rows(&profile), case.scan(|_, open| at(open, &line)));
        for (site, frame) in &profile.frames {
            let expected = if skips_layer { ("main.c", site.0) } else { ("layer.c", 1 + site.0 % 2) };
            assert_eq!(frame.location.as_ref().map(|it| (&it.file[..], it.line)), Ok(expected));
        }

        let (window, scope, one) = (case.window, &case.scope, ShownFunction::One);
        let sites = case.scan(|_, open| at(open, &|call| Subject::Site(one(call.function), call.site)));
        let expected = sites.into_iter().map(|(chain, it)| (chain[0], (it.calls, it.self_time)));
        let found = case.trace.ask(&SiteProfile { window, scope: scope.clone() }).unwrap();
        let found =
            found.iter().map(|it| (Subject::Site(one(it.function), it.site), (it.calls, it.self_time)));
        assert_eq!(BTreeMap::from_iter(found), expected.filter(|it| it.1 != (0, Nanos::ZERO)).collect());

        let per_rank = random.bool();
        let chain = |rank: Option<Rank>, function| {
            vec![
                Subject::Processes(ProcessGroupId(rank.unwrap_or_default().0)),
                Subject::Function(one(function)),
            ]
        };
        let list = case.scan(|thread, open| {
            vec![chain(per_rank.then(|| rank_of(thread)), open[open.len() - 1].function)]
        });
        let expected = without_idle_root(list)
            .into_iter()
            .map(|(chain, it)| (chain, (it.calls, it.self_time, it.total_time)));
        let found = case.trace.ask(&FunctionProfile { window, scope: scope.clone(), per_rank }).unwrap();
        assert!(found.is_sorted_by_key(|row| (row.rank, std::cmp::Reverse(row.self_time))));
        let found =
            found.iter().map(|it| (chain(it.rank, it.function), (it.calls, it.self_time, it.total_time)));
        assert_eq!(BTreeMap::from_iter(found), expected.collect());
    });
}

#[test]
fn matching_pairs_the_rows_that_read_the_same() {
    for_random_traces(|trace, truth, random| {
        for by in [By::Function, By::CallTree, By::LoadBalance(Unfolded::ALL), By::CallSite] {
            let definitions = &trace.catalog().definitions;
            let runs = [(); 2].map(|()| {
                let (window, scope) = (truth.some_window(random), truth.some_scope(trace, random));
                let request =
                    Breakdown { window, scope: scope.clone(), by: by.clone(), counts_processes: false };
                (trace.ask(&request).unwrap(), scope)
            });
            let names = runs.each_ref().map(|(profile, scope)| {
                let name = |subject| match subject {
                    Subject::Function(it) => scope.functions.name(it, definitions).to_owned(),
                    Subject::Site(it, site) => format!("{} {site:?}", scope.functions.name(it, definitions)),
                    other => format!("{other:?}"),
                };
                chains(profile)
                    .into_iter()
                    .map(|it| it.into_iter().map(name).collect())
                    .collect::<Vec<Vec<_>>>()
            });
            let mut expected = BTreeMap::<_, [Option<u32>; 2]>::new();
            for (side, names) in names.iter().enumerate() {
                names
                    .iter()
                    .zip(0..)
                    .for_each(|(name, row)| expected.entry(&name[..]).or_default()[side] = Some(row));
            }
            let [a, b] = runs.each_ref().map(|(profile, scope)| Run { profile, scope, definitions });
            let Matched(matched) = Matched::new(a, b);
            let name = |row: &MatchedRow| {
                &(0..2).find_map(|side| Some(&names[side][row.rows[side]? as usize])).unwrap()[..]
            };
            assert_eq!(matched.len(), expected.len());
            for row in &matched {
                assert_eq!(row.rows, expected[name(row)]);
                let above = row.parent.map_or(&[][..], |parent| name(&matched[parent as usize]));
                assert_eq!(above, name(row).split_last().unwrap().1);
            }
        }
    });
}
