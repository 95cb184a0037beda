//! Events as two streams: *codes*, which repeat with the program's loops and compress to almost nothing, and
//! *values* (times, ages and sequence numbers), which never repeat and would spoil that.
//!
//! Encoding keeps no state, so both streams can be cut into blocks after any event.

use crate::{
    Collective, Direction, Envelope, Error, Event, Outcome, Pattern, Post, Posting, Ticks, TransferKind,
    varint,
};

/// No event takes more bytes of the code stream than this.
pub const MAX_EVENT_CODES: usize = 48;
/// No event takes more values than this.
pub const MAX_EVENT_VALUES: usize = 1;

mod code {
    pub const ENTER: u8 = 0;
    pub const LEAVE: u8 = 1;
    pub const ALIVE: u8 = 2;
    pub const PAUSE: u8 = 3;
    pub const RESUME: u8 = 4;
    pub const LOST: u8 = 5;
    pub const SAMPLE: u8 = 6;
    pub const SEND: u8 = 7;
    pub const RECEIVE: u8 = 8;
    pub const COLLECTIVE: u8 = 9;
    pub const RECEIVED_HERE: u8 = 10;
    pub const RECEIVED: u8 = 11;
    pub const FINISHED: u8 = 12;
    pub const PROBE: u8 = 13;
    pub const TRANSFER: u8 = 14;
    pub const UNRECORDED: u8 = 15;
    pub const SILENCE: u8 = 16;
    /// Codes from here on are for later versions: a length and that many bytes follow, and no value.
    pub const SKIPPABLE: u8 = 128;
}

/// An entry of the value stream before it is packed: a time or a plain number, told apart by the lowest bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value(u64);

impl Value {
    /// The number to store for it. Times are stored as the step from `now`, which they advance.
    #[inline(always)]
    pub(crate) fn pack(self, now: &mut Ticks) -> u64 {
        let number = self.0 >> 1;
        if self.0 & 1 == 0 { number.wrapping_sub(std::mem::replace(now, number)) } else { number }
    }
}

/// Where encoded events go.
pub trait EventSink {
    fn code(&mut self, byte: u8);
    fn value(&mut self, value: Value);
}

/// A sink that grows as needed.
#[derive(Clone, Debug, Default)]
pub struct EventBuffer {
    pub codes: Vec<u8>,
    pub values: Vec<Value>,
}

impl EventBuffer {
    pub fn push(&mut self, now: Ticks, event: Event) {
        event.encode(now, self);
    }
}

impl EventSink for EventBuffer {
    fn code(&mut self, byte: u8) {
        self.codes.push(byte);
    }

    fn value(&mut self, value: Value) {
        self.values.push(value);
    }
}

struct Encoder<'a, S> {
    sink: &'a mut S,
    now: Ticks,
}

impl<S: EventSink> Encoder<'_, S> {
    #[inline(always)]
    fn code(&mut self, code: u8) -> &mut Self {
        self.sink.code(code);
        self
    }

    #[inline(always)]
    fn timed(&mut self, code: u8) -> &mut Self {
        self.sink.value(Value(self.now << 1));
        self.code(code)
    }

    #[inline(always)]
    fn value(&mut self, number: u64) -> &mut Self {
        self.sink.value(Value(number << 1 | 1));
        self
    }

    #[inline(always)]
    fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        varint::put(number.into(), |byte| self.sink.code(byte));
        self
    }

    #[inline(always)]
    fn optional(&mut self, number: Option<u32>) -> &mut Self {
        self.number(number.map_or(0, |number| u64::from(number) + 1))
    }

    #[inline(always)]
    fn post(&mut self, post: Post) -> &mut Self {
        self.number(u64::from(post.index) << 1 | u64::from(post.blocking))
    }

    #[inline(always)]
    fn posting(&mut self, posting: Posting) -> &mut Self {
        self.number(posting.thread).number(posting.index).age(posting.ticks)
    }

    #[inline(always)]
    fn age(&mut self, ticks: Ticks) -> &mut Self {
        // Zigzag, since another thread's clock may run a little ahead.
        let age = self.now.wrapping_sub(ticks) as i64;
        self.value((age << 1 ^ age >> 63) as u64)
    }

    #[inline(always)]
    fn envelope(&mut self, envelope: Envelope) -> &mut Self {
        self.number(envelope.communicator).number(envelope.peer).number(envelope.tag)
    }

    #[inline(always)]
    fn pattern(&mut self, pattern: Pattern) -> &mut Self {
        self.number(pattern.communicator).optional(pattern.source).optional(pattern.tag)
    }
}

