//! Details of every kind under random scopes, MPI time by line, and the search for a wrapper.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fastrand::Rng;

use super::for_random_traces;
use super::generate::{TrueCall, Truth, rank_of};
use super::memory_reader::thread;
use crate::model::*;
use crate::query::*;

/// As many as the requests list.
const LISTED: usize = 20;

impl Truth {
    pub fn shows_call(&self, scope: &Scope, call: &TrueCall) -> bool {
        scope.processes.of_thread(call.thread).is_some()
            && scope.filter.keeps_call(call.function, rank_of(call.thread), call.span.start)
    }

    /// The time in `window` and the calls that begin in it, by the call that the filter leaves them to.
    fn spent(
        &self,
        scope: &Scope,
        window: TimeSpan,
        threads: &[ThreadId],
    ) -> Vec<(Option<&TrueCall>, Spent)> {
        let counts = |thread| threads.contains(&thread) && scope.processes.of_thread(thread).is_some();
        let times = self.stretches.iter().filter(|it| counts(it.thread) && !it.span.clip(window).is_empty());
        let times = times.filter_map(|stretch| {
            let owner = *self.kept(stretch, &scope.filter).last()?;
            Some((owner, Spent { time: stretch.span.clip(window).length(), calls: 0 }))
        });
        let begins = |it: &&TrueCall| {
            counts(it.thread) && window.contains(it.span.start) && self.shows_call(scope, it)
        };
        let calls =
            self.calls.iter().filter(begins).map(|call| (Some(call), Spent { time: Nanos::ZERO, calls: 1 }));
        times.chain(calls).collect()
    }

    fn all_threads(&self) -> Vec<ThreadId> {
        (0..thread(self.ranks, 0).0).map(ThreadId).collect()
    }

    /// Needs distinct times.
    fn calls_of(&self, operation: Operation) -> [&TrueCall; 2] {
        let Operation { posted, completed } = operation;
        let posting = self.calls.iter().find(|it| (it.thread, it.span.start) == (posted.thread, posted.time));
        let completing =
            self.calls.iter().find(|it| (it.thread, it.span.end) == (completed.thread, completed.time));
        [posting.unwrap(), completing.unwrap()]
    }

    fn expect_end(&self, scope: &Scope, found: EndCalls, operation: Operation) {
        let outline = |it: KnownCall| (it.function, it.site, it.call.map(|call| (call.thread, call.span)));
        let [posting, completing] = self.calls_of(operation);
        let true_outline = |it: &TrueCall| {
            (Some(it.function), it.site, self.shows_call(scope, it).then_some((it.thread, it.span)))
        };
        let completing = (!std::ptr::eq(posting, completing)).then(|| true_outline(completing));
        assert_eq!(
            (outline(found.posting), found.completing.map(outline)),
            (true_outline(posting), completing)
        );
    }
}

fn by_function<'a>(
    scope: &Scope,
    spent: impl IntoIterator<Item = (Option<&'a TrueCall>, Spent)>,
) -> Vec<(ShownFunction, Spent)> {
    let mut sums = BTreeMap::<_, Spent>::new();
    for (call, spent) in spent {
        *sums.entry(scope.functions.of(call.map_or(FunctionId::USER_CODE, |it| it.function))).or_default() +=
            spent;
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|(_, spent)| Reverse(spent.time));
    sums
}

fn shows_message(trace: &Trace, scope: &Scope, message: &Message) -> bool {
    let ranks = [message.envelope.sender, message.envelope.receiver];
    ranks.iter().all(|&rank| scope.processes.of_rank(rank).is_some())
        && scope.filter.keeps_message(trace, message)
}

fn shown_members(scope: &Scope, members: &[Participation]) -> Vec<Participation> {
    let is_shown = |it: &&Participation| {
        scope.processes.of_rank(it.rank).is_some() && scope.filter.keeps_participation(it)
    };
    members.iter().filter(is_shown).copied().collect()
}

