//! Traces with nothing in them, and names that other programs would take for more than text.

use std::fs;

use egui::{Key, vec2};

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::timeline::timeline_of;

#[test]
fn every_chart_of_a_trace_without_calls_says_that_it_has_nothing() {
    // One has a single sample of a counter, and the other no rank at all that left data.
    let instant = "#Paraver (01/01/2027 at 00:00):0_ns:1(1):1:1(1:1)\n2:1:1:1:1:0:7:1\n";
    let scratch = Scratch::new();
    let silent = made_up::write_defining(&scratch, "silent.stf", 2, Vec::new(), |_| None);
    for trace in [scratch.write("instant.prv", instant), silent] {
        let settings = Scratch::new();
        let mut window = Window::open(&settings, &[trace]);
        window.expect("This trace holds no calls.");
        window.harness.set_size(vec2(1600.0, 1200.0));
        for key in [Key::M, Key::C, Key::Q, Key::Y, Key::N] {
            window.press(CTRL_ALT, key);
        }
        window.choose("Charts", "Message sizes");
        for key in [Key::I, Key::End, Key::W, Key::K, Key::E, Key::ArrowDown] {
            window.key(key);
        }
        for text in [
            "No calls in this stretch of time",
            "No messages here",
            "Matrix of nothing by nothing",
            "No messages with both ends recorded begin in this window.",
        ] {
            window.expect(text);
        }
        window.click("Close Message sizes");
        for key in [Key::M, Key::C, Key::W] {
            window.press(CTRL_ALT, key);
        }
        for tab in ["Load balance", "Call tree", "Call graph", "Call sites"] {
            window.click(tab);
            assert_eq!(window.profiled(), [""; 0], "{tab}");
        }
        for tab in ["Waits", "Causes", "Critical path"] {
            window.click(tab);
            window.expect("Nothing in this stretch of time");
        }
        window.click("What if");
        window.expect("0 s instead of 0 s, 0.0% less");
        assert!(!window.shows("met a bug"));
    }
}

#[test]
fn a_name_stays_text_on_the_clipboard_and_in_files() {
    const NAME: &str = "=1+1</text>&\t@x";
    const SPELLED: &str = "=1+1</text>&\\t@x";
    let (scratch, mut window) = timeline_of(|scratch| made_up::calling(scratch, NAME));
    window.open_menu(window.on_row(0, 0.5));
    assert_eq!(window.copied_by("Copy"), format!("'{SPELLED} · Rank 0 · 8.00 ms from 1.00 ms"));
    window.open_menu(window.across(&format!("Profile of {SPELLED}"), 0.5));
    assert!(window.copied_by("Copy").starts_with(&format!("'{SPELLED}\nSelf time: 8.00 ms")));

    for (entry, file, text) in [
        ("Save as SVG…", "calling-function-profile.svg", ">=1+1&lt;/text&gt;&amp;\\t@x</text>".to_owned()),
        ("Save as CSV…", "calling-function-profile.csv", format!("\n\"'{SPELLED}\",0.008,")),
    ] {
        window.choose("Save Function profile", entry);
        window.click("Save");
        let saved = fs::read_to_string(scratch.join(file)).unwrap();
        assert!(saved.contains(&text), "{saved}");
    }
}
