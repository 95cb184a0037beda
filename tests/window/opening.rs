//! Opening traces, the Summary page, and what is remembered.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::common::Scratch;
use crate::driver::{CTRL_ALT, Window};
use crate::made_up;

#[test]
fn the_summary_adds_up() {
    let scratch = Scratch::new();
    let window = Window::open(&scratch, &[made_up::exchange(&scratch)]);
    let figures =
        ["10.0 ms", "Total time of all ranks", "20.0 ms", "Ranks", "2", "Nodes", "1", "Messages", "1"];
    assert_eq!(window.after("Run time", figures.len()), figures);
    assert_eq!(window.after("MPI", 2), ["55.0%", "11.0 ms"]);
    assert_eq!(window.after("MPI_Barrier", 4), ["5.00 ms", "25.0%", "2 calls", "MPI_Recv"]);
    assert!(!window.shows("perf record") && !window.shows("Problems"));
}

#[test]
fn little_mpi_gives_a_profiler_command_to_copy() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::troubled(&scratch)]);
    window.harness.get_by_label("Copy the perf command").click_accesskit();
    window.harness.step();
    let command = "perf record -g -- mpirun -n 3 ./solver 'my input'";
    assert_eq!(
        window.harness.output().platform_output.commands,
        [egui::OutputCommand::CopyText(command.into())]
    );
}

#[test]
fn each_trace_gets_a_tab_and_each_bad_one_a_sentence() {
    let scratch = Scratch::new();
    let traces = [
        made_up::exchange(&scratch),
        scratch.join("missing.stf"),
        scratch.write("empty.stf", ""),
        scratch.write("foreign.stf", "<html></html>"),
    ];
    let mut window = Window::open(&scratch, &traces);
    window.expect("Top MPI functions");
    for (name, cause) in
        [("missing.stf", "missing.stf"), ("empty.stf", "is empty"), ("foreign.stf", "is not a trace")]
    {
        window.click(&format!("Tab {name}"));
        let sentence = &window.after(&format!("{name} did not open"), 1)[0];
        assert!(sentence.contains(name) && sentence.contains(cause) && sentence.ends_with('.'), "{sentence}");
    }

    std::fs::copy(&traces[0], &traces[3]).unwrap();
    window.click("Try again");
    window.expect("Top MPI functions");
    window.click("Close empty.stf");
    window.press(Modifiers::COMMAND, Key::W);
    window.expect("missing.stf did not open");
    window.press(Modifiers::COMMAND, Key::PageDown);
    window.expect("Top MPI functions");
}

#[test]
fn choices_outlast_the_window() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::exchange(&scratch)]);
    window.click("Show Summary Page when opening a trace");
    window.click("View");
    window.click("Dark theme");
    window.press(Modifiers::COMMAND, Key::Minus);

    let mut window = Window::open(&scratch, &[]);
    assert_eq!(window.harness.ctx.zoom_factor(), 0.9);
    window.click("Switch to the light theme");
    assert_eq!(window.harness.ctx.theme(), egui::Theme::Light);
    window.click("exchange.stf, ");
    window.expect("Event timeline");
    window.press(CTRL_ALT, Key::G);
    window.expect("Top MPI functions");
}

#[test]
fn damaged_settings_are_reported() {
    let scratch = Scratch::new();
    scratch.write(scratch.user_folder("config/settings.json"), "{\"theme\"");
    let mut window = Window::open(&scratch, &[]);
    window.expect("settings.damaged-1.json");
    window.click("Dismiss");
    assert!(!window.shows("damaged"));
}

#[test]
fn the_picker_lists_traces_and_takes_paths_as_people_paste_them() {
    let scratch = Scratch::new();
    let trace = made_up::exchange(&scratch);
    scratch.write("notes.txt", "");
    let mut window = Window::open(&scratch, &[]);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::O);
    window.type_path(&format!(" '{}/' ", scratch.path().display()));
    assert!(window.shows("exchange.stf") && !window.shows("notes.txt"));
    window.click("Show all files");
    window.expect("notes.txt");

    window.type_path("exchange");
    window.expect(&format!("{} does not exist.", trace.with_extension("").display()));
    window.type_path(".stf");
    window.expect("Top MPI functions");
}

