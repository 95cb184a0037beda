//! Traces on another machine.

use std::fs;
use std::path::{Path, PathBuf};

use egui::{Key, Modifiers};
use traceanalyzer::analysis::Prepare;
use traceanalyzer::model::{Progress, TimeSpan};
use traceanalyzer::query::*;
use traceanalyzer::remote::{Address, Failure, RemoteTrace, Route, Size, serve};

use crate::common::{Scratch, project_file};
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::source::calling_line;
use crate::sshd::Cluster;

fn on_cluster(path: &Path) -> PathBuf {
    format!("cluster:{}", path.display()).into()
}

fn connect(name: &Path, route: &Route) -> Result<RemoteTrace, Failure> {
    RemoteTrace::open(name, &Address::of(name).unwrap(), route, &Progress::default())
}

fn sample(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.write(name, fs::read(project_file("sample-traces/poisson_sendrecv.stf")).unwrap())
}

/// What the window says on its way through the charts, but for the trace's name.
fn tour(scratch: &Scratch, trace: PathBuf) -> Vec<Vec<String>> {
    let _ = fs::remove_dir_all(scratch.user_folder("config"));
    let mut window = Window::open(scratch, &[trace]);
    let mut seen = vec![window.texts()];
    window.click("Continue to the timeline");
    for key in [Key::M, Key::C, Key::Q, Key::Y, Key::W] {
        window.press(CTRL_ALT, key);
        window.key(Key::I);
        seen.push(window.texts());
        window.press(CTRL_ALT, key);
    }
    window.filter("funcfilter(!fg(MPI_Allreduce)) # p2pfilter(sender(0:3))");
    window.find("MPI_Sendrecv");
    window.click("Show source");
    assert!(calling_line(&window).1.contains("MPI_Sendrecv"));
    seen.push(window.texts());
    seen
}

#[test]
fn the_window_says_the_same_as_for_a_local_trace() {
    let scratch = Scratch::new();
    let (_cluster, trace) = (Cluster::start(&scratch), sample(&scratch, "app.stf"));
    assert_eq!(tour(&scratch, on_cluster(&trace)), tour(&scratch, trace));
}

#[test]
fn pictures_are_the_same_and_a_path_is_only_a_path() {
    let scratch = Scratch::new();
    let (cluster, name) = (Cluster::start(&scratch), "-o it's $(touch made) `touch made`; é.stf");
    let local = Trace::open(&sample(&scratch, name), &Progress::default()).unwrap();
    let noisy =
        Route { command: "printf 'Welcome\\nno newline'; traceanalyzer".into(), ..cluster.route.clone() };
    let remote = connect(format!("cluster:~/{name}").as_ref(), &noisy).unwrap();
    assert!(!scratch.join("made").exists());

    let choices = Choices { tag: "funcfilter(fg(MPI_Allreduce))".into(), ..Choices::default() };
    let (scope, window) = (Scope::new(remote.catalog(), choices).unwrap(), remote.catalog().span);
    let lanes = remote.catalog().main_threads().into_iter().map(|thread| Lane { thread, depth: None });
    let rows = lanes.map(TimelineRow::Lane).collect();
    let timeline = Timeline { scope: scope.clone(), window, columns: 1920, margin: 100, rows };
    assert_eq!(
        remote.ask(&timeline, Size::Any, &Progress::default()).unwrap(),
        local.ask(&timeline).unwrap()
    );
    let arrows = ScopedArrows(LinksIn { scope, window, groups: 0..8, limit: 300, tagged: false });
    assert_eq!(remote.ask(&arrows, Size::Any, &Progress::default()).unwrap(), local.ask(&arrows).unwrap());
    let matrix = TrafficProfile::of_messages(TimeSpan::ALL, remote.catalog());
    assert_eq!(remote.ask(&matrix, Size::Any, &Progress::default()).unwrap(), local.ask(&matrix).unwrap());
}

