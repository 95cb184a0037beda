//! Random scopes for the other twins, and the filter language against its meaning written in Rust.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::for_random_traces;
use super::generate::{Stretch, TrueCall, Truth, rank_of};
use super::memory_reader::{FUNCTIONS, GROUPS, MemoryReader};
use crate::model::*;
use crate::query::walk::walk;
use crate::query::*;

/// A piece of an expression, and what it means.
type Piece<T> = (String, Box<dyn Fn(&T) -> bool>);

fn piece<T>(text: String, meaning: impl Fn(&T) -> bool + 'static) -> Piece<T> {
    (text, Box::new(meaning))
}

fn some_rule<T: 'static>(random: &mut Rng, test: &impl Fn(&mut Rng) -> Piece<T>) -> Piece<T> {
    let (text, meaning) = test(random);
    match random.u8(0..6) {
        0 => piece(format!("!{text}"), move |it| !meaning(it)),
        choice @ 1..3 => {
            let (left, left_meaning) = some_rule(random, test);
            let text = format!("{left} {} {text}", if choice == 1 { "&&" } else { "||" });
            piece(text, move |it| {
                if choice == 1 { left_meaning(it) && meaning(it) } else { left_meaning(it) || meaning(it) }
            })
        }
        3 => {
            let (inner, inner_meaning) = some_rule(random, test);
            piece(format!("!({inner})"), move |it| !inner_meaning(it))
        }
        _ => (text, meaning),
    }
}

impl Truth {
    fn some_times(&self, random: &mut Rng) -> (String, TimeSpan) {
        let window = self.some_window(random);
        let window = TimeSpan::new(window.start.max(Time::ZERO), window.end.max(Time(1)));
        (format!("{}:{}ns", window.start.0, window.end.0 - 1), window)
    }

    fn call_test(&self, random: &mut Rng) -> Piece<(FunctionId, Rank, Time)> {
        let (function, rank) = (random.u32(2..FUNCTIONS), random.u32(0..self.ranks));
        let (times, window) = self.some_times(random);
        match random.u8(0..5) {
            0 => piece("FG(MPI)".into(), |it: &(FunctionId, Rank, Time)| {
                it.0.0 > 0 && it.0.0.is_multiple_of(2)
            }),
            1 => piece(format!("fg(f3, \"f{function}\")"), move |it: &(FunctionId, _, _)| {
                [3, function].contains(&it.0.0)
            }),
            2 => piece(format!("tg({rank}::2)"), move |it: &(_, Rank, _)| {
                it.1.0 >= rank && (it.1.0 - rank) % 2 == 0
            }),
            3 => piece("tg(node0)".into(), |it: &(_, Rank, _)| it.1.0 % 3 == 0),
            _ => piece(format!("start({times})"), move |it: &(_, _, Time)| window.contains(it.2)),
        }
    }

    fn message_test(&self, random: &mut Rng) -> Piece<Message> {
        let (ranks, rank, (times, window)) = (self.ranks, random.u32(0..self.ranks), self.some_times(random));
        let at = move |moment: Option<Moment>| moment.is_some_and(|moment| window.contains(moment.time));
        let local = move |it: &Message, Rank(rank)| {
            if it.envelope.communicator.0 == 1 { ranks - 1 - rank } else { rank }
        };
        match random.u8(0..13) {
            0 => piece(format!("sender(0:{rank})"), move |it: &Message| it.envelope.sender.0 <= rank),
            1 => piece(format!("receiver({rank}:)"), move |it: &Message| it.envelope.receiver.0 >= rank),
            2 => piece(format!("sr(node0; 0:{rank})"), move |it: &Message| {
                it.envelope.sender.0.is_multiple_of(3) && it.envelope.receiver.0 <= rank
            }),
            3 => piece(format!("tg(\"Process {rank}\")"), move |it: &Message| {
                [it.envelope.sender, it.envelope.receiver].contains(&Rank(rank))
            }),
            4 => piece("tag(1)".into(), |it: &Message| it.envelope.tag == 1),
            5 => piece("comm(comm1)".into(), |it: &Message| it.envelope.communicator.0 == 1),
            6 => piece("volume(0:4000000000)".into(), |it: &Message| it.bytes <= 4_000_000_000),
            7 => piece("duration(1.5us:)".into(), |it: &Message| it.duration() >= Some(Nanos(1500))),
            8 => piece(format!("start({times})"), move |it: &Message| at(it.departure())),
            9 => piece(format!("end({times})"), move |it: &Message| at(it.arrival())),
            10 => piece(format!("receiver@({rank}:)"), move |it: &Message| {
                local(it, it.envelope.receiver) >= rank
            }),
            11 => piece(format!("sr@(0:{rank}; 0::2)"), move |it: &Message| {
                local(it, it.envelope.sender) <= rank && local(it, it.envelope.receiver) % 2 == 0
            }),
            _ => {
                piece(format!("sender@(0:{rank})"), move |it: &Message| local(it, it.envelope.sender) <= rank)
            }
        }
    }

