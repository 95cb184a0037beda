//! Collective communication.

use std::ffi::c_int;

use crate::hooks::collectives::*;
use crate::mpi::{Array, Handle, Handles};

/// Each row names the blocking, the non-blocking and the persistent form, and leaves out the arguments from the
/// communicator on.
macro_rules! collectives {
    ($(
        $blocking:ident, $immediate:ident, $persistent:ident $([$large:tt])?
        ($($argument:ident $(: $type:ty)?),*) => $shape:expr;
    )*) => {
        recorded! {$(
            $blocking $([$large])? ($($argument $(: $type)?,)* comm: Handle) => collectives::blocking(comm, $shape);
            $immediate $([$large])? ($($argument $(: $type)?,)* comm: Handle, request: Handles)
                => collectives::immediate(comm, request, $shape);
            $persistent $([$large])? ($($argument $(: $type)?,)* comm: Handle, info, request: Handles)
                => collectives::persistent(comm, request, $shape);
        )*}
    };
}

collectives! {
    Barrier, Ibarrier, Barrier_init() => Barrier;
    Bcast, Ibcast, Bcast_init[_c](buffer, count: Count, datatype: Handle, root: c_int)
        => Broadcast(Even(count, datatype), root);
    Reduce, Ireduce, Reduce_init[_c](send, get, count: Count, datatype: Handle, op: Handle, root: c_int)
        => Reducing(Reduce(Even(count, datatype), root), op);
    Allreduce, Iallreduce, Allreduce_init[_c](send, get, count: Count, datatype: Handle, op: Handle)
        => Reducing(AllReduce(Even(count, datatype)), op);
    Scan, Iscan, Scan_init[_c](send, get, count: Count, datatype: Handle, op: Handle)
        => Reducing(AllReduce(Even(count, datatype)), op);
    Exscan, Iexscan, Exscan_init[_c](send, get, count: Count, datatype: Handle, op: Handle)
        => Reducing(ExclusiveScan(Even(count, datatype)), op);
    Reduce_scatter_block, Ireduce_scatter_block, Reduce_scatter_block_init[_c](send, get, count: Count,
        datatype: Handle, op: Handle)
        => Reducing(ReduceScatter(Even(count, datatype)), op);
    Reduce_scatter, Ireduce_scatter, Reduce_scatter_init[_c](send, get, counts: Array<Count>,
        datatype: Handle, op: Handle)
        => Reducing(ReduceScatter(Varied(counts, datatype)), op);
    Gather, Igather, Gather_init[_c](send, sent: Count, send_type: Handle, get, got: Count, get_type: Handle,
        root: c_int)
        => Gather(send, Even(sent, send_type), Even(got, get_type), root);
    Gatherv, Igatherv, Gatherv_init[_c](send, sent: Count, send_type: Handle, get, got: Array<Count>,
        get_offsets, get_type: Handle, root: c_int)
        => Gather(send, Even(sent, send_type), Varied(got, get_type), root);
    Scatter, Iscatter, Scatter_init[_c](send, sent: Count, send_type: Handle, get, got: Count,
        get_type: Handle, root: c_int)
        => Scatter(Even(sent, send_type), get, Even(got, get_type), root);
    Scatterv, Iscatterv, Scatterv_init[_c](send, sent: Array<Count>, send_offsets, send_type: Handle, get,
        got: Count, get_type: Handle, root: c_int)
        => Scatter(Varied(sent, send_type), get, Even(got, get_type), root);
    Allgather, Iallgather, Allgather_init[_c](send, sent: Count, send_type: Handle, get, got: Count,
        get_type: Handle)
        => AllGather(send, Even(sent, send_type), Even(got, get_type));
    Allgatherv, Iallgatherv, Allgatherv_init[_c](send, sent: Count, send_type: Handle, get, got: Array<Count>,
        get_offsets, get_type: Handle)
        => AllGather(send, Even(sent, send_type), Varied(got, get_type));
    Alltoall, Ialltoall, Alltoall_init[_c](send, sent: Count, send_type: Handle, get, got: Count,
        get_type: Handle)
        => AllToAll(send, Even(sent, send_type), Even(got, get_type));
    Alltoallv, Ialltoallv, Alltoallv_init[_c](send, sent: Array<Count>, send_offsets, send_type: Handle, get,
        got: Array<Count>, get_offsets, get_type: Handle)
        => AllToAll(send, Varied(sent, send_type), Varied(got, get_type));
    Alltoallw, Ialltoallw, Alltoallw_init[_c](send, sent: Array<Count>, send_offsets, send_types: Handles,
        get, got: Array<Count>, get_offsets, get_types: Handles)
        => AllToAll(send, Mixed(sent, send_types), Mixed(got, get_types));

    Neighbor_allgather, Ineighbor_allgather, Neighbor_allgather_init[_c](send, sent: Count, send_type: Handle,
        get, got: Count, get_type: Handle)
        => NeighbourGather(Even(sent, send_type), Even(got, get_type));
    Neighbor_allgatherv, Ineighbor_allgatherv, Neighbor_allgatherv_init[_c](send, sent: Count,
        send_type: Handle, get, got: Array<Count>, get_offsets, get_type: Handle)
        => NeighbourGather(Even(sent, send_type), Varied(got, get_type));
    Neighbor_alltoall, Ineighbor_alltoall, Neighbor_alltoall_init[_c](send, sent: Count, send_type: Handle,
        get, got: Count, get_type: Handle)
        => NeighbourToAll(Even(sent, send_type), Even(got, get_type));
    Neighbor_alltoallv, Ineighbor_alltoallv, Neighbor_alltoallv_init[_c](send, sent: Array<Count>,
        send_offsets, send_type: Handle, get, got: Array<Count>, get_offsets, get_type: Handle)
        => NeighbourToAll(Varied(sent, send_type), Varied(got, get_type));
    Neighbor_alltoallw, Ineighbor_alltoallw, Neighbor_alltoallw_init[_c](send, sent: Array<Count>,
        send_offsets, send_types: Handles, get, got: Array<Count>, get_offsets, get_types: Handles)
        => NeighbourToAll(Mixed(sent, send_types), Mixed(got, get_types));
}
