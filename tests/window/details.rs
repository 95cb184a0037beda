//! Details of messages, collectives and merged pixels.

use egui::{Key, vec2};
use egui_kittest::kittest::Queryable;

use crate::common::Scratch;
use crate::driver::Window;
use crate::made_up;
use crate::source::calling_line;
use crate::timeline::timeline_of;

fn exchange_with_source(scratch: &Scratch) -> std::path::PathBuf {
    scratch.write("solver.c", made_up::SOLVER_C);
    made_up::exchange(scratch)
}

fn members(window: &Window) -> Vec<String> {
    window.texts().iter().filter_map(|text| Some(text.strip_prefix("Member ")?.to_owned())).collect()
}

#[test]
fn a_message_has_its_figures_and_the_source_of_both_ends() {
    let (_scratch, mut window) = timeline_of(exchange_with_source);
    window.click_at(window.on_row(1, 0.15));
    window.key(Key::S);
    window.expect("The trace does not say where this call was made.");
    window.click("8.00 kB · tag 7 · 3.00 ms");
    window.expect("Details on Message");
    assert_eq!(calling_line(&window).0, 3, "the open source moves on to the send");
    assert_eq!(
        window.copied_by("Copy"),
        "Message\nSender\tRank 0\nReceiver\tRank 1\nSend time\t2.00 ms\nReceive time\t5.00 ms\nDuration\t3.00 ms\n\
         Volume\t8,000 bytes\nRate\t2.67 MB/s\nTag\t7\nCommunicator\tMPI_COMM_WORLD (0)\n\n\
         Send\nFunction\tMPI_Send\nLine\tsolver.c:3\n\nReceive\nFunction\tMPI_Recv\n"
    );
    window.click("Source of the receive");
    window.expect("The trace does not say where this call was made.");
    window.click("Source of the send");
    assert_eq!(calling_line(&window).0, 3);

    window.filter("p2pfilter(tag(8))");
    window.expect("leave out this message");
    window.click("MPI_Recv");
    window.expect("Details on Function MPI_Recv");
    assert!(!window.shows("Received from rank 0"));
}

#[test]
fn zoom_frames_a_message_and_one_that_is_lost_says_so() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click_at(window.on_row(0, 0.2).lerp(window.on_row(1, 0.5), 0.5));
    window.expect("Details on Message");
    (0..3).for_each(|_| window.key(Key::I));
    window.click("Zoom");
    window.expect_window_ms([0.0, 10.0]);

    let (_scratch, mut window) = timeline_of(made_up::troubled);
    window.find("MPI_Send");
    window.click("8.00 kB · tag 7 · never received");
    window.expect("This message was never received.");
    window.key(Key::F);
    window.expect("This message has no receiving call.");
}

#[test]
fn a_collective_expands_into_its_members() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.find("MPI_Barrier");
    window.click("All members");
    window.expect("Details on Collective MPI_Barrier");
    assert_eq!(window.after("First entry", 5), ["6.00 ms", "Last exit", "9.00 ms", "Duration", "3.00 ms"]);
    assert_eq!(members(&window), ["0, late by 0 s, for 3.00 ms", "1, late by 1.00 ms, for 2.00 ms"]);
    window.expect("Rank 1, last to enter");
    window.click("Sort members by Late by");
    assert!(members(&window)[0].starts_with("1,"));
    assert!(
        window
            .copied_by("Copy")
            .contains("Bytes received\n1\t1.00 ms\t2.00 ms\t0\t0\n0\t0 s\t3.00 ms\t0\t0\n")
    );
    window.click("Sort members by Rank");
    assert!(members(&window)[0].starts_with("0,"));
    window.click("Member 0, late by 0 s, for 3.00 ms");
    assert_eq!(window.after("Entry", 1), ["6.00 ms"]);
    window.click("Collapse");
    assert!(members(&window).is_empty());
    window.click("Expand");

    window.filter("collfilter(tg(1))");
    window.expect("leave out 1 member");
    assert_eq!(members(&window), ["1, late by 0 s, for 2.00 ms"]);
    (0..3).for_each(|_| window.key(Key::I));
    window.key(Key::Z);
    window.expect_window_ms([0.0, 10.0]);
    window.filter("collfilter(NONE)");
    window.expect("leave out all its members");
}

#[test]
fn of_thousands_of_members_only_those_in_view_are_laid_out() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 2001, 1500));
    window.find("MPI_Barrier");
    window.click("All members");
    window.expect("2,001 members");
    assert!(members(&window).len() < 12);
    window.click("Sort members by Duration");
    window.click("Member 1500, late by 0 s, for 8.00 ms");
    window.key(Key::Z);
    window.expect_row(1500);
}

#[test]
fn a_merged_pixel_lists_what_it_holds_beneath_the_call_aimed_at() {
    let (_scratch, mut window) = timeline_of(made_up::chatty);
    window.harness.set_size(vec2(1024.0, 1100.0));
    window.key(Key::M);
    window.click_at(window.on_row(0, 0.5) + vec2(0.0, 20.0));
    window.expect("Details on Function MPI_Send");
    let copy = window.copied_by("Copy");
    let value =
        |name: &str| copy.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t')).expect(name);
    // One send, with one message, begins in each microsecond.
    let micros: f32 = value("Length").strip_suffix(" µs").unwrap().parse().unwrap();
    let calls: f32 = value("MPI_Send").split_once('\t').unwrap().1.parse().unwrap();
    assert!((calls - micros).abs() <= 1.0, "{copy}");
    assert_eq!(copy.matches("From rank 0 to rank 1").count(), calls as usize);
    window.expect(&format!("{calls} messages in this pixel"));

    window.click("Zoom into it");
    window.expect(&format!("Showing {}", value("Length")));
    let first = window.harness.query_all_by_label("8.00 kB · tag 7 · 500 ns").nth(1).unwrap().rect().center();
    window.click_at(first);
    window.expect("Details on Message");
    window.key(Key::Z);
    window.expect("Showing 2.50 µs");
}

#[test]
fn a_received_message_leads_to_its_send() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.find("MPI_Recv");
    window.click("Received from rank 0");
    window.expect("Details on Function MPI_Send");
}
