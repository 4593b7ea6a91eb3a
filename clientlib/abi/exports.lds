{
  global: MPI_*; PMPI_*; MPIX_*; PMPIX_*; MPIL_*; PMPIL_*; XMPI_*; lam_handle_free; MPIR_Dup_fn;
  local: *;
};
