//! Writes Intel's STF with a schema of its own: other ids, widths and field orders than Intel's collector
//! uses, and fields that no reader knows, so that only binding by name can read it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::common::Scratch;

/// A type's name, then its slots. `[2` opens an array with a 2-byte count, and `]` closes it.
/// A `+` after the name marks a second type of that name.
const SCHEMA: &[&str] = &[
    "stf_string [4 string:ch ] id:u16",
    "file_declaration filetype:u16 id:u8 [1 suffix:ch ]",
    "anchor_file_declaration data_file:u8 willies:u32 categories:u16 anchor_file:u8",
    "willy_list id:u32 [1 stride:i64 first_id_gtp:u16 last_id_gtp:u16 ]",
    "clock_resolution eventbits:u8 resolution:f64",
    "duration end:u64 start:u32",
    "process_declaration [4 thread_numbers_gtp:u8 ]",
    "willy_definition hostname:u16 pid:u64 willy_gtp:u64",
    "willy_name willy_gtp:u32 name:u16",
    "group_definition id:u32 [1 name:ch ] [1 willies_gtp:u32 ]",
    "communicator_definition [1 name:ch ] id:u32 [1 first_id_gtp:u32 last_id_gtp:u32 stride:i32 ] left_size:i32",
    "class_definition name:u16 id:u8",
    "function_definition class:u8 name:u16 id:u16",
    "collective_operation_definition type:u8 [1 name:ch ] id:u16",
    "file_definition [2 file:ch ] id:u8",
    "scl_definition [2 line:u16 object:u8 symbol:u16 file:u8 ] id:u16",
    "counter_definition id:u8 name:u16 type:u8 [1 unit:ch ]",
    "info info_class:u8 [4 info:ch ]",
    "add_time time:u64",
    "sub_time time:u32",
    "enter_function function:u16 willy_gtp:u32 time:u32",
    "enter_function+ time:u8 scl:u16 colour:u64 function:u64 willy_gtp:u64",
    "leave_function willy_gtp:u32 time:u32",
    "one_to_one_communication time:u32 tag:u32 size:u64 receiver_gtp:u32 sender_gtp:u32 receive_time:i32 \
     communicator:u8 receiver_function:u16 sender_function:u16",
    "one_to_one_communication+ time:u32 tag:u8 size:u8 receiver_gtp:u8 sender_gtp:u8 receive_time:i64 \
     communicator:u8 receiver_function:u16 sender_function:u16 sender_scl:u16 receiver_scl:u16",
    "all_communication time:u32 [1 delta:u16 scl:u16 start_time:u32 ] type:u16 communicator:u8",
    "all_to_all_communication time:u32 type:u16 communicator:u8 \
     [4 start_time:u16 delta:u32 receive_size:u64 send_size:u8 ]",
    "all_to_one_communication time:u32 type:u16 communicator:u8 \
     [2 start_time:u16 delta:u16 send_size:u16 ] recvd:u16 receiver_gtp:u8",
    "one_to_all_communication time:u32 type:u16 communicator:u8 sent:u64 sender_gtp:u8 \
     [2 start_time:u16 delta:u16 receive_size:u16 ]",
    "counter_value time:u32 willy_gtp:u32 [2 counters:u8 values:val ]",
    "event_summary num_collectives:u16 num_one_to_ones:u64",
    "function_profile willy_gtp:u32 count:u32",
    "enter_scope time:u32 willy_gtp:u32 scope:u8",
    "leave_function+ time:u32",
];

/// Each nanosecond has 4 ticks, of which the low 2 bits only order events.
pub const TICKS: i64 = 4;

fn scalar(name: &str) -> (u8, usize) {
    match name {
        "ch" => (0xED, 1),
        "u8" | "[1" => (0xEE, 1),
        "u16" | "[2" => (0xEF, 2),
        "u32" | "[4" => (0xF0, 4),
        "u64" => (0xF1, 8),
        "i32" => (0xF4, 4),
        "i64" => (0xF5, 8),
        "val" => (0xF9, 8),
        "f64" => (0xFB, 8),
        other => panic!("no scalar {other}"),
    }
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    out.push(text.len() as u8);
    out.extend(text.bytes());
}

fn put_number(out: &mut Vec<u8>, kind: &str, number: i64) {
    out.extend(&number.to_be_bytes()[8 - scalar(kind).1..]);
}

/// The record that defines a type.
pub fn type_definition(id: u8, line: &str) -> Vec<u8> {
    let (name, slots) = line.split_once(' ').unwrap();
    let slots: Vec<_> = slots.split_whitespace().collect();
    let mut out = vec![0, id];
    put_text(&mut out, name.trim_end_matches('+'));
    out.push(slots.iter().filter(|&&slot| slot != "]").count() as u8);
    for (position, slot) in slots.iter().enumerate() {
        if let Some((field, kind)) = slot.split_once(':') {
            out.push(scalar(kind).0);
            put_text(&mut out, field);
            put_text(&mut out, "");
        } else if *slot != "]" {
            let columns = slots[position + 1..].iter().position(|&slot| slot == "]").unwrap();
            out.extend([0xFE, scalar(slot).0, columns as u8]);
        }
    }
    out
}

