use std::collections::BTreeSet;

use super::for_random_traces;
use crate::model::*;
use crate::query::*;

fn under_way(times: impl Iterator<Item = Time> + Clone, window: TimeSpan) -> bool {
    times.clone().min().unwrap() < window.end && times.max().unwrap() >= window.start
}

#[test]
fn arrows_are_the_true_messages_or_a_sample_of_them() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..10 {
            let (window, ranks) = (truth.some_window(random), truth.some_ranks(random));
            let shown = |message: &Message| {
                let times =
                    message.departure().into_iter().chain(message.arrival()).map(|moment| moment.time);
                let Envelope { sender, receiver, .. } = message.envelope;
                (ranks.contains(&sender) || ranks.contains(&receiver)) && under_way(times, window)
            };
            let expected: BTreeSet<Message> = truth.messages.iter().copied().filter(shown).collect();
            let ask = |limit| {
                let answer = trace.ask(&Arrows { window, ranks: ranks.clone(), limit }).unwrap();
                assert!(answer.items.len() <= limit as usize);
                (answer.one_in, answer.items.into_iter().collect::<BTreeSet<_>>())
            };
            let (all, some, few) = (ask(expected.len() as u32), ask(60), ask(10));
            assert_eq!(all, (1, expected));
            assert!(some.1.is_subset(&all.1) && few.1.is_subset(&some.1));
            assert_eq!(some.0 == 1, all.1.len() <= 60);
            assert!(all.1.len() <= 60 || some.1.len() >= 15, "the sample is needlessly thin");
        }
    });
}

#[test]
fn collectives_are_the_true_ones_or_a_sample_of_them() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..10 {
            let (window, ranks) = (truth.some_window(random), truth.some_ranks(random));
            let shown = |members: &Vec<Participation>| {
                let times =
                    members.iter().flat_map(|m| [m.operation.posted.time, m.operation.completed.time]);
                let visible: Vec<_> =
                    members.iter().copied().filter(|member| ranks.contains(&member.rank)).collect();
                (!visible.is_empty() && under_way(times, window)).then_some(visible)
            };
            let expected: BTreeSet<_> = truth.collectives.iter().filter_map(shown).collect();
            let ask = |limit| trace.ask(&Collectives { window, ranks: ranks.clone(), limit }).unwrap().items;
            let few = ask(10);
            assert!(few.len() <= 10 && few.iter().all(|members| expected.contains(members)));
            assert_eq!(ask(1000).into_iter().collect::<BTreeSet<_>>(), expected);
        }
    });
}
