! The one-way latency of 8 bytes between two ranks, from C and from Fortran. The languages take turns within one job, so
! that they meet the same conditions, and the median turn of each counts. mpif.h calls the same code as the mpi module.
!
!     mpiexec -n 2 fortran_pingpong [round trips in a turn]
program pingpong
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08
  implicit none

  interface
    subroutine bounce_from_c(rank, trips) bind(c)
      import
      integer(c_int), value :: rank, trips
    end subroutine
    subroutine bounce_from_mpi(rank, trips)
      integer, intent(in) :: rank, trips
    end subroutine
  end interface

  integer, parameter :: turns = 51
  character(*), parameter :: names(3) = [character(7) :: 'C', 'mpi', 'mpi_f08']
  double precision :: microseconds(turns, size(names)), start
  integer :: rank, ranks, trips, turn, language, problem
  character(32) :: argument

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  argument = '5000'
  if (command_argument_count() > 0) call get_command_argument(1, argument)
  read (argument, *, iostat=problem) trips
  if (problem /= 0 .or. trips < 1 .or. ranks /= 2) error stop 'usage: mpiexec -n 2 fortran_pingpong [round trips]'

  do turn = 1, turns
    do language = 1, size(names)
      call MPI_Barrier(MPI_COMM_WORLD)
      start = MPI_Wtime()
      if (language == 1) call bounce_from_c(rank, trips)
      if (language == 2) call bounce_from_mpi(rank, trips)
      if (language == 3) call bounce_from_f08()
      microseconds(turn, language) = (MPI_Wtime() - start) / trips / 2 * 1d6
    end do
  end do

  do language = 1, merge(size(names), 0, rank == 0)
    print '(a, f10.4, a, f7.3, a)', names(language), median(microseconds(:, language)), ' us', &
      median(microseconds(:, language)) / median(microseconds(:, 1)), ' of C'
  end do
  call MPI_Finalize()

contains

  subroutine bounce_from_f08()
    double precision :: message(1)
    integer :: trip

    message = 0
    do trip = 1, trips
      if (rank == 0) call MPI_Send(message, 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD)
      call MPI_Recv(message, 1, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      if (rank == 1) call MPI_Send(message, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD)
    end do
  end subroutine

  double precision function median(values)
    double precision, intent(in) :: values(:)
    integer :: i
    median = minval(values, [(2 * count(values <= values(i)) > size(values), i=1, size(values))])
  end function

end program

subroutine bounce_from_mpi(rank, trips)
  use mpi
  implicit none
  integer, intent(in) :: rank, trips
  double precision :: message(1)
  integer :: trip, ierror

  message = 0
  do trip = 1, trips
    if (rank == 0) call MPI_Send(message, 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, ierror)
    call MPI_Recv(message, 1, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    if (rank == 1) call MPI_Send(message, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, ierror)
  end do
end subroutine
