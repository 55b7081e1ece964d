! Writes to a unit of its own, and aborts. With an argument it does so from inside a statement that holds that unit.
program fortran_abort
    use mpi_f08
    implicit none

    call MPI_Init()
    open (10, file='unit.txt')
    write (10, '(a)') 'kept'
    if (command_argument_count() > 0) write (10, *) give_up()
    call MPI_Abort(MPI_COMM_WORLD, 7)
contains
    integer function give_up()
        call MPI_Abort(MPI_COMM_WORLD, 7)
        give_up = 0
    end function
end program
