//! GCC's runtime has no interface for tools, so we stand in for the calls that start a region.
//!
//! The exports have no symbol version, which satisfies a reference to any.

#![allow(clippy::too_many_arguments, reason = "the signatures are GCC's")]

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_long, c_uint, c_void};
use std::{mem, process, ptr};

use rustc_hash::FxHashMap;

use super::{IS_IN_GOMP, Team};
use crate::loader::{self, Object};
use crate::sites::Unloads;
use crate::{budget, guest};

/// What the compiler makes of a region's code. Cancelling a thread unwinds through it.
type Body = unsafe extern "C-unwind" fn(*mut c_void);

/// What the runtime hands to [`run_body`] in place of the body's data.
#[repr(C)]
struct Launch {
    /// `GOMP_parallel_reductions` reads the first word of the data.
    reductions: usize,
    body: Body,
    data: *mut c_void,
    starter: libc::pthread_t,
    team: Team,
}

impl Launch {
    /// `None` if the region is not recorded.
    fn start(body: Body, data: *mut c_void, reductions: usize) -> Option<Self> {
        // The body's first instruction has the directive's line. The return address would not after a tail call.
        let team = Team::start(body as usize + 1)?;
        // SAFETY: it has no preconditions.
        Some(Self { reductions, body, data, starter: unsafe { libc::pthread_self() }, team })
    }

    /// Lets `fork` start the threads, with the body and data that they are to be given.
    fn fork<T>(
        launch: Option<&Self>,
        body: Body,
        data: *mut c_void,
        fork: impl FnOnce(Body, *mut c_void) -> T,
    ) -> T {
        IS_IN_GOMP.set(launch.is_some());
        let result = match launch {
            Some(launch) => fork(run_body, (&raw const *launch).cast_mut().cast()),
            None => fork(body, data),
        };
        IS_IN_GOMP.set(false);
        result
    }
}

unsafe extern "C-unwind" fn run_body(launch: *mut c_void) {
    // SAFETY: the runtime passes on what `fork` gave it, which lives until the region is over.
    let (launch, this) = unsafe { (&*launch.cast::<Launch>(), libc::pthread_self()) };
    IS_IN_GOMP.set(false);
    if this != launch.starter {
        launch.team.join();
    }
    // SAFETY: it is the call that the program asked for.
    unsafe { (launch.body)(launch.data) }
}

/// The runtime's function `name`, for the code of `body`.
fn real(name: &'static CStr, body: Body) -> usize {
    /// By the addresses of name and body.
    type Found = FxHashMap<(usize, usize), Option<usize>>;
    thread_local! {
        static FOUND: RefCell<(Unloads, Found)> = RefCell::default();
    }
    let find = || find(name, body as usize);
    let cached = || {
        FOUND.try_with(|found| {
            let (unloads, found) = &mut *found.borrow_mut();
            if unloads.happened() {
                found.clear();
            }
            budget::cached(found, (name.as_ptr() as usize, body as usize), find)
        })
    };
    guest::shielded(|| cached().unwrap_or_else(|_| find())).flatten().unwrap_or_else(|| {
        guest::say(format_args!(
            "the program calls {name:?}, but has no OpenMP runtime; link it with -fopenmp"
        ));
        process::abort()
    })
}

/// A process may hold several runtimes, as Python's packages each bring theirs. The body's other calls go to the
/// one that the loader chose for its library, so this one must.
fn find(name: &CStr, body: usize) -> Option<usize> {
    let objects = loader::objects();
    let position = |address: usize| objects.iter().position(|object| object.contains(address));
    let caller = position(body);
    let is_foreign = |&address: &usize| position(address).is_some_and(|found| !objects[found].is_collector());
    let own = caller.and_then(|caller| objects[caller].needed_symbol(name)).filter(is_foreign);
    let object = |address| Some(&objects[position(address)?]);
    let fits = |global, own| Some(objects[caller?].would_accept(object(global)?, object(own)?));
    match (loader::next_symbol(name), own) {
        (Some(global), Some(own)) if fits(global, own) == Some(false) => Some(own),
        // It became global after the library was bound.
        (Some(global), Some(own)) if position(global) > position(own).max(caller) => Some(own),
        (global, own) => global.or(own).or_else(|| any_runtime(name)?.symbol(name)),
    }
}

/// The linker drops the runtime from a program that is linked with us, and needs no more of it than we export.
fn any_runtime(name: &CStr) -> Option<Object> {
    loader::library_defining(name).or_else(|| {
        // SAFETY: it is the library that the program was compiled for.
        unsafe { libc::dlopen(c"libgomp.so.1".as_ptr(), libc::RTLD_LAZY) };
        loader::library_defining(name)
    })
}

