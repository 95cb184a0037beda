use std::fs;
use std::time::{Duration, SystemTime};

use egui::{Key, Modifiers};
use traceanalyzer::model::Progress;
use traceanalyzer::query::{CostlyCall, FunctionProfile, Trace};

use crate::common::{Scratch, project_file};
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;

/// The number and text of the marked line.
pub fn calling_line(window: &Window) -> (usize, String) {
    window.expect("Calling line ");
    let texts = window.texts();
    let (number, text) =
        texts.iter().find_map(|text| text.strip_prefix("Calling line ")?.split_once(": ")).unwrap();
    (number.parse().unwrap(), text.into())
}

/// The lines in view that have MPI time.
pub fn margin(window: &Window) -> Vec<(u32, String)> {
    let texts = window.texts();
    let lines = texts.iter().filter_map(|text| text.strip_prefix("MPI time of line ")?.split_once(": "));
    lines.map(|(number, time)| (number.parse().unwrap(), time.into())).collect()
}

#[test]
fn from_the_start_page_to_the_line_of_an_mpi_call() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[]);
    window.click("Poisson solver with MPI_Sendrecv");
    window.expect("Top MPI functions");
    window.click("Continue to the timeline");

    // Aim at the middle of a long MPI_Sendrecv, after dragging across it to make it wide.
    let trace = Trace::open(&scratch.user_folder("cache/samples/poisson_sendrecv.stf"), &Progress::default())
        .unwrap();
    let definitions = &trace.catalog().definitions;
    let profile = trace.ask(&FunctionProfile::whole(trace.catalog(), false)).unwrap();
    let function =
        profile.iter().map(|row| row.function).find(|&id| definitions[id].name == "MPI_Sendrecv").unwrap();
    let call = trace.ask(&CostlyCall { function }).unwrap().unwrap();
    let (rank, middle) =
        (definitions[call.thread].rank.0, (call.span.start.0 + call.span.end.0) as f32 / 2e6);
    let aim = |window: &Window| {
        let [start, end] = window.window_ms();
        window.on_row(rank, (middle - start) / (end - start))
    };
    window.wheel(aim(&window), egui::vec2(0.0, 250.0));
    window.click_at(aim(&window));
    window.expect("Details on Function MPI_Sendrecv");
    assert_eq!(window.after("Rank", 1), [rank.to_string()]);

    window.click("Show source");
    let (number, text) = calling_line(&window);
    let program = fs::read_to_string(project_file("sample-traces/poisson.c")).unwrap();
    assert_eq!(program.lines().nth(number - 1).unwrap().trim(), text);
    assert!(text.contains("MPI_Sendrecv("), "{text}");
}

#[test]
fn a_top_function_of_the_summary_leads_to_its_line() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[]);
    window.click("Poisson solver, non-blocking");
    window.click("MPI_Waitall");
    window.expect("Details on Function MPI_Waitall");
    window.key(Key::S);
    assert!(calling_line(&window).1.contains("MPI_Waitall("));
    assert!(!window.shows("of the MPI calls"), "a program of one file is no wrapper");
}

fn source_of_the_send(scratch: &Scratch) -> Window {
    let mut window = Window::open(scratch, &[scratch.join("exchange.stf")]);
    window.click("MPI_Send");
    window.click("Show source");
    window
}

#[test]
fn the_call_stack_can_be_stepped_through() {
    let scratch = Scratch::new();
    scratch.write("solver.c", made_up::SOLVER_C);
    made_up::exchange(&scratch);
    let mut window = source_of_the_send(&scratch);
    assert_eq!(calling_line(&window), (3, "MPI_Send(halo);".into()));
    assert!(!window.shows("newer than"));
    window.click("main, solver.c:7");
    assert_eq!(calling_line(&window), (7, "exchange();".into()));

    let edited = fs::File::options().write(true).open(scratch.join("solver.c")).unwrap();
    edited.set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
    window.key(Key::S);
    assert_eq!(calling_line(&window).0, 3);
    window.expect("This file is newer than the program");

    window.click("Sent to rank 1");
    window.expect("The trace does not say where this call was made.");
    window.expect("VT_PCTRACE=5");
    window.press(CTRL_ALT, Key::F);
    window.expect("Sort by Calls");
    window.press(Modifiers::NONE, Key::S);
    window.click("Close source");
    window.expect("Sort by Calls");
}

#[test]
fn a_moved_source_is_located_once_and_remembered() {
    let scratch = Scratch::new();
    scratch.write("elsewhere/deep/solver.c", made_up::SOLVER_C);
    made_up::exchange(&scratch);
    let mut window = source_of_the_send(&scratch);
    window.expect("/gone/src/solver.c was not found");
    window.click("Locate…");
    for name in ["elsewhere/", "deep/", "solver.c"] {
        window.click(name);
    }
    assert_eq!(calling_line(&window).0, 3);
    assert_eq!(calling_line(&source_of_the_send(&scratch)).0, 3);
}

#[test]
fn the_margin_has_each_lines_mpi_time_in_view() {
    let scratch = Scratch::new();
    scratch.write("solver.c", made_up::SOLVER_C);
    made_up::exchange(&scratch);
    let mut window = source_of_the_send(&scratch);
    let both = |time: &str| vec![(3, time.to_owned()), (7, time.to_owned())];
    assert_eq!(margin(&window), both("2.00 ms"));
    window.hover(window.across("MPI time of line 7: 2.00 ms", 0.5));
    window.expect("18.2% of all ranks' MPI time in view");
    window.expect("MPI_Send · 2.00 ms · 1 call");
    window.key(Key::I);
    assert_eq!(margin(&window), both("1.50 ms"));
    window.filter("funcfilter(tg(1))");
    assert_eq!(margin(&window), []);
    window.expect("leave out this call");
}
