//! File access and one-sided communication. These calls are timed, and libraries build them from other MPI
//! calls.

use std::ffi::c_int;

recorded! {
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

    File_read(file, buffer, count, datatype, status);
    File_iread(file, buffer, count, datatype, request);
    File_read_all(file, buffer, count, datatype, status);
    File_iread_all(file, buffer, count, datatype, request);
    File_read_all_begin(file, buffer, count, datatype);
    File_read_all_end(file, buffer, status);
    File_read_at(file, offset, buffer, count, datatype, status);
    File_iread_at(file, offset, buffer, count, datatype, request);
    File_read_at_all(file, offset, buffer, count, datatype, status);
    File_iread_at_all(file, offset, buffer, count, datatype, request);
    File_read_at_all_begin(file, offset, buffer, count, datatype);
    File_read_at_all_end(file, buffer, status);
    File_read_shared(file, buffer, count, datatype, status);
    File_iread_shared(file, buffer, count, datatype, request);
    File_read_ordered(file, buffer, count, datatype, status);
    File_read_ordered_begin(file, buffer, count, datatype);
    File_read_ordered_end(file, buffer, status);

    File_write(file, buffer, count, datatype, status);
    File_iwrite(file, buffer, count, datatype, request);
    File_write_all(file, buffer, count, datatype, status);
    File_iwrite_all(file, buffer, count, datatype, request);
    File_write_all_begin(file, buffer, count, datatype);
    File_write_all_end(file, buffer, status);
    File_write_at(file, offset, buffer, count, datatype, status);
    File_iwrite_at(file, offset, buffer, count, datatype, request);
    File_write_at_all(file, offset, buffer, count, datatype, status);
    File_iwrite_at_all(file, offset, buffer, count, datatype, request);
    File_write_at_all_begin(file, offset, buffer, count, datatype);
    File_write_at_all_end(file, buffer, status);
    File_write_shared(file, buffer, count, datatype, status);
    File_iwrite_shared(file, buffer, count, datatype, request);
    File_write_ordered(file, buffer, count, datatype, status);
    File_write_ordered_begin(file, buffer, count, datatype);
    File_write_ordered_end(file, buffer, status);

    Win_create(base, size, unit, info, comm, window);
    Win_create_dynamic(info, comm, window);
    Win_allocate(size, unit, info, comm, base, window);
    Win_allocate_shared(size, unit, info, comm, base, window);
    Win_free(window);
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
    Put(buffer, count, datatype, target, offset, target_count, target_datatype, window);
    Get(buffer, count, datatype, target, offset, target_count, target_datatype, window);
    Accumulate(buffer, count, datatype, target, offset, target_count, target_datatype, op, window);
}
