! The mpi module, and the conversions that all three bindings share.
module mpi_cases
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use, intrinsic :: iso_fortran_env, only: int8, int16, int64, real64
  use harness
  use mpi
  implicit none

  integer(MPI_ADDRESS_KIND), parameter :: wide = 2_MPI_ADDRESS_KIND**40 + 5
  integer(MPI_ADDRESS_KIND) :: deleted = 0
  integer :: ierror, reduced_type

contains

  ! More requests than fit the room on the stack.
  subroutine arrays_of_requests()
    integer, parameter :: n = 100
    integer :: requests(n), indices(n), statuses(MPI_STATUS_SIZE, n), i, done, index
    integer, asynchronous :: got(n)
    logical :: flag

    do i = 1, n
      call MPI_Irecv(buf=got(i), count=1, datatype=MPI_INTEGER, source=0, tag=i, comm=MPI_COMM_SELF, &
                     request=requests(i), ierror=ierror)
    end do
    call MPI_Testany(n, requests, index, flag, MPI_STATUS_IGNORE, ierror)
    call expect(.not. flag .and. index == MPI_UNDEFINED, 'no index before a message')
    call MPI_Send(1, 1, MPI_INTEGER, 0, 1, MPI_COMM_SELF, ierror)
    call MPI_Waitany(n, requests, index, MPI_STATUS_IGNORE, ierror)
    call expect(index == 1 .and. count(requests == MPI_REQUEST_NULL) == 1, 'indices count from one')
    call MPI_Send(n, 1, MPI_INTEGER, 0, n, MPI_COMM_SELF, ierror)
    call MPI_Waitsome(n, requests, done, indices, statuses, ierror)
    call expect(done == 1 .and. indices(1) == n .and. statuses(MPI_TAG, 1) == n, 'waitsome')
    do i = 2, n - 1
      call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, ierror)
    end do
    call MPI_Waitall(n, requests, MPI_STATUSES_IGNORE, ierror)
    call expect(all(got == [(i, i=1, n)]) .and. all(requests == MPI_REQUEST_NULL), 'waitall')
    call MPI_Testsome(n, requests, done, indices, statuses, ierror)
    call expect(done == MPI_UNDEFINED, 'no count without active requests')
  end subroutine

  subroutine integers_are_reused()
    integer :: request, highest, got, i

    highest = 0
    do i = 1, 5000
      call MPI_Issend(i, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, ierror)
      highest = max(highest, request)
      call MPI_Recv(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
      call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    end do
    call expect(highest < 5000, 'the integers of freed handles are used again')
  end subroutine

  subroutine info_strings()
    character(MPI_MAX_INFO_KEY) :: key
    character(MPI_MAX_INFO_VAL) :: longest
    character(8) :: value
    integer :: info, length
    logical :: flag

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  my key ', '  a b  ', ierror)
    call MPI_Info_get_nthkey(info, 0, key, ierror)
    call MPI_Info_get(info, 'my key', len(value), value, flag, ierror)
    call expect(flag .and. key == 'my key' .and. value == 'a b', 'blanks are trimmed, then padded')
    call MPI_Info_get(info, 'my key', 1, value, flag, ierror)
    call expect(value == 'a', 'a value is cut')
    call MPI_Info_get(info, 'other', len(value), value, flag, ierror)
    call expect(.not. flag .and. value == 'a', 'a missing key leaves the value')
    length = 0
    call MPI_Info_get_string(info, 'my key', length, value, flag, ierror)
    call expect(length == 3 .and. value == 'a', 'asking for the length')
    call MPI_Info_get_string(info, 'my key', length, value, flag, ierror)
    call expect(length == 3 .and. value == 'a b', 'a length has no terminator')
    call MPI_Info_set(info, 'blank', '    ', ierror)
    call MPI_Info_get(info, 'blank', len(value), value, flag, ierror)
    call expect(flag .and. value == '', 'an all-blank value')
    key = repeat('k', len(key))
    call MPI_Info_set(info, key, repeat('v', len(longest)), ierror)
    call MPI_Info_get(info, key, len(longest), longest, flag, ierror)
    call expect(flag .and. verify(longest, 'v') == 0, 'strings that fit exactly')
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine names()
    character(MPI_MAX_OBJECT_NAME) :: name
    character(MPI_MAX_ERROR_STRING) :: message
    integer :: length

    call MPI_Comm_set_name(MPI_COMM_SELF, '  me  ', ierror)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    call expect(name == '  me' .and. length == 4, 'a name keeps its leading blanks')
    call MPI_Comm_set_name(MPI_COMM_SELF, repeat('n', len(name)), ierror)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    call expect(verify(name, 'n') == 0 .and. length == len(name), 'the longest name')
    message = repeat('x', len(message))
    call MPI_Error_string(MPI_ERR_TAG, message, length, ierror)
    call expect(length > 0 .and. len_trim(message) == length, 'an error string is padded')
  end subroutine

  subroutine note_deletion(object, keyval, value, extra_state, code)
    integer :: object, keyval, code
    integer(MPI_ADDRESS_KIND) :: value, extra_state

    deleted = deleted + value + extra_state
    code = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    integer(MPI_ADDRESS_KIND) :: value
    integer :: key, first, second
    logical :: flag

    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_deletion, key, wide, ierror)
    call MPI_Type_dup(MPI_REAL, first, ierror)
    call MPI_Type_set_attr(first, key, -3 * wide, ierror)
    call MPI_Type_dup(first, second, ierror)
    call MPI_Type_get_attr(second, key, value, flag, ierror)
    call expect(flag .and. value == -3 * wide, 'a copied attribute')
    call MPI_Type_free(first, ierror)
    call MPI_Type_free(second, ierror)
    call expect(deleted == -4 * wide, 'deletions get the value and the extra state')
    call MPI_Type_free_keyval(key, ierror)
    call MPI_COMM_IDUP_FN(MPI_COMM_SELF, 0, wide, wide, value, flag, ierror)
    call expect(flag .and. value == wide, 'a predefined function, called directly')
    call MPI_WIN_NULL_COPY_FN(MPI_WIN_NULL, 0, wide, wide, value, flag, ierror)
    call expect(.not. flag, 'a null copy function, called directly')
  end subroutine

  subroutine append_digits(in, inout, length, datatype)
    integer :: length, datatype, in(2, length), inout(2, length)

    reduced_type = datatype
    inout(1, :) = in(1, :) * inout(2, :) + inout(1, :)
    inout(2, :) = in(2, :) * inout(2, :)
  end subroutine

  subroutine user_reduction()
    integer :: op, pair, number(2), contents(1), counts(1), i
    integer(MPI_ADDRESS_KIND) :: none(1)
    logical :: commutes

    call MPI_Type_contiguous(2, MPI_INTEGER, pair, ierror)
    call MPI_Type_commit(pair, ierror)
    call MPI_Type_get_contents(pair, 1, 0, 1, counts, none, contents, ierror)
    call expect(counts(1) == 2 .and. contents(1) == MPI_INTEGER, 'an array of handles comes back')
    call MPI_Op_create(append_digits, .false., op, ierror)
    call MPI_Op_commutative(op, commutes, ierror)
    reduced_type = pair
    call MPI_Allreduce([rank + 1, 10], number, 1, pair, op, MPI_COMM_WORLD, ierror)
    call expect(number(1) == sum([(i * 10**(ranks - i), i=1, ranks)]) .and. .not. commutes, 'a reduction in order')
    call expect(reduced_type == pair, 'the function gets a Fortran handle')
    call MPI_Op_free(op, ierror)
    call MPI_Type_free(pair, ierror)
  end subroutine

  subroutine arrays_of_types()
    integer :: values(ranks), ones(ranks), places(ranks), types(ranks), unused(1), graph, got(2), request, i
    integer(MPI_ADDRESS_KIND), parameter :: offsets(2) = [0, integer_bytes]
    integer :: in_degree, out_degree
    logical :: weighted

    values = [(10 * rank + i, i=0, ranks - 1)]
    ones = 1
    places = [(integer_bytes * i, i=0, ranks - 1)]
    types = MPI_INTEGER
    call MPI_Alltoallw(MPI_IN_PLACE, unused, unused, unused, values, ones, places, types, MPI_COMM_WORLD, ierror)
    call expect(all(values == [(10 * i + rank, i=0, ranks - 1)]), 'alltoallw in place')

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, [previous, rank], MPI_UNWEIGHTED, 2, [next, rank], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, ierror)
    call MPI_Dist_graph_neighbors_count(graph, in_degree, out_degree, weighted, ierror)
    call expect(.not. weighted, 'MPI_UNWEIGHTED')
    values(1:2) = [rank, -1]
    call MPI_Ineighbor_alltoallw(values, ones, offsets, types, got, ones, offsets, types, graph, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPI_F_sync_reg(got)
    call expect(all(got == [previous, -1]), 'types for each neighbour')
    call MPI_Comm_free(graph, ierror)

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, unused, MPI_WEIGHTS_EMPTY, 0, unused, MPI_WEIGHTS_EMPTY, &
                                        MPI_INFO_NULL, .false., graph, ierror)
    call MPI_Dist_graph_neighbors_count(graph, in_degree, out_degree, weighted, ierror)
    call expect(weighted, 'MPI_WEIGHTS_EMPTY')
    call MPI_Comm_free(graph, ierror)
  end subroutine

  subroutine logicals_and_ranges()
    integer :: grid, line, dims(2), coords(2), everyone, even, members
    logical :: periods(2)

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., grid, ierror)
    call MPI_Cart_get(grid, 2, dims, periods, coords, ierror)
    call expect(all(periods .eqv. [.false., .true.]), 'an array of logicals')
    call MPI_Cart_sub(grid, [.false., .true.], line, ierror)
    call MPI_Comm_size(line, members, ierror)
    call expect(members == 1, 'the dimensions that remain')
    call MPI_Comm_group(grid, everyone, ierror)
    call MPI_Group_range_incl(everyone, 1, reshape([0, ranks - 1, 2], [3, 1]), even, ierror)
    call MPI_Group_size(even, members, ierror)
    call expect(members == (ranks + 1) / 2, 'ranges')
    call MPI_Group_free(even, ierror)
    call MPI_Group_free(everyone, ierror)
    call MPI_Comm_free(line, ierror)
    call MPI_Comm_free(grid, ierror)
  end subroutine

  subroutine memory()
    integer(MPI_ADDRESS_KIND) :: address, base
    integer, pointer :: cells(:)
    integer :: space(500), window, bytes
    type(c_ptr) :: pointer
    logical :: flag

    call MPI_Win_allocate(80_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, pointer, window, ierror)
    call c_f_pointer(pointer, cells, [10])
    call MPI_Get_address(cells(3), address, ierror)
    call MPI_Win_get_attr(window, MPI_WIN_BASE, base, flag, ierror)
    call expect(MPI_Aint_diff(address, base) == 2 * integer_bytes, 'a C_PTR, and the base as an attribute')
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, base, flag, ierror)
    call expect(base == 80, 'a predefined attribute is its value')
    call MPI_Win_free(window, ierror)
    call MPI_Alloc_mem(80_MPI_ADDRESS_KIND, MPI_INFO_NULL, address, ierror)
    call c_f_pointer(transfer(address, pointer), cells, [10])
    cells = 0
    call MPI_Free_mem(cells, ierror)
    call MPI_Get_address(MPI_BOTTOM, address, ierror)
    call expect(address == 0, 'MPI_BOTTOM is as in C')

    call MPI_Buffer_attach(space, 2000, ierror)
    address = 7
    call MPI_Buffer_detach(address, bytes, ierror)
    call expect(bytes == 2000 .and. address == 7, 'detaching writes no address')
  end subroutine

  ! The compiler copies a section with gaps in and out, and passes an element as it is.
  subroutine parts_of_arrays(table)
    integer :: table(:, :)

    table = reshape([1, 2, 3, 4, 5, 6], shape(table))
    call MPI_Sendrecv(table(1, :), 3, MPI_INTEGER, 0, 0, table(2, :), 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, &
                      MPI_STATUS_IGNORE, ierror)
    call expect(all(table(2, :) == [1, 3, 5]) .and. all(table(1, :) == [1, 3, 5]), 'sections in a blocking call')
    call MPI_Sendrecv(table(1, 3), 2, MPI_INTEGER, 0, 0, table(1, 1), 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF, &
                      MPI_STATUS_IGNORE, ierror)
    call expect(all(table(:, 1) == 5), 'elements that begin buffers')
  end subroutine

  subroutine kinds()
    integer(int16) :: short(2, 2)
    complex(real64) :: z
    real(selected_real_kind(10)) :: x
    integer :: sizes(4), datatype

    call MPI_Sizeof(1_int8, sizes(1), ierror)
    call MPI_Sizeof(short, sizes(2), ierror)
    call MPI_Sizeof([1_int64], sizes(3), ierror)
    call MPI_Sizeof(z, sizes(4), ierror)
    call expect(all(sizes == [1, 2, 8, 16]), 'MPI_Sizeof')
    call MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, sizes(4), datatype, ierror)
    call MPI_Allreduce((0.0_real64, 1.0_real64), z, 1, datatype, MPI_SUM, MPI_COMM_WORLD, ierror)
    call expect(nint(aimag(z)) == ranks, 'a type matched by size')
    call MPI_Type_create_f90_real(10, MPI_UNDEFINED, datatype, ierror)
    x = rank
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, datatype, MPI_MAX, MPI_COMM_WORLD, ierror)
    call expect(nint(x) == ranks - 1, 'a type chosen by precision')
  end subroutine

  subroutine failures_leave_results()
    integer :: comm, code, requests(1)

    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierror)
    comm = 77
    call MPI_Comm_dup(-5, comm, code)
    call expect_class(code, MPI_ERR_COMM, 'a negative handle')
    call expect(comm == 77 .or. comm == MPI_COMM_NULL, 'the result of a failed call')
    call MPI_Waitall(-1, requests, MPI_STATUSES_IGNORE, code)
    call expect(code /= MPI_SUCCESS, 'a negative length')
  end subroutine

end module

program use_mpi
  use mpi_cases
  integer :: table(2, 3)

  call begin_tests()
  call arrays_of_requests()
  call integers_are_reused()
  call info_strings()
  call names()
  call attributes()
  call user_reduction()
  call arrays_of_types()
  call logicals_and_ranges()
  call memory()
  call parts_of_arrays(table)
  call kinds()
  call failures_leave_results()
  call end_tests()
end program
