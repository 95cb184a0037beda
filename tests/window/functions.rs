//! The function profile's tabs, on the traces `nested` and `exchange`.

use std::fs;

use egui::{Key, Modifiers, Pos2};
use egui_kittest::kittest::{NodeT, Queryable};

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;
use crate::timeline::timeline_of;

const OPTIONS: &str = "Options of the function profile";

impl Window {
    fn on_profile_of(&self, name: &str) -> Pos2 {
        let label = format!("Profile of {name}");
        self.expect(&label);
        self.harness.query_all_by_label(&label).last().unwrap().rect().center()
    }

    fn open_menu_of(&mut self, name: &str) {
        self.open_menu(self.on_profile_of(name));
    }

    fn pick(&mut self, name: &str, entry: &str) {
        self.open_menu_of(name);
        self.click(entry);
    }

    fn set_profile(&mut self, choices: &[&str]) {
        self.click(OPTIONS);
        for choice in choices {
            // A heading may have the same text.
            self.harness
                .query_all_by_label(choice)
                .find(|it| it.accesskit_node().toggled().is_some())
                .expect(choice)
                .click();
            self.settle();
        }
        self.key(Key::Escape);
    }

    /// The texts of the first row with this name, without the name.
    fn figures_of(&self, name: &str, count: usize) -> Vec<String> {
        self.after(&format!("Profile of {name}"), count + 1).into_iter().filter(|text| text != name).collect()
    }

    fn selected_profiles(&self) -> Vec<String> {
        let rows = self.harness.query_all_by_label_contains("Profile of ").map(|row| row.accesskit_node());
        rows.filter(|row| row.toggled() == Some(true.into())).filter_map(|row| row.label()).collect()
    }
}

/// The lines of the CSV that `render` writes, without quotes.
fn rendered(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let command = format!("render nested.stf -o table.csv --chart functions {arguments}");
    scratch.traceanalyzer(&command.split_whitespace().collect::<Vec<_>>()).succeeded();
    fs::read_to_string(scratch.join("table.csv")).unwrap().lines().map(|it| it.replace('"', "")).collect()
}

#[test]
fn the_flat_profile_has_the_chosen_columns_unit_and_groups() {
    let (scratch, mut window) = timeline_of(made_up::nested);
    assert_eq!(window.profiled(), ["solve", "MPI_Send", "User_Code", "exchange", "MPI_Barrier"]);
    assert_eq!(window.figures_of("solve", 5), ["8.00 ms", "40.0%", "16.0 ms", "4", "2.00 ms"]);
    window.click("Sort by Total time");
    assert_eq!(window.profiled()[..3], ["User_Code", "solve", "exchange"]);

    window.set_profile(&["Percent", "Self per call", "Total per call", "Processes", "Total per process"]);
    assert_eq!(window.figures_of("solve", 6), ["40.0%", "80.0%", "4", "4.00 ms", "2", "40.0%"]);
    window.set_profile(&["For each process group"]);
    window.click("Profile of Rank 1");
    assert_eq!(window.profiled()[..4], ["Rank 0", "Rank 1", "User_Code", "solve"]);
    assert_eq!(window.figures_of("MPI_Send", 1), ["40.0%"]);

    let mut window = Window::open(&scratch, &[scratch.join("nested.stf")]);
    window.press(CTRL_ALT, Key::E);
    assert_eq!(window.profiled(), ["Rank 0", "Rank 1"]);
    window.expect("Sort by Total per process");
}

#[test]
fn the_context_menu_regroups_copies_and_finds_a_costly_call() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    window.open_menu_of("exchange");
    assert!(
        window
            .copied_by("Copy")
            .starts_with("exchange\nSelf time: 2.00 ms\nShare: 10.0%\nTotal time: 7.00 ms")
    );
    window.pick("solve", "Regroup Application");
    assert_eq!(window.figures_of("Application", 4), ["14.0 ms", "70.0%", "20.0 ms", "6"]);
    window.pick("MPI_Barrier", "Regroup MPI");
    window.pick("Application", "Ungroup Application");
    assert_eq!(window.profiled(), ["solve", "MPI", "User_Code", "exchange"]);
    window.pick("MPI", "Go to a costly call");
    window.expect("Details on Function MPI_Send");
    assert_eq!(window.selected_profiles(), ["Profile of MPI"]);
}

