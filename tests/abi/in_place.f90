! A library for opener.c, with common blocks of its own. It leaves MPI open for the next one.
integer function play() bind(c)
  implicit none
  include 'mpif.h'
  integer :: total, ierror
  logical :: open

  call MPI_Initialized(open, ierror)
  if (.not. open) call MPI_Init(ierror)
  total = 7
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, ierror)
  print '(a, i0)', 'sum=', total
  if (open) call MPI_Finalize(ierror)
  play = 0
end function
