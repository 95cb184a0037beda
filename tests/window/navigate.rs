//! The Navigate menu.

use egui::{Event, Key, Modifiers};

use crate::driver::Window;
use crate::made_up;
use crate::timeline::timeline_of;

/// The selected call's function, rank and start.
#[track_caller]
fn selected(window: &Window) -> String {
    window.expect("Details on Function ");
    let texts = window.texts();
    let function = texts.iter().find_map(|text| text.strip_prefix("Details on Function ")).unwrap();
    let facts = window.after("Rank", 3);
    format!("{function} on {} at {}", facts[0], facts[2])
}

fn type_text(window: &mut Window, text: &str) {
    window.harness.event(Event::Text(text.into()));
    window.settle();
}

fn found(window: &Window) -> Vec<String> {
    window.texts().iter().filter_map(|text| Some(text.strip_prefix("Found ")?.to_owned())).collect()
}

#[test]
fn forward_and_the_history_return_to_views() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    for key in [Key::I, Key::I, Key::B, Key::B] {
        window.key(key);
    }
    window.press(Modifiers::SHIFT, Key::B);
    window.expect_window_ms([2.5, 7.5]);
    window.key(Key::H);
    window.expect("2.500 ms to 7.500 ms, 5.00 ms · in view");
    window.click("3.750 ms to 6.250 ms");
    window.expect_window_ms([3.75, 6.25]);
    window.click("Navigate");
    window.click("Zoom history…");
    window.click("The whole run");
    window.expect_window_ms([0.0, 10.0]);
    assert!(!window.shows("Zoom history"));
}

#[test]
fn go_to_takes_a_time_or_an_interval_and_explains_what_it_cannot() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    for (text, expected) in [("3ms", [2.5, 3.5]), ("6 to 8ms", [6.0, 8.0]), ("0.002", [1.0, 3.0])] {
        window.key(Key::G);
        type_text(&mut window, text);
        window.key(Key::Enter);
        window.expect_window_ms(expected);
    }
    window.key(Key::G);
    type_text(&mut window, "4");
    window.key(Key::Enter);
    window.expect("That lies outside the run. The run lasts from 0.00 ms to 10.00 ms.");
    type_text(&mut window, " days");
    window.click("Go");
    window.expect("\"4 days\" is not a time");
    window.key(Key::Escape);
    assert!(!window.shows("Go to a time"));
    window.expect_window_ms([1.0, 3.0]);
}

#[test]
fn find_narrows_as_you_type_and_goes_round_the_calls() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.press(Modifiers::COMMAND, Key::F);
    assert_eq!(found(&window), ["User_Code", "MPI_Barrier", "MPI_Recv", "MPI_Send"]);
    type_text(&mut window, "mpi r");
    assert_eq!(found(&window), ["MPI_Barrier", "MPI_Recv"]);
    window.key(Key::ArrowDown);
    window.key(Key::Enter);
    assert_eq!(selected(&window), "MPI_Recv on 1 at 1.00 ms");
    for expected in ["0 at 6.00 ms", "1 at 7.00 ms", "0 at 6.00 ms"] {
        window.find("barrier");
        assert_eq!(selected(&window), format!("MPI_Barrier on {expected}"));
    }
    window.key(Key::Escape);
    window.key(Key::N);
    assert_eq!(selected(&window), "MPI_Barrier on 0 at 6.00 ms");

    window.find("nothing");
    window.expect("No function of that name is called.");
    window.key(Key::Escape);
    window.filter("funcfilter(!fg(MPI_Recv))");
    window.press(Modifiers::COMMAND, Key::F);
    assert_eq!(found(&window), ["User_Code", "MPI_Barrier", "MPI_Send"]);
    window.click("Found MPI_Send");
    assert_eq!(selected(&window), "MPI_Send on 0 at 2.00 ms");
}