#[test]
fn the_load_balance_expands_into_ranks() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    window.click("Load balance");
    let spread = ["5.00 ms", "2.50 ms", "1.00 ms", "4.00 ms", "37.5%", "5.00 ms"];
    assert_eq!(window.figures_of("MPI_Send", 6), spread);
    window.click("Profile of MPI_Send");
    assert_eq!(window.profiled()[..4], ["solve", "MPI_Send", "Rank 0", "Rank 1"]);
    window.click("Sort by Maximum");
    window.click("Sort by Self time");
    assert_eq!(window.profiled()[..4], ["solve", "MPI_Send", "Rank 1", "Rank 0"]);
    // From 5 ms on, only rank 1 sends.
    window.key(Key::I);
    window.key(Key::End);
    assert_eq!([0, 1].map(|rank| window.figures_of(&format!("Rank {rank}"), 1)), [["0 s"], ["2.00 ms"]]);
    // Its call lasts from 3 to 4 ms, and so is not the longest.
    window.pick("Rank 0", "Go to a costly call");
    window.expect_window_ms([1.0, 6.0]);
}

#[test]
fn the_call_tree_keeps_expansion_and_selection_through_a_zoom() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    window.click("Call tree");
    assert_eq!(window.profiled(), ["User_Code", "solve"]);
    window.click("Profile of solve");
    window.click("Profile of solve");
    window.click("Profile of MPI_Barrier");
    let whole = ["User_Code", "solve", "exchange", "solve", "MPI_Barrier"];
    assert_eq!(window.profiled(), whole);

    window.key(Key::I);
    window.key(Key::Home);
    assert_eq!((window.profiled().len(), window.selected_profiles()), (3, vec!["Profile of solve".into()]));
    window.key(Key::R);
    assert_eq!(window.profiled(), whole);
    assert_eq!(window.selected_profiles(), ["Profile of MPI_Barrier"]);

    window.pick("exchange", "Expand all");
    assert_eq!(window.profiled()[2..4], ["exchange", "MPI_Send"]);
    window.pick("exchange", "Collapse all");
    assert_eq!(window.profiled(), ["User_Code", "solve"]);
}

#[test]
fn the_call_graph_recentres() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    let centre = |window: &Window| window.after("Central function", 1).remove(0);
    window.pick("exchange", "Show callers and callees");
    assert_eq!(window.profiled(), ["solve", "exchange", "MPI_Send"]);
    assert_eq!(window.figures_of("solve", 4), ["2.00 ms", "10.0%", "7.00 ms", "2"]);

    window.click("Profile of MPI_Send");
    assert_eq!(centre(&window), "Profile of exchange");
    window.key(Key::Enter);
    assert_eq!(centre(&window), "Profile of MPI_Send");

    window.double_click(window.on_profile_of("exchange"));
    assert_eq!(centre(&window), "Profile of exchange");
}

#[test]
fn a_call_site_shows_its_source_and_a_tag_its_part() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    window.press(CTRL_ALT, Key::A);
    window.fill_in("Expression text", "funcfilter(fg(MPI_Send) && tg(1))");
    window.click("Apply");
    window.hover(window.on_profile_of("MPI_Send"));
    window.expect("Tagged: 1 call, 4.00 ms of self time");

    window.click("Call sites");
    assert_eq!(window.profiled()[..2], ["solve at Unknown site", "MPI_Send at solver.c:3"]);
    window.click("Profile of MPI_Send at solver.c:3");
    window.expect("Close source");
    window.expect("/gone/src/solver.c");
}

#[test]
fn a_comparison_keeps_the_rows_of_both_runs() {
    let (scratch, mut window) = timeline_of(made_up::nested);
    let other = made_up::exchange(&scratch);
    window.press(Modifiers::COMMAND, Key::D);
    window.click("Another trace…");
    window.type_path(other.to_str().unwrap());
    assert_eq!(window.profiled()[..2], ["solve", "User_Code"]);
    assert_eq!(window.figures_of("solve", 5), ["only A", "−8.00 ms", "−40.0 pp", "−16.0 ms", "−4"]);
    assert_eq!(window.figures_of("MPI_Recv", 2), ["only B", "+4.00 ms"]);
    window.click("Profiles show B / A");
    assert_eq!(window.figures_of("MPI_Barrier", 1), ["5.00×"]);
    assert_eq!(window.profiled()[3..], ["MPI_Barrier", "MPI_Send", "User_Code"]);
    window.click("Call graph");
    assert_eq!(window.after("Central function", 3), ["Profile of solve", "solve", "8.00 ms"]);
}

