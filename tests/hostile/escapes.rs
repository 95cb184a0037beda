//! Nothing in a trace, or in an index that came with it, leads to a write or a removal elsewhere.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::common::Scratch;
use crate::examples::{Example, files_in, open};
use crate::intel_writer::IntelFiles;

fn stftool(scratch: &Scratch, arguments: &[&str]) {
    scratch.traceanalyzer(&[&["stftool"], arguments].concat()).succeeded();
}

#[test]
fn declaring_a_neighbour_does_not_get_it_removed() {
    let (scratch, mut intel) = (Scratch::new(), IntelFiles::example());
    let others = ["run.stf.2.stf", "run.stf.bak", "run.stf.d/a", "run.stf.txt", "secret"];
    others.iter().for_each(|name| _ = scratch.write(name, "mine"));
    for (id, suffix) in (50..).zip(["2.stf", "bak", "d/a", "txt", "d/../secret", "d"]) {
        intel.add("", &[&format!("file_declaration; id={id}; suffix={suffix}")]);
    }
    for work in [&["--remove"][..], &["--move", "../moved.stf"]] {
        intel.write(&scratch, "run.stf");
        stftool(&scratch, &[&["run.stf"], work].concat());
        assert_eq!(files_in(scratch.path()), others.map(|name| scratch.join(name)));
    }
}

#[test]
fn claiming_another_traces_run_does_not_get_its_parts_removed() {
    let scratch = Scratch::new();
    let header = fs::read(Example::Parts.write(&scratch, "app")).unwrap();
    fs::rename(scratch.join("app.stf"), scratch.join("renamed.stf")).unwrap();
    let before = scratch.file_names();
    scratch.write("claimant.stf", header);
    stftool(&scratch, &["claimant.stf", "--remove"]);
    assert_eq!(scratch.file_names(), before);
    stftool(&scratch, &["renamed.stf", "--remove"]);
    assert_eq!(scratch.file_names(), [""; 0]);
}

#[test]
fn links_among_a_traces_files_are_not_followed_to_write_or_remove() {
    let scratch = Scratch::new();
    let path = Example::Parts.write(&scratch, "app");
    let others = ["other/lock", "other/manifest", "other/shard-a"].map(|name| scratch.write(name, "mine"));
    let sources =
        files_in(scratch.path()).into_iter().find(|file| file.extension().is_some_and(|it| it == "sources"));
    let sources = sources.unwrap();
    fs::remove_file(&sources).unwrap();
    symlink(&others[0], &sources).unwrap();
    symlink("other", scratch.join("app-stf.index")).unwrap();

    scratch.json(&["summary", "app.stf"]);
    traceanalyzer::write::keep_sources(&path, &Default::default()).unwrap();
    stftool(&scratch, &["app.stf", "--remove"]);
    assert_eq!(files_in(&scratch.join("other")), others);
    assert!(others.iter().all(|file| fs::read(file).unwrap() == b"mine"));
}

#[test]
fn pack_spares_the_kept_sources_even_by_force() {
    let scratch = Scratch::new();
    Example::Parts.write(&scratch, "app");
    let sources = scratch.file_names().into_iter().find(|name| name.ends_with(".sources")).unwrap();
    let error = scratch.traceanalyzer(&["pack", "app.stf", "--force", "-o", &sources]).exited_with(1).stderr;
    assert!(error.contains("is one of the trace's own files"), "{error}");
}

#[test]
fn a_copy_is_never_a_program() {
    let scratch = Scratch::new();
    fs::set_permissions(Example::Packed.write(&scratch, "app"), Permissions::from_mode(0o4700)).unwrap();
    stftool(&scratch, &["app.stf", "--copy", "copy.stf"]);
    assert_eq!(scratch.join("copy.stf").metadata().unwrap().permissions().mode() & 0o7777, 0o600);
}

#[test]
fn an_index_that_came_with_a_trace_is_not_used() {
    let scratch = Scratch::new();
    let path = Example::Packed.write(&scratch, "here/app");
    open(&path);
    // Longer than a tick of the file system's clock.
    std::thread::sleep(std::time::Duration::from_millis(20));
    scratch
        .run(Command::new("sh").args(["-c", "cp -a here copy && chmod -R g+w here && mv here moved"]))
        .succeeded();
    assert!(open(&scratch.join("copy/app.stf")).is_newly_indexed());
    assert!(!open(&scratch.join("moved/app.stf")).is_newly_indexed());
}

#[test]
fn a_manifest_cannot_name_a_shard_elsewhere() {
    let scratch = Scratch::new();
    let (path, index) = (Example::Packed.write(&scratch, "app"), scratch.join("app-stf.index"));
    open(&path);
    let mut manifest = fs::read(index.join("manifest")).unwrap();
    let body = manifest.iter().position(|&byte| byte == b'\n').unwrap() + 5;
    let at = manifest.array_windows().position(|window| window == b"shard-").unwrap();
    let name = &mut manifest[at..at + "shard-XXXXXX".len()];
    fs::rename(index.join(str::from_utf8(name).unwrap()), scratch.join("elsewhere")).unwrap();
    name.copy_from_slice(b"../elsewhere");
    let checksum = crc32fast::hash(&manifest[body..]).to_le_bytes();
    manifest[body - 4..body].copy_from_slice(&checksum);
    fs::write(index.join("manifest"), manifest).unwrap();

    scratch.json(&["diagnose", "app.stf"]);
    assert_eq!(scratch.file_names(), ["app-stf.index", "app.stf", "elsewhere"]);
}

#[test]
fn an_index_whose_lock_is_a_link_is_not_used() {
    let scratch = Scratch::new();
    let (path, other) = (Example::Packed.write(&scratch, "app"), scratch.write("other", "mine"));
    fs::create_dir(scratch.join("app-stf.index")).unwrap();
    symlink(other, scratch.join("app-stf.index/lock")).unwrap();
    scratch.traceanalyzer(&["summary", path.to_str().unwrap()]).succeeded();
    assert!(!scratch.join("app-stf.index/manifest").exists());
}
