//! The traces in `sample-traces/`.

use std::fs;

use trace_format::{BlockKind, Blocks, Definition, Header, Kept, Piece, RankRecord, Record};
use traceanalyzer::model::{Progress, SiteId};
use traceanalyzer::query::Trace;

use crate::common::{Scratch, project_file};

const SAMPLES: [&str; 2] = ["poisson_sendrecv.stf", "poisson_nonblocking.stf"];

fn sample(name: &str) -> Vec<u8> {
    fs::read(project_file("sample-traces").join(name)).unwrap()
}

#[test]
fn each_call_shows_its_line_of_the_current_program_with_nothing_else_at_hand() {
    let program = String::from_utf8(sample("poisson.c")).unwrap();
    for name in SAMPLES {
        let scratch = Scratch::new();
        let path = scratch.write(name, sample(name));
        let sites = scratch.json(&["profile", "sites", name]);
        assert!(sites.as_array().unwrap().len() >= 7, "{sites}");
        for site in sites.as_array().unwrap() {
            assert_eq!(site["frames"][0]["file"], "poisson.c");
            let line = program.lines().nth(site["frames"][0]["line"].as_u64().unwrap() as usize - 1).unwrap();
            assert!(line.contains(site["function"].as_str().unwrap()), "{site}: {line}");
        }
        let trace = Trace::open(&path, &Progress::default()).unwrap();
        let file = trace.sources().file(&trace.sources().stack(SiteId(1))[0], &[]).unwrap();
        assert!(file.text == program && !file.newer_than_binary, "sample-traces/record remakes the samples");
        assert_eq!(trace.sources().unkept(), None, "opening a sample must add no file to the clone");
        assert_eq!(scratch.json(&["summary", name])["problems"], serde_json::json!([]));
    }
}

#[test]
fn they_are_small_and_tell_nothing_of_the_machine_that_recorded_them() {
    fn unpack<R: Record>(block: &trace_format::Block) -> Vec<R> {
        block.records(&mut Vec::new()).unwrap().map(Result::unwrap).collect()
    }
    for name in SAMPLES {
        let bytes = sample(name);
        assert!(bytes.len() < 50_000);
        let (header, length) = Header::decode(&bytes).unwrap();
        let mut text = format!("{header:?}");
        for piece in Blocks::new(&bytes[length..], header.run) {
            let Piece::Block(block) = piece else { panic!("{name} holds bytes outside any block") };
            text += &match block.kind {
                BlockKind::RANK => format!("{:?}", unpack::<RankRecord>(&block)),
                BlockKind::DEFINITIONS => format!("{:?}", unpack::<Definition>(&block)),
                // A file's content prints as numbers. The other test compares it with poisson.c.
                BlockKind::SOURCES => format!("{:?}", unpack::<Kept>(&block)),
                BlockKind::EVENTS => continue,
                other => panic!("{name} holds a block of {other:?}"),
            };
        }
        assert!(text.contains("\"poisson.c\"") && !text.contains(['/', '@']), "{text}");
        assert_eq!(text.matches("host: \"node0\"").count(), header.ranks as usize);
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
        let mut quoted = text.split('"').skip(1).step_by(2).flat_map(|text| text.split([' ', ',']));
        assert!(host.trim() == "node0" || !quoted.any(|word| word == host.trim()), "{text}");
    }
}
