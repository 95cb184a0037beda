//! What the timeline's rows stand for, and unfolding and scrolling them.

use egui::{Key, PointerButton, vec2};
use egui_kittest::kittest::Queryable;

use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::timeline::timeline_of;

const WITH_THREADS: [&str; 4] = ["Rank 0", "Rank 1", "Rank 1, thread 1", "Rank 2"];

#[test]
fn each_thread_can_have_a_row() {
    let (_scratch, mut window) = timeline_of(made_up::hybrid);
    window.show_rows_of("Threads");
    assert_eq!(window.row_names(), WITH_THREADS);
    window.click_at(window.in_row("Rank 1, thread 1", 0.35));
    window.expect("Details on Function solve");
    assert_eq!(window.after("Thread", 5), ["1", "Start", "3.00 ms", "End", "7.00 ms"]);
    window.click("Remove Rows");
    assert_eq!(window.row_names(), ["Rank 0", "Rank 1", "Rank 2"]);
}

#[test]
fn a_communicator_has_its_members_in_its_order_and_only_their_messages() {
    let (_scratch, mut window) = timeline_of(made_up::hybrid);
    window.press(CTRL_ALT, Key::P);
    window.choose("MPI_COMM_WORLD (0)", "Edges (1)");
    window.click("Apply");
    assert_eq!(window.row_names(), ["Rank 2", "Rank 0"]);
    assert_eq!(window.after("Profile of MPI_Recv", 2), ["MPI_Recv", "3.00 ms"]);
    window.hover(window.on_row(0, 0.6).lerp(window.on_row(2, 0.8), 0.5));
    window.expect("Message from rank 0 to rank 2");
    window.press(CTRL_ALT, Key::M);
    assert_eq!(window.listed("Cell "), ["2.00 ms (Rank 0, Rank 2)"]);
}

#[test]
fn a_name_is_described_and_unfolds_into_threads() {
    let (_scratch, mut window) = timeline_of(made_up::hybrid);
    window.hover(window.across("Rank 1", 0.5));
    assert_eq!(window.after("Rank 1 on node", 1), ["2 threads"]);
    window.click("Rank 1");
    assert_eq!(window.row_names(), WITH_THREADS);
    window.click("Rank 1");
    assert_eq!(window.row_names().len(), 3);
}

#[test]
fn all_ranks_unfold_unless_none_can() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    let depths = |window: &Window| [3, 4].map(|depth| window.paints(&format!("depth {depth}")));
    window.key(Key::E);
    assert_eq!(depths(&window), [true, false]);
    window.key(Key::E);
    assert_eq!(depths(&window), [false, false]);
    window.show_rows_of("Nodes");
    window.click("View");
    let entries = ["Unfold all ranks", "Shade waiting", "Critical path"];
    assert_eq!(entries.map(|entry| window.is_enabled(entry)), [false, false, true]);
}

#[test]
fn keys_and_the_thumb_scroll_the_rows() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 200, 0));
    window.key(Key::A);
    let first = window.row_names();
    window.key(Key::ArrowDown);
    let skipped = first.iter().position(|name| *name == window.row_names()[0]).unwrap();
    assert!(skipped.abs_diff(first.len() / 2) <= 1, "{skipped} of {}", first.len());
    window.key(Key::ArrowUp);
    assert_eq!(window.row_names(), first);
    let track = window.harness.get_by_label("Scroll ranks").rect();
    window.drag(PointerButton::Primary, track.center_top() + vec2(0.0, 5.0), track.center_bottom());
    assert_eq!(window.row_names().last().unwrap(), "Rank 199");
}

#[test]
fn a_pan_scrolls_the_rows_and_a_pinch_zooms() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 200, 0));
    window.key(Key::A);
    let middle = window.across("Event timeline", 0.5);
    window.drag(PointerButton::Middle, middle, middle - vec2(0.0, 100.0));
    assert_ne!(window.row_names()[0], "Rank 0");
    window.harness.event(egui::Event::Zoom(2.0));
    window.settle();
    window.expect_window_ms([2.5, 7.5]);
}