#[test]
fn a_move_takes_under_200_kb_with_dense_rows_and_with_thousands_of_ranks() {
    for (ranks, calls) in [(64, 2500), (8192, 12)] {
        let scratch = Scratch::new();
        let (cluster, trace) = (Cluster::start(&scratch), made_up::restless(&scratch, ranks, calls));
        let mut window = Window::open(&scratch, &[on_cluster(&trace)]);
        window.harness.set_size([2560.0, 1440.0].into());
        window.click("Continue to the timeline");
        window.press(CTRL_ALT, Key::M);
        for (round, key) in [Key::I, Key::End, Key::O].repeat(3).into_iter().enumerate() {
            if round == 3 {
                window.tag("p2pfilter(sender(0::2)) # collfilter(ALL)");
            }
            if round == 6 {
                assert_eq!(window.shows("1 column for 2 pixels"), ranks == 64, "{:?}", window.texts());
                [Key::C, Key::Q, Key::Y].into_iter().for_each(|chart| window.press(CTRL_ALT, chart));
                ["Shade waiting", "Critical path"]
                    .into_iter()
                    .filter(|_| ranks == 64)
                    .for_each(|it| window.choose("View", it));
            }
            cluster.take_bytes();
            window.key(key);
            let bytes = cluster.take_bytes();
            println!("{ranks} ranks, {key:?}: {bytes} bytes");
            assert!((5_000..200_000).contains(&bytes), "{bytes} bytes for {key:?} on {ranks} ranks");
        }
        assert!(!window.shows("Reconnect"), "{:?}", window.texts());
    }
}

#[test]
fn a_long_list_waits_to_be_fetched_so_that_a_move_stays_small() {
    let scratch = Scratch::new();
    let (cluster, trace) = (Cluster::start(&scratch), made_up::many_functions(&scratch, 40_000));
    let after_a_move = |trace: PathBuf, is_remote: bool| {
        let _ = fs::remove_dir_all(scratch.user_folder("config"));
        let mut window = Window::open(&scratch, &[trace]);
        window.click("Continue to the timeline");
        window.press(CTRL_ALT, Key::C);
        assert!(window.shows("Profile of MPI_Barrier") && !window.shows("Fetch"));
        cluster.take_bytes();
        window.key(Key::I);
        assert_eq!([window.shows("Fetch"), !window.shows("Profile of ")], [is_remote; 2]);
        if is_remote {
            let bytes = cluster.take_bytes();
            assert!(bytes < 100_000, "{bytes} bytes");
            window.click("Fetch");
            assert!(!window.shows("Fetch"));
        }
        window.listed("Profile of ")
    };
    assert_eq!(after_a_move(on_cluster(&trace), true), after_a_move(trace, false));
}

#[test]
fn a_cancelled_request_leaves_the_link_at_work() {
    let scratch = Scratch::new();
    let (cluster, trace) = (Cluster::start(&scratch), made_up::restless(&scratch, 64, 500));
    let (remote, progress) = (connect(&on_cluster(&trace), &cluster.route).unwrap(), Progress::default());
    progress.cancel();
    assert_eq!(remote.ask(&Prepare, Size::Any, &progress), Err(Failure::Cancelled));
    assert_eq!(remote.ask(&Prepare, Size::Any, &Progress::default()), Ok(Ok(())));
}

#[test]
#[ignore = "tests/run --full"]
fn a_silent_host_is_given_up() {
    let scratch = Scratch::new();
    let (cluster, greeting) =
        (Cluster::start(&scratch), scratch.traceanalyzer(&["--serve"]).succeeded().stdout);
    let route = Route { command: format!("printf '{greeting}'; cat >/dev/null #"), ..cluster.route.clone() };
    let told = connect("cluster:a.stf".as_ref(), &route).err().unwrap().to_string();
    assert_eq!(told, "the connection to cluster has been silent for 30 s");
}

