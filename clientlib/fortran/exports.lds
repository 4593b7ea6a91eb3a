{
  global: mpi*_; pmpi*_; __mpi_*_MOD_*; MPIR_F08_*;
  local: *;
};
