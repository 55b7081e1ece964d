! The Fortran half of to_self.c.
subroutine from_fortran() bind(c)
  use mpi
  implicit none
  double precision :: message(1) = 0
  integer :: status(MPI_STATUS_SIZE), ierror

  call MPI_Send(message, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, ierror)
  call MPI_Recv(message, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, status, ierror)
end subroutine
