//! What the program has defined. Handles hold from before `MPI_Init` on, and on every thread.

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::Mutex;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::counters::Counter;
use super::{Error, Result};
use crate::function::Function;
use crate::nesting::{self, Location};
use crate::{budget, guest};

/// `VT_NOCLASS` and `VT_NOSCL`.
pub const NONE: c_int = 0;
/// Those below are for the program to choose, with `VT_symdef`.
const FIRST_HANDLE: c_int = 1 << 30;

#[derive(Clone, Copy)]
pub enum Defined {
    Class(&'static str),
    /// With where it begins, for a scope.
    State(&'static Function, Option<&'static Location>),
    Location(&'static Location),
    Counter(&'static Counter),
}

/// Defining the same again gives the same handle, so a definition may stand in a loop.
#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    Class(String),
    State { path: String, location: c_int },
    Location { file: String, line: u32 },
    Counter { path: String, unit: String, genre: c_int, target: c_int },
}

struct Table {
    handles: FxHashMap<Key, c_int>,
    defined: FxHashMap<c_int, Defined>,
}

static TABLE: Mutex<Table> = Mutex::new(Table {
    handles: FxHashMap::with_hasher(FxBuildHasher),
    defined: FxHashMap::with_hasher(FxBuildHasher),
});

pub fn define(key: Key, make: impl FnOnce() -> Defined) -> c_int {
    let Table { handles, defined } = &mut *guest::lock(&TABLE);
    let next = FIRST_HANDLE + handles.len() as c_int;
    *handles.entry(key).or_insert_with(|| {
        defined.insert(next, make());
        next
    })
}

pub fn get(handle: c_int) -> Result<Defined> {
    thread_local! {
        /// Spares the lock, for the handles whose meaning cannot change.
        static SEEN: RefCell<FxHashMap<c_int, Defined>> = RefCell::default();
    }
    let shared = || guest::lock(&TABLE).defined.get(&handle).copied().ok_or(Error::BadArgument);
    let cached = |seen: &RefCell<FxHashMap<c_int, Defined>>| {
        let mut seen = seen.try_borrow_mut().map_err(|_| Error::BadRequest)?;
        match seen.get(&handle) {
            Some(&defined) => Ok(defined),
            None => shared().map(|defined| budget::cached(&mut seen, handle, || defined)),
        }
    };
    if handle < FIRST_HANDLE { shared() } else { SEEN.try_with(cached).unwrap_or_else(|_| shared()) }
}

pub fn location(handle: c_int) -> Result<Option<&'static Location>> {
    match (handle != NONE).then(|| get(handle)).transpose()? {
        None => Ok(None),
        Some(Defined::Location(location)) => Ok(Some(location)),
        Some(_) => Err(Error::BadArgument),
    }
}

/// `name` within its class, with colons between the parts and none of them empty.
pub fn path(name: &str, class: c_int) -> Result<String> {
    let class = match (class != NONE).then(|| get(class)).transpose()? {
        None => "",
        Some(Defined::Class(class)) => class,
        Some(_) => return Err(Error::BadArgument),
    };
    let parts = |text| str::split(text, ':').filter(|part| !part.is_empty());
    parts(name).next().ok_or(Error::BadArgument)?;
    Ok(parts(class).chain(parts(name)).collect::<Vec<_>>().join(":"))
}

pub fn define_class(name: &str) -> Result<c_int> {
    let path = path(name, NONE)?;
    Ok(define(Key::Class(path.clone()), || Defined::Class(path.leak())))
}

pub fn define_state(name: &str, class: c_int, location_handle: c_int) -> Result<c_int> {
    let (path, location) = (path(name, class)?, location(location_handle)?);
    let (group, name) = path.rsplit_once(':').unwrap_or((nesting::APPLICATION, &path));
    let key = Key::State { path: path.clone(), location: location_handle };
    Ok(define(key, || Defined::State(nesting::user_function(name, group), location)))
}

pub fn define_numbered_state(number: c_int, name: &str, class: &str) -> Result {
    if number >= FIRST_HANDLE {
        return Err(Error::BadArgument);
    }
    let state = get(define_state(name, define_class(class).unwrap_or(NONE), NONE)?)?;
    guest::lock(&TABLE).defined.insert(number, state);
    Ok(())
}

pub fn define_location(file: String, line: c_int) -> Result<c_int> {
    let line = line.try_into().map_err(|_| Error::BadArgument)?;
    let key = Key::Location { file: file.clone(), line };
    Ok(define(key, || Defined::Location(Box::leak(Box::new(Location::new(file, line))))))
}