impl Event {
    /// `now` is the event's time if it is timed, and otherwise that of the thread's last timed event.
    #[inline(always)]
    pub fn encode(self, now: Ticks, sink: &mut impl EventSink) {
        let mut out = Encoder { sink, now };
        match self {
            Self::Enter { function, site } => out.timed(code::ENTER).number(function).number(site),
            Self::Leave => out.timed(code::LEAVE),
            Self::Alive => out.timed(code::ALIVE),
            Self::Pause => out.timed(code::PAUSE),
            Self::Resume => out.timed(code::RESUME),
            Self::Lost { events } => out.timed(code::LOST).number(events),
            // Round numbers end in zero bytes, which the swap puts where a varint drops them.
            Self::Sample { counter, value } => {
                out.timed(code::SAMPLE).number(counter).number(value.to_bits().swap_bytes())
            }
            Self::Send { post, envelope, bytes } => {
                out.code(code::SEND).post(post).envelope(envelope).number(bytes)
            }
            Self::Receive { post, pattern } => out.code(code::RECEIVE).post(post).pattern(pattern),
            Self::Collective { post, collective: it } => {
                out.code(code::COLLECTIVE).post(post).number(it.function).number(it.communicator);
                out.value(it.sequence).optional(it.root).number(it.bytes_sent).number(it.bytes_received)
            }
            Self::Received { posting: None, envelope, bytes } => {
                out.code(code::RECEIVED_HERE).envelope(envelope).number(bytes)
            }
            Self::Received { posting: Some(posting), envelope, bytes } => {
                out.code(code::RECEIVED).posting(posting).envelope(envelope).number(bytes)
            }
            Self::Finished { posting, outcome } => {
                out.code(code::FINISHED).posting(posting).code(outcome as u8)
            }
            Self::Probe { pattern } => out.code(code::PROBE).pattern(pattern),
            Self::Transfer { kind, target, bytes } => {
                out.code(code::TRANSFER).code(kind as u8).optional(target).number(bytes)
            }
            Self::Unrecorded { direction, envelope, count, posted } => {
                out.code(code::UNRECORDED).code(direction as u8).envelope(envelope).number(count).age(posted)
            }
            Self::Silence { since } => out.code(code::SILENCE).age(since),
        };
    }
}

/// What most of a trace consists of, for a reader in a hurry.
#[derive(Clone, Copy, Debug)]
pub enum Plain {
    Enter {
        ticks: Ticks,
        function: u32,
        site: u32,
    },
    Leave {
        ticks: Ticks,
    },
    /// A blocking `Send` or `Receive`, the `Leave` right after it, and the receive's `Received`.
    Message {
        direction: Direction,
        index: u32,
        envelope: Envelope,
        bytes: u64,
        left: Ticks,
    },
}

/// The events of one block, each with its time. Ends after the first error.
#[derive(Clone, Debug)]
pub struct Events<'a> {
    pub(crate) codes: &'a [u8],
    pub(crate) values: &'a [u8],
    pub(crate) now: Ticks,
}

impl<'a> Events<'a> {
    /// Events that are in no block yet. `since` is the time before them, and `scratch` is working space.
    pub fn unpacked(since: Ticks, codes: &'a [u8], values: &[Value], scratch: &'a mut Vec<u8>) -> Self {
        let mut now = since;
        scratch.clear();
        values.iter().for_each(|value| varint::put(value.pack(&mut now), |byte| scratch.push(byte)));
        Self { codes, values: scratch, now: since }
    }

    /// The time of the thread's last timed event before those that are left, or 0.
    #[inline(always)]
    pub fn since(&self) -> Ticks {
        self.now
    }

    /// Takes what comes next if that is [`Plain`]. If not, the rest is spoilt, so call this on a clone.
    #[inline(always)]
    pub fn take_plain(&mut self) -> Option<Plain> {
        let code = *self.codes.split_off_first()?;
        if code == code::ENTER {
            return Some(Plain::Enter {
                ticks: self.tick()?,
                function: self.number().ok()?,
                site: self.number().ok()?,
            });
        }
        if code == code::LEAVE {
            return Some(Plain::Leave { ticks: self.tick()? });
        }
        let index = self.post().ok().filter(|post| post.blocking)?.index;
        if code == code::SEND {
            let (envelope, bytes) = (self.envelope().ok()?, self.wide().ok()?);
            // An event without a time might still cancel it.
            let [code::LEAVE, ..=code::SAMPLE, ..] = self.codes else { return None };
            self.codes = &self.codes[1..];
            return Some(Plain::Message {
                direction: Direction::Send,
                index,
                envelope,
                bytes,
                left: self.tick()?,
            });
        }
        (code == code::RECEIVE).then_some(())?;
        self.pattern().ok()?;
        self.codes = self.codes.strip_prefix(&[code::LEAVE, code::RECEIVED_HERE])?;
        let (envelope, bytes) = (self.envelope().ok()?, self.wide().ok()?);
        Some(Plain::Message { direction: Direction::Receive, index, envelope, bytes, left: self.tick()? })
    }

    #[inline(always)]
    fn tick(&mut self) -> Option<Ticks> {
        self.now = self.now.wrapping_add(varint::take(&mut self.values).ok()?);
        Some(self.now)
    }

