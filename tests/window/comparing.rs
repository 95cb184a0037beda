//! Two runs, or two windows of one, in one view.

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::timeline::timeline_of;

/// The ends of A's and B's windows, as their titles give them.
fn windows(window: &Window) -> [String; 2] {
    ["A: ", "B: "].map(|letter| {
        let mut texts = window.texts().into_iter().skip_while(|text| !text.starts_with(letter));
        texts.nth(2).unwrap().split_once("from ").unwrap().1.to_owned()
    })
}

fn work_in(window: &mut Window, title: &str) {
    window.click_at(window.harness.get_by_label(title).rect().center());
}

#[test]
fn two_traces_share_window_and_scope() {
    let (scratch, mut window) = timeline_of(made_up::exchange);
    let other = made_up::wide(&scratch, 2, 0);
    window.press(Modifiers::COMMAND, Key::D);
    window.click("Another trace…");
    window.type_path(other.to_str().unwrap());
    window.key(Key::I);
    assert_eq!(windows(&window), ["2.500 ms to 7.500 ms"; 2]);
    work_in(&mut window, "B: wide.stf");
    window.key(Key::End);
    assert_eq!(windows(&window), ["5.000 ms to 10.000 ms"; 2]);

    // B has no such function, which is no error.
    window.press(CTRL_ALT, Key::I);
    window.fill_in("Expression text", "funcfilter(fg(MPI_Barrier, MPI_Recv))");
    window.click("Apply");
    for (shown, time) in [("A", "5.00 ms"), ("B", "5.00 ms"), ("B − A", "0 s")] {
        window.click(&format!("Profiles show {shown}"));
        assert!(
            window.after("Profile of MPI_Barrier", 4).iter().any(|it| it.contains(time)),
            "{:?}",
            window.texts()
        );
    }
    window.click("End comparison");
    assert!(!window.shows("B: wide.stf"));
}

#[test]
fn two_windows_of_one_run_keep_their_distance_once_linked() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.key(Key::I);
    window.key(Key::Home);
    window.press(Modifiers::COMMAND, Key::D);
    window.click("Another window of this trace");
    work_in(&mut window, "B: exchange.stf");
    window.key(Key::End);
    assert_eq!(windows(&window), ["0.000 ms to 5.000 ms", "5.000 ms to 10.000 ms"]);
    window.click("Link timelines");
    work_in(&mut window, "A: exchange.stf");
    window.key(Key::I);
    assert_eq!(windows(&window), ["1.250 ms to 3.750 ms", "6.250 ms to 8.750 ms"]);
}

#[test]
fn an_open_tab_is_compared_and_a_key_frees_the_timelines() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::exchange(&scratch), made_up::nested(&scratch)]);
    window.choose("Advanced", "Compare…");
    window.click("nested.stf, ");
    window.press(Modifiers::COMMAND, Key::K);
    window.key(Key::I);
    assert_eq!(windows(&window), ["2.500 ms to 7.500 ms", "0.00 ms to 10.00 ms"]);
    work_in(&mut window, "B: nested.stf");
    window.find("MPI_Barrier");
    assert_eq!(window.after("Start", 1), ["8.000 ms"], "in A it would be at 6 ms");
}

#[test]
fn a_sample_is_compared_with_the_other() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[]);
    window.click("Poisson solver with MPI_Sendrecv");
    window.press(Modifiers::COMMAND, Key::D);
    window.click("Poisson solver, non-blocking");
    window.expect("B: poisson_nonblocking.stf");
    assert_eq!(window.after("Profile of MPI_Sendrecv", 1), ["only A"]);
}

fn compare_with(window: &mut Window, other: std::path::PathBuf) {
    window.press(Modifiers::COMMAND, Key::D);
    window.click("Another trace…");
    window.type_path(other.to_str().unwrap());
}

#[test]
fn linked_timelines_share_a_way_back_that_outlasts_the_comparison() {
    let (scratch, mut window) = timeline_of(made_up::exchange);
    window.key(Key::I);
    window.press(Modifiers::COMMAND, Key::D);
    window.click("Cancel");
    assert!(!window.shows("Another trace…") && !window.shows("End comparison"));
    compare_with(&mut window, made_up::nested(&scratch));
    work_in(&mut window, "B: nested.stf");
    window.key(Key::End);
    work_in(&mut window, "A: exchange.stf");
    window.key(Key::B);
    assert_eq!(windows(&window), ["2.500 ms to 7.500 ms"; 2]);
    window.click("End comparison");
    window.key(Key::B);
    window.expect_window_ms([0.0, 10.0]);
}

#[test]
fn what_only_b_has_can_be_clicked_filtered_and_grouped() {
    let (scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 2, 0));
    window.harness.set_size([1280.0, 1100.0].into());
    compare_with(&mut window, made_up::nested(&scratch));
    window.click("Profile of MPI_Send");
    window.expect("Details on Function MPI_Send");
    window.key(Key::R);
    for (shown, start) in [("A", "1.00"), ("B", "8.00")] {
        window.click(&format!("Profiles show {shown}"));
        window.click("Profile of MPI_Barrier");
        assert!(window.after("Start", 1)[0].starts_with(start), "{:?}", window.after("Start", 1));
        window.key(Key::R);
    }
    window.filter("funcfilter(fg(solve))");
    assert_eq!(window.profiled(), ["solve"]);
    window.click("Remove Filter");
    window.choose("Advanced", "Major function groups");
    assert_eq!(window.profiled().len(), 2);
    window.choose("Advanced", "Major function groups");
    assert_eq!(window.profiled().len(), 5);
}

#[test]
fn a_communicator_that_one_run_lacks_gives_way_to_ranks_in_both() {
    let (scratch, mut window) = timeline_of(made_up::hybrid);
    window.press(CTRL_ALT, Key::P);
    window.choose("MPI_COMM_WORLD (0)", "Edges (1)");
    window.click("Apply");
    compare_with(&mut window, made_up::exchange(&scratch));
    window.expect("exchange.stf has no Edges (1), so rows are ranks.");
    assert!(!window.shows("Rows: ") && window.row_names().len() == 5);
}
