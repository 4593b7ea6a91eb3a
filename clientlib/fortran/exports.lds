{
  global: mpi*_; pmpi*_; __mpi_*_MOD_*;
  local: *;
};
