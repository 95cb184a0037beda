//! `traceanalyzer --cli` and `stftool`, as scripts for Intel's tools run them.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use trace_format::{Header, part_path};

use crate::common::{Finished, Scratch, project_file};
use crate::intel_writer::IntelFiles;

fn with_example() -> Scratch {
    let scratch = Scratch::new();
    IntelFiles::example().write(&scratch, "run.stf");
    scratch
}

/// A sample, in a main file and a part, with its protocol.
fn write_sample(scratch: &Scratch, name: &str) {
    let packed = fs::read(project_file("sample-traces/poisson_sendrecv.stf")).unwrap();
    let (header, length) = Header::decode(&packed).unwrap();
    scratch.write(name, &packed[..length]);
    scratch.write(part_path(name.as_ref(), header.run, "node"), &packed[length..]);
    scratch.write(name.replace(".stf", ".prot"), format!("# traceanalyzer run {}, checksum 0\n", header.run));
}

fn stftool(scratch: &Scratch, arguments: &[&str]) -> Finished {
    scratch.run(Command::new(env!("CARGO_BIN_EXE_stftool")).args(arguments))
}

fn cli(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    let finished = scratch.traceanalyzer(&[&["--cli"], arguments, &["run.stf"]].concat()).succeeded();
    finished.stdout.lines().map(Into::into).collect()
}

#[test]
fn the_function_profile_has_intels_layout() {
    let scratch = with_example();
    assert_eq!(
        cli(&scratch, &["--functionprofile"])[..4],
        [
            r#""All_Processes";"Application";3;2860;3150;0"#,
            r#""All_Processes";"MPI";2;290;290;0"#,
            r#""Process 0";"Application";1;890;990;0"#,
            r#""Process 0";"MPI";1;100;100;0"#,
        ]
    );
    let narrowed =
        ["--functionprofile", "-s150", "--endtime=250", "-tAll_Nodes", "--fgroup=MPI", "--funcformat=tGfNe"];
    assert_eq!(
        cli(&scratch, &[&narrowed[..], &["-Ffuncfilter(fg(MPI))"]].concat()),
        [
            r#""All_Nodes";4;"MPI_Recv";0;1e-7"#,
            r#""All_Nodes";4;"MPI_Send";0;5e-8"#,
            r#""alpha";2;"MPI_Recv";0;1e-7"#,
            r#""alpha";2;"MPI_Send";0;5e-8"#,
        ]
    );
}

