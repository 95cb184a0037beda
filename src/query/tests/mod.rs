//! Each request against a brute-force twin, on seeded random traces whose truth is known.

mod calls;
mod details;
mod faults;
mod functions;
mod generate;
mod lifecycle;
mod links;
mod memory_reader;
mod pictures;
mod scopes;
mod seeking;
mod strips;
mod summaries;
mod team;
mod traffic;

use fastrand::Rng;

use generate::Truth;

use super::Trace;

/// Runs `check` on a number of random traces, some of them indexed by a team.
fn for_random_traces(check: impl Fn(&Trace, &Truth, &mut Rng)) {
    for seed in 0..24 {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let (reader, truth) = generate::trace(&mut random);
        let trace =
            if seed % 3 == 2 { team::open_with(&reader, 2 + seed as usize % 4) } else { reader.open() };
        check(&trace, &truth, &mut random);
    }
}
