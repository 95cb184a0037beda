use std::path::Path;

use fastrand::Rng;
use traceanalyzer_format::*;

const RUN: RunId = RunId(0x0123_4567_89ab_cdef);

/// Numbers of every length.
fn wide(rng: &mut Rng) -> u64 {
    rng.u64(..) >> rng.u32(..64)
}

fn narrow(rng: &mut Rng) -> u32 {
    rng.u32(..) >> rng.u32(..32)
}

fn optional(rng: &mut Rng) -> Option<u32> {
    rng.bool().then(|| narrow(rng))
}

fn random_event(rng: &mut Rng, now: &mut Ticks) -> Event {
    let post = Post { index: narrow(rng), blocking: rng.bool() };
    let posting = Posting { thread: narrow(rng), ticks: wide(rng) >> 3, index: narrow(rng) };
    let envelope = Envelope { communicator: narrow(rng), peer: narrow(rng), tag: narrow(rng) };
    let pattern = Pattern { communicator: narrow(rng), source: optional(rng), tag: optional(rng) };
    let (id, bytes, root) = (narrow(rng), wide(rng), optional(rng));
    let (sequence, bytes_sent, bytes_received) = (wide(rng) >> 1, wide(rng), wide(rng));
    let collective =
        Collective { function: id, communicator: narrow(rng), sequence, root, bytes_sent, bytes_received };
    let outcome = [Outcome::Completed, Outcome::Cancelled, Outcome::Freed][rng.usize(..3)];
    let kind = [TransferKind::Put, TransferKind::Get, TransferKind::FileWrite, TransferKind::FileRead]
        [rng.usize(..4)];
    let direction = [Direction::Send, Direction::Receive][rng.usize(..2)];
    let timed = [
        Event::Enter { function: id, site: narrow(rng) },
        Event::Leave,
        Event::Alive,
        Event::Pause,
        Event::Resume,
        Event::Lost { events: bytes },
        Event::Sample { counter: id, value: rng.f64() - 0.5 },
    ];
    let untimed = [
        Event::Send { post, envelope, bytes },
        Event::Receive { post, pattern },
        Event::Collective { post, collective },
        Event::Received { posting: rng.bool().then_some(posting), envelope, bytes },
        Event::Finished { posting, outcome },
        Event::Probe { pattern },
        Event::Transfer { kind, target: root, bytes },
        Event::Unrecorded { direction, envelope, count: bytes, posted: posting.ticks },
        Event::Silence { since: posting.ticks },
    ];
    if rng.bool() {
        *now += wide(rng) >> 20;
        timed[rng.usize(..timed.len())]
    } else {
        untimed[rng.usize(..untimed.len())]
    }
}

type Timed = (Ticks, Event);

/// The blocks of one thread, and the events in each.
fn random_blocks(rng: &mut Rng) -> Vec<(Vec<u8>, Vec<Timed>)> {
    let mut writer = BlockWriter::new(RUN, 3);
    let (mut now, mut since) = (0, 0);
    let block = |_| {
        let (mut buffer, mut events) = (EventBuffer::default(), Vec::new());
        for _ in 0..rng.usize(..60) {
            let event = random_event(rng, &mut now);
            let (codes, values) = (buffer.codes.len(), buffer.values.len());
            buffer.push(now, event);
            assert!(
                buffer.codes.len() - codes <= MAX_EVENT_CODES
                    && buffer.values.len() - values <= MAX_EVENT_VALUES
            );
            events.push((now, event));
        }
        writer.clear();
        since = writer.events(5, since, &buffer.codes, &buffer.values);
        (writer.bytes().to_vec(), events)
    };
    (0..8).map(block).collect()
}

fn blocks(file: &[u8]) -> impl Iterator<Item = Block<'_>> {
    Blocks::new(file, RUN)
        .filter_map(|piece| if let Piece::Block(block) = piece { Some(block) } else { None })
}

fn events(block: Block<'_>) -> Result<Vec<Timed>, Error> {
    block.events(&mut Vec::new())?.collect()
}

fn records<R: Record>(file: &[u8]) -> Vec<R> {
    let decode =
        |block: Block<'_>| block.records(&mut Vec::new()).unwrap().map(Result::unwrap).collect::<Vec<R>>();
    blocks(file).filter(|block| block.kind == R::BLOCK).flat_map(decode).collect()
}

