! What only a program with 8-byte INTEGERs meets. Results begin as `stale`, so that one that is half written shows.
module wide_cases
  use harness
  use mpi
  implicit none

  integer, parameter :: big = 2**33, stale = -2**40 - 1
  integer :: ierror, seen(2)

contains

  subroutine datatypes()
    character(4) :: text
    integer :: sizes(4), info, pair, located(2), total
    logical :: flag

    sizes = stale
    call MPI_Type_size(MPI_INTEGER, sizes(1), ierror)
    call MPI_Type_size(MPI_LOGICAL, sizes(2), ierror)
    call MPI_Type_size(MPI_2INTEGER, sizes(3), ierror)
    call MPI_Sizeof(total, sizes(4), ierror)
    call expect(all(sizes == [8, 8, 16, 8]), 'the sizes of the default types')
    call MPI_Type_get_value_index(MPI_INTEGER, MPI_INTEGER, pair, ierror)
    call MPI_Allreduce([big * rank, big + rank], located, 1, pair, MPI_MAXLOC, MPI_COMM_WORLD, ierror)
    call expect(pair == MPI_2INTEGER .and. all(located == [big * (ranks - 1), big + ranks - 1]), 'pairs')
    call MPI_Allreduce(big - 1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    call expect(total == ranks * (big - 1), 'a sum')

    call MPI_Abi_get_fortran_info(info, ierror)
    call MPI_Info_get(info, 'mpi_integer_size', len(text), text, flag, ierror)
    call expect(text == '8', 'the size of an INTEGER in the ABI')
    call MPI_Info_get(info, 'mpi_logical_size', len(text), text, flag, ierror)
    call expect(text == '8', 'the size of a LOGICAL in the ABI')
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine large_counts()
    integer :: status(MPI_STATUS_SIZE), datatype, empty, items, nothing(1), i

    call MPI_Type_indexed(2, [1, big], [0, 2], MPI_BYTE, datatype, ierror)
    call MPI_Type_size(datatype, items, ierror)
    call expect(items == big + 1, 'a large count in an array')
    call MPI_Type_free(datatype, ierror)

    status = 0
    do i = 31, 33
      call MPI_Status_set_elements(status, MPI_BYTE, 2**i, ierror)
      call MPI_Get_count(status, MPI_BYTE, items, ierror)
      call expect(items == 2**i, 'a large count in a status')
    end do

    ! The low half of this count is negative.
    call MPI_Type_contiguous(0, MPI_BYTE, empty, ierror)
    call MPI_Type_commit(empty, ierror)
    call MPI_Sendrecv_replace(nothing, big - 1, empty, next, 0, previous, 0, MPI_COMM_WORLD, status, ierror)
    call expect(ierror == MPI_SUCCESS .and. status(MPI_SOURCE) == previous, 'a large count in a message')
    call MPI_Type_free(empty, ierror)
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code

    seen = [comm, code]
  end subroutine

  subroutine refusals()
    character(MPI_MAX_ERROR_STRING) :: message
    integer :: comm, handler, grid, length, code

    call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(comm, handler, ierror)
    call MPI_Send(0, 1, MPI_INTEGER, MPI_PROC_NULL, big + 1, comm, code)
    call expect_class(code, MPI_ERR_ARG, 'a tag that does not fit')
    call MPI_Error_string(code, message, length, ierror)
    call expect(all(seen == [comm, code]) .and. index(message, 'tag is 8589934593') > 0, 'what the handler hears')
    grid = stale
    call MPI_Cart_create(comm, 2, [1, big + 1], [.false., .false.], .false., grid, code)
    call MPI_Error_string(code, message, length, ierror)
    call expect(index(message, 'dims holds 8589934593') > 0 .and. grid == stale, 'an item that does not fit')
    call MPI_Send(0, 1, big + MPI_INTEGER, MPI_PROC_NULL, 0, comm, code)
    call expect_class(code, MPI_ERR_TYPE, 'a handle whose low half is valid')
    call MPI_Errhandler_free(handler, ierror)
    call MPI_Comm_free(comm, ierror)
  end subroutine

  subroutine ignored_arguments()
    integer :: gathered(ranks), i

    gathered = rank
    if (rank == 0) then
      call MPI_Gather(MPI_IN_PLACE, stale, stale, gathered, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
      call expect(all(gathered == [(i, i=0, ranks - 1)]), 'undefined arguments that do not count')
    else
      call MPI_Gather(rank, 1, MPI_INTEGER, gathered, stale, stale, 0, MPI_COMM_WORLD, ierror)
    end if
  end subroutine

  subroutine topologies()
    integer :: comm, got(3), weights(3), unused(1), bits(2), found, i
    logical :: periods(2)
    equivalence (periods, bits)

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [1, ranks], [.true., .true.], .false., comm, ierror)
    call MPI_Cart_rank(comm, [0, rank - 1], found, ierror)
    got = stale
    call MPI_Cart_coords(comm, found, 3, got, ierror)
    call expect(all(got == [0, previous, stale]), 'coordinates, and the room beyond them')
    bits = stale
    call MPI_Cart_get(comm, 2, got, periods, weights, ierror)
    call expect(all(bits == 1), 'whole LOGICALs')
    call MPI_Comm_free(comm, ierror)

    call MPI_Graph_create(MPI_COMM_WORLD, ranks, [(2 * i, i=1, ranks)], [(i, 0, i=0, ranks - 1)], .false., comm, ierror)
    call MPI_Graph_neighbors(comm, ranks - 1, 2, got, ierror)
    call expect(all(got(:2) == [ranks - 1, 0]), 'the edges of a graph')
    call MPI_Comm_free(comm, ierror)

    call MPI_Dist_graph_create(MPI_COMM_WORLD, 2, [rank, rank], [1, 2], [next, next, next], [3, 4, 5], MPI_INFO_NULL, &
                               .false., comm, ierror)
    call MPI_Dist_graph_neighbors(comm, 0, unused, unused, 3, got, weights, ierror)
    call expect(all(got == next) .and. sum(weights) == 12, 'the edges of a distributed graph')
    call MPI_Comm_free(comm, ierror)
  end subroutine

  subroutine outliving_the_call()
    integer, volatile :: flag, counts(ranks), places(ranks), got(ranks)
    integer :: requests(2), i

    flag = merge(-1, 6, rank == 0)
    call MPIX_Comm_iagree(MPI_COMM_WORLD, flag, requests(1), ierror)
    counts = 1
    places = [(ranks - i, i=1, ranks)]
    call MPI_Allgatherv_init(rank, 1, MPI_INTEGER, got, counts, places, MPI_INTEGER, MPI_COMM_WORLD, MPI_INFO_NULL, &
                             requests(2), ierror)
    call MPI_Start(requests(2), ierror)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
    call expect(flag == 6, 'the flag of an agreement')
    call expect(all(got == places), 'the counts of a persistent collective')
    call MPI_Request_free(requests(2), ierror)
  end subroutine

  subroutine old_attributes()
    integer :: key, value, comm
    logical :: flag

    call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0, ierror)
    call MPI_Attr_put(MPI_COMM_SELF, key, big + 1, ierror)
    call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
    call MPI_Attr_get(comm, key, value, flag, ierror)
    call expect(flag .and. value == big + 1, 'an attribute of MPI-1 is whole')
    call MPI_Comm_free(comm, ierror)
    call MPI_Keyval_free(key, ierror)
  end subroutine

  subroutine atomics()
    integer, volatile :: counter
    integer :: window, before

    counter = 2**32 - 1
    call MPI_Win_create(counter, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, window, ierror)
    call MPI_Win_lock_all(0, window, ierror)
    call MPI_Fetch_and_op(big + 1, before, MPI_INTEGER, next, 0, MPI_SUM, window, ierror)
    call MPI_Win_unlock_all(window, ierror)
    call MPI_Win_free(window, ierror)
    call MPI_F_sync_reg(before)
    call expect(before == 2**32 - 1 .and. counter == big + 2**32, 'a shared counter')
  end subroutine

end module

program wide
  use wide_cases
  call begin_tests()
  call datatypes()
  call large_counts()
  call refusals()
  call ignored_arguments()
  call topologies()
  call outliving_the_call()
  call old_attributes()
  call atomics()
  call end_tests()
end program
