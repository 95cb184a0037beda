//! Regions and scopes.

use std::cell::Cell;
use std::ffi::c_int;

use super::handles::{self, Defined};
use super::{Error, Out, Result, counters};
use crate::nesting::{self, Location, Origin, Scope};
use crate::sites::Registers;

thread_local! {
    static NEXT_LOCATION: Cell<Option<&'static Location>> = const { Cell::new(None) };
    static SCOPES_BEGUN: Cell<c_int> = const { Cell::new(0) };
}

pub fn set_next_location(location: c_int) -> Result {
    NEXT_LOCATION.set(handles::location(location)?);
    Ok(())
}

/// The location given with this call, or else the one that `VT_thisloc` has set for it.
pub fn location_of_call(location: c_int) -> Result<Option<&'static Location>> {
    Ok(handles::location(location)?.or(NEXT_LOCATION.take()))
}

pub fn begin(state: c_int, location: c_int, scope: Option<Scope>) -> Result {
    let Defined::State(function, usual) = handles::get(state)? else { return Err(Error::BadArgument) };
    let (registers, location) = (Registers::here(), location_of_call(location)?.or(usual));
    let origin = location.map_or(Origin::Stack(registers), Origin::Line);
    let has_room = nesting::with(|calls| {
        calls.close_abandoned(registers);
        calls.begin_region(function, origin, scope)
    });
    counters::run_callback();
    if has_room == Some(false) { Err(Error::BadRequest) } else { Ok(()) }
}

pub fn begin_scope(handle: c_int, location: c_int, result: Out) -> Result {
    let sequence = SCOPES_BEGUN.get().wrapping_add(1);
    SCOPES_BEGUN.set(sequence);
    // A program whose scopes never overlap may decline the number.
    let _ = result.set(sequence);
    begin(handle, location, Some(Scope { handle, sequence }))
}

pub fn end(scope: Option<Scope>) -> Result {
    NEXT_LOCATION.take();
    counters::run_callback();
    let registers = Registers::here();
    let was_open = nesting::with(|calls| {
        calls.close_abandoned(registers);
        calls.end_region(scope)
    });
    if was_open == Some(false) { Err(Error::BadRequest) } else { Ok(()) }
}