#[test]
fn every_whole_block_decodes_alone_whatever_is_torn_around_it() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (mut file, mut expected, mut torn) = (Vec::new(), Vec::new(), 0);
        for (sequence, (bytes, events)) in (0..).zip(random_blocks(rng)) {
            let length = if rng.u8(..4) == 0 { rng.usize(..bytes.len() - 3) } else { bytes.len() };
            file.extend_from_slice(&bytes[..length]);
            if length == bytes.len() {
                expected.push((3, 5, sequence, events));
            } else {
                torn += length;
            }
        }
        let found: Vec<_> =
            blocks(&file).map(|it| (it.rank, it.thread, it.sequence, events(it).unwrap())).collect();
        assert_eq!(found, expected, "seed {seed}");
        let lengths =
            Blocks::new(&file, RUN).map(|piece| if let Piece::Torn(range) = piece { range.len() } else { 0 });
        assert_eq!(lengths.sum::<usize>(), torn, "seed {seed}");
    }
}

#[test]
fn a_flipped_bit_never_gives_wrong_events() {
    let rng = &mut Rng::with_seed(1);
    for (bytes, _) in random_blocks(rng) {
        for position in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[position] ^= 1 << rng.u8(..8);
            assert!(blocks(&damaged).all(|block| events(block) == Err(Error::Checksum)));
        }
    }
}

#[test]
fn nonsense_under_a_right_checksum_ends_in_an_error() {
    let rng = &mut Rng::with_seed(2);
    let mut errors = 0;
    for _ in 0..5000 {
        let mut buffer = EventBuffer::default();
        for _ in 0..20 {
            buffer.push(1, random_event(rng, &mut 0));
        }
        let position = rng.usize(..buffer.codes.len());
        buffer.codes[position] = rng.u8(..);
        let mut writer = BlockWriter::new(RUN, 0);
        writer.events(0, 0, &buffer.codes, &buffer.values);
        errors += usize::from(events(Block::parse(writer.bytes()).unwrap()).is_err());
    }
    assert!(errors > 1000);
}

fn module() -> Module {
    Module { path: "/a/b".into(), build_id: vec![0xab, 1], size: 9, modified_ns: -4 }
}

#[test]
fn the_last_kind_of_each_record_comes_back() {
    let life = [RankRecord::Note { label: "a".into(), text: "ü".into() }];
    let definitions = [Definition::Counter { id: 7, name: "n".into(), unit: "B".into() }];
    let file = |size| Kept::File { path: "a.c".into(), content: vec![b'x'; size] };
    let kept = [
        Kept::Lines { module: module(), addresses: vec![(1, vec![SourceLine::default()])] },
        file(1 << 20),
        file(0),
    ];
    let mut writer = BlockWriter::new(RUN, 0);
    writer.records(&life).and(writer.records(&definitions)).and(writer.records(&kept)).unwrap();
    assert_eq!(records::<RankRecord>(writer.bytes()), life);
    assert_eq!(records::<Definition>(writer.bytes()), definitions);
    assert_eq!(records::<Kept>(writer.bytes()), kept);
}

#[test]
fn additions_of_a_later_version_are_skipped() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Raw([u8; 4]);
    impl Record for Raw {
        const BLOCK: BlockKind = BlockKind::DEFINITIONS;
        const KINDS: u64 = 0;
    }
    let (new_kind, thread_with_new_field) = (Raw([99, 1, 2, 3]), Raw([4, 1, 0, 77]));
    let mut writer = BlockWriter::new(RUN, 0);
    writer.records(&[new_kind, thread_with_new_field]).unwrap();
    assert_eq!(records::<Definition>(writer.bytes()), [Definition::Thread { id: 1, name: String::new() }]);

    let mut buffer = EventBuffer { codes: vec![200, 2, 0, 0], values: Vec::new() };
    buffer.push(9, Event::Leave);
    writer.clear();
    writer.events(0, 0, &buffer.codes, &buffer.values);
    assert_eq!(events(Block::parse(writer.bytes()).unwrap()), Ok(vec![(9, Event::Leave)]));
}

