! Diffusion on a periodic grid that is split among the ranks in two dimensions. Each rank puts its edges into its
! neighbours' halos, in an epoch of post, start, complete and wait, which synchronises neighbours only.
!
!     mpifort halo_pscw.f90 -o halo_pscw && mpiexec -n 4 ./halo_pscw
program halo_pscw
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  implicit none

  integer, parameter :: n = 32, steps = 50
  real(real64), parameter :: pi = acos(-1.0_real64)
  real(real64), pointer, contiguous, asynchronous :: u(:, :)
  type(MPI_Comm) :: grid
  type(MPI_Win) :: window
  type(MPI_Group) :: neighbours
  type(MPI_Datatype) :: row
  integer :: rank, dims(2), coords(2), north, south, west, east, step
  real(real64) :: decay, error

  call MPI_Init()
  call make_grid()
  call make_window()

  u(1:n, 1:n) = wave()
  do step = 1, steps
    call exchange_halos()
    u(1:n, 1:n) = (4 * u(1:n, 1:n) + u(0:n - 1, 1:n) + u(2:n + 1, 1:n) + u(1:n, 0:n - 1) + u(1:n, 2:n + 1)) / 8
  end do

  ! A wave keeps its shape, and shrinks by a known factor in each step.
  decay = (2 + sum(cos(2 * pi / (n * dims)))) / 4
  error = maxval(abs(u(1:n, 1:n) - decay**steps * wave()))
  call MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_REAL8, MPI_MAX, grid)
  if (rank == 0) print '(a, es8.1)', 'largest error:', error
  if (rank == 0) print '(a)', merge('passed', 'failed', error < 1e-12_real64)

  call MPI_Win_free(window)
  call MPI_Type_free(row)
  call MPI_Group_free(neighbours)
  call MPI_Comm_free(grid)
  call MPI_Finalize()

contains

  subroutine make_grid()
    type(MPI_Group) :: everyone
    integer :: ranks, i

    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    dims = 0
    call MPI_Dims_create(ranks, 2, dims)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, dims, [.true., .true.], .true., grid)
    call MPI_Comm_rank(grid, rank)
    call MPI_Cart_coords(grid, rank, 2, coords)
    call MPI_Cart_shift(grid, 0, 1, north, south)
    call MPI_Cart_shift(grid, 1, 1, west, east)

    ! On a small grid one rank may be several of the neighbours, and a group has it once.
    associate (members => pack([(i, i=0, ranks - 1)], [(any(i == [north, south, west, east]), i=0, ranks - 1)]))
      call MPI_Comm_group(grid, everyone)
      call MPI_Group_incl(everyone, size(members), members, neighbours)
      call MPI_Group_free(everyone)
    end associate
  end subroutine

  subroutine make_window()
    real(real64), pointer, contiguous :: cells(:)
    type(c_ptr) :: memory

    call MPI_Win_allocate(8_MPI_ADDRESS_KIND * (n + 2)**2, 8, MPI_INFO_NULL, grid, memory, window)
    call c_f_pointer(memory, cells, [(n + 2)**2])
    u(0:n + 1, 0:n + 1) => cells
    call MPI_Type_vector(n, 1, n + 2, MPI_REAL8, row)
    call MPI_Type_commit(row)
  end subroutine

  ! At the origin a row is an array section. At the target it takes a datatype.
  subroutine exchange_halos()
    call MPI_Win_post(neighbours, 0, window)
    call MPI_Win_start(neighbours, 0, window)
    call MPI_Put(u(1, 1:n), n, MPI_REAL8, north, cell(n + 1, 1), 1, row, window)
    call MPI_Put(u(n, 1:n), n, MPI_REAL8, south, cell(0, 1), 1, row, window)
    call MPI_Put(u(1:n, 1), n, MPI_REAL8, west, cell(1, n + 1), n, MPI_REAL8, window)
    call MPI_Put(u(1:n, n), n, MPI_REAL8, east, cell(1, 0), n, MPI_REAL8, window)
    call MPI_Win_complete(window)
    call MPI_Win_wait(window)
  end subroutine

  integer(MPI_ADDRESS_KIND) function cell(i, j)
    integer, intent(in) :: i, j
    cell = i + j * (n + 2)
  end function

  function wave()
    real(real64) :: wave(n, n)
    integer :: i, j
    do concurrent(i=1:n, j=1:n)
      wave(i, j) = product(sin(2 * pi * (coords * n + [i, j]) / (n * dims)))
    end do
  end function

end program
