! All three bindings and C in one program: they share handles, statuses and attributes, and each
! wrapper, in Fortran or in C, sees a call once.
module c_side
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: fortran_barriers = 0
  integer(c_int), bind(C) :: c_barriers, c_sends, c_attributes_set, c_types_committed
  interface
    subroutine CheckHandles(comm, file, status, ignore, f08_ignore) bind(C, name="CheckHandles")
      integer :: comm, file
      type(*) :: status(*), ignore(*), f08_ignore
    end subroutine
    subroutine MakeAttribute(key, address) bind(C, name="MakeAttribute")
      integer :: key
      integer(8) :: address
    end subroutine
    subroutine CheckAttribute(comm, key, value) bind(C, name="CheckAttribute")
      integer :: comm, key
      integer(8) :: value
    end subroutine
    subroutine CheckAddressIsCopied(key) bind(C, name="CheckAddressIsCopied")
      integer :: key
    end subroutine
  end interface
end module

subroutine MPI_Barrier(comm, ierror)
  use c_side
  integer :: comm, ierror
  fortran_barriers = fortran_barriers + 1
  call PMPI_Barrier(comm, ierror)
end subroutine

subroutine with_include_file
  use c_side
  implicit none
  include "mpif.h"
  integer :: ierror
  call MPI_Barrier(MPI_COMM_WORLD, ierror)
  call check(fortran_barriers == 1 .and. c_barriers == 0, "only Fortran's wrapper sees the call")
  call MPI_Send(ierror, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierror)
  call check(c_sends == 1, "C's wrapper sees mpif.h")
end subroutine

subroutine with_mpi(f08_ignore)
  use c_side
  use mpi
  implicit none
  type(MPI_Status) :: f08_ignore
  integer :: ierror, comm, file, key, status(MPI_STATUS_SIZE), x(3)
  integer(MPI_ADDRESS_KIND) :: address, value
  integer, pointer :: memory(:)
  type(c_ptr) :: base
  logical :: flag
  call MPI_Send(ierror, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierror)
  call PMPI_Send(ierror, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierror)
  call check(c_sends == 2, "C's wrapper sees the mpi module")

  call MPI_Alloc_mem(12_MPI_ADDRESS_KIND, MPI_INFO_NULL, base, ierror)
  call c_f_pointer(base, memory, [3])
  call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
  call MPI_Comm_set_name(comm, "shared", ierror)
  call MPI_File_open(comm, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, file, ierror)
  call MPI_Sendrecv([1, 2, 3], 3, MPI_INTEGER, 0, 8, memory, 3, MPI_INTEGER, 0, 8, comm, status, &
                    ierror)
  call CheckHandles(comm, file, status, MPI_STATUS_IGNORE, f08_ignore)
  call MPI_File_close(file, ierror)
  call MPI_Free_mem(memory, ierror)

  call MakeAttribute(key, address)
  call MPI_Comm_get_attr(MPI_COMM_SELF, key, value, flag, ierror)
  call check(flag .and. value == address, "Fortran sees C's attribute as an address")
  value = -2_MPI_ADDRESS_KIND**35
  call MPI_Comm_set_attr(comm, key, value, ierror)
  call check(c_attributes_set == 1, "C's wrapper sees an attribute set")
  call MPI_Comm_dup(comm, x(1), ierror)
  call MPI_Comm_free(comm, ierror)
  call CheckAttribute(x(1), key, value)
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, value, ierror)
  call MPI_Comm_set_attr(x(1), key, value, ierror)
  call CheckAttribute(x(1), key, value)
  call CheckAddressIsCopied(key)
end subroutine

program mixed
  use c_side
  use mpi_f08
  implicit none
  integer :: x(4), bytes
  type(c_ptr) :: detached
  class(*), allocatable :: anything
  call MPI_Init()
  call with_include_file
  call with_mpi(MPI_STATUS_IGNORE)

  x = 0
  call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
  call MPI_Send(x(::2), 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
  call PMPI_Send(x, 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  call check(c_sends == 3 .and. c_barriers == 1, "C's wrappers see mpi_f08")
  call check(c_types_committed == 0, "they do not see the library's own calls")
  call MPI_Buffer_detach(detached, bytes)
  call check(c_associated(detached, c_loc(MPI_BUFFER_AUTOMATIC)), "MPI_BUFFER_AUTOMATIC")

  anything = MPI_COMM_WORLD
  call check(storage_size(anything) == 32, "a handle in a polymorphic variable")
  call MPI_Finalize()
end program
