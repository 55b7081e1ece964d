! All calls of one function pass through the same code of the binding.
program two_sites
    use mpi_f08
    implicit none
    integer :: i, total

    call MPI_Init()
    do i = 1, 300
        call MPI_Allreduce(i, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD) ! @often .
        if (mod(i, 3) == 0) call MPI_Allreduce(i, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD) ! @seldom .
    end do
    call MPI_Finalize()
end program
