! Jobs that end in an error or a crash. The argument says which.
module scenes
    implicit none
contains
    subroutine bad_rank_f08()
        use mpi_f08
        call MPI_Send([1], 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD) ! @f08 line
    end subroutine

    subroutine bad_rank_f90()
        use mpi
        integer :: error
        call MPI_Send([1], 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, error) ! @f90 line
    end subroutine

    subroutine store()
        integer, pointer :: nowhere
        nullify (nowhere)
        nowhere = 1 ! @store line
    end subroutine

    recursive subroutine overflow(depth)
        integer, intent(in) :: depth
        if (depth >= 0) call overflow(depth + 1) ! @overflow line
    end subroutine
end module

program fortran_crashes
    use mpi_f08
    use scenes
    implicit none
    character(16) :: scene

    call get_command_argument(1, scene)
    call MPI_Init()
    call MPI_Barrier(MPI_COMM_WORLD)
    if (scene == "f08") call bad_rank_f08()
    if (scene == "f90") call bad_rank_f90()
    if (scene == "store") call store()
    if (scene == "overflow") call overflow(0)
    call MPI_Finalize()
end program
