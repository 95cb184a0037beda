//! The event timeline under groups, filter and tag; its selections, menu and measuring.

use egui::{Color32, Key, Modifiers, PointerButton, Pos2, Shape, vec2};
use egui_kittest::kittest::Queryable;

use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::timeline::timeline_of;

impl Window {
    fn group_ranks(&mut self, members: &str) {
        self.press(CTRL_ALT, Key::P);
        self.click("New group");
        self.fill_in("Members of group 1", members);
        self.click("Apply");
    }

    /// Halfway along the message of [`made_up::exchange`].
    pub fn on_arrow(&self) -> Pos2 {
        self.on_row(0, 0.2).lerp(self.on_row(1, 0.5), 0.5)
    }

    /// Halfway along the line that joins its barrier's entries.
    pub fn on_barrier(&self) -> Pos2 {
        self.on_row(0, 0.6).lerp(self.on_row(1, 0.7), 0.5)
    }

    /// The width and opacity of each line that passes through `point`.
    pub fn lines_at(&self, point: Pos2) -> Vec<(f32, u8)> {
        let lines = self.harness.output().shapes.iter().filter_map(|clipped| match clipped.shape {
            Shape::LineSegment { points: [from, to], stroke } if from.x != to.x && from.y != to.y => {
                let detour = from.distance(point) + point.distance(to) - from.distance(to);
                (detour < 0.3).then_some((stroke.width, stroke.color.a()))
            }
            _ => None,
        });
        lines.collect()
    }

    fn is_outlined(&self, point: Pos2) -> bool {
        self.lines_at(point).iter().any(|&(width, _)| width > 5.0)
    }

    /// The width of the frame around `point`, if it has one.
    fn frame_around(&self, point: Pos2) -> Option<f32> {
        self.harness.output().shapes.iter().find_map(|clipped| match &clipped.shape {
            Shape::Rect(frame) if frame.stroke.width == 2.0 && frame.rect.expand(1.0).contains(point) => {
                Some(frame.rect.width())
            }
            _ => None,
        })
    }

    fn measured_ms(&self) -> Option<f32> {
        let texts = self.texts();
        texts.iter().find_map(|text| text.strip_prefix("Measured ")?.strip_suffix(" ms")?.parse().ok())
    }
}

#[test]
fn the_menu_regroups_functions_copies_and_shows_details_and_source() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let colours = |window: &Window| [0.3, 0.8].map(|share| window.colour_at(window.on_row(0, share)));
    let apart = colours(&window);
    assert_ne!(apart[0], apart[1]);
    window.open_menu(window.on_row(0, 0.3));
    window.click("Regroup MPI");
    assert_eq!(colours(&window)[0], colours(&window)[1]);
    window.hover(window.on_row(0, 0.8));
    window.expect("Rank 0 · MPI_Barrier · 3.00 ms from 6.00 ms");
    window.open_menu(window.on_row(0, 0.8));
    window.click("Ungroup MPI");
    assert_eq!(colours(&window), apart);

    window.open_menu(window.on_row(0, 0.3));
    assert_eq!(window.copied_by("Copy"), "MPI_Send · Rank 0 · 2.00 ms from 2.00 ms");
    window.open_menu(window.on_arrow());
    window.click("Show source");
    window.expect("solver.c");
    window.key(Key::Escape);
    window.open_menu(window.on_row(1, 0.3));
    window.click("Details");
    window.expect("Details on Function MPI_Recv");
}

#[test]
fn a_group_of_ranks_is_one_row_with_arrows_only_to_other_rows() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.group_ranks("0:1");
    assert_eq!(window.row_names(), ["Group 1"]);
    window.hover(window.in_row("Group 1", 0.15) + vec2(0.0, 10.0));
    window.expect("Its ranks’ calls are merged here, about 50% MPI.");
    window.hover(window.in_row("Group 1", 0.35));
    assert!(!window.shows("Message from"));

    window.click("Group 1");
    assert_eq!(window.row_names(), ["Rank 0", "Rank 1"]);
    window.open_menu(window.on_row(1, 0.3));
    window.click("Regroup Group 1");
    window.open_menu(window.across("Group 1", 0.5));
    window.click("Ungroup Group 1");
    assert_eq!(window.row_names(), ["Rank 0", "Rank 1"]);

    let (_scratch, mut window) = timeline_of(made_up::sparse);
    window.group_ranks("0:11");
    assert_eq!(window.row_names(), ["Group 1", "Other ranks"]);
    window.hover(window.in_row("Group 1", 0.2) + vec2(14.0, 23.0));
    window.expect("Message from rank 11 to rank 12");
}

