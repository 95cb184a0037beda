//! Takes a datatype apart into the predefined ones that its data consists of.

use std::ffi::{CStr, c_int};

use trace_format::Elements;

use super::{Handle, Handles, Mpi, SUCCESS, function};

/// A type beyond one of these limits has no known signature.
const MOST_RUNS: usize = 64;
const MOST_DEPTH: u32 = 32;
const MOST_ARGUMENTS: usize = 1 << 22;

/// The predefined types that stand for two elements, each with the type of its first.
const PAIRS: [(&str, &str); 11] = [
    ("MPI_2INT", "MPI_INT"),
    ("MPI_2INTEGER", "MPI_INTEGER"),
    ("MPI_2REAL", "MPI_REAL"),
    ("MPI_2DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION"),
    ("MPI_2COMPLEX", "MPI_COMPLEX"),
    ("MPI_2DOUBLE_COMPLEX", "MPI_DOUBLE_COMPLEX"),
    ("MPI_FLOAT_INT", "MPI_FLOAT"),
    ("MPI_DOUBLE_INT", "MPI_DOUBLE"),
    ("MPI_LONG_INT", "MPI_LONG"),
    ("MPI_SHORT_INT", "MPI_SHORT"),
    ("MPI_LONG_DOUBLE_INT", "MPI_LONG_DOUBLE"),
];

type Envelope = unsafe extern "C" fn(Handle, &mut i64, &mut i64, &mut i64, &mut i64, &mut c_int) -> c_int;
type Contents =
    unsafe extern "C" fn(Handle, i64, i64, i64, i64, *mut c_int, *mut isize, *mut i64, *mut usize) -> c_int;

/// A library that has these refuses the older forms for a type that was made with large counts.
#[derive(Debug)]
pub struct LargeQueries(Envelope, Contents);

impl LargeQueries {
    pub fn find() -> Option<Self> {
        // SAFETY: these are their signatures in the standard, with handles widened to a register.
        unsafe { Some(Self(function(c"PMPI_Type_get_envelope_c")?, function(c"PMPI_Type_get_contents_c")?)) }
    }
}

/// How many arguments of each kind a type was made from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Arguments {
    integers: usize,
    addresses: usize,
    large: usize,
    types: usize,
}

fn bytes_of(runs: &[Elements]) -> u64 {
    runs.iter().map(|run| run.count.saturating_mul(run.size.into())).fold(0, u64::saturating_add)
}

fn append(runs: &mut Vec<Elements>, more: &[Elements], times: u64) -> Option<()> {
    let (rounds, factor) = if more.len() == 1 { (1, times) } else { (times, 1) };
    for run in (0..rounds).flat_map(|_| more) {
        let count = run.count.checked_mul(factor)?;
        match runs.last_mut().filter(|last| last.name == run.name) {
            Some(last) => last.count = last.count.checked_add(count)?,
            None => runs.push(Elements { count, ..run.clone() }),
        }
        (runs.len() <= MOST_RUNS).then_some(())?;
    }
    Some(())
}

impl Mpi {
    /// What the type's data is a repetition of, if that can be told.
    pub fn signature(&self, datatype: Handle) -> Option<Vec<Elements>> {
        self.period(datatype, MOST_DEPTH)
    }

    fn period(&self, datatype: Handle, depth: u32) -> Option<Vec<Elements>> {
        let size = Some(self.bytes(1, datatype)).filter(|&size| size > 0 && depth > 0)?;
        let arguments = self.arguments(datatype)?;
        if arguments.types == 0 {
            return self
                .predefined(datatype, size.try_into().ok()?)
                .filter(|_| arguments == Arguments::default());
        }
        let (numbers, parts) = self.contents(datatype, arguments)?;
        // Only a struct has several, and all other constructors just repeat their one.
        let period = match parts[..] {
            [part] => self.period(part, depth - 1),
            _ => numbers.get(1..=parts.len()).and_then(|lengths| self.joined(&parts, lengths, depth - 1)),
        };
        for mut part in parts {
            if self.arguments(part).is_some_and(|it| it.types > 0) {
                // SAFETY: the derived types among a type's contents are the caller's to free.
                unsafe { (self.queries.Type_free)(&mut part) };
            }
        }
        period.filter(|runs| size.is_multiple_of(bytes_of(runs)))
    }

