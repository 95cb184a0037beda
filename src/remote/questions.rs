//! The requests that can travel, and how a picture is made to fit the link.

use std::sync::Arc;

use super::wire::{self, Failure, Order, Parcel, Reply, Size};
use crate::analysis::*;
use crate::model::Progress;
use crate::query::*;

pub trait Question: Request {
    const KIND: &str;
    /// The most bytes that its answer is to take. Where those of a view add up to too much for a move, all shrink.
    const BUDGET: usize = usize::MAX;
    /// No number of its resolution falls below this.
    const LEAST: u32 = 16;
    /// Along how many of those its answer grows at once.
    const AXES: u32 = 1;

    /// The numbers of columns, lines or items that its picture is to have.
    fn resolution(&mut self) -> Vec<&mut u32> {
        Vec::new()
    }
}

macro_rules! questions {
    ($($kind:ident $(: $kilobytes:literal $(by |$it:ident| [$($resolution:expr),+] $(with $name:ident = $value:literal)?)?)?,)*) => {
        $(impl Question for $kind {
            const KIND: &str = stringify!($kind);
            $(const BUDGET: usize = $kilobytes * 1000;
            $($(const $name: u32 = $value;)?

            fn resolution(&mut self) -> Vec<&mut u32> {
                let $it = self;
                [$($resolution),+].into_iter().flatten().collect()
            })?)?
        })*

        pub(super) fn answer(trace: &Trace, kind: &str, request: (&Parcel, Size, u8), progress: &Progress) -> Result<Parcel, Failure> {
            match kind {
                $(stringify!($kind) => answer_as::<$kind>(trace, request, progress),)*
                _ => Err(Failure::of("the remote traceanalyzer does not know this request")),
            }
        }

        const DECODERS: &[fn(&[u8])] = &[$(|bytes| {
            let _ = wire::decode::<$kind>(bytes);
            let _ = wire::decode::<<$kind as Request>::Answer>(bytes);
        }),*];
    };
}

questions! {
    Timeline: 85 by |it| [vec![&mut it.columns, &mut it.margin]],
    Bands: 85 by |it| [[&mut it.columns]],
    ScopedArrows: 20 by |it| [[&mut it.0.limit]],
    // A single collective of many ranks may be too much.
    ScopedCollectives: 10 by |it| [[&mut it.0.limit]] with LEAST = 0,
    Occupancy: 15 by |it| [[&mut it.columns]],
    Peaks: 20 by |it| [[&mut it.columns]],
    CounterCurves: 20 by |it| [[&mut it.columns]],
    TrafficProfile: 40 by |it| [it.axes.each_mut().map(|axis| &mut axis.most)] with AXES = 2,
    WaitShading: 30 by |it| [[&mut it.columns]],
    CriticalPath: 10 by |it| [[&mut it.most]],
    Breakdown: 40, Diagnose: 40, PathProfile: 20, WaitProfile: 40,
    AdjacentCall, AimedCall, CallAt, CallOfMoment, CalledFunctions, CallsOfMember, CostlyCall, CostlyCallOf,
    DetailsOf, DetailsOfCollective, DetailsOfMessage, DetailsOfPixel, FindWrapper, FirstCall, Headcount,
    LongestCall, MpiTimeByLine, NearestEdge, PartnerOf, Prepare, ReceiverOf, RecordedTime, SourceOf,
    StackOf, SummaryRequest, WhatIf, WhyWaiting,
}

fn answer_as<Q: Question>(
    trace: &Trace,
    (request, size, percent): (&Parcel, Size, u8),
    progress: &Progress,
) -> Result<Parcel, Failure> {
    let mut request: Q = Scope::reading_for(trace.catalog(), || request.open())?;
    let budget = (Q::BUDGET / 100).saturating_mul(percent.max(1).into());
    loop {
        let answer = Parcel::of(&trace.ask_watched(&request, progress).map_err(Failure::of)??)?;
        let mut numbers = request.resolution();
        if numbers.is_empty() && size == Size::WithinBudget && answer.size() > budget {
            return Err(Failure::TooLarge(answer.size() as u64));
        }
        // Whoever asks for a matrix without a limit wants its figures, and not a picture.
        numbers.retain(|number| (Q::LEAST + 1..u32::MAX).contains(&**number));
        if answer.size() <= budget || numbers.is_empty() {
            return Ok(answer);
        }
        // By halves, so that the columns seldom change in a pan.
        let halvings = answer.size().div_ceil(budget).next_power_of_two().ilog2().div_ceil(Q::AXES);
        numbers.into_iter().for_each(|number| *number = Q::LEAST.max(*number >> halvings));
    }
}

/// Reads `bytes` as everything that can arrive at either end, for tests with bad input.
#[doc(hidden)]
pub fn decode_everything(catalog: &Arc<Catalog>, bytes: &[u8]) {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    match DECODERS.get(usize::from(choice % 64)) {
        Some(decode) => Scope::reading_for(catalog, || decode(bytes)),
        None => {
            let _ = wire::await_greeting(&mut &*bytes);
            let _ = wire::decode::<Catalog>(bytes);
            let _ = wire::receive::<Order>(&mut &*bytes);
            if let Ok((_, Reply::Done(Ok(parcel)))) = wire::receive(&mut &*bytes) {
                let _ = parcel.open::<Catalog>();
            }
        }
    }
}
