//! The toolbar, the tabs, and the commands that concern no one chart.

use std::fs;

use egui::{Event, Key, Modifiers, PointerButton, ViewportCommand, ViewportId};

use crate::common::Scratch;
use crate::driver::Window;
use crate::made_up;
use crate::timeline::timeline_of;

#[test]
fn the_toolbar_and_the_other_keys_move_the_window() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    for (button, expected) in [("+", [2.5, 7.5]), ("+", [3.75, 6.25]), ("−", [2.5, 7.5]), ("+", [3.75, 6.25])]
    {
        window.click(button);
        window.expect_window_ms(expected);
    }
    window.key(Key::ArrowRight);
    window.expect_window_ms([5.0, 7.5]);
    window.press(Modifiers::COMMAND, Key::ArrowLeft);
    window.expect_window_ms([2.5, 5.0]);
    window.click("Whole run");
    window.expect_window_ms([0.0, 10.0]);
    window.click("Summary");
    window.expect("Top MPI functions");
}

#[test]
fn the_toolbar_hides_lines_and_adds_charts() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let drawn =
        |window: &Window| [window.on_arrow(), window.on_barrier()].map(|at| window.lines_at(at).len());
    window.key(Key::C);
    assert_eq!(drawn(&window), [1, 0]);
    window.click("Messages");
    window.click("Collectives");
    assert_eq!(drawn(&window), [0, 1]);
    window.choose("Add chart", "Message profile");
    assert_eq!(window.listed("Cell "), ["3.00 ms (Rank 0, Rank 1)"]);
}

#[test]
fn reload_shows_the_trace_as_it_is_now() {
    let scratch = Scratch::new();
    let trace = made_up::exchange(&scratch);
    let mut window = Window::open(&scratch, std::slice::from_ref(&trace));
    fs::copy(made_up::wide(&scratch, 5, 0), trace).unwrap();
    assert_eq!(window.after("Ranks", 1), ["2"]);
    window.key(Key::F5);
    assert_eq!(window.after("Ranks", 1), ["5"]);
}

#[test]
fn the_start_page_is_a_key_away_and_the_middle_button_closes_a_tab() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::exchange(&scratch), scratch.join("missing.stf")]);
    window.press(Modifiers::COMMAND, Key::T);
    assert_eq!(window.copied_by("Copy the command"), "traceanalyzer record -- mpirun -n 4 ./app");
    window.click("Tab missing.stf");
    window.choose("Open another trace…", "Cancel");
    assert_eq!(window.listed("Tab "), ["exchange.stf"]);
    let tab = window.across("Tab exchange.stf", 0.2);
    window.drag(PointerButton::Middle, tab, tab);
    assert!(window.listed("Tab ").is_empty() && window.shows("Samples"));
}

#[test]
fn text_grows_and_the_theme_returns_to_the_systems() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[]);
    let preference = |window: &Window| window.harness.ctx.options(|options| options.theme_preference);
    window.choose("View", "Light theme");
    assert_eq!(preference(&window), egui::ThemePreference::Light);
    window.choose("View", "System theme");
    assert_eq!(preference(&window), egui::ThemePreference::System);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Plus);
    assert_eq!(window.harness.ctx.zoom_factor(), 1.1);
}

#[test]
fn quit_works_in_a_dialog_too() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[]);
    window.key(Key::F1);
    let (key, modifiers) = (Key::Q, Modifiers::COMMAND);
    window.harness.event(Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers });
    window.harness.step();
    assert!(
        window.harness.output().viewport_output[&ViewportId::ROOT].commands.contains(&ViewportCommand::Close)
    );
}