#[test]
fn bands_give_way_to_groups_and_follow_filter_and_tag() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 1024, 3));
    let colours =
        |window: &Window| [0.5, 0.85].map(|share| window.colour_at(window.across("Event timeline", share)));
    let [working, waiting] = colours(&window);
    window.tag("funcfilter(fg(MPI_Barrier))");
    assert!(colours(&window)[0] != working && colours(&window)[1] == waiting);
    window.tag(" ");
    window.filter("funcfilter(!fg(MPI))");
    assert_eq!(colours(&window), [working, working]);

    window.group_ranks("0:299");
    assert_eq!(window.row_names(), ["Group 1", "Other ranks"]);
    // So many ranks get a coarse picture first. The full one has the barrier's edge to the pixel.
    window.filter(" ");
    let edge = window.in_row("Other ranks", 0.8);
    let [before, after] = [-1.6, 1.6].map(|x| window.colour_at(edge + vec2(x, 0.0)));
    assert!(before.b() > before.r() && after.r() > after.b(), "{before:?}, then {after:?}");
    window.click("Group 1");
    window.expect("Bands of groups 0–300");
}

#[test]
fn what_the_filter_rejects_is_not_drawn() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let drawn =
        |window: &Window| [window.on_arrow(), window.on_barrier()].map(|at| window.lines_at(at).len());
    assert_eq!(drawn(&window), [1, 1]);
    window.filter("funcfilter(!fg(MPI_Send)) # collfilter(NONE)");
    assert_eq!(drawn(&window), [1, 0]);
    assert_eq!(window.colour_at(window.on_row(0, 0.3)), window.colour_at(window.on_row(0, 0.1)));
    window.click_at(window.on_row(0, 0.3));
    window.expect("Details on Function User_Code");
    window.key(Key::Escape);
    window.filter("p2pfilter(tag(8))");
    assert_eq!(drawn(&window), [0, 1]);
}

#[test]
fn what_is_tagged_stands_out_even_where_thinning_would_drop_it() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let colours = |window: &Window| [0.3, 0.8].map(|share| window.colour_at(window.on_row(0, share)));
    let opacities = |window: &Window| {
        [window.on_arrow(), window.on_barrier()].map(|at| window.lines_at(at).last().unwrap().1)
    };
    let ([send, barrier], usual) = (colours(&window), opacities(&window));
    window.tag("funcfilter(fg(MPI_Send)) # collfilter(ALL)");
    assert!(colours(&window)[0] == send && colours(&window)[1] != barrier);
    assert!(opacities(&window)[0] < usual[0] && opacities(&window)[1] > usual[1]);

    let (_scratch, mut window) = timeline_of(made_up::chatty);
    window.tag("p2pfilter(start(4321us))");
    window.expect("messages; zoom in for all");
    window.click_at(window.on_row(0, 0.4321).lerp(window.on_row(1, 0.4321), 0.5));
    window.drag(PointerButton::Primary, window.on_row(0, 0.43), window.on_row(0, 0.44));
    let selected = window.harness.output().shapes.iter().find_map(|clipped| match clipped.shape {
        Shape::LineSegment { points, stroke } if stroke.width > 5.0 => Some(points[0].x),
        _ => None,
    });
    assert!((selected.unwrap() - window.on_row(0, 0.21).x).abs() < 6.0, "{selected:?}");
}

#[test]
fn a_click_selects_and_outlines_an_arrow_a_collective_or_a_merged_pixel() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let outlined =
        |window: &Window| [window.on_arrow(), window.on_barrier()].map(|at| window.is_outlined(at));
    window.click_at(window.on_arrow());
    assert_eq!(outlined(&window), [true, false]);
    window.hover(window.on_barrier());
    window.expect("MPI_Barrier on MPI_COMM_WORLD");
    window.expect("2 ranks in view · 3.00 ms from 6.00 ms");
    window.click_at(window.on_barrier());
    assert_eq!(outlined(&window), [false, true]);
    window.key(Key::Escape);
    assert_eq!(outlined(&window), [false, false]);

    let (_scratch, mut window) = timeline_of(made_up::chatty);
    window.click_at(window.on_row(0, 0.5));
    assert!(window.frame_around(window.on_row(0, 0.5)).is_some_and(|width| width < 4.0));
}

