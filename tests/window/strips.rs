//! The quantitative, qualitative and counter timelines.

use std::fs;
use std::path::PathBuf;

use egui::{Key, PointerButton, Pos2, vec2};
use egui_kittest::kittest::Queryable;
use trace_format::{Definition, Event, NO_SITE};

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up::{self, write_defining};
use crate::timeline::timeline_of;

const QUANTITATIVE: &str = "Quantitative plot";
const QUALITATIVE: &str = "Qualitative plot";
const COUNTERS: &str = "Counter plot";
const MS: u64 = 1_000_000;

/// At each whole millisecond `t` from 1 to 9, rank `r` has an energy of `100 t (r + 1)` J and a heat of `t` J. Its
/// load is 50%, but the greatest number at 4 ms, the least at 5 ms, and none at 8 ms.
fn measured(scratch: &Scratch, ranks: u32) -> PathBuf {
    let counters = (0..).zip([("energy", "J"), ("heat", "J"), ("load", "%")]);
    let counters =
        counters.map(|(id, (name, unit))| Definition::Counter { id, name: name.into(), unit: unit.into() });
    write_defining(scratch, "measured.stf", ranks, counters.collect(), |rank| {
        let samples = |time: u32| {
            let load = [(4, f64::MAX), (5, f64::MIN), (8, f64::NAN)]
                .into_iter()
                .find(|it| it.0 == time)
                .map_or(50.0, |it| it.1);
            let values = (0..).zip([f64::from(100 * time * (rank + 1)), f64::from(time), load]);
            values.map(move |(counter, value)| (u64::from(time) * MS, Event::Sample { counter, value }))
        };
        Some((1..10).flat_map(samples).collect())
    })
}

/// Each rank calls `step1` to `step14` in turn, 40 times; `stepN` takes `10 N` ns.
fn varied(scratch: &Scratch, ranks: u32) -> PathBuf {
    let names: Vec<_> = (1..15).map(|step| format!("step{step}")).collect();
    write_defining(scratch, "varied.stf", ranks, made_up::own_functions(&names), |_| {
        let mut time = MS;
        let call = |step: u32| {
            let enter = (time, Event::Enter { function: 2 + step, site: NO_SITE });
            time += u64::from(10 * step);
            [enter, (time, Event::Leave)]
        };
        Some((1..15).cycle().take(14 * 40).flat_map(call).collect())
    })
}

fn open(trace: impl FnOnce(&Scratch) -> PathBuf, key: Key) -> (Scratch, Window) {
    let (scratch, mut window) = timeline_of(trace);
    window.press(CTRL_ALT, Key::F);
    window.press(CTRL_ALT, key);
    (scratch, window)
}

/// `height` runs from 0 at the bottom to 1 at the top of the ruler.
fn at(window: &Window, plot: &str, ms: f32, height: f32) -> Pos2 {
    let [start, end] = window.window_ms();
    window.harness.get_by_label(plot).rect().lerp_inside([(ms - start) / (end - start), 1.0 - height])
}

fn legend(window: &Window) -> Vec<String> {
    window.listed("Legend: ")
}

/// The chart's table from `render`, with its heading.
fn rendered(scratch: &Scratch, arguments: &[&str]) -> Vec<Vec<String>> {
    scratch.traceanalyzer(&[&["render", "-o", "table.csv"], arguments].concat()).succeeded();
    let table = fs::read_to_string(scratch.join("table.csv")).unwrap();
    table.lines().map(|line| line.split(',').map(|cell| cell.trim_matches('"').into()).collect()).collect()
}

/// The area of a band, in rank-nanoseconds.
fn area(table: &[Vec<String>], band: &str) -> f64 {
    let column = table[0].iter().position(|name| name == band).unwrap_or_else(|| panic!("{:?}", table[0]));
    let area = |row: &Vec<String>| {
        let [start, end, mean] = [0, 1, column].map(|it| row[it].parse::<f64>().unwrap());
        (end - start) * mean * 1e9
    };
    table[1..].iter().map(area).sum::<f64>().round()
}

