! One program in C and all three bindings, with a profiler in each language.
module counters
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  integer(c_int), bind(c), volatile :: c_calls
  integer, volatile :: fortran_calls = 0
end module

module in_c
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Status
  implicit none
  private :: MPI_Status

  interface
    integer(c_int) function size_in_capitals() bind(c)
      import
    end function
    logical(c_bool) function are_ignored(status, statuses) bind(c)
      import
      integer :: status(*), statuses(*)
    end function
    logical(c_bool) function are_ignored_in_f08(status, statuses) bind(c)
      import
      type(MPI_Status) :: status, statuses(*)
    end function
    subroutine double_status(status) bind(c)
      import
      integer(c_int) :: status(*)
    end subroutine
    integer(c_intptr_t) function read_address_attribute(comm, keyval) bind(c)
      import
      integer(c_int), value :: comm, keyval
    end function
    integer(c_int) function read_integer_attribute(comm, keyval) bind(c)
      import
      integer(c_int), value :: comm, keyval
    end function
    integer(c_intptr_t) function write_pointer_attribute(comm, keyval) bind(c)
      import
      integer(c_int), value :: comm, keyval
    end function
    subroutine wait_in_c(request) bind(c)
      import
      integer(c_int) :: request
    end subroutine
  end interface
end module

subroutine MPI_Comm_size_f08(comm, size, ierror)
  use counters
  use mpi_f08, only: MPI_Comm, PMPI_Comm_size
  implicit none
  type(MPI_Comm), intent(in) :: comm
  integer, intent(out) :: size
  integer, optional, intent(out) :: ierror

  fortran_calls = fortran_calls + 1
  call PMPI_Comm_size(comm, size, ierror)
end subroutine

subroutine MPI_Comm_test_inter(comm, flag, ierror)
  use counters
  use mpi, only: PMPI_Comm_test_inter
  implicit none
  integer, intent(in) :: comm
  logical :: flag
  integer :: ierror

  fortran_calls = fortran_calls + 1
  call PMPI_Comm_test_inter(comm, flag, ierror)
end subroutine

module language_cases
  use counters
  use harness
  use in_c
  implicit none

contains

  subroutine expect_calls(from_c, from_fortran, what)
    integer, intent(in) :: from_c, from_fortran
    character(*), intent(in) :: what

    call expect(c_calls == from_c .and. fortran_calls == from_fortran, what)
    c_calls = 0
    fortran_calls = 0
  end subroutine

  subroutine with_mpif_h()
    include 'mpif.h'
    integer :: members, ierror
    logical :: flag

    c_calls = 0
    call MPI_Comm_size(MPI_COMM_WORLD, members, ierror)
    call expect_calls(1, 0, 'a profiler in C sees a call once')
    call PMPI_Comm_size(MPI_COMM_WORLD, members, ierror)
    call expect_calls(0, 0, 'no profiler sees a PMPI call')
    call MPI_Comm_test_inter(MPI_COMM_WORLD, flag, ierror)
    call expect_calls(0, 1, 'a profiler in Fortran sees a call once')
    call expect(size_in_capitals() == ranks, 'a name in capitals')
    call expect(logical(are_ignored(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE)), 'C knows the ignored statuses')
  end subroutine

  subroutine with_mpi()
    use mpi
    integer(MPI_ADDRESS_KIND) :: value, pointer
    integer :: status(MPI_STATUS_SIZE), got(3), key, items, ierror
    integer(c_int) :: in_c_width(MPI_STATUS_SIZE)
    logical :: flag

    call MPI_Sendrecv([1, 2, 3], 3, MPI_INTEGER, next, 4, got, 3, MPI_INTEGER, previous, 4, MPI_COMM_WORLD, status, ierror)
    in_c_width = int(status, c_int)
    call double_status(in_c_width)
    status = in_c_width
    call MPI_Get_count(status, MPI_INTEGER, items, ierror)
    call expect(items == 6 .and. status(MPI_TAG) == 8 .and. status(MPI_SOURCE) == previous, 'a status in C')

    value = -2_MPI_ADDRESS_KIND**40
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, value, ierror)
    c_calls = 0
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, value, ierror)
    call expect_calls(1, 0, 'a profiler in C sees an attribute being set')
    call expect(read_address_attribute(int(MPI_COMM_SELF, c_int), int(key, c_int)) == value, 'C gets a pointer to an address')
    call MPI_Attr_put(MPI_COMM_SELF, key, -7, ierror)
    call expect(read_integer_attribute(int(MPI_COMM_SELF, c_int), int(key, c_int)) == -7, 'C gets a pointer to an integer')
    call MPI_Comm_get_attr(MPI_COMM_SELF, key, value, flag, ierror)
    call expect(value == -7, 'an integer is widened with its sign')
    pointer = write_pointer_attribute(int(MPI_COMM_SELF, c_int), int(key, c_int))
    call MPI_Comm_get_attr(MPI_COMM_SELF, key, value, flag, ierror)
    call expect(value == pointer, 'Fortran gets a pointer as an integer')
    call MPI_Comm_free_keyval(key, ierror)
  end subroutine

  subroutine with_mpi_f08()
    use mpi_f08
    integer, asynchronous :: values(4)
    type(MPI_Request) :: request
    integer(c_int) :: handle
    integer :: members

    c_calls = 0
    call MPI_Comm_size(MPI_COMM_WORLD, members)
    call expect_calls(0, 1, 'of two profilers, one sees a call')
    values = rank
    call MPI_Bcast(values(::2), 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
    call expect_calls(1, 0, 'a profiler in C sees a call with a section once')
    call expect(logical(are_ignored_in_f08(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE)), 'C knows those of mpi_f08')
    if (.not. MPI_SUBARRAYS_SUPPORTED) return
    call MPI_Ibcast(values(2::2), 2, MPI_INTEGER, 1, MPI_COMM_WORLD, request)
    handle = int(request%MPI_VAL, c_int)
    call wait_in_c(handle)
    request%MPI_VAL = handle
    call expect(all(values == [0, 1, 0, 1]) .and. request == MPI_REQUEST_NULL, 'C completes a request on a section')
  end subroutine

end module

program languages
  use language_cases
  call begin_tests()
  call with_mpif_h()
  call with_mpi()
  call with_mpi_f08()
  call end_tests()
end program
