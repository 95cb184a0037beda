//! Says in plain sentences what the costliest causes are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::causes::Cause;
use super::roles::Role;
use super::wording::{Wording, capital};
use crate::model::{FunctionId, Nanos, Rank, SiteId, ThreadId, TimeClass, TimeSpan, name_ranks};

/// A cause of less than this share of the total time is no finding.
const LEAST_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    /// It only costs time.
    Performance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub thread: ThreadId,
    pub span: TimeSpan,
    pub site: SiteId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Intel's name in capitals, where it has one.
    pub check: String,
    pub severity: Severity,
    /// Whole sentences, fit to print.
    pub message: String,
    pub cost: Option<Nanos>,
    pub place: Option<Place>,
}

/// `causes` come costliest first, and so do the findings. `total` is the time of all ranks.
pub(super) fn of_causes(causes: &[Cause], total: Nanos, wording: &Wording) -> Vec<Finding> {
    let (mut lines, mut by_line) = (BTreeMap::new(), BTreeMap::<_, BTreeMap<Rank, Cause>>::new());
    // Finding a line takes a while, and the many causes that cost next to nothing make no finding.
    for cause in causes
        .iter()
        .take_while(|cause| cause.cost().share_of(total) * causes.len() as f64 >= LEAST_SHARE / 100.0)
    {
        let line = lines
            .entry(cause.phase.site)
            .or_insert_with(|| wording.location(cause.phase.site).map(|it| (it.file, it.line)));
        let ranks =
            by_line.entry((cause.phase.function, cause.phase.before, line.clone().ok_or(cause.phase.site)));
        // A line may be reached in several ways, and by several threads.
        let (rank, cause) = (wording.run.definitions[cause.thread].rank, cause.for_main_threads());
        ranks.or_default().entry(rank).and_modify(|known| known.absorb(cause)).or_insert(cause);
    }
    let finding = |ranks: &BTreeMap<Rank, Cause>| {
        let mut causes: Vec<_> = ranks.values().collect();
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.cost()));
        of_line(&causes, total, wording)
    };
    let mut findings: Vec<_> = by_line.values().filter_map(finding).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.cost));
    findings
}

/// `causes` has one for each rank, the costliest first.
fn of_line(causes: &[&Cause], total: Nanos, wording: &Wording) -> Option<Finding> {
    let (run, phase, all) =
        (wording.run, causes[0].phase, causes.iter().map(|cause| cause.cost()).sum::<Nanos>());
    let (class, role) = (run.definitions[phase.function].class, run.roles[phase.function.index()]);
    if all.share_of(total) < LEAST_SHARE
        || class == TimeClass::NotRecorded
        || matches!(role, Role::Init | Role::Finalize)
    {
        return None;
    }
    let rank_of = |cause: &&Cause| run.definitions[cause.thread].rank;
    let waiting = |cost: Nanos, whom: &str| {
        format!("others wait {cost}{whom}, {:.0} % of total time", 100.0 * cost.share_of(total))
    };
    let (first, call) = (rank_of(&causes[0]), wording.call_at(phase.function, phase.site));
    let mut shown = causes[0];
    let (check, cost, message) = if class == TimeClass::Mpi {
        let chained: f64 = causes.iter().map(|cause| cause.chained).sum();
        let spread: f64 = causes.iter().map(|cause| cause.indirect).sum();
        if causes.len() >= 3 && chained.min(spread) >= all.0 as f64 / 4.0 {
            // The head of the chain is the one whose delays spread furthest.
            let spreading = |cause: &&&Cause| (1e3 * cause.indirect / cause.direct) as u64;
            let large =
                causes.iter().take_while(|cause| cause.cost().0.saturating_mul(4) >= causes[0].cost().0);
            shown = large.max_by_key(spreading).unwrap_or(&shown);
            let first = rank_of(&shown);
            let message = format!(
                "The ranks take turns in {call}, from rank {first} on, each held up by the one before; {}.",
                waiting(all, "")
            );
            ("serialised", all, message)
        } else {
            (
                "slow_transfer",
                all,
                format!("Moving data in {call} makes ranks late, rank {first} most; {}.", waiting(all, "")),
            )
        }
    } else {
        let place = match phase.before {
            None if phase.function == FunctionId::USER_CODE => "at the end".into(),
            None => format!("in {call}"),
            Some(next) if phase.function == FunctionId::USER_CODE => {
                format!("before {}", wording.line(phase.site).unwrap_or_else(|| wording.name(next)))
            }
            Some(next) => {
                format!("in {} before {}", wording.name(phase.function), wording.call_at(next, phase.site))
            }
        };
        let culprits = culprits(causes, all);
        let (cost, ranks): (Nanos, Vec<Rank>) =
            (culprits.iter().map(|it| it.cost()).sum(), culprits.iter().map(rank_of).collect());
        if 2 * culprits.len() > run.definitions.rank_count().max(2) as usize {
            (
                "varying_load",
                all,
                format!(
                    "The ranks' time {place} varies, so that now one is late and now another; {}.",
                    waiting(all, "")
                ),
            )
        } else {
            let [own, others] =
                [0, 1].map(|side| culprits.iter().map(|cause| cause.times[side]).sum::<f64>());
            let (ending, whom) = if ranks.len() == 1 { ("s", " for it") } else { ("", " for them") };
            let verb = if class == TimeClass::Overhead { "take" } else { "compute" };
            let how = match own / others {
                ..1.1 => format!("{:.0} % longer than the others", 100.0 * (own / others - 1.0).max(0.01)),
                ratio @ ..9.95 => format!("{ratio:.1} times as long as the others"),
                ratio @ ..100.0 => format!("{ratio:.0} times as long as the others"),
                _ => "far longer than the others".into(),
            };
            (
                "imbalance",
                cost,
                format!(
                    "{} {verb}{ending} {how} {place}; {}.",
                    capital(&name_ranks(ranks)),
                    waiting(cost, whom)
                ),
            )
        }
    };
    let place = Place { thread: shown.thread, span: shown.worst.0, site: phase.site };
    Some(Finding {
        check: check.into(),
        severity: Severity::Performance,
        message,
        cost: Some(cost),
        place: Some(place),
    })
}

/// The fewest causes that make up four fifths of `all`, and those that cost about as much as the last of them.
fn culprits<'a>(causes: &'a [&'a Cause], all: Nanos) -> &'a [&'a Cause] {
    let mut sum = Nanos::ZERO;
    let last = causes.iter().find(|cause| {
        sum += cause.cost();
        sum.share_of(all) >= 0.8
    });
    let least = last.map_or(0, |last| last.cost().0 / 2);
    &causes[..causes.partition_point(|cause| cause.cost().0 >= least)]
}
