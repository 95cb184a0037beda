//! The message profile, the collective profile and the histogram of message sizes.

use egui::{Key, Modifiers, PointerButton, Pos2, Rect, vec2};
use egui_kittest::kittest::Queryable;

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;

/// With the chart alone under the timeline.
pub fn showing(scratch: &Scratch, trace: std::path::PathBuf, chart: Key) -> Window {
    let mut window = Window::open(scratch, &[trace]);
    for key in [Key::E, Key::F, chart] {
        window.press(CTRL_ALT, key);
    }
    window
}

fn cells(window: &Window) -> Vec<String> {
    window.listed("Cell ")
}

fn tagged(window: &Window, kind: &str) -> Vec<String> {
    window.listed(kind).iter().filter_map(|text| text.strip_suffix(", tagged")).map(Into::into).collect()
}

fn rect(window: &Window, label: &str) -> Rect {
    window.harness.get_by_label_contains(label).rect()
}

fn cell(window: &Window, caption: &str) -> Pos2 {
    rect(window, &format!("Cell {caption}")).center()
}

fn pick(window: &mut Window, picker: &str, choice: &str) {
    window.choose(&format!("{picker}: "), choice);
}

/// The first and last row in view, then the first and last column.
fn ranks_in_view(window: &Window) -> [u32; 4] {
    let text = window.listed("Matrix of ").remove(0);
    let numbers =
        |axis: &str| -> Vec<u32> { axis.split([' ', '–']).filter_map(|word| word.parse().ok()).collect() };
    let (rows, columns) =
        text.split_once(" by ").map(|(rows, columns)| (numbers(rows), numbers(columns))).unwrap();
    [rows[0], rows[rows.len() - 1], columns[0], columns[columns.len() - 1]]
}

#[test]
fn the_message_profile_follows_its_pickers_and_the_time_window() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 4, 4), Key::M);
    let ring = [
        "2.00 ms (Rank 0, Rank 1)",
        "4.00 ms (Rank 1, Rank 2)",
        "2.00 ms (Rank 2, Rank 3)",
        "4.00 ms (Rank 3, Rank 0)",
    ];
    assert_eq!(cells(&window), ring);
    window.hover(cell(&window, ring[1]));
    let figures =
        ["Total time", "4.00 ms", "Average rate", "1.25 MB/s", "Total volume", "5.00 kB", "Count", "1"];
    assert_eq!(window.after(ring[1], 8), figures);

    pick(&mut window, "Rows", "All");
    pick(&mut window, "Columns", "Tag");
    assert_eq!(cells(&window), ["4.00 ms (All, Tag 0)", "8.00 ms (All, Tag 1)"]);
    let heading = |window: &Window| rect(window, "(All, Tag 0)").left_center() - vec2(15.0, 0.0);
    window.hover(heading(&window));
    assert_eq!(window.after("Sum", 5), ["12.0 ms", "Mean", "6.00 ms", "Std. dev.", "2.00 ms"]);
    pick(&mut window, "Attribute", "Maximum volume");
    assert_eq!(cells(&window), ["100 B (All, Tag 0)", "5.00 kB (All, Tag 1)"]);
    window.hover(heading(&window));
    assert_eq!(window.after("Overall", 3), ["5.00 kB", "Mean", "2.55 kB"]);

    window.key(Key::I);
    assert_eq!(cells(&window), [""; 0], "all are sent at 1 ms, which is now out of view");
}

#[test]
fn a_click_highlights_a_cell_or_a_line_until_the_next_or_escape() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 4, 4), Key::M);
    let (first, second) = ("2.00 ms (Rank 0, Rank 1)", "4.00 ms (Rank 1, Rank 2)");
    for (clicked, expected) in
        [(first, vec![first]), (second, vec![second]), (second, vec![]), (first, vec![first])]
    {
        window.click_at(cell(&window, clicked));
        assert_eq!(tagged(&window, "Cell "), expected);
    }
    window.key(Key::Escape);
    assert_eq!(tagged(&window, "Cell "), [""; 0]);

    pick(&mut window, "Rows", "Tag");
    window.click_at(rect(&window, "(Tag 1, Rank 0)").left_center() - vec2(15.0, 0.0));
    pick(&mut window, "Rows", "Sender");
    assert_eq!(tagged(&window, "Cell "), [second, "4.00 ms (Rank 3, Rank 0)"]);
}

