//! The symbols through which a call reaches a wrapper.

/// Exports `$symbol` as a jump to `$wrapper`. No MPI function takes a floating-point argument, so the first
/// two such registers are free to bring the wrapper its [`Caller`](crate::mpi::Caller), and whether it was called
/// by its plain name.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! entry {
    ($symbol:expr, $is_plain:expr, $wrapper:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        const _: () = {
            // SAFETY: the stack and all arguments stay as they are, and the wrapper returns to the caller.
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn entry() {
                #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!("movq xmm0, qword ptr [rsp]", "mov r11d, {}", "movq xmm1, r11", "jmp {}", const $is_plain as u32, sym $wrapper);
                #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!("fmov d0, x30", "mov x9, {}", "fmov d1, x9", "b {}", const $is_plain as u32, sym $wrapper);
            }
        };
    };
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
macro_rules! entry {
    ($symbol:expr, $is_plain:expr, $wrapper:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            extern "C-unwind" fn entry($($argument: $type),*) -> $result {
                $wrapper($($argument,)* Default::default(), f64::from_bits($is_plain as u64))
            }
        };
    };
}

/// Exports `$body` as `$symbol` behind each of the prefixes. It has the function's
/// [`Wrapped`](super::wrapped::Wrapped) as `$wrapped`, the [`Caller`](crate::mpi::Caller) as `$caller`, and as
/// `$as_real` what makes a function of an address from `$wrapped`.
macro_rules! export {
    (
        $name:expr, [$($prefix:literal),*] $symbol:expr, $arguments:tt -> $result:ty,
        |$wrapped:ident, $caller:pat_param, $as_real:ident| $body:expr
    ) => {
        #[allow(unused_mut, clippy::too_many_arguments, reason = "the signatures are MPI's")]
        const _: () = {
            static WRAPPED: crate::table::wrapped::Wrapped = crate::table::wrapped::Wrapped::new($name, $symbol);
            wrapper!(wrapper $arguments -> $result, WRAPPED, |$caller, $as_real| {
                let $wrapped = &WRAPPED;
                $body
            });
            $(entry!(concat!($prefix, $symbol), $prefix.is_empty(), wrapper $arguments -> $result);)*
        };
    };
}

macro_rules! wrapper {
    (
        $wrapper:ident($($argument:ident: $type:ty),*) -> $result:ty, $wrapped:ident,
        |$caller:pat_param, $as_real:ident| $body:expr
    ) => {
        // Error handlers of C++ programs throw through these frames.
        extern "C-unwind" fn $wrapper($(mut $argument: $type,)* $caller: crate::mpi::Caller, is_plain: f64) -> $result {
            type Real = extern "C-unwind" fn($($type),*) -> $result;
            let $as_real = |real: std::num::NonZeroUsize| {
                let next = $wrapped.other_wrapper().filter(|_| is_plain.to_bits() != 0).unwrap_or(real);
                // SAFETY: the row gives the function's signature, and it is called with the program's arguments.
                unsafe { std::mem::transmute::<usize, Real>(next.get()) }
            };
            $body
        }
    };
}

/// A function of the C binding: under its own name, its profiling name, and that which the stubs in
/// `libVT.a` jump to.
macro_rules! export_c {
    ($name:expr, $($rest:tt)*) => {
        export!($name, ["", "P", "traceanalyzer_"] $name, $($rest)*);
    };
}