#[test]
fn headers_come_back_or_say_what_is_wrong() {
    let notes = vec![("MPI".into(), "MPICH".into())];
    let header = Header { run: RUN, ranks: 70_000, program: "app".into(), started_ns: 5, notes };
    let mut file = header.encode();
    let length = file.len();
    assert!((1..length).all(|cut| Header::decode(&file[..cut]) == Err(Error::Cut)));
    file.push(0);
    assert_eq!(Header::decode(&file), Ok((header, length)));
    file[length - 1] ^= 1;
    assert_eq!(Header::decode(&file), Err(Error::Checksum));
    file[8] = 2;
    assert_eq!(Header::decode(&file), Err(Error::Newer(2)));
    assert_eq!(Header::decode(b"#Paraver"), Err(Error::Foreign));
}

#[test]
fn members_come_back_in_order() {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..500 {
        let mut ranks: Vec<u32> = (0..40).step_by(rng.usize(1..4)).filter(|_| rng.u8(..8) > 0).collect();
        let shuffled = rng.usize(..=ranks.len());
        rng.shuffle(&mut ranks[..shuffled]);
        assert_eq!(ranks.iter().copied().collect::<Members>().expand(40), Some(ranks));
    }
    assert_eq!(Members::from_iter([1, 40]).expand(40), None);
    assert_eq!(Members::from_iter([0, 0, 0]).expand(2), None);
}

#[test]
fn names_follow_the_documented_rules() {
    let part = part_path(Path::new("d/a.b.stf"), RunId(255), "n1.lan/x");
    assert_eq!(part, Path::new("d/a.b.stf.00000000000000ff.n1_lan_x"));
    assert_eq!(split_part_path(&part), Some(("d/a.b.stf".into(), RunId(255), "n1_lan_x")));
    assert_eq!(split_part_path(Path::new("a.stf.f.0")), None);
    assert_eq!([module().cache_key(), binary_key(&[], 9, 4)], ["ab01", "9-4"]);
    let cache = binary_cache(|name| Some(if name == "HOME" { "/h" } else { "" }.into()));
    assert_eq!(
        cached_debug_path(&cache.unwrap().join("ab")),
        Path::new("/h/.cache/traceanalyzer/binaries/ab.debug")
    );
}

#[test]
fn ticks_follow_the_steady_clock_and_then_the_measured_drift() {
    let reading = |ticks, steady_ns| ClockReading { ticks, steady_ns, wall_ns: 7_000 + steady_ns };
    let readings = [reading(4_000_000, 2_000_000), reading(0, 0)];
    let unsynchronised = Timebase::new(&readings, &[]);
    assert_eq!((unsynchronised.nanos(1_000), unsynchronised.error_ns()), (7_500, None));

    let sync = |ticks, reference_ns| ClockSync { ticks, reference_ns, error_ns: 10 };
    let timebase = Timebase::new(&readings, &[sync(1_000, 0), sync(1_010, 14), sync(4_001_000, 1_000_000)]);
    assert_eq!([0, 2_001_000, 4_001_200].map(|ticks| timebase.nanos(ticks)), [-250, 500_000, 1_000_100]);
    assert_eq!(timebase.error_ns(), Some(10));
}

