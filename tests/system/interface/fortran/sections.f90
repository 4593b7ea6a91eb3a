! Array sections as buffers of mpi_f08. Each seeded round picks a section of a 3-D array and a
! count, and compares what calls do to it with what Fortran's own assignment does.
program sections
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  integer, parameter :: side = 6, rounds = 150
  integer, target, asynchronous :: array(side, side, side), expected(side, side, side)
  integer, pointer, asynchronous :: part(:, :, :), expected_part(:, :, :), window(:)
  integer, asynchronous :: line(side**3)
  integer :: fresh(side**3), rank, ranks, round, count, items, i
  integer(8) :: seed = 20240607
  type(MPI_Datatype) :: type, triple
  type(MPI_Request) :: request
  type(MPI_Win) :: win
  type(MPI_File) :: file
  type(c_ptr) :: base

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Type_contiguous(3, MPI_INTEGER, triple)
  call MPI_Type_commit(triple)
  call MPI_Win_allocate(4_MPI_ADDRESS_KIND * side**3, 4, MPI_INFO_NULL, MPI_COMM_SELF, base, win)
  call c_f_pointer(base, window, [side**3])
  call MPI_File_open(MPI_COMM_SELF, "sections" // achar(iachar("a") + rank), &
                     MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
  fresh = [(-i, i=1, size(fresh))]
  do round = 1, rounds
    call choose
    call messages
    call collectives
    call one_sided_and_files
  end do
  call shared_section
  call refusals
  call MPI_File_close(file)
  call MPI_Win_free(win)
  call MPI_Finalize()
contains
  integer function up_to(limit)
    integer, intent(in) :: limit
    seed = mod(seed * 48271, 2147483647_8)
    up_to = int(mod(seed, int(limit, 8))) + 1
  end function

  ! Triples often straddle the gaps, and so take the other way through the library.
  subroutine choose
    integer :: first(3), last(3), step(3), d
    do d = 1, 3
      first(d) = up_to(side)
      last(d) = up_to(side)
      step(d) = sign(up_to(2), last(d) - first(d))
      if (up_to(4) > 1) cycle
      first(d) = 1
      last(d) = side
      step(d) = 1
    end do
    part => array(first(1):last(1):step(1), first(2):last(2):step(2), first(3):last(3):step(3))
    expected_part => &
      expected(first(1):last(1):step(1), first(2):last(2):step(2), first(3):last(3):step(3))
    count = size(part)
    if (up_to(2) == 1) count = up_to(count + 1) - 1
    type = MPI_INTEGER
    items = count
    if (up_to(3) > 1) return
    type = triple
    items = count / 3
    count = 3 * items
  end subroutine

  subroutine reset
    array = reshape([(i, i=1, size(array))], shape(array))
    expected = array
    line = 0
  end subroutine

  function elements(how_many)
    integer, intent(in) :: how_many
    integer :: elements(how_many)
    elements = reshape(expected_part, [how_many])
  end function

  subroutine was_read(values, what)
    integer, intent(in) :: values(:)
    character(*), intent(in) :: what
    call check(all(values(:count) == elements(count)), what)
  end subroutine

  ! The section begins with `values`, and nothing else has changed.
  subroutine was_written(values, what)
    integer, intent(in) :: values(:)
    character(*), intent(in) :: what
    integer :: whole(size(part))
    whole = elements(size(part))
    whole(:size(values)) = values
    expected_part = reshape(whole, shape(part))
    call check(all(array == expected), what)
  end subroutine

  subroutine messages
    type(MPI_Status) :: status
    integer :: received, turn
    call reset
    call MPI_Sendrecv(part, items, type, mod(rank + 1, ranks), 0, line, count, MPI_INTEGER, &
                      MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, status)
    call was_read(line, "MPI_Sendrecv")
    call MPI_Irecv(part, items, type, 0, 0, MPI_COMM_SELF, request)
    call MPI_Send(fresh, count, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Wait(request, status)
    call was_written(fresh(:count), "MPI_Irecv")
    call MPI_Get_count(status, type, received)
    call check(received == items, "its count")

    call MPI_Send_init(part, items, type, 0, 0, MPI_COMM_SELF, request)
    do turn = 1, 2
      array = array + turn
      expected = array
      call MPI_Start(request)
      call MPI_Recv(line, count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call was_read(line, "MPI_Send_init")
    end do
    call MPI_Request_free(request)
  end subroutine

  subroutine collectives
    type(MPI_Request) :: requests(2)
    integer :: block, turn, r
    logical :: done
    call reset
    call MPI_Allreduce(part, line, count, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD)
    call was_read(line, "MPI_Allreduce")
    block = count / ranks
    requests = MPI_REQUEST_NULL
    call MPI_Iallgather(fresh(rank * block + 1:), block, MPI_INTEGER, part, block, MPI_INTEGER, &
                        MPI_COMM_WORLD, requests(2))
    done = .false.
    if (mod(round, 2) == 0) call MPI_Waitany(2, requests, index=r, status=MPI_STATUS_IGNORE)
    do while (.not. done)
      call MPI_Request_get_status(requests(2), done, MPI_STATUS_IGNORE)
    end do
    call was_written(fresh(:ranks * block), "MPI_Iallgather")
    call reset
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(array == expected), "a result is written only once")

    call MPI_Allreduce_init(MPI_IN_PLACE, part, count, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
                            MPI_INFO_NULL, requests(1))
    do turn = 1, 2
      array = array + turn
      expected = array
      call MPI_Startall(1, requests)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      call was_written(ranks * elements(count), "MPI_Allreduce_init")
    end do
    call MPI_Request_free(requests(1))
  end subroutine

  subroutine one_sided_and_files
    call reset
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(part, count, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, count, MPI_INTEGER, &
                        MPI_REPLACE, win)
    call MPI_Win_fence(0, win)
    call was_read(window, "MPI_Accumulate")
    window = fresh
    call MPI_Win_fence(0, win)
    call MPI_Get(part, count, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, count, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call was_written(fresh(:count), "MPI_Get")

    call MPI_File_write_at(file, 0_MPI_OFFSET_KIND, part, items, type, MPI_STATUS_IGNORE)
    call reset
    call MPI_File_read_at_all_begin(file, 0_MPI_OFFSET_KIND, part, count, MPI_INTEGER)
    call MPI_File_read_at_all_end(file, part, MPI_STATUS_IGNORE)
    call was_written(fresh(:count), "MPI_File_read_at_all_begin")
  end subroutine

  ! Two operations and the program write different elements of one section at once.
  subroutine shared_section
    type(MPI_Request) :: requests(2)
    line = 0
    do i = 1, 2
      call MPI_Igatherv(fresh(i), 1, MPI_INTEGER, line(1:5:2), [1], [i - 1], MPI_INTEGER, 0, &
                        MPI_COMM_SELF, requests(i))
    end do
    line(5) = 9
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(line(1:5) == [-1, 0, -2, 0, 9]), "each write stays")
  end subroutine

  subroutine was_refused(code, reason)
    integer, intent(in) :: code
    character(*), intent(in) :: reason
    character(MPI_MAX_ERROR_STRING) :: message
    integer :: class, length
    call MPI_Error_class(code, class)
    call MPI_Error_string(code, message, length)
    call check(class == MPI_ERR_BUFFER .and. index(message, reason) > 0, reason)
  end subroutine

  subroutine refusals
    type(MPI_Win) :: other
    integer :: code
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
    call MPI_Send(line(1:5:2), 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, code)
    call was_refused(code, "reach outside")
    call MPI_Put(line(1:5:2), 1, triple, 0, 0_MPI_ADDRESS_KIND, 1, triple, win, code)
    call was_refused(code, "straddle")
    call MPI_Win_create(line(1:5:2), 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_SELF, other, &
                        code)
    call was_refused(code, "MPI_Win_create: ")
  end subroutine
end program