#[test]
fn all_three_share_the_time_axis_and_its_gestures() {
    let (_scratch, mut window) = open(made_up::exchange, Key::Q);
    window.choose("Charts", "Qualitative timeline");
    window.press(CTRL_ALT, Key::N);
    window.expect("This trace has no counters. To record the load of each node, set VT_COUNTER=");
    for plot in [QUANTITATIVE, QUALITATIVE, COUNTERS] {
        let xs = |label| window.harness.get_by_label(label).rect().x_range();
        assert_eq!(xs(plot), xs("Event timeline"));
        window.drag(PointerButton::Primary, at(&window, plot, 2.0, 0.3), at(&window, plot, 6.0, 0.3));
        window.expect_window_ms([2.0, 6.0]);
        window.drag(PointerButton::Secondary, at(&window, plot, 5.0, 0.3), at(&window, plot, 3.0, 0.3));
        window.expect_window_ms([4.0, 8.0]);
        window.wheel(at(&window, plot, 5.0, 0.3), vec2(0.0, 120.0));
        assert!(window.window_ms()[1] < 7.5);
        window.key(Key::R);
    }
    window.click("Close Qualitative timeline");
    assert!(!window.shows(QUALITATIVE) && window.shows(COUNTERS));
}

#[test]
fn bands_are_described_regrouped_hidden_and_moved() {
    let (scratch, mut window) = open(made_up::exchange, Key::Q);
    assert_eq!(legend(&window), ["MPI_Send", "MPI_Recv", "MPI_Barrier", "User_Code"]);
    window.hover(at(&window, QUANTITATIVE, 3.0, 0.2));
    assert_eq!(window.after("Mean number of ranks", 5)[1..], ["MPI_Send", "1.00", "MPI_Recv", "1.00"]);
    window.hover(at(&window, QUANTITATIVE, 8.0, 0.2));
    assert_eq!(window.after("Mean number of ranks", 3)[1..], ["MPI_Barrier", "2.00"]);

    let from_menu = |window: &mut Window, ms, height, entry| {
        let place = at(window, QUANTITATIVE, ms, height);
        window.drag(PointerButton::Secondary, place, place);
        window.click(entry);
        legend(window)
    };
    assert_eq!(
        from_menu(&mut window, 3.0, 0.2, "Move to top"),
        ["MPI_Recv", "MPI_Barrier", "User_Code", "MPI_Send"]
    );
    assert_eq!(from_menu(&mut window, 0.5, 0.2, "Move to bottom")[0], "User_Code");
    assert_eq!(from_menu(&mut window, 3.0, 0.7, "Hide MPI_Send")[3], "MPI_Send (hidden)");
    assert_eq!(from_menu(&mut window, 3.0, 0.7, "Show MPI_Send")[3], "MPI_Send");
    assert_eq!(from_menu(&mut window, 8.0, 0.2, "Regroup MPI"), ["User_Code", "MPI"]);
    assert_eq!(from_menu(&mut window, 8.0, 0.2, "Ungroup MPI").len(), 4);

    window.tag("funcfilter(fg(MPI_Barrier) && tg(1))");
    assert_eq!(legend(&window)[0], "Tagged");
    window.hover(at(&window, QUANTITATIVE, 8.0, 0.2));
    assert_eq!(window.after("Mean number of ranks", 4)[1..], ["MPI_Barrier", "2.00", "1.00 tagged"]);
    window.click("Legend: User_Code");
    window.click("Save Quantitative timeline");
    assert!(
        window
            .copied_by("Copy values")
            .starts_with("\"start_s\"\t\"end_s\"\t\"MPI_Recv\"\t\"MPI_Recv (tagged)\"")
    );

    let shapes = |window: &Window| window.harness.output().shapes.len();
    window.hover(Pos2::ZERO);
    let without_grid = shapes(&window);
    window.click("Grid");
    window.hover(Pos2::ZERO);
    assert!(shapes(&window) > without_grid + 5);

    drop(window);
    let mut window = Window::open(&scratch, &[scratch.join("exchange.stf")]);
    window.press(CTRL_ALT, Key::E);
    window.expect("Legend: User_Code (hidden)");
}

