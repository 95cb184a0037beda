//! Point-to-point communication.

use std::ffi::c_int;

use crate::hooks::messages::{Incoming, Outgoing, Room};
use crate::mpi::{Array, Handle, Handles, Statuses};

recorded! {
    Send[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Bsend[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Ssend[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Rsend[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Recv[_c](buffer, count: Count, datatype: Handle, from: c_int, tag: c_int, comm: Handle, status: Statuses)
        => messages::receive(Room(count, datatype, Incoming(from, tag)), comm, &mut status);
    Sendrecv[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, in_buffer, in_count: Count,
        in_datatype: Handle, from: c_int, in_tag: c_int, comm: Handle, status: Statuses)
        => messages::exchange(Outgoing(count, datatype, to, tag),
            Room(in_count, in_datatype, Incoming(from, in_tag)), comm, &mut status);
    Sendrecv_replace[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, from: c_int,
        in_tag: c_int, comm: Handle, status: Statuses)
        => messages::exchange(Outgoing(count, datatype, to, tag),
            Room(count, datatype, Incoming(from, in_tag)), comm, &mut status);

    Isend[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Ibsend[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Issend[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Irsend[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Irecv[_c](buffer, count: Count, datatype: Handle, from: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Room(count, datatype, Incoming(from, tag)), comm, request);
    Isendrecv[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, in_buffer, in_count: Count,
        in_datatype: Handle, from: c_int, in_tag: c_int, comm: Handle, request: Handles)
        => messages::immediate_exchange(Outgoing(count, datatype, to, tag),
            Room(in_count, in_datatype, Incoming(from, in_tag)), comm, request);
    Isendrecv_replace[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, from: c_int,
        in_tag: c_int, comm: Handle, request: Handles)
        => messages::immediate_exchange(Outgoing(count, datatype, to, tag),
            Room(count, datatype, Incoming(from, in_tag)), comm, request);

    Send_init[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle,
        request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Bsend_init[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle,
        request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Ssend_init[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle,
        request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Rsend_init[_c](buffer, count: Count, datatype: Handle, to: c_int, tag: c_int, comm: Handle,
        request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Recv_init[_c](buffer, count: Count, datatype: Handle, from: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::persistent(Room(count, datatype, Incoming(from, tag)), comm, request);
    Psend_init(buffer, parts: c_int, count: i64, datatype: Handle, to: c_int, tag: c_int, comm: Handle, info,
        request: Handles)
        => messages::partitioned(Outgoing(count, datatype, to, tag), (parts, count, datatype), comm, request);
    Precv_init(buffer, parts: c_int, count: i64, datatype: Handle, from: c_int, tag: c_int, comm: Handle,
        info, request: Handles)
        => messages::partitioned(Incoming(from, tag), (parts, count, datatype), comm, request);
    Start(request: Handles) => messages::start(1, request);
    Startall(count: c_int, requests: Handles) => messages::start(count, requests);

    Probe(from: c_int, tag: c_int, comm: Handle, status) => messages::probe(Incoming(from, tag), comm);
    Iprobe(from, tag, comm, found, status) => messages::poll();
    Mprobe(from: c_int, tag: c_int, comm: Handle, message: Handles, status)
        => messages::matching_probe(Incoming(from, tag), comm, message);
    Improbe(from: c_int, tag: c_int, comm: Handle, found: Array<c_int>, message: Handles, status)
        => messages::matching_poll(Incoming(from, tag), comm, found, message);
    Mrecv[_c](buffer, count: Count, datatype: Handle, message: Handles, status: Statuses)
        => messages::receive_matched(count, datatype, message, &mut status);
    Imrecv[_c](buffer, count: Count, datatype: Handle, message: Handles, request: Handles)
        => messages::immediate_matched(count, datatype, message, request);

    Wait(request: Handles, status: Statuses) => completion::one(request, None, &mut status);
    Test(request: Handles, flag: Array<c_int>, status: Statuses)
        => completion::one(request, Some(flag), &mut status);
    Waitany(count: c_int, requests: Handles, index: Array<c_int>, status: Statuses)
        => completion::any(count, requests, index, &mut status);
    Testany(count: c_int, requests: Handles, index: Array<c_int>, flag, status: Statuses)
        => completion::any(count, requests, index, &mut status);
    Waitall(count: c_int, requests: Handles, statuses: Statuses)
        => completion::all(count, requests, None, &mut statuses);
    Testall(count: c_int, requests: Handles, flag: Array<c_int>, statuses: Statuses)
        => completion::all(count, requests, Some(flag), &mut statuses);
    Waitsome(count: c_int, requests: Handles, done: Array<c_int>, indices: Array<c_int>, statuses: Statuses)
        => completion::some(count, requests, done, indices, &mut statuses);
    Testsome(count: c_int, requests: Handles, done: Array<c_int>, indices: Array<c_int>, statuses: Statuses)
        => completion::some(count, requests, done, indices, &mut statuses);
    Cancel(request) => completion::cancel();
    Request_free(request: Handles) => completion::free(request);
}

timed! {
    Request_get_status(request, flag, status);
    Request_get_status_all(count, requests, flag, statuses);
    Request_get_status_any(count, requests, index, flag, status);
    Request_get_status_some(count, requests, done, indices, statuses);
    Grequest_start(query, free, cancel, state, request);
    Grequest_complete(request);

    Pready(part, request);
    Pready_range(first, last, request);
    Pready_list(count, parts, request);
    Parrived(request, part, flag);

    Buffer_attach[_c](buffer, size);
    Buffer_detach[_c](buffer, size);
    Buffer_flush();
    Buffer_iflush(request);
    Comm_attach_buffer[_c](comm, buffer, size);
    Comm_detach_buffer[_c](comm, buffer, size);
    Comm_flush_buffer(comm);
    Comm_iflush_buffer(comm, request);
    Session_attach_buffer[_c](session, buffer, size);
    Session_detach_buffer[_c](session, buffer, size);
    Session_flush_buffer(session);
    Session_iflush_buffer(session, request);
}
