! What the tests of tests/mpi/fortran leave out. With an argument, it hangs.
program scenes
  use mpi_f08
  implicit none
  character(MPI_MAX_PORT_NAME) :: port
  class(*), allocatable :: anything
  type(MPI_Comm) :: other
  integer :: rank, size

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (command_argument_count() > 0) call MPI_Recv(size, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  if (rank == 0) call MPI_Open_port(MPI_INFO_NULL, port)
  call MPI_Bcast(port, len(port), MPI_CHARACTER, 0, MPI_COMM_WORLD)
  if (rank == 0) call MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, other)
  if (rank == 1) call MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, other)
  call MPI_Comm_disconnect(other)
  allocate (anything, source=MPI_COMM_WORLD)
  select type (anything)
  type is (integer)
    size = 0
  class default
    call MPI_Comm_size(transfer(anything, other), size)
  end select
  print '(a, i0, a, i0)', 'rank=', rank, ' size=', size
  call MPI_Finalize()
end program
