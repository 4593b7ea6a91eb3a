! Ends the job if a check fails.
subroutine check(holds, what)
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  logical, intent(in) :: holds
  character(*), intent(in) :: what
  if (holds) return
  write (error_unit, *) "failed: ", what
  error stop
end subroutine
