//! A real program that calls MPI through a layer of its own.

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::common::{Mpi, Scratch, program_source};
use crate::driver::{CTRL_ALT, Window};
use crate::source::{calling_line, margin};

const MPI: Mpi = Mpi::Mpich;

/// With the first call of the layer selected, and its source shown.
fn recorded(scratch: &Scratch, layer: &str, depth: Option<&str>) -> Window {
    let program = MPI.compile(scratch, "layered.c", &["-g", layer]);
    let mut launch = MPI.launch(2);
    launch.arg(program).envs(depth.map(|depth| ("VT_PCTRACE", depth)));
    scratch.record("run", &launch).succeeded();
    let mut window = Window::open(scratch, &[scratch.join("run.stf")]);
    window.harness.set_size(egui::vec2(1280.0, 1400.0));
    window.press(CTRL_ALT, Key::E);
    window.find("MPI_Allreduce");
    window.key(Key::S);
    window
}

#[track_caller]
fn expect_line(window: &Window, marker: &str) {
    let (_, text) = calling_line(window);
    assert!(text.contains(marker), "{text}");
}

fn frame_menu(window: &mut Window, frame: &str, entry: &str) {
    window.harness.get_by_label_contains(frame).click_secondary();
    window.settle();
    window.click(entry);
}

#[test]
fn a_library_is_offered_and_skipped() {
    let scratch = Scratch::new();
    let library = scratch.join("liblayer.so");
    let mut build = MPI.tool("mpicc");
    scratch
        .run(build.args(["-g", "-shared", "-fPIC", "-o"]).arg(&library).arg(program_source("layer.c")))
        .succeeded();
    let mut window = recorded(&scratch, library.to_str().unwrap(), Some("5"));
    expect_line(&window, "the layer's sum");
    let offers = window.texts().into_iter().filter(|text| text.contains("on behalf of 2 lines elsewhere"));
    assert_eq!(offers.count(), 2, "in the details and in the source");
    let [(_, in_the_layer)] = &margin(&window)[..] else { panic!("{:?}", margin(&window)) };
    window.hover(window.harness.get_by_label_contains("MPI time of line").rect().center());
    window.expect(&format!("MPI_Allreduce · {in_the_layer} · 40 calls"));

    window.click("Skip liblayer.so");
    expect_line(&window, "the first sum");
    assert_eq!(window.after("Called from", 1), ["main"]);
    window.expect("layer_sum, layer.c:7 · skipped");
    assert!(!window.shows("of the MPI calls"));
    // The recursion's line is twice on its calls' stacks, and has their time once.
    let times: std::collections::BTreeMap<_, _> = margin(&window).into_iter().collect();
    let time_at = |marker| &times[&crate::common::line_of("layered.c", marker)];
    assert_eq!([time_at("the recursion"), time_at("the descent")], [time_at("the deep sum"); 2]);

    frame_menu(&mut window, "layer_sum, ", "Stop skipping");
    expect_line(&window, "the layer's sum");
    frame_menu(&mut window, "layer_sum, ", "Skip liblayer.so");
    expect_line(&window, "the first sum");
    frame_menu(&mut window, "layer_sum, ", "Stop skipping");
    frame_menu(&mut window, "layer_sum, ", "Skip layer.c");
    expect_line(&window, "the first sum");
    frame_menu(&mut window, "main, ", "Skip frames without source");
    window.click("Skip…");
    assert!(window.harness.get_by_label("Skipped paths").value().unwrap().ends_with("/programs/layer.c\n"));
    window.fill_in("Skipped paths", " ");
    window.click("Apply");
    expect_line(&window, "the layer's sum");
    window.click("View");
    window.click("Skipped frames…");
    window.fill_in("Skipped paths", "liblayer");
    window.click("Apply");
    expect_line(&window, "the first sum");

    // A non-blocking end has two lines.
    window.find("MPI_Send");
    window.click("4 B · tag 5");
    for (end, marker) in [
        ("receive's posting", "the posting"),
        ("receive's completion", "the completion"),
        ("send", "the send"),
    ] {
        window.click(&format!("Source of the {end}"));
        expect_line(&window, marker);
    }
    window.find("MPI_Allreduce");
    window.press(Modifiers::SHIFT, Key::N);
    window.click("All members");
    window.click("Source of the member");
    expect_line(&window, "the deep sum");
}

#[test]
fn a_file_in_which_all_stacks_end_gets_the_advice_to_record_deeper() {
    let scratch = Scratch::new();
    let mut window = recorded(&scratch, program_source("layer.c").to_str().unwrap(), None);
    window.expect("layer.c makes ");
    window.expect("record again with VT_PCTRACE=5.");
    assert!(!window.shows("Skip layer.c"));
    window.click("Dismiss");
    assert!(!window.shows("VT_PCTRACE"));
}

#[test]
fn a_library_without_source_is_skipped_by_the_window_and_by_render() {
    let scratch = Scratch::new();
    let library = scratch.join("liblayer.so");
    scratch
        .run(
            MPI.tool("mpicc")
                .args(["-g0", "-shared", "-fPIC", "-o"])
                .arg(&library)
                .arg(program_source("layer.c")),
        )
        .succeeded();
    let mut window = recorded(&scratch, library.to_str().unwrap(), Some("5"));
    window.expect("has no debug information");
    frame_menu(&mut window, "main, ", "Skip frames without source");
    expect_line(&window, "the first sum");
    window.choose("View", "Skipped frames…");
    window.choose("Skip frames without source", "Apply");
    window.expect("has no debug information");

    let line = format!("layered.c\",{},", crate::common::line_of("layered.c", "the first sum"));
    for (skipped, has_line) in
        [("--skip=nothing", false), ("--skip=liblayer", true), ("--skip-without-source", true)]
    {
        scratch
            .traceanalyzer(&[
                "render",
                "run.stf",
                "--chart=functions",
                "--set=tab=call_sites",
                skipped,
                "-o",
                "a.csv",
            ])
            .succeeded();
        let table = std::fs::read_to_string(scratch.join("a.csv")).unwrap();
        assert_eq!(table.contains(&line), has_line, "{table}");
    }
}