    #[inline(always)]
    fn wide(&mut self) -> Result<u64, Error> {
        varint::take(&mut self.codes)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<u32, Error> {
        narrow(self.wide()?)
    }

    #[inline(always)]
    fn optional(&mut self) -> Result<Option<u32>, Error> {
        self.wide()?.checked_sub(1).map(narrow).transpose()
    }

    #[inline(always)]
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> Result<T, Error> {
        choices.get(self.number()? as usize).copied().ok_or(Error::Malformed)
    }

    #[inline(always)]
    fn post(&mut self) -> Result<Post, Error> {
        let packed = self.wide()?;
        Ok(Post { index: narrow(packed >> 1)?, blocking: packed & 1 == 1 })
    }

    #[inline(always)]
    fn posting(&mut self) -> Result<Posting, Error> {
        Ok(Posting { thread: self.number()?, index: self.number()?, ticks: self.aged()? })
    }

    #[inline(always)]
    fn aged(&mut self) -> Result<Ticks, Error> {
        let zigzag = varint::take(&mut self.values)?;
        Ok(self.now.wrapping_sub(zigzag >> 1 ^ (zigzag & 1).wrapping_neg()))
    }

    #[inline(always)]
    fn envelope(&mut self) -> Result<Envelope, Error> {
        Ok(Envelope { communicator: self.number()?, peer: self.number()?, tag: self.number()? })
    }

    #[inline(always)]
    fn pattern(&mut self) -> Result<Pattern, Error> {
        Ok(Pattern { communicator: self.number()?, source: self.optional()?, tag: self.optional()? })
    }

    #[inline(always)]
    fn collective(&mut self) -> Result<Collective, Error> {
        Ok(Collective {
            function: self.number()?,
            communicator: self.number()?,
            sequence: varint::take(&mut self.values)?,
            root: self.optional()?,
            bytes_sent: self.wide()?,
            bytes_received: self.wide()?,
        })
    }

    /// `None` for an event of a later version.
    #[inline(always)]
    fn event(&mut self, code: u8) -> Result<Option<Event>, Error> {
        use TransferKind::{FileRead, FileWrite, Get, Put};
        if code <= code::SAMPLE {
            self.now = self.now.wrapping_add(varint::take(&mut self.values)?);
        }
        Ok(Some(match code {
            code::ENTER => Event::Enter { function: self.number()?, site: self.number()? },
            code::LEAVE => Event::Leave,
            code::ALIVE => Event::Alive,
            code::PAUSE => Event::Pause,
            code::RESUME => Event::Resume,
            code::LOST => Event::Lost { events: self.wide()? },
            code::SAMPLE => {
                Event::Sample { counter: self.number()?, value: f64::from_bits(self.wide()?.swap_bytes()) }
            }
            code::SEND => Event::Send { post: self.post()?, envelope: self.envelope()?, bytes: self.wide()? },
            code::RECEIVE => Event::Receive { post: self.post()?, pattern: self.pattern()? },
            code::COLLECTIVE => Event::Collective { post: self.post()?, collective: self.collective()? },
            code::RECEIVED_HERE => {
                Event::Received { posting: None, envelope: self.envelope()?, bytes: self.wide()? }
            }
            code::RECEIVED => Event::Received {
                posting: Some(self.posting()?),
                envelope: self.envelope()?,
                bytes: self.wide()?,
            },
            code::FINISHED => Event::Finished {
                posting: self.posting()?,
                outcome: self.one_of(&[Outcome::Completed, Outcome::Cancelled, Outcome::Freed])?,
            },
            code::PROBE => Event::Probe { pattern: self.pattern()? },
            code::TRANSFER => Event::Transfer {
                kind: self.one_of(&[Put, Get, FileWrite, FileRead])?,
                target: self.optional()?,
                bytes: self.wide()?,
            },
            code::UNRECORDED => Event::Unrecorded {
                direction: self.one_of(&[Direction::Send, Direction::Receive])?,
                envelope: self.envelope()?,
                count: self.wide()?,
                posted: self.aged()?,
            },
            code::SILENCE => Event::Silence { since: self.aged()? },
            code::SKIPPABLE.. => return varint::take_bytes(&mut self.codes).map(|_| None),
            _ => return Err(Error::Malformed),
        }))
    }
}

#[inline(always)]
fn narrow(number: u64) -> Result<u32, Error> {
    number.try_into().map_err(|_| Error::Malformed)
}

impl Iterator for Events<'_> {
    type Item = Result<(Ticks, Event), Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let code = *self.codes.split_off_first()?;
            match self.event(code) {
                Ok(Some(event)) => return Some(Ok((self.now, event))),
                Ok(None) => {}
                Err(error) => {
                    self.codes = &[];
                    return Some(Err(error));
                }
            }
        }
    }
}
