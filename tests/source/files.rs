//! From a frame to the text of its file.

use std::fs;

use traceanalyzer::source::{NoSource, SourceFile, SourceMapping};

use crate::workshop::{Run, Workshop, program};

const BUILD: &str = "mkdir src; mv caller.c src; gcc -g src/caller.c probe.o -o app";

fn original(path: Option<String>) -> SourceFile {
    let text = fs::read_to_string(program("caller.c")).unwrap();
    SourceFile { path: path.map(Into::into), text, newer_than_binary: false }
}

fn file(run: &Run, mappings: &[SourceMapping]) -> SourceFile {
    run.sources().file(&run.own_call(), mappings).unwrap()
}

#[test]
fn where_it_was_compiled_then_moved_then_located() {
    let (workshop, run) = Workshop::traced(BUILD);
    let recorded = workshop.path("src/caller.c");
    assert_eq!(file(&run, &[]), original(Some(recorded.clone())));

    workshop.shell("mv src 'new place'");
    assert_eq!(run.reason(), NoSource::SourceMoved { file: recorded.clone() });
    let found = workshop.path("new place/caller.c");
    assert_eq!(file(&run, &[SourceMapping::between(&recorded, found.as_ref())]), original(Some(found)));
}

#[test]
fn beside_the_trace_the_longest_match_wins() {
    let (workshop, run) = Workshop::traced(BUILD);
    workshop.shell("cp -p src/caller.c run; mv src run");
    assert_eq!(file(&run, &[]), original(Some(workshop.path("run/src/caller.c"))));
    workshop.shell("rm -r run/src");
    assert_eq!(file(&run, &[]), original(Some(workshop.path("run/caller.c"))));
}

#[test]
fn a_bare_name_is_sought_beside_the_trace_and_not_in_the_working_directory() {
    // Tests run in the project's folder, which has a Cargo.toml too.
    let (workshop, run) = Workshop::traced(
        r#"mv caller.c Cargo.toml; gcc -g -ffile-prefix-map="$PWD"=. probe.o -x c Cargo.toml -o app"#,
    );
    assert_eq!(run.reason(), NoSource::SourceMoved { file: "Cargo.toml".into() });
    workshop.shell("mv Cargo.toml run");
    assert_eq!(file(&run, &[]), original(Some(workshop.path("run/Cargo.toml"))));
}

#[test]
fn an_edited_file_comes_with_a_warning_unless_the_trace_kept_the_original() {
    let (workshop, run) = Workshop::traced("gcc -g caller.c probe.o -o app");
    let kept = run.sources().kept(true);
    assert_eq!(kept.files.keys().collect::<Vec<_>>(), [&workshop.path("caller.c")]);
    workshop.edit();
    assert!(file(&run, &[]).newer_than_binary);
    assert_eq!(run.sources_with(kept).file(&run.own_call(), &[]), Ok(original(None)));
}

#[test]
fn windows_line_ends_a_byte_order_mark_and_latin_1_keep_the_lines_in_place() {
    let (workshop, run) = Workshop::traced(BUILD);
    workshop.0.write("src/caller.c", b"\xef\xbb\xbfone\r\n/* M\xfcller */\r\nthree\r\n");
    assert_eq!(file(&run, &[]).text, "one\n/* M\u{fffd}ller */\nthree\n");
}

#[test]
fn only_regular_files_of_bounded_size_are_read() {
    let (workshop, run) = Workshop::traced(BUILD);
    for (replace, cause) in [
        ("mkfifo", "it is not a regular file"),
        ("mkdir", "it is not a regular file"),
        ("ln -s /dev/zero", "it is not a regular file"),
        ("truncate -s 1G", "it is larger than 16.0 MB"),
    ] {
        workshop.shell(&format!("rm -r src/caller.c; {replace} src/caller.c"));
        assert_eq!(
            run.reason(),
            NoSource::Unreadable { path: workshop.path("src/caller.c"), cause: cause.into() }
        );
        assert!(run.sources().kept(true).files.is_empty());
    }
}
