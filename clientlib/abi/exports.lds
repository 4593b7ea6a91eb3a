{
  global: MPI_*; PMPI_*; MPIX_*; PMPIX_*; MPIR_Dup_fn;
  local: *;
};
