//! What the filters say of one function, and its totals for `STATISTICS`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use trace_format::{Class, FunctionTotals, RankRecord, Ticks};

use super::Plan;
use crate::guest;
use crate::settings::{Depth, Settings};

static ALL: Mutex<Vec<&Treatment>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub struct Treatment {
    name: &'static str,
    group: &'static str,
    pub(super) class: Class,
    /// The numbers of the rules that name it, and of those that name it as a caller.
    rules: Vec<usize>,
    caller_in: Vec<usize>,
    calls: AtomicU64,
    self_ticks: AtomicU64,
    total_ticks: AtomicU64,
}

pub(super) struct Verdict {
    pub is_on: bool,
    pub depth: Option<Depth>,
    pub folds: Option<bool>,
}

impl Treatment {
    pub fn new(name: &'static str, group: &'static str, class: Class, settings: &Settings) -> &'static Self {
        let (whole_name, rules) = (format!("{group}:{name}"), &settings.rules);
        let is_caller = |&rule: &usize| rules[rule].caller.as_ref().is_some_and(|it| it.matches(&whole_name));
        let new = Box::leak(Box::new(Self {
            name,
            group,
            class,
            rules: (0..rules.len()).filter(|&rule| rules[rule].function.matches(&whole_name)).collect(),
            caller_in: (0..rules.len()).filter(is_caller).collect(),
            calls: 0.into(),
            self_ticks: 0.into(),
            total_ticks: 0.into(),
        }));
        guest::lock(&ALL).push(new);
        new
    }

    pub(super) fn verdict(&self, settings: &Settings, caller: Option<&Self>) -> Verdict {
        let mut verdict = Verdict { is_on: true, depth: None, folds: None };
        for number in &self.rules {
            let rule = &settings.rules[*number];
            if rule.caller.is_none() || caller.is_some_and(|caller| caller.caller_in.contains(number)) {
                verdict.is_on = rule.is_on.unwrap_or(verdict.is_on);
                verdict.depth = rule.depth.unwrap_or(verdict.depth);
                verdict.folds = rule.folds.or(verdict.folds);
            }
        }
        verdict
    }

    pub(super) fn add(&self, self_ticks: Ticks, total_ticks: Ticks) {
        self.calls.fetch_add(1, Relaxed);
        self.self_ticks.fetch_add(self_ticks, Relaxed);
        self.total_ticks.fetch_add(total_ticks, Relaxed);
    }
}

/// Of the calls that have ended, on all threads. There are none without `STATISTICS`.
pub fn totals(plan: &Plan) -> Vec<RankRecord> {
    // A process that is ending must not wait.
    let Ok(all) = ALL.try_lock() else { return Vec::new() };
    let ticks_per_ns = plan.ticks_per_ns();
    let nanos = |ticks: &AtomicU64| (ticks.load(Relaxed) as f64 / ticks_per_ns) as u64;
    let totals = all.iter().filter(|it| it.calls.load(Relaxed) > 0).map(|it| FunctionTotals {
        name: it.name.into(),
        group: it.group.into(),
        class: it.class,
        calls: it.calls.load(Relaxed),
        self_ns: nanos(&it.self_ticks),
        total_ns: nanos(&it.total_ticks),
    });
    totals.map(RankRecord::Totals).collect()
}
