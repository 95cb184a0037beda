//! The processes of `mpirun -n N traceanalyzer index`, as a team. MPI is loaded only then, so that the viewer
//! needs none.

use std::env;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ptr::null_mut;

use anyhow::{Context, anyhow, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use crate::query::Team;

/// A communicator or datatype: a pointer in Open MPI, and in MPICH an `int`, which is passed in the same register.
type Handle = usize;
type Buffer = *mut c_void;

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Intel MPI and most builds of MPICH, then Debian's, then Cray's.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"];
const THREAD_FUNNELED: c_int = 1;

/// How many processes a launcher has started, with the libraries that are likely to go with that launcher.
fn launched() -> Option<(usize, Vec<&'static str>)> {
    let count = |name: &str| env::var(name).ok()?.parse().ok();
    let open_mpi = count("OMPI_COMM_WORLD_SIZE").map(|count| (count, OPEN_MPI.to_vec()));
    let hydra = || count("PMI_SIZE").map(|count| (count, [MPICH, OPEN_MPI].concat()));
    let others = || {
        count("SLURM_STEP_NUM_TASKS")
            .or_else(|| count("PALS_APP_SIZE"))
            .map(|count| (count, [OPEN_MPI, MPICH].concat()))
    };
    open_mpi.or_else(hydra).or_else(others)
}

pub struct MpiTeam {
    library: Library,
    world: Handle,
    byte: Handle,
    number: usize,
    size: usize,
}

impl MpiTeam {
    /// Starts MPI. `None` unless a launcher has started this process as one of several.
    pub fn join(library: Option<&OsStr>) -> anyhow::Result<Option<Self>> {
        let Some((size, likely)) = launched().filter(|&(size, _)| size > 1) else { return Ok(None) };
        let names: Vec<&OsStr> =
            library.map_or_else(|| likely.iter().map(OsStr::new).collect(), |name| vec![name]);
        // SAFETY: an MPI library is made to be loaded by any program. Its plug-ins need its symbols to be global.
        let library =
            names.iter().find_map(|name| unsafe { Library::open(Some(name), RTLD_NOW | RTLD_GLOBAL) }.ok());
        let library = library.ok_or_else(|| {
            let names = names.join(OsStr::new(", "));
            anyhow!("cannot load MPI ({}); load its module, or name it with --mpi-library", names.display())
        })?;
        let address = |name: &CStr| {
            // SAFETY: only the symbol's address is taken.
            unsafe { library.get::<Buffer>(name.to_bytes_with_nul()) }.ok().map(|symbol| *symbol as Handle)
        };
        let open_mpi = address(c"ompi_mpi_comm_world").zip(address(c"ompi_mpi_byte"));
        let mpich = address(c"MPIR_Dup_fn").map(|_| (0x4400_0000, 0x4c00_010d));
        let (world, byte) =
            open_mpi.or(mpich).context("the MPI library is of neither MPICH's nor Open MPI's kind")?;

        let mut team = Self { library, world, byte, number: 0, size };
        let (mut provided, mut number, mut found_size) = (0, 0, 0);
        // SAFETY: these are the standard's signatures, and the pointers are to live values.
        unsafe {
            team.function::<unsafe extern "C" fn(Buffer, Buffer, c_int, &mut c_int) -> c_int>(
                c"MPI_Init_thread",
            )(null_mut(), null_mut(), THREAD_FUNNELED, &mut provided);
            team.function::<unsafe extern "C" fn(Handle, &mut c_int) -> c_int>(c"MPI_Comm_rank")(
                world,
                &mut number,
            );
            team.function::<unsafe extern "C" fn(Handle, &mut c_int) -> c_int>(c"MPI_Comm_size")(
                world,
                &mut found_size,
            );
        }
        ensure!(
            found_size as usize == size,
            "MPI sees {found_size} of the {size} processes, so it does not go with the launcher; name the right library \
             with --mpi-library, or give srun the --mpi option that your programs need"
        );
        team.number = number as usize;
        Ok(Some(team))
    }

    /// # Safety
    /// `F` must be the function's type. MPI ends the job on any error, so results need no checking.
    unsafe fn function<F: Copy>(&self, name: &CStr) -> F {
        // SAFETY: the caller's promise; the library stays loaded for as long as `self` lives.
        *unsafe { self.library.get::<F>(name.to_bytes_with_nul()) }.expect("every MPI has this function")
    }

    /// Waits for the others, and ends MPI.
    pub fn leave(self) {
        // SAFETY: the standard's signature. MPI has left exit handlers behind, so the library must stay.
        unsafe { self.function::<unsafe extern "C" fn() -> c_int>(c"MPI_Finalize")() };
        std::mem::forget(self);
    }

    /// Ends every member, since the others would wait for this one for ever.
    pub fn abort(&self) -> ! {
        // SAFETY: the standard's signature.
        unsafe { self.function::<unsafe extern "C" fn(Handle, c_int) -> c_int>(c"MPI_Abort")(self.world, 1) };
        std::process::exit(1)
    }

    fn broadcast_in_place(&self, bytes: &mut [u8]) {
        type Bcast = unsafe extern "C" fn(Buffer, c_int, Handle, c_int, Handle) -> c_int;
        // SAFETY: the standard's signature, with a live buffer of the length given.
        unsafe {
            self.function::<Bcast>(c"MPI_Bcast")(
                bytes.as_mut_ptr().cast(),
                count(bytes.len()),
                self.byte,
                0,
                self.world,
            )
        };
    }
}

fn count(length: usize) -> c_int {
    length.try_into().expect("rounds of an exchange stay far below 2 GiB")
}

/// Where each parcel starts, and last where the final one ends.
fn offsets(counts: &[c_int]) -> Vec<c_int> {
    let ends = counts.iter().scan(0, |end, &length| {
        *end += length as usize;
        Some(count(*end))
    });
    [0].into_iter().chain(ends).collect()
}

impl Team for MpiTeam {
    fn size(&self) -> usize {
        self.size
    }

    fn number(&self) -> usize {
        self.number
    }

    fn exchange(&self, parcels: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        type Counts = *const c_int;
        type Alltoall =
            unsafe extern "C" fn(Counts, c_int, Handle, *mut c_int, c_int, Handle, Handle) -> c_int;
        type Alltoallv = unsafe extern "C" fn(
            *const u8,
            Counts,
            Counts,
            Handle,
            *mut u8,
            Counts,
            Counts,
            Handle,
            Handle,
        ) -> c_int;
        assert_eq!(parcels.len(), self.size);
        let (&Self { byte, world, .. }, int) = (self, count(size_of::<c_int>()));
        let sent: Vec<c_int> = parcels.iter().map(|parcel| count(parcel.len())).collect();
        let mut due = vec![0; self.size];
        // SAFETY: the standard's signature, with an `int` for each member in both buffers.
        unsafe {
            self.function::<Alltoall>(c"MPI_Alltoall")(
                sent.as_ptr(),
                int,
                byte,
                due.as_mut_ptr(),
                int,
                byte,
                world,
            )
        };

        let (from, to) = (offsets(&sent), offsets(&due));
        // Empty vectors share an address, and MPI refuses buffers that do.
        let (outgoing, mut incoming) = (parcels.concat(), vec![0; to[self.size] as usize + 1]);
        let outgoing: &[u8] = if outgoing.is_empty() { &[0] } else { &outgoing };
        // SAFETY: the standard's signature, with buffers as long as the counts and offsets say.
        unsafe {
            self.function::<Alltoallv>(c"MPI_Alltoallv")(
                outgoing.as_ptr(),
                sent.as_ptr(),
                from.as_ptr(),
                byte,
                incoming.as_mut_ptr(),
                due.as_ptr(),
                to.as_ptr(),
                byte,
                world,
            )
        };
        to.windows(2).map(|edges| incoming[edges[0] as usize..edges[1] as usize].to_vec()).collect()
    }

    fn broadcast(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        let mut length = (bytes.len() as u64).to_le_bytes();
        self.broadcast_in_place(&mut length);
        bytes.resize(u64::from_le_bytes(length) as usize, 0);
        self.broadcast_in_place(&mut bytes);
        bytes
    }
}
