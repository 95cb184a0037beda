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

#[test]
fn each_field_of_the_form_has_its_predicate() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click("Filter");
    window.click("Group MPI");
    window.fill_in("Start time", "1ms:");
    window.click("Messages tab");
    for (field, text) in [("Senders", "0"), ("Receivers", "1"), ("Tags", "7"), ("Communicators", "0")] {
        window.fill_in(field, text);
    }
    window.click("Collectives tab");
    window.fill_in("Operations", "MPI_Barrier");
    window.fill_in("Roots", "0");
    window.click("Apply");
    let expected = "funcfilter(fg(\"MPI\") && start(1ms:)) # p2pfilter(sender(0) && receiver(1) && tag(7) && comm(0)) # \
                    collfilter(type(MPI_Barrier) && root(0))";
    assert_eq!(window.listed("Filter: "), [expected]);
}

#[test]
fn rows_turn_from_own_groups_to_ranks_and_back_and_the_profile_ungroups_them() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.press(CTRL_ALT, Key::P);
    window.click("New group");
    window.fill_in("Members of group 1", "0:1");
    window.click("Apply");
    for (level, rows) in [("Ranks", &["Rank 0", "Rank 1"][..]), ("Your own groups", &["Group 1"])] {
        window.show_rows_of(level);
        assert_eq!(window.row_names(), rows);
    }
    window.click("Load balance");
    window.click("Profile of MPI_Barrier");
    for (row, entry, rows) in [("Group 1", "Ungroup Group 1", 2), ("Rank 1", "Regroup Group 1", 1)] {
        window.open_menu(window.harness.get_by_label(&format!("Profile of {row}")).rect().center());
        window.click(entry);
        assert_eq!(window.row_names().len(), rows);
    }
}

#[test]
fn a_filter_that_loses_its_group_says_so_and_a_colour_is_reset() {
    let (scratch, mut window) = timeline_of(made_up::exchange);
    let settings = || std::fs::read_to_string(scratch.user_folder("config").join("settings.json")).unwrap();
    window.press(CTRL_ALT, Key::U);
    window.click("New group");
    window.fill_in("Name of group 1", "Halo");
    window.fill_in("Members of group 1", "MPI_Send");
    window.choose("Colour of MPI", "Green");
    window.click("Apply");
    assert!(settings().contains("158"));
    window.filter("funcfilter(fg(Halo))");
    window.press(CTRL_ALT, Key::U);
    window.fill_in("Name of group 1", "Edge");
    window.choose("Reset MPI", "Apply");
    window.expect("The filter or the tag names Halo, which now matches nothing.");
    assert!(!settings().contains("158"));
}

#[test]
fn two_viewers_keep_each_others_groups_and_colours() {
    let (scratch, first) = timeline_of(made_up::exchange);
    let second = Window::open(&scratch, &[scratch.join("exchange.stf")]);
    for (mut window, name, members) in [(first, "Sends", "MPI_Send"), (second, "Waits", "MPI_Recv")] {
        window.press(CTRL_ALT, Key::U);
        window.click("New group");
        window.fill_in("Name of group 1", name);
        window.fill_in("Members of group 1", members);
        window.choose(&format!("Colour of {name}"), "Green");
        window.click("Apply");
    }
    let settings = std::fs::read(scratch.user_folder("config").join("settings.json")).unwrap();
    let settings: serde_json::Value = serde_json::from_slice(&settings).unwrap();
    assert_eq!(settings["colours"], serde_json::json!({"Sends": [0, 158, 115], "Waits": [0, 158, 115]}));
    assert_eq!([0, 1].map(|at| settings["function_groups"][at]["name"].clone()), ["Waits", "Sends"]);
}
