//! The diagnosis in the window. In `exchange`, rank 1 waits 1 ms for a send, and rank 0 as long in a barrier.

use egui::{Key, Shape};

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::timeline::timeline_of;

#[test]
fn a_finding_on_the_summary_leads_to_its_place() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::wide(&scratch, 2, 0)]);
    window.expect("Rank 1 computes 8.0 times as long as the others before MPI_Barrier; others wait 7.00 ms for it, 35 % of total time.");
    // Rank 0 works for 2 of the 10 ms, and rank 1 for 9.
    assert_eq!(window.after("Parallel efficiency", 1), ["55.0%"]);
    window.click("Show imbalance");
    window.expect("Details on Function User_Code");
    assert_eq!(window.after("Duration", 1), ["8.00 ms"]);
}

#[test]
fn a_large_trace_is_diagnosed_when_asked() {
    let scratch = Scratch::new();
    let config = scratch.user_folder("config");
    std::fs::create_dir_all(&config).unwrap();
    std::fs::write(config.join("settings.json"), r#"{"version": 1, "diagnose_up_to_events": 3}"#).unwrap();
    let mut window = Window::open(&scratch, &[made_up::wide(&scratch, 2, 0)]);
    assert!(!window.shows("Rank 1 computes"));
    window.click("Diagnose");
    window.expect("Rank 1 computes");
}

#[test]
fn why_is_this_waiting_ends_at_the_source_of_the_cause() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click_at(window.on_row(1, 0.15));
    window.click("Why is this waiting?");
    window.expect("Rank 1 waits 1.00 ms for rank 0 (Late sender).");
    window.expect("Rank 0 spends 2.00 ms in code before MPI_Send at solver.c:3, 1.00 ms longer");
    window.click("Show source of the cause");
    window.expect("/gone/src/solver.c");
    window.click_at(window.on_row(0, 0.35));
    window.click("Why is this waiting?");
    window.expect("This call does not wait");
    window.click("Close the explanation");
    assert!(!window.shows("Why it waits"));
}

#[test]
fn the_assistant_follows_the_window_and_predicts() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click("Close Function profile");
    window.press(CTRL_ALT, Key::W);
    window.click("Waits");
    assert!(window.after("Line for Late sender", 5).contains(&"1.00 ms".into()));
    for line in ["Line for Wait at barrier", "Line for MPI_Barrier", "Line for Rank 0"] {
        window.click(line);
    }
    window.click("Critical path");
    window.expect("Line for Code before MPI_Send");
    window.click("What if");
    window.expect("On an ideal network this would take 5.00 ms instead of 10.0 ms, 50.0% less.");
    window.click("What to change");
    window.click("All user code");
    window.expect("this would take 7.50 ms instead of 10.0 ms");
    window.fill_in("Factor", "5");
    window.key(Key::Enter);
    window.expect("this would take 6.00 ms instead of 10.0 ms");

    window.key(Key::I);
    window.click("Waits");
    assert!(window.shows("Line for Wait at barrier") && !window.shows("Line for Late sender"));
}

#[test]
fn keys_shade_the_waits_and_draw_the_critical_path() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    let shapes = |window: &Window| {
        window.harness.output().shapes.iter().map(|it| it.shape.clone()).collect::<Vec<_>>()
    };
    let (plain, [start, end]) = (shapes(&window), [0.1, 0.2].map(|share| window.on_row(1, share)));
    window.key(Key::W);
    let shades_the_receive = |shape: &Shape| {
        let Shape::Mesh(mesh) = shape else { return false };
        [start, end].iter().all(|edge| {
            mesh.vertices.len() == 8 && mesh.vertices.iter().any(|it| (it.pos.x - edge.x).abs() < 1.0)
        })
    };
    assert!(shapes(&window).iter().any(shades_the_receive) && !plain.iter().any(shades_the_receive));

    window.key(Key::K);
    // It leaves rank 0 with the send at 2 ms.
    let hop = [window.on_row(0, 0.2), end];
    let is_hop = |shape: &Shape| matches!(shape, Shape::LineSegment { points, .. } if (0..2).all(|it| points[it].distance(hop[it]) < 2.0));
    assert!(shapes(&window).iter().any(is_hop) && !plain.iter().any(is_hop));
}

#[test]
fn the_summary_leads_to_the_causes_and_a_rank_to_its_worst_case() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::wide(&scratch, 2, 0)]);
    window.click("Performance assistant");
    window.click("Close Function profile");
    window.click("Causes");
    window.click("Line for Code before MPI_Barrier");
    assert_eq!(window.after("Line for Rank 1", 3), ["Rank 1", "7.00 ms", "35.0%"]);
    window.click("What if");
    window.click("balanced");
    // The ranks work for 1 and 8 ms before the barrier, and so would for 4.5 each.
    window.expect("this would take 6.50 ms instead of 10.0 ms");
    window.click("faster by");
    window.expect("this would take 6.00 ms instead of 10.0 ms");
    window.click("Causes");
    window.click("Line for Rank 1");
    assert_eq!(window.after("Duration", 1), ["8.00 ms"]);
}

#[test]
fn a_narrow_assistant_has_its_tabs_in_a_menu_and_a_line_leads_to_its_source() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.press(CTRL_ALT, Key::W);
    window.choose("Findings", "Critical path");
    window.click("solver.c:3");
    window.expect("/gone/src/solver.c");
}
