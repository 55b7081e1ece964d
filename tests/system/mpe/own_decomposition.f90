! Old programs have an MPE_DECOMP1D of their own, without an ierror.
subroutine MPE_DECOMP1D(n, size, rank, s, e)
  implicit none
  integer :: n, size, rank, s, e

  s = n / size * rank
  e = s + n / size
end subroutine

program own_decomposition
  use harness
  use mpi
  implicit none
  include 'mpe_logf.h'
  integer :: first, last

  call begin_tests()
  call MPE_DECOMP1D(10, 2, 0, first, last)
  call expect(first == 0 .and. last == 5, 'its own MPE_DECOMP1D')
  call expect(MPE_START_LOG() == MPE_LOG_NOT_INITIALIZED, 'the rest of MPE')
  call end_tests()
end program