    fn collective_test(&self, random: &mut Rng) -> Piece<Participation> {
        let (rank, (times, window)) = (random.u32(0..self.ranks), self.some_times(random));
        let ranks = self.ranks;
        match random.u8(0..9) {
            0 => piece("type(f2, f6)".into(), |it: &Participation| [2, 6].contains(&it.function.0)),
            1 => piece(format!("tg(0:{rank})"), move |it: &Participation| it.rank.0 <= rank),
            2 => piece("root(0:)".into(), |it: &Participation| it.root.is_some()),
            3 => piece("comm(0)".into(), |it: &Participation| it.collective.communicator.0 == 0),
            4 => piece("volume(500000000000:)".into(), |it: &Participation| {
                it.bytes_sent + it.bytes_received >= 500_000_000_000
            }),
            5 => piece(format!("root@(0:{rank})"), move |it: &Participation| {
                let local =
                    |Rank(root)| if it.collective.communicator.0 == 1 { ranks - 1 - root } else { root };
                it.root.is_some_and(|root| local(root) <= rank)
            }),
            6 => piece(format!("start({times})"), move |it: &Participation| {
                window.contains(it.operation.posted.time)
            }),
            7 => piece("duration(1.5us:)".into(), |it: &Participation| {
                it.operation.completed.time - it.operation.posted.time >= Nanos(1500)
            }),
            _ => piece(format!("end({times})"), move |it: &Participation| {
                window.contains(it.operation.completed.time)
            }),
        }
    }

    fn some_expression(&self, random: &mut Rng) -> String {
        let parts = [
            format!("funcfilter({})", some_rule(random, &|random| self.call_test(random)).0),
            format!("p2pfilter({})", some_rule(random, &|random| self.message_test(random)).0),
            format!("collfilter({})", some_rule(random, &|random| self.collective_test(random)).0),
        ];
        let some = random.u8(0..3) > 0;
        parts.into_iter().filter(|_| some && random.u8(0..4) > 0).collect::<Vec<_>>().join(" # ")
    }

    /// Twins may trust its `filter`, `tag` and groups, which are tested here.
    pub fn some_scope(&self, trace: &Trace, random: &mut Rng) -> Arc<Scope> {
        use ProcessLevel::*;
        let levels = [Ranks, Ranks, Threads, Nodes, Communicator("comm2 (2)".into()), Own];
        let own = |name: &str, ranks: &str| OwnProcessGroup {
            name: name.into(),
            ranks: ranks.to_owned().try_into().unwrap(),
        };
        let processes = ProcessGrouping {
            level: random.choice(levels).unwrap(),
            own: vec![own("odd", "1::2"), own("first", "0:3")],
            ungrouped: ["node1", "odd"]
                .into_iter()
                .filter(|_| random.u8(0..3) == 0)
                .map(Into::into)
                .collect(),
        };
        let mine = OwnFunctionGroup { name: "Mine".into(), members: vec!["f1*".into(), "f5".into()] };
        let groups = GROUPS.into_iter().chain(["Mine"]);
        let functions = FunctionGrouping {
            own: random.bool().then_some(mine).into_iter().collect(),
            collapsed: groups.filter(|_| random.u8(0..4) == 0).map(Into::into).collect(),
        };
        let (filter, tag) = (self.some_expression(random), self.some_expression(random));
        Scope::new(trace.catalog(), Choices { processes, functions, filter, tag, ..Choices::default() })
            .unwrap()
    }

