//! Collective communication.

use std::ffi::c_int;

use crate::hooks::collectives::*;
use crate::mpi::{Array, Handle, Handles};

type Counts = Array<c_int>;

/// Each row names the blocking and the non-blocking form, and leaves out the communicator and the request.
macro_rules! collectives {
    ($($blocking:ident, $immediate:ident($($argument:ident $(: $type:ty)?),*) => $shape:expr;)*) => {
        recorded! {$(
            $blocking($($argument $(: $type)?,)* comm: Handle) => collectives::blocking(comm, $shape);
            $immediate($($argument $(: $type)?,)* comm: Handle, request: Handles)
                => collectives::immediate(comm, request, $shape);
        )*}
    };
}

collectives! {
    Barrier, Ibarrier() => Barrier;
    Bcast, Ibcast(buffer, count: c_int, datatype: Handle, root: c_int)
        => Broadcast(Even(count, datatype), root);
    Reduce, Ireduce(send, get, count: c_int, datatype: Handle, op, root: c_int)
        => Reduce(Even(count, datatype), root);
    Allreduce, Iallreduce(send, get, count: c_int, datatype: Handle, op) => AllReduce(Even(count, datatype));
    Scan, Iscan(send, get, count: c_int, datatype: Handle, op) => AllReduce(Even(count, datatype));
    Exscan, Iexscan(send, get, count: c_int, datatype: Handle, op) => ExclusiveScan(Even(count, datatype));
    Reduce_scatter_block, Ireduce_scatter_block(send, get, count: c_int, datatype: Handle, op)
        => ReduceScatter(Even(count, datatype));
    Reduce_scatter, Ireduce_scatter(send, get, counts: Counts, datatype: Handle, op)
        => ReduceScatter(Varied(counts, datatype));
    Gather, Igather(send, sent: c_int, send_type: Handle, get, got: c_int, get_type: Handle, root: c_int)
        => Gather(send, Even(sent, send_type), Even(got, get_type), root);
    Gatherv, Igatherv(send, sent: c_int, send_type: Handle, get, got: Counts, get_offsets, get_type: Handle,
        root: c_int)
        => Gather(send, Even(sent, send_type), Varied(got, get_type), root);
    Scatter, Iscatter(send, sent: c_int, send_type: Handle, get, got: c_int, get_type: Handle, root: c_int)
        => Scatter(Even(sent, send_type), get, Even(got, get_type), root);
    Scatterv, Iscatterv(send, sent: Counts, send_offsets, send_type: Handle, get, got: c_int,
        get_type: Handle, root: c_int)
        => Scatter(Varied(sent, send_type), get, Even(got, get_type), root);
    Allgather, Iallgather(send, sent: c_int, send_type: Handle, get, got: c_int, get_type: Handle)
        => AllGather(send, Even(sent, send_type), Even(got, get_type));
    Allgatherv, Iallgatherv(send, sent: c_int, send_type: Handle, get, got: Counts, get_offsets,
        get_type: Handle)
        => AllGather(send, Even(sent, send_type), Varied(got, get_type));
    Alltoall, Ialltoall(send, sent: c_int, send_type: Handle, get, got: c_int, get_type: Handle)
        => AllToAll(send, Even(sent, send_type), Even(got, get_type));
    Alltoallv, Ialltoallv(send, sent: Counts, send_offsets, send_type: Handle, get, got: Counts, get_offsets,
        get_type: Handle)
        => AllToAll(send, Varied(sent, send_type), Varied(got, get_type));
    Alltoallw, Ialltoallw(send, sent: Counts, send_offsets, send_types: Handles, get, got: Counts,
        get_offsets, get_types: Handles)
        => AllToAll(send, Mixed(sent, send_types), Mixed(got, get_types));
}