#[test]
fn a_measurement_snaps_to_calls_and_stays_until_it_is_cleared() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.drag_with(Modifiers::ALT, window.on_row(1, 0.504), window.on_row(0, 0.197));
    assert_eq!(window.measured_ms(), Some(3.0));
    window.expect_window_ms([0.0, 10.0]);
    window.key(Key::I);
    assert_eq!(window.measured_ms(), Some(3.0));
    window.click("Clear measurement");
    assert_eq!(window.measured_ms(), None);

    // Rank 0 has no edge near 5 ms, though rank 1 has.
    window.drag_with(Modifiers::ALT, window.on_row(0, 0.302), window.on_row(0, 0.506));
    assert!((window.measured_ms().unwrap() - 1.03).abs() < 0.01);
    window.key(Key::Escape);
    assert_eq!(window.measured_ms(), None);
}

#[test]
fn a_drag_with_ctrl_measures_too() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.drag_with(Modifiers::COMMAND, window.on_row(1, 0.103), window.on_row(1, 0.696));
    assert_eq!(window.measured_ms(), Some(6.0));
    window.expect_window_ms([0.0, 10.0]);
    window.hover(window.harness.get_by_label_contains("Measured").rect().center());
    window.expect("From 1.0000 ms to 7.0000 ms");
}

#[test]
fn a_clicked_cell_stands_out_on_the_timeline() {
    let (_scratch, mut window) = timeline_of(made_up::hybrid);
    window.press(CTRL_ALT, Key::M);
    let opacities = |window: &Window| {
        [(0.2, 1, 0.4), (0.6, 2, 0.8)].map(|(sent, receiver, received)| {
            window
                .lines_at(window.on_row(0, sent).lerp(window.on_row(receiver, received), 0.3))
                .last()
                .unwrap()
                .1
        })
    };
    let usual = opacities(&window);
    window.click_at(window.across("Cell 2.00 ms (Rank 0, Rank 2)", 0.5));
    let [other, clicked] = opacities(&window);
    assert!(other < usual[0] && clicked > usual[1], "{other} and {clicked}, after {usual:?}");
    window.click("Remove Highlight");
    assert_eq!(opacities(&window), usual);
}

#[test]
fn a_colour_can_be_typed() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.press(CTRL_ALT, Key::U);
    window.click("Colour of MPI");
    for (channel, value) in [("Red part", "10"), ("Green part", "20"), ("Blue part", "30")] {
        window.fill_in(channel, value);
        window.key(Key::Enter);
    }
    window.click("Apply");
    assert_eq!(window.colour_at(window.on_row(0, 0.3)), Color32::from_rgb(10, 20, 30));
}

#[test]
fn own_colours_reach_the_calls_and_the_legend() {
    let (green, pink) = (Color32::from_rgb(0, 158, 115), Color32::from_rgb(204, 121, 167));
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.press(CTRL_ALT, Key::F);
    window.press(CTRL_ALT, Key::U);
    window.choose("Colour of MPI", "Green");
    window.fill_in("Search functions", "barr");
    assert!(!window.shows("Colour of MPI_Send"));
    window.choose("Colour of MPI_Barrier", "Pink");
    window.click("Apply");
    assert_eq!([0.3, 0.8].map(|share| window.colour_at(window.on_row(0, share))), [green, pink]);
    let beside = window.harness.get_by_label("MPI").rect().left_center() - vec2(10.0, 0.0);
    let is_swatch =
        |shape: &Shape| matches!(shape, Shape::Rect(it) if it.fill == green && it.rect.contains(beside));
    assert!(window.harness.output().shapes.iter().any(|it| is_swatch(&it.shape)));
}

#[test]
fn a_row_of_thousands_of_ranks_names_one_of_many_functions_from_a_sample() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::crowded(scratch, 2048));
    window.group_ranks("0:");
    window.expect("User functions are named from a sample of each row");
    window.hover(window.in_row("Group 1", 0.25));
    window.expect("solve");
    window.expect("Its ranks’ calls are merged here.");
    window.choose("Advanced", "Major function groups");
    assert!(!window.shows("from a sample"));
}