    /// The calls open in `stretch` that `filter` keeps, outermost first, after `None` for the root if that is kept.
    pub fn kept(&self, stretch: &Stretch, filter: &Sieve) -> Vec<Option<&TrueCall>> {
        let rank = rank_of(stretch.thread);
        let first = self.stretches.partition_point(|other| other.thread < stretch.thread);
        let root = filter.keeps_call(FunctionId::USER_CODE, rank, self.stretches[first].span.start);
        let open = stretch.stack.iter().map(|&call| &self.calls[call]);
        let kept = open.filter(|call| filter.keeps_call(call.function, rank, call.span.start));
        root.then_some(None).into_iter().chain(kept.map(Some)).collect()
    }
}

fn filtered(trace: &Trace, filter: &str) -> Result<Arc<Scope>, ScopeError> {
    Scope::new(trace.catalog(), Choices { filter: filter.into(), ..Choices::default() })
}

#[test]
fn expressions_mean_what_they_say_and_verdicts_agree() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..10 {
            let calls = some_rule(random, &|random| truth.call_test(random));
            let messages = some_rule(random, &|random| truth.message_test(random));
            let members = some_rule(random, &|random| truth.collective_test(random));
            let text =
                format!("collfilter({}) # FuncFilter ({})#p2pfilter({})", members.0, calls.0, messages.0);
            let filter = &filtered(trace, &text).unwrap().filter;
            let agree = |expected: bool, verdicts: &[Option<bool>]| {
                assert!(verdicts[0].is_some() && !verdicts.contains(&Some(!expected)), "{text}");
            };
            for call in truth.calls.iter().step_by(7) {
                let (function, rank, start) = (call.function, rank_of(call.thread), call.span.start);
                let without_time = filter.call_verdict(Some(function), Some(rank), None);
                assert!(without_time.is_some() || filter.looks_at_call_times());
                agree(
                    calls.1(&(function, rank, start)),
                    &[Some(filter.keeps_call(function, rank, start)), without_time],
                );
            }
            for message in truth.messages.iter().step_by(5) {
                let (sender, receiver) = (Some(message.envelope.sender), Some(message.envelope.receiver));
                let verdicts =
                    [filter.message_verdict(sender, receiver), filter.message_verdict(sender, None)];
                agree(
                    messages.1(message),
                    &[Some(filter.keeps_message(trace, message)), verdicts[0], verdicts[1]],
                );
            }
            for member in truth.collectives.iter().flatten().step_by(5) {
                let verdict = filter.collective_verdict(Some(member.function), Some(member.rank));
                agree(members.1(member), &[Some(filter.keeps_participation(member)), verdict]);
            }
        }
    });
}

#[test]
fn the_functions_at_a_messages_ends_are_those_of_its_true_calls() {
    for_random_traces(|trace, truth, random| {
        let function = FunctionId(2 * random.u32(1..4));
        let [sends, receives] = ["send_fg", "recv_fg"]
            .map(|end| filtered(trace, &format!("p2pfilter({end}(f{}))", function.0)).unwrap());
        let calls: Vec<_> = truth.calls.iter().filter(|call| call.function == function).collect();
        let is_edge = |end: Option<Moment>, edge: fn(TimeSpan) -> Time| {
            calls.iter().any(|call| end == Some(Moment { thread: call.thread, time: edge(call.span) }))
        };
        // With tied times a moment touches several calls.
        for message in truth.messages.iter().filter(|_| truth.distinct_times).step_by(3) {
            assert_eq!(
                [&sends, &receives].map(|scope| scope.filter.keeps_message(trace, message)),
                [is_edge(message.departure(), |it| it.start), is_edge(message.arrival(), |it| it.end)]
            );
        }
    });
}

