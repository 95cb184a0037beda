//! The collector's own messages, on a communicator that the program never sees.

use std::ffi::c_int;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::cores;
use crate::mpi::{self, Abi, SUCCESS};

/// Handles are widened to a register, and zeroed first for the ABIs that set only half.
type Handle = usize;
type Message = [i64; 2];
type Duplicate = extern "C" fn(Handle, c_int, usize, usize, usize, &mut c_int) -> c_int;
type Delete = extern "C" fn(Handle, c_int, extern "C" fn(), usize) -> c_int;

const MESSAGE_BYTES: c_int = size_of::<Message>() as c_int;
/// Longer than a turn on a shared core, so that the other side's turn can overlap with ours.
const SPIN: Duration = Duration::from_millis(20);

pub struct Calls {
    abi: Abi,
    dup: unsafe extern "C" fn(Handle, &mut Handle) -> c_int,
    free: unsafe extern "C" fn(&mut Handle) -> c_int,
    barrier: unsafe extern "C" fn(Handle) -> c_int,
    allgather: unsafe extern "C" fn(&u64, c_int, Handle, *mut u64, c_int, Handle, Handle) -> c_int,
    send: unsafe extern "C" fn(&Message, c_int, Handle, c_int, c_int, Handle) -> c_int,
    irecv: unsafe extern "C" fn(*mut Message, c_int, Handle, c_int, c_int, Handle, &mut Handle) -> c_int,
    test: unsafe extern "C" fn(&mut Handle, &mut c_int, usize) -> c_int,
    create_keyval: unsafe extern "C" fn(Duplicate, Delete, &mut c_int, usize) -> c_int,
    set_attr: unsafe extern "C" fn(Handle, c_int, *const ()) -> c_int,
}

impl Calls {
    pub fn find(abi: &Abi) -> Option<Self> {
        // SAFETY: each field has its function's signature in the standard.
        unsafe {
            Some(Self {
                abi: abi.clone(),
                dup: mpi::function(c"PMPI_Comm_dup")?,
                free: mpi::function(c"PMPI_Comm_free")?,
                barrier: mpi::function(c"PMPI_Barrier")?,
                allgather: mpi::function(c"PMPI_Allgather")?,
                send: mpi::function(c"PMPI_Send")?,
                irecv: mpi::function(c"PMPI_Irecv")?,
                test: mpi::function(c"PMPI_Test")?,
                create_keyval: mpi::function(c"PMPI_Comm_create_keyval")?,
                set_attr: mpi::function(c"PMPI_Comm_set_attr")?,
            })
        }
    }

    pub(super) fn connect(self) -> Option<Line> {
        let mut communicator = 0;
        // SAFETY: MPI is running.
        succeeded(unsafe { (self.dup)(self.abi.comm_world.0, &mut communicator) })?;
        Some(Line { calls: self, communicator })
    }
}

fn succeeded(code: c_int) -> Option<()> {
    (code == SUCCESS).then_some(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    Spin,
    Yield,
}

/// May be used until it is closed, which is within `MPI_Finalize`.
pub struct Line {
    calls: Calls,
    communicator: Handle,
}

impl Line {
    pub fn gather(&self, own: u64, ranks: u32) -> Option<Vec<u64>> {
        let (mut all, byte) = (vec![0; ranks as usize], self.calls.abi.byte.0);
        // SAFETY: there are eight bytes of room for each rank.
        succeeded(unsafe {
            (self.calls.allgather)(&own, 8, byte, all.as_mut_ptr(), 8, byte, self.communicator)
        })?;
        Some(all)
    }

    pub fn barrier(&self) {
        // SAFETY: the communicator is open.
        unsafe { (self.calls.barrier)(self.communicator) };
    }

    pub fn send(&self, to: u32, message: Message) -> Option<()> {
        let Calls { send, ref abi, .. } = self.calls;
        // SAFETY: the message has that size.
        succeeded(unsafe { send(&message, MESSAGE_BYTES, abi.byte.0, to as c_int, 0, self.communicator) })
    }

    /// Polls, because some libraries' own waits never give up a core that the sender may need.
    pub fn receive(&self, from: u32, waiting: Waiting) -> Option<Message> {
        let Calls { irecv, test, ref abi, .. } = self.calls;
        let (mut message, mut request, mut has_come) = ([0; 2], 0, 0);
        let (place, start) = (&raw mut message, Instant::now());
        // SAFETY: the message has that size, and stays until the request has completed or failed.
        unsafe {
            succeeded(irecv(
                place,
                MESSAGE_BYTES,
                abi.byte.0,
                from as c_int,
                0,
                self.communicator,
                &mut request,
            ))?;
            loop {
                succeeded(test(&mut request, &mut has_come, abi.status_ignore))?;
                match start.elapsed() {
                    _ if has_come != 0 => return Some(ptr::read_volatile(place)),
                    waited if waited > SPIN => thread::sleep((waited / 16).min(Duration::from_millis(1))),
                    _ if waiting == Waiting::Yield => _ = cores::yield_core(),
                    _ => {}
                }
            }
        }
    }

    /// `MPI_Finalize` begins by deleting the attributes of `MPI_COMM_SELF`, the oldest last. So `work` comes
    /// after all that the program has to say, also in its own callbacks.
    pub fn call_in_finalize(&self, work: extern "C" fn()) {
        extern "C" fn copy(_: Handle, _: c_int, _: usize, _: usize, _: usize, copies: &mut c_int) -> c_int {
            *copies = 0;
            SUCCESS
        }
        extern "C" fn delete(_: Handle, _: c_int, work: extern "C" fn(), _: usize) -> c_int {
            work();
            SUCCESS
        }
        let mut key = 0;
        // SAFETY: both callbacks have the standard's signatures, in a library that is never unloaded.
        unsafe {
            (self.calls.create_keyval)(copy, delete, &mut key, 0);
            (self.calls.set_attr)(self.calls.abi.comm_self.0, key, work as *const ());
        }
    }

    pub fn close(&self) {
        let mut communicator = self.communicator;
        // SAFETY: this is its last use.
        unsafe { (self.calls.free)(&mut communicator) };
    }
}