#[test]
fn a_dropped_file_opens() {
    #[derive(Debug)]
    struct Dropped(PathBuf);

    impl egui::DroppedFile for Dropped {
        fn path(&self) -> &Path {
            &self.0
        }

        fn bytes(&self) -> Result<Vec<u8>, String> {
            unreachable!("a trace is too large to be read whole")
        }
    }

    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[]);
    window.harness.input_mut().hovered_files.push(Default::default());
    window.harness.step();
    assert!(window.paints("Drop to open"));
    window.harness.input_mut().hovered_files.clear();
    window.harness.input_mut().dropped_files.push(Arc::new(Dropped(made_up::exchange(&scratch))));
    window.settle();
    window.expect("Top MPI functions");
}

#[test]
fn the_help_lists_the_keys_and_holds_them_back() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::exchange(&scratch)]);
    window.click("Timeline");
    window.key(Key::F1);
    assert_eq!(window.after("Ctrl+Alt+G", 1), ["Summary page"]);
    window.key(Key::I);
    window.key(Key::Escape);
    assert!(!window.shows("Keys and mouse"));
    window.expect_window_ms([0.0, 10.0]);
}

#[test]
fn loading_blocks_nothing_and_can_be_cancelled() {
    let scratch = Scratch::new();
    // Whoever reads a pipe waits for its writer, so this sample loads for as long as the test likes.
    let pipe = scratch.user_folder("cache/samples/poisson_sendrecv.stf");
    std::fs::create_dir_all(pipe.parent().unwrap()).unwrap();
    scratch.run(std::process::Command::new("mkfifo").arg(&pipe)).succeeded();

    let mut window = Window::open(&scratch, &[]);
    window.harness.get_by_label_contains("with MPI_Sendrecv").click();
    window.harness.run_steps(3);
    window.expect("Opening poisson_sendrecv.stf");
    window.expect("0% · estimating the time left");
    window.harness.get_by_label("Cancel").click();
    window.harness.run_steps(3);
    window.expect("Samples");

    std::fs::write(&pipe, "").unwrap();
    window.settle();
    assert!(!window.shows("poisson_sendrecv.stf"));
}

#[test]
fn the_picker_lists_every_format_and_goes_up() {
    let scratch = Scratch::new();
    let names = ["a.otf2", "b.prv", "c.prv.gz", "b.pcf", "d.tar.gz"];
    for name in names {
        scratch.write(format!("runs/{name}"), "");
    }
    let mut window = Window::open(&scratch, &[made_up::exchange(&scratch)]);
    window.press(Modifiers::COMMAND, Key::O);
    window.click("runs/");
    assert_eq!(names.map(|name| window.shows(name)), [true, true, true, false, false]);
    window.click("Up");
    assert!(window.shows("runs/") && !window.shows("a.otf2"));
    window.click("Home");
    assert!(window.texts().contains(&dirs::home_dir().unwrap().to_string_lossy().into()));
}

#[test]
fn a_bar_of_the_summary_leads_to_a_call_of_its_function() {
    let scratch = Scratch::new();
    let mut window = Window::open(&scratch, &[made_up::exchange(&scratch)]);
    window.click_at(window.across("MPI_Recv", 0.0) + egui::vec2(220.0, 0.0));
    window.expect("Details on Function MPI_Recv");
}

#[test]
fn the_start_page_opens_a_trace_with_buttons_alone_and_help_closes() {
    let scratch = Scratch::new();
    let (trace, mut window) = (made_up::exchange(&scratch), Window::open(&scratch, &[]));
    window.key(Key::F1);
    window.click("Close help");
    assert!(!window.shows("Close help"));
    window.click("Open a trace…");
    window.fill_in("Path", trace.to_str().unwrap());
    window.click("Open");
    window.expect("Top MPI functions");
}