fn totals(members: &[Participation]) -> Option<MemberTotals> {
    let first = members.first()?.function;
    let start = members.iter().map(|it| it.operation.posted.time).min()?;
    Some(MemberTotals {
        function: members.iter().all(|it| it.function == first).then_some(first),
        span: TimeSpan::new(start, members.iter().map(|it| it.operation.completed.time).max()?),
        bytes_sent: members.iter().map(|it| it.bytes_sent).sum(),
        bytes_received: members.iter().map(|it| it.bytes_received).sum(),
    })
}

fn first_listed(mut messages: Vec<Message>) -> Vec<Message> {
    messages.sort_by_key(|message| (flight(message).start, *message));
    messages.into_iter().take(LISTED).collect()
}

fn a_calls_details_and_its_partner_follow_the_scope(trace: &Trace, truth: &Truth, random: &mut Rng) {
    for _ in 0..if truth.distinct_times { 8 } else { 0 } {
        let scope = truth.some_scope(trace, random);
        let end =
            random.choice(&truth.messages).and_then(|it| it.receive.filter(|_| random.bool()).or(it.send));
        let wanted = match end.filter(|_| random.u8(0..4) > 0) {
            Some(end) => truth.calls_of(end.operation)[random.usize(0..2)],
            None => random.choice(&truth.calls).unwrap(),
        };
        let lane = Lane { thread: wanted.thread, depth: Some(wanted.depth) };
        let call = trace.ask(&CallAt { lane, time: wanted.span.start }).unwrap().unwrap();
        let details = trace.ask(&DetailsOf { call, scope: scope.clone() }).unwrap();
        assert_eq!(details.is_shown, truth.shows_call(&scope, wanted));
        if details.is_shown {
            let spent = truth.spent(&scope, TimeSpan::ALL, &[call.thread]);
            let own = spent.iter().filter(|(owner, _)| owner.is_some_and(|it| std::ptr::eq(it, wanted)));
            let alike =
                spent.iter().filter(|(owner, _)| owner.is_some_and(|it| it.function == call.function));
            assert_eq!(details.self_time, own.map(|(_, spent)| spent.time).sum());
            assert_eq!(details.calls, alike.map(|(_, spent)| spent.calls).sum::<u64>());
        }

        let [start, end] = [call.span.start, call.span.end].map(|time| Moment { thread: call.thread, time });
        let owns = |it: Operation| it.posted == start || it.completed == end;
        let has = |end: Option<MessageEnd>| end.is_some_and(|end| owns(end.operation));
        let mut messages = truth.messages.clone();
        messages.retain(|it| (has(it.send) || has(it.receive)) && shows_message(trace, &scope, it));
        assert_eq!(details.message_count, messages.len() as u64);
        assert_eq!(details.messages, first_listed(messages.clone()));

        let collectives = truth.collectives.iter().filter_map(|members| {
            let members = shown_members(&scope, members);
            let own = *members.iter().find(|it| owns(it.operation))?;
            let last_to_enter = *members.iter().max_by_key(|it| it.operation.posted.time)?;
            Some(CollectiveDetails {
                own,
                members: members.len() as u32,
                span: totals(&members)?.span,
                last_to_enter,
            })
        });
        let mut collectives: Vec<_> = collectives.collect();
        collectives.sort_by_key(|it| it.own.collective);
        assert_eq!(details.collectives, collectives);

        let partners = messages.iter().filter_map(|message| {
            let (received, sent) = (has(message.receive), message.departure()?.time.0);
            let far = if received {
                truth.calls_of(message.send?.operation)[0]
            } else {
                truth.calls_of(message.receive?.operation)[1]
            };
            let merit = (received, if received { sent } else { -sent }, *message);
            truth.shows_call(&scope, far).then_some((merit, (far.thread, far.span)))
        });
        let partner = trace.ask(&PartnerOf { call, scope: scope.clone() }).unwrap();
        let expected = partners.max_by_key(|(merit, _)| *merit).map(|(_, far)| far);
        assert_eq!(partner.map(|call| (call.thread, call.span)), expected);
    }
}

