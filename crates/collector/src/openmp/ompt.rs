//! LLVM's and Intel's runtimes report their regions to one tool, through the OMPT interface of OpenMP 5.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, mem, ptr};

use super::{IS_IN_GOMP, Team};
use crate::loader::{self, Object};
use crate::{guest, session};

const START_TOOL: &CStr = c"ompt_start_tool";

const PARALLEL_BEGIN: c_int = 3;
const PARALLEL_END: c_int = 4;
const IMPLICIT_TASK: c_int = 7;
const SCOPE_BEGIN: c_int = 1;
const TASK_INITIAL: c_int = 1;
const PARALLEL_LEAGUE: c_int = 0x4000_0000;

/// `ompt_data_t`. That of a region holds its team, or null.
type Data = *const Team;
type LookUp =
    unsafe extern "C" fn(*const c_char) -> Option<unsafe extern "C" fn(c_int, *const c_void) -> c_int>;
type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *mut Tool;

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(LookUp, c_int, *mut Data) -> c_int,
    finalize: extern "C" fn(*mut Data),
    data: Data,
}

/// The user's own tool, to which we have given way.
static OTHER_TOOL: OnceLock<String> = OnceLock::new();

thread_local! {
    /// The regions that this thread has started. When one ends, its data may belong to the next already.
    static STARTED: RefCell<Vec<Option<Box<Team>>>> = const { RefCell::new(Vec::new()) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *mut Tool {
    let give_way = |name: String| {
        let _ = OTHER_TOOL.set(name);
        tell_of_other_tool();
    };
    let choose = || {
        for object in loader::objects().iter().filter(|object| may_be_tool(object)) {
            let Some(start) = object.symbol(START_TOOL) else { continue };
            // SAFETY: the standard gives the signature, and the arguments are the runtime's.
            let tool = unsafe { mem::transmute::<usize, StartTool>(start)(version, runtime) };
            if !tool.is_null() {
                give_way(object.name.to_string_lossy().into_owned());
                return tool;
            }
        }
        // The runtime loads these only if we decline.
        if env::var_os("OMP_TOOL_LIBRARIES").is_some_and(|list| !list.is_empty()) {
            give_way("OMP_TOOL_LIBRARIES".into());
        } else if loader::first_symbol(c"__tsan_init").is_some() {
            give_way("ThreadSanitizer".into());
        } else {
            return Box::into_raw(Box::new(Tool { initialize, finalize, data: ptr::null() }));
        }
        ptr::null_mut()
    };
    guest::shielded(choose).unwrap_or(ptr::null_mut())
}

/// The runtime has a `ompt_start_tool` of its own, which only looks for the next.
fn may_be_tool(object: &Object) -> bool {
    !object.is_collector() && object.symbol(c"__kmpc_fork_call").is_none()
}

/// When the recording starts. A tool that comes before us in the loader's order is taken without our being asked.
pub fn check_tool() {
    let objects = loader::objects();
    let first = loader::first_symbol(START_TOOL);
    if let Some(tool) = objects.iter().find(|object| first.is_some_and(|first| object.contains(first)))
        && may_be_tool(tool)
    {
        let name = if tool.is_executable() { "the program".into() } else { tool.name.to_string_lossy() };
        let _ = OTHER_TOOL.set(name.into_owned());
    }
    tell_of_other_tool();
}

fn tell_of_other_tool() {
    static TOLD: AtomicBool = AtomicBool::new(false);
    if let Some(tool) = OTHER_TOOL.get()
        && session::get().is_some_and(|session| session.rank == 0)
        && !TOLD.swap(true, Relaxed)
    {
        guest::say(format_args!(
            "the OpenMP runtime takes only one tool, and that is yours ({tool}); parallel regions are recorded \
             only in code that GCC compiled"
        ));
    }
}

unsafe extern "C" fn initialize(look_up: LookUp, _device: c_int, _: *mut Data) -> c_int {
    // SAFETY: the standard gives these signatures, and those of the callbacks.
    unsafe {
        let Some(set_callback) = look_up(c"ompt_set_callback".as_ptr()) else { return 0 };
        set_callback(PARALLEL_BEGIN, parallel_begin as *const c_void);
        set_callback(PARALLEL_END, parallel_end as *const c_void);
        set_callback(IMPLICIT_TASK, implicit_task as *const c_void);
    }
    1
}

extern "C" fn finalize(_: *mut Data) {}

unsafe extern "C" fn parallel_begin(
    _task: *mut Data,
    _frame: *const c_void,
    region: *mut Data,
    _threads: c_uint,
    flags: c_int,
    return_address: usize,
) {
    // The runtime starts a region of its own, from nowhere, in each team of a league.
    let is_wanted = !IS_IN_GOMP.replace(false) && flags & PARALLEL_LEAGUE == 0 && return_address != 0;
    let start = |started: &RefCell<Vec<_>>| {
        let team = is_wanted.then(|| Team::start(return_address)).flatten();
        let mut started = started.borrow_mut();
        started.push(team.map(Box::new));
        started.last().and_then(Option::as_deref).map_or(ptr::null(), ptr::from_ref)
    };
    let data = guest::shielded(|| STARTED.try_with(start).ok()).flatten();
    // SAFETY: the runtime keeps this place for the tool.
    unsafe { *region = data.unwrap_or(ptr::null()) };
}

extern "C" fn parallel_end(_region: *mut Data, _task: *mut Data, _flags: c_int, _return_address: usize) {
    guest::shielded(|| STARTED.try_with(|started| started.borrow_mut().pop()));
}

unsafe extern "C" fn implicit_task(
    endpoint: c_int,
    region: *mut Data,
    _task: *mut Data,
    _threads: c_uint,
    index: c_uint,
    flags: c_int,
) {
    if endpoint == SCOPE_BEGIN && index != 0 && flags & TASK_INITIAL == 0 && !region.is_null() {
        // SAFETY: `parallel_begin` has set the data, and its thread holds the team until this one has finished.
        unsafe { (*region).as_ref() }.inspect(|team| team.join());
    }
}
