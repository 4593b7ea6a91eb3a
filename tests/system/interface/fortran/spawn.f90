! Commands and their arguments, which are lists of padded strings that only the root need fill in.
program spawn
  use mpi_f08
  implicit none
  character(300) :: commands(2)
  character(8) :: arguments(2, 3)
  type(MPI_Comm) :: parent, children
  integer :: rank, codes(2)
  call MPI_Init()
  call MPI_Comm_get_parent(parent)
  if (parent /= MPI_COMM_NULL) then
    call report_arguments
  else
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call get_command_argument(0, commands(1))
    commands(2) = " " // trim(commands(1))
    arguments(1, :) = [character(8) :: " a b", "12345678", ""]
    arguments(2, :) = [character(8) :: "c", "", "unread"]
    if (rank /= 0) arguments = "no end"
    call MPI_Comm_spawn(commands(1), arguments(1, :), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &
                        children, MPI_ERRCODES_IGNORE)
    call expect(["a b|12345678|"])
    codes = -1
    call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, &
                                 MPI_COMM_WORLD, children, codes)
    call check(all(codes == MPI_SUCCESS), "the codes")
    call expect([character(20) :: "a b|12345678|", "c|"])
    MPI_ARGV_NULL = "x"
    MPI_ARGVS_NULL = "x"
    MPI_ERRCODES_IGNORE = 77
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
                        MPI_ERRCODES_IGNORE)
    call expect([" "])
    call MPI_Comm_spawn_multiple(1, commands, MPI_ARGVS_NULL, [1], [MPI_INFO_NULL], 0, &
                                 MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE)
    call expect([" "])
    call check(MPI_ERRCODES_IGNORE(1) == 77, "MPI_ERRCODES_IGNORE")
  end if
  call MPI_Finalize()
contains
  subroutine report_arguments
    character(20) :: words, word, unused
    integer :: i
    words = ""
    do i = 1, command_argument_count()
      call get_command_argument(i, word)
      words = trim(words) // trim(word) // "|"
    end do
    call MPI_Allgather(words, 20, MPI_CHARACTER, unused, 0, MPI_CHARACTER, parent)
    call MPI_Comm_disconnect(parent)
  end subroutine

  subroutine expect(wanted)
    character(*), intent(in) :: wanted(:)
    character(20) :: words(size(wanted))
    call MPI_Allgather(wanted, 0, MPI_CHARACTER, words, 20, MPI_CHARACTER, children)
    call check(all(words == wanted), "the arguments: " // words(1))
    call MPI_Comm_disconnect(children)
  end subroutine
end program
