//! File access and one-sided communication.

use std::ffi::c_int;

use trace_format::TransferKind::{FileRead, FileWrite, Get, Put};

use crate::hooks::transfers::Target;
use crate::mpi::{Handle, Handles, Statuses};

recorded! {
    File_read[_c](file, buffer, count, datatype, status: Statuses) => transfers::read(&mut status);
    File_iread[_c](file, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileRead, count, datatype, Some(request));
    File_read_all[_c](file, buffer, count, datatype, status: Statuses) => transfers::read(&mut status);
    File_iread_all[_c](file, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileRead, count, datatype, Some(request));
    File_read_all_begin[_c](file, buffer, count: Count, datatype: Handle)
        => transfers::file(FileRead, count, datatype, None);
    File_read_at[_c](file, offset, buffer, count, datatype, status: Statuses) => transfers::read(&mut status);
    File_iread_at[_c](file, offset, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileRead, count, datatype, Some(request));
    File_read_at_all[_c](file, offset, buffer, count, datatype, status: Statuses)
        => transfers::read(&mut status);
    File_iread_at_all[_c](file, offset, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileRead, count, datatype, Some(request));
    File_read_at_all_begin[_c](file, offset, buffer, count: Count, datatype: Handle)
        => transfers::file(FileRead, count, datatype, None);
    File_read_shared[_c](file, buffer, count, datatype, status: Statuses) => transfers::read(&mut status);
    File_iread_shared[_c](file, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileRead, count, datatype, Some(request));
    File_read_ordered[_c](file, buffer, count, datatype, status: Statuses) => transfers::read(&mut status);
    File_read_ordered_begin[_c](file, buffer, count: Count, datatype: Handle)
        => transfers::file(FileRead, count, datatype, None);

    File_write[_c](file, buffer, count: Count, datatype: Handle, status)
        => transfers::file(FileWrite, count, datatype, None);
    File_iwrite[_c](file, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileWrite, count, datatype, Some(request));
    File_write_all[_c](file, buffer, count: Count, datatype: Handle, status)
        => transfers::file(FileWrite, count, datatype, None);
    File_iwrite_all[_c](file, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileWrite, count, datatype, Some(request));
    File_write_all_begin[_c](file, buffer, count: Count, datatype: Handle)
        => transfers::file(FileWrite, count, datatype, None);
    File_write_at[_c](file, offset, buffer, count: Count, datatype: Handle, status)
        => transfers::file(FileWrite, count, datatype, None);
    File_iwrite_at[_c](file, offset, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileWrite, count, datatype, Some(request));
    File_write_at_all[_c](file, offset, buffer, count: Count, datatype: Handle, status)
        => transfers::file(FileWrite, count, datatype, None);
    File_iwrite_at_all[_c](file, offset, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileWrite, count, datatype, Some(request));
    File_write_at_all_begin[_c](file, offset, buffer, count: Count, datatype: Handle)
        => transfers::file(FileWrite, count, datatype, None);
    File_write_shared[_c](file, buffer, count: Count, datatype: Handle, status)
        => transfers::file(FileWrite, count, datatype, None);
    File_iwrite_shared[_c](file, buffer, count: Count, datatype: Handle, request: Handles)
        => transfers::file(FileWrite, count, datatype, Some(request));
    File_write_ordered[_c](file, buffer, count: Count, datatype: Handle, status)
        => transfers::file(FileWrite, count, datatype, None);
    File_write_ordered_begin[_c](file, buffer, count: Count, datatype: Handle)
        => transfers::file(FileWrite, count, datatype, None);

    Put[_c](buffer, count: Count, datatype: Handle, target: c_int, offset, target_count, target_datatype,
        window: Handle)
        => transfers::access(Put, count, datatype, Target(window, target), None);
    Rput[_c](buffer, count: Count, datatype: Handle, target: c_int, offset, target_count, target_datatype,
        window: Handle, request: Handles)
        => transfers::access(Put, count, datatype, Target(window, target), Some(request));
    Get[_c](buffer, count: Count, datatype: Handle, target: c_int, offset, target_count, target_datatype,
        window: Handle)
        => transfers::access(Get, count, datatype, Target(window, target), None);
    Rget[_c](buffer, count: Count, datatype: Handle, target: c_int, offset, target_count, target_datatype,
        window: Handle, request: Handles)
        => transfers::access(Get, count, datatype, Target(window, target), Some(request));
    Accumulate[_c](buffer, count: Count, datatype: Handle, target: c_int, offset, target_count,
        target_datatype, op, window: Handle)
        => transfers::access(Put, count, datatype, Target(window, target), None);
    Raccumulate[_c](buffer, count: Count, datatype: Handle, target: c_int, offset, target_count,
        target_datatype, op, window: Handle, request: Handles)
        => transfers::access(Put, count, datatype, Target(window, target), Some(request));
    Get_accumulate[_c](buffer, count: Count, datatype: Handle, result, got: Count, get_type: Handle,
        target: c_int, offset, target_count, target_datatype, op: Handle, window: Handle)
        => transfers::update((count, datatype), (got, get_type), op, Target(window, target), None);
    Rget_accumulate[_c](buffer, count: Count, datatype: Handle, result, got: Count, get_type: Handle,
        target: c_int, offset, target_count, target_datatype, op: Handle, window: Handle, request: Handles)
        => transfers::update((count, datatype), (got, get_type), op, Target(window, target), Some(request));
    Fetch_and_op(buffer, result, datatype: Handle, target: c_int, offset, op: Handle, window: Handle)
        => transfers::update((1, datatype), (1, datatype), op, Target(window, target), None);
    Compare_and_swap(buffer, expected, result, datatype: Handle, target: c_int, offset, window: Handle)
        => transfers::swap(datatype, Target(window, target));

    Win_create[_c](base, size, unit, info, comm: Handle, window: Handles)
        => transfers::open_window(comm, window);
    Win_create_dynamic(info, comm: Handle, window: Handles) => transfers::open_window(comm, window);
    Win_allocate[_c](size, unit, info, comm: Handle, base, window: Handles)
        => transfers::open_window(comm, window);
    Win_allocate_shared[_c](size, unit, info, comm: Handle, base, window: Handles)
        => transfers::open_window(comm, window);
    Win_free(window: Handles) => transfers::free_window(window);
}

timed! {
    File_open(comm, name, mode, info, file);
    File_close(file);
    File_delete(name, info);
    File_sync(file);
    File_set_size(file, size);
    File_get_size(file, size);
    File_preallocate(file, size);
    File_set_info(file, info);
    File_set_atomicity(file, flag);
    File_set_view(file, offset, element, layout, representation, info);
    File_seek(file, offset, whence);
    File_seek_shared(file, offset, whence);
    File_get_position_shared(file, offset);
    File_read_all_end(file, buffer, status);
    File_read_at_all_end(file, buffer, status);
    File_read_ordered_end(file, buffer, status);
    File_write_all_end(file, buffer, status);
    File_write_at_all_end(file, buffer, status);
    File_write_ordered_end(file, buffer, status);

    Win_fence(assertion, window);
    Win_post(group, assertion, window);
    Win_start(group, assertion, window);
    Win_complete(window);
    Win_wait(window);
    Win_test(window, flag);
    Win_lock(kind, rank, assertion, window);
    Win_lock_all(assertion, window);
    Win_unlock(rank, window);
    Win_unlock_all(window);
    Win_flush(rank, window);
    Win_flush_all(window);
    Win_flush_local(rank, window);
    Win_flush_local_all(window);
    Win_sync(window);
}
