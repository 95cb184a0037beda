//! Traces with awkward names, in awkward places.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::common::{Finished, Scratch, TRACEANALYZER};
use crate::examples::{Example, files_in};

fn figures(finished: Finished) -> [Value; 4] {
    let summary: Value = serde_json::from_str(&finished.succeeded().stdout).unwrap();
    ["ranks", "total_s", "mpi_s", "messages"].map(|key| summary[key].clone())
}

fn summary(scratch: &Scratch, path: &Path) -> [Value; 4] {
    figures(scratch.run(Command::new(TRACEANALYZER).args(["summary", "--json"]).arg(path)))
}

#[test]
fn names_may_have_spaces_and_any_letters() {
    for example in Example::SMALL {
        let scratch = Scratch::new();
        let plain = summary(&scratch, &example.write(&scratch, "plain/app"));
        let path = example.write(&scratch, "my größe 计算/-l'été à 3 h");
        assert_eq!(summary(&scratch, &path), plain, "{example:?}");
        assert_eq!(summary(&scratch, path.parent().unwrap()), plain, "{example:?}");
        let name = path.to_str().unwrap();
        scratch.traceanalyzer(&["convert", name, "my größe 计算/ü ü.json"]).succeeded();
        if name.ends_with(".stf") {
            scratch.traceanalyzer(&["stftool", name, "--convert", "ö 1.stf"]).succeeded();
            scratch.traceanalyzer(&["stftool", name, "--move", "ö 2.stf"]).succeeded();
            assert_eq!(
                ["ö 1.stf", "ö 2.stf"].map(|name| summary(&scratch, name.as_ref())),
                [plain.clone(), plain]
            );
        }
    }
}

#[test]
fn a_trace_may_be_renamed_with_its_files_even_to_latin_1() {
    for example in Example::SMALL {
        let scratch = Scratch::new();
        let path = example.write(&scratch, "app");
        let expected = summary(&scratch, &path);
        let renamed =
            |name: &OsStr| scratch.join(OsStr::from_bytes(&[b"M\xfcller", &name.as_bytes()[3..]].concat()));
        for name in scratch.file_names() {
            fs::rename(scratch.join(&name), renamed(name.as_ref())).unwrap();
        }
        let path = renamed(path.file_name().unwrap());
        assert_eq!(summary(&scratch, &path), expected, "{example:?}");
        if path.extension().unwrap() == "stf" {
            scratch
                .run(Command::new(TRACEANALYZER).arg("stftool").arg(&path).args(["--move", "b.stf"]))
                .succeeded();
            assert_eq!(summary(&scratch, "b.stf".as_ref()), expected, "{example:?}");
            assert!(
                fs::read_dir(scratch.path()).unwrap().all(|it| it.unwrap().file_name().as_bytes()[0] == b'b')
            );
        }
    }
}

#[test]
fn a_main_file_renamed_alone_works_or_names_what_it_lacks() {
    for (example, remark) in [
        (Example::Parts, "7 ranks"),
        (Example::Intel, "cannot be opened without its definitions, new.stf.dcl"),
        (Example::Otf2, "new.def is missing"),
        (Example::Paraver, "new.pcf is missing"),
    ] {
        let scratch = Scratch::new();
        let path = example.write(&scratch, "app");
        let name = format!("new.{}", path.extension().unwrap().display());
        fs::rename(path, scratch.join(&name)).unwrap();
        let Finished { stdout, stderr, .. } = scratch.traceanalyzer(&["summary", &name]);
        assert!(stdout.contains(remark) || stderr.contains(remark), "{stdout}{stderr}");
    }
}

/// Runs a command that permissions hold back even if the tests run as root.
fn run_unprivileged(scratch: &Scratch, program: &str, arguments: &[&str]) -> Finished {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let mut command = Command::new(program);
    // SAFETY: `prctl` is one system call, which touches no memory. It fails for others than root, who need none.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
            Ok(())
        })
    };
    scratch.run(command.args(arguments))
}

#[test]
fn a_read_only_folder_works_and_a_refused_write_is_explained() {
    for example in [Example::Parts, Example::Intel, Example::Otf2, Example::Paraver] {
        let scratch = Scratch::new();
        let expected = summary(&scratch, &example.write(&scratch, "open/app"));
        let path = example.write(&scratch, "locked/app");
        let (name, before) = (path.to_str().unwrap(), files_in(&scratch.join("locked")));
        let chmod = |mode, folder: &Path| {
            scratch.run(Command::new("chmod").args(["-R", mode]).arg(folder)).succeeded()
        };
        chmod("a-w", &scratch.join("locked"));
        run_unprivileged(&scratch, "touch", &["locked/new"]).exited_with(1);

        let run = |arguments: &[&str]| run_unprivileged(&scratch, TRACEANALYZER, arguments);
        assert_eq!(figures(run(&["summary", "--json", name])), expected);
        run(&["diagnose", name]).succeeded();
        run(&["convert", name, "app.otf2"]).succeeded();
        assert!(run(&["index", name]).succeeded().stdout.starts_with("Already indexed"));
        let error = run(&["convert", name, "locked/app.json"]).exited_with(1).stderr;
        assert!(error.contains("cannot write locked/app.json: permission denied"), "{error}");

        let cache = scratch.user_folder("cache");
        fs::remove_dir_all(cache.join("traceanalyzer")).unwrap();
        chmod("a-w", &cache);
        let error = run(&["summary", name]).exited_with(1).stderr;
        assert!(error.contains("cannot write the index") && error.contains("Permission denied"), "{error}");
        assert_eq!(files_in(&scratch.join("locked")), before);
        chmod("u+w", scratch.path().parent().unwrap());
    }
}
