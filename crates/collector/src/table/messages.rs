//! Point-to-point communication.

use std::ffi::c_int;

use crate::hooks::messages::{Incoming, Outgoing};
use crate::mpi::{Array, Handle, Handles, Statuses};

recorded! {
    Send(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Bsend(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Ssend(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Rsend(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle)
        => messages::send(Outgoing(count, datatype, to, tag), comm);
    Recv(buffer, count, datatype, from: c_int, tag: c_int, comm: Handle, status: Statuses)
        => messages::receive(Incoming(from, tag), comm, &mut status);
    Sendrecv(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, in_buffer, in_count, in_datatype,
        from: c_int, in_tag: c_int, comm: Handle, status: Statuses)
        => messages::exchange(Outgoing(count, datatype, to, tag), Incoming(from, in_tag), comm, &mut status);
    Sendrecv_replace(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, from: c_int,
        in_tag: c_int, comm: Handle, status: Statuses)
        => messages::exchange(Outgoing(count, datatype, to, tag), Incoming(from, in_tag), comm, &mut status);

    Isend(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Ibsend(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Issend(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Irsend(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Outgoing(count, datatype, to, tag), comm, request);
    Irecv(buffer, count, datatype, from: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::immediate(Incoming(from, tag), comm, request);

    Send_init(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Bsend_init(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Ssend_init(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Rsend_init(buffer, count: c_int, datatype: Handle, to: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::persistent(Outgoing(count, datatype, to, tag), comm, request);
    Recv_init(buffer, count, datatype, from: c_int, tag: c_int, comm: Handle, request: Handles)
        => messages::persistent(Incoming(from, tag), comm, request);
    Start(request: Handles) => messages::start(1, request);
    Startall(count: c_int, requests: Handles) => messages::start(count, requests);

    Probe(from: c_int, tag: c_int, comm: Handle, status) => messages::probe(Incoming(from, tag), comm);
    Iprobe(from, tag, comm, found, status);
    Mprobe(from: c_int, tag: c_int, comm: Handle, message: Handles, status)
        => messages::matching_probe(Incoming(from, tag), comm, message);
    Improbe(from: c_int, tag: c_int, comm: Handle, found: Array<c_int>, message: Handles, status)
        => messages::matching_poll(Incoming(from, tag), comm, found, message);
    Mrecv(buffer, count, datatype, message: Handles, status: Statuses)
        => messages::receive_matched(message, &mut status);
    Imrecv(buffer, count, datatype, message: Handles, request: Handles)
        => messages::immediate_matched(message, request);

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
    Request_get_status(request, flag, status);

    Buffer_attach(buffer, size);
    Buffer_detach(buffer, size);
}