fn messages_and_collectives_name_the_calls_at_their_ends(trace: &Trace, truth: &Truth, random: &mut Rng) {
    for _ in 0..if truth.messages.is_empty() { 0 } else { 12 } {
        let scope = truth.some_scope(trace, random);
        let all = random.choice(&truth.collectives).unwrap();
        let member = *random.choice(all).unwrap();
        let time = [member.operation.posted.time, member.operation.completed.time][random.usize(0..2)];
        let request = DetailsOfCollective {
            id: member.collective,
            span: TimeSpan::new(time, time),
            scope: scope.clone(),
        };
        let members = shown_members(&scope, all);
        let expected = totals(&members).map(|totals| WholeCollective {
            hidden: (all.len() - members.len()) as u32,
            totals,
            last_to_enter: *members.iter().max_by_key(|it| it.operation.posted.time).unwrap(),
            members,
        });
        assert_eq!(trace.ask(&request).unwrap(), expected);

        let message = *random.choice(&truth.messages).unwrap();
        let details = trace.ask(&DetailsOfMessage { message, scope: scope.clone() }).unwrap();
        assert_eq!(details.is_shown, shows_message(trace, &scope, &message));
        // With tied times a moment touches several calls.
        if !truth.distinct_times {
            continue;
        }
        truth.expect_end(
            &scope,
            trace.ask(&CallsOfMember { member, scope: scope.clone() }).unwrap(),
            member.operation,
        );
        for (found, end) in [(details.send, message.send), (details.receive, message.receive)] {
            assert_eq!(found.is_some(), end.is_some());
            found
                .zip(end)
                .into_iter()
                .for_each(|(found, end)| truth.expect_end(&scope, found, end.operation));
        }
        let receiver = message.receive.map(|end| truth.calls_of(end.operation)[1]);
        let receiver = receiver.filter(|call| details.is_shown && truth.shows_call(&scope, call));
        let found = trace.ask(&ReceiverOf { message, scope }).unwrap();
        assert_eq!(found.map(|it| (it.thread, it.span)), receiver.map(|it| (it.thread, it.span)));
    }
}

#[test]
fn without_calls_the_ends_are_what_the_format_says_of_them() {
    let trace = super::memory_reader::MemoryReader::new(2, Vec::new()).open();
    let (scope, hint) =
        (Scope::plain(trace.catalog()), CallHint { function: Some(FunctionId(4)), site: SiteId(2) });
    let operation = Operation::at(Moment { thread: thread(1, 0), time: Time(5) });
    let expected = EndCalls {
        posting: KnownCall { call: None, function: hint.function, site: hint.site },
        completing: None,
    };

    let envelope = Envelope { sender: Rank(1), receiver: Rank(0), communicator: CommunicatorId(0), tag: 0 };
    let message = Message {
        envelope,
        bytes: 1,
        send: Some(MessageEnd { operation, hint }),
        receive: None,
        unmatched: false,
    };
    assert_eq!(trace.ask(&DetailsOfMessage { message, scope: scope.clone() }).unwrap().send, Some(expected));
    let member = Participation {
        collective: CollectiveId { communicator: CommunicatorId(0), sequence: 0 },
        rank: Rank(1),
        operation,
        function: FunctionId(4),
        site: hint.site,
        root: None,
        bytes_sent: 0,
        bytes_received: 0,
    };
    assert_eq!(trace.ask(&CallsOfMember { member, scope }).unwrap(), expected);
}

