//! Intel's STF.

use traceanalyzer::model::ProblemKind::*;
use traceanalyzer::model::*;

use crate::common::Scratch;
use crate::intel_writer::{IntelFiles, TICKS, record, type_definition};
use crate::whole::{Whole, refusal};

/// The example, after `change`.
fn read(change: impl FnOnce(&mut IntelFiles)) -> Whole {
    let mut files = IntelFiles::example();
    change(&mut files);
    Whole::of(&files.write(&Scratch::new(), "run.stf"))
}

fn refuse(name: &str, change: impl FnOnce(&mut IntelFiles)) -> String {
    let mut files = IntelFiles::example();
    change(&mut files);
    refusal(&files.write(&Scratch::new(), name))
}

fn shorten(file: &mut Vec<u8>, bytes: usize) {
    file.truncate(file.len() - bytes);
}

#[test]
fn calls_follow_each_files_running_clock() {
    let trace = read(|_| ());
    assert_eq!(trace.problems(), []);
    assert_eq!(trace.calls(0, 0), "10 User_Code, 100 MPI_Send, 200 leave, 1000 leave");
    assert_eq!(trace.calls(1, 0), "10 User_Code, 1000 leave");
    assert_eq!(trace.calls(1, 1), "110 MPI_Recv, 300 leave");
    assert_eq!(trace.calls(2, 0), "20 solve, 1000 leave");
    assert_eq!(trace.calls(3, 0), "20 Not recorded, 1000 leave");
    assert_eq!(trace.events.calls[0].change, CallChange::Enter(FunctionId::USER_CODE, SiteId::UNKNOWN));
}

#[test]
fn definitions_are_bound_by_name() {
    let Whole { definitions, .. } = read(|_| ());
    assert_eq!(definitions.hosts, ["alpha", "alpha", "beta", "beta"].map(|host| Some(host.to_owned())));
    assert_eq!(definitions.threads.len(), 5);
    assert_eq!(definitions.threads[4], Thread { rank: Rank(1), number: 1, name: "worker".into() });
    assert_eq!(definitions.notes, [("Command".to_owned(), "mpirun -trace ./solver".to_owned())]);

    let function =
        |name| definitions.functions.iter().find(|it| it.name == name).map(|it| (&*it.group, it.class));
    assert_eq!(function("MPI_Send"), Some(("MPI", TimeClass::Mpi)));
    assert_eq!(function("solve"), Some(("Application:Solver", TimeClass::Useful)));
    assert_eq!(function("MPI_Scan"), None, "it is listed and never used");

    let members = |it: &Communicator| (it.members.iter().map(|rank| rank.0).collect(), it.first_group);
    let communicators: Vec<(Vec<_>, _)> = definitions.communicators.iter().map(members).collect();
    assert_eq!(communicators, [(vec![0, 1, 2, 3], None), (vec![3, 1], None), (vec![0, 2, 3], Some(1))]);
}

#[test]
fn source_locations_become_sites() {
    let trace = read(|_| ());
    let CallChange::Enter(_, site) = trace.events.calls[2].change else { panic!("no enter") };
    let frame = |function: &str, line| {
        let (function, file) = (Some(function.into()), Some("/src/solver.c".into()));
        Frame::Line(SourceLine { function, file, line: Some(line) })
    };
    assert_eq!(trace.definitions[site].frames, [frame("solve", 42), frame("main", 9)]);
    assert!(matches!(trace.events.calls[3].change, CallChange::Enter(_, SiteId::UNKNOWN)));
    assert_eq!(trace.events.messages[1].send.unwrap().hint.site, site);
    assert_eq!(trace.events.participations[0].site, site);
}

#[test]
fn messages_come_matched() {
    let expected = [
        "0>1 WORLD#70000 5000000000 B, MPI_Send 0.0@100 to MPI_Recv 1.1@300",
        "3>1 ODD#1 8 B, MPI_Send 3.0@500 to ? 1.0@490",
    ];
    assert_eq!(read(|_| ()).messages(), expected);
}

