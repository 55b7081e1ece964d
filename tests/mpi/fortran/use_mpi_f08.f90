! The mpi_f08 module, with contiguous buffers.
module f08_cases
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer, c_associated, c_loc
  use harness
  use mpi_f08
  implicit none

  integer, parameter :: big = MPI_COUNT_KIND, address = MPI_ADDRESS_KIND
  type(MPI_File) :: blamed_file
  integer :: cancellations = 0

contains

  subroutine typed_handles()
    type(MPI_Comm) :: copy
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2), converted
    integer :: as_array(MPI_STATUS_SIZE), items, ierror
    integer, asynchronous :: got

    call MPI_Comm_idup(MPI_COMM_WORLD, copy, requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call expect(copy /= MPI_COMM_WORLD .and. .not. (copy .eq. MPI_COMM_NULL), 'comparisons')
    call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, requests(1))
    ierror = -1
    call MPI_Isend(rank, 1, MPI_INTEGER, dest=next, tag=3, comm=copy, request=requests(2), ierror=ierror)
    call MPI_Waitall(2, requests, statuses)
    call expect(ierror == MPI_SUCCESS .and. all(requests == MPI_REQUEST_NULL), 'comparing arrays')
    call expect(got == previous .and. statuses(1)%MPI_SOURCE == previous, 'a status')
    call MPI_Status_f082f(statuses(1), as_array)
    call MPI_Status_f2f08(as_array, converted)
    call MPI_Get_count(converted, MPI_INTEGER, items)
    call expect(as_array(MPI_TAG) == 3 .and. items == 1, 'a converted status')
    call MPI_Comm_free(copy)
    call expect(copy == MPI_COMM_NULL, 'a freed handle')
  end subroutine

  subroutine add_large(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(big) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)

    call expect(datatype == MPI_INTEGER, 'the type of a reduction')
    call c_f_pointer(invec, in, [len])
    call c_f_pointer(inoutvec, inout, [len])
    inout = inout + in
  end subroutine

  subroutine large_counts()
    integer(big) :: bytes, integers, addresses, counts, types, contents(1)
    integer(address) :: no_addresses(1)
    integer :: small, combiner, no_integers(1), gathered(ranks), sums(2), i, ierror
    type(MPI_Datatype) :: huge_type, old(1)
    type(MPI_Op) :: op

    call MPI_Type_contiguous(2_big**33, MPI_INTEGER, huge_type)
    call MPI_Type_size(huge_type, bytes)
    call MPI_Type_size(huge_type, small)
    call expect(bytes == 2_big**33 * integer_bytes, 'a large size')
    call expect(small == merge(bytes, int(MPI_UNDEFINED, big), bytes <= huge(small)), 'a size in a default INTEGER')
    call MPI_Type_get_envelope(huge_type, integers, addresses, counts, types, combiner, ierror)
    call MPI_Type_get_contents(huge_type, integers, addresses, counts, types, no_integers, no_addresses, contents, old)
    call expect(contents(1) == 2_big**33 .and. old(1) == MPI_INTEGER, 'large contents')
    call MPI_Type_free(huge_type)

    call MPI_Allgatherv(rank, 1_big, MPI_INTEGER, gathered, [(1_big, i=1, ranks)], &
                        [(int(ranks - i, address), i=1, ranks)], MPI_INTEGER, MPI_COMM_WORLD)
    call expect(all(gathered == [(ranks - i, i=1, ranks)]), 'arrays of large counts')
    call MPI_Op_create_c(add_large, .true., op)
    sums = [1, 2]
    call MPI_Allreduce(MPI_IN_PLACE, sums, 2_big, MPI_INTEGER, op, MPI_COMM_WORLD)
    call expect(all(sums == [1, 2] * ranks), 'a function of a large count')
    call MPI_Op_free(op)
  end subroutine

  subroutine attached_buffers()
    character, target, asynchronous :: space(1000)
    type(c_ptr) :: detached
    integer(address) :: automatic
    integer :: bytes, got

    call MPI_Buffer_attach(space, size(space))
    call MPI_Buffer_detach(detached, bytes)
    call expect(c_associated(detached, c_loc(space)) .and. bytes == size(space), 'the address of a detached buffer')
    call MPI_Comm_attach_buffer(MPI_COMM_SELF, MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Bsend(42, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Recv(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Comm_detach_buffer(MPI_COMM_SELF, detached, bytes)
    automatic = transfer(detached, automatic)
    call expect(got == 42 .and. automatic == loc(MPI_BUFFER_AUTOMATIC), 'MPI_BUFFER_AUTOMATIC')
  end subroutine

  subroutine query(extra_state, status, ierror)
    integer(address) :: extra_state
    type(MPI_Status) :: status
    integer :: ierror

    status%MPI_TAG = int(extra_state)
    call MPI_Status_set_cancelled(status, cancellations > 0)
    call MPI_Status_set_elements(status, MPI_REAL, 3, ierror)
  end subroutine

  subroutine release(extra_state, ierror)
    integer(address) :: extra_state
    integer :: ierror

    extra_state = -extra_state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra_state, complete, ierror)
    integer(address) :: extra_state
    logical :: complete
    integer :: ierror

    if (.not. complete) cancellations = cancellations + 1
    ierror = MPI_SUCCESS
  end subroutine

  subroutine generalized_request()
    integer(address), volatile :: state
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    integer :: items
    logical :: cancelled

    state = 12
    call MPI_Grequest_start(query, release, cancel, state, request)
    state = 0
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, MPI_REAL, items)
    call MPI_Test_cancelled(status, cancelled)
    call expect(status%MPI_TAG == 12 .and. items == 3 .and. cancelled, 'a generalized request')
    call expect(state == -12, 'a change to the extra state')
  end subroutine

  subroutine write_scaled(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(address) :: extra_state
    integer, pointer :: user(:), file(:)

    call c_f_pointer(userbuf, user, [position + count])
    call c_f_pointer(filebuf, file, [count])
    file = user(position + 1:) * int(extra_state)
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine native_extent(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(address) :: extent, extra_state, lb
    integer :: ierror

    call MPI_Type_get_extent(datatype, lb, extent, ierror)
  end subroutine

  subroutine blame(file, error_code)
    type(MPI_File) :: file
    integer :: error_code

    blamed_file = file
  end subroutine

  subroutine files()
    character(MPI_MAX_DATAREP_STRING) :: datarep
    character(40) :: name
    integer(MPI_OFFSET_KIND) :: start
    type(MPI_Datatype) :: etype, filetype
    type(MPI_Errhandler) :: handler
    type(MPI_File) :: file
    integer :: got(2), code

    write (name, '(a, i0, a, i0)') 'f08.', getpid(), '.', rank
    call MPI_Register_datarep('scaled  ', MPI_CONVERSION_FN_NULL, write_scaled, native_extent, 3_address)
    call MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &
                       file, code)
    call expect(code == MPI_SUCCESS, 'opening a file')
    call MPI_File_set_view(file, 8_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'scaled', MPI_INFO_NULL)
    call MPI_File_get_view(file, start, etype, filetype, datarep)
    call expect(start == 8 .and. etype == MPI_INTEGER .and. datarep == 'scaled', 'the view')
    call MPI_File_write(file, [1, 2], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, got, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call expect(all(got == [3, 6]), 'a conversion, and MPI_CONVERSION_FN_NULL')
    call MPI_File_create_errhandler(blame, handler)
    call MPI_File_set_errhandler(file, handler)
    call MPI_Errhandler_free(handler)
    call MPI_File_seek(file, -1_MPI_OFFSET_KIND, MPI_SEEK_SET, code)
    call expect(code /= MPI_SUCCESS .and. blamed_file == file, 'the error handler of a file')
    call MPI_File_close(file)
  end subroutine

  subroutine sessions()
    character(MPI_MAX_PSET_NAME_LEN) :: name
    type(MPI_Session) :: session
    type(MPI_Group) :: group
    integer :: length, members

    call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
    length = 0
    call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name)
    call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name)
    call expect(name(1:6) == 'mpi://' .and. length == len_trim(name), 'the name of a process set')
    call MPI_Group_from_session_pset(session, 'mpi://WORLD  ', group)
    call MPI_Group_size(group, members)
    call expect(members == ranks, 'a group from a padded name')
    call MPI_Group_free(group)
    call MPI_Session_finalize(session)
  end subroutine

  subroutine abi()
    logical :: true, false, is_set

    call MPI_Abi_get_fortran_booleans(storage_size(true) / 8, true, false, is_set)
    call expect(is_set .and. true .and. .not. false, 'the library knows the logicals')
  end subroutine

end module

program use_mpi_f08
  use f08_cases
  call begin_tests()
  call typed_handles()
  call large_counts()
  call attached_buffers()
  call generalized_request()
  call files()
  call sessions()
  call abi()
  call end_tests()
end program
