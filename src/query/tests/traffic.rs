use std::collections::BTreeMap;

use super::for_random_traces;
use crate::model::*;
use crate::query::*;

#[test]
fn message_and_collective_profiles_equal_a_scan() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..20 {
            let window = truth.some_window(random);
            let mut expected = BTreeMap::<_, (u64, u64, Nanos, u64)>::new();
            for message in truth.messages.iter().filter(|message| !message.unmatched) {
                if window.contains(message.departure().or(message.arrival()).unwrap().time) {
                    let cell =
                        expected.entry((message.envelope.sender, message.envelope.receiver)).or_default();
                    let (time, one_ended) = message.duration().map_or((Nanos::ZERO, 1), |time| (time, 0));
                    *cell = (cell.0 + 1, cell.1 + message.bytes, cell.2 + time, cell.3 + one_ended);
                }
            }
            let cells = trace.ask(&MessageProfile { window }).unwrap();
            let found =
                cells.iter().map(|c| ((c.sender, c.receiver), (c.count, c.bytes, c.total_time, c.one_ended)));
            assert_eq!(found.collect::<Vec<_>>(), expected.into_iter().collect::<Vec<_>>());

            let mut expected = BTreeMap::<_, (u64, Nanos, u64, u64)>::new();
            for members in &truth.collectives {
                let start = members.iter().map(|member| member.operation.posted.time).min().unwrap();
                for member in members.iter().filter(|_| window.contains(start)) {
                    let cell = expected.entry((member.rank, member.function)).or_default();
                    let time = member.operation.completed.time - member.operation.posted.time;
                    *cell = (
                        cell.0 + 1,
                        cell.1 + time,
                        cell.2 + member.bytes_sent,
                        cell.3 + member.bytes_received,
                    );
                }
            }
            let cells = trace.ask(&CollectiveProfile { window }).unwrap();
            let found = cells
                .iter()
                .map(|c| ((c.rank, c.function), (c.count, c.total_time, c.bytes_sent, c.bytes_received)));
            assert_eq!(found.collect::<BTreeMap<_, _>>(), expected);
        }
    });
}