#[test]
fn collectives_of_every_kind_are_numbered_by_communicator() {
    let expected = [
        "MPI_Barrier ODD#0 3.0@500-3.0@520 root none sent 0 received 0",
        "MPI_Barrier ODD#0 1.0@510-1.0@521 root none sent 0 received 0",
        "MPI_Reduce_scatter INTER#0 0.0@600-0.0@610 root none sent 1 received 4",
        "MPI_Reduce_scatter INTER#0 2.0@601-2.0@611 root none sent 2 received 5",
        "MPI_Reduce_scatter INTER#0 3.0@602-3.0@612 root none sent 3 received 6",
        "MPI_Gather ODD#1 3.0@700-3.0@701 root 1 sent 10 received 0",
        "MPI_Gather ODD#1 1.0@700-1.0@702 root 1 sent 20 received 30",
        "MPI_Bcast ODD#2 3.0@800-3.0@801 root 3 sent 16 received 0",
        "MPI_Bcast ODD#2 1.0@800-1.0@802 root 3 sent 0 received 16",
    ];
    assert_eq!(read(|_| ()).participations(), expected);
}

#[test]
fn counters_hold_integers_and_floats() {
    let trace = read(|_| ());
    let describe = |sample: &Sample| {
        let Counter { name, unit } = &trace.definitions[sample.counter];
        format!("{} {name} {} {unit}", trace.moment(sample.moment), sample.value)
    };
    let samples: Vec<_> = trace.events.samples.iter().map(describe).collect();
    assert_eq!(samples, ["1.0@100 flops 5000000000 1/s", "1.0@100 load 0.25 %", "2.0@200 load -3 %"]);
}

#[test]
fn a_file_longer_than_the_read_buffer_loses_nothing() {
    let pair = ["enter_function; time=4; willy_gtp=2; function=501", "leave_function; time=4; willy_gtp=2"];
    let trace = read(|files| files.file(".f.1").extend(pair.map(record).concat().repeat(40_000)));
    assert_eq!(trace.problems(), []);
    let times = trace.events.calls.iter().filter(|call| call.thread == ThreadId(2)).map(|call| call.time.0);
    assert!(times.skip(1).eq(1000..=81_000));
}

#[test]
fn a_data_file_may_define_types_of_its_own() {
    let trace = read(|files| {
        files.file(".f.1").extend(type_definition(1, "enter_function time:u8 willy_gtp:u8 function:u16"));
        files.file(".f.1").extend([1, 5 * TICKS as u8, 2, 1, 245]);
    });
    assert_eq!(trace.calls(2, 0), "20 solve, 1000 leave, 1005 MPI_Send");
}

#[test]
fn missing_components_are_one_problem_for_each_cause() {
    let trace = read(|files| files.0.retain(|ending, _| ![".f.0", ".f.2", ".cop", ".sts"].contains(ending)));
    let expected = [
        (MissingFile, "run.stf.f.0 and run.stf.f.2 are missing, so the calls of ranks 0–1, 3 are unknown."),
        (MissingFile, "run.stf.cop is missing, so the collectives of ranks 0–3 are unknown."),
    ];
    assert_eq!(trace.problems(), expected);
    assert_eq!(trace.problems[0].ranks, [0, 1, 3].map(Rank));
    assert_eq!(trace.messages(), read(|_| ()).messages());
    assert_eq!(trace.events.calls.len(), 2);
}

#[test]
fn a_cut_file_keeps_what_came_before() {
    let trace = read(|files| shorten(files.file(".f.1"), 1));
    assert_eq!(trace.calls(2, 0), "20 solve");
    assert_eq!(
        trace.problems(),
        [(CutFile, "run.stf.f.1 is cut short, so later calls of rank 2 are missing.")]
    );
    assert_eq!(read(|files| files.file(".f.1").clear()).problem_kinds(), [CutFile]);
}

#[test]
fn a_cut_between_two_messages_shows_against_the_collectors_totals() {
    let trace = read(|files| shorten(files.file(".msg"), record("one_to_one_communication+").len()));
    assert_eq!(trace.problems(), [(CutFile, "The trace holds 1 of the 2 messages that were recorded.")]);
}

#[test]
fn an_undefined_type_or_an_impossible_time_ends_its_file() {
    for damage in [vec![1], record("add_time; time=4000000000000")] {
        let trace = read(|files| {
            files.file(".f.1").extend(damage);
            files.add(".f.1", &["enter_function; willy_gtp=2; function=501"]);
        });
        assert_eq!(trace.calls(2, 0), "20 solve, 1000 leave");
        let message = "run.stf.f.1 is damaged, so the calls of rank 2 after the damage are missing.";
        assert_eq!(trace.problems(), [(DamagedFile, message)]);
    }
}

