// The constructors of derived datatypes (MPI 5.0, sections 5.1.2 to 5.1.10).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "clientlib/core/views.h"
#include "clientlib/datatype/datatype.h"

namespace mpid::lib {

// `large` says that the `_c` form was called, which the type's envelope shows.

RefPtr<Datatype> TypeContiguous(bool large, int64_t count, Datatype& old);
RefPtr<Datatype> TypeVector(bool large, int64_t count, int64_t length, int64_t stride,
                            Datatype& old);
RefPtr<Datatype> TypeHvector(bool large, int64_t count, int64_t length, int64_t stride,
                             Datatype& old);
RefPtr<Datatype> TypeIndexed(bool large, IntArray lengths, IntArray displacements, Datatype& old);
RefPtr<Datatype> TypeHindexed(bool large, IntArray lengths, IntArray displacements, Datatype& old);
RefPtr<Datatype> TypeIndexedBlock(bool large, int64_t length, IntArray displacements,
                                  Datatype& old);
RefPtr<Datatype> TypeHindexedBlock(bool large, int64_t length, IntArray displacements,
                                   Datatype& old);
RefPtr<Datatype> TypeStruct(bool large, IntArray lengths, IntArray displacements,
                            const std::vector<Datatype*>& types);
RefPtr<Datatype> TypeResized(bool large, Datatype& old, int64_t lower, int64_t extent);

RefPtr<Datatype> TypeSubarray(bool large, IntArray sizes, IntArray subsizes, IntArray starts,
                              Order order, Datatype& old);

// How an array is dealt to a grid of processes.
struct Darray {
  int size;
  int rank;
  IntArray global_sizes;
  std::span<const Distribution> distributions;
  std::span<const int> arguments;  // Or kDefaultDarg.
  std::span<const int> grid;
  Order order;
};
RefPtr<Datatype> TypeDarray(bool large, const Darray& darray, Datatype& old);

RefPtr<Datatype> TypeDup(Datatype& old);

void TypeFree(Datatype& type);

}  // namespace mpid::lib
