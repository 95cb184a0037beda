//! The record types that a trace defines for itself, each bound by name to what the reader knows.
//!
//! ```text
//! definition = id:u8 name:str slots:u8 slot...      str = length:u8 bytes
//! slot       = code:u8 name:str reference:str       a scalar, or a column of the array before it
//!            | FE count_code:u8 columns:u8          an array of the next `columns` slots
//! ```

use std::sync::Arc;

macro_rules! fields {
    ($($field:ident = $($name:literal)|+,)*) => {
        /// A field that the reader uses. Names that never meet in one record share a variant.
        #[derive(Clone, Copy, Debug)]
        pub enum Field { $($field,)* }

        impl Field {
            const COUNT: usize = [$(Self::$field),*].len();

            fn named(name: &str) -> Option<Self> {
                match name {
                    $($($name)|+ => Some(Self::$field),)*
                    _ => None,
                }
            }
        }
    };
}

fields! {
    Categories = "categories",
    Class = "class" | "info_class",
    Collectives = "num_collectives",
    Communicator = "communicator",
    Counters = "counters",
    DataFile = "data_file",
    Delta = "delta",
    End = "end",
    EventBits = "eventbits",
    File = "file",
    First = "first_id_gtp",
    Function = "function",
    Host = "hostname",
    Id = "id",
    Last = "last_id_gtp",
    LeftSize = "left_size",
    Line = "line",
    Messages = "num_one_to_ones",
    Name = "name",
    ReceiveSize = "receive_size",
    ReceiveTime = "receive_time",
    Receiver = "receiver_gtp",
    ReceiverFunction = "receiver_function",
    ReceiverScl = "receiver_scl",
    Resolution = "resolution",
    Scl = "scl",
    SendSize = "send_size",
    Sender = "sender_gtp",
    SenderFunction = "sender_function",
    SenderScl = "sender_scl",
    Size = "size" | "sent" | "recvd",
    Start = "start" | "start_time",
    Stride = "stride",
    Symbol = "symbol",
    Tag = "tag",
    Text = "string" | "suffix" | "info",
    ThreadCounts = "thread_numbers_gtp",
    Time = "time",
    Type = "type" | "filetype",
    Unit = "unit",
    Values = "values",
    Willies = "willies" | "willies_gtp",
    Willy = "willy_gtp",
}

/// What a record means. Several types may mean the same, with other widths or more fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    AddTime,
    SubTime,
    Enter,
    Leave,
    Message,
    Collective(Flow),
    CounterValues,
    Class,
    Clock,
    CollectiveOperation,
    Communicator,
    Component,
    Counter,
    Coverage,
    Duration,
    EventSummary,
    Function,
    Group,
    Info,
    Processes,
    Site,
    SourceFile,
    String,
    WillyHost,
    WillyList,
    WillyName,
    /// An event that the model has no place for, or a record that lacks a field. The user is told.
    Unsupported,
    /// Totals, seek points and the like, which say nothing that the events do not.
    Redundant,
}

/// Which way a collective's data goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    AmongAll,
    ToRoot,
    FromRoot,
}

impl Kind {
    /// The meaning of the records called `name`, and the fields that they cannot do without.
    fn named(name: &str) -> (Self, &'static [Field]) {
        use Field::*;
        match name {
            "add_time" => (Self::AddTime, &[Time]),
            "sub_time" => (Self::SubTime, &[Time]),
            "enter_function" => (Self::Enter, &[Willy, Function]),
            "leave_function" => (Self::Leave, &[Willy]),
            "one_to_one_communication" => (Self::Message, &[Sender, Receiver, ReceiveTime, Size]),
            "all_communication" | "all_to_all_communication" => {
                (Self::Collective(Flow::AmongAll), &[Communicator, Type, Start, Delta])
            }
            "all_to_one_communication" => {
                (Self::Collective(Flow::ToRoot), &[Communicator, Type, Start, Delta, Receiver])
            }
            "one_to_all_communication" => {
                (Self::Collective(Flow::FromRoot), &[Communicator, Type, Start, Delta, Sender])
            }
            "counter_value" => (Self::CounterValues, &[Willy, Counters, Values]),
            "anchor_file_declaration" => (Self::Coverage, &[DataFile, Categories, Willies]),
            "class_definition" => (Self::Class, &[Id, Name]),
            "clock_resolution" => (Self::Clock, &[Resolution]),
            "collective_operation_definition" => (Self::CollectiveOperation, &[Id, Name]),
            "communicator_definition" => (Self::Communicator, &[Id, First, Last, Stride]),
            "counter_definition" => (Self::Counter, &[Id, Name]),
            "duration" => (Self::Duration, &[Start, End]),
            "event_summary" => (Self::EventSummary, &[]),
            "file_declaration" => (Self::Component, &[Id, Type, Text]),
            "file_definition" => (Self::SourceFile, &[Id, File]),
            "function_definition" => (Self::Function, &[Id, Name, Class]),
            "group_definition" => (Self::Group, &[Id, Willies]),
            "info" => (Self::Info, &[Text]),
            "process_declaration" => (Self::Processes, &[ThreadCounts]),
            "scl_definition" => (Self::Site, &[Id, File, Line]),
            "stf_string" => (Self::String, &[Id, Text]),
            "willy_definition" => (Self::WillyHost, &[Willy, Host]),
            "willy_list" => (Self::WillyList, &[Id, First, Last, Stride]),
            "willy_name" => (Self::WillyName, &[Willy, Name]),
            "anchor" | "willy_id" | "end_of_filter" => (Self::Redundant, &[]),
            _ if ["history", "_profile", "_statistics", "_definition"]
                .iter()
                .any(|end| name.ends_with(end)) =>
            {
                (Self::Redundant, &[])
            }
            _ => (Self::Unsupported, &[]),
        }
    }
}

