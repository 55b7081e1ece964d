! MPE from Fortran. It leaves the log in fortran.json.
      program fortran
      use harness
      implicit none
      include 'mpif.h'
      include 'mpe_logf.h'

      call begin_tests()
      call utilities()
      call logging()
      call end_tests()

      contains

      subroutine utilities()
      integer first, last, reversed, global, ierror

      ierror = -1
      call MPE_DECOMP1D(10, 3, 1, first, last, ierror)
      call expect(all([first, last, ierror] == [5, 7, 0]), 'a share')

      call MPI_COMM_SPLIT(MPI_COMM_WORLD, 0, -rank, reversed, ierror)
      ierror = -1
      call MPE_COMM_GLOBAL_RANK(reversed, 0, global, ierror)
      call expect(global == ranks - 1 .and. ierror == 0, 'a rank')

      call MPE_SEQ_BEGIN(reversed, 1, ierror)
      open (10, file='order', position='append')
      write (10, '(i0)') rank
      close (10)
      call MPE_SEQ_END(reversed, 1, ierror)
      call MPI_COMM_FREE(reversed, ierror)
      end subroutine

      subroutine ok(result)
      integer result

      call expect(result == MPE_LOG_OK, 'a logging call')
      end subroutine

      subroutine logging()
      character(20) :: name = 'solve', file = 'fortran'
      integer begins, ends, alone

      call ok(MPE_INITLOG())
      call ok(MPE_INIT_LOG())
      call expect(MPE_LOG_GET_EVENT_NUMBER() == 500, 'a number')
      call ok(MPE_LOG_GET_STATE_EVENTIDS(begins, ends))
      call ok(MPE_LOG_GET_SOLO_EVENTID(alone))
      call ok(MPE_DESCRIBE_STATE(begins, ends, name, 'red'))
      call ok(MPE_DESCRIBE_EVENT(alone, 'mark  '))
      call ok(MPE_LOG_EVENT(begins, 7, 'first  '))
      call ok(MPE_LOG_SEND(next, 3, 16))
      call ok(MPE_LOG_RECEIVE(previous, 3, 16))
      call ok(MPE_LOG_EVENT(ends, 0, ' '))
      call ok(MPE_STOPLOG())
      call ok(MPE_LOG_EVENT(alone, 1, ''))
      call ok(MPE_START_LOG())
      call ok(MPE_LOG_EVENT(alone, 2, ''))
      call ok(MPE_STOP_LOG())
      call ok(MPE_LOG_EVENT(alone, 3, ''))
      call ok(MPE_STARTLOG())
      call ok(MPE_LOG_EVENT(alone, 4, ''))
      call ok(MPE_FINISHLOG(file))
      call expect(MPE_INITIALIZED_LOGGING() == 2, 'a finished log')
      call ok(MPE_FINISH_LOG('again'))
      end subroutine

      end program
