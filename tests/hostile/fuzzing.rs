//! The fuzz targets on their seeds, and on each input in `cases/` that once made one fail.

use std::path::Path;
use std::{env, fs};

use crate::common::{Scratch, project_file};
use crate::examples::{Example, files_in, open};
use crate::targets::{self, INTEL_FILES, OTF2_FILES, PARAVER_FILES};

const FILTERS: [&str; 5] = [
    "p2pfilter(sender(0:1) && !sr(0; 1:2)) # collfilter(NONE)",
    r#"funcfilter(!fg(MPI_W*, "solve") || tg(0::2, alpha) && start(1us:)) # p2pfilter(volume(8:) && duration(2ns:))"#,
    "p2pfilter(receiver@(0) || tag(7) || comm(MPI_COMM_WORLD, 1) || end(:5) || unmatched() || send_fg(MPI))",
    "p2pfilter(recv_fg(MPI_Recv) && (send_thread(0) || recv_thread(1)) && tg(All_Processes))",
    "collfilter(type(MPI_Bcast) || root(0) || root@(1) && thread(0) || comm(0) && volume(1:) || duration(1.5e3ns:))",
];

/// The files that `names` lists, as one input.
fn bundle(example: Example, names: &[&str]) -> Vec<u8> {
    let scratch = Scratch::new();
    example.write(&scratch, "app");
    targets::joined(names.iter().map(|name| fs::read(scratch.join(name)).unwrap()))
}

/// `.ci/fuzz/run` sets `FUZZ_CORPUS` to be given the seeds.
fn try_all(name: &str, target: fn(&[u8]), seeds: impl IntoIterator<Item = Vec<u8>>) {
    let folder = project_file("tests/hostile/cases").join(name);
    let cases = folder.exists().then(|| files_in(&folder)).into_iter().flatten();
    for (number, input) in seeds.into_iter().chain(cases.map(|case| fs::read(case).unwrap())).enumerate() {
        println!("input {number} of {name}");
        target(&input);
        if let Some(corpus) = env::var_os("FUZZ_CORPUS") {
            let folder = Path::new(&corpus).join(name);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("seed-{number}")), input).unwrap();
        }
    }
}

#[test]
fn native() {
    let whole = bundle(Example::Packed, &["app.stf"]);
    try_all("native", targets::native, [targets::unsealed(&whole), whole]);
}

#[test]
fn intel() {
    try_all("intel", targets::intel, [bundle(Example::Intel, INTEL_FILES)]);
}

#[test]
fn otf2() {
    try_all("otf2", targets::otf2, [bundle(Example::Otf2, OTF2_FILES)]);
}

#[test]
fn paraver() {
    let compressed = bundle(Example::CompressedParaver, &["app.prv.gz", "app.pcf"]);
    try_all("paraver", targets::paraver, [bundle(Example::Paraver, PARAVER_FILES), compressed]);
}

#[test]
fn index() {
    let scratch = Scratch::new();
    open(&Example::Packed.write(&scratch, "app"));
    let manifest = fs::read(scratch.join("app-stf.index/manifest")).unwrap();
    try_all("index", targets::index, [manifest, vec![9, 1, 0, 1, 0x88, 9, 0, 0]]);
}

#[test]
fn filters() {
    try_all("filters", targets::filters, FILTERS.map(Vec::from));
}

#[test]
fn remote() {
    let mut random = fastrand::Rng::with_seed(1);
    let seeds = (0..6 * 64_usize).map(|round| {
        let noise: Vec<_> = (0..round / 5).map(|_| random.u8(0..=[1, 3, 255][round % 3])).collect();
        [&[round as u8][..], &noise].concat()
    });
    try_all("remote", targets::remote, seeds);
}
