/* For programs that were written for LAM/MPI. mpi.h has all of LAM's names but this one, which
 * makes a program assume that it runs on LAM. `mpicc --lam` includes this file. */
#ifndef MPI_LAM_INCLUDED
#define MPI_LAM_INCLUDED

#include "mpi.h"

#define LAM_MPI 1

#endif