macro_rules! real {
    ($name:ident, $body:expr, $type:ty) => {{
        const NAME: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        };
        // SAFETY: this is its signature in libgomp.
        unsafe { mem::transmute::<usize, $type>(real(NAME, $body)) }
    }};
}

/// The calls that return when the region is over.
macro_rules! whole_regions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name(body: Body, data: *mut c_void, threads: c_uint, $($argument: $type),*) {
            let real = real!($name, body, extern "C-unwind" fn(Body, *mut c_void, c_uint, $($type),*));
            let launch = Launch::start(body, data, 0);
            Launch::fork(launch.as_ref(), body, data, |body, data| real(body, data, threads, $($argument),*));
        }
    )*};
}

whole_regions! {
    GOMP_parallel(flags: c_uint);
    GOMP_parallel_sections(count: c_uint, flags: c_uint);
    GOMP_parallel_loop_static(from: c_long, to: c_long, step: c_long, chunk: c_long, flags: c_uint);
    GOMP_parallel_loop_dynamic(from: c_long, to: c_long, step: c_long, chunk: c_long, flags: c_uint);
    GOMP_parallel_loop_guided(from: c_long, to: c_long, step: c_long, chunk: c_long, flags: c_uint);
    GOMP_parallel_loop_runtime(from: c_long, to: c_long, step: c_long, flags: c_uint);
    GOMP_parallel_loop_nonmonotonic_dynamic(from: c_long, to: c_long, step: c_long, chunk: c_long, flags: c_uint);
    GOMP_parallel_loop_nonmonotonic_guided(from: c_long, to: c_long, step: c_long, chunk: c_long, flags: c_uint);
    GOMP_parallel_loop_nonmonotonic_runtime(from: c_long, to: c_long, step: c_long, flags: c_uint);
    GOMP_parallel_loop_maybe_nonmonotonic_runtime(from: c_long, to: c_long, step: c_long, flags: c_uint);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GOMP_parallel_reductions(
    body: Body,
    data: *mut c_void,
    threads: c_uint,
    flags: c_uint,
) -> c_uint {
    let real = real!(
        GOMP_parallel_reductions,
        body,
        extern "C-unwind" fn(Body, *mut c_void, c_uint, c_uint) -> c_uint
    );
    // SAFETY: the compiler puts the address of the reductions there.
    let launch = Launch::start(body, data, unsafe { *data.cast() });
    Launch::fork(launch.as_ref(), body, data, |body, data| real(body, data, threads, flags))
}

/// A region of the interface before GCC 4.9, in which the program itself calls the body and then ends the region.
struct Started {
    body: Body,
    launch: Option<Launch>,
    outer: *mut Started,
}

thread_local! {
    /// A list, since a vector's destructor would run before those of the program's static objects.
    static STARTED: Cell<*mut Started> = const { Cell::new(ptr::null_mut()) };
}

macro_rules! started_regions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $name(body: Body, data: *mut c_void, threads: c_uint, $($argument: $type),*) {
            let real = real!($name, body, extern "C-unwind" fn(Body, *mut c_void, c_uint, $($type),*));
            let launch = Launch::start(body, data, 0);
            STARTED.set(Box::into_raw(Box::new(Started { body, launch, outer: STARTED.get() })));
            // SAFETY: it was just put there, and stays until `GOMP_parallel_end`.
            let launch = unsafe { &(*STARTED.get()).launch };
            Launch::fork(launch.as_ref(), body, data, |body, data| real(body, data, threads, $($argument),*));
        }
    )*};
}

started_regions! {
    GOMP_parallel_start();
    GOMP_parallel_sections_start(count: c_uint);
    GOMP_parallel_loop_static_start(from: c_long, to: c_long, step: c_long, chunk: c_long);
    GOMP_parallel_loop_dynamic_start(from: c_long, to: c_long, step: c_long, chunk: c_long);
    GOMP_parallel_loop_guided_start(from: c_long, to: c_long, step: c_long, chunk: c_long);
    GOMP_parallel_loop_runtime_start(from: c_long, to: c_long, step: c_long);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn GOMP_parallel_end() {
    let started = STARTED.get();
    // SAFETY: it is null or a box from above.
    let body = unsafe { started.as_ref() }.map_or(run_body as Body, |started| started.body);
    real!(GOMP_parallel_end, body, extern "C-unwind" fn())();
    if !started.is_null() {
        // SAFETY: as above, and no worker uses it any more.
        STARTED.set(unsafe { Box::from_raw(started) }.outer);
    }
}