#[test]
fn a_dropped_link_is_told_and_reconnected() {
    let scratch = Scratch::new();
    let (cluster, trace) = (Cluster::start(&scratch), made_up::exchange(&scratch));
    let mut window = Window::open(&scratch, &[on_cluster(&trace)]);
    cluster.cut_links();
    window.click("Continue to the timeline");
    window.expect("The connection to cluster was lost");
    window.click("Reconnect");
    window.expect("Top MPI functions");
    assert!(!window.shows("was lost"));
}

#[test]
fn a_missing_program_takes_another_command_which_is_remembered() {
    let scratch = Scratch::new();
    let (_cluster, trace) = (Cluster::start(&scratch), on_cluster(&made_up::exchange(&scratch)));
    let mut window = Window::open(&scratch, &[on_cluster(&scratch.join("gone.stf"))]);
    window.expect("gone.stf");
    window.fill_in("Command on cluster", "traceanalyser");
    window.click("Try again");
    window.expect("Cannot start traceanalyzer on cluster with `traceanalyser`");
    window.expect("not found");

    let mut window = Window::open(&scratch, std::slice::from_ref(&trace));
    window.expect("`traceanalyser`");
    window.fill_in("Command on cluster", "touch ~/loaded && traceanalyzer");
    window.key(Key::Enter);
    window.expect("Top MPI functions");
    assert!(scratch.join("loaded").exists());

    let mut window = Window::open(&scratch, &[]);
    window.click("exchange.stf");
    window.expect("Top MPI functions");
}

#[test]
fn a_source_that_the_host_lacks_can_be_located_here() {
    let scratch = Scratch::new();
    let (_cluster, trace) = (Cluster::start(&scratch), made_up::exchange(&scratch));
    let mut window = Window::open(&scratch, &[on_cluster(&trace)]);
    window.click("Continue to the timeline");
    window.find("MPI_Send");
    window.click("Show source");
    window.click("Locate…");
    // This path means another file to each process.
    let only_here = fs::File::open(scratch.write("mine/solver.c", made_up::SOLVER_C)).unwrap();
    window.type_path(&format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&only_here)));
    window.press(Modifiers::NONE, Key::Enter);
    assert_eq!(calling_line(&window), (3, "MPI_Send(halo);".into()));
}

#[test]
fn each_failure_to_connect_names_its_cause() {
    let scratch = Scratch::new();
    let cluster = Cluster::start(&scratch);
    let failure = |name: &str, command: &str| {
        let route = Route { command: command.into(), ..cluster.route.clone() };
        connect(name.as_ref(), &route).err().unwrap().to_string()
    };
    let greeting = scratch.traceanalyzer(&["--serve"]).succeeded().stdout;
    for (name, command, cause) in [
        (
            "cluster:a.stf",
            "echo 'traceanalyzer serves: 9.0.0, protocol 7'; cat >/dev/null #",
            "is version 9.0.0",
        ),
        (
            "cluster:a.stf",
            &format!("echo '{greeting}and then some text'; cat >/dev/null #"),
            "do not understand",
        ),
        ("cluster:a.stf", "head -c 1100000 /dev/zero; traceanalyzer", "print over 1 MiB"),
        (
            "cluster:a.stf",
            &format!("printf '{greeting}\\377\\1\\0\\0\\100'; cat >/dev/null #"),
            "do not understand",
        ),
        ("cluster:/no/such.stf", "traceanalyzer", "/no/such.stf"),
        ("no_such_user@cluster:a.stf", "traceanalyzer", "cannot connect to no_such_user@cluster"),
        ("-oProxyCommand=touch made:a.stf", "traceanalyzer", "not the name of a host"),
    ] {
        let told = failure(name, command);
        assert!(told.contains(cause), "{told}");
    }
}

#[test]
fn the_server_refuses_an_order_that_it_does_not_know() {
    let refused = serve(&b"\xff\x02\0\0\0\x01\x09"[..], Vec::new()).unwrap_err();
    assert!(refused.to_string().contains("do not understand"));
}
