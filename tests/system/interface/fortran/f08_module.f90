! The mpi_f08 module: sentinels, keywords, large counts and callbacks.
module f08_callbacks
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
contains
  subroutine add(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call c_f_pointer(invec, in, [len])
    call c_f_pointer(inoutvec, inout, [len])
    inout = in + inout
  end subroutine

  subroutine query(state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    type(MPI_Status) :: status
    integer :: ierror
    status%MPI_TAG = int(state)
    call MPI_Status_set_cancelled(status, .true., ierror)
  end subroutine

  subroutine release(state, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: ierror
    state = -state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: complete
    integer :: ierror
    if (.not. complete) state = state + 1
    ierror = MPI_SUCCESS
  end subroutine

  ! A representation that adds its state to each integer that it writes.
  subroutine shift(userbuf, datatype, count, filebuf, position, state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: state
    integer, pointer :: user(:), file(:)
    call c_f_pointer(userbuf, user, [position + count])
    call c_f_pointer(filebuf, file, [count])
    file = user(position + 1:) + int(state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine four_bytes(datatype, extent, state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, state
    integer :: ierror
    extent = 4
    ierror = MPI_SUCCESS
  end subroutine
end module

program f08_module
  use f08_callbacks
  implicit none
  integer :: ranks
  call MPI_Init()
  call MPI_Comm_size(comm=MPI_COMM_WORLD, size=ranks)
  call sentinels
  call large_counts
  call attributes
  call generalized_request
  call representation
  call MPI_Finalize()
contains
  subroutine sentinels
    integer :: x, none(1)
    integer(MPI_ADDRESS_KIND) :: address
    type(MPI_Op) :: op
    type(MPI_Comm) :: comm
    type(MPI_Request) :: requests(2)
    logical :: weighted
    call MPI_Op_create(add, .true., op)
    x = 2
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_INTEGER, op, MPI_COMM_WORLD)
    call check(x == 2 * ranks, "MPI_IN_PLACE")
    call MPI_Get_address(MPI_BOTTOM, address)
    call check(address == 0, "MPI_BOTTOM")
    requests = MPI_REQUEST_NULL
    MPI_STATUS_IGNORE%MPI_TAG = 77
    MPI_STATUSES_IGNORE%MPI_TAG = 77
    call MPI_Waitany(2, requests, x, MPI_STATUS_IGNORE)
    call MPI_Waitsome(incount=2, array_of_requests=requests, outcount=x, array_of_indices=none, &
                      array_of_statuses=MPI_STATUSES_IGNORE)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(MPI_STATUS_IGNORE%MPI_TAG == 77, "MPI_STATUS_IGNORE")
    call check(MPI_STATUSES_IGNORE(1)%MPI_TAG == 77, "MPI_STATUSES_IGNORE")
    call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 0, none, MPI_UNWEIGHTED, 0, none, &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm)
    call MPI_Dist_graph_neighbors_count(comm, x, none(1), weighted)
    call check(.not. weighted .and. comm /= MPI_COMM_NULL, "MPI_UNWEIGHTED")
  end subroutine

  subroutine large_counts
    integer(MPI_COUNT_KIND), parameter :: many = 2_MPI_COUNT_KIND**33
    integer(MPI_COUNT_KIND) :: bytes
    integer :: narrow, ierror
    type(MPI_Datatype) :: type
    call MPI_Type_contiguous(many, MPI_REAL, type)
    call MPI_Type_size(type, bytes)
    call MPI_Type_size(type, narrow)
    call check(bytes == 4 * many .and. narrow == MPI_UNDEFINED, "a count's kind picks the form")
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    call MPI_Send(narrow, -many, MPI_BYTE, 0, 0, MPI_COMM_WORLD, ierror)
    call check(ierror == MPI_ERR_COUNT, "ierror")
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL)
  end subroutine

  subroutine attributes
    integer(MPI_ADDRESS_KIND) :: value
    integer :: kept, dropped, bytes
    type(MPI_Datatype) :: type, copy
    logical :: flag
    value = 5
    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, kept, value)
    call MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, dropped, value)
    call MPI_Type_dup(MPI_REAL, type)
    call MPI_Type_set_attr(type, kept, -value)
    call MPI_Type_set_attr(type, dropped, value)
    call MPI_Type_dup(type, copy)
    call MPI_Type_free(type)
    call MPI_Type_get_attr(copy, kept, value, flag)
    call check(flag .and. value == -5, "MPI_TYPE_DUP_FN")
    call MPI_Type_get_attr(copy, dropped, value, flag)
    call check(.not. flag, "MPI_TYPE_NULL_COPY_FN")
    call MPI_Sizeof(value, bytes, kept)
    call check(bytes == 8, "MPI_Sizeof")
  end subroutine

  subroutine generalized_request
    integer(MPI_ADDRESS_KIND), volatile :: state
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    logical :: cancelled
    state = 6
    call MPI_Grequest_start(query, release, cancel, state, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call MPI_Test_cancelled(status, cancelled)
    call check(cancelled .and. status%MPI_TAG == 7 .and. state == -7, "a generalized request")
  end subroutine

  subroutine representation
    type(MPI_File) :: file
    integer :: values(2)
    character(MPI_MAX_DATAREP_STRING) :: name
    call MPI_Register_datarep("shifted  ", MPI_CONVERSION_FN_NULL, shift, four_bytes, &
                              10_MPI_ADDRESS_KIND)
    call MPI_File_open(MPI_COMM_WORLD, "shifted.dat", MPI_MODE_CREATE + MPI_MODE_RDWR, &
                       MPI_INFO_NULL, file)
    name = "shifted"
    call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, name, MPI_INFO_NULL)
    call MPI_File_write_all(file, [1, 2], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, values, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call check(all(values == [11, 12]), "a data representation")
    call MPI_File_close(file)
  end subroutine
end program
