use std::collections::BTreeSet;

use fastrand::Rng;

use super::for_random_traces;
use super::generate::Truth;
use crate::model::*;
use crate::query::*;

fn under_way(times: impl Iterator<Item = Time> + Clone, window: TimeSpan) -> bool {
    times.clone().min().unwrap() < window.end && times.max().unwrap() >= window.start
}

fn some_links(trace: &Trace, truth: &Truth, random: &mut Rng) -> LinksIn {
    let scope =
        if random.u8(0..3) == 0 { Scope::plain(trace.catalog()) } else { truth.some_scope(trace, random) };
    let (count, tagged) = (scope.processes.groups.len() as u32, scope.tag.is_some() && random.bool());
    let first = random.u32(0..count);
    LinksIn {
        scope,
        window: truth.some_window(random),
        groups: first..random.u32(first + 1..=count),
        limit: 0,
        tagged,
    }
}

#[test]
fn arrows_are_the_true_messages_or_a_sample_of_them() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..16 {
            let links = some_links(trace, truth, random);
            let Scope { processes, filter, tag, .. } = &*links.scope;
            let shown = |message: &Message| {
                let Envelope { sender, receiver, .. } = message.envelope;
                let ends = [(message.departure(), sender), (message.arrival(), receiver)];
                let groups = ends.map(|(end, rank)| {
                    let thread = end.map_or(trace.catalog().ranks[rank.index()][0], |end| end.thread);
                    processes.groups.iter().position(|group| group.threads.contains(&thread))
                });
                let [Some(from), Some(to)] = groups else { return false };
                [from, to].iter().any(|&group| links.groups.contains(&(group as u32)))
                    && (from != to || processes.groups[from].ranks.len() == 1)
                    && under_way(ends.iter().filter_map(|(end, _)| Some(end.as_ref()?.time)), links.window)
                    && filter.keeps_message(trace, message)
                    && (!links.tagged || tag.as_ref().unwrap().keeps_message(trace, message))
            };
            let expected: BTreeSet<Message> = truth.messages.iter().copied().filter(shown).collect();
            let ask = |limit| {
                let answer = trace.ask(&ScopedArrows(LinksIn { limit, ..links.clone() })).unwrap();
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
        for _ in 0..16 {
            let links = some_links(trace, truth, random);
            let Scope { processes, filter, tag, .. } = &*links.scope;
            let groups = &processes.groups[links.groups.start as usize..links.groups.end as usize];
            let shown = |members: &Vec<Participation>| {
                let times =
                    members.iter().flat_map(|m| [m.operation.posted.time, m.operation.completed.time]);
                let kept = || members.iter().copied().filter(|member| filter.keeps_participation(member));
                let visible: Vec<_> = (groups.iter())
                    .flat_map(|group| {
                        kept().filter(|member| group.threads.contains(&member.operation.posted.thread))
                    })
                    .collect();
                let is_wanted = |member| !links.tagged || tag.as_ref().unwrap().keeps_participation(member);
                (visible.iter().any(is_wanted) && under_way(times, links.window)).then(|| visible.clone())
            };
            let expected: BTreeSet<_> = truth.collectives.iter().filter_map(shown).collect();
            let ask =
                |limit| trace.ask(&ScopedCollectives(LinksIn { limit, ..links.clone() })).unwrap().items;
            let few = ask(10);
            assert!(few.len() <= 10 && few.iter().all(|members| expected.contains(members)));
            assert_eq!(ask(1000).into_iter().collect::<BTreeSet<_>>(), expected);
        }
    });
}

#[test]
fn a_filter_or_tag_finds_its_one_message_among_many_unless_cancelled() {
    let message = |number: u32| {
        let end = |rank| {
            let moment = Moment { thread: super::memory_reader::thread(rank, 0), time: Time(number.into()) };
            Some(MessageEnd { operation: Operation::at(moment), hint: CallHint::default() })
        };
        let envelope =
            Envelope { sender: Rank(0), receiver: Rank(1), communicator: CommunicatorId(0), tag: number };
        Message { envelope, bytes: 8, send: end(0), receive: end(1), unmatched: false }
    };
    let batch = Batch { messages: (0..40_000).map(message).collect(), ..Batch::default() };
    let trace = super::memory_reader::MemoryReader::new(2, vec![batch]).open();
    let (rule, plain) = ("p2pfilter(tag(12345))".to_owned(), Choices::default());
    for choices in [Choices { filter: rule.clone(), ..plain.clone() }, Choices { highlight: rule, ..plain }] {
        let scope = Scope::new(trace.catalog(), choices).unwrap();
        let request = ScopedArrows(LinksIn {
            tagged: scope.tag.is_some(),
            scope,
            window: TimeSpan::ALL,
            groups: 0..2,
            limit: 9,
        });
        let progress = Progress::default();
        let found = trace.ask_watched(&request, &progress).unwrap();
        assert_eq!(found, Ok(Thinned { items: vec![message(12345)], one_in: 1 }));
        assert!(progress.state().0 == "Finding messages" && progress.state().1 > 0.95);
        progress.cancel();
        assert_eq!(trace.ask_watched(&request, &progress).unwrap(), Err(Cancelled));
    }
}
