use egui::{Key, Modifiers, PointerButton, vec2};
use egui_kittest::kittest::Queryable;

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;

pub fn timeline_of(trace: impl FnOnce(&Scratch) -> std::path::PathBuf) -> (Scratch, Window) {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[trace(&scratch)]);
    window.press(CTRL_ALT, Key::E);
    (scratch, window)
}

#[test]
fn intels_keys_move_the_window() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    for (modifiers, key, expected) in [
        (Modifiers::NONE, Key::I, [2.5, 7.5]),
        (Modifiers::NONE, Key::I, [3.75, 6.25]),
        (Modifiers::COMMAND, Key::ArrowRight, [6.25, 8.75]),
        (Modifiers::NONE, Key::ArrowLeft, [5.0, 7.5]),
        (Modifiers::NONE, Key::B, [6.25, 8.75]),
        (Modifiers::NONE, Key::U, [2.5, 7.5]),
        (Modifiers::NONE, Key::End, [5.0, 10.0]),
        (Modifiers::NONE, Key::Home, [0.0, 5.0]),
        (Modifiers::NONE, Key::R, [0.0, 10.0]),
        (Modifiers::NONE, Key::B, [0.0, 5.0]),
        (Modifiers::NONE, Key::O, [0.0, 10.0]),
    ] {
        window.press(modifiers, key);
        window.expect_window_ms(expected);
    }
}

#[test]
fn the_mouse_zooms_and_pans() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.drag(PointerButton::Primary, window.on_row(0, 0.6), window.on_row(1, 0.2));
    window.expect_window_ms([2.0, 6.0]);
    window.drag(PointerButton::Secondary, window.on_row(0, 0.75), window.on_row(0, 0.25));
    window.expect_window_ms([4.0, 8.0]);

    window.wheel(window.on_row(0, 0.25), vec2(0.0, 120.0));
    let [start, end] = window.window_ms();
    assert!(end - start < 3.0, "the wheel zooms in");
    assert!((start + (end - start) / 4.0 - 5.0).abs() < 0.03, "5 ms stays under the pointer: {start}, {end}");
    window.click("Back");
    window.expect_window_ms([4.0, 8.0]);
}

#[test]
fn the_overview_selects_moves_and_drags() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let [a, b, c, d] = [0.1, 0.3, 0.5, 0.8].map(|share| window.across("Overview of the run", share));
    window.drag(PointerButton::Primary, a, b);
    window.expect_window_ms([1.0, 3.0]);
    window.click_at(d);
    window.expect_window_ms([7.0, 9.0]);
    window.drag(PointerButton::Primary, d, c);
    window.expect_window_ms([4.0, 6.0]);
}

#[test]
fn hover_describes_and_a_click_gives_details() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let (from, to) = (window.on_row(0, 0.2), window.on_row(1, 0.5));
    window.hover(from.lerp(to, 0.5));
    window.expect("Message from rank 0 to rank 1");
    window.key(Key::M);
    assert!(!window.shows("Message from"));
    window.hover(window.on_row(0, 0.3));
    window.expect("Rank 0 · 2.00 ms from 2.00 ms");

    window.click_at(window.on_row(0, 0.3));
    window.expect("Details on Function MPI_Send");
    let facts = ["0", "Start", "2.00 ms", "End", "4.00 ms", "Duration", "2.00 ms", "Self time", "2.00 ms"];
    assert_eq!(window.after("Rank", facts.len()), facts);
    window.expect("8.00 kB · tag 7 · 3.00 ms");

    window.click("Sent to rank 1");
    window.expect("Details on Function MPI_Recv");
    window.click_at(window.on_row(0, 0.8));
    window.expect("Collective of 2 ranks");
    window.click("rank 1, 1.00 ms later");
    assert_eq!(window.after("Last to enter", 1), ["this rank"]);
    window.key(Key::Escape);
    assert!(!window.shows("Details on"));
}