/// Round trips would not notice a change to both sides, which would lock out every trace already written.
#[test]
fn the_bytes_are_those_of_the_documentation() {
    fn payload(writer: &mut BlockWriter) -> (Vec<u8>, Vec<u8>) {
        let block = writer.bytes().to_vec();
        writer.clear();
        let (plain, packed) = block[49..block.len() - 4].split_at(block[48].into());
        (plain.to_vec(), lz4_flex::block::decompress(packed, block[36].into()).unwrap())
    }
    let header =
        Header { run: RunId(1), ranks: 2, program: "a".into(), started_ns: -2, notes: Vec::new() }.encode();
    assert_eq!(
        (&header[..16], &header[20..]),
        (&b"\x89STF-TA\n\x01\0\0\0\x06\0\0\0"[..], &[1, 2, 1, b'a', 3, 0][..])
    );

    let (post, posting) = (Post { index: 1, blocking: true }, Posting { thread: 2, ticks: 7, index: 3 });
    let envelope = Envelope { communicator: 4, peer: 5, tag: 6 };
    let pattern = Pattern { communicator: 4, source: None, tag: Some(6) };
    let collective = Collective {
        function: 1,
        communicator: 4,
        sequence: 99,
        root: Some(0),
        bytes_sent: 8,
        bytes_received: 9,
    };
    let events: [(Event, &[u8]); 17] = [
        (Event::Enter { function: 300, site: 2 }, &[0, 0xac, 2, 2]),
        (Event::Leave, &[1]),
        (Event::Alive, &[2]),
        (Event::Pause, &[3]),
        (Event::Resume, &[4]),
        (Event::Lost { events: 9 }, &[5, 9]),
        (Event::Sample { counter: 1, value: 2.0 }, &[6, 1, 0x40]),
        (Event::Send { post, envelope, bytes: 8 }, &[7, 3, 4, 5, 6, 8]),
        (Event::Receive { post, pattern }, &[8, 3, 4, 0, 7]),
        (Event::Collective { post, collective }, &[9, 3, 1, 4, 1, 8, 9]),
        (Event::Received { posting: None, envelope, bytes: 8 }, &[10, 4, 5, 6, 8]),
        (Event::Received { posting: Some(posting), envelope, bytes: 8 }, &[11, 2, 3, 4, 5, 6, 8]),
        (Event::Finished { posting, outcome: Outcome::Freed }, &[12, 2, 3, 2]),
        (Event::Probe { pattern }, &[13, 4, 0, 7]),
        (Event::Transfer { kind: TransferKind::Get, target: Some(1), bytes: 8 }, &[14, 1, 2, 8]),
        (
            Event::Unrecorded { direction: Direction::Receive, envelope, count: 9, posted: 8 },
            &[15, 1, 4, 5, 6, 9],
        ),
        (Event::Silence { since: 9 }, &[16]),
    ];
    let (mut buffer, mut writer) = (EventBuffer::default(), BlockWriter::new(RunId(1), 2));
    events.iter().for_each(|(event, _)| buffer.push(10, *event));
    writer.events(5, 4, &buffer.codes, &buffer.values);
    assert_eq!(
        &writer.bytes()[..32],
        b"\xb7TAb\x03\0\0\0\x01\0\0\0\0\0\0\0\x02\0\0\0\x05\0\0\0\0\0\0\0\0\0\0\0"
    );
    assert_eq!(
        payload(&mut writer),
        (vec![4, 6, 0, 0, 0, 0, 0, 0, 99, 6, 6, 4, 2], events.map(|(_, codes)| codes).concat())
    );

    fn assert_stored<R: Record>(record: R, bytes: &[u8]) {
        let mut writer = BlockWriter::new(RUN, 0);
        writer.records([&record]).unwrap();
        assert_eq!(payload(&mut writer), (Vec::new(), [&[bytes.len() as u8], bytes].concat()));
    }
    let (id, name) = (1, || String::from("n"));
    let reading = ClockReading { ticks: 1, steady_ns: 2, wall_ns: 3 };
    assert_stored(
        RankRecord::Start(RankStart { host: name(), pid: 7, clock: 8, reading }),
        b"\0\x01n\x07\x08\x01\x04\x06",
    );
    assert_stored(RankRecord::Omitted { thread: 2, ticks: 3, what: Omission::Threads }, &[8, 2, 3, 1]);
    assert_stored(RankRecord::Clock(reading), &[1, 1, 4, 6]);
    assert_stored(RankRecord::Sync(ClockSync { ticks: 1, reference_ns: 2, error_ns: 3 }), &[2, 1, 4, 3]);
    assert_stored(RankRecord::End { ticks: 1, ending: Ending::Signal(9) }, &[3, 1, 2, 18]);
    assert_stored(
        Definition::Function { id, name: name(), group: String::new(), class: Class::OpenMp },
        b"\0\x01\x01n\0\x02",
    );
    assert_stored(Definition::Module { id, module: module() }, b"\x01\x01\x04/a/b\x02\xab\x01\x09\x07");
    let line = SourceLine { function: None, file: Some(name()), line: Some(5) };
    let frames = vec![Frame::Address { module: 2, address: 3 }, Frame::Line(line)];
    assert_stored(Definition::Site { id, frames }, &[2, 1, 2, 0, 2, 3, 1, 0, 1, 1, b'n', 1, 5]);
    let communicator =
        Communicator { key: 9, name: name(), members: Members::from_iter([4, 2, 0]), first_group: Some(1) };
    assert_stored(Definition::Communicator { id, communicator }, &[3, 1, 9, 1, b'n', 1, 4, 3, 3, 1, 1]);
    assert_stored(Kept::File { path: name(), content: vec![200] }, &[1, 1, b'n', 1, 200]);
}
