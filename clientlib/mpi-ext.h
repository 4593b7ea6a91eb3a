/* Where programs written for Open MPI look for extensions. mpi.h declares them all. */
#include <mpi.h>