#[test]
fn the_profile_follows_the_window_and_sorts() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    assert_eq!(window.profiled(), ["User_Code", "MPI_Barrier", "MPI_Recv", "MPI_Send"]);
    assert_eq!(window.after("MPI_Barrier", 5), ["5.00 ms", "25.0%", "5.00 ms", "2", "2.50 ms"]);
    window.click("Sort by Function");
    assert_eq!(window.profiled(), ["MPI_Barrier", "MPI_Recv", "MPI_Send", "User_Code"]);
    window.click("Sort by Function");
    assert_eq!(window.profiled()[0], "User_Code");

    window.key(Key::I);
    assert_eq!(window.after("MPI_Recv", 5), ["2.50 ms", "25.0%", "2.50 ms", "0", "–"]);
    window.click("Profile of MPI_Recv");
    window.expect("Details on Function MPI_Recv");
}

#[test]
fn a_rank_unfolds_into_its_call_depths() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let second_row = window.on_row(1, 0.3).y;
    window.click("Rank 0");
    assert!(window.on_row(1, 0.3).y > second_row);
    window.click_at(window.on_row(0, 0.3).lerp(window.on_row(1, 0.3), 0.5));
    window.expect("Details on Function MPI_Send");
}

#[test]
fn a_thinned_picture_says_so_and_its_merged_calls_can_be_selected() {
    let (_scratch, mut window) = timeline_of(made_up::chatty);
    window.expect("messages; zoom in for all");
    let low_in_the_bar = window.on_row(0, 0.5) + vec2(0.0, 20.0);
    window.hover(low_in_the_bar);
    window.expect("merged here, about 25% MPI");
    let [above, below] = [-20.0, 0.0].map(|up| window.colour_at(low_in_the_bar + vec2(0.0, up)));
    assert!(above.b() > above.r() && below.r() > below.b(), "{above:?} over {below:?}");
    window.click_at(low_in_the_bar);
    window.expect("MPI_Send");
    window.key(Key::Z);
    assert!(!window.shows("zoom in for all"));
}

#[test]
fn gaps_and_problems_show_as_such() {
    let (_scratch, mut window) = timeline_of(made_up::troubled);
    window.hover(window.on_row(0, 0.5));
    window.expect("Not recorded");
    window.click_at(window.on_row(2, 0.5));
    assert!(!window.shows("Details on"));
    window.hover(window.on_row(1, 0.2) + vec2(0.0, 16.0));
    window.expect("sent by rank 1");
    window.click_at(window.on_row(1, 0.23));
    window.expect("8.00 kB · tag 7 · never received");

    window.press(CTRL_ALT, Key::G);
    window.expect("These times cover only 2 of 3 ranks. Another 2.00 ms passed with recording off.");
    window.expect("rank 2");
}

#[test]
fn ranks_that_were_never_recorded_share_a_row() {
    let (_scratch, mut window) = timeline_of(made_up::sparse);
    assert_eq!(window.harness.query_all_by_role(egui::Role::DisclosureTriangle).count(), 5);
    ["Rank 0", "Rank 1", "Ranks 2–10", "Rank 11", "Ranks 12–23"].iter().for_each(|row| window.expect(row));
    window.click_at(window.on_row(11, 0.3));
    window.expect("other end not recorded");

    window.press(CTRL_ALT, Key::G);
    window.expect("These times cover only 2 of 24 ranks.");
    window.expect("Not counted above: 2 messages with only one recorded end.");
    assert!(!window.shows("Problems"));
}

#[test]
fn among_thousands_of_ranks_the_costly_one_is_brought_into_view() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::wide(&scratch, 2048, 1500)]);
    window.click("MPI_Barrier");
    assert_eq!(window.after("Rank", 1), ["1500"]);
    let rows = |window: &Window| window.harness.query_all_by_role(egui::Role::DisclosureTriangle).count();
    assert!((15..40).contains(&rows(&window)));

    window.wheel(window.across("Rank 1500", 0.5), vec2(0.0, -1600.0));
    window.expect("Rank 1600");
    window.click_at(
        window.across("Scroll ranks", 0.5)
            - vec2(0.0, window.harness.get_by_label("Scroll ranks").rect().height() / 2.0 - 2.0),
    );
    window.expect("Rank 0");
}

