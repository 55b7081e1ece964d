! Buffers for WEFT_CHECK, on one rank: right ones that come close, and then three wrong ones.
program misuses
  use mpi_f08
  implicit none
  integer :: few(4), first, second
  integer(8) :: long
  complex(8) :: waves(2)
  real(8), allocatable :: field(:, :)
  common /pair/ first, second

  call MPI_Init()
  allocate(field(4, 4))
  call MPI_Bcast(first, 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call MPI_Bcast(waves, 4, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD)
  call MPI_Bcast(field(2, :), 4, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD)
  call MPI_Bcast(field(1, 2), 12, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD)

  call MPI_Bcast(few, 5, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call MPI_Bcast(long, 1, MPI_INTEGER, 0, MPI_COMM_WORLD)
  call MPI_Bcast(field, 16, MPI_REAL, 0, MPI_COMM_WORLD)
  deallocate(field)
  call MPI_Finalize()
end program