#[test]
fn the_collective_profile_regroups_and_copies_from_its_menu() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 2, 4), Key::C);
    assert_eq!(cells(&window), ["1.00 ms (MPI_Barrier, Rank 0)", "2.00 ms (MPI_Barrier, Rank 1)"]);
    let at = cell(&window, "2.00 ms");
    window.click_at(at);
    assert_eq!(tagged(&window, "Cell "), ["2.00 ms (MPI_Barrier, Rank 1)"]);
    for (entry, shown) in [("Regroup MPI", "(MPI, Rank 1)"), ("Ungroup MPI", "(MPI_Barrier, Rank 1)")] {
        window.open_menu(at);
        window.click(entry);
        window.expect(shown);
    }
    window.open_menu(at);
    assert_eq!(window.copied_by("Copy 2.00 ms"), "2.00 ms");
    window.open_menu(at);
    assert_eq!(
        window.copied_by("Copy all cells").replace('"', ""),
        "operation\tprocess\ttotal_time_s\nMPI_Barrier\tRank 0\t0.001\nMPI_Barrier\tRank 1\t0.002\n"
    );
    pick(&mut window, "Columns", "Root");
    pick(&mut window, "Rows", "Communicator");
    assert_eq!(cells(&window), ["3.00 ms (MPI_COMM_WORLD (0), No root), tagged"]);
}

#[test]
fn one_ended_messages_are_marked_and_empty_ranks_can_be_kept() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::sparse(&scratch), Key::M);
    assert_eq!(cells(&window), ["– (Rank 1, Rank 2)", "– (Rank 11, Rank 12)"]);
    window.expect("one-ended messages");
    let at = cell(&window, "– (Rank 1,");
    window.hover(at);
    assert_eq!(window.after("Total volume", 5), ["8.00 kB", "Count", "1", "One-ended, without time", "1"]);
    assert_eq!(ranks_in_view(&window), [1, 11, 2, 12]);
    window.open_menu(at);
    window.click("Keep ranks without events");
    assert_eq!(ranks_in_view(&window), [0, 23, 0, 23]);
}

#[test]
fn a_thousand_ranks_merge_and_zooming_parts_them() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 1024, 4), Key::M);
    window.expect("Neighbours are merged");
    let (matrix, whole) = (rect(&window, "Matrix of"), [0, 1023, 0, 1023]);
    assert_eq!(ranks_in_view(&window), whole);
    let at = |x, y| matrix.lerp_inside([x, y]);

    window.drag(PointerButton::Primary, at(0.3, 0.3), at(0.4, 0.4));
    let [top, bottom, left, right] = ranks_in_view(&window);
    assert!(top > 200 && bottom < 520 && left > 200 && right < 520, "{:?}", ranks_in_view(&window));
    window.drag(PointerButton::Middle, at(0.5, 0.5), at(0.3, 0.5));
    let panned = ranks_in_view(&window);
    assert!(panned[..2] == [top, bottom] && panned[2] > left + 10, "{panned:?}");
    assert_eq!(panned[3] - panned[2], right - left);
    window.wheel(at(0.5, 0.5), vec2(-100.0, 0.0));
    assert!(ranks_in_view(&window)[..2] == [top, bottom] && ranks_in_view(&window)[2] > panned[2]);
    window.click("Show all");
    assert_eq!(ranks_in_view(&window), whole);

    let corner = matrix.min + vec2(30.0, 10.0);
    window.wheel(corner, vec2(0.0, 1500.0));
    assert_eq!(cells(&window)[..2], ["2.00 ms (Rank 0, Rank 1)", "4.00 ms (Rank 1, Rank 2)"]);
    assert!(!window.shows("Neighbours are merged"));
    window.wheel(corner, vec2(0.0, -1500.0));
    assert_eq!(ranks_in_view(&window), whole);
    assert!(!window.shows("Show all"));
}

#[test]
fn the_colour_scale_turns_logarithmic() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::three_times(&scratch), Key::M);
    let fills = |window: &Window| {
        let place = rect(window, "Matrix of");
        let fill = |clipped: &egui::epaint::ClippedShape| match &clipped.shape {
            egui::Shape::Rect(shape) if place.contains_rect(shape.rect) => Some(shape.fill),
            _ => None,
        };
        window.harness.output().shapes.iter().filter_map(fill).collect::<Vec<_>>()
    };
    let linear = fills(&window);
    window.click("Log");
    let logarithmic = fills(&window);
    // Of 1, 2 and 8 ms, only the middle one moves along the scale.
    assert_eq!(linear.iter().zip(&logarithmic).filter(|(a, b)| a != b).count(), 1);
}

#[test]
fn the_histogram_counts_sizes_and_highlights_a_class() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 5, 4), Key::M);
    window.click("Charts");
    window.click("Message sizes");
    assert_eq!(window.listed("Bar "), ["3 (64–127 B)", "2 (4,096–8,191 B)"]);
    window.click("Volume");
    assert_eq!(window.listed("Bar "), ["300 B (64–127 B)", "10.0 kB (4,096–8,191 B)"]);
    window.click("Time");
    window.click("Bar 8.00 ms");
    assert_eq!(tagged(&window, "Bar "), ["8.00 ms (4,096–8,191 B)"]);
    assert_eq!(tagged(&window, "Cell "), ["4.00 ms (Rank 1, Rank 2)", "4.00 ms (Rank 3, Rank 4)"]);
    window.click("Bar 8.00 ms");
    assert_eq!(tagged(&window, "Cell "), [""; 0]);
}