#[test]
fn random_input_in_any_size_of_window_leaves_it_working() {
    use Key::*;
    let (_scratch, mut window) = timeline_of(made_up::troubled);
    let mut random = fastrand::Rng::with_seed(2);
    // The first is the smallest window with the largest text.
    for size in [vec2(266.0, 186.0), vec2(3840.0, 2160.0), vec2(1024.0, 700.0)] {
        window.harness.set_size(size);
        for _ in 0..20 {
            let [from, to] =
                [(); 2].map(|()| egui::pos2(random.f32() * size.x, 100.0 + random.f32() * size.y * 0.3));
            let keys = [I, O, Z, B, U, E, M, ArrowLeft, ArrowDown, End];
            match random.u32(0..5) {
                0 => window.key(random.choice(keys).unwrap()),
                1 => window.drag(
                    random.choice([PointerButton::Primary, PointerButton::Middle]).unwrap(),
                    from,
                    to,
                ),
                2 => window.wheel(from, vec2(0.0, random.f32() * 3000.0 - 1000.0)),
                _ => window.click_at(from),
            }
        }
    }
    window.key(R);
    window.expect_window_ms([0.0, 10.0]);
    assert!(!window.shows("met a bug"));
}

#[test]
fn shift_and_the_middle_button_pan() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.key(Key::I);
    window.drag_with(Modifiers::SHIFT, window.on_row(0, 0.6), window.on_row(0, 0.4));
    window.expect_window_ms([3.5, 8.5]);
    window.drag(PointerButton::Middle, window.on_row(0, 0.2), window.on_row(0, 0.8));
    window.expect_window_ms([0.5, 5.5]);
    let fifth = window.on_row(0, 0.2).x - window.on_row(0, 0.0).x;
    window.wheel_with(Modifiers::SHIFT, window.on_row(0, 0.5), vec2(0.0, -fifth));
    window.expect_window_ms([1.5, 6.5]);
}

#[test]
fn a_double_click_zooms_to_that_call_whatever_was_selected() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    window.click_at(window.on_row(1, 0.5));
    window.expect("Details on Function MPI_Send");
    // The barrier lasts from 8 to 8.5 ms, and gets twice that on either side.
    window.double_click(window.on_row(0, 0.825));
    window.expect("Details on Function MPI_Barrier");
    window.expect_window_ms([7.0, 9.5]);
}

#[test]
fn a_double_click_zooms_to_a_line_that_its_first_click_has_moved() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::ring(scratch, 2, 8));
    let message = window.on_row(0, 0.1).lerp(window.on_row(1, 0.3), 0.6);
    let barrier = window.on_row(0, 0.9).lerp(window.on_row(1, 0.8), 0.3);
    window.hover(message);
    for _ in 0..2 {
        window.queue_click(message);
        window.harness.step();
    }
    window.settle();
    window.expect("Details on Message");
    assert_eq!(window.after("Tag", 1), ["0"]);
    window.key(Key::Escape);
    window.key(Key::R);
    window.double_click(barrier);
    window.expect("Details on Collective MPI_Barrier");

    let (_scratch, mut window) = timeline_of(made_up::uneven);
    window.double_click(window.on_row(0, 0.1).lerp(window.on_row(1, 0.2234), 0.5));
    window.expect_window_ms([0.0, 6.17]);
}

#[test]
fn the_footer_lists_the_problems() {
    let (_scratch, mut window) = timeline_of(made_up::troubled);
    assert!(!window.shows("sent by rank 1"));
    window.hover(window.harness.get_by_label_contains("⚠ ").rect().center());
    window.expect("sent by rank 1");
    window.expect("rank 2");
}