#[test]
fn a_walk_gives_time_to_the_nearest_kept_caller() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..10 {
            let (window, scope) = (truth.some_window(random), truth.some_scope(trace, random));
            let thread = random.choice(&truth.stretches).unwrap().thread;
            let (mut expected, mut found) = (BTreeMap::<_, Nanos>::new(), BTreeMap::<_, Nanos>::new());
            for stretch in
                truth.stretches.iter().filter(|it| it.thread == thread && !it.span.clip(window).is_empty())
            {
                let kept = truth.kept(stretch, &scope.filter).into_iter();
                let kept: Vec<_> =
                    kept.map(|call| call.map_or(FunctionId::USER_CODE, |call| call.function)).collect();
                *expected.entry(kept).or_default() += stretch.span.clip(window).length();
            }
            let mut entered = 0;
            let walked = walk(trace, thread, window, &scope.filter, &Progress::default(), |stretch| {
                entered += usize::from(stretch.enters);
                if !stretch.span.is_empty() {
                    let kept: Vec<_> = stretch.kept.iter().map(|call| call.function).collect();
                    *found.entry(kept).or_default() += stretch.span.length();
                }
            });
            let counts = |call: &&TrueCall| {
                call.thread == thread
                    && window.contains(call.span.start)
                    && scope.filter.keeps_call(call.function, rank_of(thread), call.span.start)
            };
            assert_eq!(
                (walked, found, entered),
                (Ok(()), expected, truth.calls.iter().filter(counts).count())
            );
        }
    });
}

#[test]
fn an_error_points_at_its_place() {
    let trace = MemoryReader::new(4, Vec::new()).open();
    for (expression, place, reason) in [
        ("p2pfilter(sender(0) & tag(1))", "&", "expected '&&'"),
        ("p2pfilter(sendr(0))", "sendr", "there are sender, receiver"),
        ("p2pfilter(sender(1, 9:12))", "9:12", "below 4"),
        ("p2pfilter(sr(0, 1))", ")", "expected ';'"),
        ("p2pfilter(tag(7:3))", "7:3", "ends before"),
        ("p2pfilter(tag(1:9:0))", "1:9:0", "step"),
        ("p2pfilter(start(1.5))", "1.5", "whole nanoseconds"),
        ("funcfilter(fg(Aplication))", "Aplication", "did you mean Application?"),
        ("funcfilter(fg(\"ü))", "\"ü))", "closing quote"),
        ("funcfilter(ALL", "", "or ')'"),
        ("funcfilter(ALL) collfilter(NONE)", "collfilter", "expected '#'"),
        ("sender(0)", "sender", "expected funcfilter"),
        (&format!("funcfilter({}ALL)", "!".repeat(100_000)), "", "nest at most"),
    ] {
        let Err(ScopeError::Filter(error)) = filtered(&trace, expression) else { panic!("{expression}") };
        assert_eq!(&expression[error.place.clone()], place, "{error}");
        assert!(error.reason.contains(reason), "{error}");
    }
    let printed = filtered(&trace, "collfilter(\troot(x))").unwrap_err().to_string();
    assert!(printed.ends_with("\n    collfilter( root(x))\n                     ^"), "{printed}");
}

#[test]
fn groups_hold_what_they_name() {
    let trace = MemoryReader::new(5, Vec::new()).open();
    let groups = |level, ungrouped: &[&str]| {
        let own = vec![OwnProcessGroup { name: "Edges".into(), ranks: Numbers::of([0, 3, 4]) }];
        let processes =
            ProcessGrouping { level, own, ungrouped: ungrouped.iter().map(|it| it.to_string()).collect() };
        let scope = Scope::new(trace.catalog(), Choices { processes, ..Choices::default() }).unwrap();
        let named = |group: &ProcessGroup| {
            format!("{}={}", group.name, number_runs(group.ranks.iter().map(|it| it.0)))
        };
        scope.processes.groups.iter().map(named).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(groups(ProcessLevel::Nodes, &["node1"]), "node0=0, 3; Rank 1=1; Rank 4=4; node2=2");
    assert_eq!(groups(ProcessLevel::Own, &[]), "Edges=0, 3–4; Other ranks=1–2");
    assert_eq!(groups(ProcessLevel::Communicator("comm2 (2)".into()), &[]), "Rank 0=0; Rank 2=2; Rank 4=4");
    assert!(groups(ProcessLevel::Threads, &[]).starts_with("Rank 0=0; Rank 0, thread 1=0; Rank 1=1"));

    let own = vec![OwnFunctionGroup { name: "Mine".into(), members: vec!["f1*".into()] }];
    let functions = FunctionGrouping { own, collapsed: ["Mine".into(), "MPI".into()].into() };
    let scope = Scope::new(trace.catalog(), Choices { functions, ..Choices::default() }).unwrap();
    let shown = |id| scope.functions.name(scope.functions.of(FunctionId(id)), &trace.catalog().definitions);
    assert_eq!([2, 3, 12].map(shown), ["MPI", "f3", "Mine"]);
}