#[test]
fn lesser_functions_share_a_band_and_the_table_stays_exact() {
    let scratch = Scratch::new();
    varied(&scratch, 2);
    let table = rendered(&scratch, &["varied.stf", "--chart=quantitative"]);
    assert_eq!(table[0].len(), 2 + 11);
    // The index's bins keep neither of these apart.
    assert_eq!(area(&table, "step6"), 2.0 * 40.0 * 60.0);
    assert_eq!(area(&table, "Other user code"), 2.0 * 40.0 * 150.0);
    let table = rendered(&scratch, &["varied.stf", "--chart=quantitative", "--set=hidden=step1"]);
    assert_eq!(area(&table, "Other user code"), 2.0 * 40.0 * 140.0);

    // A legend without room for all names the largest bands.
    scratch
        .traceanalyzer(&["render", "varied.stf", "--chart=quantitative", "--size=260x200", "-o", "low.svg"])
        .succeeded();
    let picture = fs::read_to_string(scratch.join("low.svg")).unwrap();
    assert!(picture.contains(" more<") && picture.contains(">step14<") && !picture.contains(">step6<"));
}

#[test]
fn a_picture_that_stays_thinned_says_so_and_gives_the_classes() {
    let scratch = Scratch::new();
    varied(&scratch, 300);
    let arguments = ["varied.stf", "--chart=quantitative", "--size=4000x200"];
    assert_eq!(area(&rendered(&scratch, &arguments), "All user code"), 300.0 * 1e7);
    scratch.traceanalyzer(&[&["render", "-o", "picture.svg"], &arguments[..]].concat()).succeeded();
    assert!(fs::read_to_string(scratch.join("picture.svg")).unwrap().contains(">Thinned picture<"));
}

#[test]
fn a_line_describes_and_selects_its_event() {
    let (_scratch, mut window) = open(made_up::exchange, Key::Y);
    assert_eq!(legend(&window), ["Single", "Multiple"]);
    window.hover(at(&window, QUALITATIVE, 2.0, 0.3));
    assert_eq!(
        window.after("Message from rank 0 to rank 1", 2),
        ["8.00 kB · tag 7 · 3.00 ms · 2.67 MB/s", "Begins at 2.00 ms."]
    );
    let line = at(&window, QUALITATIVE, 2.0, 0.3);
    window.click_at(line);
    window.expect("Details on Message");
    window.key(Key::Escape);

    // The details open between the two clicks of a double click, and move the line from under the pointer.
    for _ in 0..2 {
        window.queue_click(line);
        window.harness.step();
    }
    window.settle();
    window.expect("Details on Message");
    window.key(Key::Escape);

    window.choose("Events to show", "Collectives");
    window.hover(at(&window, QUALITATIVE, 6.0, 0.3));
    window.expect("MPI_Barrier on MPI_COMM_WORLD (0) · Rank 0");
    window.click_at(at(&window, QUALITATIVE, 6.0, 0.3));
    window.expect("Details on Collective MPI_Barrier");
    window.key(Key::Escape);

    window.choose("Events to show", "Calls");
    assert!(!window.shows("Attribute of the events"));
    window.click_at(at(&window, QUALITATIVE, 1.0, 0.3));
    window.expect("Details on Function MPI_Recv");
    window.key(Key::End);
    window.drag(
        PointerButton::Primary,
        at(&window, QUALITATIVE, 3.0, 0.3),
        at(&window, QUALITATIVE, 5.0, 0.3),
    );
    window.expect("No calls begin in this window.");
}

#[test]
fn merged_lines_show_the_greatest_and_the_greatest_tagged() {
    let (scratch, mut window) = open(made_up::chatty, Key::Y);
    window.choose("Attribute of the events", "Transfer rate");
    window.click("Log");
    window.hover(at(&window, QUALITATIVE, 5.0, 0.1));
    window.expect("500 ns · 16 GB/s");
    window.expect("the fastest of several here");
    assert!(window.paints("10 GB/s") && window.paints("100 GB/s"));

    window.choose("Events to show", "Calls");
    window.tag("funcfilter(fg(MPI_Send))");
    assert_eq!(legend(&window), ["Single", "Multiple", "Tagged"]);
    window.hover(at(&window, QUALITATIVE, 5.0, 0.1));
    assert_eq!(window.after("MPI_Send · Rank 0", 1), ["250 ns"]);
    window.hover(at(&window, QUALITATIVE, 5.0, 0.75));
    assert_eq!(window.after("MPI_Recv · Rank 1", 1), ["500 ns"]);

    let table = rendered(&scratch, &["chatty.stf", "--chart=qualitative", "--set=attribute=volume"]);
    assert_eq!(table[0], ["start_s", "bytes", "event", "multiple", "tagged_bytes"]);
    assert_eq!(table[1], ["0.0", "8000.0", "Message from rank 0 to rank 1", "true", ""]);
}

