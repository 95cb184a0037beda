//! Numbers the nodes for `CLUSTER`, in the order of their lowest ranks, from the starts in the trace.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use trace_format::RankRecord;

use super::{Listener, meeting};

/// A rank that has said nothing by then lacks the collector.
const PATIENCE: Duration = Duration::from_secs(20);

/// The number of `host`. `None` unless all ranks up to its first have been heard.
fn number(hosts: &BTreeMap<u32, String>, host: &str) -> Option<u32> {
    let mut earlier = BTreeSet::new();
    for rank in 0.. {
        match hosts.get(&rank)? {
            found if found == host => break,
            other => earlier.insert(other),
        };
    }
    Some(earlier.len() as u32)
}

/// This rank's start must have been written.
pub fn await_number(mut listener: Listener, host: &str) -> Option<u32> {
    let (start, mut hosts) = (Instant::now(), BTreeMap::new());
    loop {
        for (rank, record) in listener.oldest_news() {
            if let RankRecord::Start(start) = record {
                hosts.insert(rank, start.host);
            }
        }
        let number = number(&hosts, host);
        if number.is_some() || start.elapsed() > PATIENCE {
            return number;
        }
        meeting::pause(start);
    }
}
