! The mpi module: callbacks, memory, files, and what it has that mpif.h has not.
module callbacks
  use mpi
  implicit none
  integer(MPI_ADDRESS_KIND) :: deleted = 0
  integer :: handled(2) = 0
contains
  subroutine add_state(comm, key, state, value, copy, flag, ierror)
    integer :: comm, key, ierror
    integer(MPI_ADDRESS_KIND) :: state, value, copy
    logical :: flag
    copy = value + state
    flag = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, key, value, state, ierror)
    integer :: comm, key, ierror
    integer(MPI_ADDRESS_KIND) :: value, state
    deleted = value
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_error(handle, code)
    integer :: handle, code
    handled = [handle, code]
  end subroutine

  subroutine multiply(in, inout, count, datatype)
    integer :: count, datatype, in(count), inout(count)
    call check(datatype == MPI_INTEGER, "a reduction's datatype")
    inout = in * inout
  end subroutine
end module

program mpi_module
  use, intrinsic :: iso_c_binding
  use callbacks
  implicit none
  integer :: ierror, ranks
  call MPI_Init(ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call attributes
  call reduction
  call memory
  call files
  call sizes_and_handles
  call MPI_Finalize(ierror)
contains
  subroutine attributes
    integer(MPI_ADDRESS_KIND), parameter :: large = 2_MPI_ADDRESS_KIND**40
    integer(MPI_ADDRESS_KIND) :: state, value
    integer :: key, comm
    logical :: flag
    state = 3
    call MPI_Comm_create_keyval(add_state, note_deletion, key, state, ierror)
    state = 0
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, large, ierror)
    call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
    call MPI_Comm_get_attr(comm, key, value, flag, ierror)
    call check(flag .and. value == large + 3, "the copy callback, with the state that it was given")
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, state, ierror)
    call check(deleted == large, "the delete callback of a value that is replaced")
    call MPI_Comm_free_keyval(key, ierror)
    call MPI_Comm_free(comm, ierror)
    call check(deleted == large + 3, "the delete callback of a key that is freed")
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, value, flag, ierror)
    call check(flag .and. value == MPI_ANY_SOURCE, "a predefined attribute is a value")
  end subroutine

  subroutine reduction
    integer :: op, product(2)
    call MPI_Op_create(multiply, .true., op, ierror)
    call MPI_Allreduce([2, 3], product, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    call check(all(product == [2, 3]**ranks), "the program's reduction")
  end subroutine

  subroutine memory
    integer(MPI_ADDRESS_KIND) :: base, value
    integer :: win, room(100), bytes, unused(2)
    logical :: flag
    call MPI_Win_allocate(24_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, ierror)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, ierror)
    call check(value == base, "MPI_WIN_BASE")
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, ierror)
    call check(value == 24, "MPI_WIN_SIZE")
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, flag, ierror)
    call check(value == 4, "MPI_WIN_DISP_UNIT")
    call MPI_Win_free(win, ierror)

    unused = 1
    call MPI_Buffer_attach(room, 400, ierror)
    call MPI_Buffer_detach(unused, bytes, ierror)
    call check(bytes == 400 .and. all(unused == 1), "detaching stores no address")
  end subroutine

  subroutine files
    integer :: file, handler, class, status(MPI_STATUS_SIZE)
    integer(MPI_OFFSET_KIND) :: bytes
    character(30) :: name = "written.dat"
    call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, &
                       file, ierror)
    call MPI_File_write_ordered(file, "abc", 3, MPI_CHARACTER, status, ierror)
    call MPI_File_create_errhandler(note_error, handler, ierror)
    call MPI_File_set_errhandler(file, handler, ierror)
    call MPI_File_set_size(file, -1_MPI_OFFSET_KIND, ierror)
    call check(all(handled == [file, ierror]), "a file's error handler")
    call MPI_Error_class(handled(2), class, ierror)
    call check(class == MPI_ERR_ARG, "the error's class")
    call MPI_File_close(file, ierror)
    call check(file == MPI_FILE_NULL, "a closed file")
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    inquire (file="written.dat", size=bytes)
    call check(bytes == 3 * ranks, "a file's name has no padding")
  end subroutine

  subroutine sizes_and_handles
    real(8) :: reals(3)
    integer(2) :: short
    integer :: bytes(2)
    type(MPI_Comm) :: world, self
    call MPI_Sizeof(reals, bytes(1), ierror)
    call MPI_Sizeof(short, bytes(2), ierror)
    call check(all(bytes == [8, 2]), "MPI_Sizeof")
    world%MPI_VAL = MPI_COMM_WORLD
    self%MPI_VAL = MPI_COMM_SELF
    call check(world == world .and. world /= self, "the handles' operators")
  end subroutine
end program
