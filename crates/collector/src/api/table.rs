// The calls of VT.h and VT.inc. libVT and libVTnull both include this file, each with its own `c_call`,
// `fortran_call` and `plain_call`, so they export the same names.

/// A row has the C name, the Fortran names, the arguments and the work. After a text comes the name of the
/// length that Fortran passes with it.
macro_rules! calls {
    ($($($c:ident)? [$($fortran:ident),*] $arguments:tt => $work:expr;)*) => {$(
        calls!(@c $($c)? $arguments => $work);
        $(fortran_call!($fortran $arguments => $work);)*
    )*};
    (@c $c:ident $arguments:tt => $work:expr) => { c_call!($c $arguments => $work); };
    (@c $arguments:tt => $work:expr) => {};
}

/// Calls without arguments or an error code. A row has the value in libVTnull, then the work.
macro_rules! plain_calls {
    ($($($name:ident),* -> $type:ty = $null:expr, $work:expr;)*) => {
        $($(plain_call!($name -> $type = $null, $work);)*)*
    };
}

plain_calls! {
    VT_version -> c_int = VERSION, VERSION;
    VT_timestamp, vttimestamp_ -> f64 = 0.0, process::timestamp();
    VT_timestart, vttimestart_ -> f64 = 0.0, process::timestart();
    VT_traceon, vttraceon_ -> () = (), process::set_tracing(true);
    VT_traceoff, vttraceoff_ -> () = (), process::set_tracing(false);
}

const VERSION: c_int = 5000;

calls! {
    VT_initialize [] (argc: Address, argv: Address) => process::initialize(argc, argv);
    [vtinitialize_, vtinit_] () => process::initialize(Address::NULL, Address::NULL);
    VT_finalize [vtfinalize_, vtfini_] () => process::finalize();
    VT_flush [vtflush_] () => process::flush();
    VT_tracestate [vttracestate_] (state: TraceState) => state.set(process::trace_state());
    VT_getrank [vtgetrank_] (rank: Out) => rank.set(process::rank()?);
    VT_getthrank [vtgetthrank_] (thread: Out) => thread.set(process::thread_number()?);
    VT_registerthread [vtregisterthread_] (_thread: Int) => Ok(());
    VT_registernamed [vtregisternamed_] (name: Text[n], _thread: Int) => process::name_thread(name.get()?);
    VT_getprocid [vtgetprocid_] (_rank: Int, id: Out) => id.set(counters::GROUP_PROCESS);
    VT_getthreadid [vtgetthreadid_] (_rank: Int, _thread: Int, id: Out) => id.set(counters::GROUP_THREAD);
    VT_groupdef [vtgroupdef_] (_name: Text[n], _count: Int, _ids: Address, group: Out)
        => group.set(counters::GROUP_PROCESS);

    VT_classdef [vtclassdef_] (name: Text[n], class: Out) => class.set(handles::define_class(&name.get()?)?);
    VT_funcdef [vtfuncdef_] (name: Text[n], class: Int, state: Out)
        => state.set(handles::define_state(&name.get()?, class, handles::NONE)?);
    VT_symdef [vtsymdef_] (state: Int, name: Text[n], class: Text[m])
        => handles::define_numbered_state(state, &name.get()?, &class.get().unwrap_or_default());
    VT_scldef [vtscldef_] (file: Text[n], line: Int, location: Out)
        => location.set(handles::define_location(file.get()?, line)?);
    VT_thisloc [vtthisloc_, vtthisl_] (location: Int) => regions::set_next_location(location);

    VT_begin [vtbegin_] (state: Int) => regions::begin(state, handles::NONE, None);
    VT_beginl [vtbeginl_] (state: Int, location: Int) => regions::begin(state, location, None);
    VT_enter [vtenter_] (state: Int, location: Int) => regions::begin(state, location, None);
    VT_end [vtend_] (_state: Int) => regions::end(None);
    VT_endl [vtendl_] (_state: Int, _location: Int) => regions::end(None);
    VT_leave [vtleave_] (_location: Int) => regions::end(None);
    VT_scopedef [vtscopedef_] (name: Text[n], class: Int, begin: Int, _end: Int, scope: Out)
        => scope.set(handles::define_state(&name.get()?, class, begin)?);
    VT_scopebegin [vtscopebegin_] (scope: Int, location: Int, sequence: Out)
        => regions::begin_scope(scope, location, sequence);
    VT_scopeend [vtscopeend_] (scope: Int, sequence: Int, _location: Int)
        => regions::end(Some(Scope { handle: scope, sequence }));

    VT_countdef [vtcountdef_]
        (name: Text[n], class: Int, genre: Int, target: Int, _bounds: Address, unit: Text[m], counter: Out)
        => counter.set(counters::define(&name.get()?, class, genre, target, unit.get().unwrap_or_default())?);
    VT_countval [vtcountval_] (count: Int, counters: Address, values: Address)
        => counters::record(count, counters, values);
    VT_countsetcallback [] (callback: Address, custom: Address, room: Int)
        => counters::set_callback(callback, custom, room);

    VT_log_sendmsg [vtlog_sendmsg_, vtlogsendmsg_] (peer: Int, bytes: Int, tag: Int, comm: Int, location: Int)
        => messages::log(Direction::Send, peer, bytes, tag, comm, location);
    VT_log_recvmsg [vtlog_recvmsg_, vtlogrecvmsg_] (peer: Int, bytes: Int, tag: Int, comm: Int, location: Int)
        => messages::log(Direction::Receive, peer, bytes, tag, comm, location);
}