    fn joined(&self, parts: &[Handle], lengths: &[i64], depth: u32) -> Option<Vec<Elements>> {
        let mut runs = Vec::new();
        for (&part, &length) in parts.iter().zip(lengths) {
            if let bytes @ 1.. = self.bytes(length, part) {
                let period = self.period(part, depth)?;
                append(&mut runs, &period, bytes.checked_div(bytes_of(&period))?)?;
            }
        }
        if let [only] = &mut runs[..] {
            only.count = 1;
        }
        Some(runs)
    }

    fn predefined(&self, datatype: Handle, size: u32) -> Option<Vec<Elements>> {
        let mut name = [0; 256];
        // SAFETY: no family's `MPI_MAX_OBJECT_NAME` is above 128.
        unsafe { (self.queries.Type_get_name)(datatype, name.as_mut_ptr(), &mut 0) };
        // A program may rename even these.
        let name =
            CStr::from_bytes_until_nul(&name).ok()?.to_str().ok().filter(|it| it.starts_with("MPI_"))?;
        let one = |name: &str, size| Elements { name: name.into(), size, count: 1 };
        let int = size_of::<c_int>() as u32;
        Some(match PAIRS.iter().find(|(pair, _)| *pair == name) {
            Some((pair, both)) if pair.starts_with("MPI_2") => vec![one(both, size / 2)],
            Some((_, first)) => vec![one(first, size.checked_sub(int)?), one("MPI_INT", int)],
            None => vec![one(name, size)],
        })
    }

    fn arguments(&self, datatype: Handle) -> Option<Arguments> {
        let ([mut integers, mut addresses, mut large, mut types], mut small) = ([0; 4], [0; 3]);
        // SAFETY: the program vouches for the datatype, and they only write these numbers.
        let result = unsafe {
            if let Some(LargeQueries(envelope, _)) = self.large_queries {
                envelope(datatype, &mut integers, &mut addresses, &mut large, &mut types, &mut 0)
            } else {
                let [a, b, c] = &mut small;
                let result = (self.queries.Type_get_envelope)(datatype, a, b, c, &mut 0);
                [integers, addresses, types] = small.map(i64::from);
                result
            }
        };
        let [integers, addresses, large, types] = [integers, addresses, large, types].map(|it| it as usize);
        (result == SUCCESS).then_some(Arguments { integers, addresses, large, types })
    }

    /// The counts and the types that it was made from.
    fn contents(&self, datatype: Handle, arguments: Arguments) -> Option<(Vec<i64>, Vec<Handle>)> {
        let Arguments { integers: a, addresses: b, large: c, types: d } = arguments;
        (a.max(b).max(c).max(d) <= MOST_ARGUMENTS).then_some(())?;
        let (mut integers, mut addresses, mut large, mut types) =
            (vec![0; a], vec![0; b], vec![0; c], vec![0; d]);
        let (w, x, y, z) =
            (integers.as_mut_ptr(), addresses.as_mut_ptr(), large.as_mut_ptr(), types.as_mut_ptr());
        // SAFETY: each array has the length that the library has asked for.
        let result = unsafe {
            match self.large_queries {
                Some(LargeQueries(_, contents)) => {
                    contents(datatype, a as _, b as _, c as _, d as _, w, x, y, z)
                }
                None => (self.queries.Type_get_contents)(datatype, a as _, b as _, d as _, w, x, z),
            }
        };
        (result == SUCCESS).then_some(())?;
        let parts = (0..d).filter_map(|index| self.handle_at(Handles(types.as_ptr().cast()), index));
        let numbers = if c > 0 { large } else { integers.into_iter().map(i64::from).collect() };
        Some((numbers, parts.map(Handle::from).collect()))
    }
}
