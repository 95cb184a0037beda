//! Cancelling a background scan.

use std::sync::{Arc, RwLock, mpsc};

use egui::Key;
use egui_kittest::kittest::Queryable;

use crate::common::{Scratch, wait_until};
use crate::driver::Window;
use crate::made_up;
use crate::matrices::showing;

const CANCELLED: &str = "Cancelled, so some charts are empty.";

/// Keeps every thread of the pool busy, so that a scan lasts until `action` returns.
fn with_scans_held(action: impl FnOnce()) {
    let (gate, (arrive, arrivals)) = (Arc::new(RwLock::new(())), mpsc::channel());
    let (_closed, shared) = (gate.write().unwrap(), gate.clone());
    rayon::spawn_broadcast(move |_| {
        arrive.send(()).unwrap();
        drop(shared.read());
    });
    assert_eq!(arrivals.iter().take(rayon::current_num_threads()).count(), rayon::current_num_threads());
    action();
}

fn cancel_the_maximum_rate(window: &mut Window) {
    window.click("Attribute: ");
    with_scans_held(|| {
        window.harness.get_by_label("Maximum rate").click();
        wait_until("the scan shows its progress", || {
            window.harness.step();
            window.shows("Summing messages")
        });
        window.harness.run_steps(2);
        window.harness.get_by_label("Cancel").click();
        window.harness.step();
    });
    window.settle();
    window.expect(CANCELLED);
    assert!(!window.shows("Matrix of") && !window.shows("Summing messages"));
}

#[test]
fn a_cancelled_scan_leaves_its_chart_empty_until_resume_or_another_question() {
    let scratch = Scratch::new();
    let mut window = showing(&scratch, made_up::ring(&scratch, 1026, 4), Key::M);
    let place = |window: &Window| window.harness.get_by_label("Event timeline").rect();
    let before = place(&window);
    cancel_the_maximum_rate(&mut window);
    assert_eq!(place(&window), before);
    window.choose("Save Message profile", "Copy values");
    window.expect("This chart has no figures yet.");
    window.click("Dismiss");

    window.choose("Attribute: ", "Count");
    assert!(window.shows("Matrix of") && !window.shows(CANCELLED));

    cancel_the_maximum_rate(&mut window);
    window.click("Resume");
    assert!(!window.shows(CANCELLED));
    window.wheel(
        window.harness.get_by_label_contains("Matrix of").rect().min + egui::vec2(30.0, 10.0),
        egui::vec2(0.0, 1500.0),
    );
    assert_eq!(window.listed("Cell ")[..2], ["50.0 kB/s (Rank 0, Rank 1)", "1.25 MB/s (Rank 1, Rank 2)"]);
}