#[test]
fn records_that_contradict_the_definitions_are_left_out() {
    let strays = [
        (".f.1", "leave_function; willy_gtp=4"),
        (".f.1", "leave_function; willy_gtp=0"),
        (".msg", "one_to_one_communication; sender_gtp=9"),
        (".cop", "all_communication; communicator=1; type=300; delta=1,1"),
        (".cop", "all_communication; communicator=9; type=300; delta=1"),
    ];
    for (file, stray) in strays {
        let trace = read(|files| files.add(file, &[stray]));
        assert_eq!(trace.problem_kinds(), [DamagedFile], "{stray}");
        assert_eq!(trace.story(), read(|_| ()).story(), "{stray}");
    }
}

#[test]
fn records_that_cannot_be_used_are_named_and_still_move_the_clock() {
    let records =
        ["enter_scope; time=4", "leave_function+; time=4", "enter_function; willy_gtp=2; function=501"];
    let trace = read(|files| files.add(".f.1", &records));
    assert_eq!(trace.calls(2, 0), "20 solve, 1000 leave, 1002 MPI_Send");
    assert_eq!(trace.problem_kinds(), [Unsupported, Unsupported]);
    assert!(trace.problems[0].message.contains("“enter_scope”"));
}

#[test]
fn a_function_without_a_definition_is_not_user_code() {
    let trace = read(|files| shorten(files.file(".dcl"), 1));
    assert_eq!(trace.calls(2, 0), "20 Function 503, 1000 leave");
    let unknown = trace.definitions.functions.iter().find(|it| it.name == "Function 503").unwrap();
    assert_eq!(unknown.class, TimeClass::NotRecorded);
    assert_eq!(trace.problem_kinds(), [CutFile, DamagedFile]);
}

#[test]
fn runs_of_billions_of_members_are_not_expanded() {
    let huge =
        "communicator_definition; id=4; first_id_gtp=0,0; last_id_gtp=4294967295,4294967295; stride=1,1";
    assert_eq!(read(|files| files.add(".dcl", &[huge])).definitions.communicators[3].members, []);
}

#[test]
fn a_suffix_cannot_lead_to_another_folder() {
    let scratch = Scratch::new();
    let mut files = IntelFiles::example();
    files.add("", &["file_declaration; id=50; suffix=d/../../private"]);
    let reader = traceanalyzer::read::open(&files.write(&scratch, "run.stf")).unwrap();
    assert!(reader.files().iter().all(|file| file.parent() == Some(scratch.path())));
}

#[test]
fn a_trace_without_definitions_is_refused() {
    assert_eq!(
        refuse("run.stf", |files| drop(files.0.remove(".dcl"))),
        "run.stf cannot be opened without its definitions, run.stf.dcl: copy all files named run.stf* together"
    );
    assert_eq!(
        refuse("run.stf", |files| files.file(".dcl").truncate(12)),
        "run.stf cannot be opened: its definitions, in run.stf.dcl, are cut short or damaged"
    );
    assert_eq!(
        refuse("run.stf", |files| files.file("").truncate(100)),
        "run.stf is cut short: it ends before it names the trace's other files"
    );
}

#[test]
fn the_single_file_form_is_refused_with_the_way_out() {
    let join = |files: &mut IntelFiles| {
        let all = std::mem::take(&mut files.0).into_values().collect::<Vec<_>>().join(&[1, 2, 3][..]);
        files.0.insert("", all);
    };
    assert_eq!(
        refuse("my run.single.stf", join),
        "my run.single.stf is in Intel's single-file form (STFSINGLE), which cannot be read: convert it with \
         Intel's `stftool 'my run.single.stf' --convert converted.stf --logfile-format STF`"
    );
    assert!(refuse("renamed.stf", join).contains("is damaged, or is in Intel's single-file form"));
    // A program called `poisson.single` gives an ordinary trace such a name.
    assert_eq!(Whole::of(&IntelFiles::example().write(&Scratch::new(), "poisson.single.stf")).problems(), []);
}
