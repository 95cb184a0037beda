use std::fs;

use super::*;

const USERS_FILE: &str = "# a comment\nCURRENT-DIR \"/\" \nPCTRACE 5\nPCTRACE-FAST on\nMEM-MAXBLOCKS 16\n\
    PROCESS 0:N OFF\nPROCESS 1:N:10 on\nTIME-WINDOWS 0:1, 420:720\n";

fn read(variables: &[(&str, &str)]) -> Settings {
    Settings::read(variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

/// Complaints begin with the line's number.
fn read_file(contents: impl AsRef<[u8]>, variables: &[(&str, &str)]) -> Settings {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("vt.conf").into_os_string().into_string().unwrap();
    fs::write(&file, contents).unwrap();
    let mut settings = read(&[&[("VT_CONFIG", &*file)], variables].concat());
    settings.complaints.iter_mut().for_each(|it| *it = it.replace(&format!("{file}:"), ""));
    settings
}

#[track_caller]
fn sound(text: &str) -> Settings {
    let settings = read_file(text, &[]);
    assert_eq!(settings.complaints, [""; 0]);
    settings
}

fn ranks_on(settings: &Settings) -> Vec<u32> {
    (0..24).filter(|&rank| settings.logging(rank, Some(rank / 8)) == Logging::On).collect()
}

#[test]
fn a_users_file_means_the_same_however_it_was_saved() {
    let clean = sound(USERS_FILE);
    let seconds = Duration::from_secs;
    assert_eq!(clean.windows, [seconds(0)..seconds(1), seconds(420)..seconds(720)]);
    assert_eq!(ranks_on(&clean), [1, 11, 21]);
    assert_eq!((clean.depth, clean.max_blocks), (Depth::Frames { skip: 0, count: 5 }, 16));
    assert_eq!(clean.trace_path("app".as_ref()), Path::new("/app.stf"));

    let windows = format!("\u{feff}{}", USERS_FILE.replace('\n', "\r\n"));
    let variants: [Vec<u8>; 9] = [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
        USERS_FILE.replace('\n', "\r").into(),
        USERS_FILE.to_lowercase().into(),
        USERS_FILE.to_uppercase().into(),
        USERS_FILE.replace(' ', "\t").into(),
        USERS_FILE.replace('\n', "  # it's \"so\n\n  ").into(),
        [b"# caf\xe9\n", USERS_FILE.trim_end().as_bytes()].concat(),
    ];
    for variant in variants {
        assert_eq!(Settings { given: clean.given.clone(), ..read_file(variant, &[]) }, clean);
    }
}

#[test]
fn traces_are_named_after_the_setting_or_the_program() {
    for (name, format, program, expected) in [
        ("", "", "poisson.single", "poisson.single.stf"),
        ("", "stfsingle ", "app", "app.single.stf"),
        ("", "SINGLESTF", "poisson.single", "poisson.single.stf"),
        ("out/run.2", "STF", "app", "out/run.2.stf"),
        ("/a/b #1.stf", "STFSINGLE", "app", "/a/b #1.stf"),
        ("\"a b\"", "", "app", "a b.stf"),
        ("out/", "", "app", "out/app.stf"),
    ] {
        let settings = read(&[("VT_LOGFILE_NAME", name), ("VT_LOGFILE_FORMAT", format)]);
        assert_eq!(settings.trace_path(program.as_ref()), Path::new(expected));
        assert!(settings.complaints.is_empty());
    }
    let placed = sound("LOGFILE-PREFIX lib\nCURRENT-DIR /usr\nLOGFILE-NAME a.stf");
    assert_eq!(placed.trace_path("app".as_ref()), Path::new("/usr/lib/a.stf"));
}

#[test]
fn values_have_their_units() {
    for (text, skip, count) in [("on", 0, 1), ("", 0, 1), ("Off", 0, 0), ("5", 0, 5), ("2 : 15", 2, 15)] {
        assert_eq!(sound(&format!("PCTRACE {text}")).depth, Depth::Frames { skip, count });
    }
    for (text, micros) in [("2m+500l", 120_500_000), ("1.5", 1_500_000), ("7 c", 7), ("1e+1S", 10_000_000)] {
        assert_eq!(sound(&format!("DEADLOCK-TIMEOUT {text}")).deadlock_timeout.unwrap().as_micros(), micros);
    }
    for (text, bytes) in [("100", 100), ("64KB", 65536), ("1.5 mb", 3 << 19)] {
        assert_eq!(sound(&format!("MEM-BLOCKSIZE {text}")).block_bytes, bytes);
    }
    let seconds = Duration::from_secs;
    assert_eq!(
        sound("TIME-WINDOWS 9:1m,2:4 , 1:3").windows,
        [seconds(1)..seconds(4), seconds(9)..seconds(60)]
    );
    assert_eq!(
        ranks_on(&sound("CLUSTER 0:N NO 1 ON\nPROCESS 9:14 discard\nPROCESS 2, 22:n")),
        [2, 8, 15, 22, 23]
    );
}

#[test]
fn patterns_stop_at_colons() {
    for (pattern, name, matches) in [
        ("MPI:*send*", "MPI:MPI_Isend", true),
        ("*:*", "App:solver:step", false),
        ("App:**", "App:solver:step", true),
        ("*", "MPI:MPI_Send", true),
        ("mpi_?send", "MPI:MPI_Send", false),
        ("MPI_[b-i]send", "MPI:MPI_Isend", true),
        ("MPI_[!i]send", "MPI:MPI_Isend", false),
        ("a.(b)", "App:a.(b)", true),
    ] {
        assert_eq!(
            sound(&format!("STATE {pattern} OFF")).rules[0].function.matches(name),
            matches,
            "{pattern}"
        );
    }
    let counters = sound("COUNTER cpu_* on\nCOUNTER CPU_idle off");
    assert_eq!(
        ["cpu_sys", "cpu_idle", "net_io"].map(|it| counters.wants_counter(it)),
        [Some(true), Some(false), None]
    );
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    for (line, expected) in [
        ("PCTRAC 5", "\"PCTRAC\" is no directive (the nearest is PCTRACE)"),
        ("keep-raw-event", "the nearest is KEEP-RAW-EVENTS"),
        ("PROCESS 0 ON 0:N of", "the nearest is OFF"),
        ("PROCESS 0:N:0", "\"0:N:0\" is not FIRST"),
        ("PROCESS 1 2", "\"1 2\" is not FIRST"),
        ("STATE MPI:* FOULD", "the nearest is FOLD"),
        ("STATE MPI:[ OFF", "is no pattern"),
        ("LOGFILE-FORMAT STFSINGEL", "the nearest is STFSINGLE"),
        ("LOGFILE-NAME \"a", "a quote is not closed"),
        ("LOGFILE-NAME a b", "quotes protect spaces"),
        ("PCTRACE 16", "up to 15"),
        ("MEM-MAXBLOCKS -1", "not a whole number"),
        ("MEM-BLOCKSIZE 1 000", "more than one value"),
        ("TIME-WINDOWS 0:1,5:2", "\"5:2\" does not end after"),
        ("TIME-WINDOWS 0:1,5", "\"5\" is not FROM:TO"),
        ("DEADLOCK-TIMEOUT nan", "not a time"),
        ("\u{1b}[2J", "\"\\u{1b}[2J\" is no directive"),
    ] {
        let mut settings = read_file(format!("\r\n{line}"), &[]);
        let complaint = settings.complaints.pop().unwrap_or_default();
        assert!(complaint.starts_with("2: ") && complaint.contains(expected), "{line}: {complaint}");
        assert_eq!(settings, Settings::default());
    }
    assert_eq!(read_file("x\n".repeat(1000), &[]).complaints.len(), MAX_COMPLAINTS + 1);
    let complaints = read(&[("VT_LOGFILENAME", "a"), ("VT_ROOT", "/"), ("VT_FLUSH_PREFIX", "/")]).complaints;
    assert!(
        matches!(&complaints[..], [only] if only.contains("nearest is VT_LOGFILE_NAME")),
        "{complaints:?}"
    );
}

#[test]
fn what_is_written_reads_back_with_variables_over_the_file() {
    let file = format!("{USERS_FILE}STATE \"a b\" 2:3,FOLD CALLER main\nSTATISTICS\nCOUNTER disk_io ON");
    let variables = [("VT_PCTRACE", "2"), ("VT_LOGFILE_NAME", "#a \"b\""), ("VT_STATE", "* OFF MPI:* ON")];
    let settings = read_file(file, &variables);
    assert_eq!((settings.depth, settings.rules.len()), (Depth::Frames { skip: 0, count: 2 }, 3));
    assert_eq!(sound(&settings.to_configuration()), settings);
}

#[test]
fn the_defaults_that_are_written_are_the_real_ones() {
    for name in ["MEM-BLOCKSIZE", "MEM-MAXBLOCKS", "MEM-OVERWRITE", "AUTOFLUSH", "STATISTICS", "VERBOSE"]
        .into_iter()
        .chain(["LOGFILE-FORMAT", "OS-COUNTER-DELAY", "DEADLOCK-WARNING"])
    {
        let settings = sound(&format!("{name} {}", Directive::find(name).unwrap().default));
        assert_eq!(Settings { given: Vec::new(), ..settings }, Settings::default());
    }
}

#[test]
fn a_huge_file_is_ignored() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_FILE_BYTES + 1).unwrap();
    let complaints = read(&[("VT_CONFIG", file.path().to_str().unwrap())]).complaints;
    assert!(complaints[0].contains("it is larger than 64 MiB"), "{complaints:?}");
}