#[test]
fn messages_and_collectives_take_letters_and_groupings() {
    let scratch = with_example();
    assert_eq!(
        cli(&scratch, &["--messageprofile"])[0],
        r#""Process 0";"Process 1";200;2e-7;25000000.0;2.5e+16;200;2e-7;25000000.0;2.5e+16;2e-7;200;1"#
    );
    let by_tag = [
        "--messageprofile",
        "--messagefirst=Tag",
        "--messagesecond=sending_function",
        "--messageformat=12Vn",
    ];
    assert_eq!(cli(&scratch, &by_tag), [r#"1;"MPI_Send";8;1"#, r#"70000;"MPI_Send";5000000000;1"#]);
    let gathers = [
        "--collopprofile",
        "--collopformat=12DvwN",
        "--filter=collfilter(type(MPI_Gather))",
        "-o",
        "out.txt",
    ];
    assert_eq!(cli(&scratch, &gathers), [""; 0]);
    let written = fs::read_to_string(scratch.join("out.txt")).unwrap();
    assert_eq!(written, "\"Process 1\";\"MPI_Gather\";2;20;30;1\n\"Process 3\";\"MPI_Gather\";1;10;0;1\n");
}

#[test]
fn groups_are_named_as_intel_names_them() {
    let scratch = with_example();
    let firsts = |arguments: &[&str]| {
        let mut names: Vec<_> = cli(&scratch, arguments)
            .iter()
            .map(|it| it.split(';').next().unwrap().replace('"', ""))
            .collect();
        names.dedup();
        names
    };
    let threads = ["All_Threads", "Process 0", "Process 1", "Process 1, worker", "Process 2"];
    assert_eq!(firsts(&["--functionprofile", "-tAll_Threads"]), threads);
    assert_eq!(firsts(&["--functionprofile", "-tODD"]), ["ODD", "Process 1"]);
    let functions = firsts(&["--functionprofile", "-fAll Functions", "--funcformat=F"]);
    assert!(
        ["MPI_Send", "MPI_Recv"].iter().all(|name| functions.iter().any(|it| it == name)),
        "{functions:?}"
    );
    let by_root =
        ["--collopprofile", "--collopfirst=root", "--collopsecond=communicator", "--collopformat=12N"];
    let expected = [r#""Process 1";"ODD (2)";2"#, r#""Process 3";"ODD (2)";2"#];
    assert_eq!(cli(&scratch, &by_root)[..2], expected);
    stftool(&scratch, &["run.stf", "--convert", "--logfile-name", "a.txt", "--logfile-format", "ASCII"])
        .succeeded();
    assert_eq!(
        fs::read_to_string(scratch.join("a.txt")).unwrap(),
        stftool(&scratch, &["run.stf", "--dump"]).stdout
    );
}

#[test]
fn what_is_lacking_or_wrong_is_refused_by_name() {
    let scratch = with_example();
    for (option, code, reason) in [
        ("--icpf", 2, "Intel's option --icpf is not supported"),
        ("--writecache=x", 2, "--writecache= is not supported"),
        ("--tgroup=3", 2, "by name"),
        ("--funcformat=TQ", 2, "the letters are"),
        ("--messagefirst=root", 2, "the groupings are sender, receiver"),
        ("-Ffuncfilter(fg(x))", 2, "^"),
        ("--dump=run.stf.msg", 1, "belongs to a trace"),
    ] {
        let finished =
            scratch.traceanalyzer(&["--cli", "--functionprofile", option, "run.stf"]).exited_with(code);
        assert!(finished.stderr.contains(reason), "{option}: {}", finished.stderr);
    }
    let finished = stftool(&scratch, &["run.stf", "--dump", "--matched-vtf"]).exited_with(2);
    assert!(finished.stderr.contains("--matched-vtf is not supported"));
}

#[test]
fn the_dump_has_every_event_in_order_and_statistics_add_up() {
    let scratch = with_example();
    let dump = stftool(&scratch, &["run.stf", "--dump", "--names"]).succeeded().stdout;
    let expected = [
        "DEFGROUP 2 \"beta\" NMEMBS 2 3 4",
        "100 EXCHEXT CPU 1 DOWNTO \"MPI_Send\"",
        "100 SENDMSG 0 70000 FROM 1 TO 2 LEN 5000000000",
        "100 SAMP CPU 2 DEF \"flops\" UINT 8 5000000000",
        "200 EXCHEXT CPU 1 UPTO \"User_Code\"",
        "300 RECVMSG 0 70000 BY 65538 FROM 1 LEN 5000000000",
    ];
    assert_eq!(dump.lines().filter(|line| expected.contains(line)).collect::<Vec<_>>(), expected, "{dump}");
    let statistics = stftool(&scratch, &["run.stf", "--print-statistics", "--names"]).succeeded().stdout;
    assert!(
        statistics.contains("\n1:\"MPI_Send\":2:5000000000:2:1:100:100:100:100:100:100\n"),
        "{statistics}"
    );

    write_sample(&scratch, "app.stf");
    let dump = stftool(&scratch, &["app.stf", "--convert", "-"]).succeeded().stdout;
    assert!(dump.lines().filter_map(|line| line.split(' ').next()?.parse::<u64>().ok()).is_sorted());
    let summary = scratch.json(&["summary", "app.stf"]);
    assert_eq!(
        [dump.matches("SENDMSG").count(), dump.matches("RECVMSG").count()]
            .map(|it| it == summary["messages"]),
        [true; 2]
    );
    let mut totals = BTreeMap::<String, (u64, u64)>::new();
    for line in stftool(&scratch, &["app.stf", "--print-statistics", "--names"]).succeeded().stdout.lines() {
        let fields: Vec<_> = line.split(':').collect();
        let total = totals.entry(fields[1].replace('"', "")).or_default();
        *total = (total.0 + fields[5].parse::<u64>().unwrap(), total.1 + fields[8].parse::<u64>().unwrap());
    }
    for row in scratch.json(&["profile", "functions", "app.stf"]).as_array().unwrap() {
        let (calls, time) = totals[row["function"].as_str().unwrap()];
        assert_eq!(time as f64 / 1e9, row["self_s"].as_f64().unwrap());
        assert!(row["calls"] == calls || row["function"] == "User_Code");
    }
}

#[test]
fn only_the_traces_own_files_are_moved_and_removed() {
    for is_intels in [true, false] {
        let scratch = if is_intels { with_example() } else { Scratch::new() };
        if is_intels {
            ["run.stf.f.3.anc", "run.stf.msg.anc"].iter().for_each(|name| _ = scratch.write(name, ""));
        } else {
            write_sample(&scratch, "run.stf");
        }
        let own = scratch.file_names();
        let others = ["run.stf.0123456789abcdef.node", "run.stf.bak", "run.stf.f.9.anc", "run.stf.notes.anc"];
        others.iter().for_each(|name| _ = scratch.write(name, "mine"));
        let summary = scratch.json(&["summary", "run.stf"]);
        let listed = stftool(&scratch, &["run.stf", "--print-files"]).succeeded().stdout;
        let mut listed: Vec<_> = listed.lines().collect();
        listed.sort_unstable();
        assert_eq!(listed, own);

        assert!(
            stftool(&scratch, &["run.stf", "--move", "run.stf.bak"])
                .exited_with(1)
                .stderr
                .contains("exists already")
        );
        stftool(&scratch, &["run.stf", "--move", "gone/new.stf"]).exited_with(1);
        assert!(stftool(&scratch, &[".", "--remove"]).exited_with(1).stderr.contains("name it"));
        stftool(&scratch, &["run.stf", "--move", "new.stf"]).succeeded();
        assert_eq!(scratch.json(&["summary", "new.stf"]), summary);
        fs::create_dir(scratch.join("kept")).unwrap();
        stftool(&scratch, &["new.stf", "--copy", "kept"]).succeeded();
        stftool(&scratch, &["new.stf", "--remove"]).succeeded();
        assert_eq!(scratch.file_names(), [&["kept"][..], &others].concat());
        assert_eq!(scratch.json(&["summary", "kept/new.stf"]), summary);
    }
}

#[test]
fn removing_a_copy_of_the_main_file_spares_the_originals_parts() {
    let scratch = Scratch::new();
    write_sample(&scratch, "app.stf");
    let before = scratch.file_names();
    fs::copy(scratch.join("app.stf"), scratch.join("copy.stf")).unwrap();
    stftool(&scratch, &["copy.stf", "--remove"]).succeeded();
    assert_eq!(scratch.file_names(), before);
}

#[test]
fn convert_goes_by_the_ending_or_the_format() {
    let scratch = with_example();
    write_sample(&scratch, "app.stf");
    let figures = |trace| scratch.json(&["profile", "messages", trace]);
    for (trace, output, format) in [
        ("app.stf", "one.stf", &["--logfile-format", "SINGLESTF"][..]),
        ("app.stf", "app.otf2", &[]),
        ("run.stf", "b.stf", &[]),
    ] {
        stftool(&scratch, &[&[trace, "--convert", output], format].concat()).succeeded();
        assert_eq!(figures(output), figures(trace));
        stftool(&scratch, &[&[trace, "--convert", output], format].concat()).exited_with(1);
    }
    assert!(!scratch.file_names().iter().any(|name| name.starts_with("one.stf.")));
    stftool(&scratch, &["run.stf", "--convert", "run.avt"]).succeeded();
    assert_eq!(
        fs::read_to_string(scratch.join("run.avt")).unwrap(),
        stftool(&scratch, &["run.stf", "--dump"]).stdout
    );
    assert!(
        stftool(&scratch, &["run.stf", "--convert", "run.single.stf"])
            .exited_with(1)
            .stderr
            .contains("single file")
    );
}

#[test]
fn the_ideal_trace_is_as_long_as_predicted_and_has_the_same_calls_and_messages() {
    let scratch = with_example();
    write_sample(&scratch, "app.stf");
    fs::copy(project_file("sample-traces/poisson_nonblocking.stf"), scratch.join("mended.stf")).unwrap();
    for trace in ["app.stf", "mended.stf"] {
        let ideal = &format!("ideal-{trace}");
        scratch.traceanalyzer(&["--cli", "--ideal", "-u", "-o", ideal, trace]).succeeded();
        let [real_summary, summary] = [trace, ideal].map(|name| scratch.json(&["summary", name]));
        assert_eq!(summary["duration_s"], scratch.json(&["diagnose", trace])["ideal_duration_s"]);
        for key in ["messages", "message_bytes", "collectives", "other_s", "reversed", "problems"] {
            assert_eq!(summary[key], real_summary[key], "{key}");
        }
        let sites = |name| {
            let rows = scratch.json(&["profile", "sites", name]);
            let mut calls = BTreeMap::<_, u64>::new();
            for row in rows.as_array().unwrap() {
                let site = (row["function"].to_string(), row["frames"].to_string());
                *calls.entry(site).or_default() += row["calls"].as_u64().unwrap();
            }
            calls
        };
        assert_eq!(sites(ideal), sites(trace));
        scratch.traceanalyzer(&["--cli", "--ideal", "-o", trace, trace]).exited_with(1);
    }
    scratch.traceanalyzer(&["--cli", "--ideal", "-o", "intel.stf", "run.stf"]).succeeded();
    assert_eq!(scratch.json(&["summary", "intel.stf"])["messages"], 2);
}

#[test]
fn a_report_replaces_only_an_earlier_report() {
    let scratch = with_example();
    let sample = fs::read(project_file("sample-traces/poisson_sendrecv.stf")).unwrap();
    for (name, content) in [("cut.stf", &sample[..30]), ("run.prot", b"VT_PCTRACE 5\n")] {
        scratch.write(name, content);
        let refused = scratch.traceanalyzer(&["--cli", "--functionprofile", "-o", name, "run.stf"]);
        assert!(refused.stderr.contains("no earlier report"), "{}", refused.stderr);
        assert_eq!(fs::read(scratch.join(name)).unwrap(), content);
    }
    scratch.write("run.stf.csv", "old\n");
    cli(&scratch, &["-w", "-o", "run.stf.csv"]);
    assert_eq!(fs::read(scratch.join("run.stf.csv")).unwrap(), b"old\n");
    cli(&scratch, &["--functionprofile", "-o", "run.stf.csv"]);
    assert!(fs::read(scratch.join("run.stf.csv")).unwrap().starts_with(b"\"All_Processes\""));
}