#[test]
fn counters_and_ranks_are_chosen_and_samples_described() {
    let (_scratch, mut window) = open(|scratch| measured(scratch, 2), Key::N);
    assert_eq!(legend(&window), ["Rank 0", "Rank 1"]);
    window.hover(at(&window, COUNTERS, 9.0, 0.8));
    assert_eq!(window.after("energy · Rank 1", 1), ["1800 J at 9.00 ms"]);
    window.choose("Value or rate", "Rate of change");
    window.hover(at(&window, COUNTERS, 3.0, 0.05));
    assert_eq!(window.after("energy · Rank 0", 1), ["100,000 J/s at 3.00 ms"]);
    window.choose("Value or rate", "Value");

    window.fill_in("Ranks to show", "1:x");
    window.expect("Write ranks as");
    window.fill_in("Ranks to show", "7");
    window.expect("These ranks have no samples of this counter.");
    window.fill_in("Ranks to show", "1");
    window.choose("Counters to show", "heat (J)");
    assert_eq!(legend(&window), ["energy · Rank 1", "heat · Rank 1"]);
    // Another unit needs the axis for itself.
    window.click("load (%)");
    assert_eq!(legend(&window), ["Rank 1"]);
    window.click("Counter timeline");
    window.hover(at(&window, COUNTERS, 4.0, 0.8));
    assert_eq!(window.after("load · Rank 1", 1), ["1.79769e308 % at 4.00 ms"]);
    window.choose("Value or rate", "Rate of change");
    assert_eq!(legend(&window), ["3 samples left out", "Rank 1"]);
}

#[test]
fn many_ranks_or_a_group_share_a_curve() {
    let (scratch, mut window) = open(|scratch| measured(scratch, 9), Key::N);
    assert_eq!(legend(&window), ["9 ranks together"]);
    window.hover(at(&window, COUNTERS, 2.0, 0.1));
    assert_eq!(
        window.after("energy · 9 ranks together", 2),
        ["Minimum 200, mean 1000, maximum 1800 J", "9 samples at 2.00 ms"]
    );
    let arguments =
        ["measured.stf", "--chart=counters", "--rows=nodes", "--set=counters=heat", "--set=ranks=3"];
    let table = rendered(&scratch, &arguments);
    assert_eq!(table.len(), 1 + 9);
    assert_eq!(table[2], ["heat", "J", "node", "0.002", "0.002", "1", "2.0", "2.0", "2.0"]);
}

#[test]
fn a_legend_entry_has_its_bands_menu() {
    let (_scratch, mut window) = open(made_up::exchange, Key::Q);
    window.open_menu(window.across("Legend: MPI_Barrier", 0.5));
    window.click("Move to bottom");
    assert_eq!(legend(&window), ["MPI_Barrier", "MPI_Send", "MPI_Recv", "User_Code"]);
}

#[test]
fn a_legend_without_room_lists_the_rest_under_the_pointer() {
    let (_scratch, mut window) = timeline_of(|scratch| varied(scratch, 2));
    [Key::Q, Key::Y].into_iter().for_each(|key| window.press(CTRL_ALT, key));
    window.harness.set_size(vec2(700.0, 560.0));
    window.settle();
    let listed = legend(&window);
    let more = listed.iter().find(|it| it.ends_with(" more")).expect("some do not fit");
    window.hover(window.harness.get_by_label(&format!("Legend: {more}")).rect().center());
    let count: usize = more.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap();
    assert_eq!(legend(&window).len(), listed.len() + count);
}