fn type_id(position: usize) -> u8 {
    250 - 3 * position as u8
}

/// A record from text: `name; field=1; column=1,2,3; text=abc`. Fields that are left out are zero.
pub fn record(text: &str) -> Vec<u8> {
    let mut items = text.split("; ");
    let name = items.next().unwrap();
    let given: BTreeMap<_, _> = items.map(|item| item.split_once('=').unwrap()).collect();
    let position = SCHEMA.iter().position(|line| line.split(' ').next() == Some(name)).unwrap();
    assert!(given.keys().all(|field| SCHEMA[position].contains(&format!(" {field}:"))), "{text}");
    let number = |text: &str| text.parse().unwrap_or_else(|_| text.parse::<f64>().unwrap().to_bits() as i64);
    let values = |slot: &str| -> Vec<i64> {
        let (field, kind) = slot.split_once(':').unwrap();
        match given.get(field) {
            None => Vec::new(),
            Some(text) if kind == "ch" => text.bytes().map(i64::from).collect(),
            Some(list) => list.split(',').map(number).collect(),
        }
    };
    let mut out = vec![type_id(position)];
    let (mut slots, mut rows) = (SCHEMA[position].split_whitespace().skip(1).peekable(), 1);
    while let Some(slot) = slots.next() {
        if let Some((_, kind)) = slot.split_once(':') {
            let mut values = values(slot);
            values.resize(rows, 0);
            values.into_iter().for_each(|value| put_number(&mut out, kind, value));
        } else if slot == "]" {
            rows = 1;
        } else {
            rows = values(slots.peek().unwrap()).len();
            put_number(&mut out, slot, rows as i64);
        }
    }
    out
}

