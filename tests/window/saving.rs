//! Charts as files, from the window and from `traceanalyzer render`.

use std::fs;
use std::path::Path;
use std::process::Command;

use egui::{Key, Modifiers};

use crate::common::Scratch;
use crate::driver::CTRL_ALT;
use crate::made_up;
use crate::timeline::timeline_of;

struct Image {
    width: usize,
    pixels: Vec<[u8; 3]>,
}

fn read_png(path: &Path) -> Image {
    let mut reader = png::Decoder::new(std::io::Cursor::new(fs::read(path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    let pixels = bytes.chunks(frame.color_type.samples()).map(|it| [it[0], it[1], it[2]]).collect();
    Image { width: frame.width as usize, pixels }
}

impl Image {
    /// Among the pixels that are red or blue, the share of red ones.
    fn mpi_share(&self) -> f32 {
        let count = |more: usize, less: usize| {
            self.pixels.iter().filter(|it| i32::from(it[more]) > i32::from(it[less]) + 40).count() as f32
        };
        count(0, 2) / (count(0, 2) + count(2, 0))
    }
}

#[test]
fn render_draws_with_no_display_and_librsvg_sees_the_same() {
    let scratch = Scratch::new();
    made_up::exchange(&scratch);
    made_up::chatty(&scratch);
    // Of the two ranks' 20 ms, 11 are in MPI; of the first 4 ms of the other run, three eighths.
    for (trace, share) in
        [(&["exchange.stf"][..], 0.55), (&["chatty.stf", "--to=4ms", "--filter=p2pfilter(NONE)"], 0.375)]
    {
        for file in ["picture.png", "picture.svg"] {
            scratch
                .traceanalyzer(&[&["render", "--size=600x400", "--scale=1", "-o", file], trace].concat())
                .succeeded();
        }
        scratch.run(Command::new("rsvg-convert").args(["picture.svg", "-o", "oracle.png"])).succeeded();
        let [ours, oracle] = ["picture.png", "oracle.png"].map(|name| read_png(&scratch.join(name)));
        assert_eq!((ours.width, ours.pixels.len()), (600, 600 * 400));
        assert!((ours.mpi_share() - share).abs() < 0.1, "{}", ours.mpi_share());
        let differs = |(a, b): &(&[u8; 3], &[u8; 3])| (0..3).any(|at| a[at].abs_diff(b[at]) > 40);
        // Letters come from other fonts, and lines are smoothed differently.
        let different = ours.pixels.iter().zip(&oracle.pixels).filter(differs).count();
        assert!(different < ours.pixels.len() / 25, "{different}");
        assert!(fs::read_to_string(scratch.join("picture.svg")).unwrap().contains(">Rank 1</text>"));
    }
}

#[test]
fn render_refuses_what_it_cannot_do() {
    let scratch = Scratch::new();
    made_up::exchange(&scratch);
    for (arguments, code, reason) in [
        (&["-o", "exchange.stf"][..], 2, "must end in .png"),
        (&["-o", "a.csv"], 2, "no table"),
        (&["-o", "a.png", "--size=9x9"], 2, "from 200 to 4000"),
        (&["-o", "a.png", "--chart=functions", "--set=colour=red"], 2, "no option colour"),
        (&["-o", "a.png", "--communicator=Edges"], 2, "no communicator named Edges"),
        (&["-o", "a.png", "--rows=nodes", "--process-group=A=0"], 2, "cannot be used with"),
        (&["-o", "a.png", "--process-group=A=0:1", "--process-group=B=1"], 2, "Rank 1 is in both A and B"),
        (&["-o", "a.png", "--process-group=A=0", "--ungroup=B"], 2, "process group named B"),
        (&["-o", "a.png", "--function-group=Halo=MPI_Sned"], 2, "Halo holds none"),
        (&["-o", "a.png", "--as-one=mpi"], 2, "no function group named mpi"),
        (&["-o", "a.png", "--colour=MPI_Sned=#009e73"], 2, "group named MPI_Sned"),
        (&["-o", "a.png", "--colour=MPI=green"], 2, "such as MPI_Wait=#e69f00"),
        (&["-o", "gone/a.svg"], 1, "cannot write gone/a.svg"),
    ] {
        let finished =
            scratch.traceanalyzer(&[&["render", "exchange.stf"], arguments].concat()).exited_with(code);
        assert!(finished.stderr.contains(reason), "{}", finished.stderr);
    }
}

#[test]
fn render_groups_and_colours_as_the_window_does() {
    let (scratch, mut window) = timeline_of(made_up::hybrid);
    window.press(CTRL_ALT, Key::U);
    window.click("New group");
    window.fill_in("Name of group 1", "Halo");
    window.fill_in("Members of group 1", "MPI_S*, MPI_Recv");
    window.click("Show Halo as one");
    window.choose("Colour of Halo", "Green");
    window.click("Apply");
    window.press(CTRL_ALT, Key::P);
    window.click("New group");
    window.fill_in("Name of group 1", "Ends");
    window.fill_in("Members of group 1", "0, 2");
    window.click("Apply");
    window.click("Load balance");
    window.choose("Save Function profile", "Save as CSV…");
    window.click("Save");
    window.choose("File", "Save timeline as SVG…");
    window.click("Save");

    let read = |file: &str| fs::read_to_string(scratch.join(file)).unwrap();
    let render = |file: &str, options: &[&str]| {
        scratch.traceanalyzer(&[&["render", "hybrid.stf", "-o", file], options].concat()).succeeded();
        read(file)
    };
    let same = [
        "--function-group=Halo=MPI_S*, MPI_Recv",
        "--as-one=Halo",
        "--colour=Halo=#009e73",
        "--process-group=Ends=0, 2",
    ];
    let table = render("a.csv", &[&same[..], &["--chart=functions", "--set=tab=load_balance"]].concat());
    // The mean, the least and the most of two groups.
    assert!(table.contains(r#""Halo","",0.008,20.0,0.004,0.003,0.005,"#), "{table}");
    assert_eq!(table, read("hybrid-function-profile.csv"));
    for picture in [render("a.svg", &same), read("hybrid-timeline.svg")] {
        for part in [">Ends<", ">Other ranks<", ">Halo<", "#009e73"] {
            assert!(picture.contains(part), "{part}");
        }
    }

    let rows = |options: &[&str]| {
        let picture = render("a.svg", options);
        picture.split(">Rank ").skip(1).map(|rest| &rest[..1]).collect::<String>()
    };
    assert_eq!(rows(&["--communicator=Edges"]), "20");
    assert_eq!(rows(&["--function-group=MPI:Sends=MPI_Send", "--major-groups"]), "012");
    made_up::exchange(&scratch);
    let compare = ["--chart=functions", "--communicator=Edges", "--compare=exchange.stf"];
    let refused = scratch.traceanalyzer(&[&["render", "hybrid.stf", "-o", "a.csv"], &compare[..]].concat());
    assert!(refused.exited_with(2).stderr.contains("the second trace has no communicator Edges"));
    assert_eq!(rows(&["--process-group=Ends=0, 2", "--ungroup=Ends"]), "02");
}

#[test]
fn the_window_saves_pictures_and_tables_and_copies_values() {
    let (scratch, mut window) = timeline_of(made_up::exchange);
    window.press(Modifiers::COMMAND, Key::S);
    window.click("Save");
    let saved = read_png(&scratch.join("exchange-timeline.png"));
    // The harness leaves a margin of 8 points on each side of the window.
    assert_eq!(saved.width, 1024 - 2 * 8);
    assert!((saved.mpi_share() - 0.55).abs() < 0.1, "{}", saved.mpi_share());

    for (entry, file) in
        [("Save as SVG…", "exchange-function-profile.svg"), ("Save as CSV…", "exchange-function-profile.csv")]
    {
        window.click("Save Function profile");
        window.click(entry);
        window.click("Save");
        assert!(fs::read_to_string(scratch.join(file)).unwrap().contains("MPI_Barrier"));
    }
    scratch.traceanalyzer(&["render", "exchange.stf", "--chart=functions", "-o", "rendered.csv"]).succeeded();
    let table = fs::read_to_string(scratch.join("rendered.csv")).unwrap();
    assert_eq!(table, fs::read_to_string(scratch.join("exchange-function-profile.csv")).unwrap());

    window.click("Save Function profile");
    assert_eq!(window.copied_by("Copy values"), table.replace(',', "\t"));

    // Not even when the user insists is a trace replaced.
    window.press(Modifiers::COMMAND, Key::S);
    window.fill_in("Path", "exchange.stf");
    window.click("Save");
    window.expect("exchange.stf exists. Save again to replace it.");
    window.click("Save");
    window.expect("it exists, and is no .png file");
}

#[test]
fn the_timeline_saves_as_svg_and_a_chart_as_png() {
    let (scratch, mut window) = timeline_of(made_up::exchange);
    window.choose("File", "Save timeline as SVG…");
    window.click("Save");
    let picture = fs::read_to_string(scratch.join("exchange-timeline.svg")).unwrap();
    assert_eq!(
        [">Rank 1<", ">MPI_Recv<", "Drag or scroll"].map(|text| picture.contains(text)),
        [true, true, false]
    );
    window.choose("Charts", "Quantitative timeline");
    window.choose("Save Quantitative timeline", "Save as PNG…");
    window.click("Save");
    let share = read_png(&scratch.join("exchange-quantitative-timeline.png")).mpi_share();
    assert!((share - 0.55).abs() < 0.03, "{share}");
}

#[test]
fn the_typed_ending_chooses_the_kind_of_picture() {
    let (scratch, mut window) = timeline_of(made_up::exchange);
    for name in ["out.svg", "out.csv"] {
        window.press(Modifiers::COMMAND, Key::S);
        window.fill_in("Path", name);
        window.click("Save");
    }
    assert!(fs::read_to_string(scratch.join("out.svg")).unwrap().contains(">Rank 1<"));
    window.expect("give a name that ends in .png");
    assert!(!scratch.join("out.csv").exists());
}

#[test]
fn render_has_each_profile_and_heeds_each_option() {
    let scratch = Scratch::new();
    made_up::hybrid(&scratch);
    made_up::troubled(&scratch);
    fs::rename(made_up::ring(&scratch, 2, 8), scratch.join("slow.stf")).unwrap();
    fs::rename(made_up::ring(&scratch, 2, 4), scratch.join("ring.stf")).unwrap();
    let render = |file: &str, arguments: &str| {
        let arguments: Vec<_> = ["render", "-o", file].into_iter().chain(arguments.split(' ')).collect();
        let finished = scratch.traceanalyzer(&arguments).succeeded();
        String::from_utf8_lossy(&fs::read(scratch.join(file)).unwrap()).replace('"', "") + &finished.stderr
    };
    for (file, arguments, expected) in [
        ("a.svg", "ring.stf --chart=messages", ">4.00 ms<"),
        ("a.svg", "ring.stf --chart=collectives", ">MPI_Barrier<"),
        ("a.svg", "ring.stf --chart=sizes", "Message size"),
        ("a.csv", "ring.stf --chart=sizes --set=attribute=total_volume", "4096,8191,5000"),
        ("a.csv", "ring.stf --chart=messages --compare=slow.stf --show=a", "Rank 1,Rank 0,0.004"),
        (
            "a.csv",
            "ring.stf --chart=messages --compare=slow.stf --show=ratio",
            "Rank 1,Rank 0,0.004,0.008,2.0",
        ),
        ("a.csv", "ring.stf --chart=functions --major-groups", "\nMPI,"),
        (
            "a.csv",
            "ring.stf --chart=functions --compare=hybrid.stf --filter=funcfilter(fg(solve))",
            "\nsolve,",
        ),
        ("a.csv", "ring.stf --chart=functions --compare=troubled.stf", "warning: in B: "),
        ("a.csv", "hybrid.stf --chart=functions --tag=funcfilter(fg(solve))", ",0.004\n"),
        ("a.svg", "hybrid.stf --rows=threads", ">Rank 1, thread 1<"),
    ] {
        let rendered = render(file, arguments);
        assert!(rendered.contains(expected), "{arguments}: {rendered}");
    }
    let brightness = |arguments| {
        render("a.png", arguments);
        let Image { pixels, .. } = read_png(&scratch.join("a.png"));
        pixels.iter().map(|it| usize::from(it[1])).sum::<usize>() / pixels.len()
    };
    assert!(brightness("ring.stf --chart=messages --scale=1") > 170);
    assert!(brightness("ring.stf --chart=messages --scale=1 --dark") < 85);
}