#[test]
fn a_node_lies_on_the_diagonal_until_it_is_ungrouped() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 2, 4), Key::M);
    window.press(CTRL_ALT, Key::P);
    window.click("Nodes");
    window.click("Apply");
    assert_eq!(cells(&window), ["6.00 ms (node, node)"]);
    for (entry, count) in [("Ungroup node", 2), ("Regroup node", 1)] {
        let at = cell(&window, &cells(&window)[0]);
        window.open_menu(at);
        window.click(entry);
        assert_eq!(cells(&window).len(), count);
    }
}

#[test]
fn two_runs_are_compared_cell_by_cell_and_bar_by_bar() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 2, 4), Key::M);
    window.click("Charts");
    window.click("Message sizes");
    window.click("Time");
    window.press(Modifiers::COMMAND, Key::D);
    window.click("Another trace…");
    window.type_path(made_up::ring(&scratch, 3, 3).to_str().unwrap());
    // The pairs are 0 → 1 in both, 1 → 0 in A, and 1 → 2 and 2 → 0 in B.
    let expected: [(&str, &[&str], [&str; 2]); 4] = [
        ("A", &["2.00 ms", "4.00 ms"], ["2.00 ms", "4.00 ms"]),
        ("B", &["2.00 ms", "3.00 ms", "2.00 ms"], ["4.00 ms", "3.00 ms"]),
        ("B − A", &["0 s", "−4.00 ms", "+3.00 ms", "+2.00 ms"], ["+2.00 ms", "−1.00 ms"]),
        ("B / A", &["1.00×", "0.00×", "–", "–"], ["2.00×", "0.75×"]),
    ];
    for (shown, in_cells, in_bars) in expected {
        window.click(&format!("Profiles show {shown}"));
        let values = |kind| -> Vec<String> {
            window.listed(kind).iter().map(|text| text.split_once(" (").unwrap().0.into()).collect()
        };
        assert_eq!(values("Cell "), in_cells, "{shown}");
        assert_eq!(values("Bar "), in_bars, "{shown}");
    }
    let at = cell(&window, "– (Rank 1, Rank 2)");
    window.click_at(at);
    assert_eq!(tagged(&window, "Cell "), ["– (Rank 1, Rank 2)"]);
}

#[test]
fn plus_and_minus_change_the_digits() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::uneven(&scratch), Key::M);
    for (key, value) in [
        (Key::Plus, "1.23457 ms"),
        (Key::Plus, "1.234567 ms"),
        (Key::Plus, "1.234567 ms"),
        (Key::Minus, "1.23457 ms"),
        (Key::Minus, "1.23 ms"),
        (Key::Minus, "1.23 ms"),
    ] {
        window.key(key);
        assert_eq!(cells(&window), [format!("{value} (Rank 0, Rank 1)")]);
    }
}

#[test]
fn a_drag_along_the_headings_takes_whole_columns_and_one_with_shift_pans() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 4, 4), Key::M);
    let [second, third] =
        ["2.00 ms (Rank 0, Rank 1)", "4.00 ms (Rank 1, Rank 2)"].map(|it| cell(&window, it));
    let y = rect(&window, "Matrix of").top() + 10.0;
    window.drag(PointerButton::Primary, egui::pos2(second.x, y), egui::pos2(third.x, y));
    assert_eq!(ranks_in_view(&window), [0, 3, 1, 2]);
    let last = rect(&window, "(Rank 1, Rank 2)");
    window.drag_with(Modifiers::SHIFT, last.center(), last.center() - vec2(last.width(), 0.0));
    assert_eq!(ranks_in_view(&window), [0, 3, 2, 3]);
}

#[test]
fn an_empty_cell_ends_the_highlight_and_a_bar_is_described() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 4, 4), Key::M);
    let first = rect(&window, "(Rank 0, Rank 1)");
    window.click_at(first.center());
    assert_eq!(tagged(&window, "Cell ").len(), 1);
    window.click_at(first.center() + vec2(first.width(), 0.0));
    assert_eq!(tagged(&window, "Cell "), [""; 0]);
    window.choose("Charts", "Message sizes");
    window.hover(rect(&window, "Bar 2 (64–127 B)").center());
    assert_eq!(window.after("2 (64–127 B)", 2), ["Total time", "4.00 ms"]);
}
