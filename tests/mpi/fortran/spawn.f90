! Spawns copies of itself, which report their arguments. Only the root's arguments are meaningful.
program spawn
  use harness
  use mpi_f08
  implicit none

  character(400) :: commands(2)
  character(12) :: arguments(2, 3)
  type(MPI_Comm) :: other
  integer :: codes(2)

  call begin_tests()
  call MPI_Comm_get_parent(other)
  if (other /= MPI_COMM_NULL) then
    call report_to_parent()
  else
    call spawn_children()
    call end_tests()
  end if

contains

  subroutine report_to_parent()
    character(12) :: argument
    character(40) :: line
    integer :: i

    line = ''
    do i = 1, command_argument_count()
      call get_command_argument(i, argument)
      line = trim(line)//'['//trim(argument)//']'
    end do
    call MPI_Send(line, len(line), MPI_CHARACTER, 0, 0, other)
    call MPI_Comm_disconnect(other)
    call MPI_Finalize()
  end subroutine

  subroutine expect_reports(lines)
    character(*), intent(in) :: lines(:)
    character(40) :: line
    integer :: child

    do child = 1, merge(size(lines), 0, rank == 0)
      call MPI_Recv(line, len(line), MPI_CHARACTER, child - 1, 0, other, MPI_STATUS_IGNORE)
      call expect(line == lines(child), 'the arguments '//trim(lines(child))//', not '//trim(line))
    end do
    call MPI_Comm_disconnect(other)
  end subroutine

  subroutine spawn_children()
    call get_command_argument(0, commands(1))
    commands = '  '//commands(1)(:398)
    arguments(1, :) = [character(12) :: ' two words', 'exactly_fits', '']
    arguments(2, :) = [character(12) :: 'one', '', 'unseen']
    if (rank /= 0) arguments = 'no end'

    call MPI_Comm_spawn(commands(1), arguments(1, :), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other, MPI_ERRCODES_IGNORE)
    call expect_reports(['[two words][exactly_fits]'])
    codes = -1
    call MPI_Comm_spawn_multiple(merge(2, huge(0), rank == 0), commands, arguments, [1, 1], &
                                 [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, other, codes)
    call expect(all(codes == MPI_SUCCESS), 'the codes of the children')
    call expect_reports([character(40) :: '[two words][exactly_fits]', '[one]'])
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other, MPI_ERRCODES_IGNORE)
    call expect_reports([' '])
    call MPI_Comm_spawn_multiple(1, commands, MPI_ARGVS_NULL, [1], [MPI_INFO_NULL], 0, MPI_COMM_WORLD, other, codes)
    call expect_reports([' '])
  end subroutine

end program
