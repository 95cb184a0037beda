//! Filter, tag, groups and colours, and what of them a restart keeps.

use egui::{Key, PointerButton};
use egui_kittest::kittest::Queryable;

use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::timeline::timeline_of;

#[test]
fn the_filter_form_writes_an_expression_that_the_profile_follows() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click("Filter");
    for label in ["Keep all others", "MPI_Barrier", "Messages tab"] {
        window.click(label);
    }
    window.fill_in("Bytes", "1024:");
    window.expect("takes a while");
    window.click("Processes tab");
    window.fill_in("Ranks", "1");
    window.click("Apply");
    window.expect(
        "Filter: funcfilter(!fg(\"MPI_Barrier\") && tg(1)) # p2pfilter(volume(1024:) && tg(1)) # collfilter(tg(1))",
    );
    assert_eq!(window.profiled(), ["User_Code", "MPI_Recv"]);
    // The barrier's 2 ms pass to its caller.
    assert!(window.after("Profile of User_Code", 3).contains(&"6.00 ms".into()));
    window.click("Remove Filter");
    assert_eq!(window.profiled().len(), 4);
}

#[test]
fn a_wrong_expression_is_pointed_at_and_cannot_be_applied() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.press(CTRL_ALT, Key::A);
    window.fill_in("Expression text", "funcfilter(fg(MPI_Sned))");
    window.expect("At character 15: the trace has no such function or group; did you mean MPI_Send?");
    assert!(!window.is_enabled("Apply"));
    window.fill_in("Expression text", "funcfilter(fg(MPI_Send))");
    window.click("Apply");
    window.expect("Tag: funcfilter(fg(MPI_Send))");
    assert_eq!(window.profiled().len(), 4);

    window.click("Tag: funcfilter(fg(MPI_Send))");
    window.fill_in("Expression text", "collfilter(ALL)");
    // A key that is typed into a dialog is no command.
    window.key(Key::I);
    window.click("Cancel");
    window.expect("Tag: funcfilter(fg(MPI_Send))");
    window.expect_window_ms([0.0, 10.0]);
}

#[test]
fn groups_colours_and_layout_survive_a_restart_and_a_filter_does_not() {
    let (scratch, mut window) = timeline_of(made_up::exchange);
    window.press(CTRL_ALT, Key::U);
    window.click("New group");
    assert!(!window.is_enabled("Apply"));
    window.fill_in("Name of group 1", "Halo");
    window.fill_in("Members of group 1", "MPI_S*, MPI_Recv");
    window.click("Show Halo as one");
    window.click("Colour of Halo");
    window.click("Green");
    window.click("Apply");
    assert_eq!(window.profiled(), ["User_Code", "Halo", "MPI_Barrier"]);

    window.press(CTRL_ALT, Key::P);
    for (number, name, ranks) in [(1, "Left", "0:1"), (2, "Right", "1")] {
        window.click("New group");
        window.fill_in(&format!("Name of group {number}"), name);
        window.fill_in(&format!("Members of group {number}"), ranks);
    }
    window.expect("Rank 1 is in both Left and Right.");
    window.fill_in("Members of group 1", "0");
    window.click("Apply");
    window.press(CTRL_ALT, Key::I);
    window.fill_in("Expression text", "funcfilter(NONE)");
    window.click("Apply");

    let top = |window: &Window| window.harness.get_by_label("Close Function profile").rect().top();
    let edge = egui::pos2(500.0, top(&window) - 6.0);
    window.drag(PointerButton::Primary, edge, egui::pos2(500.0, 560.0));
    assert!((top(&window) - 566.0).abs() < 4.0, "{}", top(&window));

    let mut window = Window::open(&scratch, &[scratch.join("exchange.stf")]);
    window.press(CTRL_ALT, Key::E);
    assert_eq!(window.profiled()[..2], ["User_Code", "Halo"]);
    window.expect("Rows: own groups");
    window.expect("Right");
    assert!((top(&window) - 566.0).abs() < 4.0, "{}", top(&window));
    window.press(CTRL_ALT, Key::U);
    window.click("Reset Halo");
    window.click("Cancel");

    window.click("Close Function profile");
    let mut window = Window::open(&scratch, &[made_up::troubled(&scratch)]);
    window.press(CTRL_ALT, Key::E);
    assert!(window.profiled().is_empty() && !window.shows("Rows:"));
}

#[test]
fn major_groups_and_rows_come_from_the_menu() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click("Advanced");
    window.click("Major function groups");
    assert_eq!(window.profiled(), ["MPI", "Application"]);
    window.click("Remove Grouped");
    assert_eq!(window.profiled().len(), 4);

    for (choice, chip) in [("Nodes", "nodes"), ("The members of a communicator", "MPI_COMM_WORLD (0)")] {
        window.press(CTRL_ALT, Key::P);
        window.click(choice);
        window.click("Apply");
        window.expect(&format!("Rows: {chip}"));
    }
}

#[test]
fn the_form_tags_a_whole_class_or_filters_collectives() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.choose("Advanced", "Tag…");
    window.choose("Messages tab", "Tag all");
    window.click("Apply");
    assert_eq!(window.listed("Tag: "), ["p2pfilter(ALL)"]);
    window.click("Remove Tag");
    assert!(!window.shows("Tag: "));

    window.click("Filter");
    window.choose("Messages tab", "Keep none");
    window.click("Collectives tab");
    window.fill_in("Duration", "2.5ms:");
    window.click("Apply");
    assert_eq!(window.listed("Filter: "), ["p2pfilter(NONE) # collfilter(duration(2.5ms:))"]);
    window.press(CTRL_ALT, Key::C);
    assert_eq!(window.listed("Cell "), ["3.00 ms (MPI_Barrier, Rank 0)"]);
}

#[test]
fn a_deleted_group_leaves_nothing_behind() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.press(CTRL_ALT, Key::U);
    window.click("New group");
    window.fill_in("Members of group 1", "MPI_*");
    window.choose("Show Group 1 as one", "Apply");
    assert_eq!(window.profiled(), ["Group 1", "User_Code"]);
    window.click("Grouped: Group 1");
    window.choose("Delete group 1", "Apply");
    assert_eq!((window.profiled().len(), window.shows("Grouped")), (4, false));
}
