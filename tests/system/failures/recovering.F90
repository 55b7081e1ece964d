! ULFM in each of the three bindings. The last of three ranks dies.
program recovering
#if BINDING == 2
  use mpi_f08
  use mpi_f08_ext
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#if BINDING == 1
  use mpi
  use mpi_ext
#endif
  implicit none
#if BINDING == 0
  include 'mpif.h'
  include 'mpif-ext.h'
#endif
  HANDLE(MPI_Comm) :: shrunk, again
  HANDLE(MPI_Group) :: failed
  HANDLE(MPI_Request) :: request
  integer :: rank, count, ierror
  integer :: flag
  logical :: revoked

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
  if (rank == 2) stop 137, quiet=.true.

  flag = merge(6, 3, rank == 0)
  call MPIX_Comm_agree(MPI_COMM_WORLD, flag, ierror)
  if (ierror /= MPIX_ERR_PROC_FAILED .or. flag /= 2) error stop 'agree'
  call MPIX_Comm_get_failed(MPI_COMM_WORLD, failed, ierror)
  call expect_one_in(failed)
  call MPIX_Comm_ack_failed(MPI_COMM_WORLD, 3, count, ierror)
  if (count /= 1) error stop 'ack_failed'
  call MPIX_Comm_failure_ack(MPI_COMM_WORLD, ierror)
  call MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, failed, ierror)
  call expect_one_in(failed)

  flag = merge(12, 6, rank == 0)
  call MPIX_Comm_iagree(MPI_COMM_WORLD, flag, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call MPI_F_sync_reg(flag)
  if (ierror /= MPI_SUCCESS .or. flag /= 4) error stop 'iagree'

  call MPIX_Comm_shrink(MPI_COMM_WORLD, shrunk, ierror)
  if (rank == 0) call MPIX_Comm_revoke(shrunk, ierror)
  call MPI_Barrier(shrunk, ierror)
  if (ierror /= MPIX_ERR_REVOKED) error stop 'revoke'
  call MPIX_Comm_is_revoked(shrunk, revoked, ierror)
  if (.not. revoked) error stop 'is_revoked'
  call MPIX_Comm_ishrink(shrunk, again, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call MPI_Comm_size(again, count, ierror)
  if (count /= 2) error stop 'ishrink'

  call MPI_Comm_free(again, ierror)
  call MPI_Comm_free(shrunk, ierror)
  call MPI_Finalize(ierror)
  print '(a)', 'survived'
contains
  subroutine expect_one_in(group)
    HANDLE(MPI_Group) :: group

    call MPI_Group_size(group, count, ierror)
    if (count /= 1) error stop 'the failed group'
    call MPI_Group_free(group, ierror)
  end subroutine
end program