#[test]
fn steps_follow_filter_and_groups_and_say_where_they_end() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.find("MPI_Send");
    window.key(Key::N);
    window.expect("Rank 0 has no later call of MPI_Send.");
    window.press(Modifiers::SHIFT, Key::N);
    assert_eq!(selected(&window), "MPI_Barrier on 0 at 6.00 ms");
    assert!(!window.shows("has no later"));
    window.press(Modifiers::SHIFT, Key::P);
    assert_eq!(selected(&window), "MPI_Send on 0 at 2.00 ms");

    window.click("Advanced");
    window.click("Major function groups");
    window.key(Key::N);
    assert_eq!(selected(&window), "MPI_Barrier on 0 at 6.00 ms");
    window.filter("funcfilter(start(5ms:))");
    window.key(Key::P);
    window.expect("Rank 0 has no earlier call of MPI that passes the filter.");
}

#[test]
fn the_longest_call_is_sought_in_the_view() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 30, 21));
    // The longest call is also the first, so the next one is another.
    window.find("barrier");
    window.press(Modifiers::COMMAND, Key::F);
    type_text(&mut window, "barrier");
    // Shift is up again before the frame ends.
    let (key, modifiers) = (Key::Enter, Modifiers::SHIFT);
    window.harness.event(Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers });
    window.settle();
    assert_eq!(selected(&window), "MPI_Barrier on 21 at 1.00 ms");

    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click_at(window.on_row(1, 0.8));
    window.key(Key::L);
    assert_eq!(selected(&window), "MPI_Barrier on 0 at 6.00 ms");
    for key in [Key::I, Key::Home, Key::L] {
        window.key(key);
    }
    window.expect("The view has no call of MPI_Barrier.");
}

#[test]
fn a_message_is_followed_from_either_end_and_from_itself() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.find("MPI_Send");
    for expected in ["MPI_Recv on 1 at 1.00 ms", "MPI_Send on 0 at 2.00 ms"] {
        window.key(Key::F);
        assert_eq!(selected(&window), expected);
    }
    window.click("8.00 kB · tag 7 · 3.00 ms");
    window.key(Key::F);
    assert_eq!(selected(&window), "MPI_Recv on 1 at 1.00 ms");
    window.filter("p2pfilter(NONE)");
    window.key(Key::F);
    window.expect("This call has no message with a call at its other end that passes the filter.");
}

#[test]
fn the_buttons_of_find_and_the_previous_call() {
    let (_scratch, mut window) = timeline_of(made_up::hybrid);
    for (name, button, expected) in [
        ("recv", "Next call", "MPI_Recv on 1 at 1.00 ms"),
        ("send", "Next call", "MPI_Send on 0 at 2.00 ms"),
        ("send", "Next call", "MPI_Send on 0 at 6.00 ms"),
    ] {
        window.press(Modifiers::COMMAND, Key::F);
        type_text(&mut window, name);
        window.click(button);
        assert_eq!(selected(&window), expected);
    }
    window.key(Key::P);
    assert_eq!(selected(&window), "MPI_Send on 0 at 2.00 ms");
    window.press(Modifiers::COMMAND, Key::F);
    type_text(&mut window, "solve");
    window.click("Longest in view");
    assert_eq!(window.after("Duration", 1), ["4.00 ms"]);
    window.click("Close details");
    window.key(Key::H);
    window.click("Close dialog");
    assert!(!window.shows("Details on") && !window.shows("Zoom history"));
}

#[test]
fn the_arrows_choose_among_the_functions_that_find_lists() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let mut found = |keys: &[Key]| {
        window.press(Modifiers::COMMAND, Key::F);
        window.fill_in("Function name", "MPI");
        keys.iter().chain(&[Key::Enter]).for_each(|&key| window.key(key));
        let title = window.listed("Details on Function ").remove(0);
        [Key::Escape, Key::R].into_iter().for_each(|key| window.key(key));
        title
    };
    let (first, second) = (found(&[]), found(&[Key::ArrowDown]));
    assert!(first != second && found(&[Key::ArrowDown, Key::ArrowDown, Key::ArrowUp]) == second);
}
