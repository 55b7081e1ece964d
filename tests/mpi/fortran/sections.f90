! Array sections as buffers, held against Fortran's own assignment of them.
module section_cases
  use harness
  use mpi_f08
  implicit none

  integer, parameter :: n = 6
  integer :: state = 2024

contains

  ! From 0 to limit - 1, the same at every rank.
  integer function random(limit)
    integer, intent(in) :: limit
    state = modulo(state * 171, 30269)
    random = modulo(state, limit)
  end function

  ! First, last and stride for each dimension: whole, strided, reversed or single.
  function random_section() result(s)
    integer :: s(3, 3), i

    do i = 1, 3
      s(:, i) = [1 + random(2), n - random(2), 1 + random(3)]
      if (random(3) == 0) s(:, i) = [1, n, 1]
      if (random(5) == 0) s(:, i) = [s(2, i), s(1, i), -s(3, i)]
      if (random(9) == 0) s(2, i) = s(1, i)
    end do
  end function

  ! A type of integers, and the places that `items` of it take in a contiguous array of `room`.
  subroutine random_type(room, datatype, items, places)
    integer, intent(in) :: room
    type(MPI_Datatype), intent(out) :: datatype
    integer, intent(out) :: items
    integer, allocatable, intent(out) :: places(:)
    integer :: blocks, length, stride, extent, i, j, k

    blocks = 1 + random(2)
    length = 1 + random(3)
    stride = length + random(2)
    extent = (blocks - 1) * stride + length
    call MPI_Type_vector(blocks, length, stride, MPI_INTEGER, datatype)
    call MPI_Type_commit(datatype)
    items = room / extent
    if (random(2) == 0) items = random(items + 1)
    places = [(((k * extent + j * stride + i, i=1, length), j=0, blocks - 1), k=0, items - 1)]
  end subroutine

  subroutine check_messages(mine, model)
    integer, asynchronous :: mine(:, :, :)
    integer :: model(:, :, :)
    integer, allocatable :: places(:), flat(:), got(:)
    type(MPI_Datatype) :: datatype
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    integer :: items, counted

    call random_type(size(mine), datatype, items, places)
    flat = reshape(model, [size(model)])
    allocate (got(size(places)))
    call MPI_Isend(mine, items, datatype, next, 0, MPI_COMM_WORLD, request)
    call MPI_Recv(got, size(got), MPI_INTEGER, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(got == flat(places)), 'sending from a section')

    call MPI_Irecv(mine, items, datatype, previous, 1, MPI_COMM_WORLD, request)
    call MPI_Send(-got, size(got), MPI_INTEGER, next, 1, MPI_COMM_WORLD)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, datatype, counted)
    call expect(counted == items, 'the count of a receive into a section')
    flat(places) = -flat(places)
    model = reshape(flat, shape(model))
    call MPI_Type_free(datatype)
  end subroutine

  subroutine check_reduction(mine, model)
    integer, asynchronous :: mine(:, :, :)
    integer :: model(:, :, :)
    type(MPI_Request) :: request

    call MPI_Iallreduce(MPI_IN_PLACE, mine, size(mine), MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    model = model * ranks
  end subroutine

  subroutine random_sections()
    integer, target, asynchronous :: mine(n, n, n), model(n, n, n)
    integer, pointer :: a(:, :, :), b(:, :, :)
    integer :: s(3, 3), trial, i

    do trial = 1, 200
      mine = reshape([(i, i=1, size(mine))], shape(mine))
      model = mine
      s = random_section()
      a => mine(s(1, 1):s(2, 1):s(3, 1), s(1, 2):s(2, 2):s(3, 2), s(1, 3):s(2, 3):s(3, 3))
      b => model(s(1, 1):s(2, 1):s(3, 1), s(1, 2):s(2, 2):s(3, 2), s(1, 3):s(2, 3):s(3, 3))
      call check_messages(a, b)
      call expect(all(mine == model), 'receiving into a section')
      call check_reduction(a, b)
      call expect(all(mine == model), 'reducing a section')
    end do
  end subroutine

  subroutine persistent_requests()
    integer, asynchronous :: from(8), to(12), moved(8)
    type(MPI_Request) :: requests(3)
    integer :: round

    to = 0
    moved = 0
    call MPI_Allreduce_init(from(1::2), to(12:1:-3), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
    call MPI_Send_init(from(2::2), 4, MPI_INTEGER, next, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Recv_init(moved(1::2), 4, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, requests(3))
    do round = 1, 3
      from = round * [1, 2, 3, 4, 5, 6, 7, 8]
      call MPI_Startall(3, requests)
      call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
      call expect(all(to(12:1:-3) == ranks * from(1::2)) .and. count(to /= 0) == 4, 'a persistent reduction')
      call expect(all(moved(1::2) == from(2::2)) .and. all(moved(2::2) == 0), 'a persistent message')
    end do
    do round = 1, 3
      call MPI_Request_free(requests(round))
    end do
  end subroutine

  subroutine collectives()
    integer, asynchronous :: table(2, ranks + 1)
    type(MPI_Request) :: request
    integer :: i

    table = -1
    call MPI_Iallgather(rank, 1, MPI_INTEGER, table(1, :), 1, MPI_INTEGER, MPI_COMM_WORLD, request)
    table(1, ranks + 1) = ranks
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(table(1, :) == [(i, i=0, ranks)]), 'what a collective does not write may change meanwhile')
    call MPI_Alltoall(table(1, :), 1, MPI_INTEGER, table(2, :), 1, MPI_INTEGER, MPI_COMM_WORLD)
    call expect(all(table(2, :ranks) == rank) .and. table(2, ranks + 1) == -1, 'a blocking collective')
  end subroutine

  subroutine components()
    type particle
      double precision :: mass
      integer :: label
    end type
    type(particle), target, asynchronous :: particles(4), copies(8)
    integer, pointer :: labels(:)
    type(MPI_Datatype) :: one
    integer :: got(4), i

    particles = [(particle(i, 10 * i), i=1, 4)]
    labels => particles%label
    call MPI_Sendrecv(labels, 4, MPI_INTEGER, 0, 0, got, 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call expect(all(got == [10, 20, 30, 40]), 'a component of an array')

    copies = particle(0, 0)
    call MPI_Type_create_struct(2, [1, 1], [0_MPI_ADDRESS_KIND, 8_MPI_ADDRESS_KIND], [MPI_REAL8, MPI_INTEGER], one)
    call MPI_Type_commit(one)
    call MPI_Sendrecv(particles(4:1:-1), 4, one, 0, 0, copies(::2), 4, one, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call expect(all(copies%label == [40, 0, 30, 0, 20, 0, 10, 0]), 'sections of a derived type')
    call MPI_Type_free(one)
  end subroutine

  subroutine one_sided()
    integer, asynchronous :: exposed(4), local(3, 4)
    type(MPI_Win) :: window

    exposed = 100
    local = spread([1, 2, 3, 4], 1, 3)
    call MPI_Win_create(exposed, 4_MPI_ADDRESS_KIND * integer_bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window)
    call MPI_Win_fence(0, window)
    call MPI_Get_accumulate(local(1, :), 4, MPI_INTEGER, local(3, :), 4, MPI_INTEGER, next, 0_MPI_ADDRESS_KIND, 4, &
                            MPI_INTEGER, MPI_SUM, window)
    call MPI_Win_fence(0, window)
    call expect(all(exposed == 100 + local(2, :)) .and. all(local(3, :) == 100), 'accumulating with sections')
    call MPI_Win_free(window)
  end subroutine

  subroutine partitions()
    integer, asynchronous :: from(3, 4), to(16)
    type(MPI_Request) :: requests(2)

    from = reshape([1, 2, 0, 3, 4, 0, 5, 6, 0, 7, 8, 0], shape(from))
    to = 0
    call MPI_Psend_init(from(1:2, :), 2, 4, MPI_INTEGER, next, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
    call MPI_Precv_init(to(::2), 4, 2, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests(2))
    call MPI_Startall(2, requests)
    call MPI_Pready_range(0, 1, requests(1))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call expect(all(to(::2) == [1, 2, 3, 4, 5, 6, 7, 8]) .and. all(to(2::2) == 0), 'partitions of sections')
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))
  end subroutine

  subroutine packing()
    integer :: values(6), packed(6), position

    values = [1, 2, 3, 4, 5, 6]
    packed = 0
    position = 0
    call MPI_Pack(values(6:1:-2), 3, MPI_INTEGER, packed(::2), 3 * integer_bytes, position, MPI_COMM_SELF)
    call expect(all(packed == [6, 0, 4, 0, 2, 0]), 'packing between sections')
  end subroutine

  subroutine refusals()
    integer, asynchronous :: values(3, 4)
    type(MPI_Request) :: request
    type(MPI_Comm) :: comm
    type(MPI_Win) :: window
    integer :: code

    call MPI_Comm_dup(MPI_COMM_SELF, comm)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN)
    call MPI_Irecv(values(1, :), 5, MPI_INTEGER, 0, 0, comm, request, code)
    call expect_class(code, MPI_ERR_COUNT, 'a count beyond the section')
    call MPI_Irecv(values(1, :), 2, MPI_DATATYPE_NULL, 0, 0, comm, request, code)
    call expect_class(code, MPI_ERR_TYPE, 'a section without a type')
    call MPI_Ibcast(values(1, :), 4, MPI_INTEGER, 9, comm, request, code)
    call expect_class(code, MPI_ERR_ROOT, 'a failed collective on a section')
    call MPI_Psend_init(values(1:2, :), 2, 3, MPI_INTEGER, 0, 0, comm, MPI_INFO_NULL, request, code)
    call expect_class(code, MPI_ERR_BUFFER, 'uneven partitions')
    call MPI_Win_create(values(1, :), 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, comm, window, code)
    call expect_class(code, MPI_ERR_BUFFER, 'a window with gaps')
    call MPI_Comm_free(comm)
  end subroutine

end module

program sections
  use section_cases
  call begin_tests()
  call expect(MPI_SUBARRAYS_SUPPORTED, 'MPI_SUBARRAYS_SUPPORTED')
  call random_sections()
  call persistent_requests()
  call collectives()
  call components()
  call one_sided()
  call partitions()
  call packing()
  call refusals()
  call end_tests()
end program