fn a_pixel_equals_a_scan(trace: &Trace, truth: &Truth, random: &mut Rng) {
    for _ in 0..5 {
        let (scope, span) = (truth.some_scope(trace, random), truth.some_window(random));
        let mut threads = truth.all_threads();
        threads.retain(|_| random.bool());
        let found =
            trace.ask(&DetailsOfPixel { threads: threads.clone(), span, scope: scope.clone() }).unwrap();

        let mut messages = truth.messages.clone();
        let is_inside = |end: Option<Moment>| {
            end.is_some_and(|it| span.contains(it.time) && threads.contains(&it.thread))
        };
        messages.retain(|it| {
            (is_inside(it.departure()) || is_inside(it.arrival())) && shows_message(trace, &scope, it)
        });
        let shares = truth.collectives.iter().map(|members| {
            let mut members = shown_members(&scope, members);
            members.retain(|Participation { operation: Operation { posted, completed }, .. }| {
                threads.contains(&posted.thread) && posted.time < span.end && completed.time >= span.start
            });
            members
        });
        let shares: Vec<_> = shares.filter(|members| !members.is_empty()).collect();
        let mut collectives: Vec<_> =
            shares.iter().map(|it| (it[0].collective, totals(it).unwrap())).collect();
        collectives.sort_by_key(|(id, totals)| (totals.span.start, *id));
        let expected = PixelDetails {
            functions: by_function(&scope, truth.spent(&scope, span, &threads)),
            message_count: messages.len() as u64,
            message_bytes: messages.iter().map(|it| it.bytes).sum(),
            message_span: messages.iter().map(flight).reduce(TimeSpan::hull),
            messages: first_listed(messages),
            collective_count: collectives.len() as u64,
            collectives: collectives.into_iter().take(LISTED).collect(),
            collective_totals: totals(&shares.concat()),
        };
        assert_eq!(found, expected);
    }
}

fn time_by_line_and_the_called_functions_equal_a_scan(trace: &Trace, truth: &Truth, random: &mut Rng) {
    for _ in 0..3 {
        let (scope, window) = (truth.some_scope(trace, random), truth.some_window(random));
        let file = random.choice(["layer.c", "main.c"]).unwrap();
        let mut spent = truth.spent(&scope, window, &truth.all_threads());
        spent.retain(|(call, _)| call.is_some_and(|call| call.function.0 % 2 == 0));
        let of_line = |line| {
            let passes = |call: &TrueCall| {
                let site = call.site.0;
                site > 0 && [("layer.c", 1 + site % 2), ("main.c", site)].contains(&(file, line))
            };
            (line, by_function(&scope, spent.iter().copied().filter(|(call, _)| call.is_some_and(passes))))
        };
        let lines = (0..5).map(of_line).filter(|(_, functions)| !functions.is_empty()).collect();
        let expected = LineTimes { lines, mpi_time: spent.iter().map(|(_, spent)| spent.time).sum() };
        assert_eq!(
            trace.ask(&MpiTimeByLine { file: file.into(), window, scope: scope.clone() }).unwrap(),
            expected
        );

        let all = by_function(&scope, truth.spent(&scope, TimeSpan::ALL, &truth.all_threads()));
        assert_eq!(trace.ask(&CalledFunctions(scope)).unwrap(), all);
    }
}

#[test]
fn a_layer_with_most_calls_is_a_wrapper_until_it_is_skipped() {
    let offers = std::cell::Cell::new(0);
    for_random_traces(|trace, truth, _| {
        let mpi_calls = || truth.calls.iter().filter(|call| call.function.0 % 2 == 0);
        let from = |site| mpi_calls().filter(|call| call.site == SiteId(site)).count() as u64;
        let (calls, all_calls) = (from(1) + from(2) + from(3), mpi_calls().count() as u64);
        let callers = (1..4).filter(|&site| from(site) > 0).count() as u32;
        // Sites 1 and 3 share their innermost line.
        let expected = (calls * 2 > all_calls && from(1) > 0 && from(3) > 0).then(|| Wrapper {
            path: "layer.c".into(),
            calls,
            all_calls,
            remedy: WrapperRemedy::Skip { callers },
        });
        offers.set(offers.get() + u32::from(expected.is_some()));
        assert_eq!(trace.ask(&FindWrapper(SkippedFrames::default())).unwrap(), expected);
        let skipped = SkippedFrames { paths: vec!["layer".into()], without_source: false };
        assert_eq!(trace.ask(&FindWrapper(skipped)).unwrap(), None);
    });
    assert!(offers.get() > 0);
}

/// In one test, since indexing the traces takes longer than asking them.
#[test]
fn details_equal_a_scan_under_any_scope() {
    for_random_traces(|trace, truth, random| {
        a_calls_details_and_its_partner_follow_the_scope(trace, truth, random);
        messages_and_collectives_name_the_calls_at_their_ends(trace, truth, random);
        a_pixel_equals_a_scan(trace, truth, random);
        time_by_line_and_the_called_functions_equal_a_scan(trace, truth, random);
    });
}