#[test]
fn each_tab_gives_its_table_and_a_narrow_one_drops_columns() {
    let scratch = Scratch::new();
    made_up::nested(&scratch);
    made_up::exchange(&scratch);
    let table = |options: &str| rendered(&scratch, &format!("--set columns=calls {options}"));
    assert_eq!(
        table("--set tab=call_tree --set expanded=true")[..4],
        ["depth,function,total_s,calls", "0,User_Code,0.02,", "1,solve,0.016,2", "2,exchange,0.007,2"]
    );
    assert_eq!(
        table("--set tab=call_graph")[1..],
        [
            "caller,User_Code,0.016,2",
            "caller,solve,0.004,2",
            "central,solve,0.016,4",
            "callee,exchange,0.007,2",
            "callee,solve,0.004,2",
            "callee,MPI_Barrier,0.001,2"
        ]
    );
    assert_eq!(
        table("--set tab=call_sites --compare exchange.stf").iter().find(|it| it.contains("Send")).unwrap(),
        "MPI_Send,/gone/src/solver.c,3,-0.003,-1,"
    );
    let balance = table("--set tab=load_balance --set expanded=true --compare exchange.stf --show b");
    assert_eq!(
        balance[0],
        "function,process_group,self_b_s,mean_b_s,minimum_b_s,maximum_b_s,imbalance_b_percent,calls_b,only_in"
    );
    assert_eq!(
        balance[7..10],
        [
            "MPI_Recv,,0.004,0.002,0.0,0.004,50.0,1,B",
            "MPI_Recv,Rank 0,0.0,,,,,0,B",
            "MPI_Recv,Rank 1,0.004,,,,,1,B"
        ]
    );

    let narrow = "render nested.stf -o narrow.svg --chart functions --size 330x300 --set tab=load_balance";
    scratch.traceanalyzer(&narrow.split(' ').collect::<Vec<_>>()).succeeded();
    let picture = fs::read_to_string(scratch.join("narrow.svg")).unwrap();
    assert_eq!(
        [">MPI_Barrier<", ">37.5%<", "Calls", "…"].map(|text| picture.contains(text)),
        [true, true, false, false]
    );
}

#[test]
fn a_narrow_chart_has_its_tabs_in_its_menu() {
    let (_scratch, mut window) = timeline_of(made_up::nested);
    window.harness.set_size(egui::vec2(600.0, 700.0));
    window.settle();
    assert!(!window.shows("Call tree"));
    window.click(OPTIONS);
    window.click("Call tree");
    assert_eq!(window.profiled(), ["User_Code", "solve"]);
}

#[test]
fn space_recentres_and_the_menu_shows_a_source_or_says_that_there_is_no_call() {
    let (_scratch, mut window) = timeline_of(made_up::exchange);
    window.click("Call graph");
    window.click("Profile of MPI_Recv");
    window.key(Key::Space);
    assert_eq!(window.after("Central function", 1), ["Profile of MPI_Recv"]);
    window.click("Load balance");
    window.click("Profile of MPI_Recv");
    window.pick("Rank 0", "Go to a costly call");
    window.expect("Rank 0 has no call of MPI_Recv to go to.");
    window.click("Call sites");
    window.pick("MPI_Send at solver.c:3", "Show source");
    window.expect("/gone/src/solver.c");
}

#[test]
fn a_window_beyond_the_shorter_run_holds_nothing_of_it() {
    let scratch = Scratch::new();
    made_up::nested(&scratch);
    scratch.write("short.prv", "#Paraver (01/01/2027 at 00:00):1000_ns:1(1):1:1(1:1)\n1:1:1:1:1:0:1000:1\n");
    let table = rendered(&scratch, "--set columns=calls --from 9ms --compare short.prv --show b");
    assert_eq!(table[1..], ["User_Code,,,A"]);
}

#[test]
fn bars_are_as_long_as_the_times() {
    let (_scratch, window) = timeline_of(made_up::exchange);
    let bar = |name: &str| {
        let row = window.harness.get_by_label(&format!("Profile of {name}")).rect();
        let widths = window.harness.output().shapes.iter().filter_map(|it| match &it.shape {
            egui::Shape::Rect(shape) if row.shrink(3.0).contains_rect(shape.rect) => Some(shape.rect.width()),
            _ => None,
        });
        widths.fold(0.0, f32::max)
    };
    let lengths =
        ["MPI_Barrier", "MPI_Recv", "MPI_Send"].map(|name| (9.0 * bar(name) / bar("User_Code")).round());
    assert_eq!(lengths, [5.0, 4.0, 2.0]);
}
