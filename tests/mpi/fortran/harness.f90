! The harness of the Fortran tests. A failed expectation says what was expected, and aborts the job.
module harness
  implicit none
  private
  public :: rank, ranks, next, previous, integer_bytes, begin_tests, end_tests, expect, expect_class

  integer, parameter :: integer_bytes = storage_size(0) / 8
  integer, protected :: rank, ranks, next, previous

contains

  subroutine begin_tests()
    use mpi
    integer :: provided, ierror

    call MPI_Init_thread(MPI_THREAD_SINGLE, provided, ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
    next = modulo(rank + 1, ranks)
    previous = modulo(rank - 1, ranks)
  end subroutine

  subroutine end_tests()
    use mpi
    integer :: ierror

    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_Finalize(ierror)
    if (rank == 0) print '(a)', 'passed'
  end subroutine

  subroutine expect(condition, what)
    use, intrinsic :: iso_fortran_env, only: error_unit
    use mpi
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    integer :: ierror

    if (condition) return
    write (error_unit, '(a, i0, 2a)') 'rank ', rank, ' failed: ', what
    call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
  end subroutine

  subroutine expect_class(code, expected, what)
    use mpi
    integer, intent(in) :: code, expected
    character(*), intent(in) :: what
    integer :: actual, ierror

    call MPI_Error_class(code, actual, ierror)
    call expect(actual == expected, what)
  end subroutine

end module
