// C functions that call the Fortran procedures of generalized requests and data representations,
// which they find in their extra state. Reductions and error handlers need none: they take the same
// arguments in both languages.
#pragma once

#include "clientlib/mpi.h"

namespace mpid::fortran {

// The procedures get the program's own variable, as in other MPIs, and programs count on that.
void* RequestState(void* query, void* free, void* cancel, MPI_Aint* extra_state);
MPI_Grequest_query_function QueryRequest;
MPI_Grequest_free_function FreeRequest;
MPI_Grequest_cancel_function CancelRequest;

template <typename Count>
using ConversionFunction = int(void*, MPI_Datatype, Count, void*, MPI_Offset, void*);

void* DatarepState(void* read, void* write, void* extent, const MPI_Aint* extra_state);
// Null for MPI_CONVERSION_FN_NULL. A Count is an int or an MPI_Count.
template <typename Count>
ConversionFunction<Count>* Converter(void* procedure, bool reads);
MPI_Datarep_extent_function ExtentInFile;

}  // namespace mpid::fortran
