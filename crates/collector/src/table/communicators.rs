//! Communicators and topologies.

use std::ffi::c_int;

use crate::mpi::{Handle, Handles, Text};

recorded! {
    Comm_dup(comm: Handle, new: Handles) => communicators::derive(comm, new);
    Comm_dup_with_info(comm: Handle, info, new: Handles) => communicators::derive(comm, new);
    Comm_create(comm: Handle, group, new: Handles) => communicators::derive(comm, new);
    Comm_split(comm: Handle, colour, key, new: Handles) => communicators::derive(comm, new);
    Comm_split_type(comm: Handle, kind, key, info, new: Handles) => communicators::derive(comm, new);
    Intercomm_merge(comm: Handle, high, new: Handles) => communicators::derive(comm, new);
    Cart_create(comm: Handle, dimensions, sizes, periodic, reorder, new: Handles)
        => communicators::derive(comm, new);
    Cart_sub(comm: Handle, kept, new: Handles) => communicators::derive(comm, new);
    Graph_create(comm: Handle, nodes, index, edges, reorder, new: Handles)
        => communicators::derive(comm, new);
    Dist_graph_create(comm: Handle, count, sources, degrees, targets, weights, info, reorder, new: Handles)
        => communicators::derive(comm, new);
    Dist_graph_create_adjacent(comm: Handle, in_degree, sources, in_weights, out_degree, targets, out_weights,
        info, reorder, new: Handles)
        => communicators::derive(comm, new);
    Comm_idup(comm: Handle, new: Handles, request: Handles)
        => communicators::duplicate_later(comm, new, request);
    Comm_idup_with_info(comm: Handle, info, new: Handles, request: Handles)
        => communicators::duplicate_later(comm, new, request);
    Comm_create_group(comm: Handle, group, tag: c_int, new: Handles)
        => communicators::from_group(comm, tag, new);
    Intercomm_create(local, leader, bridge, remote_leader, tag: c_int, new: Handles)
        => communicators::between_groups(tag, new);
    Comm_create_from_group(group, tag: Text, info, handler, new: Handles) => communicators::named(tag, new);
    Intercomm_create_from_groups(local, leader, remote, remote_leader, tag: Text, info, handler, new: Handles)
        => communicators::named(tag, new);
    Comm_spawn(command, arguments, processes, info, root, comm, new: Handles, errors)
        => communicators::connect(new);
    Comm_spawn_multiple(count, commands, arguments, processes, infos, root, comm, new: Handles, errors)
        => communicators::connect(new);
    Comm_accept(port, info, root, comm, new: Handles) => communicators::connect(new);
    Comm_connect(port, info, root, comm, new: Handles) => communicators::connect(new);
    Comm_join(socket, new: Handles) => communicators::connect(new);
    Comm_set_name(comm: Handle, name: Text) => communicators::set_name(comm, name);
    Comm_free(comm: Handles) => communicators::free(comm);
    Comm_disconnect(comm: Handles) => communicators::free(comm);
}
