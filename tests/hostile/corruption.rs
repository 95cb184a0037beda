//! Seeded damage: whatever the bytes, a trace opens or is refused, with no panic, hang or huge allocation.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use trace_format::*;

use crate::common::Scratch;
use crate::examples::{Example, files_in};
use crate::intel_writer::IntelFiles;
use crate::native_writer::*;
use crate::targets;
use crate::whole::Whole;

fn damage(bytes: &mut Vec<u8>, kind: u64, random: &mut Rng) {
    let at = random.usize(..bytes.len());
    let end = bytes.len().min(at + random.usize(1..24));
    match kind % 6 {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= 1 << random.u8(..8),
        2 => bytes[at..end].fill([0, 0xFF][random.usize(..2)]),
        3 => random.fill(&mut bytes[at..end]),
        4 => drop(bytes.drain(at..end)),
        _ => drop(bytes.splice(at..at, bytes[random.usize(..end)..end].to_vec())),
    }
}

/// Damages one file at a time, in each way in turn, and calls `check` with the seed.
fn for_each_damage(scratch: &Scratch, seeds: u64, mut check: impl FnMut(u64)) {
    let files = files_in(scratch.path());
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let file = &files[random.usize(..files.len())];
        let sound = fs::read(file).unwrap();
        let mut bytes = sound.clone();
        damage(&mut bytes, seed, &mut random);
        fs::write(file, bytes).unwrap();
        check(seed);
        fs::write(file, sound).unwrap();
    }
}

/// `None` if the trace is refused. Indexing is slow, so only every `viewed`th seed goes that far.
fn survive(path: &Path, seed: u64, viewed: u64) -> Option<Whole> {
    let read = || {
        let trace = Whole::try_of(path).inspect(|trace| drop(trace.story()));
        if trace.is_ok() && seed.is_multiple_of(viewed) {
            targets::use_trace(path, seed.is_multiple_of(8 * viewed));
        }
        trace
    };
    let outcome = std::panic::catch_unwind(read).unwrap_or_else(|_| panic!("seed {seed}"));
    outcome.inspect_err(|error| assert!(error.to_string().contains(".stf"), "seed {seed}: {error}")).ok()
}

#[test]
fn every_sample_and_format_survives_being_cut_and_corrupted() {
    for example in Example::all() {
        let scratch = Scratch::new();
        let path = example.write(&scratch, "app");
        let is_large = matches!(example, Example::Sample(_));
        for_each_damage(&scratch, if is_large { 6 } else { 30 }, |seed| {
            let used =
                std::panic::catch_unwind(|| targets::use_trace(&path, !is_large && seed.is_multiple_of(8)));
            assert!(used.is_ok(), "{example:?}, seed {seed}");
        });
    }
}

#[test]
fn a_cut_or_corrupted_index_never_changes_an_answer() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        targets::index(&std::iter::repeat_with(|| random.u8(..)).take(4).collect::<Vec<_>>());
    }
}

#[test]
fn damaged_intel_traces_open_or_are_refused() {
    let scratch = Scratch::new();
    let path = IntelFiles::example().write(&scratch, "app.stf");
    let mut opened = 0;
    for_each_damage(&scratch, 3000, |seed| opened += u32::from(survive(&path, seed, 50).is_some()));
    assert!((2000..3000).contains(&opened), "{opened} opened");
}

#[test]
fn damage_to_our_traces_never_goes_unnoticed() {
    let scratch = Scratch::new();
    let path = Job::ring(RUN).write(&scratch, "app.stf");
    let sound = Whole::of(&path).story();
    for_each_damage(&scratch, 2000, |seed| {
        if let Some(trace) = survive(&path, seed, 50) {
            assert!(!trace.problems.is_empty() || trace.story() == sound, "seed {seed}");
        }
    });
}

fn wild_number(random: &mut Rng) -> u64 {
    match random.u8(..8) {
        0 => random.u64(..),
        1 => u64::MAX >> random.u8(..2),
        _ => random.u64(..4),
    }
}

fn wild_event(random: &mut Rng, ticks: Ticks) -> Event {
    let [a, b, c] = [(); 3].map(|()| wild_number(random));
    let post = Post { index: a as u32, blocking: random.bool() };
    let posting =
        Posting { thread: random.u32(..3), ticks: ticks.wrapping_sub(b) >> 1 << 1, index: a as u32 };
    let outcome = [Outcome::Completed, Outcome::Cancelled, Outcome::Freed][random.usize(..3)];
    let (envelope, root) = (envelope(b as u32), Some(b as u32));
    let collective = Collective {
        function: SEND,
        communicator: WORLD,
        sequence: a,
        root,
        bytes_sent: c,
        bytes_received: c,
    };
    match random.u8(..20) {
        0..4 => Event::Enter { function: a as u32, site: b as u32 },
        4..8 => Event::Leave,
        8 => [Event::Pause, Event::Resume, Event::Alive][random.usize(..3)],
        9 => [Event::Lost { events: a }, Event::Silence { since: a }][random.usize(..2)],
        10..12 => Event::Send { post, envelope, bytes: c },
        12 => receive(root.filter(|_| random.bool()), post.blocking, post.index),
        13..15 => Event::Received { posting: random.bool().then_some(posting), envelope, bytes: c },
        15 => Event::Finished { posting, outcome },
        16 => Event::Collective { post, collective },
        17 => Event::Sample { counter: a as u32, value: f64::from_bits(c) },
        18 => Event::Transfer { kind: TransferKind::Get, target: root, bytes: c },
        _ => Event::Unrecorded { direction: Direction::Send, envelope, count: c, posted: a },
    }
}

/// Checksums stop random damage before the decoder sees it, so these have sound blocks with nonsense inside.
#[test]
fn sound_blocks_full_of_nonsense_open() {
    let scratch = Scratch::new();
    for seed in 0..400 {
        let (mut random, mut job) = (Rng::with_seed(seed), Job::on(&["alpha", "alpha", "beta"]));
        for _ in 0..12 {
            let (rank, mut ticks) = (&mut job.ranks[random.usize(..3)], wild_number(&mut random));
            let [a, b, c] = [(); 3].map(|()| wild_number(&mut random));
            let mut event = |_| {
                ticks = ticks.wrapping_add(random.u64(..3));
                (ticks, wild_event(&mut random, ticks))
            };
            rank.events(a as u32 % 3, &(0..30).map(&mut event).collect::<Vec<_>>());
            match random.u8(..12) {
                0 => _ = rank.blocks.remove(random.usize(..rank.blocks.len())),
                1 => _ = rank.end(a, Ending::Finalized),
                2 => {
                    _ = rank.records(&[RankRecord::Sync(ClockSync {
                        ticks: a,
                        reference_ns: b as i64,
                        error_ns: c,
                    })])
                }
                3 => {
                    _ = rank.records(&[RankRecord::Clock(ClockReading {
                        ticks: a,
                        steady_ns: b as i64,
                        wall_ns: c as i64,
                    })])
                }
                _ => {}
            }
        }
        assert!(survive(&job.write(&scratch, "app.stf"), seed, 4).is_some(), "seed {seed}");
    }
}
