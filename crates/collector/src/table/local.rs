//! The functions that move no data between ranks.

timed! {
    // Communicators and groups
    Attr_delete(comm, keyval);
    Attr_get(comm, keyval, attribute_val, flag);
    Attr_put(comm, keyval, attribute_val);
    Comm_call_errhandler(comm, errorcode);
    Comm_compare(comm1, comm2, result);
    Comm_create_errhandler(comm_errhandler_fn, errhandler);
    Comm_create_keyval(comm_copy_attr_fn, comm_delete_attr_fn, comm_keyval, extra_state);
    Comm_delete_attr(comm, comm_keyval);
    Comm_free_keyval(comm_keyval);
    Comm_get_attr(comm, comm_keyval, attribute_val, flag);
    Comm_get_errhandler(comm, errhandler);
    Comm_get_info(comm, info_used);
    Comm_get_name(comm, comm_name, resultlen);
    Comm_get_parent(parent);
    Comm_group(comm, group);
    Comm_rank(comm, rank);
    Comm_remote_group(comm, group);
    Comm_remote_size(comm, size);
    Comm_set_attr(comm, comm_keyval, attribute_val);
    Comm_set_errhandler(comm, errhandler);
    Comm_set_info(comm, info);
    Comm_size(comm, size);
    Comm_test_inter(comm, flag);
    Group_compare(group1, group2, result);
    Group_difference(group1, group2, newgroup);
    Group_excl(group, n, ranks, newgroup);
    Group_free(group);
    Group_from_session_pset(session, pset_name, newgroup);
    Group_incl(group, n, ranks, newgroup);
    Group_intersection(group1, group2, newgroup);
    Group_range_excl(group, n, ranges, newgroup);
    Group_range_incl(group, n, ranges, newgroup);
    Group_rank(group, rank);
    Group_size(group, size);
    Group_translate_ranks(group1, n, ranks1, group2, ranks2);
    Group_union(group1, group2, newgroup);
    Keyval_create(copy_fn, delete_fn, keyval, extra_state);
    Keyval_free(keyval);

    // Topologies
    Cart_coords(comm, rank, maxdims, coords);
    Cart_get(comm, maxdims, dims, periods, coords);
    Cart_map(comm, ndims, dims, periods, newrank);
    Cart_rank(comm, coords, rank);
    Cart_shift(comm, direction, disp, rank_source, rank_dest);
    Cartdim_get(comm, ndims);
    Dims_create(nnodes, ndims, dims);
    Dist_graph_neighbors(comm, maxindegree, sources, sourceweights, maxoutdegree, destinations, destweights);
    Dist_graph_neighbors_count(comm, indegree, outdegree, weighted);
    Graph_get(comm, maxindex, maxedges, indx, edges);
    Graph_map(comm, nnodes, indx, edges, newrank);
    Graph_neighbors(comm, rank, maxneighbors, neighbors);
    Graph_neighbors_count(comm, rank, nneighbors);
    Graphdims_get(comm, nnodes, nedges);
    Topo_test(comm, status);

    // Datatypes
    Address(location, address);
    Aint_add(base, disp);
    Aint_diff(addr1, addr2);
    Pack[_c](inbuf, incount, datatype, outbuf, outsize, position, comm);
    Pack_external[_c](datarep, inbuf, incount, datatype, outbuf, outsize, position);
    Pack_external_size[_c](datarep, incount, datatype, size);
    Pack_size[_c](incount, datatype, comm, size);
    Type_commit(datatype);
    Type_contiguous[_c](count, oldtype, newtype);
    Type_create_darray[_c](size, rank, ndims, gsizes, distribs, dargs, psizes, order, oldtype, newtype);
    Type_create_f90_complex(p, r, newtype);
    Type_create_f90_integer(r, newtype);
    Type_create_f90_real(p, r, newtype);
    Type_create_hindexed[_c](count, blocklengths, displacements, oldtype, newtype);
    Type_create_hindexed_block[_c](count, blocklength, displacements, oldtype, newtype);
    Type_create_hvector[_c](count, blocklength, stride, oldtype, newtype);
    Type_create_indexed_block[_c](count, blocklength, displacements, oldtype, newtype);
    Type_create_keyval(type_copy_attr_fn, type_delete_attr_fn, type_keyval, extra_state);
    Type_create_resized[_c](oldtype, lb, extent, newtype);
    Type_create_struct[_c](count, blocklengths, displacements, types, newtype);
    Type_create_subarray[_c](ndims, sizes, subsizes, starts, order, oldtype, newtype);
    Type_delete_attr(datatype, type_keyval);
    Type_dup(oldtype, newtype);
    Type_extent(datatype, extent);
    Type_free_keyval(type_keyval);
    Type_get_attr(datatype, type_keyval, attribute_val, flag);
    Type_get_contents(datatype, max_integers, max_addresses, max_datatypes, integers, addresses, datatypes);
    Type_get_contents_c(datatype, max_integers, max_addresses, max_large_counts, max_datatypes, integers,
        addresses, large_counts, datatypes);
    Type_get_envelope(datatype, num_integers, num_addresses, num_datatypes, combiner);
    Type_get_envelope_c(datatype, num_integers, num_addresses, num_large_counts, num_datatypes, combiner);
    Type_get_extent[_c](datatype, lb, extent);
    Type_get_extent_x(datatype, lb, extent);
    Type_get_name(datatype, type_name, resultlen);
    Type_get_true_extent[_c](datatype, true_lb, true_extent);
    Type_get_true_extent_x(datatype, true_lb, true_extent);
    Type_get_value_index(value_type, index_type, pair_type);
    Type_hindexed(count, blocklengths, displacements, oldtype, newtype);
    Type_hvector(count, blocklength, stride, oldtype, newtype);
    Type_indexed[_c](count, blocklengths, displacements, oldtype, newtype);
    Type_lb(datatype, displacement);
    Type_match_size(typeclass, size, datatype);
    Type_set_attr(datatype, type_keyval, attribute_val);
    Type_set_name(datatype, type_name);
    Type_size[_c](datatype, size);
    Type_size_x(datatype, size);
    Type_struct(count, blocklengths, displacements, types, newtype);
    Type_ub(datatype, displacement);
    Type_vector[_c](count, blocklength, stride, oldtype, newtype);
    Unpack[_c](inbuf, insize, position, outbuf, outcount, datatype, comm);
    Unpack_external[_c](datarep, inbuf, insize, position, outbuf, outcount, datatype);

    // Statuses
    Get_count[_c](status, datatype, count);
    Get_elements[_c](status, datatype, count);
    Get_elements_x(status, datatype, count);
    Status_f082f(f08_status, f_status);
    Status_f2f08(f_status, f08_status);
    Status_get_error(status, error);
    Status_get_source(status, source);
    Status_get_tag(status, tag);
    Status_set_cancelled(status, flag);
    Status_set_elements[_c](status, datatype, count);
    Status_set_elements_x(status, datatype, count);
    Status_set_error(status, error);
    Status_set_source(status, source);
    Status_set_tag(status, tag);
    Test_cancelled(status, flag);

    // Files and windows
    File_call_errhandler(fh, errorcode);
    File_create_errhandler(file_errhandler_fn, errhandler);
    File_get_amode(fh, amode);
    File_get_atomicity(fh, flag);
    File_get_byte_offset(fh, offset, disp);
    File_get_errhandler(file, errhandler);
    File_get_group(fh, group);
    File_get_info(fh, info_used);
    File_get_position(fh, offset);
    File_get_type_extent[_c](fh, datatype, extent);
    File_get_view(fh, disp, etype, filetype, datarep);
    File_set_errhandler(file, errhandler);
    Register_datarep[_c](datarep, read_conversion_fn, write_conversion_fn, dtype_file_extent_fn, extra_state);
    Win_attach(win, base, size);
    Win_call_errhandler(win, errorcode);
    Win_create_errhandler(win_errhandler_fn, errhandler);
    Win_create_keyval(win_copy_attr_fn, win_delete_attr_fn, win_keyval, extra_state);
    Win_delete_attr(win, win_keyval);
    Win_detach(win, base);
    Win_free_keyval(win_keyval);
    Win_get_attr(win, win_keyval, attribute_val, flag);
    Win_get_errhandler(win, errhandler);
    Win_get_group(win, group);
    Win_get_info(win, info_used);
    Win_get_name(win, win_name, resultlen);
    Win_set_attr(win, win_keyval, attribute_val);
    Win_set_errhandler(win, errhandler);
    Win_set_info(win, info);
    Win_set_name(win, win_name);
    Win_shared_query[_c](win, rank, size, disp_unit, baseptr);

    // Sessions
    Session_call_errhandler(session, errorcode);
    Session_create_errhandler(session_errhandler_fn, errhandler);
    Session_finalize(session);
    Session_get_errhandler(session, errhandler);
    Session_get_info(session, info_used);
    Session_get_nth_pset(session, info, n, pset_len, pset_name);
    Session_get_num_psets(session, info, npset_names);
    Session_get_pset_info(session, pset_name, info);
    Session_set_errhandler(session, errhandler);

    // Info objects
    Info_create(info);
    Info_create_env(argc, argv, info);
    Info_delete(info, key);
    Info_dup(info, newinfo);
    Info_free(info);
    Info_get(info, key, valuelen, value, flag);
    Info_get_nkeys(info, nkeys);
    Info_get_nthkey(info, n, key);
    Info_get_string(info, key, buflen, value, flag);
    Info_get_valuelen(info, key, valuelen, flag);
    Info_set(info, key, value);

    // Errors
    Add_error_class(errorclass);
    Add_error_code(errorclass, errorcode);
    Add_error_string(errorcode, string);
    Errhandler_create(comm_errhandler_fn, errhandler);
    Errhandler_free(errhandler);
    Errhandler_get(comm, errhandler);
    Errhandler_set(comm, errhandler);
    Error_class(errorcode, errorclass);
    Error_string(errorcode, string, resultlen);
    Remove_error_class(errorclass);
    Remove_error_code(errorcode);
    Remove_error_string(errorcode);

    // The tool interface
    T_category_changed(update_number);
    T_category_get_categories(cat_index, len, indices);
    T_category_get_cvars(cat_index, len, indices);
    T_category_get_events(cat_index, len, indices);
    T_category_get_index(name, cat_index);
    T_category_get_info(cat_index, name, name_len, desc, desc_len, num_cvars, num_pvars, num_categories);
    T_category_get_num(num_cat);
    T_category_get_num_events(cat_index, num_events);
    T_category_get_pvars(cat_index, len, indices);
    T_cvar_get_index(name, cvar_index);
    T_cvar_get_info(cvar_index, name, name_len, verbosity, datatype, enumtype, desc, desc_len, bind, scope);
    T_cvar_get_num(num_cvar);
    T_cvar_handle_alloc(cvar_index, obj_handle, handle, count);
    T_cvar_handle_free(handle);
    T_cvar_read(handle, buf);
    T_cvar_write(handle, buf);
    T_enum_get_info(enumtype, num, name, name_len);
    T_enum_get_item(enumtype, indx, value, name, name_len);
    T_event_callback_get_info(event_registration, cb_safety, info_used);
    T_event_callback_set_info(event_registration, cb_safety, info);
    T_event_copy(event_instance, buffer);
    T_event_get_index(name, event_index);
    T_event_get_info(event_index, name, name_len, verbosity, datatypes, displacements, num_elements, enumtype,
        info, desc, desc_len, bind);
    T_event_get_num(num_events);
    T_event_get_source(event_instance, source_index);
    T_event_get_timestamp(event_instance, event_timestamp);
    T_event_handle_alloc(event_index, obj_handle, info, event_registration);
    T_event_handle_free(event_registration, user_data, free_cb_function);
    T_event_handle_get_info(event_registration, info_used);
    T_event_handle_set_info(event_registration, info);
    T_event_read(event_instance, element_index, buffer);
    T_event_register_callback(event_registration, cb_safety, info, user_data, event_cb_function);
    T_event_set_dropped_handler(event_registration, dropped_cb_function);
    T_finalize();
    T_init_thread(required, provided);
    T_pvar_get_index(name, var_class, pvar_index);
    T_pvar_get_info(pvar_index, name, name_len, verbosity, var_class, datatype, enumtype, desc, desc_len,
        bind, readonly, continuous, atomic);
    T_pvar_get_num(num_pvar);
    T_pvar_handle_alloc(session, pvar_index, obj_handle, handle, count);
    T_pvar_handle_free(session, handle);
    T_pvar_read(session, handle, buf);
    T_pvar_readreset(session, handle, buf);
    T_pvar_reset(session, handle);
    T_pvar_session_create(session);
    T_pvar_session_free(session);
    T_pvar_start(session, handle);
    T_pvar_stop(session, handle);
    T_pvar_write(session, handle, buf);
    T_source_get_info(source_index, name, name_len, desc, desc_len, ordering, ticks_per_second, max_ticks,
        info);
    T_source_get_num(num_sources);
    T_source_get_timestamp(source_index, timestamp);

    // The rest
    Alloc_mem(size, info, baseptr);
    Close_port(port_name);
    Finalized(flag);
    Free_mem(base);
    Get_address(location, address);
    Get_hw_resource_info(hw_info);
    Get_library_version(version, resultlen);
    Get_processor_name(name, resultlen);
    Get_version(version, subversion);
    Initialized(flag);
    Is_thread_main(flag);
    Lookup_name(service_name, info, port_name);
    Op_commutative(op, commute);
    Op_create[_c](user_fn, commute, op);
    Op_free(op);
    Open_port(info, port_name);
    Publish_name(service_name, info, port_name);
    Query_thread(provided);
    Reduce_local[_c](inbuf, inoutbuf, count, datatype, op);
    Unpublish_name(service_name, info, port_name);
}
