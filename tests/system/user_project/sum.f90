! The same as sum.c.
program sum_of_ranks
  use mpi
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
  integer :: length, rank, total, error

  call MPI_Init(error)
  call MPI_Get_library_version(library, length, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Reduce(rank, total, 1, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD, error)
  if (rank == 0) print '(a4, 1x, i0)', library, total
  call MPI_Finalize(error)
end program