/// How one value is stored. All are big-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    U8,
    U16,
    U32,
    I32,
    /// Integers of either sign and floats: the reader knows from the field which it is.
    Bits64,
}

impl Scalar {
    fn coded(code: u8) -> Result<Self, Fault> {
        match code {
            0xED | 0xEE => Ok(Self::U8),
            0xEF => Ok(Self::U16),
            0xF0 => Ok(Self::U32),
            0xF4 => Ok(Self::I32),
            0xF1 | 0xF5 | 0xF9 | 0xFB => Ok(Self::Bits64),
            _ => Err(Fault::Malformed),
        }
    }

    #[inline]
    pub fn width(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 | Self::I32 => 4,
            Self::Bits64 => 8,
        }
    }

    /// The value that `bytes` start with, its sign extended; `None` if they are too few.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Option<u64> {
        Some(match self {
            Self::U8 => (*bytes.first()?).into(),
            Self::U16 => u16::from_be_bytes(*bytes.first_chunk()?).into(),
            Self::U32 => u32::from_be_bytes(*bytes.first_chunk()?).into(),
            Self::I32 => i64::from(i32::from_be_bytes(*bytes.first_chunk()?)) as u64,
            Self::Bits64 => u64::from_be_bytes(*bytes.first_chunk()?),
        })
    }
}

/// Where a field lies in its record.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Absent,
    /// `offset` bytes after the end of the first `arrays` arrays.
    Single {
        scalar: Scalar,
        arrays: u8,
        offset: u16,
    },
    /// In array number `array`, after columns that take `offset` bytes a row.
    Column {
        scalar: Scalar,
        array: u8,
        offset: u16,
    },
}

/// A count, then one whole column after another.
#[derive(Debug)]
pub struct Array {
    pub count: Scalar,
    pub row_bytes: usize,
    /// The bytes of the single values that follow it.
    pub trailing_bytes: usize,
}

#[derive(Debug)]
pub struct RecordType {
    pub name: String,
    pub kind: Kind,
    /// The bytes of the single values before the first array.
    pub leading_bytes: usize,
    pub arrays: Vec<Array>,
    pub places: [Place; Field::COUNT],
}

/// Why bytes are no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It needs at least this many bytes.
    Short(usize),
    Malformed,
}

/// The record types by their id. Copies are cheap: each file may add types of its own.
#[derive(Clone, Debug)]
pub struct Schema(Box<[Option<Arc<RecordType>>; 256]>);

impl Default for Schema {
    fn default() -> Self {
        Self(Box::new([const { None }; 256]))
    }
}

impl Schema {
    #[inline]
    pub fn get(&self, id: u8) -> Option<&RecordType> {
        self.0[usize::from(id)].as_deref()
    }

    /// Adds the definition that `bytes` start with, and returns its length.
    pub fn define(&mut self, bytes: &[u8]) -> Result<usize, Fault> {
        const ARRAY: u8 = 0xFE;
        let mut input = Input { bytes, position: 0 };
        let (id, name) = (input.byte()?, input.text()?.into_owned());
        let (kind, required) = Kind::named(&name);
        let mut new =
            RecordType { name, kind, leading_bytes: 0, arrays: Vec::new(), places: [Place::Absent; _] };
        let mut columns_left = 0;
        for _ in 0..input.byte()? {
            let code = input.byte()?;
            if code == ARRAY && columns_left == 0 {
                let count = Scalar::coded(input.byte()?)?;
                columns_left = input.byte()?;
                new.arrays.push(Array { count, row_bytes: 0, trailing_bytes: 0 });
                continue;
            }
            let place = new.append(Scalar::coded(code)?, columns_left > 0);
            columns_left = columns_left.saturating_sub(1);
            let (name, _reference) = (input.text()?, input.text()?);
            if let Some(field) = Field::named(&name) {
                new.places[field as usize] = place;
            }
        }
        if columns_left > 0 || id == 0 {
            return Err(Fault::Malformed);
        }
        if required.iter().any(|&field| matches!(new.places[field as usize], Place::Absent)) {
            new.kind = Kind::Unsupported;
        }
        self.0[usize::from(id)] = Some(Arc::new(new));
        Ok(input.position)
    }
}

impl RecordType {
    fn append(&mut self, scalar: Scalar, is_column: bool) -> Place {
        // There are at most 255 slots of 8 bytes, so the casts lose nothing.
        let arrays = self.arrays.len() as u8;
        let used = match self.arrays.last_mut() {
            Some(array) if is_column => &mut array.row_bytes,
            Some(array) => &mut array.trailing_bytes,
            None => &mut self.leading_bytes,
        };
        let offset = *used as u16;
        *used += scalar.width();
        if is_column {
            Place::Column { scalar, array: arrays - 1, offset }
        } else {
            Place::Single { scalar, arrays, offset }
        }
    }
}

struct Input<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        self.position += length;
        self.bytes.get(self.position - length..self.position).ok_or(Fault::Short(self.position))
    }

    fn byte(&mut self) -> Result<u8, Fault> {
        Ok(self.take(1)?[0])
    }

    fn text(&mut self) -> Result<std::borrow::Cow<'a, str>, Fault> {
        let length = self.byte()?;
        Ok(String::from_utf8_lossy(self.take(length.into())?))
    }
}