/// The files of a trace, by what follows `.stf` in their names.
pub struct IntelFiles(pub BTreeMap<&'static str, Vec<u8>>);

impl IntelFiles {
    pub fn add(&mut self, file: &'static str, records: &[&str]) {
        self.0.entry(file).or_default().extend(records.iter().flat_map(|text| record(text)));
    }

    pub fn file(&mut self, file: &str) -> &mut Vec<u8> {
        self.0.get_mut(file).unwrap()
    }

    pub fn write(&self, scratch: &Scratch, name: &str) -> PathBuf {
        for (ending, bytes) in &self.0 {
            scratch.write(format!("{name}{ending}"), bytes);
        }
        scratch.join(name)
    }

    /// Four ranks on two hosts, with every kind of record that is read. `f.0` holds ranks 0 and 1.
    pub fn example() -> Self {
        let mut index = b"STF@\0\0\0\0\0\0\x14".to_vec();
        index.extend(SCHEMA.iter().enumerate().flat_map(|(at, line)| type_definition(type_id(at), line)));
        let mut files = Self(BTreeMap::from([("", index)]));
        files.declare();
        files.define();
        files.add_calls();
        files.add_communication();
        files
    }

    fn declare(&mut self) {
        self.add("", &["file_declaration; id=9; filetype=2; suffix=dcl"]);
        let components = [("f.0", 4, 2), ("f.1", 4, 3), ("f.2", 4, 4), ("msg", 128, 1), ("cop", 256, 1)];
        let components = components.into_iter().chain([("c.0", 32, 1), ("sts", 16384, 1)]);
        for (id, (suffix, categories, list)) in (1..).zip(components) {
            let declarations = [
                format!("file_declaration; id={id}; suffix={suffix}"),
                format!("file_declaration; id={}; filetype=1; suffix={suffix}", id + 100),
                format!("anchor_file_declaration; data_file={id}; categories={categories}; willies={list}"),
            ];
            self.add("", &declarations.each_ref().map(String::as_str));
        }
        for (id, (first, last)) in (1..).zip([(0, 3), (0, 1), (2, 2), (3, 3)]) {
            self.add(
                "",
                &[&format!("willy_list; id={id}; first_id_gtp={first}; last_id_gtp={last}; stride=1")],
            );
        }
        let strings = "Application MPI User_Code MPI_Send MPI_Recv solve alpha beta worker main flops load \
                       Application:Solver VT_API TRACE_OFF";
        for (id, string) in (1..).zip(strings.split_whitespace()) {
            self.add("", &[&format!("stf_string; id={id}; string={string}")]);
        }
    }

    fn define(&mut self) {
        let definitions = [
            "clock_resolution; resolution=2.5e-10; eventbits=2",
            "duration; start=0; end=4000000",
            "process_declaration; thread_numbers_gtp=1,2,1,1",
            "communicator_definition; id=1; name=WORLD; first_id_gtp=0; last_id_gtp=3; stride=1; left_size=-1",
            "communicator_definition; id=2; name=ODD; first_id_gtp=3; last_id_gtp=1; stride=-2; left_size=-1",
            "communicator_definition; id=3; name=INTER; first_id_gtp=0,2; last_id_gtp=0,3; stride=0,1; left_size=1",
            "group_definition; id=2147483650; name=beta; willies_gtp=2,3",
            "willy_definition; willy_gtp=0; hostname=7",
            "willy_definition; willy_gtp=0; hostname=7",
            "willy_definition; willy_gtp=1; hostname=7",
            "willy_definition; willy_gtp=2; hostname=8",
            "willy_definition; willy_gtp=3; hostname=8",
            "willy_name; willy_gtp=65537; name=9",
            "info; info=$I_MPI_CMD=mpirun -trace ./solver ",
            "class_definition; id=1; name=1",
            "class_definition; id=2; name=2",
            "class_definition; id=3; name=13",
            "class_definition; id=4; name=14",
            "collective_operation_definition; id=300; name=MPI_Barrier",
            "collective_operation_definition; id=301; name=MPI_Reduce_Scatter",
            "collective_operation_definition; id=302; name=MPI_Gather",
            "collective_operation_definition; id=303; name=MPI_Bcast",
            "collective_operation_definition; id=304; name=MPI_Scan",
            "file_definition; id=1; file=/src/solver.c",
            "file_definition; id=2; file=unknown",
            "scl_definition; id=7; line=42,9; file=1,1; symbol=6,10",
            "scl_definition; id=8; line=0; file=2",
            "counter_definition; id=1; name=11; unit=1/s",
            "counter_definition; id=2; name=12; unit=%",
            "function_definition; id=500; name=3; class=1",
            "function_definition; id=501; name=4; class=2",
            "function_definition; id=502; name=5; class=2",
            "function_definition; id=504; name=15; class=4",
            "function_definition; id=503; name=6; class=3",
        ];
        self.add(".dcl", &definitions);
    }

    fn add_calls(&mut self) {
        let two_ranks = [
            "enter_function; time=40; willy_gtp=0; function=500",
            "enter_function; time=1; willy_gtp=1; function=500",
            "add_time; time=359",
            "enter_function+; willy_gtp=0; function=501; scl=7",
            "enter_function+; time=40; willy_gtp=65537; function=502; scl=8",
            "leave_function; time=360; willy_gtp=0",
            "add_time; time=1000",
            "sub_time; time=600",
            "leave_function; willy_gtp=65537",
            "leave_function; time=2800; willy_gtp=0",
            "leave_function; time=3; willy_gtp=1",
        ];
        self.add(".f.0", &two_ranks);
        for (file, rank, function) in [(".f.1", 2, 503), (".f.2", 3, 504)] {
            let enter = format!("enter_function; time=80; willy_gtp={rank}; function={function}");
            self.add(file, &[&enter, &format!("leave_function; time=3920; willy_gtp={rank}")]);
        }
        let counters = [
            "counter_value; time=400; willy_gtp=1; counters=1,2; values=5000000000,0.25",
            "counter_value; time=400; willy_gtp=2147483650; counters=2; values=-3",
        ];
        self.add(".c.0", &counters);
    }

    fn add_communication(&mut self) {
        let messages = [
            "one_to_one_communication; time=400; sender_gtp=0; receiver_gtp=65537; receive_time=800; \
             communicator=1; tag=70000; size=5000000000; sender_function=501; receiver_function=502",
            "one_to_one_communication+; time=1600; sender_gtp=3; receiver_gtp=1; receive_time=-40; \
             communicator=2; tag=1; size=8; sender_function=501; sender_scl=7",
        ];
        self.add(".msg", &messages);
        let collectives = [
            "all_communication; time=2000; communicator=2; type=300; start_time=0,40; delta=80,44; scl=7,0",
            "all_to_all_communication; time=400; communicator=3; type=301; start_time=0,4,8; delta=40,40,40; \
             send_size=1,2,3; receive_size=4,5,6",
            "all_to_one_communication; time=400; communicator=2; type=302; receiver_gtp=1; recvd=30; \
             start_time=0,0; delta=4,8; send_size=10,20",
            "one_to_all_communication; time=400; communicator=2; type=303; sender_gtp=3; sent=16; \
             start_time=0,0; delta=4,8; receive_size=0,16",
        ];
        self.add(".cop", &collectives);
        self.add(
            ".sts",
            &["function_profile; count=1", "event_summary; num_one_to_ones=2; num_collectives=4"],
        );
    }
}
