//! Tells from the ranks' reports whether all of them were stuck at the same moment.
//!
//! A report may be old by the time that it is read, so having one from each rank proves nothing. The next may
//! have been on its way already. But the one after that was made later, and so was its rank's wait.

use std::collections::BTreeMap;
use std::time::Duration;

use trace_format::RankRecord;

struct Report {
    function: String,
    waited: Duration,
    number: u64,
}

pub struct Judge {
    ranks: u32,
    latest: BTreeMap<u32, Report>,
    /// From a moment at which there was a report from each rank: the shortest wait, and the reports' numbers.
    suspicion: Option<(Duration, Vec<u64>)>,
}

impl Judge {
    pub fn new(ranks: u32) -> Self {
        Self { ranks, latest: BTreeMap::new(), suspicion: None }
    }

    /// For how long all ranks were stuck, whenever there is new proof of that.
    pub fn hear(&mut self, news: impl IntoIterator<Item = (u32, RankRecord)>) -> Option<Duration> {
        for (rank, record) in news {
            let RankRecord::Stuck { function, waited_ns, number } = record else { continue };
            let earlier = self
                .latest
                .insert(rank, Report { function, waited: Duration::from_nanos(waited_ns), number });
            if earlier.is_none_or(|earlier| earlier.number + 1 != number) {
                self.suspicion = None;
            }
        }
        let reports = self.latest.values();
        let proven = self
            .suspicion
            .take_if(|(_, then)| reports.clone().zip(then).all(|(now, then)| now.number >= *then + 2));
        if self.suspicion.is_none() && reports.len() == self.ranks as usize {
            let shortest = reports.clone().map(|report| report.waited).min()?;
            self.suspicion = Some((shortest, reports.map(|report| report.number).collect()));
        }
        proven.map(|(waited, _)| waited)
    }

    /// Such as `rank 0 in MPI_Recv, rank 1 and 6 more in MPI_Barrier`.
    pub fn calls(&self) -> String {
        let mut ranks = BTreeMap::<&str, (u32, u32)>::new();
        for (&rank, report) in &self.latest {
            ranks.entry(&report.function).and_modify(|(_, more)| *more += 1).or_insert((rank, 0));
        }
        let mut ranks: Vec<_> = ranks.into_iter().collect();
        ranks.sort_by_key(|&(_, ranks)| ranks);
        let describe = |(function, (first, more))| match more {
            0 => format!("rank {first} in {function}"),
            _ => format!("rank {first} and {more} more in {function}"),
        };
        ranks.into_iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hear(judge: &mut Judge, reports: &[(u32, u64)]) -> Option<u64> {
        let report = |&(rank, number): &(u32, u64)| {
            let waited_ns = (10 + number) * 1_000_000_000;
            (rank, RankRecord::Stuck { function: "MPI_Recv".into(), waited_ns, number })
        };
        judge.hear(reports.iter().map(report)).map(|waited| waited.as_secs())
    }

    #[test]
    fn ranks_that_wait_in_turn_are_no_deadlock() {
        let judge = &mut Judge::new(2);
        for turn in 0..10 {
            for number in 0..5 {
                assert_eq!(hear(judge, &[(turn % 2, number)]), None);
            }
        }
    }

    #[test]
    fn two_more_reports_of_the_same_waits_are_proof() {
        let judge = &mut Judge::new(2);
        assert_eq!(hear(judge, &[(0, 7), (1, 3)]), None);
        assert_eq!(hear(judge, &[(0, 8), (0, 9), (1, 4)]), None);
        assert_eq!(hear(judge, &[(1, 5)]), Some(13));
        assert_eq!(judge.calls(), "rank 0 and 1 more in MPI_Recv");
    }
}
